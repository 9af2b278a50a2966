"""Spreading work over processes: an attack's rows, or a scan's texts. The first process alone writes results.

Workers on this machine are plain processes, which open no port and contact no host. Ray is used only for a cluster
that is running already, because starting one asks the cloud providers' metadata addresses where it is.
"""

import io
import math
import pickle
import socket
import sys
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import ExitStack, closing, contextmanager, redirect_stderr, suppress
from functools import lru_cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

from feint.errors import FeintError, ModelUnavailable, needs_extra
from feint.models.protocols import Model
from feint.options.catalogue import RunOptions
from feint.options.checks import refuse
from feint.progress import noting_warnings, warnings_so_far
from feint.user_code import MODULE_PREFIX

SHARD_SIZE = 128  # A worker's death makes the others redo this many items at most.
RETRIES = 3
WORK = "work.pickle"
CONNECT_SECONDS = 10
THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")
LARGE_JOB = 200_000  # The characters of text from which a second process does more than it takes to start one.
SHARDS_A_ROUND = 32  # That process is at most so far ahead, which bounds what is held in memory, or lost by a kill.
# Work that is made of these libraries' objects alone has no side effects, and no threads of its own.
PURE_LIBRARIES = {"feint", "cloudpickle", "numpy", "scipy", "sklearn", *sys.stdlib_module_names}

Work = Callable[[Sequence[Any]], Iterable[Any]]  # It is given some items, and yields results in any order.


class Workers:
    """Processes on this machine that hold one piece of work, with its model, until they are given another."""

    death: type[Exception] = BrokenExecutor

    def __init__(self, count: int, threads: int = 1) -> None:
        self.count = count
        self.environment = dict.fromkeys(THREAD_VARIABLES, str(threads))
        self.work: Work | None = None
        self.stored: Any = None  # Where the workers fetch it from.
        self.pool: Any = None
        self.files = ExitStack()

    def map(self, work: Work, items: Sequence[Any]) -> Iterator[Any]:
        """A worker's death breaks the whole pool, so a new one takes over the shards that are not finished."""
        shards = _shards(items, max(1, min(SHARD_SIZE, math.ceil(len(items) / (2 * self.count)))))
        waiting, deaths = deque(range(len(shards))), Counter[int]()
        running: dict[Future[list[Any]], int] = {}
        while waiting or running:
            try:
                if work is not self.work:
                    self.stored, self.work = self.store(_packed(work)), work
                while waiting and len(running) < self.count:
                    running[self.submit(shards[waiting[0]])] = waiting[0]
                    waiting.popleft()
                for finished in wait(running, return_when=FIRST_COMPLETED).done:
                    yield from finished.result()
                    del running[finished]
            except self.death as error:
                self.close()
                waiting.extend(running.values())
                deaths.update(running.values() or waiting)
                running.clear()
                if max(deaths.values()) > RETRIES:
                    cause = getattr(error, "cause", None) or error  # Ray wraps what a worker raised.
                    raise ModelUnavailable(
                        f"a worker failed ({type(cause).__name__}: {cause!s:.300}). "
                        "Finished rows are kept; the same command goes on from there"
                    ) from error

    def store(self, packed_work: bytes) -> Any:
        """A private folder that holds the work. So workers can be given other work, and need not start again."""
        self.files.close()
        folder = self.files.enter_context(TemporaryDirectory(prefix="feint-work-"))
        Path(folder, WORK).write_bytes(packed_work)
        return folder

    def submit(self, shard: Sequence[Any]) -> Future[list[Any]]:
        self.pool = self.pool or _loky().ProcessPoolExecutor(self.count, env=self.environment)
        return self.pool.submit(_do, [self.stored], shard)

    def close(self) -> None:
        if self.pool:
            self.pool.shutdown(kill_workers=True)
        self.files.close()
        self.pool = self.work = None


class _Cluster(Workers):
    def __init__(self, count: int, ray: Any, gpus: int) -> None:
        super().__init__(count)
        self.ray, self.death = ray, ray.exceptions.RayError
        self.task = ray.remote(_do).options(max_retries=0, num_gpus=gpus)

    def store(self, packed_work: bytes) -> Any:
        return self.ray.put(packed_work)

    def submit(self, shard: Sequence[Any]) -> Future[list[Any]]:
        return self.task.remote([self.stored], shard).future()


class _SecondCore(Workers):
    """One process that does what it can of the work while this one does the rest, if the work is safe to copy."""

    def map(self, work: Work, items: Sequence[Any]) -> Iterator[Any]:
        """This process takes the shards from the front, and the other from the back.

        Nothing waits for the other, so its start and its failures cost no time, and the results and their order do
        not depend on it.
        """
        yield from work(items[:SHARD_SIZE])  # Any model that the attack loads at its first use is now part of the work.
        shards, self.stored = _shards(items[SHARD_SIZE:], SHARD_SIZE), None
        with suppress(pickle.PicklingError, TypeError, OSError):
            self.stored = shards[1:] and self.store(_packed_if_pure(partial(_quietly, work)))
        for some in _shards(shards, SHARDS_A_ROUND):
            offers = {}
            with suppress(BrokenExecutor, OSError, AssertionError):  # The last says that a daemon may have no children.
                offers = {at: self.submit(some[at]) for at in reversed(range(len(some))) if self.stored}
            for at, shard in enumerate(some):
                offer = offers.get(at)
                is_done = offer and not offer.cancel() and offer.done() and not offer.exception()
                yield from (is_done and offers[at].result()) or work(shard)


@contextmanager
def started(options: RunOptions, model: Model, characters: int = 0) -> Iterator[Workers | None]:
    """The workers that the options ask for, or that a quick model gets for so many `characters` of text.

    None means that this process does all the work.
    """
    if model.max_total_queries is not None:
        refuse(options.given("workers", "ray_address"), "an endpoint, which has its own concurrency")
    count, address = options.workers, options.ray_address
    if address == "local":
        count, address = count or _loky().cpu_count(), None
    if address is None and (count or 1) == 1:
        is_large = count is None and getattr(model, "fast", False) and characters >= LARGE_JOB
        with closing(_SecondCore(1)) as helper:
            yield helper if is_large and _loky().cpu_count() > 1 else None
    elif address or ("ray" in sys.modules and sys.modules["ray"].is_initialized()):
        with _connected(address) as ray:
            count = count or max(1, int(ray.cluster_resources().get("GPU" if model.on_gpu else "CPU", 1)))
            yield _Cluster(count, ray, gpus=int(model.on_gpu and bool(address)))
    else:
        with closing(Workers(count or 1, max(1, _loky().cpu_count() // (count or 1)))) as processes:
            yield processes


def _shards(items: Sequence[Any], size: int) -> list[Sequence[Any]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def _loky() -> Any:
    import loky  # A run in one process is spared this import.

    return loky


def _packed(work: Work) -> bytes:
    import cloudpickle

    # No worker could import the user's own files by name, so their code travels with the work.
    for name in [name for name in sys.modules if name.startswith(MODULE_PREFIX)]:
        cloudpickle.register_pickle_by_value(sys.modules[name])
    try:
        return cloudpickle.dumps(work)
    except Exception as error:  # An object's own pickling code can raise anything.
        raise FeintError(
            f"--workers: the model or attack cannot be sent to another process ({error!s:.300})"
        ) from error


def _packed_if_pure(work: Work) -> bytes:
    """Raises a `PicklingError` for work that holds the user's code, or that of another library."""
    import cloudpickle

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, part: Any) -> Any:
            if (getattr(part, "__module__", None) or type(part).__module__).partition(".")[0] not in PURE_LIBRARIES:
                raise pickle.PicklingError
            return super().reducer_override(part)

    Pickler(packed := io.BytesIO()).dump(work)
    return packed.getvalue()


@lru_cache(maxsize=1)
def _unpacked(place: Any) -> Work:
    """In a worker, the work in this folder or under this reference of Ray's. So it loads the model only once."""
    packed = Path(place, WORK).read_bytes() if isinstance(place, str) else sys.modules["ray"].get(place)
    try:
        return pickle.loads(packed)
    except Exception as error:  # The user's code may import what is missing there.
        raise ModelUnavailable(f"a worker cannot load the model or the attack ({error!r:.300})") from error


def _do(place: list[Any], shard: Sequence[Any]) -> list[Any]:
    """The place stands in a list, or Ray would pass the whole work in the place of its reference."""
    return list(_unpacked(*place)(shard))


def _quietly(work: Work, shard: Sequence[Any]) -> list[Any]:
    """A warning belongs in the run's result, so a shard that gives one is left to the first process."""
    with noting_warnings(), redirect_stderr(io.StringIO()):
        results = list(work(shard))
        return [] if warnings_so_far() else results


@contextmanager
def _connected(address: str | None) -> Iterator[Any]:
    """Ray, connected to the cluster at `address`. A connection that the caller has made is used and left open."""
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
