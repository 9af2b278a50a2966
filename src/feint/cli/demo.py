"""`feint demo`."""

from typing import Annotated

import typer

from feint.api import options as defaults
from feint.cli import options as o
from feint.cli.output import call, show
from feint.reports import terminal


def demo(
    out: Annotated[str, typer.Option(help="The folder for all that it writes.")] = defaults.DEMO_FOLDER,
    model: Annotated[str, typer.Option(help="A sentiment classifier.")] = defaults.DEMO_MODEL,
    reader: Annotated[str, typer.Option(help="A question-answering model.")] = defaults.DEMO_READER,
    device: o.Device = "auto",
    as_json: o.Json = False,
) -> None:
    """Attack, harden and compare a classifier, then shield a reader, on a built-in sample."""
    show(call("demo", locals()), as_json, terminal.show_demo)
