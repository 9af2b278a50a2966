"""MOVED into `feint.runs.folder`."""

from feint.data.pairs import Marks
from feint.runs.folder import RunFolder, as_invalid, unmarked

__all__ = ["applied_marks", "as_invalid", "mark_run", "unmarked"]
mark_run = RunFolder.mark


def applied_marks(run: RunFolder) -> Marks:
    return run.marks
