"""Spreading a run over Ray. Each worker runs a scheduler of its own, and the driver alone writes results."""

import math
import os
import socket
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import islice
from typing import Any
from urllib.parse import urlsplit

import torch

from feint.errors import FeintError, ModelUnavailable, needs_extra
from feint.models.python_file import MODULE_PREFIX
from feint.runs.driver import Driver, Spread
from feint.runs.records import Record

SHARD = 128  # rows at most, which a worker's death makes others redo
RETRIES, CONNECT_SECONDS = 3, 10


@contextmanager
def on_ray(workers: int | None, address: str | None, gpu: bool) -> Iterator[Spread]:
    """A local Ray instance for as long as the block lasts, or the cluster at `address`."""
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    if not address:  # or Ray listens on every network, where anyone could run code on it
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    with needs_extra("ray", "--workers"):
        import ray
    ours = not ray.is_initialized()
    try:
        if ours and address and (place := urlsplit(f"//{address.removeprefix('ray://')}")).port:
            socket.create_connection(
                (place.hostname, place.port), CONNECT_SECONDS
            ).close()  # Ray would wait for minutes
        if ours:
            ray.init(**_settings(workers, address), log_to_driver=False, logging_level="ERROR")
    except (OSError, ValueError) as error:
        raise FeintError(f"--ray-address {address}: no Ray cluster answers there ({error})") from error
    try:
        for name in [name for name in sys.modules if name.startswith(MODULE_PREFIX)]:
            ray.cloudpickle.register_pickle_by_value(sys.modules[name])  # no worker could import the user's file
        count = workers or max(1, int(ray.cluster_resources().get("GPU" if gpu else "CPU", 1)))
        threads = 1 if address else max(1, torch.get_num_threads() // count)
        shard = ray.remote(_attack_shard).options(max_retries=RETRIES, num_gpus=int(gpu and bool(address)))
        yield lambda driver, rows, survey: _spread(ray, shard, count, threads, driver, rows, survey)
    finally:
        if ours:
            ray.shutdown()


def _settings(workers: int | None, address: str | None) -> dict[str, Any]:
    if address:
        return {"address": address}
    environment = {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    local = {"address": "local", "include_dashboard": False, "num_cpus": workers}
    return {**local, "runtime_env": {"env_vars": environment}}


def _spread(
    ray: Any, shard: Any, count: int, threads: int, driver: Driver, rows: Sequence[int], survey: bool
) -> Iterator[Record]:
    if not rows:
        return
    try:
        stored = ray.put(driver)
    except TypeError as error:
        raise FeintError(f"--workers: the model cannot be sent to another process ({error!s:.300})") from error
    size = min(SHARD, math.ceil(len(rows) / (2 * count)))
    # In a list, Ray passes the reference and not its value, so a worker fetches the model only once.
    waiting = (shard.remote([stored], rows[at : at + size], survey, threads) for at in range(0, len(rows), size))
    running = list(islice(waiting, count))
    while running:
        (finished,), running = ray.wait(running)
        try:
            records = ray.get(finished)
        except ray.exceptions.RayError as error:
            cause = getattr(error, "cause", None) or error
            raise ModelUnavailable(
                f"a worker failed ({type(cause).__name__}: {cause!s:.300}). "
                "Finished rows are kept; the same command goes on from there"
            ) from error
        running += islice(waiting, 1)
        yield from records


def _attack_shard(stored: list[Any], rows: Sequence[int], survey: bool, threads: int) -> list[Record]:
    torch.set_num_threads(threads)
    return list(_fetched(stored[0]).attack_rows(rows, survey))


@lru_cache(maxsize=1)
def _fetched(reference: Any) -> Driver:
    import ray

    return ray.get(reference)
