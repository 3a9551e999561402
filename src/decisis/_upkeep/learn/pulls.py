"""Candidates from recently closed pull requests: what reviewers keep saying, and what was explained once on a file."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from decisis._core.config import Config
from decisis._core.masking.masker import masked
from decisis._core.text import clip, encodable, first_few
from decisis._findings.similarity import group_by_cause
from decisis._forges.protocol import Forge, ForgeClient, RecentPull
from decisis._forges.sites import forge_of_pull, remotes_of, repos_among
from decisis._forges.tokens import is_token_set
from decisis._knowledge.document import KnowledgeKind
from decisis._knowledge.ranking.terms import terms_of
from decisis._knowledge.store.sources import ItemSource
from decisis._pulls.access import writers_of
from decisis._pulls.discussion import Discussion
from decisis._repo.codebase import Codebase
from decisis._repo.workspace import Workspace
from decisis._upkeep.learn.candidates import (
    LEAST_SCORE,
    CandidateOrigin,
    ItemCandidate,
    best_passage,
    candidate_key,
    headline,
    paragraphs,
)
from decisis._upkeep.learn.comment_sources import place_of, source_at
from decisis._upkeep.learn.dismissals import dismissed_on
from decisis._upkeep.learn.proposer import LearnResult
from decisis._upkeep.learn.remembered import Remembered, remembered_on
from decisis._upkeep.learn.state import LearnState
from decisis._upkeep.reasons import gives_reason

_MOST_KEPT = 500
_MOST_COMPARED = 600
_LEAST_TERMS = 4


class StoredComment(NamedTuple):
    """What is kept of a comment, masked. `state.json` holds its fields in this order."""

    number: int
    url: str
    path: str
    text: str
    is_remark: bool
    """A reviewer opened a thread with it."""

    @property
    def forge(self) -> Forge:
        return forge_of_pull(self.url)

    @property
    def source(self) -> ItemSource:
        return source_at(self.number, self.url)


def read_pulls(
    workspace: Workspace, config: Config, state: LearnState, result: LearnResult, progress: Callable[[str], None]
) -> list[Remembered]:
    """Brings the state up to date. What was read before a failure is kept.

    Returns what is to be remembered. That is all that is taken from open pull requests, whose talk is not over.

    A site is asked only if it has a token. The config only chooses among the remotes, so it sends that nowhere new.
    """
    repos = repos_among(remotes_of(workspace.repository))
    named = [repo for repo in repos if config.pulls_repo.lower() in ("", repo.full_name.lower())]
    if config.pulls_repo and not named:
        result.notes.append("pull requests were not read: `sources.github.repo` is no remote of this clone")
        return []
    if not (repo := next((repo for repo in named if is_token_set(repo.site)), None)):
        result.notes.append("pull requests were not read: no token is set for the site of a remote")
        return []
    result.pull_noun = repo.site.forge.pull_noun
    since = (datetime.now(UTC) - timedelta(days=min(config.pulls_days, 36_500))).strftime("%Y-%m-%dT%H:%M:%SZ")
    most = min(config.pulls_count, _MOST_KEPT)
    with closing(repo.site.connect(lambda seconds, why: progress(f"Waiting {seconds:.0f} s: {why}"))) as forge:
        for pull in forge.recent_pulls(repo, since, most, are_open=False):
            if state.pulls.get(pull.ref.url, {}).get("updated") != pull.updated_at:
                progress(f"Reading {pull.ref}")
                state.pulls[pull.ref.url] = _read_pull(forge, pull, workspace)
                state.pulls = dict(sorted(state.pulls.items(), key=lambda each: each[1]["updated"])[-_MOST_KEPT:])
                state.save()
                result.read["pulls"] += 1
        stored = (pull for url, pull in state.pulls.items() if url.startswith(f"{repo.url}/"))
        asked = [Remembered(*row) for pull in stored for row in pull.get("remembered", ())]
        for pull in forge.recent_pulls(repo, since, most, are_open=True):
            progress(f"Reading {pull.ref}")
            asked += remembered_on(Discussion.read(forge, pull.ref), pull.ref)
        may_write = writers_of(forge, repo)
        unheard = sorted({each.author for each in asked if not may_write(each.author)})
    if unheard:
        result.notes.append(f"`decisis: remember` takes write access, which is not known of {first_few(unheard)}")
    return [each for each in asked if each.author not in unheard]


def _read_pull(forge: ForgeClient, pull: RecentPull, workspace: Workspace) -> dict[str, Any]:
    discussion, rows, opened = Discussion.read(forge, pull.ref), [], set()
    for comment in discussion.by_people(pull.ref.forge):
        text = clip(" ".join(paragraphs(masked(encodable(comment.body)))), 700)
        is_remark = comment.author != pull.author and (comment.thread is None or comment.thread not in opened)
        opened.add(comment.thread)
        if text and "decisis:" not in text.lower():
            rows.append([*place_of(comment, pull.ref), text, is_remark])
    dismissed = [asdict(finding) for finding in dismissed_on(discussion, forge, pull.ref, workspace)]
    remembered = list(remembered_on(discussion, pull.ref))
    return {"updated": pull.updated_at, "said": rows, "dismissed": dismissed, "remembered": remembered}


def from_pulls(state: LearnState, code: Codebase) -> Iterator[ItemCandidate]:
    comments = sorted(StoredComment(*row) for pull in state.pulls.values() for row in pull["said"])
    remarks = [comment for comment in comments if _may_repeat(comment)][-_MOST_COMPARED:]
    for indices in group_by_cause([comment.text for comment in remarks], threshold=0.45):
        group = list({remarks[index].number: remarks[index] for index in indices}.values())
        if len(group) >= (2 if any(gives_reason(comment.text) for comment in group) else 3):
            context = f"Reviewers said this on {len(group)} {group[0].forge.pull_noun}s"
            yield _candidate(
                group, CandidateOrigin.REMARK, KnowledgeKind.CONVENTION, group[0].text, context, len(group), code
            )
    for comment in comments:
        if comment.path in code.own_files and (passage := best_passage(comment.text)) and passage.score >= LEAST_SCORE:
            context = f"From a thread on {comment.forge.pull_noun} {comment.number}"
            yield _candidate(
                [comment],
                CandidateOrigin.THREAD,
                KnowledgeKind(passage.kind),
                passage.claim,
                context,
                passage.score,
                code,
            )


def _may_repeat(comment: StoredComment) -> bool:
    """Away from the code, most of what repeats is thanks."""
    has_substance = comment.is_remark and len(terms_of(comment.text)) >= _LEAST_TERMS
    return has_substance and bool(comment.path or gives_reason(comment.text))


def _candidate(
    group: list[StoredComment],
    origin: CandidateOrigin,
    kind: KnowledgeKind,
    claim: str,
    context: str,
    score: int,
    code: Codebase,
) -> ItemCandidate:
    paths = tuple(dict.fromkeys(comment.path for comment in group if comment.path in code.own_files))
    quote, sources = group[0].text, tuple(comment.source for comment in group)
    return ItemCandidate(candidate_key(quote), origin, kind, headline(claim), quote, context, sources, paths, score)
