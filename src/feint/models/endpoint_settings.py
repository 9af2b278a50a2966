"""The TOML file that describes an endpoint: its settings, their checks, the request's template, and what it costs."""

import json
import re
import sys
import threading
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import asdict, dataclass, field
from functools import cached_property
from itertools import chain
from pathlib import Path
from string import Template
from typing import Annotated, Any

import msgspec

from feint.data.tables import read_text
from feint.errors import FeintError

READING = ("question", "context")  # These name the two texts that a question-answering model is given.
SLOT = re.compile(r"\{(\w+)\}")
CHAT_FIELDS = ("model", "temperature", "max_tokens")
# These change how Feint gets the replies, but not what they say.
LIMITS = "key_variable allow_http concurrency timeout retries max_wait max_total_queries batch_size".split()
# Services have body fields with these settings' names, so finding one under [body] is no sign of a slip.
ALSO_BODY_FIELDS = {"model", "max_tokens", "batch_size", "timeout", "request"}
HEADER_NAME = re.compile(r"(?!(?:content-length|transfer-encoding)$)[\w!#$%&'*+.^`|~-]+", re.ASCII | re.IGNORECASE)
CREDENTIAL_NAME = re.compile(r"auth|key|token|secret|cookie|pass|credential|signature|session|jwt", re.IGNORECASE)
_STRING_OR_SLOT = re.compile(rf'("(?:\\.|[^"\\])*")|{SLOT.pattern}')

Count = Annotated[int, msgspec.Meta(gt=0, le=sys.maxsize)]
Seconds = Annotated[float, msgspec.Meta(gt=0, le=sys.float_info.max)]


@dataclass
class Usage:
    """What endpoints were sent, or would be. `estimated` means that some tokens were not counted by the service."""

    requests: int = 0
    queries: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    estimated: bool = False

    def add(self, other: "Usage") -> None:
        with _ADDING:
            self.requests += other.requests
            self.queries += other.queries
            self.input_tokens += other.input_tokens
            self.output_tokens += other.output_tokens
            self.estimated |= other.estimated


_ADDING = threading.Lock()
_meters: dict[int, Usage] = {}  # Those of the open `metered` blocks. A run sends from several threads.
is_dry_run = ContextVar("is_dry_run", default=False)


@contextmanager
def metered(dry_run: bool = False) -> Iterator[Usage]:
    """Count what this process sends to endpoints during the block. In a dry run they load unasked, and get nothing."""
    usage = Usage()
    _meters[id(usage)] = usage
    was_dry_run = is_dry_run.set(dry_run or is_dry_run.get())
    try:
        yield usage
    finally:
        del _meters[id(usage)]
        is_dry_run.reset(was_dry_run)


def record(usage: Usage) -> None:
    """Count this in each open `metered` block."""
    for meter in list(_meters.values()):
        meter.add(usage)


@dataclass(frozen=True)
class Endpoint:
    """The settings of an endpoint file, which docs/endpoints.md explains one by one.

    `key_variable` names the environment variable that holds a bearer token. `timeout` and `max_wait` are in
    seconds, and `max_total_queries` limits one command.
    """

    url: str = ""
    key_variable: str = ""
    allow_http: bool = False
    headers: dict[str, Any] = field(default_factory=dict, repr=False)
    body: dict[str, Any] = field(default_factory=dict)
    reply_key: str = ""
    concurrency: Count = 4
    timeout: Seconds = 30.0
    retries: Annotated[int, msgspec.Meta(ge=0)] = 5
    max_wait: Seconds = 600.0
    max_total_queries: Count = 10_000
    # These describe an endpoint that takes its inputs as JSON.
    request: str = ""
    batch_size: Count = 32
    batch_shape: str = "flat"
    request_key: str = "inputs"
    response_key: str = ""
    # These describe an OpenAI-compatible chat endpoint.
    prompt: str = ""
    system: str = ""
    model: str = ""
    max_tokens: Count = 32
    omit: list[str] = field(default_factory=list)
    no_answer: str = "unanswerable"

    @cached_property
    def template(self) -> Any:
        """Each request's body without [body], as JSON values whose texts hold the slots."""
        if self.request:
            return json.loads(_STRING_OR_SLOT.sub(lambda found: found[1] or f'"{found[0]}"', self.request))
        if not self.prompt:
            return {self.request_key: "{texts}"}
        roles = {"system": self.system, "user": self.prompt}
        messages = [{"role": role, "content": content} for role, content in roles.items() if content]
        fields = {"model": self.model, "messages": messages, "temperature": 0, "max_tokens": self.max_tokens}
        return {name: value for name, value in fields.items() if name not in self.omit}

    @cached_property
    def slots(self) -> set[str]:
        """The names in braces that the template asks to have filled."""
        return set(SLOT.findall(json.dumps(self.template, ensure_ascii=False)))

    @property
    def takes_batches(self) -> bool:
        return not self.prompt and "texts" in self.slots

    @property
    def steady(self) -> bool:
        """Whether the same input should get the same reply. A chat model samples unless its temperature is 0."""
        sent = self.filled({})
        default = 1 if self.prompt else 0
        return not (sent.get("temperature", default) if isinstance(sent, dict) else default)

    @property
    def identity(self) -> dict[str, Any]:
        """What decides the replies. Limits and keys are left out, so that a run can resume under new ones."""
        public = {
            name.lower(): value
            for name, value in self.headers.items()
            if not Template(value).get_identifiers() and not CREDENTIAL_NAME.search(name)
        }
        return {name: value for name, value in asdict(self).items() if name not in LIMITS} | {"headers": public}

    def filled(self, values: dict[str, Any]) -> Any:
        """A request's body. Its slots are filled in one pass, so that braces and quotes in a user's text stay text."""

        def as_text(slot: re.Match[str]) -> str:
            value = values.get(slot[1], slot[0])
            return value if isinstance(value, str) else ", ".join(map(str, value))

        def fill(part: Any) -> Any:
            if isinstance(part, dict):
                return {name: fill(value) for name, value in part.items()}
            if isinstance(part, list):
                return [fill(item) for item in part]
            if not isinstance(part, str):
                return part
            whole = None if self.prompt else SLOT.fullmatch(part)
            return values.get(whole[1], part) if whole else SLOT.sub(as_text, part)

        return {**fill(self.template), **self.body} if self.body else fill(self.template)


def read_endpoint(path: Path) -> Endpoint:
    """The settings in a TOML file. A wrong one is refused by name, and never quoted, since it might be a key."""
    text = read_text(path)
    try:
        settings = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise FeintError(f"{path}: broken TOML: {error}") from error
    known = vars(Endpoint())
    if unknown := settings.keys() - known:
        raise FeintError(
            f"{path}: unknown setting {min(unknown)!r}; the settings are {', '.join(known)}. "
            "Any other field of the request goes under [body]"
        )
    try:
        endpoint = msgspec.convert(settings, Endpoint)
        json.dumps(endpoint.template, allow_nan=False)
    except msgspec.ValidationError as error:
        problem, _, name = str(error).partition(" - at `$.")
        raise FeintError(f"{path}: {name.strip('`')} has a wrong value. {problem}") from None
    except (ValueError, RecursionError):
        raise FeintError(f"""{path}: request must be JSON with slots, as in request = '{{"a": {{text}}}}'""") from None
    if mistake := next(chain(_mistakes_in_settings(endpoint), _mistakes_in_tables(endpoint)), None):
        raise FeintError(f"{path}: {mistake}")
    return endpoint


def _mistakes_in_settings(endpoint: Endpoint) -> Iterator[str]:
    """The settings must describe either a chat endpoint or a JSON endpoint."""
    prompt, request, inputs = endpoint.prompt, endpoint.request, endpoint.slots - {"labels"}
    slots = "{text}, or {question} and {context}, or a pair's columns"
    # TOML puts every line after [body] or [headers] into that table, even one meant as a setting.
    for table, names in (("headers", endpoint.headers.keys()), ("body", endpoint.body.keys() - ALSO_BODY_FIELDS)):
        for name in sorted(names & asdict(Endpoint()).keys()):
            yield f"the setting {name} stands under [{table}]; move it above the first table"
    applies = {
        "needs a url that starts with http:// or https://": not endpoint.url.startswith(("http://", "https://")),
        'batch_shape must be "flat" or "nested"': endpoint.batch_shape not in ("flat", "nested"),
        "batch_shape is for a JSON endpoint, which has no prompt": prompt and endpoint.batch_shape != "flat",
        "system and omit are for a chat, which needs a prompt": not prompt and (endpoint.system or endpoint.omit),
        f"omit may list only the fields that Feint adds: {', '.join(CHAT_FIELDS)}": {*endpoint.omit} - {*CHAT_FIELDS},
        "request and prompt each describe the whole request; keep one": prompt and request,
        "request and request_key each say where the inputs go; keep one": request and endpoint.request_key != "inputs",
        f"the prompt needs {slots}": prompt and not inputs,
        f"request needs either {{texts}}, or {slots}": not inputs or (endpoint.takes_batches and len(inputs) > 1),
        "[body] adds fields, so request must be a JSON object": endpoint.body and type(endpoint.template) is not dict,
        "stream cannot be true under [body], because Feint reads whole replies": endpoint.body.get("stream"),
    }
    yield from filter(applies.get, applies)


def _mistakes_in_tables(endpoint: Endpoint) -> Iterator[str]:
    for name, value in endpoint.body.items():
        try:
            json.dumps(value, allow_nan=False)
        except (TypeError, ValueError, RecursionError):
            yield f"{name!r} under [body] must hold only finite numbers, and dates only in quotes"
        if SLOT.search(json.dumps(endpoint.template.get(name))):
            yield f"{name!r} cannot be set under [body], because Feint puts the inputs there"
        if name in endpoint.omit:
            yield f"{name} is both in omit and under [body]; keep one"
    names = [name.lower() for name in endpoint.headers]
    for number, (name, value) in enumerate(endpoint.headers.items(), start=1):
        if not HEADER_NAME.fullmatch(name):
            yield f"name {number} under [headers] is no header that can be set"
        if names.count(name.lower()) > 1:
            yield f"the header {name} is set twice"
        if not isinstance(value, str) or not Template(value).is_valid():
            yield f'the header {name} must be a text, with "${{NAME}}" for an environment variable and "$$" for a "$"'
    if endpoint.key_variable and "authorization" in names:
        yield "key_variable and the header Authorization set the same header; keep one"
