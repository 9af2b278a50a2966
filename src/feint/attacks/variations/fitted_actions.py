"""For LexicalAT's generator: replacements that fit the sentence, in place of one fixed word for each action.

An action replaces a word with one kind of WordNet relative, such as a synonym. Here the relative must have the word's
part of speech, takes its inflection, and must be among the words that a masked language model finds likeliest in
that place. `feint harden --method lexicalat --fit-context` turns this on.
"""

from collections.abc import Collection, Sequence
from functools import lru_cache

import torch

from feint.models import language_model_names
from feint.models.language_model_names import Gap
from feint.models.language_models import MaskedModel
from feint.models.vocabulary import Vocabulary
from feint.text import grammar
from feint.text.lexicon import RELATIONS, wordnet
from feint.text.synonyms import tagged
from feint.text.words import Token, swappable, tokenize

LIKELIEST = 500


class FittedActions:
    def __init__(self, vocabulary: Vocabulary, usable: Collection[int], relations: Collection[str]) -> None:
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

    def _table(self, tokens: list[Token], scores: torch.Tensor) -> list[list[int]]:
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


def _swappable_indices(tokens: list[Token]) -> list[int]:
    return [index for index in range(len(tokens)) if swappable(tokens, index)]


@lru_cache(maxsize=100_000)
def _inflected_relatives(word: str, penn: str) -> dict[str, set[str | None]]:
    pos = grammar.coarse(penn)
    related = wordnet().related(grammar.lemma(word, penn)) if pos else {}
    return {
        relation: {grammar.inflect(other, penn) for other in words if pos and wordnet().senses(other, pos)} - {word}
        for relation, words in related.items()
    }
