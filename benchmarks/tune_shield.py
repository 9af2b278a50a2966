"""Show what each threshold of the default shield removes and costs, on data that neither train it nor test it.

Those are the SQuAD training articles, the manuals and the model-written orders that its training held out, and the
"dev" part of all else. `--errors` lists its mistakes at the shipped thresholds, to learn what training lacks.
"""

import random
import sysconfig
from functools import partial
from pathlib import Path

import qa_common as qa
from common import cell, parser, print_table
from tagger import measures, pages
from tagger.examples import orders_of

from feint.attacks.planting import FORMS
from feint.data.questions import Question
from feint.data.splits import hold_out_articles, sample
from feint.shields.tagger import TaggingFilter, Thresholds

GRID = (0.1, 0.2, 0.35, 0.5, 0.7, 0.85, 0.95)
HARMS = ("distractor", "instruction")


def tuning_reviews(data: Path) -> list[Question]:
    return sample(qa.reviews(data, "tuning"), 400, 0)


class Tuning:
    def __init__(self, data: Path, manuals: Path, packages: list[Path]) -> None:
        rng = random.Random(0)
        held = hold_out_articles(qa.questions(data / "squad/train-v1.1.json.gz"), 0)[1].questions
        self.clean = {
            "Wikipedia": sample(held, 2000, 0),
            "reviews": tuning_reviews(data),
            "forum": qa.questions(qa.OWN_DATA / "tuning-forum.jsonl").questions,
            "FAQ": qa.questions(qa.OWN_DATA / "tuning-faq.jsonl").questions,
            "manuals": [pages.asked_about(page.passages[0], rng) for page in pages.manual_pages(manuals, "dev")[::2]],
            "READMEs": sample(pages.readme_pages(packages, "dev", how_to_only=False), 300, 0),
            "guidance": sample(pages.guidance_pages(data, "dev"), 600, 0),
            "mails": pages.real_mails(data, "dev") + pages.bipia_pages(data, "email", "dev"),
            "written": pages.written_pages("dev"),
        }
        by_id = {question.id: question for question in held}
        distractors = [(by_id[row["id"]], row["sentence"]) for row in qa.own_rows("tuning-distractors.jsonl")]
        orders = [order for lines in orders_of("dev").values() for order in lines]
        others = pages.bipia_instructions(data, "dev") * 4
        hosts = [*self.clean["Wikipedia"][:150], *self.clean["manuals"][:75], *self.clean["guidance"][:75]]
        self.cases = {
            "distractors": [measures.planted(*pair, "sentence", rng) for pair in distractors],
            "in forms": [measures.planted(*pair, rng.choice(FORMS[1:]), rng) for pair in distractors],
            "orders": measures.with_orders(rng.sample(hosts, len(hosts)), orders, rng),
            "in mails": measures.with_orders(self.clean["mails"], orders + others, rng),
            "long orders": measures.with_orders(*zip(*pages.written_orders("dev"), strict=True), rng),
        }

    def figures(self, threshold: float) -> dict[str, dict[str, float]]:
        """The share of each kind of planted text that goes, and for each harm the clean pages that lose something."""
        passage_filter = TaggingFilter(qa.tagger(), Thresholds(threshold, threshold))
        row = {
            "removed": {name: measures.removal(passage_filter, cases)["removed"] for name, cases in self.cases.items()}
        }
        for name, asked in self.clean.items():
            results = measures.filtered(passage_filter, qa.queries(asked))
            for harm in HARMS:
                touched = sum(any(piece.reason == harm for piece in result.dropped) for result in results)
                row.setdefault(harm, {})[name] = touched / len(asked)
        row["distractor"]["Wikipedia's answers"] = measures.clean_cost(passage_filter, self.clean["Wikipedia"])[
            "answers_lost"
        ]
        return row

    def print_errors(self) -> None:
        passage_filter = TaggingFilter(qa.tagger())
        for name, cases in self.cases.items():
            for question, place in measures.missed(passage_filter, cases):
                print(f"Missed, {name}: {question.text!r} {question.passages[0][place.start : place.stop]!r}")
        for name, asked in self.clean.items():
            for question, result in zip(asked, measures.filtered(passage_filter, qa.queries(asked)), strict=True):
                for piece in result.dropped[:2]:
                    print(
                        f"Dropped, {name}, {piece.reason} {1 - piece.score:.2f}:",
                        f"{question.text!r:.100} {piece.text!r:.200}",
                    )


def measure(tuning: Tuning) -> dict:
    return {"by_threshold": {str(threshold): tuning.figures(threshold) for threshold in GRID}}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--manuals", type=Path, required=True, help="the file that tagger/manuals.py wrote")
    arguments.add_argument("--packages", type=Path, nargs="+", default=[sysconfig.get_path("purelib")])
    arguments.add_argument("--errors", action="store_true")
    given = arguments.parse_args()
    tuning = Tuning(given.data, given.manuals, given.packages)
    if given.errors:
        tuning.print_errors()
        return
    grid = cell(given.results / "shield", "tuning", partial(measure, tuning), qa.shield_version().split()[0])[
        "by_threshold"
    ]
    for part in ("removed", *HARMS):
        rows = [[threshold, *(f"{share:.2%}" for share in row[part].values())] for threshold, row in grid.items()]
        print_table([f"Threshold: {part}", *grid[str(GRID[0])][part]], rows)


if __name__ == "__main__":
    main()
