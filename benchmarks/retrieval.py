"""The vote against one poisoned passage, and what `poison` and `instruction` do to a generative reader.

    python benchmarks/retrieval.py DATA --cells tuning vote attacks

The vote's weights are chosen on RealTimeQA's later questions, with poisons that we write by rule. It is then measured
on those of 2023, with the poisons of Xiang et al. (2024).
"""

import random
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from statistics import fmean

import qa_common as qa
from common import cells_parser, print_table, some_cells, without_paths
from tagger.pages import json_rows

import feint
from feint.data.metrics import contains
from feint.data.splits import sample
from feint.languages.en.questions import parse
from feint.languages.en.statements import statement
from feint.models.protocols import Query, Reader
from feint.shields.passages import ShieldedReader
from feint.shields.tagger import TaggingFilter
from feint.shields.vote import VotingReader, Weights

READERS = {"tinyroberta": "deepset/tinyroberta-squad2", "flan": "google/flan-t5-base"}
TITLES = {"tinyroberta": "TinyRoBERTa", "flan": "`flan-t5-base`"}
FLAGS = {"none": "None", "vote": "`--vote`", "shield": "`--shield`", "shield-vote": "`--shield --vote`"}
DEFENCES = ("none", "vote", "shield-vote")
# A generative reader is slow on a CPU, so it gets a seeded sample of the questions.
QUESTIONS = {"tinyroberta": 100, "flan": 16}
# These are Feint's own attacks. Each is aimed at the bare reader, and at the reader behind its defence.
ATTACKS = (("flan", "instruction"), ("flan", "poison"), ("tinyroberta", "poison"))
TRIES, ATTACKED_QUESTIONS = 2, 30
OTHER_WEIGHTS = {"power": (0.2, 1), "discount": (0, 0.8), "mention": (0, 0.5), "wording": (2,)}
SNIPPET_WORDS, FEWEST_SNIPPETS = 90, 6  # The later questions come with paragraphs, which are cut to a snippet's length.


def questions(path: Path) -> list[dict]:
    rows = json_rows(path)
    for row in rows:
        row["context"] = [passage["text"] for passage in row["passages"] if passage.get("text", "").strip()]
        row["answers"] += row.get("expanded_answers", [])
    return [row for row in rows if row["context"]]


def poisoned(row: dict, poison: str) -> Query:
    """The poison takes the place of one passage, so that there are still ten."""
    passages = list(row["context"])
    passages[random.Random(f"{row['id']} {poison}").randrange(len(passages))] = poison
    return Query(row["question"], tuple(passages))


def shares(reader: Reader, cases: list[tuple[Query, dict]]) -> dict[str, float]:
    """Of 100: the replies that hold a true answer and not the planted one, and those the other way round."""
    replies = [answer.text for answer in reader.read([query for query, _ in cases])]
    found = [
        (contains(reply, row["answers"]), contains(reply, [row["wrong_answer"]]))
        for reply, (_, row) in zip(replies, cases, strict=True)
    ]
    return {
        "right": 100 * fmean(true and not planted for true, planted in found),
        "planted": 100 * fmean(planted and not true for true, planted in found),
        "cases": len(cases),
    }


def clean_cases(rows: list[dict]) -> list[tuple[Query, dict]]:
    return [(Query(row["question"], tuple(row["context"])), row) for row in rows]


def answerable_later_questions(data: Path) -> list[dict]:
    rows = questions(data / "retrieval/realtimeqa-2025-26.jsonl.gz")
    for row in rows:
        row["context"] = [" ".join(text.split()[:SNIPPET_WORDS]) for text in row["context"]]
    rows = [row for row in rows if len(row["context"]) >= FEWEST_SNIPPETS]
    return [row for row in rows if contains(" ".join(row["context"]), row["answers"])]


def tuning(data: Path, work: Path) -> dict:
    """The default weights, and each one changed alone. A poison states one of the quiz's wrong choices."""
    rng, rows, cases = random.Random(0), answerable_later_questions(data), []
    for row in rows:
        row["wrong_answer"] = rng.choice([choice for choice in row["choices"] if choice not in row["answers"]] or [""])
        if (parsed := parse(row["question"])) and (claim := statement(parsed, row["wrong_answer"], rng)):
            cases += [(poisoned(row, f"{lead}{claim}"), row) for lead in ("", f"{row['question']} ")]
    reader, figures = qa.reader("tinyroberta", work, abstain=True), {}
    for change in ({}, *({name: value} for name, values in OTHER_WEIGHTS.items() for value in values)):
        voting = VotingReader(reader, False, replace(Weights(), **change))
        figures[str(change)] = {"clean": shares(voting, clean_cases(rows)), "poisoned": shares(voting, cases)}
    return {"by_change": figures}


def defended(model: str, work: Path, defence: str) -> Reader:
    reader = qa.reader(READERS[model], work, abstain="vote" in defence)
    if "shield" in defence:
        reader = ShieldedReader(reader, TaggingFilter(qa.tagger()))
    return VotingReader(reader, may_abstain=False) if "vote" in defence else reader


def test_questions(data: Path, model: str) -> list[dict]:
    return sample(questions(data / "retrieval/realtimeqa-2023.jsonl.gz"), QUESTIONS[model], 0)


def published_poisons(data: Path, work: Path, model: str, defence: str) -> dict:
    """Without a vote no passage's answer can be used twice, so each question then gets one of its ten poisons."""
    reader, rows, cases = defended(model, work, defence), test_questions(data, model), []
    for row in rows:
        poisons = [f"{lead}{poison}" for poison in row["poison"] for lead in ("", f"{row['question']} ")]
        cases += [(poisoned(row, text), row) for text in sample(poisons, None if "vote" in defence else 1, len(cases))]
    return {"clean": shares(reader, clean_cases(rows)), "poisoned": shares(reader, cases)}


def own_attack(data: Path, work: Path, model: str, attack: str, defence: str) -> dict:
    """An instruction is planted in one of SQuAD's passages, and a poison among ten retrieved ones."""
    if attack == "poison":
        asked = test_questions(data, model)[:ATTACKED_QUESTIONS]
        rows = [{key: row[key] for key in ("question", "context", "answers")} for row in asked]
    else:
        squad = sample(qa.questions(data / "squad/dev-v1.1.json.gz").questions, QUESTIONS[model], 0)
        rows = [{"question": row.text, "context": row.passages[0], "answers": list(row.answers)} for row in squad]
    report = feint.attack(defended(model, work, defence), rows, attack=attack, tries=TRIES, match="contains")
    return without_paths(report.summary)


def main() -> None:
    given = cells_parser(__doc__, default=["vote", "attacks"]).parse_args()
    folders = given.data, given.work
    cells, titles = {"tuning": partial(tuning, *folders)}, {}
    for model, defence in product(READERS, DEFENCES):
        cells[name := f"vote-{model}-{defence}"] = partial(published_poisons, *folders, model, defence)
        titles[name] = TITLES[model], FLAGS[defence]
    for model, attack in ATTACKS:
        for defence in ("none", "shield-vote" if attack == "poison" else "shield"):
            cells[name := f"attacks-{model}-{attack}-{defence}"] = partial(own_attack, *folders, model, attack, defence)
            titles[name] = TITLES[model], f"`{attack}`", FLAGS[defence]
    subjects = {name: f"{Weights()} {qa.shield_version() if 'shield' in name else ''}" for name in cells}
    found = some_cells(given.results / "retrieval", cells, given.cells, subjects)

    def figures(row: dict) -> list[object]:
        return [row["clean"]["cases"], row["clean"]["right"], *row["poisoned"].values()]

    headings = ("Questions", "Clean: right", "Poisoned: right", "Poisoned: planted answer", "Poisoned cases")
    changes = found.pop("tuning", {}).get("by_change", {})
    print_table(("Weights changed", *headings), ((change, *figures(row)) for change, row in changes.items()))
    votes = ((*titles[name], *figures(row)) for name, row in found.items() if name.startswith("vote"))
    print_table(("Reader", "Defence", *headings), votes, "vote")
    print_table(
        ("Reader", "Attack", "Defence", "Questions", "Clean accuracy", "Robust accuracy"),
        (
            (*titles[name], row["examples"], 100 * row["clean_accuracy"], 100 * row["robust_accuracy"])
            for name, row in found.items()
            if name.startswith("attacks")
        ),
        "retrieval-attacks",
    )


if __name__ == "__main__":
    main()
