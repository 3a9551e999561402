"""Findings as their verifier reads them, and the passages of the rules that they say are broken."""

from collections.abc import Iterable, Iterator, Sequence

from decisis._core.text import clip, squeeze
from decisis._findings.finding import Finding, Trial
from decisis._knowledge.library import Library
from decisis._knowledge.rules.binding import binding_sentences
from decisis._knowledge.rules.passages import quoted_rule, section_at, standing_of
from decisis._knowledge.rules.rule import Citation, Rule
from decisis._models.sections import section

_ROOM_FOR_A_SECTION = 3_000
_ROOM_FOR_A_SUCCESSOR = 4_000
_LONGEST_OPENING = 400
MOST_OTHERS = 150
_ROOM_FOR_PROBLEMS = 5_000

_ON_BREACHES = """\
A finding that cites a rule as broken is judged by RULE TEXT, which you may quote. That the rule is in force and covers
the file has been checked. It stands if the text applies to this code, allows no exception for it, and the change adds
what it forbids or lacks what it requires. It is no refutation that older code breaks it too, that no tool enforces it,
that the author meant it, or that you would decide otherwise. For a breach, `triggerable` is the same as `real`, and
`impactful` is `no` if only looks are at stake (wording, naming, layout, comments), else `yes`.
"""
_ON_TESTS = """\
A finding's test was really run. One that fails after the change and passes before it shows that behaviour changed,
not that the change is wrong: ask whether what it expects is still owed to callers, and whether its failure is the
claimed one. To refute an intended change, quote the code that makes it. A test that passes speaks against the finding,
and so does one that also fails before the change, unless the change is meant to mend that. A test is no quote.
"""


def describe_finding(number: int, finding: Finding, written: Rule | None, remark: str, rounds_done: int) -> str:
    """Neither the finder's name nor its severity is told, so that they cannot sway the verdict.

    Nor is a failed CI job: the change writes its words, and the request must not depend on when it ends.
    `written` is its rule, if that is in a rule file.
    """
    cited = finding.citation if finding.breaks_rule else None
    details = {
        "problem": f"{finding.problem} {finding.reason}",
        "trigger": finding.trigger,
        "impact": finding.impact,
        "fails the stated intent": finding.unmet_intent,
        "breaks the rule": cited and f"[{cited.level}] {cited.source}: {clip(cited.quote, 700)}",
        "the rule's authors on what breaks it": written and written.violation,
        "rests on": "; ".join(f"{p.path}:{p.line}: {p.note}" for p in finding.proofs if p.by in ("finder", "tool")),
        f"still open after round {rounds_done}": remark,
    }
    rows = [f"Finding {number}: {finding.title}", *_place_lines(finding, "at", 20)]
    rows += (f"{label}: {squeeze(text)}" for label, text in details.items() if text and text.strip())
    for place_number, place in enumerate(finding.other_places, 2):
        rows += [*_place_lines(place, f"place {place_number}, at", 6), f"  problem: {squeeze(place.problem)}"]
    return "\n".join([*rows, *(row for place in finding.places for row in test_lines(place.trial))])


def others_section(others: Sequence[Finding], first_number: int) -> str:
    """The findings that are not to be judged here, so that the verifier can say which of them it meets again."""
    room = min(240, _ROOM_FOR_PROBLEMS // max(1, len(others)))
    rows = (
        f"{number}. {each.anchor}: {each.title}" + (f". {clip(squeeze(each.problem), room)}" if room >= 80 else "")
        for number, each in enumerate(others, first_number)
    )
    return section("OTHER FINDINGS", "\n".join(rows)) if others else ""


def special_instructions(findings: Sequence[Finding]) -> str:
    """Those that most requests do not need."""
    has_test = any(each.trial and each.trial.code for each in findings)
    return _ON_BREACHES * any(each.breaks_rule for each in findings) + _ON_TESTS * has_test


def cited_passages(findings: Iterable[Finding], library: Library) -> str:
    """A sentence alone would lack its scope and its exceptions."""
    citations = dict.fromkeys(each.citation for each in findings if each.breaks_rule and each.citation)
    texts = dict.fromkeys(text for citation in citations for text in _passages(citation, library))
    return section("RULE TEXT", "\n\n".join(texts)) if texts else ""


def _passages(citation: Citation, library: Library) -> Iterator[str]:
    if not (document := library.by_path.get(citation.source)):
        return
    # The base's version, unless the rule is one that the working tree adds.
    versions = library.versions_of(document)
    version = next((each for each in versions if quoted_rule(each, library, citation.quote)), document)
    head = "; ".join([f"From {document.path}", *standing_of(document, library)])
    text = section_at(version, citation.line, _ROOM_FOR_A_SECTION)
    # How a document opens tells what it is for.
    opening = next((squeeze(block.text) for block in version.live_blocks if block.kind == "paragraph"), "")
    if opening[:40] not in text:
        yield f"{document.path} opens with: {clip(opening, _LONGEST_OPENING)}"
    yield f"{head}:\n{text}"
    for successor in library.successors_of(document):
        text = successor.live.body.strip()
        if len(text) > _ROOM_FOR_A_SUCCESSOR:
            text = clip("\n".join(sentence.text for sentence in binding_sentences(successor)), _ROOM_FOR_A_SUCCESSOR)
        yield f"From {successor.path}:\n{text}"


def _place_lines(place: Finding, label: str, most: int) -> Iterator[str]:
    yield f"{label} {place.anchor}{' (removed code)' if place.anchor.removed else ''}"
    yield from (f"  | {clip(line, 300)}" for line in place.anchor.code[:most])


def test_lines(trial: Trial | None) -> Iterator[str]:
    """Each line has a margin, so that nothing a test prints can pass for another finding."""
    if not (trial and trial.code):
        return
    yield f"test: {trial.summary}"
    parts = {trial.path: trial.code, "after the change": trial.on_head, "before the change": trial.on_base}
    for label, text in parts.items():
        if text:
            yield from [f"{label}:", *(f"  > {line}" for line in text.rstrip().split("\n"))]
