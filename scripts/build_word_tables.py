"""Compile the English word tables that ship in the package, from those of TextBlob and LemmInflect.

    pip install textblob==0.20.1 lemminflect==0.2.3
    python scripts/build_word_tables.py

`tags` has the commonest Penn Treebank tag of each word and Brill's context rules, `lemmas` the dictionary forms of
each word, `forms` the inflections of each lemma, `polarities` the sentiment of each word that has one, and `words`
every word.
Their licences are in src/feint/resources/english/LICENSE.
Stored shields depend on the lemmas, so those must not change.
"""

import gzip
import json
from collections.abc import Callable, Sequence
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

import lemminflect
from textblob import en

TARGET = Path(__file__).parents[1] / "src/feint/resources/english"
PARTS_OF_SPEECH = ("NOUN", "VERB", "ADJ", "ADV")
INFLECTIONS = "NN NNS VB VBP VBZ VBD VBN VBG JJ JJR JJS RB RBR RBS".split()
AUXILIARIES = set("be do have can will may shall must ought dare".split())  # LemmInflect has these in its code.
WORD, TAG = 0, 1
# For each of Brill's templates, where its arguments must be found: among the words or the tags, and at which offsets.
TEMPLATES = {
    "CURWD": [(WORD, [0])],
    "PREVWD": [(WORD, [-1])],
    "NEXTWD": [(WORD, [1])],
    "PREV1OR2WD": [(WORD, [-1, -2])],
    "PREVTAG": [(TAG, [-1])],
    "NEXTTAG": [(TAG, [1])],
    "PREV2TAG": [(TAG, [-2])],
    "NEXT2TAG": [(TAG, [2])],
    "PREV1OR2TAG": [(TAG, [-1, -2])],
    "NEXT1OR2TAG": [(TAG, [1, 2])],
    "PREV1OR2OR3TAG": [(TAG, [-1, -2, -3])],
    "SURROUNDTAG": [(TAG, [-1]), (TAG, [1])],
    "PREVBIGRAM": [(TAG, [-2]), (TAG, [-1])],
    "NEXTBIGRAM": [(TAG, [1]), (TAG, [2])],
    "LBIGRAM": [(WORD, [-1]), (WORD, [0])],
    "RBIGRAM": [(WORD, [0]), (WORD, [1])],
    "WDAND2AFT": [(WORD, [0]), (WORD, [2])],
    "WDPREVTAG": [(TAG, [-1]), (WORD, [0])],
    "WDNEXTTAG": [(WORD, [0]), (TAG, [1])],
    "WDAND2TAGBFR": [(TAG, [-2]), (WORD, [0])],
    "WDAND2TAGAFT": [(WORD, [0]), (TAG, [2])],
}


def tags() -> dict[str, Any]:
    """The rules of each tag stand last first, since the last that fits decides. Handles and links are dropped."""
    words = {
        word: tag for word, tag in sorted(en.lexicon.items()) if not word.startswith(("@", "#", "http")) or not word[1:]
    }
    rules: dict[str, list[object]] = {tag: [] for tag in sorted({*words.values(), "NN", "NNP", "CD"})}
    for old, new, template, *arguments in reversed(list(en.lexicon.context)):
        conditions = [(*place, value) for place, value in zip(TEMPLATES[template], arguments, strict=False)]
        for tag in rules:
            rules[tag] += [(new, conditions)] if old in (tag, "*") else []
    return {"words": words, "rules": rules}


def lemmas() -> dict[str, dict[str, str]]:
    return {
        pos: _looked_up(lambda word, pos=pos: lemminflect.getAllLemmas(word, pos).get(pos)) for pos in PARTS_OF_SPEECH
    }


def forms() -> dict[str, dict[str, str]]:
    return {tag: _looked_up(partial(lemminflect.getInflection, tag=tag, inflect_oov=False)) for tag in INFLECTIONS}


def _looked_up(look_up: Callable[[str], Sequence[str] | None]) -> dict[str, str]:
    """What is found for each of LemmInflect's words. Several results have slashes between them."""
    folder = files("lemminflect") / "resources"
    tables = [gzip.decompress((folder / f"{name}_lu.csv.gz").read_bytes()).decode() for name in ("lemma", "infl")]
    tables += [(folder / f"{name}_overrides.csv").read_text() for name in ("lemma", "infl")]
    words = {line.partition(",")[0].lower() for table in tables for line in table.splitlines()}
    return {word: "/".join(found) for word in sorted(words | AUXILIARIES) if (found := look_up(word))}


def words() -> list[str]:
    """Those of the tables, with WordNet's and their plurals, so that telling a word from a typo loads nothing else."""
    senses = json.loads(gzip.decompress((TARGET.parent / "wordnet.json.gz").read_bytes()))["senses"]
    known = {word + ending for words in senses.values() for word in words for ending in ("", "s")}
    return sorted(known.union(tags()["words"], *lemmas().values()))


def polarities() -> dict[str, float]:
    return {
        word: polarity for word in sorted(en.sentiment.keys()) if " " not in word and (polarity := en.polarity(word))
    }


if __name__ == "__main__":
    for table in (tags, lemmas, forms, polarities):
        path = TARGET / f"{table.__name__}.json.gz"
        path.write_bytes(gzip.compress(json.dumps(table(), separators=(",", ":")).encode(), mtime=0))
        print(f"wrote {path}")
    (TARGET / "words.txt.gz").write_bytes(gzip.compress("\n".join(words()).encode(), mtime=0))
