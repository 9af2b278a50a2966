"""Posting JSON with bounded concurrency, time-outs, retries and a cap on the total."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import urllib3

from feint.errors import FeintError, ModelUnavailable
from feint.models.remote.settings import Endpoint

PASSING = (408, 429, 500, 502, 503, 504)  # worth another try
ABOUT_THE_INPUT = (400, 413, 422, 500)  # once retries are over; any other failure ends the run


class Client:
    def __init__(self, endpoint: Endpoint, name: str) -> None:
        self.endpoint, self.name = endpoint, name
        self.queries = 0
        self._key = os.environ.get(endpoint.key_variable, "").strip()
        if endpoint.key_variable and not self._key:
            raise FeintError(f"{name}: the environment variable that key_variable names is not set")
        if not (self._key.isascii() and self._key.isprintable()):  # the HTTP library would quote it in its error
            raise FeintError(f"{name}: the key holds a line break or a character that no header can carry")
        self._worked: object = None  # a body that was once answered
        retries = urllib3.Retry(
            endpoint.retries, allowed_methods=None, status_forcelist=PASSING, backoff_factor=0.5, raise_on_status=False
        )
        self._pool = urllib3.PoolManager(maxsize=endpoint.concurrency, timeout=endpoint.timeout, retries=retries)

    def post_all(self, bodies: Sequence[object], queries: int) -> list[Any]:
        """The reply to each body, or the error for one that the server refused. They hold `queries` inputs."""
        if self.queries + queries > self.endpoint.max_total_queries:
            raise ModelUnavailable(
                f"{self.name}: stopped before passing max_total_queries ({self.endpoint.max_total_queries}). "
                "Finished rows are kept; the same command goes on from there"
            )
        self.queries += queries
        with ThreadPoolExecutor(self.endpoint.concurrency) as workers:
            return list(workers.map(self._post, bodies))

    def _post(self, body: object) -> Any:
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        try:
            response = self._pool.request("POST", self.endpoint.url, json=body, headers=headers, redirect=False)
        except urllib3.exceptions.HTTPError as error:
            cause = type(getattr(error, "reason", error)).__name__
            raise ModelUnavailable(f"{self.name}: the server did not reply ({cause})") from None
        if response.status == 200:
            self._worked = self._worked or body
            try:
                return response.json()
            except ValueError:
                return FeintError(f"{self.name}: the reply is not JSON: {self._quoted(response.data)}")
        message = f"{self.name}: HTTP {response.status}: {self._quoted(response.data)}"
        if response.status not in ABOUT_THE_INPUT or (response.status == 500 and self._worked in (None, body)):
            raise ModelUnavailable(message)
        if response.status == 500:
            self._post(self._worked)  # if that fails too, the server is down and the input is not to blame
        return FeintError(message)

    def _quoted(self, reply: bytes) -> str:
        """Servers echo keys in their errors, and errors are written to the run folder."""
        text = reply.decode(errors="replace")
        return repr((text.replace(self._key, "[key]") if self._key else text)[:200])
