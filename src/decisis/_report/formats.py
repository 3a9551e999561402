"""Each format that needs no terminal, by its name."""

from collections.abc import Callable

from decisis._report.annotations import render_github, render_gitlab, render_rdjson
from decisis._report.jsonform import render_json
from decisis._report.markdown import render_markdown
from decisis._report.sarif import render_sarif
from decisis._review.result import Report

RENDERERS: dict[str, Callable[[Report], str]] = {
    "markdown": render_markdown,
    "json": render_json,
    "sarif": render_sarif,
    "rdjson": render_rdjson,
    "gitlab": render_gitlab,
    "github": render_github,
}
