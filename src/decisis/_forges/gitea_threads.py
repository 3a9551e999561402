"""Which of Gitea's comments on code belong together. It records no parent, only a review and a place."""

from collections.abc import Iterable, Iterator

from decisis._forges.protocol import Comment
from decisis._forges.shapes import CommentData, ReviewData

MARKER = "<!-- decisis"
"""How the hidden markers in our own comments begin."""


class CodeComment(CommentData):
    path: str
    position: int = 0
    """The line of the head when the comment was made. A push does not move it."""
    original_position: int = 0
    """Instead, the line of the base, for a comment on a removed line."""

    @property
    def place(self) -> tuple[str, int]:
        return self.path, self.position or -self.original_position


def threaded(comments: Iterable[tuple[ReviewData, CodeComment]]) -> Iterator[Comment]:
    """A reply in the browser joins the review that it answers. One by the API is a new review at the same place."""
    by_review: dict[tuple[int, tuple[str, int]], CodeComment] = {}
    latest: dict[tuple[str, int], CodeComment] = {}
    for review, comment in sorted(comments, key=lambda pair: pair[1].id):
        if (key := (review.id, comment.place)) not in by_review:
            if comment.place not in latest or _is_new_remark(review, comment, latest[comment.place]):
                latest[comment.place] = comment
            by_review[key] = latest[comment.place]
        yield comment.as_comment(comment.path, comment.position or None, str(by_review[key].id))


def _is_new_remark(review: ReviewData, comment: CodeComment, earlier: CodeComment) -> bool:
    """After a push, another finding can land on the line number of an old one."""
    return MARKER in comment.body or (bool(review.body) and comment.user.login == earlier.user.login)
