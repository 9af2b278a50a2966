"""Files about words: the user's lexicon of replacements, and the word vectors of GloVe, word2vec and fastText."""

import codecs
import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from feint.data.delimited import DELIMITERS, Layout, find_header, opening, read_table
from feint.data.formats import is_json, parse_json, read_text_format
from feint.data.tables import Table, is_integer, is_number, listed_texts, opener, plain_value, reading, text_fault
from feint.errors import FeintError
from feint.languages.en.grammar import lemmas
from feint.languages.en.wordnet import PARTS_OF_SPEECH, wordnet
from feint.progress import note, warn
from feint.storage import PathLike
from feint.text.words import tokenize

HEADERS = {"word", "replacement", "replacements", "synonym", "synonyms"}
REPLACEMENTS = ("replacement", "synonym")
# These part the replacements in a cell. The comma of "1,000" and the semicolon of ";)" do not.
_SEPARATOR = re.compile(r"(?<!\d),|,(?!\d{3}\b)|(?<=\w) ?;(?= ?\w)|[\r\n]")
_SEVERAL_WORDS = re.compile(r"\w\w ?[,;|/] ?[^\W\d]{2}")
_VECTOR_HEADER = re.compile(r"\s*\d+\s+(\d{1,6})\s*")  # word2vec opens with the count and the size of its vectors.
_FRACTION = re.compile(r"-?\d*\.\d+(?:[eE][+-]?\d+)?")

Entries = list[tuple[object, object]]  # Each is a word with its replacements, both still unchecked.


def read_replacements(
    source: PathLike | Mapping[str, str | Iterable[str]], encoding: str | None = None
) -> dict[str, list[str]]:
    """Each word, in lower case, with its replacements.

    The source is a mapping such as `{"good": ["fine"]}`, that as a JSON file, or a CSV or TSV file whose rows
    are a word followed by its replacements.
    """
    if isinstance(source, Mapping):
        name, entries, layout = "lexicon", list(plain_value(dict(source)).items()), "a mapping"
    elif isinstance(source, str | os.PathLike):
        name, (entries, layout) = str(source), _file_entries(Path(source), encoding)
    else:
        raise FeintError(f"lexicon: expected a file's name or a mapping, not a {type(source).__name__}")
    table: dict[str, list[str]] = {}
    for word, given in entries:
        key, replacements = _checked(name, word, given)
        known = [*table.get(key, ()), *replacements]
        table[key] = [other for other in dict.fromkeys(known) if other and other.lower() != key]
    if not any(table.values()):
        raise FeintError(f"{name}: holds no replacements")
    note(f"{name}: read replacements for {sum(map(bool, table.values()))} word(s) from {layout}")
    _warn_of_doubtful_entries(name, table)
    return table


def _file_entries(path: Path, encoding: str | None) -> tuple[Entries, str]:
    """A file's entries, and its layout in words."""
    text = read_text_format(path, encoding)
    if text.strip() and is_json(path, text):
        document = parse_json(path, text)
        if not isinstance(document, dict):
            raise FeintError(f'{path}: expected an object such as {{"good": ["fine"]}}')
        return list(document.items()), "JSON"
    layout = find_header(path, text, HEADERS) or Layout(_mark_after_the_word(text))
    table = read_table(path, text, layout, HEADERS, ragged=True)
    if not table.rows:
        return [], table.format
    word_column = table.find(("word",)) or table.columns[0]
    columns = _replacement_columns(table, word_column)
    entries: Entries = [
        (row.cells[word_column], [part for name in columns for part in _parts(row.cells[name])]) for row in table.rows
    ]
    unused = table.unused_columns([word_column, *columns])
    return entries, table.format + (f"; unused: {', '.join(unused)}" if unused else "")


def _mark_after_the_word(text: str) -> str:
    """The delimiter that most lines have first. A later one may just part the replacements in a cell."""
    marks = [found[0] for line in opening(text).values() if (found := re.search(f"[{DELIMITERS}]", line))]
    return max("\t;|,", key=marks.count)


def _replacement_columns(table: Table, word_column: str) -> list[str]:
    """Where the header names the replacements, other named columns hold none. Nor do scores or counts."""
    columns = table.unused_columns([word_column])
    if any(name.startswith(REPLACEMENTS) for name in columns):
        columns = [name for name in columns if name.startswith(REPLACEMENTS) or is_integer(name)]
    kept = []
    for name in columns:
        filled = [row for row in table.rows if row.cells[name].strip()]
        if not filled or name in HEADERS or not all(is_number(row.cells[name]) for row in filled):
            kept.append(name)
        elif is_integer(name):  # Numbers may well be meant, as in "to,2" and "for,4".
            raise FeintError(
                f"{table.source}, {filled[0].place}: column {name} holds only numbers. If they are scores, put a "
                "header such as word,replacement,score on top; if they are replacements, list them in a JSON file"
            )
    return kept


def _parts(cell: str) -> list[str]:
    listed = listed_texts(cell)
    return _SEPARATOR.split(cell) if listed is None else listed


def _checked(name: str, word: object, given: object) -> tuple[str, list[str]]:
    """An entry's word in lower case, and its replacements without padding."""
    replacements = [given] if isinstance(given, str) else given
    if not isinstance(word, str):
        raise FeintError(f"{name}: expected words as its keys, found {word!r:.60}")
    if not isinstance(replacements, list) or not all(isinstance(other, str) for other in replacements):
        raise FeintError(f"{name}, word {word!r}: expected a list of texts, found {given!r:.60}")
    if fault := text_fault(word, *replacements):
        raise FeintError(f"{name}, word {word!r}: {fault}")
    return unicodedata.normalize("NFC", word.strip().lower()), [other.strip() for other in replacements]


def _warn_of_doubtful_entries(name: str, table: Mapping[str, list[str]]) -> None:
    if phrases := [word for word in table if len(tokenize(word)) > 1]:
        warn(f"{name}: only single words are replaced, so {len(phrases)} entries such as {phrases[0]!r} are unused")
    if joined := [other for others in table.values() for other in others if _SEVERAL_WORDS.search(other)]:
        warn(f"{name}: {joined[0]!r:.60} is used whole, as one replacement; if it is several, list them one by one")
    if opposites := [f"{word} → {other}" for word in table for other in _opposites_among(word, table[word])]:
        warn(
            f"{name}: holds {len(opposites)} pair(s) of opposites ({', '.join(opposites[:3])}). Such a swap changes "
            "the true label, so a model that follows it is right and yet counts as fooled"
        )


def _opposites_among(word: str, others: list[str]) -> list[str]:
    """Those that WordNet has as the word's antonyms, in any dictionary form of either."""
    found = []
    for pos in PARTS_OF_SPEECH:
        antonyms = {antonym for lemma in {word, *lemmas(word, pos)} for antonym in wordnet().opposites(lemma, pos)}
        if antonyms:
            found += [other for other in others if antonyms & {other.lower(), *lemmas(other.lower(), pos)}]
    return list(dict.fromkeys(found))


# Word vectors: on each line a word, and then its numbers


def read_vector_file(path: Path, wanted: Callable[[int, str], bool]) -> Iterator[tuple[str, NDArray[np.float32]]]:
    """Each word with its vector. Parsing is slow, so it is done only if `wanted(line number, word)`."""
    size = None
    for number, line in _lines(path):
        if size is None and (header := _VECTOR_HEADER.fullmatch(line.decode(errors="replace"))):
            size = int(header[1])
            continue
        if size is None:
            size = len(line.split()) - 1
        # Splitting from the right spares the entries that hold spaces.
        entry, *values = line.rsplit(None, size)
        word = entry.strip().decode(errors="replace")
        if not wanted(number, word):
            continue
        try:
            with np.errstate(over="ignore"):
                vector = np.array([*map(float, values)], dtype=np.float32)
        except ValueError as error:
            raise FeintError(f"{path}, line {number}: expected a word and then numbers ({error})") from None
        too_many = " " in word.replace("\t", " ") and _FRACTION.fullmatch("".join(word.split()[-1:]))
        if not size or too_many or len(vector) != size or not np.isfinite(vector).all():
            raise FeintError(f"{path}, line {number}: expected a word and then {size or 'some'} finite numbers")
        yield word, vector


def _lines(path: Path) -> Iterator[tuple[int, bytes]]:
    """The numbered lines, one at a time, since these files run to gigabytes."""
    with reading(path), opener(path)(path, "rb") as file:
        # A file whose lines end in a lone carriage return arrives as one piece, which is split here.
        for number, line in enumerate((line for piece in file for line in piece.splitlines()), 1):
            if number == 1 and b"\0" in line:
                raise FeintError(f"{path}: is not UTF-8 text; save the vectors as that, not as UTF-16 or binary")
            if content := line.removeprefix(codecs.BOM_UTF8).strip():
                yield number, content
