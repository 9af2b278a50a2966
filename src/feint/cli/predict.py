"""`feint predict`."""

from typing import Annotated

import typer

from feint.cli import options as o
from feint.cli.output import call, show
from feint.reports import terminal


def predict(
    model: o.Model,
    data: Annotated[str | None, typer.Argument(help="A file of texts.")] = None,
    text: Annotated[list[str] | None, typer.Option(help="A text, instead of a file. May be repeated.")] = None,
    out: Annotated[str | None, typer.Option(help="Write a .jsonl, .json, .csv or .tsv file.")] = None,
    labels: o.Labels = None,
    text_column: o.TextColumn = None,
    encoding: o.Encoding = None,
    device: o.Device = "auto",
    allow_pickle: o.AllowPickle = False,
    as_json: o.Json = False,
) -> None:
    """Label each text."""
    arguments = dict(locals())
    if bool(data) == bool(text):
        raise typer.BadParameter("give either a file or --text")
    arguments["data"] = arguments.pop("text") or data
    rows = call("predict", arguments)
    show({"predictions": rows, "out": out}, as_json, terminal.show_predictions)
