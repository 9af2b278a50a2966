"""What a page opens with: a conclusion in plain words, what to do next, and the main figures with their meanings."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from feint.reports import wording as say
from feint.tasks.summary import Summary

Tone = Literal["good", "bad", "unsure"]


class Step(NamedTuple):
    advice: str
    command: str = ""
    link: str = ""  # The address of the examples that it speaks of.


@dataclass(frozen=True)
class Conclusion:
    headline: str
    tone: Tone
    details: list[str]
    steps: list[Step]


class Tile(NamedTuple):
    figure: say.Figure
    meaning: str
    recounted: str = ""  # The name of the fraction from which the page's script works this figure out anew.
    shown_as: Literal["share", "score"] = "share"


REVIEW = Step("Read some failures, and mark as invalid any in which the change altered the right answer.", link="#")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def times_right(run: Summary) -> int:
    return round((run.clean_accuracy or 0) * run.examples)


def without_failures(run: Summary, subject: str, noun: str) -> Conclusion:
    """The conclusion of a run that fooled nothing, which is good news only if the attack had a fair try."""
    if faults := [fault for fault in run.faults() if run.labelled or "stood in" not in fault]:
        mend = Step("Mend that, and run it again. Another attack may suit these texts better:", "feint list-attacks")
        headline = f"This run cannot tell whether the {subject} is robust"
        return Conclusion(headline, "unsure", [say.sentence(fault) for fault in faults], [mend])
    if run.attack == "replay":
        fresh = Step("Old failures say little about new ones. Search afresh:", "feint attack MODEL DATA")
        headline = f"The {subject} withstands {run.held:,} of the {count(run.examples, 'saved failure')}"
        details = [f"It gets {run.wrong:,} of them wrong even without the change."] if run.wrong else []
        return Conclusion(headline, "unsure" if run.wrong else "good", details, [fresh])
    details = ["That speaks for this attack and these rows only."]
    if run.success_rate_interval:
        details.append(f"On more rows like these, it could still fool up to {run.success_rate_interval[1]:.0%}.")
    scan = Step("Try the many other ways in which people vary a text:", "feint scan MODEL DATA")
    headline = f"The {subject} withstood the {run.attack} attack on {run.held:,} of the {tried(run, noun)}"
    return Conclusion(headline, "good", details, [scan])


def tried(run: Summary, noun: str) -> str:
    return count(times_right(run), noun) + (" that it had right" if run.labelled else "")


def accuracy_tiles(run: Summary, noun: str) -> list[Tile]:
    clean, robust, success = say.accuracies(run)
    if not run.labelled:
        return [
            Tile(clean, "There were no labels, so the model's own first answers count as right."),
            Tile(robust, f"The share of {noun}s whose answer the attack could not change.", "robust"),
            Tile(success, f"The share of {noun}s whose answer it changed.", "success"),
        ]
    return [
        Tile(clean, f"The share of {noun}s that are right with no attack."),
        Tile(robust, "The share that are right both before and after the attack.", "robust"),
        Tile(success, "Of those that were right, the share that the attack turned wrong.", "success"),
    ]


def queries_tile(run: Summary, noun: str) -> Tile:
    meaning = f"How many texts the attack showed the model for one {noun}, on average."
    return Tile(say.Figure("queries", say.number(run.mean_queries)), meaning)
