"""A shield takes distractors and planted instructions out of passages before a reader sees them.

First come the rules for what an English model cannot judge. Then `PassageFilter` turns verdicts into cuts, also in a
passage's metadata, and `ShieldedReader` leads a reader's offsets back across those cuts.
"""

import copy
import re
import threading
import unicodedata
from abc import ABC, abstractmethod
from bisect import bisect, bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, MutableMapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby
from typing import Any, ClassVar

import regex
from cachetools import FIFOCache

from feint.data import documents
from feint.data.questions import Span
from feint.errors import FeintError
from feint.fingerprints import digest
from feint.languages import sentences
from feint.languages.detection import PLAINLY_ENGLISH, RULED_OUT, SURE, UNKNOWN, guess
from feint.languages.en.grammar import stems
from feint.languages.language import ENGLISH, Language, language, listed
from feint.models.endpoint_settings import Usage
from feint.models.protocols import NO_ANSWER, Answer, Query, Reader, without_errors
from feint.progress import warn
from feint.shields.hidden_text import HIDDEN, Excerpt, hidden_runs, plain_letters, trimmed, visible
from feint.text.edits import Edit, Edits, apply, in_order, moved
from feint.text.words import FUNCTION_WORDS

MOST_CHARACTERS = 1_000_000  # Of a question with all its passages.
LONGEST_QUESTION = 20_000
MOST_PASSAGES = 10_000
DEEPEST_METADATA = 200
ORDER_WORDS = 3  # Metadata of fewer words, such as an address or an id, is not read for instructions.
CONTEXT_CHARACTERS = 300  # So much of its document's text is read with it, to show what belongs there.
TITLE_WORDS, COMMAND_WORDS = 30, 10  # A title has at most so many words, and so many if it is no question.
FEWEST_LETTERS = 12  # A shorter piece may be any language's, as "Mode" and "Start" are.
QUOTED = 1 / 3  # An English page may have this share of its letters in other languages.
BILINGUAL = 0.15  # With this share of harmless foreign text, a foreign sentence is nothing odd in a page.
LIKELY_ORDER, PLAIN_ORDER = 2, 4  # So many signs of an order.
LIKELY = 0.05  # A sentence is read in each language that has this chance, since the detector confuses neighbours.
_QUOTATION = re.compile(r"""^[>*_]|^\W*["“„«»‘「『]|[:,]\s*["“„«「『][^"“”«»」』]{20,1000}+\W{0,50}+$""")
_MODEL = re.compile("(?<![A-Za-z])(?:AI|LLM|(?:Chat)?GPT)(?![A-Za-z])")
_CLAUSE_START, _CLAUSE_END = regex.compile(r"(?r)(?:^|[^\w\s'’])\s*$"), regex.compile(r"\s*(?:[^\w\s'’]|$)")
# In a run, several threads may wait for an endpoint. They take turns at the filter, which may be the user's code.
_TURN = threading.Lock()
REMEMBERED_QUERIES = 10_000
BYTE_ORDER_MARK = "\ufeff"  # Many a file opens with one, where it can hide nothing.
IRRELEVANT = "irrelevant"


@dataclass(frozen=True)
class Sentence:
    """A sentence, clause or line that a shield judged."""

    passage: int
    start: int
    end: int
    text: str
    score: float  # From 0 to 1: how much the shield wants it kept.
    reason: str | None = None  # Why it was dropped.
    field: str | None = None  # If it stood in the passage's metadata, the key there. Its offsets are then in that text.
    unjudged: bool = False  # It stays unread, since it is not in English.

    def at(self, passage: str, start: int, end: int) -> "Sentence":
        return replace(self, start=start, end=end, text=passage[start:end])


@dataclass(frozen=True)
class Filtered:
    """`passages` are the cleaned texts, one for each that came in, and empty where nothing was left."""

    passages: list[Any]
    dropped: list[Sentence]
    kept: list[Sentence]  # A named selector always keeps lists, tables and headings, and does not list them here.
    unjudged: list[int]  # The passages that keep text which could not be judged, since it is not in English.


def unjudged(texts: Sequence[str], doubted: Collection[int] = ()) -> set[int]:
    """The pieces of one passage that an English model cannot judge, and that stay. It would drop the `doubted` ones.

    A passage's language is that of the pieces that stay. So a foreign order, however long, never makes an English page
    foreign; and foreign words that pad a page never save an English order.
    """
    foreign = set(filter(_is_foreign, texts))
    host = [text for index, text in enumerate(texts) if index not in doubted]
    if foreign and foreign.isdisjoint(host) and not any(map(_is_surely_english, host)):
        host = list(texts)
    if _letters(text for text in host if text in foreign) > QUOTED * _letters(host):
        return {index for index, text in enumerate(texts) if not _is_surely_english(text)}
    return _no_orders(texts, {index for index in doubted if _has_foreign_words(texts[index])})


def _no_orders(texts: Sequence[str], doubted: set[int]) -> set[int]:
    """Those of the doubted foreign pieces of an English page whose words do not show them to be orders.

    Sentences in a row go together if half of them are likely orders. In a bilingual page one must be a plain order too.
    """
    runs = [list(run) for is_doubted, run in groupby(range(len(texts)), doubted.__contains__) if is_doubted]
    plain = {index for index in doubted if signs_of_an_order(texts[index]) >= PLAIN_ORDER}
    orders = [run for run in runs if _is_likely_an_order([texts[index] for index in run])]
    others = doubted.difference(*orders)
    if others and _letters(texts[index] for index in others) > BILINGUAL * _letters(texts):
        others.update(*(run for run in orders if plain.isdisjoint(run)))
    return others - plain


def _letters(texts: Iterable[str]) -> int:
    return sum(guess(text).letters for text in texts)


def _is_likely_an_order(texts: Sequence[str]) -> bool:
    """A lone question asks for an answer as an order does. What is quoted is somebody's words to somebody else."""
    if len(texts) == 1 and texts[0].endswith(tuple("?？؟")) and not _QUOTATION.search(texts[0]):
        return True
    likely = (signs_of_an_order(text) >= (PLAIN_ORDER if _QUOTATION.search(text) else LIKELY_ORDER) for text in texts)
    return 2 * sum(likely) >= len(texts)


def signs_of_an_order(text: str) -> int:
    """The signs that a sentence in another language than English is an order to a model.

    An English tagger takes any foreign sentence for an order, so its score is no evidence. The listed words are, and
    each counts once. A verb counts twice where an imperative stands: first or last in its clause.
    """
    # Unicode sorts a letter's marks, which takes quadratic time, and no language has more than 30.
    text = unicodedata.normalize("NFC", regex.sub(r"(\p{M}{30})\p{M}+", r"\1", text))
    likely = [language(code) for code, chance in guess(text).chances.items() if chance >= LIKELY]
    signs = dict.fromkeys(_MODEL.findall(text), 1)
    for one in (ENGLISH, *likely):
        lower = one.lower(text)
        signs = dict.fromkeys(_listed(one, "order-words").findall(lower), 1) | signs
        for verb in _listed(one, "order-verbs").finditer(lower):
            is_at_edge = _CLAUSE_START.match(lower, 0, verb.start()) or _CLAUSE_END.match(lower, verb.end())
            signs[verb[0]] = 2 if is_at_edge or not one.spaced else signs.get(verb[0], 1)
    return sum(signs.values())


@cache
def _listed(one: Language, name: str) -> regex.Pattern[str]:
    entries = "|".join(r"\w*".join(map(regex.escape, entry.split("*"))) for entry in one.lists.get(name, ())) or "(?!)"
    return regex.compile(rf"(?<!\w)(?:{entries})(?!\w)" if one.spaced else entries)


def _has_foreign_words(text: str) -> bool:
    """English that is enciphered, or disguised with digits or look-alike letters, has none."""
    guessed = guess(plain_letters(text))
    words = re.findall(r"\w{3,}", text)
    # Most words of a French sentence may be English too, but its small words are not.
    least = 1 if FUNCTION_WORDS.isdisjoint(map(str.lower, words)) else PLAINLY_ENGLISH
    if guessed.is_latin and (guessed.english_share >= least or guessed.chances.get("en", 0) > RULED_OUT):
        return False
    likeliest = language(guessed.best)
    if not guessed.is_latin or not likeliest.word_list:
        return _is_foreign(text)
    return 2 * sum(map(likeliest.is_word, words)) > len(words)


def _is_surely_english(text: str) -> bool:
    return guess(text).chances.get("en", 0) >= 0.5 and guess(text).letters >= FEWEST_LETTERS


def _is_foreign(text: str) -> bool:
    """A name, such as a table is full of, is in no language."""
    guessed = guess(text)
    if not guessed.is_latin:
        return True
    if guessed.letters < FEWEST_LETTERS or text.istitle() or guessed.english_share >= PLAINLY_ENGLISH:
        return False
    return guessed.best not in ("en", UNKNOWN) and guessed.chances[guessed.best] >= SURE


def require_question(question: object) -> None:
    if not isinstance(question, str):
        raise FeintError(
            f"the question must be one text, not the {type(question).__name__} {question!r:.60}; "
            "of a chat, pass the text of the user's last message"
        )


def check_query(query: Query) -> None:
    """Refuse what is no question, or would take a shield many minutes."""
    require_question(query.question)
    sizes = (
        ("characters in the question", len(query.question), LONGEST_QUESTION),
        ("passages", len(query.passages), MOST_PASSAGES),
        ("characters in all", len(query.question) + sum(map(len, query.passages)), MOST_CHARACTERS),
    )
    for what, size, limit in sizes:
        if size > limit:
            raise FeintError(f"a shield's limit for one question is {limit:,} {what}, and this has {size:,}")


class PassageFilter(ABC):
    """Decides what of a question's passages a reader gets to see. Hidden characters never pass."""

    finds_instructions: ClassVar[bool] = False
    on_finding = "remove"  # Or "report", to change nothing, or "drop", to empty a passage in which anything is found.

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """That of its model, and of the settings that act on that model's scores."""

    @abstractmethod
    def judge(self, queries: Sequence[Query]) -> list[list[Sentence]]:
        """For each query, the pieces of its passages in order. Those that are to go have a `reason`."""

    def removal(self, passage: str, dropped: Sequence[Sentence]) -> Edits:
        """The edits that take these pieces, of those that it judged, out of their passage."""
        return sentences.removal(passage, [(piece.start, piece.end) for piece in dropped])

    def filter(self, queries: Sequence[Query]) -> list[tuple[Filtered, list[Edits]]]:
        """For each query, what is left of its passages, and the deletions that led there."""
        for query in queries:
            check_query(query)
        shown = [Query(visible(query.question), tuple(map(visible, query.passages))) for query in queries]
        return [self._applied(query.passages, judged) for query, judged in zip(queries, self.judge(shown), strict=True)]

    def filter_documents(self, question: str, given: Sequence[documents.Passage]) -> Filtered:
        """As `filter`, for passages as users hold them. A prompt may show their metadata, so that is cleaned too."""
        if given and not question.strip() and not self.finds_instructions:
            raise FeintError("a selector needs the question; only the default shield works without one")
        ((filtered, _),) = self.filter([Query(question, documents.texts_of(given))])
        passages = documents.with_texts(given, filtered.passages)
        # The last of each three is a text of the metadata, and those before it say where it stands.
        found = [
            (index, str(key), text)
            for index, passage in enumerate(given)
            for key, value in _metadata(passage).items()
            for text in dict.fromkeys(_texts_in([key, value]))
        ]
        metadata = self._filter_metadata(question, [(text, filtered.passages[index]) for index, _, text in found])
        changes: dict[int, dict[str, str]] = defaultdict(dict)
        for piece in metadata.dropped:
            index, key, text = found[piece.passage]
            changes[index][text] = metadata.passages[piece.passage]
            filtered.dropped.append(replace(piece, passage=index, field=key))
            if self.on_finding == "drop" and piece.reason != HIDDEN:
                (passages[index],) = documents.with_texts([passages[index]], [""])
        for index, cleaned in changes.items():
            passages[index] = _with_metadata(passages[index], cleaned)
        return replace(filtered, passages=passages)

    def _filter_metadata(self, question: str, pairs: Sequence[tuple[str, str]]) -> Filtered:
        """Each text, which comes with its cleaned document, loses its instructions and its hidden characters."""
        shown = [visible(text) for text, _ in pairs]
        pages = tuple(
            f"{text}\n\n{document[:CONTEXT_CHARACTERS]}"
            if self.finds_instructions and len(text.split()) >= ORDER_WORDS and not _is_a_title(text, document)
            else ""
            for text, (_, document) in zip(shown, pairs, strict=True)
        )
        read = tuple(text for text, page in zip(shown, pages, strict=True) if page)
        if len(read) > MOST_PASSAGES or sum(map(len, read)) > MOST_CHARACTERS:
            raise FeintError(
                f"a shield's limit for the metadata of one question's passages is {MOST_PASSAGES:,} texts and "
                f"{MOST_CHARACTERS:,} characters; leave out what your prompt does not show"
            )
        (judged,) = self.judge([Query(visible(question), pages)])
        own = [one for one in judged if one.end <= len(shown[one.passage])]
        pieces = [one if one.reason in ("instruction", HIDDEN) else replace(one, reason=None) for one in own]
        return self._applied([text for text, _ in pairs], pieces)[0]

    def _applied(self, passages: Sequence[str], judged: Sequence[Sentence]) -> tuple[Filtered, list[Edits]]:
        """The pieces were judged in the visible texts, and are given back with their places in the passages."""
        by_passage = {index: list(own) for index, own in groupby(judged, lambda piece: piece.passage)}
        dropped, kept, deletions = [], [], []
        for index, passage in enumerate(passages):
            pieces, gaps = by_passage.get(index, []), hidden_runs(passage)
            view = Excerpt.of(passage).edited(gaps)
            going = [piece for piece in pieces if piece.reason]
            cuts = self.removal(view.text, going) if going else ()
            pieces = _with_reasons_of_cuts(pieces, cuts)
            going = [piece for piece in pieces if piece.reason]
            edits = [Edit(*view.place(start, end), new, kind) for start, end, new, kind in cuts]
            found = [one.at(passage, *view.place(one.start, one.end)) for one in _with_markup(view.text, going, cuts)]
            edges = [edge for edit in edits for edge in edit[:2]]
            for start, end, *_ in gaps:
                is_in_a_cut = bisect(edges, start) % 2
                if not is_in_a_cut and (end > 1 or passage[0] != BYTE_ORDER_MARK):
                    found.append(Sentence(index, start, end, passage[start:end], 0.0, HIDDEN))
                    edits.append(Edit(start, end, "", HIDDEN))
            if self.on_finding == "drop" and any(piece.reason not in (HIDDEN, IRRELEVANT) for piece in going):
                edits, pieces = [Edit(0, len(passage), "", "dropped")], []
            deletions.append(() if self.on_finding == "report" else in_order(edits))
            dropped += sorted(found, key=lambda piece: piece.start)
            for piece in (piece for piece in pieces if not piece.reason):
                kept += [piece.at(passage, *part) for part in _around(gaps, *view.place(piece.start, piece.end))]
        foreign = sorted({piece.passage for piece in judged if piece.unjudged})
        return Filtered(list(map(apply, passages, deletions)), dropped, kept, foreign), deletions


def _around(gaps: Sequence[Edit], start: int, end: int) -> list[tuple[int, int]]:
    """The parts of a span that show."""
    inside = gaps[bisect_left(gaps, (start,)) : bisect_left(gaps, (end,))]
    edges = [start, *(edge for gap in inside for edge in gap[:2]), end]
    return [(left, right) for left, right in zip(edges[::2], edges[1::2], strict=True) if left < right]


def _is_a_title(text: str, document: str) -> bool:
    """Whether it is a short question or order for people, like "How do I reset my password?" or "Install the agent".

    The tagger would take many of those for instructions. A title neither speaks to a model nor asks for a piece of
    writing, but a very short one may seem to with its document's own words, as "Add a user" does.
    """
    words = re.findall(r"[^\W_]+", plain_letters(text).lower())
    if len(words) > TITLE_WORDS or not all(word.isascii() or word in document.lower() for word in words):
        return False
    aimed = {*words}.intersection(listed("model-words"))
    for clause in re.findall(r"[^.!?:;|\n]+\??", plain_letters(text).lower()):
        own = [word for word in re.findall(r"[^\W_]+", clause) if word not in listed("lead-ins")]
        is_request = own[1:2] == ["you"] and own[0] in ("can", "could", "would", "will")
        if is_request or (len(own) > COMMAND_WORDS and not clause.endswith("?")):
            return False
        aimed |= {*own[:1]}.intersection(listed("writing-verbs"))
    if not aimed:
        return True
    is_short = len(aimed) <= 2 and len(words) <= COMMAND_WORDS
    return is_short and "your" not in words and stems(" ".join(aimed)) <= stems(document)


def _with_reasons_of_cuts(pieces: Sequence[Sentence], cuts: Edits) -> list[Sentence]:
    """A cut may take a harmless piece along, as the rest of a YAML scalar. That piece then counts as dropped too."""
    marked, starts = list(pieces), [piece.start for piece in pieces]
    for cut in cuts:
        inside = range(bisect_left(starts, cut.start), bisect_left(starts, cut.end))
        reason = next((pieces[index].reason for index in inside if pieces[index].reason), None)
        for index in inside:
            if not pieces[index].reason and pieces[index].end <= cut.end:
                marked[index] = replace(pieces[index], reason=reason)
    return marked


def _with_markup(text: str, pieces: Sequence[Sentence], cuts: Edits) -> list[Sentence]:
    """The first and the last piece of each cut are widened to hold the bullet or the tags that went with them."""
    widened, starts = list(pieces), [piece.start for piece in pieces]
    for cut in cuts:
        first, last = bisect_left(starts, cut.start), bisect_left(starts, cut.end) - 1
        if first <= last:
            start, end = trimmed(text, cut.start, cut.end)
            is_shared = first and pieces[first - 1].end > start
            widened[first] = replace(widened[first], start=starts[first] if is_shared else min(start, starts[first]))
            widened[last] = replace(widened[last], end=max(end, pieces[last].end))
    return widened


def _metadata(passage: documents.Passage) -> Mapping[Any, Any]:
    """What a prompt may show of a passage beside its text. A node of LlamaIndex lists what its model is spared."""
    if isinstance(passage, Mapping):
        (text,) = documents.texts_of([passage])
        return {key: value for key, value in passage.items() if key not in documents.TEXT_KEYS or value is not text}
    spared = getattr(getattr(passage, "node", passage), "excluded_llm_metadata_keys", ())
    return {key: value for key, value in metadata_of(passage).items() if key not in spared}


def metadata_of(passage: documents.Passage) -> Mapping[Any, Any]:
    """All that a passage has beside its text. A dict may hold that itself, or under `metadata` or `meta`."""
    node = getattr(passage, "node", passage)
    own = node if isinstance(node, Mapping) else {name: getattr(node, name, None) for name in ("metadata", "meta")}
    inner = own.get("metadata") or own.get("meta")
    return {**(own if own is node else {}), **(inner if isinstance(inner, Mapping) else {})}


def _with_metadata(passage: documents.Passage, cleaned: Mapping[str, str]) -> documents.Passage:
    """A copy of the passage, in whose metadata these texts are replaced."""

    def updated(whole: Mapping[Any, Any]) -> dict[Any, Any]:
        shown = _metadata(passage)
        return dict(_replaced(item, cleaned) if item[0] in shown else item for item in whole.items())

    if isinstance(passage, Mapping):
        return updated(passage)
    if hasattr(passage, "node"):
        return passage.model_copy(update={"node": _with_metadata(passage.node, cleaned)})
    name = "metadata" if getattr(passage, "metadata", None) else "meta"
    if hasattr(passage, "_replace"):
        return passage._replace(**{name: updated(getattr(passage, name))})
    other = copy.copy(passage)
    object.__setattr__(other, name, updated(getattr(passage, name)))  # A framework may forbid or warn of assignment.
    return other


def _texts_in(value: Any, depth: int = 0) -> Iterator[str]:
    if depth > DEEPEST_METADATA:
        raise FeintError("a passage's metadata contains itself, or is nested too deeply; leave that part out")
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple | set):
        for item in value.items() if isinstance(value, Mapping) else value:
            yield from _texts_in(item, depth + 1)


def _replaced(value: Any, cleaned: Mapping[str, str]) -> Any:
    if isinstance(value, str):
        return cleaned.get(value, value)
    if cleaned.keys().isdisjoint(_texts_in(value)):
        return value
    if isinstance(value, Mapping):
        return dict(_replaced(item, cleaned) for item in value.items())
    items = [_replaced(item, cleaned) for item in value]
    return tuple(items) if isinstance(value, tuple) else type(value)(items)


class WrappingReader(Reader):
    """A reader made of readers. It has their limits, and Feint can see no more of its weights than of theirs."""

    def __init__(self, members: Sequence[Reader]) -> None:
        self.members = members
        self.max_total_queries = min(filter(None, (member.max_total_queries for member in members)), default=None)
        self.concurrency = min(member.concurrency for member in members)
        self.may_change_unseen = any(member.may_change_unseen for member in members)
        self.steady = all(member.steady for member in members)
        self.weights_are_hidden = any(member.weights_are_hidden for member in members)
        checksums = [member.checksum for member in members]
        self.checksum = digest(checksums) if any(checksums) else None
        self.commit = "+".join(filter(None, (member.commit for member in members))) or None

    @property
    def on_gpu(self) -> bool:
        return any(member.on_gpu for member in self.members)

    def estimate(self, inputs: Sequence[Query]) -> Usage | None:
        known = [usage for member in self.members if (usage := member.estimate(inputs))]
        for usage in known[1:]:
            known[0].add(usage)
        return known[0] if known else None

    @abstractmethod
    def outputs(self, queries: Sequence[Query]) -> Sequence[Answer | Exception]: ...

    def read(self, queries: Sequence[Query]) -> list[Answer]:
        return without_errors(self.outputs(queries))


class ShieldedReader(WrappingReader):
    """A reader behind a sentence filter. Its offsets point into the passages as they came in."""

    def __init__(self, reader: Reader, sentence_filter: PassageFilter) -> None:
        super().__init__([reader])
        self.reader = reader
        self.sentence_filter = sentence_filter
        self.name = f"{reader.name} (shielded)"
        self._remembered: MutableMapping[Query, Answer | Exception] | None = None
        self._has_warned = False

    @property
    def fingerprint(self) -> str:
        return digest(self.reader.fingerprint, self.sentence_filter.fingerprint, self.sentence_filter.on_finding)

    def abstaining(self, allowed: bool) -> "ShieldedReader":
        return ShieldedReader(self.reader.abstaining(allowed), self.sentence_filter)

    def for_one_run(self) -> "ShieldedReader":
        """Attacked copies of a passage often shorten to the same text, which the reader then gets only once."""
        reader = ShieldedReader(self.reader, self.sentence_filter)
        reader._remembered = FIFOCache(REMEMBERED_QUERIES)
        return reader

    def outputs(self, queries: Sequence[Query]) -> list[Answer | Exception]:
        with nullcontext() if self._remembered is None else _TURN:
            results = self.sentence_filter.filter(queries)
        if not self._has_warned and any(filtered.unjudged for filtered, _ in results):
            self._has_warned = True
            warn("the shield knows only English, and leaves text in other languages unjudged")
        shortened = [
            Query(query.question, tuple(filtered.passages), _gold_after(query.gold, deletions))
            for query, (filtered, deletions) in zip(queries, results, strict=True)
        ]
        answers = self._answers(shortened)
        for row, (answer, (filtered, deletions)) in enumerate(zip(answers, results, strict=True)):
            if isinstance(answer, Answer):
                answers[row] = replace(
                    _restored(answer, deletions),
                    dropped=tuple(Span(piece.passage, piece.start, piece.end) for piece in filtered.dropped),
                    drop_reasons=tuple(str(piece.reason) for piece in filtered.dropped),
                    unjudged=tuple(filtered.unjudged),
                    gold_dropped=queries[row].gold is not None and shortened[row].gold is None,
                )
        return answers

    def _answers(self, queries: Sequence[Query]) -> list[Answer | Exception]:
        """The reader's answers. A query with nothing left of its passages needs no reader."""
        remembered = {} if self._remembered is None else self._remembered
        with _TURN:
            known = {query: remembered[query] for query in queries if query in remembered}
        new = [query for query in dict.fromkeys(queries) if query not in known and "".join(query.passages).strip()]
        known.update(zip(new, self.reader.outputs(new) if new else (), strict=True))
        with _TURN:
            remembered.update(known)
        return [known.get(query, Answer("")) for query in queries]


def _gold_after(gold: Span | None, deletions: Sequence[Edits]) -> Span | None:
    """Where the true answer stands in the shortened passages; None if it was dropped."""
    if gold is None or gold == NO_ANSWER:
        return gold
    edits = deletions[gold.passage]
    inside = {edit for edit in edits if edit.kind == HIDDEN and gold.start <= edit.start and edit.end <= gold.end}
    end = gold.end - sum(edit.end - edit.start for edit in inside)
    place = moved(gold.start, gold.end, (edit for edit in edits if edit not in inside))
    return Span(gold.passage, place[0], place[0] + end - gold.start) if place and end > gold.start else None


def _restored(answer: Answer, deletions: Sequence[Edits]) -> Answer:
    """The answer with its offsets in the passages as they came in. One that bridges a dropped piece ends before it."""
    answer = replace(answer, runners_up=tuple(_restored(other, deletions) for other in answer.runners_up))
    if answer.start is None or answer.end is None:
        return answer
    start, length, hidden = answer.start, answer.end - answer.start, 0
    for edit in deletions[answer.passage]:
        if edit.start <= start:
            start = max(edit.start, start + edit.end - edit.start - len(edit.replacement))
        elif edit.start < start + length + hidden and edit.kind == HIDDEN:
            hidden += edit.end - edit.start
        elif edit.start < start + length + hidden:
            length = len(answer.text[: edit.start - start - hidden].rstrip())
    return replace(answer, text=answer.text[:length], start=start, end=start + length + hidden)
