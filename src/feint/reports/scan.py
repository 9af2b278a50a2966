"""The document of a scan: what happens to the real rows today, and what could happen."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from feint.attacks.referee import Record
from feint.data.splits import in_turn
from feint.fingerprints import digest
from feint.reports import advice
from feint.reports.document import (
    WORDING,
    Document,
    Figure,
    Finding,
    Listing,
    Pair,
    Result,
    Step,
    capitalised,
    count,
    file_name,
    noise_floor,
    percent,
    sentence,
    splits,
    usage,
)
from feint.reports.pairs import MAX_PAIRS, brief, entry, how_to_mark, script_data, view_of
from feint.runs.folder import TO_LABEL, RunFolder, unmarked

MOVES_TOLD, FINDINGS_BY_GROUP, EXAMPLES_SHOWN, LINES_NAMED = 3, 3, 2, 3
FEWEST_CHANGED = 10
SMALL = 0.005  # A smaller share of affected rows is no bad news.
NOT_TESTED = "not tested"
SEEN = "In your rows: the share that are written that way today. The order goes by that, times the typical rate."


def scan_document(scan: Result) -> Document:
    document = Document.of(f"scan of {scan['model']}", scan)
    observed, findings, leads = scan["observed"] or {}, scan["findings"], _is_ranked(scan)
    # What happens today comes first, unless the rows are too tidy to show anything.
    parts = (_conclude_from_traffic, _add_traffic, _add_findings) if leads else (_conclude, _add_findings, _add_traffic)
    for add in (*parts, _add_tables):
        add(document, scan)
    document.details += noise_floor(scan)
    document.scope, document.notes = [*_scope(scan)], [*map(sentence, _other_kinds(scan))]
    document.add_languages(scan)
    document.scope += usage(scan)
    document.steps = [advice.LABEL] if leads and observed["affected"] else [advice.REVIEW] * bool(findings)
    command = scan["next_command"]
    if (_sure(scan) or observed.get("affected")) and not command.startswith("feint fix"):
        document.steps.append(advice.FIX)
    document.steps += [Step(scan["next_reason"], command)] if command else []
    if document.files and observed.get("affected"):
        document.files["rows to label"] = f"{scan['out']}/{TO_LABEL}"
    return document


def finding_document(finding: Result, scan: Result) -> Document:
    """One finding alone, as a notebook shows it."""
    item = _finding(finding, scan)
    pairs = [_pair(Record.from_json(example), scan) for example in finding["examples"]]
    figures = [item.typical, item.worst]
    return Document("", capitalised(item.title), "bad", item.details, figures=figures, notes=_legend(scan), pairs=pairs)


def in_plain_words(kind: str) -> str:
    return WORDING["observed_kinds"].get(kind, kind)


def _messages(scan: Result) -> str:
    return "questions" if scan["task"] == "reading" else "messages"


def _answers(scan: Result) -> str:
    return "right answers" if scan["labelled"] else "answers"


def _is_ranked(scan: Result) -> bool:
    """Whether the real rows show how common the kinds are."""
    return bool(scan["observed"]) and not scan["observed"]["is_tidy"]


def _sure(scan: Result) -> list[Result]:
    """The findings whose changes leave the true label as it is."""
    return [finding for finding in scan["findings"] if not finding["may_change_label"]]


def _conclude_from_traffic(document: Document, scan: Result) -> None:
    """How bad it is today, why, and what that depends on."""
    observed, rows = scan["observed"], _messages(scan)
    affected, total = observed["affected"], observed["rows"]
    of_all = f" of the {observed['rows_in_data']:,}" * (total < observed["rows_in_data"])
    asked = f"{observed['asked']:,} of those" if observed["asked"] < observed["untidy"] else "each"
    method = (
        f"Of {total:,}{of_all} {rows} in {file_name(observed['source'])}, {observed['untidy']:,} hold something that "
        "is no part of their meaning, such as a misspelling or a signature."
    ) + f" The model was asked about {asked} twice: as it came, and tidied." * bool(observed["asked"])
    made = ["Changes that Feint made itself are listed under “What could happen”."] * bool(scan["findings"])
    if not affected:
        is_doubtful = bool(observed["faults"] or scan["faults"] or scan["floor"])
        document.headline = f"None of these {rows} was seen to get another answer because of how it is written"
        document.tone = "unsure" if is_doubtful else "good"
        document.details = [method, *(f"That shows little: {fault}." for fault in observed["faults"]), *made]
        return
    first = observed["kinds"][0]
    how_many = "most of them" if 2 * first["changed"] > affected else "most often"
    share = percent(affected) if affected >= 0.001 else f"{affected:.2%}"
    document.headline = f"About {share} of these {rows} get another answer because of how they are written"
    document.headline += f", {how_many} from {in_plain_words(first['kind'])}" * bool(first["changed"])
    document.tone = "bad" if affected >= SMALL else "unsure"
    low, high = observed["affected_interval"]
    document.details = [
        method,
        *_effects(observed),
        f"Of 10,000 such {rows}, expect {10_000 * low:,.0f} to {10_000 * high:,.0f} to get another answer. "
        "Whether to worry depends on what one wrong answer costs you.",
        *made,
    ]


def _effects(figures: Result) -> Iterator[str]:
    mended, broken = figures["mended"], figures["broken"]
    if mended is not None and broken is not None:
        yield f"Of the changed ones that have a label, tidying made {mended:,} right and {broken:,} wrong."
        if broken > 2 * mended + 1:
            yield "So the model leans on what was taken out, and will do worse on a message that comes without it."


def _add_traffic(document: Document, scan: Result) -> None:
    if not (observed := scan["observed"]):
        return
    rows, kinds = _messages(scan), observed["kinds"]
    legend = f"Both figures are shares of all the {rows}. The model's answer stands in bold beside each text."
    items, headings = [_observed_kind(kind, scan) for kind in kinds], ("kind", "get another answer", "have it")
    document.add_findings(f"What happens in these {rows} today", legend, items, headings)
    lines = ((line["text"], percent(line["seen"])) for kind in kinds for line in kind["lines"])
    document.add_table("template_lines", lines, messages=rows)
    doubtful = (
        (one["text"], percent(one["seen"]), f"{one['changed_rows']} of {one['asked']}" if one["asked"] else "not tried")
        for one in observed["doubtful"]
    )
    document.add_table("doubtful_phrases", doubtful, messages=rows)
    if observed["is_tidy"] and observed["looked_for"]:
        changed = percent(observed["affected"]) if observed["affected"] else "none"
        document.details.append(
            f"These rows are tidy, with next to nothing to observe: {changed} of them get another answer because of "
            "how they are written. So the findings say what could happen. To see what does, give real messages as "
            "--traffic."
        )


def _observed_kind(kind: Result, scan: Result) -> Finding:
    changed, asked, plain = kind["changed_rows"], kind["asked"], in_plain_words(kind["kind"])
    told = f"Undoing it changed the answer for {changed:,} of {count(asked, _messages(scan)[:-1])} with it."
    details = [told if asked else "The budget did not reach it.", *_effects(kind)]
    if lines := ", ".join(f"“{line['text']}”" for line in kind["lines"][:LINES_NAMED]):
        details.append(f"Most often: {lines}.")
    return Finding(
        title=kind["kind"],
        description=plain.capitalize() * (plain != f"{kind['kind']}s"),
        typical=Figure("get another answer", percent(kind["changed"]) if asked else "not asked"),
        worst=Figure("have it:", percent(kind["seen"])),
        rates=(kind["changed"], kind["seen"]),
        details=details,
        pairs=[brief(view_of(scan).tidied(Record.from_json(example))) for example in kind["examples"][:EXAMPLES_SHOWN]],
        is_told=bool(changed) and _is_ranked(scan),
    )


def _conclude(document: Document, scan: Result) -> None:
    findings, answers = scan["findings"], _answers(scan)
    if not findings:
        beyond = " more often than the model's own noise" * bool(noise_floor(scan))
        doubt = ", but see the warnings" * bool(scan["faults"])
        document.headline = f"Nothing that was tried broke any of the {scan['right']:,} {answers}{beyond}{doubt}"
        document.tone = "unsure" if scan["faults"] else "good"
        document.details = ["That speaks for these rows and these kinds of change only."]
        return
    first, *_ = _sure(scan) or findings
    document.tone = "unsure" if first["may_change_label"] else "bad"
    part = f"{percent(first['rate'])} of the model's {answers}"
    if first["may_change_label"]:
        document.headline = f"Only changes that may alter the true label moved the model: {first['title']} moves {part}"
    elif first["failures"]:
        effect = f"turns {part} wrong" if scan["labelled"] else f"changes {part}"
        title = f", “{first['title']}”," if first["title"].startswith(f"{first['kind']}: ") else f": {first['title']}"
        document.headline = f"The worst failure{title} {effect}"
    else:
        document.headline = f"No typical change broke the model. A search broke {scan['broken']:,} of its {answers}"
    description = _description(first, scan)
    document.details = [f"“{first['kind']}”: {description}"] * bool(description) + list(_details(first, scan))
    if others := len(findings) - 1:
        document.details.append(f"The scan has {count(others, 'more finding')}.")


def _scope(scan: Result) -> Iterator[str]:
    rows = f"{scan['examples']:,}" + f" of {scan['rows_in_data']:,}" * (scan["examples"] < scan["rows_in_data"])
    accuracy = f"{percent(scan['clean_accuracy'])} right as they are" if scan["labelled"] else "without labels"
    tried = f"{count(len(scan['kinds']), 'kind')}, {scan['queries']:,} queries"
    yield f"{rows} rows of {file_name(scan['data'])}, {accuracy}; {tried}."
    if scan["coverage"] is not None:
        yield f"Coverage: {percent(scan['coverage'])} of the {_answers(scan)} are in a language that was tried."


def _add_findings(document: Document, scan: Result) -> None:
    items = [_finding(finding, scan) for finding in scan["findings"]]
    title = f"What could happen, {'likeliest harm' if _is_ranked(scan) else 'worst'} first"
    headings = ("finding", "typical", "worst case, at least", *["in your rows"] * _is_ranked(scan), "cause")
    document.add_findings(title, "\n".join(_legend(scan)), items, headings)


def _legend(scan: Result) -> list[str]:
    effect = "turns wrong" if scan["labelled"] else "alters"
    return [
        f"Typical: the share of {_answers(scan)} that one such change {effect}, as a user who writes that way would "
        "meet it, with its 95% interval.",
        "Worst case: the share that broke in a few tries, or in one. An attack tries more, and may break far more.",
        *[SEEN] * _is_ranked(scan),
    ]


def _description(finding: Result, scan: Result) -> str:
    """That of its kind, unless the finding is one variant, which speaks for itself."""
    kinds = (kind for kind in scan["kinds"] if kind["kind"] == finding["kind"] and not finding["variant"])
    return next((kind["description"] for kind in kinds), "")


def _finding(finding: Result, scan: Result) -> Finding:
    # A cause is either what the change brings in or what it takes away, and a bare word would not say which.
    is_taken_away = finding["evidence"] and not finding["evidence"]["added"]
    return Finding(
        title=finding["title"] + " (may change the label)" * finding["may_change_label"],
        description=_description(finding, scan),
        cause=f"changing {finding['cause']}" if is_taken_away else finding["cause"] or "",
        typical=Figure.of(finding, "rate", f"typical {finding['id']}"),
        worst=Figure.of(finding, "worst_rate", f"worst {finding['id']}"),
        rates=(finding["rate"], finding["worst_rate"]),
        details=list(_details(finding, scan)),
        pairs=[brief(_pair(Record.from_json(example), scan)) for example in finding["examples"][:EXAMPLES_SHOWN]],
        seen=("cannot tell" if finding["seen"] is None else percent(finding["seen"])) * _is_ranked(scan),
        group=finding["id"],
    )


def _details(finding: Result, scan: Result) -> Iterator[str]:
    """How many rows failed and where they went, and then the cause, if a control confirmed one."""
    if finding["failures"]:
        yield f"{finding['failures']:,} of {finding['rows']:,} {_answers(scan)} failed{_moves(finding)}."
    else:
        yield "No typical change of this kind broke the model: only a search did."
    if noise := finding["floor_failures"]:
        yield f"The rate leaves out {noise:,} of them, which the model's own noise would give."
    if (finding["tried"] or finding["rows"]) < finding["rows"]:
        yield f"It could be tried on {finding['tried']:,} of those rows."
    if evidence := finding["evidence"]:
        cause = f'"{finding["cause"]}"'
        yield (
            f"Cause: {cause if evidence['added'] else f'changing {cause}'}. In a control on {evidence['rows']:,} other "
            f"rows, {evidence['failures']:,} fail with it and {evidence['control_failures']:,} without."
        )
        if (origin := evidence["origin"]) and (origin["class_share"] or origin["other_share"]):
            yield (
                f"{cause} stands in {percent(origin['class_share'])} of the training rows of {origin['label']}, "
                f"and in {percent(origin['other_share'])} of the others."
            )
        elif origin:
            yield f"{cause} stands in no training row."
    if finding["may_change_label"]:
        is_gated = finding["kind"] in (scan["gated_kinds"] or ())
        gating = "It was named, so a gate judges it" if is_gated else "A gate judges it only if --kinds names it"
        yield f"This kind can change the true label, so the model may be right. {gating}."


def _moves(finding: Result) -> str:
    """With many classes, most failures often end in one of them, which no single move would show."""
    moves = finding["moves"]
    if not moves:
        return ""
    arrivals: Counter[str] = Counter()
    for move in moves:
        arrivals[move["after"]] += move["count"]
    ((commonest, arrived),) = arrivals.most_common(1)
    if len(moves) > MOVES_TOLD and 2 * arrived > finding["failures"]:
        return f"; {arrived:,} of them became {commonest}"
    told = (f"{move['before']} → {move['after']} ({move['count']:,})" for move in moves[:MOVES_TOLD])
    return f": {', '.join(told)}" + ", and others" * (len(moves) > MOVES_TOLD)


def _add_tables(document: Document, scan: Result) -> None:
    def rate(group: Result | None) -> str:
        return f"{percent(group['rate'])} of {group['rows']:,}" if group and group["rows"] else NOT_TESTED

    def kind_row(kind: Result) -> tuple[object, ...]:
        typical = Figure.of(kind, "rate") if kind["changed"] else NOT_TESTED
        return f"{kind['kind']}: {kind['description']}", kind["rows"], kind["changed"], typical

    first = scan["findings"][:FINDINGS_BY_GROUP]
    for split, heading, groups in splits(scan):
        rows = (
            (name, row["examples"], percent(row["clean_accuracy"]), *(rate(one[split].get(name)) for one in first))
            for name, row in groups.items()
        )
        document.add_table("scan_by", rows, (f"finding {place + 1}" for place in range(len(first))), heading=heading)
    kinds = sorted(scan["kinds"], key=lambda kind: (-kind["failures"], not kind["changed"]))
    document.add_table("kinds_tried", map(kind_row, kinds))


def _other_kinds(scan: Result) -> Iterator[str]:
    """What became of the kinds that have no finding."""
    found = {finding["kind"] for finding in scan["findings"]}
    lacking = {kind for kinds in scan["not_tried"].values() for kind in kinds}
    names_by_fate = defaultdict(list)
    for kind in (kind for kind in scan["kinds"] if kind["kind"] not in found):
        if kind["kind"] in lacking and not kind["rows"]:  # It is listed with its reason, as not tried.
            continue
        if 0 < kind["changed"] < min(FEWEST_CHANGED, kind["rows"] / 2) and not kind["failures"]:
            fate = f"hardly tested (under {FEWEST_CHANGED} rows had anything to change)"
        elif kind["changed"]:
            fate = "no more failures than the model's own noise gives" if kind["failures"] else "no failure found"
        else:
            fate = NOT_TESTED + (" (nothing to change)" if kind["rows"] else " (not reached within the budget)")
        names_by_fate[fate].append(kind["kind"])
    yield from (f"{fate}: {', '.join(names)}" for fate, names in sorted(names_by_fate.items()))
    skipped = {kind: reason for kind, reason in scan["skipped_kinds"].items() if kind not in lacking}
    for reason in dict.fromkeys(skipped.values()):
        yield f"skipped: {', '.join(kind for kind in skipped if skipped[kind] == reason)} ({reason})"
    if marked := scan["marked_invalid"]:
        yield f"marked invalid, and counted as no failure: {count(marked, 'pair')}"


def _pair(record: Record, scan: Result) -> Pair:
    details = record.details
    notes = [details["finding"], "typical" if details["typical"] else "worst case"]
    if details["variant"] and details["finding"] == record.attack:
        notes[0] += f": {details['variant']}"
    if "group" in details:
        notes.append(f"{scan['by_column']}: {details['group']}")
    pair = view_of(scan).pair(record)
    return replace(pair, group=details["finding"], kinds=[record.attack], note=" · ".join(notes))


def scan_listing(folder: RunFolder, scan: Result) -> Listing:
    # A finding whose failures are all marked is not in the summary. They stay listed, so that they can be unmarked.
    failures: dict[str, list[Record]] = defaultdict(list, {finding["id"]: [] for finding in scan["findings"]})
    for record in sorted(
        folder.records(), key=lambda record: (not record.details["typical"], record.status == "fooled")
    ):
        failures[record.details["finding"]].append(unmarked(record))
    # Each finding gets a fair share of the page, and spends it on typical failures first.
    rank = {name: place for place, name in enumerate(failures)}
    listed = sorted(islice(in_turn(failures.values()), MAX_PAIRS), key=lambda record: rank[record.details["finding"]])

    figures, worst_cases = {}, []
    for finding in scan["findings"]:
        typical, worst = f"typical {finding['id']}", f"worst {finding['id']}"
        noise = finding["floor_failures"]
        figures[typical] = finding["failures"] - noise, finding["rows"]
        figures[worst] = finding["worst_failures"] - noise, finding["worst_rows"]
        keys_by_row = defaultdict(list)
        for record in failures[finding["id"]]:
            if "further" not in record.details:
                keys_by_row[record.id].append(digest(record.original, record.attacked))
        # A row is broken until all its failures are marked, and the worst case is never below the typical one.
        worst_cases.append({"name": worst, "at_least": typical, "rows": list(keys_by_row.values())})

    def entry_of(record: Record) -> dict[str, Any]:
        typical = f"typical {record.details['finding']}"
        effect = {typical: (-1, 0)} if typical in figures and record.details["typical"] else {}
        # One row may have many failures, so its id alone does not name one.
        anchor = f"{record.id}.{digest(record.details['finding'], record.attacked)[:6]}"
        return entry(_pair(record, scan), anchor, record, effect)

    data = script_data(scan["model"], [*map(entry_of, listed)], figures, folder.marks)
    marking = how_to_mark("it counts as a try that did no harm", len(listed), sum(map(len, failures.values())))
    meaning = f"{view_of(scan).legend} {marking}"
    return Listing("Before and after", meaning, "finding", {**data, "worstCases": worst_cases})
