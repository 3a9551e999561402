"""`decisis learn`: read what is new in the history, choose the few things worth keeping, and propose them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from decisis._core.errors import InputError, OutsideError
from decisis._knowledge.store.home import Store
from decisis._knowledge.store.items import ItemWriter
from decisis._knowledge.store.log import EventLog, logging_to
from decisis._repo.codebase import Codebase
from decisis._repo.history import History
from decisis._repo.workspace import open_workspace
from decisis._run.run import Run
from decisis._upkeep.learn.candidates import ItemCandidate, merged_and_ranked, round_robin
from decisis._upkeep.learn.comments import from_comments, read_comments
from decisis._upkeep.learn.commits import from_commits, main_line, read_commits, still_holds
from decisis._upkeep.learn.companions import find_pairings, propose_companions
from decisis._upkeep.learn.dismissals import propose_patches
from decisis._upkeep.learn.proposer import OVER_THE_LIMIT, LearnResult, Proposer
from decisis._upkeep.learn.pulls import from_pulls, read_pulls
from decisis._upkeep.learn.remembered import Remembered
from decisis._upkeep.learn.state import LearnState
from decisis._upkeep.learn.wiki import propose_pages

_SHOWN_FOR_EACH_KEPT = 3


class LearnOptions(NamedTuple):
    limit: int
    """Of items; half as many checks are proposed."""
    commits: int
    more: bool
    """Take up what earlier runs left over the limit."""
    dry_run: bool


def learn(folder: Path, options: LearnOptions, run: Run, progress: Callable[[str], None]) -> LearnResult:
    result = LearnResult(run.id, options.dry_run, usage=run.usage)
    with open_workspace(folder) as workspace:
        if not workspace.head:
            result.notes.append("this repository has no commits yet")
            return result
        store = Store.at(workspace.root)
        config, state = store.config(), LearnState.load(store, dry_run=options.dry_run)
        result.notes += filter(None, [*config.warnings, state.warning])
        if not options.dry_run and store.read(f"{store.name}/.gitignore") is None:
            store.init()
        # A diff that is remembered must not depend on the `.gitattributes` that happens to be checked out.
        code = Codebase(workspace.without_checkout(), workspace.tree(workspace.head), run.mask, exclude=config.exclude)
        history = History(code.git, workspace.objects.memo, workspace.head)

        with logging_to(None if options.dry_run else store, run.id) as log:
            # Read what is new. The state keeps it, so the candidates come from all that was ever read.
            commits = read_commits(history, state, options.commits, result, progress) if config.use_history else []
            changes = main_line(commits, history, options.commits)
            found = list(from_commits(commits, code))
            if config.read_comments and (run.has_model or config.wiki_pages):
                result.read["files"] = read_comments(code, state, progress)
                found += from_comments(code, state, changes)
            remembered: list[Remembered] = []
            if config.read_pulls:
                with _may_fail(result, "pull requests"):
                    remembered = read_pulls(workspace, config, state, result, progress)
                found = [*from_pulls(state, code), *found]
            candidates = merged_and_ranked(found)

            # Propose what no earlier run has dealt with.
            proposer = Proposer(
                ItemWriter(store, run.mask, log), state, result, config, code.tree, history, options.more
            )
            sure = [each for each in candidates if not each.needs_a_model]
            _propose_items(proposer, candidates if run.has_model else sure, options, run)
            if not result.pending:
                # A person asked for these, so neither the limit nor a model has a say.
                for candidate in merged_and_ranked(each.as_candidate(code) for each in remembered):
                    if proposer.is_undecided(candidate.key):
                        proposer.propose_item(candidate)
                with _may_fail(result, "companion checks"):
                    propose_companions(proposer, find_pairings(changes, code, history), (options.limit + 1) // 2)
                with _may_fail(result, "dismissals"):
                    propose_patches(proposer, workspace)
                with _may_fail(result, "wiki pages"):
                    propose_pages(proposer, changes, candidates, code)
            state.save()
            _log(log, result)
    return result.masked(run.mask)


@contextmanager
def _may_fail(result: LearnResult, what: str) -> Iterator[None]:
    """A part whose failure costs none of the others."""
    try:
        yield
    except (InputError, OutsideError) as error:
        result.failures.append(f"{what}: {error}")


def _propose_items(proposer: Proposer, candidates: Sequence[ItemCandidate], options: LearnOptions, run: Run) -> None:
    asks_model = run.has_model and not options.dry_run
    room = options.limit * _SHOWN_FOR_EACH_KEPT if asks_model else options.limit
    chosen: list[ItemCandidate] = []
    outdated, over_limit = [], []
    for candidate in round_robin(candidate for candidate in candidates if proposer.is_undecided(candidate.key)):
        if len(chosen) == room:
            over_limit.append(candidate)
        elif still_holds(candidate, proposer.tree, proposer.history):
            chosen.append(candidate)
        else:
            outdated.append(candidate)
    if asks_model and chosen:
        from decisis._upkeep.learn.distil import distil  # A run with no model loads neither pydantic nor asyncio.

        chosen = distil(run, chosen, proposer)
        proposer.result.pending = run.pending
        if run.pending:
            return  # Nothing is decided, so that `resume` makes the same requests.
    # What was proposed earlier may have gained a source.
    again = [each for each in candidates if each.key in proposer.keys_in_store and not proposer.is_undecided(each.key)]
    for candidate in chosen[: options.limit] + again:
        proposer.propose_item(candidate)
    for candidate in outdated:
        proposer.drop(candidate.key, "the code has moved on")
    for candidate in chosen[options.limit :] + over_limit:
        proposer.drop(candidate.key, OVER_THE_LIMIT)


def _log(log: EventLog, result: LearnResult) -> None:
    read, usage = result.read, result.usage
    log.add_sources({"pr": read["pulls"], "git_log": read["commits"], "code": read["files"]})
    log.add("model.usage", input_tokens=usage.input_tokens, output_tokens=usage.output_tokens)
    for failure in result.failures:
        log.add("error", what="learn", detail=failure, fatal=False)
    did_anything = any(read.values()) or result.proposals or result.dropped or result.failures
    log.is_void = bool(result.pending) or not did_anything
