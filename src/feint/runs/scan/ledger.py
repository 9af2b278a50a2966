"""The ledger stands between a scan and the model. It keeps the budget, and never asks about one text twice.

Every reply goes into the folder's `scores.jsonl`. A scan's choices follow from the replies alone, so a scan resumes by
starting over: it makes the same choices, and finds their replies in that file.
"""

import hashlib
import json
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any

from feint.attacks.engine.referee import Case, Outcome
from feint.attacks.engine.scheduler import score_all
from feint.errors import FeintError
from feint.runs.folder import RunFolder, json_line
from feint.runs.scan.rows import Change, Reading, Row, Trial
from feint.runs.scan.subjects import Subject

SCORES = "scores.jsonl"
CHARACTERS_AT_ONCE = 16_000  # The replies to about so much text are stored together, and a kill loses no more.
Reply = dict[str, Any]  # As it is stored: a `Reading`, or the output for a row as it is.


class Ledger:
    def __init__(
        self,
        subject: Subject,
        run: RunFolder,
        budget: int,
        append: Callable[[bytes], None],
        advance: Callable[[int], None],
    ) -> None:
        """`append` adds lines to the run's file of scores, and `advance` is told of every query."""
        self.subject = subject
        self.append = append
        self.budget = budget
        self.advance = advance
        self.stored = dict(stored_replies(run))
        self.asked: set[str] = set()

    @property
    def spent(self) -> int:
        """Stored replies count too, or a resumed scan would make other choices."""
        return len(self.asked)

    @property
    def left(self) -> int:
        return self.budget - self.spent

    def outputs(self, cases: Sequence[tuple[str, Case]]) -> list[Any]:
        """The model's output on each row as it is, or the error that it raised. Each case comes with its row's id."""
        replies = self._ask(
            [(name, case.model_input(case.text)) for name, case in cases],
            lambda index, output: {"output": self.subject.setup.stored(output)},
            [case for _, case in cases],
            lambda index, output: True,
        )
        return [
            FeintError(reply["error"]) if "error" in reply else self.subject.setup.restored(reply["output"])
            for reply in replies
        ]

    def trials(self, changes: Sequence[Change], limit: int | None = None) -> list[Trial]:
        """What comes of the changes, up to the first that the budget, or a `limit` on new queries, cannot pay for."""
        affordable = self.left if limit is None else min(limit, self.left)
        items: list[tuple[str, Hashable]] = []
        edited: list[Row] = []
        paid_for = 0
        for change in changes:
            if change.edits:
                item = (change.row.id, change.row.case.model_input(change.text))
                affordable -= key_of(*item) not in self.asked
                if affordable < 0:
                    break
                items.append(item)
                edited.append(change.row)
            paid_for += 1
        cases = [row.case for row in edited]
        replies = iter(
            self._ask(
                items,
                lambda index, output: self._reply(edited[index], output),
                cases,
                lambda index, output: edited[index].goal.margin(output) < cases[index].doubt,
            )
        )
        return [
            Trial(change, Reading(**next(replies)) if change.edits else Reading(change.row.margin))
            for change in changes[:paid_for]
        ]

    def _reply(self, row: Row, output: Any) -> Reply:
        margin = float(row.goal.margin(output))
        if margin >= 0:
            return {"margin": margin}
        details = self.subject.details(row.case, Outcome("fooled", row.goal, row.output, output))
        return {"margin": margin, "answer": row.goal.read(output), "details": details}

    def _ask(
        self,
        items: Sequence[tuple[str, Hashable]],
        to_reply: Callable[[int, Any], Reply],
        cases: Sequence[Case],
        matters: Callable[[int, Any], bool],
    ) -> list[Reply]:
        """The reply for each row's id and model input.

        `to_reply` and `matters` take an item's index and its output. An output that matters must be the model's own,
        and not that of a faster copy. That second look counts as no query, or the budget would depend on the copy.
        """
        keys = [key_of(*item) for item in items]
        new = {key: index for index, key in enumerate(keys) if key not in self.stored}
        self.advance(len(set(keys) - self.asked - new.keys()))
        self.asked.update(keys)
        for batch in _batches({index: items[index][1] for index in new.values()}):
            outputs = score_all((items[index][1] for index in batch), self.subject.setup.score)
            if exact := cases[batch[0]].exact:
                copied = ((index, outputs[items[index][1]]) for index in batch)
                doubted = (index for index, output in copied if isinstance(output, Exception) or matters(index, output))
                outputs |= score_all([items[index][1] for index in doubted], exact)
            replies = {}
            for index in batch:
                output = outputs[items[index][1]]
                failed = isinstance(output, Exception)
                reply = {"error": f"{type(output).__name__}: {output}"} if failed else to_reply(index, output)
                replies[keys[index]] = reply
            # What is read back from the file has lists for tuples, and a new reply must be no different.
            lines = [*map(json_line, replies.items())]
            self.append(b"".join(lines))
            self.stored.update(map(json.loads, lines))
            self.advance(len(batch))
        return [self.stored[key] for key in keys]


def key_of(row_id: str, model_input: Hashable) -> str:
    return hashlib.blake2b(ascii((row_id, model_input)).encode(), digest_size=10).hexdigest()


def stored_replies(run: RunFolder) -> Iterator[tuple[str, Reply]]:
    for number, line in run.lines(SCORES):
        try:
            key, reply = json.loads(line)
            yield str(key), dict(reply)
        except (ValueError, TypeError):
            raise FeintError(f"{run.path / SCORES}, line {number}: damaged; delete that line and scan again") from None


def _batches(inputs: dict[int, Hashable]) -> Iterable[list[int]]:
    """The indices in batches, with inputs of like lengths together."""
    lengths = {index: len(str(item)) for index, item in inputs.items()}
    batch: list[int] = []
    for index in sorted(lengths, key=lengths.__getitem__):
        batch.append(index)
        if len(batch) * lengths[index] >= CHARACTERS_AT_ONCE:
            yield batch
            batch = []
    if batch:
        yield batch
