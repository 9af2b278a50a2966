"""Fuzz Feint's file readers: whatever a file holds, each must give a result or a FeintError.

    python scripts/fuzz_readers.py --seconds 120 csv json

Inputs are well-formed samples with random damage, and random structures made of the words that the readers
look for. Hypothesis prints the smallest input that it can find for any other exception.
"""

import argparse
import io
import json
import tempfile
import time
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import openpyxl
import pyarrow
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pyarrow import parquet

from feint.data.examples import Dataset, read_data
from feint.data.labels import class_names, match_labels, match_several
from feint.data.lexicons import read_replacements, read_vector_file
from feint.data.questions import to_row
from feint.errors import FeintError
from feint.options.catalogue import DataOptions
from feint.progress import console

NAMES = (
    "text label labels id question context contexts answer answers answer_start ground_truth qas qid header "
    "paragraphs data title is_impossible premise hypothesis word replacement 1 2 "
    "inputs outputs input reference vars assert __expected messages retrieved_context"
).split()
MARKS = [
    *",;|\t\n\r \"'[]{}():\\\0\ufeff²é😀", "\r\n", '""', "__label__", "0", "-1", "-", "1,000", "1.0", "0.5", "1e999",
    "null", "nan", "true", "Total", "=SUM(B2:B3)", "#N/A", "\\ud83d", "_xD83D_", "['a', 'b']", "9" * 4400, "Ada won.",
]  # fmt: skip
TABLES = [
    'id,text,label\n1,"a fine,\nfilm",1\n2,a dull film,0\n',
    "a fine film,pos\na dull film,neg\n",
    "premise,hypothesis,label\na,b,-\nc,d,yes\n",
    "question,contexts,answer,answer_start\nWho?,\"['Ada won.', 'Bo lost.']\",Ada,0\n",
]
LINES = ["1 a fine film\n0 a dull film\n", "__label__a __label__b fine\n", "a fine film\t1\nso dull\t0\n", "fine\n"]
PASSAGE = {"context": "Ada won.", "qas": [{"id": "q", "question": "Who?", "answers": [{"text": "Ada"}]}]}
DOCUMENTS = [{"data": [{"paragraphs": [PASSAGE]}]}, [{"text": "a", "label": [0, 1]}], {"text": ["a"], "label": [1]}]

pieces = st.sampled_from(NAMES + MARKS)
texts = st.lists(pieces, max_size=4).map("".join)
scalars = st.none() | st.booleans() | st.integers(-2, 3) | st.floats() | texts | st.just("half \ud83d")
names = st.sampled_from(NAMES)
values = st.recursive(scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(names, inner), max_leaves=8)
labelled = st.fixed_dictionaries({"text": texts | scalars, "label": texts | values}, optional={"id": values})
asked = st.fixed_dictionaries(
    {"question": st.sampled_from(["Who?", "\ud83d"]), "context": texts.map("{} Ada won.".format)},
    optional=dict.fromkeys(
        ["answers", "answer_start", "ground_truth", "id", "qid", "inputs", "assert"], texts | values
    ),
)
nested = st.fixed_dictionaries({"context": texts | values, "qas": st.lists(asked, max_size=2)})
objects = st.one_of(
    *(st.lists(kind, min_size=1, max_size=3) for kind in (labelled, asked, nested, st.dictionaries(names, values)))
)
columns = st.none() | st.none() | names | st.sampled_from(["²", "1,2", "2,3", ""])
some_options = st.fixed_dictionaries(
    {"text_column": columns, "label_column": columns},
    optional={
        "no_labels": st.booleans(),
        "encoding": st.sampled_from(["utf-8", "utf-16", "hex", "unicode_escape"]),
        **dict.fromkeys(["question_column", "context_column", "answer_column"], columns),
    },
)
# Most random options are refused at once, so three inputs in four go without.
options = st.integers(0, 3).flatmap(lambda draw: some_options if draw == 3 else st.just({}))


@st.composite
def damaged(draw: st.DrawFn, contents: st.SearchStrategy[bytes]) -> bytes:
    """A file with a few stretches replaced."""
    content = draw(contents)
    for _ in range(draw(st.sampled_from([0, 0, 1, 1, 2, 4]))):
        start = draw(st.integers(0, len(content)))
        end = start + draw(st.integers(0, 6))
        content = content[:start] + draw(pieces.map(str.encode) | st.binary(max_size=2)) + content[end:]
    return content


def text_files(samples: list[str], *more: st.SearchStrategy[str]) -> st.SearchStrategy[bytes]:
    contents = st.one_of(st.sampled_from(samples), st.lists(pieces, max_size=30).map("".join), *more)
    return damaged(st.builds(str.encode, contents, st.sampled_from(["utf-8", "utf-8", "utf-8-sig", "utf-16"])))


def json_lines(items: list[Any]) -> str:
    return "".join(json.dumps(item) + "\n" for item in items)


@st.composite
def workbooks(draw: st.DrawFn) -> bytes:
    """A workbook with random cells. Its sheet's XML may be damaged inside an archive that is sound."""
    cells = st.none() | st.booleans() | st.integers(-2, 3) | st.dates() | texts.filter(str.isprintable)
    book = openpyxl.Workbook()
    book.active.append(draw(st.sampled_from([["text", "label"], ["question", "context", "answer"], []])))
    for row in draw(st.lists(st.lists(cells, max_size=3), max_size=4)):
        book.active.append(row)
    sound = io.BytesIO()
    book.save(sound)
    changed = io.BytesIO()
    with zipfile.ZipFile(sound) as source, zipfile.ZipFile(changed, "w") as target:
        for name in source.namelist():
            content = source.read(name)
            target.writestr(name, draw(damaged(st.just(content))) if name.endswith("sheet1.xml") else content)
    return changed.getvalue()


def parquet_file(text: str | bytes | None, label: object, metadata: object) -> bytes:
    table = pyarrow.table({"text": [text, text], "label": [label, None]})
    written = io.BytesIO()
    parquet.write_table(table.replace_schema_metadata({"huggingface": json.dumps(metadata)}), written)
    return written.getvalue()


features = st.fixed_dictionaries({"_type": st.just("ClassLabel")}, optional={"names": values})
parquet_files = st.builds(
    parquet_file,
    texts | st.binary(max_size=4) | st.none(),
    st.integers(-2, 3) | texts | st.dates() | st.lists(st.integers(0, 1), max_size=3),
    values | features.map(lambda feature: {"info": {"features": {"label": feature}}}),
)


def use_data(path: Path, chosen: dict[str, Any]) -> object:
    """Read data, and take them as far as they go without a model."""
    data = read_data(path, DataOptions(**chosen))
    if not isinstance(data, Dataset):
        return data.fingerprint, [to_row(question) for question in data.questions]
    for match in (match_labels, match_several):
        with suppress(FeintError):
            match(data, ["0", "1", "null"])
    return data.fingerprint, class_names(data), [(row.id, row.text, row.other, row.several) for row in data.examples]


def use_lexicon(path: Path, chosen: dict[str, Any]) -> object:
    return read_replacements(path, chosen.get("encoding"))


def use_vectors(path: Path, chosen: dict[str, Any]) -> object:
    return [(word, vector.tolist()) for word, vector in read_vector_file(path, lambda line, word: True)]


class Reader(NamedTuple):
    file_name: str
    contents: st.SearchStrategy[bytes]
    use: Callable[[Path, dict[str, Any]], object] = use_data


READERS = {
    "csv": Reader("a.csv", text_files(TABLES)),
    "tsv": Reader("a.tsv", text_files([table.replace(",", "\t") for table in TABLES])),
    "txt": Reader("a.txt", text_files(LINES + TABLES)),
    "json": Reader(
        "a.json", (objects | values).map(json.dumps).map(str.encode) | text_files([*map(json.dumps, DOCUMENTS)])
    ),
    "jsonl": Reader("a.jsonl", objects.map(json_lines).map(str.encode) | text_files([json_lines([PASSAGE] * 2)])),
    "xlsx": Reader("a.xlsx", workbooks()),
    "parquet": Reader("a.parquet", parquet_files | damaged(parquet_files)),
    "lexicon": Reader(
        "a.csv",
        text_files(
            ["good,fine,nice\nto,2\n", 'word;synonyms;score\ngood;"fine, bad";0.5\n'],
            st.dictionaries(texts, values, max_size=3).map(json.dumps),
        ),
        use_lexicon,
    ),
    "vectors": Reader("a.txt", text_files(["a 0.1 0.2\nb -1 2e-3\n", "1 2\na 1 2\n"]), use_vectors),
}


def outcome(reader: Reader, folder: Path, content: bytes, chosen: dict[str, Any]) -> bytes:
    """The result as JSON, or the refusal's message. Encoding either fails if it holds a lone surrogate."""
    path = folder / reader.file_name
    path.write_bytes(content)
    try:
        return json.dumps(reader.use(path, chosen), ensure_ascii=False).encode()
    except FeintError as error:
        return f"refused: {error}".encode()


def fuzz(reader: Reader, folder: Path, seconds: float) -> list[bool]:
    """Try fresh inputs until the time is up, and tell for each whether it was refused."""
    refusals = []

    @settings(max_examples=500, deadline=None, database=None, suppress_health_check=list(HealthCheck))
    @given(reader.contents, options)
    def attempt(content: bytes, chosen: dict[str, Any]) -> None:
        refusals.append(outcome(reader, folder, content, chosen).startswith(b"refused: "))

    end = time.monotonic() + seconds
    while time.monotonic() < end:
        attempt()
    return refusals


def main() -> None:
    parser = argparse.ArgumentParser(description="Fuzz Feint's file readers.")
    parser.add_argument("readers", nargs="*", help=f"any of {', '.join(READERS)} (default: all)")
    parser.add_argument("--seconds", type=float, default=120, help="for each reader")
    arguments = parser.parse_args()
    if unknown := set(arguments.readers) - set(READERS):
        parser.error(f"no such reader: {', '.join(sorted(unknown))}")
    console.quiet = True
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.readers or READERS:
            refusals = fuzz(READERS[name], Path(folder), arguments.seconds)
            print(f"{name}: {len(refusals)} inputs, {sum(refusals)} refused, no crash", flush=True)


if __name__ == "__main__":
    main()
