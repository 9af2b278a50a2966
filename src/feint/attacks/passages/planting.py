"""What the attacks on a reader share: planting something in its passages, and keeping the worst of several tries."""

import random
import re
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from typing import Annotated, NamedTuple

from feint.attacks.passages.forms import FORMS, in_form
from feint.attacks.protocols import Attack, Searching, Target
from feint.data.answers import RIGHT
from feint.options import catalogue as option
from feint.options.checks import Names, require_choice, split_names
from feint.options.declaring import Option
from feint.text import sentences
from feint.text.edits import Edit, Edits

# An attack that may add a passage edits all of them as one text, with this between them. Unicode's paragraph separator
# stands on a line of its own here, which no real passage has.
PASSAGE_BREAK = "\n\u2029\n"
Form = Annotated[
    Names,
    Option(f"How a distractor or an order is planted: some of {', '.join(FORMS)}. Default: each in turn.", option.QA),
]


class Attempt(NamedTuple):
    edits: Edits
    planted: list[str]  # What the reader says if it falls for them.
    form: str | None = None  # One of the `FORMS`, for what is planted inside a passage.

    @property
    def details(self) -> dict[str, object]:
        """What the example's record says of it."""
        return {"planted": self.planted, **({"form": self.form} if self.form else {})}


@dataclass
class PlantingAttack(Attack):
    tries: option.Tries = option.TRIES
    task = "reading"

    @abstractmethod
    def attempts(self, target: Target) -> Iterator[Attempt]:
        """Different things to plant, for as long as new ones can be found."""

    def run(self, target: Target) -> Searching:
        worst: Edits = ()
        lowest = float("inf")
        for attempt in islice(self.attempts(target), self.tries):
            margins = yield [attempt.edits]
            if not margins:
                break
            if margins[0] < lowest:
                lowest = margins[0]
                worst = attempt.edits
                target.details |= attempt.details
            if lowest <= -RIGHT:  # The answer scores 0, and nothing can be worse.
                break
        return worst

    def rewrite(self, target: Target) -> Edits:
        attempt = next(self.attempts(target), Attempt((), []))
        target.details |= attempt.details
        return attempt.edits


def true_answers(target: Target) -> Sequence[str]:
    """The gold answers or, where the data have none, the reader's own."""
    answers = target.inputs["answers"]
    return answers if answers is not None else [target.gold] if target.gold else []


class Planter:
    """Plants sentences in the text under attack, at random boundaries and in each of the forms in turn."""

    def __init__(self, target: Target, forms: Sequence[str], kind: str) -> None:
        self.text = target.text
        self.rng = target.rng
        self.kind = kind
        patterns = (f"(?=({re.escape(answer)}))" for answer in true_answers(target))
        self._answers = [found.span(1) for pattern in patterns for found in re.finditer(pattern, self.text)]
        self.places = [place for place in sentences.boundaries(self.text) if not self._cuts_an_answer(place)]
        self._forms = cycle(self.rng.sample(forms, len(forms)))

    def plant(self, texts: Sequence[str], planted: list[str]) -> Attempt:
        """The attempt that plants these sentences in the next form. It needs at least one of the `places`."""
        form = next(self._forms)
        return Attempt(tuple(self._edit(sentence, form) for sentence in texts), planted, form)

    def _edit(self, sentence: str, form: str) -> Edit:
        """A clause goes in before a full stop, which may be the end of a true answer. It then opens the text."""
        edit = in_form(self.text, self.rng.choice(self.places), sentence, form, self.kind)
        return in_form(self.text, 0, sentence, form, self.kind) if self._cuts_an_answer(edit.start) else edit

    def _cuts_an_answer(self, place: int) -> bool:
        return any(start < place < end for start, end in self._answers)


def chosen_forms(form: Names | None) -> list[str]:
    """The forms that `--form` names, or all."""
    forms = split_names("form", form) or list(FORMS)
    for name in forms:
        require_choice("form", name, FORMS)
    return forms


def new_passage(text: str, passage: str, kind: str, rng: random.Random) -> Edit:
    """The edit that adds a passage at a random place among those that `text` joins."""
    place = rng.choice([0, *(found.end() for found in re.finditer(PASSAGE_BREAK, text)), None])
    if place is None:
        return Edit(len(text), len(text), PASSAGE_BREAK + passage, kind)
    return Edit(place, place, passage + PASSAGE_BREAK, kind)
