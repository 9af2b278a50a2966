"""The functions that make rows: `augment`, with `list_attacks` to show what it can do, and `questions`."""

from pathlib import Path
from typing import Annotated, Any

from feint.attacks.protocols import Attack, first_line
from feint.data.documents import document_files, read_excerpts
from feint.data.outputs import check_target, write_rows
from feint.data.questions import MODEL_WRITTEN, to_row
from feint.errors import FeintError
from feint.models.loading import identify, load_reader
from feint.models.protocols import Reader
from feint.options import catalogue as option
from feint.options.catalogue import AttackOptions, DataOptions, ModelOptions
from feint.options.checks import positive
from feint.options.declaring import Arguments, Option, public, without
from feint.progress import note
from feint.registry import ATTACKS
from feint.storage import PathLike, shipped
from feint.tasks.answering.question_writing import WRITER_PROMPT, Journal, QuestionWriter
from feint.tasks.task import TASKS, read_task
from feint.text.edits import apply

WRITER, READER = "google/flan-t5-base", "deepset/tinyroberta-squad2"
COMMITS = {WRITER: "7bcac572ce56db69c1ea7c8af255c5d7c9672fc2", READER: "12b287c9df677e28b07f0a023850dba68c997dbf"}

Folder = Annotated[PathLike, Option("A folder of text, Markdown and HTML files, or one such file.", positional=True)]
Out = Annotated[
    PathLike,
    Option("Write the questions to this new .jsonl, .json, .csv or .tsv file.", command_default="questions.jsonl"),
]
Writer = Annotated[
    Any, Option("The generative reader that writes them: a Hugging Face name, an endpoint or a function.")
]
Checker = Annotated[Any, Option("The reader that must answer a question from its passage, for that to stay.")]
Limit = Annotated[int, Option("Stop at this many questions.", check=positive)]
Rewrites = Annotated[PathLike, Option("Write the rows to this .jsonl, .json, .csv or .tsv file.", required_flag=True)]


@public
def augment(
    data: option.Data,
    *,
    attack: option.Attack | None = None,
    out: Rewrites | None = None,
    attacking: Annotated[AttackOptions, without("search gradients tries")],
    rows: Annotated[DataOptions, without("by")],
    arguments: Arguments,
    **others: option.Others,
) -> list[dict[str, Any]]:
    """Make one seeded rewrite of each row, with its label. It needs no model.

    Without `attack`, each row gets one typical draw of a variation that keeps its label or, with `lexicon`, your own
    synonyms. A row in which the attack finds nothing to change comes back as it was. So does one on which the attack
    fails, with the cause under `error`.

    Returns:
        For each row, its `id`, `text`, `label` and `original`. Questions come in Hugging Face's SQuAD layout, with
        the rewrite as their `context` and the offsets moved along.

    Example:
        >>> rows = feint.augment("train.csv", attack="typo")
    """
    if out is not None:
        check_target(Path(out), [value for name, value in arguments.items() if name != "out"])
    if attack is None and attacking.lexicon is not None:
        attack = "synonym"
    task = read_task(data, rows)
    rewriter = task.attack(task.default_augmentation if attack is None else attack, attacking)
    attacking.require_all_taken(f"--attack {rewriter.name}")
    if rewriter.needs_only_label:
        raise FeintError(
            f"--attack {rewriter.name}: adds texts of other classes, so a row might lose its label. "
            "To pad one class, such as spam, use `feint attack` with --only-label"
        )
    rewritten = task.rewritten_rows(rewriter)
    if out is not None:
        write_rows(Path(out), rewritten)
    return rewritten


def list_attacks() -> list[dict[str, str]]:
    """List the built-in attacks, each with a line about it and an example.

    Returns:
        For each attack, its `name`, `task` and `description`, an `original` text with its `rewrite`, and what it
        `needs` of a text's language, which is empty if any will do.

    Example:
        >>> [attack["name"] for attack in feint.list_attacks()]
    """
    examples = shipped("variations/examples.toml")
    listed = []
    for name in ATTACKS.built_in:
        found = ATTACKS.find(name)
        task = TASKS[getattr(found, "task", Attack.task)].sample()
        needs = found.needs
        if (example := examples.get(name)) is None:
            attack = task.attack(name, AttackOptions())
            needs = attack.needs
            target = next(task.rewritables(attack)).target
            example = target.text, apply(target.text, attack.rewrite(target))
        about = {"name": name, "task": task.name, "description": getattr(found, "description", first_line(found))}
        listed.append({**about, "original": example[0], "rewrite": example[1], "needs": needs})
    return listed


@public
def questions(
    folder: Folder,
    *,
    out: Out | None = None,
    writer: Writer = WRITER,
    reader: Checker = READER,
    limit: Limit = 100,
    seed: option.Seed = 0,
    encoding: option.Encoding | None = None,
    device: option.Device = "auto",
) -> list[dict[str, Any]]:
    """Make a test set of model-written questions from your own documents.

    If it is stopped before it has written `out`, the same call goes on from there, and asks no model twice.

    Returns:
        The questions in Hugging Face's SQuAD layout, for `attack` and `evaluate`. Each has its file as `title`, the
        `origin` "model-written", and the names of its `writer` and of the reader that it was `checked_by`.

    Example:
        >>> rows = feint.questions("manual", limit=20)
    """
    journal = None
    if out is not None:
        check_target(Path(out), [*document_files(Path(folder)), writer, reader])
        _require_new(Path(out))
        journal = Path(out).with_name(f".{Path(out).name}.replies")
    excerpts = read_excerpts(Path(folder), encoding)
    models = _loaded(writer, device, WRITER_PROMPT), _loaded(reader, device)
    author = QuestionWriter(*models, Journal(journal), is_small=writer == WRITER)
    written = author.write(excerpts, limit, seed)
    reasons = "; ".join(f"{count} because {reason}" for reason, count in author.left_out.most_common())
    if not written:
        author.journal.delete()
        cause = f"all were left out, {reasons}" if reasons else "no sentence states a fact or a step to ask about"
        raise FeintError(f"{folder}: gave no questions: {cause}")
    note(f"kept {len(written)} question(s)" + (f", and left out {reasons}" if reasons else ""))
    marks = {"origin": MODEL_WRITTEN, "writer": author.writer.name, "checked_by": author.reader.name}
    rows = [to_row(question) | marks for question in written]
    if out is not None:
        _require_new(Path(out))
        write_rows(Path(out), rows)
    author.journal.delete()
    return rows


def _require_new(out: Path) -> None:
    """A set of questions is often mended by hand, and that work must not be lost."""
    if out.exists() and out.stat().st_size:
        raise FeintError(f"{out}: exists already, and was left as it is; choose another --out, or delete it")


def _loaded(model: Any, device: str, prompt: str | None = None) -> Reader:
    """The default models are loaded at fixed commits. Only a generative model of Hugging Face takes the prompt."""
    commit = COMMITS.get(model) if isinstance(model, str) and not Path(model).exists() else None
    prompt = prompt if prompt and identify(model, commit).kind == "generative" else None
    return load_reader(model, ModelOptions(revision=commit, device=device, prompt=prompt))
