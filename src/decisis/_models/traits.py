"""What a provider's model takes. Pydantic AI knows, but takes seconds to import, so its word is kept on disk."""

from contextlib import suppress
from importlib.metadata import version
from typing import Any

from pydantic import BaseModel, ValidationError

from decisis._core.depth import Effort
from decisis._core.files import cache_dir
from decisis._core.text import digest
from decisis._models.cache import Cache

_MOST_OUTPUT_TOKENS = 8_000
_MOST_TOKENS_WITH_THINKING = 32_000
_RISING_EFFORTS = ("minimal", "low", "medium", "high", "xhigh")


class Traits(BaseModel):
    takes_schemas: bool
    thinks: bool
    thinks_adaptively: bool
    efforts: dict[Effort, str]
    """The model's nearest level to each of ours. Empty if it takes none."""
    system_role: str
    takes_breakpoints: bool


def most_tokens(*, thinks: bool) -> int:
    return _MOST_TOKENS_WITH_THINKING if thinks else _MOST_OUTPUT_TOKENS


def traits_of(provider: str, model_name: str) -> Traits:
    cache = Cache(cache_dir() / "model-traits")
    key = digest(provider, model_name, version("pydantic-ai-slim"), *Traits.model_fields)[:32]
    with suppress(ValidationError):  # A damaged entry is a miss.
        return Traits.model_validate_json(cache.get(key) or "")
    profile = _profile(provider, model_name)
    traits = Traits(
        takes_schemas=profile.get("supports_json_schema_output", False),
        thinks=profile.get("supports_thinking", False),
        thinks_adaptively=profile.get("anthropic_supports_adaptive_thinking", False),
        efforts=_efforts(provider, profile),
        system_role=profile.get("openai_system_prompt_role") or "system",
        takes_breakpoints=profile.get("supports_cache", False),
    )
    with suppress(OSError):
        cache.put(key, traits.model_dump_json())
    return traits


def _profile(provider: str, model_name: str) -> dict[str, Any]:
    from pydantic_ai.providers import infer_provider_class

    return dict(infer_provider_class(provider).model_profile(model_name) or {})


def _efforts(provider: str, profile: dict[str, Any]) -> dict[Effort, str]:
    if not profile.get("anthropic_supports_effort" if provider == "anthropic" else "supports_thinking"):
        return {}
    listed = profile.get("openai_reasoning_efforts")
    taken = [each for each in _RISING_EFFORTS if listed is None or each in listed]

    def nearest(effort: Effort) -> str:
        return next((each for each in _RISING_EFFORTS[_RISING_EFFORTS.index(effort) :] if each in taken), taken[-1])

    return {effort: nearest(effort) for effort in Effort} if taken else {}
