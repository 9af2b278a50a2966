"""`feint harden`."""

from typing import Annotated

import typer

from feint.cli import options as o
from feint.cli.output import call, show
from feint.reports import terminal


def harden(
    model: Annotated[str, typer.Argument(help="A model folder, a Hugging Face name, or cnn or lstm.")],
    data: o.Data,
    out: o.ModelOut,
    dev: o.Dev = None,
    method: Annotated[str | None, typer.Option(help="lexicalat for classifiers, retrain for readers.")] = None,
    actions: Annotated[
        str | None, typer.Option(help="Some of keep,hypernym,hyponym,synonym,neighbour. Default: all.")
    ] = None,
    warm_up_epochs: Annotated[
        int | None, typer.Option(help="Epochs in which the generator alone learns. Default: 3.")
    ] = None,
    epochs: o.Epochs = None,
    patience: o.Patience = None,
    batch_size: o.BatchSize = None,
    learning_rate: o.LearningRate = None,
    precision: o.Precision = "fp32",
    limit: o.Limit = None,
    seed: o.Seed = 0,
    labels: o.Labels = None,
    text_column: o.TextColumn = None,
    label_column: o.LabelColumn = None,
    encoding: o.Encoding = None,
    device: o.Device = "auto",
    as_json: o.Json = False,
) -> None:
    """Train a model against attacks. Run it again to resume."""
    show(call("harden", locals()), as_json, terminal.show_training)
