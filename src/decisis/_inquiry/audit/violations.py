"""Every check, over the whole tree."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from decisis._core.text import clip, decode, lines_of
from decisis._inquiry.audit.result import Check, Violation
from decisis._inquiry.scene import Scene
from decisis._knowledge.checks import matches
from decisis._knowledge.rules import Regex, Rule, Structural
from decisis._knowledge.sources import is_rule_file
from decisis._repo.languages import is_written_in
from decisis._repo.syntax import Source
from decisis._review.waivers import is_waived


def run_checks(scene: Scene) -> Iterator[Check]:
    checks = [(rule, rule.check) for rule in scene.library.rules if isinstance(rule.check, Structural | Regex)]
    bearing = {path: [pair for pair in checks if _bears_on(*pair, path)] for path in scene.tree.entries}
    files, waived, found = Counter[str](), Counter[str](), defaultdict(list)
    for path, data in scene.own_files(path for path, pairs in bearing.items() if pairs):
        lines = lines_of(scene.code.mask(decode(data)))
        source = Source(path, "".join(f"{line}\n" for line in lines))
        for rule, check in bearing[path]:
            files[rule.id] += 1
            for start, end in dict.fromkeys(matches(check, source.text, path)):
                if rule.waivable and is_waived(source, rule.id, start, end):
                    waived[rule.id] += 1
                else:
                    found[rule.id].append(Violation(path, start, end, clip(lines[start - 1].strip(), 160)))
    for rule, _ in checks:
        violations = tuple(sorted(found[rule.id]))
        yield Check(rule.id, rule.summary, rule.source, rule.ceiling, files[rule.id], waived[rule.id], violations)


def _bears_on(rule: Rule, check: Structural | Regex, path: str) -> bool:
    """A rule's own words and examples show what it forbids."""
    is_its_language = not check.language or is_written_in(path, check.language)
    return is_its_language and rule.covers(path) and path != rule.source and not is_rule_file(path)
