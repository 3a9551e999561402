"""The report for a terminal."""

import io
import re
from dataclasses import dataclass, field

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from decisis._core import inert
from decisis._core.finding import Finding, Severity
from decisis._report import remarks, wording
from decisis._review.result import Report, RunStatus

_COLOURS = {
    Severity.MUST_FIX: "red",
    Severity.SHOULD_FIX: "yellow",
    Severity.MINOR: "blue",
    Severity.NIT: "blue",
    Severity.NOTE: "magenta",
}
_HEADLINES = {RunStatus.INCOMPLETE: "bold red", RunStatus.WAITING: "bold yellow"}
_RELEVANCE = {"HIGH": "bold green", "MED": "green", "LOW": "dim"}


def render_text(report: Report, *, width: int = 100, colour: bool = False) -> str:
    page, output = _Page(width, colour), io.StringIO()
    page.report(report)
    console = Console(file=output, force_terminal=colour, color_system="standard" if colour else None)
    console.print(Text("\n").join(page.lines), soft_wrap=True)
    return re.sub(r" +$", "", output.getvalue(), flags=re.MULTILINE).rstrip("\n") + "\n"


@dataclass(frozen=True)
class _Page:
    width: int
    colour: bool
    lines: list[Text] = field(default_factory=list)

    def report(self, report: Report) -> None:
        self._row("", self._prose(wording.headline(report), _HEADLINES.get(report.status, "bold")))
        self._sections(wording.urgent_sections(report))
        for finding in report.findings[: wording.MOST_FINDINGS]:
            self._finding(finding)
        self._paragraph(wording.more_findings(report))
        self._knowledge(report)
        self._sections(wording.closing_sections(report))
        self._paragraph(wording.next_step(report), "dim")

    def _finding(self, finding: Finding) -> None:
        colour = _COLOURS[finding.severity]
        self._gap()
        self._row(Text(f"● {remarks.label(finding.severity)}  ", f"bold {colour}"), self._prose(finding.title, "bold"))
        self._row(
            "  ",
            Text.assemble(
                (inert.line(str(finding.anchor)), "underline"), ("  " + inert.line(remarks.footnote(finding)), "dim")
            ),
        )
        self._code([(number, text, colour) for number, text in remarks.code_rows(finding)])
        for label, text in remarks.explanation(finding):
            self._labelled(label, text)
        if citation := finding.citation:
            self._labelled("Rule", f"“{remarks.quoted(citation.quote)}”", "italic")
            self._row(" " * 8, Text(inert.line(f"{citation.source}:{citation.line} · {citation.level}"), "dim"))
        self._labelled("Fix", finding.suggestion)
        if finding.replacement is not None:
            self._code([("+", text, "green") for text in finding.replacement.split("\n")], spaced=False)

    def _code(self, rows: list[tuple[str, str, str]], *, spaced: bool = True) -> None:
        texts = [inert.plain(text).expandtabs(4) for _, text, _ in rows]
        margin = min((len(text) - len(text.lstrip()) for text in texts if text.strip()), default=0)
        self._gap(wanted=spaced)
        for (number, _, style), text in zip(rows, texts, strict=True):
            self.lines.append(Text.assemble((f"{number:>6} │ ", "dim"), (text[margin:], style)))
        self._gap(wanted=spaced and bool(rows))

    def _knowledge(self, report: Report) -> None:
        if not report.knowledge:
            return
        quoted = wording.quoted_documents(report)
        self._paragraph("Knowledge that bears on this" if report.command == "review" else "", "bold")
        for document in report.knowledge:
            if document.path in quoted or document is report.knowledge[0]:
                self._gap(wanted=report.command != "review" or document is not report.knowledge[0])
            status = wording.standing(document)
            name = Text(inert.line(document.path)) + self._prose(status, "yellow", before=" ")
            self._row(Text(f"  {document.relevance:<6}", _RELEVANCE[document.relevance]), name)
            self._row(" " * 8, self._prose(document.reason, "dim"))
            if document.path in quoted:
                for excerpt in document.says:
                    self._row(
                        Text(f"{excerpt.line:>11} │ ", "dim"), self._prose(remarks.quoted(excerpt.text), "italic")
                    )
                if files := wording.bears_on(document, report):
                    self._row(" " * 8, self._prose(files, "dim"))

    def _sections(self, sections: list[wording.Section]) -> None:
        for section in sections:
            self._paragraph(section.title, "bold")
            for item in section.items:
                self._row("  · ", self._prose(item))

    def _paragraph(self, text: str, style: str = "") -> None:
        if text:
            self._gap()
            self._row("", self._prose(text, style))

    def _gap(self, *, wanted: bool = True) -> None:
        self.lines.extend([Text()] * wanted)

    def _labelled(self, label: str, text: str, style: str = "") -> None:
        self._row(Text(f"  {label:<6}", "bold"), self._prose(text, style))

    def _prose(self, text: str, style: str = "", before: str = "") -> Text:
        pieces = [
            (piece if self.colour or not is_code else f"`{piece}`", "cyan" * is_code)
            for piece, is_code in inert.code_spans(text)
        ]
        return Text.assemble(before * bool(pieces), *pieces, style=style)

    def _row(self, margin: Text | str, text: Text) -> None:
        """Wrapped under a hanging indent. A long path is never broken, so that it can be copied."""
        margin = Text(margin) if isinstance(margin, str) else margin
        room = max(20, self.width - margin.cell_len)
        for part in text.divide(_breaks(text.plain, room)):
            self.lines.append(Text.assemble(margin, part))
            margin = Text(" " * margin.cell_len)


def _breaks(text: str, room: int) -> list[int]:
    breaks, used = [], 0
    for word in re.finditer(r"\S+\s*", text):
        if used and used + cell_len(word[0].rstrip()) > room and not word[0].startswith("::"):
            breaks.append(word.start())
            used = 0
        used += cell_len(word[0])
    return breaks
