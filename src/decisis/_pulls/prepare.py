"""From `--pr` to an ordinary review: two commits in a clone, the context, and a ledger that knows what was posted."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from decisis._core.errors import InputError
from decisis._core.files import store
from decisis._core.masking.masker import Masker
from decisis._findings.ledger.files import LEDGER_FILE, edit_ledger, encode_ledger, ledger_of_change, read_ledger
from decisis._forges import waiting
from decisis._forges.protocol import ForgeClient, OnWait, Pull, PullComment, PullRef
from decisis._forges.sites import is_clone_of, locate_pull, remotes_of
from decisis._pulls.clone import CachedClone, HeadNotServedError, Remote, enclosing_clone
from decisis._pulls.commands import has_command
from decisis._pulls.discussion import Discussion
from decisis._pulls.intent import intent_of, tickets_of, visible_text
from decisis._pulls.jobs import read_failed_jobs
from decisis._pulls.outbox import start_outbox
from decisis._pulls.sync import posted_entries, sync_ledger
from decisis._pulls.threads import due_comments, questions_among, withdrawals_in
from decisis._repo.git import Repository
from decisis._repo.origin import PullOrigin
from decisis._repo.targets import Target
from decisis._review.options import ReviewOptions
from decisis._run.run import Run

_PAUSES = (0.5, 2.0)
"""Before fetching again a head that git does not serve yet."""
_MOST_COMMENTS = 20


def prepare_review(
    folder: Path, name: str, options: ReviewOptions, run: Run, on_wait: OnWait
) -> tuple[Path, ReviewOptions]:
    """The clone to review in, and the options for it."""
    enclosing = enclosing_clone(folder)
    ref, local, address = _locate_with_clone(name, enclosing)
    if not options.dry_run:
        start_outbox(run, ref, enclosing.root if enclosing else None)
    mask = Masker(thorough=bool(options.models))
    with closing(ref.repo.site.connect(on_wait)) as client:
        pull, root, target = _fetch(client, ref, local, address, options.target)
        discussion = Discussion.read(client, ref)
        path = _ledger_for(options, run, ledger_of_change(local.root if local else root, f"pull {ref}".lower()))
        with edit_ledger(path) as ledger:
            ignored = sync_ledger(ledger, discussion, client, ref.repo).ignored
        entries = posted_entries(ledger, discussion)
        due, unanswered = due_comments(discussion, client, pull)
        intent, issues = intent_of(pull, client, mask)
        tickets = tickets_of(pull, client, mask, options.intent) if options.models else ()
        # Only a model's finding can be corroborated.
        reads_jobs = options.models and not options.dry_run
        of_jobs, unread = read_failed_jobs(client, pull, root, target.range) if reads_jobs else ([], [])
    return root, replace(
        options,
        target=target,
        pull=_origin_of(pull, mask),
        intent="\n\n".join(filter(None, [intent, options.intent])),
        tickets=(*tickets, *issues),
        seeks_tickets=False,
        is_published=True,
        pull_comments=_comments_by_path(discussion.by_people(ref.forge), mask),
        questions=tuple(questions_among(due, discussion, entries, mask)),
        withdrawals=tuple(withdrawals_in(discussion, entries)),
        warnings=(*ignored, *unanswered, *unread),
        tool_results=(*options.tool_results, *of_jobs),
        ledger=str(path),
        may_write_ledger=True,
        store_root=str(local.root) if local and not pull.is_from_fork else None,
        clone=str(local.root) if local else None,
        prove=options.prove and options.prove._replace(project=str(local.root) if local else None),
        against=options.against and str(root / _path_in_repository(Path(options.against), local, folder)),
    )


def fetch_target(folder: Path, name: str, target: Target, on_wait: OnWait) -> tuple[Path, Target]:
    """For `context --pr`: the clone and the commits, with no comments and no ledger."""
    ref, local, address = _locate_with_clone(name, enclosing_clone(folder))
    with closing(ref.repo.site.connect(on_wait)) as client:
        return _fetch(client, ref, local, address, target)[1:]


def _locate_with_clone(name: str, enclosing: Repository | None) -> tuple[PullRef, Repository | None, str | None]:
    """The pull request. If the user is in a clone of its repository, also that clone and its remote's address."""
    ref = locate_pull(name, remotes := remotes_of(enclosing))
    remote = next((remote for remote, url in remotes.items() if is_clone_of({remote: url}, ref.repo)), None)
    if not (enclosing and remote):
        return ref, None, None
    address = enclosing.git.text("ls-remote", "--get-url", "--", remote)
    return ref, enclosing, address if ":" in address else str(enclosing.root / address)


def _fetch(
    client: ForgeClient, ref: PullRef, local: Repository | None, address: str | None, target: Target
) -> tuple[Pull, Path, Target]:
    """The user's remote comes first, as their own keys and helpers are set up for it."""
    clone = CachedClone.of(ref.repo, local)

    def attempt() -> tuple[Pull, Path, Target]:
        pull = client.pull(ref)
        addresses = dict.fromkeys(filter(None, [address, pull.clone_url]))
        root, base = clone.fetch(pull, [Remote.at(url, client, ref.repo) for url in addresses])
        return pull, root, replace(target, range=f"{base}...{pull.head}", label=str(ref))

    for pause in _PAUSES:
        try:
            return attempt()
        except HeadNotServedError:
            waiting.pause(pause)
    return attempt()


def _ledger_for(options: ReviewOptions, run: Run, usual: Path) -> Path:
    """To be sent, a review needs a ledger. One that must not be written gets a copy in the run's folder."""
    path = Path(options.ledger) if options.ledger else usual
    if options.may_write_ledger and not options.dry_run:
        return path
    store(run.folder / LEDGER_FILE, encode_ledger(read_ledger(path)).decode())
    return run.folder / LEDGER_FILE


def _path_in_repository(spec: Path, local: Repository | None, folder: Path) -> Path:
    """Outside a clone, `--against` names a path of the pull request's repository."""
    root, place = (local.root if local else folder).resolve(), spec.parent.resolve() / spec.name
    if not place.is_relative_to(root):
        raise InputError(f"--against takes a file of the pull request's repository, and {spec} is outside it")
    return place.relative_to(root)


def _origin_of(pull: Pull, mask: Masker) -> PullOrigin:
    (_, owner, name), number = pull.ref
    title, branch, base_branch = map(mask, (pull.title, pull.branch, pull.base_branch))
    merge_commit = None if pull.is_open else pull.merge_commit
    return PullOrigin(
        pull.ref.url, owner, name, number, title, branch, base_branch, merge_commit, pull.ref.forge.pull_sign
    )


def _comments_by_path(comments: Iterable[PullComment], mask: Masker) -> dict[str, str]:
    """The latest comments by the path that they are on. Those of the conversation are under the empty path."""
    by_path = defaultdict(list)
    for comment in comments:
        if not has_command(comment.body) and (text := visible_text(comment.body, mask, 1_000)):
            by_path[comment.path or ""].append(f"{comment.author}: {text}")
    return {path: "\n\n".join(texts[-_MOST_COMMENTS:]) for path, texts in by_path.items()}
