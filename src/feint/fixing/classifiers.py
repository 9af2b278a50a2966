"""A classifier's remedies, and the folds of rows on which they are judged.

Two remedies stand in front of the model: the `shield` and the selector of `remarks`. The others make a new model:
`char-ngrams`, `variations` and `logs` by fitting a pipeline or a head again, and `hardening` by training.
"""

import copy
import random
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import scipy
from msgspec.structs import replace as having

from feint.attacks.engine.scheduler import score_all
from feint.attacks.names import find_variations
from feint.attacks.protocols import Variation
from feint.data.examples import Dataset, Example
from feint.data.labels import named_classes
from feint.data.splits import row_key, sample
from feint.errors import FeintError
from feint.fingerprints import digest
from feint.fixing import folder as fixed
from feint.fixing.calibration import recalibrated
from feint.fixing.folder import Fix, adjusted, each_part
from feint.fixing.folds import FEW_ROWS, held_out, thinned, with_dev
from feint.fixing.remarks import RemarkSelector
from feint.fixing.trial import SHIELD, TRIAL_SHARE, Candidate, Part, Scorecard, Trial, milliseconds, title
from feint.languages.detection import Languages
from feint.languages.language import Language
from feint.models.loading import load_classifier
from feint.models.protocols import Classifier, Fallback, Floats, Refittable, Text, Trainable, Wrapper
from feint.models.scikit_learn import EstimatorClassifier
from feint.options.groups import DataOptions, ModelOptions
from feint.progress import note
from feint.runs.scan.templates import TEMPLATE
from feint.runs.scan.traffic import Traffic, read_traffic
from feint.shields.text.kinds import KINDS, Choice
from feint.shields.text.templates import line_key
from feint.tasks.classification.shielding import TextShield, Vocabulary, vocabulary_of
from feint.training import hardening
from feint.training.check import CLEAN
from feint.training.curriculum import BROAD, Curriculum, Draws
from feint.training.estimators import came_from, refitted_to
from feint.training.job import TrainingRequest
from feint.training.refit import varied_rows
from feint.training.splits import TrainingAim, as_many_as, classifier_and_splits, has_labels, innermost, learnable

REMARKS, CHARACTERS, VARIATIONS, LOGS, HARDENING = "remarks", "char-ngrams", "variations", "logs", "hardening"
SPELLING = ("misspelling", "typo", "texting")
EVERY_REPAIR = Choice.of(also=[name for name, kind in KINDS.items() if not kind.by_default])
FEW_DEV_ROWS = 200  # Beside fewer dev rows, the training rows are cross-validated too.
FAST_ROWS, SLOW_ROWS, QUERIES_A_ROW = 1250, 400, 50  # So many rows choose, and as many prove.
MOST_MESSAGES = 5000
CONFIDENT_SHARE = 0.3  # Only these of the logs are learnt from. Many of the others are out of scope.
FEWEST_MESSAGES = 5  # A new word is learnt only from so many different messages, since a rarer one may be private.
FEWEST_CALIBRATING = 100  # From so many real messages on, they calibrate a new model, and else held-out rows do.


class Remembering(Wrapper):
    """Candidates share most of their texts, so a model is asked about each only once."""

    def __init__(self, model: Classifier) -> None:
        super().__init__(model)
        self.known: dict[Text, Floats | Exception] = {}

    @property
    def fingerprint(self) -> str:
        return self.model.fingerprint

    def outputs(self, texts: Sequence[Any]) -> list[Floats | Exception]:
        self.known |= score_all((text for text in texts if text not in self.known), self.model.outputs)
        if self.known and all(isinstance(row, Exception) for row in self.known.values()):
            raise FeintError(f"{self.name}: failed on every text, as in {next(iter(self.known.values()))!r:.300}")
        return [self.known[text] for text in texts]

    def with_fallback(self, fallback: Fallback | None) -> Classifier:
        return Classifier.with_fallback(self, fallback)


@dataclass(eq=False)
class Lessons:
    """Some training rows, and all that is learnt from them alone."""

    rows: Dataset
    seed: int
    languages: Languages
    are_all_it_knows: bool  # The model was not pretrained.
    templates: list[str]  # The digests of the lines that a form adds to real messages, which the rows may lack.
    models: dict[Candidate, Classifier] = field(default_factory=dict)
    remembering: dict[Candidate, Classifier] = field(default_factory=dict)
    varied: list[Example] | None = None

    @cached_property
    def vocabulary(self) -> Vocabulary:
        own = vocabulary_of(self.rows, EVERY_REPAIR, language=self.languages)  # type: ignore[arg-type]
        return replace(own, templates=sorted({*own.templates, *self.templates}))

    @cached_property
    def repair(self) -> Callable[[str], Any]:
        """It makes every kind of repair, so that any choice of kinds can be taken from the result."""
        return cache(TextShield(vocabulary=self.vocabulary, choice=EVERY_REPAIR).repairer.repair)

    @cached_property
    def selector(self) -> RemarkSelector:
        return RemarkSelector.learn(self.rows.texts, self.seed, self.languages, drops_tags=self.are_all_it_knows)


@dataclass(eq=False)
class Fold:
    lessons: Lessons
    rows: Dataset  # Nothing in `lessons` has seen these.


class ClassifierTrial(Trial):
    def __init__(self, request: TrainingRequest, traffic: Dataset | None, against: object) -> None:
        super().__init__(request)
        splits = classifier_and_splits(self._load, request, needs_labels=False, holds_out=False)
        self.given, self.seed = splits.model, request.seed
        self.aim = TrainingAim.of(request.goal, self.given, splits.mapping)
        self.plain = innermost(self.given)  # An earlier fix is the one to beat, and a new one starts afresh.
        if isinstance(self.plain, EstimatorClassifier):
            self.plain.require_storable()
        self.watch = named_classes("watch", request.shield.watch, self.given.labels, splits.mapping)
        thresholds: Any = self.aim.recipe.get("thresholds")
        self.unfixed = Fix(
            labels=self.plain.labels,
            multi_label=self.given.multi_label,
            thresholds=thresholds,
            fallback=self.given.fallback,
        )
        self.labelled, self.has_traffic = splits.is_labelled, traffic is not None
        self.train, self.dev = _readable(splits.train), _readable(splits.dev) if request.dev else None
        self.contrast = splits.matched_contrast(request.contrast)
        if traffic and len(traffic.fields) != len(self.train.fields):
            raise FeintError(f"--traffic {traffic.source}: its rows must be pairs just if the training rows are")
        messages = {row_key(row): row for row in _readable(traffic).examples} if traffic else {}
        self.traffic = self.train.having(sample(list(messages.values()), MOST_MESSAGES, self.seed))
        self.found = [] if against is None else find_variations(against, "against")
        self.whole = self._lessons(self.train.examples)
        self.refits = isinstance(self.plain, Refittable)
        self.choice = Choice()
        # An object's weights are in no fingerprint, so its answers stand for them.
        is_object = isinstance(self.plain, Refittable) and self.plain.weights_are_hidden
        self.recipe = splits.recipe | {
            "scores": digest(self.plain.logits(self.train.inputs[:20]).round(2).tolist()) if is_object else None,
            "traffic": self.traffic.fingerprint,
            "contrast": self.contrast and self.contrast.fingerprint,
            "against": digest([{kind.name: kind.config()} for kind in self.found]),
            "watch": self.watch,
            **self.aim.recipe,
        }

    def _load(self, rows: Dataset) -> Classifier:
        model = load_classifier(self.request.model, self.request.model_options, rows)
        return model if self.request.goal.threshold is None else model.with_thresholds(rows.multi_label)

    def _lessons(self, rows: Sequence[Example]) -> Lessons:
        languages, templates = self.request.languages, self._template_digests
        return Lessons(self.train.having(rows), self.seed, languages, self.plain.fast, templates)

    # The real messages.

    @cached_property
    def _observed(self) -> Traffic:
        """The real messages as a scan tidies them."""
        told = self.request.data_options.language
        counts = vocabulary_of(self.train, language=told).counts if self.traffic.examples else None
        return read_traffic(self.traffic.texts, vocabulary=counts, languages=self.request.languages)

    @cached_property
    def _templates(self) -> list[Variation]:
        """What puts the template lines of the real messages, or those that a scan found, into a row."""
        variations = [self._observed.template_variation(), *self.found]
        return [kind for kind in variations if kind and kind.name == TEMPLATE]

    @cached_property
    def _template_digests(self) -> list[str]:
        lines = [one.text for one in self._observed.recurring(TEMPLATE).values()]
        lines += [line for kind in self._templates for line in kind.variants]
        return sorted({digest(line_key(line)) for line in lines})

    @cached_property
    def _untidy(self) -> dict[Part, dict[Text, Text]]:
        """The real messages that a scan would tidy, each with its tidied form."""
        untidy = [
            (self.traffic.model_input(row, row.text), self.traffic.model_input(row, message.text))
            for row, message in zip(self.traffic.examples, self._observed.messages, strict=True)
            if message.edits
        ]
        most = sum(len(fold.rows.examples) for fold in self.folds["choice"])
        return {"choice": dict(untidy[::2][:most]), "proof": dict(untidy[1::2][:most])}

    # The rows.

    @cached_property
    def _can_refit(self) -> bool:
        labels = {label for row in self.train.examples for label in row.several}
        missing = [label for label in self.plain.labels if label not in labels]
        if isinstance(self.plain, Refittable) and (missing or not has_labels(self.request.data)):
            cause = f"lack {', '.join(missing)}, which it would forget" if missing else "have no labels"
            self.not_tried["refitting"] = f"the training rows {cause}"
        return isinstance(self.plain, Refittable) and "refitting" not in self.not_tried

    @cached_property
    def _came_from_rows(self) -> bool:
        """Whether the old model can be fitted again without the rows that it is judged on."""
        if not (self._can_refit and isinstance(self.plain, Refittable) and self._is_bare):
            return False
        try:
            return came_from(self.plain, self.train)
        except FeintError:  # Each remedy that refits will say why.
            return False

    @property
    def _is_bare(self) -> bool:
        return self.given.plain is self.plain

    @cached_property
    def folds(self) -> dict[Part, list[Fold]]:
        """The rows that choose and those that prove, each with the training rows that leave them out."""
        most = max(SLOW_ROWS, as_many_as(FAST_ROWS, self.train.examples)) if self.plain.fast else SLOW_ROWS
        most = min(most, (self.plain.max_total_queries or most * QUERIES_A_ROW) // QUERIES_A_ROW)
        if (minutes := self.request.options.max_minutes) and not self.plain.fast:
            most = min(most, max(50, int(40 * minutes)))
        folds: dict[Part, list[Fold]] = {"choice": [], "proof": []}
        rows, seed = self.train.examples, self.seed
        splits = [with_dev(rows, self.dev.examples, most, seed)] if self.dev else []
        if not self.dev or (len(self.dev.examples) < FEW_DEV_ROWS and len(rows) <= FEW_ROWS and self._came_from_rows):
            self.baseline = "refitted" if self._came_from_rows else "seen"
            splits += held_out(rows, most, seed, once=isinstance(self.plain, Trainable))
        for train, choice, proof in splits:
            screening = lessons = self.whole if train is rows else self._lessons(train)
            if self._came_from_rows and (fewer := thinned(train, seed)) is not train:
                screening = self._lessons(fewer)
            folds["choice"] += [Fold(screening, self.train.having(choice))] if choice else []
            folds["proof"] += [Fold(lessons, self.train.having(proof))] if proof else []
        if not all(folds.values()):
            source = (self.dev or self.train).source
            raise FeintError(f"{source}: too few rows to hold any out; add rows, or name others with --dev")
        return folds

    # The variations.

    @cached_property
    def _variations(self) -> tuple[list[Variation], list[Variation]]:
        """Those that are trained on, and the spellings that are held out."""
        trained, held_out = [], []
        for kind in find_variations(BROAD):
            unseen = next(filter(None, (held_out_spellings(kind, one) for one in self.request.languages.all)), None)
            if unseen and (own := kind.in_language(unseen.language)):
                held_out.append(unseen)
                kind = own.only(variant for variant in own.variants if variant not in unseen.variants)
            trained.append(kind)
        # A model would keep a template's text, which is the user's.
        names = {TEMPLATE, *(kind.name for kind in trained)}
        return trained + [kind for kind in self.found if kind.name not in names], held_out

    @cached_property
    def _seen(self) -> dict[str, float]:
        """The share of real messages that hold each kind. What a scan found counts as much as the commonest."""
        seen = {kind: share for kind, share in self._observed.seen.items() if share}
        return {**seen, **{kind.name: max(seen.values(), default=1) for kind in self.found}}

    @cached_property
    def _curriculum(self) -> Curriculum:
        return Curriculum(self._variations[0]).read_texts([], self._seen, self.request.languages)

    @cached_property
    def _probes(self) -> dict[str, Draws]:
        curriculum = self._curriculum
        probes: dict[str, Sequence[Variation]] = {}
        probes["unseen misspellings"] = curriculum.in_each_language(self._variations[1])
        probes["unseen signatures"] = [kind for kind in curriculum.held_out if kind.name == "signature"]
        probes["unseen remarks"] = [kind for kind in curriculum.held_out if kind.name != "signature"]
        probes["other variations"] = curriculum.styles.kinds
        probes["what the scan found"] = curriculum.in_each_language(self.found)
        probes["your templates"] = curriculum.in_each_language(self._templates)
        probes["disguises"] = curriculum.in_each_language(find_variations("disguise") if self.watch else [])
        return {name: Draws(name, kinds, curriculum.language_of) for name, kinds in probes.items() if kinds}

    @cached_property
    def _varied(self) -> Callable[[Fold], dict[str, list[str | None]]]:
        """One seeded draw of each probe for each of a fold's rows."""

        def draw(name: str, row: Example) -> str | None:
            if name == "disguises" and set(self.watch).isdisjoint(row.several):
                return None
            text = self._probes[name].varied(row.text, random.Random(digest(self.seed, name, row.text)))
            return None if text == row.text else text

        return cache(lambda fold: {name: [draw(name, row) for row in fold.rows.examples] for name in self._probes})

    # The candidates.

    def candidates(self) -> Iterator[Candidate]:
        yield ()
        note("trying the shield, repair by repair")
        yield from self._repairs()
        is_held = hasattr(self.plain, "save") and not self.watch  # An evader could hide a message among remarks.
        if is_held and not self._curriculum.composed:
            is_held, self.not_tried[REMARKS] = False, "the rows' language has no pack from which to compose any"
        fronts: list[Candidate] = [(SHIELD,), (REMARKS,), (SHIELD, REMARKS)] if is_held else [(SHIELD,)]
        yield from fronts
        harmless = [front for front in fronts if not self.check(front).failures]
        for remedies in self._trainings():
            try:
                if all(map(self.has_time_for, remedies)):
                    note(f"trying {title(remedies)}")
                    self.scorecard(remedies)
                    yield from ((*front, *remedies) for front in [(), *harmless])
            except FeintError as error:
                self.not_tried[remedies[-1]] = str(error).removeprefix("--char-ngrams: ")

    def _repairs(self) -> Iterator[Candidate]:
        """Each repair alone. One that is on by default stays unless it does harm, and another must prove itself."""
        skip, also = [], []
        # The last fold's shield is the one that meets the real messages.
        real = (part for text in self._untidy["choice"] for part in ([text] if isinstance(text, str) else text))
        found = {kind for text in real for kind in self.folds["choice"][-1].lessons.repair(text).kinds}
        for fold in self.folds["choice"]:
            texts = filter(None, chain(fold.rows.texts, *self._varied(fold).values()))
            found |= {kind for text in texts for kind in fold.lessons.repair(text).kinds}
        for name, kind in KINDS.items():
            if name in found and (kind.under_watch or not self.watch):
                yield (alone := (f"{SHIELD}:{name}",))
                check = self.check(alone)
                skip += [name] if kind.by_default and check.failures else []
                # A template may tell the class, so such a repair must lose nothing at all on labelled rows.
                is_free = self.labelled and not check.failures and check.accuracy[CLEAN].gain >= 0
                is_proved = is_free and self.scorecard(alone).beats(self.scorecard(()))
                also += [name] if is_proved and not kind.by_default else []
        self.choice = Choice.of(skip, also)

    def _trainings(self) -> Iterator[Candidate]:
        if isinstance(self.plain, Trainable):
            yield (HARDENING,)
        elif self._can_refit:
            yield from ((CHARACTERS,), (VARIATIONS,), (CHARACTERS, VARIATIONS))
            if self.traffic.examples and len(self.train.fields) == 1 and not self.plain.multi_label:
                yield (LOGS,)
                yield (*(one for one in (CHARACTERS, VARIATIONS) if one not in self.not_tried), LOGS)

    def _model(self, lessons: Lessons, candidate: Candidate) -> Classifier:
        """The plain model that the candidate's remedies make of these lessons."""
        remedies = _training_in(candidate)
        if remedies not in lessons.models:
            if HARDENING in remedies:
                model = self._hardened(lessons)
            elif remedies or (self._came_from_rows and lessons is not self.whole):
                model = self._refitted(lessons, remedies)
            else:
                model = self.plain
            lessons.models[remedies] = model
        return lessons.models[remedies]

    def _refitted(self, lessons: Lessons, remedies: Candidate) -> Classifier:
        design: Any = self.plain
        rows, added = learnable(lessons.rows, self.plain), []
        if VARIATIONS in remedies:
            if lessons.varied is None:
                curriculum = self._curriculum.read_texts(rows.texts, self._seen, self.request.languages)
                lessons.varied = varied_rows(rows, curriculum, self.seed, design)
            added += lessons.varied
        if LOGS in remedies:
            teacher = self._model(lessons, tuple(remedy for remedy in remedies if remedy != LOGS))
            added += self._confident_messages(teacher, lessons) * (2 if added else 1)
        design = design.with_char_ngrams() if CHARACTERS in remedies else design
        return refitted_to(design, rows.having([*rows.examples, *added]), self.seed)

    def _confident_messages(self, teacher: Classifier, lessons: Lessons) -> list[Example]:
        """The logs that the teacher is surest of, with its answers as their labels, in a form that gives none away.

        A vectoriser keeps the words and n-grams that it meets. So it meets only common words, and in random order.
        """
        reserved = {*self._untidy["choice"], *self._untidy["proof"], *self._calibrating((LOGS,))}
        kinds = {KINDS[name].variation for name in self.choice.kinds()}
        texts = [message.only(kinds).text for message in self._observed.messages if message.original not in reserved]
        words = list(map(self._plain_words, texts))
        counts = Counter(word for message in set(map(frozenset, words)) for word in message)
        known = {word for text in lessons.rows.texts for word in self._plain_words(text)}
        known |= {word for word, count in counts.items() if count >= max(FEWEST_MESSAGES, len(texts) / 500)}
        logits = teacher.logits(texts) if texts else np.zeros((0, 2))
        surest = np.argsort(-scipy.special.softmax(logits, axis=1).max(axis=1), kind="stable")
        rng, rows = random.Random(self.seed), []
        for index in surest[: min(len(lessons.rows.examples), int(CONFIDENT_SHARE * len(texts)))]:
            if kept := [word for word in words[index] if word in known]:
                label = teacher.labels[logits[index].argmax()]
                text = " ".join(rng.sample(kept, len(kept))) if teacher.fast else texts[index]  # A head keeps no words.
                rows.append(Example("", text, label, several=(label,)))
        return rows

    def _plain_words(self, text: str) -> list[str]:
        """Its words, without those that are part of an address, a link or a code."""
        language = self._curriculum.language_of(text)
        return [language.lower(word.text) for word in language.words(text)]

    def _hardened(self, lessons: Lessons) -> Classifier:
        """It goes on from the old weights, so one model serves the choice, the proof and the folder."""
        options, (fold,) = self.request.options, self.folds["choice"]
        if lessons is not fold.lessons:
            return self._model(fold.lessons, (HARDENING,))
        minutes = options.max_minutes and TRIAL_SHARE * options.max_minutes
        options = replace(options, max_minutes=minutes, check_rows=100 if self.plain.fast else 8)
        loading, out = ModelOptions(device=self.request.model_options.device), self.work / HARDENING
        model = copy.copy(self.plain)
        model.thresholds, model.intended_fallback = self.unfixed.thresholds, self.unfixed.fallback
        rows = DataOptions(seed=self.seed, language=self.request.data_options.language)
        request = TrainingRequest(model, lessons.rows, fold.rows, out, options, loading, rows)
        against = {"against": self._variations[0]}
        hardening.harden(replace(request, seen=self._seen, checks=False), "classification", against)
        return load_classifier(out, loading).plain

    def _reading(self, lessons: Lessons, candidate: Candidate) -> Classifier:
        """The candidate's plain model, with logits in the form that the operating point reads."""
        if (remedies := _training_in(candidate)) not in lessons.remembering:
            model = self._model(lessons, remedies)
            if lessons is not self.whole and model is self.plain:
                return self._reading(self.whole, ())
            model = model.with_thresholds(self.unfixed.multi_label) if self.unfixed.thresholds else model
            model = copy.copy(model.with_probabilities() if self.unfixed.fallback else model)
            model.thresholds = None
            lessons.remembering[remedies] = Remembering(model)
        return lessons.remembering[remedies]

    def _fix(self, lessons: Lessons, candidate: Candidate) -> Fix:
        """What stands around the candidate's model."""
        fix = having(
            self.unfixed, shield=SHIELD in candidate, remarks=lessons.selector if REMARKS in candidate else None
        )
        if self._is_bare and not _training_in(candidate):
            return fix
        # Both models must be new to these texts, or their confidence would be flattered.
        folds = [fold for part in self.folds.values() for fold in part]
        held_out = [text for fold in folds if fold.lessons is lessons for text in fold.rows.inputs]
        if not (texts := self._calibrating(candidate) or held_out):
            return having(self._fix(self.folds["proof"][0].lessons, candidate), remarks=fix.remarks)
        old = self._reading(lessons, ()) if self._is_bare else self.given
        return recalibrated(
            fix, old.logits(texts)[:, : len(self.plain.labels)], self._reading(lessons, candidate).logits(texts)
        )

    def _calibrating(self, candidate: Candidate) -> list[Text]:
        """The real messages that set the candidate's confidence, if there are enough. It learns from none of them."""
        texts = self.traffic.inputs[:: 3 if LOGS in candidate else 1][: FAST_ROWS if self.plain.fast else SLOW_ROWS]
        return texts if len(texts) >= FEWEST_CALIBRATING else []

    def _shield(self, lessons: Lessons) -> TextShield:
        vocabulary = lessons.vocabulary if "template" in self.choice.also else replace(lessons.vocabulary, templates=[])
        return TextShield(self.watch or None, vocabulary, choice=self.choice)

    def _answers(self, lessons: Lessons, candidate: Candidate, is_exact: bool) -> Callable[[Sequence[Text]], list[Any]]:
        """The candidate, as a function from texts to the labels of each. Unless it `is_exact`, it reuses repairs."""
        model = adjusted(self._reading(lessons, candidate), self._fix(lessons, candidate))
        kinds = frozenset(name.partition(":")[2] for name in candidate if ":" in name)
        if not (candidate or self._is_bare):
            model = self.given
        elif SHIELD in candidate and (is_exact or self.watch):
            model = self._shield(lessons).wrap(model)
        elif SHIELD in candidate:
            kinds = self.choice.kinds()

        def repaired(text: str) -> str:
            return lessons.repair(text).only(kinds).text

        def answers(texts: Sequence[Text]) -> list[Any]:
            read = [each_part(text, repaired) for text in texts] if kinds else texts
            outputs = model.outputs(read) if read else []
            return [None if isinstance(row, Exception) else self.aim.answer(row) for row in outputs]

        return answers

    def score(self, candidate: Candidate, part: Part) -> Scorecard:
        card = Scorecard()
        for fold in self.folds[part]:
            answers = self._answers(fold.lessons, candidate, is_exact=part == "proof")
            card.add(partial(_right, answers), fold.rows, self._curriculum.language_of, self._varied(fold))
        if self.contrast and (contrast := self.contrast.examples[part == "proof" :: 2]):
            card.contrast = _right(answers, self.contrast.having(contrast))
        both = (answers(list(texts)) for texts in (self._untidy[part], self._untidy[part].values()))
        card.steady = [one == other for one, other in zip(*both, strict=True)]
        card.milliseconds = self._milliseconds(fold, candidate)
        return card

    def _milliseconds(self, fold: Fold, candidate: Candidate) -> float:
        """The time of each part, for one text. A model that no remedy changes is spared the queries."""
        lessons, total = fold.lessons, 0.0
        if hasattr(self.plain, "save"):
            total += milliseconds(self._model(lessons, candidate).outputs, fold.rows.inputs)
        if any(name.startswith(SHIELD) for name in candidate):
            total += milliseconds(lambda texts: lessons.repair.__wrapped__(*texts), fold.rows.texts)  # type: ignore[attr-defined]
        if REMARKS in candidate:
            total += milliseconds(lambda texts: lessons.selector.message(*texts), fold.rows.texts)
        return total

    # The result.

    def save(self, candidate: Candidate, folder: Path) -> bool:
        if not (candidate or self._is_bare):
            return fixed.copy_of(self.request.model, folder)
        if _training_in(candidate) and HARDENING not in candidate:
            note("fitting it to all the rows")
        fix = self._fix(self.whole, candidate)
        if fix.shield:
            shield = self._shield(self.whole)
            shield.wrap(adjusted(self._reading(self.whole, candidate), fix))  # A watching shield sets its thresholds.
            shield.save(folder, None if hasattr(self.plain, "save") else self.plain.labels)
        return fixed.save(folder, fix, self._model(self.whole, candidate), self.request.model)

    def examples(self, candidate: Candidate) -> list[dict[str, Any]]:
        messages = self.traffic.having(replace(row, several=()) for row in self.traffic.examples[:SLOW_ROWS])
        if self.plain.max_total_queries:  # An endpoint has answered just these already.
            messages = messages.having(row for row in messages.examples if row.text in self._untidy["proof"])
        examples = []
        for fold in (Fold(self.whole, messages), *self.folds["proof"]):
            old, new = (self._answers(fold.lessons, one, False)(fold.rows.inputs) for one in ((), candidate))
            for row, before, after in zip(fold.rows.examples, old, new, strict=True):
                if before != after and None not in (before, after):
                    gold = set(row.several) if self.labelled and fold.rows is not messages else None
                    outcome = "fixed" if set(after) == gold else "broken" if set(before) == gold else "changed"
                    said = {"text": row.text, "before": ", ".join(before), "after": ", ".join(after)}
                    examples.append({**said, "outcome": "real" if fold.rows is messages else outcome})
        return examples


def held_out_spellings(kind: Variation, language: Language) -> Variation | None:
    """Every third variant of a kind that spells words otherwise. No remedy trains on these."""
    own = kind.in_language(language) if kind.name in SPELLING else None
    return own.only(own.variants[2::3]) if own and own.variants[2:] else None


def _training_in(candidate: Candidate) -> Candidate:
    return tuple(name for name in candidate if name != REMARKS and not name.startswith(SHIELD))


def _right(answers: Callable[[Sequence[Text]], list[Any]], data: Dataset) -> list[bool]:
    pairs = zip(answers(data.inputs), data.examples, strict=True)
    return [answer is not None and set(answer) == set(row.several) for answer, row in pairs]


def _readable(data: Dataset) -> Dataset:
    """The rows that a shield would take."""
    from feint.shields.text.repairs import Repairer  # Its dictionaries are slow to import.

    return data.having(
        row for row in data.examples if not (row.fault or Repairer.refusal(row.text + (row.other or "")))
    )
