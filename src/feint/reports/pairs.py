"""Before/after pairs, cut into marked pieces for a page."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

from feint.runs.reader_summary import gave_planted_answer
from feint.runs.records import Record

Span = tuple[int, int, str]  # start, end, and the CSS class of the mark


def pieces(text: str, spans: Iterable[Span]) -> list[tuple[str, str]]:
    """The text cut at every span's ends, each piece with the classes that cover it.

    This is done here because offsets count code points, and JavaScript's strings do not.
    """
    marks = [span for span in spans if span[0] < span[1]]
    cuts = sorted({0, len(text), *(at for start, end, _ in marks for at in (start, end))})
    return [
        (text[left:right], " ".join(name for start, end, name in marks if start <= left < end))
        for left, right in pairwise(cuts)
    ]


def edit_spans(record: Record) -> tuple[list[Span], list[Span]]:
    """Where the edits lie in the original, and where in the attacked text."""
    old, new, shift = [], [], 0
    for edit in record["edits"]:
        start, end, size = edit["start"], edit["end"], len(edit["replacement"])
        old.append((start, end, "old"))
        new.append((start + shift, start + shift + size, "new"))
        shift += size - (end - start)
    return old, new


def text_pairs(records: Iterable[Record]) -> list[dict[str, Any]]:
    """The successes, the smallest change first."""
    fooled = (record for record in records if record["status"] == "fooled")
    return [_pair(r) for r in sorted(fooled, key=lambda r: (len(r["edits"]), len(r["original"]), r["id"]))]


def _pair(record: Record) -> dict[str, Any]:
    old, new = edit_spans(record)
    return {
        "id": record["id"],
        "group": record["gold"],
        "note": f"{record['queries']} queries · {', '.join(sorted({edit['kind'] for edit in record['edits']}))}",
        "lines": [
            (record["before"], pieces(record["original"], old)),
            (record["after"], pieces(record["attacked"], new)),
        ],
    }


def passage_pairs(records: Iterable[Record]) -> list[dict[str, Any]]:
    """Every attacked question, those that fooled the reader first."""
    attacked = (record for record in records if record["attacked"] is not None)
    return [_passages(r) for r in sorted(attacked, key=lambda r: (r["status"], len(r["original"]), r["id"]))]


def _passages(record: Record) -> dict[str, Any]:
    def line(when: str, text: str, added: list[Span]) -> tuple[str, list[tuple[str, str]]]:
        at, reading, others = record["details"]["passage"], record["details"][when], record["inputs"]["other_passages"]
        marks = [(*span, "dropped") for span in reading["dropped"]] + [(at, *span) for span in added]
        marks += [(*reading["span"], "answer")] if reading["span"] else []
        marked: list[tuple[str, str]] = []
        for index, passage in enumerate([*others[:at], text, *others[at:]]):
            own = [(start, end, name) for place, start, end, name in marks if place == index]
            marked += [("\n\n", "")] * bool(index) + pieces(passage, own)
        return f"{when.title()}: {record[when] or '(no answer)'}", marked

    return {
        "id": record["id"],
        "group": "gave the planted answer" if gave_planted_answer(record) else record["status"],
        "note": f"{record['status']} · {record['queries']} queries · true answer: {record['gold'] or '(none)'}",
        "lines": [
            ("Question", [(record["inputs"]["question"], "")]),
            line("before", record["original"], []),
            line("after", record["attacked"], edit_spans(record)[1]),
        ],
    }
