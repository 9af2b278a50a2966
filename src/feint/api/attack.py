"""`feint.attack`."""

from dataclasses import replace

from feint.api import options, plans
from feint.api.aims import Aiming, class_named
from feint.api.attacks import AttackOptions, query_budget, reader_attack, warmed_up
from feint.api.classifiers import Loading, Model
from feint.api.report import Report
from feint.api.running import Running
from feint.api.tasks import CLASSIFIERS, READERS, Defence, match_classifier, may_abstain, read_data, sampled
from feint.data.examples import Data
from feint.data.questions import Questions
from feint.errors import FeintError
from feint.models.devices import pick_device
from feint.models.protocols import Trainable
from feint.runs.gate import Gate
from feint.storage import PathLike


def attack(
    model: Model,
    data: Data,
    *,
    attack: str | None = None,
    out: PathLike | None = None,
    limit: int | None = None,
    seed: int = 0,
    search: str | None = None,
    gradients: bool = False,
    max_queries: int | None = None,
    max_change: float | None = None,
    asides: PathLike | None = None,
    lexicon: PathLike | None = None,
    protect: options.Names | None = None,
    only_label: object = None,
    target: object = None,
    threshold: options.PerLabel | None = None,
    field: str | None = None,
    tries: int | None = None,
    distractors: int | None = None,
    shield: bool = False,
    selector: PathLike | None = None,
    keep: int | None = None,
    confidence: float | None = None,
    abstain: bool | None = None,
    min_robust_accuracy: float | None = None,
    min_recall: options.PerLabel | None = None,
    min_f1: float | None = None,
    labels: options.Names | None = None,
    text_column: str | None = None,
    label_column: str | None = None,
    encoding: str | None = None,
    device: str = "auto",
    backend: str = "auto",
    allow_pickle: bool = False,
    workers: int | None = None,
    ray_address: str | None = None,
) -> Report:
    """Search for small changes that fool the model.

    With `out`, results go to that folder as they come, and the same call resumes the run; `{id}`
    in its name stands for a fingerprint of the job. Without it, `Report.save` keeps them. With a
    `min_` option, `report.gate` says whether the model passed.

    >>> report = feint.attack(predict, "reviews.csv", labels=["neg", "pos"])
    >>> report.robust_accuracy
    """
    options.require_positive(limit=limit, max_queries=max_queries)
    running, gate = Running(model, out, workers, ray_address), _gate(attack, min_robust_accuracy, min_recall, min_f1)
    examples = read_data(data, text_column, label_column, encoding)
    shape = AttackOptions(search, gradients, max_change, asides, lexicon, protect)
    aiming, defence = Aiming(only_label, target, threshold), Defence(shield, selector, keep, confidence)
    if isinstance(examples, Questions):
        foreign = {
            "labels": labels,
            "field": field,
            "min_recall": min_recall,
            "backend": backend not in ("auto", "torch"),
        }
        options.require_unset(READERS, **vars(shape), **vars(aiming), **foreign)
        distractor = reader_attack(attack, tries, distractors)
        abstain = may_abstain(examples, abstain)
        reader = defence.around(model, abstain, device)
        plan = plans.reading(reader, sampled(examples, limit, seed), abstain, pick_device(device).type == "cuda")
        return running.run(plan, distractor, query_budget(distractor, max_queries), seed, gate)

    foreign = {"abstain": abstain, "tries": tries, "distractors": distractors, "min_f1": min_f1}
    options.require_unset(CLASSIFIERS, **vars(defence), **foreign)
    name = attack or options.ATTACK
    shape.check(name)
    if name == "standard" and backend not in ("auto", "torch"):
        raise FeintError(f"--backend {backend}: `standard` always runs at the model's own precision")
    classifier = Loading(labels, device, allow_pickle).classifier(model, examples)
    if gradients and not isinstance(classifier, Trainable):
        raise FeintError(
            f"--gradients: {classifier.name} has none; they come from Hugging Face models and Feint's nets"
        )
    matched = match_classifier(classifier, examples.editing(field), limit, seed, aiming)
    recall = {class_named("min_recall", k, classifier, matched.label_mapping): v for k, v in gate.min_recall.items()}
    if getattr(matched.model, "multi_label", False) and any([label] != matched.aim.watched for label in recall):
        raise FeintError("--min-recall: on a multi-label model, gate one label a run, and name it in --only-label too")
    # `auto` goes by timings, and neither a published figure nor a gate may depend on those.
    plan = plans.classification(matched, "torch" if backend == "auto" and (gate or name == "standard") else backend)
    chosen = warmed_up(shape.build(name, device))
    return running.run(plan, chosen, query_budget(chosen, max_queries), seed, replace(gate, min_recall=recall))


def _gate(attack: str | None, accuracy: float | None, recall: options.PerLabel | None, f1: float | None) -> Gate:
    least = options.per_label("min_recall", recall) if recall is not None else {}
    if None in least:
        raise FeintError(f"--min-recall {recall}: name the class too, as in spam=0.9")
    for value in least.values():
        options.require_share(min_recall=value)
    options.require_share(min_robust_accuracy=accuracy)
    if f1 is not None and not (f1 == 0 or 1 < f1 <= 100):
        raise FeintError(f"--min-f1 {f1:g}: F1 runs from 0 to 100, so write 80 and not 0.8")
    gate = Gate(accuracy, {str(label): value for label, value in least.items()}, f1)
    if gate:
        options.require_explicit(attack)
    return gate
