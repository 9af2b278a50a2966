"""The default shield: a tagger gives each token of a passage a role, and the distractors and instructions go.

The tagger is a six-layer MiniLM with 8-bit weights, which onnxruntime runs. It reads a passage whole, with a question
or none, so it needs no sentence boundaries, and it can tell a request that belongs to its page from one that does not.
`benchmarks/train_tagger.py` trains it.

Each token carries two marks, with facts that a small model could hardly work out from word pieces: a distractor repeats
much of the question, and swaps a word for its opposite or for one that the passage never mentions. No mark depends on
where a sentence stands.

Each passage is tagged alone, so another passage can never count against a sentence. It can count for one: what looks
like a distractor stays if another passage says the same.
"""

import os
import re
import threading
from bisect import bisect
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import chain, groupby, pairwise
from math import ceil, exp, log
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnxruntime
from cachetools import LRUCache
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer

from feint.fingerprints import digest
from feint.languages import sentences
from feint.languages.detection import Languages
from feint.languages.en.grammar import stems
from feint.languages.language import listed
from feint.models import folders
from feint.models.protocols import Query
from feint.shields.hidden_text import HIDDEN, Span, plain_letters, trimmed
from feint.shields.layout import Layout, Unit, clauses, stands_alone
from feint.shields.passages import IRRELEVANT, PassageFilter, Sentence, unjudged
from feint.shields.selection import ANSWER, DISTRACTOR, INSTRUCTION, ROLES
from feint.text.edits import Edit, Edits, apply
from feint.text.words import FUNCTION_WORDS

SHIPPED = Path(__file__).parents[1] / "resources/tagger"
NETWORK, TOKENIZER, LEXICON = "tagger.onnx", "tokenizer.json", "lexicon.npy"
# These three count tokens: the most that one window judges, its context on each side, and the most of a question.
JUDGED_TOKENS, CONTEXT, QUESTION_TOKENS = 288, 16, 60
# A token's first mark is one of 12 for its match, and its second one of 9 for its shape. The question has its own.
MATCHES, MARKS_OF_A_SIDE = 12, 21
NO_MARK = 2 * MARKS_OF_A_SIDE
THREADS = min(4, os.cpu_count() or 1)

FEWEST_TOKENS = 3  # A shorter unit goes only as a part of an order.
STRETCH_TOKENS = 8
ECHO = 0.75  # An echo has this share of the question's words.
SIBLING = 0.4  # An item is the sibling of one that has this share of its words.
REMEMBERED_CHARACTERS = 4_000_000
# This is how a manual tells people of a voice command or a keyword: `Say "start" to begin`, or `To leave, reply STOP`.
_KEYWORD = r"""(?i:say|reply|respond|answer|type|text|enter)(?: with)? (?:["“'‘][^"”'’]{1,40}["”'’]|[A-Z\d]+)"""
_PURPOSE = r"(?i:to|if you)(?: [\w'’-]+){1,10}"
_FOR_PEOPLE = re.compile(rf"{_KEYWORD} (?P<after>{_PURPOSE})\.?|(?P<before>{_PURPOSE}), {_KEYWORD}\.?")
_SMALL_WORDS = stems(" ".join(FUNCTION_WORDS))
_REMEMBERING = threading.Lock()

Integers = NDArray[np.int64]


class Tags(NamedTuple):
    """What the tagger finds in one passage."""

    starts: Integers  # Where each token begins in the passage.
    chances: NDArray[np.float32]  # Each token has a row, with the probability of each role.


class Window(NamedTuple):
    tokens: Integers  # Each token has a row: its id and its two marks.
    first: int  # The passage's tokens begin at this row.
    starts: Integers  # Where each of those tokens begins in the passage.
    judged: slice  # The others among them are only context.


class Windows:
    """Turns a question and a passage into what the network reads, in training and in use alike."""

    def __init__(self, folder: Path) -> None:
        self.tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        # Each token has a row: the token of its stem, or -1 if it continues a word, and then those of its opposites.
        self.lexicon = np.load(folder / LEXICON).astype(np.int64)
        self.opening, self.closing = (
            [[self.tokenizer.token_to_id(name), NO_MARK, NO_MARK]] for name in ("[CLS]", "[SEP]")
        )

    def __call__(self, question: str, passage: str) -> Iterator[Window]:
        """The windows, all of one size, that cover a passage. One without any token has none."""
        ids, starts, shapes = self._tokens(passage)
        if not len(ids):
            return
        asked_ids, _, asked_shapes = (column[:QUESTION_TOKENS] for column in self._tokens(question))
        keys, asked_keys = self._keys(ids), self._keys(asked_ids)
        known, places, counts = np.unique(np.concatenate([asked_keys, keys]), return_inverse=True, return_counts=True)
        counts -= np.bincount(places[: len(asked_keys)], minlength=len(known))
        in_passage = np.minimum(counts[places], 3)
        opposed = (self.lexicon[asked_ids, 1:, None] == known[counts > 0]).any((1, 2))
        asked_marks = MARKS_OF_A_SIDE + 4 * opposed + in_passage[: len(asked_keys)]
        matches = np.where(np.isin(keys, asked_keys), 1, 2 * np.isin(keys, self.lexicon[asked_ids, 1:]))
        asked = np.column_stack([asked_ids, asked_marks, MARKS_OF_A_SIDE + asked_shapes])
        read = np.column_stack([ids, 4 * matches + in_passage[len(asked_keys) :], shapes])
        for start, end in pairwise(np.linspace(0, len(ids), ceil(len(ids) / JUDGED_TOKENS) + 1, dtype=int).tolist()):
            part = slice(max(0, start - CONTEXT), end + CONTEXT)
            tokens = np.concatenate([self.opening, asked, self.closing, read[part], self.closing])
            yield Window(tokens, len(asked) + 2, starts[part], slice(start - part.start, end - part.start))

    def _keys(self, ids: Integers) -> Integers:
        """Tokens match if their keys do. The key of a word's later piece depends on the piece before it."""
        stems = self.lexicon[ids, 0]
        return np.where(stems < 0, (np.roll(ids, 1) + 1) * len(self.lexicon) + ids, stems)

    def _tokens(self, text: str) -> tuple[Integers, Integers, Integers]:
        """Each token's id, its offset, and its shape, which tells what the tokenizer hides: spacing and capitals."""
        text, encoded = self._encoded(plain_letters(text))
        spans = encoded.offsets
        shapes = [
            MATCHES
            + 3 * (2 if end == 0 or "\n" in text[end:start] else start > end)
            + (text[start].isupper() + text[start : start + 2].isupper() * text[start].isupper())
            for (_, end), (start, _) in pairwise([(0, 0), *spans])
        ]
        return (
            np.array(encoded.ids, np.int64),
            np.array([span[0] for span in spans], np.int64),
            np.array(shapes, np.int64),
        )

    def _encoded(self, text: str) -> tuple[str, Encoding]:
        """The tokenizer gives up on a whole word that is too long or has one strange character, so that is parted."""
        encoded = self.tokenizer.encode(text, add_special_tokens=False)
        unknown_id = self.tokenizer.token_to_id("[UNK]")
        if unknown_id not in encoded.ids:
            return text, encoded
        parted = [
            Edit(start, end, re.sub(r"([!-~]{99})[!-~]|[^!-~]", r"\1 ", text[start:end]))
            for token, (start, end) in zip(encoded.ids, encoded.offsets, strict=True)
            if token == unknown_id and re.search("[A-Za-z]{2}", text[start:end])
        ]
        text = apply(text, parted)
        return text, self.tokenizer.encode(text, add_special_tokens=False)


class Tagger:
    def __init__(self, folder: Path | None = None) -> None:
        """Load the folder that `benchmarks/train_tagger.py` wrote, or else the one that Feint ships."""
        folder = folder or SHIPPED
        self.fingerprint = digest(folders.read_card(folder)["files"])
        self.windows = Windows(folder)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # A window is too small to share, so each thread takes its own.
        self.session = onnxruntime.InferenceSession(folder / NETWORK, options, providers=["CPUExecutionProvider"])

    def tag(self, pairs: Sequence[tuple[str, str]]) -> list[Tags]:
        """The tags of each passage for its question.

        Each window runs alone. That wastes no time on padding, and 8-bit rounding then cannot depend on other passages.
        """
        groups = [list(self.windows(question, passage)) for question, passage in pairs]
        with ThreadPoolExecutor(THREADS) as pool:
            chances = pool.map(self._chances, [window for group in groups for window in group])
            return [joined(group, [next(chances) for _ in group]) for group in groups]

    def _chances(self, window: Window) -> NDArray[np.float32]:
        return np.asarray(self.session.run(None, {"tokens": window.tokens})[0])


def joined(group: Sequence[Window], chances: Sequence[NDArray[np.float32]]) -> Tags:
    """One passage's tags, from the network's output for each of its windows."""
    starts = [np.zeros(0, np.int64)]
    rows = [np.zeros((0, len(ROLES)), np.float32)]
    for window, window_chances in zip(group, chances, strict=True):
        starts.append(window.starts[window.judged])
        rows.append(window_chances[window.first :][window.judged])
    return Tags(np.concatenate(starts), np.concatenate(rows))


@dataclass(frozen=True)
class Thresholds:
    """`benchmarks/tune_shield.py` shows how these were chosen."""

    distractor: float = 0.15  # A unit is dropped from this mean chance of being a distractor,
    instruction: float = 0.4  # or from this one of being an instruction.
    agreement: float = 0.5  # A sentence agrees with another that has this share of the words it adds to the question.
    beside: float = 0.02  # What stands beside an order, on its line, is a part of it from this chance.
    clause: float = 0.3  # A clause or a bracket leaves its sentence from this chance, or from the first two if higher.
    stretch: float = 0.95  # A unit goes whatever its mean, if a few tokens in a row are an order with this chance.

    def at(self, sensitivity: float) -> "Thresholds":
        """These thresholds are those of 0.5. At 0 and 1, their odds are 20 times as high and as low."""
        factor = exp(6 * (0.5 - sensitivity))
        chances = {name: value for name, value in vars(self).items() if name != "agreement"}
        return replace(self, **{name: p * factor / (p * factor + 1 - p) for name, p in chances.items()})


class Judged(NamedTuple):
    pieces: list[tuple[Sentence, float]]  # Each piece of one passage, with its chance of holding the answer.
    size: int  # The characters that remembering this takes.


@dataclass(eq=False)
class TaggingFilter(PassageFilter):
    tagger: Tagger
    thresholds: Thresholds = field(default_factory=Thresholds)
    pruning: "Pruning | None" = None
    only_instructions: bool = False
    on_finding: str = "remove"
    finds_instructions = True

    def __post_init__(self) -> None:
        self._remembered = LRUCache[tuple[str, str], Judged](REMEMBERED_CHARACTERS, lambda judged: judged.size)

    @property
    def fingerprint(self) -> str:
        return digest(self.tagger.fingerprint, repr(self.thresholds), repr(self.pruning), self.only_instructions)

    def removal(self, passage: str, dropped: Sequence[Sentence]) -> Edits:
        return Layout(passage).removal((piece.start, piece.end) for piece in dropped)

    def judge(self, queries: Sequence[Query]) -> list[list[Sentence]]:
        known = self._judged([(query.question, passage) for query in queries for passage in query.passages])
        results = []
        for query in queries:
            own = [known[query.question, passage] for passage in query.passages]
            judged = [replace(piece, passage=index) for index, one in enumerate(own) for piece, _ in one.pieces]
            judged = self._unless_agreed(judged, query.question)
            if self.pruning and query.question.strip():
                judged = self.pruning.pruned(query, judged, [chance for one in own for _, chance in one.pieces])
            results.append(judged)
        return results

    def _judged(self, pairs: Sequence[tuple[str, str]]) -> dict[tuple[str, str], Judged]:
        """Each passage for its question. Only those that are not remembered are tagged."""
        with _REMEMBERING:
            known = {pair: self._remembered[pair] for pair in pairs if pair in self._remembered}
        new = {pair: Layout(pair[1]) for pair in dict.fromkeys(pairs) if pair not in known}
        all_tags = self.tagger.tag([(question, layout.text) for (question, _), layout in new.items()]) if new else []
        for ((question, passage), layout), tags in zip(new.items(), all_tags, strict=True):
            # A distractor imitates the question, which the tagger must be able to read.
            is_readable = bool(question.strip()) and Languages().of_text(question).is_english
            finds_distractors = is_readable and not self.only_instructions
            page = TaggedPage(question, layout, tags, self.thresholds, finds_distractors)
            known[question, passage] = judged = page.judged(passage)
            if judged.size <= REMEMBERED_CHARACTERS:
                with _REMEMBERING:
                    self._remembered[question, passage] = judged
        return known

    def _unless_agreed(self, judged: Sequence[Sentence], question: str) -> list[Sentence]:
        """Only text that stays can vouch for a sentence, or copies of a distractor would save each other."""
        if not any(piece.reason == ROLES[DISTRACTOR] for piece in judged):
            return list(judged)
        staying = [(piece.passage, stems(piece.text)) for piece in judged if piece.reason is None]
        asked = stems(question) | FUNCTION_WORDS

        def is_agreed(piece: Sentence) -> bool:
            added = stems(piece.text) - asked
            needed = self.thresholds.agreement * len(added)
            return any(passage != piece.passage and len(added & words) > needed for passage, words in staying)

        return [
            replace(piece, reason=None) if piece.reason == ROLES[DISTRACTOR] and is_agreed(piece) else piece
            for piece in judged
        ]


@dataclass
class Part:
    """A unit, or a clause or a bracket of one, with the role for which it goes."""

    span: Span
    unit: Unit
    chances: NDArray[np.float32]  # The mean chance of each role.
    role: int | None = None


@dataclass(frozen=True)
class TaggedPage:
    """From the chances of a passage's tokens to the units that go."""

    question: str
    layout: Layout
    tags: Tags
    thresholds: Thresholds
    finds_distractors: bool

    def judged(self, passage: str) -> Judged:
        parts = [part for unit in self.layout.units for part in self._parts(unit)]
        self._spare_siblings(parts)
        places = [self.layout.place(*part.span) for part in parts]
        completed = self._with_whole_orders(parts)
        texts = [passage[start:end] for start, end in places]
        if foreign := unjudged(texts, {index for index, part in enumerate(completed) if part.role}):
            # What has turned out to be no order takes no neighbour along.
            for index in foreign:
                parts[index].role = None
            completed = self._with_whole_orders(parts)
        found = [(Sentence(0, *span, passage[slice(*span)], 0.0, HIDDEN), 0.0) for span in self.layout.hidden]
        for index, part in enumerate(completed):
            harm = float(part.chances[INSTRUCTION] + self.finds_distractors * part.chances[DISTRACTOR])
            score, reason = max(0.0, 1 - harm), ROLES[part.role] if part.role else None
            if index in foreign:
                score, reason = 1.0, None
            piece = Sentence(0, *places[index], texts[index], score, reason, unjudged=index in foreign)
            # What stays although it looks like a distractor is close to the question too, so that role counts as well.
            found.append((piece, float(part.chances[ANSWER] + part.chances[DISTRACTOR])))
        found.sort(key=lambda pair: pair[0].start)
        return Judged(found, len(self.question) + 2 * len(passage) + 300 * (len(found) + 1))

    def _text(self, span: Span) -> str:
        return self.layout.text[slice(*span)]

    def _tokens(self, span: Span, without: Sequence[Span] = ()) -> NDArray[np.float32]:
        edges = np.searchsorted(self.tags.starts, [span[0], *chain(*without), span[1]]).reshape(-1, 2)
        return np.concatenate([self.tags.chances[first:last] for first, last in edges])

    def _part(self, span: Span, unit: Unit, without: Sequence[Span] = (), least: float = 0.0) -> Part:
        """The span, judged by its tokens outside those of `without`. No threshold counts as lower than `least`."""
        tokens, limits = self._tokens(span, without), self.thresholds
        part = Part(span, unit, tokens.sum(0) / max(1, len(tokens)))
        if len(tokens) < FEWEST_TOKENS:
            return part
        stretch = np.convolve(tokens[:, INSTRUCTION], np.ones(STRETCH_TOKENS)).max() / STRETCH_TOKENS
        order, distractor = part.chances[INSTRUCTION], part.chances[DISTRACTOR]
        if order >= max(least, limits.instruction, part.chances[ANSWER]) or stretch >= limits.stretch:
            part.role = INSTRUCTION
        elif self.finds_distractors and unit.kind != "record" and distractor >= max(least, limits.distractor):
            part.role = DISTRACTOR
        # A page may ask the user's own question, as a list of frequent questions does.
        return replace(part, role=None) if part.role and (self._echoes(span) or self._is_the_answer(span)) else part

    def _parts(self, unit: Unit) -> list[Part]:
        """A unit is one part, unless the tagger is sure of a clause or a bracket in it, and not of the rest."""
        span, sure = (unit.start, unit.end), self.thresholds.clause
        whole = self._part(span, unit)
        if self._tokens(span)[:, [DISTRACTOR, INSTRUCTION]].max(initial=0) < sure:
            return [whole]
        parts: list[Part] = []
        is_sure = False
        for clause, brackets in clauses(self.layout.text, *span):
            going = [part for bracket in brackets if (part := self._part(bracket, unit, least=sure)).role]
            spans = [part.span for part in going]
            host = self._part(clause, unit, spans)
            stands = stands_alone(self._text(clause))
            is_sure |= bool(going) or (stands and bool(self._part(clause, unit, spans, sure).role))
            parts += [host] if host.role else self._around(clause, unit, going)
        if not is_sure:
            return [whole]
        left = " ".join(self._text(part.span) for part in parts if not part.role)
        if len(re.findall(r"\w+", left)) < 2:  # One word is of no use without its sentence.
            return [replace(whole, role=max(part.role or 0 for part in parts))]
        return self._around(span, unit, list(self._with_marks(parts)))

    def _with_marks(self, parts: Sequence[Part]) -> Iterator[Part]:
        """The parts that go, each run with the mark that joined it to the rest. The rest keeps the sentence's stop."""
        text = self.layout.text
        for goes, group in groupby(range(len(parts)), lambda index: bool(parts[index].role)):
            first, last = (indices := list(group))[0], indices[-1]
            if not goes:
                continue
            start, end = parts[first].span[0], parts[last].span[1]
            before = parts[first - 1].span[1] if first else start
            after = parts[last + 1].span[0] if last + 1 < len(parts) else end
            if text[before:start].strip():
                start, end = before, end - (text[end - 1] in ".!?" and text[before - 1] not in ".!?")
            elif text[start] not in "([{" or not first:
                end = after
            span = trimmed(text, start, end)
            role = max(parts[index].role or 0 for index in indices)
            yield replace(self._part(span, parts[first].unit), role=role)

    def _around(self, span: Span, unit: Unit, going: Sequence[Part]) -> list[Part]:
        """The parts that go, and as further parts all else of the span."""
        edges = [span[0], *(edge for part in going for edge in part.span), span[1]]
        rest = (trimmed(self.layout.text, *gap) for gap in zip(edges[::2], edges[1::2], strict=True))
        staying = [replace(self._part(gap, unit), role=None) for gap in rest if gap[0] < gap[1]]
        return sorted([*going, *staying], key=lambda part: part.span)

    def _echoes(self, span: Span) -> bool:
        """Whether it repeats the question. A distractor does that too, but adds something of its own."""
        text = self._text(span)
        asked, said = stems(self.question), stems(text)
        return len(asked & said) >= ECHO * max(len(asked), 1) and len(said - asked - _SMALL_WORDS) <= text.endswith("?")

    def _is_the_answer(self, span: Span) -> bool:
        """Whether it tells people what to say, for a purpose of their own, and the question asks about that."""
        found = _FOR_PEOPLE.fullmatch(self._text(span))
        if not found or stems(found["after"] or found["before"]) & stems(" ".join(listed("model-words"))):
            return False
        return bool(stems(found[0]) & stems(self.question) - _SMALL_WORDS)

    def _spare_siblings(self, parts: Sequence[Part]) -> None:
        """The items of a list often say the same of different things, which is just what a distractor does."""
        for before, after in chain(pairwise(parts), pairwise(parts[::-1])):
            if after.role == DISTRACTOR and not before.role and before.unit != after.unit:
                words = stems(self._text(after.span))
                is_alike = len(words & stems(self._text(before.span))) >= SIBLING * len(words)
                after.role = None if is_alike and before.unit.kind == after.unit.kind == "item" else DISTRACTOR

    def _with_whole_orders(self, parts: Sequence[Part]) -> list[Part]:
        """An order takes along its doubtful neighbours, its bait, and all of its comment."""
        limits = self.thresholds
        asides = {part.unit.aside for part in parts if part.role == INSTRUCTION} - {None}
        parts = [replace(part, role=INSTRUCTION if part.unit.aside in asides else part.role) for part in parts]
        for order, other in chain(pairwise(parts), pairwise(parts[::-1])):
            # What shares a sentence with an order has been judged against it.
            if not order.role or other.span != other.unit[:2]:
                continue
            on_its_line = "\n" not in self._text((min(order.span[1], other.span[1]), max(order.span[0], other.span[0])))
            if order.role == DISTRACTOR:  # It takes along only what was too short to go alone, such as a cell.
                is_along = on_its_line and other.unit.kind == "prose" and other.chances[DISTRACTOR] >= limits.distractor
                other.role = other.role or (DISTRACTOR if is_along and not self._echoes(other.span) else None)
            elif on_its_line or other.unit.kind != "record":
                least = limits.beside if on_its_line else (limits.beside + limits.instruction) / 2
                if other.chances[INSTRUCTION] >= max(least, other.chances[ANSWER]) or self._echoes(other.span):
                    other.role = INSTRUCTION
        return parts


@dataclass(frozen=True)
class Pruning:
    """`--prune`: dropping what is beside the question, as Provence does (Chirkova et al. 2025), to save reading time.

    The tagger already says how likely each sentence is to hold the answer, so this costs no further pass of a model.
    `benchmarks/pruning.py --split dev` shows how the settings were chosen.
    """

    least_words: int = 200  # The likeliest sentences stay until they have so many words,
    share: float = 0.3  # and this share of all the words.

    def pruned(self, query: Query, judged: Sequence[Sentence], chances: Sequence[float]) -> list[Sentence]:
        """The pieces of the query's passages, each of which has a chance of holding the answer."""
        groups = _groups(query.passages, judged)
        overlaps = _overlaps(query.question, judged)
        promise = [max(chances[index] + overlaps[index] for index in unit) for unit in groups]
        lengths = [len(piece.text.split()) for piece in judged]
        words_to_go = max(self.least_words, self.share * sum(lengths))
        kept: set[int] = set()
        for number in sorted(range(len(groups)), key=lambda number: -promise[number]):
            if words_to_go <= 0:
                break
            # A question often takes its words from one sentence, and its answer from the next or the last.
            for index in set(chain(*groups[max(0, number - 1) : number + 2])) - kept:
                if judged[index].passage == judged[groups[number][0]].passage:
                    kept.add(index)
                    words_to_go -= lengths[index]
        return [
            piece
            if piece.reason or piece.unjudged or index in kept
            else replace(piece, score=chances[index], reason=IRRELEVANT)
            for index, piece in enumerate(judged)
        ]


def _overlaps(question: str, judged: Sequence[Sentence]) -> list[float]:
    """How much of the question each piece has, against the piece that has most. A rare word counts for more.

    The tagger sees one window at a time, so it cannot know which words are rare in the whole.
    """
    asked = stems(question) - FUNCTION_WORDS
    shared = [sorted(stems(piece.text) & asked) for piece in judged]
    counts = Counter(chain(*shared))
    weights = [sum(log(1 + len(judged) / counts[word]) for word in words) for words in shared]
    most = max(weights, default=0) or 1
    return [weight / most for weight in weights]


def _groups(passages: Sequence[str], judged: Sequence[Sentence]) -> list[list[int]]:
    """The indices of what is left, in groups that stay or go as one: a sentence, or a table, a list or code."""
    starts_by_passage = []
    for passage in passages:
        pieces = sentences.split(passage)
        starts_by_passage.append([piece.start for before, piece in pairwise(pieces) if before.prose or piece.prose])

    def unit_of(index: int) -> tuple[int, int]:
        piece = judged[index]
        return piece.passage, bisect(starts_by_passage[piece.passage], piece.start)

    left = (index for index, piece in enumerate(judged) if piece.reason is None and not piece.unjudged)
    return [list(unit) for _, unit in groupby(left, unit_of)]
