"""The part of a question's passages that an attack edits, as one text.

That is usually the passage with the answer. An attack that may change any passage, or add one, edits them all, joined
by `PASSAGE_BREAK`.
"""

from dataclasses import dataclass, replace
from typing import Any

from feint.attacks.protocols import Attack, Target
from feint.attacks.referee import seeded_rng
from feint.data.questions import PASSAGE_BREAK, Question, Span
from feint.languages.detection import Languages
from feint.languages.language import Language
from feint.text.edits import Edits, apply, moved


@dataclass(frozen=True)
class AttackedContext:
    question: Question
    whole: bool = False

    @property
    def first(self) -> int:
        """The index of the first passage under attack: the one with the answer, or else the first with any text."""
        if self.whole:
            return 0
        span, passages = self.question.span, self.question.passages
        return span.passage if span else next((index for index, passage in enumerate(passages) if passage.strip()), 0)

    @property
    def text(self) -> str:
        return PASSAGE_BREAK.join(self.question.passages) if self.whole else self.question.passages[self.first]

    @property
    def field(self) -> str:
        return (
            "context" if len(self.question.passages) == 1 else "passages" if self.whole else f"passages[{self.first}]"
        )

    @property
    def other_passages(self) -> list[str]:
        passages = self.question.passages
        return [] if self.whole else [*passages[: self.first], *passages[self.first + 1 :]]

    @property
    def other_fields(self) -> dict[str, Any]:
        question = self.question
        answers = None if question.answers is None else list(question.answers)
        return {"question": question.text, "answers": answers, "other_passages": self.other_passages}

    def target(self, seed: int, language: Language) -> Target:
        text, inputs = self.text, self.other_fields
        return Target(text, len(text), seeded_rng(seed, text, inputs), inputs=inputs, language=language)

    def passages_with(self, text: str) -> tuple[str, ...]:
        """All the passages, with `text` in the place of those under attack."""
        others = self.other_passages
        return (*others[: self.first], *text.split(PASSAGE_BREAK), *others[self.first :])

    def edited(self, edits: Edits) -> Question:
        """The question with these edits made, and its answer's offsets moved along."""
        text, span = apply(self.text, edits), self.question.span
        if span:
            skipped = sum(len(passage + PASSAGE_BREAK) for passage in self.question.passages[self.first : span.passage])
            place = moved(skipped + span.start, skipped + span.end, edits)
            span = None
            if place:
                *earlier, lead = text[: place[0]].split(PASSAGE_BREAK)
                span = Span(self.first + len(earlier), len(lead), len(lead) + place[1] - place[0])
        return replace(self.question, passages=self.passages_with(text), span=span)


def rewritten(question: Question, attack: Attack, seed: int) -> Question:
    """The question under one seeded rewrite, which is chosen without asking a reader."""
    context = AttackedContext(question, attack.whole_context)
    return context.edited(attack.rewrite(context.target(seed, Languages().of_text(question.text))))
