"""`feint attack`."""

from typing import Annotated

import typer

from feint.api import options as defaults
from feint.cli import options as o
from feint.cli.output import call, show
from feint.reports import terminal


def attack(
    model: o.Model,
    data: o.Data,
    attack: o.Attack = None,
    out: Annotated[str, typer.Option(help="The run folder; {id} stands for a fingerprint of the job.")] = "runs/{id}",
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
    as_json: o.Json = False,
) -> None:
    """Search for small changes that fool a model. Run it again to resume."""
    report = call("attack", locals())
    show({**report.summary, "out": str(report.folder)}, as_json, terminal.show_attack)
