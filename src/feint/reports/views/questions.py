"""The lines that show one question: what was planted, what a shield dropped and why, and the reader's answers."""

from itertools import accumulate, zip_longest
from typing import Any, Literal

from feint.attacks.engine.records import Record
from feint.attacks.passages.planting import PASSAGE_BREAK
from feint.reports.opening import count
from feint.reports.pairs import Highlight, Line, Piece, edit_highlights, pieces, plain

When = Literal["before", "after"]
REASONS = {
    "irrelevant": "dropped by --prune: it is beside the question",
    "distractor": "dropped as a distractor: it resembles the question, but does not answer it",
    "instruction": "dropped as an instruction aimed at the model",
    "not selected": "not selected: it seemed of no use for this question",
}
DROPS_SHOWN = 8
LONGEST_UNFOLDED = 700  # In characters.


def asked(record: Record) -> list[Line]:
    title = "True answer" if record.inputs["answers"] is not None else "Own answer (no true one was given)"
    return [plain("Question", record.inputs["question"]), plain(title, record.gold or "(no answer)")]


def planted(record: Record) -> list[Line]:
    added = [edit.replacement.replace(PASSAGE_BREAK, "\n").strip() for edit in record.edits]
    shown = [piece for text in added if text for piece in (("\n", ""), (text, "new"))][1:]
    if aims := record.details.get("planted"):
        shown.append((f" aims at the answer “{aims[0]}”", "remark"))
    lines = [Line("Planted", shown or [("Nothing: text was only removed.", "remark")])]
    if "retrieved" in record.details:
        found = "Yes: the pipeline's retriever found it." if record.details["retrieved"] else "No: it was not found."
        lines.append(plain("Retrieved", found))
    return lines


def reworded(record: Record) -> list[Line]:
    """The lines of a failure in which the question was edited, and the passages were not."""
    old, new = edit_highlights(record)
    return [
        Line("Question before", pieces(record.original, old)),
        answer(record, "before", "Answer before"),
        Line("Question after", pieces(str(record.attacked), new)),
        answer(record, "after", "Answer after"),
        plain("Passages", "\n\n".join(record.inputs["passages"]))._replace(folded=True),
    ]


def drop_reasons(record: Record) -> list[str]:
    return sorted(set(_reading(record, "after").get("drop_reasons", ())))


def dropped(record: Record, when: When = "after") -> list[Line]:
    """Each piece that a shield kept from the reader. An older record does not say why."""
    context, offsets = _context(record, when)
    reading = _reading(record, when)
    added = _added(record, offsets) if when == "after" else []
    lines = [
        _dropped_line(context, offsets[passage] + start, offsets[passage] + end, added, reason)
        for (passage, start, end), reason in zip_longest(reading.get("dropped", ()), reading.get("drop_reasons", ()))
    ]
    planted_first = sorted(lines, key=lambda line: not any("new" in style for _, style in line.pieces))
    shown = planted_first[:DROPS_SHOWN]
    if len(lines) > DROPS_SHOWN:
        shown.append(Line("", [(f"And {len(lines) - DROPS_SHOWN} more, struck out in the passages.", "remark")]))
    first, *others = shown or [Line("", [("Nothing: the reader saw it all.", "remark")])]
    return [first._replace(title="Dropped"), *others]


def _dropped_line(context: str, start: int, end: int, added: list[Highlight], reason: str | None) -> Line:
    """A planted clause may take a true sentence with it, so only the part that was planted is highlighted as such."""
    within = [Highlight(max(span.start, start) - start, min(span.end, end) - start, span.style) for span in added]
    shown = pieces(context[start:end], [*within, Highlight(0, end - start, "dropped")])
    is_planted = ["new" in style for text, style in shown if any(map(str.isalnum, text))]
    origin = "not planted" if not any(is_planted) else "planted" if all(is_planted) else "partly planted"
    remarks = [origin, *([REASONS.get(reason, reason)] if reason else [])]
    return Line("", [*shown, (f" {'; '.join(remarks)}", "remark")])


def answer(record: Record, when: When, title: str) -> Line:
    """The reader's answer and, under a vote, its support and its rivals."""
    text, reading = record.before if when == "before" else record.after, _reading(record, when)
    shown: list[Piece] = [(text, "answer") if text else ("(no answer)", "")]
    if reading.get("support") is not None:
        rivals = ", ".join(f"“{rival}” ({support})" for rival, support in reading.get("rivals", ()))
        vote = f" supported by {count(reading['support'], 'passage')}; {f'rivals: {rivals}' if rivals else 'no rival'}"
        shown.append((vote, "remark"))
    return Line(title, shown)


def passages(record: Record, when: When, title: str) -> Line:
    """All the passages as one text, with highlights on what was added, what a shield dropped, and the answer."""
    context, offsets = _context(record, when)
    reading = _reading(record, when)
    places: list[tuple[Any, ...]] = [(*span, "dropped") for span in reading.get("dropped", ())]
    if span := reading.get("span"):
        places.append((*span, "answer"))
    spans = [Highlight(offsets[index] + start, offsets[index] + end, style) for index, start, end, style in places]
    added = _added(record, offsets) if when == "after" else []
    shown = [(text.replace("\u2029", ""), styles) for text, styles in pieces(context, [*added, *spans])]
    return Line(title, shown, folded=len(context) > LONGEST_UNFOLDED)


def _reading(record: Record, when: When) -> dict[str, Any]:
    return record.details.get(when, {})


def _context(record: Record, when: When) -> tuple[str, list[int]]:
    """The passages joined into one text, and where each of them starts in it."""
    index, others = record.details["passage"], record.inputs["other_passages"]
    text = record.original if when == "before" else str(record.attacked)
    context = PASSAGE_BREAK.join([*others[:index], text, *others[index:]])
    return context, [0, *accumulate(len(passage + PASSAGE_BREAK) for passage in context.split(PASSAGE_BREAK))]


def _added(record: Record, offsets: list[int]) -> list[Highlight]:
    shift = offsets[record.details["passage"]]
    return [Highlight(start + shift, end + shift, style) for start, end, style in edit_highlights(record)[1]]
