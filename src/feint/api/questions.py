"""`feint.questions`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from feint.data.folders import document_files, read_excerpts
from feint.data.questions import MODEL_WRITTEN, to_row
from feint.data.writing import check_target, write_rows
from feint.errors import FeintError
from feint.models.sources import names_a_generative_model
from feint.options import catalogue as option
from feint.options.declaring import Option, documented
from feint.options.groups import Options
from feint.progress import note
from feint.shields.ensemble import load_reader
from feint.storage import PathLike
from feint.tasks.answering.question_writing import WRITER_PROMPT, QuestionWriter

Folder = Annotated[PathLike, Option("A folder of text, Markdown and HTML files, or one such file.", positional=True)]
Out = Annotated[
    PathLike, Option("Write the questions to this .jsonl, .json, .csv or .tsv file.", command_default="questions.jsonl")
]
Writer = Annotated[
    Any, Option("The generative reader that writes them: a Hugging Face name, an endpoint or a function.")
]
Checker = Annotated[Any, Option("The reader that must answer a question from its passage, for that to stay.")]
Limit = Annotated[int, Option("Stop at this many questions.")]


@documented
def questions(
    folder: Folder,
    *,
    out: Out | None = None,
    writer: Writer = "google/flan-t5-base",
    reader: Checker = "deepset/tinyroberta-squad2",
    limit: Limit = 100,
    seed: option.Seed = Options.seed,
    encoding: option.Encoding | None = None,
    device: option.Device = Options.device,
) -> list[dict[str, Any]]:
    """Make a test set of model-written questions from your own documents.

    Returns:
        The questions in Hugging Face's SQuAD layout, for `attack` and `evaluate`. Each has its file as `title`, the
        `origin` "model-written", and the names of its `writer` and of the reader that it was `checked_by`.

    Example:
        >>> rows = feint.questions("manual", limit=20)
    """
    options = Options.of(locals())
    if out is not None:
        check_target(Path(out), [*document_files(Path(folder)), writer, reader])
    excerpts = read_excerpts(Path(folder), encoding)
    prompt = WRITER_PROMPT if names_a_generative_model(writer) else None
    author = QuestionWriter(load_reader(writer, replace(options, prompt=prompt)), load_reader(reader, options))
    written = author.write(excerpts, limit, seed)
    reasons = "; ".join(f"{count} because {reason}" for reason, count in author.left_out.most_common())
    if not written:
        cause = f"all were left out, {reasons}" if reasons else "it holds no sentence that is long enough"
        raise FeintError(f"{folder}: gave no questions: {cause}")
    note(f"kept {len(written)} question(s)" + (f", and left out {reasons}" if reasons else ""))
    marks = {"origin": MODEL_WRITTEN, "writer": author.writer.name, "checked_by": author.reader.name}
    rows = [to_row(question) | marks for question in written]
    if out is not None:
        write_rows(Path(out), rows)
    return rows
