"""Sending requests within the endpoint's limits, and telling a bad input from a server that is down.

A failure that is blamed on an input is stored with that row, so the blame needs evidence: the server
must answer a control request, which is one that it has answered before. Any other failure stops the run.
"""

import json
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import count
from typing import Any

from feint.errors import FeintError, InputRefused, ModelUnavailable
from feint.models.remote.connection import Connection, NoReply, Reply
from feint.models.remote.json_values import is_error
from feint.models.remote.settings import Endpoint
from feint.stopping import run_has_ended

# Servers give these for an input that is too long or malformed, and also for a wrong setting.
INVALID_REQUEST = (400, 413, 422)
# Firewalls and moderation give these for one text, and also for a key that has lost its rights.
FORBIDDEN = (403, 406, 451)
# The model crashed, perhaps on this input. Text Embeddings Inference says so with 424.
CRASHED = (424, 500)
RETRIED = (408, 429, 500, 502, 503, 504, *range(520, 525), 529)
# A server that asks for more seconds than this has run out of quota, and the run is better resumed later.
LONGEST_WAIT = 600
# A JSON endpoint may refuse Feint's sample texts and still take the user's, as one for another language does.
REFUSALS_BEFORE_FIRST_ANSWER = 20


class WrongShape(Exception):
    """A reply is JSON, but not what this kind of endpoint sends."""


class OnlyErrors(WrongShape):
    """A reply has the right outline, but holds an error object in place of each result."""


@dataclass(frozen=True)
class Request:
    """A body that holds `queries` inputs. `read` turns its JSON reply into a result, or raises `WrongShape`."""

    body: dict[str, Any]
    queries: int
    read: Callable[[Any], Any]


@dataclass(frozen=True)
class Failure:
    """Why a request got no result. `status` is None if there was no reply."""

    cause: str
    status: int | None
    worth_retrying: bool
    wait: float | None = None
    is_error_object: bool = False


class Client:
    """Talks to one endpoint. `name` is its file, which every message names."""

    def __init__(self, endpoint: Endpoint, name: str) -> None:
        self.endpoint = endpoint
        self.name = name
        self.queries_sent = 0
        try:
            self.connection = Connection(endpoint)
        except FeintError as error:
            raise FeintError(f"{name}: {error}") from None
        self._lock = threading.Lock()
        self._connections = threading.Semaphore(endpoint.concurrency)  # Several threads may call `post_all` at once.
        self._smallest_answered: Request | None = None
        self._early_refusals = 0

    def post_all(self, requests: Sequence[Request], sample: Request) -> list[Any]:
        """The result of each request, or the error for one whose inputs are to blame.

        `sample` holds a harmless input, and is the control request until the server has answered another.
        """
        self._count_queries(sum(request.queries for request in requests))
        has_ended = run_has_ended.get()

        def post(request: Request) -> Any:
            with self._connections:
                if has_ended and has_ended.is_set():
                    raise ModelUnavailable(f"{self.name}: the run has ended")
                return self._post(request, sample)

        with ThreadPoolExecutor(self.endpoint.concurrency) as workers:
            return list(workers.map(post, requests))

    def _count_queries(self, queries: int) -> None:
        with self._lock:
            if self.queries_sent + queries > self.endpoint.max_total_queries:
                raise ModelUnavailable(
                    f"{self.name}: stopped before passing max_total_queries ({self.endpoint.max_total_queries}). "
                    "Finished rows are kept; the same command goes on from there"
                )
            self.queries_sent += queries

    def _post(self, request: Request, sample: Request) -> Any:
        outcome = self._send_with_retries(request)
        if isinstance(outcome, Failure) and outcome.status in (200, *CRASHED):
            # An outage may have ended just before the control request, so the input gets a second chance.
            self._require_working_server(outcome, sample)
            self._count_queries(request.queries)
            outcome = self._send_with_retries(request)
        if not isinstance(outcome, Failure):
            return outcome
        if outcome.status not in (200, *CRASHED, *INVALID_REQUEST, *FORBIDDEN):
            raise ModelUnavailable(f"{self.name}: {outcome.cause}")
        if not self._excuse_early_refusal(outcome):
            self._require_working_server(outcome, sample)
        declined = outcome.status in (*INVALID_REQUEST, *FORBIDDEN) or outcome.is_error_object
        return (InputRefused if declined else FeintError)(f"{self.name}: {outcome.cause}")

    def _excuse_early_refusal(self, failure: Failure) -> bool:
        """Whether to blame the input without a control request, because the sample may be refused too."""
        if self.endpoint.prompt or self._smallest_answered or failure.status not in INVALID_REQUEST:
            return False
        with self._lock:
            self._early_refusals += 1
            return self._early_refusals <= REFUSALS_BEFORE_FIRST_ANSWER

    def _require_working_server(self, failure: Failure, sample: Request) -> None:
        """Stop the run unless the server answers a control request."""
        control = self._smallest_answered or sample
        self._count_queries(control.queries)
        if not isinstance(self._send_with_retries(control), Failure):
            return
        if self._smallest_answered:
            advice = "The server now fails on an input that it answered before, so try again later"
        elif failure.status not in INVALID_REQUEST:
            advice = "The server fails on a harmless input too"
        elif self.endpoint.prompt:
            advice = 'It refuses a harmless input too; check model and [body], or drop a field with omit = ["..."]'
        else:
            advice = "It refuses a harmless input too; check request_key, batch_shape and [body]"
        raise ModelUnavailable(f"{self.name}: {failure.cause}. {advice}")

    def _send_with_retries(self, request: Request) -> Any:
        """The request's result, or its last `Failure`."""
        for attempt in count():
            outcome = self._send(request)
            if not isinstance(outcome, Failure) or not outcome.worth_retrying or attempt == self.endpoint.retries:
                return outcome
            if outcome.wait and outcome.wait > LONGEST_WAIT:
                raise ModelUnavailable(f"{self.name}: {outcome.cause}. Try again in {outcome.wait:.0f} seconds")
            time.sleep(outcome.wait or 0.5 * 2 ** min(attempt, 7))

    def _send(self, request: Request) -> Any:
        """The request's result, or a `Failure`."""
        try:
            body = json.dumps(request.body, separators=(",", ":"), ensure_ascii=False).encode()
        except UnicodeEncodeError:
            return FeintError(f"{self.name}: the input holds half of a surrogate pair, which UTF-8 cannot carry")
        try:
            reply = self.connection.post(body)
        except NoReply as error:
            return Failure(str(error), None, not error.lasting)
        if reply.status != 200:
            cause = f"HTTP {reply.status}: {self.connection.excerpt(reply.text)}"
            return Failure(cause, reply.status, reply.status in RETRIED, reply.wait)
        return self._read(request, reply)

    def _read(self, request: Request, reply: Reply) -> Any:
        """The result in a reply with status 200, or a `Failure`: gateways give error pages that status too."""
        try:
            content = json.loads(reply.text)
        except (ValueError, RecursionError):
            return Failure(f"the reply is not JSON: {self.connection.excerpt(reply.text)}", 200, True, reply.wait)
        try:
            result = request.read(content)
        except WrongShape as problem:
            excerpt = self.connection.excerpt(reply.text)
            if isinstance(problem, OnlyErrors) or is_error(content):
                return Failure(f"the reply is an error: {excerpt}", 200, True, reply.wait, is_error_object=True)
            # If no reply has had the right shape yet, a setting is wrong and waiting would not help.
            return Failure(f"{problem}: {excerpt}", 200, self._smallest_answered is not None, reply.wait)
        with self._lock:
            if self._smallest_answered is None or request.queries < self._smallest_answered.queries:
                self._smallest_answered = request
        return result
