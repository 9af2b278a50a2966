"""`feint.attack`."""

import time
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from feint.api import options
from feint.api.attacks import classifier_attack
from feint.api.load import Model
from feint.api.report import Report
from feint.api.tasks import match_classifier
from feint.data.examples import Data, read_examples
from feint.runs.classification import ClassificationTask
from feint.runs.driver import Driver
from feint.runs.folder import RunFolder
from feint.seeds import digest
from feint.storage import PathLike


def attack(
    model: Model,
    data: Data,
    *,
    attack: str | None = None,
    out: PathLike | None = None,
    limit: int | None = None,
    seed: int = 0,
    max_queries: int = options.MAX_QUERIES,
    max_change: float = options.MAX_CHANGE,
    asides: PathLike | None = None,
    labels: options.Names | None = None,
    text_column: str | None = None,
    label_column: str | None = None,
    encoding: str | None = None,
    device: str = "auto",
) -> Report:
    """Search for small changes that fool the model.

    With `out`, results go to that folder as they come, and the same call resumes the run; `{id}`
    in its name stands for a fingerprint of the job. Without it, `Report.save` keeps them.

    >>> report = feint.attack(predict, "reviews.csv", labels=["neg", "pos"])
    >>> report.robust_accuracy
    """
    options.require_positive(limit=limit, max_queries=max_queries)
    examples = read_examples(data, text_column, label_column, encoding)
    chosen = classifier_attack(attack or options.ATTACK, max_change, asides)
    matched = match_classifier(model, examples, labels, device, limit, seed)
    job = {
        "task": "classification",
        "model": matched.model.fingerprint,
        "labels": matched.model.labels,
        "data": matched.data.fingerprint,
        "texts": digest([(example.id, example.text) for example in matched.data.examples]),
        "limit": limit,
    }
    about = {
        "model": matched.model.name,
        "data": examples.source,
        "label_mapping": matched.label_mapping,
        "warnings": matched.warnings,
    }
    return _run(Driver(ClassificationTask(matched.model, matched.data), chosen, max_queries, seed), job, about, out)


def _run(driver: Driver, job: Mapping[str, Any], about: Mapping[str, Any], out: PathLike | None) -> Report:
    job = {
        **job,
        "attack": driver.attack.name,
        "attack_options": driver.attack.options,
        "max_queries": driver.max_queries,
        "seed": driver.seed,
    }
    scratch = TemporaryDirectory(prefix="feint-") if out is None else None
    name = scratch.name if scratch else str(out).replace("{id}", f"{driver.attack.name}-{digest(job)[:8]}")
    folder = RunFolder(Path(name))
    with folder.appending(job, {**about, "rows": len(driver.task.ids)}) as append:
        started = time.monotonic()
        driver.run(folder, append)
        report = Report(folder.path)
        report._finish(time.monotonic() - started, scratch)
    return report
