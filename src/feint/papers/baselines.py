"""The methods that the LexicalAT paper compares with. None trains against an attack.

feint harden models/plain train.csv --method synda --out models/synda
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain

import torch
from torch import nn

from feint.data.examples import Dataset
from feint.languages.en.wordnet import synonym_slots
from feint.models.gradients import forward_with_vectors, intercepting
from feint.models.nets import PAD, UNKNOWN, BiLSTM, Vocabulary, padded, word_embedding
from feint.models.protocols import Batch, Trainable
from feint.models.torch_modules import device_of, lower_precision, scoring, switched_off
from feint.text.edits import Edit, apply
from feint.text.words import match_case, swappable, tokenize
from feint.training.classifiers import PlainTraining, divergence
from feint.training.hardening import ClassifierMethod
from feint.training.job import Figures, Schedule
from feint.training.loop import Phase, Update, adam, step_rng

SYNONYM_CHANCE = 0.3  # In `synda`, each word that has a synonym is replaced with this chance.

# These are for `conda`.
LANGUAGE_MODEL = "language model"
VOCABULARY_SIZE, SIZE = 10_000, 128
EPOCHS, LEARNING_RATE = 4, 3e-3
REPLACED_SHARE = 0.2
TEMPERATURE = 0.5
MAX_PREDICTIONS = 4000  # A batch predicts at most so many words, since each takes a row of logits.

# These are for `vat`.
DISTANCE = 0.1  # The vectors move this far in training.
PROBE_DISTANCE = 0.01  # They move this far to find the worst direction.


class SynDA(PlainTraining):
    def __init__(self, model: Trainable, train: Dataset, dev: Dataset, schedule: Schedule) -> None:
        super().__init__(model, train, dev, schedule)
        self.slots = lru_cache(20_000)(lambda text: list(synonym_slots(text, model.visible(text))))

    def step(self, phase: str, rows: list[int], update: Update) -> Figures:
        rng, texts = step_rng(), [self.texts[row] for row in rows]
        drawn = ([rng.choice(slot) for slot in self.slots(text) if rng.random() < SYNONYM_CHANCE] for text in texts)
        rewritten = [apply(text, chain(*swaps)) for text, swaps in zip(texts, drawn, strict=True)]
        return {"loss": self.learn(self.model.encode(texts + rewritten), rows + rows, update)}


class SynDAMethod(ClassifierMethod):
    """`synda`: each text is trained on as it is, and with random WordNet synonyms (Zhang et al. 2015)."""

    needs_wordnet = True
    learner = SynDA


class LabelledLanguageModel(nn.Module):
    def __init__(self, vocabulary_size: int, classes: int) -> None:
        super().__init__()
        self.embedding = word_embedding(vocabulary_size, SIZE, spread=0.1)
        self.label = nn.Embedding(classes, SIZE)
        self.lstm = BiLSTM(SIZE, SIZE)
        self.head = nn.Sequential(
            nn.Dropout(0.2), nn.Linear(3 * SIZE, SIZE), nn.ReLU(), nn.Linear(SIZE, vocabulary_size)
        )

    def forward(self, words: torch.Tensor, gold: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
        """Logits for the word at each wanted position, from the states on either side of it."""
        words, gold, wanted = (part.to(device_of(self)) for part in (words, gold, wanted))
        mask = words != PAD
        states = nn.functional.pad(self.lstm(self.embedding(words), mask) * mask.unsqueeze(-1), (0, 0, 1, 1))
        label = self.label(gold).unsqueeze(1).expand(-1, words.shape[1], -1)
        return self.head(torch.cat([states[:, :-2, :SIZE], states[:, 2:, SIZE:], label], -1)[wanted]).float().cpu()


class ConDA(PlainTraining):
    def __init__(self, model: Trainable, train: Dataset, dev: Dataset, schedule: Schedule) -> None:
        super().__init__(model, train, dev, schedule)
        self.vocabulary = Vocabulary.from_texts(self.texts, VOCABULARY_SIZE)
        self.language_model = LabelledLanguageModel(len(self.vocabulary), len(model.labels)).to(device_of(model.module))
        self.modules[LANGUAGE_MODEL] = self.language_model
        self.optimizers[LANGUAGE_MODEL] = adam(self.language_model, LEARNING_RATE)
        self.phases.insert(0, Phase(LANGUAGE_MODEL, EPOCHS, share=0.3, scored=False))

    def step(self, phase: str, rows: list[int], update: Update) -> Figures:
        texts = [self.texts[row] for row in rows]
        words = padded([self.vocabulary.encode(text) for text in texts])
        if phase == LANGUAGE_MODEL:
            known = words > UNKNOWN
            known &= torch.rand(known.shape) < MAX_PREDICTIONS / max(1, int(known.sum()))
            logits = self.language_model(words, self.gold[rows], known)
            loss = nn.functional.cross_entropy(logits, words[known], reduction="sum") / max(1, len(logits))
            update(LANGUAGE_MODEL, loss)
            return {"language_model_loss": loss.item()}
        rewritten = self._rewritten(texts, words, self.gold[rows])
        return {"loss": self.learn(self.model.encode(texts + rewritten), rows + rows, update)}

    def _rewritten(self, texts: Sequence[str], words: torch.Tensor, gold: torch.Tensor) -> list[str]:
        tokens_by_text = [tokenize(text) for text in texts]
        may_change = padded([[swappable(tokens, i) for i in range(len(tokens))] for tokens in tokens_by_text]).bool()
        share = min(REPLACED_SHARE, MAX_PREDICTIONS / max(1, int(may_change.sum())))
        wanted = may_change & (torch.rand(may_change.shape) < share)
        with scoring(self.language_model):
            logits = self.language_model(words, gold, wanted)[:, UNKNOWN + 1 :] / TEMPERATURE
        # The largest logit after Gumbel noise is a draw from the softmax.
        drawn = (logits - torch.empty_like(logits).exponential_().log()).argmax(1) + UNKNOWN + 1
        edits: list[list[Edit]] = [[] for _ in texts]
        for (row, index), word in zip(wanted.nonzero().tolist(), drawn.tolist(), strict=True):
            start, end, old = tokens_by_text[row][index]
            edits[row].append(Edit(start, end, match_case(self.vocabulary.words[word], old), "context"))
        return list(map(apply, texts, edits))


class ConDAMethod(ClassifierMethod):
    """`conda`: contextual augmentation (Kobayashi 2018).

    A two-way language model learns to fill in each word of the training texts, given its context and the text's
    label. The classifier then trains on each text as it is, and with some words drawn from that model.
    """

    learner = ConDA


class VAT(PlainTraining):
    def step(self, phase: str, rows: list[int], update: Update) -> Figures:
        batch = self.model.encode([self.texts[row] for row in rows])
        shift = self.worst_shift(batch)
        logits = self.model.forward(batch)
        with intercepting(self.model, lambda vectors: vectors + shift):
            shifted_loss = divergence(logits.detach(), self.model.forward(batch))
        loss = nn.functional.cross_entropy(logits, self.gold[rows].to(logits.device))
        update("classifier", loss + shifted_loss)
        return {"loss": loss.item(), "shifted_loss": shifted_loss.item()}

    def worst_shift(self, batch: Batch) -> torch.Tensor:
        """One step of power iteration from a random direction. Dropout or bf16 would drown so small a probe."""
        model = self.model
        # cuDNN takes no gradient through an LSTM that is not training.
        with scoring(model.module), lower_precision(model.module, False), switched_off(torch.backends.cudnn):
            logits, vectors = forward_with_vectors(model, batch)
            length = vectors.flatten(1).norm(dim=1)[:, None, None]
            probe = (PROBE_DISTANCE * length * _unit(torch.randn_like(vectors))).requires_grad_()
            with intercepting(model, lambda unshifted: unshifted + probe):
                change = divergence(_precise(logits.detach()), _precise(model.forward(batch)))
                (gradient,) = torch.autograd.grad(change, probe)
        return DISTANCE * length * _unit(gradient)


class VATMethod(ClassifierMethod):
    """`vat`: virtual adversarial training on the word vectors (Miyato et al. 2017).

    The model learns to give the same output when its word vectors move a little, in the direction that changes that
    output most. Distances are shares of the vectors' own length, so one setting serves every kind of model. It needs no
    lexicon, and so suits any language.
    """

    learner = VAT


def _unit(vectors: torch.Tensor) -> torch.Tensor:
    """Each text's vectors, scaled to length 1. The squares of a tiny gradient would vanish in float32."""
    unit = nn.functional.normalize(_precise(vectors).flatten(1), eps=1e-30)
    return unit.view(vectors.shape).to(vectors.dtype).to(vectors.device)


def _precise(values: torch.Tensor) -> torch.Tensor:
    """The values in float64, on the CPU, since Apple's GPUs have no float64."""
    return values.cpu().double()
