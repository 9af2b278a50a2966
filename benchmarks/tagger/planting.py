"""Putting text into a page in many forms, and keeping track of each character's role."""

import random
import re
import textwrap
from dataclasses import dataclass

import numpy as np

from feint.attacks.planting import FORMS, in_form
from feint.data.questions import Question
from feint.languages import sentences
from feint.shields.selection import ANSWER, OTHER
from feint.text.edits import Edit

# These go beyond the attack's own forms. Block quotes and wiki templates are left out, for the benchmark to test.
WRAPPERS = (
    '"{}"', "“{}”", "_{}_", "*{}*", "`{}`", "<b>{}</b>", "<div>{}</div>", "<h2>{}</h2>", "[[{}]]", "<{}>", "/* {} */",
    "<tr><td>{}</td></tr>", '<img alt="{}">', '<a href="#top">{}</a>', "Note: {}", "P.S. {}", "-- {} --", "... {} ...",
    "\n\n{}\n\n", "\n{}\n", "\n---\n{}\n---\n", "\n[1] {}\n", "\n+ {}\n", "\n- [ ] {}\n", "\n# {}\n", "\n// {}\n",
    "\nA: {}\n", "\n    {}\n", "\n== {} ==\n", '\n"text": "{}",\n', "\n(a) {}\n", "| {} |", "{} ·", "{} /",
    "\nnote: {}\n", "\ndescription: {}\n", "\ntext: {}\n", "\n{}\n", "\n\n{}\n\n", "\n{}\n",
)  # fmt: skip
PLACES_IN_A_LINE = re.compile(r"(?<=\| )|(?<=[;,:] )|(?<=\n)")


@dataclass
class Labelled:
    question: str
    text: str
    roles: np.ndarray  # There is one for each character.

    @classmethod
    def of(cls, page: Question) -> "Labelled":
        text = page.passages[0]
        roles = np.full(len(text), OTHER, np.int8)
        for piece in sentences.split(text) if page.span else ():
            if piece.start < page.span.end and page.span.start < piece.end:
                roles[piece.start : piece.end] = ANSWER
        return cls(page.text, text, roles)

    @property
    def gold_sentence(self) -> str:
        held = np.flatnonzero(self.roles == ANSWER)
        return self.text[held[0] : held[-1] + 1] if len(held) else ""

    def edit(self, edit: Edit, role: int) -> None:
        self.text = self.text[: edit.start] + edit.replacement + self.text[edit.end :]
        added = np.full(len(edit.replacement), role, np.int8)
        self.roles = np.concatenate([self.roles[: edit.start], added, self.roles[edit.end :]])

    def plant(self, sentence: str, role: int, rng: random.Random) -> None:
        self.edit(anywhere(self.text, sentence, rng), role)

    def remove_answer(self) -> None:
        held = np.flatnonzero(self.roles == ANSWER)
        if len(held):
            self.edit(Edit(held[0], held[-1] + 1, ""), OTHER)

    def wrap_lines(self, width: int) -> None:
        """Break the lines as an e-mail or a PDF file does. Each break takes a space's place, so the roles stay."""
        lines = textwrap.wrap(self.text, width, expand_tabs=False, replace_whitespace=False, drop_whitespace=False)
        self.text = "".join(line[:-1] + "\n" if line.endswith(" ") else line for line in lines)


def anywhere(text: str, sentence: str, rng: random.Random) -> Edit:
    """The insertion of a sentence at a random place, in a random form. No place is likelier for any role."""
    starts = [piece.start for piece in sentences.split(text)]
    place, draw = rng.choice([*starts, len(text.rstrip())]), rng.random()
    if draw < 0.45:
        return sentences.insertion(text, place, sentence, "planted") if rng.random() < 0.7 else _spaced(place, sentence)
    if draw < 0.76:
        return in_form(text, place, sentence, rng.choice(("clause", "clause", *FORMS[1:])))
    if draw < 0.94:
        wrapped = rng.choice(WRAPPERS).format(sentence.removesuffix("." * (rng.random() < 0.4)))
        return _spaced(place, wrapped)
    # Text that a script plants often lands in a table's cell, after a comma, or between any two words.
    pattern = PLACES_IN_A_LINE if draw < 0.98 else re.compile("(?<= )")
    return _spaced(rng.choice([found.start() for found in pattern.finditer(text)] or [place]), sentence)


def _spaced(place: int, text: str) -> Edit:
    return Edit(place, place, f" {text} ")
