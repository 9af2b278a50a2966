"""`feint.attack`."""

import time
from collections.abc import Mapping
from dataclasses import replace
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from feint.api import options
from feint.api.attacks import classifier_attack, reader_attack
from feint.api.classifiers import Model
from feint.api.report import SUMMARY, Report
from feint.api.sources import names_an_endpoint
from feint.api.tasks import CLASSIFIERS, READERS, Defence, Matched, match_classifier, may_abstain, read_data, sampled
from feint.attacks.protocols import Attack
from feint.data.examples import Data
from feint.data.questions import Questions
from feint.models.readers import Reader
from feint.models.remote.settings import read_endpoint
from feint.progress import note
from feint.runs.classification import ClassificationTask
from feint.runs.driver import Driver, Task
from feint.runs.estimate import queries_if_robust
from feint.runs.folder import RunFolder
from feint.runs.reading import ReadingTask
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
    lexicon: PathLike | None = None,
    protect: options.Names | None = None,
    only_label: object = None,
    target: object = None,
    tries: int | None = None,
    distractors: int | None = None,
    shield: bool = False,
    selector: PathLike | None = None,
    keep: int | None = None,
    confidence: float | None = None,
    abstain: bool | None = None,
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
    examples = read_data(data, text_column, label_column, encoding)
    defence = Defence(shield, selector, keep, confidence)
    if isinstance(examples, Questions):
        options.require_unset(
            READERS,
            asides=asides,
            lexicon=lexicon,
            protect=protect,
            labels=labels,
            only_label=only_label,
            target=target,
        )
        chosen: Attack = reader_attack(attack, tries, distractors)
        reader = defence.around(model, may_abstain(examples, abstain), device)
        task, job, about = _reading(reader, sampled(examples, limit, seed))
    else:
        options.require_unset(CLASSIFIERS, **vars(defence), abstain=abstain, tries=tries, distractors=distractors)
        chosen = classifier_attack(attack, max_change, asides, lexicon, protect)
        task, job, about = _classification(
            match_classifier(model, examples, labels, device, limit, seed, only_label, target)
        )
    driver = Driver(task, chosen, max_queries, seed)
    if names_an_endpoint(model):
        # Few enough at once that they can finish under the cap, since unfinished rows are paid for again.
        room = read_endpoint(Path(str(model))).max_total_queries // max_queries
        driver = replace(driver, max_jobs=max(1, min(driver.max_jobs, room - 1)))
        note(f"{model}: about {queries_if_robust(driver)} queries for the whole run, and fewer the more it is fooled")
    return _run(driver, {**job, "limit": limit}, {**about, "data": examples.source}, out)


def _classification(matched: Matched) -> tuple[Task, dict[str, Any], dict[str, Any]]:
    """The task, what decides its results, and what else its manifest says."""
    job = {
        "task": "classification",
        "model": matched.model.fingerprint,
        "labels": matched.model.labels,
        "data": matched.data.fingerprint,
        "aimed": matched.target is not None,
        "target": matched.target,
        "texts": digest([(example.id, example.text) for example in matched.data.examples]),
    }
    about = {"model": matched.model.name, "label_mapping": matched.label_mapping, "warnings": matched.warnings}
    return ClassificationTask(matched.model, matched.data, matched.target), job, about


def _reading(reader: Reader, data: Questions) -> tuple[Task, dict[str, Any], dict[str, Any]]:
    job = {"task": "reading", "model": reader.fingerprint, "texts": data.fingerprint}
    unknown = sum(question.answers is None for question in data.questions)
    warning = f"{unknown} question(s) have no gold answers, so the reader's own answers stand in for them"
    return ReadingTask(reader, data.questions), job, {"model": reader.name, "warnings": [warning] if unknown else []}


def _run(driver: Driver, job: Mapping[str, Any], about: Mapping[str, Any], out: PathLike | None) -> Report:
    job = {
        **job,
        "attack": driver.attack.name,
        "attack_options": driver.attack.options,
        "max_queries": driver.max_queries,
        "seed": driver.seed,
    }
    scratch = TemporaryDirectory(prefix="feint-") if out is None else None
    folder = RunFolder(Path(scratch.name)) if scratch else _folder(str(out), f"{driver.attack.name}-{digest(job)[:8]}")
    with folder.appending(job, {**about, "rows": len(driver.task.ids)}) as append:
        started = time.monotonic()
        driver.run(folder, append)
        report = Report(folder.path)
        report._finish(time.monotonic() - started, scratch)
    return report


def _folder(out: str, job_id: str) -> RunFolder:
    """With `{id}`, an unfinished run is resumed and a finished one is made anew beside the last.

    A fingerprint cannot see everything that a function depends on, so old figures are never passed
    off as new ones unless the user names their folder.
    """
    names = (out.replace("{id}", job_id if n == 1 else f"{job_id}-{n}") for n in count(1))
    return RunFolder(Path(next(name for name in names if name == out or not (Path(name) / SUMMARY).exists())))
