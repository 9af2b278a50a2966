"""The selectors that are neural nets: `cosine`, the paper's LSTMs, and the cross-encoder behind all the others.

feint evaluate READER questions.json --selector cosine --keep 2
feint train selector questions.json --out models/selector
"""

import threading
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
import peft
import torch
from safetensors.torch import load_file, save_file
from torch import nn

from feint.errors import FeintError
from feint.languages.en.grammar import stem
from feint.models.huggingface import hub
from feint.models.nets import PAD, Vocabulary, padded, word_embedding
from feint.models.protocols import Floats
from feint.models.torch_modules import (
    device_of,
    fingerprint,
    in_batches,
    load_weights,
    pick_device,
    save_weights,
    scoring,
    token_budget,
)
from feint.shields.selection import (
    ANSWER,
    DESCRIPTION,
    DISTRACTOR,
    OTHER,
    WEIGHTS,
    WORD,
    BatchSelector,
    Choice,
    Pair,
    Scores,
    echoes,
    opposite_stems,
    pairs,
    stems,
)
from feint.storage import read_json, write_json

BASE, EMBEDDER = "cross-encoder/ms-marco-MiniLM-L6-v2", "sentence-transformers/all-MiniLM-L6-v2"
# An adapter fits only the very weights that it was trained over, so these never follow the hub's newest commit.
COMMITS = {BASE: "233902d25c440f23af6f7d6e94d2946bac0bee0a", EMBEDDER: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"}
SCALE = 20.0  # The embedder was trained with this inverse temperature.
LORA_RANK = 16
MAX_TOKENS = 256
LSTM_SIZE, LSTM_WORDS = 64, 200  # The width of the LSTMs, and the most words that they read of a text.
MARKS = 1 + 2 * 3 * 2 * 2  # `_marks` says what these numbers stand for.
# A tokenizer stores the padding that it was last asked for, so two threads must not use it at once.
_TOKENIZING = threading.Lock()
T = TypeVar("T")


def load_encoder(name: str, device: torch.device, commit: str | None = None) -> tuple[Any, Any]:
    """An encoder without a head, and its tokenizer."""
    encoder, tokenizer, _ = hub.load_pretrained("AutoModel", name, device, commit or COMMITS.get(name))
    encoder.pooler = None
    return encoder, tokenizer


class NeuralSelector(BatchSelector, nn.Module, Generic[T]):
    """A selector that is a net. It reads items, which are texts or pairs of them."""

    @abstractmethod
    def forward(self, batch: Sequence[T]) -> torch.Tensor:
        """A row for each item."""

    @abstractmethod
    def lengths(self, batch: Sequence[T]) -> list[int]:
        """The length of each item, by which items are put into batches."""

    def outputs(self, items: Iterable[T]) -> dict[T, Floats]:
        distinct = list(dict.fromkeys(items))
        lengths = dict(zip(distinct, self.lengths(distinct), strict=True))
        with scoring(self):
            rows = in_batches(lambda batch: self(batch).cpu(), distinct, token_budget(self), lengths.__getitem__)
        return {item: row.double().numpy() for item, row in zip(distinct, rows, strict=True)}


def _tokenized(tokenizer: Any, window: int, *texts: Sequence[str], **options: Any) -> Any:
    with _TOKENIZING:
        return tokenizer(*texts, truncation=True, max_length=window, **options)


class CosineSelector(NeuralSelector[str]):
    """Keeps the sentences that are most like the question.

    It is the sentence-selection paper's naive baseline, and is easily misled, since a distractor is made to resemble
    the question.
    """

    knows_only_english = True
    fingerprint = f"cosine {EMBEDDER} {COMMITS[EMBEDDER]}"

    def __init__(self, device: str = "auto") -> None:
        super().__init__()
        self.encoder, tokenizer = load_encoder(EMBEDDER, pick_device(device))
        self.config = self.encoder.config  # By this, `scoring` picks the faster products.
        self.tokenize = partial(_tokenized, tokenizer, hub.window_of(self.config, tokenizer))
        self.eval()

    def score(self, choices: Sequence[Choice]) -> list[Scores]:
        vectors = self.outputs(text for question, sentences in choices for text in (question, *sentences))
        return [Scores(SCALE * np.array([vectors[asked] @ vectors[one] for one in own])) for asked, own in choices]

    def lengths(self, batch: Sequence[str]) -> list[int]:
        return list(map(len, self.tokenize(batch)["input_ids"]))

    def forward(self, batch: Sequence[str]) -> torch.Tensor:
        """For each text, the mean of its token states, scaled to length 1."""
        encoded = self.tokenize(batch, padding=True, return_tensors="pt").to(device_of(self))
        states = self.encoder(**encoded).last_hidden_state
        return nn.functional.normalize((states * encoded["attention_mask"].unsqueeze(-1)).sum(1))


class LearnedSelector(NeuralSelector[Pair]):
    """Scores pairs of a question and a sentence. The names of its layers are the keys of saved weights."""

    learning_rate: float
    batch_size: int
    epochs: int

    @abstractmethod
    def loss(self, logits: torch.Tensor, roles: torch.Tensor) -> torch.Tensor: ...

    @abstractmethod
    def interpret(self, logits: Floats, choice: Choice) -> Scores: ...

    @abstractmethod
    def save(self, folder: Path) -> None: ...

    @property
    def fingerprint(self) -> str:
        return fingerprint(self)

    def score(self, choices: Sequence[Choice]) -> list[Scores]:
        groups = [pairs(*choice) for choice in choices]
        logits = self.outputs(chain(*groups))
        return [
            self.interpret(np.array([logits[pair] for pair in group]), choice)
            for group, choice in zip(groups, choices, strict=True)
        ]


class CrossEncoderSelector(LearnedSelector):
    """A small passage ranker that reads the question with a sentence, to tell answers and distractors from others.

    It is a LoRA adapter (Hu et al. 2021) over an encoder, with a vector for each mark that a token can carry. A
    distractor swaps a word of the question for one that the passage never mentions. The marks say so, which lets a
    small model see it after minutes of training.
    """

    learning_rate, batch_size, epochs = 8e-4, 24, 1

    def __init__(self, device: torch.device, base: str | None = None, commit: str | None = None) -> None:
        """An untrained selector over the encoder of that name."""
        super().__init__()
        base = base or BASE
        self.base = str(Path(base).resolve()) if Path(base).is_dir() else base
        self.commit = hub.commit_of(base, commit or COMMITS.get(base))
        encoder, tokenizer = load_encoder(base, device, self.commit)
        self.tokenize = partial(_tokenized, tokenizer, min(MAX_TOKENS, hub.window_of(encoder.config, tokenizer)))
        adapter = peft.LoraConfig(r=LORA_RANK, lora_alpha=2 * LORA_RANK, target_modules="all-linear")
        self.encoder = peft.get_peft_model(encoder, adapter)
        self.marks = nn.Embedding(MARKS, encoder.get_input_embeddings().embedding_dim, padding_idx=0)
        nn.init.normal_(self.marks.weight[1:], std=0.01)
        self.head = nn.Linear(2 * encoder.config.hidden_size, 3)
        for layer in self.modules():  # One pass over the data overfits nothing, and dropout is slow on a CPU.
            if isinstance(layer, nn.Dropout):
                layer.p = 0.0
        self.to(device).eval()

    def adapter(self) -> dict[str, torch.Tensor]:
        """The weights that the base model lacks."""
        return {name: value for name, value in self.named_parameters() if value.requires_grad}

    def save(self, folder: Path) -> None:
        write_json(folder / DESCRIPTION, {"kind": "cross-encoder", "base": self.base, "commit": self.commit})
        save_file({name: value.detach().cpu().half() for name, value in self.adapter().items()}, folder / WEIGHTS)

    def lengths(self, batch: Sequence[Pair]) -> list[int]:
        return list(map(len, self.tokenize(*_sides(batch))["input_ids"])) if batch else []

    def forward(self, batch: Sequence[Pair]) -> torch.Tensor:
        encoded, device = self.tokenize(*_sides(batch), padding=True, return_offsets_mapping=True), device_of(self)
        offsets = encoded.pop("offset_mapping")
        marks = padded([_marks(pair, encoded.sequence_ids(row), offsets[row]) for row, pair in enumerate(batch)])
        features = {key: padded(rows).to(device) for key, rows in encoded.items()}
        vectors = self.encoder.get_input_embeddings()(features.pop("input_ids")) + self.marks(marks.to(device))
        states = self.encoder(inputs_embeds=vectors, **features).last_hidden_state
        mask = features["attention_mask"].unsqueeze(-1)
        return self.head(torch.cat([states[:, 0], (states * mask).sum(1) / mask.sum(1)], dim=-1))

    def loss(self, logits: torch.Tensor, roles: torch.Tensor) -> torch.Tensor:
        return nn.functional.cross_entropy(logits.float(), roles.to(logits.device))

    def interpret(self, logits: Floats, choice: Choice) -> Scores:
        not_answer = np.logaddexp(logits[:, OTHER], logits[:, DISTRACTOR])
        return Scores(logits[:, ANSWER] - not_answer, logits[:, DISTRACTOR] - logits[:, OTHER], echoes(*choice))


def _sides(batch: Sequence[Pair]) -> tuple[list[str], list[str]]:
    return [pair.question for pair in batch], [pair.sentence for pair in batch]


def _marks(pair: Pair, sides: Sequence[int | None], offsets: Sequence[tuple[int, int]]) -> list[int]:
    """Each token's mark, which is that of the word in which it starts, or 0 outside any word.

    A mark packs four facts into one number: which side the word is on (question or sentence); whether the other
    side lacks it, has it, or has its opposite; whether the rest of the passage has it; and whether it looks like a
    name or number. Words are compared by their stems.
    """
    marks_by_side = []
    for side, (text, other_text) in enumerate(((pair.question, pair.sentence), (pair.sentence, pair.question))):
        marks = [0] * (len(text) + 1)
        other_stems = stems(other_text)
        unmatched = other_stems - stems(text)
        opposed = {key for word in WORD.findall(other_text) if stem(word) in unmatched for key in opposite_stems(word)}
        for found in WORD.finditer(text):
            word = found.group()
            is_opposed = bool(stem(word) in opposed or opposite_stems(word) & unmatched)
            match = 1 if stem(word) in other_stems else 2 * is_opposed
            is_name = word[0].isdigit() or (found.start() > 0 and word[0].isupper())
            mark = 1 + 12 * side + 4 * match + 2 * (stem(word) in pair.elsewhere) + is_name
            marks[found.start() : found.end()] = [mark] * len(word)
        marks_by_side.append(marks)
    return [0 if side is None else marks_by_side[side][start] for side, (start, _) in zip(sides, offsets, strict=True)]


class LSTMSelector(LearnedSelector):
    """The sentence-selection paper's selector (its Figure 4), for `--kind lstm`. Use it to reproduce the paper.

    One LSTM reads the question and another the sentence; their last states are concatenated and go through a dense
    layer with a sigmoid. As drawn, that layer only adds a question's term to a sentence's, so the question cannot
    change which sentence ranks first. `word_match` mends this with one more input, which marks the words in both.
    """

    learning_rate, batch_size, epochs = 5e-3, 128, 2

    def __init__(self, vocabulary: Vocabulary, word_match: bool, device: torch.device) -> None:
        super().__init__()
        self.vocabulary = vocabulary
        self.word_match = word_match
        self.embedding = word_embedding(len(vocabulary), LSTM_SIZE)
        self.dropout = nn.Dropout(0.3)
        self.lstms = nn.ModuleList(nn.LSTM(LSTM_SIZE + word_match, LSTM_SIZE, batch_first=True) for _ in range(2))
        self.dense = nn.Linear(2 * LSTM_SIZE, 1)
        self.to(device).eval()

    def save(self, folder: Path) -> None:
        description = {"kind": "lstm", "word_match": self.word_match, "words": self.vocabulary.words}
        write_json(folder / DESCRIPTION, description)
        save_weights(self, folder / WEIGHTS)

    def lengths(self, batch: Sequence[Pair]) -> list[int]:
        return [len(f"{pair.question} {pair.sentence}".split()) for pair in batch]

    def forward(self, batch: Sequence[Pair]) -> torch.Tensor:
        sides = _sides(batch)
        return self.dense(torch.cat(list(map(self._last_states, self.lstms, sides, sides[::-1])), dim=-1))

    def _last_states(self, lstm: nn.Module, texts: Sequence[str], other_texts: Sequence[str]) -> torch.Tensor:
        rows = [WORD.findall(text)[:LSTM_WORDS] for text in texts]
        words = padded([[self.vocabulary.index(word) for word in row] for row in rows]).to(device_of(self))
        vectors = self.dropout(self.embedding(words))
        if self.word_match:
            others = map(stems, other_texts)
            matches = padded([[stem(word) in other for word in row] for row, other in zip(rows, others, strict=True)])
            vectors = torch.cat([vectors, matches.unsqueeze(-1).to(vectors)], dim=-1)
        last = ((words != PAD).sum(1) - 1).clamp(min=0)
        return lstm(vectors)[0][torch.arange(len(words), device=words.device), last]

    def loss(self, logits: torch.Tensor, roles: torch.Tensor) -> torch.Tensor:
        return nn.functional.binary_cross_entropy_with_logits(logits[:, 0], (roles == ANSWER).to(logits))

    def interpret(self, logits: Floats, choice: Choice) -> Scores:
        return Scores(logits[:, 0])


def load_selector(folder: Path, device: torch.device) -> LearnedSelector:
    """The selector that `save` wrote."""
    stored = read_json(folder / DESCRIPTION)
    if stored["kind"] == "lstm":
        lstm = LSTMSelector(Vocabulary(stored["words"]), stored["word_match"], device)
        load_weights(lstm, folder / WEIGHTS)
        return lstm
    if stored["kind"] != "cross-encoder":
        raise FeintError(f"{folder / DESCRIPTION}: is damaged (it names the kind {stored['kind']!r:.80})")
    selector = CrossEncoderSelector(device, stored["base"], stored.get("commit"))
    adapter = load_file(folder / WEIGHTS)
    if adapter.keys() != selector.adapter().keys():
        raise FeintError(f"{folder / WEIGHTS}: does not fit its base model, {selector.base}")
    selector.load_state_dict(adapter, strict=False)
    selector.encoder = selector.encoder.merge_and_unload().eval()
    return selector
