"""`feint compare`."""

from typing import Annotated

import typer

from feint.cli import options as o
from feint.cli.output import call, show
from feint.reports import terminal


def compare(
    a: Annotated[str, typer.Argument(help="A run folder, or a model to attack on --data.")],
    b: Annotated[str, typer.Argument(help="Another.")],
    data: Annotated[str | None, typer.Option(help="The examples on which to attack the models.")] = None,
    attack: o.Attack = None,
    out: Annotated[str | None, typer.Option(help="A folder for the runs and a page; lets it resume.")] = None,
    max_drop: o.MaxDrop = None,
    limit: o.Limit = None,
    seed: o.Seed = 0,
    search: o.Search = None,
    gradients: o.Gradients = False,
    max_queries: o.MaxQueries = None,
    max_change: o.MaxChange = None,
    asides: o.Asides = None,
    lexicon: o.Lexicon = None,
    protect: o.Protect = None,
    only_label: o.OnlyLabel = None,
    target: o.Target = None,
    threshold: o.Threshold = None,
    field: o.Field = None,
    tries: o.Tries = None,
    distractors: o.Distractors = None,
    labels: o.Labels = None,
    text_column: o.TextColumn = None,
    label_column: o.LabelColumn = None,
    encoding: o.Encoding = None,
    device: o.Device = "auto",
    backend: o.Backend = "auto",
    allow_pickle: o.AllowPickle = False,
    workers: o.Workers = None,
    ray_address: o.RayAddress = None,
    as_json: o.Json = False,
) -> None:
    """Clean and robust accuracy of two models or two runs, side by side."""
    show({**call("compare", locals()), "out": out}, as_json, terminal.show_comparison)
