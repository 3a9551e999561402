"""The commits that answer a question or explain a place, and the pull requests that brought them."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from difflib import SequenceMatcher
from typing import NamedTuple

from decisis._core.masking.masker import Masker
from decisis._core.masking.secrets import is_secret_file
from decisis._core.scratch import scratch_folder
from decisis._core.text import clip, decode, lines_of
from decisis._forges.protocol import ForgeClient, ForgeError, Pull, PullRef
from decisis._forges.sites import FORGES, remotes_of, repos_among
from decisis._forges.tokens import token_for
from decisis._knowledge.formats.outline import ProseBlock
from decisis._repo.codebase import Codebase
from decisis._repo.diff import unquoted
from decisis._repo.git import GitError, Repository, as_bytes, as_name
from decisis._repo.history import Commit, History
from decisis._upkeep.reasons import gives_reason
from decisis._upkeep.why.question import (
    LEAST_COVERAGE,
    AskedPlace,
    Question,
    best_passages,
    message_passages,
    quote_of,
    reason_bonus,
)
from decisis._upkeep.why.result import FoundSource, Gaps, QuotedText, SourceKind

_MOST_SHOWN = 3
_MOST_READ = 150
_MOST_LINES = 5
_MOST_PULLS = 4
_MOST_STEPS = 12
_LEAST_SIMILARITY = 0.6
_COMMITTER = {f"GIT_{who}_{what}": "decisis" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}


def for_question(question: Question, commits: Sequence[Commit], mask: Masker) -> list[FoundSource]:
    rough = [(share, each) for each in commits if (share := question.rough_coverage(each.message)) >= LEAST_COVERAGE]
    rough.sort(key=lambda pair: -pair[0] - question.rough_coverage(_first_line(pair[1])))
    scored = [(_score(mask(commit.message), question), commit) for _, commit in rough[:_MOST_READ]]
    # Of equals, the oldest is where it began.
    scored.sort(key=lambda pair: (-pair[0], pair[1].date))
    strong = [commit for score, commit in scored if score > 0 and score >= scored[0][0] * 0.8]
    distinct = {_first_line(commit): commit for commit in strong}
    return [_as_source(commit, "it speaks of this", question, mask) for commit in list(distinct.values())[:_MOST_SHOWN]]


def for_place(place: AskedPlace, question: Question, code: Codebase, history: History, gaps: Gaps) -> list[FoundSource]:
    """The one that brought the idea comes first."""
    if not history.head:
        return []
    if place.start:
        commits = _commits_of_lines(place, code, history, gaps)
    else:
        commits = _commits_of_file(place.path, code, history)
    found: dict[str, FoundSource] = {}
    try:
        for commit, reason in commits:
            found.setdefault(commit.id, _as_source(commit, reason, question, code.mask))
    except GitError as error:
        # A partial clone lacks old files by design.
        messages = gaps.notes if history.is_partial else gaps.failures
        messages.append(f"The history could not be followed to its end: {code.mask(str(error))}")
    return list(found.values())


def pull_requests_behind(
    sources: Sequence[FoundSource], question: Question, repository: Repository, mask: Masker, gaps: Gaps
) -> list[FoundSource]:
    """Of the commits among `sources`. A site is asked only if the user has a token for it."""
    if not (commits := [source for source in sources if source.kind is SourceKind.COMMIT]):
        return []
    if not (repo := next((repo for repo in repos_among(remotes_of(repository)) if token_for(repo.site)), None)):
        if any(commit.pull_request for commit in commits):
            gaps.notes.append("Pull requests were not read: no remote is on a site for which a token is set.")
        return []
    found: dict[PullRef, FoundSource] = {}
    try:
        with closing(repo.site.connect()) as forge:
            for commit in commits[:_MOST_PULLS]:
                # A commit is also in every open pull request that was branched off after it.
                pull = min(forge.pulls_of(repo, commit.commit or ""), key=lambda pull: pull.is_open, default=None)
                if pull and pull.ref not in found:
                    found[pull.ref] = _pull_as_source(forge, pull, commit, question, mask)
    except ForgeError as error:
        gaps.failures.append(f"{repo.site.forge.pull_noun.capitalize()}s could not be read: {mask(str(error))}")
    return list(found.values())


def _first_line(commit: Commit) -> str:
    return commit.message.partition("\n")[0]


def _score(message: str, question: Question) -> float:
    subject, _, body = message.partition("\n")
    on_topic = question.coverage(subject)
    shares = ((question.coverage(passage.text, subject), reason_bonus(passage)) for passage in _explanations(body))
    scores = [
        share + points
        for share, points in shares
        if share >= LEAST_COVERAGE and (on_topic >= 0.5 or (points > 0 and share >= 0.85))
    ]
    # A subject alone tells when, and seldom why.
    alone = on_topic * 0.9 if on_topic >= LEAST_COVERAGE else 0
    return top + 0.5 * on_topic if (top := max([alone, *scores])) else 0


def _explanations(body: str) -> list[ProseBlock]:
    """A squashed commit lists the subjects of its parts, which explain nothing."""
    passages = message_passages(body)
    is_squashed = len(re.findall(r"\n\r?\n\* ", f"\n{body}")) > 1
    return [passage for passage in passages if not is_squashed or passage.kind != "item" or gives_reason(passage.text)]


def _as_source(commit: Commit, reason: str, question: Question, mask: Masker) -> FoundSource:
    subject, _, body = (message := mask(commit.message)).partition("\n")
    number, name = _pull_named_in(message)
    passages = [passage for passage in _explanations(body) if passage.text not in subject]
    return FoundSource(
        SourceKind.COMMIT,
        commit.id[:10],
        clip(subject, 200),
        reason,
        tuple(QuotedText(quote_of(passage)) for passage in best_passages(passages, question, 2)),
        commit=commit.id,
        author=mask(commit.author),
        date=commit.date,
        pull_request=number,
        pull_name=name,
    )


def _pull_named_in(message: str) -> tuple[int | None, str]:
    """Its number, and what its forge calls it. Where `#12` is an issue, a subject may well end in one."""
    for forge in sorted(FORGES, key=lambda forge: forge.pull_sign == "#"):
        if found := re.search(forge.merge_message, message):
            number = int(next(filter(None, found.groups())))
            return number, f"{forge.pull_noun} {forge.pull_sign}{number}"
    return None, ""


def _pull_as_source(
    forge: ForgeClient, pull: Pull, commit: FoundSource, question: Question, mask: Masker
) -> FoundSource:
    """With what people said in the discussion, if it gives a reason and is to the point."""
    described = best_passages(message_passages(mask(pull.body)), question, 2)
    remarks = [
        passage._replace(text=f"{comment.author}: {passage.text}")
        for comment in forge.comments(pull.ref)
        if not (comment.is_by_bot or comment.is_internal) and "decisis:" not in comment.body
        for passage in message_passages(mask(comment.body))
        if gives_reason(passage.text) and question.coverage(passage.text) >= 0.3
    ]
    quotes = (QuotedText(quote_of(passage)) for passage in described + best_passages(remarks, question, 2))
    return FoundSource(
        SourceKind.PULL,
        str(pull.ref),
        clip(mask(pull.title), 200),
        f"it brought {commit.ref}",
        tuple(quote for quote in quotes if quote not in commit.quotes),
        author=pull.author,
        pull_request=pull.ref.number,
        pull_name=pull.ref.forge.pull_noun,
        url=pull.ref.url,
    )


def _commits_of_file(path: str, code: Codebase, history: History) -> Iterator[tuple[Commit, str]]:
    """Each commit with the reason why it is shown."""
    follow = ["--follow"] if path in code.tree else []
    if commits := history.read(history.ids("--no-merges", *follow, paths=[path])):
        yield commits[-1], _origin_reason(commits[-1], "created it", history)
        coverage = Question.of(path.rpartition("/")[2].partition(".")[0]).rough_coverage
        reasoned = [commit for commit in commits[:-1] if gives_reason(commit.message)]
        reasoned.sort(key=lambda commit: (-coverage(_first_line(commit)), -coverage(commit.message)))
        yield from ((commit, "it changed it, and gives a reason") for commit in reasoned[:_MOST_SHOWN])


def _commits_of_lines(place: AskedPlace, code: Codebase, history: History, gaps: Gaps) -> Iterator[tuple[Commit, str]]:
    lengths = {number: len(text.strip()) for number, text in enumerate(place.lines, place.start)}
    numbers = [number for number in lengths if lengths[number]] or [place.start]
    if len(numbers) > _MOST_LINES:
        gaps.notes.append(f"Only the history of the {_MOST_LINES} longest lines was followed.")
    for number in sorted(sorted(numbers, key=lambda number: -lengths[number])[:_MOST_LINES]):
        trail = _trail(place.path, number, code, history)
        if None in trail:
            gaps.notes.append(f"Line {number} is not committed as it stands.")
        if not (commits := history.read(list(filter(None, trail)))):
            continue
        first, *later = reversed(commits)
        action = f"introduced line {number}" if later else f"introduced line {number}, and last changed it"
        yield first, _origin_reason(first, action, history)
        # A long message gives reasons for much else than one line.
        reasoned = [commit for commit in later[:-1] if len(commit.message) < 1500 and gives_reason(commit.message)]
        yield from ((commit, f"it changed line {number}") for commit in reasoned[:2])
        if later:
            yield later[-1], f"it last changed line {number}"


def _origin_reason(commit: Commit, action: str, history: History) -> str:
    is_cut = not commit.parents and history.is_shallow
    return "this shallow clone begins here; the code may be older" if is_cut else f"it {action}"


class _BlamedLine(NamedTuple):
    commit: str
    path: str
    text: str
    """Not masked: only for comparing."""
    before: tuple[str, str] | None
    """The parent commit, and the file's name there."""


def _trail(path: str, line: int, code: Codebase, history: History) -> list[str | None]:
    """The commits that wrote a line, the latest first, through edits that kept its idea. None is uncommitted work."""
    head = history.head or ""
    key = ("trail", history.shape, head, code.tree.oid, path, str(line))
    return history.memo.recall(lambda: list(_follow(path, line, code, head)), *key)


def _follow(path: str, line: int, code: Codebase, head: str) -> Iterator[str | None]:
    # The working tree becomes a commit among the run's own objects, so that edited lines are blamed as any other.
    git = code.git.with_env(**_COMMITTER)
    commit = uncommitted = git.text("commit-tree", "--no-gpg-sign", "-p", head, "-m", "Uncommitted", code.tree.oid)
    for _ in range(_MOST_STEPS):
        blamed = _blame(commit, path, line, code)
        yield None if blamed.commit == uncommitted else blamed.commit
        if not blamed.before or not (line := _earlier_line(blamed, *blamed.before, code)):
            return
        commit, path = blamed.before


def _blame(commit: str, path: str, line: int, code: Codebase) -> _BlamedLine:
    listed = (row.partition("#")[0].strip() for row in code.lines(".git-blame-ignore-revs") or ())
    ids = [oid for oid in listed if re.fullmatch(f"[0-9a-f]{{{len(commit)}}}", oid)]
    options = ("--porcelain", "-w", "-M", "-C", "--no-textconv", "--no-ignore-revs-file", "--ignore-revs-file")
    with scratch_folder() as folder:
        ignored = folder / "ignored-revisions"
        ignored.write_text("".join(f"{oid}\n" for oid in ids))
        output = code.git.run("blame", *options, str(ignored), f"-L{line},{line}", commit, "--", path)
    header, _, text = as_name(output).partition("\n\t")
    fields = dict(row.partition(" ")[::2] for row in header.split("\n"))
    parent, _, old_path = fields.get("previous", "").partition(" ")
    before = (parent, unquoted(as_bytes(old_path))) if parent else None
    return _BlamedLine(header.partition(" ")[0], unquoted(as_bytes(fields["filename"])), text, before)


def _earlier_line(blamed: _BlamedLine, parent: str, path: str, code: Codebase) -> int:
    """Of the lines that the commit took out, the one that this line was made from; 0 if there is none."""
    if is_secret_file(path) or len(tokens := _tokens(blamed.text)) < 2:
        return 0
    kept = {line.strip() for line in _lines_at(blamed.commit, blamed.path, code)}
    likeness = (
        (SequenceMatcher(None, tokens, _tokens(text), autojunk=False).ratio(), number)
        for number, text in enumerate(_lines_at(parent, path, code), 1)
        if text.strip() not in kept
    )
    ratio, number = max(likeness, default=(0, 0))
    return number if ratio >= _LEAST_SIMILARITY else 0


def _lines_at(commit: str, path: str, code: Codebase) -> list[str]:
    return lines_of(decode(code.git.run("cat-file", "blob", f"{commit}:{path}")))


def _tokens(line: str) -> list[str]:
    return re.findall(r"\w+", line[:500])
