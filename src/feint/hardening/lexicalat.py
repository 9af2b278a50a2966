"""LexicalAT (Xu et al., EMNLP 2019): a classifier trained against a generator that learns to attack it.

The generator swaps words for WordNet relatives, and is rewarded when the true label becomes less
likely. The classifier trains on those rewrites and on the real texts in turn. Use it to reproduce
the paper, or to get a learned attack that needs no queries. It defends well against its own
generator, and far less against a fresh search.

    feint harden models/plain train.csv --dev dev.csv --method lexicalat --out models/hard

Equation numbers are the paper's, and `LexicalAT.step` is its Algorithm 1.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import nn

from feint.attacks.variations.generator import ACTIONS, KEEP, Generator, draw, replacement_table, usable_words
from feint.data.examples import Dataset
from feint.errors import FeintError
from feint.hardening.classifiers import ClassifierMethod
from feint.hardening.lexicalat_variations import LexicalATOnVariations
from feint.hardening.reinforce import ADVERSARIAL, WARM_UP, reinforce_loss, reward
from feint.hardening.threats import Threats
from feint.models.devices import device_of, scoring
from feint.models.protocols import Batch, Trainable
from feint.models.vocabulary import PAD, Vocabulary
from feint.options import catalogue as option
from feint.options.checks import refuse, require_choice, split_names
from feint.progress import warn
from feint.training.classifiers import PlainTraining
from feint.training.method import Figures, Learner, Phase, Schedule, Update, adam
from feint.training.targets import sound_logits

EASY_REWARD = 0.05  # A rewrite with less reward than this teaches nothing that the real text does not.


@dataclass
class LexicalATMethod(ClassifierMethod):
    actions: option.Actions = ACTIONS  # Without "keep", every word that has a replacement is replaced.
    warm_up_epochs: option.WarmUpEpochs = option.WARM_UP_EPOCHS
    # These two take up what the paper leaves open.
    fit_context: option.FitContext = False
    skip_easy: option.SkipEasy = False
    against: option.Against | None = None  # With it, the generator chooses among honest variations instead.

    generator_rate = 1e-3
    samples = 2  # The rewards of so many rewrites of each text estimate that text's expected reward.
    # The paper has no bonus for entropy. Without one, the policy settles on "replace every word" within an epoch,
    # stops exploring, and ends up no better than random replacements.
    entropy_bonus = 0.05
    # As in the paper, it is scored on its own generator's rewrites. That costs more passes, in each of two phases.
    scores_itself = True
    dev_passes = 8

    def __post_init__(self) -> None:
        if self.against is not None:
            given = {"actions": self.actions != ACTIONS, "fit_context": self.fit_context, "skip_easy": self.skip_easy}
            refuse([name for name in given if given[name]], "--method lexicalat with --against")
            self.threats = Threats(self.against, only_variations=True)
        names = [name.lower().replace("neighbor", "neighbour") for name in split_names("actions", self.actions) or ()]
        for name in names:
            require_choice("actions", name, ACTIONS)
        if len(names) < 2:
            raise FeintError(f"--actions {names[0]}: leaves no choice; name two or more, as in keep,synonym")
        if "keep" not in names:
            warn("--actions has no keep, so every word that can be replaced will be")
        self.allowed_actions = tuple(action for action in ACTIONS if action in names)

    def config(self) -> dict[str, Any]:
        return {
            "actions": self.allowed_actions,
            "warm_up_epochs": self.warm_up_epochs,
            "generator_rate": self.generator_rate,
            "samples": self.samples,
            "entropy_bonus": self.entropy_bonus,
            "fit_context": self.fit_context,
            "skip_easy": self.skip_easy,
        }

    def learner(self, model: Trainable, train: Dataset, dev: Dataset, schedule: Schedule) -> Learner:
        if mix := self.threats.mix:
            return LexicalATOnVariations(model, train, dev, schedule, mix.all_trained, self.warm_up_epochs)
        return LexicalAT(model, train, dev, schedule, self)


class LexicalAT:
    def __init__(
        self, model: Trainable, train: Dataset, dev: Dataset, schedule: Schedule, settings: LexicalATMethod
    ) -> None:
        self.model = model
        self.settings = settings
        self.plain = PlainTraining(model, train, dev, schedule)
        vocabulary = Vocabulary.from_texts(train.texts, limit=None)
        table = replacement_table(vocabulary, settings.allowed_actions, model.knows)
        if (table == table[:, :1]).all():
            raise FeintError(
                f"{train.source}: no word has a WordNet relative in these data, so the generator has "
                "nothing to learn. LexicalAT needs English text, and more than a few rows"
            )
        self.generator = Generator(vocabulary, table, "keep" in settings.allowed_actions).to(device_of(model.module))
        if settings.fit_context:
            self.generator.fit_context(usable_words(vocabulary, model.knows), settings.allowed_actions)
        self.sources = self.generator.prepare(train.texts)
        self.dev_sources = self.generator.prepare(dev.texts)
        self.encode = model.rewrite_encoder(vocabulary.words)

        self.lengths = self.plain.lengths
        self.modules = nn.ModuleDict({"classifier": model.module, "generator": self.generator})
        self.optimizers = {**self.plain.optimizers, "generator": adam(self.generator, settings.generator_rate)}
        self.phases = [
            Phase(WARM_UP, settings.warm_up_epochs, share=0.3),
            Phase(ADVERSARIAL, schedule.epochs, schedule.patience),
        ]

    def step(self, phase: str, rows: list[int], update: Update) -> Figures:
        """The paper's Algorithm 1, for one batch. During the warm-up, only the generator learns."""
        sources = [self.sources[row] for row in rows]
        words, allowed = self.generator.batch(sources)
        real = self.encode(self.generator.rewrite(sources, words, torch.full_like(words, KEEP)))

        # The generator draws an action for every word (Eq. 1), and the actions rewrite the texts.
        log_probs = self.generator(words, allowed)
        actions = torch.stack([draw(log_probs) for _ in range(self.settings.samples)])
        rewrites = [self.encode(self.generator.rewrite(sources, words, sample)) for sample in actions]

        # The classifier's confusion is the reward (Eq. 2), from which the generator learns (Eq. 3 and 4).
        rewards = self._rewards(real, rewrites, self.plain.gold[rows])
        entropy = -(log_probs.exp() * log_probs).sum((1, 2)).mean()
        update("generator", reinforce_loss(log_probs, actions, rewards) - self.settings.entropy_bonus * entropy)
        figures = {"reward": rewards.mean().item(), **_action_shares(actions[0][words != PAD])}

        # The classifier learns from the rewrites (Eq. 5), and then from the real texts (Eq. 6, teacher forcing).
        if phase == ADVERSARIAL:
            kept = self._hard_enough(rewards[0])
            rewritten = {name: tensor[kept] for name, tensor in rewrites[0].items()}
            figures["rewritten_loss"] = self.plain.learn(rewritten, [rows[index] for index in kept], update)
            figures["skipped"] = 1 - len(kept) / len(rows)
            figures["loss"] = self.plain.learn(real, rows, update)
        return figures

    def _hard_enough(self, rewards: torch.Tensor) -> list[int]:
        """The rewrites to train on: all, or with `skip_easy` those with some reward, and always the hardest."""
        if not self.settings.skip_easy:
            return list(range(len(rewards)))
        return (rewards >= min(EASY_REWARD, rewards.max().item())).nonzero().flatten().tolist()

    def _rewards(self, real: Batch, rewrites: list[Batch], gold: torch.Tensor) -> torch.Tensor:
        with scoring(self.model.module):
            clean = self.model.forward(real)
            return torch.stack([reward(clean, self.model.forward(batch), gold) for batch in rewrites])

    def dev_score(self, phase: str) -> Figures:
        """Accuracy on the dev texts and on the generator's rewrites of them."""
        texts = []
        for start in range(0, len(self.dev_sources), 64):
            texts += self.generator.sample(self.dev_sources[start : start + 64]).texts()
        rewritten = self.plain.dev_targets.dev_figures(sound_logits(self.model, texts))["dev_accuracy"]
        return {**self.plain.dev_score(phase), "dev_rewritten_accuracy": rewritten}

    def save(self, folder: Path) -> None:
        self.model.save(folder)
        self.generator.save(folder)


def _action_shares(actions: torch.Tensor) -> Figures:
    shares = actions.bincount(minlength=len(ACTIONS)) / max(1, len(actions))
    return {f"action_{name}": share for name, share in zip(ACTIONS, shares.tolist(), strict=True)}
