"""`feint harden`."""

from typing import Annotated, Any

import typer

from feint.api.options import CHECK_ROWS
from feint.cli import options as o
from feint.cli.output import call, show
from feint.reports import terminal

LEXICALAT = "LexicalAT"


def _option(help: str, *flag: str, panel: str | None = None) -> Any:
    return typer.Option(*flag, help=help, rich_help_panel=panel)


def harden(
    model: Annotated[
        str, typer.Argument(help="A model folder, a Hugging Face name, a scikit-learn file, cnn or lstm.")
    ],
    data: o.Data,
    out: o.ModelOut,
    dev: o.Dev = None,
    method: Annotated[
        str | None, _option("search (the default), refit, lexicalat, synda, conda or vat; retrain for readers.")
    ] = None,
    against: Annotated[str | None, _option("Some of synonyms,asides,typos,disguises. Default: the first two.")] = None,
    asides: Annotated[str | None, _option("Your own asides, one a line.")] = None,
    strength: Annotated[float | None, _option("Above 1 favours robust accuracy, and below 1 clean accuracy.")] = None,
    anchor: Annotated[
        bool, _option("For a cnn: keep its answers on long texts, at a price in robust accuracy.")
    ] = False,
    rounds: Annotated[int | None, _option("Of refit. Default: 4.")] = None,
    actions: Annotated[
        str | None, _option("Some of keep,hypernym,hyponym,synonym,neighbour. Default: all.", panel=LEXICALAT)
    ] = None,
    warm_up_epochs: Annotated[
        int | None, _option("Epochs in which the generator alone learns. Default: 3.", panel=LEXICALAT)
    ] = None,
    fit_context: Annotated[
        bool, _option("Use replacements that fit the sentence and its grammar.", "--fit-context", panel=LEXICALAT)
    ] = False,
    skip_easy: Annotated[bool, _option("Skip rewrites that teach nothing.", "--skip-easy", panel=LEXICALAT)] = False,
    check_rows: Annotated[int, _option("The most dev rows that are attacked to score the model.")] = CHECK_ROWS,
    epochs: o.Epochs = None,
    patience: o.Patience = None,
    batch_size: o.BatchSize = None,
    learning_rate: o.LearningRate = None,
    precision: o.Precision = "fp32",
    max_minutes: o.MaxMinutes = None,
    vectors: o.Vectors = None,
    limit: o.Limit = None,
    seed: o.Seed = 0,
    labels: o.Labels = None,
    text_column: o.TextColumn = None,
    label_column: o.LabelColumn = None,
    encoding: o.Encoding = None,
    device: o.Device = "auto",
    allow_pickle: o.AllowPickle = False,
    as_json: o.Json = False,
) -> None:
    """Train a model against attacks. Run it again to resume."""
    show(call("harden", locals()), as_json, terminal.show_training)
