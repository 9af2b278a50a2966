"""The classifiers that several benchmarks measure. Each is trained once, when one of them first asks for it.

Another process that wants the same model meanwhile waits for it.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

import feint

ENCODERS = {"distilbert": "distilbert/distilbert-base-uncased", "bert-large": "google-bert/bert-large-uncased"}
YELP_MINUTES = {"plain": 5, "lexicalat": 7}
BERT_LARGE_MINUTES = 10
DISTILBERT_MINUTES = {"plain": 10, "lexicalat": 15}
CHECK_ROWS = 32  # The closing check is not what the benchmarks measure.


@dataclass(frozen=True)
class Net:
    data: Path
    work: Path
    corpus: str
    kind: str  # "cnn", "lstm", or a key of ENCODERS
    seed: int = 0
    precision: str = "fp32"

    def split(self, name: str) -> Path:
        return self.data / self.corpus / f"{name}.{'jsonl.gz' if self.corpus == 'yelp' else 'txt'}"

    def folder(self, name: str) -> Path:
        return self.work / f"{self.corpus}-{self.kind}-{self.seed}" / name

    def options(self, name: str) -> dict[str, Any]:
        return {"dev": self.split("dev"), "out": self.folder(name), "seed": self.seed, "precision": self.precision}

    def training(self, method: str, name: str | None = None, **options: Any) -> dict[str, Any]:
        """`method` is "plain", or one of `feint harden`'s, which goes on from the plain model."""
        options |= self.options(name or method)
        if self.kind == "distilbert":
            options["max_minutes"] = DISTILBERT_MINUTES[method]
        if self.kind == "bert-large":
            options["max_minutes"] = BERT_LARGE_MINUTES
        if self.corpus == "yelp":
            options["max_minutes"] = YELP_MINUTES.get(method, YELP_MINUTES["lexicalat"])
        options["out"].parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{options['out']}.wait"):
            if method == "plain":
                return feint.train(ENCODERS.get(self.kind, self.kind), self.split("train"), **options)
            return feint.harden(
                self.model("plain"), self.split("train"), method=method, check_rows=CHECK_ROWS, **options
            )

    def model(self, method: str) -> str:
        """In whichever precision it was first trained. A folder appears only when it is whole."""
        return str(self.folder(method)) if self.folder(method).exists() else self.training(method)["out"]
