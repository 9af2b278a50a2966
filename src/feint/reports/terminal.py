"""Summaries for the terminal. Users' text is never read as markup or as control codes."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from feint.reports import wording as say

MAX_CLASSES = 10
Summary = Mapping[str, Any]
console = Console(markup=False, highlight=False, emoji=False)


def printable(value: object) -> str:
    return "".join(c if c.isprintable() else " " if c.isspace() else ascii(c)[1:-1] for c in str(value))


def line(text: str, style: str | None = None) -> None:
    console.print(printable(text), style=style, soft_wrap=True)


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    grid = Table(*headings, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, column in enumerate(grid.columns):
        column.justify, column.overflow = "right" if index else "left", "fold"
    for row in rows:
        grid.add_row(*map(printable, row))
    console.print("", grid, "")


def warnings(messages: Iterable[str], prefix: str = "") -> None:
    for message in messages:
        line(f"warning: {prefix}{message}", style="yellow")


def _heading(text: str, summary: Summary) -> None:
    line(text, style="bold")
    if mapped := say.mapping(summary.get("label_mapping", {})):
        line(f"labels: {mapped}")


def _with_interval(summary: Summary, key: str) -> tuple[str, str, str]:
    return _named(key), say.percent(summary[key]), say.span(summary[f"{key}_interval"])


def _score(summary: Summary, key: str) -> tuple[str, str, str]:
    return _named(key), say.number(summary[key]), say.span(summary[f"{key}_interval"], scale=1)


def _named(key: str) -> str:
    return key.replace("_", " ").replace("f1", "F1")


def _weakest(classes: Mapping[str, Summary], key: str) -> tuple[str, list[tuple[str, Summary]]]:
    heading = "class" if len(classes) <= MAX_CLASSES else f"weakest {MAX_CLASSES} classes"
    return heading, sorted(classes.items(), key=lambda item: item[1][key])[:MAX_CLASSES]


def show_attack(run: Summary) -> None:
    _heading(f"{run['attack']} attack on {run['model']}, {run['examples']} examples", run)
    rows = [_with_interval(run, key) for key in ("clean_accuracy", "robust_accuracy", "success_rate")]
    if run["task"] == "reading":
        rows += [_score(run, key) for key in ("clean_f1", "robust_f1")] + [_with_interval(run, "planted_rate")]
    else:
        rows.append(("words changed", say.percent(run["words_changed"]), ""))
    rows.append(("coverage", say.percent(run["coverage"]), ""))
    rows.append(("mean queries", say.number(run["mean_queries"]), ""))
    table(("", "value", "95% interval"), rows)
    heading, classes = _weakest(run["per_class"], "robust_accuracy")
    shares = ("clean_accuracy", "robust_accuracy")
    table(
        (heading, "examples", "clean", "robust"),
        ((label, row["examples"], *(say.percent(row[key]) for key in shares)) for label, row in classes),
    )
    if stages := run.get("stages"):
        figures = ((row["attack"], row["fooled"], *_with_interval(row, "robust_accuracy")[1:]) for row in stages)
        table(("after", "fooled", "robust", "95% interval"), figures)
    if kinds := run.get("successes_by_kind"):
        line("successes by kind of edit: " + ", ".join(f"{kind} {count}" for kind, count in kinds.items()))
    for row in run.get("asides", [])[:3]:
        line(f"aside that flipped {row['flipped']} of {row['tried']} surveyed rows, {row['aside']}")
    line(", ".join(f"{run[key]} {key}" for key in ("fooled", "held", "wrong", "skipped", "errors", "truncated")))
    warnings(run["warnings"])
    line(f"report: {run['out']}/report.html")
    _gate(run["gate"])


def _gate(gate: Summary | None) -> None:
    if gate:
        line("; ".join([say.gate(gate), *gate["failures"]]), style="bold" if gate["passed"] else "bold red")


def show_evaluation(result: Summary) -> None:
    _heading(f"{result['model']}, {result['examples']} examples", result)
    if result["task"] == "reading":
        rows = [_score(result, key) for key in ("exact_match", "f1", "answer_vs_no_answer")]
        table(("", "value", "95% interval"), [*rows, ("NLL", say.number(result["nll"], 2), "")])
        line(f"NLL covers {result['nll_examples']} questions; a shield dropped the answer of {result['gold_dropped']}")
        line(f"{result['skipped']} skipped, {result['errors']} errors")
        if not result["abstain"]:
            line('"no answer" was ruled out; --abstain allows it')
    else:
        _show_accuracy(result)
    warnings(result["warnings"])


def _show_accuracy(result: Summary) -> None:
    heading, classes = _weakest(result["per_class"], "accuracy")
    table(
        (heading, "examples", "accuracy", "95% interval"),
        ((label, row["examples"], *_with_interval(row, "accuracy")[1:]) for label, row in [("all", result), *classes]),
    )
    line(", ".join(f"{result[key]} {key}" for key in ("skipped", "errors", "truncated")))


def show_comparison(comparison: Summary) -> None:
    a, b = comparison["a"], comparison["b"]
    line(f"{a['attack']} attack, {a['examples']} examples", style="bold")
    line(f"A: {a['model']}")
    line(f"B: {b['model']}")
    rows = []
    for name in ("clean", "robust"):
        both = (f"{say.percent(s[f'{name}_accuracy'])} ({say.span(s[f'{name}_accuracy_interval'])})" for s in (a, b))
        rows.append((name, *both, say.change(comparison[name])))
    if a["task"] == "reading":
        rows += [(_named(key), say.number(a[key]), say.number(b[key]), "") for key in ("clean_f1", "robust_f1")]
    table(("accuracy", "A", "B", "change"), rows)
    classes = sorted(comparison["per_class"], key=lambda row: row[2]["robust_accuracy"])[:MAX_CLASSES]
    table(
        ("class", "clean A", "clean B", "robust A", "robust B"),
        (
            (label, *(say.percent(side[key]) for key in ("clean_accuracy", "robust_accuracy") for side in sides))
            for label, *sides in classes
        ),
    )
    line(say.verdict(comparison))
    warnings(a["warnings"], "A: ")
    warnings(b["warnings"], "B: ")
    if comparison["out"]:
        line(f"report: {comparison['out']}/report.html")
    _gate(comparison["gate"])


def show_training(result: Summary) -> None:
    figures = (f"{_named(key)} {say.percent(value)}" for key, value in result.items() if key[:4] == "dev_")
    line(f"kept epoch {result['epoch']}: {', '.join(figures)}")
    if cells := result.get("confusion"):
        line(
            f"recall of the answer sentence {say.percent(result['recall'])}, accuracy {say.percent(result['accuracy'])}"
        )
        table(
            ("sentence", "kept", "dropped"),
            ((k, cells[f"{k}_kept"], cells[f"{k}_dropped"]) for k in ("answer", "other")),
        )
    if check := result.get("check"):
        table(
            (f"accuracy on {check['rows']} dev rows", "before", "after", "p"),
            (
                (name, say.percent(row["before"]), say.percent(row["after"]), f"{row['p_value']:.2g}")
                for name, row in check["accuracy"].items()
            ),
        )
        line(check["verdict"], style="bold" if check["helped"] else "yellow")
    line(f"model: {result['out']}")
    line(f"curves: {result['out']}/training.html")


def show_predictions(result: Summary) -> None:
    if result["out"]:
        line(f"wrote {len(result['predictions'])} predictions to {result['out']}")
        return
    for row in result["predictions"]:
        print(
            printable(row["label"]),
            say.number(row["probability"], 3),
            *map(printable, list(row.values())[1:-2]),
            sep="\t",
        )


def show_augmentation(result: Summary) -> None:
    line(f"wrote {result['examples']} rows to {result['out']}, {result['changed']} of them changed")


def show_answer(result: Summary) -> None:
    line(result["answer"] or "(no answer)", style="bold")
    for sentence in result["dropped"]:
        line(f"dropped: {sentence['text']}")


def show_demo(result: Summary) -> None:
    parts = {"attack": show_attack, "harden": show_training, "compare": show_comparison, "shield": show_comparison}
    for part, show in parts.items():
        console.rule(part)
        show(result[part])
