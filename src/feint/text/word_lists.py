"""The word lists that come with TextBlob and LemmInflect, reached without the seconds that their imports take."""

import gzip
import re
import sys
from functools import cache
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from typing import Any

from feint.start_up import loading


@cache
@loading()
def textblob_english() -> Any:
    """The module `textblob.en`, which has the tagger, its lexicon and the sentiment of words.

    It needs only the standard library, but its package's `__init__` imports NLTK, and that imports scikit-learn and
    pandas. So the package is stood in for by an empty one, which is taken away again for the sake of other users.
    """
    spec = None if "textblob" in sys.modules else find_spec("textblob")
    if spec is None:
        return import_module("textblob.en")
    sys.modules["textblob"] = module_from_spec(spec)
    try:
        return import_module("textblob.en")
    finally:
        for name in ("textblob", "textblob._text", "textblob.en"):
            sys.modules.pop(name, None)


@cache
@loading()
def tagger() -> Any:
    """TextBlob's English module, with the tagger's tables read."""
    english = textblob_english()
    english.lexicon.context.apply([list(pair) for pair in english.parser.find_tags(["a", "unheardof"])])
    return english


@cache
@loading()
def inflector() -> Any:
    """LemmInflect, with its tables read."""
    import lemminflect

    lemminflect.getAllLemmas("a")
    lemminflect.getInflection("be", "VBD", inflect_oov=False)
    return lemminflect


@cache
@loading()
def common_words() -> frozenset[str]:
    """Every form of a noun, verb, adjective or adverb in LemmInflect's tables, whose lines are `form,class,lemmas`."""
    spec = find_spec("lemminflect")
    assert spec and spec.origin
    folder = Path(spec.origin).with_name("resources")
    table = gzip.decompress((folder / "lemma_lu.csv.gz").read_bytes()).decode()
    overrides = (folder / "lemma_overrides.csv").read_text("utf-8")
    return frozenset(re.findall(r"(?m)^([^#,\n]+),(?:noun|verb|adj|adv|NOUN),", table + overrides))
