"""Choosing a device, and running a module without disturbing its caller."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from feint.errors import FeintError
from feint.models.batching import TOKEN_BUDGET, bucket


def pick_device(name: str) -> torch.device:
    """The device that `--device` names. "auto" is the accelerator if there is one."""
    if name == "auto":
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise FeintError(f"--device {name}: not available here ({str(error).splitlines()[0]:.200})") from error


def device_of(module: torch.nn.Module) -> torch.device:
    return next(module.parameters()).device


def token_budget(module: torch.nn.Module) -> int:
    """A CPU is fastest while a batch stays in its caches; an accelerator wants far more at once."""
    return TOKEN_BUDGET if device_of(module).type == "cpu" else 16 * TOKEN_BUDGET


def cpu_has_bf16() -> bool:
    return torch.backends.mkldnn.is_available() and torch.ops.mkldnn._is_mkldnn_bf16_supported()


@contextmanager
def lower_precision(module: torch.nn.Module, enabled: bool) -> Iterator[None]:
    """Inside the block the module computes in bf16 if `enabled`, and otherwise in fp32 whatever the caller set."""
    kind = device_of(module).type
    # On a CPU, the backward pass of fused attention in bf16 takes a third of a training step.
    plain_attention = sdpa_kernel(SDPBackend.MATH) if enabled and kind == "cpu" else nullcontext()
    # On a CPU without bf16, oneDNN is still asked for an LSTM, and fails.
    lacks_kernels = enabled and kind == "cpu" and not cpu_has_bf16()
    own_kernels = torch.backends.mkldnn.flags(False, None, None, None) if lacks_kernels else nullcontext()
    with torch.autocast(kind, torch.bfloat16, enabled), plain_attention, own_kernels:
        yield


def padded_size(size: int) -> int:
    """What to pad an axis of a batch to. In bf16 a CPU keeps a kernel and its buffers for each shape that it meets,
    which takes gigabytes on texts of many lengths. So there, sizes are rounded up to a few."""
    return bucket(size) if torch.is_autocast_enabled("cpu") else size


@contextmanager
def without_dropout(module: torch.nn.Module) -> Iterator[None]:
    """Turn off dropout inside the block, and then put the module back in the mode that it had."""
    was_training = module.training
    module.eval()
    try:
        yield
    finally:
        module.train(was_training)


@contextmanager
def scoring(module: torch.nn.Module) -> Iterator[None]:
    """Turn off dropout and gradients inside the block."""
    with without_dropout(module), torch.no_grad():
        yield


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed torch inside the block, and give the caller's random state back after it."""
    with torch.random.fork_rng(devices=range(torch.cuda.device_count())):
        torch.manual_seed(seed)
        yield
