"""What `send` shows: the payload beforehand, and a receipt afterwards."""

from collections.abc import Iterator
from typing import Any

from decisis._core.text import count
from decisis._output.escape import markdown, span
from decisis._output.formats import Format, dumps, write_rows
from decisis._pulls.answers import NewAnswer
from decisis._pulls.bodies import SummaryRow
from decisis._pulls.discussion import without_marker
from decisis._pulls.draft import PostDraft
from decisis._pulls.outbox import Outbox
from decisis._pulls.send import SendResult
from decisis._repo.anchor import Anchor


def render_draft(draft: PostDraft, form: Format) -> str:
    return dumps(_payload(draft)) if form.name == "json" else preview(draft)


def render_receipt(sent: SendResult, form: Format) -> str:
    return write_rows(form, [f"{sent.draft.outbox.ref.url}: {what_was_posted(sent)}."], lambda: _receipt(sent))


def render_unsent(outbox: Outbox, form: Format) -> str:
    return write_rows(form, [], lambda: _json_header(outbox) | {"posted": False})


def _payload(draft: PostDraft) -> dict[str, Any]:
    review = draft.review and {
        "commit_id": draft.outbox.head,
        "event": "REQUEST_CHANGES" if draft.blocks else "COMMENT",
        "body": draft.review.body,
        "comments": [
            {"path": comment.path, "start_line": comment.start, "line": comment.end, "body": comment.body}
            for comment in draft.review.comments
        ],
    }
    return _json_header(draft.outbox) | {
        "answers": [_answer_json(answer) | {"body": answer.body} for answer in draft.answers],
        "review": review,
        "summary": draft.summary if draft.changes_summary else None,
        "lifts": [review.id for review in draft.to_lift],
        "resolves": [key for key, is_resolved in draft.threads.items() if is_resolved],
        "reopens": [key for key, is_resolved in draft.threads.items() if not is_resolved],
        "warnings": list(draft.warnings),
    }


def preview(draft: PostDraft) -> str:
    """Markdown, without the hidden markers."""
    return "\n\n".join(_preview_blocks(draft)) + "\n"


def _preview_blocks(draft: PostDraft) -> Iterator[str]:
    if draft.is_empty:
        yield f"Nothing new to post to {span(str(draft.outbox.ref))}."
    for answer in draft.answers:
        yield f"## An answer to {span(answer.to.author)}"
        yield without_marker(answer.body)
    if draft.review:
        event = "requests changes" if draft.blocks else "comments"
        yield f"## A review of {span(str(draft.outbox.ref))} that {event}"
        yield without_marker(draft.review.body)
        for comment in draft.review.comments:
            yield f"### On {span(str(Anchor(comment.path, comment.start, comment.end)))}"
            yield without_marker(comment.body)
    for key, is_resolved in draft.threads.items():
        yield f"The thread of {key} is {'resolved' if is_resolved else 'reopened'}."
    if draft.changes_summary:
        yield f"## The summary, {'edited in place' if draft.discussion.summary else 'as a comment'}"
        yield without_marker(draft.summary)
    if draft.to_lift:
        yield "The request for changes is lifted."
    yield from (f"Warning: {markdown(warning)}." for warning in draft.warnings)


def _receipt(sent: SendResult) -> dict[str, Any]:
    review = sent.review
    return _json_header(sent.draft.outbox) | {
        "posted": bool(review),
        "review_url": sent.url or None,
        "inline": review.inline_count if review else 0,
        "in_body": len(review.in_body) if review else 0,
        "blocks": sent.blocks,
        "summary": sent.summary,
        "lifted": sent.lifted,
        "answers": list(map(_answer_json, sent.answers.values())),
        "resolved": sent.resolved,
        "reopened": sent.reopened,
        "findings": [
            _row_json(finding.foremost) | {"key": finding.key, "places": [_row_json(row) for row in finding.places]}
            for finding in sent.draft.findings
        ],
        "warnings": sent.warnings,
        "failures": sent.failures,
    }


def _answer_json(answer: NewAnswer) -> dict[str, Any]:
    return {"key": answer.key or None, "to": answer.to.author}


def _row_json(row: SummaryRow) -> dict[str, Any]:
    return {"key": row.key, "state": row.state, "path": row.entry.anchor.path, "title": row.title}


def what_was_posted(sent: SendResult) -> str:
    done = [f"posted {count(len(sent.answers), 'answer')}"] if sent.answers else []
    if review := sent.review:
        where = f"{count(review.inline_count, 'finding')} inline and {len(review.in_body)} in its body"
        done.append(f"posted a review{' that requests changes' if sent.blocks else ''}, with {where}")
    threads = {"resolved": sent.resolved, "reopened": sent.reopened}
    done += (f"{verb} {count(number, 'thread')}" for verb, number in threads.items() if number)
    if sent.summary != "unchanged":
        done.append(f"{sent.summary} the summary")
    if sent.lifted:
        done.append("lifted the request for changes")
    return "; ".join(done) or "nothing new to post"


def _json_header(outbox: Outbox) -> dict[str, Any]:
    return {"schema": "decisis.send.v1", "run": outbox.run, "pull_request": outbox.ref.url, "head": outbox.head}
