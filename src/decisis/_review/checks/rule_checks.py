"""Running the checks of rule files on a change. No model is involved."""

from collections.abc import Callable, Iterable, Iterator

from decisis._core.finding import Anchor, Category, Evidence, Finding, Severity
from decisis._core.globs import Globs
from decisis._knowledge.checks import companion_of, matches
from decisis._knowledge.rules import Companion, Regex, Rule
from decisis._knowledge.sources import is_rule_file
from decisis._repo.change import Change, ChangedFile
from decisis._repo.languages import is_code
from decisis._repo.syntax_limits import TooLargeError


def check_rules(change: Change, rules: Iterable[Rule], fail: Callable[[str, str], None]) -> Iterator[Finding]:
    """`fail` is told of each file that a check cannot search, and why."""
    checked = [rule for rule in rules if rule.check]
    for file in change.readable:
        for rule in checked:
            # A rule's own words and examples show what it forbids.
            if rule.covers(file.path) and file.path != rule.source and not is_rule_file(file.path):
                try:
                    yield from _check(rule, file, change)
                except TooLargeError as error:
                    fail(file.path, f"structural checks cannot search it, as {error}; exclude it in the rule's paths")


def stray_carriage_returns(change: Change) -> Iterator[str]:
    """Python and JavaScript end a comment at one. Git and the checks do not, so it can hide code from them."""
    for file in change.readable:
        lines = (number for number in sorted(file.added) if "\r" in file.new_lines[number - 1].rstrip())
        if is_code(file.path) and (line := next(lines, None)):
            yield f"{file.path}:{line}: a carriage return inside the line may hide code from the checks"


def _check(rule: Rule, file: ChangedFile, change: Change) -> Iterator[Finding]:
    if isinstance(rule.check, Companion):
        companion = companion_of(rule.check, file.path)
        wanted = Globs.of([f"/{companion}"]).matches if "*" in rule.check.template else companion.__eq__
        is_due = not rule.check.when or matches(Regex(rule.check.when, ""), file.text_with("+-") + "\n")
        if file.hunks and is_due and not any(map(wanted, change.all_paths)):
            problem = f"`{file.path}` changes, and `{companion}` does not."
            severity = rule.ceiling.at_most(Severity.SHOULD_FIX)
            yield _finding(rule, file.first_change(), severity, problem, f"Change `{companion}` too.")
    elif rule.check and file.added:
        example = f"Write it as in `{rule.good[0].strip()}`." if rule.good and "\n" not in rule.good[0].strip() else ""
        for start, end in dict.fromkeys(matches(rule.check, file.new_text, file.path)):
            if file.adds_to(start, end):
                problem = "The added code matches this rule's check."
                fix = example or "Change the code so that it keeps the rule."
                yield _finding(rule, file.anchor(start, end), rule.ceiling, problem, fix)


def _finding(rule: Rule, anchor: Anchor, severity: Severity, problem: str, suggestion: str) -> Finding:
    return Finding(
        anchor=anchor,
        severity=severity,
        category=Category.CONSISTENCY,
        evidence=Evidence.VERIFIED,
        title=rule.summary,
        problem=problem,
        reason=rule.rationale,
        suggestion=rule.fix or suggestion,
        found_by=("check",),
        rule_id=rule.id,
        citation=rule.citation,
    )
