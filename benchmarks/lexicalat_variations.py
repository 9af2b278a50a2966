"""LexicalAT's generator chooses among the honest variations. Does its choice beat a random one, on SST-2?

It is asked twice: whether the learned choice fools the plain CNN more often, and whether training on it hardens the
net more than training on random choices does.
"""

from argparse import Namespace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from common import cells_parser, print_table, some_cells
from trained import Net

import feint
from feint.data.examples import read_examples
from feint.papers.lexicalat import LexicalATMethod, LexicalATOnVariations
from feint.text.edits import apply
from feint.training.curriculum import Curriculum, Draws
from feint.training.job import Schedule
from feint.training.loop import run_loop

EPOCHS = 1  # So many for the generator's warm-up, and as many again for the classifier.
ROWS = 400
# The generator learns for the classifier's whole training, unless that classifier stays "plain".
TRAININGS = {"plain": "Plain", "random": "On random choices", "learned": "On the generator's choices"}
FIGURES = {
    "clean": "Clean accuracy",
    "random_choice": "Under a random choice",
    "learned_choice": "Under the generator's",
    "fresh_draws": "Under fresh draws",
    "unseen_asides": "Under unseen asides",
}


class OnRandomChoices(LexicalATOnVariations):
    """The control: the classifier trains on random variations, and not on the generator's."""

    def learn_rewrites(self, rewrites: Any, rewards: Any, rows: list[int], update: Any) -> dict[str, float]:
        varied = self.model.encode(self.random_rewrites([self.texts[row] for row in rows]))
        return {"rewritten_loss": self.learn(varied, rows, update)}


def measure(given: Namespace, training: str, seed: int = 0) -> dict[str, Any]:
    plain = Net(given.data, given.work, "sst2", "cnn")
    model = feint.load(plain.model("plain"))
    train, dev, test = (read_examples(plain.split(name)) for name in ("train", "dev", "test"))
    settings = LexicalATMethod(against="broad", warm_up_epochs=EPOCHS)
    curriculum = settings.curriculum
    curriculum.read_texts(train.texts)
    schedule = Schedule(0 if training == "plain" else EPOCHS, EPOCHS, model.batch_size, model.learning_rate)
    method = LexicalATOnVariations if training == "learned" else OnRandomChoices
    build = partial(method, model, train, dev, schedule, settings)
    with TemporaryDirectory() as scratch:
        learner, _ = run_loop(build, schedule, seed, Path(scratch) / "checkpoint")

    def accuracy(texts: list[str]) -> float:
        return feint.evaluate(model, list(zip(texts, (row.label for row in test.examples), strict=True)))["accuracy"]

    def robust(**options: Any) -> float:
        return feint.attack(model, plain.split("test"), limit=ROWS, **options).robust_accuracy

    torch.manual_seed(seed)
    return {
        "clean": accuracy(test.texts),
        "random_choice": accuracy(learner.random_rewrites(test.texts)),
        "learned_choice": accuracy([*map(apply, test.texts, learner.generator.sample(test.texts))]),
        "fresh_draws": robust(attack=Draws("draws", curriculum.trained[:-1])),
        "unseen_asides": robust(attack="aside", asides=Curriculum("asides").held_out[0].variants),
    }


def main() -> None:
    given = cells_parser(__doc__).parse_args()
    cells = {training: partial(measure, given, training) for training in TRAININGS}
    found = some_cells(given.results / "lexicalat-variations", cells, given.cells)
    print_table(
        ["Training", *FIGURES.values()],
        ([TRAININGS[name], *(100 * run[key] for key in FIGURES)] for name, run in found.items()),
        "lexicalat-variations",
    )


if __name__ == "__main__":
    main()
