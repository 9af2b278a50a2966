"""`search`: each batch is attacked as it is trained on, and the model learns to answer alike either way.

The gradient at the word vectors ranks every candidate edit at once (after HotFlip, Ebrahimi et al. 2018), so an
attack costs one more backward pass. The loss is that of TRADES (Zhang et al. 2019), and has three terms: cross-entropy
on the clean texts, the divergence from their outputs of edited texts, and that of texts with an added remark.

It is the default for a net which, unlike a transformer, reads whole words and has one vector for all unknown ones.

    feint harden models/plain train.csv --dev dev.csv --against synonyms,asides,typos --out models/hard
"""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple

import torch

from feint.attacks.search import UNKNOWN_WORD, changes_a_word, joined
from feint.data.examples import Dataset
from feint.models.gradients import SwapEstimator, forward_with_vectors
from feint.models.protocols import Trainable
from feint.models.torch_modules import scoring
from feint.options import catalogue as option
from feint.options.catalogue import TrainingOptions
from feint.text.edits import Edit, Edits, apply, overlap
from feint.text.words import changed_words, count_words, is_unspaced
from feint.training.classifiers import PlainTraining
from feint.training.curriculum import SYNONYMS, Curriculum, Draws
from feint.training.hardening import VariationMethod
from feint.training.job import Figures, Schedule, schedule_for
from feint.training.loop import Learner, Phase, Update, adam, step_rng
from feint.training.splits import TrainingAim

CHANGE = 0.3  # This share of a text's words is edited.
OPEN_SHARE = 0.8  # Each step may choose from only this share of a text's edits, so that the same few do not always win.
REMARK_SHARE, STYLE_SHARE = 0.5, 0.25  # So much of a batch gets a remark, and so much another honest variation.
# A net that learns not to lean on any one word also stops noticing the few that turn a long review around. So each step
# also has texts that are joined into documents, of up to so many words, and with this share from one class.
DOCUMENTS, DOCUMENT_WORDS, MAIN_SHARE = 4, 280, 0.7
# At a transformer's own learning rate, the vector of a rare synonym would hardly move in the few times it is seen.
# So its word vectors learn this many times faster, up to the highest rate.
VECTOR_SPEED, HIGHEST_VECTOR_RATE = 75.0, 1.5e-3
REMEMBERED_ROWS = 20_000  # The candidate edits of so many rows are looked up only once.

Varied = list[tuple[int, str]]  # Texts, each with the place in the batch of the row that it was made from.


@dataclass
class Tuning:
    """How one kind of model is trained."""

    epochs: int
    learning_rate: float
    batch_size: int
    edited_weight: float
    aside_weight: float
    tries: int  # A text gets the most harmful of so many drawn remarks.
    document_weight: float  # In the cross-entropy, the documents together count this much beside the batch.


# These were chosen on SST-2 dev, where `benchmarks/broad.py --split dev` measures them.
TUNINGS = {
    "cnn": Tuning(4, 3e-4, 64, edited_weight=1.25, aside_weight=4.0, tries=4, document_weight=1.0),
    "lstm": Tuning(4, 1e-3, 64, edited_weight=0.6, aside_weight=6.0, tries=8, document_weight=0.1),
    "transformer": Tuning(1, 2e-5, 32, edited_weight=1.0, aside_weight=2.0, tries=1, document_weight=0.0),
}


@dataclass
class SearchMethod(VariationMethod):
    strength: option.Strength = option.STRENGTH

    def schedule(self, model: Any, train: Dataset, options: TrainingOptions) -> Schedule:
        """The last epoch is kept. The dev score under attack is too noisy to choose, and may take a far weaker one."""
        return replace(schedule_for(TUNINGS[model.kind], len(train.examples), options), patience=options.patience)

    def learner(self, model: Trainable, train: Dataset, dev: Dataset, schedule: Schedule) -> Learner:
        return SearchTraining(model, train, dev, schedule, self.curriculum, self.strength, self.aim)


class Candidates(NamedTuple):
    """A text's candidate edits, ready to be ranked by a gradient."""

    edits: list[Edits]
    table: torch.Tensor  # For each of them, the positions that it changes and its new word pieces.
    max_edits: int
    rewrites: list[Edits]  # Whole rewrites, from the user's own function.

    def worst(self, effects: torch.Tensor) -> Edits:
        """The most harmful edits, one a word, by each one's effect on the text's margin."""
        effects = effects * (torch.rand(len(effects)) < OPEN_SHARE)
        positions = self.table[:, 0].tolist()
        chosen: dict[int, Edits] = {}
        for index in effects.argsort(stable=True)[: int((effects < 0).sum())].tolist():
            edits = self.edits[index]
            if positions[index] not in chosen and not any(overlap(other, edits) for other in chosen.values()):
                chosen[positions[index]] = edits
                if len(chosen) == self.max_edits:
                    break
        return joined(chosen.values())


class SearchTraining(PlainTraining):
    def __init__(
        self,
        model: Trainable,
        train: Dataset,
        dev: Dataset,
        schedule: Schedule,
        curriculum: Curriculum,
        strength: float = option.STRENGTH,
        aim: TrainingAim | None = None,
    ) -> None:
        self.data, self.curriculum, self.strength = train, curriculum, strength
        self.tuning = TUNINGS[model.kind]
        self.is_aimed_at = [aim is None or aim.covers(example) for example in train.examples]
        self.texts_by_label: dict[str | None, list[str]] = defaultdict(list)
        for example in train.examples:
            self.texts_by_label[example.label].append(example.text)
        if model.reads_whole_words and SYNONYMS in curriculum.searched:
            model.learn_words(_unknown_words(model, train.texts, curriculum))
        super().__init__(model, train, dev, schedule)
        if not model.reads_whole_words:
            model.embedding.sparse = True  # Otherwise each pass of a step fills a gradient as large as the table.
            vector_rate = {model.embedding.weight: min(VECTOR_SPEED * schedule.learning_rate, HIGHEST_VECTOR_RATE)}
            self.optimizers["classifier"] = adam(model.module, schedule.learning_rate, vector_rate)
        self.estimator, self.pieces = SwapEstimator(model, train.side), lru_cache(200_000)(model.pieces)
        self.candidates = lru_cache(REMEMBERED_ROWS)(self._candidates)
        self.phases = [Phase("search", schedule.epochs, schedule.patience, decay=True)]

    def step(self, phase: str, rows: list[int], update: Update) -> Figures:
        rng, tuning = step_rng(), self.tuning
        logits, vectors = forward_with_vectors(self.model, self.model.encode([self.inputs[row] for row in rows]))
        losses = {"loss": self.targets.loss(logits, rows).float()}
        if tuning.document_weight and len(self.data.fields) == 1:  # Several pairs together have no label.
            losses["loss"] = losses["loss"] + tuning.document_weight * self._document_loss(rng)

        # Rows of every class get what honest users write, or a signature would become a sign of one class.
        edited = self._attacked(rows, logits, vectors, rng)
        edited += self._drawn(rows, self.curriculum.styles, STYLE_SHARE, 1, rng)
        asides = self._drawn(rows, self.curriculum.remarks, REMARK_SHARE, tuning.tries, rng)
        total = losses["loss"]
        for name, weight, varied in (("edited", tuning.edited_weight, edited), ("aside", tuning.aside_weight, asides)):
            if varied:
                places = [place for place, _ in varied]
                outputs = self._forward([rows[place] for place in places], [text for _, text in varied])
                losses[f"{name}_loss"] = self.targets.divergence(logits[places], outputs)
                total = total + self.strength * weight * losses[f"{name}_loss"]
        update("classifier", total)
        return {name: loss.item() for name, loss in losses.items()}

    def _attacked(self, rows: list[int], logits: torch.Tensor, vectors: torch.Tensor, rng: random.Random) -> Varied:
        """What an attacker would make of the rows that are aimed at."""
        aimed = {place: self.candidates(row) for place, row in enumerate(rows) if self.is_aimed_at[row]}
        # A gradient at one word cannot rank whole rewrites, so each step draws one.
        chosen = [(place, rng.choice(own.rewrites)) for place, own in aimed.items() if own.rewrites]
        if any(own.edits for own in aimed.values()):
            margins, places = self.targets.margins(logits.float(), rows), list(aimed)
            (gradient,) = torch.autograd.grad(margins.sum(), vectors, retain_graph=True)
            effects = self.estimator.changes(gradient[places], vectors[places], [own.table for own in aimed.values()])
            chosen += zip(places, map(Candidates.worst, aimed.values(), effects), strict=True)
        return [(place, apply(self.texts[rows[place]], edits)) for place, edits in chosen]

    def _candidates(self, row: int) -> Candidates:
        text, visible = self.texts[row], self.model.visible(self.inputs[row], self.data.side)
        offered = self.curriculum.searched_edits(self.curriculum.target(text, visible))
        swaps = [edits for edits in offered if changes_a_word(edits)]
        if self.model.reads_whole_words:  # An attacker can also use any word that the net does not know.
            spans = dict.fromkeys((edit.start, edit.end) for *_, edit in swaps if edit.kind == "synonym")
            swaps += [(Edit(*span, UNKNOWN_WORD, "unknown"),) for span in spans]
        words = changed_words(text, [edits[-1] for edits in swaps])
        table = self.estimator.prepare(self.inputs[row], words, self.pieces)
        max_edits = max(1, int(CHANGE * count_words(text[:visible])))
        return Candidates(swaps, table, max_edits, [edits for edits in offered if not changes_a_word(edits)])

    def _drawn(self, rows: list[int], draws: Draws, share: float, tries: int, rng: random.Random) -> Varied:
        """For this share of the places in the batch, the most harmful of so many draws."""
        places = rng.sample(range(len(rows)), max(1, round(share * len(rows)))) if draws.kinds else []
        repeated = [rows[place] for place in places for _ in range(tries)]
        texts = [draws.varied(self.texts[row], rng) for row in repeated]
        if places and tries > 1:
            with scoring(self.model.module):
                margins = self.targets.margins(self._forward(repeated, texts).float(), repeated).view(-1, tries)
            texts = [texts[index * tries + worst] for index, worst in enumerate(margins.argmin(1).tolist())]
        return list(zip(places, texts, strict=True))

    def _document_loss(self, rng: random.Random) -> torch.Tensor:
        """Each document starts from a row, whose label it has."""
        rows, documents = rng.choices(range(len(self.texts)), k=DOCUMENTS), []
        length = rng.randint(DOCUMENT_WORDS // 4, DOCUMENT_WORDS)
        for row in rows:
            alike, parts = self.texts_by_label[self.data.examples[row].label], [self.texts[row]]
            while sum(_length(part) + 1 for part in parts) < length:
                parts.append(rng.choice(alike if rng.random() < MAIN_SHARE else self.texts))
            documents.append(" ".join(rng.sample(parts, len(parts))))
        return self.targets.loss(self._forward(rows, documents), rows)

    def _forward(self, rows: Sequence[int], texts: Sequence[str]) -> torch.Tensor:
        """The logits of these rows, with these texts in the place of their own."""
        inputs = [self.data.model_input(self.data.examples[row], text) for row, text in zip(rows, texts, strict=True)]
        return self.model.forward(self.model.encode(inputs))


def _length(text: str) -> int:
    return count_words(text) if is_unspaced(text) else len(text.split())


def _unknown_words(model: Trainable, texts: Sequence[str], curriculum: Curriculum) -> dict[str, list[str]]:
    """The synonyms that a net has no vector for, each with the words that it stands in for."""
    sources: dict[str, list[str]] = defaultdict(list)
    for text in texts[:REMEMBERED_ROWS]:
        target = curriculum.target(text, model.visible(text))
        slots = (slot for kind in curriculum.searched[SYNONYMS] for slot in kind.for_target(target))
        for *_, edit in (edits for slot in slots for edits in slot):
            if " " not in edit.replacement and not model.knows(edit.replacement):
                sources[edit.replacement.lower()].append(text[edit.start : edit.end])
    return sources
