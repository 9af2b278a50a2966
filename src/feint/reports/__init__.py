"""What people read. Each result becomes one document, which is published in its folder or shown where it was asked for.

Documents are built from a result's JSON form and its records, so a stored folder shows as a new one does.
"""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from tempfile import gettempdir
from typing import Any
from urllib.parse import quote

from feint.attacks.referee import Record
from feint.data.outputs import write_csv
from feint.errors import printable
from feint.reports import advice
from feint.reports.advice import Call
from feint.reports.attack import attack_document, attack_listing, evaluation_document
from feint.reports.comparison import (
    FIXED,
    TRAINING_PAGE,
    WORSE,
    Change,
    comparison_document,
    fixing_document,
    scans_document,
    training_document,
)
from feint.reports.document import PAGE, Document, Result, estimate_document, number
from feint.reports.renderers import markdown, page, print_document, print_lines, print_rule
from feint.reports.scan import scan_document, scan_listing
from feint.runs.folder import SUMMARY, RunFolder
from feint.storage import locked, read_json, write_json, write_text

MARKDOWN, COMPARISON = "summary.md", "comparison.json"
COMPARISON_FILES = (COMPARISON, MARKDOWN, PAGE)
CSV_COLUMNS = ("id", "status", "gold", "before", "after", "original", "attacked", "queries", "stopped")
SUBJECTS = {"classification": "classifiers", "reading": "question answering"}


def publish(run: RunFolder, arguments: Mapping[str, Any] | None = None, summary: Result | None = None) -> None:
    """Write the page and the exports of an attack or a scan into its folder.

    Args:
        run: The folder, whose lock the caller does not hold.
        arguments: Those of the call that made the run. They are stored, and the advised commands are made from them.
        summary: The run's figures, in the place of those in its `summary.json`.
    """
    with locked(run.path):
        if arguments is not None:
            Call.of(arguments).write(run.path)
        call, summary = Call.read(run.path), summary or read_json(run.path / SUMMARY)
        if "findings" not in summary:
            document = attack_document(summary, call, run.records())
            document.listing = attack_listing(run, summary)
        else:
            if call.arguments:  # A folder without a stored call keeps the advice that it has.
                step = advice.after_scan(summary, call, run.path)
                summary = {**summary, "next_command": step.command, "next_reason": step.advice}
                run.store(SUMMARY, summary)
            document = scan_document(summary)
            document.listing = scan_listing(run, summary)
        _write(document, run.path)
        details = ("finding", "typical", "group") if "findings" in summary else ()
        rows = (_csv_row(record, details) for record in run.records())
        write_csv(run.path / "results.csv", [*CSV_COLUMNS, "kinds", "other_text", *details], rows)


def _csv_row(record: Record, details: Sequence[str]) -> dict[str, Any]:
    """`details` names the entries of the record's details that get a column too."""
    cells = {name: vars(record)[name] for name in CSV_COLUMNS} | {name: record.details.get(name) for name in details}
    other_text = next(iter(record.inputs.values()), None)  # This is a question, or the other text of a pair.
    return {**cells, "kinds": ", ".join(record.kinds), "other_text": other_text}


def publish_comparison(
    folder: Path | None, comparison: Result, changes: Sequence[Change], runs: Sequence[RunFolder]
) -> tuple[dict[str, Any], Document]:
    """Complete a comparison of two runs, and write it into `folder`, if there is one. Returns it with its document."""
    call = Call.read(runs[1].path)
    result = {
        **comparison,
        "fixed": [change.a.id for change in changes if change.outcome == FIXED],
        "worsened": [change.a.id for change in changes if change.outcome == WORSE],
        "next_command": call.command("scan") if call.has("data") else "",
    }
    linked = {side: run.path for side, run in zip("ab", runs, strict=True) if _has_lasting_page(run.path)}
    pages = {side: _address(folder, path) for side, path in linked.items()} if folder else {}
    document = comparison_document({**result, "out": folder}, changes, pages)
    _write_comparison(result, document, folder)
    return result, document


def publish_scans(folder: Path | None, comparison: Result) -> Document:
    """The same for two scans."""
    _write_comparison(comparison, document := scans_document({**comparison, "out": folder}), folder)
    return document


def _write_comparison(result: Result, document: Document, folder: Path | None) -> None:
    if folder:
        write_json(folder / COMPARISON, result)  # This file comes first, since it marks the folder as ours.
        _write(document, folder)


def publish_training(folder: Path, result: Result, arguments: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Write a trained model's page into its folder. Returns the result with the `next_command`, which may be empty."""
    advised = {**result, "next_command": advice.after_training(result, Call.of(arguments or {}))}
    write_text(folder / TRAINING_PAGE, page(training_document(advised)))
    return advised


def run_document(summary: Result, records: Iterable[Record] = ()) -> Document:
    """The document of the attack or the scan in the folder `out`, without the page's list."""
    if "findings" in summary:
        return scan_document(summary)
    return attack_document(summary, Call.read(Path(summary["out"])), records)


def _write(document: Document, folder: Path) -> None:
    write_text(folder / MARKDOWN, markdown(document))
    write_text(folder / PAGE, page(document))


def _has_lasting_page(folder: Path) -> bool:
    """A link to a run that was given no folder of its own would soon lead nowhere."""
    is_temporary = folder.parent == Path(gettempdir()) and re.fullmatch(r"feint-\w{8}", folder.name)
    return not is_temporary and (folder / PAGE).is_file()


def _address(folder: Path, other: Path) -> str:
    """The address of another folder's page, from the page in `folder`. It holds while the two move together."""
    try:
        relative = Path(os.path.relpath(other.resolve(), folder.resolve()))
    except ValueError:  # On Windows, no relative path leads to another drive.
        return (other.resolve() / PAGE).as_uri()
    return quote(os.fsencode((relative / PAGE).as_posix()))


def show(command: str, result: Result) -> None:
    """Print what a command prints in the place of its JSON."""
    if result.get("dry_run"):
        print_document(estimate_document(result))
    elif command in _DOCUMENTS:
        print_document(_DOCUMENTS[command](result))
    else:
        _PRINTERS[command](result)


def _print_predictions(result: Result) -> None:
    if result["out"]:
        print_lines(f"wrote {len(result['predictions'])} predictions to {result['out']}")
        return
    for row in result["predictions"]:
        _, *texts, label, probability = row.values()
        print(printable(label), number(probability, 3), *map(printable, texts), sep="\t")


def _print_answer(result: Result) -> None:
    print_lines(result["answer"] or "(no answer)", style="bold")
    if result["support"] is not None:
        print_lines(f"supported by {result['support']} passage(s)")
        print_lines(*(f"rival: {rival['text']} ({rival['support']})" for rival in result["rivals"]))
    print_lines(*(f"dropped ({piece['reason']}): {piece['text']}" for piece in result["dropped"]))


def _print_attacks(result: Result) -> None:
    for attack in result["attacks"]:
        needs = attack["needs"]
        print_lines(f"{attack['name']} (for {SUBJECTS[attack['task']]})", style="bold")
        print_lines(
            f"  {attack['description']}{f' Needs {needs}.' * bool(needs)}",
            f"  {attack['original']} → {attack['rewrite']}",
            "",
        )
    print_lines("Your own: --attack file.py:function. In turn: --attack aside,typo. At once: --attack aside+typo.")


def _print_planted_orders(result: Result) -> None:
    print_lines(*(f"{order['file']}:{order['line']}: {order['text']}" for order in result["findings"]))
    judged = result["files"] - len(result["unjudged"])
    print_lines(*result["gate"]["failures"] or [f"no planted order in {judged} file(s)"], style="bold")


def _print_demo(result: Result) -> None:
    """Each part is named for its command, but for the shield's, which is a comparison."""
    for name, part in result.items():
        if isinstance(part, Mapping):
            print_rule(name)
            show(name if name in _DOCUMENTS else "compare", part)


_DOCUMENTS: dict[str, Callable[[Result], Document]] = {
    **dict.fromkeys(("scan", "attack", "replay", "report"), run_document),
    **dict.fromkeys(("train", "harden"), training_document),
    "fix": fixing_document,
    "compare": lambda it: scans_document(it) if "new_kinds" in it else comparison_document(it),
    "evaluate": evaluation_document,
}
_PRINTERS: dict[str, Callable[[Result], None]] = {
    "predict": _print_predictions,
    "answer": _print_answer,
    "list-attacks": _print_attacks,
    "check": _print_planted_orders,
    "demo": _print_demo,
    "shield": lambda it: print_lines(f"wrote a shield to {it['out']}, which repairs: {', '.join(it['repairs'])}"),
    "augment": lambda it: print_lines(f"wrote {it['examples']} rows to {it['out']}, {it['changed']} of them changed"),
    "questions": lambda it: print_lines(f"wrote {it['examples']} model-written questions to {it['out']}"),
}
