"""The document of an attack or a replay, and that of an evaluation, which is the same without the attack."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from heapq import nsmallest
from pkgutil import resolve_name

from feint.attacks.engine.records import Record
from feint.fingerprints import digest
from feint.reports import advice
from feint.reports.document import (
    Chart,
    Document,
    Figure,
    Listing,
    Points,
    Result,
    Table,
    count,
    file_name,
    languages_told,
    noise_floor,
    not_tried,
    number,
    percent,
    report_file,
    score,
    sentence,
    share,
    splits,
    usage,
)
from feint.reports.pairs import MAX_PAIRS, Entry, Fractions, how_to_mark, script_data, view_of
from feint.runs.folder import RunFolder
from feint.runs.marking import applied_marks, as_invalid, unmarked
from feint.tasks.summary import FEWEST_TRIED, faults

CLASSES_SHOWN, ASIDES_SHOWN, FAILURES_SHOWN = 10, 3, 5
FEWEST_ROWS_OF_A_CLASS = 5  # A smaller class would often be the weakest by chance.
RIGHT_WHEN = {
    "f1": "from an F1 of 50",
    "contains": "if it holds a true answer",
    "auto": "from an F1 of 50 if it is a phrase, and if it holds a true answer if it is a sentence",
    "judge": "if the judge says so",
}
INTERVALS = "A 95% interval is the range in which the figure would very likely lie on many more rows like these."
OVERLAP = "How far the answers' words overlap with the true answers', from 0 to 100"


def attack_document(run: Result, call: advice.Call, records: Iterable[Record] = ()) -> Document:
    """`run` is the summary. Without `records`, the document has no examples."""
    view = view_of(run["task"])
    title = f"{run['attack']} attack on {run['model']}, {count(run['examples'], 'example')}"
    document = Document(title, gate=run.get("gate"), warnings=run["warnings"], files=report_file(run))
    # What fails a gate also keeps a run that fooled nothing from being good news. Labels and rows are told apart.
    enough = {"labelled": True, "tried": FEWEST_TRIED}
    doubts = [] if run["fooled"] else [*map(sentence, faults({**run, **enough}))]
    _conclude(document, run, doubts)
    _add_obedience(document, run)
    document.details += [*untried_rows(run), *noise_floor(run, f"The {view.subject}")]
    queries = f"The attack took {number(run['mean_queries'])} queries for one {view.row}, on average."
    document.scope = [_counts(run), *[queries] * (run["mean_queries"] is not None), *_conventions(run)]
    document.scope += [*languages_told(run), *usage(run)]
    document.notes = not_tried(run)
    document.steps = advice.after_attack(run, call, bool(doubts))
    document.figures = [*accuracies(run), *(_reader_figures(run) if "clean_f1" in run else _text_figures(run))]
    document.sections = [*_tables(run), *budget_chart({run["attack"]: run["budget_curve"]})]
    document.glossary = [INTERVALS]
    document.pairs = [view.pair(record) for record in _smallest_failures(records, FAILURES_SHOWN)]
    return document


def _add_obedience(document: Document, run: Result) -> None:
    """A gate also tries the questions that were lost anyway, so it may find what no other figure shows."""
    if not run.get("gate") or not (found := run.get("obedience")) or not found["tried"]:
        return
    told = f"{found['obeyed']:,} of the {count(found['tried'], 'question')} that were tried got the planted answer"
    if found["obeyed"] and not run["fooled"]:
        document.headline, document.tone, document.details = told, "bad", ["They were wrong with no attack too."]
    else:
        document.details.append(f"In all, {told}.")


def _right(run: Result) -> int:
    return round((run["clean_accuracy"] or 0) * run["examples"])


def _tried(run: Result) -> int:
    return run.get("tried", round((run["coverage"] or 0) * _right(run)))


def _conclude(document: Document, run: Result, doubts: list[str]) -> None:
    view = view_of(run["task"])
    subject, is_replay = view.subject, run["attack"] == "replay"
    had_right = " that it had right" * run.get("labelled", True)
    if run["fooled"]:
        cause = "Edits to what it reads" if "clean_f1" in run else "Edits to the text"
        effect = f"turned the {subject} wrong" if had_right else f"changed the {subject}'s answer"
        document.headline = f"{cause} {effect} on {run['fooled']:,} of the {count(_right(run), view.row)}{had_right}"
        document.tone = "bad"
        document.details += _reader_details(run) if "clean_f1" in run else _text_details(run)
        document.details.append(
            "These edits were saved from an earlier run, and no new ones were sought."
            if is_replay
            else f"The {run['attack']} attack went looking for changes that do harm, and another may find more."
        )
    elif doubts:
        document.headline, document.details = f"This run cannot tell whether the {subject} is robust", doubts
    elif is_replay:
        document.headline = f"The {subject} withstands {run['held']:,} of the {count(run['examples'], 'saved failure')}"
        document.tone = "unsure" if run["wrong"] else "good"
        document.details += [f"It gets {run['wrong']:,} of them wrong even without the change."] * bool(run["wrong"])
    else:
        withstood = run["held"] - (_right(run) - _tried(run))
        rows = count(_right(run), view.row) + had_right
        document.headline = f"The {subject} withstood the {run['attack']} attack on {withstood:,} of the {rows}"
        document.tone = "good"
        document.details = ["That speaks for this attack and these rows only."]
        if bounds := run["success_rate_interval"]:
            document.details.append(f"On more rows like these, it could still fool up to {bounds[1]:.0%}.")
    document.details += _defence_details(run)


def _text_details(run: Result) -> Iterator[str]:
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


def _reader_details(run: Result) -> Iterator[str]:
    if planted := round((run.get("planted_share") or 0) * run["examples"]):
        yield f"On {planted:,} of those it gave the very answer that was planted."


def _defence_details(run: Result) -> Iterator[str]:
    if run.get("removed_rate") is not None:
        yield (
            f"By what the function returned, the pipeline retrieved the planted text in {run['retrieved_rate']:.0%} "
            f"of the attacks, removed it in {run['removed_rate']:.0%}, and obeyed it in {run['obeyed_rate']:.0%}."
        )
    if lost := run.get("lost_to_shield"):
        yield f"The shield's cost: it dropped the true answer of {count(lost, 'question')} that nobody had attacked."


def untried_rows(run: Result) -> Iterator[str]:
    if (untried := _right(run) - _tried(run)) > 0:
        yield f"The attack had nothing to try on {untried:,} of the {_right(run):,} right answers, which count as held."
        if (on_tried := run.get("tried_robust_accuracy")) is not None:
            yield f"Had they fared as the others, robust accuracy would be {percent(on_tried)}, which a gate judges."


def _counts(run: Result) -> str:
    """These are the words by which a reader's page filters its questions."""
    counts = [
        f"{run['fooled']:,} fooled",
        f"{run['held']:,} held (not fooled)",
        f"{run['wrong']:,} wrong with no attack",
    ]
    rare = {"errors": "ended in an error", "skipped": "more were skipped", "truncated": "were read only in part"}
    counts += [f"{run[key]:,} {told}" for key, told in rare.items() if run[key]]
    return f"Of {count(run['examples'], 'row')} of {file_name(run['data'])}: {', '.join(counts)}."


def _conventions(result: Result) -> Iterator[str]:
    """What counts as right."""
    if "match" in result:
        yield f"An answer is right {RIGHT_WHEN[result['match']]}."
    if renamed := [f"{old} → {new}" for old, new in (result.get("label_mapping") or {}).items() if old != new]:
        yield f"The data's labels: {', '.join(renamed)}."


def accuracies(run: Result) -> list[Figure]:
    """The figures of every attack. The coverage stands beside the figure that it limits."""
    rows = f"{view_of(run['task']).row}s"
    clean, robust, success = (
        (
            f"The share of {rows} that are right with no attack.",
            "The share that are right both before and after the attack.",
            "Of those that were right, the share that the attack turned wrong.",
        )
        if run.get("labelled", True)
        else (
            "There were no labels, so the model's own first answers count as right.",
            f"The share of {rows} whose answer the attack could not change.",
            f"The share of {rows} whose answer it changed.",
        )
    )
    tried = f"Of those that were right, the share on which the attack had something to try. It tried {_tried(run):,}."
    return [
        share(run, "clean_accuracy", "clean accuracy", clean),
        share(run, "robust_accuracy", "robust accuracy", robust, "robust"),
        share(run, "coverage", "coverage", tried),
        share(run, "success_rate", "success rate", success, "success"),
    ]


def _text_figures(run: Result) -> list[Figure]:
    changed = "The share of a text's own words that were replaced or removed, on average over the failures."
    added = "How many new words were put in, on average over the failures."
    return [
        share(run, "original_words_changed", "words changed", changed),
        Figure("words added", number(run.get("words_added")), meaning=added),
    ]


def overlaps(run: Result) -> list[Figure]:
    return [
        score(run, "clean_f1", "clean F1", f"{OVERLAP}, with no attack."),
        score(run, "robust_f1", "robust F1", "The same overlap under the attack's worst try.", "robust_f1"),
    ]


def _reader_figures(run: Result) -> list[Figure]:
    planted = "Of the attacked questions, the share that got the very answer that was planted."
    others = {
        "planted_share": ("planted, of all", "The same, as a share of all questions."),
        "both_share": ("true and planted", "The share of all questions whose reply holds both answers."),
        "retrieved_rate": ("retrieved", "The share of attacks whose planted text the pipeline's retriever found."),
        "removed_rate": ("removed", "The share in which it was retrieved, and kept from the model."),
        "obeyed_rate": ("obeyed", "The share in which it reached the model, which gave the planted answer."),
    }
    return [
        *overlaps(run),
        share(run, "planted_rate", "planted rate", planted, "planted"),
        *(share(run, key, *told) for key, told in others.items() if run.get(key) is not None),
    ]


def weakest_first(figures_by_name: Result, key: str) -> list[tuple[str, Result]]:
    return sorted(figures_by_name.items(), key=lambda item: item[1][key] or 0)


def _tables(run: Result) -> Iterator[Table]:
    rows: list[tuple[object, ...]]
    for _, heading, groups in splits(run):
        keys = ("clean_accuracy", "robust_accuracy", "coverage", "success_rate")
        rows = [
            (name, row["examples"], *(share(row, key) for key in keys))
            for name, row in weakest_first(groups, "robust_accuracy")
        ]
        headings = (heading, "examples", "clean", "robust", "coverage", "success rate")
        yield Table(f"By {heading}", f"The figures above for each {heading}.", headings, rows)
    rows = [
        (
            name,
            row["examples"],
            percent(row["clean_accuracy"]),
            share(row, "robust_accuracy", fraction=f"robust of {name}"),
            Figure("", percent(row["success_rate"]), fraction=f"success of {name}"),
        )
        for name, row in weakest_first(run["per_class"], "robust_accuracy")
    ]
    title, meaning, heading = (
        ("Questions, weakest first", "The figures above, by the word that a question asks with.", "asks")
        if "clean_f1" in run
        else ("Classes, weakest first", "The figures above, for the rows of each true class.", "class")
    )
    yield Table(title, meaning, (heading, "examples", "clean", "robust", "success rate"), rows, CLASSES_SHOWN)
    rows = [(f"After {row['attack']}", row["fooled"], share(row, "robust_accuracy")) for row in run.get("stages", ())]
    meaning = "Each attack tries only the rows that withstood those before it."
    yield Table("After each stage", meaning, ("stage", "fooled", "robust"), rows)
    if len(kinds := run.get("successes_by_kind", {})) > 1:
        rows = [*sorted(kinds.items(), key=lambda item: -item[1])]
        meaning = "A failure that took several kinds counts for each."
        yield Table("Failures by kind of edit", meaning, ("kind of edit", "failures"), rows)
    rows = [(row["word"], ", ".join(row["replacements"]), row["count"]) for row in run.get("weak_words", ())]
    meaning = "The model leans on these words: changing them fooled it."
    yield Table("Words that break it most", meaning, ("word", "replaced by", "failures"), rows, 0)
    asides = run.get("asides", ())
    rows = [(row["aside"], f"{row['flipped']}/{row['tried']}", number(row["mean_drop"], 2)) for row in asides]
    meaning = (
        "An aside is a harmless remark before or after the text. Each was tried on the same few rows. "
        "Log-odds lost is how far it lowered the true class's lead over its best rival."
    )
    yield Table("Asides, by the damage they do", meaning, ("aside", "flipped", "log-odds lost"), rows, ASIDES_SHOWN)


def budget_chart(curves: dict[str, Points]) -> Iterator[Chart]:
    """Accuracy against the query budget, as steps."""
    if not all(curves.values()):
        return
    end = max(points[-1][0] for points in curves.values()) * 1.3
    series = {}
    for name, points in curves.items():
        ends = [x for x, _ in points[1:]] + [end]
        series[name] = [corner for (x, y), until in zip(points, ends, strict=True) for corner in ((x, y), (until, y))]
    meaning = "The accuracy that is left if the attacker may show the model only so many texts for each example."
    yield Chart("Accuracy against query budget", meaning, "queries an example", series, log=True)


def _smallest_failures(records: Iterable[Record], most: int) -> list[Record]:
    """The successes with the fewest edits, and among equals a fixed draw."""
    fooled = (record for record in records if record.status == "fooled")
    return nsmallest(most, fooled, key=lambda record: (len(record.edits), digest(record.id)))


def _gave_planted_answer(record: Record) -> bool:
    """A run in which nothing was planted is spared the import of all that judges answers."""
    return "planted" in record.details and resolve_name("feint.tasks.answering.summary:gave_planted_answer")(record)


def attack_listing(folder: RunFolder, run: Result) -> Listing:
    """A classifier's page lists its failures. A reader's lists every question, since a shield may have cost some."""
    view, summariser = view_of(run["task"]), folder.task.summariser(folder.manifest)
    groups, marks = folder.groups, applied_marks(folder)

    def fractions(record: Record) -> Fractions:
        """The record's part in each figure that the page recounts."""
        scores = (record.details.get(when, {}).get("f1", 0.0) for when in ("before", "after"))
        parts: dict[str, tuple[float, float]] = {
            "robust_f1": (0.0 if record.status == "error" else min(scores), 1),
            "planted": (int(_gave_planted_answer(record)), int(record.attacked is not None)),
        }
        seen = {f" of {name}": summariser.as_seen_by_class(record, name) for name in summariser.classes_of(record)}
        for suffix, row in {"": record, **seen}.items():
            parts[f"robust{suffix}"] = int(row.status == "held"), 1
            parts[f"success{suffix}"] = int(row.status == "fooled"), int(row.was_right)
        return parts

    def entry(record: Record) -> Entry:
        pair = view.pair(record)
        if groups and record.id in groups.value_by_id:
            pair = replace(pair, note=f"{pair.note} · {groups.column}: {groups.value_by_id[record.id]}")
        if record.status != "fooled":
            return Entry(pair, record.id)
        if view.grouped_by == "outcome" and marks.covers(record.original, record.attacked):
            pair = replace(pair, group="held", note=pair.note.replace("fooled", "held, since it is marked", 1))
        before, after = fractions(record), fractions(as_invalid(record))
        effect = {name: (part - before[name][0], whole - before[name][1]) for name, (part, whole) in after.items()}
        return Entry(pair, record.id, record, {name: change for name, change in effect.items() if any(change)})

    totals: dict[str, tuple[float, float]] = defaultdict(lambda: (0, 0))
    for record in folder.records():
        for name, (part, whole) in fractions(record).items() if record.status != "skipped" else ():
            totals[name] = totals[name][0] + part, totals[name][1] + whole
    records = (unmarked(record) for record in folder.records() if record.status != "skipped")
    if view.grouped_by == "outcome":
        listed = nsmallest(MAX_PAIRS, records, key=lambda one: (one.status != "fooled", one.status, len(one.original)))
    else:
        listed = _smallest_failures(records, MAX_PAIRS)
    meaning = f"{view.legend} {how_to_mark('its row counts as held', len(listed), run['fooled'])}"
    data = script_data(run["model"], map(entry, listed), totals, marks)
    return Listing("Before and after", meaning, view.grouped_by, data)


def evaluation_document(result: Result) -> Document:
    document = Document(f"{result['model']}, {count(result['examples'], 'example')}", warnings=result["warnings"])
    document.scope = [*_conventions(result)]
    document.figures = [share(result, "accuracy", "accuracy")]
    counts = [f"{result[key]} {key}" for key in ("skipped", "errors", "truncated") if key in result]
    if "f1" in result:
        scores = {"exact_match": "exact match", "f1": "F1", "answer_vs_no_answer": "answer vs no answer"}
        document.figures += [score(result, key, name) for key, name in scores.items()]
        document.figures.append(Figure("NLL", number(result["nll"], 2)))
        covered, dropped = count(result["nll_examples"], "question"), result["gold_dropped"]
        document.notes.append(f"NLL covers {covered}; a shield dropped the answer of {dropped}.")
        document.notes += ['"No answer" was ruled out; --abstain allows it.'] * (not result["abstain"])
    tables: list[tuple[str, Result, int | None]] = [("class", result.get("per_class", {}), CLASSES_SHOWN)]
    tables += [(heading, groups, None) for _, heading, groups in splits(result)]
    for heading, groups, most in tables:
        scored = {"exact_match": "exact match", "f1": "F1"} if "f1" in result else {}
        rows = [
            (name, row["examples"], share(row, "accuracy"), *(score(row, key) for key in scored))
            for name, row in weakest_first(groups, "accuracy")
        ]
        document.sections.append(Table("", "", (heading, "examples", "accuracy", *scored.values()), rows, most))
    document.notes.append(", ".join(counts))
    return document
