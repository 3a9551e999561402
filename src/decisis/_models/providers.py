"""Provider APIs, through Pydantic AI. Importing it takes seconds, so a run from the cache never does."""

import json
import os
from typing import TYPE_CHECKING, Any, Literal

from decisis._core.errors import InputError
from decisis._models.protocol import (
    LastingError,
    NoAnswerError,
    PassingError,
    Reply,
    Request,
    TooLongError,
    error_for_status,
)

if TYPE_CHECKING:
    from pydantic_ai.exceptions import ModelAPIError
    from pydantic_ai.messages import ModelResponse
    from pydantic_ai.models import Model
    from pydantic_ai.settings import ModelSettings

_MOST_OUTPUT_TOKENS = 8_000
_MOST_TOKENS_WITH_THINKING = 32_000
_OLLAMA_URL = "http://localhost:11434/v1"
_CLIENT_TIMEOUT = 86_400
"""The run's own timeout decides, and so do its retries: the SDKs' are out of the way."""


class ProviderModel:
    def __init__(self, provider: str, model_name: str) -> None:
        self.name = provider
        self._model_name = model_name
        prefix = provider.upper().replace("-", "_")
        self._key = os.environ.get(f"{prefix}_API_KEY", "")
        self._url = os.environ.get(f"{prefix}_BASE_URL") or (_OLLAMA_URL if provider == "ollama" else None)
        self.identity = f"{provider}:{model_name}@{self._url}"
        self._model: Model | None = None
        self._takes_schemas = True
        if provider in ("anthropic", "openai") and not (self._key or self._url):
            raise InputError(f"--model {provider}:{model_name} needs {prefix}_API_KEY")
        if provider not in ("anthropic", "openai", "ollama"):
            self._model = self._other_provider()

    async def complete(self, request: Request) -> Reply:
        from pydantic_ai import exceptions

        try:
            try:
                response = await self._send(request)
            except exceptions.ModelHTTPError as error:
                if error.status_code not in (400, 422, 501) or not _is_about_schemas(error):
                    raise
                self._takes_schemas = False
                response = await self._send(request)
        except exceptions.ModelAPIError as error:
            raise self._translate(error) from None
        except Exception as error:  # noqa: BLE001 - The SDKs raise anything at a body that is not their API's.
            raise PassingError(self._scrub(f"the server's answer cannot be read: {error}")) from None
        if response.finish_reason in ("length", "content_filter"):
            raise NoAnswerError(f"the reply was cut off by the server ({response.finish_reason})")
        text = response.text or "".join(call.args_as_json_str() for call in response.tool_calls[:1])
        return Reply(text, response.usage.input_tokens or None, response.usage.output_tokens or None)

    async def _send(self, request: Request) -> "ModelResponse":
        from pydantic_ai.direct import model_request
        from pydantic_ai.messages import ModelRequest
        from pydantic_ai.models import ModelRequestParameters
        from pydantic_ai.output import OutputObjectDefinition

        model = self._model = self._model or self._connect()
        is_native = self._takes_schemas and model.profile.get("supports_json_schema_output", False)
        mode: Literal["native", "text"] = "native" if is_native else "text"
        output = OutputObjectDefinition(dict(request.schema), name=request.role, strict=True) if is_native else None
        instructions = request.instructions + ("" if is_native else f"\nThe schema: {json.dumps(request.schema)}\n")
        settings: ModelSettings = {"max_tokens": _MOST_OUTPUT_TOKENS}
        if model.profile.get("supports_thinking", False):
            settings = {"max_tokens": _MOST_TOKENS_WITH_THINKING, "thinking": request.effort.value}
        return await model_request(
            model,
            [ModelRequest.user_text_prompt(request.input, instructions=instructions)],
            model_settings=settings,
            model_request_parameters=ModelRequestParameters(output_mode=mode, output_object=output),
            instrument=False,
        )

    def _connect(self) -> "Model":
        options: dict[str, Any] = {"api_key": self._key or "unset", "base_url": self._url}
        options |= {"max_retries": 0, "timeout": _CLIENT_TIMEOUT}
        if self.name == "anthropic":
            from anthropic import AsyncAnthropic
            from pydantic_ai.models.anthropic import AnthropicModel
            from pydantic_ai.providers.anthropic import AnthropicProvider

            return AnthropicModel(
                self._model_name, provider=AnthropicProvider(anthropic_client=AsyncAnthropic(**options))
            )

        from openai import AsyncOpenAI
        from pydantic_ai.models.ollama import OllamaModel
        from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
        from pydantic_ai.providers.ollama import OllamaProvider
        from pydantic_ai.providers.openai import OpenAIProvider

        if self.name == "ollama":
            return OllamaModel(self._model_name, provider=OllamaProvider(openai_client=AsyncOpenAI(**options)))
        # Every compatible server speaks Chat Completions; few speak Responses.
        kind = OpenAIChatModel if self._url else OpenAIResponsesModel
        return kind(self._model_name, provider=OpenAIProvider(openai_client=AsyncOpenAI(**options)))

    def _other_provider(self) -> "Model":
        from pydantic_ai.exceptions import UserError
        from pydantic_ai.models import infer_model

        try:
            return infer_model(f"{self.name}:{self._model_name}")
        except (UserError, ImportError, ValueError) as error:
            raise InputError(f"cannot use --model {self.name}:{self._model_name}: {error}") from None

    def _translate(self, error: "ModelAPIError") -> NoAnswerError:
        from pydantic_ai import exceptions

        status = getattr(error, "status_code", None)
        said = _message_in(error.body) or error.message
        message = self._scrub(f"{self.name} answered {status}: {said}" if status else f"{self.name}: {said}")
        kind = LastingError if isinstance(error, exceptions.ModelQuotaExceededError) else error_for_status(status)
        if kind is TooLongError or isinstance(error, exceptions.ModelContextWindowExceededError):
            return TooLongError("the request is too long for the model's context")
        return PassingError(message, error.retry_after) if kind is PassingError else kind(message)

    def _scrub(self, message: str) -> str:
        """Servers echo the key that they refuse, and it need not have a shape that masking knows."""
        return message.replace(self._key, "[REDACTED:api-key]") if len(self._key) >= 8 else message


def _message_in(body: object) -> str:
    while isinstance(body, dict):
        body = body.get("message") or body.get("error")
    return str(body or "")


def _is_about_schemas(error: "ModelAPIError") -> bool:
    return any(word in str(error.body) for word in ("response_format", "json_schema", "output_config"))
