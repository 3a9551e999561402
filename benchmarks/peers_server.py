"""One stand-in for the Chat Completions API that gives each of three reviewers a valid answer with no finding."""

import json
import re
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_BINDING = re.compile(r"[A-Z][^.\n]{0,150}\b(?i:must|never|should|only|always|not|use)\b[^.\n]{5,150}")
_CLEAN_REVIEW = "review:\n  estimated_effort_to_review_[1-5]: 1\n  key_issues_to_review: []\n  security_concerns: No\n"


@dataclass(frozen=True)
class Call:
    role: str
    """Decisis's name for it; empty for the peers."""
    text: str
    declared: int
    """Characters of tool definitions and reply schemas, which a provider bills as input too."""


def rules_in(request):
    """Every sentence of the document with a binding word: far more rules than a real model gives."""
    quotes = _BINDING.findall(request.partition("<<<END")[0])
    return [{"quote": quote, "summary": quote[:120], "level": "MUST"} for quote in quotes]


def _call_of(body):
    contents = [message["content"] or "" for message in body["messages"]]
    texts = [each if isinstance(each, str) else "".join(part["text"] for part in each) for each in contents]
    declared = [body[key] for key in ("tools", "response_format") if key in body]
    role = body.get("response_format", {}).get("json_schema", {}).get("name", "")
    return Call(role, "\n".join(texts), sum(len(json.dumps(each, separators=(",", ":"))) for each in declared))


def _message_for(call, body, group_size):
    if call.role:
        rules = rules_in(call.text[len(body["messages"][0]["content"]) :]) if call.role == "investigate" else []
        return {"content": json.dumps({"rules": rules, "findings": [], "documents": []})}
    if any(tool["function"]["name"] == "task_done" for tool in body.get("tools", ())):
        done = {"name": "task_done", "arguments": '{"state": "DONE"}'}
        return {"content": None, "tool_calls": [{"id": "1", "type": "function", "function": done}]}
    if "file grouping assistant" in call.text:
        files = list(range(len(re.findall(r"^\[\d+\] ", call.text, re.MULTILINE))))
        groups = [{"label": f"g{n}", "files": files[n : n + group_size]} for n in files[::group_size]]
        return {"content": json.dumps(groups)}
    return {"content": _CLEAN_REVIEW if "key_issues_to_review" in call.text else "{}"}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.calls.append(call := _call_of(body))
        time.sleep(self.server.latency)
        message = _message_for(call, body, self.server.group_size)
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", **message}}
        tokens = (len(call.text) + call.declared) // 3 | 2
        usage = {"prompt_tokens": tokens, "completion_tokens": 10, "total_tokens": tokens + 10}
        head = {"id": "1", "object": "chat.completion", "created": 1, "model": body["model"]}
        reply = json.dumps(head | {"choices": [choice], "usage": usage}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *_):
        pass


class StandIn(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.calls = []
        self.latency = 0
        self.group_size = 1
        threading.Thread(target=self.serve_forever, daemon=True).start()
