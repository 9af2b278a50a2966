"""The document of a fix. Its page quotes real messages, so it is written beside the folder and not into it."""

import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from feint.options.checks import flag
from feint.reports.advice import COLUMNS, Call
from feint.reports.document import Document, Result, Step, Tone, capitalised, count, file_name, p_value, percent, usage
from feint.reports.renderers import page
from feint.runs.folder import SUMMARY
from feint.storage import read_json, write_text

MOST_EXAMPLES, LONGEST_TEXT = 100, 400
PASSED_ON = (*COLUMNS, "labels", "output", "fallback", "threshold", "field", "allow_pickle")
BASELINES = {
    "given": "It was judged on the dev rows.",
    "refitted": "For each comparison, the old model was fitted again without the rows that both were judged on.",
    "seen": "The old model may have been trained on the rows that both were judged on, which favours it.",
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
    tone: Tone = "good" if result["chosen"] else "unsure"
    document = Document(f"feint fix, into the folder {file_name(result['out'])}", headline, tone, [reasons])
    tried = f"It tried {count(len(result['candidates']) - 1, 'candidate')}."
    document.scope, document.warnings = [tried, BASELINES[result["baseline"]], *usage(result)], result["warnings"]
    if result["proof"]:
        _add_proof(document, result["proof"])
    document.add_table("candidates", _candidates(result), measure="accuracy" if result["labelled"] else "agreement")
    for outcome in ("fixed", "broken", "real"):
        own = [one for one in examples if one["outcome"] == outcome]
        rows = ((one["text"][:LONGEST_TEXT], one["before"], one["after"]) for one in own[:MOST_EXAMPLES])
        document.add_table(f"{outcome}_examples", rows, count=str(len(own)))
    document.notes = [f"Not tried: {remedy}, since {reason}." for remedy, reason in result["not_tried"].items()]
    document.steps = [Step(advice) for advice in result["advice"]]
    if not result["holds_model"]:
        document.steps.append(Step(f"The folder cannot hold this model. {result['how_to_wrap']}."))
    elif result["chosen"]:
        advice = "Deploy the folder with feint.load, and gate it in CI with feint compare, best on labelled test rows"
        document.steps.append(Step(advice, result["next_command"]))
    document.files = {"folder": result["out"], "page": result["page"]}
    return document


def _add_proof(document: Document, proof: Result) -> None:
    from feint.training.check import FEWEST_NEGATIONS, NEGATIONS  # Only a fix has to import the training code.

    def rows(changes: Iterable[tuple[str, Result]]) -> Iterator[tuple[object, ...]]:
        for name, row in changes:
            yield name, row["rows"], percent(row["before"]), percent(row["after"]), p_value(row["p_value"])

    # A model that seldom noticed a negation has a task in which they do not matter, such as routing.
    contrast = {
        name: row for name, row in proof["contrast"].items() if name != NEGATIONS or row["before"] >= FEWEST_NEGATIONS
    }
    negations = " For negations it is the share that change the answer, as they should." * (NEGATIONS in contrast)
    document.add_table("proof", rows((proof["accuracy"] | contrast).items()), negations=negations)
    by_fall = sorted(proof["per_class"].items(), key=lambda one: one[1]["after"] - one[1]["before"])
    document.add_table("proof_classes", rows(by_fall))


def _candidates(result: Result) -> Iterator[tuple[str, ...]]:
    """The winner comes first, then the model as it was, and then the others from the steadiest."""
    from feint.fixing.trial import title

    chosen, tried = result["chosen"], result["candidates"]
    for one in sorted(tried, key=lambda one: (one["remedies"] != chosen, bool(one["remedies"]), -one["steadiness"])):
        accuracy, steadiness = percent(one["accuracy"]["clean"]["after"]), percent(one["steadiness"])
        verdict = "chosen" if one["remedies"] == chosen else capitalised("; ".join(one["harms"]))
        yield title(one["remedies"]), accuracy, steadiness, f"{one['added_milliseconds']:+.1f}", verdict
