"""The cause of a finding: the words that its failures need.

A few failures are shrunk, piece by piece, to an edit from which nothing more can go. What those most often share is the
suspect. It is named only after a control on other rows, which get the same draw without it.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean
from typing import Any, NamedTuple

from feint.attacks.goals import NO_LABEL
from feint.attacks.protocols import Steps
from feint.data.metrics import paired_test
from feint.languages.language import Language
from feint.runs.scan.experiment import Experiment, InvarianceTest, Trial
from feint.tasks.task import Task
from feint.text.edits import Edit, Edits
from feint.text.words import Token, changed_words, is_unspaced, tokenize

FEWEST_SHRUNK, MOST_SHRUNK = 7, 24  # These bound the failures that are shrunk, where there are enough.
COMMON = 1 / 3  # A suspect stands in more than this share of them. It is for the control to be strict.
HELPING_PIECES = 2  # A shrunk edit may have so many pieces beside the suspect.
MOST_PIECES = 24  # Only an edit of up to so many pieces is shrunk.
FEWEST_CONTROLS, MOST_CONTROLS = 80, 400  # These bound the queries of one control.
CONFIRMED_P = 0.01


class Ingredient(NamedTuple):
    text: str
    added: bool  # An edit brings it into the text. Otherwise it is a word that an edit changes.


class Piece(NamedTuple):
    """One word or sign of an addition, or one whole edit of any other sort."""

    edit: Edit
    ingredients: tuple[Ingredient, ...]


def find_causes(experiment: Experiment, queries: int) -> None:
    """The commonest findings come first, and each may use what the earlier ones leave of the queries."""
    end = min(experiment.budget, experiment.spent + queries)
    tests = [test for test in experiment.all_tests if test.failures and test.cause is None]
    for test in sorted(filter(experiment.exceeds_floor, tests), key=lambda test: -len(test.failures) / len(test.draws)):
        _find_cause(experiment, test, end - experiment.spent)


def _find_cause(experiment: Experiment, test: InvarianceTest, queries: int) -> None:
    """Give the test its `cause` and `evidence`, if so many queries can confirm one."""
    end = experiment.spent + queries
    count = min(len(test.failures) // 3, MOST_SHRUNK, max(FEWEST_SHRUNK, queries // 60))
    suggesting = {trial.row: _pieces(trial) for trial in test.failures[:count]}
    cost = sum(map(len, suggesting.values()))
    # Where the failures share nothing to begin with, shrinking them would be a waste.
    if not _shared(list(suggesting.values())) or cost > min(queries, MOST_PIECES * len(suggesting)):
        return
    shrunk = experiment.drive((row, _shrunk(pieces, _neutral(row.case.language))) for row, pieces in suggesting.items())
    suspect = _shared(shrunk)
    # Where a failure needs many pieces, as when a whole text is in capitals, no one word is its cause.
    if sum(_explains(suspect, pieces) for pieces in shrunk) <= COMMON * len(shrunk):
        return
    fresh = [trial for trial in test.changed if trial.row not in suggesting]
    wanted = min(MOST_CONTROLS, max(FEWEST_CONTROLS, queries // 6), max(0, end - experiment.spent))
    results = experiment.ask((Trial(trial.row, _without(suspect, trial)) for trial in fresh), wanted)
    experiment.confirm(results)
    whole = [trial.failed for trial in fresh[: len(results)]]
    control = [trial.failed or "error" in trial.reply for trial in results]
    if any(whole) and 2 * sum(control) <= sum(whole) and (p_value := paired_test(whole, control).p_value) < CONFIRMED_P:
        words = [item.text for item in suspect if any(map(str.isalnum, item.text))]
        test.cause = " ".join(words or [item.text for item in suspect])
        test.evidence = {
            "added": suspect[0].added,
            "rows": len(results),
            "failures": sum(whole),  # So many of the rows fail with the whole edit,
            "control_failures": sum(control),  # and so many with the cause left out of it.
            "p_value": p_value,
            "origin": _origin(experiment.task, test.cause, suspect[0].added, test.failures),
        }


def _origin(task: Task, cause: str, is_added: bool, failures: Sequence[Trial]) -> dict[str, Any] | None:
    """How a cause is spread over the rows of `--train`, which is where the model learned it.

    An added word pulls rows towards the class that it came with. A changed word had held them in their own.
    """
    gained, lost = Counter[str](), Counter[str]()
    for trial in failures:
        before, after = (_classes_in(task, answer) for answer in (trial.row.answer, trial.reply["answer"] or NO_LABEL))
        gained.update(label for label in after if label not in before)
        lost.update(label for label in before if label not in after)
    labels = (gained or lost) if is_added else (lost or gained)
    label = max(labels, key=labels.__getitem__, default="")
    inside, outside = task.holders(cause, label)
    if not inside or not outside:
        return None
    return {
        "label": label,
        "class_share": fmean(inside),  # The share of that class's rows that hold the cause,
        "other_share": fmean(outside),  # and that of all other rows.
        "class_rows": len(inside),
        "other_rows": len(outside),
    }


def _classes_in(task: Task, answer: str) -> list[str]:
    """The classes that an answer names. That of a multi-label model may name several."""
    return [name for name in ([answer] if answer in task.classes else answer.split(", ")) if name in task.classes]


def _neutral(language: Language) -> str:
    """A word that says nothing, to take the place of one that is under suspicion. Failing that, the commonest word."""
    return "etc" if language.is_english else next(iter(language.lists.get("hesitations") or language.frequencies), "…")


def _pieces(trial: Trial) -> list[Piece]:
    text, language, pieces = trial.row.case.text, trial.row.case.language, []
    for edit, word in zip(trial.edits, changed_words(text, trial.edits, _tokens(text, language)), strict=True):
        if edit.start == edit.end == word.start == word.end and (tokens := _tokens(edit.replacement, language)):
            pieces += _addition_pieces(edit, [token.start for token in tokens])
            continue
        old, new = text[word.start : word.end].strip().lower(), word.replacement.strip().lower()
        signs = re.findall(r"[^\w\s]", edit.replacement)
        found = [Ingredient(part, True) for part in (*signs, new) if part not in old.split()]
        found += [Ingredient(old, False)]
        pieces.append(Piece(edit, tuple(item for item in dict.fromkeys(found) if item.text)))
    return pieces


def _tokens(text: str, language: Language) -> Sequence[Token]:
    """Words and signs. Where no spaces part the words, the language's splitter does."""
    if language.spaced:
        return tokenize(text)
    words = [word for word in language.words(text) if is_unspaced(word.text)]
    return sorted([*words, *(token for token in tokenize(text) if not is_unspaced(token.text))])


def _addition_pieces(addition: Edit, starts: Sequence[int]) -> list[Piece]:
    """Each word keeps the space after it. A space that opens the addition is a piece of its own, and always stays."""
    bounds = sorted({0, *starts, len(addition.replacement)})
    parts = (addition.replacement[start:end] for start, end in pairwise(bounds))
    return [
        Piece(addition._replace(replacement=part), (Ingredient(part.strip().lower(), True),) if part.strip() else ())
        for part in parts
    ]


def _edits(pieces: Sequence[Piece]) -> Edits:
    return tuple(piece.edit for piece in pieces) if any(piece.ingredients for piece in pieces) else ()


def _shrunk(pieces: list[Piece], neutral: str) -> Steps[list[Piece]]:
    """Leave out each piece without which the row still fails. Short ones go first, as they say least."""
    for piece in sorted(
        (piece for piece in pieces if piece.ingredients), key=lambda piece: len(piece.edit.replacement)
    ):
        rest = [other for other in pieces if other is not piece]
        margins = yield [_edits(rest)]
        if margins and margins[0] < 0:
            pieces = rest
    return (yield from _blamed(pieces[0], neutral)) if len(pieces) == 1 else pieces


def _blamed(piece: Piece, neutral: str) -> Steps[list[Piece]]:
    """A replacement has an old word and a new one. If a neutral word fails in its place too, the old one matters."""
    edit, ingredients = piece
    if len({item.added for item in ingredients}) < 2:
        return [piece]
    margins = yield [(edit._replace(replacement=neutral),)]
    blames_new_word = not margins or margins[0] >= 0
    return [Piece(edit, tuple(item for item in ingredients if item.added == blames_new_word))]


def _shared(edits: Sequence[Sequence[Piece]]) -> list[Ingredient]:
    """The ingredient that is commonest in the edits, with any that always come with it. None if all are rare."""
    ingredients = [dict.fromkeys(item for piece in pieces for item in piece.ingredients) for pieces in edits]
    counts = Counter(item for found in ingredients for item in found)
    commonest = max(counts, key=lambda item: (counts[item], item.added), default=None)
    if commonest is None or counts[commonest] <= COMMON * len(edits):
        return []
    having = [found for found in ingredients if commonest in found]
    return [item for item in having[0] if item.added == commonest.added and all(item in found for found in having)]


def _explains(suspect: Sequence[Ingredient], pieces: Sequence[Piece]) -> bool:
    """An added phrase is one cause. Changed words that only fail together are several."""
    others = _apart_from(suspect, pieces)
    if len(others) == len(pieces):
        return False
    return sum(bool(piece.ingredients) for piece in (others if suspect[0].added else pieces[1:])) <= HELPING_PIECES


def _apart_from(suspect: Sequence[Ingredient], pieces: Sequence[Piece]) -> list[Piece]:
    return [piece for piece in pieces if not set(piece.ingredients) & set(suspect)]


def _without(suspect: Sequence[Ingredient], trial: Trial) -> Edits:
    """The control for one draw. A model may fail on any addition at all, so one is never left out altogether."""
    pieces = _pieces(trial)
    rest = _apart_from(suspect, pieces)
    if len(rest) == len(pieces):
        return trial.edits
    first = next(piece.edit for piece in pieces if piece not in rest)
    added = "".join(edit.replacement for edit in trial.edits)
    is_addition = first.start == first.end and (any(map(str.isspace, added)) or is_unspaced(added))
    if is_addition and not _edits(rest):
        neutral = first._replace(replacement=re.sub(r"\S+", _neutral(trial.row.case.language), first.replacement))
        return (*(piece.edit for piece in rest), neutral)
    return _edits(rest)
