"""The kinds that a scan tries, and which of them the user means: variations, plantings and the user's own pairs."""

import inspect
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

from feint.attacks.names import find_variations, read_stages, split_stages
from feint.attacks.protocols import Attack, Variation
from feint.attacks.recipes import VariationAttack
from feint.attacks.referee import Case
from feint.data.pairs import Pair
from feint.data.splits import in_turn
from feint.errors import FeintError
from feint.fingerprints import digest
from feint.languages.language import ENGLISH, Language
from feint.options.catalogue import AttackOptions, ScanOptions
from feint.options.checks import refuse, require_choice, split_names
from feint.registry import ATTACKS, VARIATIONS
from feint.runs.scan.experiment import Experiment, InvarianceTest, Kind, Row, Trial
from feint.runs.scan.templates import TEMPLATE
from feint.runs.scan.traffic import ALL_KINDS, USUAL_KINDS, Traffic
from feint.tasks.summary import NotTried
from feint.tasks.task import Task
from feint.text.edits import edits_between

OBSERVED_AS = {"typo": "misspelling"}  # The shield cannot tell the two apart.


class Varying(Kind):
    """A variation, on a classifier's text or a reader's question. It has the variants of all the data's languages."""

    def __init__(self, variation: Variation, languages: Sequence[Language], traffic: Traffic) -> None:
        self.name, self.description = variation.name, variation.description
        self.adds_sentence = variation.adds_sentence
        self.may_change_label = variation.may_change_label
        self._traffic = traffic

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

    def draw(self, row: Row, variants: tuple[str, ...], rng: random.Random) -> Trial:
        attack = self._attack(row.case.language, variants)
        try:
            way = attack and attack.variations[0].typical(row.target(rng))
        except FeintError:
            raise
        except Exception as error:  # The variation may be the user's own code.
            raise FeintError(f"the kind {self.name} failed on id {row.id}: {type(error).__name__}: {error}") from error
        return Trial(row, way.edits, self.name, way.variant) if way else Trial(row, ())

    def seen(self, test: InvarianceTest) -> float | None:
        """One remark is as common as its words are. Another variant is taken to be as common as its kind."""
        seen = self._traffic.seen.get(OBSERVED_AS.get(self.name, self.name))
        if seen and test.variant and self.adds_sentence:
            return min(seen, self._traffic.share_holding(test.variant))
        # Of all the ways to set capitals, only shouting is undone.
        is_unseen = self.name == "capitals" and test.variant != "upper case" and (test.variant or test.whole)
        return None if is_unseen else seen


class Planting(Kind):
    """An attack that plants a sentence or a passage for a reader."""

    adds_sentence = True
    is_habit = False

    def __init__(self, attack: Attack, task: Task) -> None:
        self.name, self.settings = attack.name, attack.config()
        self.description = (inspect.getdoc(type(attack)) or "").partition("\n")[0]
        self._attack = attack
        index_of, field = {name: index for index, name in enumerate(task.ids)}, task.field_of(attack)
        self._with_passages = cache(lambda row: replace(row, case=task.case(index_of[row.id], field)))

    def edited_field(self, row: Row) -> Row:
        return self._with_passages(row)

    def draw(self, row: Row, variants: tuple[str, ...], rng: random.Random) -> Trial:
        target = self.edited_field(row).target(rng)
        return Trial(self.edited_field(row), self._attack.rewrite(target), self.name, details=target.details)

    def attack(self, language: Language, variants: tuple[str, ...]) -> Attack | None:
        return self._attack if self._attack.works_in(language) else None


class Pairs(Kind):
    """The user's own pairs. Each test in their file is a variant, with rows of its own."""

    name = "pairs"
    description = "Your own rewrites, from --pairs."

    def __init__(self, pairs: Sequence[Pair], task: Task) -> None:
        self.cases: dict[str, Case] = {pair.id: case for pair in pairs if (case := task.pair_case(pair))}
        self.pairs = {pair.id: pair for pair in pairs if pair.id in self.cases}
        self.unmatched = [pair for pair in pairs if pair.id not in self.cases]
        self.settings = digest([(pair.test, pair.before, pair.afters, pair.labels) for pair in self.pairs.values()])
        self.cost = sum(1 + len(pair.afters) for pair in self.pairs.values())  # The queries that score every pair.
        by_test = defaultdict(list)
        for pair in random.Random(task.options.seed).sample(list(self.pairs.values()), len(self.pairs)):
            by_test[pair.test].append(pair)
        self.unscored = list(in_turn(by_test.values()))
        self.tests = {
            name: InvarianceTest(self, (name,) if name else (), [], task.options.seed, name)
            for name in sorted(by_test, key=lambda name: (name is None, name))
        }
        if not self.pairs:
            raise FeintError(
                f"{pairs[0].place}: this model needs more than one text, so a pair must start from a text that stands "
                "in the data, and none does"
            )

    def _rewrites(self, row: Row) -> list[Trial]:
        pair = self.pairs[row.id]
        return [Trial(row, edits_between(pair.before, after, self.name), self.name, pair.test) for after in pair.afters]

    def draw(self, row: Row, variants: tuple[str, ...], rng: random.Random) -> Trial:
        return rng.choice(self._rewrites(row))

    def attack(self, language: Language, variants: tuple[str, ...]) -> Attack:
        return VariationAttack()  # It offers nothing, since every rewrite is scored.

    def score(self, experiment: Experiment, queries: int) -> None:
        """Score as many more pairs as the queries pay for, from each test in turn."""
        chosen = {}
        for pair in self.unscored:
            if 1 + len(pair.afters) <= queries:
                queries -= 1 + len(pair.afters)
                chosen[pair.id] = self.cases[pair.id]
        self.unscored = [pair for pair in self.unscored if pair.id not in chosen]
        rows = [row for row in experiment.score_rows(chosen) if row.is_right]
        experiment.confirm(experiment.keep(experiment.ask(trial for row in rows for trial in self._rewrites(row))))
        for row in rows:
            self.tests[self.pairs[row.id].test].rows.append(row)
        experiment.pair_tests = list(self.tests.values())
        experiment.extend(experiment.pair_tests, len(rows))

    def warnings(self) -> Iterator[str]:
        if unmatched := self.unmatched:
            yield f"--pairs: {len(unmatched)} start from no text of the data, and are left out ({unmatched[0].place})"
        if self.unscored:
            reached = f"{len(self.pairs) - len(self.unscored)} of their {len(self.pairs)} texts"
            yield f"--pairs: the budget reached {reached}; a --budget of {2 * self.cost} reaches all"


def _written(kinds: object) -> list[object]:
    return [part for stage in split_stages(kinds, "kinds") for part in stage]


def _named(kinds: object) -> list[object]:
    """The parts of `--kinds`, with those that `broad` and a scan stand for."""
    written = _written(kinds)
    others = [part for part in written if not _is_only_observed(part)]
    stages = read_stages(others, "kinds")[0] if others else []
    return [*(part for stage in stages for part in stage), *filter(_is_only_observed, written)]


def _is_only_observed(part: object) -> bool:
    return isinstance(part, str) and part in ALL_KINDS and part not in ATTACKS.built_in


def observed_kinds(scan: ScanOptions) -> list[str]:
    """What is undone in the real rows."""
    named = USUAL_KINDS if scan.kinds is None else [OBSERVED_AS.get(str(one), one) for one in _named(scan.kinds)]
    return [kind for kind in ALL_KINDS if kind in named and kind not in _unwanted(scan)]


def _unwanted(scan: ScanOptions) -> list[str]:
    return split_names("skip", scan.skip or None) or []


class Choice(NamedTuple):
    kinds: list[Kind]
    skipped: dict[str, str]  # Why each of the others is left out.
    not_tried: NotTried
    faults: list[str]  # One for each kind that the user wrote out, and that no language of the data has.


def choose_kinds(task: Task, scan: ScanOptions, options: AttackOptions, traffic: Traffic) -> Choice:
    found = _found(task, scan, options, traffic)
    for name in _unwanted(scan):
        require_choice("skip", name, dict.fromkeys([*found, *ALL_KINDS]))
    skipped = dict.fromkeys(_unwanted(scan), "switched off with --skip")
    if scan.kinds is None:
        skipped |= {name: reason for name, one in found.items() if (reason := task.why_not(one))}
    wanted = [one for name, one in found.items() if name not in skipped]
    languages, not_tried = task.languages.all, task.not_tried(wanted)
    lacking = {
        one.name: f"it needs {one.needs}"
        for one in wanted
        if all(one.name in not_tried.get(language.code, ()) for language in languages)
    }
    kinds: list[Kind] = [
        Planting(one, task) if isinstance(one, Attack) else Varying(one, languages, traffic)
        for one in wanted
        if one.name not in lacking
    ]
    written = [] if scan.kinds is None else _written(scan.kinds)
    faults = [f"{name} was not tried on any row: {reason}" for name, reason in lacking.items() if name in written]
    if languages == (ENGLISH,) and not faults:  # What English lacks, such as accents, is no part of how it is written.
        return Choice(kinds, skipped, {}, [])
    return Choice(kinds, skipped | lacking, not_tried, faults)


def _found(task: Task, scan: ScanOptions, options: AttackOptions, traffic: Traffic) -> dict[str, Any]:
    """By their names, the variations and the attacks that `--kinds` stands for."""
    given, used = options.given(), set[str]()
    wanted = [*VARIATIONS.built_in, *task.plantings] if scan.kinds is None else scan.kinds
    parts = _named(wanted)
    plantings = [part for part in parts if isinstance(part, str) and part in task.plantings]
    others = [part for part in parts if part not in plantings and not _is_only_observed(part)]
    variations = find_variations(others if len(others) < len(parts) else wanted, "kinds", given, used) if others else []
    refuse([name for name in given if name not in used], "these kinds")
    if TEMPLATE in traffic.kinds and (templates := traffic.template_variation()):
        variations.append(templates)
    found: list[Any] = [*variations, *(task.attack(name, AttackOptions()) for name in dict.fromkeys(plantings))]
    names = [one.name for one in found] + [Pairs.name] * (scan.pairs is not None)
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise FeintError(f"--kinds: two kinds are named {twice}; give your own another name")
    return {one.name: one for one in found}
