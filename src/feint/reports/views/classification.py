"""How a classifier's figures and failures are shown."""

from collections.abc import Iterable, Iterator

from feint.attacks.engine.records import Record
from feint.reports import wording as say
from feint.reports.pairs import MAX_PAIRS, Pair, edit_marks, pieces, smallest_failures
from feint.tasks.classification.evaluation import Accuracy, ClassifierEvaluation
from feint.tasks.classification.summary import ClassifierSummary

ASIDES_SHOWN = 3


def figures(summary: ClassifierSummary) -> list[say.Figure]:
    return [
        say.Figure("words changed", say.percent(summary.original_words_changed)),
        say.Figure("words added", say.number(summary.words_added)),
    ]


def compared_figures(summary: ClassifierSummary) -> list[say.Figure]:
    return []


def heading_lines(summary: ClassifierSummary | ClassifierEvaluation) -> Iterator[str]:
    if mapped := say.mapping(summary.label_mapping):
        yield f"labels: {mapped}"


def findings(summary: ClassifierSummary) -> Iterator[str]:
    if kinds := summary.successes_by_kind:
        yield "successes by kind of edit: " + ", ".join(f"{kind} {count}" for kind, count in kinds.items())
    for damage in summary.asides[:ASIDES_SHOWN]:
        yield f"aside that flipped {damage.flipped} of {damage.tried} surveyed rows, {damage.aside}"


def pairs(records: Iterable[Record]) -> list[Pair]:
    return [_pair(record) for record in smallest_failures(records, MAX_PAIRS)]


def _pair(record: Record) -> Pair:
    old_marks, new_marks = edit_marks(record)
    return Pair(
        id=record.id,
        group=record.gold,
        kinds=[kind for kind in record.kinds if kind != "article"],
        note=f"{record.queries} queries · {', '.join(record.kinds)}",
        lines=[
            *((name, [(text, "")]) for name, text in record.inputs.items()),
            (str(record.before), pieces(record.original, old_marks)),
            (str(record.after), pieces(str(record.attacked), new_marks)),
        ],
    )


def failure(record: Record) -> tuple[str, str]:
    return record.original, str(record.attacked)


def evaluation(result: ClassifierEvaluation) -> tuple[say.Table, list[str]]:
    heading, classes = say.weakest(result.per_class, lambda figures: figures.accuracy)
    shown: list[tuple[str, Accuracy]] = [("all", result), *classes]
    rows = [(name, row.examples, say.percent(row.accuracy), say.span(row.accuracy_interval)) for name, row in shown]
    counts = f"{result.skipped} skipped, {result.errors} errors, {result.truncated} truncated"
    return say.Table((heading, "examples", "accuracy", "95% interval"), rows), [counts]
