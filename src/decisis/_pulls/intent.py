"""What a pull request is meant to do: its own words, and those of the issues that it links."""

import re
from contextlib import suppress

from decisis._core.masking.masker import Masker
from decisis._core.text import clip
from decisis._forges.protocol import ForgeClient, ForgeError, Pull

_MOST_ISSUES = 3
_HTML_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.S)


def intent_of(pull: Pull, client: ForgeClient, mask: Masker) -> str:
    parts = [mask(pull.title), visible_text(pull.body, mask, 10_000)]
    for number in _linked_issues(pull)[:_MOST_ISSUES]:
        with suppress(ForgeError):
            if issue := client.issue(pull.ref.repo, number):
                parts.append(f"Linked issue #{number}: {mask(issue.title)}\n{visible_text(issue.body, mask, 4_000)}")
    return "\n\n".join(filter(None, parts))


def _linked_issues(pull: Pull) -> list[int]:
    """Of this repository only: another's issue may be private, and a finding could repeat it in public."""
    repo = pull.ref.repo
    issues = "|".join(re.escape(f"{repo.url}/{path}/") for path in repo.site.forge.issue_paths)
    own = rf"(?:(?<![\w/&])(?:{re.escape(repo.full_name)})?#|{issues})"
    numbers = map(
        int, re.findall(rf"{own}([1-9]\d{{0,8}})\b", f"{pull.title}\n{_HTML_COMMENT.sub('', pull.body)}", re.I)
    )
    return [number for number in dict.fromkeys(numbers) if f"{repo.full_name}#{number}" != str(pull.ref)]


def visible_text(text: str, mask: Masker, limit: int) -> str:
    """A model gets no text that people cannot see. It is masked before it is cut, as half a secret has no shape."""
    return clip(mask(_HTML_COMMENT.sub("", text.replace("\r\n", "\n"))).strip(), limit)
