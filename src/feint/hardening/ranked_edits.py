"""A text's candidate edits, and the choice of the most harmful among them by the gradient at the word vectors."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import torch

from feint.attacks.engine.referee import seeded_rng
from feint.attacks.protocols import Target
from feint.attacks.searches.steps import UNKNOWN_WORD, changes_a_word
from feint.data.examples import Dataset
from feint.hardening.search_settings import Settings
from feint.hardening.threats import Threats
from feint.models.gradients import SwapEstimator
from feint.models.protocols import Trainable
from feint.text.edits import Edit, Edits, overlap
from feint.text.words import changed_words, count_words, tokenize

REMEMBERED_ROWS = 20_000  # The candidate edits of so many rows are looked up only once.
RARE_COUNT = 2  # A rare word occurs at most so many times in the training texts.


class RankableEdits(NamedTuple):
    """A text's candidate edits, ready to be ranked by a gradient."""

    edits: list[Edits]
    table: torch.Tensor  # For each of them, the positions that it changes and its new word pieces.
    max_edits: int
    rewrites: list[Edits]  # Whole rewrites, from the user's own function.


class EditRanker:
    def __init__(
        self, model: Trainable, data: Dataset, threats: Threats, settings: Settings, rare_replacements: Sequence[str]
    ) -> None:
        self.model = model
        self.data = data
        self.threats = threats
        self.settings = settings
        self.rare_replacements = rare_replacements
        self.estimator = SwapEstimator(model, data.side)
        self.candidates = lru_cache(REMEMBERED_ROWS)(self._candidates)
        self.pieces = lru_cache(200_000)(model.pieces)

    def _candidates(self, row: int) -> RankableEdits:
        example = self.data.examples[row]
        text, model_input = example.text, self.data.model_input(example, example.text)
        visible = self.model.visible(model_input, self.data.side)
        rng = seeded_rng(0, text, {})
        offered = [edits for slot in self.threats.slots(Target(text, visible, rng)) for edits in slot]
        swaps = [edits for edits in offered if changes_a_word(edits)]
        if self.model.reads_whole_words:  # An attacker can also use any word that the net does not know.
            spans = dict.fromkeys((edit.start, edit.end) for *_, edit in swaps if edit.kind == "synonym")
            swaps += [(Edit(*span, UNKNOWN_WORD, "unknown"),) for span in spans]
        if self.rare_replacements:
            words = [token for token in tokenize(text[:visible]) if len(token.text) > 3 and token.text.isalpha()]
            swaps += [(Edit(start, end, rng.choice(self.rare_replacements), "rare word"),) for start, end, _ in words]
        table = self.estimator.prepare(model_input, changed_words(text, [edits[-1] for edits in swaps]), self.pieces)
        max_edits = max(1, int(self.settings.tuning(self.model).change * count_words(text[:visible])))
        return RankableEdits(swaps, table, max_edits, [edits for edits in offered if not changes_a_word(edits)])

    def worst(self, rows: list[int], gradient: torch.Tensor, vectors: torch.Tensor) -> list[list[Edits]]:
        """For each row, its most harmful edits, one a word and the worst first. The gradient is that of the margins."""
        effects = self.estimator.changes(gradient, vectors, [self.candidates(row).table for row in rows])
        return [self._worst_of(self.candidates(row), effect) for row, effect in zip(rows, effects, strict=True)]

    def _worst_of(self, candidates: RankableEdits, effects: torch.Tensor) -> list[Edits]:
        effects = effects * (torch.rand(len(effects)) < self.settings.open_share)
        positions = candidates.table[:, 0].tolist()
        chosen: dict[int, Edits] = {}
        for index in effects.argsort(stable=True)[: int((effects < 0).sum())].tolist():
            edits = candidates.edits[index]
            if positions[index] not in chosen and not any(overlap(other, edits) for other in chosen.values()):
                chosen[positions[index]] = edits
                if len(chosen) == candidates.max_edits:
                    break
        return list(chosen.values())


def rare_words(texts: Sequence[str]) -> list[str]:
    counts = Counter(token.text.lower() for text in texts for token in tokenize(text) if token.text.isalpha())
    return [word for word, count in counts.items() if count <= RARE_COUNT]


def unknown_synonyms(model: Trainable, texts: Sequence[str], threats: Threats) -> dict[str, list[str]]:
    """The synonyms that a net has no vector for, each with the words that it stands in for."""
    sources: dict[str, list[str]] = defaultdict(list)
    for text in texts[:REMEMBERED_ROWS]:
        target = Target(text, model.visible(text), seeded_rng(0, text, {}))
        slots = (slot for kind in threats.attacks["synonyms"].candidates for slot in kind.for_target(target))
        for *_, edit in (edits for slot in slots for edits in slot):
            if " " not in edit.replacement and not model.knows(edit.replacement):
                sources[edit.replacement.lower()].append(text[edit.start : edit.end])
    return sources
