"""A classifier's shield, fitted to the user's rows: `--shield`, `--watch` and `--vocabulary`.

The shield itself reads no data. Here the rows become word counts and, for one model, penalties. Only those are saved.
Its dictionaries are slow to import, so they are imported where they are first needed.
"""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import msgspec
import numpy as np
import scipy

from feint.attacks.goals import Thresholds
from feint.data.examples import Dataset, read_examples
from feint.data.labels import match_to, named_classes
from feint.data.splits import sample
from feint.errors import FeintError
from feint.languages.detection import Languages
from feint.models.protocols import Classifier
from feint.options import catalogue as option
from feint.options.catalogue import DataOptions, ShieldOptions
from feint.options.checks import refuse
from feint.progress import note, warn
from feint.registry import SELECTORS
from feint.shields import folder as saved
from feint.shields.text.classifier import SPARING, THOROUGH, Fitted, Scores, ShieldedClassifier, Watch, Watcher
from feint.shields.text.kinds import Choice
from feint.shields.text.templates import template_digests
from feint.storage import FORMAT, write_json, write_text

if TYPE_CHECKING:
    from feint.shields.text.repairs import Repairer

MOST_ROWS = 20_000
FEWEST_ROWS_WITH_A_WORD = 3  # A rarer word may be somebody's name or password.
# A list that the user wrote out has no labels, and either a few entries or only terms of a few words.
FEW_ENTRIES, LONGEST_TERM = 10, 3
FEWEST_HARMLESS = 20  # So many rows give a threshold at all.
PROBES, WORDS_IN_A_PROBE = 8, 30
SAME_LOGIT = 0.02  # Another device or batch moves a model's logits by less than this.


@dataclass(frozen=True)
class Vocabulary:
    """The user's own texts, whose words are rightly spelt and whose labels show what is harmless."""

    counts: dict[str, int] = field(default_factory=dict)
    rows: Dataset | None = None  # A sample of the rows, if they have labels.
    templates: list[str] = field(default_factory=list)  # The digests of the lines that recur in them.
    languages: Languages = field(default_factory=Languages)  # Those that the user named, or else those of the rows.


@dataclass
class TextShield:
    """The settings of a classifier's shield, and what it has learnt of the model that it last wrapped."""

    watch: object = None  # The label or labels as the user named them.
    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    threshold: float | None = None  # The probability from which a watched label is on, if that is not the top one.
    thorough: bool | None = None  # None leaves it to the kind of model.
    fitted: Fitted | None = None
    choice: Choice = field(default_factory=Choice)

    @classmethod
    def of(cls, stored: saved.Stored, folder: Path) -> Self:
        words = stored.vocabulary
        vocabulary = Vocabulary(words.counts, words.rows, words.templates, stored.read_languages(folder))
        return cls(stored.watch, vocabulary, stored.threshold, stored.thorough, stored.fitted, stored.repairs)

    @classmethod
    def load(cls, folder: Path) -> Self:
        stored = saved.read_description(folder)
        refuse(stored.for_readers(folder).given(), f"classifiers, and {folder} is a reader's shield")
        return cls.of(stored, folder)

    def save(self, folder: Path, labels: object = None, for_readers: ShieldOptions | None = None) -> None:
        """Write `shield.json` into the folder. `labels` are the classes of a model that does not name its own."""
        if self.watch is not None and self.vocabulary.rows is not None and self.fitted is None:
            warn(f"{folder}: holds no thresholds, so its shield scores no windows; wrap the model before saving")
        options, languages = for_readers or ShieldOptions(), self.vocabulary.languages
        settings = {name: getattr(options, name) for name in saved.FOR_READERS}
        if options.selector is not None:
            name = str(options.selector)
            settings["selector"] = name if name in SELECTORS.built_in else saved.SELECTOR_FOLDER
        stored = saved.Stored(
            format=FORMAT,
            feint=sys.modules["feint"].__version__,
            labels=_names(labels),
            watch=_names(self.watch),
            threshold=None if self.threshold is None else float(self.threshold),
            thorough=self.thorough,
            repairs=self.choice,
            languages=[one.code + ".toml" * bool(one.own_pack) for one in languages.all],
            languages_told=languages.is_told,
            fitted=self.fitted,
            others=dict(options.others),
            vocabulary=saved.StoredVocabulary(self.vocabulary.counts, templates=self.vocabulary.templates),
            **settings,
        )
        write_json(folder / saved.DESCRIPTION, msgspec.to_builtins(stored))
        for one in (one for one in languages.all if one.own_pack):
            write_text(folder / f"{one.code}.toml", one.own_pack)

    @cached_property
    def repairer(self) -> "Repairer":
        from feint.shields.text.repairs import Repairer

        own = self.vocabulary
        return Repairer(own.counts, self.watch is not None, self.choice, own.templates, own.languages)

    def wrap(self, model: Classifier, mapping: Mapping[str, str] | None = None) -> ShieldedClassifier:
        """`mapping` leads from the labels of the data at hand, by which `watch` may name a class, to the model's."""
        if isinstance(model, ShieldedClassifier):
            raise FeintError(f"{model.name}: is behind a shield already")
        if self.watch is None:
            return ShieldedClassifier(model, self.repairer, None)
        rows, row_mapping = self._matched_rows(model)
        fitted = self.fitted
        if fitted and not self._was_fitted_to(model.plain, fitted):
            if rows is not None:
                fitted = None
            elif fitted.model_name is None:
                warn("an earlier release saved this shield, so the model that it was calibrated for is unknown")
            else:
                raise FeintError(
                    f"the shield was calibrated for {fitted.model_name}, and {model.name} is another model; "
                    "fit a shield for this one with `feint shield`"
                )
        # Once the rows are gone, only the stored classes say what a label of the data meant.
        names, mapping = (fitted.labels, {}) if fitted else (self.watch, {**row_mapping, **(mapping or {})})
        labels = named_classes("watch", names, model.labels, mapping)
        if not labels or (not model.multi_label and len(set(labels)) == len(model.labels)):
            raise FeintError(f"--watch {self.watch}: name some, but not all, of {', '.join(model.labels):.300}")
        effort = THOROUGH if (fitted.thorough if fitted else self._is_thorough(model)) else SPARING
        watch = Watch(sorted(map(model.labels.index, set(labels))), model.multi_label, effort)
        if rows is not None and fitted is None:
            self.fitted = fitted = self._fit(model, labels, watch, rows)
        return ShieldedClassifier(model, self.repairer, replace(watch, penalties=fitted.penalties) if fitted else watch)

    def _was_fitted_to(self, model: Classifier, fitted: Fitted) -> bool:
        """A fingerprint misses the weights behind a function, and differs between a model and its file. Scores tell."""
        is_endpoint = model.max_total_queries is not None
        if fitted.model == model.fingerprint and (is_endpoint or not (model.steady and fitted.probe)):
            return True
        probe = self._probe(model) if fitted.probe and set(fitted.labels) <= set(model.labels) else None
        if probe is None or fitted.probe is None or np.shape(probe) != np.shape(fitted.probe):
            return False
        return np.allclose(probe, fitted.probe, rtol=SAME_LOGIT, atol=SAME_LOGIT)

    def _probe(self, model: Classifier) -> list[list[float]] | None:
        """The model's logits for strings of the commonest words, or None if it takes no such texts."""
        words = [word for word, _ in Counter(self.vocabulary.counts).most_common(PROBES * WORDS_IN_A_PROBE)]
        try:
            logits = model.logits([" ".join(words[start::PROBES]) or "the" for start in range(PROBES)])
        except Exception:  # The user's model may read only pairs.
            return None
        return logits.round(4).tolist() if np.isfinite(logits).all() else None

    def _is_thorough(self, model: Classifier) -> bool:
        """Unless the user says otherwise, only a transformer and an endpoint are spared the many readings."""
        if self.thorough is not None:
            return self.thorough
        return model.fast or (model.window is None and model.max_total_queries is None)

    def _matched_rows(self, model: Classifier) -> tuple[Dataset | None, dict[str, str]]:
        """The vocabulary's labelled rows under the model's class names, and the mapping that leads there."""
        rows = self.vocabulary.rows
        if rows is None:
            return None, {}
        try:
            return match_to(model, rows)
        except FeintError as error:
            warn(f"--vocabulary: only its words are used, so the shield scores no windows. {error}")
            return None, {}

    def _fit(self, model: Classifier, labels: list[str], watch: Watch, rows: Dataset) -> Fitted | None:
        refusal = self.repairer.refusal
        usable = [row for row in rows.examples if not (refusal(row.text) or refusal(row.other or ""))]
        labelled = [row for row in usable if row.label is not None or row.no_class_applies]
        harmless = rows.having(row for row in labelled if set(labels).isdisjoint(row.several)).inputs
        flagged = rows.having(row for row in labelled if not set(labels).isdisjoint(row.several)).inputs
        if len(harmless) < FEWEST_HARMLESS:
            warn(
                f"--vocabulary: {rows.source} has {len(harmless)} row(s) without a watched label, "
                f"and the shield scores windows only with {FEWEST_HARMLESS} or more"
            )
            return None
        note(f"shield: setting its thresholds on {rows.source}")
        stored_cut = min(model.thresholds[index] for index in watch.indices) if model.thresholds else 0.0
        cut = stored_cut if self.threshold is None else float(scipy.special.logit(self.threshold))
        penalties = Watcher(Scores(model), self.repairer, watch).calibrate(harmless, flagged, cut)
        thorough = watch.effort is THOROUGH
        return Fitted(model.plain.fingerprint, labels, thorough, penalties, model.name, self._probe(model.plain))


def shielded(
    model: Classifier,
    options: ShieldOptions,
    columns: DataOptions,
    mapping: Mapping[str, str] | None = None,
    thresholds: Thresholds | None = None,
) -> Classifier:
    """The model, behind a shield if the options ask for one. `mapping` leads from the data's labels to the model's."""
    if (ready := saved.ready_shield(options)) is not None:
        return (TextShield.load(ready) if isinstance(ready, Path) else ready.text_shield).wrap(model, mapping)
    if not options.given("shield", *saved.FOR_CLASSIFIERS):
        return model
    choice = Choice.of(options.shield_skip, options.shield_also, options.shield_protect)
    columns = replace(columns, language=options.language or columns.language)
    shield = TextShield(options.watch, read_vocabulary(options.vocabulary, columns, choice), choice=choice)
    if thresholds and options.watch is not None:
        # False alarms are counted at the threshold at which the run counts a label as on.
        watched = named_classes("watch", options.watch, model.labels, mapping or {})
        shield.threshold = min(
            (float(scipy.special.expit(thresholds.log_odds[model.labels.index(label)])) for label in watched),
            default=None,
        )
    return shield.wrap(model, mapping)


def read_vocabulary(source: Any, options: DataOptions, choice: Choice | None = None) -> Vocabulary:
    """The vocabulary of a file, or of rows or words. Templates are learnt only if the `choice` asks for them."""
    if source is not None:
        return vocabulary_of(_read(source, options), choice, may_be_a_list=True, language=options.language)
    if choice and "template" in choice.also:
        raise FeintError("the repair `template` needs --vocabulary: texts in which the recurring lines are found")
    return Vocabulary(languages=Languages() if options.language is None else Languages.of([], options.language))


def vocabulary_of(
    data: Dataset, choice: Choice | None = None, may_be_a_list: bool = False, language: option.Language | None = None
) -> Vocabulary:
    """The vocabulary of rows that are read. Only a list that the user wrote out keeps its rare words."""
    usable = [example for example in data.examples if not example.fault]
    texts = [f"{row.text} {row.other or ''}" for row in usable]
    if not any(letter.isalpha() for text in texts for letter in text):
        raise FeintError(f"--vocabulary: {data.source} holds no words")
    labelled = [row for row in usable if row.label is not None or row.no_class_applies] if data.labelled else []
    is_list = may_be_a_list and not labelled and (len(texts) <= FEW_ENTRIES or all(map(_is_term, texts)))
    rows = replace(data, examples=sample(labelled, MOST_ROWS, 0)) if labelled else None
    templates = template_digests(texts) if choice and "template" in choice.also else []
    # A few entries, or a list of terms, say little about the language of the texts to come.
    is_telling = language is not None or not (is_list or len(texts) <= FEW_ENTRIES)
    languages = Languages.of(texts, language) if is_telling else Languages()
    return Vocabulary(_word_counts(texts, is_list, languages), rows, templates, languages)


def _read(source: Any, options: DataOptions) -> Dataset:
    """The options that name columns are for the command's own data. They apply here too, where they fit."""
    source = list(source) if isinstance(source, Iterator | Set) else source
    named = DataOptions(text_column=options.text_column, label_column=options.label_column, encoding=options.encoding)
    try:
        return read_examples(source, named)
    except FeintError:
        if options.text_column is None and options.label_column is None:
            raise
        return read_examples(source, DataOptions(encoding=options.encoding))


def _word_counts(texts: Sequence[str], is_list: bool, languages: Languages) -> dict[str, int]:
    """How often each word occurs, without those that may be private: rare ones, addresses, and any with a digit."""
    from feint.shields.text.repairs import words_of

    counts: Counter[str] = Counter()
    rows_with: Counter[str] = Counter()
    for text in texts:
        language = languages.all[0] if len(languages.all) == 1 else languages.of_text(text)
        words = words_of(text, language, keeps_all=is_list and _is_term(text))
        counts.update(words)
        rows_with.update(set(words))
    return {word: counts[word] for word in sorted(counts) if is_list or rows_with[word] >= FEWEST_ROWS_WITH_A_WORD}


def _names(names: object) -> list[str] | str | None:
    if names is None or isinstance(names, str):
        return names
    return [str(name) for name in names] if isinstance(names, Iterable) else str(names)


def _is_term(text: str) -> bool:
    return len(text.split(maxsplit=LONGEST_TERM)) <= LONGEST_TERM
