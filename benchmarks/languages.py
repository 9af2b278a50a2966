"""A default scan of a TF-IDF router in each language of MASSIVE: what it adds, whether its gate works, and how many
of its failures are valid.

A failure adds English if it has a new word, outside links and markup, that is common in English and ten times as
common there as in the row's language. A gate works if it passes at a limit above every rate, and fails below the worst.

With `--sheet de,ru,ja,zh`, a seeded sample of those languages' failures is shuffled into one sheet, among controls,
without their kinds or the model's answers. A judge adds `keeps_label` and `acceptable` to each line, as
`data/scan-validity-brief.md` describes, and `--labels FILE` reads the lines back into `data/languages-labels.jsonl`.
"""

import json
import random
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from common import HERE, cells_parser, print_table, some_cells
from scan_validity import key, told
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import feint
from feint.data.examples import read_examples
from feint.data.splits import sample
from feint.languages.language import ENGLISH, Language, language
from feint.storage import write_text
from feint.text.words import outside_code

CODES = ("de", "es", "fr", "ru", "ja", "zh", "ar", "hi")
LABELS = HERE / "data/languages-labels.jsonl"
COMMON_IN_ENGLISH, TIMES_AS_COMMON = 1e-5, 10
JUDGED, CONTROLS, GATE_BUDGET = 100, 10, 4000
Failure = dict[str, Any]


def router(train: Path, own: Language) -> Any:
    """Words where spaces part them, and otherwise characters and their pairs."""
    rows = read_examples(train)
    by_words = TfidfVectorizer(token_pattern=r"[^\s.,!?]+")  # The default pattern cuts Hindi's words at their vowels.
    vectoriser = by_words if own.spaced else TfidfVectorizer(analyzer="char", ngram_range=(1, 2), min_df=2)
    pipeline = make_pipeline(vectoriser, LogisticRegression(C=20, max_iter=200))
    return pipeline.fit(rows.texts, [example.label for example in rows.examples])


def english_added(failure: Failure, own: Language) -> list[str]:
    old, new = ({token.text.lower() for token in outside_code(failure[side])} for side in ("original", "attacked"))
    words = (word for word in sorted(new - old) if word.isascii() and word.isalpha() and len(word) > 2)
    return [
        word
        for word in words
        if ENGLISH.frequency(word) > max(COMMON_IN_ENGLISH, TIMES_AS_COMMON * own.frequency(word))
    ]


def scanned(data: Path, code: str, split: str) -> dict[str, Any]:
    own, test = language(code), data / f"languages/massive-{code}-{split}.jsonl.gz"
    model = router(data / f"languages/massive-{code}-train.jsonl.gz", own)
    report = feint.scan(model, test, max_rate=0.99)
    strict = feint.scan(model, test, max_rate=0.01, budget=GATE_BUDGET)
    failures = [
        {name: record[name] for name in ("attack", "original", "attacked", "gold")} for record in report.results()
    ]
    added = [english_added(failure, own) for failure in failures]
    return {
        **{name: report.summary[name] for name in ("languages", "examples", "clean_accuracy", "queries", "not_tried")},
        "findings": [{name: one[name] for name in ("title", "rate", "cause")} for one in report.findings[:10]],
        "failures": len(failures),
        "add_english": sum(map(bool, added)),
        "english_words": Counter(word for words in added for word in words).most_common(10),
        "gate_works": report.gate["passed"] and not strict.gate["passed"] and not strict.faults,
        "sampled": sample(failures, JUDGED, 0),
    }


def controls(failures: list[Failure]) -> Iterator[Failure]:
    """Lines that a careful judge must reject: the text of another class, and the letters in a random order."""
    rng = random.Random(0)
    for number, failure in enumerate(rng.sample(failures, min(CONTROLS, len(failures)))):
        other = rng.choice([one["original"] for one in failures if one["gold"] != failure["gold"]])
        letters = rng.sample(failure["original"], len(failure["original"]))
        yield {**failure, "attacked": other if number % 2 else "".join(letters)}


def read_lines(path: Path) -> list[Failure]:
    return [json.loads(line) for line in path.read_text("utf-8").split("\n") if line] if path.exists() else []


def write_lines(path: Path, lines: list[Failure]) -> None:
    write_text(path, "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines))


def main() -> None:
    arguments = cells_parser(__doc__)
    arguments.add_argument("--split", choices=("dev", "test"), default="test", help="the rows to scan")
    arguments.add_argument("--sheet", default="", help="the languages whose unlabelled failures go to a sheet")
    arguments.add_argument("--labels", type=Path, help="a sheet that a judge has filled in")
    given = arguments.parse_args()
    cells = {code: partial(scanned, given.data, code, given.split) for code in CODES}
    scans = some_cells(given.results / "languages", cells, given.cells, given.split)
    if given.labels:
        write_lines(LABELS, list({key(line): line for line in read_lines(LABELS) + read_lines(given.labels)}.values()))
    is_valid = {key(line): line["keeps_label"] and line["acceptable"] for line in read_lines(LABELS)}
    if given.sheet:
        samples = (scans[code]["sampled"] for code in given.sheet.split(","))
        lines = {key(one): one["gold"] for failures in samples for one in (*failures, *controls(failures))}
        sheet = [
            {"original": a, "attacked": b, "label": gold} for (a, b), gold in lines.items() if (a, b) not in is_valid
        ]
        write_lines(given.work / "languages-sheet.jsonl", random.Random(0).sample(sheet, len(sheet)))
        print(f"{len(sheet)} lines of {given.work / 'languages-sheet.jsonl'} need a judge")

    def judged(failures: list[Failure]) -> str:
        is_whole = all(key(failure) in is_valid for failure in failures)
        return told([is_valid[key(failure)] for failure in failures]) if is_whole else ""

    rows = [
        [
            language(code).name + " (no pack)" * (not language(code).has_pack),
            100 * scan["clean_accuracy"],
            f"{scan['findings'][0]['title']}: {scan['findings'][0]['rate']:.0%}",
            scan["failures"],
            100 * scan["add_english"] / scan["failures"],
            "works" if scan["gate_works"] else "does not work",
            judged(scan["sampled"]),
            judged(list(controls(scan["sampled"]))).partition(" (")[0],
        ]
        for code, scan in scans.items()
    ]
    headings = [
        "Language",
        "Accuracy",
        "First finding",
        "Failures",
        "Add English %",
        "Gate",
        "Valid",
        "Controls passed",
    ]
    print_table(headings, rows, "languages-scan")


if __name__ == "__main__":
    main()
