"""What hardening gains and costs on SST-2. Every attack is run afresh against each model.

The methods are compared on dev rows. The default is then measured on the test set.
"""

import gzip
import json
import time
from functools import partial
from pathlib import Path
from typing import Any

from common import SST2_MODEL, cell, labelled_rows, parser, print_table, tfidf

import feint
from feint.storage import write_json
from feint.text.lexicon import wordnet

MODELS = ("tfidf", "cnn", "lstm", "distilbert")
METHODS = ("search", "refit", "lexicalat", "synda", "conda", "vat")
SAMPLE, SLOW_SAMPLE = 500, 200  # rows for a transformer or a beam; and for attacks that need language models


class Experiment:
    def __init__(self, data: Path, work: Path, name: str) -> None:
        self.data, self.work, self.name = data, work / f"hardening-{name}", name
        self.train, self.dev, self.test = (data / f"sst2/{split}.txt" for split in ("train", "dev", "test"))

    def plain(self) -> Any:
        if self.name in ("cnn", "lstm"):
            return feint.train(self.name, self.train, dev=self.dev, out=self.work / "plain")["out"]
        return tfidf(labelled_rows(self.train)) if self.name == "tfidf" else SST2_MODEL

    def harden(self, method: str | None = None) -> dict[str, Any]:
        options = {"max_minutes": 15, "precision": "bf16"} if self.name == "distilbert" else {}
        out = self.work / (method or ("refit" if self.name == "tfidf" else "search"))
        plain, started = self.plain(), time.monotonic()
        result = feint.harden(plain, self.train, dev=self.dev, method=method, out=out, **options)
        return {**result, "seconds": time.monotonic() - started}

    def training(self, method: str | None = None) -> dict[str, Any]:
        return {key: value for key, value in self.harden(method).items() if key != "out"}

    def accuracy(self, path: Path) -> dict[str, float]:
        models = {"before": self.plain(), "after": self.harden()["out"]}
        return {key: feint.evaluate(model, labelled_rows(path))["accuracy"] for key, model in models.items()}

    def attacked(self, scale: float = 1, **options: Any) -> dict[str, Any]:
        models = [feint.load(model) for model in (self.plain(), self.harden()["out"])]
        if scale != 1:
            models = [lambda texts, model=model: scale * model.logits(texts) for model in models]
        options.setdefault("limit", SAMPLE if self.name == "distilbert" else None)
        both = feint.compare(*models, data=self.test, **options)
        kept = ("examples", "clean_accuracy", "robust_accuracy", "fooled")
        return {**{side: {key: both[side][key] for key in kept} for side in "ab"}, "robust": both["robust"]}

    def other_lexicon(self) -> Path:
        """Counter-fitted neighbours, without any pair that WordNet has as synonyms or as similar."""
        with gzip.open(self.data / "vectors/counterfitted-neighbors.json.gz") as file:
            table = json.load(file)
        kept = {word: [own for own in others if not in_wordnet(word, own)] for word, others in table.items()}
        write_json(self.work / "lexicon.json", kept, indent=None)
        return self.work / "lexicon.json"

    def attacks(self) -> dict[str, Any]:
        unseen = self.work / ("refit" if self.name == "tfidf" else "search") / "held-out-asides.txt"
        run, synonym = self.attacked, partial(self.attacked, attack="synonym")
        return {
            "synonym": synonym,
            "unseen-asides": partial(run, attack="aside", asides=unseen, limit=SAMPLE),
            "other-lexicon": lambda: synonym(lexicon=self.other_lexicon(), limit=SAMPLE),
            "beam": partial(synonym, search="beam", limit=SAMPLE),
            "logits-times-100": partial(synonym, scale=100, limit=SAMPLE),
            "natural": partial(run, attack="natural", limit=SLOW_SAMPLE),
            "standard": partial(run, attack="standard", limit=SLOW_SAMPLE),
        }


def in_wordnet(word: str, other: str) -> bool:
    lexicon = wordnet()
    own = lexicon.synsets_of(word)
    near = [*own, *(lexicon.synsets[index] for synset in own for index in synset.similar)]
    return any(synset in near for synset in lexicon.synsets_of(other))


def arrow(before: float, after: float) -> str:
    return f"{100 * before:.1f} → {100 * after:.1f}"


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--models", nargs="*", default=MODELS, choices=MODELS)
    arguments.add_argument("--methods", nargs="*", default=METHODS, choices=METHODS, help="to compare on the CNN")
    given = arguments.parse_args()
    saved, rows = partial(cell, given.results / "hardening"), []
    for name in given.models:
        own = Experiment(given.data, given.work, name)
        saved(f"{name}-training", own.training)
        for title, path in (("test", own.test), ("imdb-contrast", given.data / "imdb-contrast/contrast.jsonl.gz")):
            rows.append(
                [
                    name,
                    f"none, on {title}",
                    arrow(*map(saved(f"{name}-{title}", partial(own.accuracy, path)).get, ("before", "after"))),
                    "",
                    "",
                    "",
                ]
            )
        for title, measure in own.attacks().items():
            run = saved(f"{name}-{title}", measure)
            a, b = run["a"], run["b"]
            robust, removed = arrow(a["robust_accuracy"], b["robust_accuracy"]), 1 - b["fooled"] / a["fooled"]
            rows.append([name, title, robust, a["examples"], f"{removed:.0%}", f"{run['robust']['p_value']:.1g}"])
    print_table(["Model", "Attack", "Accuracy, plain → hardened", "Rows", "Successes removed", "p"], rows)

    cnn = Experiment(given.data, given.work, "cnn")
    runs = {m: saved("cnn-training" if m == "search" else f"cnn-{m}", partial(cnn.training, m)) for m in given.methods}
    print_table(
        ["Method", "Clean dev accuracy", "Under `synonym`, 200 dev rows", "Minutes"],
        (
            [
                method,
                100 * run["dev_accuracy"],
                arrow(*map(run["check"]["accuracy"]["synonyms"].get, ("before", "after"))),
                run["seconds"] / 60,
            ]
            for method, run in runs.items()
        ),
    )


if __name__ == "__main__":
    main()
