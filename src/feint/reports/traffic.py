"""What a scan observed in the real rows, and two scans side by side."""

from collections.abc import Iterator
from typing import Any

from feint.attacks.engine.records import Record
from feint.reports.document import (
    Document,
    Figure,
    Finding,
    Findings,
    Result,
    Step,
    Table,
    count,
    file_name,
    percent,
    report_file,
)
from feint.reports.pairs import brief, view_of

EXAMPLES_SHOWN, LINES_IN_BRIEF, FIGURES_IN_BRIEF = 2, 5, 12
LINES_NAMED = 3
SMALL = 0.005
IN_PLAIN_WORDS = {
    "misspelling": "misspellings",
    "accents": "accents that are left out",
    "script": "another script for the same word",
    "texting": "chat spelling",
    "capitals": "writing in capitals",
    "spacing": "missing or extra spaces",
    "markup": "markup, such as HTML",
    "disguise": "odd characters in words",
    "encoding": "garbled characters",
    "unicode": "other forms of the same characters",
    "greeting": "greetings",
    "sign-off": "closings, such as “Kind regards”",
    "signature": "signatures",
    "template": "template lines",
    "phrase": "recurring phrases",
}


def _plain(kind: str) -> str:
    return IN_PLAIN_WORDS.get(kind, kind)


def _rows(scan: Result) -> str:
    return "questions" if scan["task"] == "reading" else "messages"


def conclude_from_traffic(document: Document, scan: Result) -> None:
    """How bad it is today, why, and what that depends on."""
    observed, rows = scan["observed"], _rows(scan)
    affected, total = observed["affected"], observed["rows"]
    of_all = f" of the {observed['rows_in_data']:,}" * (total < observed["rows_in_data"])
    asked = f"{observed['asked']:,} of those" if observed["asked"] < observed["untidy"] else "each"
    method = (
        f"Of {total:,}{of_all} {rows} in {file_name(observed['source'])}, {observed['untidy']:,} hold something that "
        "is no part of their meaning, such as a misspelling or a signature."
    ) + f" The model was asked about {asked} twice: as it came, and tidied." * bool(observed["asked"])
    if not affected:
        is_doubtful = bool(observed["faults"] or scan["faults"] or scan.get("floor"))
        document.headline = f"None of these {rows} was seen to get another answer because of how it is written"
        document.tone = "unsure" if is_doubtful else "good"
        document.details = [method, *(f"That shows little: {fault}." for fault in observed["faults"])]
        return
    first = observed["kinds"][0]
    cause = f", {'most of them' if 2 * first['changed'] > affected else 'most often'} from {_plain(first['kind'])}"
    share = percent(affected) if affected >= 0.001 else f"{affected:.2%}"
    document.headline = f"About {share} of these {rows} get another answer because of how they are written"
    document.headline += cause * bool(first["changed"])
    document.tone = "bad" if affected >= SMALL else "unsure"
    low, high = observed["affected_interval"]
    document.details = [
        method,
        *_effects(observed),
        f"Of 10,000 such {rows}, expect {10_000 * low:,.0f} to {10_000 * high:,.0f} to get another answer. "
        "Whether to worry depends on what one wrong answer costs you.",
    ]


def tidy_note(scan: Result) -> list[str]:
    """What stands under a conclusion that the real rows do not lead."""
    observed = scan.get("observed")
    if not observed or not observed["looked_for"]:
        return []
    changed = percent(observed["affected"]) if observed["affected"] else "none"
    return [
        f"These rows are tidy, with next to nothing to observe: {changed} of them get another answer because of how "
        "they are written. So the findings say what could happen. To see what does, give real messages as --traffic."
    ]


def _effects(figures: Result) -> Iterator[str]:
    if figures["mended"] is not None:
        mended, broken = figures["mended"], figures["broken"]
        yield f"Of the changed ones that have a label, tidying made {mended:,} right and {broken:,} wrong."
        if broken > 2 * mended + 1:
            yield "So the model leans on what was taken out, and will do worse on a message that comes without it."


def traffic_sections(scan: Result) -> Iterator[Findings | Table]:
    observed, rows = scan["observed"], _rows(scan)
    if kinds := observed["kinds"]:
        legend = [f"Both figures are shares of all the {rows}. The model's answer stands in bold beside each text."]
        items = [_kind(kind, scan) for kind in kinds]
        yield Findings(f"What happens in these {rows} today", legend, items, ("kind", "get another answer", "have it"))
    lines = [(line["text"], percent(line["seen"])) for kind in kinds for line in kind["lines"]]
    meaning = f"They recur word for word across {rows}, so they were taken out."
    yield Table("Template lines", meaning, ("line", f"in {rows}"), lines, LINES_IN_BRIEF * (not observed["is_tidy"]))
    doubtful = [
        (one["text"], percent(one["seen"]), f"{one['changed_rows']} of {one['asked']}" if one["asked"] else "not tried")
        for one in observed["doubtful"]
    ]
    meaning = "These recur too, but may be what people ask for. They count only if --kinds names “phrase”."
    yield Table("Left in: doubtful phrases", meaning, ("phrase", f"in {rows}", "changed without it"), doubtful, 0)


def _kind(kind: Result, scan: Result) -> Finding:
    view = view_of(scan["task"])
    changed, asked = kind["changed_rows"], kind["asked"]
    told = f"Undoing it changed the answer for {changed:,} of {count(asked, _rows(scan)[:-1])} with it."
    lines = ", ".join(f"“{line['text']}”" for line in kind["lines"][:LINES_NAMED])
    records = [Record.from_json(example) for example in kind["examples"][:EXAMPLES_SHOWN]]
    return Finding(
        title=kind["kind"],
        description=_plain(kind["kind"]).capitalize() * (_plain(kind["kind"]) != f"{kind['kind']}s"),
        typical=Figure("get another answer", percent(kind["changed"]) if asked else "not asked"),
        worst=Figure("have it:", percent(kind["seen"])),
        rates=(kind["changed"], kind["seen"]),
        details=[
            told if asked else "The budget did not reach it.",
            *_effects(kind),
            *[f"Most often: {lines}."] * bool(lines),
        ],
        pairs=[brief(view.tidied(record)) for record in records],
        is_told=bool(changed) and not scan["observed"]["is_tidy"],
    )


def scans_document(both: Result) -> Document:
    a, b, gate = both["a"], both["b"], both["gate"]
    document = Document("two scans", gate=gate, files=report_file(both))
    document.scope = [
        f"{side} is {scan['model']} on {file_name((scan['observed'] or {}).get('source') or scan['data'])}."
        for side, scan in (("A", a), ("B", b))
    ]
    if grew := both["grew"]:
        document.headline, document.tone = f"{count(len(grew), 'figure')} surely got worse from A to B", "bad"
        document.steps = [Step("Open B's own report for examples of what grew, and for what to do about it.")]
    else:
        document.headline, document.tone = "No failure surely grew from A to B", "good" if gate["passed"] else "unsure"
    if kinds := both["new_kinds"]:
        document.details.append(f"B's rows hold more of: {'; '.join(map(_plain, kinds))}.")
    document.warnings = [f"{side.upper()}: {warning}" for side in "ab" for warning in both[side]["warnings"]]
    document.sections += growth_tables(both)
    lines = [(line["text"], percent(line["seen"])) for line in both["new_lines"]]
    meaning = "They recur across B's rows, and were not found in A's."
    document.sections.append(Table("New template lines", meaning, ("line", "in rows"), lines, LINES_IN_BRIEF))
    return document


def growth_tables(both: Result) -> Iterator[Table]:
    for title, meaning, figures in (
        ("Answers that change today", "Shares of all the real rows.", ("affected", "changed")),
        ("What the rows hold", "The share of the real rows that have each kind.", ("seen",)),
        ("What could happen", "The share of right answers that one such change turns wrong.", ("rate",)),
    ):
        rows = [
            (one["name"], percent(one["a"]), percent(one["b"]), _growth(one))
            for one in both.get("figures", ())
            if one["figure"] in figures and (one["a"] or one["b"])
        ]
        yield Table(title, meaning, ("figure", "A", "B", "reading"), rows, FIGURES_IN_BRIEF)


def _growth(figure: dict[str, Any]) -> str:
    if figure["least"] > 0:
        return "surely grew"
    return "grew, within chance" if (figure["b"] or 0) > (figure["a"] or 0) else "did not grow"
