"""LexicalAT with the honest variations for its actions. This goes beyond the paper, whose actions are WordNet's.

The generator reads a text and picks one variant of one kind, such as a certain signature or upper case. Its reward, its
baseline and the alternating updates are those of `lexicalat.py`. Each dev score shows a random choice beside its own.

    feint harden models/plain train.csv --method lexicalat --against broad --out models/hard
"""

import random
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import nn

from feint.attacks.variations.generator import draw
from feint.attacks.variations.honest import HonestVariation
from feint.data.examples import Dataset
from feint.hardening.drawn import DrawnAttack
from feint.hardening.reinforce import ADVERSARIAL, WARM_UP, reinforce_loss, reward
from feint.models.devices import device_of, scoring
from feint.models.nets import BiLSTM, word_embedding
from feint.models.protocols import Trainable
from feint.models.vocabulary import PAD, Vocabulary, padded
from feint.text.edits import apply
from feint.training.classifiers import PlainTraining
from feint.training.method import Figures, Phase, Schedule, Update, adam, step_rng
from feint.training.targets import sound_logits

SIZE, LEARNING_RATE = 100, 3e-3
SAMPLES = 3
ENTROPY_BONUS = 0.05
BATCH = 64  # So many dev texts are rewritten at once.


class VariantChooser(nn.Module):
    def __init__(self, texts: Sequence[str], actions: int) -> None:
        super().__init__()
        self.vocabulary = Vocabulary.from_texts(texts)
        self.embedding = word_embedding(len(self.vocabulary), SIZE, spread=0.1)
        self.lstm = BiLSTM(SIZE, SIZE)
        self.head = nn.Linear(2 * SIZE, actions)

    def forward(self, texts: Sequence[str]) -> torch.Tensor:
        """log p(action | text), shaped (text, 1, action) as if each text were one word."""
        words = padded([self.vocabulary.encode(text) for text in texts]).to(device_of(self))
        is_word = words != PAD
        states = self.lstm(self.embedding(words), is_word).masked_fill(~is_word.unsqueeze(-1), -1.0)
        return self.head(states.max(1, keepdim=True).values).float().log_softmax(-1).cpu()


class LexicalATOnVariations:
    trains_on_own_choice = True  # Without it, the classifier trains on random variations, as a control.

    def __init__(
        self,
        model: Trainable,
        train: Dataset,
        dev: Dataset,
        schedule: Schedule,
        kinds: Sequence[HonestVariation],
        warm_up_epochs: int,
    ) -> None:
        self.model = model
        self.plain = PlainTraining(model, train, dev, schedule)
        self.actions = [(kind, variant) for kind in kinds for variant in kind.variants]
        self.at_random = DrawnAttack("random", kinds)
        self.generator = VariantChooser(train.texts, len(self.actions)).to(device_of(model.module))
        self.lengths = self.plain.lengths
        self.modules = nn.ModuleDict({"classifier": model.module, "generator": self.generator})
        self.optimizers = {**self.plain.optimizers, "generator": adam(self.generator, LEARNING_RATE)}
        self.phases = [
            Phase(WARM_UP, warm_up_epochs, share=0.3),
            Phase(ADVERSARIAL, schedule.epochs, schedule.patience),
        ]

    def step(self, phase: str, rows: list[int], update: Update) -> Figures:
        model, rng = self.model, step_rng()
        texts = [self.plain.texts[row] for row in rows]
        log_probs = self.generator(texts)
        actions = torch.stack([draw(log_probs) for _ in range(SAMPLES)])
        rewrites = [model.encode(self._rewritten(texts, sample, rng)) for sample in actions]
        real = model.encode(texts)
        with scoring(model.module):
            clean = model.forward(real)
            rewards = torch.stack([reward(clean, model.forward(batch), self.plain.gold[rows]) for batch in rewrites])
        entropy = -(log_probs.exp() * log_probs).sum((1, 2)).mean()
        update("generator", reinforce_loss(log_probs, actions, rewards) - ENTROPY_BONUS * entropy)
        figures = {"reward": rewards.mean().item()}
        if phase == ADVERSARIAL:
            rewritten = rewrites[0] if self.trains_on_own_choice else model.encode(self.random_rewrites(texts, rng))
            figures["rewritten_loss"] = self.plain.learn(rewritten, rows, update)
            figures["loss"] = self.plain.learn(real, rows, update)
        return figures

    def _rewritten(self, texts: Sequence[str], actions: torch.Tensor, rng: random.Random) -> list[str]:
        """A variant that finds nothing to change leaves its text as it is, and so earns no reward."""
        chosen = (self.actions[action] for action in actions.flatten().tolist())
        ways = (kind.draw(text, rng, variant) for text, (kind, variant) in zip(texts, chosen, strict=True))
        return [apply(text, way.edits if way else ()) for text, way in zip(texts, ways, strict=True)]

    def own_rewrites(self, texts: Sequence[str], rng: random.Random) -> list[str]:
        with scoring(self.generator):
            actions = [draw(self.generator(texts[start : start + BATCH])) for start in range(0, len(texts), BATCH)]
        return self._rewritten(texts, torch.cat(actions), rng)

    def random_rewrites(self, texts: Sequence[str], rng: random.Random) -> list[str]:
        return [apply(text, self.at_random.draw(text, rng)) for text in texts]

    def dev_score(self, phase: str) -> Figures:
        figures, rng = self.plain.dev_score(phase), step_rng()
        for name, rewrite in (("rewritten", self.own_rewrites), ("randomly_rewritten", self.random_rewrites)):
            logits = sound_logits(self.model, rewrite(self.plain.dev.texts, rng))
            figures[f"dev_{name}_accuracy"] = self.plain.dev_targets.dev_figures(logits)["dev_accuracy"]
        return figures

    def save(self, folder: Path) -> None:
        self.model.save(folder)
