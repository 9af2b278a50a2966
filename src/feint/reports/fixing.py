"""The document of a fix. Its page quotes real messages, so it is written beside the folder and not into it."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from feint.options.checks import flag
from feint.reports.advice import COLUMNS, Call
from feint.reports.document import Document, Result, Step, Table, capitalised, count, file_name, p_value, percent, usage
from feint.reports.renderers import page
from feint.runs.folder import SUMMARY
from feint.storage import read_json, write_text

CANDIDATES_SHOWN, CLASSES_SHOWN, MOST_EXAMPLES, LONGEST_TEXT = 8, 3, 100, 400
PASSED_ON = (*COLUMNS, "labels", "output", "fallback", "threshold", "field", "allow_pickle")
BASELINES = {
    "given": "It was judged on the dev rows.",
    "refitted": "For each comparison, the old model was fitted again without the rows that both were judged on.",
    "seen": "The old model may have been trained on the rows that both were judged on, which favours it.",
}
EXAMPLES = {
    "fixed": ("Rows that were fixed", "These held-out rows were wrong, and are now right."),
    "broken": ("Rows that were broken", "These held-out rows were right, and are now wrong."),
    "real": ("Real messages with a new answer", "They have no labels, so read some to see which answer is the better."),
}


def page_of(folder: Path) -> Path:
    folder = folder if folder.name not in ("", "..") else folder.resolve()
    return folder.with_name(f"{folder.name}.html")


def publish_fix(result: Result, examples: Sequence[Result] | None, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Write the page, unless an earlier call has. Returns the result with the `page` and the `next_command`."""
    call, out = Call.of(arguments), result["out"]
    # Clean accuracy can be gated only on labelled rows that neither model has trained on.
    scan = str(call.arguments.get("against", ""))
    scanned = Call.read(Path(scan)) if scan and Path(scan).is_dir() else Call()
    tested = _labelled_rows_of(Path(scan), scanned) or call.arguments.get("dev")
    words = ["feint", "compare", str(call.arguments["model"]), out, "--data", str(tested or call.arguments["data"])]
    words += [*["--attack", scan] * bool(scanned.arguments), "--max-drop", "0.02"]
    words += ["--max-clean-drop", "0.01"] * bool(tested)
    for name in PASSED_ON:
        if value := call.arguments.get(name):
            words += [flag(name)] if value is True else [flag(name), value]
    command = shlex.join(words) if result["holds_model"] and result["labelled"] else ""
    result = {**result, "page": str(page_of(Path(out))), "next_command": command}
    if examples is not None or not Path(result["page"]).exists():
        write_text(Path(result["page"]), page(fixing_document(result, examples or ())))
    return result


def _labelled_rows_of(scan: Path, call: Call) -> str | None:
    """The file that a scan ran on, if that has labels and can be found from here."""
    data = str(call.arguments.get("data", ""))
    return data if Path(data).is_file() and read_json(scan / SUMMARY).get("labelled") else None


def fixing_document(result: Result, examples: Sequence[Result] = ()) -> Document:
    headline, _, reasons = result["verdict"].partition(". ")
    document = Document(
        f"feint fix, into the folder {file_name(result['out'])}", headline, "good" if result["chosen"] else "unsure"
    )
    document.details, document.warnings = [reasons], result["warnings"]
    tried = f"It tried {count(len(result['candidates']) - 1, 'candidate')}."
    document.scope = [tried, BASELINES[result["baseline"]], *usage(result)]
    document.sections += [*_proof(result), _candidates(result), *_examples(examples)]
    document.notes = [f"Not tried: {remedy}, since {reason}." for remedy, reason in result["not_tried"].items()]
    document.steps = [Step(advice) for advice in result["advice"]]
    if not result["holds_model"]:
        document.steps.append(Step(f"The folder cannot hold this model. {result['how_to_wrap']}."))
    elif result["chosen"]:
        advice = "Deploy the folder with feint.load, and gate it in CI with feint compare, best on labelled test rows"
        document.steps.append(Step(advice, result["next_command"]))
    document.files = {"folder": result["out"], "page": result["page"]}
    return document


def _proof(result: Result) -> Iterator[Table]:
    from feint.training.check import FEWEST_NEGATIONS, NEGATIONS  # Only a fix has to import the training code.

    if not (proof := result["proof"]):
        return

    def table(heading: str, meaning: str, first: str, changes: Result, most: int | None = None) -> Table:
        rows = [
            (name, row["rows"], percent(row["before"]), percent(row["after"]), p_value(row["p_value"]))
            for name, row in changes.items()
        ]
        return Table(heading, meaning, (first, "rows", "before", "after", "p-value"), rows, most)

    meaning = (
        "The share of right answers, on rows that had no part in the choice. “Clean” means as they are, and “unseen” "
        "variations were never trained on. Real messages are tidied as in a scan, by the repairs that a shield makes "
        "too. A p-value under 0.05 is beyond chance."
    )
    # A model that seldom noticed a negation has a task in which they do not matter, such as routing.
    contrast = {
        name: row for name, row in proof["contrast"].items() if name != NEGATIONS or row["before"] >= FEWEST_NEGATIONS
    }
    meaning += " For negations it is the share that change the answer, as they should." * (NEGATIONS in contrast)
    yield table("The proof", meaning, "texts", proof["accuracy"] | contrast)
    by_fall = sorted(proof["per_class"].items(), key=lambda one: one[1]["after"] - one[1]["before"])
    if by_fall:
        yield table("Each class, from the one that fared worst", "", "class", dict(by_fall), CLASSES_SHOWN)


def _candidates(result: Result) -> Table:
    from feint.fixing.trial import title

    def row(candidate: Result) -> tuple[str, ...]:
        is_chosen = candidate["remedies"] == result["chosen"]
        return (
            title(candidate["remedies"]),
            percent(candidate["accuracy"]["clean"]["after"]),
            percent(candidate["steadiness"]),
            f"{candidate['added_milliseconds']:+.1f}",
            "chosen" if is_chosen else capitalised("; ".join(candidate["harms"])),
        )

    ranked = sorted(
        result["candidates"],
        key=lambda one: (one["remedies"] != result["chosen"], bool(one["remedies"]), -one["steadiness"]),
    )
    meaning = (
        "On the rows that chose the winner. Steadiness is the share of checks passed: a row is right, no variation "
        "turns it wrong, and a real message gets the answer of its tidied form. The time is for one message."
    )
    headings = ("candidate", "accuracy" if result["labelled"] else "agreement", "steadiness", "added ms", "verdict")
    return Table("The candidates", meaning, headings, list(map(row, ranked)), CANDIDATES_SHOWN)


def _examples(examples: Sequence[Result]) -> Iterator[Table]:
    for outcome, (heading, meaning) in EXAMPLES.items():
        rows = [
            (one["text"][:LONGEST_TEXT], one["before"], one["after"]) for one in examples if one["outcome"] == outcome
        ]
        if rows:
            yield Table(f"{heading} ({len(rows)})", meaning, ("text", "before", "after"), rows[:MOST_EXAMPLES], 0)
