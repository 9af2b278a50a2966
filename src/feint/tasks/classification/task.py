"""Classification, as the rest of Feint sees it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

from feint.attacks.engine.records import Record
from feint.attacks.engine.referee import seeded_rng
from feint.attacks.protocols import Attack, LabelledText, Target
from feint.data.examples import Dataset, Example
from feint.data.splits import sample
from feint.errors import FeintError
from feint.models.loading import is_refittable, load_classifier, single_label
from feint.models.protocols import Trainable
from feint.options.checks import refuse
from feint.options.groups import GateOptions, MatchOptions, Options
from feint.tasks.base import Evaluation, Rewritable, Row, Setup, Task, as_texts
from feint.tasks.classification.evaluation import ClassifierEvaluation, evaluate_classifier
from feint.tasks.classification.setup import ClassificationJob, matched
from feint.tasks.classification.summary import ClassifierSummariser
from feint.tasks.manifest import Manifest
from feint.text.edits import Edits, apply


class Classification(Task):
    name = "classification"
    subject = "classifiers"
    foreign_options = (
        "selector",
        "keep",
        "confidence",
        "abstain",
        "vote",
        "prune",
        MatchOptions,
        "prompt",
        "tries",
        "distractors",
        "min_f1",
        "size",
        "kind",
        "base",
        "word_match",
    )
    job_type = ClassificationJob
    summariser = ClassifierSummariser
    evaluation_type = ClassifierEvaluation
    report = "classification"
    default_attack = "natural"
    default_augmentation = "synonym"
    data: Dataset

    @classmethod
    def sample(cls) -> Self:
        return cls(Dataset("sample", [Example("1", "The parcel arrived quickly.", "pos")]), Options())

    @classmethod
    def replaying(
        cls,
        source: str,
        failures: Sequence[Record],
        manifest: Manifest[ClassificationJob],
        model: Any,
        options: Options,
    ) -> Setup:
        """The rows go back to the data's own label names, since the new model may name its classes otherwise."""
        job, mapping = manifest.job, manifest.label_mapping or {}
        in_data = {name: name for name in job.labels} | {name: label for label, name in mapping.items()}
        examples = []
        for record in failures:
            labels = tuple(in_data[name] for name in cls.summariser.classes_of(record))
            other_text = next(iter(record.inputs.values()), None)
            example = Example(record.id, record.original, ", ".join(labels), f"id {record.id}")
            examples.append(replace(example, several=labels, other=other_text))
        data = Dataset(
            source,
            examples,
            fields=tuple(job.fields),
            side=job.fields.index(job.field),
            several_at=next((example.place for example in examples if example.several[1:]), None),
            numbers={in_data[name]: index for index, name in enumerate(job.labels)},
        )
        options = replace(
            cls(data, options).options,
            only_label=[in_data[name] for name in job.watched] or None,
            target=job.target and in_data[job.target],
            threshold=job.thresholds and {in_data[name]: value for name, value in job.thresholds.items()},
        )
        # The failures may lack some classes, which a model that returns bare labels needs to be told of.
        every_class = data.having(Example("", "", in_data[name]) for name in job.labels)
        return matched(load_classifier(model, options, every_class), data, options, mapping)

    def build_attack(self, wanted: object) -> Attack:
        """The attack is shown every row, also those that `--only-label` and `--limit` leave out."""
        attack = super().build_attack(wanted)
        rows = (row for row in self.data.editing(self.options.field).examples if not row.fault)
        attack.read_rows(LabelledText(row.text, (row.several or (row.label,)) if row.label else ()) for row in rows)
        return attack

    def prepare(self, model: Any, attack: Attack) -> Setup:
        options = self.options
        if attack.fixed_budget and options.backend not in ("auto", "torch"):
            raise FeintError(f"--backend {options.backend}: `standard` always runs at the model's own precision")
        if options.given("shield", "watch", "vocabulary"):
            refuse(options.given("gradients"), "a shielded model, whose repairs have none")
        classifier = load_classifier(model, options, self.data)
        if options.gradients and isinstance(classifier, Trainable):
            classifier.require_gradients()
        elif options.gradients:
            raise FeintError(
                f"--gradients: {classifier.name} has none; they come from Hugging Face models and Feint's nets"
            )
        setup = matched(classifier, self.data.editing(options.field), options)
        # `auto` goes by timings, and neither a published figure nor a gate may depend on those.
        must_repeat = options.backend == "auto" and (attack.fixed_budget or options.given(GateOptions))
        setup.backend = classifier.choose_backend("torch" if must_repeat else options.backend, len(setup.ids))
        return setup

    def evaluate(self, model: Any) -> tuple[Evaluation, dict[str, str | None]]:
        self.options.require_all_taken(self.subject)
        if all(example.label is None for example in self.data.examples):
            raise FeintError(f"{self.data.source}: no labels found; name their column with --label-column")
        classifier = single_label(load_classifier(model, self.options, self.data))
        return evaluate_classifier(matched(classifier, self.data, self.options))

    def rewritables(self, attack: Attack) -> Iterator[Rewritable]:
        options = self.options
        data = self.data.having(sample(self.data.examples, options.limit, options.seed)).editing(options.field)
        labels = (example.label for example in data.examples if example.label is not None)
        numbered = all(label.removeprefix("-").isdecimal() for label in labels)
        for example in data.examples:
            target = Target(example.text, len(example.text), seeded_rng(options.seed, example.text, {}))
            yield Rewritable(target, partial(_rewritten_row, data, example, numbered), example.fault)

    @staticmethod
    def call_rewriter(function: Callable[..., Any], target: Target) -> list[str]:
        rewrites = as_texts(function(target.text))
        if len(rewrites) == len(target.text) > 3 and all(len(rewrite) <= 2 for rewrite in rewrites):
            raise FeintError("it returned a rewrite for each character; it is given one text, and not a list of them")
        return rewrites

    def trainer(self, model: Any) -> str:
        if isinstance(model, str) and model in ("selector", "bidaf"):
            raise FeintError(f"{self.data.source}: `feint train {model}` takes questions, and these are labelled texts")
        return "classifier"

    def default_method(self, model: Any) -> str:
        return "refit" if is_refittable(model) else "search"


def _rewritten_row(data: Dataset, example: Example, numbered: bool, edits: Edits) -> Row:
    texts = {**data.other_fields(example), data.field: apply(example.text, edits)}
    row: Row = {"id": example.id, **{name: texts[name] for name in data.fields}}
    if data.several_at:
        row["labels"] = list(example.several)
    elif data.labelled:
        row["label"] = int(example.label) if numbered and example.label else example.label
    return {**row, "original": example.text}
