"""LexicalAT's generator (Xu et al., EMNLP 2019): a BiLSTM that picks one of five actions for every word.

An action keeps the word, or replaces it with a relative from WordNet: a hypernym (a more general word), a hyponym (a
more specific one), a synonym, or a neighbour (one with the same hypernym). Words are held as their numbers in the
vocabulary, so a whole batch is rewritten by one lookup in a table. `feint harden --method lexicalat` trains a
generator and saves it with the model, and it can then attack without a single query.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import torch
from torch import nn

from feint.errors import FeintError
from feint.languages.en import grammar
from feint.languages.en.wordnet import RELATIONS, tagged, wordnet
from feint.models import folders, language_model_names
from feint.models.language_model_names import Gap
from feint.models.nets import PAD, SIZE, UNKNOWN, BiLSTM, Vocabulary, padded, word_embedding
from feint.models.torch_modules import device_of, fingerprint, load_weights, save_weights, scoring, seeded
from feint.storage import read_json, write_json
from feint.text.edits import Edit, Edits, apply
from feint.text.words import Token, is_content_word, match_case, swappable, tokenize

ACTIONS = ("keep", *RELATIONS)  # They are numbered as in the paper's Table 2.
KEEP = 0
DESCRIPTION, WEIGHTS = "generator.json", "generator.safetensors"


@dataclass(frozen=True)
class Source:
    """A text prepared for the generator."""

    text: str
    tokens: Sequence[Token]
    words: list[int]
    # For each token and action, the word that it leads to. Names, numbers, negations and function words stay.
    options: torch.Tensor


@dataclass(frozen=True)
class Rewrites:
    """The texts that a batch of actions makes. Strings are built only when asked for."""

    sources: Sequence[Source]
    actions: torch.Tensor
    words: torch.Tensor
    vocabulary: Vocabulary

    def edits(self) -> list[Edits]:
        return [
            tuple(
                Edit(token.start, token.end, match_case(self.vocabulary.words[word], token.text), ACTIONS[action])
                for token, action, word in zip(source.tokens, actions, words, strict=False)
                if action != KEEP
            )
            for source, actions, words in zip(self.sources, self.actions.tolist(), self.words.tolist(), strict=True)
        ]

    def texts(self) -> list[str]:
        return [apply(source.text, edits) for source, edits in zip(self.sources, self.edits(), strict=True)]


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


class Generator(nn.Module):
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

    def fit_context(self, usable: Collection[int], relations: Collection[str]) -> None:
        """From now on, take replacements that fit each sentence instead of the table's."""
        self.fitted = FittedActions(self.vocabulary, usable, relations)

    def prepare(self, texts: Sequence[str]) -> list[Source]:
        sources: list[Source] = []
        for start in range(0, len(texts), 16):
            batch = texts[start : start + 16]
            sources += map(self._source, batch, self.fitted.options(batch) if self.fitted else [None] * len(batch))
        return sources

    def _source(self, text: str, fitted: list[list[int]] | None) -> Source:
        tokens = tokenize(text)
        words = [self.vocabulary.index(token.text) for token in tokens]
        options = self.table[words] if fitted is None else torch.tensor(fitted).long().view(-1, len(ACTIONS))
        may_change = torch.tensor([swappable(tokens, index) for index in range(len(tokens))]).bool()
        return Source(text, tokens, words, torch.where(may_change[:, None], options, options[:, :1]).int())

    def forward(self, words: torch.Tensor, allowed: torch.Tensor) -> torch.Tensor:
        """log p(action | text) for every word (Eq. 1)."""
        words, allowed = words.to(device_of(self)), allowed.to(device_of(self))
        scores = self.head(self.lstm(self.dropout(self.embedding(words)), words != PAD)).float()
        return scores.masked_fill(~allowed, -1e9).log_softmax(-1).cpu()

    def batch(self, sources: Sequence[Source]) -> tuple[torch.Tensor, torch.Tensor]:
        """The padded words of some texts, and the actions allowed for each: any that replaces it, or else "keep"."""
        words = padded([source.words for source in sources])
        allowed = _padded_options(sources, words) != words.unsqueeze(-1)
        allowed[..., KEEP] = ~allowed.any(-1) | self.may_keep
        return words, allowed

    def rewrite(self, sources: Sequence[Source], words: torch.Tensor, actions: torch.Tensor) -> Rewrites:
        """The texts that these actions make of the padded `words`."""
        chosen = _padded_options(sources, words).gather(2, actions.unsqueeze(-1)).squeeze(-1)
        return Rewrites(sources, actions, chosen, self.vocabulary)

    def sample(self, sources: Sequence[Source], rng: torch.Generator | None = None) -> Rewrites:
        """One rewrite of each text, drawn from the policy."""
        words, allowed = self.batch(sources)
        with scoring(self):
            return self.rewrite(sources, words, draw(self(words, allowed), rng))

    def rewrite_text(self, text: str, seed: int) -> Edits:
        return self.sample(self.prepare([text]), torch.Generator().manual_seed(seed)).edits()[0]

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
                generator.fit_context(**stored["fitted"])
        return generator.eval()


def _padded_options(sources: Sequence[Source], words: torch.Tensor) -> torch.Tensor:
    table = words.new_full((*words.shape, len(ACTIONS)), PAD)
    for row, source in zip(table, sources, strict=True):
        row[: len(source.options)] = source.options
    return table


def draw(log_probs: torch.Tensor, rng: torch.Generator | None = None) -> torch.Tensor:
    """One action for every word."""
    flat = torch.multinomial(log_probs.detach().exp().flatten(0, 1), 1, generator=rng)
    return flat.view(log_probs.shape[:2])


LIKELIEST = 500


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
        self.masked = MaskedModel(torch.device("cpu"), language_model_names.MASKED_MODEL)

    def options(self, texts: Sequence[str]) -> list[list[list[int]]]:
        """For each text, token and action, the word that the action leads to; the word itself where it has none."""
        tokens_by_text = [tokenize(text) for text in texts]
        gaps = [
            Gap(text, tuple((tokens[index].start, tokens[index].end) for index in _swappable_indices(tokens)), False)
            for text, tokens in zip(texts, tokens_by_text, strict=True)
        ]
        return list(map(self._table, tokens_by_text, self.masked.log_probs(gaps)))

    def _table(self, tokens: Sequence[Token], scores: torch.Tensor) -> list[list[int]]:
        table = [[self.vocabulary.index(token.text)] * (1 + len(RELATIONS)) for token in tokens]
        tags = tagged(tokens)
        likeliest = scores.topk(min(LIKELIEST, scores.shape[1])).indices.tolist()
        for index, best in zip(_swappable_indices(tokens), likeliest, strict=True):
            ranked = [word for n in best if self.vocabulary.index(word := self.masked.words[n]) in self.usable]
            related = _inflected_relatives(tokens[index].text.lower(), tags[index])
            for action, relation in enumerate(RELATIONS, 1):
                fitting = (word for word in ranked if relation in self.relations and word in related.get(relation, ()))
                table[index][action] = self.vocabulary.index(next(fitting, tokens[index].text))
        return table


def _swappable_indices(tokens: Sequence[Token]) -> list[int]:
    return [index for index in range(len(tokens)) if swappable(tokens, index)]


@lru_cache(maxsize=100_000)
def _inflected_relatives(word: str, penn: str) -> dict[str, set[str | None]]:
    pos = grammar.coarse(penn)
    related = wordnet().related(grammar.lemma(word, penn)) if pos else {}
    return {
        relation: {grammar.inflect(other, penn) for other in words if pos and wordnet().senses(other, pos)} - {word}
        for relation, words in related.items()
    }
