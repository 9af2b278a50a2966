"""An endpoint file."""

import re
import tomllib
from dataclasses import dataclass, fields
from pathlib import Path

from feint.data.tables import read_text
from feint.errors import FeintError


@dataclass(frozen=True)
class Endpoint:
    url: str = ""
    key_variable: str = ""  # the environment variable that holds a bearer token
    concurrency: int = 4
    timeout: float = 30.0  # seconds
    retries: int = 5
    max_total_queries: int = 10_000  # for one command
    # A JSON endpoint:
    batch_size: int = 32
    request_key: str = "inputs"
    response_key: str = ""
    # An OpenAI-compatible chat endpoint:
    prompt: str = ""
    model: str = ""
    max_tokens: int = 32
    no_answer: str = "unanswerable"

    @property
    def identity(self) -> list[object]:
        """What decides the replies. Limits are left out, so that a run can resume under higher ones."""
        return [self.url, self.request_key, self.response_key, self.prompt, self.model, self.max_tokens, self.no_answer]


def read_endpoint(path: Path) -> Endpoint:
    try:
        given = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise FeintError(f"{path}: broken TOML: {error}") from error
    defaults = {field.name: field.default for field in fields(Endpoint)}
    for name, value in given.items():
        if name not in defaults:
            raise FeintError(f"{path}: unknown setting {name!r}; the settings are {', '.join(defaults)}")
        kind = type(defaults[name])
        if type(value) not in ((int, float) if kind is float else (kind,)):
            raise FeintError(f"{path}: {name} must be {'a text' if kind is str else 'a number'}, not {value!r}")
        if kind is not str and (value < 0 or (value == 0 and name != "retries")):
            raise FeintError(f"{path}: {name} must be above 0, not {value}")
    endpoint = Endpoint(**given)
    if not endpoint.url.startswith(("http://", "https://")):
        raise FeintError(f"{path}: needs a url that starts with http:// or https://")
    if endpoint.prompt and not re.search(r"\{(?!labels\})\w+\}", endpoint.prompt):
        raise FeintError(f"{path}: the prompt needs {{text}}, or {{question}} and {{context}}, or a pair's columns")
    return endpoint
