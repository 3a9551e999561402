"""What the reports say about one finding of a change: its card, and its comment for others to read."""

from decisis._core.severity import Severity
from decisis._core.text import clip, count
from decisis._findings.finding import Finding, Lens, Trial, unnumbered_title
from decisis._findings.gates import for_public, posting_of
from decisis._findings.report import excerpt, without_markup
from decisis._output.blocks import Card, Code, OtherPlace, Patch, QuotedRule
from decisis._repo.anchor import Anchor

_MOST_CODE_LINES = 8
_MOST_LINES_ELSEWHERE = 3
_MOST_PLACES = 50


def card_of(finding: Finding, *, with_test: bool, most_places: int = _MOST_PLACES) -> Card:
    anchor, cited, hidden = finding.anchor, finding.citation, len(finding.other_places[most_places:])
    test = finding.failing_test if with_test else None
    error = finding.trial.error if finding.trial and with_test else ""
    return Card(
        finding.severity,
        label(finding.severity),
        unnumbered_title(finding.title) if finding.cause else finding.title,
        str(anchor),
        _footnote(finding),
        lens=finding.lens,
        code=_code(anchor, _MOST_CODE_LINES),
        fields=[*_explanation(finding), *([("Error", error)] if error else [])],
        test=_transcript(test).split("\n") if test else (),
        rule=QuotedRule(without_markup(cited.quote), f"{cited.source}:{cited.line}", cited.level) if cited else None,
        fix=finding.suggestion,
        patch=_patch(finding),
        other_places=[_other_place(place, finding) for place in finding.other_places[:most_places]],
        more_places=f"{count(hidden, 'further place')} can be seen with `--format json`." if hidden else "",
    )


def _other_place(place: Finding, first: Finding) -> OtherPlace:
    """Only what the card has not said. A rule's reason is the same throughout, however it is worded."""
    said = {*_explanation(first), ("Fix", first.suggestion)}
    own = [*_explanation(place), *([("Fix", place.suggestion)] if place.replacement is None else [])]
    title = unnumbered_title(place.title)
    if place.lens is Lens.DEFECTS and place.problem != first.problem:
        own.insert(0, ("Here", place.problem))
    return OtherPlace(
        str(place.anchor),
        "" if title == unnumbered_title(first.title) else title,
        _code(place.anchor, _MOST_LINES_ELSEWHERE),
        [(name, text) for name, text in own if name not in ("Why", "See") and (name, text) not in said],
        _patch(place),
    )


def _code(anchor: Anchor, most: int) -> Code:
    numbers = ["-" if anchor.removed else str(anchor.start + n) for n in range(len(anchor.code))]
    return Code(excerpt(zip(numbers, anchor.quoted, strict=True), most))


def public_comment(finding: Finding) -> str:
    """A finding in one paragraph, for where others read it. The trigger, and exploit detail, stay out."""
    finding = for_public(finding)
    cited = finding.citation
    quoted = f": “{without_markup(cited.quote)}”" if cited and cited.quote else "."
    is_withheld = posting_of(finding).withheld in ("security_detail", "too_long")
    parts = [
        finding.title.rstrip(".。") + ".",
        "" if is_withheld else f"{finding.problem} {finding.reason}".strip(),
        f"Rule ({cited.source}:{cited.line}){quoted}" if cited else "",
        finding.suggestion and f"Fix: {finding.suggestion}",
    ]
    return " ".join(filter(None, parts))


def label(severity: Severity) -> str:
    return severity.replace("_", " ")


def lowered_from(finding: Finding) -> Severity | None:
    reported = finding.reported_severity
    return reported if reported and not finding.severity.at_least(reported) else None


def proof_by_test(trial: Trial) -> str:
    return f"{trial.summary}\n\n{_transcript(trial)}"


def _transcript(trial: Trial) -> str:
    return f"{trial.code.rstrip()}\n\n$ {trial.command}\n{trial.on_head}"


def _footnote(finding: Finding) -> str:
    models = [model for model, _ in finding.votes]
    reported = lowered_from(finding)
    remarks = [
        finding.short_id,
        count(len(finding.places), "place") if finding.other_places else "",
        f"deferred to {clip(finding.deferred_to, 100)}" if finding.deferred_to else "",
        finding.rule_id or finding.category.replace("_", " "),
        finding.evidence.replace("_", " "),
        f"found by {' and '.join(models)}" if len(models) > 1 else "",
        f"reported as {label(reported)}" if reported else "",
        "not confirmed as serious" if finding.fails_an_axis else "",
    ]
    return " · ".join(filter(None, remarks))


def _explanation(finding: Finding) -> list[tuple[str, str]]:
    proofs = (f"`{proof.path}:{proof.line}`{f' ({proof.source})' if proof.source else ''}" for proof in finding.proofs)
    is_defect = finding.lens is Lens.DEFECTS
    fields = {
        "Why": f"{finding.problem} {finding.reason}",
        "When": finding.trigger if is_defect else "",
        "Cost": finding.impact if is_defect else "",
        "See": ", ".join(dict.fromkeys(proofs)),
        "Test": finding.trial.summary if finding.trial else "",
    }
    return [(name, text) for name, text in fields.items() if text.strip()]


def _patch(finding: Finding) -> Patch | None:
    if finding.replacement is None:
        return None
    added = finding.replacement.split("\n")
    return Patch([*(f"-{text}" for text in finding.anchor.code), *(f"+{text}" for text in added)])
