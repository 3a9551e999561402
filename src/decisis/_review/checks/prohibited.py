"""Catching what a document plainly forbids, with no model and no rule file.

Prose is read here by patterns, so this raises `should_fix` at most, and a `note` where the sentence
has a condition that only a reader can weigh.
"""

import re
from collections.abc import Collection, Iterator

from decisis._core.errors import InputError
from decisis._core.finding import Category, Evidence, Finding, Severity
from decisis._core.globs import Globs
from decisis._core.patterns import lazy
from decisis._knowledge.document import Document, Kind
from decisis._knowledge.library import Library
from decisis._knowledge.prohibitions import Prohibition, prohibitions_in
from decisis._knowledge.quotes import overlap
from decisis._knowledge.terms import terms_of
from decisis._repo.change import Change, ChangedFile
from decisis._repo.languages import is_code, is_test, is_written_in, language_of
from decisis._repo.syntax import Source
from decisis._review.checks.uses import added_uses, first_token, name_in

_LANGUAGE_WORDS = {
    "python": r"(?i:python)",
    "typescript": r"(?i:typescript|javascript)|\b[TJ]S\b|React",
    "javascript": r"(?i:javascript)|\bJS\b|React",
    "go": r"\bGo\b(?! to)|(?i:golang)",
    "rust": r"\bRust\b",
    "java": r"\bJava\b",
    "ruby": r"\bRuby\b",
    "csharp": r"C#",
    "powershell": r"(?i:powershell)",
    "bash": r"(?i:\bbash\b|shell script)",
    "sql": r"\bSQL\b",
}
# Words that are a vice in one language and ordinary in others.
_NATIVE: dict[str, tuple[str, ...]] = dict.fromkeys(
    ["var", "let", "const", "==", "!="], ("javascript", "typescript", "vue")
)
_NATIVE |= dict.fromkeys(["any", "type", "interface", "enum"], ("typescript", "vue"))
_NEEDS_A_READER = lazy(
    r"\b(?:except\w*|unless|without|when|whenever|if|only|with|outside|other than|on|as|to|where|until)\b", re.I
)
_TESTS = r"(?:the |our )?(?:unit )?test(?:s| code| files)\b"
_NOT_IN_TESTS = lazy(
    rf"(?:(?:except|outside|other than)(?: in| of| for)? {_TESTS}"
    r"|in (?:production|library|application|non-test) code)\W*",
    re.I,
)
_EXCLUDING = {"except", "outside"}
_ABOUT_PLACES = {"in", "inside", "within", "under", "of", "for", "the", "or", "and", "code", "files", "folder"}
_SHORT_DOCUMENT = 1500


def check_prohibitions(change: Change, library: Library, doubts_from: Collection[str]) -> Iterator[Finding]:
    files = [file for file in change.readable if file.added and is_code(file.path)]
    added = {file.path: file.text_with("+") for file in files}
    words = set(re.findall(r"\w+", "\n".join(added.values())))
    sources = {file.path: Source(file.path, file.new_text) for file in files}
    seen = set()
    for ban in _bans(library, words):
        token = first_token(ban.code)
        for file in files:
            if not (token in added[file.path] and ban.rule.covers(file.path) and _fits_language(ban, file)):
                continue
            for line in added_uses(file, sources[file.path], ban.code, ban.verb):
                applies = _applies(ban, file, line)
                if applies and _is_revisited(ban, library):
                    applies = None
                is_worth_saying = applies or (applies is None and ban.rule.source in doubts_from)
                # Two documents may forbid one thing, and a doubt needs raising only once in a file.
                key = (file.path, name_in(ban.code), line if applies else None)
                if is_worth_saying and key not in seen:
                    seen.add(key)
                    yield _finding(ban, file, line, is_sure=bool(applies))


def _bans(library: Library, words: set[str]) -> Iterator[Prohibition]:
    """The prohibitions whose code could be in the change, and that no rule file speaks for."""

    def could_occur(code: str) -> bool:
        return bool(name_in(code)) and words.issuperset(re.findall(r"\w+", name_in(code)))

    for document in (
        version for each in library.documents if each.yields_rules for version in library.versions_of(each)
    ):
        disabled = library.config.disabled_rules
        written = [entry.rule for entry in library.entries if entry.rule.source == document.path]
        taken = [rule.quote for rule in written if rule.check or rule.id in disabled]
        for ban in prohibitions_in(document, could_occur):
            if ban.rule.id not in disabled and not any(overlap(quote, ban.rule.quote) for quote in taken):
                yield ban


def _document(ban: Prohibition) -> Document:
    assert ban.rule.document
    return ban.rule.document


def _fits_language(ban: Prohibition, file: ChangedFile) -> bool:
    if ban.code in _NATIVE:
        return any(is_written_in(file.path, language) for language in _NATIVE[ban.code])
    for place in (ban.rule.quote, *reversed(ban.headings), _document(ban).page.title):
        if named := [language for language, word in _LANGUAGE_WORDS.items() if re.search(word, place)]:
            return any(is_written_in(file.path, language) for language in named)
    # "Never use `grep`" in a file for agents is about what the agent types, not about shell scripts.
    return not (language_of(file.path) in ("bash", "make", "docker") and _document(ban).kind is Kind.INSTRUCTIONS)


def _applies(ban: Prohibition, file: ChangedFile, line: int) -> bool | None:
    """Whether the sentence's condition holds here; None if that takes a reader."""
    condition = ban.condition
    for word in _LANGUAGE_WORDS.values():
        condition = re.sub(rf"(?:\b[Ii]n )?(?:{word})(?: code| files| scripts)?", "", condition).strip(" ,")
    if not condition:
        return True
    if _NOT_IN_TESTS.fullmatch(condition):
        return not is_test(file.path)
    if re.fullmatch(rf"(?:in |for )?{_TESTS}", condition, re.I):
        return is_test(file.path)
    if (inside := _is_in_named_place(condition, file.path)) is not None:
        return inside
    if _NEEDS_A_READER.search(condition):
        return None
    return _is_about_this(ban, condition, file, line) or None


def _is_revisited(ban: Prohibition, library: Library) -> bool:
    """A successor wins, and one that speaks of the same code may have allowed it."""
    return any(name_in(ban.code) in successor.page.body for successor in library.successors_of(_document(ban)))


def _is_in_named_place(condition: str, path: str) -> bool | None:
    """For conditions that are only paths: "in `src/billing/`", "outside `scripts/`"."""
    places = [span for span in re.findall(r"`([^`]+)`", condition) if "/" in span or "*" in span or is_code(span)]
    words = set(re.findall(r"\w+", re.sub(r"`[^`]+`", "", condition).lower()))
    if not places or words - _EXCLUDING - _ABOUT_PLACES:
        return None
    try:
        return Globs.of(places).matches(path) != bool(words & _EXCLUDING)
    except InputError:
        return None


def _is_about_this(ban: Prohibition, condition: str, file: ChangedFile, line: int) -> bool:
    """ "In handlers" holds in `api/handlers.py`, and "for money" on a line about what its document is about."""
    wanted = terms_of(condition).keys() - terms_of("code files layer module package never always").keys()
    place = terms_of(file.path.rpartition(".")[0]).keys() - {"src", "lib", "app"}
    if wanted and wanted <= place:
        return True
    if not condition.lower().startswith("for "):
        return False
    page = _document(ban).page
    topic = terms_of(page.body if len(page.body) < _SHORT_DOCUMENT else f"{page.title} {condition}").keys()
    here = place | terms_of(file.new_lines[line - 1]).keys()
    return bool(topic & here - terms_of(f"{ban.code} {ban.instead} value data result").keys())


def _finding(ban: Prohibition, file: ChangedFile, line: int, *, is_sure: bool) -> Finding:
    fix = f"Use {ban.instead} instead." if ban.instead else f"Do without `{ban.code}` here."
    return Finding(
        anchor=file.anchor(line, line),
        severity=ban.rule.ceiling.at_most(Severity.SHOULD_FIX if is_sure else Severity.NOTE),
        category=Category.CONSISTENCY,
        evidence=Evidence.CORROBORATED,
        title=f"`{ban.code}` is ruled out" if is_sure else f"`{ban.code}` may be ruled out here",
        problem=f"The added code uses `{ban.code}`."
        + ("" if is_sure else " The rule has a condition that takes a reader to weigh."),
        reason="",
        suggestion=fix if is_sure else f"If the rule applies here: {fix[0].lower()}{fix[1:]}",
        found_by=("prohibition",),
        rule_id=ban.rule.id,
        citation=ban.rule.citation,
    )
