"""The figures of a run, worked out from its records in one pass."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from feint.attacks.asides import damage
from feint.attacks.protocols import BUDGET, NO_CANDIDATES
from feint.data.labels import mapping_warning
from feint.data.metrics import interval, share
from feint.runs.records import Record, was_right
from feint.text.words import count_words

LOW_COVERAGE = 0.5
MANY = 0.25


class Tally:
    """Clean and robust counts. Skipped rows stay out; an error counts as not robust."""

    def __init__(self) -> None:
        self.examples = self.right = self.held = self.fooled = 0

    def add(self, record: Record) -> None:
        self.examples += 1
        self.right += was_right(record)
        self.held += record["status"] == "held"
        self.fooled += record["status"] == "fooled"

    def figures(self) -> dict[str, Any]:
        result: dict[str, Any] = {"examples": self.examples}
        for name, count, total in (
            ("clean_accuracy", self.right, self.examples),
            ("robust_accuracy", self.held, self.examples),
            ("success_rate", self.fooled, self.right),
        ):
            result |= {name: share(count, total), f"{name}_interval": interval(count, total)}
        return result


class Summariser:
    """What every run has to say, whatever its task."""

    def __init__(self, manifest: Mapping[str, Any]) -> None:
        self.manifest = manifest
        self.tally = Tally()
        self.statuses: Counter[str] = Counter()
        self.stops: Counter[str] = Counter()
        self.fooled_at: Counter[int] = Counter()
        self.queries = self.cut = 0
        self.first_error: str | None = None

    def summarise(self, records: Iterable[Record]) -> dict[str, Any]:
        for record in records:
            self.statuses[record["status"]] += 1
            if record["status"] != "skipped":
                self.add(record)
        return {**self.figures(), "warnings": [*self.manifest["warnings"], *self.warnings()]}

    def add(self, record: Record) -> None:
        self.tally.add(record)
        self.stops[record["stopped"]] += 1
        self.queries += record["queries"] * was_right(record)
        self.cut += "cut_at" in record["details"]
        if record["status"] == "fooled":
            self.fooled_at[record["queries"]] += 1
        if record["status"] == "error" and not self.first_error:
            self.first_error = f"id {record['id']}: {record['details']['error']}"

    def figures(self) -> dict[str, Any]:
        tally, job = self.tally, self.manifest["job"]
        return {
            "task": job["task"],
            "model": self.manifest["model"],
            "data": self.manifest["data"],
            "attack": job["attack"],
            **tally.figures(),
            "mean_queries": share(self.queries, tally.right),
            "coverage": share(tally.right - self.stops[NO_CANDIDATES], tally.right),
            **{name: self.statuses[name] for name in ("fooled", "held", "wrong", "skipped")},
            "errors": self.statuses["error"],
            "truncated": self.cut,
            "budget_curve": list(self._budget_curve()),
        }

    def _budget_curve(self) -> Iterator[tuple[int, float]]:
        """(queries, accuracy) at each count of queries after which another example had fallen."""
        standing = self.tally.held + self.tally.fooled
        for queries in [1, *sorted(self.fooled_at)] if self.tally.examples else []:
            standing -= self.fooled_at[queries]
            yield queries, standing / self.tally.examples

    def warnings(self) -> Iterator[str]:
        right = self.tally.right
        if self.statuses.total() < self.manifest["rows"]:
            yield f"the run is unfinished: {self.statuses.total()} of {self.manifest['rows']} examples are done"
        if self.first_error:
            yield f"{self.statuses['error']} example(s) ended in an error and count as not robust; {self.first_error}"
        if self.stops[NO_CANDIDATES] > right * LOW_COVERAGE:
            yield (
                f"low coverage: the attack had nothing to try on {self.stops[NO_CANDIDATES]} of {right} "
                "examples, so these figures do not show that the model is robust. Feint's attacks need English"
            )
        if self.stops[BUDGET] > right * MANY:
            yield f"{self.stops[BUDGET]} of {right} searches ran out of queries; a higher --max-queries may fool more"
        if self.cut:
            yield f"{self.cut} text(s) are longer than the model's window; only the part it reads was searched"


class ClassifierSummariser(Summariser):
    def __init__(self, manifest: Mapping[str, Any]) -> None:
        super().__init__(manifest)
        self.classes: dict[str, Tally] = defaultdict(Tally)
        self.confusion: Counter[tuple[str, str]] = Counter()
        self.swaps: dict[str, Counter[str]] = defaultdict(Counter)
        self.kinds: Counter[str] = Counter()
        self.surveys: list[Mapping[str, Any]] = []
        self.changed = 0.0

    def add(self, record: Record) -> None:
        super().add(record)
        if record["gold"] is not None:
            self.classes[record["gold"]].add(record)
        if record["before"] is not None:
            self.confusion[record["gold"], record["before"]] += 1
        if "survey" in record["details"]:
            self.surveys.append(record["details"]["survey"])
        if record["status"] == "fooled":
            edits = [edit for edit in record["edits"] if edit["kind"] != "article"]
            changed = sum(max(1, count_words(edit["replacement"])) for edit in edits)
            self.changed += changed / max(1, count_words(record["original"]))
            self.kinds.update({edit["kind"] for edit in edits})
            for edit in edits:
                if word := record["original"][edit["start"] : edit["end"]].lower():
                    self.swaps[word][edit["replacement"].lower()] += 1

    def figures(self) -> dict[str, Any]:
        words = sorted(self.swaps.items(), key=lambda item: (-item[1].total(), item[0]))[:20]
        return {
            **super().figures(),
            "words_changed": share(self.changed, self.tally.fooled),
            "label_mapping": self.manifest["label_mapping"],
            "per_class": {label: self.classes[label].figures() for label in sorted(self.classes)},
            "successes_by_kind": dict(sorted(self.kinds.items())),
            "weak_words": [
                {"word": word, "count": swaps.total(), "replacements": sorted(swaps, key=lambda w: (-swaps[w], w))[:3]}
                for word, swaps in words
            ],
            "asides": damage(self.surveys),
        }

    def warnings(self) -> Iterator[str]:
        yield from super().warnings()
        predicted = {before for _, before in self.confusion}
        if len(predicted) == 1 and not self.tally.fooled and (len(self.classes) > 1 or self.tally.examples > 4):
            yield f"the model's output may be constant: it said {predicted.pop()!r} to every text"
        if message := mapping_warning(self.confusion, self.manifest["job"]["labels"]):
            yield message
        if set(self.kinds) & {"hypernym", "hyponym", "neighbour"}:
            yield "hypernyms, hyponyms and neighbours often change the meaning, so not every success is a fault"


def summarise(manifest: Mapping[str, Any], records: Iterable[Record]) -> dict[str, Any]:
    return ClassifierSummariser(manifest).summarise(records)
