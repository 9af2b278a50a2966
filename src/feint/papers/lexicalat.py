"""LexicalAT (Xu et al., EMNLP 2019): a classifier trained against a generator that learns to attack it.

The generator swaps words for WordNet relatives, and is rewarded when the true label becomes less
likely. The classifier trains on those rewrites and on the real texts in turn. Use it to reproduce
the paper, or to get a learned attack that needs no queries. It defends well against its own
generator, and far less against a fresh search.

    feint harden models/plain train.csv --dev dev.csv --method lexicalat --out models/hard

An action keeps a word, or replaces it with a hypernym (a more general word), a hyponym (a more specific one), a
synonym, or a neighbour (one with the same hypernym). Equation numbers are the paper's, and `LexicalAT.step` is its
Algorithm 1.
"""

from abc import abstractmethod
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import nn

from feint.attacks import swaps
from feint.data.examples import Dataset
from feint.errors import FeintError
from feint.languages.en import grammar
from feint.languages.en.wordnet import RELATIONS, tagged, wordnet
from feint.models import folders
from feint.models.nets import PAD, SIZE, UNKNOWN, BiLSTM, Vocabulary, padded, word_embedding
from feint.models.protocols import Batch, Gap, Trainable
from feint.models.torch_modules import device_of, fingerprint, load_weights, save_weights, scoring, seeded
from feint.options import catalogue as option
from feint.options.checks import refuse, require_choice, split_names
from feint.progress import warn
from feint.storage import read_json, write_json
from feint.text.edits import Edit, Edits, apply
from feint.text.words import Token, is_content_word, match_case, swappable, tokenize
from feint.training.classifiers import PlainTraining
from feint.training.curriculum import Curriculum, Draws
from feint.training.hardening import ClassifierMethod
from feint.training.job import Figures, Schedule
from feint.training.loop import Learner, Phase, Update, adam, step_rng
from feint.training.splits import sound_logits

ACTIONS = ("keep", *RELATIONS)  # They are numbered as in the paper's Table 2.
KEEP = 0
DESCRIPTION, WEIGHTS = "generator.json", "generator.safetensors"
WARM_UP, ADVERSARIAL = "warm-up", "adversarial"  # In the first of these phases, only the generator learns.
# The paper has no bonus for entropy. Without one, the policy settles on "replace every word" within an epoch, stops
# exploring, and ends up no better than random replacements.
ENTROPY_BONUS = 0.05
EASY_REWARD = 0.05  # A rewrite with less reward than this teaches nothing that the real text does not.
DEV_BATCH = 64  # So many dev texts are rewritten at once.
FITTED_BATCH = 16  # So many texts go through the masked language model at once,
LIKELIEST = 500  # and a replacement must be among so many of its words.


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
        return (LexicalAT if self.against is None else LexicalATOnVariations)(model, train, dev, schedule, self)


class LexicalAT(PlainTraining):
    def __init__(
        self, model: Trainable, train: Dataset, dev: Dataset, schedule: Schedule, settings: LexicalATMethod
    ) -> None:
        super().__init__(model, train, dev, schedule)
        self.settings = settings
        self.generator = self.modules["generator"] = self.new_generator(train).to(device_of(model.module))
        self.optimizers["generator"] = adam(self.generator, self.generator.learning_rate)
        warm_up = Phase(WARM_UP, settings.warm_up_epochs, share=0.3)
        self.phases = [warm_up, Phase(ADVERSARIAL, schedule.epochs, schedule.patience)]
        self.sources, self.dev_sources = self.generator.prepare(train.texts), self.generator.prepare(dev.texts)

    def new_generator(self, train: Dataset) -> "Policy":
        vocabulary, actions = Vocabulary.from_texts(train.texts, limit=None), self.settings.allowed_actions
        table = replacement_table(vocabulary, actions, self.model.knows)
        if (table == table[:, :1]).all():
            raise FeintError(
                f"{train.source}: no word has a WordNet relative in these data, so the generator has "
                "nothing to learn. LexicalAT needs English text, and more than a few rows"
            )
        generator = Generator(vocabulary, table, "keep" in actions)
        if self.settings.fit_context:
            generator.fitted = FittedActions(vocabulary, usable_words(vocabulary, self.model.knows), actions)
        return generator

    def step(self, phase: str, rows: list[int], update: Update) -> Figures:
        """The paper's Algorithm 1, for one batch. During the warm-up, only the generator learns."""
        texts, sources = [self.texts[row] for row in rows], [self.sources[row] for row in rows]
        real = self.model.encode(texts)

        # The generator draws an action for every word (Eq. 1), and the actions rewrite the texts.
        log_probs = self.generator(sources)
        actions = torch.stack([draw(log_probs) for _ in range(self.generator.samples)])
        rewrites = [self.model.encode([*map(apply, texts, self.generator.edits(sources, one))]) for one in actions]

        # The classifier's confusion is the reward (Eq. 2), from which the generator learns (Eq. 3 and 4).
        rewards = rewards_of(self.model, real, rewrites, self.gold[rows])
        entropy = -(log_probs.exp() * log_probs).sum((1, 2)).mean()
        update("generator", reinforce_loss(log_probs, actions, rewards) - ENTROPY_BONUS * entropy)
        figures = {"reward": rewards.mean().item(), **self.generator.shares(sources, actions[0])}

        # The classifier learns from the rewrites (Eq. 5), and then from the real texts (Eq. 6, teacher forcing).
        if phase == ADVERSARIAL:
            figures |= self.learn_rewrites(rewrites[0], rewards[0], rows, update)
            figures["loss"] = self.learn(real, rows, update)
        return figures

    def learn_rewrites(self, rewrites: Batch, rewards: torch.Tensor, rows: list[int], update: Update) -> Figures:
        """Train on all, or with `skip_easy` on those with some reward, and always on the hardest."""
        least = min(EASY_REWARD, rewards.max().item())
        kept = [index for index, one in enumerate(rewards.tolist()) if not (self.settings.skip_easy and one < least)]
        loss = self.learn({name: tensor[kept] for name, tensor in rewrites.items()}, [rows[i] for i in kept], update)
        return {"rewritten_loss": loss, "skipped": 1 - len(kept) / len(rows)}

    def dev_score(self, phase: str) -> Figures:
        """Accuracy on the dev texts and on the generator's rewrites of them."""
        rewritten = self.dev_accuracy([*map(apply, self.dev.texts, self.generator.sample(self.dev_sources))])
        return {**super().dev_score(phase), "dev_rewritten_accuracy": rewritten}

    def dev_accuracy(self, rewrites: list[str]) -> float:
        return self.dev_targets.dev_figures(sound_logits(self.model, rewrites))["dev_accuracy"]

    def save(self, folder: Path) -> None:
        self.model.save(folder)
        self.generator.save(folder)


class LexicalATOnVariations(LexicalAT):
    """LexicalAT with the honest variations for its actions. This goes beyond the paper, whose actions are WordNet's.

    Each dev score shows a random choice beside the generator's own.
    """

    def new_generator(self, train: Dataset) -> "Policy":
        return VariantChooser(train.texts, self.settings.curriculum)

    def random_rewrites(self, texts: Sequence[str]) -> list[str]:
        curriculum, rng = self.settings.curriculum, step_rng()
        draws = Draws("random", curriculum.trained, curriculum.language_of)
        return [draws.varied(text, rng) for text in texts]

    def dev_score(self, phase: str) -> Figures:
        at_random = self.dev_accuracy(self.random_rewrites(self.dev.texts))
        return {**super().dev_score(phase), "dev_randomly_rewritten_accuracy": at_random}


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


def draw(log_probs: torch.Tensor, rng: torch.Generator | None = None) -> torch.Tensor:
    """One action for every word."""
    flat = torch.multinomial(log_probs.detach().exp().flatten(0, 1), 1, generator=rng)
    return flat.view(log_probs.shape[:2])


class Policy(nn.Module):
    """A generator. Called on the sources that it prepared, it gives log p(action | text) as (text, word, action)."""

    learning_rate: float
    samples: int  # The rewards of so many rewrites of each text estimate that text's expected reward.

    @abstractmethod
    def edits(self, sources: Sequence[Any], actions: torch.Tensor) -> list[Edits]:
        """What a batch of actions does to these sources."""

    def prepare(self, texts: Sequence[str]) -> list[Any]:
        return list(texts)

    def sample(self, sources: Sequence[Any], rng: torch.Generator | None = None) -> list[Edits]:
        """One rewrite of each text, drawn from the policy."""
        batches = (sources[start : start + DEV_BATCH] for start in range(0, len(sources), DEV_BATCH))
        with scoring(self):
            return [edits for batch in batches for edits in self.edits(batch, draw(self(batch), rng))]

    def shares(self, sources: Sequence[Any], actions: torch.Tensor) -> Figures:
        """How often it took each action, if those are few enough to show."""
        return {}

    def save(self, folder: Path) -> None:
        """Only the paper's generator is kept, for `--attack policy:FOLDER`."""


class Source(NamedTuple):
    """A text prepared for the generator."""

    tokens: Sequence[Token]
    # For each token and action, the word that it leads to. Names, numbers, negations and function words stay.
    options: torch.Tensor


class Generator(Policy):
    """The paper's generator: a BiLSTM that picks one of the `ACTIONS` for every word."""

    learning_rate, samples = 1e-3, 2

    def __init__(self, vocabulary: Vocabulary, table: torch.Tensor, may_keep: bool = True, size: int = SIZE) -> None:
        super().__init__()
        self.vocabulary = vocabulary
        self.table = table
        self.may_keep = may_keep  # If it is False, every word that has a replacement is replaced.
        self.size = size
        self.embedding = word_embedding(len(vocabulary), size, spread=0.1)
        self.dropout = nn.Dropout(0.4)
        self.lstm = BiLSTM(size, size)
        self.head = nn.Linear(2 * size, len(ACTIONS))
        self.fitted: FittedActions | None = None

    def prepare(self, texts: Sequence[str]) -> list[Source]:
        sources = []
        for start in range(0, len(texts), FITTED_BATCH):
            batch = [(text, tokenize(text)) for text in texts[start : start + FITTED_BATCH]]
            slots = [[index for index in range(len(tokens)) if swappable(tokens, index)] for _, tokens in batch]
            fitted = self.fitted and self.fitted.options(batch, slots)
            for row, (_, tokens) in enumerate(batch):
                words = torch.tensor([self.vocabulary.index(token.text) for token in tokens]).long()
                options = words[:, None].repeat(1, len(ACTIONS))
                options[slots[row]] = fitted[row] if fitted else self.table[words[slots[row]]]
                sources.append(Source(tokens, options.int()))
        return sources

    def forward(self, sources: Sequence[Source]) -> torch.Tensor:
        """Eq. 1. An action is allowed where it replaces the word, and so is "keep" where none does."""
        blank = torch.full((1, len(ACTIONS)), PAD)  # It gives a batch of empty texts one column.
        options = nn.utils.rnn.pad_sequence([blank, *(source.options for source in sources)], batch_first=True)[1:]
        options = options.to(device_of(self))
        words, allowed = options[..., KEEP], options != options[..., KEEP, None]
        allowed[..., KEEP] = ~allowed.any(-1) | self.may_keep
        scores = self.head(self.lstm(self.dropout(self.embedding(words)), words != PAD)).float()
        return scores.masked_fill(~allowed, -1e9).log_softmax(-1).cpu()

    def edits(self, sources: Sequence[Source], actions: torch.Tensor) -> list[Edits]:
        return [
            tuple(
                Edit(start, end, match_case(self.vocabulary.words[words[action]], word), ACTIONS[action])
                for (start, end, word), words, action in zip(tokens, options.tolist(), taken, strict=False)
                if action != KEEP
            )
            for (tokens, options), taken in zip(sources, actions.tolist(), strict=True)
        ]

    def shares(self, sources: Sequence[Source], actions: torch.Tensor) -> Figures:
        taken = torch.cat([row[: len(source.tokens)] for source, row in zip(sources, actions, strict=True)])
        shares = taken.bincount(minlength=len(ACTIONS)) / max(1, len(taken))
        return {f"action_{name}": share for name, share in zip(ACTIONS, shares.tolist(), strict=True)}

    def rewrite(self, text: str, seed: int) -> Edits:
        return self.sample(self.prepare([text]), torch.Generator().manual_seed(seed))[0]

    @property
    def fingerprint(self) -> str:
        return fingerprint(self)

    def save(self, folder: Path) -> None:
        description = {"size": self.size, "may_keep": self.may_keep, "words": self.vocabulary.words}
        fitted = self.fitted and {"usable": sorted(self.fitted.usable), "relations": list(self.fitted.relations)}
        write_json(folder / DESCRIPTION, {**description, "table": self.table.tolist(), "fitted": fitted}, indent=None)
        save_weights(self, folder / WEIGHTS)

    @classmethod
    def load(cls, folder: Path) -> "Generator":
        if not (folder / DESCRIPTION).is_file():
            raise FeintError(f"{folder}: holds no generator; `feint harden --method lexicalat` saves one")
        folders.read_card(folder)
        stored = read_json(folder / DESCRIPTION)
        # Building a net draws random numbers, and the caller's random state must stay as it is.
        with seeded(0):
            table = torch.tensor(stored["table"])
            generator = cls(Vocabulary(stored["words"]), table, stored["may_keep"], stored["size"])
            load_weights(generator, folder / WEIGHTS)
            if stored["fitted"]:
                generator.fitted = FittedActions(generator.vocabulary, **stored["fitted"])
        return generator.eval()


def usable_words(vocabulary: Vocabulary, knows: Callable[[str], bool]) -> list[int]:
    """The numbers of the content words that the classifier `knows`. Only these may replace a word."""
    words = enumerate(vocabulary.words)
    return [index for index, word in words if index > UNKNOWN and is_content_word(word) and knows(word)]


def replacement_table(vocabulary: Vocabulary, relations: Collection[str], knows: Callable[[str], bool]) -> torch.Tensor:
    """For each word and action, the related word commonest in the training data; else the word itself.

    Only words that the classifier knows qualify, or the generator would learn mere word dropout.
    """
    usable = {vocabulary.words[index]: index for index in usable_words(vocabulary, knows)}
    table = []
    for index, word in enumerate(vocabulary.words):
        related = wordnet().related(word) if is_content_word(word) else {}
        options = (related.get(action, set()) if action in relations else set() for action in ACTIONS)
        table.append([min((usable[w] for w in words if w in usable), default=index) for words in options])
    return torch.tensor(table)


class FittedActions:
    """Replacements that fit the sentence, in place of one fixed word for each action. `--fit-context` turns this on.

    A relative must have the word's part of speech, takes its inflection, and must be among the words that a masked
    language model finds likeliest in that place.
    """

    def __init__(self, vocabulary: Vocabulary, usable: Collection[int], relations: Collection[str]) -> None:
        from feint.models.language_models import MaskedModel  # It takes seconds to import.

        self.vocabulary = vocabulary
        self.usable = set(usable)
        self.relations = relations
        self.masked = MaskedModel(torch.device("cpu"), swaps.MASKED_MODEL, swaps.COMMITS.get(swaps.MASKED_MODEL))

    def options(self, texts: Sequence[tuple[str, Sequence[Token]]], slots: Sequence[list[int]]) -> list[torch.Tensor]:
        """For each text, its tokens at these indices, and each action, the word that the action leads to."""
        gaps = [
            Gap(text, tuple(tokens[index][:2] for index in own), False)
            for (text, tokens), own in zip(texts, slots, strict=True)
        ]
        tables = []
        for (_, tokens), own, scores in zip(texts, slots, self.masked.log_probs(gaps), strict=True):
            tags, likeliest = tagged(tokens), scores.topk(min(LIKELIEST, scores.shape[1])).indices.tolist()
            rows = [
                self._words(tokens[index].text, tags[index], best) for index, best in zip(own, likeliest, strict=True)
            ]
            tables.append(torch.tensor(rows).long().view(-1, len(ACTIONS)))
        return tables

    def _words(self, word: str, tag: str, likeliest: list[int]) -> list[int]:
        """An action that has no fitting relative leads to the word itself."""
        ranked = [other for n in likeliest if self.vocabulary.index(other := self.masked.words[n]) in self.usable]
        related = _inflected_relatives(word.lower(), tag)
        fitting = (related.get(action, ()) if action in self.relations else () for action in ACTIONS)
        return [self.vocabulary.index(next(filter(words.__contains__, ranked), word)) for words in fitting]


@lru_cache(maxsize=100_000)
def _inflected_relatives(word: str, penn: str) -> dict[str, set[str | None]]:
    pos = grammar.coarse(penn)
    related = wordnet().related(grammar.lemma(word, penn)) if pos else {}
    return {
        relation: {grammar.inflect(other, penn) for other in words if pos and wordnet().senses(other, pos)} - {word}
        for relation, words in related.items()
    }


class VariantChooser(Policy):
    """Reads a text and picks one variant of one kind, such as a certain signature or upper case."""

    learning_rate, samples, size = 3e-3, 3, 100

    def __init__(self, texts: Sequence[str], curriculum: Curriculum) -> None:
        super().__init__()
        self.actions = [(kind, variant) for kind in curriculum.trained for variant in kind.variants]
        self.language_of = curriculum.language_of
        self.vocabulary = Vocabulary.from_texts(texts)
        self.embedding = word_embedding(len(self.vocabulary), self.size, spread=0.1)
        self.lstm = BiLSTM(self.size, self.size)
        self.head = nn.Linear(2 * self.size, len(self.actions))

    def forward(self, texts: Sequence[str]) -> torch.Tensor:
        """Each text counts as one word."""
        words = padded([self.vocabulary.encode(text) for text in texts]).to(device_of(self))
        is_word = words != PAD
        states = self.lstm(self.embedding(words), is_word).masked_fill(~is_word.unsqueeze(-1), -1.0)
        return self.head(states.max(1, keepdim=True).values).float().log_softmax(-1).cpu()

    def edits(self, texts: Sequence[str], actions: torch.Tensor) -> list[Edits]:
        """A variant that finds nothing to change, or is another language's, leaves its text as it is."""
        rng, chosen = step_rng(), (self.actions[action] for action in actions.flatten().tolist())
        ways = (
            kind.draw(text, rng, variant) if kind.language == self.language_of(text) else None
            for text, (kind, variant) in zip(texts, chosen, strict=True)
        )
        return [way.edits if way else () for way in ways]
