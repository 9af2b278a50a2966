"""The one place where a task is chosen: by what the data hold, or by the name in a stored run."""

from pkgutil import resolve_name
from typing import Any

from feint.data.examples import Data, Dataset, read_data, read_table
from feint.data.questions import read_questions
from feint.data.splits import to_groups
from feint.errors import FeintError
from feint.options.checks import refuse
from feint.options.groups import DataOptions
from feint.tasks.task import Task


class _Tasks(dict[str, str]):
    """The tasks by name. Each is imported only when it is looked up, since no run needs both."""

    def __getitem__(self, name: str) -> Any:
        return resolve_name(f"feint.tasks.{super().__getitem__(name)}")


TASKS = _Tasks(classification="classification.task:Classification", reading="answering.task:Answering")


def read_task(data: Data, options: DataOptions, pipeline: bool = False) -> Task:
    """A `pipeline` has its own documents, so its questions need no context."""
    table = read_table(data, options)
    if pipeline:
        refuse(options.given("text_column"), "a pipeline")
    rows = read_questions(table, options, needs_context=False) if pipeline else read_data(table, options)
    task = TASKS["classification" if isinstance(rows, Dataset) else "reading"](rows, options)
    task.groups = None if options.by is None else to_groups(table, options.by)
    return task


def read_dev(dev: Data | None, task: Task) -> Any:
    """The dev rows that go with a task's training rows, if the user has named any."""
    if dev is None:
        return None
    rows = read_data(dev, task.options)
    if type(rows) is not type(task.data):
        holds = "holds no questions" if isinstance(rows, Dataset) else "holds questions"
        raise FeintError(f"{rows.source}: {holds}, unlike {task.data.source}")
    return rows
