"""The `feint` program. Exit status: 0 done, 1 a gate failed, 2 bad input, 3 a fault in Feint, 130 interrupted."""

import io
import sys
import traceback

import typer

from feint.cli.answer import answer
from feint.cli.attack import attack
from feint.cli.augment import augment
from feint.cli.compare import compare
from feint.cli.demo import demo
from feint.cli.evaluate import evaluate
from feint.cli.harden import harden
from feint.cli.predict import predict
from feint.cli.replay import replay
from feint.cli.train import train
from feint.errors import FeintError

app = typer.Typer(
    help="Find where a text model breaks, then fix it: attack, measure, harden.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (attack, harden, compare, replay, train, evaluate, predict, answer, augment, demo):
    app.command()(command)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a text that the terminal cannot show must not end the run
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="feint")
    except (FeintError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except Exception:  # Python's own status for this is 1, which a pipeline would take for a gate's verdict
        traceback.print_exc()
        sys.exit(3)
