"""The three APIs that we speak ourselves: a request as each one wants it, and the reply in what it gives back."""

import json
import re
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from decisis._core.depth import Effort
from decisis._models.protocol import Reply, Request
from decisis._models.sections import cut_for_caching
from decisis._models.traits import Traits, most_tokens

Json = dict[str, Any]

_THINKING_BUDGETS = {Effort.LOW: 2_048, Effort.MEDIUM: 10_000, Effort.HIGH: 16_384}
_THOUGHT = re.compile(r"\A\s*<(think(?:ing)?)>.*?</\1>", re.DOTALL)


@dataclass(frozen=True)
class Call:
    request: Request
    model: str
    traits: Traits

    @property
    def instructions(self) -> str:
        return self.request.instructions if self.traits.takes_schemas else self.request.instructions_with_schema

    @property
    def effort(self) -> str | None:
        return self.traits.efforts.get(self.request.effort)

    @property
    def most_tokens(self) -> int:
        return most_tokens(thinks=self.traits.thinks)

    def blocks(self, kind: str, mark: Json) -> tuple[list[Json], list[Json]]:
        """The instructions and the input, with `mark` wherever a prefix ends that other requests have too."""
        *shared, own = cut_for_caching(self.request.input)
        marked = [{"type": kind, "text": text} | mark for text in (self.instructions, *shared)]
        return marked[:1], [*marked[1:], {"type": kind, "text": own}]


class Completion(NamedTuple):
    reply: Reply
    cut_off_by: str | None
    tokens_written_to_cache: int


class Dialect(Protocol):
    @property
    def path(self) -> str: ...

    def body(self, call: Call) -> Json: ...

    def read(self, body: Json) -> Completion:
        """Raises LookupError, TypeError or AttributeError at a body that is not this API's."""


class Messages:
    path = "/v1/messages"

    def body(self, call: Call) -> Json:
        system, content = call.blocks("text", {"cache_control": {"type": "ephemeral"}})
        budget = {"type": "enabled", "budget_tokens": _THINKING_BUDGETS[call.request.effort]}
        form = call.traits.takes_schemas and {"type": "json_schema", "schema": _bare_enums(call.request.schema)}
        return _present(
            model=call.model,
            max_tokens=call.most_tokens,
            thinking=call.traits.thinks and ({"type": "adaptive"} if call.traits.thinks_adaptively else budget),
            output_config=_present(format=form, effort=call.effort),
            system=system,
            messages=[{"role": "user", "content": content}],
        )

    def read(self, body: Json) -> Completion:
        inputs = (json.dumps(each["input"]) for each in body["content"] if each["type"] == "tool_use")
        text = _joined(body["content"], "text") or next(inputs, "")
        usage, stop = body.get("usage"), body.get("stop_reason")
        read, written = _count(usage, "cache_read_input_tokens"), _count(usage, "cache_creation_input_tokens") or 0
        total = (_count(usage, "input_tokens") or 0) + (read or 0) + written  # The first leaves out the other two.
        reasons = {"max_tokens": "length", "model_context_window_exceeded": "length", "refusal": "content_filter"}
        reply = Reply(text, total or None, _count(usage, "output_tokens") or None, read)
        return Completion(reply, reasons.get(stop or ""), written)


@dataclass(frozen=True)
class ChatCompletions:
    is_ollama: bool = False
    path = "/chat/completions"

    def body(self, call: Call) -> Json:
        schema = _present(name=call.request.role, schema=call.request.schema, strict=not self.is_ollama)
        return _present(
            model=call.model,
            **{"max_tokens" if self.is_ollama else "max_completion_tokens": call.most_tokens},
            reasoning_effort=call.effort,
            response_format=call.traits.takes_schemas and {"type": "json_schema", "json_schema": schema},
            messages=[
                {"role": call.traits.system_role, "content": call.instructions},
                {"role": "user", "content": call.request.input},
            ],
        ) | {"stream": False}

    def read(self, body: Json) -> Completion:
        choice, usage = body["choices"][0], body.get("usage")
        message, stop = choice["message"], choice.get("finish_reason")
        content = message.get("content") or ""
        # A server with no parser for a model's reasoning leaves it in front of the answer.
        text = _THOUGHT.sub("", content if isinstance(content, str) else _joined(content, "text"))
        text = text or next((each["function"]["arguments"] for each in message.get("tool_calls") or ()), "")
        stop = "content_filter" if message.get("refusal") else stop
        cut_off_by = stop if stop in ("length", "content_filter") else None
        return _of_openai(text, cut_off_by, usage, "prompt_tokens", "completion_tokens")


class Responses:
    path = "/responses"

    def body(self, call: Call) -> Json:
        mark = {"prompt_cache_breakpoint": {"mode": "explicit"}} if call.traits.takes_breakpoints else {}
        system, content = call.blocks("input_text", mark)
        form = {"type": "json_schema", "name": call.request.role, "schema": call.request.schema, "strict": True}
        return _present(
            model=call.model,
            max_output_tokens=call.most_tokens,
            reasoning=_present(effort=call.effort),
            text=call.traits.takes_schemas and {"format": form},
            input=[{"role": call.traits.system_role, "content": system}, {"role": "user", "content": content}],
        )

    def read(self, body: Json) -> Completion:
        said = [each for each in body["output"] if each["type"] == "message" and each.get("phase") != "commentary"]
        parts = [part for each in said for part in each["content"]]
        reason = (body.get("incomplete_details") or {}).get("reason")
        stop = "content_filter" if any(part["type"] == "refusal" for part in parts) else reason
        cut_off_by = "length" if stop == "max_output_tokens" else stop
        return _of_openai(_joined(parts, "output_text"), cut_off_by, body.get("usage"), "input_tokens", "output_tokens")


def _of_openai(text: object, cut_off_by: str | None, usage: object, way_in: str, way_out: str) -> Completion:
    if not isinstance(text, str):
        text = json.dumps(text)
    read, written = (_count(usage, f"{way_in}_details", name) for name in ("cached_tokens", "cache_write_tokens"))
    reply = Reply(text, _count(usage, way_in) or None, _count(usage, way_out) or None, read)
    return Completion(reply, cut_off_by, written or 0)


def _bare_enums(node: object) -> object:
    """Anthropic's SDK sends an enum without its type."""
    if isinstance(node, list):
        return list(map(_bare_enums, node))
    if isinstance(node, dict):
        return {key: _bare_enums(each) for key, each in node.items() if key != "type" or "enum" not in node}
    return node


def _present(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value}


def _joined(parts: list[Json], kind: str) -> str:
    return "".join(part["text"] for part in parts if part["type"] == kind)


def _count(value: object, *keys: str) -> int | None:
    """Compatible servers count in many ways, or not at all. That is no reason to lose an answer."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if type(value) is int and value >= 0 else None
