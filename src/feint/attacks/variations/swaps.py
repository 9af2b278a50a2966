"""Word swaps that fit their sentence: proposed widely, and checked only once they matter.

Candidates come from WordNet, from lists of everyday equivalents, and from a masked language model
that sees the word it is to replace (as in Arefyev et al. 2020). A swap must then pass two checks: with
the word hidden the model finds the new one about as likely, and the old and the new phrase entail each other,
which means that a second model finds that each follows from the other.

`penn` is a Penn Treebank tag, such as NNS for a plural noun. A word's polarity is its sentiment, from -1 to 1.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import InitVar, dataclass, field
from functools import cached_property, lru_cache
from itertools import chain
from typing import TYPE_CHECKING, Any

from feint.attacks.protocols import Consult, Slot, Steps, Target
from feint.errors import FeintError, ModelUnavailable
from feint.languages import sentences
from feint.languages.en import grammar
from feint.languages.en.paraphrases import are_listed, everyday_words, phrase_slots, sure_words
from feint.languages.en.wordnet import swap, synonyms, tagged, wordnet
from feint.models import language_model_names
from feint.models.language_model_names import Gap
from feint.progress import loading
from feint.text.edits import Edit
from feint.text.words import Token, is_content_word, swappable, tokenize

if TYPE_CHECKING:
    from feint.models.language_models import Entailment, MaskedModel

_sentences = lru_cache(maxsize=256)(sentences.split)


@dataclass(frozen=True)
class Settings:
    """The limits on a swap, chosen on a seeded half of the SWORDS dev set (see `benchmarks/variations.py`).

    Each check has two limits: one for any swap, and a milder one for a swap from the list, which is far likelier
    to be sound.

    Attributes:
        per_word: The most candidates for one word.
        proposed: So many of the language model's best words are candidates, if they are WordNet synonyms or have the
            `likeness`. The old word itself is mostly one of them.
        likeness: The least cosine between the vectors of the old word and the new one.
        listed_rank: A listed word must be among so many of the language model's best, unless it fits nearly anywhere.
        synonym_likeness: The least cosine for a WordNet synonym.
        polarity_shift: How far a synonym may move the word's sentiment. Any other word may move it half as far.
        fit_drop: How much lower the new word's log-probability may be than the old word's.
        entailment: The least probability that each phrase follows from the other.
        unknown: The log-probability given to a word that the language model spells in pieces.
        reach: The words on either side that the entailment check sees. In a whole sentence, one word hardly counts.
    """

    per_word: int = 10
    proposed: int = 3
    likeness: float = 0.5
    listed_rank: int = 15
    synonym_likeness: float = 0.25
    polarity_shift: float = 0.5
    fit_drop: tuple[float, float] = (0.0, 3.5)
    entailment: tuple[float, float] = (0.96, 0.9)
    unknown: float = -9.0
    reach: int = 3


@dataclass
class Swaps:
    """Each language model loads when it is first asked. Many runs never ask the second."""

    device: InitVar[str]
    settings: Settings = Settings()
    names: tuple[str, str] = field(init=False)

    def __post_init__(self, device: str) -> None:
        if device not in ("auto", "cpu"):  # A device that is missing is named before any work.
            from feint.models.torch_modules import pick_device

            pick_device(device)
        self._device = device
        self.names = language_model_names.MASKED_MODEL, language_model_names.ENTAILMENT_MODEL

    @cached_property
    def masked(self) -> "MaskedModel":
        return self._loaded("MaskedModel", self.names[0])

    @cached_property
    def entailment(self) -> "Entailment":
        return self._loaded("Entailment", self.names[1])

    @loading()
    def _loaded(self, kind: str, name: str) -> Any:
        from feint.models import language_models
        from feint.models.torch_modules import (
            pick_device,  # They need torch, which takes seconds to import.
            seeded,
        )

        try:
            with seeded(0):
                return getattr(language_models, kind)(pick_device(self._device), name)
        except FeintError as error:  # This ends the run, and is not taken for a fault of one row.
            advice = "--attack natural needs that model; --attack synonym needs none"
            raise ModelUnavailable(f"{error}\n{advice}") from error

    def slots(self, target: Target) -> Steps[list[Slot]]:
        """For each word or phrase, the swaps that are proposed for it. The language model reads each sentence once."""
        tokens = [token for token in tokenize(target.text) if token.end <= target.visible]
        tags = tagged(tokens)
        changeable = [i for i, token in enumerate(tokens) if swappable(tokens, i) or everyday_words(token.text, "")]
        starts = [tokens[index].start for index in changeable]
        gaps, indices_by_gap = [], []
        for start, end, sentence, _ in _sentences(target.text):
            if indices := changeable[bisect_left(starts, start) : bisect_left(starts, end)]:
                spans = tuple((tokens[i].start - start, tokens[i].end - start) for i in indices)
                gaps.append(Gap(sentence, spans, hidden=False))
                indices_by_gap.append(indices)
        rankings = yield Consult(self._ranked, gaps)
        slots: list[Slot] = [slot for slot in phrase_slots(target.text) if slot[0][0].end <= target.visible]
        for index, ranked in zip(chain(*indices_by_gap), chain(*rankings), strict=True):
            words = dict.fromkeys(self._candidates(tokens, index, tags[index], ranked))
            slots.append([swap(tokens, index, word, "swap") for word in words][: self.settings.per_word])
        return slots

    def _ranked(self, gaps: Sequence[Gap]) -> list[list[list[int]]]:
        """For each span of each gap, the numbers of the words that the language model finds likeliest there."""
        count = min(self.settings.listed_rank, len(self.masked.words))
        return [scores.topk(count).indices.tolist() for scores in self.masked.log_probs(gaps)]

    def _candidates(self, tokens: Sequence[Token], index: int, penn: str, ranked: list[int]) -> Iterator[str]:
        """Listed words first. None repeats a word nearby, or only changes the old word's ending."""
        word = tokens[index].text.lower()
        known = self.masked.index
        nearby = {token.text.lower() for token in tokens[max(0, index - 3) : index + 4]}
        likely = {*sure_words(word, penn), *(self.masked.words[number] for number in ranked)}
        yield from (other for other in everyday_words(word, penn) if other in likely and other not in nearby)
        if not swappable(tokens, index) or word not in known:
            return
        related = synonyms(word, penn)
        best = ranked[: self.settings.proposed]
        cosines = (self.masked.vectors[best] @ self.masked.vectors[known[word]]).tolist()
        for number, cosine in zip(best, cosines, strict=True):
            other = self.masked.words[number]
            if other in nearby or other[:4] == word[:4] or cosine < self.settings.synonym_likeness:
                continue
            proposed = cosine >= self.settings.likeness and _same_form(word, other, penn)
            if (proposed or other in related) and self._keeps_polarity(word, other, other in related):
                yield other

    def _keeps_polarity(self, word: str, other: str, synonym: bool) -> bool:
        old, new = grammar.polarity(word), grammar.polarity(other)
        return old * new >= 0 and abs(old - new) <= self.settings.polarity_shift * (1 if synonym else 0.5)

    def fits(self, text: str, edit: Edit) -> Steps[bool]:
        """Whether a swap passes both checks."""
        if edit.kind == "article":
            return True
        sentence = next(sentence for sentence in _sentences(text) if edit.start < sentence.end)
        local = edit._replace(start=edit.start - sentence.start, end=edit.end - sentence.start)
        if local.end > len(sentence.text):
            return False
        listed = edit.kind == "phrase" or are_listed(text[edit.start : edit.end].lower(), edit.replacement.lower())
        if edit.kind == "swap":
            ((old, new),) = yield Consult(self._fit, [(sentence.text, local)])
            if new < old - self.settings.fit_drop[listed]:
                return False
        before, after = _in_context(sentence.text, local, self.settings.reach)
        chances = yield Consult(self.entailment.chances, [(before, after), (after, before)])
        return bool(min(chances) >= self.settings.entailment[listed])

    def _fit(self, swaps: Sequence[tuple[str, Edit]]) -> list[tuple[float, float]]:
        """With the word hidden: the log-probabilities of the old word and of the new one."""
        gaps = [Gap(sentence, ((edit.start, edit.end),), True) for sentence, edit in swaps]

        def log_prob(scores: Any, word: str) -> float:
            index = self.masked.index.get(word.lower())
            return self.settings.unknown if index is None else float(scores[0, index])

        return [
            (log_prob(scores, sentence[edit.start : edit.end]), log_prob(scores, edit.replacement))
            for (sentence, edit), scores in zip(swaps, self.masked.log_probs(gaps), strict=True)
        ]


def _in_context(sentence: str, edit: Edit, reach: int) -> tuple[str, str]:
    """The old words and the new ones, each between their neighbours."""
    tokens = tokenize(sentence)
    start = min([edit.start, *[token.start for token in tokens if token.end <= edit.start][-reach:]])
    end = max([edit.end, *[token.end for token in tokens if token.start >= edit.end][:reach]])
    return sentence[start:end], sentence[start : edit.start] + edit.replacement + sentence[edit.end : end]


@lru_cache(maxsize=200_000)
def _same_form(word: str, other: str, penn: str) -> bool:
    """Another word of the same part of speech and inflection, and no opposite."""
    pos = grammar.coarse(penn)
    if pos is None or not is_content_word(other):
        return False
    lemma = grammar.lemma(word, penn)
    bases = grammar.lemmas(other, pos)
    fitting = [base for base in bases if other == grammar.inflect(base, penn) and wordnet().senses(base, pos)]
    same_root = word[:4] == other[:4] or word in other or other in word  # As "useful" and "useless" are.
    return bool(fitting) and not same_root and not {lemma, *wordnet().opposites(lemma, pos)} & set(bases)
