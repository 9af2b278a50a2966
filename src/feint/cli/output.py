"""Calling a public function with a command's arguments, and printing what it returns."""

import json
import sys
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from typing import Any

import feint


def call(name: str, arguments: Mapping[str, Any]) -> Any:
    """Whatever the user's model prints goes to standard error, so that it cannot break `--json`."""
    with redirect_stdout(sys.stderr):
        return getattr(feint, name)(**{key: value for key, value in arguments.items() if key != "as_json"})


def show(result: Mapping[str, Any], as_json: bool, in_words: Callable[[Any], None]) -> None:
    if as_json:
        print(json.dumps(result))
    else:
        in_words(result)
