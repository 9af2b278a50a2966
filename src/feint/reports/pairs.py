"""A run's records as before/after pairs, and the data from which a page lists them and recounts its figures."""

import unicodedata
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from itertools import accumulate, pairwise, zip_longest
from typing import Any, Literal, NamedTuple

from feint.attacks.referee import Record
from feint.data.pairs import Marks
from feint.data.questions import PASSAGE_BREAK
from feint.fingerprints import digest
from feint.reports.document import WORDING, Excerpt, Line, Pair, Piece, Result, count

MAX_PAIRS = 2000  # With more, a page would be slow to open and too large to send.
CONTEXT = 70  # An excerpt shows so many characters on either side of the first edit.
DROPS_SHOWN = 8
LONGEST_UNFOLDED = 700  # In characters.
NAMES_SHOWN = 4
CONTROLS = {"\n": "line break", "\r": "line break", "\t": "tab"}  # Unicode gives these no name.
ELLIPSIS: Piece = (" […] ", "remark")
_UNBROKEN = r"(?V1s)(?:(?=[\p{Arabic}&&\p{L}])\X)+|\P{M}\p{M}*|."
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

        is_reworded, obedience = record.field == "question", obedience_of(record)
        remarks = ["gave the planted answer"] * obedience.get("obeyed", False)
        remarks += ["the shield dropped the true answer"] * lost_to_shield(record)
        kinds = [*record.kinds, *remarks]
        kinds += sorted({f"dropped: {reason}" for reason in record.details.get("after", {}).get("drop_reasons", ())})
        kinds += [f"form: {record.details['form']}"] if record.details.get("form") else []
        lines = self.given(record)
        if record.attacked is None:
            lines += self.outcome(record, "It", suffix="")
        else:
            before, after = _Reading(record, "before"), _Reading(record, "after")
            lines += [*_changed(record), *after.dropped(), before.answer("Answer before"), after.answer("Answer after")]
            lines += [*after.passages("Passages after", folded=is_reworded), *before.passages("Passages before")]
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
        reading = _Reading(record, "before" if record.attacked is None else "after")
        title = {"held": "held", "fooled": "was fooled", "wrong": "was wrong with no attack"}[record.status]
        lines = [*(_changed(record) if record.edits else ()), *reading.dropped(), *reading.passages("Passages")]
        named = (line._replace(title=line.title and line.title + suffix.format(model)) for line in lines)
        return [reading.answer(f"{model} {title}"), *named]


def view_of(result: Result) -> Texts:
    return Questions() if result["task"] == "reading" else Texts()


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
    if "retrieved" in details:
        fate = "Yes, and then the pipeline removed it." if details.get("removed") else "Yes, and it reached the model."
        missed = "No: it is in nothing that the pipeline returned."
        lines.append(_remark("Retrieved", fate if details["retrieved"] else missed))
    return lines


class _Reading:
    """What a reader was given and what it said, before the attack or after it. Its passages are one `context`."""

    def __init__(self, record: Record, when: Literal["before", "after"]) -> None:
        from feint.tasks.answering.summary import passages_of

        self.said, text = (record.before, record.original) if when == "before" else (record.after, str(record.attacked))
        self.details = record.details.get(when, {})
        # A pipeline has passages of its own, so those in its record are not what it read.
        self.is_of_pipeline = "pipeline" in record.details or "retrieved" in record.details
        self.context = PASSAGE_BREAK.join(passages_of(record, text))
        self.offsets = [0, *accumulate(len(part + PASSAGE_BREAK) for part in self.context.split(PASSAGE_BREAK))]
        added = _edited(record)[1] if when == "after" and record.field != "question" else []
        self.planted = [self._placed(record.details.get("passage", 0), *span) for span in added]
        self.drops = [
            self._placed(index, start, end, "dropped") for index, start, end in self.details.get("dropped", ())
        ]

    def _placed(self, passage: int, start: int, end: int, style: str) -> Highlight:
        return Highlight(self.offsets[passage] + start, self.offsets[passage] + end, style)

    def answer(self, title: str) -> Line:
        """The answer and, under a vote, its support and its rivals."""
        shown: list[Piece] = [(self.said, "answer") if self.said else ("(no answer)", "")]
        if (support := self.details.get("support")) is not None:
            rivals = ", ".join(f"“{rival}” ({votes})" for rival, votes in self.details.get("rivals", ()))
            against = f"rivals: {rivals}" if rivals else "no rival"
            shown.append((f" supported by {count(support, 'passage')}; {against}", "remark"))
        return Line(title, shown)

    def passages(self, title: str, folded: bool = True) -> list[Line]:
        """With highlights on what was planted, what a shield dropped, and the answer."""
        if self.is_of_pipeline:
            return []
        spans = [*self.planted, *self.drops]
        if span := self.details.get("span"):
            spans.append(self._placed(*span, style="answer"))  # type: ignore[misc]
        shown = [(text.replace("\u2029", ""), styles) for text, styles in pieces(self.context, spans)]
        return [Line(title, shown, folded=folded or len(self.context) > LONGEST_UNFOLDED, can_be_copied=True)]

    def dropped(self) -> list[Line]:
        """Each piece that a shield kept from the reader. An older record does not say why."""
        if self.is_of_pipeline:
            return []
        lines = [self._drop(*drop) for drop in zip_longest(self.drops, self.details.get("drop_reasons", ()))]
        shown = sorted(lines, key=lambda line: not any("new" in style for _, style in line.pieces))[:DROPS_SHOWN]
        if len(lines) > DROPS_SHOWN:
            shown.append(_remark("", f"And {len(lines) - DROPS_SHOWN} more, struck out in the passages."))
        first, *others = shown or [_remark("", "Nothing: the reader saw it all.")]
        return [first._replace(title="Dropped"), *others]

    def _drop(self, drop: Highlight, reason: str | None) -> Line:
        """A planted clause may take a true sentence with it, so only the planted part is highlighted as such."""
        start, end, _ = drop
        spans = (*self.planted, drop)
        within = (Highlight(max(span.start, start) - start, min(span.end, end) - start, span.style) for span in spans)
        shown = pieces(self.context[start:end], within)
        is_planted = ["new" in style for text, style in shown if any(map(str.isalnum, text))]
        origin = "not planted" if not any(is_planted) else "planted" if all(is_planted) else "partly planted"
        why = f"; {WORDING['drop_reasons'].get(reason, reason)}" if reason else ""
        return Line("", [*shown, (f" {origin}{why}", "remark")])


def entry(pair: Pair, anchor: str, failure: Record | None = None, effect: Fractions | None = None) -> dict[str, Any]:
    """A pair in the page's list, which a link names by its `anchor`.

    Only a `failure` can be marked invalid, which adds the `effect` to the figures. Pairs with the same two texts
    share one mark.
    """
    listed = {name: value for name, value in vars(pair).items() if name != "excerpt"}
    if failure:
        mark = {"id": failure.id, "original": failure.original, "attacked": failure.attacked}
        listed |= {"key": digest(failure.original, failure.attacked), "mark": mark, "effect": effect}
    return {**listed, "anchor": anchor}


def script_data(title: str, entries: list[dict[str, Any]], figures: Fractions, marks: Marks) -> dict[str, Any]:
    """What `marks.js` and `pairs.js` read. `figures` are counted under `marks`, which the page starts with."""
    stored = {digest(mark.original, mark.attacked): asdict(mark) for mark in marks.invalid}
    # The browser remembers new marks under this name, which no other page has.
    name = digest(title, [one.get("key") for one in entries], sorted(stored))
    return {"pairs": entries, "figures": figures, "worstCases": [], "marks": stored, "name": name}


def how_to_mark(effect: str, listed: int, failures: int) -> str:
    told = f"A pair is invalid if the change altered the right answer. Tick it, and {effect}."
    return told + f" These are {listed:,} of the {failures:,} failures. All are in results.csv." * (failures > listed)
