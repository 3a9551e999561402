"""The review, from a target to a report."""

from pathlib import Path

from decisis._core.masking import Masker
from decisis._knowledge.rank import Relevance, select
from decisis._repo.workspace import open_workspace
from decisis._review import account, departures, outdated
from decisis._review.consulted import describe
from decisis._review.ground import Ground, ground
from decisis._review.leaks import report_leaks
from decisis._review.merge import in_order, merge
from decisis._review.options import Options
from decisis._review.outcome import Outcome, Progress
from decisis._review.prohibited import check_prohibitions
from decisis._review.result import Report
from decisis._review.rule_checks import check_rules
from decisis._review.runs import Run
from decisis._review.waivers import apply_waivers


def review(folder: Path, options: Options, run: Run, progress: Progress) -> Report:
    with open_workspace(folder) as workspace:
        basis = ground(workspace, options.target, Masker(thorough=options.model is not None))
        if options.model:
            from decisis._review.consult import consult  # Its imports would double the time of a run with no model.

            outcome = consult(basis, options, options.model, run.folder, progress)
        else:
            outcome = Outcome(select(basis.ranked, options.depth.documents), planned=[] if options.dry_run else None)
        if outcome.pending:
            run.save(folder, options, basis.change)
        return _report(run, basis, outcome, has_model=bool(options.model) and not options.dry_run)


def _report(run: Run, basis: Ground, outcome: Outcome, *, has_model: bool) -> Report:
    change, library = basis.change, basis.library
    consulted = {each.document.path for each in outcome.consulted}
    relevant = {each.document.path for each in outcome.consulted if each.relevance is not Relevance.LOW}
    unwaivable = {rule.id for rule in library.rules if not rule.waivable}

    findings = [
        *check_rules(change, library.rules),
        *report_leaks(change, library.config.disabled_rules),
        *outcome.findings,
    ]
    findings += check_prohibitions(change, library, doubts_from=relevant - outcome.judged_documents)
    findings, waivers, warnings = apply_waivers(findings, change, unwaivable)
    declared = departures.declared_in(change.description, library) | outcome.departures
    findings = departures.fold_departures(merge(findings), library, declared, unwaivable)

    return Report(
        run=run.id,
        status=account.status_of(outcome, has_model=has_model),
        target=change.span.label,
        files=tuple(account.file_result(file, outcome, has_model=has_model) for file in change.files),
        knowledge=describe(outcome.consulted, library, {file.path: file.text_with("+-") for file in change.files}),
        findings=tuple(in_order(findings)),
        rejected=tuple(dict.fromkeys(outcome.rejected)),
        outdated=(
            *outdated.outdated_by(change, library, basis.code, consulted),
            *outcome.outdated,
            *outdated.stale_rules(library),
        ),
        older_outdated=outdated.count_older((each.document for each in outcome.consulted), change.span.base),
        waivers=tuple(waivers),
        touched=account.touched_knowledge(basis),
        coverage=account.coverage_of(basis, outcome),
        failures=account.failures_of(outcome),
        warnings=(*library.warnings, *warnings, *outcome.warnings),
        pending=tuple(outcome.pending),
        usage=outcome.usage,
        planned=None if outcome.planned is None else tuple(outcome.planned),
    )
