"""How options are declared: each as a type that carries its help, `Annotated[int, Option("...")]`, and in groups.

A public function names the groups that it takes. Its callers give the options one by one, as keywords.
"""

import inspect
import textwrap
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, wraps
from typing import Annotated, Any, NamedTuple, TypeVar, get_args, get_origin

from feint.options.checks import refuse, require_number
from feint.progress import noting_warnings

Function = TypeVar("Function", bound=Callable[..., Any])
Result = TypeVar("Result")
# A parameter of this type is given all of its call's arguments, by their names.
Arguments = Annotated[Mapping[str, Any], "arguments"]


@dataclass(frozen=True)
class Option:
    """What the command line, the docstrings and the reference say of an option, and how its value is checked."""

    help: str
    heading: str | None = None  # The section of `--help` in which it stands.
    check: Callable[[str, Any], None] | None = None  # It is given the option's name and value, and may raise.
    shared: bool = False  # Several groups have it, so that giving it asks nothing of any one of them.
    # The rest is about the command line alone.
    positional: bool = False
    repeatable: bool = False
    negatable: bool = False  # The flag has a `--no-` twin.
    required_flag: bool = False  # The command needs it, though the function does not.
    command_default: Any = None  # The command's default, where that is not the function's.


class Declared(NamedTuple):
    name: str
    type: Any
    default: Any
    option: Option

    def check(self, value: Any) -> Any:
        """Refuse a value that this option cannot have. None always stands for "not given".

        Returns it, with a NumPy number or a count written as 1e3 as the plain number that it stands for.
        """
        if value is not None and self.type in (int, float):
            require_number(self.name, value, whole=self.type is int)
            value = value if type(value) is int else self.type(value)
        if value is not None and self.option.check:
            self.option.check(self.name, value)
        return value


def declared_options(function: Callable[..., Any]) -> Iterator[Declared]:
    """The parameters of a function or class that are declared as options."""
    try:
        signature = inspect.signature(function, eval_str=True)
    except NameError:  # A user's class may name a type that it imports only under TYPE_CHECKING.
        signature = inspect.signature(function)
    for name, parameter in signature.parameters.items():
        for annotation in (parameter.annotation, *get_args(parameter.annotation)):
            if get_origin(annotation) is Annotated and isinstance(option := annotation.__metadata__[-1], Option):
                yield Declared(name, annotation.__origin__, parameter.default, option)


@dataclass(frozen=True)
class Group:
    """Options that are used together, checked."""

    # The call's further keywords are for the attack, hardening method or selector that declares them.
    others: Mapping[str, Any] = field(default_factory=dict, kw_only=True, repr=False)
    taken: set[str] = field(default_factory=set, kw_only=True, repr=False)  # The names of those taken so far.

    def __post_init__(self) -> None:
        for declared in _options_of(type(self)).values():
            object.__setattr__(self, declared.name, declared.check(getattr(self, declared.name)))

    def given(self, *names: str) -> dict[str, Any]:
        """Of these options, or of all the group's own, those that the caller has changed from their defaults."""
        declared = _options_of(type(self))
        own = (name for name in declared if not declared[name].option.shared)
        values = {name: getattr(self, name) for name in names or own if name in declared}
        return {name: value for name, value in values.items() if not _same(value, declared[name].default)}

    def require_all_taken(self, subject: str) -> None:
        refuse([name for name in self.others if name not in self.taken], subject)


_options_of: Callable[[type], dict[str, Declared]] = cache(
    lambda group: {declared.name: declared for declared in declared_options(group)}
)


def _same(value: object, default: object) -> bool:
    """A value may be an array, whose `==` gives no single answer."""
    return value is default or (isinstance(value, str | int) and value == default)


def only(names: str) -> Callable[[str], bool]:
    """As in `Annotated[DataOptions, only("limit seed")]`, for a function that takes a part of a group."""
    return names.split().__contains__


def without(names: str) -> Callable[[str], bool]:
    return lambda name: name not in names.split()


def public(function: Callable[..., Result]) -> Callable[..., Result]:
    """Make a public function of one that takes groups: their options become its keywords, checked and documented."""
    own = inspect.signature(function).parameters
    groups: dict[str, tuple[type[Group], list[str]]] = {}
    parameters: list[inspect.Parameter] = []
    for name, parameter in own.items():
        group, *marks = get_args(kind) if get_origin(kind := parameter.annotation) is Annotated else (kind,)
        if inspect.isclass(group) and issubclass(group, Group):
            names = [option for option in _options_of(group) if all(is_taken(option) for is_taken in marks)]
            groups[name] = group, names
            fields = inspect.signature(group).parameters
            keywords = (fields[option].replace(kind=parameter.KEYWORD_ONLY) for option in names)
            parameters += [keyword for keyword in keywords if keyword not in parameters]
        elif kind != Arguments:
            parameters.append(parameter)
    signature = inspect.signature(function).replace(parameters=parameters)
    checked = [declared for declared in declared_options(function) if own[declared.name] in parameters]

    @wraps(function)
    def call(*positional: Any, **keywords: Any) -> Result:
        try:
            given = signature.bind(*positional, **keywords).arguments
        except TypeError as error:
            raise TypeError(f"{function.__name__}() {error}") from None
        others, taken = given.pop("others", {}), set[str]()
        arguments = {name: {**given, **others} for name in own if own[name].annotation == Arguments}
        for name, (group, names) in groups.items():
            values = {option: given[option] for option in names if option in given}
            arguments[name] = group(**values, others=others, taken=taken)  # type: ignore[assignment]
        given = {name: value for name, value in given.items() if name in own and name not in arguments}
        given |= {declared.name: declared.check(given[declared.name]) for declared in checked if declared.name in given}
        return function(**given, **arguments)

    call.__signature__ = signature  # type: ignore[attr-defined]
    return documented(call)


def documented(function: Function) -> Function:
    """Add an `Args:` section to a function's docstring, from the help of its options, and note its warnings."""
    lines = (f"{declared.name}: {declared.option.help}" for declared in declared_options(function))
    arguments = "\n".join(textwrap.fill(line, 112, initial_indent=" " * 4, subsequent_indent=" " * 8) for line in lines)
    text = inspect.getdoc(function) or ""
    end = next((text.index(heading) for heading in ("\n\nReturns:", "\n\nExample:") if heading in text), len(text))
    function.__doc__ = f"{text[:end]}\n\nArgs:\n{arguments}{text[end:]}"
    return noting_warnings()(function)
