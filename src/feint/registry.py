"""One door for attacks, searches, hardening methods and selectors: a name, `file.py:name`, or the object itself.

To add a built-in one, write its file and add one line here. Names lead to `module:attribute`, so that nothing is
imported before it is used.
"""

import inspect
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from feint.errors import FeintError
from feint.options.checks import flag
from feint.options.declaring import Declared, declared_options
from feint.user_code import import_from_file, names_a_python_file


@dataclass(frozen=True)
class Registry:
    option: str  # The option whose values it looks up.
    built_in: dict[str, str]

    def find(self, wanted: object) -> Any:
        """The class, function or object that a name stands for. Anything but a name stands for itself."""
        if not isinstance(wanted, str | os.PathLike):
            return wanted
        if names_a_python_file(wanted):
            return import_from_file(str(wanted))[0]
        if wanted not in self.built_in:
            raise no_such(self.option, wanted, self.built_in)
        return resolve_name(self.built_in[str(wanted)])

    def name_of(self, wanted: object) -> str:
        """What manifests and reports call it."""
        if isinstance(wanted, str | os.PathLike):
            return str(wanted).rpartition(":")[2]
        return getattr(wanted, "__name__", type(wanted).__name__).strip("<>")

    def options(self) -> Iterator[Declared]:
        """The options that the built-in entries declare, but for those of an extra that is not installed."""
        for name in self.built_in:
            with suppress(ModuleNotFoundError):
                found = self.find(name)
                yield from declared_options(found) if inspect.isclass(found) else ()


def no_such(option: str, wanted: object, choices: Iterable[str]) -> FeintError:
    return FeintError(f"{flag(option)} {wanted}: choose from {', '.join(choices)}, or name your own as file.py:name")


def construct(found: Any, offered: Mapping[str, Any], used: set[str]) -> Any:
    """An instance of a class, made with those of the offered options that it has. Their names are added to `used`.

    Anything but a class is ready as it is.
    """
    if not inspect.isclass(found):
        return found
    taken = {name: offered[name] for name in inspect.signature(found).parameters if name in offered}
    for declared in declared_options(found):
        declared.check(taken.get(declared.name))
    used.update(taken)
    try:
        return found(**taken)
    except FeintError:
        raise
    except Exception as error:  # The class may be the user's own.
        raise FeintError(f"{found.__name__}: cannot be made from the options given: {error!r}") from error


# The variations that `feint scan` tries unless it is told others. Each is an attack too.
VARIATIONS = Registry(
    "attack",
    {
        "misspelling": "feint.attacks.variations.spelling:Misspellings",
        "typo": "feint.attacks.variations.spelling:Typos",
        "accents": "feint.attacks.variations.spelling:Accents",
        "script": "feint.attacks.variations.spelling:Scripts",
        "texting": "feint.attacks.variations.spelling:Texting",
        "contraction": "feint.attacks.variations.wording:Contractions",
        "filler": "feint.attacks.variations.wording:Fillers",
        "emoji": "feint.attacks.variations.remarks:EMOJI",
        "capitals": "feint.attacks.variations.typography:Capitals",
        "punctuation": "feint.attacks.variations.typography:Punctuation",
        "quotes": "feint.attacks.variations.typography:Quotes",
        "spacing": "feint.attacks.variations.typography:Spacing",
        "markup": "feint.attacks.variations.typography:Markup",
        "speech": "feint.attacks.variations.typography:Speech",
        "link": "feint.attacks.variations.remarks:LINKS",
        "handle": "feint.attacks.variations.remarks:HANDLES",
        "ticket": "feint.attacks.variations.remarks:TICKETS",
        "greeting": "feint.attacks.variations.remarks:GREETINGS",
        "sign-off": "feint.attacks.variations.remarks:SIGN_OFFS",
        "signature": "feint.attacks.variations.remarks:SIGNATURES",
        "name": "feint.attacks.variations.details:Names",
        "place": "feint.attacks.variations.details:Places",
        "number": "feint.attacks.variations.details:Numbers",
        "gender": "feint.attacks.variations.details:Genders",
        "nationality": "feint.attacks.variations.details:Nationalities",
        "aside": "feint.attacks.variations.remarks:Asides",
        "rewording": "feint.attacks.variations.wording:Rewording",
    },
)
ATTACKS = Registry(
    "attack",
    {
        "natural": "feint.attacks.chains:NaturalAttack",
        "standard": "feint.attacks.chains:StandardAttack",
        "synonym": "feint.attacks.variations.wording:Synonyms",
        "disguise": "feint.attacks.recipes:DisguiseAttack",
        "padding": "feint.attacks.padding:PaddingAttack",
        **VARIATIONS.built_in,
        "aside": "feint.attacks.aside:AsideAttack",  # The same remarks, with a search that learns the worst.
        "pwws": "feint.attacks.recipes:PWWS",
        "deepwordbug": "feint.attacks.recipes:DeepWordBug",
        "policy:FOLDER": "feint.papers.policy:PolicyAttack",
        "distractor": "feint.attacks.planting:DistractorAttack",
        "poison": "feint.attacks.planting:PoisonAttack",
        "instruction": "feint.attacks.planting:InstructionAttack",
    },
)
SEARCHES = Registry(
    "search",
    {
        "frugal": "feint.attacks.search:frugal",
        "greedy": "feint.attacks.search:greedy",
        "beam": "feint.attacks.search:beam",
    },
)
METHODS = Registry(
    "method",
    {
        "search": "feint.training.search:SearchMethod",
        "consistency": "feint.training.consistency:ConsistencyMethod",
        "refit": "feint.training.refit:Refit",
        "lexicalat": "feint.papers.lexicalat:LexicalATMethod",
        "synda": "feint.papers.baselines:SynDAMethod",
        "conda": "feint.papers.baselines:ConDAMethod",
        "vat": "feint.papers.baselines:VATMethod",
        "retrain": "feint.training.readers:RetrainingMethod",
    },
)
SELECTORS = Registry(
    "selector",
    {
        "cosine": "feint.shields.selector_models:CosineSelector",
        "cross-encoder": "feint.shields.selection:StoredSelector",
        "detector": "feint.shields.selection:DetectingSelector",
        "mix": "feint.shields.selection:MixingSelector",
    },
)
# The kinds of model that `load` makes, but that live in a higher layer.
MODELS = Registry(
    "model",
    {
        "bidaf": "feint.papers.bidaf:BiDAF",
        "ensemble": "feint.shields.vote:Ensemble",
        "fixed": "feint.fixing.folder:load",
    },
)
# What `feint train` runs. The task names one, by the model that is asked for.
TRAINERS = Registry(
    "model",
    {
        "classifier": "feint.training.classifiers:train_classifier",
        "reader": "feint.training.readers:train_reader",
        "selector": "feint.papers.selector_training:train_selector",
    },
)
