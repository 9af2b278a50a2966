"""Choosing a faster copy of a transformer. None is trusted before it is timed and checked."""

import os
import platform
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from math import inf

import numpy as np
import torch

from feint.errors import FeintError
from feint.models.devices import cpu_has_bf16, device_of
from feint.models.fast import exporting
from feint.models.fast.backends import FastCopy, is_packable_decoder
from feint.models.protocols import Floats, Text
from feint.models.transformer_classifier import TransformerClassifier
from feint.progress import note
from feint.seeds import digest
from feint.storage import read_json, write_json

SAMPLE_TOKENS = 700  # A copy is timed and checked on about this many.
# These limit a copy's `drift`. A search compares small differences, and on SST-2 dev a drift of 3% cost it three
# points of success. So `auto` allows far less than a back end that the user names.
AUTO_DRIFT = 0.025
MAX_DRIFT = 0.25
DOUBT = 4  # A margin that is nearer to zero than so many of the copy's mean errors may have either sign.
MIN_SPEED_UP = 1.1  # A copy must be this many times as fast as the model.
EXPORT_ROWS = 100  # With fewer rows, an export to ONNX takes longer than it saves.


def checked_copy(model: TransformerClassifier, backend: str, texts: Sequence[Text]) -> FastCopy:
    """A copy on the back end that the user named, or a refusal if it strays far from the model."""
    sample = _sample(model, texts)
    fast = FastCopy(model, backend)
    if not (error := _measure_error(fast, sample, model.logits(sample))) <= MAX_DRIFT:
        raise FeintError(f"--backend {backend}: its logits are {error:.0%} off those of {model.name}; choose another")
    return fast


def fastest_copy(model: TransformerClassifier, texts: Sequence[Text]) -> FastCopy | None:
    """The fastest copy that agrees with the model on some of these texts; None if the model itself is.

    The timings are kept for this model and machine. Agreement depends on the texts, so it is checked every time.
    """
    sample = _sample(model, texts)
    copy_on = cache(lambda backend: FastCopy(model, backend))
    candidates = _candidates(model, len(texts))
    path = exporting.cache_folder("speeds") / f"{digest(model.fingerprint, candidates, _machine(model))}.json"
    try:
        speed_ups = {backend: float(read_json(path)[backend]) for backend in candidates}
    except (FeintError, KeyError, TypeError, ValueError):
        speed_ups = dict.fromkeys(candidates, 0.0)
        own_seconds = _seconds(model, sample, inf)
        for backend in candidates:
            try:
                speed_ups[backend] = own_seconds / _seconds(copy_on(backend), sample, own_seconds)
            except Exception as error:  # Whatever an exporter or a kernel lacks, the model itself still runs.
                note(f"back end {backend} is not used: {error!r:.200}")
        with suppress(FeintError, OSError):  # A cache that cannot be written only costs time.
            write_json(path, speed_ups)
    exact = model.logits(sample)
    for backend in sorted(candidates, key=speed_ups.__getitem__, reverse=True):
        if speed_ups[backend] >= MIN_SPEED_UP and _measure_error(copy_on(backend), sample, exact) <= AUTO_DRIFT:
            return copy_on(backend)
    return None


def untimed_copy(model: TransformerClassifier, texts: Sequence[Text]) -> FastCopy | None:
    """For a scan or a training job, which must repeat exactly. Integers are faster on every processor that has AVX2."""
    if not (model.is_packable_encoder and torch.backends.cpu.get_cpu_capability().startswith("AVX")):
        return None
    fast, sample = FastCopy(model, "int8"), _sample(model, texts)
    return fast if _measure_error(fast, sample, model.logits(sample)) <= AUTO_DRIFT else None


def _candidates(model: TransformerClassifier, rows: int) -> list[str]:
    if device_of(model.module).type != "cpu":
        return ["bf16"]
    bf16 = ["bf16"] if cpu_has_bf16() else []
    if model.is_packable_encoder:
        return ["int8", *bf16, "packed"]
    can_export = rows >= EXPORT_ROWS and all(map(find_spec, ("onnx", "onnxruntime", "onnxscript")))
    return [*bf16, *["packed"] * is_packable_decoder(model), *["onnx"] * can_export]


def _machine(model: TransformerClassifier) -> list[object]:
    """What the speed of a back end depends on, besides the model."""
    processor = [platform.machine(), torch.backends.cpu.get_cpu_capability(), os.cpu_count(), torch.get_num_threads()]
    return [platform.node(), *processor, torch.__version__, str(device_of(model.module))]


def drift(exact: Floats, other: Floats) -> float:
    """The mean error in the other logits, as a share of the mean size of the exact ones."""
    return _mean_size(exact - other) / max(_mean_size(exact), 1e-9)


def _mean_size(logits: Floats) -> float:
    """Only the differences within a row count, unless it has just one logit."""
    return float(np.abs(logits - logits.mean(1, keepdims=True) * (logits.shape[1] > 1)).mean())


def _measure_error(fast: FastCopy, sample: Sequence[Text], exact: Floats) -> float:
    """Set the copy's `doubt`, and return its drift."""
    logits = fast.logits(sample)
    fast.doubt = DOUBT * _mean_size(exact - logits)
    return drift(exact, logits)


def _sample(model: TransformerClassifier, texts: Sequence[Text]) -> Sequence[Text]:
    """A few texts from all over the data."""
    some = texts[:: max(1, len(texts) // 64)][:64]
    sizes = np.cumsum([len(ids) for ids in model.tokenize(some)["input_ids"]])
    return some[: max(4, int((sizes <= SAMPLE_TOKENS).sum()))]


def _seconds(scorer: TransformerClassifier | FastCopy, sample: Sequence[Text], to_beat: float) -> float:
    """The time for the sample's texts, each with two variants, as a search sends them.

    It is processor time, which other programs disturb less. A first pass warms up, and is the only one if it is far
    too slow.
    """
    few = sample[: max(1, len(sample) // 3)]
    texts = [text + end if isinstance(text, str) else text for text in few for end in ("", " .", " !")]
    for _ in range(2):
        started = time.process_time()
        scorer.logits(texts)
        seconds = time.process_time() - started
        if seconds > 10 * to_beat:
            break
    return seconds
