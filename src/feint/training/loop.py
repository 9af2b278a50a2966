"""The one training loop: batches, dev scoring, early stopping, checkpoints and resume."""

import math
import random
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator

from feint.errors import FeintError
from feint.models.devices import lower_precision, seeded
from feint.progress import note, progress
from feint.seeds import derive_seed
from feint.training import checkpoint
from feint.training.method import Figures, Method, Phase
from feint.training.plain import Settings

POOL = 20  # batches whose examples are sorted by length together
MAX_GRADIENT_NORM = 5.0
WARM_UP = 0.05  # of a decaying phase
SAVE_SECONDS = 120

# The dev figures after an epoch of the named phase. Their sum picks the best epoch, and the first,
# the figure on clean data, counts double: a defence must not buy its gains with clean accuracy.
DevScore = Callable[[str], Figures]


def batches(lengths: Sequence[int], size: int, seed: int) -> list[list[int]]:
    """Shuffled batches, each of examples with like lengths."""
    rng = random.Random(seed)
    order = rng.sample(range(len(lengths)), len(lengths))
    result = []
    for start in range(0, len(order), POOL * size):
        pool = sorted(order[start : start + POOL * size], key=lengths.__getitem__)
        result += [pool[at : at + size] for at in range(0, len(pool), size)]
    rng.shuffle(result)
    return result


class Loop:
    """Runs a method's phases. Started again on the same checkpoint, it ends with the same weights."""

    def __init__(self, method: Method, dev_score: DevScore, settings: Settings, seed: int, path: Path) -> None:
        self.method, self.dev_score = method, dev_score
        self.settings, self.seed, self.path = settings, seed, path
        self.rates = {name: o.param_groups[0]["lr"] for name, o in method.optimizers.items()}
        self.at, self.best = checkpoint.Position(), checkpoint.Weights()
        if path.exists():
            self.at, self.best = checkpoint.restore(path, method)
            note(f"resuming from {path}")
        self.accelerator = Accelerator(device_placement=False)
        self.optimizers = {name: self.accelerator.prepare(o) for name, o in method.optimizers.items()}
        self.saved = time.monotonic()

    def run(self) -> list[dict[str, Any]]:
        """Train to the end, and return one row of figures an epoch."""
        with seeded(self.seed):
            for phase in self.method.phases[self.at.phase :]:
                while not self._finished(phase):
                    self._train_epoch(phase)
                    self._close_epoch(phase)
                    self._save()
                if self.best:
                    self.method.modules.load_state_dict(self.best, strict=False)
                    self.at.history[self.at.best_epoch - self.at.epoch - 1]["kept"] = True
                self.at = checkpoint.Position(self.at.phase + 1, history=self.at.history)
                self.best = {}
        self.method.modules.eval()
        return self.at.history

    def _finished(self, phase: Phase) -> bool:
        stale = phase.patience is not None and self.at.epoch - self.at.best_epoch >= phase.patience
        return stale or self.at.epoch >= phase.epochs

    def _train_epoch(self, phase: Phase) -> None:
        at = self.at
        plan = batches(self.method.lengths, self.settings.batch_size, derive_seed(self.seed, phase.name, at.epoch))
        self.method.modules.train()
        with progress(f"{phase.name}, epoch {at.epoch + 1}", len(plan), at.step) as advance:
            for rows in plan[at.step :]:
                started = time.monotonic()
                torch.manual_seed(derive_seed(self.seed, phase.name, at.epoch, at.step))
                self._set_rates(phase, (at.epoch * len(plan) + at.step + 0.5) / (phase.epochs * len(plan)))
                with lower_precision(self.method.modules, self.settings.precision == "bf16"):
                    figures = self.method.step(phase.name, rows, self._update)
                for name, value in figures.items():
                    at.totals[name] = at.totals.get(name, 0.0) + value * len(rows)
                at.step += 1
                at.seconds += time.monotonic() - started
                advance(1)
                if time.monotonic() - self.saved > SAVE_SECONDS:
                    self._save()

    def _set_rates(self, phase: Phase, done: float) -> None:
        scale = min(done / WARM_UP, (1 - done) / (1 - WARM_UP)) if phase.decay else 1.0
        for name, optimizer in self.optimizers.items():
            optimizer.param_groups[0]["lr"] = self.rates[name] * scale

    def _update(self, name: str, loss: torch.Tensor) -> None:
        if not math.isfinite(loss.item()):
            raise FeintError(f"training diverged (the {name}'s loss is not finite); lower --learning-rate")
        optimizer = self.optimizers[name]
        with lower_precision(self.method.modules, False):
            self.accelerator.backward(loss)
        torch.nn.utils.clip_grad_norm_(optimizer.param_groups[0]["params"], MAX_GRADIENT_NORM)
        optimizer.step()
        optimizer.zero_grad()
        torch.clear_autocast_cache()  # it holds bf16 copies of the weights as they were

    def _close_epoch(self, phase: Phase) -> None:
        at = self.at
        torch.manual_seed(self.seed)  # so that a dev score that samples does so alike in every epoch
        dev = self.dev_score(phase.name)
        score = next(iter(dev.values())) + sum(dev.values())
        figures = {name: total / len(self.method.lengths) for name, total in at.totals.items()}
        at.epoch += 1
        at.history.append({"phase": phase.name, "epoch": at.epoch, "seconds": at.seconds, **figures, **dev})
        if phase.patience is not None and (at.best_score is None or score > at.best_score):
            at.best_score, at.best_epoch, self.best = score, at.epoch, checkpoint.snapshot(self.method)
        shown = ", ".join(f"{name.replace('_', ' ')} {value:.3f}" for name, value in dev.items())
        note(f"{phase.name}, epoch {at.epoch}: {shown} ({at.seconds:.0f} s)")
        at.step, at.seconds, at.totals = 0, 0.0, {}

    def _save(self) -> None:
        checkpoint.save(self.path, self.method, self.at, self.best)
        self.saved = time.monotonic()
