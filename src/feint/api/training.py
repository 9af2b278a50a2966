"""The functions that make a model, or a better one: `train`, `harden` and `fix`."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any

from feint.data.examples import Dataset
from feint.data.outputs import require_not_input
from feint.errors import FeintError, needs_extra
from feint.models.endpoint_settings import metered
from feint.options import catalogue as option
from feint.options.catalogue import (
    DataOptions,
    GoalOptions,
    MethodOptions,
    ModelOptions,
    ShieldOptions,
    TrainingOptions,
)
from feint.options.checks import positive, refuse
from feint.options.declaring import Arguments, Option, only, public, without
from feint.registry import TRAINERS
from feint.reports import publish_training
from feint.reports.comparison import page_of, publish_fix
from feint.storage import PathLike
from feint.tasks.task import read_dev, read_task
from feint.tasks.traffic import messages_in, read_logs

New = Annotated[
    Any, Option("cnn, lstm, bidaf or selector for a new model, or a Hugging Face name or a folder.", positional=True)
]
Trainable = Annotated[
    Any, Option("A model's folder, a Hugging Face name, a scikit-learn model, or cnn or lstm.", positional=True)
]

Rows = PathLike | Iterable[Any]
Train = Annotated[
    Rows, Option("The rows that the model was trained on, in any form that `scan` takes.", positional=True)
]
Out = Annotated[PathLike, Option("The fixed model's folder. The same call resumes an unfinished one.")]
Traffic = Annotated[Rows, Option("Real messages, such as logs. They need no labels, and none is stored.")]
Dev = Annotated[Rows, Option("Rows to judge on: half choose, and half prove. Default: rows held out of the data.")]
Against = Annotated[Any, Option("A scan's folder, or variations, which then get more weight and are judged too.")]
MaxMinutes = Annotated[float, Option("Leave out or shorten the training that would not fit this time.", check=positive)]


@public
def train(
    model: New,
    data: option.Data,
    *,
    out: option.ModelOut,
    dev: option.Dev | None = None,
    training: Annotated[TrainingOptions, without("method check_rows")],
    selection: Annotated[ShieldOptions, only("keep confidence")],
    rows: Annotated[DataOptions, without("no_labels field by")],
    loading: Annotated[ModelOptions, only("labels revision device")],
    arguments: Arguments,
) -> dict[str, Any]:
    """Train a classifier, a reader or a selector.

    Returns:
        The dev figures of the `epoch` that was kept, and the learning curves as `history`. A selector also has its
        `recall`, `accuracy` and `confusion` on the dev questions.

    Example:
        >>> feint.train("cnn", "train.csv", dev="dev.csv", out="models/cnn")["dev_accuracy"]
    """
    from feint.training.job import Processes, TrainingRequest  # Every command imports this module.

    task = read_task(data, rows)
    task.refuse_foreign(training, selection, loading)
    request = TrainingRequest(
        model, task.data, read_dev(dev, task), Path(out), training, loading, rows, shield=selection
    )
    with needs_extra("torch", "`feint train`"):
        trainer = TRAINERS.find(task.trainer(model))
    result = trainer(request)
    return publish_training(request.out, result, arguments) if Processes().is_main else result


@public
def harden(
    model: Trainable,
    data: option.Data,
    *,
    out: option.ModelOut,
    dev: option.Dev | None = None,
    contrast: option.Contrast | None = None,
    how: MethodOptions,
    goal: Annotated[GoalOptions, only("only_label threshold")],
    training: Annotated[TrainingOptions, without("size kind base word_match")],
    rows: Annotated[DataOptions, without("by")],
    loading: Annotated[ModelOptions, only("labels fallback revision device allow_pickle")],
    arguments: Arguments,
    **others: option.Others,
) -> dict[str, Any]:
    """Train a model against attacks.

    An untrained model (`"cnn"`, `"lstm"` or a bare encoder) first gets plain training. A trained one needs no
    labels: without them it is held to its own answers.

    Returns:
        What `train` does, and as `check` the figures of both models under fresh attacks, with a `verdict`. Its
        `outcome` is `hardened`, `narrow`, `unchanged` or `worse`. A model that is worse is saved too, and does not
        pass the `gate`.

    Example:
        >>> feint.harden(pipeline, "train.csv", out="models/pipeline")["check"]["verdict"]
    """
    from feint.training import hardening
    from feint.training.job import Processes, TrainingRequest

    task = read_task(data, rows)
    task.refuse_foreign(how, goal, loading)
    dev_rows, contrast_rows = read_dev(dev, task), read_dev(contrast, task)
    request = TrainingRequest(
        model, task.data, dev_rows, Path(out), training, loading, rows, goal, contrast=contrast_rows
    )
    result = hardening.harden(request, {**how.given(), **how.others})
    return publish_training(request.out, result, arguments) if Processes().is_main else result


@public
def fix(
    model: option.Model,
    data: Train,
    *,
    out: Out,
    traffic: Traffic | None = None,
    dev: Dev | None = None,
    against: Against | None = None,
    max_minutes: MaxMinutes | None = None,
    contrast: option.Contrast | None = None,
    goal: Annotated[GoalOptions, only("threshold")],
    defence: Annotated[ShieldOptions, only("watch")],
    rows: Annotated[DataOptions, without("by")],
    loading: Annotated[ModelOptions, without("pipeline")],
    arguments: Arguments,
) -> dict[str, Any]:
    """Try the remedies that a model allows, keep what helps, and prove it on other rows.

    The folder `out` is the model to deploy, and is never worse than the old one. Its page is written beside it.

    Returns:
        The `outcome` (`fixed` or `unchanged`), the `verdict` in words, the names of the `chosen` remedies, the figures
        of all `candidates`, and the winner's on other rows as `proof`.

    Example:
        >>> feint.fix(pipeline, "train.csv", out="models/fixed")["verdict"]
    """
    from feint.fixing.classifiers import ClassifierTrial  # Every command imports this module, and few need these.
    from feint.fixing.folder import how_to_wrap
    from feint.training.job import Processes, TrainingRequest

    if Processes().count > 1:  # Each would skip what another had scored, and leave that one waiting in its training.
        raise FeintError("`feint fix` runs in one process; start it without `accelerate launch`")
    require_not_input(page_of(Path(out)), [model, data, traffic, dev, contrast])
    task = read_task(data, rows)
    task.refuse_foreign(goal, defence, loading)
    training = TrainingOptions(max_minutes=max_minutes)
    request = TrainingRequest(model, task.data, read_dev(dev, task), Path(out), training, loading, rows, goal, defence)
    with metered() as sent:
        if isinstance(task.data, Dataset):
            columns = DataOptions(text_column=rows.text_column, encoding=rows.encoding, no_labels=True)
            messages = None if traffic is None else messages_in(*read_logs(traffic, replace(columns, field=rows.field)))
            request = replace(request, contrast=read_dev(contrast, task))
            result, examples = ClassifierTrial(request, messages, against).deliver()
        else:
            from feint.fixing.readers import ReaderTrial

            foreign = [name for name in ("traffic", "against", "contrast") if arguments.get(name) is not None]
            refuse(foreign, task.subject)
            result, examples = ReaderTrial(request).deliver()
    if not result["holds_model"]:
        result["how_to_wrap"] = how_to_wrap(Path(out))
    return publish_fix({**result, "usage": asdict(sent) if sent.requests else None}, examples, arguments)
