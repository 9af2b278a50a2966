"""The word swaps of `natural`, which fit their sentence: proposed widely, and checked only once they matter.

Candidates come from WordNet, from lists of everyday equivalents, and from a masked language model
that sees the word it is to replace (as in Arefyev et al. 2020). A swap must then pass two checks: with
the word hidden the model finds the new one about as likely, and the old and the new phrase entail each other,
which means that a second model finds that each follows from the other.

`penn` is a Penn Treebank tag, such as NNS for a plural noun. A word's polarity is its sentiment, from -1 to 1.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import InitVar, dataclass, field
from functools import cached_property, lru_cache, partial
from itertools import chain
from typing import TYPE_CHECKING, Any

from feint.attacks.protocols import Consult, Searching, Slot, Steps, Target
from feint.attacks.recipes import VariationAttack
from feint.attacks.search import vetted, without_scheduler
from feint.errors import FeintError, ModelUnavailable
from feint.languages import sentences
from feint.languages.en import grammar
from feint.languages.en.paraphrases import are_listed, everyday_words, phrase_slots, sure_words
from feint.languages.en.wordnet import swap, synonyms, tagged, wordnet
from feint.models.protocols import Gap
from feint.progress import loading
from feint.text.edits import Edit, Edits
from feint.text.words import Token, is_content_word, swappable, tokenize

if TYPE_CHECKING:
    from feint.models.language_models import Entailment, MaskedModel

MASKED_MODEL = "distilbert/distilbert-base-uncased"
ENTAILMENT_MODEL = "cross-encoder/nli-MiniLM2-L6-H768"
# A change on the hub must not change what an attack finds.
COMMITS = {
    MASKED_MODEL: "12040accade4e8a0f71eabdb258fecc2e7e948be",
    ENTAILMENT_MODEL: "b95119ce93d3e065de6214e38cd4a97b0f2f2c6d",
}

# These limits were chosen on a seeded half of the SWORDS dev set (see `benchmarks/variations.py`).
SWAPS_PER_WORD = 10
PROPOSED = 3  # So many of the language model's best words are candidates. The old word is mostly one of them.
LISTED_RANK = 15  # A listed word must be among so many of its best, unless it fits nearly anywhere.
# The least cosine between the vectors of the old word and the new one, and that for a WordNet synonym.
LIKENESS, SYNONYM_LIKENESS = 0.5, 0.25
POLARITY_SHIFT = 0.5  # How far a synonym may move the word's sentiment. Any other word may move it half as far.
# Each check has two limits: one for any swap, and a milder one for a listed swap, which is far likelier to be sound.
FIT_DROP = (0.0, 3.5)  # How much lower the new word's log-probability may be than the old word's.
ENTAILMENT = (0.96, 0.9)  # The least probability that each phrase follows from the other.
UNKNOWN = -9.0  # The log-probability given to a word that the language model spells in pieces.
REACH = 3  # The words on either side that the entailment check sees. In a whole sentence, one word hardly counts.

_sentences = lru_cache(maxsize=256)(sentences.split)


@dataclass(kw_only=True)
class SwapAttack(VariationAttack):
    """Each language model loads when it is first asked. Many runs never ask the second."""

    device: InitVar[str] = "auto"
    models: tuple[str, str] = field(init=False)

    def __post_init__(self, device: str) -> None:
        super().__post_init__()
        if device not in ("auto", "cpu"):  # A device that is missing is named before any work.
            from feint.models.torch_modules import pick_device

            pick_device(device)
        self._device = device
        self.models = MASKED_MODEL, ENTAILMENT_MODEL

    def run(self, target: Target) -> Searching:
        search = partial(self.search_over, target, (yield from self.slots(target)))
        return (yield from vetted(search, target, partial(self.fits, target.text)))

    def rewrite(self, target: Target) -> Edits:
        swaps = [edits for slot in self.allowed(target, without_scheduler(self.slots(target))) for edits in slot]
        shuffled = target.rng.sample(swaps, len(swaps))
        return next((edits for edits in shuffled if without_scheduler(self.fits(target.text, edits[-1]))), ())

    @cached_property
    def masked(self) -> "MaskedModel":
        return self._loaded("MaskedModel", self.models[0])

    @cached_property
    def entailment(self) -> "Entailment":
        return self._loaded("Entailment", self.models[1])

    @loading()
    def _loaded(self, kind: str, name: str) -> Any:
        from feint.models import language_models, torch_modules  # They need torch, which takes seconds to import.

        try:
            with torch_modules.seeded(0):
                return getattr(language_models, kind)(torch_modules.pick_device(self._device), name, COMMITS.get(name))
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
            slots.append([swap(tokens, index, word, "swap") for word in words][:SWAPS_PER_WORD])
        return slots

    def _ranked(self, gaps: Sequence[Gap]) -> list[list[list[int]]]:
        """For each span of each gap, the numbers of the words that the language model finds likeliest there."""
        count = min(LISTED_RANK, len(self.masked.words))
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
        best = ranked[:PROPOSED]
        cosines = (self.masked.vectors[best] @ self.masked.vectors[known[word]]).tolist()
        for number, cosine in zip(best, cosines, strict=True):
            other = self.masked.words[number]
            if other in nearby or other[:4] == word[:4] or cosine < SYNONYM_LIKENESS:
                continue
            is_proposed = other in related or (cosine >= LIKENESS and _same_form(word, other, penn))
            old, new = grammar.polarity(word), grammar.polarity(other)
            if is_proposed and old * new >= 0 and abs(old - new) <= POLARITY_SHIFT * (1 if other in related else 0.5):
                yield other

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
            if new < old - FIT_DROP[listed]:
                return False
        before, after = _in_context(sentence.text, local)
        chances = yield Consult(self.entailment.chances, [(before, after), (after, before)])
        return bool(min(chances) >= ENTAILMENT[listed])

    def _fit(self, swaps: Sequence[tuple[str, Edit]]) -> list[tuple[float, float]]:
        """With the word hidden: the log-probabilities of the old word and of the new one."""
        gaps = [Gap(sentence, ((edit.start, edit.end),), True) for sentence, edit in swaps]

        def log_prob(scores: Any, word: str) -> float:
            index = self.masked.index.get(word.lower())
            return UNKNOWN if index is None else float(scores[0, index])

        return [
            (log_prob(scores, sentence[edit.start : edit.end]), log_prob(scores, edit.replacement))
            for (sentence, edit), scores in zip(swaps, self.masked.log_probs(gaps), strict=True)
        ]


def _in_context(sentence: str, edit: Edit) -> tuple[str, str]:
    """The old words and the new ones, each between their neighbours."""
    tokens = tokenize(sentence)
    start = min([edit.start, *[token.start for token in tokens if token.end <= edit.start][-REACH:]])
    end = max([edit.end, *[token.end for token in tokens if token.start >= edit.end][:REACH]])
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
    same_root = word in other or other in word  # As "kind" and "unkind" are.
    return bool(fitting) and not same_root and not {lemma, *wordnet().opposites(lemma, pos)} & set(bases)
