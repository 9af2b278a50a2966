"""What a run on a classifier says beyond the figures of every run."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace

from feint.attacks.aside import Survey, damage
from feint.attacks.referee import Record
from feint.data.labels import mapping_warning
from feint.data.metrics import share
from feint.tasks.summary import Figures, Manifest, Summariser
from feint.text.words import changed_words, count_added_words, count_changed_words, count_words, share_of_words_lost

WEAK_WORDS, REPLACEMENTS_SHOWN = 20, 3
MEANS_OF_SUCCESSES = ("words_changed", "original_words_changed", "words_added")


class ClassifierSummariser(Summariser):
    def __init__(self, manifest: Manifest) -> None:
        super().__init__(manifest)
        self.confusion: Counter[tuple[str, str]] = Counter()
        self.replacements: dict[str, Counter[str]] = defaultdict(Counter)  # By the word whose change fooled the model.
        self.kinds: Counter[str] = Counter()
        self.surveys: list[Survey] = []
        self.golds: set[str | None] = set()

    @staticmethod
    def classes_of(record: Record) -> Sequence[str]:
        return record.details.get("labels", [] if record.gold is None else [record.gold])

    def as_seen_by_class(self, record: Record, name: str) -> Record:
        """Under thresholds, a row counts for each of its labels by whether that label itself was on, and stayed on."""
        if "labels" not in record.details or record.before is None:
            return record
        if f", {name}, " not in f", {record.before}, ":
            return replace(record, status="wrong")
        if record.status == "error":
            return record
        return replace(record, status="held" if f", {name}, " in f", {record.after}, " else "fooled")

    def note(self, record: Record) -> None:
        super().note(record)
        self.golds.add(record.gold)
        if record.gold is not None and record.before is not None:
            self.confusion[record.gold, record.before] += 1
        if "survey" in record.details:
            self.surveys.append(record.details["survey"])
        if record.status != "fooled":
            return
        edits = tuple(edit for edit in record.edits if edit.kind != "article")
        changed = sum(max(1, count_words(edit.replacement)) for edit in edits if edit.kind != "rewrite")
        changed += count_changed_words(record.original, tuple(edit for edit in edits if edit.kind == "rewrite"))
        self.tally["words_changed"] += changed / max(1, count_words(record.original))  # Added words count here too.
        self.tally["original_words_changed"] += share_of_words_lost(record.original, str(record.attacked))
        self.tally["words_added"] += count_added_words(record.original, edits)
        self.kinds.update({edit.kind for edit in edits})
        for word in changed_words(record.original, edits):
            if (old := record.original[word.start : word.end].lower()) and word.kind not in ("case", "capitals"):
                self.replacements[old][word.replacement.lower()] += 1

    def task_figures(self) -> Figures:
        weakest = sorted(self.replacements.items(), key=lambda item: (-item[1].total(), item[0]))[:WEAK_WORDS]
        return {
            **{name: share(self.tally[name], self.tally["fooled"]) for name in MEANS_OF_SUCCESSES},
            "label_mapping": self.manifest.label_mapping,
            "successes_by_kind": dict(sorted(self.kinds.items())),
            "weak_words": [_weak_word(word, replacements) for word, replacements in weakest],
            "asides": [*map(asdict, damage(self.surveys))],
            "backend": self.manifest.backend,
            "constant_output": self._constant_output(),
        }

    @property
    def _has_one_class(self) -> bool:
        """On rows of one true class, one answer is right, and a low accuracy shows no wrong mapping."""
        return len(self.golds) == 1 and bool(self.manifest.label_mapping)

    def _constant_output(self) -> str | None:
        """The one label that the model gave to every text, if it did."""
        predicted = {before for _, before in self.confusion}
        has_changed = self.tally["fooled"] or self.tally["invalid"]
        if has_changed or self.tally["examples"] < 2:
            return None
        if len(predicted) == 1:
            return predicted.pop() if not self._has_one_class or self.manifest.other_rows_alike else None
        # Other labels may come and go beside a watched one that is never off.
        watched = self.manifest.job.watched
        is_always_on = watched and predicted and self.manifest.other_rows_alike and not self.tally["wrong"]
        return " or ".join(watched) if is_always_on else None

    def warnings(self) -> Iterator[str]:
        yield from super().warnings()
        job = self.manifest.job
        if said := self._constant_output():
            yield f"the model's output may be constant: it said {said!r} to every text"
        if not self._has_one_class and not job.thresholds and (message := mapping_warning(self.confusion, job.labels)):
            yield message
        if set(self.kinds) & {"hypernym", "hyponym", "neighbour"}:
            yield "hypernyms, hyponyms and neighbours often change the meaning, so not every success is a fault"


def _weak_word(word: str, counts: Counter[str]) -> Figures:
    commonest = sorted(counts, key=lambda replacement: (-counts[replacement], replacement))
    return {"word": word, "count": counts.total(), "replacements": commonest[:REPLACEMENTS_SHOWN]}
