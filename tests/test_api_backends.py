"""The provider APIs, over HTTP, failures included."""

import asyncio
import json
import os
import re
import socket
import subprocess
import sys
import threading
from dataclasses import replace
from itertools import product

import jsonschema
import pytest
from pydantic import TypeAdapter

from decisis._core.depth import Effort
from decisis._models import prices
from decisis._models.backends import open_model
from decisis._models.catalog import ROLES
from decisis._models.other_providers import OtherProviderModel
from decisis._models.protocol import Reply, Request

from support.documents import SPEC_PATH
from support.samples import claim, rule
from support.server import HANG_UP, Raw, StandIn, in_turn

MODELS = ["anthropic:claude-sonnet-5-6", "openai:gpt-5.5", "openai:my-own-server", "ollama:qwen3"]
BOTH = MODELS[:2]
EMPTY = Raw('{"rules": [], "findings": []}', input_tokens=10_000, cached_tokens=8_000)


@pytest.mark.parametrize("model", MODELS)
def test_a_review_through_each_api(breaking, server, model):
    server.on(compare=lambda request: {"findings": [claim(request)]})
    result = breaking.review("--model", model)
    assert result.places == [("pay.py", 2, "must_fix")]
    assert result.json["usage"].items() >= {"calls": 4, "cached": 0, "output_tokens": 40}.items()
    for request in server.seen:
        assert request.path.startswith("/v1/messages" if model.startswith("anthropic") else "/v1/chat/completions")
        assert request.body["model"] == model.partition(":")[2]
        assert "tools" not in request.body
        assert "additionalProperties" in json.dumps(request.body)
        assert ("dummy-key-1234" in str(request.headers)) == (not model.startswith("ollama"))


def test_a_key_alone_names_no_model(breaking, server):
    del os.environ["DECISIS_MODEL"]
    assert (breaking.review().json["status"], server.seen) == ("checks_only", [])


def test_the_users_config_names_a_model_and_a_flag_overrules_it(breaking, server, home):
    del os.environ["DECISIS_MODEL"]
    (home / "config/decisis").mkdir(parents=True)
    (home / "config/decisis/config.yaml").write_text("model: ollama:qwen3\n")
    assert [breaking.review(*flags).json["status"] for flags in ([], ["--model", "none"])] == [
        "complete",
        "checks_only",
    ]


FAILURES = {
    "prose": ("Looks good to me! No issues.", 2),
    "cut-off json": ('{"findings": [{"path": "pay', 2),
    "another shape": ({"verdict": "pass"}, 2),
    "500": (Raw("Oops", 500), 3),
    "429": (Raw("Slow down", 429, {"Retry-After": "0"}), 3),
    "429 for an hour": (Raw("Slow down", 429, {"Retry-After": "3600"}), 1),
    "401": (Raw("Who?", 401), 1),
    "400": (Raw("No", 400), 1),
    "an empty account": (Raw("insufficient_quota", 429), 1),
    "a gateway's error": (Raw(body=b'{"error": {"code": 503, "message": "Down"}}'), 3),
    "nothing": (HANG_UP, 3),
    "a web page": (Raw(body=b"<html>Log in</html>", headers={"Content-Type": "text/html"}), 3),
    "empty object": (Raw(body=b"{}"), 3),
    "token limit": (Raw('{"findings": []}', is_cut_off=True), 1),
    "empty": ("", 3),
}


@pytest.mark.parametrize("model", BOTH)
@pytest.mark.parametrize(("reply", "most_calls"), FAILURES.values(), ids=FAILURES)
def test_a_failure_is_retried_within_bounds_and_never_reads_as_a_pass(breaking, server, model, reply, most_calls):
    server.on(compare=reply)
    result = breaking.review("--model", model, "--fail-on", "note")
    assert (result.code, result.json["status"], result.states) == (3, "incomplete", {"pay.py": "failed"})
    assert 1 <= len(server.asked("compare")) <= most_calls
    assert result.json["headline"] == "INCOMPLETE: 1 file was not fully reviewed. Left unjudged: 1 prose rule."


@pytest.mark.parametrize("model", BOTH)
def test_a_passing_failure_is_got_over(breaking, server, model):
    server.on(compare=in_turn(Raw("Busy", 529), Raw("Slow", 429, {"Retry-After": "0"}), {"findings": []}))
    assert breaking.review("--model", model).json["status"] == "complete"


def test_a_malformed_reply_is_asked_for_again_with_the_error(breaking, server):
    server.on(compare=in_turn(lambda request: {"findings": [claim(request, severity="blocker")]}, {"findings": []}))
    assert breaking.review().code == 0
    assert "findings.0.severity" in server.asked("compare")[1].input
    assert breaking.review().json["usage"]["calls"] == 0


def test_json_in_a_fence_with_its_keys_in_another_order_is_fine(breaking, server):
    server.on(
        compare=lambda r: (
            f"Here:\n```json\n{json.dumps({'findings': [claim(r, problem='A ``` fence')]}, sort_keys=True)}\n```\n"
        )
    )
    assert (len(breaking.review().findings), len(server.asked("compare"))) == (1, 1)


def test_a_server_that_refuses_schemas_gets_the_schema_in_the_prompt(breaking, server):
    refusal = Raw("response_format is not supported", 400)
    server.on(investigate=lambda request: refusal if "response_format" in request.body else {"rules": [rule()]})
    assert breaking.review().json["status"] == "complete"
    assert "The schema:" in server.asked("compare")[0].instructions


def test_a_server_that_never_answers_is_given_up_on(breaking, server):
    release = threading.Event()
    breaking.review()
    server.on(compare=lambda _: release.wait(30) and HANG_UP)
    result = breaking.write({"pay.py": "x = float(1)\n"}).review("--timeout", "0.3")
    release.set()
    assert result.code == 3
    assert "no reply within 0.3 s" in result.json["failures"][0]


def test_a_server_that_is_not_there(breaking, server):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        os.environ["OPENAI_BASE_URL"] = f"http://127.0.0.1:{unused.getsockname()[1]}/v1"
        result = breaking.run("review")
    assert result.code == 3
    assert result.out.startswith("**INCOMPLETE")


@pytest.mark.parametrize("role", ROLES.values(), ids=ROLES)
def test_each_schema_is_strict(role):
    def objects(node):
        children = [*node.get("properties", {}).values(), *node.get("anyOf", []), *filter(None, [node.get("items")])]
        return [node] * ("properties" in node) + [each for child in children for each in objects(child)]

    jsonschema.Draft202012Validator.check_schema(role.schema)
    assert objects(role.schema)
    assert all(
        each["required"] == list(each["properties"]) and not each["additionalProperties"]
        for each in objects(role.schema)
    )


@pytest.mark.slow
@pytest.mark.parametrize("model", BOTH)
def test_a_log_gets_progress_and_nothing_from_the_libraries(breaking, server, model):
    out, err = breaking.spawn("review", "--model", model).communicate()
    assert out.startswith("**No defect held up, and no breach of the 1 rule judged")
    assert re.fullmatch(r"(?:[A-Z][a-z ]+: \d of \d(?: · |\n))+", err), err


def as_the_vendor(monkeypatch, server):
    """With no base URL, the vendors' addresses are the stand-in's."""
    monkeypatch.setitem(prices.VENDOR_URLS, "openai", os.environ.pop("OPENAI_BASE_URL"))
    monkeypatch.setitem(prices.VENDOR_URLS, "anthropic", os.environ.pop("ANTHROPIC_BASE_URL"))


def hunt_request(effort=Effort.LOW):
    return Request("id", "hunt", ROLES["hunt"].instructions, "The diff.", ROLES["hunt"].schema, effort)


def settings_of(seen):
    """Without the texts, and what only asks for more in the reply."""
    left_out = ("messages", "system", "input", "instructions", "stream", "include")
    body = {key: value for key, value in seen.body.items() if key not in left_out}
    body.get("thinking", {}).pop("display", None)
    body.get("reasoning", {}).pop("context", None)  # Of earlier turns, and there are none.
    headers = {name.lower(): value for name, value in seen.headers.items()}
    sent = ("authorization", "anthropic-version", "openai-organization", "x-team")
    return seen.path, body, [headers.get(name) for name in sent]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.* is deprecated")
@pytest.mark.parametrize("api", ["anthropic", "openai-chat", "openai-responses"])
def test_we_send_and_read_as_the_vendors_sdks_do(server, monkeypatch, api):
    os.environ.update(OPENAI_ORG_ID="org-1", OPENAI_CUSTOM_HEADERS="X-Team: a", ANTHROPIC_CUSTOM_HEADERS="X-Team: b")
    server.on(hunt=EMPTY)
    provider = api.partition("-")[0]
    names = {
        "anthropic": ["claude-sonnet-5-6", "claude-opus-4-5", "claude-haiku-4-5", "my-own"],
        "openai": ["gpt-6.1-sol", "gpt-5.5", "gpt-4.1", "gpt-5-pro", "my-own"],
    }
    sdks = {name: OtherProviderModel(api, name) for name in names[provider]}
    if api == "openai-responses":
        as_the_vendor(monkeypatch, server)
    for (name, sdk), effort in product(sdks.items(), Effort):
        sdk._model.client.timeout = 60  # With its default, Anthropic's SDK insists on streaming.
        models = (open_model(f"{provider}:{name}", None), sdk)
        replies = [asyncio.run(model.complete(hunt_request(effort))) for model in models]
        assert {replace(each, cost_usd=None) for each in replies} == {Reply(EMPTY.text, 10_000, 10, 8_000)}
        assert settings_of(server.seen[-2]) == settings_of(server.seen[-1])


@pytest.mark.slow
def test_the_sdk_knows_every_field_of_our_responses_request(server, monkeypatch):
    from openai.types.responses import EasyInputMessageParam, ResponseInputTextParam

    as_the_vendor(monkeypatch, server)
    asyncio.run(open_model("openai:gpt-6.1-sol", None).complete(hunt_request()))
    system, user = server.seen[-1].body["input"]
    assert "prompt_cache_breakpoint" in system["content"][0]
    for message in (system, user):
        assert message.keys() <= EasyInputMessageParam.__annotations__.keys()
        # Validation drops the keys that it does not know.
        assert TypeAdapter(list[ResponseInputTextParam]).validate_python(message["content"]) == message["content"]


@pytest.mark.slow
def test_only_the_first_use_of_a_model_loads_a_library_of_providers(breaking, server):
    def loaded():
        command = [sys.executable, "-X", "importtime", "-m", "decisis", "review", "--no-cache"]
        said = subprocess.run(command, cwd=breaking.root, capture_output=True, text=True, check=True).stderr
        return set(re.findall(r"\| +(pydantic_ai|openai|anthropic|genai_prices)$", said, re.MULTILINE))

    assert "pydantic_ai" in loaded()
    assert loaded() == set()


def test_reasoning_in_front_of_the_answer_is_passed_over(breaking, server):
    server.on(compare=lambda request: "<think>{Hm}</think>\n" + json.dumps({"findings": [claim(request)]}))
    assert len(breaking.review().findings) == 1


@pytest.mark.parametrize("url", ["localhost:1", "http://127.0.0.1:port", "ftp://127.0.0.1"])
def test_a_base_url_that_is_none_is_named(breaking, server, url):
    os.environ["OPENAI_BASE_URL"] = url
    assert "base URL" in breaking.review().json["failures"][0]


@pytest.mark.parametrize(
    ("model", "dollars"),
    # For a million tokens: new input, cached input, output.
    [("openai:gpt-4.1", (2, 0.5, 8)), ("anthropic:claude-haiku-4-5", (1, 0.1, 5))],
)
def test_tokens_and_the_list_price_are_reported(breaking, server, monkeypatch, tmp_path, model, dollars):
    as_the_vendor(monkeypatch, server)
    server.on(investigate=EMPTY, hunt=EMPTY)
    cost = 2 * (2_000 * dollars[0] + 8_000 * dollars[1] + 10 * dollars[2]) / 1e6
    usage = breaking.review("--model", model, "--no-cache", "--out", tmp_path / "run").json["usage"]
    tokens = {"input_tokens": 20_000, "cached_input_tokens": 16_000, "output_tokens": 20}
    assert usage == {"calls": 2, "cached": 0, **tokens, "cost_usd": pytest.approx(cost)}
    assert json.loads((tmp_path / "run/usage.json").read_text()) == usage
    for form in ("text", "markdown", "html"):
        shown = " ".join(breaking.run("review", "--model", model, "--no-cache", "--format", form).out.split())
        assert re.search(rf"20,000 tokens in \S*16,000 from the provider.*{cost:.4f} at list prices", shown)


def test_no_price_is_given_for_another_server_an_unknown_model_or_a_part_of_the_calls(breaking, server, monkeypatch):
    def usage(model):
        return breaking.review("--model", model, "--no-cache").json["usage"]

    assert "cost_usd" not in usage("openai:gpt-4.1")
    as_the_vendor(monkeypatch, server)
    assert "cost_usd" not in usage("openai:unheard-of")
    server.on(hunt=in_turn(Raw("Busy", 529), {"findings": []}))
    assert "cost_usd" in usage("openai:gpt-4.1")
    server.on(hunt=in_turn(HANG_UP, {"findings": []}))
    partial = usage("openai:gpt-4.1")
    assert ("cost_usd" in partial, partial["calls_without_tokens"]) == (False, 1)


def test_a_reply_that_was_cut_off_is_paid_for(breaking, server, monkeypatch):
    as_the_vendor(monkeypatch, server)
    server.on(investigate=EMPTY, hunt=Raw("{", input_tokens=5_000, is_cut_off=True))
    result = breaking.review("--model", "openai:gpt-6.1-sol")
    assert (result.code, result.json["usage"]["input_tokens"]) == (3, 15_000)


@pytest.mark.parametrize("status", [301, 302, 307, 308])
def test_neither_code_nor_a_header_follows_a_redirect_to_another_server(breaking, server, status):
    elsewhere = StandIn()
    os.environ["OPENAI_CUSTOM_HEADERS"] = "Api-Key: for-the-gateway"
    moved = Raw(status=status, headers={"Location": f"{elsewhere.url}/v1/chat/completions?token=abc"})
    server.on(investigate=moved, hunt=moved)
    result = breaking.review()
    elsewhere.shutdown()
    elsewhere.server_close()
    assert (result.code, elsewhere.seen) == (3, [])
    assert f"redirected to {elsewhere.url}, which is not followed" in result.json["failures"][0]


def test_a_redirect_within_the_server_is_followed_but_not_for_ever(breaking, server):
    moved = Raw(status=308, headers={"Location": "/v2/chat/completions"})
    server.on(hunt=lambda request: {"findings": []} if request.path.startswith("/v2/") else moved)
    assert breaking.review().code == 0
    assert "dummy-key-1234" in str(server.asked("hunt")[-1].headers)
    server.on(hunt=moved)
    assert "which is not followed" in breaking.review("--no-cache").json["failures"][0]


def test_a_port_that_cannot_be_is_named(breaking, server):
    os.environ["OPENAI_BASE_URL"] = f"http://127.0.0.1:{2**16 + server.server_port}/v1"
    assert "base URL" in breaking.review().json["failures"][0]


def test_openais_headers_are_not_sent_to_ollama(breaking, server):
    os.environ.update(OPENAI_CUSTOM_HEADERS="Api-Key: for-the-gateway", OLLAMA_CUSTOM_HEADERS="X-Team: payments")
    assert breaking.review("--model", "ollama:qwen3").code == 0
    assert all(each.headers["x-team"] == "payments" and "gateway" not in str(each.headers) for each in server.seen)


@pytest.mark.parametrize(
    ("model", "variable", "value"),
    [
        ("openai:my-own-server", "OPENAI_CUSTOM_HEADERS", "X-Team: a\nApi-Key: open-sesame"),
        ("anthropic:my-own", "ANTHROPIC_CUSTOM_HEADERS", "Authorization: Bearer open-sesame"),
        ("cmd:sh -c 'echo Who is $MY_KEY? >&2; exit 1'", "MY_KEY", "open-sesame"),
        pytest.param("openai-chat:my-own", "OPENAI_API_KEY", "open-sesame", marks=pytest.mark.slow),
    ],
)
def test_a_secret_that_an_error_repeats_is_not_shown(breaking, server, model, variable, value):
    os.environ[variable] = value
    server.on(investigate=Raw("Who is open-sesame?", 401), hunt=Raw("Who is open-sesame?", 401))
    assert "Who is [REDACTED:api-key]?" in breaking.review("--model", model).json["failures"][0]


@pytest.mark.parametrize("status", [502, 504, 520, 524])
def test_what_a_gateway_gave_up_on_has_no_known_cost(breaking, server, monkeypatch, status):
    as_the_vendor(monkeypatch, server)
    server.on(hunt=in_turn(Raw("No word from the origin", status), {"findings": []}))
    assert "cost_usd" not in breaking.review("--model", "openai:gpt-4.1").json["usage"]


@pytest.mark.slow
def test_a_call_that_a_documents_review_gave_up_on_has_no_known_cost(sage, server, monkeypatch):
    as_the_vendor(monkeypatch, server)
    asyncio.run(open_model("openai:gpt-4.1", None).complete(hunt_request()))  # Loads what is slow to load.
    release = threading.Event()
    server.on(document=in_turn("Not JSON", lambda _: release.wait(30) and HANG_UP))
    usage = sage.run("doc", SPEC_PATH, "--model", "openai:gpt-4.1", "--timeout", "2", "--format", "json").json["usage"]
    release.set()
    assert (usage["calls"], "cost_usd" in usage, usage.get("calls_without_tokens")) == (2, False, 1)
