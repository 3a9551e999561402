"""A repository with secrets wherever it can hold text, and a model whose replies are full of them."""

import json
import re

from support.samples import BREACH, MONEY_PATH, MONEY_QUOTE, adr, claim, confirm, rule

SPEC_PATH, PLAN_PATH = "specs/pay/spec.md", "specs/pay/plan.md"
_CONTEXT = (
    "Auditors, banks, customers, dealers, employees, farmers, grocers, hotels, insurers, jewellers, landlords, miners, "
    "nurses, opticians, printers, retailers, schools, tailors, unions, vendors and wholesalers lost cents."
)
BECAUSE = "We had an outage because amounts must never be rounded here, so we cap the pool:"


def _knowledge(sweep):
    line, lines, quoted = sweep.line, sweep.lines, lambda place: json.dumps(sweep.line(place))
    front = f"---\ndescription: {quoted('front matter')}\ntags: [{', '.join(sweep.names('tags'))}]\n---\n"
    decision = f"{MONEY_QUOTE} A total amount must use `gone.py`, {line('adr sentence')}.\n\n{lines('adr')}"
    rules = {
        "id": "money/no-float",
        "summary": line("rule summary"),
        "level": "MUST",
        "rationale": line("rule rationale"),
        "fix": line("rule fix"),
        "check": {"language": "python", "pattern": "float($X)"},
        "bad": ["float(a)\n" + line("rule example")],
        "good": ["Decimal(a)"],
    }
    named = rules | {"id": "pay/no-token", "check": {"regex": f"float|{sweep.name('rule pattern')}"}}
    return {
        MONEY_PATH: front + adr(f"3. Money {line('adr title')}", decision, context=_CONTEXT),
        "docs/adr/0004-old.md": adr("4. Total", "Pay in floats.", status=f"Superseded by {line('adr status')}"),
        f"docs/adr/0005-{sweep.name('adr name')}.md": adr("5. Total", "A total must use `lost/a.py`."),
        ".cursor/rules/pay.mdc": f"---\ntitle: {quoted('front matter')}\nalwaysApply: true\n---\nNever round.\n",
        "AGENTS.md": f"# Agents\n\n- Never use `float` for a total amount: {line('instruction')}\n\n{lines('agents')}",
        ".decisis/rules/money.yaml": json.dumps({"rules": [rules, named]}),
        ".decisis/config.yaml": f"rules: {{disabled: {{old/rule: {quoted('config value')}}}}}\n"
        f"sources: {{github: {{pr_lookback_days: 36500}}}}\n{sweep.name('config key')}: 1\n",
        SPEC_PATH: f"# Pay {line('spec title')}\n\n## Requirements\n\n- **FR-001**: The total must be fast, "
        f"TBD {line('requirement')}\n\n## Notes\n\n{lines('spec')}",
        PLAN_PATH: f"# Plan\n\n## Tasks\n\n- [ ] T001 Edit `lost/pay.py` for FR-009 {line('task')}\n\n{lines('plan')}",
    }


def crowded_knowledge(sweep):
    """More than a request has room for at any depth but `deep`, so that some of it is only indexed or looked up."""
    line, lines = sweep.line, sweep.lines
    filler = "\n\n".join(f"The total amount {n} must be returned as no float, {_CONTEXT}" for n in range(200))
    decision = (
        f"{MONEY_QUOTE} {line('passage', most=900)}\n\n```\n{line('example', most=900)}\n```\n\n{lines('section')}"
    )
    charts = f"Charts must differ: {line('amendment', most=400)}\n\n{lines('rest of an amendment')}"
    return {
        MONEY_PATH: adr("3. Money", f"### Total amount {line('heading')}\n\n{decision}", f"Amended {line('status')}"),
        "docs/adr/0004-charts.md": f"---\namends: 3\n---\n# Charts\n\n{charts}",
        "docs/adr/0005-totals.md": adr("5. Totals", filler),
        f"docs/adr/0006-{sweep.name('indexed name')}.md": adr(
            f"Zoo {line('indexed title')}", f"A zebra is fed at noon, {_CONTEXT} {line('look-up of rules')}"
        ),
    }


def _text(sweep, place, indent="    "):
    return f'{indent}"""\n{sweep.lines(place, indent)}{indent}"""\n'


def _far(sweep, last):
    """Git shows the first line of the function in the header of the hunk."""
    return f"def far(a='{sweep.marker('hunk header')}', b='{sweep.name('hunk header')}'):\n" + "    a += 1\n" * 9 + last


def plant_base(repo, sweep):
    code = {
        "pay.py": f"def total(amount):\n    return amount\n# {sweep.line('context line')}\n",
        "far.py": _far(sweep, "    return a\n"),
        "old.py": f"def legacy_total():\n{_text(sweep, 'removed lines')}",
        "caller.py": f"def checkout():\n    total(1)  # {sweep.line('caller')}\n",
        f"{sweep.name('caller name')}.py": "def other():\n    return total(2)\n",
        "read.txt": sweep.lines("look-up of lines"),
        "grep.txt": f"needle {sweep.line('look-up by grep')}\n",
        "symbol.py": f"def wanted():\n{_text(sweep, 'look-up of a symbol')}",
        "pool.py": f"# {BECAUSE} {sweep.line('code comment', most=300)}\n"
        f"pool = float(1)  # {sweep.line('old violation')}\n",
    }
    repo.commit(_knowledge(sweep) | code | {"history.txt": "a\n"}, f"Cap the pool {sweep.line('old subject')}")
    repo.write({"pool.py": code["pool.py"] + "size = 2\n"}).git("add", "-A")
    message = f"Cap the pool again\n\n{BECAUSE} {sweep.line('old message', most=300)}\n\n{sweep.lines('old message')}"
    repo.git("commit", "-qm", message, f"--author={sweep.name('author')} <{sweep.name('author')}@example.com>")
    return repo


def change(sweep):
    waiver = f"b = float(2)  # decisis: allow money/no-float -- {sweep.line('waiver')}\n"
    return {
        "pay.py": f"{BREACH}# {sweep.line('context line')}\n",
        "far.py": _far(sweep, "    return -a\n"),
        "old.py": None,
        "new.py": f"def fresh():\n{_text(sweep, 'added lines')}a = float(1)  # {sweep.line('flagged line')}\n{waiver}",
        ".env": sweep.lines("env file"),
        f"{sweep.name('folder name')}/a.py": "a = float(1)\n",
        **{f"named/{name}.py": f"a = float({number})\n" for number, name in enumerate(sweep.names("file name"))},
    }


def _edits(request, lookups, words):
    """Look-ups, then a patch that is refused for its secrets, then one that passes."""
    if "<<<LOOK-UPS" not in request.input:
        return {"edits": [], "lookups": lookups}
    new = "return Decimal(amount)" if "<<<FAILED" in request.input else f"return 1  # {words}"
    return {"edits": [{"path": "pay.py", "old": "return float(amount)", "new": new}], "summary": words}


def script_replies(server, sweep):
    """Every role finds something, looks things up, and quotes secrets of its own."""
    lookups = [
        {"kind": "read", "path": "read.txt"},
        {"kind": "read", "path": ".env"},
        {"kind": "grep", "text": "needle"},
        {"kind": "definition", "text": "wanted"},
        {"kind": "history", "path": "history.txt"},
        {"kind": "rules", "text": "zebra"},
    ]

    def said(role):
        return sweep.line(f"reply of {role}")

    def finds(role):
        def script(request):
            if "return float(amount)" not in request.input or "This patch mends" in request.input:
                return {"findings": []}
            if "<<<LOOK-UPS" not in request.input:
                return {"findings": [], "lookups": lookups}
            words = dict.fromkeys(["title", "problem", "reason", "suggestion", "trigger", "impact"], said(role))
            cited = {"rule_id": None, "rule_source": MONEY_PATH, "rule_quote": MONEY_QUOTE}
            words |= cited if role == "compare" else {"category": "bug"}
            return {"findings": [claim(**words), claim(**words, path=said(role))], "strengths": [said(role)]}

        return script

    def rules(role):
        return lambda request: {
            "rules": [rule(summary=said(role), rationale=said(role))] * (MONEY_QUOTE in request.input)
        }

    def flaws(_):
        words = dict.fromkeys(["claim", "exit_criteria"], said("document"))
        place = {"start_line": 5, "end_line": 5, "quote": "The total must be fast", "pass": "testability"}
        witness = {"kind": "repro", "ref": said("document")}
        return {
            "findings": [place | words | {"severity": "critical", "witness": witness, "cited_rule": "check:edge-cases"}]
        }

    def claims(_):
        return {"claims": [{"source": f"S{n}", "quote": MONEY_QUOTE, "text": said("why")} for n in range(1, 6)]}

    def items(request):
        numbers = range(1, len(re.findall("(?i)candidate", request.input)) + 2)
        return {
            "items": [
                {"candidate": n, "quote": BECAUSE[:50], "kind": "lesson", "title": said("learn")} for n in numbers
            ]
        }

    server.on(
        fix=lambda request: _edits(request, lookups, said("fix")),
        compare=finds("compare"),
        hunt=finds("hunt"),
        investigate=rules("investigate"),
        compile=rules("compile"),
        verify=lambda request: confirm(request, explanation=said("verify")),
        document=flaws,
        discuss=lambda _: {"answer": said("discuss")},
        reply=lambda _: {"points": [{"text": said("reply"), "path": "pay.py", "line": 1, "quote": "float(amount)"}]},
        revise=lambda _: {"edits": [], "left": said("revise")},
        why=claims,
        learn=items,
    )


def question(sweep, place):
    """Its first twenty words find an ADR, whichever kinds follow. It holds only those that fit its limit of length."""
    return f"Why is it that {_CONTEXT} {sweep.line(place, most=1700)}"
