"""`feint train`."""

from typing import Annotated

import typer

from feint.cli import options as o
from feint.cli.output import call, show
from feint.reports import terminal


def train(
    model: Annotated[str, typer.Argument(help="cnn, lstm, or a Hugging Face name or folder.")],
    data: o.Data,
    out: o.ModelOut,
    dev: o.Dev = None,
    epochs: o.Epochs = None,
    patience: o.Patience = None,
    batch_size: o.BatchSize = None,
    learning_rate: o.LearningRate = None,
    seed: o.Seed = 0,
    labels: o.Labels = None,
    text_column: o.TextColumn = None,
    label_column: o.LabelColumn = None,
    encoding: o.Encoding = None,
    device: o.Device = "auto",
    as_json: o.Json = False,
) -> None:
    """Train a model. Run it again to resume."""
    show(call("train", locals()), as_json, terminal.show_training)
