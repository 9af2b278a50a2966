"""How a reader's figures and failures are shown."""

from collections.abc import Iterable, Iterator
from heapq import nsmallest

from feint.attacks.engine.records import Record
from feint.reports import wording as say
from feint.reports.listing import Fraction, Fractions
from feint.reports.opening import Tile, accuracy_tiles
from feint.reports.pairs import MAX_PAIRS, Line, Pair
from feint.reports.views import questions
from feint.reports.views.conclusions import reader_conclusion
from feint.tasks.answering.evaluation import ReaderEvaluation
from feint.tasks.answering.summary import ReaderSummary, gave_planted_answer

RIGHT_WHEN = {"f1": "from an F1 of 50", "contains": "if it holds a true answer", "judge": "if the judge says so"}
conclusion = reader_conclusion


def figures(summary: ReaderSummary) -> list[say.Figure]:
    planted = say.share_figure("planted rate", summary.planted_rate, summary.planted_rate_interval)
    of_all = say.share_figure("planted, of all", summary.planted_share, summary.planted_share_interval)
    return [
        *compared_figures(summary),
        planted,
        of_all,
        say.Figure("true and planted", say.percent(summary.both_share)),
        *(
            []
            if summary.retrieved_rate is None
            else [say.Figure("planted and retrieved", say.percent(summary.retrieved_rate))]
        ),
    ]


def compared_figures(summary: ReaderSummary) -> list[say.Figure]:
    return [
        say.score_figure("clean F1", summary.clean_f1, summary.clean_f1_interval),
        say.score_figure("robust F1", summary.robust_f1, summary.robust_f1_interval),
    ]


def heading_lines(summary: ReaderSummary | ReaderEvaluation) -> Iterator[str]:
    yield f"an answer is right {RIGHT_WHEN[summary.match]}"


def findings(summary: ReaderSummary) -> Iterator[str]:
    yield from ()


def tiles(summary: ReaderSummary) -> list[Tile]:
    clean_f1, robust_f1, planted, *_ = figures(summary)
    return [
        *accuracy_tiles(summary, "question"),
        Tile(clean_f1, "How far the answers' words overlap with the true answers', from 0 to 100, with no attack."),
        Tile(robust_f1, "The same overlap under the attack's worst try.", "robust_f1", "score"),
        Tile(planted, "Of the attacked questions, the share that got the very answer that was planted.", "planted"),
    ]


def fractions(record: Record) -> Fractions:
    scores = (record.details.get(when, {}).get("f1", 0.0) for when in ("before", "after"))
    return {
        "robust_f1": Fraction(0.0 if record.status == "error" else min(scores), 1),
        "planted": Fraction(int(gave_planted_answer(record)), int(record.attacked is not None)),
    }


def listed(records: Iterable[Record]) -> list[Record]:
    """The attacked questions, with those that fooled the reader first."""
    attacked = (record for record in records if record.attacked is not None)
    return nsmallest(MAX_PAIRS, attacked, key=lambda record: (record.status, len(record.original), record.id))


def pair(record: Record) -> Pair:
    if record.field == "question":
        return Pair(record.id, record.status, record.kinds, ", ".join(record.kinds), questions.reworded(record))
    outcome = "gave the planted answer" if gave_planted_answer(record) else record.status
    lines = [
        *questions.asked(record),
        *questions.planted(record),
        *questions.dropped(record),
        questions.answer(record, "before", "Answer before"),
        questions.answer(record, "after", "Answer after"),
        questions.passages(record, "after", "Passages after"),
        questions.passages(record, "before", "Passages before")._replace(folded=True),
    ]
    kinds = [*record.kinds, *(f"dropped: {reason}" for reason in questions.drop_reasons(record))]
    if form := record.details.get("form"):
        kinds.append(f"form: {form}")
    return Pair(record.id, outcome, kinds, " · ".join([outcome, *record.kinds]), lines)


def input_lines(record: Record) -> list[Line]:
    return questions.asked(record)


def outcome_lines(record: Record, model: str) -> list[Line]:
    if record.status == "error":
        return [Line(f"{model} had an error", [(str(record.details.get("error")), "remark")])]
    if record.attacked is None:
        title = f"{model} held" if record.was_right else f"{model} was wrong with no attack"
        answer = questions.answer(record, "before", title)
        lines = [*questions.dropped(record, "before"), questions.passages(record, "before", "Passages")]
    else:
        answer = questions.answer(record, "after", f"{model} {'held' if record.status == 'held' else 'was fooled'}")
        lines = [
            *questions.planted(record),
            *questions.dropped(record),
            questions.passages(record, "after", "Passages"),
        ]
    *details, passages = (line._replace(title=line.title and f"{line.title}, {model}") for line in lines)
    return [answer, *details, passages._replace(folded=True)]


def failure(record: Record) -> tuple[str, str]:
    if record.field == "question":
        return record.original, str(record.attacked)
    return record.inputs["question"], " ".join(edit.replacement for edit in record.edits)


def evaluation(result: ReaderEvaluation) -> tuple[say.Table, list[str]]:
    rows = [
        say.share_figure("accuracy", result.accuracy, result.accuracy_interval),
        say.score_figure("exact match", result.exact_match, result.exact_match_interval),
        say.score_figure("F1", result.f1, result.f1_interval),
        say.score_figure("answer vs no answer", result.answer_vs_no_answer, result.answer_vs_no_answer_interval),
        say.Figure("NLL", say.number(result.nll, 2)),
    ]
    lines = [
        f"NLL covers {result.nll_examples} questions; a shield dropped the answer of {result.gold_dropped}",
        f"{result.skipped} skipped, {result.errors} errors",
    ]
    if not result.abstain:
        lines.append('"no answer" was ruled out; --abstain allows it')
    return say.Table(("", "value", "95% interval"), rows), lines
