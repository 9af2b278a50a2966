"""The documents of two things side by side: two runs, two scans, and the old and new model of a training or a fix."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from feint.attacks.referee import Record
from feint.data.metrics import SIGNIFICANT
from feint.data.pairs import Marks
from feint.errors import FeintError
from feint.reports.advice import Call, after_fix
from feint.reports.attack import add_budget_chart, untried_rows
from feint.reports.document import (
    WORDING,
    Document,
    Figure,
    Listing,
    Pair,
    Result,
    Step,
    Tone,
    capitalised,
    count,
    file_name,
    noise_floor,
    number,
    p_value,
    percent,
    splits,
    usage,
)
from feint.reports.pairs import MAX_PAIRS, entry, script_data, shown_kinds, view_of
from feint.reports.renderers import page
from feint.reports.scan import in_plain_words
from feint.runs.folder import RunFolder
from feint.storage import write_text

FIXED, WORSE, PARTLY_FIXED, SAME = "fixed", "got worse", "partly fixed", "same"
LISTED = {
    WORSE: "B is fooled or wrong where A did better",
    FIXED: "B is right and withstands the attack, and A did not",
    PARTLY_FIXED: "B is right where A was wrong, but can be fooled",
}
EXAMPLES_SHOWN = 3
COMPARED = ("clean_accuracy", "robust_accuracy", "coverage", "clean_f1", "robust_f1")
# The figures of two scans that each table has.
GROWTH = {"growth_of_changes": ("affected", "changed"), "growth_of_kinds": ("seen",), "growth_of_rates": ("rate",)}
# The keys of a training's history that each chart draws.
CURVES = {"dev": r"dev_.*(?<!loss)", "loss": r".*(loss|reward)", "action": r"action_.*"}
TRAINING_PAGE = "training.html"
_DEFENCE = re.compile(r" \((shielded|voting)\)")

MOST_EXAMPLES, LONGEST_TEXT = 100, 400
BASELINES = {
    "given": "It was judged on the dev rows.",
    "refitted": "For each comparison, the old model was fitted again without the rows that both were judged on.",
    "seen": "The old model may have been trained on the rows that both were judged on, which favours it.",
}


class Change(NamedTuple):
    """One example under model A, and under model B."""

    a: Record
    b: Record

    @property
    def outcome(self) -> str:
        """An example is at best right and unfooled, then right but fooled, and at worst wrong with no attack."""
        before, after = (record.was_right + (record.status == "held") for record in self)
        if before == after:
            return SAME
        return WORSE if after < before else FIXED if self.b.status == "held" else PARTLY_FIXED


def changes_between(first: RunFolder, second: RunFolder) -> list[Change]:
    after = {record.id: record for record in second.records()}
    return [Change(record, after[record.id]) for record in first.records() if record.status != "skipped"]


def comparison_document(both: Result, changes: Sequence[Change] = (), pages: Mapping[str, str] = {}) -> Document:
    """`pages` has the addresses of the pages of "a" and "b", where they have any."""
    a, b = both["a"], both["b"]
    document = Document.of(f"{_attack_of(a)}, {count(a['examples'], 'example')}", both)
    _conclude(document, both)
    document.scope = [
        f"A is {a['model']}, and B is {b['model']}.",
        f"Each was attacked afresh with {a['attack'].replace(',', ', ')}, on the same rows of {file_name(a['data'])}.",
    ]
    document.add_languages(b)
    document.pages = {f"The report on {side.upper()}": address for side, address in pages.items()}
    document.warnings = [*both["warnings"], *_warnings_of_sides(both)]
    document.figures = [_from_to(Figure.of(a, key), Figure.of(b, key)) for key in COMPARED if key in a]
    _add_tables(document, both)
    _add_growth(document, both)
    add_budget_chart(document, {"A": a["budget_curve"], "B": b["budget_curve"]})
    document.glossary = [*WORDING["glossary"].values()]

    by_outcome = {outcome: [change for change in changes if change.outcome == outcome] for outcome in LISTED}
    document.pairs = [_pair(change, both) for name in (WORSE, FIXED) for change in by_outcome[name][:EXAMPLES_SHOWN]]
    shown = [change for group in by_outcome.values() for change in group[: MAX_PAIRS // 2]]
    links = [
        Step(f"{len(group):,} {outcome}: {LISTED[outcome]}", link=f"#group={outcome.replace(' ', '+')}" * bool(group))
        for outcome, group in by_outcome.items()
    ]
    meaning = f"{len(shown):,} of them are listed." * (len(shown) < sum(map(len, by_outcome.values())))
    data = script_data(a["model"], [entry(_pair(change, both), change.a.id) for change in shown], {}, Marks())
    document.listing = Listing("Examples that were fixed or got worse", meaning, "change", data, links)
    return document


def _warnings_of_sides(both: Result) -> list[str]:
    return [f"{side.upper()}: {warning}" for side in "ab" for warning in both[side]["warnings"]]


def _added_defence(both: Result) -> str | None:
    """What B has, if it is A behind a defence."""
    a, b = both["a"]["model"], both["b"]["model"]
    added = set(_DEFENCE.findall(b)) - set(_DEFENCE.findall(a))
    if not added or _DEFENCE.sub("", a) != _DEFENCE.sub("", b):
        return None
    return "shield" if "shielded" in added else "vote"


def _attack_of(run: Result) -> str:
    """A long chain, such as a scan's findings, is named by its length."""
    kinds = run["attack"].split(",")
    return f"{len(kinds)} kinds of change" if kinds[2:] else f"{run['attack']} attack"


def _direction(test: Result) -> int:
    return 0 if test["p_value"] >= SIGNIFICANT else 1 if test["change"] > 0 else -1


def _conclude(document: Document, both: Result) -> None:
    robust, clean = _direction(both["robust"]), _direction(both["clean"])
    attack = f"the {_attack_of(both['a'])}"
    document.headline = {
        1: f"B withstands {attack} better than A",
        0: f"Under {attack}, B is not clearly better or worse than A",
        -1: f"B withstands {attack} worse than A",
    }[robust]
    if clean:
        joint = "and" if clean == robust else "but"
        document.headline += f", {joint} it is {'more' if clean > 0 else 'less'} accurate with no attack"
    fixed, worse = len(both["fixed"]), len(both["worsened"])
    document.details = [f"Of {count(both['a']['examples'], 'example')}, B fixed {fixed:,}, and {worse:,} got worse."]
    if defence := _added_defence(both):
        lost = count(both["clean"]["lost"], "right answer")
        document.details.append(f"The {defence}'s cost: with no attack, it loses {lost} that A gives without it.")
    elif not clean:
        document.details.append("With no attack, these rows show no clear difference between the two.")
    for name, run in (("A", both["a"]), ("B", both["b"])):
        document.details += [*(f"{name}: {line}" for line in untried_rows(run)), *noise_floor(run, name)]
    document.tone = "bad" if min(robust, clean) < 0 or both.get("grew") else "good" if robust else "unsure"
    document.steps = [Step("Read the examples that got worse.", link="#group=got+worse")] * bool(worse)
    steps = {
        "bad": Step("Keep A, unless what B gains matters more to you than what it loses."),
        "good": Step("Before you switch to B, scan it with changes that it was not made for", both["next_command"]),
        "unsure": Step("A small difference takes more rows to show."),
    }
    document.steps.append(steps[document.tone])


def _from_to(a: Figure, b: Figure) -> Figure:
    interval = a.interval and f"{a.interval} → {b.interval}"
    return Figure(f"{a.name}, A → B", f"{a.value} → {b.value}", interval, a.meaning)


def _add_tables(document: Document, both: Result) -> None:
    def test_row(name: str) -> tuple[str, ...]:
        test = both[name]
        reading = "more than chance" if _direction(test) else "may be chance"
        return f"{name} accuracy", f"{100 * test['change']:+.1f} points", p_value(test["p_value"]), reading

    def rows(groups: Iterable[tuple[str, Result, Result]]) -> Iterator[tuple[object, ...]]:
        for name, a, b in sorted(groups, key=lambda group: group[2]["robust_accuracy"] or 0):
            yield name, a["examples"], *(percent(side[key]) for key in COMPARED[:2] for side in (a, b))

    document.add_table("paired_tests", map(test_row, ("clean", "robust")))
    of_b = {heading: groups for _, heading, groups in splits(both["b"])}
    for _, heading, groups in splits(both["a"]):
        shared = ((name, row, of_b[heading][name]) for name, row in groups.items() if name in of_b.get(heading, ()))
        document.add_table("compared_by", rows(shared), heading=heading)
    document.add_table("compared_classes", rows(both["per_class"]))


def _pair(change: Change, both: Result) -> Pair:
    view = view_of(both["a"])
    kinds = sorted({kind for record in change if record.status == "fooled" for kind in shown_kinds(record)})
    if change.a.was_right and change.b.status == "wrong" and (defence := _added_defence(both)):
        kinds.insert(0, f"the {defence}'s cost")
    lines = [*view.given(change.a), *view.outcome(change.a, "A"), *view.outcome(change.b, "B")]
    note = " · ".join([change.outcome, *kinds])
    return Pair(change.a.id, change.outcome, kinds, note, lines, None, change.a.language)


def scans_document(both: Result) -> Document:
    document = Document.of("two scans", both)
    for side, scan in (("A", both["a"]), ("B", both["b"])):
        rows = (scan["observed"] or {}).get("source") or scan["data"]
        document.scope.append(f"{side} is {scan['model']} on {file_name(rows)}.")
    if grew := both["grew"]:
        document.headline, document.tone = f"{count(len(grew), 'figure')} surely got worse from A to B", "bad"
        document.steps = [Step("Open B's own report for examples of what grew, and for what to do about it.")]
    else:
        document.headline = "No failure surely grew from A to B"
        document.tone = "good" if both["gate"]["passed"] else "unsure"
    if kinds := both["new_kinds"]:
        document.details.append(f"B's rows hold more of: {'; '.join(map(in_plain_words, kinds))}.")
    document.warnings = _warnings_of_sides(both)
    _add_growth(document, both)
    document.add_table("new_lines", ((line["text"], percent(line["seen"])) for line in both["new_lines"]))
    return document


def _add_growth(document: Document, both: Result) -> None:
    def row(one: Result) -> tuple[str, ...]:
        unsure = "grew, within chance" if (one["b"] or 0) > (one["a"] or 0) else "did not grow"
        return one["name"], percent(one["a"]), percent(one["b"]), "surely grew" if one["least"] > 0 else unsure

    figures = [one for one in both.get("figures", ()) if one["a"] or one["b"]]
    for name, kinds in GROWTH.items():
        document.add_table(name, (row(one) for one in figures if one["figure"] in kinds))


def training_document(result: Result) -> Document:
    out, check = result["out"], result.get("check")
    title = f"training of {file_name(out)}, by the method {result['method']}"
    document = Document(title, warnings=result.get("warnings", ()))
    # Nobody asked for this gate, so it is named only where it sets the exit status. The verdict gives its reasons.
    if (gate := result.get("gate")) and not gate["passed"]:
        document.gate = {**gate, "failures": [one for one in gate["failures"] if one not in result["check"]["verdict"]]}
    dev = (f"{_spoken(key)} {percent(value)}" for key, value in result.items() if key.startswith("dev_"))
    document.scope = [f"It kept epoch {result['epoch']}{''.join(f', {figure}' for figure in dev)}."]
    if attack := (check or {}).get("scored_against"):
        document.scope.append(f"Dev robust accuracy is under {attack}.")
    if check:
        _judge(document, check)
    else:
        document.headline = "The model is trained"
        if result.get("dev_accuracy") is not None:
            document.headline += f", and gets {result['dev_accuracy']:.0%} of the held-out rows right"
        document.details = ["It was not compared with an earlier model under attack, so its robustness is not tested."]
    if counts := result.get("confusion"):
        recall, accuracy = percent(result["recall"]), percent(result["accuracy"])
        document.details.append(f"Its recall of the answer sentence is {recall}, and its accuracy {accuracy}.")
        rows = [(role, counts[f"{role}_kept"], counts[f"{role}_dropped"]) for role in ("answer", "other")]
        document.add_table("selected_sentences", rows)
    if command := result.get("next_command"):
        document.steps.append(Step("Find out what breaks the new model", command))
    elif not check and not counts:
        document.steps.append(Step("Find out what breaks it, with feint scan on rows that it did not train on."))
    _add_history(document, result["history"])
    document.files = {"model": out, "curves": f"{out}/{TRAINING_PAGE}"}
    return document


def _spoken(key: str) -> str:
    return key.replace("_", " ").replace("f1", "F1")


def _judge(document: Document, check: Result) -> None:
    """The verdict's first clause is the headline. An older check has no `outcome`."""
    outcome = check.get("outcome") or ("hardened" if check["helped"] else "unchanged")
    headline, *reasons = re.split(r"[.:] ", check["verdict"], maxsplit=1)
    if outcome == "narrow":
        headline, reasons = "Hardening helped only against what it trained on", [check["verdict"]]
    document.headline, document.details = headline.removesuffix("."), [*map(capitalised, reasons)]
    document.tone, step = WORDING["hardening"][outcome]
    document.steps.append(Step(step))

    measure, held_out = "accuracy" if check.get("labelled", True) else "agreement", check.get("held_out")
    attacks = (
        (name + " (trained on)" * bool(held_out and name not in ("clean", *held_out)), row)
        for name, row in check["accuracy"].items()
    )
    classes = _by_fall(check.get("per_class", {}))
    document.add_table(f"checked_{measure}", _change_rows(attacks, check["rows"]))
    document.add_table("checked_classes", _change_rows(classes, check["rows"]), measure=measure)
    document.add_table("checked_contrast", _change_rows(check.get("contrast", {}).items(), check["rows"]))
    document.glossary = [WORDING["glossary"]["p_values"]]


def _change_rows(changes: Iterable[tuple[str, Result]], rows: int = 0) -> Iterator[tuple[object, ...]]:
    """`rows` stands in where an older check does not count each change's own."""
    for name, change in changes:
        test = p_value(None if change["before"] is None else change["p_value"])
        yield name, change.get("rows") or rows, percent(change["before"]), percent(change["after"]), test


def _by_fall(changes: Result) -> list[tuple[str, Result]]:
    return sorted(changes.items(), key=lambda one: (one[1]["after"] or 0) - (one[1]["before"] or 0))


def _add_history(document: Document, history: Sequence[Result]) -> None:
    def cell(value: float | None) -> str:
        return "" if value is None else number(value, 0 if isinstance(value, int) else 3)

    keys = list(dict.fromkeys(key for row in history for key in row))
    for name, pattern in CURVES.items():
        series = {
            _spoken(key.removeprefix("action_")): points
            for key in keys
            if re.fullmatch(pattern, key)
            and (points := [(epoch, row[key]) for epoch, row in enumerate(history, 1) if row.get(key) is not None])
        }
        if series:
            document.add_chart(name, series)
    columns = [key for key in keys if key not in ("phase", "epoch", "kept") and not key.startswith("action_")]
    rows = (
        (f"{epoch}: {row['phase']}{' (kept)' * bool(row.get('kept'))}", *(cell(row.get(key)) for key in columns))
        for epoch, row in enumerate(history, 1)
    )
    document.add_table("epochs", rows, map(_spoken, columns))


def page_of(folder: Path) -> Path:
    """Where the page of a fix goes. The user has named only the folder, so a file of their own there is refused."""
    folder = folder if folder.name not in ("", "..") else folder.resolve()
    path = folder.with_name(f"{folder.name}.html")
    if path.is_file() and b"<title>Feint: " not in path.read_bytes():
        raise FeintError(f"{path}: is no page of Feint's, and would be written over; choose another --out")
    return path


def publish_fix(result: Result, examples: Sequence[Result] | None, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Write the page, unless an earlier call has. Returns the result with the `page` and the `next_command`.

    The page quotes real messages, so it is written beside the folder and not into it.
    """
    command = after_fix(result, Call.of(arguments))
    result = {**result, "page": str(page_of(Path(result["out"]))), "next_command": command}
    if examples is not None or not Path(result["page"]).exists():
        write_text(Path(result["page"]), page(fixing_document(result, examples or ())))
    return result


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

    # A model that seldom noticed a negation has a task in which they do not matter, such as routing.
    contrast = {
        name: row for name, row in proof["contrast"].items() if name != NEGATIONS or row["before"] >= FEWEST_NEGATIONS
    }
    negations = " For negations it is the share that change the answer, as they should." * (NEGATIONS in contrast)
    document.add_table("proof", _change_rows((proof["accuracy"] | contrast).items()), negations=negations)
    document.add_table("proof_classes", _change_rows(_by_fall(proof["per_class"])))


def _candidates(result: Result) -> Iterator[tuple[str, ...]]:
    """The winner comes first, then the model as it was, and then the others from the steadiest."""
    from feint.fixing.trial import title

    chosen, tried = result["chosen"], result["candidates"]
    for one in sorted(tried, key=lambda one: (one["remedies"] != chosen, bool(one["remedies"]), -one["steadiness"])):
        accuracy, steadiness = percent(one["accuracy"]["clean"]["after"]), percent(one["steadiness"])
        verdict = "chosen" if one["remedies"] == chosen else capitalised("; ".join(one["harms"]))
        yield title(one["remedies"]), accuracy, steadiness, f"{one['added_milliseconds']:+.1f}", verdict
