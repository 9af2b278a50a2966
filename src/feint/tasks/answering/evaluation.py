"""A reader on questions as they are, with no attack."""

from statistics import fmean

from feint.data.metrics import RIGHT, exact_match, f1
from feint.data.questions import Question, Questions
from feint.models.protocols import Answer, Reader, query_for
from feint.tasks.answering.matching import Match, match_used
from feint.tasks.task import Evaluation, RowScore, error_warnings, mean_with_interval, outputs


def evaluate_reader(reader: Reader, data: Questions, abstain: bool, match: Match) -> Evaluation:
    """Scores run from 0 to 100, and an error scores 0."""
    faults = [question.fault for question in data.questions]
    answers = outputs([query_for(question) for question in data.questions], reader.outputs, faults)
    labelled = [(row, said) for row, said in zip(data.questions, answers, strict=True) if row.answers is not None]
    read = [(row.answers or (), said) for row, said in labelled if isinstance(said, Answer)]
    errors = len(labelled) - len(read)
    # The loss is in nats. It leaves out the questions that have no span, or whose answer a shield dropped.
    losses = [-said.gold_log_prob for _, said in read if said.gold_log_prob is not None]
    answered_rightly = [100.0 * (bool(said.text) == bool(gold)) for gold, said in read]
    rules = {match.rule(said, gold) for gold, said in read if gold and said.text}
    figures = {
        "errors": errors,
        "match": match_used(rules) if match.name == "auto" else match.name,
        **mean_with_interval("answer_vs_no_answer", answered_rightly + [0.0] * errors),
        "nll": fmean(losses) if losses else None,
        "nll_examples": len(losses),
        "gold_dropped": sum(said.gold_dropped for _, said in read),
        "abstain": abstain,
    }
    scores = [_row_score(row, said, match) for row, said in labelled]
    warnings = error_warnings([question.id for question in data.questions], answers)
    return Evaluation(scores, figures, warnings, ["" if isinstance(one, Exception) else one.text for one in answers])


def _row_score(question: Question, said: Answer | Exception, match: Match) -> RowScore:
    if isinstance(said, Exception):
        return RowScore(question.id, False, 0.0, 0.0)
    gold = question.answers or ()
    is_right = match.score(question.text, said, gold) >= RIGHT
    return RowScore(question.id, is_right, exact_match(said.text, gold), f1(said.text, gold))
