"""The `feint` program. Each command is built from the public function of its name, and holds no logic.

Exit status: 0 done, 1 a gate was not passed or a model got worse, 2 bad input, 3 a fault in Feint, 130 interrupted.
"""

import ast
import atexit
import ctypes
import gc
import inspect
import io
import json
import os
import sys
import traceback
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NoReturn

import click

import feint
from feint.errors import FeintError, printable
from feint.options.checks import flag
from feint.options.declaring import Declared, Group, Option, declared_options
from feint.progress import loading
from feint.registry import ATTACKS, METHODS, SELECTORS, Registry

STDOUT, STDERR = 1, 2
ALLOCATIONS_PER_COLLECTION = 50_000
Result = dict[str, Any]
Arguments = dict[str, Any]


@dataclass(frozen=True)
class Command:
    function: str
    # This turns what the function returns, with the arguments that it was given, into the command's JSON.
    result: Callable[[Any, Arguments], Result] = lambda returned, arguments: returned
    arguments: Callable[[Arguments], Arguments] = lambda arguments: arguments
    registries: Sequence[Registry] = ()  # The options that their entries declare are the command's too.
    trains: bool = False  # It may be one of several processes, of which only the first prints.


def _of_report(report: Any, arguments: Arguments) -> Result:
    return {**report.summary, "out": str(report.folder) if hasattr(report, "folder") else None}


def _of_rewrites(rows: list[dict[str, Any]], arguments: Arguments) -> Result:
    changed = sum(list(row.values()).count(row["original"]) == 1 for row in rows)
    return {"examples": len(rows), "changed": changed, "out": arguments["out"]}


def _with_files_as_paths(arguments: Arguments) -> Arguments:
    """One word is no passage, so it names a file. A misspelt name is then reported, and not read as the passage."""
    is_file = os.path.isfile  # Unlike `Path.is_file`, this takes a text that is too long for a name.
    context = [Path(part) if len(part.split()) == 1 or is_file(part) else part for part in arguments["context"]]
    return {**arguments, "context": context}


COMMANDS = {
    "scan": Command("scan", _of_report, registries=(SELECTORS,)),
    "fix": Command("fix"),
    "attack": Command("attack", _of_report, registries=(ATTACKS, SELECTORS)),
    "list-attacks": Command("list_attacks", lambda attacks, _: {"attacks": attacks}),
    "shield": Command("shield"),
    "check": Command("check"),
    "harden": Command("harden", registries=(METHODS,), trains=True),
    "compare": Command(
        "compare",
        lambda comparison, arguments: {**comparison, "out": arguments["out"]},
        registries=(ATTACKS, SELECTORS),
    ),
    "report": Command("report", _of_report),
    "replay": Command("replay", _of_report, registries=(SELECTORS,)),
    "train": Command("train", trains=True),
    "evaluate": Command("evaluate", registries=(SELECTORS,)),
    "predict": Command("predict", lambda rows, arguments: {"predictions": rows, "out": arguments["out"]}),
    "answer": Command("answer", arguments=_with_files_as_paths, registries=(SELECTORS,)),
    "questions": Command("questions", lambda rows, arguments: {"examples": len(rows), "out": arguments["out"]}),
    "augment": Command("augment", _of_rewrites, registries=(ATTACKS,)),
    "demo": Command("demo"),
}

JSON = Declared("json", bool, False, Option("Print one JSON object instead of tables."))


class _Program(click.Group):
    """Building a command imports all that it needs. So each is a mere name until it is run."""

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if args[0] in COMMANDS:
            with loading():
                self.add_command(build_command(args[0], args[1:]))
                # This moves all that was imported to the oldest generation, without a search for garbage.
                gc.freeze()
                gc.unfreeze()
        return super().resolve_command(ctx, args)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*COMMANDS]

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, _summary(command.function)) for name, command in COMMANDS.items()])


class _Flag(click.Option):
    heading = "Options"


class _Subcommand(click.Command):
    """Its help has a section for the arguments, and one for each heading of its options."""

    arguments: list[tuple[str, str]]

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections = {"Arguments": self.arguments, "Options": []}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (line := parameter.get_help_record(ctx)):
                sections.setdefault(getattr(parameter, "heading", "Options"), []).append(line)
        for heading in filter(sections.get, sections):
            with formatter.section(heading):
                formatter.write_dl(sections[heading])


def _summary(function: str) -> str:
    """The first line of a public function's docstring. It is read from the source, which is quicker than importing."""
    module = vars(feint)["_MODULES"][function]
    source = ast.parse(Path(__file__).parent.joinpath(*module.split(".")).with_suffix(".py").read_bytes())
    found = next(node for node in source.body if isinstance(node, ast.FunctionDef) and node.name == function)
    return str(ast.get_docstring(found)).partition("\n")[0]


def build_command(name: str, typed: Sequence[str] = ()) -> click.Command:
    """`typed` is what follows the command's name."""
    command = COMMANDS[name]
    function = getattr(feint, command.function)
    options = _named_options(function)
    # A registry's entries may take seconds to import, so they are read only for `--help` or another unknown flag.
    flags_typed = {word.partition("=")[0] for word in typed if word.startswith("--")}
    has_unknown_flag = not flags_typed <= {"--json", *map(flag, options)}
    extensions = _extension_options(command, options) if has_unknown_flag else {}

    def run(**given: Any) -> None:
        as_json = given.pop(JSON.name)
        given = {key: (list(value) or None) if isinstance(value, tuple) else value for key, value in given.items()}
        arguments = {key: value for key, value in given.items() if key not in extensions or value is not None}
        with guarded():
            result = command.result(function(**command.arguments(arguments)), arguments)
        if command.trains and not _is_main_process():
            return
        if as_json:
            print(json.dumps(result))
        else:
            from feint import reports

            reports.show(name, result)
        if result.get("gate") and not result["gate"]["passed"]:
            sys.exit(1)

    parameters = [*map(_parameter, (*options.values(), *extensions.values(), JSON))]
    built = _Subcommand(name, callback=run, params=parameters, help=function.__doc__.partition("\n")[0])
    built.arguments = [(key.upper(), one.option.help) for key, one in options.items() if one.option.positional]
    return built


def _is_main_process() -> bool:
    from feint.training.job import Processes

    return Processes().is_main


def _named_options(function: Callable[..., Any]) -> dict[str, Declared]:
    """The function's options, without its `**` parameter."""
    parameters = inspect.signature(function).parameters
    named = {name for name, parameter in parameters.items() if parameter.kind is not parameter.VAR_KEYWORD}
    return {declared.name: declared for declared in declared_options(function) if declared.name in named}


def _extension_options(command: Command, taken: Collection[str]) -> dict[str, Declared]:
    """The options that single attacks, methods or selectors declare.

    Each is passed on only when it is given, so that its class keeps the one default.
    """
    grouped = (declared.name for group in Group.__subclasses__() for declared in declared_options(group))
    known = {*taken, *grouped}
    extensions = {}
    for declared in (declared for registry in command.registries for declared in registry.options()):
        if declared.name not in known:
            has_default = declared.default not in (None, inspect.Parameter.empty)
            described = declared.option.help + (f" Default: {declared.default}." if has_default else "")
            option = replace(declared.option, help=described, negatable=True)
            extensions[declared.name] = declared._replace(default=None, option=option)
    return extensions


def _parameter(declared: Declared) -> click.Parameter:
    """Numbers and switches keep their types. Everything else arrives as text, which the function then reads."""
    name, python_type, default, option = declared
    default = default if option.command_default is None else option.command_default
    is_required = option.required_flag or default is inspect.Parameter.empty
    settings: dict[str, Any] = {"required": True} if is_required else {"default": default}
    settings["type"] = python_type if python_type in (bool, int, float) else str
    if option.positional:
        return click.Argument([name], **settings)
    spelling = flag(name) + f"/{flag('no_' + name)}" * (python_type is bool and option.negatable)
    settings |= {"is_flag": python_type is bool, "multiple": option.repeatable, "help": option.help}
    parameter = _Flag([spelling, name], show_default=default is not False, **settings)
    parameter.heading = option.heading or parameter.heading
    return parameter


@contextmanager
def guarded() -> Iterator[None]:
    """Inside the block, all output goes to standard error, and nothing can end the program as if it had finished.

    Python's own stream is redirected, and so is the file descriptor, to which C code and child processes write.
    """
    _flush()
    real_stdout, real_exit, process = os.dup(STDOUT), os._exit, os.getpid()

    def exit_unfinished(status: int) -> NoReturn:
        # A forked child ends itself in this way too, and its status is its own.
        if os.getpid() == process:
            os.write(STDERR, f"error: the command was ended before it had finished, by os._exit({status})\n".encode())
            status = 2
        real_exit(status)

    os.dup2(STDERR, STDOUT)
    os._exit = exit_unfinished
    try:
        with redirect_stdout(sys.stderr):
            yield
    except SystemExit as error:
        raise FeintError(f"the command was ended before it had finished, by sys.exit({error.code!r})") from error
    finally:
        _flush()
        os._exit = real_exit
        os.dup2(real_stdout, STDOUT)
        os.close(real_stdout)
        # Handlers run last to first, so this one comes before any with which the model prints at the exit.
        atexit.register(_silence_stdout)


def _silence_stdout() -> None:
    _flush()
    os.dup2(STDERR, STDOUT)


def _flush() -> None:
    for stream in (sys.stdout, sys.__stdout__):
        if stream and not stream.closed:
            stream.flush()
    if os.name == "posix":
        ctypes.CDLL(None).fflush(None)  # C's `printf` has a buffer of its own.


def main() -> None:
    # A text that the terminal cannot show must not end the run.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Imports make many objects and no garbage. At Python's own threshold, looking for some is a tenth of a short run.
    gc.set_threshold(ALLOCATIONS_PER_COLLECTION)
    # The last search takes a second after torch was imported, and nothing depends on it.
    atexit.register(gc.freeze)
    program = _Program(
        commands=[*map(click.Command, COMMANDS)],
        help="Find where a text model breaks, then fix it: scan, attack, harden.",
    )
    click.version_option(vars(feint)["__version__"], message="feint %(version)s")(program)
    try:
        program.main(prog_name="feint", standalone_mode=False, max_content_width=120)
    except click.ClickException as error:
        error.show()
        sys.exit(2)
    except (FeintError, OSError) as error:
        print("error:", printable(error, keep="\n"), file=sys.stderr)
        sys.exit(2)
    except SystemExit:
        raise
    except BaseException as error:
        if isinstance(error.__cause__ or error, KeyboardInterrupt):
            sys.exit(130)
        print(printable(traceback.format_exc(), keep="\n"), file=sys.stderr)
        sys.exit(3)  # Python's own status for this is 1, which a pipeline would take for a gate's verdict.
    sys.exit(0)
