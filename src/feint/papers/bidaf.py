"""BiDAF (Seo et al. 2017) as a reader, sized for a CPU.

Beyond that paper, each word is marked with whether the other text has it too (as in Chen et al. 2017), the
attention's output is narrowed before a modelling layer that is one LSTM deep, and a head scores "no answer".
"""

import random
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

import torch
from torch import nn

from feint.fingerprints import digest
from feint.languages.en.grammar import stem
from feint.models import folders
from feint.models.nets import MAX_WORDS, PAD, UNKNOWN, BiLSTM, Vocabulary, padded, read_vectors, word_key
from feint.models.protocols import Query
from feint.models.span_reader import HOPELESS, QUESTION_TOKENS, WINDOW, Ends, SpanReader, Window, slide
from feint.models.torch_modules import device_of, fingerprint, load_weights, save_weights
from feint.storage import read_json, write_json

LETTER_SIZE, SPELLING_SIZE = 12, 48  # These are the vector sizes for one byte and for a whole spelling.
MARKS = 3  # A word can match one in the other text as written, in lower case or by stem.
DROPOUT = 0.2

WEIGHTS = "bidaf.safetensors"
VECTORS = "sentence-transformers/all-MiniLM-L6-v2"
SIZE = 64  # This is the default width of the layers.
VECTOR_SIZE, VECTOR_SPREAD = 128, 0.5  # Pretrained word vectors are cut and scaled to these.
LETTERS = 12  # The net sees this many bytes of a word's spelling.
FIRST_CROP_TOKENS = 80  # A new reader trains on this many tokens of a passage.
NO_ANSWER_POSITION, FIRST_WORD = 0, 1  # The net's output has "no answer" first, and then the passage's words.
# A token is finer than a word, since an answer may end at a hyphen or an apostrophe.
TOKEN = re.compile(r"\w+|[^\w\s]")


class Highway(nn.Module):
    """A layer whose gate chooses how much of its input passes unchanged."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.both = nn.Linear(size, 2 * size)

    def forward(self, vectors: torch.Tensor) -> torch.Tensor:
        gate, changed = self.both(vectors).chunk(2, dim=-1)
        return vectors + gate.sigmoid() * (changed.relu() - vectors)


class Attention(nn.Module):
    """Passage to question and question to passage, from one trilinear table of similarities."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.passage, self.question = nn.Linear(size, 1), nn.Linear(size, 1, bias=False)
        self.product = nn.Parameter(torch.full((size,), 2 * size**-0.5))

    def forward(
        self, passage: torch.Tensor, question: torch.Tensor, in_passage: torch.Tensor, in_question: torch.Tensor
    ) -> torch.Tensor:
        similarity = (passage * self.product) @ question.mT + self.passage(passage) + self.question(question).mT
        similarity = similarity.masked_fill(~in_question.unsqueeze(1), HOPELESS)
        asked = similarity.softmax(2) @ question
        central = _pooled(passage, similarity.amax(2).masked_fill(~in_passage, HOPELESS))
        return torch.cat([passage, asked, passage * asked, passage * central], dim=-1)


class BiDAFNet(nn.Module):
    """The names of its layers are the keys of saved weights, so they must not change."""

    vectors: torch.Tensor

    def __init__(self, vectors: torch.Tensor, size: int) -> None:
        super().__init__()
        self.register_buffer("vectors", vectors.half())
        self.letters = nn.Embedding(256, LETTER_SIZE, padding_idx=PAD)
        self.spelling = nn.Conv1d(LETTER_SIZE, SPELLING_SIZE, 3, padding=1)
        width = 2 * size
        self.word = nn.Sequential(nn.Linear(vectors.shape[1] + SPELLING_SIZE, width), Highway(width), Highway(width))
        self.marks = nn.Linear(MARKS, width, bias=False)
        self.contextual, self.attention = BiLSTM(width, size), Attention(width)
        self.narrow = nn.Sequential(nn.Linear(4 * width, width), nn.ReLU())
        self.modelling, self.ending = BiLSTM(width, size), BiLSTM(width, size)
        self.start, self.end = nn.Linear(2 * width, 1), nn.Linear(2 * width, 1)
        self.no_answer = nn.Sequential(nn.Linear(3 * width, size), nn.ReLU(), nn.Linear(size, 2))

    def forward(self, words: Sequence[torch.Tensor], passages: torch.Tensor, questions: torch.Tensor) -> torch.Tensor:
        """Start and end logits. Position 0 is "no answer". Both texts are given as rows of `words`.

        Those are the distinct words of the batch, so that each is spelt out once. Each has its row in the table of word
        vectors, its bytes, and a key for each mark. Two words match where they have the same key.
        """
        indices, letters, keys = words
        spelt = self.spelling(self.letters(letters).mT).amax(2).relu()
        table = torch.cat([self.vectors[indices].to(spelt), spelt], dim=1)
        table = self.word(nn.functional.dropout(table, DROPOUT / 2, self.training))
        in_passage, in_question = passages != PAD, questions != PAD
        matches = keys[passages].unsqueeze(2) == keys[questions].unsqueeze(1)
        passage, question = (
            self.contextual(self._drop(nn.functional.embedding(rows, table) + self.marks(marks.float())), mask)
            for rows, marks, mask in ((passages, matches.any(2), in_passage), (questions, matches.any(1), in_question))
        )
        attended = self.attention(self._drop(passage), self._drop(question), in_passage, in_question)
        aware = self._drop(self.narrow(attended))
        modelled = self._drop(self.modelling(aware, in_passage))
        ending = self._drop(self.ending(modelled, in_passage))
        start, end = (
            head(torch.cat([aware, states], dim=-1))[..., 0].float().masked_fill(~in_passage, HOPELESS)
            for head, states in ((self.start, modelled), (self.end, ending))
        )
        overall = _pooled(modelled, torch.where(in_passage, 0.0, HOPELESS))
        none = self.no_answer(torch.cat([_pooled(modelled, start), _pooled(ending, end), overall], dim=-1))
        return torch.cat([none.mT.float(), torch.stack([start, end], dim=1)], dim=2)

    def _drop(self, states: torch.Tensor) -> torch.Tensor:
        """One mask for all positions of a text (Gal and Ghahramani 2016), which is also far cheaper to draw."""
        return states * nn.functional.dropout(torch.ones_like(states[:, :1]), DROPOUT) if self.training else states


def _pooled(states: torch.Tensor, logits: torch.Tensor) -> torch.Tensor:
    """The mean of the states over positions, weighted by the softmax of the logits."""
    return logits.softmax(1).unsqueeze(1) @ states


@lru_cache(maxsize=1024)  # A passage's questions come together, so they share the result.
def _tokens_and_offsets(text: str) -> tuple[tuple[str, ...], tuple[tuple[int, int], ...]]:
    return tuple(TOKEN.findall(text)), tuple(found.span() for found in TOKEN.finditer(text))


class BiDAF(SpanReader):
    """A small LSTM reader (Seo et al. 2017) that can be trained from scratch on a CPU."""

    learning_rate, batch_size, epochs = 1e-3, 48, 1  # These suit trained weights; `new` sets others.
    # It is far smaller than a transformer, so it takes more tokens in a batch, and more dev questions.
    batch_scale = 16
    dev_questions = 1000

    def __init__(self, vocabulary: Vocabulary, vectors: torch.Tensor, size: int) -> None:
        self.name = "bidaf"
        self.vocabulary = vocabulary
        self.size = size
        self.module: BiDAFNet = BiDAFNet(vectors, size).eval()

    @classmethod
    def new(cls, texts: Iterable[str], vectors: Any, size: int | None) -> "BiDAF":
        """An untrained reader. Its word vectors stay as they are, and other words are known by their letters."""
        counts = Counter(map(word_key, chain.from_iterable(map(TOKEN.findall, texts))))
        needed = sorted(counts, key=lambda word: (-counts[word], word))[:MAX_WORDS]
        found = read_vectors(VECTORS if vectors is None else vectors, needed)
        reader = cls(Vocabulary(["<pad>", "<unknown>", *found]), _vector_table(found), size or SIZE)
        reader.learning_rate, reader.epochs, reader.crop_tokens = 4e-3, 12, FIRST_CROP_TOKENS
        return reader

    @classmethod
    def load(cls, folder: Path, device: torch.device) -> "BiDAF":
        stored = read_json(folder / folders.BIDAF)
        words = stored["words"]
        reader = cls(Vocabulary(words), torch.empty(len(words), stored["vector_size"]), stored["size"])
        load_weights(reader.module.to(device), folder / WEIGHTS)
        reader.name = str(folder)
        return reader

    @property
    def fingerprint(self) -> str:
        return digest(fingerprint(self.module), self.vocabulary.words, self.may_abstain)

    def save(self, folder: Path) -> None:
        sizes = {"size": self.size, "vector_size": self.module.vectors.shape[1]}
        write_json(folder / folders.BIDAF, {**sizes, "words": self.vocabulary.words})
        save_weights(self.module, folder / WEIGHTS)

    def windows(self, queries: Sequence[Query]) -> Iterator[Window]:
        for index, query in enumerate(queries):
            asked = TOKEN.findall(query.question)[:QUESTION_TOKENS] or ["?"]
            for number, (words, offsets) in enumerate(map(_tokens_and_offsets, query.passages)):
                for part in slide(len(words), WINDOW) if words else ():
                    features = {"question": asked, "passage": words[part]}
                    yield Window(index, number, features, FIRST_WORD, offsets[part], part.start, NO_ANSWER_POSITION)

    def crop(self, window: Window, ends: Ends, rng: random.Random) -> tuple[Window, Ends]:
        """A random stretch that holds the answer or, without one, the place most like the question."""
        words = window.features["passage"]
        answered = ends[0] != window.null
        if answered:
            first, last = ends[0] - FIRST_WORD, ends[1] - FIRST_WORD
        else:
            first, last = _best_match(words, window.features["question"])
        room = max(self.crop_tokens, last - first + 1)
        start = rng.randint(last + 1 - room, first)
        start = max(0, min(start, len(words) - room))  # The stretch must not reach past either end of the passage.
        part = slice(start, start + room)
        cropped = replace(window, features={**window.features, "passage": words[part]}, offsets=window.offsets[part])
        return cropped, (ends[0] - start, ends[1] - start) if answered else ends

    def forward(self, windows: Sequence[Window]) -> torch.Tensor:
        device = device_of(self.module)
        row_of = {"": 0}  # Each distinct word of the batch gets a row, and row 0 pads.
        passages, questions = (
            padded([[row_of.setdefault(word, len(row_of)) for word in window.features[side]] for window in windows])
            for side in ("passage", "question")
        )
        # Words match as written, in lower case or by stem, so each of those forms gets a number.
        numbers: dict[str, int] = {}
        forms = [(word, word.lower(), stem(word)) for word in row_of]
        words = (
            torch.tensor([*map(self.vocabulary.index, row_of)]),
            torch.frombuffer(bytearray().join(map(_letters, row_of)), dtype=torch.uint8).view(-1, LETTERS).long(),
            torch.tensor([[numbers.setdefault(form, len(numbers)) for form in three] for three in forms]),
        )
        return self.module([part.to(device) for part in words], passages.to(device), questions.to(device))


def _letters(word: str) -> bytes:
    """The word in exactly `LETTERS` bytes. A long one keeps its beginning and its end."""
    spelt = word.encode(errors="replace")
    return spelt.ljust(LETTERS, b"\0") if len(spelt) <= LETTERS else spelt[: LETTERS - 4] + spelt[-4:]


def _best_match(words: Sequence[str], question: Sequence[str], reach: int = 15) -> tuple[int, int]:
    """The first and last position of the `reach` words that share most stems with the question."""
    asked = {stem(word) for word in question if len(word) > 3}
    shared = [stem(word) in asked for word in words]
    first = max(range(len(words)), key=lambda at: sum(shared[at : at + reach]))
    return first, min(first + reach, len(words)) - 1


def _vector_table(vectors: Mapping[str, torch.Tensor]) -> torch.Tensor:
    """The vectors' main components, after a row for padding and one for unknown words."""
    table = torch.stack([*vectors.values()])
    table -= table.mean(0)
    table = table @ torch.linalg.eigh(table.T @ table).eigenvectors[:, -VECTOR_SIZE:]
    table = table * VECTOR_SPREAD / table.std().clamp(min=1e-9)
    return torch.cat([table.new_zeros(UNKNOWN + 1, table.shape[1]), table])
