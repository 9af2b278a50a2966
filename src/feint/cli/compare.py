"""`feint compare`."""

from typing import Annotated

import typer

from feint.api import options as defaults
from feint.cli import options as o
from feint.cli.output import call, show
from feint.reports import terminal


def compare(
    a: Annotated[str, typer.Argument(help="A run folder, or a model to attack on --data.")],
    b: Annotated[str, typer.Argument(help="Another.")],
    data: Annotated[str | None, typer.Option(help="The examples on which to attack the models.")] = None,
    attack: o.Attack = None,
    out: Annotated[str | None, typer.Option(help="A folder for the runs and a page; lets it resume.")] = None,
    limit: o.Limit = None,
    seed: o.Seed = 0,
    max_queries: o.MaxQueries = defaults.MAX_QUERIES,
    max_change: o.MaxChange = defaults.MAX_CHANGE,
    asides: o.Asides = None,
    lexicon: o.Lexicon = None,
    protect: o.Protect = None,
    only_label: o.OnlyLabel = None,
    target: o.Target = None,
    tries: o.Tries = None,
    distractors: o.Distractors = None,
    labels: o.Labels = None,
    text_column: o.TextColumn = None,
    label_column: o.LabelColumn = None,
    encoding: o.Encoding = None,
    device: o.Device = "auto",
    as_json: o.Json = False,
) -> None:
    """Clean and robust accuracy of two models or two runs, side by side."""
    show({**call("compare", locals()), "out": out}, as_json, terminal.show_comparison)
