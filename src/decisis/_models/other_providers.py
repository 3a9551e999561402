"""Any other provider, through Pydantic AI. Importing it takes seconds."""

import os
from dataclasses import replace

from pydantic_ai import exceptions
from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelRequest, ModelResponse
from pydantic_ai.models import ModelRequestParameters, infer_model
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings

from decisis._core.errors import InputError
from decisis._models.prices import price
from decisis._models.protocol import FREE, LastingError, NoAnswerError, PassingError, Reply, Request, TooLongError
from decisis._models.refusals import TOO_LONG, cut_off, is_about_schemas, refusal
from decisis._models.traits import most_tokens


class OtherProviderModel:
    def __init__(self, provider: str, model_name: str) -> None:
        self.name = provider
        prefix = provider.upper().replace("-", "_")
        self.identity = f"{provider}:{model_name}@{os.environ.get(f'{prefix}_BASE_URL') or None}"
        try:
            self._model = infer_model(f"{provider}:{model_name}")
        except (exceptions.UserError, ImportError, ValueError) as error:
            raise InputError(f"cannot use --model {provider}:{model_name}: {error}") from None
        self._takes_schemas = self._model.profile.get("supports_json_schema_output", False)

    async def complete(self, request: Request) -> Reply:
        try:
            try:
                response = await self._send(request)
            except exceptions.ModelHTTPError as error:
                if not is_about_schemas(error.status_code, str(error.body)):
                    raise
                self._takes_schemas = False
                response = await self._send(request)
        except exceptions.ModelAPIError as error:
            raise self._translate(error) from None
        except Exception as error:  # noqa: BLE001 - The SDKs raise anything at a body that is not their API's.
            raise PassingError(f"the server's answer cannot be read: {error}") from None
        return self._reply_in(response)

    async def _send(self, request: Request) -> ModelResponse:
        parameters = ModelRequestParameters(output_mode="text")
        if self._takes_schemas:
            output = OutputObjectDefinition(dict(request.schema), name=request.role, strict=True)
            parameters = ModelRequestParameters(output_mode="native", output_object=output)
        thinks = self._model.profile.get("supports_thinking", False)
        settings: ModelSettings = {"max_tokens": most_tokens(thinks=thinks)}
        if thinks:
            settings["thinking"] = request.effort.value
        instructions = request.instructions if self._takes_schemas else request.instructions_with_schema
        return await model_request(
            self._model,
            [ModelRequest.user_text_prompt(request.input, instructions=instructions)],
            model_settings=settings,
            model_request_parameters=parameters,
            instrument=False,
        )

    def _reply_in(self, response: ModelResponse) -> Reply:
        text = response.text or "".join(call.args_as_json_str() for call in response.tool_calls[:1])
        usage = response.usage
        reply = Reply(text, usage.input_tokens or None, usage.output_tokens or None, usage.cache_read_tokens or None)
        cost = price(reply, usage.cache_write_tokens, self._model.model_name, url=response.provider_url or "")
        reply = replace(reply, cost_usd=cost)
        if response.finish_reason in ("length", "content_filter"):
            raise cut_off(response.finish_reason, reply)
        return reply

    def _translate(self, error: exceptions.ModelAPIError) -> NoAnswerError:
        if isinstance(error, exceptions.ModelContextWindowExceededError):
            return TooLongError(TOO_LONG).having_spent(FREE)
        failure = refusal(
            self.name, getattr(error, "status_code", None), error.body or error.message, error.retry_after
        )
        is_spent = isinstance(error, exceptions.ModelQuotaExceededError)
        return LastingError(str(failure)).having_spent(FREE) if is_spent else failure
