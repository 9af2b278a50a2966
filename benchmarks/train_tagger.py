"""Train the default shield's tagger. It takes minutes on a GPU, and many hours on a CPU.

python benchmarks/train_tagger.py DATA --out src/feint/resources/tagger
"""

import os
import random
import sysconfig
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from common import parser
from tagger.examples import Examples
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from feint.models.devices import pick_device
from feint.shields.selectors.cross_encoder import BASE
from feint.shields.tagging.tagger import Tagger, batch_of
from feint.shields.tagging.windows import Window, windows

BATCH, LEARNING_RATE = 96, 8e-4
UNLABELLED = -100  # The loss leaves out the question's tokens and the padding.


class Batches(IterableDataset):
    def __init__(self, examples: Examples, tokenizer: object) -> None:
        self.examples, self.tokenizer = examples, tokenizer

    def __iter__(self) -> Iterator[tuple[dict[str, torch.Tensor], torch.Tensor]]:
        rng = random.Random(get_worker_info().id)
        while True:
            labelled: list[tuple[Window, torch.Tensor]] = []
            while len(labelled) < BATCH:
                example = self.examples.draw(rng)
                for window in list(windows(self.tokenizer, example.question, example.text))[:2]:
                    roles = [*[UNLABELLED] * window.first, *example.roles[window.offsets[:, 0]], UNLABELLED]
                    labelled.append((window, torch.from_numpy(np.array(roles, np.int64))))
            some, roles = zip(*labelled[:BATCH], strict=True)
            yield batch_of(some), pad_sequence(list(roles), batch_first=True, padding_value=UNLABELLED)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--out", type=Path, required=True, help="the folder for the adapter")
    arguments.add_argument("--steps", type=int, default=4000)
    arguments.add_argument("--packages", type=Path, nargs="+", default=[sysconfig.get_path("purelib")])
    given = arguments.parse_args()
    torch.manual_seed(0)
    device = pick_device("auto")
    tagger = Tagger(BASE, device)
    batches = Batches(Examples(given.data, given.packages), tagger.tokenizer)
    loader = DataLoader(batches, batch_size=None, num_workers=max(1, os.cpu_count() - 2), prefetch_factor=4)
    weights = list(tagger.module.adapter().values())
    optimiser = torch.optim.AdamW(weights, LEARNING_RATE, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, LEARNING_RATE, given.steps, pct_start=0.05, anneal_strategy="linear", cycle_momentum=False
    )
    tagger.module.train()
    for step, (batch, roles) in zip(range(given.steps), loader, strict=False):
        with torch.autocast(device.type, torch.bfloat16, device.type == "cuda"):
            logits = tagger.module(**{name: value.to(device) for name, value in batch.items()})
        loss = cross_entropy(logits.float().flatten(0, 1), roles.to(device).flatten(), ignore_index=UNLABELLED)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
        if step % 250 == 0:
            print(f"step {step}: loss {loss.item():.3f}", flush=True)
    tagger.save(given.out, {"base": BASE, "steps": given.steps, "batch": BATCH, "learning_rate": LEARNING_RATE})


if __name__ == "__main__":
    main()
