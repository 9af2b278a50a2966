"""Running a torch module: its device, precision and batches, and its weights on disk, always as safetensors."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.overrides import TorchFunctionMode

from feint.errors import FeintError
from feint.models.protocols import Features

TOKEN_BUDGET = 512  # The states of a larger batch leave the caches, and get fresh pages from the system in each layer.
FIRST_TORCH_FOR_MPS = "2.10"  # Before it, a Mac's GPU lacks the kernels for bags of embeddings.
MAX_PADDING = 0.1  # A batch may spend this share of the budget on padding.
# With fewer rows or weights, a product takes less time than oneDNN needs to prepare for it.
LEAST_ROWS, LEAST_WEIGHTS = 8, 50_000


def pick_device(name: str) -> torch.device:
    """The device that `--device` names. "auto" is the accelerator, if there is one that torch serves in full."""
    lacks_kernels = ["mps"] if torch.__version__ < FIRST_TORCH_FOR_MPS else []
    if name == "auto":
        found = torch.accelerator.current_accelerator(check_available=True)
        return torch.device("cpu") if found is None or found.type in lacks_kernels else found
    if str(name).partition(":")[0] in lacks_kernels:
        raise FeintError(f"--device {name}: needs torch {FIRST_TORCH_FOR_MPS} or later, not {torch.__version__}")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise FeintError(f"--device {name}: not available here ({str(error).splitlines()[0]:.200})") from error


def device_of(module: torch.nn.Module) -> torch.device:
    return next(module.parameters()).device


def token_budget(module: torch.nn.Module) -> int:
    """A CPU is fastest while a batch stays in its caches; an accelerator wants far more at once."""
    return TOKEN_BUDGET if device_of(module).type == "cpu" else 32 * TOKEN_BUDGET


def has_avx() -> bool:
    return torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")


def cpu_has_bf16() -> bool:
    return torch.backends.mkldnn.is_available() and torch.ops.mkldnn._is_mkldnn_bf16_supported()


def has_fast_bf16(device: torch.device) -> bool:
    """Whether the hardware itself multiplies in bf16. Where that is emulated, it is slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    has_only_avx512 = torch.cpu._is_avx512_supported() and not torch.cpu._is_avx512_bf16_supported()
    return device.type == "cpu" and cpu_has_bf16() and not has_only_avx512


@contextmanager
def switched_off(library: Any) -> Iterator[None]:
    """Do without `torch.backends.cudnn` or `mkldnn` inside the block.

    Their own `flags` read and reset the TF32 settings too, and fail once a program has used the newer ones.
    """
    was_enabled = library.enabled
    library.enabled = False
    try:
        yield
    finally:
        library.enabled = was_enabled


def _attention_for_any_shape(module: torch.nn.Module) -> AbstractContextManager[Any]:
    """A new GPU would choose cuDNN's attention, which plans anew for each shape, and nearly every batch has its own."""
    others = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
    return sdpa_kernel(others) if device_of(module).type == "cuda" else nullcontext()


@contextmanager
def lower_precision(module: torch.nn.Module, enabled: bool) -> Iterator[None]:
    """Inside the block the module computes in bf16 if `enabled`, and otherwise in fp32 whatever the caller set."""
    kind = device_of(module).type
    # On a CPU, the backward pass of fused attention in bf16 takes a third of a training step.
    attention = sdpa_kernel(SDPBackend.MATH) if enabled and kind == "cpu" else _attention_for_any_shape(module)
    # On a CPU without bf16, oneDNN is still asked for an LSTM, and fails.
    lacks_kernels = enabled and kind == "cpu" and not cpu_has_bf16()
    own_kernels = switched_off(torch.backends.mkldnn) if lacks_kernels else nullcontext()
    with torch.autocast(kind, torch.bfloat16, enabled), attention, own_kernels:
        yield


def padded_size(size: int) -> int:
    """What to pad an axis of a batch to. In bf16 a CPU keeps a kernel and its buffers for each shape that it meets,
    which takes gigabytes on texts of many lengths. So there, sizes are rounded up to a few."""
    return bucket(size) if torch.is_autocast_enabled("cpu") else size


class _OneDnnProducts(TorchFunctionMode):
    """Linear layers multiply in oneDNN, still in fp32. torch's own choice, MKL, runs at half speed on AMD's CPUs."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.nn.functional.linear and len(args) == 3 and not torch.is_grad_enabled():
            states, weight, _ = args
            is_large = states.numel() >= LEAST_ROWS * weight.shape[-1] and weight.numel() >= LEAST_WEIGHTS
            if is_large and states.dtype == weight.dtype == torch.float32 and not torch.is_autocast_enabled("cpu"):
                return torch.ops.mkldnn._linear_pointwise(*args, "none", [], "")
        return func(*args, **kwargs or {})


@contextmanager
def scoring(module: torch.nn.Module) -> Iterator[None]:
    """Turn off dropout and gradients inside the block.

    A module that is not being trained has no dropout on, and is not touched, so that several threads can call it.
    """
    if is_training := module.training:
        module.eval()
    is_wide_transformer = getattr(getattr(module, "config", None), "hidden_size", 0) ** 2 >= LEAST_WEIGHTS
    gains = is_wide_transformer and device_of(module).type == "cpu" and has_avx()
    try:
        with torch.no_grad(), _OneDnnProducts() if gains else _attention_for_any_shape(module):
            yield
    finally:
        if is_training:
            module.train()


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed torch inside the block, and give the caller's random state back after it."""
    with torch.random.fork_rng(devices=range(torch.cuda.device_count())):
        torch.manual_seed(seed)
        yield


def run_module(module: torch.nn.Module, features: Features) -> Any:
    """The logits of one padded batch, as an array."""
    inputs = {key: torch.from_numpy(value).to(device_of(module)) for key, value in features.items()}
    return module(**inputs).logits.float().cpu().numpy()


def by_length(
    lengths: Sequence[int], budget: int = TOKEN_BUDGET, max_padding: float = MAX_PADDING
) -> Iterator[list[int]]:
    """Indices in batches of at most `budget` padded tokens, cut early where padding would be waste."""
    batch: list[int] = []
    real_tokens = 0
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        padding = len(batch) * lengths[index] - real_tokens
        if batch and ((len(batch) + 1) * lengths[index] > budget or padding > max_padding * budget):
            yield batch
            batch, real_tokens = [], 0
        batch.append(index)
        real_tokens += lengths[index]
    if batch:
        yield batch


def in_batches(
    run: Callable[[list[Any]], Iterable[Any]], items: Sequence[Any], budget: int, length: Callable[[Any], int] = len
) -> list[Any]:
    """The result of `run` for each item, in the items' order. It is given them in batches of like length."""
    results = {}
    for rows in by_length(list(map(length, items)), budget):
        results.update(dict(zip(rows, run([items[row] for row in rows]), strict=True)))
    return [results[row] for row in range(len(items))]


def bucket(size: int) -> int:
    """The size, rounded up to one of four steps between two powers of two, and to at least 8."""
    step = max(8, 2 ** (size.bit_length() - 3))
    return size + -size % step


def save_weights(module: torch.nn.Module, path: Path) -> None:
    save_file({name: value.detach().cpu().clone() for name, value in module.state_dict().items()}, path)


def load_weights(module: torch.nn.Module, path: Path) -> None:
    """Fill the module from the file, and leave it ready for inference."""
    try:
        module.load_state_dict(load_file(path))
    except (OSError, RuntimeError, SafetensorError) as error:
        raise FeintError(f"{path}: missing or damaged ({error})") from error
    module.eval()


def fingerprint(module: torch.nn.Module) -> str:
    """A short hash of all the weights."""
    hasher = hashlib.sha256()
    for _, value in sorted(module.state_dict().items()):
        hasher.update(value.detach().cpu().contiguous().flatten().view(torch.uint8).numpy().data)
    return hasher.hexdigest()[:16]
