"""Bringing a finding to where a forge can take a comment: both ends in one hunk."""

from dataclasses import replace

from decisis._core.finding import Finding
from decisis._repo.change import ChangedFile


def into_hunk(finding: Finding, file: ChangedFile) -> Finding:
    anchor = finding.anchor
    ranges = [hunk.head_lines for hunk in file.all_hunks if hunk.head_lines]
    if not ranges:
        return replace(finding, in_hunk=False)
    shared = [range(max(each.start, anchor.start), min(each.stop, anchor.end + 1)) for each in ranges]
    best = max(shared, key=lambda lines: (len(file.added.intersection(lines)), len(lines)))
    if len(best) == anchor.end - anchor.start + 1:
        return finding
    if best:
        return replace(finding, anchor=file.anchor(best[0], best[-1]), replacement=None)
    nearest = min((end for each in ranges for end in (each[0], each[-1])), key=lambda line: abs(line - anchor.start))
    problem = f"This is about `{anchor}`, which is outside the diff. {finding.problem}"
    return replace(finding, anchor=file.anchor(nearest, nearest), problem=problem, replacement=None)
