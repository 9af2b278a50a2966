"""Sending requests within the endpoint's limits, keeping its keys secret, and telling a bad input from an outage.

A failure that is blamed on an input is stored with that row, so the blame needs evidence: the server
must answer a control request, which is one that it has answered before. Any other failure stops the run.
"""

import ipaddress
import json
import math
import os
import re
import ssl
import threading
import time
import weakref
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from dataclasses import dataclass, replace
from email.utils import mktime_tz, parsedate_tz
from pathlib import Path
from string import Template
from typing import Any
from urllib.parse import quote

import httpx2

from feint.errors import FeintError, InputRefused, ModelUnavailable
from feint.models.endpoint.settings import CREDENTIAL_NAME, Endpoint, Usage, is_dry_run, meters
from feint.progress import note, run_has_ended

# Servers give these for an input that is too long or malformed, and also for a wrong setting.
INVALID_REQUEST = (400, 413, 422)
# Firewalls and moderation give these for one text, and also for a key that has lost its rights.
FORBIDDEN = (403, 406, 451)
# The model crashed, perhaps on this input. Text Embeddings Inference says so with 424.
CRASHED = (424, 500)
BUSY = (408, 429, 502, 503, 504, *range(520, 525), 529)
# A JSON endpoint may refuse Feint's sample texts and still take the user's, as one for another language does.
REFUSALS_BEFORE_FIRST_ANSWER = 20
# A socket cannot wait for ever, so a longer `timeout` is cut to this many seconds.
LONGEST_TIMEOUT = 1_000_000
# A secret of this length cannot stand in an answer by chance, as a dummy key such as "none" can.
UNMISTAKABLE_LENGTH = 16
NOTED_PAUSE = 10  # The user is told of a pause from this many seconds.
ERROR_KEYS = ("error", "errors", "detail")  # FastAPI reports its errors under "detail".
_CREDENTIAL_FIELD = r"key|token|auth|authorization|[\w-]*(?:api[_-]?key|(?:access|auth|api)[_-]?token|secret|password)"
_CREDENTIAL_IN_JSON = re.compile(rf'"(?:{_CREDENTIAL_FIELD})": "([^"{{]+)"', re.IGNORECASE)
# A key under a name that does not give it away: a scheme's credentials, or a long run of letters and digits.
_LOOKS_LIKE_A_KEY = re.compile(r"(?<=Bearer )\S+|(?<=Basic )\S+|\b(?:sk-|hf_)[\w-]{8,}|(?=[a-zA-Z]*\d)[a-zA-Z\d]{20,}")


class WrongShape(Exception):
    """A reply is JSON, but not what this kind of endpoint sends."""


class OnlyErrors(WrongShape):
    """A reply has the right outline, but holds an error object in place of each result."""


@dataclass(frozen=True)
class Request:
    """A body, and what it is expected to take. `read` turns its JSON reply into a result, or raises `WrongShape`."""

    body: Any
    estimate: Usage
    read: Callable[[Any], Any]

    @property
    def queries(self) -> int:
        return self.estimate.queries


@dataclass(frozen=True)
class Failure:
    """Why a request got no result. `status` is None if there was no reply, and `wait` is what the server asks for."""

    cause: str
    status: int | None
    worth_retrying: bool
    wait: float | None = None
    is_error_object: bool = False
    has_wrong_shape: bool = False


class Pause:
    """The wait that a busy server imposes. All threads share it, since each request would prolong the limit."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._ends_at = 0.0
        self.seconds_since_answer = 0.0

    def extend(self, seconds: float) -> None:
        """Make it last for at least so long from now."""
        with self._lock:
            now = time.monotonic()
            self.seconds_since_answer += max(0.0, now + seconds - max(now, self._ends_at))
            self._ends_at = max(self._ends_at, now + seconds)

    def sit_out(self) -> None:
        """Return when it is over, however often other threads extend it meanwhile."""
        while ends_at := self._ends_at:
            time.sleep(max(0.0, ends_at - time.monotonic()))
            with self._lock:
                if self._ends_at == ends_at:
                    self._ends_at = 0.0


class Client:
    """Talks to one endpoint. `name` is its file, which every message names."""

    def __init__(self, endpoint: Endpoint, name: str) -> None:
        self.endpoint = endpoint
        self.name = name
        self.queries_sent = 0
        try:
            self._url = _parsed_url(endpoint.url)
            headers, self._secrets = _filled_headers(endpoint.headers, endpoint.key_variable)
            self._secrets |= _secrets_beside_headers(endpoint, self._url)
            self._http = _http_client(endpoint, self._url, headers, has_key=bool(self._secrets))
        except FeintError as error:
            raise FeintError(f"{name}: {error}") from None
        weakref.finalize(self, self._http.close)
        # An error page may repeat the URL, in which any long value may be a key.
        self._secrets |= {value for value in self._url.params.values() if len(value) >= UNMISTAKABLE_LENGTH}
        self._pause = Pause()
        self._lock = threading.Lock()
        self._connections = threading.Semaphore(endpoint.concurrency)  # Several threads may call `post_all` at once.
        self._smallest_answered: Request | None = None
        self._early_refusals = 0

    def post_all(self, requests: Sequence[Request], sample: Request) -> list[Any]:
        """The result of each request, or the error for one whose inputs are to blame.

        `sample` holds a harmless input, and is the control request until the server has answered another.
        """
        if is_dry_run.get():
            raise ModelUnavailable(f"{self.name}: these options need its answers, and --dry-run asks it nothing")
        self._count_queries(sum(request.queries for request in requests))
        context = copy_context()  # It tells the threads when the run has ended.

        def post(request: Request) -> Any:
            with self._connections:
                return context.copy().run(self._post, request, sample)

        with ThreadPoolExecutor(self.endpoint.concurrency) as workers:
            return list(workers.map(post, requests))

    def excerpt(self, text: str) -> str:
        """The start of a server's text, without secrets: servers echo keys, and errors reach the run folder."""
        return repr(_hidden(text, self._secrets)[:300])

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
        if isinstance(outcome, Failure) and outcome.has_wrong_shape and request.queries > 1:
            return FeintError(f"{self.name}: {outcome.cause}")  # The batch is halved, so no input is blamed yet.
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
            advice = "It refuses a harmless input too; check request (or request_key and batch_shape) and [body]"
        raise ModelUnavailable(f"{self.name}: {failure.cause}. {advice}")

    def _send_with_retries(self, request: Request) -> Any:
        """The request's result, or its last `Failure`. A wait that the server names spends `max_wait`, not a retry."""
        retries = 0
        while isinstance(outcome := self._send(request), Failure) and outcome.worth_retrying:
            if retries == self.endpoint.retries:
                break
            if outcome.wait:
                # The pauses grow, so that a server that always names a few milliseconds is not flooded.
                self._pause_all(max(outcome.wait, self._pause.seconds_since_answer / 4), outcome)
                continue
            if outcome.status == 429:
                # Five of these outlast a limit for each minute.
                self._pause_all(0.5 * 3 ** min(retries, 4), outcome)
            else:
                time.sleep(0.5 * 2 ** min(retries, 7))
            retries += 1
        return outcome

    def _pause_all(self, seconds: float, failure: Failure) -> None:
        if max(seconds, self._pause.seconds_since_answer) > self.endpoint.max_wait:
            raise ModelUnavailable(
                f"{self.name}: {failure.cause}. Waiting would pass max_wait ({self.endpoint.max_wait:g} seconds). "
                f"Try again in {math.ceil(seconds)} seconds"
            )
        if seconds >= NOTED_PAUSE:
            note(f"{self.name}: HTTP {failure.status}; waiting {seconds:.0f} seconds")
        self._pause.extend(seconds)

    def _send(self, request: Request) -> Any:
        """The request's result, or a `Failure`. Redirects are not followed, so that no key goes to another host."""
        try:
            body = json.dumps(request.body, separators=(",", ":"), ensure_ascii=False).encode()
        except UnicodeEncodeError:
            return FeintError(f"{self.name}: the input holds half of a surrogate pair, which UTF-8 cannot carry")
        self._pause.sit_out()
        if (has_ended := run_has_ended.get()) and has_ended.is_set():
            raise ModelUnavailable(f"{self.name}: the run has ended")
        _record(Usage(requests=1))
        try:
            response = self._http.post(self._url, content=body)
        except (httpx2.HTTPError, UnicodeError) as error:
            cause = f"the server did not reply ({type(error).__name__}: {self.excerpt(str(error))})"
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                advice = "if a company's own authority signs its certificate, name that file in SSL_CERT_FILE"
                return Failure(f"{cause}; {advice}", None, worth_retrying=False)
            return Failure(cause, None, worth_retrying=not isinstance(error, UnicodeError))
        long_secrets = [secret for secret in self._secrets if len(secret) >= UNMISTAKABLE_LENGTH]
        text = _hidden(response.content.decode("utf-8-sig", errors="replace"), long_secrets)
        if (status := response.status_code) == 200:
            return self._read(request, text)
        wait = _requested_wait(response.headers, text) if status in BUSY else None
        return Failure(f"HTTP {status}: {self.excerpt(text)}", status, status in (*BUSY, 500), wait)

    def _read(self, request: Request, text: str) -> Any:
        """The result in a reply with status 200, or a `Failure`: gateways give error pages that status too."""
        try:
            content = json.loads(text)
        except (ValueError, RecursionError):
            return Failure(f"the reply is not JSON: {self.excerpt(text)}", 200, True)
        try:
            result = request.read(content)
        except WrongShape as problem:
            if isinstance(problem, OnlyErrors) or is_error(content):
                return Failure(f"the reply is an error: {self.excerpt(text)}", 200, True, is_error_object=True)
            # Waiting would not help if no reply has had the right shape yet, or if the server takes no such batch.
            may_pass = self._smallest_answered is not None and request.queries == 1
            return Failure(f"{problem}: {self.excerpt(text)}", 200, may_pass, has_wrong_shape=True)
        _record(_taken(request, content))
        with self._lock:
            self._pause.seconds_since_answer = 0.0
            if self._smallest_answered is None or request.queries < self._smallest_answered.queries:
                self._smallest_answered = request
        return result


def _record(usage: Usage) -> None:
    for meter in list(meters.values()):
        meter.add(usage)


def _taken(request: Request, reply: Any) -> Usage:
    """The queries and tokens of an answered request, as the service counts them if it does."""
    match reply:
        case {"usage": {"prompt_tokens": int(read)} | {"input_tokens": int(read)} as usage} if read > 0:
            written = usage.get("completion_tokens", usage.get("output_tokens"))
            return Usage(0, request.queries, read, written if isinstance(written, int) else 0)
    return replace(request.estimate, requests=0)


def is_error(value: Any) -> bool:
    """Whether this is an error object, alone or as all that a list holds.

    A number under "error" does not count, since it may be the score of a class with that name.
    """
    if isinstance(value, list):
        return bool(value) and all(isinstance(item, dict) and is_error(item) for item in value)
    if not isinstance(value, dict):
        return False
    return any(value.get(key) and isinstance(value[key], str | dict | list) for key in ERROR_KEYS)


def _requested_wait(headers: httpx2.Headers, text: str) -> float | None:
    """The seconds in `retry-after-ms`, in `Retry-After`, which may be a date, or in Google's `retryDelay`."""
    delay = re.search(r'retry_?delay\\?"\s*:\s*\\?"([\d.]+)s', text, re.IGNORECASE)
    retry_after = headers.get("retry-after", "")
    for number, per_second in ((headers.get("retry-after-ms", ""), 1000), (retry_after, 1), (delay and delay[1], 1)):
        with suppress(ValueError):
            if 0 < (seconds := float(number or 0) / per_second) < math.inf:
                return max(seconds, 0.01)
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(retry_after):
            return max(0.0, mktime_tz(date) - time.time())
    return None


def _parsed_url(text: str) -> httpx2.URL:
    with suppress(httpx2.InvalidURL, ValueError):
        if (url := httpx2.URL(text)).host and (url.port or 0) in range(65536):
            return url
    raise FeintError("the url has no valid host and port, or holds a character that no URL can")


def _is_this_machine(host: str) -> bool:
    """No name is looked up, since what it stands for may change before the request."""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback or address.is_unspecified


def _http_client(endpoint: Endpoint, url: httpx2.URL, headers: dict[str, str], has_key: bool) -> httpx2.Client:
    """The HTTP library picks the proxy from HTTPS_PROXY, HTTP_PROXY and NO_PROXY."""
    key_is_readable = has_key and url.scheme == "http"
    is_local = _is_this_machine(url.host)
    if key_is_readable and not is_local and not endpoint.allow_http:
        raise FeintError(
            "a key would cross the network unencrypted; use an https:// url, or on a network that you trust "
            "set allow_http = true"
        )
    # An endpoint that needs no certificate loads none: that is slow, and a stale variable would stop it.
    certificates = _trusted_certificates() if url.scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        return httpx2.Client(
            headers={"content-type": "application/json", **headers},
            timeout=min(endpoint.timeout, LONGEST_TIMEOUT),
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=endpoint.concurrency),
            verify=certificates,
            trust_env=not (key_is_readable and is_local),  # A proxy would take that key off this machine.
        )
    except (httpx2.InvalidURL, ValueError, ImportError):
        # The library's message is left out, because a proxy's URL may hold a password.
        raise FeintError(
            "cannot use the proxy settings in HTTPS_PROXY, HTTP_PROXY, ALL_PROXY or NO_PROXY; "
            "a proxy is written as http://host:port, and a SOCKS proxy needs the package socksio"
        ) from None


def _trusted_certificates() -> ssl.SSLContext:
    """What the HTTP library trusts, which includes SSL_CERT_FILE, and also what REQUESTS_CA_BUNDLE names."""
    variable = "SSL_CERT_FILE"
    try:
        context = httpx2.create_ssl_context()
        variable = "REQUESTS_CA_BUNDLE"
        if bundle := os.environ.get(variable):
            context.load_verify_locations(**{"capath" if Path(bundle).is_dir() else "cafile": bundle})
    except OSError as error:
        raise FeintError(f"cannot read the certificates that {variable} names: {error}") from None
    return context


def _filled_headers(templates: dict[str, str], key_variable: str) -> tuple[dict[str, str], set[str]]:
    """The headers to send, with their environment variables filled in, and the secrets that they hold."""
    headers: dict[str, str] = {}
    secrets: set[str] = set()
    for name, text in templates.items():
        template = Template(text)
        values = {
            variable: _from_environment(variable, f"the header {name}") for variable in template.get_identifiers()
        }
        value = template.substitute(values).strip()
        headers[name.lower()] = value
        secrets.update(values.values(), _LOOKS_LIKE_A_KEY.findall(value))
        if CREDENTIAL_NAME.search(name) and value:
            # A server may echo the key without the scheme, such as "Bearer", that stands before it.
            secrets.add(value.split()[-1])
    if key_variable:
        if "authorization" in headers:
            raise FeintError("key_variable and the header Authorization set the same header; keep one")
        key = _from_environment(key_variable, "key_variable")
        headers["authorization"] = f"Bearer {key}"
        secrets.add(key)
    for name, value in headers.items():
        # The HTTP library would refuse such a value too, but would quote it in its error.
        if not (value.isascii() and value.isprintable()):
            raise FeintError(f"the header {name} holds a line break or a character that no header can carry")
    return headers, secrets


def _secrets_beside_headers(endpoint: Endpoint, url: httpx2.URL) -> set[str]:
    """Some services take their key in the URL or in the body."""
    in_query = [
        value for name, value in url.params.multi_items() if CREDENTIAL_NAME.search(name) or name in ("code", "sig")
    ]
    in_body = _CREDENTIAL_IN_JSON.findall(json.dumps(endpoint.filled({})))
    unnamed = _LOOKS_LIKE_A_KEY.findall(url.raw_path.decode())
    return {url.password or url.username, *in_query, *in_body, *unnamed} - {""}


def _hidden(text: str, secrets: Iterable[str]) -> str:
    """The text with `[key]` in place of each secret, whether it stands plain or escaped for JSON or a URL."""
    for secret in sorted(secrets, key=len, reverse=True):
        in_json = json.dumps(secret)[1:-1]
        for spelling in (in_json.replace("/", r"\/"), in_json, quote(secret, safe=""), secret):
            text = text.replace(spelling, "[key]")
    return text


def _from_environment(variable: str, setting: str) -> str:
    value = os.environ.get(variable, "").strip()
    if not value:
        # The variable is not named, because people paste the key itself in its place.
        raise FeintError(f"the environment variable that {setting} names is not set")
    return value
