"""What `feint fix` gains and costs for a MASSIVE router in each language, on rows that it never saw.

    python benchmarks/fix_languages.py DATA
    python benchmarks/fix_languages.py DATA --cells de ja --split dev --rows 3000     # for choosing settings

The router is TF-IDF with a logistic regression. `fix` gets its training rows and no option.
"""

import random
from argparse import Namespace
from functools import partial

import numpy as np
from common import Result, arrow, cells_parser, print_table, some_cells
from fix import Rows, change, fitted, fixed, right, rows_of
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from feint.attacks.names import BROAD, find_variations
from feint.attacks.protocols import Variation
from feint.fixing.classifiers import held_out_spellings
from feint.languages.language import language
from feint.text.edits import apply
from feint.training.curriculum import Curriculum

WORDS, CHARACTERS = {"ngram_range": (1, 2)}, {"analyzer": "char_wb", "ngram_range": (1, 3)}
ROUTERS = dict.fromkeys(("de", "es", "fr", "ru"), WORDS) | dict.fromkeys(("ja", "zh"), CHARACTERS)
ROUTERS |= {"hi": WORDS, "ar": WORDS}  # These two have no pack.


def flips(models: list[object], was_right: list[np.ndarray], rows: Rows, kind: Variation) -> Result:
    """For each model, how many right answers one seeded draw changed the text of, and how many it turned wrong."""
    rng = random.Random(1)
    ways = [kind.draw(text, rng) for text, _ in rows]
    varied = [(apply(text, way.edits), label) for (text, label), way in zip(rows, ways, strict=True) if way]
    tried = [own[[bool(way) for way in ways]] for own in was_right]
    wrong = [~right(model, varied)[own] if varied else own for model, own in zip(models, tried, strict=True)]
    return {"rows": [len(own) for own in wrong], "flips": [int(own.sum()) for own in wrong]}


def measure(given: Namespace, code: str) -> Result:
    train = rows_of(given.data / f"languages/massive-{code}-train.jsonl.gz", given.rows)
    test = rows_of(given.data / f"languages/massive-{code}-{given.split}.jsonl.gz", given.rows)
    # Newton's method reaches the default solver's optimum several times sooner.
    regression = LogisticRegression(C=10, solver="newton-cg")
    old = fitted(
        make_pipeline(TfidfVectorizer(sublinear_tf=True, dtype=np.float32, **ROUTERS[code]), regression), train
    )
    new, result = fixed(given, f"language-{code}", old, train)
    was_right = [right(model, test) for model in (old, new)]
    curriculum = Curriculum(BROAD).read_texts([text for text, _ in train[:500]])
    spellings = filter(None, (held_out_spellings(kind, language(code)) for kind in find_variations(BROAD)))
    groups = {"remarks": curriculum.held_out, "spellings": spellings, "trained": curriculum.styles.kinds}
    for name, kinds in groups.items():
        result[name] = {kind.name: flips([old, new], was_right, test, kind) for kind in kinds}
    return result | {"clean": change(*was_right)}


def fewer(*groups: Result) -> str:
    """The flips in a hundred draws before and after, and their relative change."""
    figures = [figure for group in groups for figure in group.values()]
    flipped, rows = (np.sum([figure[key] for figure in figures], axis=0) for key in ("flips", "rows"))
    if not figures or not flipped[0]:
        return ""
    before, after = flipped / rows
    return f"{arrow(before, after)} ({after / before - 1:+.0%})"


def main() -> None:
    arguments = cells_parser(__doc__)
    arguments.add_argument("--split", default="test", choices=["dev", "test"])
    arguments.add_argument("--rows", type=int, help="train on, and judge, at most so many rows")
    given = arguments.parse_args()
    is_whole = given.split == "test" and given.rows is None
    folder = given.results / "fix_languages" if is_whole else given.work / f"fix_languages-{given.split}-{given.rows}"
    done = some_cells(folder, {code: partial(measure, given, code) for code in ROUTERS}, given.cells)
    rows = [
        [
            language(code).name,
            ", ".join(one["chosen"]) or "nothing",
            arrow(one["clean"]["before"], one["clean"]["after"]),
            fewer(one["remarks"], one["spellings"]),
            *(fewer(one[name]) for name in ("remarks", "spellings", "trained")),
            f"{one['processor_seconds']:.0f}",
        ]
        for code, one in done.items()
    ]
    headings = ["Language", "What `fix` chose", "Accuracy", "Flips by held-out variations", "By remarks"]
    headings += ["By spellings", "By kinds that it may train on", "Seconds"]
    print_table(headings, rows, "languages-fix" if is_whole else None)


if __name__ == "__main__":
    main()
