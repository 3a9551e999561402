"""`decisis stats`."""

from pathlib import Path

import click

from decisis._cli.output import check_destination, hand_over, new_page


@click.command()
@click.option("--format", "form", type=click.Choice(["text", "html", "json"]), default="text")
@click.option("-o", "--output", metavar="FILE", help="Write the report here, not to stdout.")
def stats(form: str, output: str | None) -> None:
    """Findings and tokens over time, the knowledge that is used and unused, and the rules that get dismissed."""
    from decisis._inquiry import stats, stats_page, stats_report
    from decisis._report.jsonform import dumps

    check_destination(output)
    found = stats.stats(Path.cwd())
    if form == "text":
        hand_over(stats_report.as_text(found, new_page(output)), output)
    else:
        hand_over(dumps(stats_report.as_json(found)) if form == "json" else stats_page.render_html(found), output)
