"""`feint.Report` and `feint.report`."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from feint.data.marks import read_marks
from feint.errors import FeintError
from feint.options.declaring import Option, documented
from feint.options.marks import MarksFile
from feint.reports.notebook import records_frame, run_html
from feint.reports.republishing import copy_run, republish
from feint.runs.folder import MANIFEST, RunFolder
from feint.storage import PathLike


class Report:
    """The outcome of an attack. Every key of its `summary` is also an attribute, as in `report.robust_accuracy`.

    Args:
        folder: The folder of a saved run.

    Example:
        >>> feint.Report("runs/before").robust_accuracy
    """

    def __init__(self, folder: PathLike) -> None:
        # A run's own folder object is kept, since a temporary folder lasts only as long as that does.
        self._run = folder if isinstance(folder, RunFolder) else RunFolder(Path(folder))
        if not self._run.exists:
            raise FeintError(f"{folder}: is no run folder: it has no {MANIFEST}")
        self.folder = self._run.path
        self.summary: dict[str, Any] = asdict(self._run.summary())

    def __getattr__(self, name: str) -> Any:
        if name in self.__dict__.get("summary", ()):
            return self.summary[name]
        raise AttributeError(name)

    def __repr__(self) -> str:
        shown = ("attack", "examples", "clean_accuracy", "robust_accuracy")
        return f"Report({', '.join(f'{key}={self.summary[key]!r}' for key in shown)})"

    def results(self) -> Iterator[dict[str, Any]]:
        """Go through what became of each example.

        Returns:
            The lines of `results.jsonl`, as mappings.
        """
        return (record.to_json() for record in self._run.records())

    def _repr_html_(self) -> str:
        return run_html(self._run)

    def to_frame(self) -> Any:
        """Put what became of each example into a data frame. This needs pandas.

        Returns:
            One row for each line of `results.jsonl`, with its keys as columns.
        """
        return records_frame(self.results())

    def save(self, folder: PathLike) -> Path:
        """Copy the run, with its `report.html`, to another folder.

        Args:
            folder: A new or empty folder.

        Returns:
            That folder.
        """
        return copy_run(self._run, Path(folder)).path


Run = Annotated[PathLike | Report, Option("The folder or report of an attack or a scan.", positional=True)]
Out = Annotated[PathLike, Option("A new folder for a copy of the run, which then stays as it is.")]


@documented
def report(run: Run, *, marks: MarksFile | None = None, out: Out | None = None) -> Report:
    """Write a stored run's page and exports anew, with no model and no queries.

    With `marks`, the figures are counted again without the pairs that are marked invalid. Those marks take the place
    of any earlier ones, and no failure is lost: a file that marks nothing brings them all back.

    Returns:
        The run's report.

    Example:
        >>> feint.report("runs/before").robust_accuracy
    """
    stored = run._run if isinstance(run, Report) else RunFolder(Path(run))
    invalid = None if marks is None else read_marks(marks)
    written = republish(stored, invalid, None if out is None else Path(out))
    if written.is_scan:
        from feint.api.scan import ScanReport  # That module imports this one.

        return ScanReport(written)
    return Report(written)
