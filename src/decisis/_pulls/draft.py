"""What to post, given a run and what the pull request already has. It writes nothing."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from decisis._core.masking.marks import MARK
from decisis._core.severity import Severity
from decisis._core.text import count, digest
from decisis._findings.finding import unnumbered_title
from decisis._findings.ledger.entry import Entry, Grade
from decisis._findings.ledger.ledger import Ledger
from decisis._forges.protocol import InlineComment, PullReview, ReviewState
from decisis._pulls import bodies
from decisis._pulls.answers import NewAnswer, PublicAnswer, model_answer, ready_answer
from decisis._pulls.bodies import NewFinding, SummaryFinding, SummaryRow
from decisis._pulls.discussion import Discussion
from decisis._pulls.outbox import Outbox, PublicFinding
from decisis._pulls.sync import Dismissal, Dismissals, posted_entries
from decisis._pulls.threads import DueComment
from decisis._review.report.findings import label
from decisis._run.status import RunStatus

_MOST_INLINE = 30
_REVIEWS_BEFORE_QUIET = 5


@dataclass(frozen=True)
class SendOptions:
    include: str = "confirmed"
    """Or the lowest severity that is posted, confirmed or not."""
    request_changes: bool = False

    def includes(self, finding: PublicFinding) -> bool:
        if self.include != "confirmed":
            return finding.severity.at_least(Severity(self.include))
        return finding.severity.at_least(Severity.SHOULD_FIX if finding.confirmed_by else Severity.MUST_FIX)


@dataclass(frozen=True)
class NewReview:
    body: str
    inline: tuple[NewFinding, ...]
    in_body: tuple[NewFinding, ...]
    comments: tuple[InlineComment, ...]
    """One for each of `inline`."""
    stored: int = 0
    """How many more of its findings are inline already, from an attempt that ended before the review."""

    @property
    def inline_count(self) -> int:
        return self.stored + len(self.inline)


@dataclass(frozen=True)
class PostDraft:
    """A send writes the `answers`, the `review`, the `threads` to resolve, the `summary`, and the blocks `to_lift`."""

    outbox: Outbox
    ledger: Ledger
    """In step with the discussion, by `sync_ledger`."""
    discussion: Discussion
    dismissals: Dismissals
    due: Sequence[DueComment]
    options: SendOptions
    misplaced: frozenset[PublicFinding]
    """The forge refused their lines, so they go in the body."""
    warnings: tuple[str, ...]
    """For the user to see before it is posted."""
    stuck: frozenset[str] = frozenset()
    """The keys of the `threads` that the forge would not change."""

    @cached_property
    def answers(self) -> list[NewAnswer]:
        """A question that was asked since the review waits for the next."""
        still_open = {row.key for row in self._earlier_rows if row.state == "open"}
        answers = []
        for due in self.due:
            if due.ready_answer:
                answers.append(ready_answer(due))
            elif answer := self._written.get(due.id):
                places = [key for key in self.discussion.places_of(due.key) if key in still_open]
                answers.append(model_answer(due, answer, self._keys_of(answer.withdrawal.entries), places))
        return answers

    @cached_property
    def _written(self) -> dict[str, PublicAnswer]:
        """The run's answers that are still due, by their questions' ids."""
        due = {each.id for each in self.due if not each.ready_answer}
        return {answer.to: answer for answer in self.outbox.answers if answer.to in due}

    @cached_property
    def _reinstated(self) -> dict[str, bool]:
        now = (f"{to} {key}" for to, entry in self.outbox.reinstated for key in self._keys_of([entry]))
        return self.discussion.summary_state("reinstated") | dict.fromkeys(now, True)

    @cached_property
    def _withdrawn(self) -> set[str]:
        """By an answer that is there, or is about to be."""
        earlier = {key for answer, key in self.discussion.withdrawals if f"{answer.to} {key}" not in self._reinstated}
        return earlier.union(*(self._keys_of(answer.withdrawal.entries) for answer in self._written.values()))

    def _keys_of(self, entries: Sequence[str]) -> list[str]:
        return [key for key, entry in self._posted.items() if entry.id in entries]

    @cached_property
    def review(self) -> NewReview | None:
        """The first is posted even with no finding, which answers the request for review."""
        is_first = not self.discussion.own_reviews
        # A block that a person has dismissed stays away until the next push.
        states = [review.state for review in self.discussion.own_reviews if review.state is not ReviewState.COMMENTED]
        was_dismissed = states[-1:] == [ReviewState.DISMISSED]
        is_same_head = self.discussion.has_summary_of(self.outbox.head)
        must_block_again = self.blocks and not self.discussion.blocking_reviews and not (was_dismissed and is_same_head)
        if not (self._to_post or is_first or must_block_again or self.discussion.left_without_review):
            return None
        places = self._to_post
        while not (review := self._review_if_it_fits(places, is_first=is_first)):
            places = places[: len(places) * 9 // 10]
        return review

    @property
    def _newly_posted(self) -> tuple[NewFinding, ...]:
        return (*self.review.inline, *self.review.in_body) if self.review else ()

    @property
    def blocks(self) -> bool:
        return self.options.request_changes and self._has_must_fix

    @property
    def to_lift(self) -> list[PullReview]:
        return [] if self._has_must_fix else self.discussion.blocking_reviews

    @cached_property
    def threads(self) -> dict[str, bool]:
        """The keys of the threads to resolve, or with False to reopen.

        That is done once, when a finding is settled or comes back. So what a person does to a thread then stands.
        """
        before = self.discussion.summary_state("resolved")
        changed = {key: is_settled for key, is_settled in self._is_settled.items() if is_settled != (key in before)}
        return {key: wanted for key, wanted in changed.items() if self.discussion.inline[key].is_resolved != wanted}

    @cached_property
    def _is_settled(self) -> dict[str, bool]:
        """For each finding whose thread can be resolved."""
        keys = {key for key, comment in self.discussion.inline.items() if comment.is_resolved is not None}
        return {finding.key: finding.foremost.state != "open" for finding in self.findings if finding.key in keys}

    @cached_property
    def findings(self) -> list[SummaryFinding]:
        """All that the pull request will have."""
        by_key = defaultdict(list)
        for row in self._earlier_rows:
            by_key[self.discussion.finding_of(row.key)].append(row)
        for new in self._newly_posted:
            records = (place.record for place in new.places)
            by_key[new.record.id] += (SummaryRow(each.id, "open", each, each.claim, each.grade) for each in records)
        return [SummaryFinding(key, rows) for key, rows in by_key.items()]

    @cached_property
    def summary(self) -> str:
        state: dict[str, object] = {
            "heads": dict.fromkeys(self._reviewed_heads, "earlier") | {self.outbox.head[:10]: "latest"},
            "fixed": {row.key: self._fixed_at(row.key) for row in self._earlier_rows if row.state == "fixed"},
            "dismissed": self._dismissed,
        }
        if self.outbox.status is RunStatus.CHECKS_ONLY:
            state["checks_only"] = True
        if self._reinstated:
            state["reinstated"] = self._reinstated
        if self.parts:
            state["parts"] = self.parts
        if resolved := [key for key, is_settled in self._is_settled.items() if is_settled != (key in self.stuck)]:
            state["resolved"] = dict.fromkeys(resolved, True)
        return bodies.summary_body(state, self.outbox.head, self.outbox.scope, self.findings, list(self._notes()))

    @property
    def parts(self) -> tuple[str, ...]:
        """Earlier partial reviews of this head stay listed, or two watchers with different filters would never end."""
        outbox, discussion = self.outbox, self.discussion
        if not outbox.part:
            return ()
        adds_a_model = discussion.is_checks_only and outbox.status is not RunStatus.CHECKS_ONLY
        if adds_a_model or not discussion.has_summary_of(outbox.head):
            return (outbox.part,)
        return discussion.parts and tuple(sorted({*discussion.parts, outbox.part}))

    @property
    def changes_summary(self) -> bool:
        old = self.discussion.summary
        return old is None or old.body.replace("\r\n", "\n").strip() != self.outbox.ref.forge.defused(self.summary)

    @property
    def is_empty(self) -> bool:
        return not (self.answers or self.review or self.threads or self.changes_summary or self.to_lift)

    @cached_property
    def _posted(self) -> dict[str, Entry]:
        return posted_entries(self.ledger, self.discussion)

    @cached_property
    def _reviewed_heads(self) -> set[str]:
        return {
            *self.discussion.summary_state("heads"),
            *(review.commit[:10] for review in self.discussion.own_reviews),
        }

    @property
    def _is_quiet(self) -> bool:
        return len(self._reviewed_heads - {self.outbox.head[:10]}) >= _REVIEWS_BEFORE_QUIET

    def _is_wanted(self, finding: PublicFinding) -> bool:
        """A long review has to end, but a late push can bring a regression as well as the first."""
        late_floor = Severity.SHOULD_FIX if finding.confirmed_by == "verifier" else Severity.MUST_FIX
        return self.options.includes(finding) and (not self._is_quiet or finding.severity.at_least(late_floor))

    @cached_property
    def _unposted(self) -> list[PublicFinding]:
        """What the user has rejected or deferred since the review stays out."""
        live = {entry.id for entry in self.ledger.entries if entry.disposition not in ("reject", "defer")}
        live -= {entry.id for entry in self._posted.values()}
        return [finding for finding in self.outbox.findings if finding.entry in live or finding.entry is None]

    @cached_property
    def _to_post(self) -> list[NewFinding]:
        """The gravest first, as what does not fit is cut from the end."""
        findings, taken = [], set(self.discussion.posted)
        for finding in sorted(self._unposted, key=lambda finding: -finding.severity.weight):
            if finding.entry and self._is_wanted(finding):
                entry = self.ledger.entry(finding.entry)
                key, title = _new_key(entry, taken), unnumbered_title(finding.title)
                record = entry.for_posting(key, title, finding.severity, has_detail=not finding.is_withheld)
                findings.append(NewFinding(finding, record))
                taken.add(record.id)
        return findings

    def _folded(self, places: Sequence[NewFinding]) -> Iterator[NewFinding]:
        """One comment for the places of a finding, at the first that can have one."""
        groups = defaultdict(list)
        for place in places:
            groups[place.finding.identity].append(place)
        for group in groups.values():
            first, *others = sorted(group, key=lambda place: not self._goes_inline(place.finding))
            listed = (other._replace(record=other.record.listed_under(first.record.id)) for other in others)
            yield first._replace(other_places=tuple(listed))

    def _review_if_it_fits(self, places: Sequence[NewFinding], *, is_first: bool) -> NewReview | None:
        """None if the body is too long even without explanations, which are dropped before any finding is."""
        findings = list(self._folded(places))
        left = self.discussion.left_without_review
        stored = [entry.grade.severity for entry in left if not entry.posted_with]
        inline = tuple(new for new in findings if self._goes_inline(new.finding))[: max(0, _MOST_INLINE - len(stored))]
        in_body = tuple(new for new in findings if new not in inline)
        severities = [*stored, *(new.finding.severity for new in findings)]
        opening = bodies.opening(self.outbox.head, self.outbox.scope, severities, is_first=is_first)
        records = [*left, *(place.record for new in (*inline, *in_body) for place in new.places)]
        comments = tuple(map(self._comment_on, inline))
        if any(
            len(comment.body) > bodies.LONGEST_BODY
            for comment, new in zip(comments, inline, strict=True)
            if new.other_places
        ):
            return None
        in_full, site = len(in_body), self.outbox.ref.repo.site
        while len(body := bodies.review_body(opening, records, in_body, site, in_full=in_full)) > bodies.LONGEST_BODY:
            if not in_full:
                # What is inline already cannot be left out.
                if places:
                    return None
                break
            in_full = in_full * 3 // 4
        return NewReview(body, inline, in_body, comments, len(stored))

    def _goes_inline(self, finding: PublicFinding) -> bool:
        # The forge knows no file by its masked name.
        has_place = finding.in_hunk and MARK not in finding.path and finding not in self.misplaced
        return has_place and finding.severity is Severity.MUST_FIX

    def _comment_on(self, new: NewFinding) -> InlineComment:
        body = bodies.inline_body(new, self.outbox.ref.repo.site)
        return InlineComment(new.finding.path, new.finding.start, new.finding.end, body, new.finding.removed_line)

    @cached_property
    def _earlier_rows(self) -> list[SummaryRow]:
        return [self._row(key, entry) for key, entry in self._posted.items()]

    @property
    def _has_must_fix(self) -> bool:
        """Whether one is open, posted or not."""
        is_open = any(row.state == "open" and row.grade is Grade.CRITICAL for row in self._earlier_rows)
        return is_open or any(finding.severity is Severity.MUST_FIX for finding in self._unposted)

    def _row(self, key: str, entry: Entry) -> SummaryRow:
        posted = self.discussion.posted[key].entry  # The ledger's own words may not be for the public.
        row = SummaryRow(key, "open", entry, posted.claim, posted.grade)
        if dismissal := self._dismissed.get(key):
            return row._replace(state="dismissed", note=f"by {dismissal.by}: {dismissal.reason}")
        if entry.dismissal:
            return row._replace(
                state="dismissed", note=f"in the repository: {Dismissal.of('', entry.disposition_note).reason}"
            )
        if entry.is_fixed:
            return row._replace(state="fixed", note=f"by `{self._fixed_at(key)}`")
        if key in self._withdrawn:
            return row._replace(state="withdrawn", note="after an objection")
        if finding := next((finding for finding in self.outbox.findings if finding.entry == entry.id), None):
            return row._replace(title=unnumbered_title(finding.title), grade=Grade.of(finding.severity))
        reason, has_lapsed = self.outbox.unraised.get(entry.id, ("it was not seen to be fixed", False))
        if has_lapsed:
            return row._replace(state="lapsed", note=f"({reason})")
        return row._replace(note=f"(not raised again; {reason})")

    @cached_property
    def _dismissed(self) -> dict[str, Dismissal]:
        """To send one's own rejection of a posted finding is to dismiss it. A file in the store can be taken back."""
        rejected = ((key, entry) for key, entry in self._posted.items() if entry.is_rejected and not entry.dismissal)
        own = {key: Dismissal.of(self.discussion.me, entry.disposition_note) for key, entry in rejected}
        return own | self.dismissals.accepted

    def _fixed_at(self, key: str) -> str:
        return str(self.discussion.summary_state("fixed").get(key) or self.outbox.head[:10])

    def _notes(self) -> Iterator[str]:
        posted = {place.finding for new in self._newly_posted for place in new.places}
        left = Counter({place.identity: place.severity for place in self._unposted if place not in posted}.values())
        parts = [f"{number} {label(severity)}" for severity, number in left.items()]
        parts += [f"{self.outbox.local_only} less certain"] if self.outbox.local_only else []
        if parts:
            after = f" After {count(_REVIEWS_BEFORE_QUIET, 'review')}, lesser findings are held back."
            quiet = after if self._is_quiet else ""
            yield f"In the run's report and not posted: {', '.join(parts)}.{quiet}"
        yield from (f"Note: {message}." for message in list(dict.fromkeys(self.dismissals.ignored))[-5:])


def _new_key(entry: Entry, taken: set[str]) -> str:
    """What the finding is called on the pull request, where the ids of one ledger would mean nothing."""
    code = entry.code
    keys = (f"D-{digest(entry.anchor.path, code.rule, code.code, entry.claim, str(n))[:6]}" for n in range(10**6))
    return next(key for key in keys if key not in taken)
