"""Two models compared on the same rows, and each way in which the new one is worse. `harden` and `fix` end so."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

from feint.data.examples import Dataset, Example
from feint.data.metrics import SIGNIFICANT, PairedTest, paired_test
from feint.languages.language import ENGLISH, Language
from feint.runs.gate import Drop
from feint.text.edits import Edit, apply

CLEAN, NEGATIONS, CONTRAST = "clean", "negations noticed", "contrast rows"
# A model is worse if it surely loses more than this: in clean accuracy, in one class, or on real changes of meaning.
CLEAN_DROP, CLASS_DROP, CONTRAST_DROP = 0.02, 0.05, 0.02
LARGE_DROP = 0.1  # So large a fall in clean accuracy is not put down to chance, however few the rows.
# Without labels, the old model is right by definition, and even a better one would differ from it this much.
DISAGREEMENT, CLASS_DISAGREEMENT = 0.1, 0.25
# A model that notices fewer negations than this has a task in which they do not matter, such as finding a topic.
FEWEST_NEGATIONS = 0.2
REFITTED = "The old model was fitted again on the same training rows, so that neither has seen the held-out ones."
NO_BASELINE = "Clean accuracy was not compared, since the old model may know the held-out rows; name others with --dev."

_VERBS = "is|are|was|were|am|will|would|should|could"
_NEGATED = re.compile(rf"(?i)\b(?:(?:{_VERBS})|(?<=['’])(?:s|re|m))( not| ?n['’]t)\b")
_AFFIRMED = re.compile(rf"(?i)\S (?:{_VERBS})()(?= \w)|\b(?:it|that|he|she|i|you|they|we) ?['’](?:s|re|m)()(?= \w)")
_OTHER_NEGATION = re.compile(r"(?i)\b(?:not|no|never|nothing|hardly)\b|n['’]t\b")

Right = dict[str, bool]  # By each row's id, whether a model gives it its own label.
Outcomes = dict[str, Right]  # Those of one model, by the title of each form of the rows, such as `CLEAN` or an attack.


@dataclass(frozen=True)
class Change:
    """An accuracy before and after a change to the model, and the paired test of the difference."""

    before: float | None  # It is None where there is no fair figure for the old model.
    after: float
    p_value: float
    rows: int = 0
    gained: int = 0
    lost: int = 0

    @classmethod
    def between(cls, old: Right, new: Right) -> "Change":
        """From the outcomes under both models, on the rows that the old one has."""
        before, after = list(old.values()), [new[row] for row in old]
        test = paired_test(before, after)
        return cls(fmean(before), fmean(after), test.p_value, len(before), test.gained, test.lost)

    def __str__(self) -> str:
        return f"from {self.before or 0:.1%} to {self.after:.1%}"

    @property
    def alone(self) -> "Change":
        """The new model's figure, without any comparison."""
        return Change(None, self.after, 1.0, self.rows)

    @property
    def gain(self) -> float:
        return 0.0 if self.before is None else self.after - self.before

    @property
    def rose(self) -> bool:
        return self.gain > 0 and self.p_value < SIGNIFICANT

    @property
    def is_lost(self) -> bool:
        """Whether no row is right now, where several were."""
        return not self.after and (self.before or 0) * self.rows >= 3

    def fell(self, by: float = 0.0) -> bool:
        """Whether it surely fell, and by more than this."""
        return self.gain < -by and self.p_value < SIGNIFICANT

    def fails_class_gate(self, limit: float, classes: int) -> bool:
        """Whether `feint compare --max-class-drop` would fail it, as one of so many classes."""
        test = PairedTest(self.gain, self.gained, self.lost, self.p_value)
        return Drop("a class", test, self.rows, limit, among=max(2, classes)).is_too_large


@dataclass
class Check:
    rows: int  # So many rows were attacked.
    accuracy: dict[str, Change]  # Under "clean", and under the title of each attack.
    helped: bool = False
    verdict: str = ""
    # It is "hardened", "narrow" (better only against what it trained on), "unchanged" or "worse".
    outcome: str = ""
    held_out: list[str] = field(default_factory=list)  # The attacks whose variations training never saw.
    per_class: dict[str, Change] = field(default_factory=dict)  # Clean accuracy.
    contrast: dict[str, Change] = field(default_factory=dict)  # Real changes of meaning.
    labelled: bool = True  # Otherwise a row is right if it gets the answer that the old model gave.
    scored_against: str | None = None  # The attack that the robust dev figure is for.
    baseline: str | None = "given"  # The old model was "given" or "refitted". None means that neither would be fair.
    failures: list[str] = field(default_factory=list)  # Each way in which the model got worse.


def compared(old: Outcomes, new: Outcomes, rows: Iterable[Example] = ()) -> Check:
    """The figures of two models on the same forms. The clean `rows` give the classes, which questions lack."""
    titles = [title for title in old if old[title] and title not in (NEGATIONS, CONTRAST)]
    check = Check(len(old[CLEAN]), {title: Change.between(old[title], new[title]) for title in titles})
    classes: dict[str, Right] = defaultdict(dict)
    for row in rows:
        for label in row.several:
            classes[label][row.id] = old[CLEAN][row.id]
    check.per_class = {label: Change.between(classes[label], new[CLEAN]) for label in sorted(classes)}
    if old.get(CONTRAST):
        check.contrast[CONTRAST] = Change.between(old[CONTRAST], new[CONTRAST])
    elif both_right := [row for row in old.get(NEGATIONS, ()) if old[CLEAN][row] and new[CLEAN][row]]:
        # Nobody has said what a negated row's label is, so this counts how often each model changes a right answer.
        noticed = ({row: not own[NEGATIONS][row] for row in both_right} for own in (old, new))
        check.contrast[NEGATIONS] = Change.between(*noticed)
    return check


def changed_rows(rows: Dataset, change: Callable[[str], str | None]) -> Dataset:
    """Those of the rows for whose text this gives another, with that text."""
    texts = zip(rows.examples, map(change, rows.texts), strict=True)
    return rows.having(replace(row, text=text) for row, text in texts if text and text != row.text)


def negated(text: str, language: Language = ENGLISH) -> str | None:
    """The text with its first plain verb negated, or with its one negation gone. None if neither is safe to do.

    It takes grammar to put a negation in, so in other languages than English one is only taken out.
    """
    if not language.is_english:
        words, negating = language.words(text), language.lists.get("negations", ())
        edits = [Edit(word.start, word.end, "") for word in words if language.lower(word.text) in negating]
        # Many languages negate with two words, as in "ne ... pas".
        return " ".join(apply(text, edits).split()) if 0 < len(edits) <= min(2, len(words) - 2) else None
    negations = _OTHER_NEGATION.findall(text)
    if len(negations) == 1 and (found := _NEGATED.search(text)):
        return apply(text, [Edit(*found.span(1), "")])
    if not negations and (found := _AFFIRMED.search(text)):
        return apply(text, [Edit(found.end(), found.end(), " not")])
    return None


def judged(check: Check) -> Check:
    """The check with its verdict. A model that is worse in any way is not called hardened, whatever it gained."""
    better = [title for title, change in check.accuracy.items() if title != CLEAN and change.rose]
    unchanged = [title for title in check.accuracy if title not in (CLEAN, *better)]
    gains = f"Hardening helped against {listed(better)}."
    if losses := losses_in(check):
        outcome, said = "worse", [f"The model got worse, so keep the old one: {'; '.join(losses)}."]
        said += [f"It gained against {listed(better)}."] if better else []
    elif not better:
        outcome, said = "unchanged", [f"Hardening did not help: no gain on these {check.rows} rows is beyond chance."]
    elif check.held_out and not set(better) & set(check.held_out):
        outcome = "narrow"
        said = [gains, f"The gain is narrow: it did not carry over measurably to {listed(check.held_out, 'or')}."]
    else:
        outcome, said = "hardened", [gains]
        said += [f"It did not help measurably against {listed(unchanged, 'or')}."] if unchanged else []
        said += ["It cost a little clean accuracy."] if check.labelled and check.accuracy[CLEAN].fell() else []
    said += {"refitted": [REFITTED], None: [NO_BASELINE]}.get(check.baseline, [])
    helped = outcome in ("hardened", "narrow")
    return replace(check, helped=helped, outcome=outcome, verdict=" ".join(said), failures=losses)


def losses_in(check: Check, clean_drop: float = CLEAN_DROP) -> list[str]:
    """Each way in which the model is worse than it was, as a clause."""
    clean, losses = check.accuracy[CLEAN], []
    if check.labelled and (clean.fell(clean_drop) or clean.gain < -LARGE_DROP):
        losses.append(f"clean accuracy fell {clean}")
    if not check.labelled and clean.fell(DISAGREEMENT):
        losses.append(f"it changed its answer to {-clean.gain:.0%} of the clean texts")
    allowed = CLASS_DROP if check.labelled else CLASS_DISAGREEMENT
    for name, change in check.per_class.items():
        if change.is_lost or change.fails_class_gate(allowed, len(check.per_class)):
            losses.append(f"the class {name} fell {change}")
    for title, change in check.contrast.items():
        if change.fell(CONTRAST_DROP) and (title != NEGATIONS or (change.before or 0) >= FEWEST_NEGATIONS):
            losses.append(f"it misses real changes of meaning ({title} fell {change})")
    if weaker := [title for title, change in check.accuracy.items() if title != CLEAN and change.fell()]:
        losses.append(f"it is now weaker against {listed(weaker)}")
    return losses


def listed(titles: Sequence[str], conjunction: str = "and") -> str:
    return f" {conjunction} ".join(filter(None, [", ".join(titles[:-1]), titles[-1]])) if titles else ""
