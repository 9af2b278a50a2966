"""The functions that train: `train` and `harden`."""

from pathlib import Path
from typing import Annotated, Any

from feint.errors import needs_extra
from feint.options import catalogue as option
from feint.options.catalogue import (
    DataOptions,
    GoalOptions,
    MethodOptions,
    ModelOptions,
    ShieldOptions,
    TrainingOptions,
)
from feint.options.declaring import Arguments, Option, only, public, without
from feint.registry import TRAINERS
from feint.reports import publish_training
from feint.tasks.task import read_dev, read_task

New = Annotated[
    Any, Option("cnn, lstm, bidaf or selector for a new model, or a Hugging Face name or a folder.", positional=True)
]
Trainable = Annotated[
    Any, Option("A model's folder, a Hugging Face name, a scikit-learn model, or cnn or lstm.", positional=True)
]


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
