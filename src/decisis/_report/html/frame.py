"""What every page has: its policy, its style and script, the headline, the filters and the way around."""

from base64 import b64encode
from collections.abc import Sequence
from hashlib import sha256
from importlib.resources import files
from typing import Literal, NamedTuple

from decisis._report.html.markup import Content, Markup, el, prose

Tone = Literal["bad", "warn", "good", "plain"]
_KEYS = {
    "j k": "Next or previous finding",
    "n p": "Next or previous file or section",
    "/": "Filter by text",
    "Esc": "Clear the filters",
    "e": "Unfold or fold everything",
    "t": "Light or dark",
    "?": "This help",
}


class Part(NamedTuple):
    title: str
    body: Content
    number: int | None = None


class Choice(NamedTuple):
    """A filter's button. It picks the items whose `data-FACET` is `value`."""

    facet: str
    value: str
    label: str
    number: int


def page(
    command: str,
    headline: str,
    tone: Tone,
    parts: Sequence[Part | None],
    *,
    note: str = "",
    choices: Sequence[Choice] = (),
    index: Content = None,
) -> str:
    style, script = (files(__package__).joinpath(name).read_text("utf-8") for name in ("page.css", "page.js"))
    policy = (
        f"default-src 'none'; style-src '{_hash(style)}'; script-src '{_hash(script)}'; "
        "base-uri 'none'; form-action 'none'"
    )
    head = el(
        "head",
        el("meta", charset="utf-8"),
        el("meta", http_equiv="Content-Security-Policy", content=policy),
        el("meta", name="viewport", content="width=device-width, initial-scale=1"),
        el("title", f"{headline.replace('`', '')} · decisis {command}"),
        el("style", Markup(style)),
    )
    shown = {f"part-{n}": part for n, part in enumerate(filter(None, parts), 1)}
    sections = [el("section", el("h2", _title(part), id=key), part.body) for key, part in shown.items()]
    links = [el("li", el("a", _title(part), href=f"#{key}")) for key, part in shown.items()]
    body = el(
        "body",
        el(
            f"header.{tone}",
            el("h1", prose(headline)),
            el("p", prose(note)) if note else None,
            el("p.brand", el("b", "decisis"), f" {command}"),
        ),
        _toolbar(choices),
        el("div.layout", el("nav", index, el("ul.contents", links), aria_label="Contents"), el("main", sections)),
        _help(),
        el("script", Markup(script)),
    )
    return f"<!doctype html>\n{el('html', head, body, lang='en').source}\n"


def _hash(text: str) -> str:
    return f"sha256-{b64encode(sha256(text.encode()).digest()).decode()}"


def _title(part: Part) -> Content:
    return [part.title, None if part.number is None else [" ", el("span.count", f"{part.number:,}")]]


def _toolbar(choices: Sequence[Choice]) -> Markup:
    """Hidden until the script has run, as none of it works without."""
    groups = [
        el("div.facet", [_button(each) for each in choices if each.facet == facet], role="group", aria_label=facet)
        for facet in dict.fromkeys(each.facet for each in choices)
    ]
    return el(
        "div.toolbar",
        el("input", type="search", id="search", placeholder="Filter by text", aria_label="Filter by text"),
        groups,
        el("span", id="shown", role="status"),
        el("div.facet", el("button", "Dark", id="theme", aria_pressed="false"), el("button", "Keys", id="keys")),
        hidden=True,
    )


def _button(choice: Choice) -> Markup:
    label: Content = [f"{choice.label} ", el("span.count", f"{choice.number:,}")]
    return el("button", label, data_facet=choice.facet, value=choice.value, aria_pressed="false")


def _help() -> Markup:
    rows = [(el("dt", [el("kbd", key) for key in keys.split()]), el("dd", does)) for keys, does in _KEYS.items()]
    return el("dialog", el("h2", "Keys"), el("dl", rows), el("button", "Close"), id="help", aria_label="Keys")
