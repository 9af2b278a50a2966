"""How a classifier's figures and failures are shown."""

from collections.abc import Iterable, Iterator

from feint.attacks.engine.records import Record
from feint.reports import wording as say
from feint.reports.listing import Fractions
from feint.reports.opening import Tile, accuracy_tiles, queries_tile
from feint.reports.pairs import MAX_PAIRS, Line, Pair, edit_highlights, pieces, plain, shown_kinds, smallest_failures
from feint.reports.views.conclusions import classifier_conclusion
from feint.tasks.classification.evaluation import Accuracy, ClassifierEvaluation
from feint.tasks.classification.summary import ClassifierSummary

ASIDES_SHOWN = 3
conclusion = classifier_conclusion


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


def tiles(summary: ClassifierSummary) -> list[Tile]:
    changed, added = figures(summary)
    return [
        *accuracy_tiles(summary, "example"),
        Tile(changed, "The share of a text's own words that were replaced or removed, on average over the failures."),
        Tile(added, "How many new words were put in, on average over the failures."),
        queries_tile(summary, "example"),
    ]


def fractions(record: Record) -> Fractions:
    return {}


def listed(records: Iterable[Record]) -> list[Record]:
    return smallest_failures(records, MAX_PAIRS)


def pair(record: Record) -> Pair:
    old, new = edit_highlights(record)
    return Pair(
        id=record.id,
        group=record.gold,
        kinds=shown_kinds(record),
        note=", ".join(shown_kinds(record)),
        lines=[
            *(plain(name, str(text)) for name, text in record.inputs.items()),
            Line("Before", pieces(record.original, old), str(record.before)),
            Line("After", pieces(str(record.attacked), new), str(record.after)),
        ],
    )


def input_lines(record: Record) -> list[Line]:
    others = (plain(name, str(text)) for name, text in record.inputs.items())
    return [*others, Line("True class", [(record.original, "")], record.gold or "")]


def outcome_lines(record: Record, model: str) -> list[Line]:
    if record.status == "fooled":
        return [
            Line(f"{model} was fooled", pieces(str(record.attacked), edit_highlights(record)[1]), str(record.after))
        ]
    remarks = {
        "held": "The attack found no change that fools it.",
        "wrong": "It is wrong on the text as it stands.",
        "error": f"It failed: {record.details.get('error')}",
    }
    title = {"held": f"{model} held", "wrong": f"{model} was wrong", "error": f"{model} had an error"}[record.status]
    return [Line(title, [(remarks[record.status], "remark")], record.before or "")]


def failure(record: Record) -> tuple[str, str]:
    return record.original, str(record.attacked)


def evaluation(result: ClassifierEvaluation) -> tuple[say.Table, list[str]]:
    heading, classes = say.weakest(result.per_class, lambda figures: figures.accuracy)
    shown: list[tuple[str, Accuracy]] = [("all", result), *classes]
    rows = [(name, row.examples, say.percent(row.accuracy), say.span(row.accuracy_interval)) for name, row in shown]
    counts = f"{result.skipped} skipped, {result.errors} errors, {result.truncated} truncated"
    return say.Table((heading, "examples", "accuracy", "95% interval"), rows), [counts]
