"""One scheduler drives many searches at once, and turns their requests into batches."""

from collections import defaultdict, deque
from collections.abc import Collection, Generator, Hashable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from itertools import islice
from math import ceil
from threading import Event
from typing import Any, TypeVar

from feint.attacks.protocols import Consult, Scorer
from feint.errors import ModelUnavailable
from feint.progress import run_has_ended

Input = TypeVar("Input", bound=Hashable)
Result = TypeVar("Result")

MAX_JOBS = 64  # So many searches at once are enough to fill batches, and few enough that a kill loses little.
MAX_CALL = 1024  # One call to the model has at most so many inputs.

# A job yields the inputs that it wants scored, and is sent their outputs.
Job = Generator[list[Any] | Consult, list[Any], Result]
Queue = list[tuple[Job[Result], Any]]  # Jobs, each with the inputs that it asks about, or with the reply to those.


def drive(
    jobs: Iterable[Job[Result]],
    model: Scorer,
    max_jobs: int = MAX_JOBS,
    calls: int = 1,
    remote: Collection[Scorer] = (),
) -> Iterator[Result]:
    """Yield each job's result as it finishes.

    Where the model failed on an input, the exception stands in the output's place, and other inputs are not affected.

    The `remote` scorers get up to so many `calls` at once, and no search waits for another's reply. The searches
    themselves run in the caller's thread, since the user's code and the language models may not be shared.
    """
    unstarted = ((job, None) for job in jobs)
    ready: deque[tuple[Job[Result], Any]] = deque(islice(unstarted, max_jobs))
    asking: defaultdict[Scorer, Queue[Result]] = defaultdict(list)
    under_way: set[Future[Queue[Result]]] = set()
    has_ended = Event()
    with ThreadPoolExecutor(calls, initializer=run_has_ended.set, initargs=(has_ended,)) as threads, ExitStack() as end:
        end.callback(has_ended.set)  # However this ends, as by Ctrl-C, the calls under way then send nothing more.
        while ready or asking or under_way:
            while ready:
                job, reply = ready.popleft()
                try:
                    request = job.send(reply)
                    scorer, inputs = request if isinstance(request, Consult) else (model, request)
                    asking[scorer].append((job, inputs))
                except StopIteration as finished:
                    yield finished.value
                    ready += islice(unstarted, 1)
            while len(under_way) < calls and (wanted := [scorer for scorer in asking if scorer in remote]):
                # What is waiting is spread over the free connections. The rest goes to the back of the line.
                count = sum(len(asking[scorer]) for scorer in wanted)
                share, waiting = ceil(count / (calls - len(under_way))), asking.pop(wanted[0])
                under_way.add(threads.submit(_serve, wanted[0], waiting[:share]))
                if waiting[share:]:
                    asking[wanted[0]] = waiting[share:]
            # A pass over a model's weights costs as much for one text as for ten. So the model that most jobs are
            # waiting for goes first, and requests for the others gather meanwhile.
            if local := [scorer for scorer in asking if scorer not in remote]:
                busiest = max(local, key=lambda scorer: len(asking[scorer]))
                ready += _serve(busiest, asking.pop(busiest))
            done, under_way = wait(under_way, timeout=0 if ready else None, return_when=FIRST_COMPLETED)
            ready += (answered for call in done for answered in call.result())


def _serve(scorer: Scorer, asking: Queue[Result]) -> Queue[Result]:
    outputs = score_all((item for _, inputs in asking for item in inputs), scorer)
    return [(job, [outputs[item] for item in inputs]) for job, inputs in asking]


def score_all(inputs: Iterable[Input], model: Scorer) -> dict[Input, Any]:
    """The output or the exception for each distinct input. Inputs of like lengths are scored together."""
    distinct = sorted(dict.fromkeys(inputs), key=lambda item: len(str(item)))
    outputs: dict[Input, Any] = {}
    for start in range(0, len(distinct), MAX_CALL):
        batch = distinct[start : start + MAX_CALL]
        outputs.update(zip(batch, _isolating_failures(batch, model), strict=True))
    return outputs


def _isolating_failures(batch: list[Input], model: Scorer) -> list[Any]:
    """Halve a batch that fails until the inputs to blame stand alone."""
    try:
        return list(model(batch))
    except (ModelUnavailable, KeyboardInterrupt):
        raise
    except BaseException as error:  # A model that calls `sys.exit` has failed on a text like any other.
        if len(batch) == 1:
            return [error if isinstance(error, Exception) else RuntimeError(f"the model raised {error!r}")]
    middle = len(batch) // 2
    return _isolating_failures(batch[:middle], model) + _isolating_failures(batch[middle:], model)
