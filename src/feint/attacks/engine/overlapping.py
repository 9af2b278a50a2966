"""The scheduler for an endpoint: several calls are under way at once, and no search waits for another's reply.

The searches themselves run in the caller's thread, since the user's code and the language models may not be shared.
"""

from collections import deque
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from math import ceil
from threading import Event
from typing import Any

from feint.attacks.engine.scheduler import Asking, Job, Result, Scorer, advance, score_all
from feint.stopping import run_has_ended


def drive_overlapping(
    jobs: Iterable[Job[Result]], model: Scorer, max_jobs: int, calls: int, remote: Collection[Scorer]
) -> Iterator[Result]:
    """As `drive`, with up to so many `calls` at once to the `remote` scorers, of which the model is one."""
    unstarted = iter(jobs)
    answered: deque[tuple[Job[Result], Any]] = deque()
    asking: Asking[Result] = []
    under_way: dict[Future[dict[Any, Any]], Asking[Result]] = {}

    def hand_back(served: Asking[Result], outputs: dict[Any, Any]) -> None:
        answered.extend((job, [outputs[item] for item in request.inputs]) for job, request in served)

    with _threads(calls) as threads:
        while True:
            yield from advance(unstarted, answered, asking, model, max_jobs - sum(map(len, under_way.values())))
            while len(under_way) < calls and (waiting := [pair for pair in asking if pair[1].helper in remote]):
                # What is waiting is spread over the free connections.
                served = _take(asking, waiting[0][1].helper, ceil(len(waiting) / (calls - len(under_way))))
                under_way[threads.submit(_score, served)] = served
            if local := next((request.helper for _, request in asking if request.helper not in remote), None):
                served = _take(asking, local, len(asking))
                hand_back(served, _score(served))
            elif not under_way:
                return
            for call in wait(under_way, timeout=0 if answered else None, return_when=FIRST_COMPLETED).done:
                hand_back(under_way.pop(call), call.result())


@contextmanager
def _threads(count: int) -> Iterator[ThreadPoolExecutor]:
    """However the block ends, as by Ctrl-C, the calls that are under way send nothing more."""
    has_ended = Event()
    with ThreadPoolExecutor(count, initializer=run_has_ended.set, initargs=(has_ended,)) as threads:
        try:
            yield threads
        finally:
            has_ended.set()


def _take(asking: Asking[Result], helper: Scorer, most: int) -> Asking[Result]:
    """Remove and return the first few requests to this scorer."""
    indices = [index for index, (_, request) in enumerate(asking) if request.helper == helper][:most]
    return [asking.pop(index) for index in reversed(indices)]


def _score(served: Asking[Result]) -> dict[Any, Any]:
    return score_all((item for _, request in served for item in request.inputs), served[0][1].helper)
