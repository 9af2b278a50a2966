"""Calling a public function with a command's arguments, and printing what it returns."""

import json
import os
import sys
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from typing import Any

import typer

import feint


def call(name: str, arguments: Mapping[str, Any]) -> Any:
    """Whatever the user's model prints goes to standard error, so that it cannot break `--json`."""
    with redirect_stdout(sys.stderr):
        return getattr(feint, name)(**{key: value for key, value in arguments.items() if key != "as_json"})


def show(result: Mapping[str, Any], as_json: bool, in_words: Callable[[Any], None]) -> None:
    """Under `accelerate launch`, only the first process prints. A gate that failed sets the exit status."""
    if os.environ.get("RANK", "0") != "0":
        return
    if as_json:
        print(json.dumps(result))
    else:
        in_words(result)
    if result.get("gate") and not result["gate"]["passed"]:
        raise typer.Exit(1)
