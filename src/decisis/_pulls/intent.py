"""What a pull request is meant to do: its own words, and those of the issues and tickets that it names."""

import re

from decisis._core.masking.masker import Masker, masked_name
from decisis._core.text import clip, without_html_comments
from decisis._forges.protocol import ForgeClient, ForgeError, Pull
from decisis._tickets.keys import mentions_in, mentions_in_branch
from decisis._tickets.reading import MOST_READ, read_tickets
from decisis._tickets.sites import ticket_sites
from decisis._tickets.ticket import Ticket

_MOST_NAMED = 50
_LEADS_TO_AN_ISSUE = r"(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?|implements?|refs?|see|issue)"


def intent_of(pull: Pull, client: ForgeClient, mask: Masker) -> tuple[str, list[Ticket]]:
    """With what became of each linked issue."""
    repo, parts, issues = pull.ref.repo, [mask(pull.title), visible_text(pull.body, mask, 10_000)], []
    for place, (number, is_certain) in enumerate(_linked_issues(pull)[:_MOST_NAMED]):
        problem: str | None = None
        try:
            if place >= MOST_READ:
                problem = f"at most {MOST_READ} are read"
            elif issue := client.issue(repo, number):
                parts.append(f"Linked issue #{number}: {mask(issue.title)}\n{visible_text(issue.body, mask, 4_000)}")
            else:
                problem = "there is no such issue, or it is not open to all who see the change"
        except ForgeError as error:
            problem, is_certain = mask(str(error)).rstrip("."), True
        url = f"{repo.url}/{repo.site.forge.issue_paths[0]}/{number}"
        issues.append(Ticket(f"#{number}", "", url, problem, is_certain or not problem))
    return "\n\n".join(filter(None, parts)), issues


def tickets_of(pull: Pull, client: ForgeClient, mask: Masker, context: str) -> tuple[Ticket, ...]:
    """Anyone can open a pull request and name a key, and its findings are posted."""
    if not (sites := ticket_sites()):
        return ()

    def doubt() -> str:
        try:
            return "" if client.may_write(pull.ref.repo, pull.author) else "the author has no write access"
        except ForgeError as error:
            return f"the forge did not tell whether the author has write access: {error}"

    # A bot's description quotes what strangers wrote, such as a dependency's release notes.
    body = "" if pull.is_by_bot else without_html_comments(pull.body)
    mentions = [*mentions_in(mask(pull.title)), *mentions_in_branch(masked_name(pull.branch))]
    mentions += mentions_in(mask(f"{body}\n{context}"))
    return read_tickets(sites, mentions, mask, doubt)


def _linked_issues(pull: Pull) -> list[tuple[int, bool]]:
    """Each with whether it is surely meant as one, and those first: "our #1 complaint" is not.

    Of this repository only: another's issue may be private, and a finding could repeat it in public.
    """
    repo, text = pull.ref.repo, f"{pull.title}\n{without_html_comments(pull.body)}"
    links = "|".join(re.escape(f"{repo.url}/{path}/") for path in repo.site.forge.issue_paths)
    sure = rf"{links}|(?<![\w/&]){re.escape(repo.full_name)}#|\b{_LEADS_TO_AN_ISSUE}:? +#"
    found = [
        (int(number), is_certain)
        for before, is_certain in ((sure, True), (r"(?<![\w/&])#", False))
        for number in re.findall(rf"(?:{before})([1-9]\d{{0,8}})\b", text, re.I)
    ]
    certain = {number for number, is_certain in found if is_certain}
    numbers = dict.fromkeys(number for number, _ in found if f"{repo.full_name}#{number}" != str(pull.ref))
    return [(number, number in certain) for number in numbers]


def visible_text(text: str, mask: Masker, limit: int) -> str:
    """A model gets no text that people cannot see. It is masked before it is cut, as half a secret has no shape."""
    return clip(mask(without_html_comments(text)).strip(), limit)
