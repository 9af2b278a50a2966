"""What each command prints in place of its JSON. Users' text is never read as markup or as control codes."""

from typing import Any

import msgspec
from rich import box
from rich.console import Console
from rich.table import Table

from feint.escaping import printable
from feint.hardening.check import Check
from feint.reports import scan_wording
from feint.reports import wording as say
from feint.reports.closing import closing_tables
from feint.reports.views import view_of
from feint.runs.comparison import Comparison
from feint.runs.scan.summary import ScanSummary
from feint.tasks.choosing import TASKS, summary_from_json
from feint.tasks.summary import GateResult

Result = dict[str, Any]  # What the command prints with `--json`.
GROUP_FIGURES = {"accuracy": "accuracy", "exact_match": "exact match", "f1": "F1"}
console = Console(markup=False, highlight=False, emoji=False)


def _lines(*lines: str, style: str | None = None) -> None:
    for line in lines:
        console.print(printable(line), style=style, soft_wrap=True)


def _table(table: say.Table) -> None:
    grid = Table(*table.headings, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, column in enumerate(grid.columns):
        column.justify = "right" if index else "left"
        column.overflow = "fold"
    for row in table.rows:
        grid.add_row(*map(printable, row))
    console.print("", grid, "")


def _ending(warnings: list[str], out: str | None = None, gate: GateResult | None = None) -> None:
    _lines(*(f"warning: {message}" for message in warnings), style="yellow")
    if out:
        _lines(f"report: {out}/report.html")
    if gate:
        _lines("; ".join([say.gate(gate), *gate.failures]), style="bold" if gate.passed else "bold red")


def show_scan(result: Result) -> None:
    summary = ScanSummary.from_json(result)
    _lines(f"scan of {summary.model}", style="bold")
    _lines(scan_wording.scope(summary), "")
    _lines(scan_wording.conclusion(summary), style="bold")
    if summary.findings:
        _table(scan_wording.findings_table(summary))
        _lines(*scan_wording.legend(summary), "")
    for number, finding in enumerate(summary.findings[: scan_wording.TOLD_IN_FULL], 1):
        _lines(f"{number}. {finding.title}", style="bold")
        _lines(*(f"   {line}" for line in scan_wording.details(finding, summary)), "")
    if summary.by:
        _table(scan_wording.groups_table(summary))
    _lines(*scan_wording.other_kinds(summary))
    _ending(summary.warnings, result["out"], summary.gate)
    _lines("", f"Next: {summary.next_reason}")
    _lines(f"  {summary.next_command}", style="bold")


def _groups(column: str | None, figures_by_group: dict[str, dict[str, Any]]) -> None:
    """An evaluation's figures for each value of the `--by` column."""
    if figures_by_group:
        shown = {key: title for key, title in GROUP_FIGURES.items() if key in next(iter(figures_by_group.values()))}
        rows = [
            (name, figures["examples"], *(_group_figure(key, figures) for key in shown))
            for name, figures in figures_by_group.items()
        ]
        _table(say.Table((printable(column), "examples", *shown.values()), rows))


def _group_figure(key: str, figures: dict[str, Any]) -> say.Figure:
    figure = say.share_figure if key.endswith("accuracy") else say.score_figure
    return figure(key, figures[key], figures[f"{key}_interval"])


def show_attack(result: Result) -> None:
    summary = summary_from_json(result)
    view = view_of(summary.task)
    _lines(f"{summary.attack} attack on {summary.model}, {summary.examples} examples", style="bold")
    _lines(*view.heading_lines(summary))
    figures = [*say.accuracies(summary), *view.figures(summary)]
    figures.append(say.Figure("coverage", say.percent(summary.coverage)))
    figures.append(say.Figure("mean queries", say.number(summary.mean_queries)))
    _table(say.Table(("", "value", "95% interval"), figures))
    heading, classes = say.weakest(summary.per_class, lambda row: row.robust_accuracy)
    rows = [
        (name, row.examples, say.percent(row.clean_accuracy), say.percent(row.robust_accuracy)) for name, row in classes
    ]
    _table(say.Table((heading, "examples", "clean", "robust"), rows))
    if stages := summary.stages:
        rows = [
            (stage.attack, stage.fooled, say.percent(stage.robust_accuracy), say.span(stage.robust_accuracy_interval))
            for stage in stages
        ]
        _table(say.Table(("after", "fooled", "robust", "95% interval"), rows))
    if summary.by:
        _table(say.groups(summary))
    _lines(*view.findings(summary))
    _lines(", ".join(f"{result[key]} {key}" for key in ("fooled", "held", "wrong", "skipped", "errors", "truncated")))
    _ending(summary.warnings, result["out"], summary.gate)


def show_report(result: Result) -> None:
    (show_scan if "findings" in result else show_attack)(result)


def show_evaluation(result: Result) -> None:
    evaluation = msgspec.convert(result, TASKS[result["task"]].evaluation_type)
    view = view_of(evaluation.task)
    _lines(f"{evaluation.model}, {evaluation.examples} examples", style="bold")
    _lines(*view.heading_lines(evaluation))
    table, lines = view.evaluation(evaluation)
    _table(table)
    _groups(result.get("by_column"), result.get("by", {}))
    _lines(*lines)
    _ending(evaluation.warnings)


def show_comparison(result: Result) -> None:
    comparison = Comparison.from_json(result)
    a, b = comparison.a, comparison.b
    view = view_of(a.task)
    _lines(f"{a.attack} attack, {a.examples} examples", style="bold")
    _lines(f"A: {a.model}", f"B: {b.model}")
    changes = say.change(comparison.clean), say.change(comparison.robust)
    rows: list[Any] = list(zip(("clean", "robust"), say.accuracies(a), say.accuracies(b), changes, strict=False))
    for first, second in zip(view.compared_figures(a), view.compared_figures(b), strict=True):
        rows.append((first.name, first.value, second.value, ""))
    _table(say.Table(("accuracy", "A", "B", "change"), rows))
    _, classes = say.weakest({name: pair for name, *pair in comparison.per_class}, lambda pair: pair[1].robust_accuracy)
    rows = [
        (name, *map(say.percent, (old.clean_accuracy, new.clean_accuracy, old.robust_accuracy, new.robust_accuracy)))
        for name, (old, new) in classes
    ]
    _table(say.Table(("class", "clean A", "clean B", "robust A", "robust B"), rows))
    if (groups := say.compared_groups(comparison)).rows:
        _table(groups)
    _lines(say.verdict(comparison))
    _ending(comparison.all_warnings, result["out"], comparison.gate)


def show_training(result: Result) -> None:
    dev_figures = {name.replace("_", " ").replace("f1", "F1"): result[name] for name in result if name[:4] == "dev_"}
    shown = (f"{name} {say.percent(value)}" for name, value in dev_figures.items())
    _lines(f"kept epoch {result['epoch']}: {', '.join(shown)}")
    if attack := result.get("scored_against"):
        _lines(f"dev robust accuracy is under {attack}")
    if counts := result.get("confusion"):
        recall, accuracy = say.percent(result["recall"]), say.percent(result["accuracy"])
        _lines(f"recall of the answer sentence {recall}, accuracy {accuracy}")
        rows: list[Any] = [(role, counts[f"{role}_kept"], counts[f"{role}_dropped"]) for role in ("answer", "other")]
        _table(say.Table(("sentence", "kept", "dropped"), rows))
    _lines(f"model: {result['out']}", f"curves: {result['out']}/training.html")
    if "check" in result:
        check = msgspec.convert(result["check"], Check)
        for caption, table in closing_tables(check):
            _lines(caption, style="bold")
            _table(table)
        _lines(check.verdict, style="bold red" if check.outcome == "worse" else "bold" if check.helped else "yellow")


def show_predictions(result: Result) -> None:
    if result["out"]:
        _lines(f"wrote {len(result['predictions'])} predictions to {result['out']}")
        return
    for row in result["predictions"]:
        _, *texts, label, probability = row.values()
        print(printable(label), say.number(probability, 3), *map(printable, texts), sep="\t")


def show_augmentation(result: Result) -> None:
    _lines(f"wrote {result['examples']} rows to {result['out']}, {result['changed']} of them changed")


def show_questions(result: Result) -> None:
    _lines(f"wrote {result['examples']} model-written questions to {result['out']}")


def show_answer(result: Result) -> None:
    _lines(result["answer"] or "(no answer)", style="bold")
    if result["support"] is not None:
        _lines(f"supported by {result['support']} passage(s)")
        _lines(*(f"rival: {rival['text']} ({rival['support']})" for rival in result["rivals"]))
    _lines(*(f"dropped ({piece['reason']}): {piece['text']}" for piece in result["dropped"]))


def show_attack_list(result: Result) -> None:
    for attack in result["attacks"]:
        _lines(f"{attack['name']} (for {TASKS[attack['task']].subject})", style="bold")
        _lines(f"  {attack['description']}", f"  {attack['original']} → {attack['rewrite']}", "")
    _lines("Your own: --attack file.py:function. In turn: --attack aside,typo. At once: --attack aside+typo.")


def show_demo(result: Result) -> None:
    parts = {
        "scan": show_scan,
        "attack": show_attack,
        "harden": show_training,
        "compare": show_comparison,
        "shield": show_comparison,
    }
    for part, show in parts.items():
        console.rule(part)
        show(result[part])
