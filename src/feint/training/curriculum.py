"""`--against`: the variations that a hardening trains on, and those that it holds out to be judged by.

They fall into three groups. An attacker's edits and slips of spelling are *searched* for where they hurt most.
*Remarks* add a sentence, and *styles* are the other honest variations; both are drawn as a writer would make them.

Each row gets those of its own language. So the lists below hold a copy of a kind for each language that it works in.
"""

import random
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import chain
from pathlib import Path

from feint.attacks.aside import AsideAttack
from feint.attacks.names import BROAD as BROAD
from feint.attacks.names import find_variations
from feint.attacks.protocols import Attack, Offer, Slot, Target, Variation, Way, offer
from feint.attacks.recipes import VariationAttack
from feint.attacks.referee import seeded_rng
from feint.attacks.variations import in_style
from feint.attacks.variations.remarks import Addition, Asides, TemplateLines, added
from feint.errors import FeintError
from feint.fingerprints import digest
from feint.languages.detection import Languages
from feint.languages.en.paraphrases import everyday_words, phrase_slots
from feint.languages.en.wordnet import swap, tagged
from feint.languages.language import ENGLISH, PLACES, Language
from feint.options import catalogue as option
from feint.options.checks import refuse
from feint.progress import note, warn
from feint.registry import VARIATIONS
from feint.storage import write_json, write_text
from feint.text.edits import Edits, apply
from feint.text.words import tokenize
from feint.training.check import listed, negated

SYNONYMS, SPELLING, REMARKS, STYLES = "synonyms", "misspellings", "added remarks", "other variations"
OTHER_KINDS = "unseen kinds of variation"
TITLES = {"synonym": SYNONYMS, "misspelling": SPELLING, "typo": "typos", "disguise": "disguises"}
# Training on the first is so like training on the second that the second does not count as unseen.
AKIN = {"synonym": "rewording", "typo": "misspelling", "misspelling": "typo", "disguise": "spacing"}
HELD_OUT_SHARE = 0.3  # About so many of the remarks are never trained on, so that the closing check meets new ones.
COMPOSED_PER_LISTED = 3
COMMON_SHARE = 1 / 3  # So many varied texts get a kind that real messages hold. The rest keep the mix broad.
DRAWS = 16  # A search over drawn variations chooses among so many draws.
REMEMBERED_TEXTS = 100_000
LONGEST_UNSPACED_WORD = 4  # Characters.
_SLOT = re.compile(r"\{([^{}]*)\}")


class Curriculum:
    def __init__(
        self,
        against: option.Against,
        asides: option.Asides | None = None,
        lexicon: option.Lexicon | None = None,
        adds_synonyms: bool = False,
    ) -> None:
        """With `adds_synonyms`, the broad mix also has WordNet's synonyms and everyday equivalents."""
        given = {name: value for name, value in (("asides", asides), ("lexicon", lexicon)) if value is not None}
        used: set[str] = set()
        variations = find_variations(against, "against", given, used)
        self.names = {variation.name for variation in variations}
        self.is_honest = all(map(_is_honest, variations))  # None is an attacker's, or the user's own.
        self.is_broad = self.names >= {variation.name for variation in find_variations(BROAD)}
        if adds_synonyms and self.is_broad:
            synonyms = [] if "synonym" in self.names else find_variations("synonym", "against", given, used)
            variations = [*synonyms, *variations, EverydayWords()]
        for name, taker in (("asides", "asides"), ("lexicon", "synonyms")):
            refuse({name} & given.keys() - used, f"an --against that leaves out {taker}")
        self.variations = variations
        self.recipe = {variation.name: variation.config() for variation in variations}
        self.common: list[tuple[Draws, float]] = []
        self._has_warned = False
        self._arrange(Languages((ENGLISH,), is_told=True))

    def _arrange(self, languages: Languages) -> None:
        """Sort the variations that work in these languages into their groups, and hold some remarks out."""
        self.languages, self.language_of = languages, _remembering(languages)
        variations = self.in_each_language(self.variations)
        lists = [kind for kind in variations if isinstance(kind, Addition) and kind.adds_sentence]
        keys = {remark_key(remark) for kind in lists for remark in _held_out_of(kind)}
        keys -= {remark_key(kind.remark(one).text) for kind in lists for one in kind.variants if one in kind.found}
        self.trained: list[Variation] = []
        self.held_out: list[Addition] = []
        remarks: list[Variation] = []
        styles = []
        for kind in variations:
            if isinstance(kind, Addition) and kind.adds_sentence:
                unseen = [variant for variant in kind.variants if remark_key(kind.remark(variant).text) in keys]
                self.held_out += [kind.only(unseen)] if unseen else []
                if len(unseen) == len(kind.variants):
                    continue
                kind = kind.only(variant for variant in kind.variants if variant not in unseen)
                remarks.append(kind)
            elif not _is_searched(kind):
                styles.append(kind)
            self.trained.append(kind)
        sizes = Counter(kind.language for kind in remarks if kind.language.patterns)
        self.composed = [ComposedRemarks(keys, language) for language in sizes]
        self.trained += self.composed
        remarks += [kind for kind in self.composed for _ in range(COMPOSED_PER_LISTED * sizes[kind.language])]
        names = list(dict.fromkeys(kind.name for kind in styles))
        self.remarks = Draws(REMARKS, remarks, self.language_of)
        self.styles = Draws(" and ".join(names) if len(names) < 3 else STYLES, styles, self.language_of)
        self.searched: dict[str, list[Variation]] = {}  # By their title. A search follows its row's language.
        for kind in filter(_is_searched, self.variations):
            if self.in_each_language([kind]):
                self.searched.setdefault(self._title(kind), []).append(kind)
        self.spelling = self.draws(SPELLING, filter(_is_honest, chain(*self.searched.values())))
        groups = self.searched | {draws.name: [draws] for draws in (self.remarks, self.styles) if draws.kinds}
        self.attacks = {title: VariationAttack(variations=group) for title, group in groups.items()}

    def in_each_language(self, kinds: Iterable[Variation]) -> list[Variation]:
        return [own for kind in kinds for language in self.languages.all if (own := kind.in_language(language))]

    def draws(self, name: str, kinds: Iterable[Variation]) -> "Draws":
        """Draws of these kinds, for a text in any of the rows' languages."""
        return Draws(name, self.in_each_language(kinds), self.language_of)

    def _title(self, kind: Variation) -> str:
        """What tables call the search that this variation is part of."""
        if isinstance(kind, EverydayWords):
            return SYNONYMS
        if kind.name == "typo" and "misspelling" in self.names:
            return SPELLING
        return f"{kind.name}-2" if kind.name == "clean" else TITLES.get(kind.name, kind.name)

    def read_texts(
        self, texts: Sequence[str], seen: Mapping[str, float] = {}, languages: Languages | None = None
    ) -> "Curriculum":
        """Take in the training texts, whose words may turn up in a signature, and how often each kind was `seen`."""
        self._arrange(languages or Languages.of(texts))
        by_name = {kind.name: [one for one in self.trained if one.name == kind.name] for kind in self.trained}
        self.common = [
            (Draws(name, kinds, self.language_of), seen[name]) for name, kinds in by_name.items() if seen.get(name)
        ]
        for composed in self.composed:
            own = (text for text in texts if self.language_of(text) == composed.language)
            composed.words = content_words(own, composed.language) or composed.words
        return self

    def require_usable(self) -> None:
        """Say which of the kinds that the user named no row can get, and refuse if that is all of them."""
        usable = {kind.name for kind in self.trained}
        left_out = [kind for kind in self.variations if kind.name not in usable]
        if self.is_broad:  # Some of its kinds are for a few languages only, which is no news to the others.
            left_out = [kind for kind in left_out if kind.in_language(ENGLISH) and kind.name in self.names]
        reasons = [
            f"{listed(names)} need{'s' * (len(names) == 1)} {needs}"
            for needs in dict.fromkeys(kind.needs for kind in left_out)
            if (names := [kind.name for kind in left_out if kind.needs == needs])
        ]
        rows = f"the rows are in {listed([language.name for language in self.languages.all])}"
        if not self.attacks:
            raise FeintError(f"--against: {'; '.join(reasons)}, and {rows}. Name other variations, or --language")
        if reasons:
            (note if self.is_broad else warn)(f"not trained on, since {rows}: {'; '.join(reasons)}")

    def varied(self, text: str, rng: random.Random, shares: Sequence[tuple["Draws", float]]) -> str:
        """The text under a draw from one of these groups, by their shares, or from a kind that is common."""
        groups = self.common if self.common and rng.random() < COMMON_SHARE else shares
        if groups := [(draws, share) for draws, share in groups if draws.kinds]:
            with self.forgiving("a variation", text):
                return rng.choices(*zip(*groups, strict=True))[0].varied(text, rng)
        return text

    def remark(self, rng: random.Random, text: str) -> str:
        """One of the remarks that are trained on, as this text would get it, but without the text."""
        way = self.remarks.draw(text, rng)
        return " ".join(edit.replacement.strip() for edit in (way.edits if way else ()))

    def negated(self, text: str) -> str | None:
        return negated(text, self.language_of(text))

    def target(self, text: str, visible: int, seed: int = 0) -> Target:
        return Target(text, visible, seeded_rng(seed, text, {}), language=self.language_of(text))

    def searched_edits(self, target: Target) -> list[Edits]:
        """All that the searched variations offer for a text."""
        offered: list[Edits] = []
        for title, group in self.searched.items():
            with self.forgiving(title, target.text):
                offered += [edits for variation in group for slot in variation.for_target(target) for edits in slot]
        return offered

    @contextmanager
    def forgiving(self, title: str, text: str) -> Iterator[None]:
        """A variation may be the user's own code. A text on which it fails is trained on without its edits."""
        try:
            yield
        except Exception as error:
            if not self._has_warned:
                warn(f"--against {title}: failed on {text!r:.80} ({error!r}), and may on other texts too")
            self._has_warned = True

    def trained_attacks(self) -> dict[str, Attack]:
        """Fresh searches over what was trained on. Remarks are judged only by those that were held out."""
        return {title: attack for title, attack in self.attacks.items() if title != REMARKS}

    def unseen_attacks(self) -> dict[str, Attack]:
        """The attacks whose variations training never saw."""
        attacks: dict[str, Attack] = {}
        for name in dict.fromkeys(kind.name for kind in self.held_out):
            first, *more = kinds = [kind for kind in self.held_out if kind.name == name]
            attacks[f"unseen {name}s"] = (
                AsideAttack(first) if isinstance(first, Asides) and not more else VariationAttack(variations=kinds)
            )
        seen = self.names | {AKIN.get(name) for name in self.names}
        others = [kind for kind in find_variations(BROAD) if kind.name not in seen]
        draws = self.draws(OTHER_KINDS, (kind for kind in others if not (self.remarks.kinds and kind.adds_sentence)))
        return attacks | ({OTHER_KINDS: VariationAttack(variations=[draws])} if draws.kinds else {})

    def save_held_out(self, folder: Path) -> None:
        variants: dict[str, list[str]] = {}
        for kind in self.held_out:
            variants.setdefault(kind.name, []).extend(kind.variants)
        if variants:
            write_json(folder / "held-out-variants.json", variants)
        if asides := variants.get(Asides.name):
            write_text(folder / "held-out-asides.txt", "".join(f"{aside}\n" for aside in dict.fromkeys(asides)))


class Draws(Variation):
    """Typical draws of several variations. One that is listed several times is drawn that much more often."""

    reads_whole_text = True

    def __init__(
        self, name: str, kinds: Sequence[Variation], language_of: Callable[[str], Language] = lambda text: ENGLISH
    ) -> None:
        """A text gets only the kinds that are in its own language."""
        self.name, self.kinds, self.language_of = name, kinds, language_of
        self.variants = tuple(dict.fromkeys(variant for kind in kinds for variant in kind.variants))
        self._by_language = {one.language: [kind for kind in kinds if kind.language == one.language] for one in kinds}

    def slots(self, text: str, rng: random.Random) -> Iterator[list[Offer]]:
        yield [offer(way.variant, [way.edits]) for _ in range(DRAWS) if (way := self.draw(text, rng))]

    def draw(self, text: str, rng: random.Random, variant: str | None = None) -> Way | None:
        """A draw of a random one of the kinds that find something to change."""
        left = list(self._by_language.get(self.language_of(text), ()))
        while left and text.strip():
            if way := left.pop(rng.randrange(len(left))).draw(text, rng):
                return way
        return None

    def varied(self, text: str, rng: random.Random) -> str:
        way = self.draw(text, rng)
        return apply(text, way.edits) if way else text


class ComposedRemarks(Variation):
    """Adds a courtesy, a signature or a remark that is composed afresh, from the `patterns` of a language's pack.

    A model learns a list of a hundred remarks by heart, and is then fooled by the next one. These seldom repeat.
    """

    name = "aside"
    variants = ("composed",)
    adds_sentence = reads_whole_text = True

    def __init__(self, held_out: Collection[str], language: Language = ENGLISH) -> None:
        """No remark is, or has in it, one of those that are `held_out`. A single word may stand in a longer one."""
        self.language, self.held_out = language, {remark_key(remark) for remark in held_out}
        gap = " " * language.spaced
        phrases = sorted(key for key in self.held_out if (" " in key if gap else len(key) > LONGEST_UNSPACED_WORD))
        self._phrases = re.compile("|".join(re.escape(gap + key + gap) for key in phrases) or "(?!)")
        self.words: Sequence[str] = ("example",)  # These stand where a name or a firm could be any word at all.

    def variants_in(self, language: Language) -> Collection[str] | None:
        return self.variants if language == self.language else None

    def slots(self, text: str, rng: random.Random) -> Iterator[list[Offer]]:
        yield [offer(way.variant, [way.edits])] if (way := self.draw(text, rng)) else []

    def draw(self, text: str, rng: random.Random, variant: str | None = None) -> Way | None:
        place = rng.choice(PLACES)
        for _ in range(DRAWS):  # A small pack may compose nothing but remarks that are held out.
            remark = self.language.capitalise(self._filled(f"{{{place}}}", rng).strip())
            if remark and (key := remark_key(remark)) not in self.held_out and not self._phrases.search(f" {key} "):
                remark = in_style(remark, text, self.language)
                return Way("composed", (added(text, remark, place == "before", self.name, language=self.language),))
        return None

    def _filled(self, pattern: str, rng: random.Random) -> str:
        def choice(slot: re.Match[str]) -> str:
            if slot[1] == "word":
                return self.language.capitalise(rng.choice(self.words))
            return slot[1] and self._filled(rng.choice(self.language.patterns[slot[1]]), rng)

        return _SLOT.sub(choice, pattern) if "{" in pattern else pattern


class EverydayWords(Variation):
    """The everyday equivalents that `natural` proposes, without its language models, which are too slow here."""

    name = "everyday"
    any_language = False

    def slots(self, text: str, rng: random.Random) -> Iterator[Slot]:
        tokens = tokenize(text)
        for index, (token, penn) in enumerate(zip(tokens, tagged(tokens), strict=True)):
            yield [swap(tokens, index, word, "swap") for word in everyday_words(token.text.lower(), penn)]
        yield from phrase_slots(text)


def remark_key(remark: str) -> str:
    """A remark without its letter case and punctuation, by which it is recognised in any list."""
    return " ".join(re.findall(r"\w+", remark.casefold())) or remark


def content_words(texts: Iterable[str], language: Language) -> list[str]:
    """The texts' distinct words in lower case, without function words, negations and numbers."""
    small = {word for name in ("function-words", "negations", "number-words") for word in language.lists.get(name, ())}
    return sorted(
        {language.lower(word.text) for text in texts for word in language.words(text) if word.text[1:]} - small
    )


@lru_cache(maxsize=2)
def _remembering(languages: Languages) -> Callable[[str], Language]:
    """A row is drawn from again and again, and its language is detected only once."""
    return lru_cache(REMEMBERED_TEXTS)(languages.of_text)


def _held_out_of(kind: Addition) -> list[str]:
    """A remark's own digest decides, so that every list and seed agree. At least one is held out, and not all."""
    remarks = sorted({kind.remark(variant).text for variant in kind.variants}, key=digest)
    if kind.are_users and not remarks[1:]:
        raise FeintError(f"--against {kind.name}: has too few remarks; some are held out to measure on")
    count = sum(int(digest(remark), 16) < HELD_OUT_SHARE * 16 ** len(digest(remark)) for remark in remarks)
    return remarks[: min(max(1, count), len(remarks) - 1)]


def _is_searched(kind: Variation) -> bool:
    is_remark = isinstance(kind, Addition) and kind.adds_sentence
    return not is_remark and (kind.name in TITLES or not _is_honest(kind))


def _is_honest(variation: Variation) -> bool:
    """Whether it is one of the kinds that a scan tries."""
    is_built_in = variation.name in VARIATIONS.built_in and type(variation) is VARIATIONS.find(variation.name)
    return is_built_in or isinstance(variation, TemplateLines | Addition)
