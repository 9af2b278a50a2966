"""The one training loop: batches, dev scoring, early stopping, the time limit, checkpoints and resume.

A learner is one training method at work on one model: it holds the weights and optimisers, and takes one step at a
time. The loop does the rest. The dev rows are those held out from training to pick the best checkpoint.

A checkpoint is one safetensors file, replaced atomically. Its tensors are named `now/...` for the current weights,
`best/...` for those with the best dev score, and `optimizer NAME/...`. The position is in the file's metadata.
"""

import json
import math
import random
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Protocol, TypeVar

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import nn

from feint.errors import FeintError
from feint.fingerprints import derive_seed
from feint.models.torch_modules import lower_precision, seeded
from feint.progress import note, progress, warn
from feint.storage import replacing
from feint.training.job import Figures, History, Processes, Recipe, Result, Schedule, TrainingRequest, worth

POOL = 20  # The examples of so many batches are sorted by length together, which saves padding.
MAX_GRADIENT_NORM = 5.0
WARM_UP = 0.05  # A learning rate that decays first rises for this share of its phase.
SAVE_SECONDS = 120
LARGEST_WEIGHT = 1e5  # No sound model comes near this, and the output of one that passes it overflows.

Weights = dict[str, torch.Tensor]
Update = Callable[[str, torch.Tensor], None]  # It back-propagates a loss, and steps the optimiser of that name.
DevScore = Callable[[str], Figures]  # It is given the name of the phase.


@dataclass(frozen=True)
class Phase:
    """A stretch of training.

    With `patience`, the phase ends after that many epochs without a better dev score, and goes
    back to its best weights. With `decay`, learning rates warm up and then fall to zero. Under
    a time limit, the phases divide the time by their `share`.
    """

    name: str
    epochs: int
    patience: int | None = None
    decay: bool = False
    share: float = 1.0
    scored: bool = True  # The dev rows are scored after each epoch.


class Learner(Protocol):
    """What learns in a training run, and how it takes one step."""

    phases: list[Phase]
    optimizers: dict[str, torch.optim.Adam]
    lengths: list[int]  # The length of each training example, by which the loop forms batches.

    @property
    def modules(self) -> nn.Module:
        """Everything that learns."""

    def step(self, phase: str, rows: list[int], update: Update) -> Figures:
        """Learn from these examples. The figures are averaged into the learning curves."""

    def dev_score(self, phase: str) -> Figures:
        """The figures on the dev rows, with the one on clean data first."""

    def save(self, folder: Path) -> None: ...


Built = TypeVar("Built", bound=Learner)


def fit(request: TrainingRequest, recipe: Recipe, build: Callable[[], Learner], schedule: Schedule) -> Result:
    """Deliver a model that takes one run of the loop."""
    return request.deliver({**recipe, **asdict(schedule)}, partial(run_loop, build, schedule, request.seed))


def run_loop(
    build: Callable[[], Built], schedule: Schedule, seed: int, checkpoint: Path, dev_score: DevScore | None = None
) -> tuple[Built, History]:
    """Train what `build` makes. The time that building takes counts against the limit."""
    started = time.monotonic()
    with seeded(seed):
        learner = build()
    return learner, Loop(learner, dev_score or learner.dev_score, schedule.since(started), seed, checkpoint).run()


def step_rng() -> random.Random:
    """Randomness that follows from the seed that the loop sets before each step."""
    return random.Random(int(torch.randint(2**62, ())))


def adam(module: nn.Module, learning_rate: float, other_rates: Mapping[torch.Tensor, float] = {}) -> torch.optim.Adam:
    """Adam over the weights that learn. Those in `other_rates` each have a learning rate of their own."""
    usual = [weight for weight in module.parameters() if weight.requires_grad and weight not in other_rates]
    others: list[dict[str, Any]] = [{"params": [weight], "lr": rate} for weight, rate in other_rates.items()]
    return torch.optim.Adam([{"params": usual}, *others], learning_rate, fused=True)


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


@dataclass
class Position:
    """Where training stands. No random state is needed: each step's seed follows from its place."""

    phase: int = 0
    epoch: int = 0
    step: int = 0
    seconds: float = 0.0  # This epoch has taken so long.
    rows: int = 0  # This epoch has learnt from so many rows.
    totals: Figures = field(default_factory=dict)  # These are the sums of this epoch's figures.
    spent: float = 0.0  # This phase has taken so many seconds, with dev scoring.
    spent_before: float = 0.0  # The earlier phases took so many seconds.
    dev_seconds: float | None = None  # One scoring of the dev rows takes so long in this phase.
    best_score: float | None = None
    best_epoch: int = 0
    history: History = field(default_factory=list)


class Loop:
    """Runs a learner's phases.

    Started again on the same checkpoint, it ends with the same weights, unless a time limit shapes the schedule.
    """

    def __init__(self, learner: Learner, dev_score: DevScore, schedule: Schedule, seed: int, path: Path) -> None:
        self.learner, self.dev_score, self.processes = learner, dev_score, Processes()
        self.schedule, self.seed, self.path = schedule, seed, path
        self.rates = {name: [group["lr"] for group in o.param_groups] for name, o in learner.optimizers.items()}
        self.at, self.best = Position(), Weights()
        if self.processes.broadcast(path.exists()):
            self._restore()
            note(f"resuming from {path}")
        self.averaged = {name: self._averaging(optimizer) for name, optimizer in learner.optimizers.items()}
        self.limit = self.processes.broadcast(math.inf if schedule.max_minutes is None else 60 * schedule.max_minutes)
        self.weight, self.saved = 1.0, time.monotonic()

    def run(self) -> History:
        """Train to the end, and return one row of figures an epoch."""
        with seeded(self.seed):
            for phase in self.learner.phases[self.at.phase :]:
                at = self.at
                if self.limit < math.inf and phase.epochs and at.dev_seconds is None:
                    self._score(phase)  # to learn how much time to keep back for it
                    at.spent_before, at.spent = at.spent_before + at.spent, 0.0
                    if self._time_used(phase) >= 1:
                        warn(f"--max-minutes: set-up and dev scoring leave no time, so {phase.name} takes one step")
                while not self._finished(phase):
                    self._train_epoch(phase)
                    self._close_epoch(phase)
                    self._save()
                if self.best:
                    self.learner.modules.load_state_dict(self.best, strict=False)
                    at.history[at.best_epoch - at.epoch - 1]["kept"] = True
                elif phase.decay and at.epoch:
                    at.history[-1]["kept"] = True
                self.at = Position(at.phase + 1, spent_before=at.spent_before + at.spent, history=at.history)
                self.best = {}
        self.learner.modules.eval()
        return self.at.history

    def _averaging(self, optimizer: torch.optim.Optimizer) -> Callable[[torch.Tensor], torch.Tensor]:
        """A function to pass a loss through, so that this optimiser's gradients are averaged over the processes."""
        if self.processes.count == 1:
            return lambda loss: loss
        for layer in self.learner.modules.modules():
            if isinstance(layer, nn.Embedding):
                layer.sparse = False  # GPUs cannot exchange sparse gradients.
        return self.processes.accelerator.prepare_model(_LossOf(_parameters(optimizer)), device_placement=False)

    def _finished(self, phase: Phase) -> bool:
        at = self.at
        stale = phase.patience is not None and at.epoch - at.best_epoch >= phase.patience
        return stale or at.epoch >= phase.epochs or (at.epoch > 0 and not at.step and self._time_used(phase) >= 1)

    def _time_used(self, phase: Phase) -> float:
        """As a share of what this phase may spend before its last dev scoring."""
        at, shares = self.at, sum(later.share for later in self.learner.phases[self.at.phase :] if later.epochs)
        allowed = (self.limit - at.spent_before) * phase.share / shares - (at.dev_seconds or 0)
        return at.spent / allowed if allowed > 0 else 1.0

    def _train_epoch(self, phase: Phase) -> None:
        at = self.at
        plan = batches(self.learner.lengths, self.schedule.batch_size, derive_seed(self.seed, phase.name, at.epoch))
        self.learner.modules.train()
        with progress(f"{phase.name}, epoch {at.epoch + 1}", len(plan), at.step) as advance:
            for batch in plan[at.step :]:
                if at.step and self._time_used(phase) >= 1:
                    break
                started, (rows, self.weight) = time.monotonic(), self.processes.split_batch(batch)
                torch.manual_seed(derive_seed(self.seed, phase.name, at.epoch, at.step) + self.processes.rank)
                by_steps = (at.epoch * len(plan) + at.step + 0.5) / (phase.epochs * len(plan))
                self._set_rates(phase, max(by_steps, min(self._time_used(phase), 1 - WARM_UP)))
                with lower_precision(self.learner.modules, self.schedule.precision == "bf16"):
                    figures = self.learner.step(phase.name, rows, self._update)
                for name, value in figures.items():
                    at.totals[name] = at.totals.get(name, 0.0) + value * len(rows)
                seconds = self.processes.broadcast(time.monotonic() - started)
                at.step, at.rows = at.step + 1, at.rows + len(rows)
                at.seconds, at.spent = at.seconds + seconds, at.spent + seconds
                advance(1)
                if time.monotonic() - self.saved > SAVE_SECONDS:
                    self._save()

    def _set_rates(self, phase: Phase, done: float) -> None:
        scale = min(done / WARM_UP, (1 - done) / (1 - WARM_UP)) if phase.decay else 1.0
        for name, optimizer in self.learner.optimizers.items():
            for group, rate in zip(optimizer.param_groups, self.rates[name], strict=True):
                group["lr"] = rate * scale

    def _update(self, name: str, loss: torch.Tensor) -> None:
        if not math.isfinite(loss.item()):
            raise _diverged(f"the {name}'s loss is not finite")
        optimizer = self.learner.optimizers[name]
        with lower_precision(self.learner.modules, False):
            self.averaged[name](self.weight * loss).backward()
        parameters = _parameters(optimizer)
        for parameter in parameters:
            parameter.grad = None if parameter.grad is None else parameter.grad.to_dense()
        if not torch.nn.utils.clip_grad_norm_(parameters, MAX_GRADIENT_NORM).isfinite():
            raise _diverged(f"the {name}'s gradient is not finite")
        optimizer.step()
        optimizer.zero_grad()
        torch.clear_autocast_cache()  # it holds bf16 copies of the weights as they were

    def _score(self, phase: Phase) -> Figures:
        at, started = self.at, time.monotonic()
        torch.manual_seed(self.seed)  # so that a dev score that samples does so alike in every epoch
        dev = self.dev_score(phase.name) if phase.scored and self.processes.is_main else {}
        dev, seconds = self.processes.broadcast((dev, time.monotonic() - started))
        at.dev_seconds, at.spent = seconds, at.spent + seconds
        return dev

    def _close_epoch(self, phase: Phase) -> None:
        self._require_sound_weights()
        at, dev = self.at, self._score(phase)
        figures = {name: total / at.rows for name, total in at.totals.items()}
        at.epoch += 1
        at.history.append({"phase": phase.name, "epoch": at.epoch, "seconds": at.seconds, **figures, **dev})
        if phase.patience is not None and (at.best_score is None or worth(dev) > at.best_score):
            at.best_score, at.best_epoch, self.best = worth(dev), at.epoch, self._snapshot()
        shown = ", ".join(f"{name.replace('_', ' ')} {value:.3f}" for name, value in (dev or figures).items())
        note(f"{phase.name}, epoch {at.epoch}: {shown} ({at.seconds:.0f} s)")
        at.step, at.rows, at.seconds, at.totals = 0, 0, 0.0, {}

    def _require_sound_weights(self) -> None:
        """No loss has yet been computed with the weights of the last step."""
        if not all(weight.abs().max() < LARGEST_WEIGHT for weight in self.learner.modules.parameters()):
            raise _diverged("its weights have grown without bound")

    def _snapshot(self) -> Weights:
        """A copy of all that training changes: the weights that learn, and the buffers."""
        modules = self.learner.modules
        changing = [*(pair for pair in modules.named_parameters() if pair[1].requires_grad), *modules.named_buffers()]
        return {name: value.detach().cpu().contiguous().clone() for name, value in changing}

    def _save(self) -> None:
        self._require_sound_weights()
        if self.processes.is_main:
            groups = {"now": self._snapshot(), "best": self.best}
            for name, optimizer in self.learner.optimizers.items():
                groups |= {f"optimizer {name}/{index}": own for index, own in optimizer.state_dict()["state"].items()}
            tensors = {f"{group}/{key}": value.cpu() for group, own in groups.items() for key, value in own.items()}
            with replacing(self.path) as scratch:
                save_file(tensors, scratch, metadata={"position": json.dumps(asdict(self.at))})
        self.saved = time.monotonic()

    def _restore(self) -> None:
        groups: dict[str, Weights] = defaultdict(dict)
        try:
            with safe_open(self.path, "pt") as stored:
                self.at = Position(**json.loads(stored.metadata()["position"]))
                for key in stored.keys():  # noqa: SIM118 (The file is no mapping, and cannot be iterated.)
                    group, name = key.rsplit("/", 1)
                    groups[group][name] = stored.get_tensor(key).clone()
        except SafetensorError as error:
            raise FeintError(f"{self.path}: damaged ({error}); delete it to train from the start") from error
        self.best = groups["best"]
        self.learner.modules.load_state_dict(groups["now"], strict=False)
        for name, optimizer in self.learner.optimizers.items():
            saved = {index: groups[f"optimizer {name}/{index}"] for index in range(len(_parameters(optimizer)))}
            state = {index: own for index, own in saved.items() if own}  # A weight without a gradient so far has none.
            optimizer.load_state_dict({**optimizer.state_dict(), "state": state})


class _LossOf(nn.Module):
    """Accelerate averages the gradients of a module's output, and a method's loss comes from several passes."""

    def __init__(self, weights: Sequence[nn.Parameter]) -> None:
        super().__init__()
        self.weights = nn.ParameterList(weights)

    def forward(self, loss: torch.Tensor) -> torch.Tensor:
        return loss.clone()


def _diverged(sign: str) -> FeintError:
    return FeintError(
        f"training diverged: {sign}. No model was saved, and any checkpoint is the last good one. "
        "Start again in another --out, with a lower --learning-rate"
    )


def _parameters(optimizer: torch.optim.Optimizer) -> list[torch.nn.Parameter]:
    return [parameter for group in optimizer.param_groups for parameter in group["params"]]
