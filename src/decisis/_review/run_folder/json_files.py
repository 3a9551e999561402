"""The JSON files of a run folder: the change, the plan, the claims, the findings, and the rounds between those two."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from decisis import __version__
from decisis._core.depth import Depth
from decisis._core.severity import Category, Severity
from decisis._core.text import encodable
from decisis._findings.finding import Evidence, Finding, Rejected, RejectionKind, finding_id
from decisis._findings.gates import posting_of
from decisis._review.report.findings import proof_by_test
from decisis._review.result import (
    MAX_CONTRADICTIONS,
    MAX_ROUNDS,
    MAX_ROUNDS_WITHOUT_EVIDENCE,
    CandidateFinding,
    ChallengeRound,
    Halt,
    Report,
    ReviewRecord,
    repeated_contradictions,
)

_REASONS = {
    RejectionKind.DUPLICATE: "duplicate",
    RejectionKind.REFUTED: "verifier_fail",
    RejectionKind.UNANCHORED: "verifier_fail",
}


def json_files(report: Report, record: ReviewRecord, duration_ms: int) -> dict[str, dict[str, Any]]:
    return {
        "metadata.json": _metadata(record),
        "run-plan.json": _run_plan(report, record, duration_ms),
        "findings.candidates.json": _candidates(report, record),
        "findings.verified.json": _verified(report, record),
        "review-rounds.json": _review_rounds(report, record),
    }


def now() -> str:
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"


def _metadata(record: ReviewRecord) -> dict[str, Any]:
    origin, target, pull = record.origin, record.change.target, record.origin.pull
    base_branch = pull.base_branch if pull else target.base_branch
    return {
        "org": origin.owner,
        "repository": _one_line(origin.name),
        "repository_full_name": _one_line("/".join(filter(None, [origin.owner, origin.name]))),
        "pr_number": pull and pull.number,
        "pr_url": pull and _one_line(pull.url),
        "head_sha": origin.head_commit,
        "base_sha": target.base_commit,
        "branch": origin.branch and _one_line(origin.branch),
        "base_branch": base_branch and _one_line(base_branch),
        "merge_commit_sha": pull and pull.merge_commit,
        "title": _one_line(origin.title),
        "files": [_one_line(file.path) for file in record.change.files],
    }


def _run_plan(report: Report, record: ReviewRecord, duration_ms: int) -> dict[str, Any]:
    plan, rounds, usage = record.plan, _rounds_of(report, record), report.usage

    def in_format(depth: Depth) -> Depth:
        """The format has no `quick`."""
        return Depth.STANDARD if depth is Depth.QUICK else depth

    return {
        "files_changed": plan.files,
        "hunks": plan.hunks,
        "lines_added": plan.added,
        "lines_removed": plan.removed,
        "risk_tags": plan.risk_tags,
        "selected_hunters": record.hunter_names,
        "depth_actual": in_format(plan.depth),
        "depth_source": plan.depth_source,
        "depth_reason": plan.depth_reason,
        "depth_requested": plan.requested and in_format(plan.requested),
        "depth_downgraded": plan.is_downgraded,
        "depth_downgrade_reason": plan.depth_reason if plan.is_downgraded else None,
        "recommended_mode": plan.mode,
        "skip_reason": plan.skip_reason,
        "routing_decision": {
            "budget_class": plan.budget_class,
            "route": "+".join(record.hunter_names) or "none",
            "model_profile": "focused-fallback" if plan.is_focused else in_format(plan.depth),
            "rationale": f"files: {plan.files}, lines: {plan.lines}, sensitive tags: {plan.sensitive}",
        },
        "estimated_stages": plan.stages,
        "estimated_timeout_ms": plan.timeout_ms,
        "actual_duration_ms": duration_ms,
        "actual_tokens": usage.input_tokens and usage.input_tokens + (usage.output_tokens or 0),
        "review_loop": {
            "halting_policy": _policy(record),
            "round_metrics": {"rounds_completed": len(rounds), "halt_reason": rounds[-1].halt}
            | _events(report, rounds),
        },
    }


def _candidates(report: Report, record: ReviewRecord) -> dict[str, Any]:
    listed = [
        {"source_agent": candidate.source, "severity_raw": candidate.severity, "category_raw": candidate.category}
        | _location_and_texts(candidate.path, candidate.start, candidate.end, candidate)
        for candidate in record.candidates
    ]
    return _header(report, record, "findings.candidates.v1") | {"candidates": listed}


def _verified(report: Report, record: ReviewRecord) -> dict[str, Any]:
    # A candidate has no id in this format, so it is named by its source and its place in the list.
    names = {candidate.id: f"{candidate.source}:{number}" for number, candidate in enumerate(record.candidates, 1)}
    return _header(report, record, "findings.v1") | {"findings": [_finding(each, names) for each in report.findings]}


def _finding(finding: Finding, names: dict[str, str]) -> dict[str, Any]:
    anchor, posting = finding.anchor, posting_of(finding)
    # Of the text as it is written here, so that a reader can compute it again.
    identity = finding_id(_one_line(anchor.path), finding.category, _one_line(finding.title))
    return {
        "id": identity,
        "fingerprint": identity,
        "source_agents": finding.found_by,
        "merged_from": [names[candidate_id] for candidate_id in finding.merged_from],
        "severity": _severity(finding.severity),
        "category": Category(finding.category),
        **_location_and_texts(anchor.path, anchor.start, anchor.end, finding),
        "evidence_level": finding.evidence,
        "axes": finding.axes._asdict(),
        "posting": {"post_policy": posting.policy, "explanation_postable": not posting.withheld}
        | ({"not_postable_reason": posting.withheld} if posting.withheld else {})
        | ({"audience": "human_reviewer"} if posting.policy == "local_only" else {}),
        **({"evidence": evidence} if (evidence := list(_evidence(finding))) else {}),
        **(_dispute(finding) if finding.is_disputed else {}),
    }


def _evidence(finding: Finding) -> Iterator[dict[str, Any]]:
    if not finding.votes and finding.evidence is Evidence.VERIFIED:
        yield {"type": "static_analysis", "tool": "decisis", "note": finding.rule_id}
    if cited := finding.citation:
        yield {"type": "reference", "path": _one_line(cited.source), "line": cited.line, "note": _one_line(cited.quote)}
    for proof in finding.proofs:
        kind = {"type": proof.kind} | ({"tool": _one_line(proof.tool)} if proof.tool else {})
        yield kind | {"path": _one_line(proof.path), "line": max(1, proof.line), "note": _one_line(proof.note)}
    if trial := finding.proving_test:
        texts = {"tool": trial.tool, "command": trial.command, "path": trial.path, "note": proof_by_test(trial)}
        yield {"type": "test"} | {key: _one_line(value) for key, value in texts.items()}


def _dispute(finding: Finding) -> dict[str, Any]:
    is_decided = finding.verifier_severity is not None and not finding.fails_an_axis
    return {
        "severity_disputed": True,
        "severity_by_source": {model: _severity(vote) for model, vote in finding.votes},
        "merger_rule_applied": "verifier_decided" if is_decided else "conservative_min_until_verifier_available",
        "verifier_required": not is_decided,
    }


def _header(report: Report, record: ReviewRecord, version: str) -> dict[str, Any]:
    producer = {"name": "decisis", "version": __version__, "run_id": report.run}
    return {"schema_version": version, "producer": producer, **_pull(record), "generated_at": now()}


def _pull(record: ReviewRecord) -> dict[str, Any]:
    if not (pull := record.origin.pull):
        return {}
    target, merged = record.change.target, {"merge_commit_sha": pull.merge_commit} if pull.merge_commit else {}
    commits = {"base_sha": target.base_commit, "head_sha": target.head_commit, **merged}
    return {"pr": {"repository": f"{pull.owner}/{pull.name}", "number": pull.number, **commits}}


def _location_and_texts(path: str, start: int, end: int, finding: CandidateFinding | Finding) -> dict[str, Any]:
    location = {"path": _one_line(path), "start_line": max(1, start), "side": "RIGHT"}
    words = {key: _one_line(getattr(finding, key)) for key in ("title", "problem", "reason", "suggestion")}
    return {"location": location | ({"end_line": end} if end > max(1, start) else {}), **words}


def _review_rounds(report: Report, record: ReviewRecord) -> dict[str, Any]:
    rounds = _rounds_of(report, record)
    unsettled = len(rounds[-1].unsettled)
    active = sum(posting_of(finding).policy != "local_only" for finding in report.findings)
    return {
        "schema_version": "review-rounds.v1",
        "generated_at": now(),
        "policy": _policy(record),
        "rounds": list(_round_entries(report, record, rounds)),
        "halting": {
            "should_halt": rounds[-1].halt is not None,
            "reason": rounds[-1].halt,
            "detail": f"findings kept: {len(report.findings)}, of which unsettled: {unsettled}",
            "elapsed_ms": rounds[-1].elapsed_ms,
            "triggered_at_round": len(rounds),
        },
        "metrics": {"total_rounds": len(rounds), "posted_candidate_count": active} | _events(report, rounds),
    }


def _rounds_of(report: Report, record: ReviewRecord) -> Sequence[ChallengeRound]:
    """With no model there is one round, in which there is nothing to challenge."""
    halt = Halt.ALL_CANDIDATES_VERIFIED if report.findings else Halt.NO_ACTIVE_CANDIDATES
    return record.rounds or (ChallengeRound(halt=halt),)


def _policy(record: ReviewRecord) -> dict[str, Any]:
    return {
        "time_budget_ms": record.plan.timeout_ms,
        "max_rounds": MAX_ROUNDS,
        "no_new_evidence_rounds": MAX_ROUNDS_WITHOUT_EVIDENCE,
        "repeated_contradiction_limit": MAX_CONTRADICTIONS,
        "verifier_fail_policy": "local_artifact_only",
        "insufficient_evidence_policy": "suppress_to_local_artifact",
    }


def _round_entries(report: Report, record: ReviewRecord, rounds: Sequence[ChallengeRound]) -> Iterator[dict[str, Any]]:
    before = [each for each in report.rejected if each.candidates and each.kind is not RejectionKind.REFUTED]
    entering = len(record.candidates)
    for index, round_ in enumerate(rounds, 1):
        gone = [*(before if index == 1 else ()), *round_.refuted]
        dropped = [_dropped(rejected, _REASONS.get(rejected.kind, "out_of_scope")) for rejected in gone]
        leaving = entering - len(gone)
        if index == len(rounds):
            is_halt_the_reason = rounds[-1].halt in (Halt.REPEATED_CONTRADICTION, Halt.NO_NEW_EVIDENCE)
            unconfirmed = (
                Rejected.of(
                    finding, RejectionKind.UNANCHORED, "not confirmed; kept at the severity that its evidence allows"
                )
                for finding in round_.unsettled
            )
            dropped += [
                _dropped(rejected, str(rounds[-1].halt) if is_halt_the_reason else "insufficient_evidence")
                for rejected in unconfirmed
            ]
        actions = {"refine": index == 1, "challenge": round_.challenged, "verify": True}
        yield {
            "round_index": index,
            "actions": [action for action, is_taken in actions.items() if is_taken],
            "input_candidates_count": entering,
            "output_candidates_count": leaving,
            "new_evidence_count": round_.new_evidence,
            "verifier_pass_count": round_.passed,
            "verifier_fail_count": len(round_.refuted),
            "insufficient_evidence_count": len(round_.unsettled),
            "contradiction_signatures": round_.contradictions,
            "rejected_candidates": dropped,
        }
        entering = leaving


def _dropped(rejected: Rejected, reason: str) -> dict[str, Any]:
    place = {"path": _one_line(rejected.path), "line": rejected.line} if rejected.path else {}
    return {
        "local_only": True,
        "title": _one_line(rejected.title),
        "reason": reason,
        "detail": _one_line(rejected.reason),
    } | place


def _events(report: Report, rounds: Sequence[ChallengeRound]) -> dict[str, Any]:
    repeated = repeated_contradictions(rounds)
    return {
        "verifier_fail_candidates": sum(len(round_.refuted) for round_ in rounds),
        "suppressed_candidate_count": sum(posting_of(finding).policy == "local_only" for finding in report.findings),
        "no_new_evidence_rounds": sum(bool(round_.challenged) and not round_.new_evidence for round_ in rounds),
        "repeated_contradiction_events": len(repeated),
        "insufficient_evidence_events": sum(len(round_.unsettled) for round_ in rounds),
        "oscillation_detected": bool(repeated),
    }


def _one_line(value: str) -> str:
    """One line that is not empty, with no control character."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", encodable(value)).strip() or "-"


def _severity(severity: Severity) -> str:
    return Severity.NIT if severity is Severity.MINOR else severity
