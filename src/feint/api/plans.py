"""A run before it starts: the task, what decides its results, and what else its manifest says."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from scipy.special import expit

from feint.api.options import require_choice
from feint.api.tasks import Matched
from feint.data.questions import Questions
from feint.errors import FeintError
from feint.models.devices import device_of
from feint.models.readers import Reader
from feint.models.token_classifier import TokenClassifier
from feint.progress import note
from feint.runs.classification import ClassificationTask
from feint.runs.driver import Task
from feint.runs.reading import ReadingTask
from feint.seeds import digest

BACKENDS = ("auto", "torch", "bf16", "onnx", "int8")
# Below these, an export and a calibration take longer than they save.
AUTO_ROWS, AUTO_WEIGHTS = 100, 5_000_000


@dataclass(frozen=True)
class Plan:
    job: dict[str, Any]
    about: dict[str, Any]
    # From the back end that an earlier start chose, if any: the task, and the back end that it runs on.
    start: Callable[[str | None], tuple[Task, str | None]]
    gpu: bool = False


def classification(matched: Matched, backend: str) -> Plan:
    require_choice("backend", backend, BACKENDS)
    model, data, aim = matched.model, matched.data, matched.aim
    module = getattr(model, "module", None)
    transformer = isinstance(model, TokenClassifier) and module is not None
    if not transformer and backend not in ("auto", "torch"):
        raise FeintError(f"--backend {backend}: is for Hugging Face classifiers, which {model.name} is not")
    if not transformer or (backend == "auto" and _too_small_to_gain(model, len(data.examples))):
        backend = "torch"

    def start(earlier: str | None) -> tuple[Task, str | None]:
        fast = _fast_copy(model, data.inputs, earlier or backend) if transformer else None
        return ClassificationTask(model, data, aim, fast), fast.backend if fast else "torch" if module else None

    bars = aim.thresholds and dict(zip(model.labels, expit(aim.thresholds.bars).round(9).tolist(), strict=True))
    job = {
        "task": "classification",
        "model": model.fingerprint,
        "labels": model.labels,
        "data": data.fingerprint,
        "aimed": aim.target is not None,
        "target": aim.target,
        "thresholds": bars,
        "watched": list(aim.watched),
        "fields": list(data.fields),
        "field": data.field,
        "texts": digest([(example.id, example.text, example.other) for example in data.examples]),
        "backend": backend,
    }
    about: dict[str, Any] = {"model": model.name, "label_mapping": matched.label_mapping, "warnings": matched.warnings}
    about |= {"data": data.source, "labelled": data.labelled}
    return Plan(job, about, start, module is not None and device_of(module).type == "cuda")


def _too_small_to_gain(model: Any, rows: int) -> bool:
    return rows < AUTO_ROWS or sum(weight.numel() for weight in model.module.parameters()) < AUTO_WEIGHTS


def _fast_copy(model: Any, texts: list[Any], backend: str) -> Any:
    if backend == "torch":
        return None
    from feint.models import backends

    fast = backends.fastest_copy(model, texts) if backend == "auto" else backends.checked_copy(model, backend, texts)
    if fast:
        note(f"searching on {fast.backend}; the model itself confirms every success")
    return fast


def reading(reader: Reader, data: Questions, abstain: bool, gpu: bool) -> Plan:
    job = {"task": "reading", "model": reader.fingerprint, "texts": data.fingerprint}
    unknown = sum(question.answers is None for question in data.questions)
    warning = f"{unknown} question(s) have no gold answers, so the reader's own answers stand in for them"
    about = {"model": reader.name, "warnings": [warning] if unknown else [], "data": data.source}
    known = {"labelled": 2 * unknown <= len(data.questions), "abstain": abstain}
    return Plan(job, {**about, **known}, lambda _: (ReadingTask(reader, data.questions), None), gpu)
