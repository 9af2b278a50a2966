"""The rows that a scan observes: those of `--traffic`, or else the data's own, with or without labels."""

from collections import Counter
from copy import copy
from dataclasses import replace
from typing import Any

from feint.data.examples import Dataset, Example, UnclearTextColumn, label_key, read_examples
from feint.data.questions import read_questions
from feint.data.splits import read_sample
from feint.data.tables import Table, column_key, is_integer
from feint.errors import FeintError
from feint.options.catalogue import DataOptions
from feint.tasks.classification.shielding import read_vocabulary
from feint.tasks.classification.task import Classification
from feint.tasks.task import Task
from feint.text.words import tokenize

COLUMNS = ("text_column", "label_column", "question_column", "context_column", "answer_column")


def read_logs(traffic: Any, options: DataOptions) -> tuple[Table, DataOptions]:
    """A sample of the logs, and the options that read it. Those given name the data's columns, which logs may lack."""
    table = read_sample(traffic, options)
    lacking = {
        name: None
        for name, value in options.given(*COLUMNS).items()
        if not all(is_integer(one) or column_key(one) in table.columns for one in str(value).split(","))
    }
    return table, replace(options, **lacking)  # type: ignore[arg-type]


def messages_in(table: Table, options: DataOptions) -> Dataset:
    try:
        return read_examples(table, options).editing(options.field)
    except UnclearTextColumn as error:
        advice = (
            "That option names the data's column too, so head the messages alike in both files, or the logs' `text`"
        )
        raise FeintError(f"{error}. {advice}") from error


def on_traffic(task: Task, traffic: Any) -> Task:
    """The task with its model on these rows, of which none is skipped for want of a label."""
    observed = copy(task)
    if traffic is not None:
        table, options = read_logs(traffic, task.options)
        observed.rows_in_file = table.rows_in_file or len(table.rows)
        if isinstance(task, Classification):
            observed.take(_in_models_classes(messages_in(table, options), task))
        else:
            observed.take(read_questions(table, options, needs_context=not getattr(task, "is_pipeline", False)))
    if isinstance(observed.data, Dataset):
        observed.data = replace(observed.data, labelled=False)
        observed.ids = [example.id for example in observed.data.examples]
    else:
        observed.ids = [question.id for question in observed.data.questions]
    return observed


def _in_models_classes(rows: Dataset, task: Classification) -> Dataset:
    """Logs may have labels of their own, such as "out of scope". Such a row counts as one without a label."""
    if len(rows.fields) != len(task.data.fields):
        raise FeintError(f"{rows.source}: has {len(rows.fields)} text(s) a row, unlike {task.data.source}")
    known = {label_key(name): name for name in task.classes}
    known |= {label_key(label): name for label, name in task.label_mapping.items()}
    judged = set(task.aim.watched or task.classes)

    def matched(row: Example) -> Example:
        labels = row.several if task.model.multi_label else [row.label]
        names = tuple(known.get(label_key(label), "") for label in labels)
        is_known = row.label is not None and judged.issuperset(names)
        return replace(row, label=", ".join(names) if is_known else None, several=names if is_known else ())

    return rows.having(map(matched, rows.examples))


def known_words(task: Task, train: Any) -> dict[str, int]:
    """The words that are right whatever a dictionary says: those of training rows, or of a reader's passages."""
    if isinstance(task.data, Dataset):
        return read_vocabulary(train, task.options).counts
    passages = dict.fromkeys(passage for question in task.data.questions for passage in question.passages)
    return Counter(word.text.lower() for passage in passages for word in tokenize(passage) if word.text.isalpha())
