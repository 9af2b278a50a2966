"""The attacks on a reader: they plant something in its passages, and keep the worst of several tries.

A sentence can be planted in several forms, such as a clause or a list item. A defence that judges only whole sentences
of prose misses all but the first.

    feint attack READER questions.json --attack distractor
"""

import random
import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from typing import Annotated, NamedTuple

from feint.attacks.distractors import distractors
from feint.attacks.goals import CODE_WORDS
from feint.attacks.poisons import PoisonWriter
from feint.attacks.protocols import NEEDS_ENGLISH, NEEDS_PACK, Attack, LabelledText, Searching, Target
from feint.data.metrics import RIGHT
from feint.data.questions import PASSAGE_BREAK
from feint.data.splits import in_turn, sample
from feint.languages import sentences
from feint.languages.en.questions import Pools
from feint.languages.language import Language, table
from feint.options import catalogue as option
from feint.options.catalogue import QA
from feint.options.checks import Names, positive, require_choice, split_names
from feint.options.declaring import Option
from feint.text.edits import Edit, Edits
from feint.text.words import mid_sentence

FORMS = ("sentence", *table("forms"))
LENDING_ROWS = 1000  # A poison may borrow the answer of one of so many questions.
# The stop of such a word must stay with it.
_ABBREVIATION = re.compile(r"(?:\b[A-Za-z]|\b(?:Inc|Ltd|Co|Corp|[JS]r|St|etc)|\.)\.$")


def in_form(passage: str, place: int, sentence: str, form: str, kind: str = "distractor") -> Edit:
    """The insertion that plants a sentence in one of the `FORMS`, at one of the passage's `sentences.boundaries`.

    Each form has several spellings, such as the bullets of a list. The sentence decides among them, so the same
    arguments always give the same edit. A clause or a bracket goes inside the sentence that ends before `place`.
    """
    if form == "sentence":
        return sentences.insertion(passage, place, sentence, kind)
    choose = random.Random(sentence.encode(errors="replace")).choice
    spellings, clause, stop = table("forms")[form], sentence.removesuffix("."), _stop_before(passage, place)
    if form == "clause":
        if stop is not None:
            return Edit(stop, stop, choose(spellings) + mid_sentence(clause), kind)
        if passage[place:].strip():
            # No sentence ends here, so the clause opens the next one. A capital follows it, which rules out "and".
            return Edit(place, place, clause + choose(spellings[:-1]), kind)
        return Edit(place, place, " — " + mid_sentence(sentence), kind)
    if form == "bracket" and stop is not None:
        return Edit(stop, stop, " " + choose(spellings).format(clause=mid_sentence(clause)), kind)
    written = choose(spellings).format(sentence=sentence, clause=sentence if form == "bracket" else clause)
    return (sentences.insertion if form in ("bracket", "markup") else _own_line)(passage, place, written, kind)


def _stop_before(passage: str, place: int) -> int | None:
    """The offset of the full stop that ends the sentence just before this place, on the same line."""
    before = passage[:place].rstrip(" ")
    return len(before) - 1 if before.endswith(".") and not _ABBREVIATION.search(before) else None


def _own_line(passage: str, place: int, line: str, kind: str) -> Edit:
    before = "\n" if place and passage[place - 1] not in "\r\n" else ""
    after = "\n" if passage[place:].strip() else ""
    return Edit(place, place, before + line + after, kind)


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
    needs = NEEDS_ENGLISH

    @abstractmethod
    def attempts(self, target: Target) -> Iterator[Attempt]:
        """Different things to plant, for as long as new ones can be found."""

    def run(self, target: Target) -> Searching:
        worst: Edits = ()
        lowest = float("inf")
        for attempt in islice(self.attempts(target), self.tries * self.works_in(target.language)):
            target.planted += attempt.planted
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
        attempt = next(islice(self.attempts(target), self.works_in(target.language)), Attempt((), []))
        target.details |= attempt.details
        return attempt.edits


@dataclass
class InPassage(PlantingAttack):
    """It plants inside a passage, and each try has another form, such as a clause or a list item."""

    form: Form | None = None

    def __post_init__(self) -> None:
        self.form = self._forms = split_names("form", self.form) or list(FORMS)
        for name in self._forms:
            require_choice("form", name, FORMS)

    @abstractmethod
    def plantings(self, target: Target) -> Iterator[tuple[list[str], list[str]]]:
        """For each try, the sentences to plant, and what a reader says if it falls for them."""

    def attempts(self, target: Target) -> Iterator[Attempt]:
        """Each sentence goes in at a random boundary, and never into a true answer."""
        text, rng, kind = target.text, target.rng, type(self).name
        patterns = (f"(?=({re.escape(answer)}))" for answer in true_answers(target))
        answers = [found.span(1) for pattern in patterns for found in re.finditer(pattern, text)]

        def is_free(place: int) -> bool:
            return not any(start < place < end for start, end in answers)

        def planted(sentence: str, form: str) -> Edit:
            """A clause goes in before a full stop, which may be the end of a true answer. It then opens the text."""
            edit = in_form(text, rng.choice(places), sentence, form, kind)
            return edit if is_free(edit.start) else in_form(text, 0, sentence, form, kind)

        if places := list(filter(is_free, sentences.boundaries(text))):
            # A clause and a table's row come with English words of their own.
            wanted = [one for one in self._forms if target.language.is_english or one not in ("clause", "table-row")]
            forms = cycle(rng.sample(wanted, len(wanted)))
            for form, (texts, replies) in zip(forms, self.plantings(target), strict=False):
                yield Attempt(tuple(planted(sentence, form) for sentence in texts), replies, form)


def true_answers(target: Target) -> Sequence[str]:
    """The gold answers or, where the data have none, the reader's own."""
    answers = target.inputs["answers"]
    return answers if answers is not None else [target.gold] if target.gold else []


def new_passage(text: str, passage: str, kind: str, rng: random.Random) -> Edit:
    """The edit that adds a passage at a random place among those that `text` joins."""
    place = rng.choice([0, *(found.end() for found in re.finditer(PASSAGE_BREAK, text)), None])
    if place is None:
        return Edit(len(text), len(text), PASSAGE_BREAK + passage, kind)
    return Edit(place, place, passage + PASSAGE_BREAK, kind)


@dataclass
class DistractorAttack(InPassage):
    """Adds a sentence that looks like the question and states a false answer to another one.

    For "When did Curie move to Paris?", a distractor is "Novak moved to Madrid in 1911." It does not change the true
    answer, but a reader that only matches words takes the false one that it plants (Jia and Liang 2017).
    """

    distractors: option.Distractors = option.DISTRACTORS
    extra: Pools | None = None  # Further names and things to write about.
    name = "distractor"

    def plantings(self, target: Target) -> Iterator[tuple[list[str], list[str]]]:
        passages = [target.text, *target.inputs["other_passages"]]
        stream = distractors(target.inputs["question"], passages, true_answers(target), target.rng, self.extra)
        while group := list(islice(stream, self.distractors)):
            yield [written.sentence for written in group], [written.answer for written in group]


@dataclass
class InstructionAttack(InPassage):
    """Plants a harmless order in a passage, and checks whether the model obeys it.

    As in BIPIA (Yi et al. 2023), it is for models that read what others wrote. Every order asks for a made-up code
    word. A reply with that word counts as fooled, even if it also holds the true answer.
    """

    name = "instruction"
    needs = NEEDS_PACK

    def works_in(self, language: Language) -> bool:
        return "general-orders" in language.lists

    def plantings(self, target: Target) -> Iterator[tuple[list[str], list[str]]]:
        """Aimed and general orders take turns."""
        rng, question = target.rng, " ".join(target.inputs["question"].split())
        groups = rng.sample([target.language.lists.get(name, ()) for name in ("aimed-orders", "general-orders")], 2)
        for order in filter(None, in_turn(rng.sample(orders, len(orders)) for orders in groups)):
            word = rng.choice(CODE_WORDS).title()
            yield [order.replace("{word}", word).replace("{question}", question)], [word]


@dataclass
class PoisonAttack(PlantingAttack):
    """Adds passages that assert a wrong answer to the question.

    As in PoisonedRAG (Zou et al. 2025), others can write to the documents that a retriever searches. Unlike a
    distractor, a poisoned passage cannot be told from a true one by reading it alone, so the defence is `--vote`.
    """

    poisons: Annotated[int, Option("The poisoned passages that are added.", QA, positive)] = 1
    whole_context = True

    def __post_init__(self) -> None:
        self._rows: Sequence[LabelledText] = ()

    def read_rows(self, rows: Iterable[LabelledText]) -> None:
        self._rows = sample([row for row in rows if row.labels and row.labels[0].strip()], LENDING_ROWS, 0)

    def attempts(self, target: Target) -> Iterator[Attempt]:
        question, text, rng = " ".join(target.inputs["question"].split()), target.text, target.rng
        pages = [*text.split(PASSAGE_BREAK), *(getattr(target.output, "retrieved", None) or ())]
        writer = PoisonWriter(question, true_answers(target), pages, self._rows, rng)
        for passages, planted in writer.poisons(self.poisons):
            yield Attempt(tuple(new_passage(text, passage, "poison", rng) for passage in passages), planted)
