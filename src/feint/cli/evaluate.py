"""`feint evaluate`."""

from typing import Annotated

import typer

from feint.cli import options as o
from feint.cli.output import call, show
from feint.reports import terminal


def evaluate(
    model: o.Model,
    data: o.Data,
    predictions: Annotated[str | None, typer.Option(help="Write id → answer to this JSON file.")] = None,
    limit: o.Limit = None,
    seed: o.Seed = 0,
    shield: o.Shield = False,
    selector: o.Selector = None,
    keep: o.Keep = None,
    confidence: o.Confidence = None,
    abstain: o.Abstain = None,
    labels: o.Labels = None,
    text_column: o.TextColumn = None,
    label_column: o.LabelColumn = None,
    encoding: o.Encoding = None,
    device: o.Device = "auto",
    allow_pickle: o.AllowPickle = False,
    as_json: o.Json = False,
) -> None:
    """Score a model on the data as they are."""
    show(call("evaluate", locals()), as_json, terminal.show_evaluation)
