"""One scheduler drives many searches at once, and turns their requests into batches."""

from collections.abc import Callable, Generator, Hashable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from feint.errors import ModelUnavailable

In = TypeVar("In", bound=Hashable)
Result = TypeVar("Result")
Job = Generator[list[In], list[Any], Result]

MAX_JOBS = 16  # in flight: enough to fill batches, and few enough that a kill loses little
MAX_CALL = 512  # inputs in one call to the model


def drive(
    jobs: Iterable[Job[In, Result]],
    model: Callable[[Sequence[In]], Sequence[Any]],
    max_jobs: int = MAX_JOBS,
) -> Iterator[Result]:
    """Yield each job's result as it finishes.

    A job yields the inputs it wants scored and is sent their outputs. Where the model failed on an
    input, the exception stands in the output's place, and other inputs are not affected.
    """
    waiting = iter(jobs)
    ready: list[tuple[Job[In, Result], Any]] = []
    while True:
        asking: list[tuple[Job[In, Result], list[In]]] = []
        while ready or len(asking) < max_jobs:
            job, reply = ready.pop(0) if ready else (next(waiting, None), None)
            if job is None:
                break
            try:
                asking.append((job, job.send(reply)))  # type: ignore[arg-type]
            except StopIteration as finished:
                yield finished.value
        if not asking:
            return
        outputs = score_all([item for _, request in asking for item in request], model)
        ready = [(job, [outputs[item] for item in request]) for job, request in asking]


def score_all(inputs: Iterable[In], model: Callable[[Sequence[In]], Sequence[Any]]) -> dict[In, Any]:
    """The output or the exception for each distinct input, scored in calls of like lengths."""
    distinct = sorted(dict.fromkeys(inputs), key=lambda item: len(str(item)))
    outputs: dict[In, Any] = {}
    for start in range(0, len(distinct), MAX_CALL):
        batch = distinct[start : start + MAX_CALL]
        outputs.update(zip(batch, _isolating(batch, model), strict=True))
    return outputs


def _isolating(batch: list[In], model: Callable[[Sequence[In]], Sequence[Any]]) -> list[Any]:
    """Halve a batch that fails until the inputs to blame stand alone."""
    try:
        return list(model(batch))
    except ModelUnavailable:
        raise
    except Exception as error:
        if len(batch) == 1:
            return [error]
    middle = len(batch) // 2
    return _isolating(batch[:middle], model) + _isolating(batch[middle:], model)
