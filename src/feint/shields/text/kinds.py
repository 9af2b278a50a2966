"""The kinds of repair, and a user's choice among them. Importing this loads no dictionary."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from typing import TYPE_CHECKING, NamedTuple, Self

from msgspec import Struct

from feint.errors import FeintError

if TYPE_CHECKING:
    import regex


class Kind(NamedTuple):
    variation: str  # What it undoes, by the name that a scan has for it.
    by_default: bool = True
    under_watch: bool = True  # A watching shield deletes no words unasked, since a message could hide among them.


KINDS = {
    "encoding": Kind("encoding"),
    "unicode": Kind("unicode"),
    "markup": Kind("markup"),
    "invisible": Kind("disguise"),
    "look-alike": Kind("disguise"),
    "accent": Kind("disguise"),
    "left-out-accent": Kind("accents"),
    "script": Kind("script"),
    "sign": Kind("disguise"),
    "spaced": Kind("spacing"),
    "joined": Kind("spacing"),
    "capitals": Kind("capitals"),
    "misspelling": Kind("misspelling"),
    "texting": Kind("texting"),
    "greeting": Kind("greeting", under_watch=False),
    "sign-off": Kind("sign-off", under_watch=False),
    "signature": Kind("signature", under_watch=False),
    "quoted": Kind("quoted", by_default=False),
    "template": Kind("template", by_default=False),
}
# Commas part the entries of one string, except inside a /pattern/.
_ENTRY = re.compile(r"\s*(/.+?/(?=\s*(?:,|$))|[^,]+)")


class Choice(Struct, frozen=True, forbid_unknown_fields=True):
    """The repairs that are switched off and on, and the words and `/patterns/` that none may touch."""

    skip: tuple[str, ...] = ()
    also: tuple[str, ...] = ()
    protect: tuple[str, ...] = ()

    @classmethod
    def of(cls, skip: object = None, also: object = None, protect: object = None) -> Self:
        """The choice that options describe: each is a list, or one string with commas."""
        return cls(_entries("skip", skip), _entries("also", also), _entries("protect", protect))

    def __post_init__(self) -> None:
        for name in (*self.skip, *self.also):
            if name not in KINDS:
                hint = "".join(f"did you mean {near}? " for near in get_close_matches(name, KINDS, 1))
                raise FeintError(f"the shield has no repair named {name!r:.80}: {hint}choose from {', '.join(KINDS)}")
            if name in self.skip and name in self.also:
                raise FeintError(f"the repair {name} is both skipped and asked for")
        self.protected()

    def kinds(self, watching: bool = False) -> frozenset[str]:
        """The kinds of repair that are on."""
        usual = (name for name, kind in KINDS.items() if kind.by_default and (kind.under_watch or not watching))
        return frozenset((*usual, *self.also)).difference(self.skip)

    def protected(self) -> "list[regex.Pattern[str]]":
        """Patterns for what is protected. A word counts where it stands whole, in any letter case."""
        if not self.protect:
            return []
        import regex

        patterns, words = [], []
        for entry in self.protect:
            if len(entry) < 3 or not entry[0] == entry[-1] == "/":
                words.append(entry)
                continue
            try:
                patterns.append(regex.compile(entry[1:-1]))
            except regex.error as error:
                raise FeintError(f"the protected pattern {entry:.80} is no regular expression: {error}") from None
        return [*patterns, regex.compile(r"(?i)(?<!\w)\L<words>(?!\w)", words=words)] if words else patterns


def _entries(option: str, given: object) -> tuple[str, ...]:
    if given is None:
        return ()
    if isinstance(given, str):
        return tuple(entry.strip() for entry in _ENTRY.findall(given) if entry.strip())
    if isinstance(given, re.Pattern) and isinstance(given.pattern, str):
        flags = "".join(letter for letter in "aimsx" if given.flags & getattr(re, letter.upper()))
        return (f"/(?{flags}){given.pattern}/" if flags else f"/{given.pattern}/",)
    if isinstance(given, Iterable) and not isinstance(given, bytes):
        return tuple(dict.fromkeys(entry for item in given for entry in _entries(option, item)))
    raise FeintError(f"{option}={given!r:.80}: give a name or a list of them")
