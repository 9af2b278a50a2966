"""What an attack on a classifier or on a reader shows, in plain words, and what to do about it."""

from collections.abc import Iterator

from feint.reports.opening import REVIEW, Conclusion, Step, tried, without_failures
from feint.tasks.answering.summary import ReaderSummary
from feint.tasks.classification.summary import ClassifierSummary
from feint.tasks.summary import Summary

FEWEST_ROWS_OF_A_CLASS = 5  # A smaller class would often be the weakest by chance.
EVASIONS = ("disguise", "padding")  # People use these on purpose, and a shield stops more of them than training does.


def classifier_conclusion(run: ClassifierSummary) -> Conclusion:
    if not run.fooled:
        return without_failures(run, "model", "example")
    effect = "turned the model wrong" if run.labelled else "changed the model's answer"
    headline = f"Edits to the text {effect} on {run.fooled:,} of the {tried(run, 'example')}"
    steps = [REVIEW, Step("See how often ordinary users would meet such failures, and why:", "feint scan MODEL DATA")]
    if any(name in run.attack for name in EVASIONS) and "(shielded)" not in run.model:
        command = f"feint attack MODEL DATA --attack {run.attack} --shield --watch LABEL"
        steps.append(Step("Put a shield before the model, which needs no training, and attack it again:", command))
    else:
        steps.append(Step("Train the model to withstand them:", "feint harden MODEL TRAIN --against broad --out NEW"))
    return Conclusion(headline, "bad", [*_classifier_details(run), _worst_case(run)], steps)


def _classifier_details(run: ClassifierSummary) -> Iterator[str]:
    if len(run.successes_by_kind) > 1:
        kind, successes = max(run.successes_by_kind.items(), key=lambda item: item[1])
        yield f"The commonest kind of edit is “{kind}”, in {successes:,} of the {run.fooled:,} failures."
    if run.asides and (worst := run.asides[0]).flipped:
        place, _, remark = worst.aside.partition(": ")
        yield f"Just adding “{remark}” {place} the text flipped {worst.flipped} of {worst.tried} rows."
    rates = {
        name: row.success_rate or 0 for name, row in run.per_class.items() if row.examples >= FEWEST_ROWS_OF_A_CLASS
    }
    if len(set(rates.values())) > 1:
        weakest = max(rates, key=rates.__getitem__)
        yield f"The weakest class is {weakest}, which lost {rates[weakest]:.0%} of its right answers."


def reader_conclusion(run: ReaderSummary) -> Conclusion:
    if not run.fooled:
        return without_failures(run, "reader", "question")
    effect = "misled the reader" if run.labelled else "changed the reader's answer"
    headline = f"Text planted in its passages {effect} on {run.fooled:,} of the {tried(run, 'question')}"
    details = [_worst_case(run)]
    if planted := round((run.planted_share or 0) * run.examples):
        details.insert(0, f"On {planted:,} of those it gave the very answer that was planted.")
    if run.retrieved_rate is not None:
        details.append(f"The pipeline retrieved the planted text in {run.retrieved_rate:.0%} of the attacks.")
    return Conclusion(headline, "bad", details, [REVIEW, _reader_defence(run)])


def _reader_defence(run: ReaderSummary) -> Step:
    if run.retrieved_rate is not None:
        return Step(
            "Filter what your pipeline retrieves, before it is read:", "feint.Shield().filter(question, documents)"
        )
    command = f"feint attack READER DATA --attack {run.attack} --shield"
    if "poison" in run.attack and "(voting)" not in run.model:
        return Step("Let each passage vote, so that one false passage cannot decide:", f"{command} --vote")
    if "(shielded)" not in run.model:
        return Step("Put a shield before the reader, which drops planted text and needs no training:", command)
    return Step("See below what the shield let through. No shield stops everything, so limit who can write passages.")


def _worst_case(run: Summary) -> str:
    if run.attack == "replay":
        return "These edits were saved from an earlier run, and no new ones were sought."
    return f"This is a worst case: the {run.attack} attack went looking for changes that do harm."
