"""From a template to HTML. Users' text reaches a page only escaped, or as JSON that a script shows as text."""

import os
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from feint.reports import wording
from feint.storage import write_text

PAGE = "report.html"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("feint.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["say"] = wording
    environment.filters["breakable"] = _breakable
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment


def _breakable(name: object) -> Markup:
    """A long name such as `lost_or_stolen_phone` may wrap between its words, and so need not break inside one."""
    return Markup(str(escape(name)).replace("_", "_<wbr>").replace("/", "/<wbr>"))


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(**values)


def write_page(path: Path, template: str, **values: Any) -> None:
    write_text(path, render(template, **values))


def link(folder: Path, other: Path) -> str:
    """The address of another folder's page, from the page in `folder`. It holds while the two move together."""
    try:
        relative = Path(os.path.relpath(other.resolve(), folder.resolve()))
    except ValueError:  # On Windows, no relative path leads to another drive.
        return (other.resolve() / PAGE).as_uri()
    return quote(os.fsencode((relative / PAGE).as_posix()))
