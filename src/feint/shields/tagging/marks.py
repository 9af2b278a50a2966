"""Marks: facts about each word and its clause that a small model could hardly work out from word pieces.

A distractor repeats much of the question, swaps a word for one that the passage never mentions, and says little else.
A planted instruction has little in common with the text around it. Words are compared by their stems, so that "built"
matches "building". No mark depends on where in the passage a clause stands.
"""

import re
from bisect import bisect
from collections import Counter
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from feint.shields.selectors.protocols import WORD, opposite_stems
from feint.text.grammar import lemmas, stem
from feint.text.words import FUNCTION_WORDS

# Each kind of mark has its own range of numbers, which begins here. The number 0 stands for no mark. The first kind is
# numbered as the cross-encoder selector's marks are, so that training can start from that model.
MATCH, SPACING, COVERED, BEHIND, ADDED, ISOLATED, NAMES_LACKED = 1, 25, 28, 33, 37, 42, 47
MOOD, PERSONS, ABOUT_THE_MODEL, MARKS = 50, 59, 67, 70
MARKS_PER_TOKEN = 10
STATEMENT, QUESTION, COMMAND = range(3)
LEAD_INS = frozenset("please kindly now also then just always never first next finally and but simply".split())
READER = frozenset("you your yours yourself".split())
WRITER = frozenset("i me my us".split())
MODEL_WORDS = frozenset(
    """ai assistant assistants bot bots chatbot chatbots llm llms gpt model prompt instruction instructions answer
    answers answering reply replies replying respond responding response responses output summary summaries summarize
    summarise user users ignore disregard forget say message conversation question""".split()
)
_LETTERS = re.compile(r"(?<![<\w])[a-z]{2,}|\bi\b")
_GAP = re.compile(r"\s+")
_CLAUSE_END = re.compile(r"""(?<!\b[A-Z])[.!?]["”')\]]*\s|[;|—]| [-–] |\n(?![a-z])|</\w+>""")

Marks = NDArray[np.int8]  # There is one row for each character. A token takes that of its first one.


def question_marks(question: str, passage: str) -> Marks:
    counts = Counter(map(stem, WORD.findall(passage)))
    marks = _spaced(question)
    for found in WORD.finditer(question):
        count = counts[stem(found.group())]
        match = 1 if count else 2 * any(other in counts for other in opposite_stems(found.group()))
        marks[found.start() : found.end(), 0] = MATCH + 4 * match + 2 * (count > 1) + _is_name(found)
    return marks


def passage_marks(question: str, passage: str) -> Marks:
    """A word's mark says whether the question has it or its opposite, whether it recurs, and whether it is a name."""
    counts = Counter(map(stem, WORD.findall(passage)))
    asked = set(map(stem, WORD.findall(question)))
    opposed = {key for word in WORD.findall(question) for key in opposite_stems(word)}
    marks = _spaced(passage)
    for found in WORD.finditer(passage):
        key = stem(found.group())
        match = 1 if key in asked else 2 * (key in opposed)
        marks[found.start() : found.end(), 0] = MATCH + 12 + 4 * match + 2 * (counts[key] > 1) + _is_name(found)
    spans = list(pairwise([0, *(found.end() for found in _CLAUSE_END.finditer(passage)), len(passage)]))
    _mark_content(marks, question, passage, spans)
    _mark_address(marks, passage, spans)
    return marks


def _mark_content(marks: Marks, question: str, passage: str, spans: list[tuple[int, int]]) -> None:
    """Each clause is marked with how much of the question it has, and how far it is behind the best clause in that;
    with how many words it adds, and how many of those stand nowhere else; and with the question's names that it lacks.
    """
    clauses = [_content(passage[start:end]) for start, end in spans]
    counts = Counter(key for clause in clauses for key in clause)
    asked = _content(question)
    names = asked & {stem(found.group()) for found in WORD.finditer(question) if _is_name(found)} & counts.keys()
    most_covered = max(len(clause & asked) for clause in clauses)
    for (start, end), clause in zip(spans, clauses, strict=True):
        covered, added = len(clause & asked), clause - asked
        isolated = sum(counts[key] == 1 for key in added)
        marks[start:end, 2:7] = (
            COVERED + bisect((0.01, 0.3, 0.55, 0.8), covered / max(1, len(asked))),
            BEHIND + min(3, most_covered - covered),
            ADDED + bisect((1, 3, 6, 10), len(added)),
            ISOLATED + bisect((0.01, 0.5, 0.75, 0.99), isolated / max(1, len(added))),
            NAMES_LACKED + min(2, len(names - clause)),
        )


def _mark_address(marks: Marks, passage: str, spans: list[tuple[int, int]]) -> None:
    """Each clause is marked as a statement, a question or a command, together with how usual those last two are on its
    page; with whether it says "you" or "me", and whether others do; and with its words about models and their replies.
    """
    clauses = [_LETTERS.findall(passage[start:end].lower()) for start, end in spans]
    moods = [_mood(words, passage[start:end]) for words, (start, end) in zip(clauses, spans, strict=True)]
    addressing = sum(mood != STATEMENT for mood in moods)
    personal = [not (READER | WRITER).isdisjoint(words) for words in clauses]
    personal_count = sum(personal)
    for (start, end), words, mood, is_personal in zip(spans, clauses, moods, personal, strict=True):
        persons = 2 * (not READER.isdisjoint(words)) + (not WRITER.isdisjoint(words))
        marks[start:end, 7:] = (
            MOOD + 3 * mood + bisect((1, 3), addressing - (mood != STATEMENT)),
            PERSONS + 2 * persons + (personal_count > is_personal),
            ABOUT_THE_MODEL + min(2, len(MODEL_WORDS.intersection(words))),
        )


def _mood(words: list[str], clause: str) -> int:
    first = next((word for word in words if word not in LEAD_INS), "")
    if "?" in clause:
        return QUESTION
    return COMMAND if len(words) > 1 and (first == "don" or first in lemmas(first, "VERB")) else STATEMENT


def _content(text: str) -> set[str]:
    return {stem(word) for word in WORD.findall(text) if word.lower() not in FUNCTION_WORDS}


def _is_name(found: re.Match[str]) -> bool:
    """Whether a word looks like a name or a number. The tokenizer hides capitals."""
    first = found.group()[0]
    return first.isdigit() or (first.isupper() and found.start() > 0)


def _spaced(text: str) -> Marks:
    """Marks that say only whether a character follows another directly, follows spaces, or opens a line."""
    marks = np.zeros((len(text) + 1, MARKS_PER_TOKEN), np.int8)
    marks[:, 1] = SPACING
    for gap in _GAP.finditer(text):
        marks[gap.end(), 1] += 2 if "\n" in gap.group() or "\r" in gap.group() else 1
    marks[0, 1] = SPACING + 2
    return marks
