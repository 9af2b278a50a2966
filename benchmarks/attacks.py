"""The attacks on the SST-2 DistilBERT, on a seeded sample of the test rows."""

from argparse import Namespace
from functools import partial

from common import SST2_MODEL, Result, cells_parser, print_table, some_cells, without_paths
from trained import Net

import feint
from feint.attacks.chains import NaturalAttack

ROWS = 500
TITLES = {
    "natural": "`natural`",
    "every-aside": "`natural` with every aside, as in `standard`",
    **{name: f"`{name}`" for name in ("aside", "synonym", "typo", "pwws", "standard", "policy")},
}
SHARES = ("clean_accuracy", "robust_accuracy", "success_rate")


def measure(given: Namespace, name: str) -> Result:
    attack = NaturalAttack(thorough=True) if name == "every-aside" else name
    if name == "policy":
        attack = f"policy:{Net(given.data, given.work, 'sst2', 'cnn').model('lexicalat')}"
    report = feint.attack(SST2_MODEL, given.data / "sst2/test.txt", attack=attack, limit=given.rows, backend="torch")
    return without_paths(report.summary)


def with_interval(run: Result, key: str) -> str:
    return "{:.1f} ({:.1f} to {:.1f})".format(*(100 * value for value in (run[key], *run[f"{key}_interval"])))


def main() -> None:
    arguments = cells_parser(__doc__)
    arguments.add_argument("--rows", type=int, default=ROWS)
    given = arguments.parse_args()
    cells = {f"{name}-{given.rows}-rows": partial(measure, given, name) for name in TITLES}
    found = some_cells(given.results / "attacks", cells, given.cells)
    print_table(
        ["Attack", "Rows", "Clean", "Robust", "Success rate", "Queries", "Words changed"],
        (
            [
                title,
                run["examples"],
                *(with_interval(run, key) for key in SHARES),
                run["mean_queries"],
                f"{run['words_changed'] or 0:.0%}",
            ]
            for name, title in zip(cells, TITLES.values(), strict=True)
            if (run := found.get(name))
        ),
        "attacks" if given.rows == ROWS else None,
    )


if __name__ == "__main__":
    main()
