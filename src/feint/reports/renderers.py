"""A document in each medium. In all of them, users' text stays text: it is never markup, a link or a control code."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from jinja2 import Environment, FileSystemBytecodeCache, PackageLoader, StrictUndefined
from markupsafe import Markup, escape
from rich import box
from rich.console import Console
from rich.table import Table as Grid

from feint.errors import printable
from feint.reports.document import Chart, Document, Figure, Finding, Pair, Step, Table, capitalised, sentence

FINDINGS_IN_FULL = 3
LONGEST_TEXT = 300  # Markdown cuts an example's text here.
WIDTH, HEIGHT = 520, 250  # Those of a chart's SVG.
LEFT, RIGHT, TOP, BOTTOM = 46, 16, 12, 42  # These margins leave room for the axes' labels.
# Markdown and GitHub make formatting, a link, a mention, an emoji or a table cell of a word with any of these.
_MARKDOWN_SIGNS = re.compile(r"[\\`*_\[\]<>|#@&~$]|://|www\.|:\w+:|GH-\d", re.IGNORECASE)
_console = Console(markup=False, highlight=False, emoji=False)


def _short_tables(document: Document, meanings: bool = False) -> Iterator[tuple[Table, list[str]]]:
    """The figures and sections as the tables that a medium other than the page shows, each with any lines under it."""
    if figures := document.figures:
        rows = [(one.name, one.value, one.interval, one.meaning)[: 3 + meanings] for one in figures]
        yield Table("", "", ("", "value", "95% interval", "meaning")[: 3 + meanings], rows), []
    for table in document.sections:
        if isinstance(table, Table) and (shown := table.rows[: table.brief]):
            more, legend = len(table.rows) - len(shown), table.meaning.splitlines() if table.findings else []
            yield replace(table, rows=shown), [f"And {more:,} more."] * bool(more) + legend


def _told(*sections: Table | Chart) -> Iterator[tuple[int, Finding]]:
    """The findings that are told in full, each with its number."""
    for table in sections:
        if isinstance(table, Table):
            yield from ((place, one) for place, one in enumerate(table.findings[:FINDINGS_IN_FULL], 1) if one.is_told)


def _pairs(document: Document) -> list[Pair]:
    return document.pairs or [pair for _, finding in _told(*document.sections) for pair in finding.pairs[:1]]


def _steps(document: Document) -> list[Step]:
    """The steps that make sense away from the page. Those with a command come last, where a terminal shows them."""
    return sorted((step for step in document.steps if not step.link), key=lambda step: bool(step.command))


def print_lines(*lines: str, style: str | None = None) -> None:
    for line in lines:
        _console.print(printable(line), style=style, soft_wrap=True)


def print_rule(title: str) -> None:
    _console.rule(title)


def print_document(document: Document) -> None:
    print_lines(document.title, style="bold")
    print_lines(*document.scope)
    if document.headline:
        print_lines("", sentence(document.headline), style="bold red" if document.tone == "bad" else "bold")
    told_below = {detail for _, finding in _told(*document.sections) for detail in finding.details}
    print_lines(*(detail for detail in document.details if detail not in told_below))
    for table, lines in _short_tables(document):
        grid = Grid(*map(printable, table.headings), box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for index, column in enumerate(grid.columns):
            column.justify = "right" if index else "left"
            column.overflow = "fold"
        for row in table.rows:
            grid.add_row(*map(printable, row))
        print_lines("", *filter(None, [table.title]), style="bold")
        _console.print(grid)
        print_lines(*lines)
        for place, finding in _told(table):
            print_lines("", f"{place}. {finding.title}", style="bold")
            lines, excerpts = list(finding.details), [pair.excerpt for pair in finding.pairs if pair.excerpt]
            for text, answer, changed_text, changed_answer, unseen in excerpts:
                lines += [f"  {text}  [{answer}]", f"→ {changed_text}  [{changed_answer}] {unseen}".rstrip()]
            print_lines(*("   " + line.replace("\n", " ↵ ") for line in lines))
    print_lines("", *document.notes)
    print_lines(*(f"warning: {warning}" for warning in document.warnings), style="yellow")
    print_lines(*(f"{name}: {path}" for name, path in document.files.items()))
    if verdict := document.verdict:
        print_lines(verdict[0], style="bold red" if verdict[1] == "bad" else "bold")
    for step in _steps(document):
        print_lines("", f"Next: {step.advice}")
        print_lines(*[f"  {step.command}"] * bool(step.command), style="bold")


def _fence(text: str, least: int) -> str:
    return "`" * max(least, 1 + max(map(len, re.findall(r"`+", text)), default=0))


def _code(value: object, longest: int | None = None) -> str:
    """A code span, in which Markdown makes nothing of the text. Only a bar would still end a table's cell."""
    text = printable(" ".join(str(value).split())).replace("|", "∣")
    text = f"{text[:longest]}…" if longest and len(text) > longest else text
    return f"{_fence(text, 1)} {text} {_fence(text, 1)}"


def _prose(value: object) -> str:
    """A sentence that may quote the user's text. Each word that could mean something to Markdown becomes code."""
    return " ".join(_code(word) if _MARKDOWN_SIGNS.search(word) else word for word in printable(value).split())


def _markdown_table(headings: Sequence[str], rows: Iterable[Iterable[str]]) -> str:
    lines = ([_prose(capitalised(heading)) for heading in headings], ["---"] * len(headings), *rows)
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def markdown(document: Document) -> str:
    """For a pull request."""
    parts = [f"### Feint: {_prose(document.title)}", f"**{_prose(sentence(document.headline))}**"]
    parts += [_prose(" ".join(lines)) for lines in (document.details, document.scope)]
    parts += [f"**{_prose(document.verdict[0])}**"] if document.verdict else []
    parts += [f"> Warning: {_prose(warning)}" for warning in document.warnings]
    for table, lines in _short_tables(document):
        parts += [f"**{_prose(table.title)}**"] * bool(table.title)
        parts.append(_markdown_table(table.headings, (map(_prose, row) for row in table.rows)))
        parts.append(_prose(" ".join(lines)))
    if excerpts := [pair.excerpt for pair in _pairs(document) if pair.excerpt]:
        rows = (
            (f"{one.answer} → {one.changed_answer}", one.text, f"{one.changed_text} {one.unseen}") for one in excerpts
        )
        cells = ([_code(cell, LONGEST_TEXT) for cell in row] for row in rows)
        parts.append(_markdown_table(("output", "input", "change"), cells))
    parts.append("\n".join(f"- {_prose(note)}" for note in document.notes))
    for advice, command, _ in _steps(document):
        parts.append(f"Next: {_prose(advice)}")
        parts += [f"{_fence(command, 3)}console\n{printable(command)}\n{_fence(command, 3)}"] * bool(command)
    return "\n\n".join(filter(None, parts)) + "\n"


def _plotted(chart: Chart) -> dict[str, Any]:
    """A chart in the SVG's own coordinates: each line has a name and points, and each tick a place and a label."""
    last_x = max(2, *(x for points in chart.series.values() for x, _ in points))
    values = [y for points in chart.series.values() for _, y in points]
    low, high = (0.0, 1.0) if chart.shares else (min(0.0, *values), max(1e-9, *values))

    def x_pixel(x: float) -> float:
        fraction = math.log(x) / math.log(last_x) if chart.log else (x - 1) / (last_x - 1)
        return round(LEFT + fraction * (WIDTH - LEFT - RIGHT), 1)

    def y_pixel(y: float) -> float:
        return round(HEIGHT - BOTTOM - (y - low) / (high - low) * (HEIGHT - TOP - BOTTOM), 1)

    log_ticks = [step * 10**power for power in range(7) for step in (1, 3)]
    x_ticks = log_ticks if chart.log else range(1, int(last_x) + 1, math.ceil(last_x / 10))
    y_ticks = [low + (high - low) * step / 4 for step in range(5)]
    return {
        "lines": [(name, [(x_pixel(x), y_pixel(y)) for x, y in points]) for name, points in chart.series.items()],
        "x_ticks": [(x_pixel(x), f"{x:,}") for x in x_ticks if x <= last_x],
        "y_ticks": [(y_pixel(y), f"{y:.0%}" if chart.shares else f"{y:.2f}") for y in y_ticks],
    }


def _breakable(name: object) -> Markup:
    """A long name such as `lost_or_stolen_phone` may wrap between its words, and so need not break inside one."""
    return Markup(str(escape(name)).replace("_", "_<wbr>").replace("/", "/<wbr>"))


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("feint.reports"),
        bytecode_cache=FileSystemBytecodeCache(),  # Compiling the page would be a fifth of a short run.
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"breakable": _breakable, "capitalised": capitalised, "plotted": _plotted}
    for kind in (Figure, Table, Chart):
        environment.tests[kind.__name__] = lambda value, kind=kind: isinstance(value, kind)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment


def page(document: Document) -> str:
    """One file that needs no network."""
    return _templates().get_template("page.html").render(document=document)


def notebook_html(document: Document) -> str:
    """A notebook's cell, which has no script."""
    tables = _short_tables(document, meanings=True)
    template = _templates().get_template("notebook.html")
    return template.render(document=document, tables=tables, pairs=_pairs(document), steps=_steps(document))
