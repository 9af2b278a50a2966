"""`feint answer`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from feint.cli import options as o
from feint.cli.output import call, show
from feint.reports import terminal


def answer(
    reader: o.Model,
    question: Annotated[str, typer.Option(help="The question.")],
    context: Annotated[list[str], typer.Option(help="A text file, or the passage itself. May be repeated.")],
    shield: o.Shield = False,
    selector: o.Selector = None,
    keep: o.Keep = None,
    confidence: o.Confidence = None,
    abstain: Annotated[bool, typer.Option(help='Allow "no answer".', rich_help_panel=o.QA)] = True,
    encoding: o.Encoding = None,
    device: o.Device = "auto",
    as_json: o.Json = False,
) -> None:
    """Answer one question."""
    arguments = dict(locals())
    # One word is no passage, so it names a file, and a misspelt name is reported instead of being read.
    arguments["context"] = [Path(c) if len(c.split()) == 1 or os.path.isfile(c) else c for c in context]  # noqa: PTH113
    show(call("answer", arguments), as_json, terminal.show_answer)
