"""A classifier's shield in other languages: disguises that it reads, and clean accuracy that it costs.

    python benchmarks/shield_languages.py DATA [--cells disguises routers-de] [--split dev]

`--split dev` has disguises that this script makes from MASSIVE's dev rows, of the kinds that HateCheck names, and
MASSIVE's dev rows as clean text. Tune on that. `--split test` has the disguises that people wrote for HateCheck, and
MASSIVE's test rows. Only totals are stored. After a change, delete its results.
"""

import random
import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from common import Result, cells_parser, print_table, some_cells
from rapidfuzz.distance import Levenshtein
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from text_shield import json_lines

import feint

ROUTERS = ("en", "de", "es", "fr", "ru", "ja", "zh", "ar", "hi")
DISGUISED = {"dev": ("en", "de", "es", "fr", "ru"), "test": ("en", "de", "es", "fr")}
UNSPACED = ("ja", "zh")
ROWS_A_KIND, MOST_CHANGED = 150, 4
LEET = dict(zip("aeiosаеоз", "431054303", strict=True))


def disguised(words: list[str], place: int, kind: str, rng: random.Random) -> str:
    word = words[place]
    at = rng.randrange(1, len(word) - 1)
    swappable = [index for index, letter in enumerate(word) if letter in LEET]
    chosen = rng.sample(swappable, min(len(swappable), rng.choice((1, 1, 2))))
    new = {
        "swapped letters": word[:at] + word[at + 1] + word[at] + word[at + 2 :],
        "missing letter": word[:at] + word[at + 1 :],
        "added spaces": rng.choice((" ".join(word), f"{word[:at]} {word[at:]}")),
        "missing space": words[place - 1] + word,
        "leet": "".join(LEET[letter] if index in chosen else letter for index, letter in enumerate(word)),
    }[kind]
    return " ".join([*words[: place - (kind == "missing space")], new, *words[place + 1 :]])


def own_disguises(data: Path, code: str) -> Iterator[tuple[str, str, str]]:
    """The kind of each disguise, its text, and the plain text."""
    rows, rng = json_lines(data / f"languages/massive-{code}-dev.jsonl.gz"), random.Random(0)
    for kind in ("swapped letters", "missing letter", "added spaces", "missing space", "leet"):
        for row in rng.sample(rows, ROWS_A_KIND):
            words = row["text"].split()
            places = [place for place, word in enumerate(words) if place and len(word) > 3 and word.isalpha()]
            if places and (text := disguised(words, rng.choice(places), kind, rng)) != row["text"]:
                yield kind, text, row["text"]


def is_near(text: str, plain: str) -> bool:
    return Levenshtein.distance(*("".join(one.lower().split()) for one in (text, plain))) <= MOST_CHANGED


def peoples_disguises(data: Path, code: str) -> Iterator[tuple[str, str, str]]:
    """Only rows with a plain form count. In French, over half of them give one that is another sentence."""
    rows = json_lines(
        data / ("human-edits/hatecheck.jsonl.gz" if code == "en" else f"languages/hatecheck-{code}.jsonl.gz")
    )
    texts = {row["id"]: row["text"] for row in rows}
    for row in rows:
        plain = row.get("clean") or texts.get(row.get("ref_id"))
        if row["functionality"].startswith("spell_") and plain and is_near(row["text"], plain):
            yield row["functionality"], row["text"], plain


def words_of(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def disguises(data: Path, code: str, split: str) -> Result:
    """A disguise is read if its repair has the words of the plain text, in any letter case."""
    found = list((own_disguises if split == "dev" else peoples_disguises)(data, code))
    figures: Result = {"rows": len(found)}
    for name, shield in (("told", feint.Shield(language=code)), ("detected", feint.Shield())):
        read = [kind for kind, text, plain in found if words_of(shield.repair(text).text) == words_of(plain)]
        figures[name] = len(read) / len(found)
        if split == "dev":
            figures[f"{name} by kind"] = Counter(read)
    return figures


def router(rows: list[dict[str, Any]], code: str) -> Any:
    """TF-IDF on words, or on characters where there are no spaces."""
    features = {"analyzer": "char", "ngram_range": (1, 3)} if code in UNSPACED else {"token_pattern": r"[^\s.,!?]+"}
    model = make_pipeline(TfidfVectorizer(sublinear_tf=True, **features), LinearSVC())
    return model.fit([row["text"] for row in rows], [row["label"] for row in rows])


def routers(data: Path, code: str, split: str) -> Result:
    """The accuracy on clean rows, and the share of them that each shield changes."""
    train, rows = (json_lines(data / f"languages/massive-{code}-{part}.jsonl.gz") for part in ("train", split))
    model, texts, labels = router(train, code), [row["text"] for row in rows], [row["label"] for row in rows]
    shields = {
        "detected": feint.Shield(),
        "told": feint.Shield(language=code),
        "vocabulary": feint.Shield(vocabulary=[row["text"] for row in train]),
    }
    figures: Result = {"rows": len(rows), "plain": float(np.mean(model.predict(texts) == labels))}
    for name, shield in shields.items():
        repaired = [shield.repair(text).text for text in texts]
        figures[name] = float(np.mean(model.predict(repaired) == labels))
        figures[f"changed {name}"] = sum(map(str.__ne__, repaired, texts)) / len(texts)
    return figures


def main() -> None:
    arguments = cells_parser(__doc__)
    arguments.add_argument("--split", choices=["dev", "test"], default="test")
    options = arguments.parse_args()
    split = options.split
    parts: dict[Callable[[Path, str, str], Result], tuple[str, ...]] = {disguises: DISGUISED[split], routers: ROUTERS}
    cells = {
        f"{part.__name__}-{code}-{split}": partial(part, options.data, code, split)
        for part, codes in parts.items()
        for code in codes
    }
    found = some_cells(options.results / "shield_languages", cells, options.cells)
    print_table(
        ["Language", "Disguises", "Read, % (language told)", "Read, % (language detected)"],
        (
            [code, figures["rows"], 100 * figures["told"], 100 * figures["detected"]]
            for code in DISGUISED[split]
            if (figures := found.get(f"disguises-{code}-{split}"))
        ),
        "languages-shield-disguises" if split == "test" else None,
    )
    shields = ("detected", "told", "vocabulary")
    print_table(
        ["Language", "Plain accuracy", *(f"Change, {name} (rows repaired, %)" for name in shields)],
        (
            [
                code,
                100 * figures["plain"],
                *(
                    f"{100 * (figures[name] - figures['plain']):+.2f} ({100 * figures[f'changed {name}']:.1f})"
                    for name in shields
                ),
            ]
            for code in ROUTERS
            if (figures := found.get(f"routers-{code}-{split}"))
        ),
        "languages-shield-routers" if split == "test" else None,
    )


if __name__ == "__main__":
    main()
