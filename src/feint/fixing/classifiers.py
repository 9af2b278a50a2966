"""A classifier's remedies, and the folds of rows on which they are judged.

Two remedies stand in front of the model: the `shield` and the selector of `remarks`. The others make a new model:
`char-ngrams`, `variations` and `logs` by fitting a pipeline or a head again, and `hardening` by training.
"""

import copy
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy
from msgspec.structs import replace as having

from feint.attacks.names import find_variations
from feint.attacks.protocols import Variation
from feint.attacks.scheduler import score_all
from feint.data.examples import Dataset, Example
from feint.data.labels import named_classes
from feint.data.splits import copies_by_class, row_key, sample
from feint.errors import FeintError
from feint.fingerprints import digest
from feint.fixing import folder as fixed
from feint.fixing.folder import Fix, adjusted, each_part, recalibrated
from feint.fixing.remarks import RemarkSelector
from feint.fixing.trial import SHIELD, TRAFFIC, Candidate, Part, Scorecard, Trial, milliseconds
from feint.languages.language import Language
from feint.models.loading import load_classifier
from feint.models.protocols import Classifier, Fallback, Floats, Refittable, Text, Trainable, Wrapper
from feint.models.scikit_learn import EstimatorClassifier
from feint.progress import note
from feint.runs.scan.templates import TEMPLATE
from feint.runs.scan.traffic import read_traffic
from feint.shields.text.kinds import KINDS, Choice
from feint.shields.text.repairs import Repairer
from feint.shields.text.templates import line_key
from feint.tasks.classification.shielding import TextShield, Vocabulary, vocabulary_of
from feint.tasks.classification.task import innermost
from feint.training.check import CLEAN, CONTRAST, NEGATIONS, Outcomes, Right, changed_rows
from feint.training.curriculum import BROAD, Curriculum, Draws
from feint.training.hardening import harden
from feint.training.job import TrainingRequest
from feint.training.refit import came_from, lacking_labels, refitted_to, varied_rows
from feint.training.splits import Splits, as_many_as, learnable

REMARKS, CHARACTERS, VARIATIONS, LOGS, HARDENING = "remarks", "char-ngrams", "variations", "logs", "hardening"
SPELLING = ("misspelling", "typo", "texting")
EVERY_REPAIR = Choice.of(also=[name for name, kind in KINDS.items() if not kind.by_default])
FOLDS, FEW_ROWS = 5, 2500  # Up to so many rows are cross-validated.
FEW_DEV_ROWS = 200  # Beside fewer dev rows, the training rows are cross-validated too.
SCREENING_ROWS = 3000  # Candidates are fitted to at most so many rows. The winner is fitted to all.
FAST_ROWS, SLOW_ROWS, QUERIES_A_ROW = 1250, 400, 50  # So many rows choose, and as many prove.
MOST_MESSAGES = 5000
CONFIDENT_SHARE = 0.3  # Only these of the logs are learnt from. Many of the others are out of scope.
FEWEST_MESSAGES = 5  # A new word is learnt only from so many different messages, since a rarer one may be private.
FEWEST_CALIBRATING = 100  # From so many real messages on, they calibrate a new model, and else held-out rows do.

Rows = list[Example]
Answers = Callable[[Sequence[Text]], list[Any]]  # For each text its labels, or None if the model fails on it.


class Fold(NamedTuple):
    lessons: "Lessons"
    rows: Dataset  # Nothing in `lessons` has seen these.
    forms: dict[str, Dataset]  # The rows as they are, negated, and under each probe.


class ClassifierTrial(Trial):
    def __init__(self, request: TrainingRequest, traffic: Dataset | None, against: object) -> None:
        super().__init__(request)
        self.splits = splits = Splits(request, partial(_load, request), holds_out=False)
        self.given, self.plain = splits.model, innermost(splits.model)
        self.is_bare, self.labelled = self.given.plain is self.plain, splits.is_labelled
        if isinstance(self.plain, EstimatorClassifier):
            self.plain.require_storable()
        self.watch = named_classes("watch", request.shield.watch, self.given.labels, splits.mapping)
        self.unfixed = Fix(
            labels=self.plain.labels,
            multi_label=self.given.multi_label,
            thresholds=splits.aim.thresholds,
            fallback=self.given.fallback,
        )
        self.train, self.choice = _readable(splits.train), Choice()
        self.whole, self.reading = Lessons(self, self.train.examples), cache(self._reading)
        self.found = [] if against is None else find_variations(against, "against")
        self._read_traffic(traffic)
        self._choose_variations()
        missing = lacking_labels(self.plain, self.train)
        self.refits = isinstance(self.plain, Refittable)
        # An object's weights are in no fingerprint, so its answers stand for them.
        is_object = self.refits and self.plain.weights_are_hidden
        if self.refits and (missing or not splits.has_labels):
            cause = f"lack {', '.join(missing)}, which it would forget" if missing else "have no labels"
            self.not_tried["refitting"] = f"the training rows {cause}"
        self.can_refit = self.refits and not self.not_tried
        self.recipe = splits.recipe | {
            "scores": digest(self.plain.logits(self.train.inputs[:20]).round(2).tolist()) if is_object else None,
            "traffic": self.traffic.fingerprint,
            "against": digest([{kind.name: kind.config()} for kind in self.found]),
            "watch": self.watch,
        }

    def _read_traffic(self, traffic: Dataset | None) -> None:
        """Tidy the real messages as a scan does, and note what they hold."""
        if traffic and len(traffic.fields) != len(self.train.fields):
            raise FeintError(f"--traffic {traffic.source}: its rows must be pairs just if the training rows are")
        messages = list({row_key(row): row for row in _readable(traffic).examples}.values()) if traffic else []
        self.traffic, self.has_traffic = self.train.having(sample(messages, MOST_MESSAGES, self.seed)), bool(traffic)
        counts = vocabulary_of(self.train, language=self.request.data_options.language).counts if messages else None
        self.observed = read_traffic(self.traffic.texts, vocabulary=counts, languages=self.request.languages)
        # These put the template lines of the real messages, or those that a scan found, into a row.
        kinds = [self.observed.template_variation(), *self.found]
        self.templates = [kind for kind in kinds if kind and kind.name == TEMPLATE]
        # The share of real messages that hold each kind. What a scan found counts as much as the commonest.
        seen = {kind: share for kind, share in self.observed.seen.items() if share}
        self.seen = seen | {kind.name: max(seen.values(), default=1) for kind in self.found}

    def _choose_variations(self) -> None:
        """Part them into those that are trained on, and the probes by which candidates are judged."""
        trained, spellings, languages = [], [], self.request.languages
        for kind in find_variations(BROAD):
            unseen = next(filter(None, (held_out_spellings(kind, one) for one in languages.all)), None)
            if unseen and (own := kind.in_language(unseen.language)):
                spellings.append(unseen)
                kind = own.only(variant for variant in own.variants if variant not in unseen.variants)
            trained.append(kind)
        names = {TEMPLATE, *(kind.name for kind in trained)}  # A model would keep a template's text, which is private.
        self.trained = trained + [kind for kind in self.found if kind.name not in names]
        self.curriculum = curriculum = Curriculum(self.trained).read_texts([], self.seen, languages)
        probes: dict[str, Sequence[Variation]] = {
            "unseen misspellings": curriculum.in_each_language(spellings),
            "unseen signatures": [kind for kind in curriculum.held_out if kind.name == "signature"],
            "unseen remarks": [kind for kind in curriculum.held_out if kind.name != "signature"],
            "other variations": curriculum.styles.kinds,
            "what the scan found": curriculum.in_each_language(self.found),
            "your templates": curriculum.in_each_language(self.templates),
            "disguises": curriculum.in_each_language(find_variations("disguise") if self.watch else []),
        }
        self.probes = [Draws(name, kinds, curriculum.language_of) for name, kinds in probes.items() if kinds]

    @cached_property
    def came_from_rows(self) -> bool:
        """Whether the old model can be fitted again without the rows that it is judged on."""
        try:
            return self.can_refit and self.is_bare and came_from(self.plain, self.train)
        except FeintError:  # Each remedy that refits will say why.
            return False

    def prepare(self) -> None:
        """Set apart the rows and the messages that choose, and those that prove."""
        most = max(SLOW_ROWS, as_many_as(FAST_ROWS, self.train.examples)) if self.plain.fast else SLOW_ROWS
        most = min(most, (self.plain.max_total_queries or most * QUERIES_A_ROW) // QUERIES_A_ROW)
        if (minutes := self.request.options.max_minutes) and not self.plain.fast:
            most = min(most, max(50, int(40 * minutes)))
        rows, seed = self.train.examples, self.seed
        dev = _readable(self.splits.dev).examples if self.request.dev else None
        splits = [] if dev is None else [(rows, *_halves(_interleaved(copies_by_class(dev, seed)), most, seed))]
        if dev is None or (len(dev) < FEW_DEV_ROWS and len(rows) <= FEW_ROWS and self.came_from_rows):
            self.baseline = "refitted" if self.came_from_rows else "seen"
            splits += held_out(rows, most, seed, once=isinstance(self.plain, Trainable))
        self.folds: dict[Part, list[Fold]] = {"choice": [], "proof": []}
        for train, choice, proof in splits:
            screening = lessons = self.whole if train is rows else Lessons(self, train)
            if self.came_from_rows and (fewer := _thinned(train, seed)) is not train:
                screening = Lessons(self, fewer)
            self._add_fold("choice", screening, choice)
            self._add_fold("proof", lessons, proof)
        if not all(self.folds.values()):
            source = self.splits.dev.source
            raise FeintError(f"{source}: too few rows to hold any out; add rows, or name others with --dev")

        # The real messages that a scan would tidy, each with its tidied form.
        untidy = [
            (self.traffic.model_input(row, row.text), self.traffic.model_input(row, message.text))
            for row, message in zip(self.traffic.examples, self.observed.messages, strict=True)
            if message.edits
        ]
        most = len(self.rows["choice"])
        self.untidy = {"choice": dict(untidy[::2][:most]), "proof": dict(untidy[1::2][:most])}

    def _add_fold(self, part: Part, lessons: "Lessons", rows: Rows) -> None:
        def drawn(probe: Draws, text: str) -> str:
            return probe.varied(text, random.Random(digest(self.seed, probe.name, text)))

        # The folds may come from two files, whose ids would clash.
        clean = self.train.having(replace(row, id=f"{len(self.folds[part])} {row.id}") for row in rows)
        watched = clean.having(row for row in clean.examples if set(self.watch) & set(row.several))
        forms = {CLEAN: clean, NEGATIONS: changed_rows(clean, self.curriculum.negated)}
        for probe in self.probes:
            forms[probe.name] = changed_rows(watched if probe.name == "disguises" else clean, partial(drawn, probe))
        self.rows[part] += clean.examples
        self.folds[part] += [Fold(lessons, self.train.having(rows), forms)] if rows else []

    def fronts(self) -> list[Candidate]:
        note("trying the shield, repair by repair")
        self.choice = self._chosen_repairs()
        if not hasattr(self.plain, "save") or self.watch:  # An evader could hide a message among remarks.
            return [(SHIELD,)]
        if not self.curriculum.composed:
            self.not_tried[REMARKS] = "the rows' language has no pack from which to compose any"
            return [(SHIELD,)]
        return [(SHIELD,), (REMARKS,), (SHIELD, REMARKS)]

    def _chosen_repairs(self) -> Choice:
        """Each is tried alone. One that is on by default stays unless it does harm, and another must prove itself."""
        # The last fold's shield is the one that meets the real messages.
        real = (part for text in self.untidy["choice"] for part in ([text] if isinstance(text, str) else text))
        found = {kind for text in real for kind in self.folds["choice"][-1].lessons.repair(text).kinds}
        for lessons, _, forms in self.folds["choice"]:
            texts = (text for title, rows in forms.items() if title != NEGATIONS for text in rows.texts)
            found |= {kind for text in texts for kind in lessons.repair(text).kinds}
        skip, also = [], []
        for name, kind in KINDS.items():
            if name in found and (kind.under_watch or not self.watch):
                check = self.try_out(alone := (f"{SHIELD}:{name}",))
                # A template may tell the class, so such a repair must lose nothing at all on labelled rows.
                is_free = self.labelled and not check.failures and check.accuracy[CLEAN].gain >= 0
                if kind.by_default and check.failures:
                    skip.append(name)
                elif not kind.by_default and is_free and self.scorecard(alone).beats(self.scorecard(())):
                    also.append(name)
        return Choice.of(skip, also)

    def trainings(self) -> Iterator[Candidate]:
        if isinstance(self.plain, Trainable):
            yield (HARDENING,)
        elif self.can_refit:
            yield from ((CHARACTERS,), (VARIATIONS,), (CHARACTERS, VARIATIONS))
            if self.traffic.examples and len(self.train.fields) == 1 and not self.plain.multi_label:
                yield (LOGS,)
                yield (*(one for one in (CHARACTERS, VARIATIONS) if one not in self.not_tried), LOGS)

    @cached_property
    def hardened(self) -> Classifier:
        """It goes on from the old weights, so one model serves the choice, the proof and the folder."""
        model, (fold,) = copy.copy(self.plain), self.folds["choice"]
        model.thresholds, model.intended_fallback = self.unfixed.thresholds, self.unfixed.fallback
        request = self.hardening_of(model, fold.lessons.rows, fold.rows, check_rows=100 if model.fast else 8)
        harden(replace(request, seen=self.seen), {"against": self.trained})
        return load_classifier(request.out, request.model_options).plain

    def _reading(self, model: Classifier) -> Classifier:
        """A plain model, with logits in the form that the operating point reads."""
        model = model.with_thresholds(self.unfixed.multi_label) if self.unfixed.thresholds else model
        model = copy.copy(model.with_probabilities() if self.unfixed.fallback else model)
        model.thresholds = None
        return Remembering(model)

    def calibrating(self, candidate: Candidate) -> list[Text]:
        """The real messages that set the candidate's confidence, if there are enough. It learns from none of them."""
        texts = self.traffic.inputs[:: 3 if LOGS in candidate else 1][: FAST_ROWS if self.plain.fast else SLOW_ROWS]
        return texts if len(texts) >= FEWEST_CALIBRATING else []

    def _fix(self, lessons: "Lessons", candidate: Candidate) -> Fix:
        """What stands around the candidate's model."""
        remarks = lessons.selector if REMARKS in candidate else None
        fix = having(self.unfixed, shield=SHIELD in candidate, remarks=remarks)
        if self.is_bare and not _training_in(candidate):
            return fix
        # Both models must be new to these texts, or their confidence would be flattered.
        folds = [fold for part in self.folds.values() for fold in part if fold.lessons is lessons]
        if not (texts := self.calibrating(candidate) or [text for fold in folds for text in fold.rows.inputs]):
            return having(self._fix(self.folds["proof"][0].lessons, candidate), remarks=remarks)
        old, new = (self.reading(lessons.model(one)) for one in ((), candidate))
        old_logits = (old if self.is_bare else self.given).logits(texts)
        return recalibrated(fix, old_logits[:, : len(self.plain.labels)], new.logits(texts))

    def _answers(self, lessons: "Lessons", candidate: Candidate, is_exact: bool = False) -> Answers:
        """The candidate at work. Unless it `is_exact`, it takes its repairs from those that are made already."""
        model = adjusted(self.reading(lessons.model(candidate)), self._fix(lessons, candidate))
        kinds = frozenset(name.partition(":")[2] for name in candidate if ":" in name)
        if not (candidate or self.is_bare):
            model = self.given
        elif SHIELD in candidate and (is_exact or self.watch):
            model = lessons.shield().wrap(model)
        elif SHIELD in candidate:
            kinds = self.choice.kinds()

        def answers(texts: Sequence[Text]) -> list[Any]:
            if kinds:
                texts = [each_part(text, lambda part: lessons.repair(part).only(kinds).text) for text in texts]
            outputs = model.outputs(texts) if texts else []
            return [None if isinstance(row, Exception) else self.splits.aim.answer(row) for row in outputs]

        return answers

    def score(self, candidate: Candidate, part: Part) -> Scorecard:
        right: Outcomes = defaultdict(dict)
        for fold in self.folds[part]:
            answers = self._answers(fold.lessons, candidate, is_exact=part == "proof")
            for title, form in fold.forms.items():
                right[title] |= _right(answers, form)
        lessons, rows, _ = fold  # The last one also meets the texts that belong to no fold.
        if contrast := self.splits.contrast:
            right[CONTRAST] = _right(answers, contrast.having(contrast.examples[part == "proof" :: 2]))
        both = zip(answers(list(self.untidy[part])), answers(list(self.untidy[part].values())), strict=True)
        right[TRAFFIC] = {str(number): one == other for number, (one, other) in enumerate(both)}

        # A model that no remedy changes is spared the queries that would time it.
        time = milliseconds(lessons.model(candidate).outputs, rows.inputs) if hasattr(self.plain, "save") else 0.0
        if any(name.startswith(SHIELD) for name in candidate):
            time += milliseconds(lambda texts: lessons.repairer.repair(*texts), rows.texts)
        if REMARKS in candidate:
            time += milliseconds(lambda texts: lessons.selector.message(*texts), rows.texts)
        return Scorecard(right, time)

    def save(self, candidate: Candidate, folder: Path) -> bool:
        if _training_in(candidate) and self.refits:
            note("fitting it to all the rows")
        model, fix = self.whole.model(candidate), self._fix(self.whole, candidate)
        if fix.shield:
            shield = self.whole.shield()
            shield.wrap(adjusted(self.reading(model), fix))  # A watching shield sets its thresholds.
            shield.save(folder, None if hasattr(model, "save") else model.labels)
        return fixed.save(folder, fix, model, self.request.model)

    def examples(self, candidate: Candidate) -> Iterator[dict[str, Any]]:
        messages = self.traffic.having(self.traffic.examples[:SLOW_ROWS])
        if self.plain.max_total_queries:  # An endpoint has answered just these already.
            messages = messages.having(row for row in messages.examples if row.text in self.untidy["proof"])
        for lessons, rows, _ in (Fold(self.whole, messages, {}), *self.folds["proof"]):
            old, new = (self._answers(lessons, one)(rows.inputs) for one in ((), candidate))
            for row, before, after in zip(rows.examples, old, new, strict=True):
                if before != after and None not in (before, after):
                    gold = set(row.several) if self.labelled else None
                    outcome = "fixed" if set(after) == gold else "broken" if set(before) == gold else "changed"
                    said = {"text": row.text, "before": ", ".join(before), "after": ", ".join(after)}
                    yield {**said, "outcome": "real" if rows is messages else outcome}


class Lessons:
    """Some training rows, and all that is learnt from them alone."""

    def __init__(self, trial: ClassifierTrial, rows: Rows) -> None:
        self.trial, self.rows, self.languages = trial, trial.train.having(rows), trial.request.languages
        self._refits = cache(self._refitted)
        self.repair = cache(lambda text: self.repairer.repair(text))

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """Its templates include the lines that a form adds to real messages, which the rows may lack."""
        lines = [one.text for one in self.trial.observed.recurring(TEMPLATE).values()]
        lines += [line for kind in self.trial.templates for line in kind.variants]
        own = vocabulary_of(self.rows, EVERY_REPAIR, language=self.languages)  # type: ignore[arg-type]
        return replace(own, templates=sorted({*own.templates, *(digest(line_key(line)) for line in lines)}))

    @cached_property
    def repairer(self) -> Repairer:
        """It makes every kind of repair, so that any choice of kinds can be taken from the result."""
        return TextShield(vocabulary=self.vocabulary, choice=EVERY_REPAIR).repairer

    def shield(self) -> TextShield:
        choice = self.trial.choice
        vocabulary = self.vocabulary if "template" in choice.also else replace(self.vocabulary, templates=[])
        return TextShield(self.trial.watch or None, vocabulary, choice=choice)

    @cached_property
    def selector(self) -> RemarkSelector:
        """A fast model was not pretrained, and so knows only the tags of these rows."""
        return RemarkSelector.learn(self.rows.texts, self.trial.seed, self.languages, drops_tags=self.trial.plain.fast)

    def model(self, candidate: Candidate) -> Classifier:
        """The plain model that the candidate's remedies make of these rows."""
        if HARDENING in candidate:
            return self.trial.hardened
        if (remedies := _training_in(candidate)) or (self.trial.came_from_rows and self is not self.trial.whole):
            return self._refits(remedies)
        return self.trial.plain

    def _refitted(self, remedies: Candidate) -> Classifier:
        design, added = self.trial.plain, self._varied if VARIATIONS in remedies else []
        if LOGS in remedies:  # It comes last, and the others make its teacher.
            added = added + self._confident_messages(self.model(remedies[:-1])) * (2 if added else 1)
        design = design.with_char_ngrams() if CHARACTERS in remedies else design
        return refitted_to(design, self.rows.having(self.rows.examples + added), self.trial.seed)

    @cached_property
    def _varied(self) -> Rows:
        trial, rows = self.trial, learnable(self.rows, self.trial.plain)
        return varied_rows(
            rows, trial.curriculum.read_texts(rows.texts, trial.seen, self.languages), trial.seed, trial.plain
        )

    def _confident_messages(self, teacher: Classifier) -> Rows:
        """The logs that the teacher is surest of, with its answers as their labels, in a form that gives none away.

        A vectoriser keeps the words and n-grams that it meets. So it meets only common words, and in random order.
        """
        trial = self.trial
        reserved = {*trial.untidy["choice"], *trial.untidy["proof"], *trial.calibrating((LOGS,))}
        kinds = {KINDS[name].variation for name in trial.choice.kinds()}
        texts = [message.only(kinds).text for message in trial.observed.messages if message.original not in reserved]
        words = list(map(self._plain_words, texts))
        counts = Counter(word for message in set(map(frozenset, words)) for word in message)
        known = {word for text in self.rows.texts for word in self._plain_words(text)}
        known |= {word for word, count in counts.items() if count >= max(FEWEST_MESSAGES, len(texts) / 500)}
        logits = teacher.logits(texts)
        surest = np.argsort(-scipy.special.softmax(logits, axis=1).max(axis=1), kind="stable")
        rng, rows = random.Random(trial.seed), []
        for index in surest[: min(len(self.rows.examples), int(CONFIDENT_SHARE * len(texts)))]:
            if kept := [word for word in words[index] if word in known]:
                label = teacher.labels[logits[index].argmax()]
                text = " ".join(rng.sample(kept, len(kept))) if teacher.fast else texts[index]  # A head keeps no words.
                rows.append(Example("", text, label, several=(label,)))
        return rows

    def _plain_words(self, text: str) -> list[str]:
        """Its words, without those that are part of an address, a link or a code."""
        language = self.trial.curriculum.language_of(text)
        return [language.lower(word.text) for word in language.words(text)]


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


def held_out(rows: Rows, most: int, seed: int, once: bool) -> Iterator[tuple[Rows, Rows, Rows]]:
    """Rows that train, choose and prove. Few rows are cross-validated, unless the model is trained only `once`."""
    # A class's only text must stay in training.
    groups = _interleaved(own for own in copies_by_class(rows, seed) if own[1:])
    if once or len(groups) > as_many_as(FEW_ROWS, rows):
        folds = [groups[: min(2 * most, len(groups) // 4)]]
    else:
        folds = [groups[fold * len(groups) // FOLDS : (fold + 1) * len(groups) // FOLDS] for fold in range(FOLDS)]
        folds = folds[:: 1 if len(groups) <= FEW_ROWS / 2 else 2]
    for fold in folds:
        left_out = {id(row) for group in fold for row in group}
        yield [row for row in rows if id(row) not in left_out], *_halves(fold, max(1, most // len(folds)), seed)


def _halves(groups: Sequence[Rows], most: int, seed: int) -> tuple[Rows, Rows]:
    """Copies of a text are no further evidence, so each text is judged once. Each half has its share of each class."""
    rows = sorted((group[0] for group in groups), key=lambda row: str(row.label))
    return sample(rows[::2], most, seed), sample(rows[1::2], most, seed)


def _interleaved(classes: Iterable[list[Rows]]) -> list[Rows]:
    """The groups of all classes, in an order of which any stretch has its share of each."""
    placed = [((place + 0.5) / len(groups), group) for groups in classes for place, group in enumerate(groups)]
    return [group for _, group in sorted(placed, key=itemgetter(0))]


def _thinned(rows: Rows, seed: int) -> Rows:
    """A sample in which every class keeps its share, and at least a few rows. Few rows stay as they are."""
    if len(rows) <= (most := as_many_as(SCREENING_ROWS, rows)):
        return rows
    by_class = defaultdict(list)
    for row in rows:
        by_class[row.label].append(row)
    share = most / len(rows)
    return [row for own in by_class.values() for row in sample(own, max(FOLDS, round(share * len(own))), seed)]


def held_out_spellings(kind: Variation, language: Language) -> Variation | None:
    """Every third variant of a kind that spells words otherwise. No remedy trains on these."""
    own = kind.in_language(language) if kind.name in SPELLING else None
    return own.only(own.variants[2::3]) if own and own.variants[2:] else None


def _load(request: TrainingRequest, rows: Dataset) -> Classifier:
    model = load_classifier(request.model, request.model_options, rows)
    return model if request.goal.threshold is None else model.with_thresholds(rows.multi_label)


def _training_in(candidate: Candidate) -> Candidate:
    return tuple(name for name in candidate if name != REMARKS and not name.startswith(SHIELD))


def _right(answers: Answers, data: Dataset) -> Right:
    pairs = zip(answers(data.inputs), data.examples, strict=True)
    return {row.id: answer is not None and set(answer) == set(row.several) for answer, row in pairs}


def _readable(data: Dataset) -> Dataset:
    """The rows that a shield would take."""
    return data.having(
        row for row in data.examples if not (row.fault or Repairer.refusal(row.text + (row.other or "")))
    )
