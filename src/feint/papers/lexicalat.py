"""LexicalAT (Xu et al., EMNLP 2019): a classifier trained against a generator that learns to attack it.

The generator swaps words for WordNet relatives, and is rewarded when the true label becomes less
likely. The classifier trains on those rewrites and on the real texts in turn. Use it to reproduce
the paper, or to get a learned attack that needs no queries. It defends well against its own
generator, and far less against a fresh search.

    feint harden models/plain train.csv --dev dev.csv --method lexicalat --out models/hard

Equation numbers are the paper's, and `LexicalAT.step` is its Algorithm 1.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import torch
from torch import nn

from feint.data.examples import Dataset
from feint.errors import FeintError
from feint.models.nets import PAD, BiLSTM, Vocabulary, padded, word_embedding
from feint.models.protocols import Batch, Trainable
from feint.models.torch_modules import device_of, scoring
from feint.options import catalogue as option
from feint.options.checks import refuse, require_choice, split_names
from feint.papers.generator import ACTIONS, KEEP, Generator, draw, replacement_table, usable_words
from feint.progress import warn
from feint.text.edits import apply
from feint.training.classifiers import PlainTraining
from feint.training.curriculum import Curriculum, Draws
from feint.training.hardening import ClassifierMethod
from feint.training.job import Figures, Schedule
from feint.training.loop import Learner, Phase, Update, adam, step_rng
from feint.training.splits import sound_logits

WARM_UP, ADVERSARIAL = "warm-up", "adversarial"  # In the first of these phases, only the generator learns.
GENERATOR_RATE = 1e-3
SAMPLES = 2  # The rewards of so many rewrites of each text estimate that text's expected reward.
# The paper has no bonus for entropy. Without one, the policy settles on "replace every word" within an epoch, stops
# exploring, and ends up no better than random replacements.
ENTROPY_BONUS = 0.05
EASY_REWARD = 0.05  # A rewrite with less reward than this teaches nothing that the real text does not.
DEV_BATCH = 64  # So many dev texts are rewritten at once.
CHOOSER_SIZE, CHOOSER_RATE, CHOOSER_SAMPLES = 100, 3e-3, 3  # These are for the generator that picks variations.


@dataclass
class LexicalATMethod(ClassifierMethod):
    actions: option.Actions = ACTIONS  # Without "keep", every word that has a replacement is replaced.
    warm_up_epochs: option.WarmUpEpochs = option.WARM_UP_EPOCHS
    # These two take up what the paper leaves open.
    fit_context: option.FitContext = False
    skip_easy: option.SkipEasy = False
    against: option.Against | None = None  # With it, the generator chooses among honest variations instead.

    # As in the paper, it is scored on its own generator's rewrites. That costs more passes, in each of two phases.
    scores_itself = True
    dev_passes = 8

    def __post_init__(self) -> None:
        self.needs_wordnet = self.against is None
        if self.against is not None:
            given = {"actions": self.actions != ACTIONS, "fit_context": self.fit_context, "skip_easy": self.skip_easy}
            refuse([name for name in given if given[name]], "--method lexicalat with --against")
        names = [name.lower().replace("neighbor", "neighbour") for name in split_names("actions", self.actions) or ()]
        for name in names:
            require_choice("actions", name, ACTIONS)
        if len(names) < 2:
            raise FeintError(f"--actions {names[0]}: leaves no choice; name two or more, as in keep,synonym")
        if "keep" not in names:
            warn("--actions has no keep, so every word that can be replaced will be")
        self.allowed_actions = tuple(action for action in ACTIONS if action in names)

    @cached_property
    def curriculum(self) -> Curriculum:
        curriculum = Curriculum("synonyms" if self.against is None else self.against)
        if self.against is not None and not curriculum.is_honest:
            raise FeintError("--against: this method takes only broad, a scan's folder, or variations of `feint scan`")
        return curriculum

    def learner(self, model: Trainable, train: Dataset, dev: Dataset, schedule: Schedule) -> Learner:
        if self.against is not None:
            return LexicalATOnVariations(model, train, dev, schedule, self.curriculum, self.warm_up_epochs)
        return LexicalAT(model, train, dev, schedule, self)


class TrainingWithGenerator(PlainTraining):
    def add_generator(self, generator: nn.Module, rate: float, warm_up: int, schedule: Schedule) -> None:
        self.modules["generator"] = generator.to(device_of(self.model.module))
        self.optimizers["generator"] = adam(generator, rate)
        self.phases = [Phase(WARM_UP, warm_up, share=0.3), Phase(ADVERSARIAL, schedule.epochs, schedule.patience)]


class LexicalAT(TrainingWithGenerator):
    def __init__(
        self, model: Trainable, train: Dataset, dev: Dataset, schedule: Schedule, settings: LexicalATMethod
    ) -> None:
        super().__init__(model, train, dev, schedule)
        self.settings = settings
        vocabulary = Vocabulary.from_texts(train.texts, limit=None)
        table = replacement_table(vocabulary, settings.allowed_actions, model.knows)
        if (table == table[:, :1]).all():
            raise FeintError(
                f"{train.source}: no word has a WordNet relative in these data, so the generator has "
                "nothing to learn. LexicalAT needs English text, and more than a few rows"
            )
        self.generator = Generator(vocabulary, table, "keep" in settings.allowed_actions)
        self.add_generator(self.generator, GENERATOR_RATE, settings.warm_up_epochs, schedule)
        if settings.fit_context:
            self.generator.fit_context(usable_words(vocabulary, model.knows), settings.allowed_actions)
        self.sources = self.generator.prepare(train.texts)
        self.dev_sources = self.generator.prepare(dev.texts)
        self.encode = model.rewrite_encoder(vocabulary.words)

    def step(self, phase: str, rows: list[int], update: Update) -> Figures:
        """The paper's Algorithm 1, for one batch. During the warm-up, only the generator learns."""
        sources = [self.sources[row] for row in rows]
        words, allowed = self.generator.batch(sources)
        real = self.encode(self.generator.rewrite(sources, words, torch.full_like(words, KEEP)))

        # The generator draws an action for every word (Eq. 1), and the actions rewrite the texts.
        log_probs = self.generator(words, allowed)
        actions = torch.stack([draw(log_probs) for _ in range(SAMPLES)])
        rewrites = [self.encode(self.generator.rewrite(sources, words, sample)) for sample in actions]

        # The classifier's confusion is the reward (Eq. 2), from which the generator learns (Eq. 3 and 4).
        rewards = rewards_of(self.model, real, rewrites, self.gold[rows])
        update("generator", generator_loss(log_probs, actions, rewards))
        figures = {"reward": rewards.mean().item(), **_action_shares(actions[0][words != PAD])}

        # The classifier learns from the rewrites (Eq. 5), and then from the real texts (Eq. 6, teacher forcing).
        if phase == ADVERSARIAL:
            kept = self._hard_enough(rewards[0])
            rewritten = {name: tensor[kept] for name, tensor in rewrites[0].items()}
            figures["rewritten_loss"] = self.learn(rewritten, [rows[index] for index in kept], update)
            figures["skipped"] = 1 - len(kept) / len(rows)
            figures["loss"] = self.learn(real, rows, update)
        return figures

    def _hard_enough(self, rewards: torch.Tensor) -> list[int]:
        """The rewrites to train on: all, or with `skip_easy` those with some reward, and always the hardest."""
        if not self.settings.skip_easy:
            return list(range(len(rewards)))
        return (rewards >= min(EASY_REWARD, rewards.max().item())).nonzero().flatten().tolist()

    def dev_score(self, phase: str) -> Figures:
        """Accuracy on the dev texts and on the generator's rewrites of them."""
        texts = []
        for start in range(0, len(self.dev_sources), DEV_BATCH):
            texts += self.generator.sample(self.dev_sources[start : start + DEV_BATCH]).texts()
        rewritten = self.dev_targets.dev_figures(sound_logits(self.model, texts))["dev_accuracy"]
        return {**super().dev_score(phase), "dev_rewritten_accuracy": rewritten}

    def save(self, folder: Path) -> None:
        self.model.save(folder)
        self.generator.save(folder)


def reward(clean_logits: torch.Tensor, rewritten_logits: torch.Tensor, gold: torch.Tensor) -> torch.Tensor:
    """log p(y|x) − log p(y|x′), which is positive when the rewrite hurts (Eq. 2)."""
    clean_loss = nn.functional.cross_entropy(clean_logits.float().cpu(), gold, reduction="none")
    rewritten_loss = nn.functional.cross_entropy(rewritten_logits.float().cpu(), gold, reduction="none")
    return rewritten_loss - clean_loss


def rewards_of(model: Trainable, real: Batch, rewrites: list[Batch], gold: torch.Tensor) -> torch.Tensor:
    """The reward of each sample's rewrite of each text. A net's batches have one shape, and are scored as one."""
    batches = [real, *rewrites]
    if len({tensor.shape for batch in batches for tensor in batch.values()}) == 1 and model.reads_whole_words:
        batches = [{name: torch.cat([batch[name] for batch in batches]) for name in real}]
    with scoring(model.module):
        clean, *rewritten = torch.cat([*map(model.forward, batches)]).split(len(gold))
    return torch.stack([reward(clean, logits, gold) for logits in rewritten])


def reinforce_loss(log_probs: torch.Tensor, actions: torch.Tensor, rewards: torch.Tensor) -> torch.Tensor:
    """A loss whose gradient is, in expectation, minus that of the expected reward (Eq. 3 and 4).

    Shapes: log_probs (text, word, action), actions (sample, text, word), rewards (sample, text).
    A sample's baseline is the mean reward of the text's other samples: counting the sample itself
    in would shrink the gradient.
    """
    baselines = (rewards.sum(0) - rewards) / (len(rewards) - 1)
    chosen = log_probs.expand(len(actions), -1, -1, -1).gather(-1, actions.unsqueeze(-1))
    return -((rewards - baselines) * chosen.sum((2, 3))).mean()


def generator_loss(log_probs: torch.Tensor, actions: torch.Tensor, rewards: torch.Tensor) -> torch.Tensor:
    entropy = -(log_probs.exp() * log_probs).sum((1, 2)).mean()
    return reinforce_loss(log_probs, actions, rewards) - ENTROPY_BONUS * entropy


def _action_shares(actions: torch.Tensor) -> Figures:
    shares = actions.bincount(minlength=len(ACTIONS)) / max(1, len(actions))
    return {f"action_{name}": share for name, share in zip(ACTIONS, shares.tolist(), strict=True)}


class VariantChooser(nn.Module):
    def __init__(self, texts: Sequence[str], actions: int) -> None:
        super().__init__()
        self.vocabulary = Vocabulary.from_texts(texts)
        self.embedding = word_embedding(len(self.vocabulary), CHOOSER_SIZE, spread=0.1)
        self.lstm = BiLSTM(CHOOSER_SIZE, CHOOSER_SIZE)
        self.head = nn.Linear(2 * CHOOSER_SIZE, actions)

    def forward(self, texts: Sequence[str]) -> torch.Tensor:
        """log p(action | text), shaped (text, 1, action) as if each text were one word."""
        words = padded([self.vocabulary.encode(text) for text in texts]).to(device_of(self))
        is_word = words != PAD
        states = self.lstm(self.embedding(words), is_word).masked_fill(~is_word.unsqueeze(-1), -1.0)
        return self.head(states.max(1, keepdim=True).values).float().log_softmax(-1).cpu()


class LexicalATOnVariations(TrainingWithGenerator):
    """LexicalAT with the honest variations for its actions. This goes beyond the paper, whose actions are WordNet's.

    The generator reads a text and picks one variant of one kind, such as a certain signature or upper case. Each dev
    score shows a random choice beside its own.
    """

    trains_on_own_choice = True  # Without it, the classifier trains on random variations, as a control.

    def __init__(
        self,
        model: Trainable,
        train: Dataset,
        dev: Dataset,
        schedule: Schedule,
        curriculum: Curriculum,
        warm_up_epochs: int,
    ) -> None:
        super().__init__(model, train, dev, schedule)
        self.actions = [(kind, variant) for kind in curriculum.trained for variant in kind.variants]
        self.at_random = Draws("random", curriculum.trained, curriculum.language_of)
        self.generator = VariantChooser(train.texts, len(self.actions))
        self.add_generator(self.generator, CHOOSER_RATE, warm_up_epochs, schedule)

    def step(self, phase: str, rows: list[int], update: Update) -> Figures:
        model, rng = self.model, step_rng()
        texts = [self.texts[row] for row in rows]
        log_probs = self.generator(texts)
        actions = torch.stack([draw(log_probs) for _ in range(CHOOSER_SAMPLES)])
        rewrites = [model.encode(self._rewritten(texts, sample, rng)) for sample in actions]
        real = model.encode(texts)
        rewards = rewards_of(model, real, rewrites, self.gold[rows])
        update("generator", generator_loss(log_probs, actions, rewards))
        figures = {"reward": rewards.mean().item()}
        if phase == ADVERSARIAL:
            rewritten = rewrites[0] if self.trains_on_own_choice else model.encode(self.random_rewrites(texts, rng))
            figures["rewritten_loss"] = self.learn(rewritten, rows, update)
            figures["loss"] = self.learn(real, rows, update)
        return figures

    def _rewritten(self, texts: Sequence[str], actions: torch.Tensor, rng: random.Random) -> list[str]:
        """A variant that finds nothing to change, or is another language's, leaves its text as it is."""
        chosen = (self.actions[action] for action in actions.flatten().tolist())
        ways = (
            kind.draw(text, rng, variant) if kind.language == self.at_random.language_of(text) else None
            for text, (kind, variant) in zip(texts, chosen, strict=True)
        )
        return [apply(text, way.edits if way else ()) for text, way in zip(texts, ways, strict=True)]

    def own_rewrites(self, texts: Sequence[str], rng: random.Random) -> list[str]:
        with scoring(self.generator):
            actions = [
                draw(self.generator(texts[start : start + DEV_BATCH])) for start in range(0, len(texts), DEV_BATCH)
            ]
        return self._rewritten(texts, torch.cat(actions), rng)

    def random_rewrites(self, texts: Sequence[str], rng: random.Random) -> list[str]:
        return [self.at_random.varied(text, rng) for text in texts]

    def dev_score(self, phase: str) -> Figures:
        figures, rng = super().dev_score(phase), step_rng()
        for name, rewrite in (("rewritten", self.own_rewrites), ("randomly_rewritten", self.random_rewrites)):
            logits = sound_logits(self.model, rewrite(self.dev.texts, rng))
            figures[f"dev_{name}_accuracy"] = self.dev_targets.dev_figures(logits)["dev_accuracy"]
        return figures
