"""A training job: the user's request, the processes that carry it out, and the folder that it fills.

Work goes on in `OUT.partial`, and `OUT` appears whole or not at all. A job's recipe is all that decides its result: the
model, the data and the options. A model's card is the JSON file in its folder that holds the recipe and the results.
"""

import math
import os
import shutil
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar, TypeVar

from feint.errors import FeintError
from feint.fingerprints import own_code
from feint.languages.detection import Languages
from feint.models import folders
from feint.options.catalogue import DataOptions, GoalOptions, ModelOptions, ShieldOptions, TrainingOptions
from feint.progress import note, warn, warnings_so_far
from feint.storage import FORMAT, locked, naming_faults, read_versioned, require_same, require_unused, write_json

# A new net stays at chance for some 200 steps, which on a small file are many epochs.
PATIENT_EPOCHS, PATIENT_STEPS = 3, 300
# These launchers split a model's weights among the processes, and Feint's loop averages whole gradients.
SHARDINGS = {
    "DEEPSPEED": "DeepSpeed",
    "FSDP": "FSDP",
    "MEGATRON_LM": "Megatron-LM",
    "PARALLELISM_CONFIG": "parallelism",
}
LONGEST_WAIT = timedelta(days=7)  # The other processes wait while the first attacks the dev rows.

T = TypeVar("T")
Figures = dict[str, float]  # Named numbers, such as a loss.
History = list[dict[str, Any]]  # For each epoch, its phase, its number, its time and its figures.
Recipe = Mapping[str, Any]
Result = dict[str, Any]  # What `train` and `harden` return.
# Given a checkpoint's path, this trains, and returns what can `save` itself, and the learning curves.
Learn = Callable[[Path], tuple[Any, History]]


@dataclass(frozen=True)
class Schedule:
    epochs: int  # Training takes at most so many.
    patience: int | None  # It stops after so many epochs without a better dev score. None keeps the last weights.
    batch_size: int
    learning_rate: float
    precision: str = "fp32"  # With "bf16", the arithmetic is in bf16 and the weights stay in fp32.
    max_minutes: float | None = None

    def since(self, started: float) -> "Schedule":
        """This schedule, with its time limit shortened by what has passed since `started`."""
        if self.max_minutes is None:
            return self
        return replace(self, max_minutes=self.max_minutes - (time.monotonic() - started) / 60)


def schedule_for(defaults: Any, rows: int, options: TrainingOptions, stops_early: bool = True) -> Schedule:
    """The user's options, and for the rest the `epochs`, `batch_size` and `learning_rate` of `defaults`.

    Where the learning rate falls to zero, the last epochs are the best, so nothing `stops_early`.
    """
    epochs, batch_size = options.epochs or defaults.epochs, options.batch_size or defaults.batch_size
    patience = max(PATIENT_EPOCHS, math.ceil(PATIENT_STEPS * batch_size / rows)) if stops_early else epochs
    rate, precision = options.learning_rate or defaults.learning_rate, options.precision or "fp32"
    return Schedule(epochs, options.patience or patience, batch_size, rate, precision, options.max_minutes)


def worth(dev: Figures) -> float:
    """What picks the best checkpoint: the sum of its dev figures.

    The first, the figure on clean data, counts double: a defence must not buy its gains with clean accuracy.
    """
    return next(iter(dev.values())) + sum(dev.values())


class Processes:
    """The processes that train one model together under `accelerate launch`. Usually there is just one."""

    accelerator: ClassVar[Any] = None  # Accelerate's state is global, so a single process leaves it alone.

    def __init__(self) -> None:
        # A cluster may set RANK for any job. Only a launch of several processes sets both of these too.
        self.count = int(os.environ.get("WORLD_SIZE") or 1) if "LOCAL_RANK" in os.environ else 1
        self.rank = int(os.environ.get("RANK", os.environ["LOCAL_RANK"])) if self.count > 1 else 0
        self.is_main = self.rank == 0

    def join(self, device: str) -> None:
        """Meet the other processes. That gives each its own GPU, so it must come before a model is loaded."""
        if self.count == 1 or self.accelerator:
            return
        for variable, name in SHARDINGS.items():
            if os.environ.get(f"ACCELERATE_USE_{variable}", "").lower() in ("true", "1"):
                raise FeintError(
                    f"accelerate launch: a {name} config is not supported, since each of Feint's processes holds "
                    "the whole model. Launch with --multi_gpu, and with no such config"
                )
        from accelerate import Accelerator, DistributedDataParallelKwargs, InitProcessGroupKwargs
        from accelerate.state import is_initialized

        from feint.models.torch_modules import pick_device

        if is_initialized():
            raise FeintError(
                "this program has an Accelerator of its own over several processes, whose settings Feint's training "
                "would share and change. Train in a command of its own: accelerate launch -m feint train ..."
            )
        if ":" in device or (kind := pick_device(device).type) == "mps":
            raise FeintError(f"--device {device}: is one device, which several processes cannot share; use cuda or cpu")
        # A loss need not reach every weight. Accelerate joins CPU processes only when cpu=True.
        settings = [
            DistributedDataParallelKwargs(find_unused_parameters=True),
            InitProcessGroupKwargs(timeout=LONGEST_WAIT),
        ]
        Processes.accelerator = Accelerator(cpu=kind == "cpu", kwargs_handlers=settings)

    def broadcast(self, value: T) -> T:
        """What the main process has for this value. Every decision goes by that, so that all stay in step."""
        if self.count == 1:
            return value
        from accelerate.utils import broadcast_object_list

        return broadcast_object_list([value])[0]

    def split_batch(self, rows: list[int]) -> tuple[list[int], float]:
        """This process's part of a batch, and the weight of its loss in the mean over all processes.

        No process is left idle, or the others would wait for it. One with no rows repeats a row, at no weight.
        """
        part = rows[self.rank :: self.count]
        return part or rows[:1], self.count * len(part) / len(rows)


@dataclass(frozen=True)
class TrainingRequest:
    model: Any  # As the user named it.
    data: Any  # The training rows and, if the user named any, the dev rows. Both are of the task's own kind.
    dev: Any
    out: Path
    options: TrainingOptions
    model_options: ModelOptions
    data_options: DataOptions
    goal: GoalOptions = field(default_factory=GoalOptions)
    shield: ShieldOptions = field(default_factory=ShieldOptions)  # How many sentences a new selector is judged by.
    contrast: Any = None  # Rows whose meaning was really changed, for the closing check.
    seen: Mapping[str, float] = field(default_factory=dict)  # How common each kind of variation is in real messages.
    checks: bool = True  # Otherwise the caller judges the result.

    def __post_init__(self) -> None:
        Processes().join(self.model_options.device)

    @property
    def seed(self) -> int:
        return self.data_options.seed

    @cached_property
    def languages(self) -> Languages:
        """Those of a classifier's training rows."""
        return Languages.of(self.data.editing(self.data_options.field).texts, self.data_options.language)

    def deliver(self, recipe: Recipe, learn: Learn, check: Callable[[], Any] | None = None) -> Result:
        """Train into the folder `out`, and describe the result. `check` compares it with the model as it was."""

        def work(checkpoints: Path, folder: Path) -> dict[str, Any]:
            trained, history = learn(checkpoints / "checkpoint.safetensors")
            with naming_faults(folder):
                trained.save(folder)
            if not (check and self.checks and Processes().is_main):
                return {"history": history}
            checked = asdict(check())
            gate = {"passed": not checked["failures"], "failures": checked["failures"]}
            return {"history": history, "check": checked, "gate": gate}

        card = self.run(recipe, work)
        kept = next((epoch for epoch in reversed(card["history"]) if epoch.get("kept")), card["history"][-1])
        result = {"out": str(self.out), "method": recipe["method"], "epoch": kept["epoch"]}
        result |= {name: value for name, value in kept.items() if name.startswith("dev_")}
        if attack := card.get("check", {}).get("scored_against"):
            result["scored_against"] = attack
        result |= {key: card[key] for key in ("check", "gate", "history") if key in card}
        return result | {"warnings": warnings_so_far()}

    def run(self, recipe: Recipe, work: Callable[[Path, Path], dict[str, Any]]) -> dict[str, Any]:
        """Start, resume or find finished the job that `recipe` describes, and return the model's card.

        `work` keeps checkpoints in its first folder, saves the model in the second, and returns entries for the card.
        """
        out, recipe, processes = self.out, {**recipe, "seed": self.seed}, Processes()
        if processes.broadcast((out / folders.CARD).exists()):
            card = folders.read_card(out)
            require_same(out, card.get("recipe", {}), recipe)
            note(f"{out} already holds this model")
            return card
        partial = Path(f"{out.resolve()}.partial")
        if not processes.is_main:
            with TemporaryDirectory() as unused:
                return work(partial, Path(unused))
        require_unused(out)
        recipe_file, staging = partial / "recipe.json", partial / "model"
        if not recipe_file.exists():
            require_unused(partial)
        with locked(partial):
            checkpoints = {*partial.glob("*.safetensors"), *partial.glob("*.json")} - {recipe_file}
            if checkpoints and read_versioned(recipe_file).get("code") == own_code():
                require_same(partial, read_versioned(recipe_file)["recipe"], recipe)
            elif checkpoints:
                warn(f"{partial}: starting again, since another version of Feint began it")
                for path in checkpoints:
                    path.replace(f"{path}.old")
            write_json(recipe_file, {"format": FORMAT, "code": own_code(), "recipe": recipe})
            shutil.rmtree(staging, ignore_errors=True)
            staging.mkdir()
            folders.seal(staging, {"recipe": recipe, **work(partial, staging)})
            if out.exists():
                out.resolve().rmdir()
            staging.rename(out.resolve())
        shutil.rmtree(partial)
        return read_versioned(out / folders.CARD)
