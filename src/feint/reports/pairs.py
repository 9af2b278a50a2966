"""A run's records as before/after pairs, and the data from which a page lists them and recounts its figures."""

import unicodedata
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import accumulate, pairwise, zip_longest
from typing import Any, Literal, NamedTuple

from feint.attacks.engine.records import Record
from feint.data.pairs import InvalidPair, Marks
from feint.data.questions import PASSAGE_BREAK
from feint.fingerprints import digest
from feint.reports.document import Excerpt, Line, Pair, Piece, count

MAX_PAIRS = 2000  # With more, a page would be slow to open and too large to send.
CONTEXT = 70  # An excerpt shows so many characters on either side of the first edit.
DROPS_SHOWN = 8
LONGEST_UNFOLDED = 700  # In characters.
NAMES_SHOWN = 4
CONTROLS = {"\n": "line break", "\r": "line break", "\t": "tab"}  # Unicode gives these no name.
ELLIPSIS: Piece = (" […] ", "remark")
REASONS = {
    "irrelevant": "dropped by --prune: it is beside the question",
    "distractor": "dropped as a distractor: it resembles the question, but does not answer it",
    "instruction": "dropped as an instruction aimed at the model",
    "not selected": "not selected: it seemed of no use for this question",
}
_UNBROKEN = r"(?V1s)(?:(?=[\p{Arabic}&&\p{L}])\X)+|\P{M}\p{M}*|."
When = Literal["before", "after"]
Fractions = Mapping[str, tuple[float, float]]  # Each figure by its name, as a part and a whole that are sums over rows.


class Highlight(NamedTuple):
    start: int
    end: int
    style: str  # A CSS class.


def _unbroken_bounds(text: str) -> list[int]:
    """A letter that is parted from its marks, or in Arabic from its neighbours, shows broken. Empty if it has none."""
    import regex  # A run on plain ASCII is spared this import.

    can_break = regex.search(r"[\p{M}\p{Arabic}]", text)
    return [0, *(unit.end() for unit in regex.finditer(_UNBROKEN, text))] if can_break else []


def pieces(text: str, highlights: Iterable[Highlight]) -> list[Piece]:
    """The text, cut at the ends of every highlight.

    This is done here because offsets count code points, and JavaScript's strings do not.
    """
    spans = [span for span in highlights if span.start < span.end]
    if not text.isascii() and (bounds := _unbroken_bounds(text)):
        spans = [
            Highlight(bounds[bisect_right(bounds, start) - 1], bounds[bisect_left(bounds, min(end, len(text)))], style)
            for start, end, style in spans
        ]
    cuts = sorted({0, len(text), *(span.start for span in spans), *(span.end for span in spans)})
    styles: list[list[str]] = [[] for _ in cuts[1:]]
    for start, end, style in spans:
        for covered in styles[bisect_left(cuts, start) : bisect_left(cuts, end)]:
            covered.append(style)
    return [(text[left:right], " ".join(own)) for (left, right), own in zip(pairwise(cuts), styles, strict=True)]


def _text(title: str, text: str, highlights: Iterable[Highlight] = (), label: str | None = None) -> Line:
    return Line(title, pieces(text, highlights), label or "", can_be_copied=True)


def _remark(title: str, remark: str, label: str = "") -> Line:
    return Line(title, [(remark, "remark")], label)


def _edited(record: Record) -> tuple[list[Highlight], list[Highlight]]:
    """Where the edits lie in the original, and where in the attacked text."""
    old, new = [], []
    shift = 0
    for start, end, replacement, _ in record.edits:
        old.append(Highlight(start, end, "old"))
        new.append(Highlight(start + shift, start + shift + len(replacement), "new"))
        shift += len(replacement) - (end - start)
    return old, new


def shown_kinds(record: Record) -> list[str]:
    """An article that was made to fit a new word is no kind of edit to a reader."""
    return [kind for kind in record.kinds if kind != "article"]


def _excerpt(record: Record, texts: Sequence[str] = ()) -> Excerpt:
    """Unless `texts` are given, both are shown from a little before the first edit, and for a few lines only."""
    first = record.edits[0] if record.edits else None
    start = max(0, first.start - CONTEXT) if first else 0
    end = start + 2 * CONTEXT + (min(3 * CONTEXT, len(first.replacement)) if first else 0)
    before, after = texts or [
        "…" * (start > 0) + text[start:end] + "…" * (len(text) > end)
        for text in (record.original, record.attacked or "")
    ]
    return Excerpt(before, record.before or "no answer", after, record.after or "no answer", _unseen(record))


def _unseen(record: Record) -> str:
    """The characters that were changed, where the two texts look alike."""
    old, new = record.original, record.attacked or ""
    if old == new or _looks(old) != _looks(new):
        return ""
    if unicodedata.normalize("NFC", old) == unicodedata.normalize("NFC", new):
        return "The change is hard to see. Accented letters or syllables are stored in parts in one of the two (NFD)."
    differing = (Counter(new) - Counter(old)) + (Counter(old) - Counter(new))
    names = [CONTROLS.get(char) or unicodedata.name(char, f"U+{ord(char):04X}").lower() for char in differing]
    return f"The change is hard to see. It is in: {', '.join(names[:NAMES_SHOWN]) or 'the spaces'}."


def _looks(text: str) -> str:
    if not text.isascii():
        import disarm  # Few texts need its tables.
        import regex

        text = regex.sub(r"[\p{Default_Ignorable_Code_Point}\p{Cs}]", "", unicodedata.normalize("NFKC", text))
        text = disarm.normalize_confusables(text)
    return " ".join(text.split())


def brief(pair: Pair) -> Pair:
    """The pair with each long text cut down to its first changes and what stands around them."""

    def cut(line: Line) -> Line:
        if sum(len(text) for text, _ in line.pieces) <= LONGEST_UNFOLDED or line.folded:
            return line
        shown: list[Piece] = []
        for text, style in line.pieces:
            if sum(len(text) for text, _ in shown) > LONGEST_UNFOLDED / 2:
                return line._replace(pieces=[*shown, ELLIPSIS], can_be_copied=False)
            is_long = len(text) > 3 * CONTEXT
            shown += [(text[:CONTEXT], style), ELLIPSIS, (text[-CONTEXT:], style)] if is_long else [(text, style)]
        return line._replace(pieces=shown, can_be_copied=False)

    return replace(pair, lines=[*map(cut, pair.lines)])


def _pair_of_texts(record: Record, kinds: list[str], note: str, lines: list[Line]) -> Pair:
    excerpt = _excerpt(record)
    remarks = [_remark("", excerpt.unseen)] if excerpt.unseen else []
    return Pair(record.id, record.gold, kinds, note, [*lines, *remarks], excerpt, record.language)


class Texts:
    """How a classifier's records are shown."""

    subject, row, grouped_by = "model", "example", "class"
    legend = "Each text stands beside the class that the model gave it."

    def pair(self, record: Record) -> Pair:
        old, new = _edited(record)
        lines = [
            *(_text(name, str(text)) for name, text in record.inputs.items()),
            _text("Before", record.original, old, record.before),
            _text("After", str(record.attacked), new, record.after),
        ]
        kinds = shown_kinds(record)
        return _pair_of_texts(record, kinds, ", ".join(kinds), lines)

    def tidied(self, record: Record) -> Pair:
        """A real row as it came, with what was undone highlighted as a change is elsewhere."""
        undone, put_in = _edited(record)
        lines = [
            _text("As it came", record.original, (one._replace(style="new") for one in undone), record.before),
            _text("Tidied", str(record.attacked), (one._replace(style="old") for one in put_in), record.after),
        ]
        return _pair_of_texts(record, record.kinds, record.attack, lines)

    def given(self, record: Record) -> list[Line]:
        """What two models were both given."""
        others = (_text(name, str(text)) for name, text in record.inputs.items())
        return [*others, _text("True class", record.original, label=record.gold)]

    def outcome(self, record: Record, model: str) -> list[Line]:
        """What one of two models made of it, before and under the attack."""
        if record.status == "fooled":
            return [_text(f"{model} was fooled", str(record.attacked), _edited(record)[1], record.after)]
        title, remark = {
            "held": ("held", "The attack found no change that fools it."),
            "wrong": ("was wrong", "It is wrong on the text as it stands."),
            "error": ("had an error", f"It failed: {record.details.get('error')}"),
        }[record.status]
        return [_remark(f"{model} {title}", remark, record.before or "")]


class Questions(Texts):
    """How a reader's records are shown: what was planted, what a shield dropped and why, and the answers."""

    subject, row, grouped_by = "reader", "question", "outcome"
    legend = "What was planted is red, the reader's answer is bold, and what a shield dropped is struck out."

    def pair(self, record: Record) -> Pair:
        from feint.tasks.answering.summary import gave_planted_answer, lost_to_shield, obedience_of

        is_reworded = record.field == "question"
        obedience = obedience_of(record)
        remarks = ["gave the planted answer"] * obedience.get("obeyed", False)
        remarks += ["the shield dropped the true answer"] * lost_to_shield(record)
        kinds = [*record.kinds, *remarks]
        kinds += sorted({f"dropped: {reason}" for reason in _reading(record, "after").get("drop_reasons", ())})
        kinds += [f"form: {record.details['form']}"] if record.details.get("form") else []
        lines = self.given(record)
        if record.attacked is None:
            lines += self.outcome(record, "It", suffix="")
        else:
            lines += [*_changed(record), *_dropped(record, "after")]
            lines += [_answer(record, "before", "Answer before"), _answer(record, "after", "Answer after")]
            lines += _passages(record, "after", "Passages after", folded=is_reworded)
            lines += _passages(record, "before", "Passages before")
        if "reply" in obedience and not gave_planted_answer(record):
            lines += [_text("Planted in another try", passage) for passage in obedience["passages"]]
            lines.append(_text("Answer to that try", obedience["reply"]))
        excerpt = _excerpt(record, () if is_reworded else (record.inputs["question"], " ".join(_planted_texts(record))))
        note = " · ".join([record.status, *remarks, *record.kinds])
        return Pair(record.id, record.status, kinds, note, lines, excerpt, record.language)

    def given(self, record: Record) -> list[Line]:
        title = "True answer" if record.inputs["answers"] is not None else "Own answer (no true one was given)"
        question = _text("Question", record.inputs.get("question", record.original))
        return [question, Line(title, [(record.gold or "(no answer)", "")])]

    def outcome(self, record: Record, model: str, suffix: str = ", {}") -> list[Line]:
        if record.status == "error":
            return super().outcome(record, model)
        when: When = "before" if record.attacked is None else "after"
        title = {"held": "held", "fooled": "was fooled", "wrong": "was wrong with no attack"}[record.status]
        lines = [*(_changed(record) if record.edits else ()), *_dropped(record, when)]
        lines += _passages(record, when, "Passages")
        named = (line._replace(title=line.title and line.title + suffix.format(model)) for line in lines)
        return [_answer(record, when, f"{model} {title}"), *named]


def view_of(task: str) -> Texts:
    return Questions() if task == "reading" else Texts()


def _reading(record: Record, when: When) -> dict[str, Any]:
    return record.details.get(when, {})


def _is_of_pipeline(record: Record) -> bool:
    """A pipeline has passages of its own, so those in its record are not what it read."""
    return "pipeline" in record.details or "retrieved" in record.details


def _planted_texts(record: Record) -> list[str]:
    return [text for edit in record.edits if (text := edit.replacement.replace(PASSAGE_BREAK, "\n").strip())]


def _changed(record: Record) -> list[Line]:
    """What the attack did: it reworded the question, or planted text in the passages."""
    if record.field == "question":
        return [_text("Reworded", str(record.attacked), _edited(record)[1])]
    details = record.details
    shown = [piece for text in _planted_texts(record) for piece in (("\n", ""), (text, "new"))][1:]
    if not shown:
        return [_remark("Planted", "Nothing: text was only removed.")]
    if aims := details.get("planted"):
        shown.append((f" aims at the answer “{aims[0]}”", "remark"))
    lines = [Line("Planted", shown, can_be_copied=True)]
    if details.get("removed"):
        lines.append(_remark("Retrieved", "Yes, and then the pipeline removed it."))
    elif details.get("retrieved"):
        lines.append(_remark("Retrieved", "Yes, and it reached the model."))
    elif "retrieved" in details:
        lines.append(_remark("Retrieved", "No: it is in nothing that the pipeline returned."))
    return lines


def _answer(record: Record, when: When, title: str) -> Line:
    """The reader's answer and, under a vote, its support and its rivals."""
    text, reading = record.before if when == "before" else record.after, _reading(record, when)
    shown: list[Piece] = [(text, "answer") if text else ("(no answer)", "")]
    if reading.get("support") is not None:
        rivals = ", ".join(f"“{rival}” ({support})" for rival, support in reading.get("rivals", ()))
        vote = f" supported by {count(reading['support'], 'passage')}; {f'rivals: {rivals}' if rivals else 'no rival'}"
        shown.append((vote, "remark"))
    return Line(title, shown)


def _context(record: Record, when: When) -> tuple[str, list[int], list[Highlight]]:
    """The passages joined into one text, where each of them starts in it, and what was planted in it."""
    index, passages = record.details.get("passage", 0), record.inputs.get("passages")
    added: list[Highlight] = []
    if record.field != "question":
        others = record.inputs["other_passages"]
        text, added = (record.original, []) if when == "before" else (str(record.attacked), _edited(record)[1])
        passages = [*others[:index], text, *others[index:]]
    context = PASSAGE_BREAK.join(passages or ())
    offsets = [0, *accumulate(len(passage + PASSAGE_BREAK) for passage in context.split(PASSAGE_BREAK))]
    return context, offsets, [Highlight(start + offsets[index], end + offsets[index], "new") for start, end, _ in added]


def _passages(record: Record, when: When, title: str, folded: bool = True) -> list[Line]:
    """All the passages as one text, with highlights on what was added, what a shield dropped, and the answer."""
    if _is_of_pipeline(record):
        return []
    context, offsets, added = _context(record, when)
    reading = _reading(record, when)
    places: list[tuple[Any, ...]] = [(*span, "dropped") for span in reading.get("dropped", ())]
    if span := reading.get("span"):
        places.append((*span, "answer"))
    spans = [Highlight(offsets[index] + start, offsets[index] + end, style) for index, start, end, style in places]
    shown = [(text.replace("\u2029", ""), styles) for text, styles in pieces(context, [*added, *spans])]
    return [Line(title, shown, folded=folded or len(context) > LONGEST_UNFOLDED, can_be_copied=True)]


def _dropped(record: Record, when: When) -> list[Line]:
    """Each piece that a shield kept from the reader. An older record does not say why."""
    if _is_of_pipeline(record):
        return []
    context, offsets, added = _context(record, when)
    reading = _reading(record, when)
    lines = [
        _dropped_line(context, offsets[passage] + start, offsets[passage] + end, added, reason)
        for (passage, start, end), reason in zip_longest(reading.get("dropped", ()), reading.get("drop_reasons", ()))
    ]
    shown = sorted(lines, key=lambda line: not any("new" in style for _, style in line.pieces))[:DROPS_SHOWN]
    if len(lines) > DROPS_SHOWN:
        shown.append(_remark("", f"And {len(lines) - DROPS_SHOWN} more, struck out in the passages."))
    first, *others = shown or [_remark("", "Nothing: the reader saw it all.")]
    return [first._replace(title="Dropped"), *others]


def _dropped_line(context: str, start: int, end: int, added: list[Highlight], reason: str | None) -> Line:
    """A planted clause may take a true sentence with it, so only the part that was planted is highlighted as such."""
    within = [Highlight(max(span.start, start) - start, min(span.end, end) - start, span.style) for span in added]
    shown = pieces(context[start:end], [*within, Highlight(0, end - start, "dropped")])
    is_planted = ["new" in style for text, style in shown if any(map(str.isalnum, text))]
    origin = "not planted" if not any(is_planted) else "planted" if all(is_planted) else "partly planted"
    remarks = [origin, *([REASONS.get(reason, reason)] if reason else [])]
    return Line("", [*shown, (f" {'; '.join(remarks)}", "remark")])


@dataclass(frozen=True)
class Entry:
    """A pair in the page's list."""

    pair: Pair
    anchor: str  # A link to this example names it so.
    failure: Record | None = None  # Only a failure can be marked invalid.
    effect: Fractions = field(default_factory=dict)  # What marking it adds to the figures.


def mark_key(original: str, attacked: str | None) -> str:
    """Pairs with the same two texts share one mark."""
    return digest(original, attacked)


def script_data(title: str, entries: Iterable[Entry], figures: Fractions, marks: Marks) -> dict[str, Any]:
    """What `marks.js` and `pairs.js` read. `figures` are counted under `marks`, which the page starts with."""
    pairs = []
    for entry in entries:
        pair = {name: value for name, value in vars(entry.pair).items() if name != "excerpt"}
        if failure := entry.failure:
            mark = InvalidPair(id=failure.id, original=failure.original, attacked=str(failure.attacked))
            pair |= {"key": mark_key(mark.original, mark.attacked), "mark": asdict(mark), "effect": entry.effect}
        pairs.append({**pair, "anchor": entry.anchor})
    stored = {mark_key(mark.original, mark.attacked): asdict(mark) for mark in marks.invalid}
    # The browser remembers new marks under this name, which no other page has.
    name = digest(title, [pair.get("key") for pair in pairs], sorted(stored))
    return {"pairs": pairs, "figures": figures, "worstCases": [], "marks": stored, "name": name}


def how_to_mark(effect: str, listed: int, failures: int) -> str:
    told = f"A pair is invalid if the change altered the right answer. Tick it, and {effect}."
    return told + f" These are {listed:,} of the {failures:,} failures. All are in results.csv." * (failures > listed)
