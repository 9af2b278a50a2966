"""Spreading a run over processes. Each worker runs a scheduler of its own, and the driver alone writes results.

Workers on this machine are plain processes, which open no port and contact no host. Ray is used only for a cluster
that is running already, because starting one asks the cloud providers' metadata addresses where it is.
"""

import math
import os
import socket
import sys
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import contextmanager
from itertools import islice
from typing import Any
from urllib.parse import urlsplit

import cloudpickle

from feint.attacks.engine.records import Record
from feint.errors import FeintError, ModelUnavailable, needs_extra
from feint.runs.driver import Driver, Spread
from feint.user_code import MODULE_PREFIX

SHARD_ROWS = 128  # A worker's death makes the others redo this many rows at most.
RETRIES = 3
CONNECT_SECONDS = 10
THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")

# In a worker, the driver that it has unpacked, so that it loads the model only once.
_unpacked: dict[Any, Driver] = {}


@contextmanager
def spreading(workers: int | None, ray_address: str | None, gpu: bool) -> Iterator[Spread]:
    """Yield the function that attacks rows: in this process, in several on this machine, or on a Ray cluster."""
    if ray_address == "local":
        workers, ray_address = workers or _loky().cpu_count(), None
    if ray_address is None and (workers or 1) == 1:
        yield Driver.attack_rows
    elif ray_address or ("ray" in sys.modules and sys.modules["ray"].is_initialized()):
        with _connected(ray_address) as ray:
            count = workers or max(1, int(ray.cluster_resources().get("GPU" if gpu else "CPU", 1)))
            gpus = int(gpu and bool(ray_address))
            task = ray.remote(_attack_on_cluster).options(max_retries=RETRIES, num_gpus=gpus)
            yield lambda driver, rows, survey: _on_cluster(ray, task, count, driver, rows, survey)
    else:
        yield lambda driver, rows, survey: _on_this_machine(workers or 1, driver, rows, survey)


def _loky() -> Any:
    import loky  # A run in one process is spared this import.

    return loky


def _shards(rows: Sequence[int], workers: int) -> list[Sequence[int]]:
    size = max(1, min(SHARD_ROWS, math.ceil(len(rows) / (2 * workers))))
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def _packed(driver: Driver) -> bytes:
    # No worker could import the user's own files by name, so their code travels with the driver.
    for name in [name for name in sys.modules if name.startswith(MODULE_PREFIX)]:
        cloudpickle.register_pickle_by_value(sys.modules[name])
    try:
        return cloudpickle.dumps(driver)
    except Exception as error:  # An object's own pickling code can raise anything.
        raise FeintError(
            f"--workers: the model or attack cannot be sent to another process ({error!s:.300})"
        ) from error


def _worker_failure(cause: BaseException) -> ModelUnavailable:
    return ModelUnavailable(
        f"a worker failed ({type(cause).__name__}: {cause!s:.300}). "
        "Finished rows are kept; the same command goes on from there"
    )


def _on_this_machine(workers: int, driver: Driver, rows: Sequence[int], survey: bool) -> Iterator[Record]:
    """A worker's death breaks the whole pool, so a new one takes over the shards that are not finished."""
    waiting, deaths = deque(_shards(rows, workers)), Counter[int]()
    threads = dict.fromkeys(THREAD_VARIABLES, str(max(1, _loky().cpu_count() // workers)))
    workers = min(workers, len(waiting))
    while waiting:
        pool = _loky().ProcessPoolExecutor(workers, initializer=_unpack, initargs=(_packed(driver),), env=threads)
        running: dict[Future[list[Record]], Sequence[int]] = {}
        try:
            while waiting or running:
                while waiting and len(running) < workers:
                    running[pool.submit(_attack_shard, None, waiting[0], survey)] = waiting[0]
                    waiting.popleft()
                for finished in wait(running, return_when=FIRST_COMPLETED).done:
                    yield from finished.result()
                    del running[finished]
        except BrokenExecutor as error:
            waiting.extend(running.values())
            deaths.update(shard[0] for shard in running.values() or waiting)
            if max(deaths.values()) > RETRIES:
                raise _worker_failure(error) from error
        finally:
            pool.shutdown(kill_workers=True)


def _unpack(packed_driver: bytes, key: Any = None) -> None:
    _unpacked.clear()
    _unpacked[key] = cloudpickle.loads(packed_driver)


def _attack_shard(key: Any, rows: Sequence[int], survey: bool) -> list[Record]:
    return list(_unpacked[key].attack_rows(rows, survey))


@contextmanager
def _connected(address: str | None) -> Iterator[Any]:
    """Ray, connected to the cluster at `address`. A connection that the caller has made is used and left open."""
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    with needs_extra("ray", "--ray-address"):
        import ray
    if ray.is_initialized():
        yield ray
        return
    try:
        # Ray itself would wait for minutes at an address where nothing answers.
        if (place := urlsplit(f"//{str(address).removeprefix('ray://')}")).port:
            socket.create_connection((place.hostname, place.port), CONNECT_SECONDS).close()
        ray.init(address, log_to_driver=False, logging_level="ERROR")
    except (OSError, ValueError) as error:
        raise FeintError(f"--ray-address {address}: no Ray cluster answers there ({error})") from error
    try:
        yield ray
    finally:
        ray.shutdown()


def _on_cluster(
    ray: Any, task: Any, workers: int, driver: Driver, rows: Sequence[int], survey: bool
) -> Iterator[Record]:
    stored = ray.put(_packed(driver))
    # Inside a list, Ray passes the reference and not its value, so a worker fetches the model only once.
    waiting = (task.remote([stored], shard, survey) for shard in _shards(rows, workers))
    running = list(islice(waiting, workers))
    while running:
        (finished,), running = ray.wait(running)
        try:
            records = ray.get(finished)
        except ray.exceptions.RayError as error:
            raise _worker_failure(error.cause if isinstance(error, ray.exceptions.RayTaskError) else error) from error
        running += islice(waiting, 1)
        yield from records


def _attack_on_cluster(stored: list[Any], rows: Sequence[int], survey: bool) -> list[Record]:
    import ray

    (reference,) = stored
    if reference not in _unpacked:
        _unpack(ray.get(reference), reference)
    return _attack_shard(reference, rows, survey)
