"""`feint replay`."""

from typing import Annotated

import typer

from feint.cli import options as o
from feint.cli.output import call, show
from feint.reports import terminal


def replay(
    run: Annotated[str, typer.Argument(help="The folder of an earlier attack.")],
    model: o.Model,
    out: o.RunOut = "runs/{id}",
    min_robust_accuracy: o.MinRobustAccuracy = None,
    shield: o.Shield = False,
    selector: o.Selector = None,
    keep: o.Keep = None,
    confidence: o.Confidence = None,
    abstain: o.Abstain = None,
    labels: o.Labels = None,
    device: o.Device = "auto",
    allow_pickle: o.AllowPickle = False,
    as_json: o.Json = False,
) -> None:
    """Try a run's saved failures on another model."""
    report = call("replay", locals())
    show({**report.summary, "out": str(report.folder)}, as_json, terminal.show_attack)
