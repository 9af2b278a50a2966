"""The options that only `harden` has."""

from collections.abc import Iterable
from typing import Annotated, Any

from feint.options.catalogue import HARDENING
from feint.options.declaring import Option
from feint.storage import PathLike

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
