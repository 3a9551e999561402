"""Where a comment on a pull request is, as a proposal cites it."""

from decisis._core.masking.masker import masked
from decisis._forges.protocol import PullComment, PullRef
from decisis._forges.sites import forge_of_pull
from decisis._knowledge.store.sources import ItemSource


def place_of(comment: PullComment, ref: PullRef) -> tuple[int, str, str]:
    """The number, the URL and the path, masked. A link that leads elsewhere is not kept."""
    url = comment.url if comment.url.startswith(f"{ref.url}#") else ref.url
    return ref.number, masked(url), masked(comment.path or "")


def source_at(number: int, url: str) -> ItemSource:
    return ItemSource("pr", f"{forge_of_pull(url).pull_sign}{number}", url=url)
