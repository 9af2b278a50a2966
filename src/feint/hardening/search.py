"""`search`: each batch is attacked as it is trained on, and the model learns to answer alike either way.

The gradient at the word vectors ranks every candidate edit at once (after HotFlip, Ebrahimi et al. 2018), so an
attack costs one more backward pass. The loss is that of TRADES (Zhang et al. 2019): cross-entropy on the clean
text, plus the divergence of the outputs on the clean and the attacked text.

It is the default method for a model with gradients. An aside is a remark that says nothing about the label, such as
"Sorry for any typos." A net, unlike a transformer, reads whole words and has one vector for all that it does not know.

    feint harden models/plain train.csv --dev dev.csv --against synonyms,asides,typos --out models/hard
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch

from feint.attacks.protocols import Target
from feint.attacks.searches.steps import joined
from feint.data.examples import Dataset
from feint.errors import FeintError
from feint.hardening.aiming import TrainingAim
from feint.hardening.anchor import Anchor, LongTexts, frozen_copy
from feint.hardening.classifiers import ClassifierMethod
from feint.hardening.drawn import DrawnAttack
from feint.hardening.drills import Drills
from feint.hardening.mix import REMARKS
from feint.hardening.ranked_edits import EditRanker, rare_words, unknown_synonyms
from feint.hardening.search_settings import Settings
from feint.hardening.threats import USUAL, Threats
from feint.models.devices import scoring, without_dropout
from feint.models.gradients import forward_with_vectors
from feint.models.protocols import Trainable
from feint.options import catalogue as option
from feint.options.groups import Options
from feint.text.edits import apply
from feint.training.classifiers import PlainTraining
from feint.training.method import Figures, Learner, Phase, Schedule, Update, adam, step_rng
from feint.training.request import schedule_for

Losses = dict[str, torch.Tensor]


@dataclass
class SearchMethod(ClassifierMethod):
    against: option.Against = USUAL
    asides: option.Asides | None = None
    lexicon: option.Lexicon | None = None
    strength: option.Strength = option.STRENGTH
    anchor: option.Anchor = False
    takes_any_rows = True

    def __post_init__(self) -> None:
        self.threats = Threats(self.against, self.asides, self.lexicon)
        self.settings = Settings(self.strength, self.anchor, mixed=bool(self.threats.mix))

    def config(self) -> dict[str, Any]:
        return self.settings.config()

    def schedule(self, model: Any, train: Dataset, options: Options) -> Schedule:
        """The learning rate falls to zero over all the epochs, so training does not stop early."""
        if self.anchor and (model.multi_label or len(train.fields) == 2):
            raise FeintError("--anchor is for single texts with one label each")
        tuning = self.settings.tuning(model)
        epochs = options.epochs or tuning.epochs
        options = replace(
            options,
            epochs=epochs,
            patience=options.patience or epochs,
            learning_rate=options.learning_rate or tuning.learning_rate,
            batch_size=options.batch_size or tuning.batch_size,
        )
        return schedule_for(model, len(train.examples), options)

    def learner(self, model: Trainable, train: Dataset, dev: Dataset, schedule: Schedule) -> Learner:
        return SearchTraining(model, train, dev, schedule, self.threats, self.settings, self.aim)


class SearchTraining(PlainTraining):
    def __init__(
        self,
        model: Trainable,
        train: Dataset,
        dev: Dataset,
        schedule: Schedule,
        threats: Threats,
        settings: Settings,
        aim: TrainingAim | None = None,
    ) -> None:
        self.data = train
        self.threats = threats
        self.settings = settings
        self.tuning = tuning = settings.tuning(model)
        self.is_aimed_at = [aim is None or aim.covers(example) for example in train.examples]
        # A part of a pair has no label of its own, and nor do several pairs together.
        is_single = len(train.fields) == 1
        has_anchor = tuning.anchor_weight and is_single and not model.multi_label
        rare = rare_words(train.texts) if has_anchor and model.reads_whole_words else []
        self.anchor = Anchor(model, train.texts, rare, tuning.documents) if has_anchor else None
        if model.reads_whole_words and "synonyms" in threats.names:
            model.learn_words(unknown_synonyms(model, train.texts, threats))
        super().__init__(model, train, dev, schedule)
        # With the anchor, any rare word may replace a word: a net has learnt those by heart, and other lexicons use
        # them. It costs robust accuracy under synonyms, and would leave an LSTM weaker against asides than before.
        replacements = rare if settings.anchor and "synonyms" in threats.names else []
        self.ranker = EditRanker(model, train, threats, settings, replacements)
        has_drills, has_long_texts = tuning.drill_weight and is_single, tuning.long_weight and is_single
        self.drills = None
        if has_drills:
            original = self.anchor.original if self.anchor else frozen_copy(model)  # Sharing saves memory.
            self.drills = Drills(model, original, self.ranker, self.targets, tuning.drills_per_word)
        self.long_texts = LongTexts(model, train, self.targets, tuning.documents) if has_long_texts else None
        if not model.reads_whole_words:
            model.embedding.sparse = True  # Otherwise each pass of a step fills a gradient as large as the table.
            vector_rate = min(settings.vector_speed * schedule.learning_rate, settings.highest_vector_rate)
            self.optimizers["classifier"] = adam(
                model.module, schedule.learning_rate, {model.embedding.weight: vector_rate}
            )
        self.phases = [Phase("search", schedule.epochs, schedule.patience, decay=True)]
        self.weights = {
            "loss": 1.0,
            "edited_loss": settings.strength * tuning.word_weight,
            "rewritten_loss": settings.strength * tuning.word_weight,
            "drill_loss": settings.strength * tuning.drill_weight,
            "aside_loss": settings.strength * tuning.aside_weight,
            "remark_loss": settings.strength * tuning.aside_weight,
            "shift_loss": settings.strength * tuning.shift_weight,
            "style_loss": settings.strength * tuning.style_weight,
            "anchor_loss": tuning.anchor_weight,
            "long_text_loss": tuning.long_weight,
        }

    def step(self, phase: str, rows: list[int], update: Update) -> Figures:
        rng = step_rng()
        logits, vectors = forward_with_vectors(self.model, self.model.encode([self.inputs[row] for row in rows]))
        losses = {"loss": self.targets.loss(logits, rows)}
        losses |= self._attack_losses(rows, logits, vectors, rng)
        losses |= self._variation_losses(rows, logits, rng)
        if self.anchor:
            losses["anchor_loss"] = self.anchor.loss(rng)
        if self.long_texts:
            losses["long_text_loss"] = self.long_texts.loss(rng)
        update("classifier", torch.stack([self.weights[name] * loss.float() for name, loss in losses.items()]).sum())
        return {name: loss.item() for name, loss in losses.items()}

    def _attack_losses(
        self, rows: list[int], logits: torch.Tensor, vectors: torch.Tensor, rng: random.Random
    ) -> Losses:
        """For what an attacker would do to the rows that are aimed at. `aimed` are places in the batch."""
        losses = {}
        aimed = [index for index, row in enumerate(rows) if self.is_aimed_at[row]]
        aimed_rows = [rows[index] for index in aimed]
        if any(self.ranker.candidates(row).edits for row in aimed_rows):
            margins = self.targets.margins(logits.float(), rows)
            (gradient,) = torch.autograd.grad(margins.sum(), vectors, retain_graph=True)
            worst = self.ranker.worst(aimed_rows, gradient[aimed], vectors[aimed])
            edited = [apply(self.texts[row], joined(edits)) for row, edits in zip(aimed_rows, worst, strict=True)]
            losses["edited_loss"] = self.targets.divergence(logits[aimed], self._forward(aimed_rows, edited))
            if self.drills and any(worst):
                losses["drill_loss"] = self.drills.loss(aimed_rows, worst, rng)
        if rewritable := [index for index in aimed if self.ranker.candidates(rows[index]).rewrites]:
            # A gradient at one word cannot rank whole rewrites, so each step draws one.
            chosen = [rows[index] for index in rewritable]
            rewritten = [apply(self.texts[row], rng.choice(self.ranker.candidates(row).rewrites)) for row in chosen]
            losses["rewritten_loss"] = self.targets.divergence(logits[rewritable], self._forward(chosen, rewritten))
        return losses

    def _variation_losses(self, rows: list[int], logits: torch.Tensor, rng: random.Random) -> Losses:
        """For what honest users write. Rows of every class get it, or a signature would become a sign of one class."""
        losses = {}

        def some(share: float) -> tuple[list[int], list[int]]:
            sampled = rng.sample(range(len(rows)), max(1, round(share * len(rows))))
            return sampled, [rows[index] for index in sampled]

        if "asides" in self.threats.attacks:
            sampled, chosen = some(self.settings.aside_share)
            with_asides = [self._with_asides(self.texts[row], rng) for row in chosen]
            losses["aside_loss"] = self.targets.divergence(logits[sampled], self._forward(chosen, with_asides))
        for attack in self.threats.drawn:
            adds_remarks = attack.name == REMARKS
            sampled, chosen = some(self.settings.aside_share if adds_remarks else self.settings.style_share)
            varied = self._worst_draws(attack, chosen, self.tuning.tries if adds_remarks else 1, rng)
            if adds_remarks and self.tuning.shift_weight:
                losses["shift_loss"] = self._shift(chosen, varied)
            else:
                name = "remark_loss" if adds_remarks else "style_loss"
                losses[name] = self.targets.divergence(logits[sampled], self._forward(chosen, varied))
        return losses

    def _shift(self, rows: list[int], varied: list[str]) -> torch.Tensor:
        """How far the variations move these rows' margins.

        With dropout, most of the difference between two passes is noise. And unlike a divergence, this loss still
        pulls when the shift is small, which is all it takes to flip a row near the boundary.
        """
        with without_dropout(self.model.module):
            logits = self._forward(rows * 2, [*(self.texts[row] for row in rows), *varied])
        before, after = self.targets.margins(logits.float(), rows * 2).view(2, -1)
        return (before - after).abs().mean()

    def _forward(self, rows: Sequence[int], texts: Sequence[str]) -> torch.Tensor:
        """The logits of these rows, with these texts in the place of their own."""
        inputs = [self.data.model_input(self.data.examples[row], text) for row, text in zip(rows, texts, strict=True)]
        return self.model.forward(self.model.encode(inputs))

    def _worst_draws(self, attack: DrawnAttack, rows: list[int], tries: int, rng: random.Random) -> list[str]:
        """For each row, the most harmful of so many draws."""
        repeated = [row for row in rows for _ in range(tries)]
        texts = [apply(self.texts[row], attack.draw(self.texts[row], rng)) for row in repeated]
        if tries == 1:
            return texts
        with scoring(self.model.module):
            margins = self.targets.margins(self._forward(repeated, texts).float(), repeated).view(len(rows), tries)
        return [texts[index * tries + worst] for index, worst in enumerate(margins.argmin(1).tolist())]

    def _with_asides(self, text: str, rng: random.Random) -> str:
        """One remark or two: the pairs give far more variety than the list alone."""
        for _ in range(rng.randint(1, 2)):
            text = apply(text, self.threats.attacks["asides"].rewrite(Target(text, self.model.visible(text), rng)))
        return text
