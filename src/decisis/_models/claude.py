"""`claude[:NAME]`: the user's own Claude Code, with its login and nothing else of its set-up."""

import json
import os
from typing import Any

from decisis._models.agent import Agent, json_lines, scratch
from decisis._models.prices import is_vendors
from decisis._models.protocol import LastingError, NoAnswerError, Reply, Request, TooLongError

_LOGIN = (
    r"ANTHROPIC_(?:API_KEY|AUTH_TOKEN|BASE_URL|CUSTOM_HEADERS|MODEL|DEFAULT_\w+_MODEL)",
    r"CLAUDE_CONFIG_DIR|CLAUDE_CODE_(?:OAUTH_TOKEN|CLIENT_(?:CERT|KEY|KEY_PASSPHRASE))",
)
# Dropping one of these switches would send the code to another company than the user chose.
_CLOUDS = {
    "BEDROCK": r"AWS_\w+",
    "VERTEX": r"GOOGLE_(?:APPLICATION_CREDENTIALS|CLOUD_PROJECT)|CLOUD_ML_REGION|VERTEX_REGION_\w+",
    "FOUNDRY": r"AZURE_(?:CLIENT_ID|CLIENT_SECRET|TENANT_ID)",
}
_SETTINGS = {
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # Or `@path` in a diff sends that file, even with no tools.
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "CLAUDE_CODE_MAX_RETRIES": "0",  # The client retries, and counts each try.
    "MAX_STRUCTURED_OUTPUT_RETRIES": "2",
    "DISABLE_AUTO_COMPACT": "1",
}
# Not --bare, which also shuts out subscription logins.
_OPTIONS = (
    "--print",
    "--output-format=json",
    "--no-session-persistence",
    "--tools=",
    "--safe-mode",
    "--restricted",
    "--strict-mcp-config",
    "--disable-slash-commands",
    "--permission-mode=dontAsk",
)
_KINDS: dict[str, type[NoAnswerError]] = {
    "prompt_too_long": TooLongError,
    "blocking_limit": TooLongError,
    "no_credential": LastingError,
    "max_output_tokens": NoAnswerError,
    "structured_output_retry_exhausted": NoAnswerError,
}
_INPUT_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


class ClaudeModel:
    name = "claude"

    def __init__(self, model_name: str) -> None:
        clouds = [cloud for cloud in _CLOUDS if os.environ.get(f"CLAUDE_CODE_USE_{cloud}")]
        self._agent = Agent(self.name, "@anthropic-ai/claude-code", [*_LOGIN, *map(_variables_of, clouds)])
        self._choice = [f"--model={model_name}"] if model_name else []
        server = "+".join(clouds) or os.environ.get("ANTHROPIC_BASE_URL")
        self.identity = f"claude:{model_name or os.environ.get('ANTHROPIC_MODEL', '')}@{server}"
        self._is_vendors = is_vendors("anthropic", server)

    async def complete(self, request: Request) -> Reply:
        with scratch({"instructions.md": request.instructions}) as folder:
            args = [
                *_OPTIONS,
                *self._choice,
                f"--effort={request.effort}",
                f"--json-schema={json.dumps(request.schema)}",
                f"--system-prompt-file={folder / 'instructions.md'}",
            ]
            finished = await self._agent.run(args, request.input, folder, _SETTINGS)
        result = next((each for each in json_lines(finished.stdout) if each.get("type") == "result"), None)
        if result is None:
            raise self._agent.crash(finished)
        if result.get("is_error"):  # `subtype` says "success" on failures too.
            raise self._failure(result).having_spent(self._reply(result))
        return self._reply(result)

    def _reply(self, result: dict[str, Any]) -> Reply:
        answer, usage = result.get("structured_output"), result.get("usage") or {}
        text = (result.get("result") or "") if answer is None else json.dumps(answer, ensure_ascii=False)
        # `input_tokens` leaves out what was cached, and alone would look like a request that was cut.
        tokens = sum(usage.get(name) or 0 for name in _INPUT_COUNTS) or None, usage.get("output_tokens") or None
        # The CLI reckons with Anthropic's prices, whoever serves the model.
        cost = (self._is_vendors and result.get("total_cost_usd")) or None
        return Reply(text, *tokens, usage.get("cache_read_input_tokens"), cost)

    def _failure(self, result: dict[str, Any]) -> NoAnswerError:
        said = result.get("result") or "; ".join(result.get("errors") or ["it failed without a reason"])
        kind = _KINDS.get(result.get("terminal_reason", "")) or _KINDS.get(result.get("api_error", ""))
        return self._agent.failure(said, result.get("api_error_status"), kind)


def _variables_of(cloud: str) -> str:
    return rf"CLAUDE_CODE_(?:USE_{cloud}|SKIP_{cloud}_AUTH)|ANTHROPIC_{cloud}_\w+|{_CLOUDS[cloud]}"
