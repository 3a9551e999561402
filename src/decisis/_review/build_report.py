"""From the stages' results to the report, with every file and rule counted, so that nothing unread passes as clear."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from operator import attrgetter

from decisis._core.text import count, first_few
from decisis._findings.finding import Lens
from decisis._knowledge.ranking.summary import summaries_of
from decisis._knowledge.stores import is_config
from decisis._repo.change import ChangedFile
from decisis._repo.origin import Origin
from decisis._repo.targets import ResolvedTarget
from decisis._review.checks.outdated import count_older
from decisis._review.inputs import ReviewInputs
from decisis._review.result import Coverage, FileResult, FileState, LedgerSummary, Report, ReviewRecord
from decisis._review.stage_result import Omission, StageResult, UnfinishedTask
from decisis._run.run import Run
from decisis._run.status import RunStatus
from decisis._tickets.ticket import unread_warnings


def build_report(
    inputs: ReviewInputs, origin: Origin, run: Run, done: StageResult, ledger: LedgerSummary | None
) -> Report:
    """What comes from several stages is sorted, and said once."""
    change, library, options = inputs.change, inputs.library, inputs.options
    has_model = run.has_model and not options.dry_run
    warnings = {*options.warnings, *inputs.code.warnings, *run.warnings, *done.warnings}
    warnings.update(_omission_warnings(done.omissions))
    causes = {task.reason for task in done.failures}
    return Report(
        run=run.id,
        status=run.status(bool(done.failures), RunStatus.COMPLETE if has_model else RunStatus.CHECKS_ONLY),
        has_model=has_model,
        target=change.target.label,
        files=tuple(_file_results(change.files, done, has_model=has_model, is_waiting=bool(run.pending))),
        knowledge=summaries_of(done.documents, library, {file.path: file.text_with("+-") for file in change.files}),
        findings=done.findings,
        unchallenged=done.unchallenged,
        rejected=tuple(sorted(set(done.rejected), key=attrgetter("kind", "title", "reason", "candidates"))),
        outdated=tuple(sorted(set(done.outdated), key=lambda stale: (stale.path, stale.line or 0, stale.signal))),
        older_outdated=count_older((ranked.document for ranked in done.documents), change.target.base),
        waivers=done.waivers,
        dismissals=done.dismissals,
        touched=_touched_knowledge(inputs),
        coverage=_coverage(inputs, done) if Lens.KNOWLEDGE in options.lenses else Coverage(),
        failures=tuple(_failure_lines(done.failures)),
        warnings=(
            *unread_warnings(options.tickets),
            *(each for each in library.warnings if each not in causes),
            *sorted(warnings),
        ),
        tickets=tuple(ticket._replace(text="") for ticket in options.tickets),
        pending=run.pending,
        usage=run.usage,
        planned=done.planned if options.dry_run else None,
        lenses=options.lenses,
        plan_notes=tuple(inputs.plan.notes) if run.has_model and Lens.DEFECTS in options.lenses else (),
        strengths=tuple(sorted(set(done.strengths))),
        language=options.language,
        ledger=ledger,
        against=tuple(document.path for document in inputs.spec.documents),
        matrix=done.matrix or inputs.spec.matrix,
        carried_over=inputs.spec.risks,
        answers=done.answers,
        reinstated=done.reinstated,
        root=options.clone or "" if options.pull else str(change.target.head.objects.git.root),
        omitted=_omitted(change.target),
        left_out_by_filter=change.left_out_by_filter,
        lacks_answers=any(task.phase for task in done.failures),
        is_a_pull=bool(origin.pull),
        record=ReviewRecord(
            change=change,
            origin=origin,
            plan=inputs.plan,
            hunter_names=done.hunter_names,
            candidates=tuple(sorted(done.candidates)),
            rounds=done.rounds,
            failed_phase=next((task.phase for task in done.failures if task.phase), None),
            unwaivable=library.unwaivable,
        ),
    )


def _omitted(target: ResolvedTarget) -> str:
    flag = "--base" if target.base_branch else "--branch"
    return f"Left out: {', and '.join(target.omitted)}; see `{flag}`." if target.omitted else ""


def _file_results(
    files: Iterable[ChangedFile], done: StageResult, *, has_model: bool, is_waiting: bool
) -> Iterator[FileResult]:
    failed = {path: task.reason_for_file or task.reason for task in done.failures for path in task.paths}
    reviewed, waiting = set(done.reviewed_paths), done.waiting_paths

    def state_of(file: ChangedFile) -> tuple[FileState, str | None]:
        if file.skipped:
            return FileState.SKIPPED, file.skipped
        if file.path in failed:
            return FileState.FAILED, failed[file.path]
        if is_waiting and (file.path in waiting or file.path not in reviewed):
            return FileState.CHECKED, "waiting for answers"
        if file.path in reviewed:
            return FileState.REVIEWED, None
        return FileState.CHECKED, "no prose rule that was judged covers it" if has_model else None

    for file in files:
        old_path = file.old_path if file.old_path != file.path else None
        yield FileResult(file.path, *state_of(file), file.status, old_path, file.count("+"), file.count("-"))


def _failure_lines(failures: Iterable[UnfinishedTask]) -> Iterator[str]:
    """One for each reason."""
    by_reason = defaultdict(list)
    for failure in failures:
        by_reason[failure.reason].append(failure.name)
    for reason, tasks in sorted(by_reason.items()):
        others = f", and {count(len(tasks) - 1, 'other request')}" if len(tasks) > 1 else ""
        yield f"{min(tasks)}{others}: {reason}"


def _omission_warnings(omissions: Iterable[Omission]) -> Iterator[str]:
    alike: dict[tuple[str, tuple[str, ...]], set[str]] = defaultdict(set)
    for omission in omissions:
        if omission.left_out:
            alike[omission.task, omission.left_out].update(omission.paths)
    for (task, left_out), paths in alike.items():
        yield f"{task} without {' or '.join(left_out)}, which did not fit its context, in {first_few(sorted(paths))}"


def _coverage(inputs: ReviewInputs, done: StageResult) -> Coverage:
    files, judged = inputs.change.readable, set(done.judged_rule_ids)
    covering = [rule for rule in inputs.library.rules if any(rule.covers(file.path) for file in files)]
    prose = {rule.id for rule in done.rules} | {rule.id for rule in covering if not rule.check}
    prose |= {rule.id for rule in inputs.spec.rules if files}
    return Coverage(
        documents=sum(ranked.document.yields_rules for ranked in inputs.ranked),
        documents_judged=len(done.rule_counts),
        rules_checked=sum(1 for rule in covering if rule.check),
        rules_judged=len(judged),
        rules_unjudged=len(prose - judged),
    )


def _touched_knowledge(inputs: ReviewInputs) -> tuple[str, ...]:
    """What the change edits or deletes of the files that reviews go by, and any config that it brings."""
    library, change = inputs.library, inputs.change
    edited = (path for path in change.all_paths if path in change.target.base or is_config(path))
    return tuple(sorted(filter(library.governs, edited)))
