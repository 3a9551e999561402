"""A model for `--model cmd:` that answers at once. It finds a defect on each added line that calls `leak`."""

import json
import re
import sys


def defects(diff):
    path = None
    for match in re.finditer(r"^=== (\S+) \(|^(\d+)\+ *(return leak\((\w+).*)", diff, re.MULTILINE):
        path = match[1] or path
        if match[2]:
            place = {"path": path, "start_line": int(match[2]), "end_line": int(match[2]), "quote": match[3]}
            told = {"title": f"`{match[4]}` is never closed", "problem": f"Line {match[2]} leaks `{match[4]}`."}
            cause = {"trigger": "Any call", "impact": "Handles run out.", "suggestion": "Close it."}
            yield place | told | cause | {"severity": "should_fix", "category": "bug"}


def verdicts(findings):
    for number, path, quote in re.findall(r"^Finding (\d+): .*\nat ([^:]+):.*\n  \| (.*)", findings, re.MULTILINE):
        axes = dict.fromkeys(("real", "triggerable", "impactful", "general"), "yes")
        yield {"finding": int(number), "evidence": [{"path": path, "quote": quote}], **axes}


def answer(request):
    text, role = request["input"], request["role"]
    quotes = re.findall(r"Never call `\w+`\.", text) if role == "investigate" else []
    return {
        "documents": [],
        "rules": [{"quote": quote, "summary": quote, "level": "MUST"} for quote in quotes],
        "findings": list(defects(text)) if role == "hunt" else [],
        "verdicts": list(verdicts(text)) if role == "verify" else [],
        "claims": [],
        "items": [],
    }


if __name__ == "__main__":
    print(json.dumps(answer(json.load(sys.stdin))))
