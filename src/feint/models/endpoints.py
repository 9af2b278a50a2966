"""An endpoint as a batch function, of the kind that a user could have written. It keeps to its limits, and hides keys.

An input that gets no result has its error in the result's place, which is an `InputRefused` if the server declined it.
That error is stored with the row, so the blame needs evidence: the server must answer a control request, which is one
that it has answered before. Any other failure raises `ModelUnavailable`, and stops the run.
"""

import html
import ipaddress
import json
import math
import os
import re
import ssl
import threading
import time
import weakref
from abc import ABC, abstractmethod
from base64 import b64encode
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from email.utils import mktime_tz, parsedate_tz
from functools import cache
from pathlib import Path
from string import Template
from typing import Any, NamedTuple
from urllib.parse import quote

import httpx2

from feint.data.labels import label_key
from feint.errors import FeintError, InputRefused, ModelUnavailable
from feint.models.chat_replies import plain_label, without_reasoning
from feint.models.endpoint_settings import (
    CREDENTIAL_NAME,
    READING,
    SLOT,
    Endpoint,
    Usage,
    is_dry_run,
    read_endpoint,
    record,
)
from feint.models.protocols import Text
from feint.progress import note, run_has_ended, warn
from feint.storage import shipped

Inputs = Sequence[Text]
INVALID_REQUEST = (400, 413, 422)  # An input is too long or malformed, or else a setting is wrong.
DECLINED = (*INVALID_REQUEST, 403, 406, 451)  # Firewalls and moderation give the others, and so does a revoked key.
CRASHED = (200, 424, 500)  # Gateways give error pages 200 too, and Text Embeddings Inference says 424.
BUSY = (408, 429, 502, 503, 504, *range(520, 525), 529)
SAMPLE = ("Where does the mill stand?", "The mill stands by a river.")  # No server objects to what these say.
# A JSON endpoint may refuse the sample and still take the user's texts, as one for another language does.
EARLY_REFUSALS = 20
LONGEST_TIMEOUT = 1_000_000  # A socket cannot wait for ever, so a longer `timeout` is cut to this many seconds.
UNMISTAKABLE_LENGTH = 16  # A secret of this length cannot stand in an answer by chance, as the dummy key "none" can.
NOTED_PAUSE = 10  # The user is told of a pause from this many seconds.
BYTES_PER_TOKEN, MESSAGE_TOKENS, REPLY_TOKENS = 4, 4, 4  # These are rules of thumb, for an estimate.
FEWEST_COUNTED_TOKENS = 32  # A smaller `prompt_tokens` is no model's window, but a gateway that does not count.
FINISH_REASONS = shipped("replies.toml")["finish_reasons"]
ERROR_KEYS = ("error", "errors", "detail")  # FastAPI reports its errors under "detail".
# No tokenizer makes less than one token of these: a word, or two characters of a script without spaces.
_AT_LEAST_A_TOKEN = re.compile(r"[\u3040-\u9fff]{2}|[^\W\u3040-\u9fff][^\s\u3040-\u9fff]*")
_CREDENTIAL_FIELD = r"key|token|auth|authorization|[\w-]*(?:api[_-]?key|(?:access|auth|api)[_-]?token|secret|password)"
_CREDENTIAL_IN_JSON = re.compile(rf'"(?:{_CREDENTIAL_FIELD})": "([^"{{]+)"', re.IGNORECASE)
# A key under a name that does not give it away: a scheme's credentials, or a long run of letters and digits.
_LOOKS_LIKE_A_KEY = re.compile(r"(?<=Bearer )\S+|(?<=Basic )\S+|\b(?:sk-|hf_)[\w-]{8,}|(?=[a-zA-Z]*\d)[a-zA-Z\d]{20,}")


class WrongShape(Exception):
    """A reply is JSON, but not what this kind of endpoint sends."""


class Failure(NamedTuple):
    """Why a request got no result. `status` is None if there was no reply, and `wait` is what the server asks for."""

    cause: str
    status: int | None
    worth_retrying: bool
    wait: float | None = None
    is_refusal: bool = False
    has_wrong_shape: bool = False


class Client(ABC):
    """Talks to one endpoint. `name` is its file, `labels` are the classes, and `fields` name the texts of a pair."""

    def __init__(self, endpoint: Endpoint, name: str, labels: Sequence[str], fields: Sequence[str]) -> None:
        self.endpoint = endpoint
        self.name = name
        self.labels = labels
        self.fields = tuple(fields) if len(fields) == 2 else READING
        try:
            self._http, self._secrets = _connect(endpoint)
        except FeintError as error:
            raise FeintError(f"{name}: {error}") from None
        weakref.finalize(self, self._http.close)
        self._lock = threading.Lock()
        self._connections = threading.Semaphore(endpoint.concurrency)  # Several threads may call this at once.
        self._smallest_answered: Inputs = ()
        self._queries_sent = self._early_refusals = 0
        self._pause_ends_at = self._paused_since_answer = 0.0

    def __call__(self, inputs: Inputs) -> list[Any]:
        """A result or an error for each input."""
        if inputs and is_dry_run.get():
            raise ModelUnavailable(f"{self.name}: these options need its answers, and --dry-run asks it nothing")
        batches = self._batches(inputs)
        self._count_queries(inputs)
        context = copy_context()  # It tells the threads when the run has ended.
        with ThreadPoolExecutor(self.endpoint.concurrency) as workers:
            replies = list(workers.map(lambda batch: context.copy().run(self._post, batch), batches))
        results: list[Any] = []
        for reply, batch in zip(replies, batches, strict=True):
            if not isinstance(reply, Exception):
                results += reply
            elif half := len(batch) // 2:  # Halving a refused batch finds the input that is to blame.
                results += self(batch[:half]) + self(batch[half:])
            else:
                results.append(reply)
        return results

    def estimate(self, inputs: Inputs) -> Usage:
        """What these inputs would take, if no request had to be repeated."""
        bodies = [self._body(batch) for batch in self._batches(inputs)]  # A template that does not fit is refused.
        return Usage(len(bodies), len(inputs), *self._estimated_tokens(inputs), estimated=True)

    @abstractmethod
    def _estimated_tokens(self, inputs: Inputs) -> tuple[int, int]:
        """Those that the model reads, and those that it writes."""

    @abstractmethod
    def _results(self, batch: Inputs, reply: Any) -> list[Any]:
        """A result or an error for each input, from the server's JSON. Raises `WrongShape`."""

    def _batches(self, inputs: Inputs) -> list[Inputs]:
        size = self.endpoint.batch_size if self.endpoint.takes_batches else 1
        return [inputs[start : start + size] for start in range(0, len(inputs), size)]

    def _body(self, batch: Inputs) -> Any:
        values: dict[str, Any]
        if not self.endpoint.takes_batches:
            values = self._named(batch[0])
            self._check_slots(values)
        elif self.endpoint.batch_shape == "nested":
            values = {"texts": [list(self._named(item).values()) for item in batch]}
        else:
            values = {"texts": [item if isinstance(item, str) else self._named(item) for item in batch]}
        return self.endpoint.filled({"labels": list(self.labels), **values})

    def _check_slots(self, values: dict[str, str]) -> None:
        """No text may be left out of the request, and no slot of `request` be sent unfilled."""
        if missing := [f"{{{name}}}" for name in values if name not in self.endpoint.slots]:
            setting = "the prompt" if self.endpoint.prompt else "request"
            advice = "" if SLOT.fullmatch(missing[0]) else "; a slot has only letters, digits and _: rename that column"
            raise FeintError(f"{self.name}: for these data {setting} needs {missing[0]}{advice}")
        if self.endpoint.request and (unknown := self.endpoint.slots - {"labels", *values}):
            raise FeintError(f"{self.name}: these data have nothing for {{{min(unknown)}}} in request")

    def _named(self, item: Text) -> dict[str, str]:
        return {"text": item} if isinstance(item, str) else dict(zip(self.fields, item, strict=True))

    def _is_question(self, item: Text) -> bool:
        return not isinstance(item, str) and self.fields == READING

    def _excerpt(self, text: str) -> str:
        """The start of a server's text, without secrets: servers echo keys, and errors reach the run folder."""
        return repr(_hidden(text, self._secrets)[:300])

    def _count_queries(self, inputs: Inputs) -> None:
        with self._lock:
            if self._queries_sent + len(inputs) > self.endpoint.max_total_queries:
                raise ModelUnavailable(
                    f"{self.name}: stopped before passing max_total_queries ({self.endpoint.max_total_queries}). "
                    "Finished rows are kept; the same command goes on from there"
                )
            self._queries_sent += len(inputs)

    def _post(self, batch: Inputs) -> list[Any] | FeintError:
        """The batch's results, or an error if its inputs are to blame."""
        with self._connections:
            outcome = self._send_with_retries(batch)
            if isinstance(outcome, Failure) and outcome.has_wrong_shape and len(batch) > 1:
                return FeintError(outcome.cause)  # The batch is halved, so no input is blamed yet.
            if isinstance(outcome, Failure) and outcome.status in CRASHED:
                # An outage may have ended just before the control request, so the input gets a second chance.
                self._require_working_server(outcome, batch)
                self._count_queries(batch)
                outcome = self._send_with_retries(batch)
            if not isinstance(outcome, Failure):
                return outcome
            if outcome.status not in (*CRASHED, *DECLINED):
                raise ModelUnavailable(f"{self.name}: {outcome.cause}")
            self._require_working_server(outcome, batch)
            return (InputRefused if outcome.is_refusal else FeintError)(f"{self.name}: {outcome.cause}")

    def _require_working_server(self, failure: Failure, batch: Inputs) -> None:
        """Stop the run unless the server answers a control request. Until it has answered any, that is the sample."""
        if self._smallest_answered:
            advice = "The server now fails on an input that it answered before, so try again later"
        elif failure.status not in INVALID_REQUEST:
            advice = "The server fails on a harmless input too"
        elif self.endpoint.prompt:
            advice = 'It refuses a harmless input too; check model and [body], or drop a field with omit = ["..."]'
        else:
            advice = "It refuses a harmless input too; check request (or request_key and batch_shape) and [body]"
            with self._lock:
                self._early_refusals += 1
                if self._early_refusals <= EARLY_REFUSALS:
                    return
        control = self._smallest_answered or [SAMPLE[1] if isinstance(batch[0], str) else SAMPLE]
        self._count_queries(control)
        if isinstance(self._send_with_retries(control), Failure):
            raise ModelUnavailable(f"{self.name}: {failure.cause}. {advice}")

    def _send_with_retries(self, batch: Inputs) -> list[Any] | FeintError | Failure:
        """A wait that the server names spends `max_wait`, and no retry."""
        retries = 0
        while True:
            outcome = self._send(batch)
            if not isinstance(outcome, Failure) or not outcome.worth_retrying or retries == self.endpoint.retries:
                return outcome
            if outcome.wait:  # The pauses grow, so that a server that always names a few milliseconds is not flooded.
                self._pause(max(outcome.wait, self._paused_since_answer / 4), outcome)
                continue
            if outcome.status == 429:  # Five of these outlast a limit for each minute.
                self._pause(0.5 * 3 ** min(retries, 4), outcome)
            else:
                time.sleep(0.5 * 2 ** min(retries, 7))
            retries += 1

    def _pause(self, seconds: float, failure: Failure) -> None:
        """Hold back all threads for at least so long, since each request would prolong the server's limit."""
        if max(seconds, self._paused_since_answer) > self.endpoint.max_wait:
            raise ModelUnavailable(
                f"{self.name}: {failure.cause}. Waiting would pass max_wait ({self.endpoint.max_wait:g} seconds). "
                f"Try again in {math.ceil(seconds)} seconds"
            )
        if seconds >= NOTED_PAUSE:
            note(f"{self.name}: HTTP {failure.status}; waiting {seconds:.0f} seconds")
        with self._lock:
            now = time.monotonic()
            self._paused_since_answer += max(0.0, now + seconds - max(now, self._pause_ends_at))
            self._pause_ends_at = max(self._pause_ends_at, now + seconds)

    def _send(self, batch: Inputs) -> list[Any] | FeintError | Failure:
        """Redirects are not followed, so that no key goes to another host."""
        try:
            body = json.dumps(self._body(batch), separators=(",", ":"), ensure_ascii=False).encode()
        except UnicodeEncodeError:
            return FeintError(f"{self.name}: the input holds half of a surrogate pair, which UTF-8 cannot carry")
        while ends_at := self._pause_ends_at:  # Other threads may extend the pause meanwhile.
            time.sleep(max(0.0, ends_at - time.monotonic()))
            with self._lock:
                if self._pause_ends_at == ends_at:
                    self._pause_ends_at = 0.0
        if (has_ended := run_has_ended.get()) and has_ended.is_set():
            raise ModelUnavailable(f"{self.name}: the run has ended")
        record(Usage(requests=1))
        try:
            response = self._http.post(self.endpoint.url, content=body)
        except (httpx2.HTTPError, UnicodeError) as error:
            cause = f"the server did not reply ({type(error).__name__}: {self._excerpt(str(error))})"
            if is_untrusted := "CERTIFICATE_VERIFY_FAILED" in str(error):
                cause += "; if a company's own authority signs its certificate, name that file in SSL_CERT_FILE"
            return Failure(cause, None, not is_untrusted and not isinstance(error, UnicodeError))
        long_secrets = [secret for secret in self._secrets if len(secret) >= UNMISTAKABLE_LENGTH]
        text = _hidden(response.content.decode("utf-8-sig", errors="replace"), long_secrets)
        if (status := response.status_code) == 200:
            return self._read(batch, text)
        wait = _requested_wait(response.headers, text) if status in BUSY else None
        return Failure(
            f"HTTP {status}: {self._excerpt(text)}", status, status in (*BUSY, 500), wait, status in DECLINED
        )

    def _read(self, batch: Inputs, text: str) -> list[Any] | Failure:
        """The results in a reply with status 200."""
        try:
            reply = json.loads(text)
        except (ValueError, RecursionError):
            return Failure(f"the reply is not JSON: {self._excerpt(text)}", 200, True)
        try:
            results = self._results(batch, reply)
        except (WrongShape, InputRefused) as problem:
            if isinstance(problem, InputRefused) or _is_error(reply):
                return Failure(f"the reply is an error: {self._excerpt(text)}", 200, True, is_refusal=True)
            # Waiting would not help if no reply has had the right shape yet, or if the server takes no such batch.
            may_pass = bool(self._smallest_answered) and len(batch) == 1
            return Failure(f"{problem}: {self._excerpt(text)}", 200, may_pass, has_wrong_shape=True)
        match reply:
            case {"usage": {"prompt_tokens": int(read)} | {"input_tokens": int(read)} as usage} if read > 0:
                written = usage.get("completion_tokens", usage.get("output_tokens"))
                record(Usage(0, len(batch), read, written if isinstance(written, int) else 0))
            case _:
                record(Usage(0, len(batch), *self._estimated_tokens(batch), estimated=True))
        with self._lock:
            self._paused_since_answer = 0.0
            self._smallest_answered = min(self._smallest_answered or batch, batch, key=len)
        return results


class JsonClient(Client):
    """Takes results in the forms that a function may return, bare or under a key."""

    def _estimated_tokens(self, inputs: Inputs) -> tuple[int, int]:
        return sum(_tokens("".join(item)) for item in inputs), 0

    def _results(self, batch: Inputs, reply: Any) -> list[Any]:
        entries = self._entries(reply, len(batch))
        if not isinstance(entries, list) or len(entries) != len(batch):
            raise WrongShape(
                f"the reply holds no list of {len(batch)} results (see response_key, request, batch_shape)"
            )
        results = list(map(self._result, batch, entries))
        if all(isinstance(result, InputRefused) for result in results):
            raise results[0]  # The server may be down, which a control request tells.
        if all(isinstance(result, Exception) for result in results):
            raise WrongShape("no entry of the reply is a result (see reply_key)")
        return results

    def _entries(self, reply: Any, count: int) -> Any:
        """The part of a reply that should hold one entry for each input, or None."""
        if self.endpoint.response_key:
            try:
                reply = _look_up(reply, self.endpoint.response_key)
            except LookupError:
                return None
        if not self.endpoint.takes_batches:
            return [reply]
        if isinstance(reply, dict) and count == 1 and "answer" in reply:
            return [reply]  # Hugging Face leaves out the list around the answer to one question.
        if isinstance(reply, dict) and not self.endpoint.response_key:
            lists = [value for key, value in reply.items() if isinstance(value, list) and key not in ERROR_KEYS]
            return lists[0] if len(lists) == 1 else None
        # Without `top_k`, Hugging Face puts the best label of each text into one inner list.
        if count > 1 and isinstance(reply, list) and len(reply) == 1 and isinstance(reply[0], list):
            reply = reply[0]
        # All the labels of one text must not pass for a batch that happens to be as long.
        return [reply] if _is_distribution(reply) and (count > 1 or self.endpoint.response_key) else reply

    def _result(self, item: Text, entry: Any) -> Any:
        is_question = self._is_question(item)
        try:
            result = _look_up(entry, self.endpoint.reply_key) if self.endpoint.reply_key else entry
            while isinstance(result, list) and (len(result) == 1 or is_question):
                result = result[0]  # Of several answers, the best comes first.
            if _is_result(result, is_question and not _is_error(entry)):
                return result
        except LookupError:
            pass
        excerpt = self._excerpt(json.dumps(entry))
        if _is_error(entry):
            return InputRefused(f"{self.name}: the server gave an error for this input: {excerpt}")
        return FeintError(f"{self.name}: the reply holds no result for this input (see reply_key): {excerpt}")


class ChatClient(Client):
    """Reads an OpenAI-compatible chat completion as one of the labels or, for a question, as the answer."""

    def _estimated_tokens(self, inputs: Inputs) -> tuple[int, int]:
        read = sum(MESSAGE_TOKENS + _tokens(message) for item in inputs for message in self._messages(item))
        return read, len(inputs) * min(REPLY_TOKENS, self.endpoint.max_tokens)

    def _messages(self, item: Text) -> list[str]:
        return [message["content"] for message in self._body([item])["messages"]]

    def _results(self, batch: Inputs, reply: Any) -> list[Any]:
        (item,) = batch
        try:
            text = self._finished_text(reply)
            self._require_whole_prompt(item, reply)
            text = self._json_field(text) if self.endpoint.reply_key else text
            if self._is_question(item):
                return ["" if label_key(text.strip(".\"'* ")) == label_key(self.endpoint.no_answer) else text]
            if (label := plain_label(text, self.labels)) is not None:
                return [label]
            labels, advice = ", ".join(self.labels), "; for a JSON reply, set reply_key" if "{" in text else ""
            raise FeintError(f"the reply {self._excerpt(text)} does not plainly give one of {labels}{advice}")
        except FeintError as error:
            return [type(error)(f"{self.name}: {error}")]
        except (LookupError, TypeError, AttributeError):
            raise WrongShape("the reply is no chat completion (check the url)") from None

    def _finished_text(self, completion: Any) -> str:
        """The model's answer without its reasoning. The content is a list of typed parts, one text, or null."""
        choice = completion["choices"][0]
        reason = str(choice.get("finish_reason")).lower()
        kind = reason.partition(":")[0].strip()  # Gemini adds the cause, as in "content_filter: PROHIBITED_CONTENT".
        if kind in FINISH_REASONS["filtered"]:  # Such a choice may come without any message.
            raise InputRefused(f"the server withheld its reply (finish_reason {reason})")
        if kind in FINISH_REASONS["broken_off"] or _is_error(choice) or _is_error(completion):
            raise WrongShape("the server broke off its reply")
        if kind in FINISH_REASONS["cut_off"]:
            raise self._cut_off(f"finish_reason {reason}")
        message = choice["message"]
        content = [] if message.get("content") is None else message["content"]
        listed = content if isinstance(content, list) else [content]
        parts = [{"text": part} if isinstance(part, str) else part for part in listed]
        if refusal := next(filter(None, (part.get("refusal") for part in (message, *parts))), None):
            raise InputRefused(f"the model refused: {self._excerpt(str(refusal))}")
        text_parts = [part["text"] for part in parts if part.get("type", "text") in ("text", "output_text")]
        text = "".join(text_parts)
        if (answer := without_reasoning(text)) is None:
            raise self._cut_off("its reasoning is never closed")
        if answer:
            return answer
        if message.get("tool_calls") or message.get("function_call"):
            raise FeintError("the model called a tool and gave no answer")
        if text.strip() or len(text_parts) < len(parts) or message.get("reasoning_content") or message.get("reasoning"):
            raise FeintError("the reply holds reasoning but no answer")
        if "content" not in message:
            raise WrongShape("the reply's message has no content")
        return ""

    def _cut_off(self, sign: str) -> FeintError:
        """The error for an unfinished reply, which names the setting that limits this endpoint's replies."""
        if limits := [name for name in ("max_completion_tokens", "max_tokens") if name in self.endpoint.body]:
            advice = f"raise {limits[0]} under [body]"
        elif "max_tokens" in self.endpoint.omit:
            advice = "raise the server's own limit by setting max_completion_tokens under [body]"
        else:
            advice = f"raise max_tokens, which is {self.endpoint.max_tokens}"
        return FeintError(f"the reply was cut off ({sign}); {advice}")

    def _require_whole_prompt(self, item: Text, completion: Any) -> None:
        """Ollama drops the start of a prompt that passes its window, which only its count of tokens shows."""
        words = len(_AT_LEAST_A_TOKEN.findall(" ".join(self._messages(item))))
        match completion:
            case {"usage": {"prompt_tokens": int(read)}} if FEWEST_COUNTED_TOKENS <= read < words:
                raise InputRefused(
                    f"the server read only {read} tokens of a prompt of {words} words; "
                    "raise its context length (for Ollama, OLLAMA_CONTEXT_LENGTH)"
                )

    def _json_field(self, text: str) -> str:
        """What the JSON object in a reply holds under `reply_key`. Models often wrap it in a code fence."""
        key = self.endpoint.reply_key
        with suppress(ValueError, LookupError, RecursionError):
            value = _look_up(json.loads(text[text.index("{") : text.rindex("}") + 1]), key)
            if isinstance(value, str | None):
                return (value or "").strip()
            if isinstance(value, int | float):
                return json.dumps(value)
        raise FeintError(f"the reply {self._excerpt(text)} is no JSON object with one value under {key!r}")


def open_endpoint(path: Path, labels: Sequence[str] = (), fields: Sequence[str] = READING) -> Client:
    """The function that an endpoint's file describes. `fields` name the two texts of a pair."""
    endpoint = read_endpoint(path)
    if endpoint.prompt and endpoint.response_key:
        warn(f"{path}: a chat endpoint ignores response_key; reply_key names the key in a JSON reply")
    return (ChatClient if endpoint.prompt else JsonClient)(endpoint, str(path), labels, fields)


def _tokens(text: str) -> int:
    return math.ceil(len(text.encode(errors="replace")) / BYTES_PER_TOKEN)


def _look_up(value: Any, path: str) -> Any:
    """What JSON holds under a key, or under a path such as `results.0.label` or `results[0].label`."""
    if isinstance(value, dict) and path in value:
        return value[path]
    for step in re.findall(r"[^.\[\]]+", path):
        if isinstance(value, list) and re.fullmatch(r"-?\d+", step):
            value = value[int(step)]
        elif isinstance(value, dict):
            value = value[step]
        else:
            raise KeyError(path)
    return value


def _is_distribution(value: Any) -> bool:
    """Whether this is a list of several different labels, whose scores sum to 1."""
    try:
        scores = {entry["label"]: entry["score"] for entry in value}
        return len(scores) == len(value) > 1 and math.isclose(sum(scores.values()), 1, abs_tol=0.02)
    except (TypeError, KeyError):
        return False


def _is_result(value: Any, may_be_null: bool) -> bool:
    """Whether a JSON value has a form that classifiers or readers return. A reader's null means "no answer"."""
    if value is None:
        return may_be_null
    if not isinstance(value, dict):
        return value != [] and not _is_error(value)
    if _is_error(value):
        return value.get("label") is not None or bool(value.get("answer"))
    holds_scores = bool(value) and all(isinstance(score, int | float) for score in value.values())
    return holds_scores or any(key in value for key in ("label", "answer", "text"))


def _is_error(value: Any) -> bool:
    """Whether this is an error object, or a list of nothing else. A number under "error" may be a class's score."""
    if isinstance(value, list):
        return bool(value) and all(isinstance(item, dict) and _is_error(item) for item in value)
    reports = map(value.get, ERROR_KEYS) if isinstance(value, dict) else ()
    return any(report and isinstance(report, str | dict | list) for report in reports)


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


def _connect(endpoint: Endpoint) -> tuple[httpx2.Client, set[str]]:
    """An HTTP client, which follows the proxy variables, and the secrets that it sends. Nothing is sent yet."""
    url = _parsed_url(endpoint.url)
    headers, secrets = _filled_headers(endpoint)
    # Some services take their key in the URL or in the body.
    query = url.params.multi_items()
    query += [(name, value.replace(" ", "+")) for name, value in query]  # A key's own "+" is read as a space.
    secrets.update(value for name, value in query if CREDENTIAL_NAME.search(name) or name in ("code", "sig"))
    secrets.update(_LOOKS_LIKE_A_KEY.findall(url.raw_path.decode()))
    if url.userinfo:  # A login is sent as a header, in Base64.
        secrets.update([url.password or url.username, b64encode(f"{url.username}:{url.password}".encode()).decode()])
    secrets.update(_CREDENTIAL_IN_JSON.findall(json.dumps(endpoint.filled({}))))
    secrets.discard("")
    key_is_readable, is_local = bool(secrets) and url.scheme == "http", _is_this_machine(url.host)
    if key_is_readable and not is_local and not endpoint.allow_http:
        raise FeintError(
            "a key would cross the network unencrypted; use an https:// url, or on a network that you trust "
            "set allow_http = true"
        )
    # An endpoint that needs no certificate loads none: that is slow, and a stale variable would stop it.
    certificates = _trusted_certificates() if url.scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        client = httpx2.Client(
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
    # An error page may repeat the URL, in which any long value may be a key.
    return client, secrets | {value for _, value in query if len(value) >= UNMISTAKABLE_LENGTH}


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


def _filled_headers(endpoint: Endpoint) -> tuple[dict[str, str], set[str]]:
    """The headers to send, with their environment variables filled in, and the secrets that they hold."""
    headers: dict[str, str] = {}
    secrets: set[str] = set()
    for name, text in endpoint.headers.items():
        keys = {key: _from_environment(key, f"the header {name}") for key in Template(text).get_identifiers()}
        headers[name.lower()] = Template(text).substitute(keys).strip()
        secrets.update(keys.values())
    if endpoint.key_variable:
        secrets.add(key := _from_environment(endpoint.key_variable, "key_variable"))
        headers["authorization"] = f"Bearer {key}"
    for name, value in headers.items():
        if not (value.isascii() and value.isprintable()):  # The HTTP library would quote such a value in its error.
            raise FeintError(f"the header {name} holds a line break or a character that no header can carry")
        # A server may echo the key without the scheme, such as "Bearer", that stands before it.
        secrets.update(_LOOKS_LIKE_A_KEY.findall(value), value.split()[-1:] if CREDENTIAL_NAME.search(name) else ())
    return headers, secrets


def _hidden(text: str, secrets: Iterable[str]) -> str:
    """The text with `[key]` in place of each secret, whether it stands plain or escaped."""
    for secret in sorted(secrets, key=len, reverse=True):
        text = re.sub("".join(map(_spellings, secret)), "[key]", text)
    return text


@cache
def _spellings(character: str) -> str:
    """A pattern for a character, also as JSON, a URL or HTML escapes it. Servers differ in which signs they escape."""
    if character.isascii() and character.isalnum():
        return character
    code = ord(character)
    usual = (json.dumps(character)[1:-1], quote(character, safe=""), html.escape(character), character)
    numbered = (f"u{code:04x}", f"%{code:02x}", f"&#{code};", f"&#x{code:x};")
    # JSON that is quoted inside JSON has more backslashes.
    return rf"\\{{0,3}}(?i:{'|'.join(map(re.escape, dict.fromkeys(usual + numbered)))})"


def _from_environment(variable: str, setting: str) -> str:
    value = os.environ.get(variable, "").strip()
    if not value:
        # The variable is not named, because people paste the key itself in its place.
        raise FeintError(f"the environment variable that {setting} names is not set")
    return value
