"""Reviewing the pull request, and saying truly how far that went."""

import json
import os
from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter
from typing import Any

import job
from command import Done, decisis, missing_keys
from commenter import is_a_stranger

from decisis._core import globs
from decisis._core.errors import Exit
from decisis._core.text import first_few
from decisis._output import escape
from decisis._pulls.outbox import PublicFinding, read_outbox

_REPORT = job.FOLDER / "report.json"
_MOST_ITEMS = 50


def main() -> int:
    missing = missing_keys()
    models = [] if missing else job.models()
    skipped = [glob for row in job.given("SKIP_PATHS").split("\n") for glob in globs.split(row)]
    if models:
        job.output(asks="true")
    pull, budget = f"{os.environ['GITHUB_REPOSITORY']}#{job.given('PULL')}", job.given("MAX_TOKENS")
    if models and is_a_stranger(pull):
        budget = "1"
        job.annotate("notice", "This comment spends no tokens: only the author's do, and those with write access.")
    _REPORT.unlink(missing_ok=True)
    done = decisis(
        "review",
        f"--pr={pull}",
        *(f"--model={spec}" for spec in models or ["none"]),
        *(f"--files={glob}" for glob in _all_but(skipped)),
        f"--max-tokens={budget}",
        f"--fail-on={job.given('FAIL_ON')}",
        *("--format=json", f"--output={_REPORT}", f"--out={job.RUN}"),
    )
    report = json.loads(_REPORT.read_bytes()) if _REPORT.exists() else {}
    is_finished = bool(report) and done.code in (Exit.DONE, Exit.FINDINGS)
    status, problem = _verdict(done, report, is_finished, missing)
    job.output(status=status, finished="true" * is_finished)
    # Without the model's findings, an upload would close their alerts as fixed.
    if status in ("complete", "checks_only"):
        job.output(sarif=_public_sarif(), head=json.loads((job.RUN / "status.json").read_bytes())["head_sha"])
    job.summarise("## Decisis", problem and f"**{escape.markdown(problem)}**", *_account(report, skipped))
    if problem:
        job.annotate("error", escape.line(problem))
    elif not models:
        job.annotate("notice", "Checks only: no model is named, so none read this change.")
    return 1 if problem else 0


def _all_but(skipped: list[str]) -> list[str]:
    return ["*", *(glob[1:] if glob.startswith("!") else f"!{glob}" for glob in skipped)] if skipped else []


def _verdict(done: Done, report: dict[str, Any], is_finished: bool, missing: list[str]) -> tuple[str, str]:
    """The status, and why the step fails if it does."""
    if not report:
        return "failed", f"Nothing was reviewed or posted: {done.complaint or f'exit {done.code}'}"
    if not is_finished:
        return "incomplete", "The review is incomplete, and was not posted. A re-run pays only for what is left."
    if missing:
        return "no_key", (
            f"No model reviewed this pull request: there is no key for `{'`, `'.join(missing)}`, so only the checks "
            "ran. A pull request from a fork gets no secrets; for any other, set `api-key`."
        )
    return report["status"], f"A finding is `{job.given('FAIL_ON')}` or worse." if done.code else ""


def _account(report: dict[str, Any], skipped: list[str]) -> Iterator[str]:
    """A summary is as public as the repository, so it has titles only: the report itself explains exploits."""
    if not report:
        return
    yield escape.markdown(report["headline"])
    public = groupby(read_outbox(job.RUN).findings, attrgetter("identity"))
    yield _listed([_row(list(places)) for _, places in public])
    yield _listed([escape.markdown(each) for each in (*report["failures"], *report["warnings"])])
    if report["touched"]:
        yield "The change edits these, and was judged by the base's version:"
        yield _listed([escape.span(path) for path in report["touched"]])
    if skipped:
        yield f"Left out by `skip-paths`: {', '.join(map(escape.span, skipped))}."
    usage = report["usage"]
    if usage["calls"] or usage["cached"]:
        tokens = (usage["input_tokens"] or 0) + (usage["output_tokens"] or 0)
        yield f"Model calls: {usage['calls']:,}. Tokens counted: {tokens:,}. Cached answers: {usage['cached']:,}."


def _row(places: list[PublicFinding]) -> str:
    where = first_few([escape.span(f"{each.path}:{each.start}") for each in places], _MOST_ITEMS)
    return f"`{places[0].severity}` {where} {escape.markdown(places[0].title)}"


def _listed(items: list[str]) -> str:
    more = [f"and {len(items) - _MOST_ITEMS:,} more"] * (len(items) > _MOST_ITEMS)
    return "\n".join(f"- {item}" for item in [*items[:_MOST_ITEMS], *more])


def _public_sarif() -> str:
    """Code scanning ignores SARIF's suppressions, and would show what is for local eyes only."""
    sarif = json.loads((job.RUN / "findings.sarif").read_bytes())
    for run in sarif["runs"]:
        run["results"] = [result for result in run["results"] if not result.get("suppressions")]
    (path := job.FOLDER / "decisis.sarif").write_text(json.dumps(sarif), "utf-8")
    return str(path)
