"""What the reports say about a review as a whole: its headline, its scope, and what to do next."""

from collections.abc import Iterator, Sequence

from decisis._core.severity import Severity
from decisis._core.text import count, first_few
from decisis._findings.finding import Finding, Lens, RejectionKind
from decisis._findings.ledger.loop import outcome_in_words
from decisis._findings.places import all_places
from decisis._review.dismissals.summary import DismissalOrigin, new_dismissals
from decisis._review.report.findings import label
from decisis._review.result import FileState, Report
from decisis._run.report import NAME_A_MODEL, how_to_answer
from decisis._run.status import RunStatus

_MOST_NAMES = 8


def headline(report: Report) -> str:
    """What did not finish comes first, and what was not judged is never left out."""
    if not report.files:
        parts = ["" if report.is_finished else _state(report), _nothing(report), report.omitted]
    elif report.command == "context":
        shown = len(report.knowledge)
        documents = count(shown, "document bears", "documents bear") if shown else "No document bears"
        parts = [f"{documents} on {report.target}."]
        if not report.is_finished:
            parts = ["INCOMPLETE: some rules could not be had.", *(parts if shown else [])]
    else:
        parts = [_state(report), _tally(report), *_caveats(report), *_ledger_caveats(report)]
    return " ".join(filter(None, parts))


def scope(report: Report) -> str:
    """How far the review went, for readers who do not see the report."""
    reviewed = sum(file.state is FileState.REVIEWED for file in report.files)
    by_model = f"A model reviewed {reviewed:,} of {count(len(report.files), 'file')}."
    parts = [by_model if report.has_model else "Checks only: no model read this change."]
    if unseen := report.left_out_by_filter:
        parts.append(f"{count(unseen, 'further file')} left out by a filter.")
    if len(report.lenses) == 1:
        parts.append(f"Only the {report.lenses[0]} lens was used.")
    if report.touched:
        parts.append(f"The change edits {names(report.touched)}; the base's version was used.")
    if unread := [ticket.key for ticket in report.tickets if ticket.problem and ticket.is_certain]:
        parts.append(f"Named by the change, and not read: {names(unread)}.")
    if sites := sorted({ticket.site for ticket in report.tickets if ticket.has_site_failed}):
        parts.append(f"{' and '.join(sites)} could not be asked for the change's ticket.")
    return " ".join([*parts, *_caveats(report)])


def tickets_read(report: Report) -> list[str]:
    """A row, since the user should know what else the model was given."""
    read = [f"{ticket.key} ({ticket.site})" for ticket in report.tickets if ticket.site and not ticket.problem]
    return [f"Read as the change's intent: {', '.join(read)}."] if read else []


def next_step(report: Report) -> str:
    if report.status is RunStatus.WAITING:
        return how_to_answer(report.run)
    if report.status is RunStatus.INCOMPLETE:
        if report.lacks_answers:
            return "Run it again: the answers that did arrive are cached."
        return "Mend what failed, and run it again."
    if report.is_a_pull and report.planned is None:
        return f"Nothing was posted. `decisis send {report.run}` shows what would be, and asks."
    if not report.files and report.left_out_by_filter:
        return "Nothing was checked: no file that the filter matches has changed."
    if not report.files and report.target.startswith("this branch"):
        last = "review HEAD" if report.command == "review" else "context --range HEAD~1..HEAD"
        return f"Make a change, or try the last commit: `decisis {last}`."
    if report.files and not report.knowledge and not report.findings:
        return "No written decision bears on this. `decisis record` saves one; `decisis learn` mines the history."
    if report.status is RunStatus.CHECKS_ONLY and report.command == "review" and report.files and not report.planned:
        return f"For a full review, {NAME_A_MODEL}"
    return ""


def how_to_fix(report: Report, *ids: str) -> str:
    command = fix_command(report.findings, report, *ids)
    return command and f"To fix what was confirmed, run `{command}`; `--dry-run` shows the patch."


def fix_command(findings: Sequence[Finding], report: Report, *ids: str) -> str:
    """Empty where `fix` would have nothing to do for these."""
    fixable = [each for each in findings if each.is_certain and not (each.deferred_to or each.is_a_secret)]
    has_code = [all(place.replacement is not None for place in each.places) for each in fixable]
    if not (any(has_code) or (fixable and report.has_model)) or report.status is RunStatus.WAITING:
        return ""
    flags = ["--model MODEL"] if report.has_model and not all(has_code) else []
    flags += ["--prove"] if any(each.failing_test for each in fixable) else []
    return " ".join(["decisis fix", *ids, *flags])


def how_to_dismiss(report: Report) -> str:
    first = next((each.short_id for each in report.findings if not each.deferred_to), None)
    if not first or report.status is RunStatus.WAITING:
        return ""
    return f"If a finding is wrong, `decisis dismiss {first} --reason WHY` keeps it from returning."


def round_line(report: Report) -> str:
    if not (closed := report.ledger and report.ledger.round):
        return ""
    left = f" Fix, defer or dismiss {', '.join(closed.needs_disposition)}." if closed.needs_disposition else ""
    return f"Round {closed.number}: {outcome_in_words(closed.action, closed.reason)}.{left}"


def more_findings(report: Report, shown: int) -> str:
    if (hidden := len(report.findings) - shown) <= 0:
        return ""
    return f"{count(hidden, 'further finding')}, none more severe, can be seen with `--format json`."


def names(listed: Sequence[str]) -> str:
    return first_few([f"`{name}`" for name in listed], _MOST_NAMES)


def _state(report: Report) -> str:
    if report.status is RunStatus.INCOMPLETE:
        failed = sum(file.state is FileState.FAILED for file in report.files)
        return f"INCOMPLETE: {count(failed, 'file was', 'files were')} not fully reviewed." if failed else "INCOMPLETE."
    if report.status is RunStatus.WAITING:
        return f"WAITING for {count(len(report.pending), 'answer')}; the review is not done."
    if report.planned is not None:
        return "Dry run: no model was called."
    return "Checks only." if report.status is RunStatus.CHECKS_ONLY else ""


def _tally(report: Report) -> str:
    counts = report.counts
    if counts:
        tally = ", ".join(f"{counts[severity]:,} {label(severity)}" for severity in Severity if counts[severity])
        places = len(all_places(report.findings))
        spread = f" ({count(places, 'place')})" if places > len(report.findings) else ""
        return f"{count(len(report.findings), 'finding')}{spread} in {report.target}: {tally}."
    if report.status is RunStatus.CHECKS_ONLY:
        return f"Nothing was found in {report.target}."
    if report.status is not RunStatus.COMPLETE:
        return ""
    if not any(file.state is FileState.REVIEWED for file in report.files):
        return f"The checks raised nothing in {report.target}, and the model did not read it."
    absent = ["No defect held up"] if Lens.DEFECTS in report.lenses else []
    if judged := report.coverage.rules_judged:
        absent.append(f"{'no' if absent else 'No'} breach of the {count(judged, 'rule')} judged")
    return f"{', and '.join(absent)} in {report.target}."


def _caveats(report: Report) -> Iterator[str]:
    if report.omitted:
        yield report.omitted
    coverage = report.coverage
    unjudged = [(coverage.documents - coverage.documents_judged, "document"), (coverage.rules_unjudged, "prose rule")]
    if left := " and ".join(count(number, noun) for number, noun in unjudged if number):
        yield f"Left unjudged: {left}."
    named = {dismissal.file for dismissal in report.dismissals}
    if skipped := sum(file.state is FileState.SKIPPED and file.path not in named for file in report.files):
        yield f"{count(skipped, 'file')} skipped."
    if added := list(dict.fromkeys(waiver.rule_id for waiver in report.waivers if waiver.is_new)):
        yield f"The change waives {names(added)}."
    yield from new_dismissals(report.dismissals)


def _ledger_caveats(report: Report) -> Iterator[str]:
    """The headline must not sound clear while the ledger is not."""
    # A reason names its finding, so the places of one have the same.
    reasons = {each.reason for each in report.rejected if each.kind is RejectionKind.DISMISSED}
    named = tuple(f"dismissed as {each.id}:" for each in report.dismissals if each.origin is not DismissalOrigin.BASE)
    if dismissed := sum(not reason.startswith(named) for reason in reasons):
        yield f"{count(dismissed, 'dismissed finding is', 'dismissed findings are')} left out."
    if ledger := report.ledger:
        for state, entries in {"fixed": ledger.fixed, "still open": ledger.still_open}.items():
            if findings := {entry.place_of or entry.id for entry in entries}:
                yield f"{count(len(findings), 'earlier finding is', 'earlier findings are')} {state}."


def _nothing(report: Report) -> str:
    if unseen := report.left_out_by_filter:
        return f"Nothing to review: the filter leaves out all of {report.target} ({count(unseen, 'changed file')})."
    return f"Nothing to review in {report.target}."
