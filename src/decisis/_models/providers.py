"""`anthropic:`, `openai:` and `ollama:`, over plain HTTP: their SDKs take longer to import than a review takes."""

import json
import os
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from decisis._core.errors import InputError
from decisis._models.dialects import Call, ChatCompletions, Dialect, Messages, Responses
from decisis._models.http import Response, post
from decisis._models.keys import headers_in
from decisis._models.prices import VENDOR_URLS, is_vendors, price
from decisis._models.protocol import PassingError, Reply, Request
from decisis._models.refusals import cut_off, is_about_schemas, refusal
from decisis._models.traits import Traits, traits_of

_OLLAMA_URL = "http://localhost:11434/v1"
_ANTHROPIC_VERSION = "2026-10-21"
_OPENAI_HEADERS = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}


class ProviderModel:
    def __init__(self, provider: str, model_name: str) -> None:
        self.name = provider
        self._model_name = model_name
        prefix = provider.upper()
        key = os.environ.get(f"{prefix}_API_KEY", "").strip()
        url = os.environ.get(f"{prefix}_BASE_URL") or (_OLLAMA_URL if provider == "ollama" else None)
        if not (key or url):
            raise InputError(f"--model {provider}:{model_name} needs {prefix}_API_KEY")
        self.identity = f"{provider}:{model_name}@{url}"
        self._url = url or VENDOR_URLS[provider]
        self._dialect = _dialect_of(provider, has_own_url=bool(url))
        self._headers = _headers_of(provider, key)

    @cached_property
    def traits(self) -> Traits:
        return traits_of(self.name, self._model_name)

    async def complete(self, request: Request) -> Reply:
        had_schema = self.traits.takes_schemas
        response = await self._send(request)
        if had_schema and is_about_schemas(response.status, response.body.decode(errors="replace")):
            self.traits = self.traits.model_copy(update={"takes_schemas": False})
            response = await self._send(request)
        body: object = response.body.decode(errors="replace")
        with suppress(ValueError, RecursionError):
            body = json.loads(str(body).removeprefix("\ufeff"))
        if response.status >= 300:
            raise refusal(self.name, response.status, body, response.retry_after)
        return self._reply_in(body)

    async def _send(self, request: Request) -> Response:
        base, mark, query = self._url.partition("?")
        body = self._dialect.body(Call(request, self._model_name, self.traits))
        return await post(base.rstrip("/") + self._dialect.path + mark + query, self._headers, body)

    def _reply_in(self, body: object) -> Reply:
        if not isinstance(body, dict):
            raise PassingError("the server's answer cannot be read: it is no JSON object")
        if error := body.get("error"):  # Gateways report what failed behind them under a status of 200.
            code = error.get("code") if isinstance(error, dict) else None
            raise refusal(self.name, code if isinstance(code, int) else None, body)
        try:
            reply, cut_off_by, written = self._dialect.read(body)
        except (LookupError, TypeError, AttributeError) as fault:
            raise PassingError(f"the server's answer cannot be read: {fault!r}") from None
        if is_vendors(self.name, self._url):
            reply = replace(reply, cost_usd=price(reply, written, self._model_name, provider=self.name))
        if cut_off_by:
            raise cut_off(cut_off_by, reply)
        return reply


def _dialect_of(provider: str, *, has_own_url: bool) -> Dialect:
    if provider == "anthropic":
        return Messages()
    # Every compatible server speaks Chat Completions; few speak Responses.
    return ChatCompletions(is_ollama=provider == "ollama") if has_own_url else Responses()


def _headers_of(provider: str, key: str) -> dict[str, str]:
    """From the variables that the vendors' SDKs read."""
    headers = {"authorization": f"Bearer {key or 'unset'}"}
    if provider == "anthropic":
        headers["anthropic-version"] = _ANTHROPIC_VERSION
    elif provider == "openai":
        headers |= {name.lower(): value for name, each in _OPENAI_HEADERS.items() if (value := os.environ.get(each))}
    return headers | headers_in(os.environ.get(f"{provider.upper()}_CUSTOM_HEADERS", ""))
