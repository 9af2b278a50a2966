"""The options that only `harden` has."""

from collections.abc import Iterable
from typing import Annotated, Any

from feint.options.catalogue import HARDENING, Extension
from feint.options.declaring import Option
from feint.storage import PathLike

Against = Annotated[
    Extension,
    Option(
        "The edits to train against: broad (recommended), a scan's folder, any variation of `feint scan`, synonyms, "
        "asides, typos, disguises, or your own attack as file.py:name (in Python, the function itself), with commas "
        "between. Default: synonyms,asides.",
        HARDENING,
    ),
]
CharNgrams = Annotated[
    bool, Option("Add character n-grams to a scikit-learn pipeline, so that it reads misspelt words.", HARDENING)
]
Contrast = Annotated[
    PathLike | Iterable[Any],
    Option(
        "Labelled texts that were edited so that their label really changed, for the closing table. Default: dev rows "
        "with a negation put in or taken out.",
        HARDENING,
    ),
]
