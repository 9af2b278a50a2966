"""`feint augment`."""

from typing import Annotated

import typer

from feint.cli import options as o
from feint.cli.output import call, show
from feint.reports import terminal


def augment(
    data: o.Data,
    out: Annotated[str, typer.Option(help="A .jsonl, .json, .csv or .tsv file.")],
    attack: Annotated[str | None, typer.Option(help="As for `feint attack`. Default: synonym.")] = None,
    limit: o.Limit = None,
    seed: o.Seed = 0,
    max_change: o.MaxChange = None,
    asides: o.Asides = None,
    lexicon: o.Lexicon = None,
    protect: o.Protect = None,
    field: o.Field = None,
    distractors: o.Distractors = None,
    text_column: o.TextColumn = None,
    label_column: o.LabelColumn = None,
    encoding: o.Encoding = None,
    as_json: o.Json = False,
) -> None:
    """Write one rewrite of each row, with its label. Needs no model."""
    rows = call("augment", locals())
    changed = sum(list(row.values()).count(row["original"]) == 1 for row in rows)
    show({"examples": len(rows), "changed": changed, "out": out}, as_json, terminal.show_augmentation)
