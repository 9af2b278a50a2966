"""`consistency`: a transformer learns to give a varied text the state that it first gave the clean one.

The state is the vector that the classification head reads. It says far more about a text than the logits do, so holding
on to it keeps the model's answers, and no labels are needed. Only a LoRA adapter (Hu et al. 2021) learns, and it is
merged at the end, so the result is a plain Hugging Face folder.

It is the default for a transformer. It does little against misspellings, which are the shield's job, or against
WordNet's synonyms, which are `search`'s.

    feint harden distilbert/distilbert-base-uncased-finetuned-sst-2-english train.csv --out models/hard
"""

import random
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import torch
from torch import nn

from feint.data.examples import Dataset, Example
from feint.errors import FeintError
from feint.models.protocols import Batch, Text
from feint.models.torch_modules import device_of, has_fast_bf16
from feint.options.catalogue import TrainingOptions
from feint.options.checks import refuse
from feint.training.curriculum import Curriculum, Draws
from feint.training.hardening import DEV_SHARE, Hardening, VariationMethod
from feint.training.job import Figures, History, Processes, Schedule
from feint.training.loop import Phase, Update, adam, run_loop, step_rng

TEXTS = 16_000  # An epoch has at most so many, and by default the epochs together have about so many.
MOST_EPOCHS = 8
RANK, SCALE = 16, 4.0  # The adapter's rank, and the factor on its output.
LEARNING_RATE, BATCH_SIZE = 8e-4, 32
CLEAN_SHARE, REMARK_SHARE, OTHER_SHARE = 0.20, 0.55, 0.25
PIECES = (1, 1, 1, 1, 2, 2, 2, 2, 3, 6)  # A splice joins crops of so many texts.


@dataclass
class ConsistencyMethod(VariationMethod):
    adds_synonyms = False

    def schedule(self, model: Any, train: Dataset, options: TrainingOptions) -> Schedule:
        if model.kind != "transformer":
            raise FeintError(f"--method consistency is for a transformer, not for this {model.kind}; choose search")
        refuse(options.given("patience"), "--method consistency, which never stops early")
        epochs = options.epochs or min(MOST_EPOCHS, max(1, round(TEXTS / (2 * len(train.examples)))))
        batch_size, rate = options.batch_size or BATCH_SIZE, options.learning_rate or LEARNING_RATE
        return Schedule(epochs, epochs, batch_size, rate, options.precision or "auto", options.max_minutes)

    def train(self, job: Hardening, schedule: Schedule, checkpoint: Path) -> tuple[Any, History]:
        """The rate falls to zero, so the last weights are the result, and the dev rows are scored only then."""
        if schedule.precision == "auto":
            schedule = replace(schedule, precision="bf16" if has_fast_bf16(device_of(job.model.module)) else "fp32")
        schedule = replace(schedule, max_minutes=schedule.max_minutes and (1 - DEV_SHARE) * schedule.max_minutes)
        build = partial(ConsistencyTraining, job.model, job.train, schedule, self.curriculum)
        learner, history = run_loop(build, schedule, job.seed, checkpoint)
        learner.merge()
        history[-1] |= job.score(job.model) if Processes().is_main else {}
        return job.model, history


class ConsistencyTraining:
    def __init__(self, model: Any, train: Dataset, schedule: Schedule, curriculum: Curriculum) -> None:
        self.model, self.data, self.curriculum = model, train, curriculum
        searched = curriculum.in_each_language(chain(*curriculum.searched.values()))
        others = Draws("others", [*curriculum.styles.kinds, *searched], curriculum.language_of)
        self.shares = [(curriculum.remarks, REMARK_SHARE), (others, OTHER_SHARE)]
        self.examples = with_splices(train.examples, step_rng())
        self.lengths = [len(example.text) + len(example.other or "") for example in self.examples]
        layers, self.head = _encoder_and_head(model)
        model.module.eval().requires_grad_(False)
        self.adapters = [Adapter(layer) for layer in layers]
        # The model itself is none of the `modules`, so the loop leaves its dropout off, and saves only what changes.
        self.modules = nn.ModuleList(self.adapters)
        self.states = torch.full((len(self.examples), _sizes(self.head)[0]), torch.nan, device=device_of(model.module))
        self.modules.register_buffer("states", self.states)
        self.optimizers = {"adapter": adam(self.modules, schedule.learning_rate)}
        self.phases = [Phase("consistency", schedule.epochs, decay=True, scored=False)]

    def step(self, phase: str, rows: list[int], update: Update) -> Figures:
        rng = step_rng()
        wanted = self._first_states(rows)
        examples = [self.examples[row] for row in rows]
        states = self._states([self.data.model_input(example, self._varied(example.text, rng)) for example in examples])
        # Unlike the square, the root still pulls on a small difference, which can flip a row near the boundary.
        loss = ((states - wanted).square().mean(1) + 1e-8).sqrt().mean()
        update("adapter", loss)
        return {"loss": loss.item()}

    def _varied(self, text: str, rng: random.Random) -> str:
        return text if rng.random() < CLEAN_SHARE else self.curriculum.varied(text, rng, self.shares)

    def _first_states(self, rows: list[int]) -> torch.Tensor:
        """What the frozen model gives these clean texts. Each is computed once, when it is first needed."""
        is_missing = self.states[rows, 0].isnan().tolist()
        if missing := [row for row, lacks in zip(rows, is_missing, strict=True) if lacks]:
            examples = [self.examples[row] for row in missing]
            self.modules.eval()
            with torch.no_grad():
                self.states[missing] = self._states([self.data.model_input(row, row.text) for row in examples])
            self.modules.train()
        return self.states[rows]

    def _states(self, inputs: Sequence[Text]) -> torch.Tensor:
        """For each text, the vector from which the head computes its logits."""
        read: list[torch.Tensor] = []
        states = []
        with self.head.register_forward_pre_hook(lambda _, given: read.append(given[0])):
            for texts in [inputs] if self.model.padding_side else [[text] for text in inputs]:
                batch = self.model.encode(texts)
                self.model.forward(batch)
                states.append(read[-1] if read[-1].dim() == 2 else _at_last_token(read[-1], batch, self.model.pad_id))
        return torch.cat(states).float()

    def merge(self) -> None:
        """Make the adapter part of the model's own weights."""
        for adapter in self.adapters:
            adapter.merge()
        self.model.module.requires_grad_(True)

    def dev_score(self, phase: str) -> Figures:
        return {}

    def save(self, folder: Path) -> None:
        self.model.save(folder)


class Adapter(nn.Module):
    """A change of low rank to one linear layer. It is added while the adapter is in training mode.

    It hooks into the layer, which thus stays in its place for the packed encoder, and it makes no copies in fp32.
    """

    def __init__(self, layer: Any) -> None:
        super().__init__()
        inputs, outputs = _sizes(layer)
        self.down = nn.Parameter(torch.empty(RANK, inputs).uniform_(-1, 1).div(inputs**0.5).to(layer.weight.device))
        self.up = nn.Parameter(torch.zeros(outputs, RANK, device=layer.weight.device))
        self.weight = layer.weight.detach() if isinstance(layer, nn.Linear) else layer.weight.detach().T
        self.hook = layer.register_forward_hook(self._add)

    def _add(self, layer: nn.Module, given: tuple[torch.Tensor, ...], output: torch.Tensor) -> torch.Tensor:
        if not self.training:
            return output
        low = nn.functional.linear(given[0], self.down).flatten(0, -2)
        return torch.addmm(output.flatten(0, -2), low, self.up.T, alpha=SCALE).view(output.shape)

    def merge(self) -> None:
        self.hook.remove()
        self.weight += SCALE * (self.up @ self.down).detach()


def with_splices(examples: Sequence[Example], rng: random.Random) -> list[Example]:
    """Some rows, and as many crops and splices of them, which reach the boundary, where clean accuracy is lost."""

    def crop() -> str:
        text = rng.choice(examples).text
        words = re.findall(r"\S+\s*", text) if " " in text.strip() else list(text)  # Some scripts have no spaces.
        length = rng.randint(min(2, len(words)), len(words))
        start = rng.randint(0, len(words) - length)
        return "".join(words[start : start + length]).strip()

    rows = rng.sample(examples, min(len(examples), TEXTS // 2))
    return rows + [replace(row, text=" ".join(crop() for _ in range(rng.choice(PIECES)))) for row in rows]


def _encoder_and_head(model: Any) -> tuple[list[nn.Module], nn.Module]:
    """The linear layers that read every token, and the first of the head, as a pass over one text shows them.

    An encoder's head reads one vector for the whole text. A decoder's is one layer, which reads every token's.
    """
    from transformers.pytorch_utils import Conv1D  # It is GPT-2's linear layer.

    calls: list[tuple[nn.Module, bool]] = []
    hooks = [
        layer.register_forward_pre_hook(lambda own, given: calls.append((own, given[0].shape[:-1].numel() == 1)))
        for layer in model.module.modules()
        if isinstance(layer, nn.Linear | Conv1D)
    ]
    with torch.no_grad():
        batch = model.encode(["This is a good film"])
        model.module(**{name: values.to(device_of(model.module)) for name, values in batch.items()})
    for hook in hooks:
        hook.remove()
    head = len(calls) - 1
    while head > 0 and calls[head][1] and calls[head - 1][1]:
        head -= 1
    if head < 1:
        raise FeintError(f"{model.name}: has no linear layers for an adapter; choose --method search")
    return list(dict.fromkeys(layer for layer, _ in calls[:head])), calls[head][0]


def _at_last_token(states: torch.Tensor, batch: Batch, pad_id: int | None) -> torch.Tensor:
    """Each text's state at its last token that is no padding, from which a decoder takes its logits."""
    ids = batch["input_ids"]
    last = (torch.arange(ids.shape[1]) * (ids != (-1 if pad_id is None else pad_id))).argmax(1)
    return states[torch.arange(len(ids)), last]


def _sizes(layer: Any) -> tuple[int, int]:
    """The sizes of a linear layer's input and output. GPT-2's layers store their weights the other way round."""
    rows, columns = layer.weight.shape
    return (columns, rows) if isinstance(layer, nn.Linear) else (rows, columns)
