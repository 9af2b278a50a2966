"""The TOML file that describes an endpoint: its settings, and how they are read and checked."""

import json
import re
import sys
import tomllib
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from feint.data.tables import read_text
from feint.errors import FeintError
from feint.models.remote.headers import check_headers, public_headers

# The names of the two texts that a question-answering model is given.
READING = ("question", "context")
SLOT = re.compile(r"\{(\w+)\}")
BATCH_SHAPES = ("flat", "nested")
CHAT_FIELDS = ("model", "temperature", "max_tokens")
# Services have body fields with these settings' names, so finding one under [body] is no sign of a slip.
ALSO_BODY_FIELDS = ("model", "max_tokens", "batch_size", "timeout")
TYPE_NAMES = {str: "a text in quotes", int: "a whole number", float: "a number", list: "a list", dict: "a table"}


@dataclass(frozen=True)
class Endpoint:
    """The settings of an endpoint file, which docs/endpoints.md explains one by one.

    `key_variable` names the environment variable that holds a bearer token. `timeout` is in seconds,
    and `max_total_queries` limits one command.
    """

    url: str = ""
    key_variable: str = ""
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    body: dict[str, Any] = field(default_factory=dict)
    reply_key: str = ""
    concurrency: int = 4
    timeout: float = 30.0
    retries: int = 5
    max_total_queries: int = 10_000
    # These describe an endpoint that takes a batch of inputs as JSON.
    batch_size: int = 32
    batch_shape: str = "flat"
    request_key: str = "inputs"
    response_key: str = ""
    # These describe an OpenAI-compatible chat endpoint.
    prompt: str = ""
    system: str = ""
    model: str = ""
    max_tokens: int = 32
    omit: list[str] = field(default_factory=list)
    no_answer: str = "unanswerable"

    @property
    def slots(self) -> set[str]:
        """The names in braces that the prompt and the system prompt ask to have filled."""
        return {*SLOT.findall(self.prompt), *SLOT.findall(self.system)}

    @property
    def identity(self) -> list[object]:
        """What decides the replies. Limits and keys are left out, so that a run can resume under new ones.

        Stored runs hold a digest of this list, so an optional setting joins it only when it is set.
        """
        always = [self.url, self.request_key, self.response_key, self.prompt, self.model, self.max_tokens]
        optional = {
            "system": self.system,
            "headers": public_headers(self.headers),
            "body": self.body,
            "omit": sorted(set(self.omit)),
            "reply_key": self.reply_key,
            "batch_shape": "" if self.batch_shape == "flat" else self.batch_shape,
        }
        return [*always, self.no_answer, *([name, value] for name, value in optional.items() if value)]


def read_endpoint(path: Path) -> Endpoint:
    """The settings in a TOML file. An unknown or ill-formed one is refused by name."""
    text = read_text(path)
    try:
        settings = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise FeintError(f"{path}: broken TOML: {error}") from error
    try:
        for name, value in settings.items():
            _check_setting(name, value)
        endpoint = Endpoint(**settings)
        _check_placement(endpoint)
        _check_kind(endpoint)
        _check_body(endpoint)
        check_headers(endpoint.headers)
    except FeintError as error:
        raise FeintError(f"{path}: {error}") from None
    return endpoint


def _check_setting(name: str, value: Any) -> None:
    """Check one setting's name, type and range. A text is never quoted, since it might be a key."""
    defaults = asdict(Endpoint())
    if name not in defaults:
        raise FeintError(
            f"unknown setting {name!r}; the settings are {', '.join(defaults)}. "
            "Any other field of the request goes under [body]"
        )
    expected = type(defaults[name])
    if type(value) not in ((int, float) if expected is float else (expected,)):
        raise FeintError(f"{name} must be {TYPE_NAMES[expected]}")
    if expected in (int, float):
        # NaN fails every comparison, so this refuses it too.
        if not abs(value) <= sys.float_info.max:
            raise FeintError(f"{name} must be a finite number")
        if value < 0 or (value == 0 and name != "retries"):
            raise FeintError(f"{name} must be {'0 or more' if name == 'retries' else 'above 0'}, not {value}")


def _check_placement(endpoint: Endpoint) -> None:
    """TOML puts every line after [body] or [headers] into that table, even one meant as a setting."""
    settings = asdict(Endpoint())
    in_body = [name for name in endpoint.body if name not in ALSO_BODY_FIELDS]
    for table, names in (("headers", list(endpoint.headers)), ("body", in_body)):
        if misplaced := [name for name in names if name in settings]:
            raise FeintError(f"the setting {misplaced[0]} stands under [{table}]; move it above the first table")


def _check_kind(endpoint: Endpoint) -> None:
    """Check that the settings describe either a chat endpoint or a JSON endpoint."""
    if not endpoint.url.startswith(("http://", "https://")):
        raise FeintError("needs a url that starts with http:// or https://")
    if endpoint.batch_shape not in BATCH_SHAPES:
        raise FeintError('batch_shape must be "flat" or "nested"')
    if not endpoint.prompt:
        if endpoint.system or endpoint.omit:
            raise FeintError('system and omit are for a chat endpoint, which needs a prompt such as prompt = "{text}"')
    elif not endpoint.slots - {"labels"}:
        raise FeintError("the prompt needs {text}, or {question} and {context}, or a pair's columns")
    elif endpoint.batch_shape != "flat":
        raise FeintError("batch_shape is for a JSON endpoint; a file with a prompt sends one text at a time")


def _check_body(endpoint: Endpoint) -> None:
    """Check [body] and `omit`, which change the fields of each request."""
    for name, value in endpoint.body.items():
        try:
            json.dumps(value, allow_nan=False)
        except (TypeError, ValueError, RecursionError):
            raise FeintError(f"{name!r} under [body] must hold only finite numbers, and dates only in quotes") from None
    inputs_field = "messages" if endpoint.prompt else endpoint.request_key
    if inputs_field in endpoint.body:
        raise FeintError(f"{inputs_field!r} cannot be set under [body], because Feint puts the inputs there")
    if endpoint.body.get("stream"):
        raise FeintError("stream cannot be true under [body], because Feint reads whole replies")
    for name in endpoint.omit:
        if name not in CHAT_FIELDS:
            raise FeintError(f"omit may list only the fields that Feint adds: {', '.join(CHAT_FIELDS)}")
        if name in endpoint.body:
            raise FeintError(f"{name} is both in omit and under [body]; keep one")
