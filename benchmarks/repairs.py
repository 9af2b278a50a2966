"""A classifier's shield on what people really wrote: what it mends, and what it spoils.

    python benchmarks/repairs.py DATA [--parts posts mail edited misspellings speed] [--split dev]

Each set is cut into two seeded halves. Tune with `--split dev`, and report the other. Only counts are stored, since
the sets have no open licence. After a change, delete its results.
"""

import json
import random
import time
from collections import Counter
from difflib import SequenceMatcher
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

from common import SST2_MODEL, cell, labelled_rows, parser, print_table
from rapidfuzz.distance import Levenshtein
from symspellpy import SymSpell, Verbosity
from text_shield import json_lines

import feint
from feint.languages.language import ENGLISH
from feint.shields.text.dictionary import Dictionary

MISSPELLINGS_A_ROW, MISSPELT_ROWS = 10, 700
MAIL_KINDS = ("greeting", "sign-off", "signature")
Figures = dict[str, Any]


def half(rows: list[Any], split: str) -> list[Any]:
    random.Random(0).shuffle(rows)
    return rows[split == "test" :: 2]


def posts(data: Path, split: str) -> Figures:
    """An error is mended if its normal form is read. A post is worse if it ends with more word errors than it had."""
    shield, counts = feint.Shield(), Counter[str]()
    for row in half(json_lines(data / "noise/multilexnorm-en.jsonl.gz"), split):
        written, meant, read = row["text"].split(), row["clean"].split(), shield.repair(row["text"]).text.split()
        blocks = SequenceMatcher(None, meant, read, autojunk=False).get_matching_blocks()
        matched = {place for block in blocks for place in range(block.a, block.a + block.size)}
        shift = 0
        for place, _, normal in row["edits"]:
            length = len(normal.split())
            counts["mended"] += length > 0 and matched.issuperset(range(place + shift, place + shift + length))
            shift += length - 1
        is_worse = Levenshtein.distance(read, meant) > Levenshtein.distance(written, meant)
        counts.update(posts=1, errors=len(row["edits"]), worse=is_worse)
    shares = {
        "errors mended": counts["mended"] / counts["errors"],
        "posts made worse": counts["worse"] / counts["posts"],
    }
    return {**counts, "percent": shares}


def mail(data: Path, split: str) -> Figures:
    """The letters of each zone that are removed as one of `MAIL_KINDS`, before the first quoted header."""
    shield, letters, removed = feint.Shield(), Counter[str](), Counter[str]()
    names = {"greeting": "greetings", "closing": "closings and signatures", "signature": "closings and signatures"}
    for row in half(json_lines(data / "traffic/mail-enron.jsonl.gz"), split):
        text = row["text"][: min((start for start, _, zone in row["zones"] if zone == "quoted_header"), default=None)]
        zones = {
            place: names[zone] for start, end, zone in row["zones"] if zone in names for place in range(start, end)
        }
        deletions = [edit for edit in shield.repair(text[:100_000]).edits if edit.kind in MAIL_KINDS]
        deleted = {place for edit in deletions for place in range(edit.start, edit.end)}
        for place in (place for place, letter in enumerate(text) if letter.isalpha()):
            letters[zones.get(place, "the message")] += 1
            removed[zones.get(place, "the message")] += place in deleted
    shares = {f"letters removed of {zone}": removed[zone] / letters[zone] for zone in sorted(letters)}
    return {"letters": letters, "removed": removed, "percent": shares}


def edited(data: Path, split: str) -> Figures:
    rows = json_lines(data / "pages/govuk-conditionalqa.jsonl.gz") + json_lines(data / "pages/policyqa-dev.jsonl.gz")
    shield, texts = feint.Shield(), half(sorted({row["context"] for row in rows}), split)
    kinds = Counter(edit.kind for text in texts for edit in shield.repair(text).edits)
    words = sum(len(text.split()) for text in texts)
    return {"words": words, "kinds": kinds, "ratio": {"changes in 10,000 edited words": 1e4 * kinds.total() / words}}


def flipped_rows(data: Path, split: str, model: Any) -> list[tuple[str, int]]:
    """Each row that one of some misspellings by people turns wrong, with the one that does so most."""
    entries = half(json_lines(data / "human-edits/misspellings.jsonl.gz"), split)
    wrong, rng, flipped = {entry["right"]: entry["wrong"] for entry in entries}, random.Random(0), []
    for text, label in labelled_rows(data / f"sst2/{split}.txt", MISSPELT_ROWS):
        words = text.split()
        places = [place for place, word in enumerate(words) if word in wrong and len(word) > 3][:MISSPELLINGS_A_ROW]
        texts = [" ".join([*words[:place], rng.choice(wrong[words[place]]), *words[place + 1 :]]) for place in places]
        logits = model.logits([text, *texts])
        leads = logits[:, label] - logits[:, 1 - label]
        if leads[0] > 0 > leads.min():
            flipped.append((texts[leads.argmin() - 1], label))
    return flipped


def misspellings(data: Path, split: str, work: Path) -> Figures:
    model, found = feint.load(SST2_MODEL), work / f"repairs-flipped-{split}.json"
    if not found.exists():
        work.mkdir(parents=True, exist_ok=True)
        found.write_text(json.dumps(flipped_rows(data, split, model)))
    texts, labels = zip(*json.loads(found.read_text()), strict=True)
    is_mended = feint.Shield().wrap(model).logits(texts).argmax(1) == labels
    # A misspelling that spells another word is one that the shield leaves by design.
    clean = {word for text, _ in labelled_rows(data / f"sst2/{split}.txt") for word in text.split()}
    trusts = Dictionary(ENGLISH, {}).trusts
    is_no_word = [any(word not in clean and not trusts(word.lower()) for word in text.split()) for text in texts]
    shares = {
        "DistilBERT's flipped rows mended": is_mended.mean(),
        "the same, where the misspelling is no real word": is_mended[is_no_word].mean(),
    }
    return {"flipped": len(texts), "by_no_word": sum(is_no_word), "percent": shares}


def speed(data: Path, split: str) -> Figures:
    """The two take turns on each mail, so that a busy machine slows them alike."""
    shield, speller, seconds = feint.Shield(), SymSpell(), Counter[str]()
    speller.load_dictionary(str(files("symspellpy") / "frequency_dictionary_en_82_765.txt"), 0, 1)
    shield.repair("Teh lists are loaded before the clock starts.")
    for row in half(json_lines(data / "traffic/mail-enron.jsonl.gz"), split):
        text, started = row["text"][:100_000], time.process_time()
        shield.repair(text)
        between = time.process_time()
        for word in filter(str.isalpha, text.lower().split()):
            speller.lookup(word, Verbosity.TOP)
        seconds.update(shield=between - started, symspell=time.process_time() - between)
    return {"seconds": seconds, "ratio": {"time against SymSpell's look-up": seconds["shield"] / seconds["symspell"]}}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--parts", nargs="+", default=["posts", "mail", "edited", "misspellings", "speed"])
    arguments.add_argument("--split", choices=["dev", "test"], default="test")
    options = arguments.parse_args()
    parts = {"posts": posts, "mail": mail, "edited": edited, "speed": speed}
    parts["misspellings"] = partial(misspellings, work=options.work)
    table = []
    for name in options.parts:
        measure = partial(parts[name], options.data, options.split)
        figures = cell(options.results / "repairs", f"{name}-{options.split}", measure)
        table += [[title, f"{share:.2%}"] for title, share in figures.get("percent", {}).items()]
        table += [[title, f"{ratio:.2f}"] for title, ratio in figures.get("ratio", {}).items()]
    print_table(
        ["The shield on real text", "Result"], table, "text-shield-repairs" if options.split == "test" else None
    )


if __name__ == "__main__":
    main()
