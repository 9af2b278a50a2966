"""`feint train`."""

from typing import Annotated

import typer

from feint.cli import options as o
from feint.cli.output import call, show
from feint.reports import terminal


def train(
    model: Annotated[str, typer.Argument(help="cnn, lstm, bidaf, selector, a Hugging Face name, or a folder.")],
    data: o.Data,
    out: o.ModelOut,
    dev: o.Dev = None,
    epochs: o.Epochs = None,
    patience: o.Patience = None,
    batch_size: o.BatchSize = None,
    learning_rate: o.LearningRate = None,
    precision: o.Precision = "fp32",
    max_minutes: o.MaxMinutes = None,
    vectors: o.Vectors = None,
    size: Annotated[int | None, typer.Option(help="The width of a new bidaf.", rich_help_panel=o.QA)] = None,
    limit: o.Limit = None,
    seed: o.Seed = 0,
    kind: Annotated[str | None, typer.Option(help="cross-encoder (the default) or lstm.", rich_help_panel=o.QA)] = None,
    base: Annotated[str | None, typer.Option(help="The cross-encoder's base model.", rich_help_panel=o.QA)] = None,
    word_match: Annotated[
        bool, typer.Option("--word-match", help="Tell the LSTMs which words match.", rich_help_panel=o.QA)
    ] = False,
    keep: o.Keep = None,
    confidence: o.Confidence = None,
    labels: o.Labels = None,
    text_column: o.TextColumn = None,
    label_column: o.LabelColumn = None,
    encoding: o.Encoding = None,
    device: o.Device = "auto",
    as_json: o.Json = False,
) -> None:
    """Train a model. Run it again to resume."""
    show(call("train", locals()), as_json, terminal.show_training)
