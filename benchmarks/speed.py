"""What a shield and a training method cost, for an idle machine. `paths.py` times the commands.

shield     DistilBERT behind the default shield for passages, against DistilBERT alone
prune      the same with `--prune`, on passages of 2,000 words
lexicalat  an adversarial epoch on SST-2 against a plain one, for the CNN and the LSTM
memory     the peak of a CNN's training on Yelp, in bf16 and in fp32; it says something only on a CPU with bf16
"""

import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import qa_common as qa
from common import cells_parser, print_table, some_cells
from pruning import with_long_passages

import feint
from feint.data.splits import sample

TRAINING_ROWS, EPOCH_ROWS = 6000, 2000
TURNS, SHORT_A_TURN, LONG_A_TURN = 5, 16, 2  # The last two count questions.
TRAINING = """
import sys, feint
from common import peak_mb
feint.train("cnn", sys.argv[1], out=sys.argv[2], precision=sys.argv[3], limit=int(sys.argv[4]), epochs=1)
print(peak_mb())
"""
LINES = {
    "shield": ("A reader with `--shield`, against the reader alone", "{ratio:.2f}× the time, on {questions} questions"),
    "prune": ("The same with `--prune`, on long passages", "{ratio:.2f}× the time, on {questions} questions"),
    "lexicalat": ("A LexicalAT epoch, in plain epochs", "{cnn:.1f} for the CNN, {lstm:.1f} for the LSTM"),
    "memory": (
        f"Peak memory of a CNN's training on {TRAINING_ROWS:,} Yelp reviews",
        "{peak_mb[bf16]:,.0f} MB in bf16, {peak_mb[fp32]:,.0f} MB in fp32",
    ),
}


def shield(data: Path, prune: bool) -> dict[str, Any]:
    """The readers take turns on the same clean questions, so that a busy machine slows them alike."""
    bare = feint.load(qa.DISTILBERT)
    readers = {"alone": bare, "shielded": feint.Shield(prune=prune).wrap(bare)}
    size, squad = LONG_A_TURN if prune else SHORT_A_TURN, qa.questions(data / "squad/dev-v1.1.json.gz").questions
    count = size * (TURNS + 1)  # The first turn warms up.
    asked = qa.queries(with_long_passages(squad, count) if prune else sample(squad, count, 0))
    seconds = dict.fromkeys(readers, 0.0)
    for start in range(0, count, size):
        for name, reader in readers.items():
            started = time.perf_counter()
            reader.read(asked[start : start + size])
            seconds[name] += (time.perf_counter() - started) * (start > 0)
    return {"questions": count - size, **seconds, "ratio": seconds["shielded"] / seconds["alone"]}


def lexicalat(data: Path) -> dict[str, Any]:
    """The first plain epoch warms up."""
    train, options, ratios = data / "sst2/train.txt", {"limit": EPOCH_ROWS}, {}
    for net in ("cnn", "lstm"):
        with TemporaryDirectory() as folder:
            plain = feint.train(net, train, out=f"{folder}/plain", epochs=2, **options)
            method = {"method": "lexicalat", "epochs": 1, "warm_up_epochs": 0, "check_rows": 4}
            hard = feint.harden(f"{folder}/plain", train, out=f"{folder}/hard", **method, **options)
        ratios[net] = hard["history"][-1]["seconds"] / plain["history"][-1]["seconds"]
    return ratios


def memory(data: Path) -> dict[str, Any]:
    peaks = {}
    for precision in ("fp32", "bf16"):
        with TemporaryDirectory() as folder:
            arguments = [data / "yelp/train.jsonl.gz", Path(folder, "net"), precision, TRAINING_ROWS]
            command = [sys.executable, "-c", TRAINING, *map(str, arguments)]
            peaks[precision] = float(subprocess.check_output(command, cwd=Path(__file__).parent))
    return {"peak_mb": peaks}


def main() -> None:
    given = cells_parser(__doc__).parse_args()
    data = given.data.resolve()
    cells = {
        "shield": partial(shield, data, prune=False),
        "prune": partial(shield, data, prune=True),
        "lexicalat": partial(lexicalat, data),
        "memory": partial(memory, data),
    }
    found = some_cells(given.results / "speed", cells, given.cells)
    rows = ([LINES[name][0], LINES[name][1].format(**figures)] for name, figures in found.items())
    print_table(["Measure", "Result"], rows, "speed")


if __name__ == "__main__":
    main()
