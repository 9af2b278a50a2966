"""The document of an attack or a replay, and that of an evaluation, which is the same without the attack."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from heapq import nsmallest
from typing import Any

from feint.attacks.referee import Record
from feint.fingerprints import digest
from feint.reports import advice
from feint.reports.document import (
    WORDING,
    Document,
    Figure,
    Listing,
    Points,
    Result,
    count,
    file_name,
    noise_floor,
    number,
    percent,
    sentence,
    splits,
    usage,
)
from feint.reports.pairs import MAX_PAIRS, Fractions, entry, how_to_mark, script_data, view_of
from feint.runs.folder import RunFolder, as_invalid, unmarked
from feint.tasks.summary import FEWEST_TRIED, faults

FAILURES_SHOWN = 5
FEWEST_ROWS_OF_A_CLASS = 5  # A smaller class would often be the weakest by chance.
ACCURACIES = ("clean_accuracy", "robust_accuracy", "coverage", "success_rate")  # Coverage stands beside what it limits.
OF_TASKS = ("original_words_changed", "words_added", "clean_f1", "robust_f1", "planted_rate")
IF_MEASURED = ("planted_share", "both_share", "retrieved_rate", "removed_rate", "obeyed_rate")
# The page works these out anew when a pair is marked. Each is the sum of one of the rows' facts, over that of another.
RECOUNTED = {
    "robust_accuracy": ("held", "examples"),
    "success_rate": ("fooled", "right"),
    "robust_f1": ("robust_f1", "examples"),
    "planted_rate": ("planted", "attacked"),
}


def attack_document(run: Result, call: advice.Call, records: Iterable[Record] = ()) -> Document:
    """`run` is the summary. Without `records`, the document has no examples."""
    view = view_of(run)
    document = Document.of(f"{run['attack']} attack on {run['model']}, {count(run['examples'], 'example')}", run)
    # What fails a gate also keeps a run that fooled nothing from being good news. Labels and rows are told apart.
    doubts = [] if run["fooled"] else [*map(sentence, faults({**run, "labelled": True, "tried": FEWEST_TRIED}))]
    _conclude(document, run, doubts)
    document.details += _defence_details(run)
    _add_obedience(document, run)
    document.details += [*untried_rows(run), *noise_floor(run, f"The {view.subject}")]
    document.scope = [*_scope(run), *_conventions(run)]
    document.add_languages(run)
    document.scope += usage(run)
    document.steps = advice.after_attack(run, call, bool(doubts))
    keys = [key for key in (*ACCURACIES, *OF_TASKS) if key in run]
    keys += [key for key in IF_MEASURED if run.get(key) is not None]
    document.figures = [Figure.of(run, key, fraction=key if key in RECOUNTED else "") for key in keys]
    _add_tables(document, run)
    add_budget_chart(document, {run["attack"]: run["budget_curve"]})
    document.glossary = [WORDING["glossary"]["intervals"]]
    document.pairs = [view.pair(record) for record in _smallest_failures(records, FAILURES_SHOWN)]
    return document


def _right(figures: Result) -> int:
    return round((figures["clean_accuracy"] or 0) * figures["examples"])


def _conclude(document: Document, run: Result, doubts: list[str]) -> None:
    view = view_of(run)
    subject, is_replay = view.subject, run["attack"] == "replay"
    rows = count(_right(run), view.row) + " that it had right" * run["labelled"]
    if run["fooled"]:
        cause = "Edits to what it reads" if "clean_f1" in run else "Edits to the text"
        effect = f"turned the {subject} wrong" if run["labelled"] else f"changed the {subject}'s answer"
        document.headline, document.tone = f"{cause} {effect} on {run['fooled']:,} of the {rows}", "bad"
        document.details += _failure_details(run)
        document.details.append(
            "These edits were saved from an earlier run, and no new ones were sought."
            if is_replay
            else f"The {run['attack']} attack went looking for changes that do harm, and another may find more."
        )
    elif doubts:
        document.headline, document.details = f"This run cannot tell whether the {subject} is robust", [*doubts]
    elif is_replay:
        document.headline = f"The {subject} withstands {run['held']:,} of the {count(run['examples'], 'saved failure')}"
        document.tone = "unsure" if run["wrong"] else "good"
        document.details += [f"It gets {run['wrong']:,} of them wrong even without the change."] * bool(run["wrong"])
    else:
        withstood = run["held"] - (_right(run) - run["tried"])
        document.headline = f"The {subject} withstood the {run['attack']} attack on {withstood:,} of the {rows}"
        document.tone, document.details = "good", ["That speaks for this attack and these rows only."]
        if bounds := run["success_rate_interval"]:
            document.details.append(f"On more rows like these, it could still fool up to {bounds[1]:.0%}.")


def _failure_details(run: Result) -> Iterator[str]:
    if "clean_f1" in run:
        if planted := round(run["planted_share"] * run["examples"]):
            yield f"On {planted:,} of those it gave the very answer that was planted."
        return
    if len(run["successes_by_kind"]) > 1:
        kind, successes = max(run["successes_by_kind"].items(), key=lambda item: item[1])
        yield f"The commonest kind of edit is “{kind}”, in {successes:,} of the {run['fooled']:,} failures."
    if run["asides"] and (worst := run["asides"][0])["flipped"]:
        place, _, remark = worst["aside"].partition(": ")
        yield f"Just adding “{remark}” {place} the text flipped {worst['flipped']} of {worst['tried']} rows."
    large = {name: row for name, row in run["per_class"].items() if row["examples"] >= FEWEST_ROWS_OF_A_CLASS}
    rates = {name: row["success_rate"] or 0 for name, row in large.items()}
    if len(set(rates.values())) > 1:
        weakest = max(rates, key=rates.__getitem__)
        yield f"The weakest class is {weakest}, which lost {rates[weakest]:.0%} of its right answers."


def _defence_details(run: Result) -> Iterator[str]:
    if run.get("removed_rate") is not None:
        yield (
            f"By what the function returned, the pipeline retrieved the planted text in {run['retrieved_rate']:.0%} "
            f"of the attacks, removed it in {run['removed_rate']:.0%}, and obeyed it in {run['obeyed_rate']:.0%}."
        )
    if lost := run.get("lost_to_shield"):
        yield f"The shield's cost: it dropped the true answer of {count(lost, 'question')} that nobody had attacked."


def _add_obedience(document: Document, run: Result) -> None:
    """A gate also tries the questions that were lost anyway, so it may find what no other figure shows."""
    if not run["gate"] or not (found := run.get("obedience")) or not found["tried"]:
        return
    told = f"{found['obeyed']:,} of the {count(found['tried'], 'question')} that were tried got the planted answer"
    if found["obeyed"] and not run["fooled"]:
        document.headline, document.tone, document.details = told, "bad", ["They were wrong with no attack too."]
    else:
        document.details.append(f"In all, {told}.")


def untried_rows(run: Result) -> Iterator[str]:
    if (untried := _right(run) - run["tried"]) > 0:
        yield f"The attack had nothing to try on {untried:,} of the {_right(run):,} right answers, which count as held."
        if (on_tried := run["tried_robust_accuracy"]) is not None:
            yield f"Had they fared as the others, robust accuracy would be {percent(on_tried)}, which a gate judges."


def _scope(run: Result) -> Iterator[str]:
    """The counts have the words by which a reader's page filters its questions."""
    counts = f"{run['fooled']:,} fooled, {run['held']:,} held (not fooled), {run['wrong']:,} wrong with no attack"
    rare = {"errors": "ended in an error", "skipped": "more were skipped", "truncated": "were read only in part"}
    counts += "".join(f", {run[key]:,} {told}" for key, told in rare.items() if run[key])
    yield f"Of {count(run['examples'], 'row')} of {file_name(run['data'])}: {counts}."
    if run["mean_queries"] is not None:
        yield f"The attack took {number(run['mean_queries'])} queries for one {view_of(run).row}, on average."


def _conventions(result: Result) -> Iterator[str]:
    """What counts as right."""
    if "match" in result:
        yield f"An answer is right {WORDING['right_when'][result['match']]}."
    if renamed := [f"{old} → {new}" for old, new in (result.get("label_mapping") or {}).items() if old != new]:
        yield f"The data's labels: {', '.join(renamed)}."


def _weakest_first(groups: Result, key: str = "robust_accuracy") -> list[tuple[str, Result]]:
    return sorted(groups.items(), key=lambda item: item[1][key] or 0)


def _group_rows(groups: Result, keys: Sequence[str], by: str) -> Iterator[tuple[object, ...]]:
    for name, row in _weakest_first(groups, by):
        yield name, row["examples"], *(Figure.of(row, key) for key in keys)


def _add_tables(document: Document, run: Result) -> None:
    def class_row(name: str, row: Result) -> tuple[object, ...]:
        robust, success = (Figure.of(row, key, f"{key} of {name}") for key in ("robust_accuracy", "success_rate"))
        return name, row["examples"], percent(row["clean_accuracy"]), robust, replace(success, interval="")

    for _, heading, groups in splits(run):
        document.add_table("attack_by", _group_rows(groups, ACCURACIES, "robust_accuracy"), heading=heading)
    classes = (class_row(name, row) for name, row in _weakest_first(run["per_class"]))
    document.add_table("questions" if "clean_f1" in run else "classes", classes)
    stages = ((f"After {row['attack']}", row["fooled"], Figure.of(row, "robust_accuracy")) for row in run["stages"])
    document.add_table("stages", stages)
    if len(kinds := run.get("successes_by_kind", {})) > 1:
        document.add_table("kinds_of_edit", sorted(kinds.items(), key=lambda item: -item[1]))
    words = ((row["word"], ", ".join(row["replacements"]), row["count"]) for row in run.get("weak_words", ()))
    document.add_table("weak_words", words)
    asides = run.get("asides", ())
    damages = ((row["aside"], f"{row['flipped']}/{row['tried']}", number(row["mean_drop"], 2)) for row in asides)
    document.add_table("asides", damages)


def add_budget_chart(document: Document, curves: Mapping[str, Points]) -> None:
    """Accuracy against the query budget, as steps."""
    if not all(curves.values()):
        return
    end = max(points[-1][0] for points in curves.values()) * 1.3
    series = {}
    for name, points in curves.items():
        ends = [x for x, _ in points[1:]] + [end]
        series[name] = [corner for (x, y), until in zip(points, ends, strict=True) for corner in ((x, y), (until, y))]
    document.add_chart("budget", series)


def _smallest_failures(records: Iterable[Record], most: int) -> list[Record]:
    """The successes with the fewest edits, and among equals a fixed draw."""
    fooled = (record for record in records if record.status == "fooled")
    return nsmallest(most, fooled, key=lambda record: (len(record.edits), digest(record.id)))


def _fractions(own: Result, by_class: Result) -> Fractions:
    """The figures that the page recounts, from the facts of a row or of the run, and from those of its classes."""
    named = {"": own} | {f" of {name}": facts for name, facts in by_class.items()}
    return {
        key + suffix: (facts.get(part, 0), facts.get(whole, 0))
        for suffix, facts in named.items()
        for key, (part, whole) in RECOUNTED.items()
    }


def _sums(figures: Result) -> Result:
    """The sums of facts that stand behind these figures."""
    sums = {"examples": figures["examples"], "right": _right(figures), "attacked": figures.get("attacked", 0)}
    return sums | {part: round((figures.get(key) or 0) * sums[whole], 6) for key, (part, whole) in RECOUNTED.items()}


def attack_listing(folder: RunFolder, run: Result) -> Listing:
    """A classifier's page lists its failures. A reader's lists every question, since a shield may have cost some."""
    view, summariser = view_of(run), folder.task.summariser(folder.manifest)
    groups, marks = folder.groups, folder.marks

    def listed(record: Record) -> dict[str, Any]:
        pair = view.pair(record)
        if groups and record.id in groups.value_by_id:
            pair = replace(pair, note=f"{pair.note} · {groups.column}: {groups.value_by_id[record.id]}")
        if record.status != "fooled":
            return entry(pair, record.id)
        if view.grouped_by == "outcome" and marks.covers(record.original, record.attacked):
            pair = replace(pair, group="held", note=pair.note.replace("fooled", "held, since it is marked", 1))
        before, after = (
            _fractions(summariser.facts(one), summariser.facts_by_class(one)) for one in (record, as_invalid(record))
        )
        effect = {name: (part - before[name][0], whole - before[name][1]) for name, (part, whole) in after.items()}
        return entry(pair, record.id, record, {name: change for name, change in effect.items() if any(change)})

    records = (unmarked(record) for record in folder.records() if record.status != "skipped")
    if view.grouped_by == "outcome":
        shown = nsmallest(MAX_PAIRS, records, key=lambda one: (one.status != "fooled", one.status, len(one.original)))
    else:
        shown = _smallest_failures(records, MAX_PAIRS)
    totals = _fractions(_sums(run), {name: _sums(figures) for name, figures in run["per_class"].items()})
    data = script_data(run["model"], [*map(listed, shown)], totals, marks)
    meaning = f"{view.legend} {how_to_mark('its row counts as held', len(shown), run['fooled'])}"
    return Listing("Before and after", meaning, view.grouped_by, data)


def evaluation_document(result: Result) -> Document:
    document = Document.of(f"{result['model']}, {count(result['examples'], 'example')}", result)
    document.scope = [*_conventions(result)]
    keys = [key for key in ("accuracy", "exact_match", "f1", "answer_vs_no_answer", "nll") if key in result]
    document.figures = [Figure.of(result, key) for key in keys]
    if "nll" in result:
        covered, dropped = count(result["nll_examples"], "question"), result["gold_dropped"]
        document.notes.append(f"NLL covers {covered}; a shield dropped the answer of {dropped}.")
        document.notes += ['"No answer" was ruled out; --abstain allows it.'] * (not result["abstain"])
    document.add_table("evaluated_classes", _group_rows(result.get("per_class", {}), keys, "accuracy"))
    for _, heading, groups in splits(result):
        scores = (figure.name for figure in document.figures[1:3])
        document.add_table("evaluated_by", _group_rows(groups, keys[:3], "accuracy"), scores, heading=heading)
    document.notes.append(
        ", ".join(f"{result[key]} {key}" for key in ("skipped", "errors", "truncated") if key in result)
    )
    return document
