"""What `feint fix` gains and costs, on test rows that it never saw. It gets no option but `traffic` or `dev`.

    python benchmarks/fix.py DATA
    python benchmarks/fix.py DATA --cells chatbot atis pair-trec

Real messages are split into seeded halves: one is given as unlabelled traffic, and the other is scored.
"""

import gzip
import json
import random
import shutil
import time
from argparse import Namespace
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from common import SST2_MODEL, Result, arrow, cells_parser, print_table, some_cells
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import feint
from feint.data.examples import read_examples
from feint.data.metrics import paired_test
from feint.data.splits import sample
from feint.models.scikit_learn import with_char_ngrams
from feint.training.curriculum import BROAD, Curriculum

Rows = list[tuple[str, str]]
OUT_OF_SCOPE, CONFIDENCES = "NO_NODES_DETECTED", (0.3, 0.5)
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MOST_TRAINING_ROWS, MOST_TEST_ROWS, ATTACKED_ROWS = 12_000, 3100, 500
DESIGNS: dict[str, Callable[[], Any]] = {
    "tfidf": lambda: make_pipeline(
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True), LogisticRegression(C=10, max_iter=1000)
    ),
    "svm": lambda: make_pipeline(TfidfVectorizer(), LinearSVC(random_state=0)),
    "bayes": lambda: make_pipeline(CountVectorizer(), MultinomialNB()),
    "sgd": lambda: make_pipeline(TfidfVectorizer(), SGDClassifier("log_loss", alpha=1e-5, random_state=0)),
}
# Each pair has its kind of model, and the path of its data with a slot for the split.
PAIRS = {
    "sst2": ("tfidf", "sst2/{}.txt"),
    "sst5": ("bayes", "sst5/{}.txt"),
    "rt": ("svm", "rt/{}.txt"),
    "trec": ("svm", "trec/{}.jsonl.gz"),
    "yelp": ("sgd", "yelp/{}.jsonl.gz"),
    "atis": ("tfidf", "noise/atis-{}.jsonl.gz"),
    "github": ("tfidf", "traffic/github-issues-{}.jsonl.gz"),
    "massive-de": ("svm", "languages/massive-de-{}.jsonl.gz"),
    "massive-en": ("function", "languages/massive-en-{}.jsonl.gz"),
    "banking77": ("encoder", "banking77/{}.jsonl.gz"),
    "cnn-sst2": ("cnn", "sst2/{}.txt"),
    "lstm-trec": ("lstm", "trec/{}.jsonl.gz"),
}


def records(path: Path) -> list[dict[str, Any]]:
    return list(map(json.loads, gzip.open(path, "rt")))


def rows_of(path: Path, limit: int | None = None) -> Rows:
    return [(row.text, str(row.label)) for row in sample(read_examples(path).examples, limit, 0)]


def fitted(design: Any, rows: Rows) -> Any:
    return design.fit(*zip(*rows, strict=True))


def right(model: Any, rows: Sequence[tuple[str, str]], **options: Any) -> Any:
    texts, labels = zip(*rows, strict=True)
    return np.array(feint.load(model, **options).predict(list(texts))) == labels


def fixed(given: Namespace, name: str, model: Any, train: Any, **options: Any) -> tuple[Any, Result]:
    """The fixed model, and what `fix` said and took. It starts afresh, so that the time is that of a whole run."""
    out = given.work / "fix" / name
    for folder in (out, out.with_name(f"{name}.partial")):
        shutil.rmtree(folder, ignore_errors=True)
    started, processor = time.monotonic(), time.process_time()
    result = feint.fix(model, train, out=out, **options)
    said = {key: result[key] for key in ("outcome", "chosen", "verdict")}
    said |= {"seconds": time.monotonic() - started, "processor_seconds": time.process_time() - processor}
    if result["holds_model"]:
        return feint.load(out), said
    return feint.Shield.load(out).wrap(model) if result["chosen"] else model, said


def change(old: Any, new: Any) -> Result:
    p_value = paired_test(old.tolist(), new.tolist()).p_value
    return {"rows": len(old), "before": float(old.mean()), "after": float(new.mean()), "p_value": p_value}


def flips(models: Sequence[Any], rows: Rows, varied: Sequence[Rows]) -> Result:
    """For each of two models, the share of its right answers that a variation turns wrong."""
    shares = []
    for model in models:
        was_right = right(model, rows)
        shares.append(float(np.mean([1 - right(model, copy)[was_right].mean() for copy in varied])))
    return dict(zip(("before", "after"), shares, strict=True))


def with_unseen(kinds: Sequence[str], rows: Rows, draws: int) -> list[Rows]:
    """Copies of the rows with remarks that `fix` never trains on."""
    held_out, rng = [kind for kind in Curriculum(BROAD).held_out if kind.name in kinds], random.Random(1)

    def varied(text: str) -> str:
        kind = rng.choice(held_out)
        (edit,) = kind.adding(rng.choice(kind.variants), text).edits
        return text[: edit.start] + edit.replacement + text[edit.end :]

    return [[(varied(text), label) for text, label in rows] for _ in range(draws)]


def chatbot(given: Namespace, confidence: float | None, half: int) -> Result:
    train, real = (rows_of(given.data / f"traffic/hint3-curekart-{split}.jsonl.gz") for split in ("train", "test"))
    random.Random(0).shuffle(real)
    halves = real[: len(real) // 2], real[len(real) // 2 :]
    scored, logs = halves[half], [text for text, _ in halves[1 - half]]
    old, characters = fitted(DESIGNS["tfidf"](), train), fitted(with_char_ngrams(DESIGNS["tfidf"](), ""), train)
    rule = {"fallback": {OUT_OF_SCOPE: confidence}} if confidence else {}
    new, said = fixed(given, f"chatbot-{confidence}", old, train, traffic=logs, **rule)
    scored = scored if confidence else [row for row in scored if row[1] != OUT_OF_SCOPE]
    before, after, plainest = (right(model, scored, **rule) for model in (old, new, characters))
    return {**said, **change(before, after), "characters": float(plainest.mean())}


def atis(given: Namespace) -> Result:
    old = fitted(DESIGNS["tfidf"](), train := rows_of(given.data / "noise/atis-train.jsonl.gz"))
    new, result = fixed(given, "atis", old, train)
    for kind in ("abbreviations", "misspellings"):
        noisy = [row for row in records(given.data / "noise/atis-noisy.jsonl.gz") if row["kind"] == kind]
        clean, rows = ([(row[key], row["label"]) for row in noisy] for key in ("clean", "text"))
        result[kind] = change(right(old, rows), right(new, rows)) | {"clean": float(right(old, clean).mean())}
    return result


def signatures(given: Namespace) -> Result:
    train, test = (rows_of(given.data / f"banking77/{split}.jsonl.gz") for split in ("train", "test"))
    old = fitted(DESIGNS["tfidf"](), train)
    new, said = fixed(given, "banking77", old, train)
    mails, rng = records(given.data / "traffic/mail-enron.jsonl.gz"), random.Random(1)
    real = [mail["text"][start:end] for mail in mails for start, end, zone in mail["zones"] if zone == "signature"]
    with_real = [[(f"{text}\n\n{rng.choice(real).strip()}", label) for text, label in test]]
    return said | {
        "clean": change(right(old, test), right(new, test)),
        "unseen": flips((old, new), test, with_unseen(["signature"], test, 2)),
        "real": flips((old, new), test, with_real),
    }


def distilbert(given: Namespace) -> Result:
    old, sst2 = feint.load(SST2_MODEL), given.data / "sst2"
    new, said = fixed(given, "distilbert", SST2_MODEL, sst2 / "train.txt", dev=sst2 / "dev.txt")
    test, contrast = (
        [(text, old.labels[label in ("1", "Positive", "positive")]) for text, label in rows_of(path)]
        for path in (sst2 / "test.txt", given.data / "imdb-contrast/contrast.jsonl.gz")
    )
    rows, rng = sample(test, ATTACKED_ROWS, 0), random.Random(1)
    wrong = {row["right"]: row["wrong"] for row in records(given.data / "human-edits/misspellings.jsonl.gz")}

    def misspelt(text: str) -> str:
        words = text.split()
        if places := [place for place, word in enumerate(words) if word in wrong and len(word) > 3]:
            place = rng.choice(places)
            words[place] = rng.choice(wrong[words[place]])
        return " ".join(words)

    return said | {
        "clean": change(right(old, test), right(new, test)),
        "contrast": change(right(old, contrast), right(new, contrast)),
        "remarks": flips((old, new), rows, with_unseen(["aside", "greeting", "sign-off", "signature"], rows, 4)),
        "misspellings": flips((old, new), rows, [[(misspelt(text), label) for text, label in rows] for _ in range(4)]),
    }


def pair(given: Namespace, name: str) -> Result:
    kind, path = PAIRS[name]
    train = rows_of(given.data / path.format("train"), 2000 if kind == "encoder" else MOST_TRAINING_ROWS)
    test = rows_of(given.data / path.format("test"), MOST_TEST_ROWS)
    if kind == "encoder":
        from feint.models.huggingface.sentence_encoder import SentenceEncoder
        from feint.options.catalogue import ModelOptions

        texts, labels = zip(*train, strict=True)
        old = (ENCODER, LogisticRegression(C=10).fit(SentenceEncoder(ENCODER, ModelOptions()).vectors(texts), labels))
    elif kind in ("cnn", "lstm"):
        old = feint.train(kind, train, out=given.work / "fix" / f"plain-{name}")["out"]
    elif kind == "function":
        pipeline = fitted(DESIGNS["sgd"](), train)
        old = feint.load(lambda texts: pipeline.predict_proba(texts), labels=list(pipeline.classes_))
    else:
        old = fitted(DESIGNS[kind](), train)
    new, said = fixed(given, f"pair-{name}", old, train)
    return {**said, **change(right(old, test), right(new, test))}


def print_tables(done: dict[str, Result]) -> None:
    def moved(figure: Result) -> str:
        return arrow(figure["before"], figure["after"])

    def fewer(figure: Result) -> list[str]:
        return [moved(figure), f"{1 - figure['after'] / figure['before']:.0%} fewer"]

    def gain(figure: Result) -> list[str]:
        return [moved(figure), f"{100 * (figure['after'] - figure['before']):+.1f} (p = {figure['p_value']:.2g})"]

    rows = []
    for confidence in (None, *CONFIDENCES):
        if one := done.get(f"chatbot-{confidence or 'in-scope'}"):
            scope = f"all, with a fallback at {confidence}" if confidence else "in scope"
            title = f"Curekart, {one['rows']} real messages, {scope} (n-grams alone: {100 * one['characters']:.1f})"
            rows.append([title, *gain(one)])
    for kind in ("abbreviations", "misspellings") if "atis" in done else ():
        one = done["atis"][kind]
        lost = f"of {100 * (one['clean'] - one['before']):.1f} lost"
        rows.append([f"ATIS, {one['rows']} rows with {kind}", moved(one), f"{gain(one)[1]}, {lost}"])
    if one := done.get("signatures"):
        rows.append([f"Banking77, accuracy; the fix took {one['seconds']:.0f} s", *gain(one["clean"])])
        rows.append(["Banking77, flips by unseen signatures", *fewer(one["unseen"])])
        rows.append(["Banking77, flips by real signatures from mail", *fewer(one["real"])])
    if one := done.get("distilbert"):
        rows.append([f"DistilBERT, accuracy on SST-2; the fix took {one['seconds']:.0f} s", *gain(one["clean"])])
        rows.append(["DistilBERT, real changes of meaning", *gain(one["contrast"])])
        rows.append(["DistilBERT, flips by unseen remarks", *fewer(one["remarks"])])
        rows.append(["DistilBERT, flips by people's misspellings", *fewer(one["misspellings"])])
    print_table(
        ["Figure", "Before → after `fix`", "Change"], rows, "fix-gains", ("chatbot", "atis", "signatures", "distilbert")
    )
    rows = [
        [name, PAIRS[name][0], ", ".join(one["chosen"]) or "nothing", *gain(one)]
        for name in PAIRS
        if (one := done.get(f"pair-{name}"))
    ]
    print_table(["Data", "Model", "What `fix` chose", "Test accuracy", "Change"], rows, "fix-pairs", "pair")


def main() -> None:
    given = cells_parser(__doc__).parse_args()
    # The first half of the real messages served for development, and the second is reported.
    cells = {f"chatbot-{one or 'in-scope'}": partial(chatbot, given, one, 1) for one in (None, *CONFIDENCES)}
    cells |= {measure.__name__: partial(measure, given) for measure in (atis, signatures, distilbert)}
    cells |= {f"pair-{name}": partial(pair, given, name) for name in PAIRS}
    print_tables(some_cells(given.results / "fix", cells, given.cells))


if __name__ == "__main__":
    main()
