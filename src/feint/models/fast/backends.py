"""The back ends that a copy of a transformer can run on."""

import copy
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch

from feint.errors import FeintError
from feint.models.batching import MAX_PADDING
from feint.models.devices import device_of, scoring, token_budget
from feint.models.fast.exporting import exported, quantised
from feint.models.fast.int8 import CALIBRATION_TEXTS, Int8Linear
from feint.models.fast.packed_encoder import PackedEncoder, linear_in
from feint.models.fast.shared_prefixes import SharedPrefixes, has_prefixes_to_share
from feint.models.onnx_files import Session
from feint.models.protocols import Floats, Text
from feint.models.token_classifier import Runner
from feint.models.transformer_classifier import TransformerClassifier, run_module


class FastCopy:
    """The model's tokenizer with its weights on another back end."""

    def __init__(self, model: TransformerClassifier, backend: str, doubt: float = 0.0) -> None:
        self.model = model
        self.backend = backend
        self.doubt = doubt
        with scoring(model.module):
            self.run = RUNNERS[backend](model)

    def __reduce__(self) -> tuple[Any, ...]:
        return FastCopy, (self.model, self.backend, self.doubt)  # A worker builds the copy again.

    def logits(self, texts: Sequence[Text]) -> Floats:
        computes_no_padding = isinstance(self.run, PackedEncoder | SharedPrefixes)
        max_padding = 1.0 if computes_no_padding else MAX_PADDING
        with scoring(self.model.module):
            return self.model.run_all(texts, self.run, token_budget(self.model.module), max_padding)

    def outputs(self, texts: Sequence[Text]) -> list[Floats]:
        return list(self.logits(texts))


def is_packable_decoder(model: TransformerClassifier) -> bool:
    return (
        device_of(model.module).type == "cpu" and model.padding_side == "right" and has_prefixes_to_share(model.module)
    )


def _packed(model: TransformerClassifier) -> Runner:
    if model.is_packable_encoder:
        return PackedEncoder(model.module, linear_in(torch.float32))
    if is_packable_decoder(model):
        return SharedPrefixes(model.module)
    raise FeintError(
        f"--backend packed: is for BERT, RoBERTa, DistilBERT and some decoders, on a CPU, not for {model.name}"
    )


def _bf16(model: TransformerClassifier) -> Runner:
    if model.is_packable_encoder:
        return PackedEncoder(model.module, linear_in(torch.bfloat16))
    return partial(run_module, copy.deepcopy(model.module).to(torch.bfloat16).eval())


def _int8(model: TransformerClassifier) -> Runner:
    if not (model.is_packable_encoder and hasattr(torch.ops.onednn, "qlinear_pointwise")):
        return Session(quantised(model))
    encoder = PackedEncoder(model.module, Int8Linear)
    encoder(model.padded(model.tokenize(CALIBRATION_TEXTS), range(len(CALIBRATION_TEXTS))))
    return encoder


RUNNERS: dict[str, Callable[[TransformerClassifier], Runner]] = {
    "int8": _int8,
    "bf16": _bf16,
    "packed": _packed,
    "onnx": lambda model: Session(exported(model)),
}
