"""The selectors that are neural nets: `cosine`, the paper's LSTMs, and the cross-encoder behind all the others.

feint evaluate READER questions.json --selector cosine --keep 2
feint train selector questions.json --out models/selector
"""

import threading
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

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
MARKS = 1 + 2 * 3 * 2 * 2  # `_marks` says what these numbers stand for.
# A tokenizer stores the padding that it was last asked for, so two threads must not use it at once.
_TOKENIZING = threading.Lock()
T = TypeVar("T")


def load_encoder(name: str, device: torch.device, commit: str | None = None) -> tuple[Any, Any]:
    """An encoder without a head, and its tokenizer."""
    encoder, tokenizer, _ = hub.load_pretrained("AutoModel", name, device, commit or COMMITS.get(name))
    encoder.pooler = None
    return encoder, tokenizer


def _outputs(
    module: nn.Module, forward: Callable[[list[T]], torch.Tensor], lengths: Mapping[T, int]
) -> dict[T, torch.Tensor]:
    """The output for each of the items, which have these lengths. `forward` gets batches of like lengths."""
    with scoring(module):
        outputs = in_batches(
            lambda batch: forward(batch).cpu(), list(lengths), token_budget(module), lengths.__getitem__
        )
    return dict(zip(lengths, outputs, strict=True))


class CosineSelector(BatchSelector):
    """Keeps the sentences that are most like the question.

    It is the sentence-selection paper's naive baseline, and is easily misled, since a distractor is made to resemble
    the question.
    """

    knows_only_english = True
    fingerprint = f"cosine {EMBEDDER} {COMMITS[EMBEDDER]}"

    def __init__(self, device: str = "auto") -> None:
        self.module, self.tokenizer = load_encoder(EMBEDDER, pick_device(device))
        self.window = hub.window_of(self.module.config, self.tokenizer)

    def score(self, choices: Sequence[Choice]) -> list[Scores]:
        texts = list(dict.fromkeys(text for question, sentences in choices for text in (question, *sentences)))
        lengths = dict(zip(texts, map(len, self._tokenize(texts)["input_ids"]), strict=True))
        vectors = _outputs(self.module, self._embed, lengths)
        return [
            Scores(SCALE * np.array([float(vectors[question] @ vectors[sentence]) for sentence in sentences]))
            for question, sentences in choices
        ]

    def _tokenize(self, texts: list[str], **options: Any) -> Any:
        with _TOKENIZING:
            return self.tokenizer(texts, truncation=True, max_length=self.window, **options)

    def _embed(self, texts: list[str]) -> torch.Tensor:
        """For each text, the mean of its token states, scaled to length 1."""
        batch = self._tokenize(texts, padding=True, return_tensors="pt").to(device_of(self.module))
        states = self.module(**batch).last_hidden_state
        return nn.functional.normalize((states * batch["attention_mask"].unsqueeze(-1)).sum(1))


class LearnedSelector(BatchSelector):
    """Scores pairs of a question and a sentence in batches. A subclass gives the net, its loss and its scores."""

    module: torch.nn.Module
    learning_rate: float
    batch_size: int
    epochs: int

    @abstractmethod
    def forward(self, batch: Sequence[Pair]) -> torch.Tensor:
        """A row of logits for each pair."""

    @abstractmethod
    def loss(self, logits: torch.Tensor, roles: torch.Tensor) -> torch.Tensor: ...

    @abstractmethod
    def interpret(self, logits: Floats, choice: Choice) -> Scores: ...

    @abstractmethod
    def save(self, folder: Path) -> None: ...

    def lengths(self, batch: Sequence[Pair]) -> list[int]:
        """The length of each pair, by which pairs are put into batches."""
        return [len(f"{pair.question} {pair.sentence}".split()) for pair in batch]

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.module)

    def score(self, choices: Sequence[Choice]) -> list[Scores]:
        groups = [pairs(*choice) for choice in choices]
        distinct = list(dict.fromkeys(pair for group in groups for pair in group))
        logits = _outputs(self.module, self.forward, dict(zip(distinct, self.lengths(distinct), strict=True)))
        return [
            self.interpret(np.array([logits[pair].double().numpy() for pair in group]), choice)
            for group, choice in zip(groups, choices, strict=True)
        ]


class CrossEncoder(nn.Module):
    """A LoRA adapter (Hu et al. 2021) over an encoder, with a vector for each mark that a token can carry."""

    def __init__(self, encoder: Any) -> None:
        super().__init__()
        adapter = peft.LoraConfig(r=LORA_RANK, lora_alpha=2 * LORA_RANK, target_modules="all-linear")
        self.encoder = peft.get_peft_model(encoder, adapter)
        self.marks = nn.Embedding(MARKS, encoder.get_input_embeddings().embedding_dim, padding_idx=0)
        nn.init.normal_(self.marks.weight[1:], std=0.01)
        self.head = nn.Linear(2 * encoder.config.hidden_size, 3)
        for layer in self.modules():  # One pass over the data overfits nothing, and dropout is slow on a CPU.
            if isinstance(layer, nn.Dropout):
                layer.p = 0.0

    def adapter(self) -> dict[str, torch.Tensor]:
        """The weights that the base model lacks."""
        return {name: value for name, value in self.named_parameters() if value.requires_grad}

    def forward(self, input_ids: torch.Tensor, marks: torch.Tensor, **others: torch.Tensor) -> torch.Tensor:
        vectors = self.encoder.get_input_embeddings()(input_ids) + self.marks(marks)
        states = self.encoder(inputs_embeds=vectors, **others).last_hidden_state
        mask = others["attention_mask"].unsqueeze(-1)
        return self.head(torch.cat([states[:, 0], (states * mask).sum(1) / mask.sum(1)], dim=-1))


class CrossEncoderSelector(LearnedSelector):
    """A small passage ranker that reads the question with a sentence, to tell answers and distractors from others.

    A distractor swaps a word of the question for one that the passage never mentions. Each token carries a mark that
    says so, which lets a small model see it after minutes of training.
    """

    learning_rate, batch_size, epochs = 8e-4, 24, 1

    def __init__(self, device: torch.device, base: str | None = None, commit: str | None = None) -> None:
        """An untrained selector over the encoder of that name."""
        base = base or BASE
        self.base = str(Path(base).resolve()) if Path(base).is_dir() else base
        self.commit = hub.commit_of(base, commit or COMMITS.get(base))
        encoder, self.tokenizer = load_encoder(base, device, self.commit)
        self.window = min(MAX_TOKENS, hub.window_of(encoder.config, self.tokenizer))
        self.module: CrossEncoder = CrossEncoder(encoder).to(device).eval()

    def save(self, folder: Path) -> None:
        write_json(folder / DESCRIPTION, {"kind": "cross-encoder", "base": self.base, "commit": self.commit})
        save_file(
            {name: value.detach().cpu().half() for name, value in self.module.adapter().items()}, folder / WEIGHTS
        )

    def _tokenize(self, batch: Sequence[Pair], **options: Any) -> Any:
        questions, sentences = [pair.question for pair in batch], [pair.sentence for pair in batch]
        with _TOKENIZING:
            return self.tokenizer(questions, sentences, truncation=True, max_length=self.window, **options)

    def lengths(self, batch: Sequence[Pair]) -> list[int]:
        return [len(ids) for ids in self._tokenize(batch)["input_ids"]] if batch else []

    def forward(self, batch: Sequence[Pair]) -> torch.Tensor:
        encoded = self._tokenize(batch, padding=True, return_offsets_mapping=True)
        offsets = encoded.pop("offset_mapping")
        marks = [_marks(pair, encoded.sequence_ids(row), offsets[row]) for row, pair in enumerate(batch)]
        features = {**encoded, "marks": marks}
        return self.module(**{key: padded(rows).to(device_of(self.module)) for key, rows in features.items()})

    def loss(self, logits: torch.Tensor, roles: torch.Tensor) -> torch.Tensor:
        return nn.functional.cross_entropy(logits.float(), roles.to(logits.device))

    def interpret(self, logits: Floats, choice: Choice) -> Scores:
        not_answer = np.logaddexp(logits[:, OTHER], logits[:, DISTRACTOR])
        return Scores(logits[:, ANSWER] - not_answer, logits[:, DISTRACTOR] - logits[:, OTHER], echoes(*choice))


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


LSTM_SIZE, LSTM_WORDS = 64, 200  # The width of its layers, and the most words that it reads of a text.


class TwoLSTM(nn.Module):
    def __init__(self, vocabulary_size: int, word_match: bool) -> None:
        super().__init__()
        self.word_match = word_match
        self.embedding = word_embedding(vocabulary_size, LSTM_SIZE)
        self.dropout = nn.Dropout(0.3)
        self.lstms = nn.ModuleList(nn.LSTM(LSTM_SIZE + word_match, LSTM_SIZE, batch_first=True) for _ in range(2))
        self.dense = nn.Linear(2 * LSTM_SIZE, 1)

    def forward(self, sides: Sequence[tuple[torch.Tensor, torch.Tensor]]) -> torch.Tensor:
        """`sides` are the questions and the sentences, each as words and as marks of a match."""
        states = []
        for lstm, (words, matches) in zip(self.lstms, sides, strict=True):
            vectors = self.dropout(self.embedding(words))
            if self.word_match:
                vectors = torch.cat([vectors, matches.unsqueeze(-1).to(vectors)], dim=-1)
            last = ((words != PAD).sum(1) - 1).clamp(min=0)
            states.append(lstm(vectors)[0][torch.arange(len(words), device=words.device), last])
        return self.dense(torch.cat(states, dim=-1))


class LSTMSelector(LearnedSelector):
    """The sentence-selection paper's selector (its Figure 4), for `--kind lstm`. Use it to reproduce the paper.

    One LSTM reads the question and another the sentence; their last states are concatenated and go through a dense
    layer with a sigmoid. As drawn, that layer only adds a question's term to a sentence's, so the question cannot
    change which sentence ranks first. `word_match` mends this with one more input, which marks the words in both.
    """

    learning_rate, batch_size, epochs = 5e-3, 128, 2

    def __init__(self, vocabulary: Vocabulary, word_match: bool, device: torch.device) -> None:
        self.vocabulary = vocabulary
        self.word_match = word_match
        self.module = TwoLSTM(len(vocabulary), word_match).to(device).eval()

    def save(self, folder: Path) -> None:
        description = {"kind": "lstm", "word_match": self.word_match, "words": self.vocabulary.words}
        write_json(folder / DESCRIPTION, description)
        save_weights(self.module, folder / WEIGHTS)

    def forward(self, batch: Sequence[Pair]) -> torch.Tensor:
        questions, sentences = [pair.question for pair in batch], [pair.sentence for pair in batch]
        return self.module([self._encode(questions, sentences), self._encode(sentences, questions)])

    def _encode(self, texts: Sequence[str], other_texts: Sequence[str]) -> tuple[torch.Tensor, torch.Tensor]:
        """Each text's word numbers, and for each word whether the other text of its pair has it too."""
        rows = [WORD.findall(text)[:LSTM_WORDS] for text in texts]
        words = padded([[self.vocabulary.index(word) for word in row] for row in rows])
        other_stems = map(stems, other_texts)
        matches = padded([[stem(word) in other for word in row] for row, other in zip(rows, other_stems, strict=True)])
        return words.to(device_of(self.module)), matches.to(device_of(self.module))

    def loss(self, logits: torch.Tensor, roles: torch.Tensor) -> torch.Tensor:
        return nn.functional.binary_cross_entropy_with_logits(logits[:, 0], (roles == ANSWER).to(logits))

    def interpret(self, logits: Floats, choice: Choice) -> Scores:
        return Scores(logits[:, 0])


def load_selector(folder: Path, device: torch.device) -> LearnedSelector:
    """The selector that `save` wrote."""
    stored = read_json(folder / DESCRIPTION)
    if stored["kind"] == "lstm":
        lstm = LSTMSelector(Vocabulary(stored["words"]), stored["word_match"], device)
        load_weights(lstm.module, folder / WEIGHTS)
        return lstm
    if stored["kind"] != "cross-encoder":
        raise FeintError(f"{folder / DESCRIPTION}: is damaged (it names the kind {stored['kind']!r:.80})")
    selector = CrossEncoderSelector(device, stored["base"], stored.get("commit"))
    net, adapter = selector.module, load_file(folder / WEIGHTS)
    if adapter.keys() != net.adapter().keys():
        raise FeintError(f"{folder / WEIGHTS}: does not fit its base model, {selector.base}")
    net.load_state_dict(adapter, strict=False)
    net.encoder = net.encoder.merge_and_unload().eval()
    return selector
