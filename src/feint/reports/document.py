"""A result as one document, which the terminal, the page, Markdown and the notebook all render.

A document holds only plain text. Any of it may quote the user's own, so each renderer escapes all of it. The
fixed words of figures, tables and charts are in `resources/reports.toml`.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any, Literal, NamedTuple, Self

from feint.languages.language import language
from feint.storage import shipped

Result = Mapping[str, Any]  # What a command prints with `--json`.
Tone = Literal["good", "bad", "unsure"]
Piece = tuple[str, str]  # Some text, and the CSS classes of the highlights that cover it.
Points = Sequence[Sequence[float]]
PAGE = "report.html"
STRAY_SHARE = 0.02
FINDINGS_IN_A_TABLE = 12
WORDING = shipped("reports.toml")


@dataclass(frozen=True)
class Figure:
    name: str
    value: str
    interval: str = ""
    meaning: str = ""
    fraction: str = ""  # The name of the fraction from which a page works this figure out anew when a pair is marked.
    shown_as: Literal["share", "score"] = "share"

    @classmethod
    def of(cls, result: Result, key: str, fraction: str = "") -> Self:
        """The figure that is stored under this key, with its interval."""
        told, value, bounds = WORDING["figures"][key], result[key], result.get(f"{key}_interval")
        meaning = told.get("meaning", "")
        if not result.get("labelled", True):
            meaning = told.get("unlabelled", meaning)
        if "digits" in told:
            return cls(told["name"], number(value, told["digits"]), _span(bounds, 1), meaning, fraction, "score")
        return cls(told["name"], percent(value), _span(bounds), meaning, fraction)

    def __str__(self) -> str:
        return f"{self.value} ({self.interval})" if self.interval else self.value


@dataclass(frozen=True)
class Table:
    title: str
    meaning: str
    headings: Sequence[str]
    rows: Sequence[Sequence[object]]  # A cell may be a `Figure`.
    brief: int | None = None  # Media other than the page show only so many of the first rows.
    findings: Sequence["Finding"] = ()  # Those that the rows stand for. The page shows them in the rows' place.


@dataclass(frozen=True)
class Chart:
    """Lines over an x that counts from 1. With `shares`, y runs from 0 to 100%; otherwise it fits the data."""

    title: str
    meaning: str
    x_title: str
    series: Mapping[str, Points]
    shares: bool = True
    log: bool = False


class Line(NamedTuple):
    title: str
    pieces: list[Piece]
    label: str = ""  # It stands in bold beside the title, as the class that a model gave to this text does.
    folded: bool = False  # The text is shown only when the user asks for it.
    can_be_copied: bool = False


class Excerpt(NamedTuple):
    """A failure in brief: what the model was given and what it said, and then the same after the change."""

    text: str
    answer: str
    changed_text: str
    changed_answer: str
    unseen: str = ""  # What the change is, if it cannot be seen.


@dataclass(frozen=True)
class Pair:
    """One example. Its `group` and `kinds` are what the page filters by."""

    id: str
    group: str | None
    kinds: list[str]
    note: str
    lines: list[Line]
    excerpt: Excerpt | None = None
    language: str = "en"  # A browser chooses fonts and line breaks by this code.


@dataclass(frozen=True)
class Finding:
    title: str
    description: str
    typical: Figure
    worst: Figure
    rates: tuple[float, float]  # The same two as numbers, for the bars.
    details: list[str]
    pairs: list[Pair]
    cause: str = ""
    seen: str = ""  # How many of the real rows are written so.
    group: str = ""  # That of its pairs in the page's list, if they are there.
    is_told: bool = True  # Other media than the page give its details too, if it is among the first.


class Step(NamedTuple):
    advice: str
    command: str = ""
    link: str = ""  # The address on the page of the examples that it speaks of. Other media leave such a step out.


@dataclass(frozen=True)
class Listing:
    """The page's list of examples."""

    title: str
    meaning: str
    grouped_by: str
    script_data: Mapping[str, Any]  # The pairs, and all that it takes to count the figures again under new marks.
    links: Sequence[Step] = ()  # Each one's advice is the text of a link to some of the pairs.


@dataclass
class Document:
    title: str
    headline: str = ""
    tone: Tone = "unsure"
    details: list[str] = field(default_factory=list)
    scope: list[str] = field(default_factory=list)  # What was measured, and on which rows.
    pages: dict[str, str] = field(default_factory=dict)  # The addresses of related pages, by the texts of their links.
    gate: Result | None = None
    warnings: Sequence[str] = ()
    steps: list[Step] = field(default_factory=list)
    figures: list[Figure] = field(default_factory=list)
    sections: list[Table | Chart] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    glossary: list[str] = field(default_factory=list)  # Only the page has room for these.
    pairs: list[Pair] = field(default_factory=list)  # A few, for the media that have no `listing`.
    listing: Listing | None = None
    files: dict[str, str] = field(default_factory=dict)  # What was written, by what it is.

    @classmethod
    def of(cls, title: str, result: Result) -> Self:
        """With what any result may have: a gate, warnings and a page."""
        files = {"report": f"{result['out']}/{PAGE}"} if result.get("out") else {}
        return cls(title, gate=result.get("gate"), warnings=result.get("warnings", ()), files=files)

    def add_table(self, name: str, rows: Iterable[Sequence[object]], more: Iterable[str] = (), **blanks: str) -> None:
        """The table of this name, with `more` headings after its own. One without rows is not shown."""
        told = WORDING["tables"][name]
        title, meaning = (told.get(part, "").format(**blanks) for part in ("title", "meaning"))
        headings = [*(heading.format(**blanks) for heading in told["headings"]), *more]
        self.sections.append(Table(title, meaning, headings, list(rows), told.get("brief")))

    def add_findings(self, title: str, legend: str, findings: list[Finding], headings: Sequence[str]) -> None:
        """The headings are for the title, the two figures, and then any `seen` and `cause`."""
        rows = [
            (f"{place}. {one.title}", one.typical, one.worst, *filter(None, [one.seen]), one.cause)[: len(headings)]
            for place, one in enumerate(findings, 1)
        ]
        self.sections.append(Table(title, legend, headings, rows, FINDINGS_IN_A_TABLE, findings))

    def add_chart(self, name: str, series: Mapping[str, Points]) -> None:
        self.sections.append(Chart(series=series, **WORDING["charts"][name]))

    def add_languages(self, result: Result) -> None:
        """Which languages the rows were taken to be in, unless that is English alone, and what cannot work in them."""
        if (codes := result["languages"]) and codes != ["en"]:
            named = (f"{_language_name(code)} ({code})" for code in codes)
            self.scope.append(f"{'Languages' if codes[1:] else 'Language'}: {', '.join(named)}.")
        names = defaultdict(list)
        for code, needs in result["not_tried"].items():
            for need in dict.fromkeys(needs.values()):
                names[", ".join(kind for kind in needs if needs[kind] == need), need].append(_language_name(code))
        self.notes += [
            f"Not tried in {', '.join(own)}: {kinds} (needs {need})." for (kinds, need), own in names.items()
        ]

    @property
    def verdict(self) -> tuple[str, Tone] | None:
        """What the gate said, if there was one."""
        if not self.gate:
            return None
        passed, needed = self.gate["passed"], self.gate.get("rows_needed")
        outcome = self.gate.get("verdict") or ("passed" if passed else "failed")
        reasons = [f"too few rows to tell; it would take about {needed:,}"] if needed else []
        told = ": ".join(filter(None, [f"Gate {outcome}", "; ".join([*self.gate["failures"], *reasons])]))
        return sentence(told), "bad" if not passed else "unsure" if outcome == "inconclusive" else "good"


def percent(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.1%}"


def number(value: float | None, digits: int = 1) -> str:
    return "n/a" if value is None else f"{value:,.{digits}f}"


def p_value(value: float | None) -> str:
    return "n/a" if value is None else "< 0.001" if value < 0.001 else f"{value:.3f}"


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'s' * (amount != 1)}"


def _span(bounds: Sequence[float] | None, scale: float = 100) -> str:
    return "" if bounds is None else f"{scale * bounds[0]:.1f} to {scale * bounds[1]:.1f}"


def noise_floor(result: Result, whose: str = "The model") -> list[str]:
    """What a run's `floor` means, where the model does not always give one text the same answer."""
    if not (floor := result.get("floor")):
        return []
    rate = f"{percent(floor['rate'])} ({_span(floor['interval'])})"
    return [
        f"{whose} varies by itself: asked the unchanged text again, it lost {floor['failures']:,} of "
        f"{count(floor['rows'], 'right answer')}. That floor is {rate}, and only what exceeds it counts."
    ]


def _language_name(code: str) -> str:
    return "English" if code == "en" else language(code).name


def splits(result: Result) -> Iterator[tuple[str, str, Result]]:
    """The ways in which the figures are split: each one's key, its heading, and its groups by their names.

    A few stray rows of another language make no table.
    """
    if result.get("by"):
        yield "by", result["by_column"], result["by"]
    groups = (result.get("by_language") or {}).items()
    large = {code: row for code, row in groups if row["examples"] >= STRAY_SHARE * result["examples"]}
    if len(large) > 1:
        yield "by_language", "language", large


def usage(result: Result) -> list[str]:
    """What a run sent to endpoints."""
    if not (used := result.get("usage")):
        return []
    return [f"It sent {used['queries']:,} queries in {_tokens(used, 'about ' * used['estimated'])}."]


def _tokens(used: Result, about: str) -> str:
    tokens = f"{about}{used['input_tokens']:,} tokens in and {used['output_tokens']:,} out"
    return f"{count(used['requests'], 'request')}, with {tokens}"


def estimate_document(estimate: Result) -> Document:
    """That of `--dry-run`."""
    queries, most = estimate["queries"], estimate["most_queries"]
    document = Document(f"dry run of {estimate['model']}", warnings=estimate["warnings"])
    document.headline = f"The run would take {'about' if queries < most else 'at most'} {queries:,} queries"
    document.details = [f"It takes fewer the more the model is fooled, and at most {most:,}."] * (queries < most)
    document.details += [f"That is {_tokens(estimate, 'about ')}."] if estimate["requests"] else []
    document.notes = ["Nothing was run, and nothing was written."]
    return document


def file_name(path: str) -> str:
    """A page is sent to other people, to whom the folders on this computer mean nothing."""
    return PurePath(path).name


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, this leaves the other letters as they are."""
    return text[:1].upper() + text[1:]


def sentence(text: str) -> str:
    return f"{capitalised(text).removesuffix('.')}."
