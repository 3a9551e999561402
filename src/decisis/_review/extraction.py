"""Having a model list the rules of one document. No diff is sent, so this is paid for once."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from decisis._core.errors import InputError
from decisis._core.globs import Globs
from decisis._core.text import clip, squeeze
from decisis._findings.finding import Rejected
from decisis._knowledge.document import KnowledgeDocument, Passage, PassageFinder
from decisis._knowledge.library import Library
from decisis._knowledge.rules.binding import binding_sentences, is_background, stated_level
from decisis._knowledge.rules.rule import Level, Rule, derive_id
from decisis._models.protocol import TooLongError
from decisis._models.roles.review import INVESTIGATE, ProposedRule
from decisis._models.sections import section
from decisis._run.client import Client

_LARGEST_PART = 120_000
_SMALLEST_PART = 2_000
_LARGEST_SUCCESSOR = 12_000
_MOST_REFERENCES = 3


async def extract_rules(
    client: Client, document: KnowledgeDocument, library: Library, paths: Iterable[str]
) -> tuple[list[Rule], list[Rejected]]:
    """The document's rules about code, and those that it does not contain. Raises NoAnswerError."""

    async def ask(text: str, size: int) -> list[ProposedRule]:
        proposed = []
        for part in split_text(text, size):
            request = document_sections(document, part, library)
            try:
                proposed += (await client.ask(INVESTIGATE, request, paths=[document.path])).rules
            except TooLongError:
                if len(part) <= _SMALLEST_PART:
                    raise
                proposed += await ask(part, len(part) - 1)
        return proposed

    return _checked(await ask(document.live.body.strip(), _LARGEST_PART), document, paths)


def cached_rules(
    client: Client, document: KnowledgeDocument, library: Library, paths: Iterable[str]
) -> list[Rule] | None:
    """What `extract_rules` gave for this version of the document; None if it has not been read. Nothing is asked."""
    proposed = []
    for part in split_text(document.live.body.strip(), _LARGEST_PART):
        if not (answer := client.recall(INVESTIGATE, document_sections(document, part, library))):
            return None
        proposed += answer.rules
    return _checked(proposed, document, paths)[0]


def _checked(
    proposed: list[ProposedRule], document: KnowledgeDocument, paths: Iterable[str]
) -> tuple[list[Rule], list[Rejected]]:
    finder = PassageFinder(document.live)
    located = [(proposal, finder.find(proposal.quote)) for proposal in proposed]
    invented = [
        Rejected(clip(squeeze(proposal.summary), 120), f"its quote is not in {document.path}")
        for proposal, passage in located
        if not passage
    ]
    rules = [
        rule_from_proposal(proposal, passage, document, paths)
        for proposal, passage in located
        if passage and proposal.governs == "code"
    ]
    return list(_with_distinct_ids(rules)), invented


def document_sections(document: KnowledgeDocument, text: str, library: Library) -> str:
    # What is extracted from a public document may be published.
    library = library if library.is_confidential(document.provenance) else library.public
    # Of the front matter only the title is sent: `sources` and `updated` change without changing a rule.
    request = section(
        "DOCUMENT", f"path: {document.path}\nkind: {document.kind}\ntitle: {document.content.title}\n\n{text}"
    )
    successors = library.successors_of(document)
    for successor in successors:
        body = successor.live.body.strip()
        request += section(
            "SUCCESSOR",
            f"path: {successor.path}\n\n{body if len(body) <= _LARGEST_SUCCESSOR else _excerpts(successor, 60)}",
        )
    linked = (library.by_path.get(path) for path in dict.fromkeys(document.content.linked_paths()))
    skipped = {document.path, *(successor.path for successor in successors)}
    references = [other for other in linked if other and other.status.in_force and other.path not in skipped]
    for reference in references[:_MOST_REFERENCES]:
        request += section("REFERENCE", f"path: {reference.path}\n\n{_excerpts(reference, 5)}")
    return request


def _excerpts(document: KnowledgeDocument, most: int) -> str:
    lines = [sentence.text for sentence in binding_sentences(document)[:most]]
    return "\n".join([document.content.title, clip(document.content.stated_status, 1000), "Excerpts:", *lines])


def split_text(text: str, size: int) -> list[str]:
    """Cut before a heading if there is one near the middle, else between paragraphs or lines."""
    if len(text) <= size:
        return [text]
    places = (text.rfind(mark, len(text) // 4, 3 * len(text) // 4) for mark in ("\n#", "\n\n", "\n"))
    cut = next((place for place in places if place > 0), len(text) // 2)
    return split_text(text[:cut], size) + split_text(text[cut:], size)


def rule_from_proposal(
    proposed: ProposedRule, passage: Passage, document: KnowledgeDocument, paths: Iterable[str]
) -> Rule:
    # The level is the model's word, so the document's own words and their place have the last say.
    level = Level(proposed.level).at_most(stated_level(passage.text))
    return Rule(
        id=derive_id(document.path, passage.text),
        summary=clip(squeeze(proposed.summary), 120),
        level=level.at_most(Level.SHOULD if is_background(document, passage.headings) else None),
        source=document.path,
        quote=passage.text,
        line=passage.line,
        document=document,
        rationale=clip(squeeze(proposed.rationale), 300),
        violation=clip(squeeze(proposed.violation), 800),
        paths=_globs_that_match(proposed.paths, paths),
    )


def _globs_that_match(patterns: list[str], paths: Iterable[str]) -> Globs:
    """Globs that match no file at all are a bad guess, and must not switch the rule off."""
    try:
        globs = Globs.of(patterns)
    except InputError:
        return Globs()
    return globs if globs and any(map(globs.matches, paths)) else Globs()


def _with_distinct_ids(rules: list[Rule]) -> Iterator[Rule]:
    """One sentence can hold two rules."""
    seen: Counter[str] = Counter()
    for rule in {(rule.id, rule.summary): rule for rule in rules}.values():
        seen[rule.id] += 1
        yield rule if seen[rule.id] == 1 else replace(rule, id=f"{rule.id}-{seen[rule.id]}")
