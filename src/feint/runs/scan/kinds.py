"""What a scan tries on a row. A kind is a variation, a planting or the user's pairs, as one draw and as a search."""

import inspect
import random
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

from feint.attacks.engine.goals import Goal
from feint.attacks.engine.referee import Case
from feint.attacks.names import find_variations, read_stages, split_stages
from feint.attacks.protocols import Attack, Target, Variation
from feint.attacks.recipes.variation_attack import VariationAttack
from feint.data.pairs import Pair
from feint.errors import FeintError
from feint.fingerprints import described, digest
from feint.languages.language import ENGLISH, Language
from feint.options.checks import refuse, require_choice, split_names
from feint.options.groups import AttackOptions, ScanOptions
from feint.registry import ATTACKS, VARIATIONS
from feint.runs.scan.templates import TEMPLATE
from feint.runs.scan.traffic import ALL_KINDS, USUAL_KINDS, Traffic
from feint.tasks.manifest import NotTried
from feint.tasks.task import ADDED_CHARACTERS, Task
from feint.text.edits import Edits, apply, edits_between


@dataclass(frozen=True, eq=False, repr=False)
class Row:
    """A row that the model has right, with the field that is edited."""

    id: str
    case: Case
    output: Any  # The model's output on the row as it is.
    goal: Goal

    @property
    def text(self) -> str:
        return self.case.text

    @property
    def visible(self) -> int:
        return len(self.text) if self.case.visible is None else self.case.visible

    @cached_property
    def margin(self) -> float:
        return self.goal.margin(self.output)

    @cached_property
    def cost(self) -> int:
        """What a query about it takes, beside one about another row. Only a transformer's goes by its length."""
        return self.visible + ADDED_CHARACTERS if self.case.window else 1

    def target(self, rng: random.Random, budget: int = 0) -> Target:
        case = self.case
        known = (self.goal.gold, self.margin, budget, case.inputs)
        return Target(self.text, self.visible, rng, *known, window=case.window, language=case.language)


class Change(NamedTuple):
    """Some edits to a row."""

    row: Row
    edits: Edits
    variant: str | None = None  # A search does not say which variants its edits belong to.
    details: Mapping[str, Any] = {}
    queries: int = 1  # So many texts were tried to find it.
    again: bool = False  # The model is asked even if it has seen this text, to show whether it says the same.

    @property
    def text(self) -> str:
        return apply(self.row.text, self.edits)


class Kind(ABC):
    name: str
    description: str
    settings: object  # A scan resumes only while the description of this stays the same.
    variants: tuple[str, ...] = ()
    adds_sentence = False
    may_change_label = False

    @abstractmethod
    def draw(self, row: Row, variants: tuple[str, ...], rng: random.Random) -> Change:
        """One typical change by one of these variants. It has no edits if there is nothing to change."""

    def edited_field(self, row: Row) -> Row:
        """The row with the field that this kind edits."""
        return row

    def attack(self, language: Language, variants: tuple[str, ...]) -> Attack | None:
        """The attack with those of the variants that a language has. None if it has none of them."""
        return VariationAttack()  # It offers nothing, as suits the user's pairs, which are all scored.


class Varying(Kind):
    """A variation, on a classifier's text or a reader's question. It has the variants of all the data's languages."""

    def __init__(self, variation: Variation, languages: Sequence[Language], traffic: Traffic) -> None:
        self.name, self.description = variation.name, variation.description
        self.adds_sentence = variation.adds_sentence
        self.may_change_label = variation.may_change_label

        @cache
        def whole(language: Language) -> Variation | None:
            return (own := variation.in_language(language)) and traffic.with_own_variants(own)

        @cache
        def attack(language: Language, variants: tuple[str, ...]) -> VariationAttack | None:
            own = whole(language)
            shared = [variant for variant in own.variants if variant in variants] if own else []
            return VariationAttack(variations=[own.only(shared)]) if own and shared else None

        self._attack = attack
        self.settings = in_languages = [*filter(None, map(whole, languages))]
        self.variants = tuple(dict.fromkeys(variant for own in in_languages for variant in own.variants))

    def attack(self, language: Language, variants: tuple[str, ...]) -> VariationAttack | None:
        return self._attack(language, variants)

    def draw(self, row: Row, variants: tuple[str, ...], rng: random.Random) -> Change:
        attack = self._attack(row.case.language, variants)
        try:
            way = attack and attack.variations[0].typical(row.target(rng))
        except FeintError:
            raise
        except Exception as error:  # The variation may be the user's own code.
            raise FeintError(f"the kind {self.name} failed on id {row.id}: {type(error).__name__}: {error}") from error
        return Change(row, way.edits, way.variant) if way else Change(row, ())


class Planting(Kind):
    """An attack that plants a sentence or a passage for a reader."""

    adds_sentence = True

    def __init__(self, attack: Attack, task: Task) -> None:
        self.name, self.settings = attack.name, attack.config()
        self.description = (inspect.getdoc(type(attack)) or "").partition("\n")[0]
        self._attack = attack
        index_of, field = {name: index for index, name in enumerate(task.ids)}, task.field_of(attack)
        self._with_passages = cache(lambda row: Row(row.id, task.case(index_of[row.id], field), row.output, row.goal))

    def edited_field(self, row: Row) -> Row:
        return self._with_passages(row)

    def draw(self, row: Row, variants: tuple[str, ...], rng: random.Random) -> Change:
        target = self.edited_field(row).target(rng)
        return Change(self.edited_field(row), self._attack.rewrite(target), details=target.details)

    def attack(self, language: Language, variants: tuple[str, ...]) -> Attack | None:
        return self._attack if self._attack.works_in(language) else None


class Pairs(Kind):
    """The user's own pairs. Each test in their file is a variant, with rows of its own."""

    name = "pairs"
    description = "Your own rewrites, from --pairs."

    def __init__(self, pairs: Sequence[Pair], task: Task) -> None:
        cases = {pair.id: task.pair_case(pair) for pair in pairs}
        self.cases: dict[str, Case] = {name: case for name, case in cases.items() if case}
        self.pairs = {pair.id: pair for pair in pairs if pair.id in self.cases}
        self.unmatched = [pair for pair in pairs if pair.id not in self.cases]
        self.settings = digest([(pair.test, pair.before, pair.afters, pair.labels) for pair in self.pairs.values()])
        self.scored: set[str] = set()
        self.rows: list[Row] = []  # Those of the scored pairs whose first text the model has right.
        if not self.pairs:
            raise FeintError(
                f"{pairs[0].place}: this model needs more than one text, so a pair must start from a text that stands "
                "in the data, and none does"
            )

    @property
    def cost(self) -> int:
        """The queries that it takes to score every pair."""
        return sum(1 + len(pair.afters) for pair in self.pairs.values())

    def changes(self, row: Row) -> list[Change]:
        pair = self.pairs[row.id]
        return [Change(row, edits_between(pair.before, after, self.name), pair.test) for after in pair.afters]

    def draw(self, row: Row, variants: tuple[str, ...], rng: random.Random) -> Change:
        return rng.choice(self.changes(row))

    def warnings(self) -> list[str]:
        warnings = []
        if self.unmatched:
            first = self.unmatched[0].place
            warnings.append(
                f"--pairs: {len(self.unmatched)} start from no text of the data, and are left out ({first})"
            )
        if len(self.scored) < len(self.pairs):
            warnings.append(
                f"--pairs: the budget reached {len(self.scored)} of their {len(self.pairs)} texts; "
                f"a --budget of {2 * self.cost} reaches all"
            )
        return warnings


def _named(kinds: object) -> list[object]:
    """The parts of `--kinds`, with those that `broad` and a scan stand for."""
    written = [part for stage in split_stages(kinds, "kinds") for part in stage]
    others = [part for part in written if not _is_only_observed(part)]
    stages = read_stages(others, "kinds")[0] if others else []
    return [*(part for stage in stages for part in stage), *filter(_is_only_observed, written)]


def _is_only_observed(part: object) -> bool:
    return isinstance(part, str) and part in ALL_KINDS and part not in ATTACKS.built_in


def observed_kinds(scan: ScanOptions) -> list[str]:
    """What is undone in the real rows. The shield cannot tell a typo from a misspelling."""
    named = (
        USUAL_KINDS if scan.kinds is None else ["misspelling" if one == "typo" else one for one in _named(scan.kinds)]
    )
    return [kind for kind in ALL_KINDS if kind in named and kind not in (split_names("skip", scan.skip or None) or [])]


class Choice(NamedTuple):
    kinds: list[Kind]
    skipped: dict[str, str]  # Why each of the others is left out.
    not_tried: NotTried
    missed: list[str]  # The kinds that the user wrote out, and that no language of the data has.


def choose_kinds(task: Task, scan: ScanOptions, options: AttackOptions, traffic: Traffic) -> Choice:
    given, used = options.given(), set[str]()
    wanted: Any = [*VARIATIONS.built_in, *task.plantings] if scan.kinds is None else scan.kinds
    parts = _named(wanted)
    plantings = [part for part in parts if isinstance(part, str) and part in task.plantings]
    others = [part for part in parts if part not in plantings and (not _is_only_observed(part))]
    variations = find_variations(others if len(others) < len(parts) else wanted, "kinds", given, used) if others else []
    variations += filter(None, [traffic.template_variation()] * (TEMPLATE in traffic.kinds))
    refuse([name for name in given if name not in used], "these kinds")
    found: list[Any] = [*variations, *(task.attack(name, AttackOptions()) for name in plantings)]
    unwanted = split_names("skip", scan.skip or None) or []
    for name in unwanted:
        require_choice("skip", name, dict.fromkeys([*(one.name for one in found), *ALL_KINDS]))
    skipped = dict.fromkeys(unwanted, "switched off with --skip")
    if scan.kinds is None:
        skipped |= {one.name: reason for one in found if (reason := task.why_not(one))}
    languages, found = task.languages.all, [one for one in found if one.name not in skipped]
    not_tried = task.not_tried(found)
    lacking = [one for one in found if all(one.name in not_tried.get(language.code, ()) for language in languages)]
    written = [part for stage in split_stages(wanted, "kinds") for part in stage] if scan.kinds is not None else []
    missed = [one.name for one in lacking if one.name in written]
    if languages == (ENGLISH,) and not missed:
        not_tried = {}  # What English lacks, such as accents, is no part of how it is written.
    else:
        skipped |= {one.name: f"it needs {one.needs}" for one in lacking}
    kinds: list[Kind] = [
        Planting(one, task) if isinstance(one, Attack) else Varying(one, languages, traffic)
        for one in found
        if not any(one is other for other in lacking)
    ]
    return Choice(kinds, skipped, not_tried, missed)


def settings_of(kinds: Sequence[Kind]) -> dict[str, Any]:
    return {
        "kinds": [kind.name for kind in kinds],
        "settings": {kind.name: digest(described(kind.settings)) for kind in kinds},
    }
