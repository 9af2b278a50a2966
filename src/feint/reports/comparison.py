"""The documents of two models side by side: a comparison, and a training, which ends by comparing old with new."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import NamedTuple

from feint.attacks.engine.records import Record
from feint.data.metrics import SIGNIFICANT
from feint.data.pairs import Marks
from feint.reports.attack import CLASSES_SHOWN, INTERVALS, accuracies, budget_chart, overlaps, untried_rows
from feint.reports.document import (
    Chart,
    Document,
    Figure,
    Listing,
    Pair,
    Result,
    Step,
    Table,
    Tone,
    capitalised,
    count,
    file_name,
    languages_told,
    noise_floor,
    not_tried,
    number,
    p_value,
    percent,
    report_file,
    splits,
)
from feint.reports.pairs import MAX_PAIRS, Entry, script_data, shown_kinds, view_of
from feint.reports.traffic import growth_tables
from feint.runs.folder import RunFolder

FIXED, WORSE, PARTLY_FIXED, SAME = "fixed", "got worse", "partly fixed", "same"
LISTED = {
    WORSE: "B is fooled or wrong where A did better",
    FIXED: "B is right and withstands the attack, and A did not",
    PARTLY_FIXED: "B is right where A was wrong, but can be fooled",
}
EXAMPLES_SHOWN = 3
P_VALUES = "A p-value is the chance of so large a gap between equal models (McNemar's test). Below 0.05 is clear."
_DEFENCE = re.compile(r" \((shielded|voting)\)")

TRAINING_PAGE = "training.html"
CLEAN = "clean"
OUTCOMES: dict[str, tuple[Tone, str]] = {
    "hardened": ("good", "Confirm it with feint compare, on test rows that training never saw."),
    "narrow": ("unsure", "Train with --against broad if you have not, and put a shield before the model for the rest."),
    "unchanged": ("unsure", "Keep the old model, unless feint compare shows a gain on more rows."),
    "worse": ("bad", "Keep the old model, and scan it with --shield, which needs no training."),
}
# Each chart has a title, its meaning, whether its figures are shares, and a test for their names.
CURVES: tuple[tuple[str, str, bool, Callable[[str], bool]], ...] = (
    (
        "Dev figures",
        "How the model did on rows kept out of training, after each epoch: one pass over the training rows.",
        True,
        lambda name: name.startswith("dev_") and not name.endswith("loss"),
    ),
    (
        "Loss and reward",
        "The loss is how wrong the model is, and should fall. A reward is the harm that a learning attacker does.",
        False,
        lambda name: name.endswith(("loss", "reward")),
    ),
    (
        "The generator's mix of actions",
        "How often the learning attacker chose each kind of edit.",
        True,
        lambda name: name.startswith("action_"),
    ),
)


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
    document = Document(f"{_attack_of(a)}, {count(a['examples'], 'example')}", gate=both["gate"])
    _conclude(document, both)
    document.scope = [
        f"A is {a['model']}, and B is {b['model']}.",
        f"Each was attacked afresh with {a['attack'].replace(',', ', ')}, on the same rows of {file_name(a['data'])}.",
    ]
    document.pages = {f"The report on {side.upper()}": address for side, address in pages.items()}
    of_runs = (f"{side.upper()}: {warning}" for side in "ab" for warning in both[side]["warnings"])
    document.warnings = [*both["warnings"], *of_runs]
    document.figures = list(_figures(both))
    document.sections = [
        *_tables(both),
        *growth_tables(both),
        *budget_chart({"A": a["budget_curve"], "B": b["budget_curve"]}),
    ]
    document.scope += languages_told(b)
    document.notes, document.glossary = not_tried(b), [INTERVALS, P_VALUES]
    document.files = report_file(both)

    by_outcome = {outcome: [change for change in changes if change.outcome == outcome] for outcome in LISTED}
    document.pairs = [_pair(change, both) for name in (WORSE, FIXED) for change in by_outcome[name][:EXAMPLES_SHOWN]]
    shown = [change for group in by_outcome.values() for change in group[: MAX_PAIRS // 2]]
    links = [
        Step(f"{len(group):,} {outcome}: {LISTED[outcome]}", link=f"#group={outcome.replace(' ', '+')}" * bool(group))
        for outcome, group in by_outcome.items()
    ]
    meaning = f"{len(shown):,} of them are listed." * (len(shown) < sum(map(len, by_outcome.values())))
    data = script_data(a["model"], (Entry(_pair(change, both), change.a.id) for change in shown), {}, Marks())
    document.listing = Listing("Examples that were fixed or got worse", meaning, "change", data, links)
    return document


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


def _figures(both: Result) -> Iterator[Figure]:
    a, b = ([*accuracies(run)[:3], *(overlaps(run) if "clean_f1" in run else ())] for run in (both["a"], both["b"]))
    for first, second in zip(a, b, strict=True):
        value, meaning = f"{first.value} → {second.value}", first.meaning
        if first.name == "coverage":
            meaning = "Of those that were right, the share on which the attack had something to try."
        yield Figure(f"{first.name}, A → B", value, first.interval and f"{first.interval} → {second.interval}", meaning)


def _tables(both: Result) -> Iterator[Table]:
    rows: list[tuple[object, ...]] = [
        (
            f"{name} accuracy",
            f"{100 * both[name]['change']:+.1f} points",
            p_value(both[name]["p_value"]),
            "more than chance" if _direction(both[name]) else "may be chance",
        )
        for name in ("clean", "robust")
    ]
    yield Table("From A to B", "A paired test on the same rows.", ("figure", "change", "p-value", "reading"), rows)

    def table(title: str, heading: str, groups: Sequence[tuple[str, Result, Result]], most: int | None = None) -> Table:
        rows = [
            (name, a["examples"], *(percent(run[f"{key}_accuracy"]) for key in ("clean", "robust") for run in (a, b)))
            for name, a, b in sorted(groups, key=lambda group: group[2]["robust_accuracy"] or 0)
        ]
        meaning = "Accuracy with no attack (clean) and under it (robust), weakest in B first."
        return Table(title, meaning, (heading, "examples", "clean A", "clean B", "robust A", "robust B"), rows, most)

    a, b = both["a"], both["b"]
    of_b = {heading: groups for _, heading, groups in splits(b)}
    for _, heading, groups in splits(a):
        shared = [(name, row, of_b[heading][name]) for name, row in groups.items() if name in of_b.get(heading, ())]
        yield table(f"By {heading}", heading, shared)
    yield table("Classes", "class", both["per_class"], CLASSES_SHOWN)


def _pair(change: Change, both: Result) -> Pair:
    view = view_of(both["a"]["task"])
    kinds = sorted({kind for record in change if record.status == "fooled" for kind in shown_kinds(record)})
    if change.a.was_right and change.b.status == "wrong" and (defence := _added_defence(both)):
        kinds.insert(0, f"the {defence}'s cost")
    lines = [*view.given(change.a), *view.outcome(change.a, "A"), *view.outcome(change.b, "B")]
    return Pair(
        change.a.id, change.outcome, kinds, " · ".join([change.outcome, *kinds]), lines, None, change.a.language
    )


def training_document(result: Result) -> Document:
    out, check = result["out"], result.get("check")
    title = f"training of {PurePath(out).name}, by the method {result['method']}"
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
        document.sections.append(Table("Sentences of the dev questions", "", ("sentence", "kept", "dropped"), rows))
    if command := result.get("next_command"):
        document.steps.append(Step("Find out what breaks the new model", command))
    elif not check and not counts:
        document.steps.append(Step("Find out what breaks it, with feint scan on rows that it did not train on."))
    document.sections += _curves(result["history"])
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
    document.tone, step = OUTCOMES[outcome]
    document.steps.append(Step(step))

    def table(title: str, meaning: str, heading: str, changes: Result, most: int | None = None) -> Table:
        rows = [
            (name, row.get("rows") or check["rows"], percent(row["before"]), percent(row["after"]), _p_value(row))
            for name, row in changes.items()
        ]
        return Table(title, meaning, (heading, "rows", "before", "after", "p-value"), rows, most)

    measure = "accuracy" if check.get("labelled", True) else "agreement"
    title = "Accuracy on dev rows" if measure == "accuracy" else "Agreement with the old model's answers to dev rows"
    held_out = check.get("held_out")
    attacks = {
        name + " (trained on)" * bool(held_out and name not in (CLEAN, *held_out)): row
        for name, row in check["accuracy"].items()
    }
    by_fall = sorted(
        check.get("per_class", {}).items(), key=lambda one: (one[1]["after"] or 0) - (one[1]["before"] or 0)
    )
    attacked = (
        "“Before” is the old model and “after” the new one, each under a fresh attack on rows kept out of training. "
        "“Clean” means no attack. A gain counts most against an attack that is not marked “trained on”."
    )
    contrast = "A real change of meaning, such as a negation, should change the answer in the new model as often."
    document.sections += [
        table(title, attacked, measure, attacks),
        table(
            f"Clean {measure} for each class", "The largest fall comes first.", "class", dict(by_fall), CLASSES_SHOWN
        ),
        table("Real changes of meaning", contrast, "changed meaning", check.get("contrast", {})),
    ]
    document.glossary = [P_VALUES]


def _p_value(row: Result) -> str:
    return p_value(None if row["before"] is None else row["p_value"])


def _cell(value: float | None) -> str:
    return "" if value is None else number(value, 0 if isinstance(value, int) else 3)


def _curves(history: Sequence[Result]) -> Iterator[Chart | Table]:
    names = list(dict.fromkeys(key for row in history for key in row))
    for title, meaning, shares, is_drawn in CURVES:
        series = {
            _spoken(key.removeprefix("action_")): points
            for key in filter(is_drawn, names)
            if (points := [(epoch, row[key]) for epoch, row in enumerate(history, 1) if row.get(key) is not None])
        }
        if series:
            yield Chart(title, meaning, "epoch, counted over all phases", series, shares)
    columns = [key for key in names if key not in ("phase", "epoch", "kept") and not key.startswith("action_")]
    rows = [
        (f"{epoch}: {row['phase']}{' (kept)' * bool(row.get('kept'))}", *(_cell(row.get(key)) for key in columns))
        for epoch, row in enumerate(history, 1)
    ]
    meaning = "The saved model is that of the last epoch marked as kept. All its figures are in feint.json."
    yield Table("Epochs", meaning, ("epoch", *map(_spoken, columns)), rows, 0)
