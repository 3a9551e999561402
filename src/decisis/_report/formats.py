"""Each format that needs no terminal, by its name."""

from collections.abc import Callable

from decisis._report.annotations import render_github, render_gitlab, render_rdjson
from decisis._report.jsonform import render_json
from decisis._report.markdown import render_markdown
from decisis._report.sarif import render_sarif
from decisis._review.result import Report


def _render_html(report: Report) -> str:
    from decisis._report.html.review import render_html  # It brings in rich, which the others do without.

    return render_html(report)


RENDERERS: dict[str, Callable[[Report], str]] = {
    "markdown": render_markdown,
    "html": _render_html,
    "json": render_json,
    "sarif": render_sarif,
    "rdjson": render_rdjson,
    "gitlab": render_gitlab,
    "github": render_github,
}
