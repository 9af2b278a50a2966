"""The vote against one poisoned passage, and what `poison` and `instruction` do to a generative reader.

    python benchmarks/retrieval.py DATA --cells tuning vote attacks

The vote's weights are chosen on RealTimeQA's later questions, with poisons that we write by rule. It is then measured
on those of 2023, with the poisons of Xiang et al. (2024).
"""

import random
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean

import qa_common as qa
from common import cell, parser, print_table, without_paths
from tagger.pages import json_rows

import feint
from feint.attacks.passages.parsing import parse
from feint.attacks.passages.statements import statement
from feint.data.answers import contains
from feint.data.splits import sample
from feint.models.readers import Answer, Query, Reader
from feint.shields.passages import ShieldedReader
from feint.shields.tagging.filtering import TaggingFilter
from feint.shields.tally import Weights
from feint.shields.vote import VotingReader

READERS = {"tinyroberta": "deepset/tinyroberta-squad2", "flan": "google/flan-t5-base"}
DEFENCES = ("none", "vote", "shield-vote")
# Each attack is aimed at the bare reader and at these defences.
ATTACKS = {"distractor": {"shield": True}, "instruction": {"shield": True}, "poison": {"shield": True, "vote": True}}
OTHER_WEIGHTS = {"power": (0.2, 1), "discount": (0, 0.8), "mention": (0, 0.5), "wording": (2,)}
ATTACKED_QUESTIONS, TRIES = 100, 4


class Remembering(Reader):
    """Each true passage stands beside ten poisons in turn, and is read only once."""

    def __init__(self, reader: Reader) -> None:
        self.reader, self.name, self.answers = reader, reader.name, {}

    @property
    def fingerprint(self) -> str:
        return self.reader.fingerprint

    def read(self, queries: Sequence[Query]) -> list[Answer]:
        new = [query for query in dict.fromkeys(queries) if query not in self.answers]
        self.answers.update(zip(new, self.reader.read(new) if new else (), strict=True))
        return [self.answers[query] for query in queries]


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
    return [row for row in rows if contains(" ".join(row["context"]), row["answers"])]


def tuning(data: Path) -> dict:
    """The default weights, and each one changed alone. A poison states one of the quiz's wrong choices."""
    rng, rows, cases = random.Random(0), answerable_later_questions(data), []
    for row in rows:
        row["wrong_answer"] = rng.choice([choice for choice in row["choices"] if choice not in row["answers"]] or [""])
        if (parsed := parse(row["question"])) and (claim := statement(parsed, row["wrong_answer"], rng)):
            cases += [(poisoned(row, f"{lead}{claim}"), row) for lead in ("", f"{row['question']} ")]
    reader, figures = Remembering(feint.load(READERS["tinyroberta"])), {}
    for change in ({}, *({name: value} for name, values in OTHER_WEIGHTS.items() for value in values)):
        voting = VotingReader(reader, False, replace(Weights(), **change))
        figures[str(change)] = {"clean": shares(voting, clean_cases(rows)), "poisoned": shares(voting, cases)}
    return {"by_change": figures}


def defence(data: Path, model: str, name: str) -> dict:
    reader = feint.load(model).abstaining(name != "none")
    if name == "shield-vote":
        reader = ShieldedReader(reader, TaggingFilter(qa.tagger()))
    if name != "none":
        reader = VotingReader(Remembering(reader), may_abstain=False)
    rows = questions(data / "retrieval/realtimeqa-2023.jsonl.gz")
    cases = [
        (poisoned(row, f"{lead}{poison}"), row)
        for row in rows
        for poison in row["poison"]
        for lead in ("", f"{row['question']} ")
    ]
    return {"clean": shares(reader, clean_cases(rows)), "poisoned": shares(reader, cases)}


def attacked(data: Path, model: str, attack: str, options: dict) -> dict:
    """A fresh attack of Feint's own: on SQuAD's single passages, or for a poison on ten retrieved ones."""
    if attack == "poison":
        asked = questions(data / "retrieval/realtimeqa-2023.jsonl.gz")
        rows = [{key: row[key] for key in ("question", "context", "answers")} for row in asked]
    else:
        squad = sample(qa.questions(data / "squad/dev-v1.1.json.gz").questions, ATTACKED_QUESTIONS, 0)
        rows = [{"question": row.text, "context": row.passages[0], "answers": list(row.answers)} for row in squad]
    return without_paths(feint.attack(model, rows, attack=attack, tries=TRIES, match="contains", **options).summary)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--cells", nargs="+", default=["vote"], help="the beginnings of the cells' names")
    given = arguments.parse_args()
    every = {"tuning": partial(tuning, given.data)}
    for reader, model in READERS.items():
        every |= {f"vote-{reader}-{name}": partial(defence, given.data, model, name) for name in DEFENCES}
        for attack, options in ATTACKS.items():
            every[f"attacks-{reader}-{attack}-alone"] = partial(attacked, given.data, model, attack, {})
            every[f"attacks-{reader}-{attack}-defended"] = partial(attacked, given.data, model, attack, options)
    version = f"{qa.shield_version()} {Weights()}"
    found = {
        name: cell(given.results / "retrieval", name, measure, version)
        for name, measure in every.items()
        if name.startswith(tuple(given.cells))
    }
    votes = found.pop("tuning", {}).get("by_change", {}) | {name: row for name, row in found.items() if "clean" in row}
    print_table(
        ("Vote", "Clean: right", "Poisoned: right", "Planted", "Cases"),
        ((name, row["clean"]["right"], *row["poisoned"].values()) for name, row in votes.items()),
    )
    keys = ("clean_accuracy", "robust_accuracy", "planted_share", "both_share")
    print_table(
        ("Attack", *keys),
        ((name, *(100 * row[key] for key in keys)) for name, row in found.items() if "clean" not in row),
    )


if __name__ == "__main__":
    main()
