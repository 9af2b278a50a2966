"""Write docs/reference.md, and the stub by which editors complete keywords, from everything in `feint.__all__`.

It reads no registry, so a new built-in attack, method or selector leaves the page as it is.
"""

import doctest
import inspect
import re
import textwrap
from collections.abc import Callable, Iterator
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

import feint
from feint.cli import COMMANDS
from feint.options.checks import flag
from feint.options.declaring import Declared, declared_options

PAGE = Path(__file__).parents[1] / "docs/reference.md"
STUB = Path(feint.__file__).with_suffix(".pyi")
INTRODUCTION = """\
# API reference

<!-- scripts/build_reference.py writes this page. Edit the docstrings and options, and run it again. -->

These names are the whole public interface, after `import feint`. Each command takes its function's arguments as
flags, and `--json` to print its result as one JSON object. A default of `None` leaves the choice to Feint.
An option that only one attack, method or selector declares is listed by the command's `--help`."""
SECTION = re.compile(r"^(Args|Returns|Raises|Example):\n", re.MULTILINE)
COMMAND_OF = {command.function: name for name, command in COMMANDS.items()}
EMPTY = inspect.Parameter.empty


def sections(documented: object) -> dict[str, str]:
    """The parts of a docstring by their headings. The opening text stands under ""."""
    opening, *rest = SECTION.split(inspect.getdoc(documented) or "")
    bodies = (textwrap.dedent(body).strip() for body in rest[1::2])
    return {"": opening.strip(), **dict(zip(rest[::2], bodies, strict=True))}


def type_name(annotation: Any) -> str:
    """A type without its modules, which are private, and spelt alike by every version of Python."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return type_name(arguments[0])
    if origin in (Union, UnionType):
        return " or ".join(dict.fromkeys(type_name(argument) for argument in arguments if argument is not NoneType))
    if isinstance(annotation, str):  # It is not evaluated where that would import torch.
        return annotation
    if isinstance(annotation, list):
        return f"[{', '.join(map(type_name, annotation))}]"
    if origin and origin.__name__ not in ("PathLike", "Callable"):
        return f"{origin.__name__}[{', '.join(map(type_name, arguments))}]"
    return "..." if annotation is ... else (origin or annotation).__name__


def flag_cell(declared: Declared) -> str:
    name, _, _, option = declared
    if option.positional:
        return f"`{name.upper()}`"
    notes = [f"`{flag(name)}`"]
    if option.negatable:
        notes.append(f"`{flag('no_' + name)}`")
    if option.repeatable:
        notes.append("repeatable")
    if option.required_flag:
        notes.append("required")
    elif option.command_default is not None:
        notes.append(f"by default `{option.command_default}`")
    return ", ".join(notes)


def argument_table(function: Callable[..., Any], described: str, has_command: bool) -> Iterator[str]:
    """An argument that the docstring does not describe raises a KeyError, so none can go undocumented."""
    meanings = dict(re.findall(r"^(\w+): (.*)", re.sub(r"\n +", " ", described), re.MULTILINE))
    flags = {declared.name: flag_cell(declared) for declared in declared_options(function)} if has_command else {}
    rows = []
    for name, parameter in inspect.signature(function).parameters.items():
        if name == "self":
            continue
        default = "required" if parameter.default is EMPTY else f"`{parameter.default!r}`"
        cells = [f"`{name}`", f"`{type_name(parameter.annotation)}`", default, flags.get(name, "")]
        if parameter.kind is parameter.VAR_KEYWORD:
            cells = [f"`**{name}`", "", "", ""]
        rows.append([*cells[: 3 + has_command], meanings[name].replace("|", "\\|")])
    if rows:
        headings = ["Argument", "Type", "Default", *["Flag"] * has_command, "Meaning"]
        yield "\n".join(f"| {' | '.join(row)} |" for row in (headings, ["---"] * len(headings), *rows))


def call(name: str, function: Callable[..., Any]) -> str:
    """The arguments that can be given by position. All others are keywords."""
    parameters = inspect.signature(function).parameters.values()
    positional = [parameter.name for parameter in parameters if parameter.kind < parameter.VAR_POSITIONAL]
    keywords = ["*", "..."] if len(positional) < len(parameters) else []
    return f"`{name}({', '.join([*(name for name in positional if name != 'self'), *keywords])})`"


def entry(name: str, parts: dict[str, str], function: Callable[..., Any] | None, command: str = "") -> Iterator[str]:
    """The paragraphs on one function, class or method."""
    if function:
        yield call(name, function) + (f", or `feint {command}`" if command else "")
    yield parts[""]
    if function:
        yield from argument_table(function, parts.get("Args", ""), bool(command))
    yield from (f"**{heading}:** {parts[heading]}" for heading in ("Returns", "Raises") if heading in parts)
    if "Example" in parts:
        code = "".join(example.source for example in doctest.DocTestParser().get_examples(parts["Example"]))
        yield f"```python\n{code}```"


def class_entries(name: str, found: type) -> Iterator[str]:
    parts = sections(found)
    if "Args" not in parts and inspect.isfunction(found.__init__):
        parts = {**sections(found.__init__), **parts}
    yield from entry(f"feint.{name}", parts, found if "Args" in parts else None)
    for method_name, method in inspect.getmembers(found, inspect.isfunction):
        # Only Feint calls a method whose docstring does not describe its arguments.
        is_described = method.__doc__ and ("Args" in sections(method) or len(inspect.signature(method).parameters) == 1)
        if (method_name == "__call__" or not method_name.startswith("_")) and is_described:
            if method_name != "__call__":
                yield f"#### {name}.{method_name}"
            yield from entry("your_function" if method_name == "__call__" else method_name, sections(method), method)


def paragraphs() -> Iterator[str]:
    yield INTRODUCTION
    public = {name: getattr(feint, name) for name in feint.__all__}
    classes = {name: found for name, found in public.items() if inspect.isclass(found)}
    yield "## Functions"
    for name in (name for name in public if name not in classes):
        yield f"### {name}"
        yield from entry(f"feint.{name}", sections(public[name]), public[name], COMMAND_OF.get(name, ""))
    usual = [name for name, found in classes.items() if found.__module__.startswith(("feint.api", "feint.errors"))]
    extension_points = [name for name in classes if name not in usual]
    for title, names in (
        ("Classes", usual),
        ("Extension points\n\n[Extending Feint](extending.md) has an example of each.", extension_points),
    ):
        yield f"## {title}"
        for name in names:
            yield f"### {name}"
            yield from class_entries(name, classes[name])


def page() -> str:
    return "\n\n".join(paragraphs()) + "\n"


def stub_parameters(function: Callable[..., Any]) -> Iterator[str]:
    """Options that take more than a number, a switch or a text are typed loosely, and the reference has the rest."""
    types = {declared.name: declared.type for declared in declared_options(function)}
    has_keywords = False
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind is parameter.KEYWORD_ONLY and not has_keywords:
            has_keywords = True
            yield "*"
        is_plain = types.get(name) in (bool, int, float, str)
        kind = types[name].__name__ + " | None" * (parameter.default is None) if is_plain else "Any"
        default = "" if parameter.default is EMPTY else f" = {parameter.default!r}"
        yield f"{'**' * (parameter.kind is parameter.VAR_KEYWORD)}{name}: {kind}{default}"


def stub() -> str:
    public = {name: getattr(feint, name) for name in feint.__all__}
    functions = {name: found for name, found in public.items() if not inspect.isclass(found)}
    returned = [inspect.signature(function).return_annotation for function in functions.values()]
    classes = {found for found in (*public.values(), *returned) if getattr(found, "__module__", "").startswith("feint")}
    imports = {
        f"from {one.__module__} import {one.__name__} as {one.__name__}" for one in classes if inspect.isclass(one)
    }
    lines = ["# scripts/build_reference.py writes this file.", "# ruff: noqa", "# fmt: off", "from typing import Any"]
    lines += [*sorted(imports), textwrap.fill(f"__all__ = {feint.__all__}", 120, subsequent_indent="    ")]
    for (name, function), result in zip(functions.items(), returned, strict=True):
        lines += ["", f"def {name}(", *(f"    {parameter}," for parameter in stub_parameters(function))]
        lines += [f") -> {type_name(result)}:", f'    """{sections(function)[""].splitlines()[0]}"""']
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
    STUB.write_text(stub(), "utf-8")
