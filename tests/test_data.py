import csv
import gzip
import json

import pytest

import feint
from feint.data.examples import read_examples
from feint.data.labels import match_labels
from feint.data.metrics import interval, paired_test
from feint.data.outputs import write_csv, write_rows
from feint.data.pairs import InvalidPair, Marks
from feint.data.splits import hold_out, in_turn, sample
from feint.options.catalogue import DataOptions

ROWS = [("a café, really", "1"), ('so "dull" today', "0"), ("good fun here", "1")]
CSV = 'text,label\n"a café, really",1\n"so ""dull"" today",0\ngood fun here,1\n'
OBJECTS = [{"text": text, "label": int(label)} for text, label in ROWS]
FILES = {
    "plain.csv": CSV.encode(),
    "bom.csv": CSV.replace("\n", "\r\n").encode("utf-8-sig"),
    "wide.csv": CSV.encode("utf-16"),
    "windows.csv": CSV.encode("cp1252"),
    "packed.csv.gz": gzip.compress(CSV.encode()),
    "title.csv": ("Export of reviews,\n,\n" + CSV.replace("text,label", " Text , LABEL") + ",\n").encode(),
    "fenced.csv": f"```csv\n{CSV}```\n".encode(),
    "exponents.csv": CSV.replace(",1\n", ",1.00E+00\n").replace(",0\n", ",0E+00\n").encode(),
    "sep.csv": CSV.replace("text,label", "sep=,").encode(),
    "quoted.txt": b'"1"\t"a caf\xc3\xa9, really"\n"0"\t"so ""dull"" today"\n"1"\t"good fun here"\n',
    "headless.csv": CSV.partition("\n")[2].encode(),
    "semicolons.csv": 'label;sentence\n1,0;a café, really\n0;"so ""dull"" today"\n1;good fun here'.encode(),
    "tabs.tsv": ("text\tlabel\n" + "".join(f"{text}\t{label}\n" for text, label in ROWS)).encode(),
    "list.json": json.dumps(OBJECTS, indent=1).encode(),
    "wrapped.json": json.dumps({"data": OBJECTS}).encode(),
    "columns.json": json.dumps({"text": [text for text, _ in ROWS], "label": [1.0, 0.0, 1.0]}).encode(),
    "lines.jsonl": "\n\n".join(map(json.dumps, OBJECTS)).encode(),
    "lines.txt": "".join(f"{label} {text}\n" for text, label in ROWS).encode(),
    "fasttext.txt": "".join(f"__label__{label} {text}\n" for text, label in ROWS).encode(),
}


def read(tmp_path, name, content, **options):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    examples = read_examples(tmp_path / name, DataOptions(**options)).examples
    return [(example.text, example.label) for example in examples]


@pytest.mark.parametrize("name", FILES)
def test_every_form_gives_the_same_rows(tmp_path, name):
    assert read(tmp_path, name, FILES[name]) == ROWS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "text,label\nfine,1\nwell, no,0\n", "a.csv, line 3: 3 cells under 2 columns"),
        ("a.csv", 'text,label\n"open,1\nnext,0\n', "a.csv, line 2: a quotation mark"),
        ("a.csv", "text,label\n", "holds no rows"),
        ("a.csv", "", "holds no rows"),
        ("a.csv", "foo,bar\nsome words,1\nmore words,0\n", "--text-column"),
        ("a.csv", "text,label,text\na,1,b\n", "two columns"),
        ("a.jsonl", '{"text": "a"}\n{"text": \n', "a.jsonl, line 2, column 10: broken JSON"),
        ("a.jsonl", '{"text": "a"}\n{"body": "b"}\n', "line 2: has no text"),
        ("a.txt", "1 fine\n0 poor\nforgot it\n", "line 3: has no label"),
        ("a.csv.gz", "not packed", "a.csv.gz: cannot be read"),
    ],
)
def test_a_broken_file_is_named_with_place_and_cause(tmp_path, name, content, message):
    with pytest.raises(feint.FeintError, match=message):
        read(tmp_path, name, content)


@pytest.mark.parametrize(
    ("name", "content", "labels"),
    [
        (
            "a.csv",
            "it broke again,bug\nhow do I reset it,question\nwhy is it so,question\n",
            ["bug", "question", "question"],
        ),
        (
            "a.csv",
            "so what is it,question\nit broke again,bug\nwhy is it so,question\n",
            ["question", "bug", "question"],
        ),
        ("a.txt", "1 fine\n1 it has style , class , and wit\n", ["1", "1"]),
        ("a.tsv", 'text\tlabel\n"great\t1\nawful\t0\nit is 15"\t0\n', ["1", "0", "0"]),
        ("a.tsv", "text\tlabel\nI like the style, content, rating, and price\t1\nno\t0\nnever\t0\n", ["1", "0", "0"]),
        ("a.tsv", "it is so dull\t0\nI like the style, content, rating, and price\t1\n", ["0", "1"]),
        ("a.csv", "text;label\nso dull;0\nI like the style, content, rating, and price;1\n", ["0", "1"]),
        ("a.csv", 'id,text\n1,hello there\n2,"call, text, or mail me"\n', [None, None]),
        ("a.csv", "Export of 2024,by Ann\ntext,label\nfine film,1\n", ["1"]),
        ("a.txt", "label text\n1 fine\n0 poor\n", ["1", "0"]),
        ("a.csv", "text,label\nfine,N/A\npoor,0\n", [None, "0"]),
    ],
)
def test_no_row_is_lost_or_invented(tmp_path, name, content, labels):
    assert [label for _, label in read(tmp_path, name, content)] == labels


def test_columns_can_be_chosen_by_name_or_number(tmp_path):
    content = "Foo,bar,label\nsome words,x,1\n"
    assert read(tmp_path, "a.csv", content, text_column="foo", label_column="2") == [("some words", "x")]


def test_plain_lines_are_not_mistaken_for_labelled_ones(tmp_path):
    lines = ["What is it", "What was it", "How is it", "How was it"]
    assert read(tmp_path, "a.txt", "\n".join(lines)) == [(line, None) for line in lines]
    assert read(tmp_path, "b.txt", "pos a\nneg b\npos c\nneg d")[1] == ("b", "neg")


@pytest.mark.parametrize(
    ("labels", "classes", "expected"),
    [
        ([" Positive ", "negative"], ["POSITIVE", "NEGATIVE"], ["POSITIVE", "NEGATIVE"]),
        (["cafe\u0301", "Ｂａｒ", "bar."], ["bar", "café"], ["café", "bar", "bar"]),
        (["1.0", 0], ["neg", "pos"], ["pos", "neg"]),
        (["TRUE", False], ["ham", "spam"], ["spam", "ham"]),
        ([1, 5], list("01234"), ["0", "4"]),
        ([1, 2], ["1 star", "2 stars", "3 stars"], ["1 star", "2 stars"]),
        ([0, -1, "", 1], ["neg", "pos"], ["neg", None, None, "pos"]),
        ([0, -1, 1], ["-1", "0", "1"], ["0", "-1", "1"]),
    ],
)
def test_labels_are_matched_by_name_or_index(labels, classes, expected):
    data, _ = match_labels(read_examples([("text", label) for label in labels]), classes)
    assert [example.label for example in data.examples] == expected


@pytest.mark.parametrize("labels", [["good", "bad"], [0, 1, 2], [-1, -1, 1]])
def test_labels_that_do_not_match_stop_the_run_and_both_lists_are_shown(labels):
    with pytest.raises(feint.FeintError, match=rf"(?s)in the data: .*{labels[0]}.*the model's: neg, pos"):
        match_labels(read_examples([("text", label) for label in labels]), ["neg", "pos"])


def test_a_sample_of_a_sorted_file_has_both_classes_and_grows_by_adding():
    labels = [(index, index < 500) for index in range(1000)]
    assert {label for _, label in sample(labels, 20, 0)} == {True, False}
    assert set(sample(labels, 20, 0)) < set(sample(labels, 40, 0))


def test_groups_take_turns_and_none_is_asked_early():
    assert "".join(in_turn(["abc", "", "d", "ef"])) == "adebfc"
    later = iter("bc")
    assert (next(in_turn(["a", later])), list(later)) == ("a", ["b", "c"])


def test_the_held_out_split_is_stratified_and_keeps_duplicates_together():
    rows = [(f"text {n}", n % 2) for n in range(40)] * 2 + [("lonely", 2)]
    train, dev = hold_out(read_examples(rows), 0)
    assert sorted(example.label for example in dev.examples) == ["0"] * 4 + ["1"] * 4
    assert not set(train.texts) & set(dev.texts)
    assert "lonely" in train.texts


def test_intervals_and_the_paired_test_match_worked_values():
    assert interval(81, 263) == pytest.approx([0.2553, 0.3662], abs=1e-4)  # Newcombe 1998, Wilson's method
    test = vars(paired_test([False] * 6 + [True] * 4, [True] * 10))
    assert test == {"change": 0.6, "gained": 6, "lost": 0, "p_value": pytest.approx(2 / 2**6)}


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.csv", "a.tsv.gz"])
def test_written_rows_read_back(tmp_path, name):
    rows = [{"text": 'two\nlines, "quoted"\there', "label": "x"}, {"text": "@all 😀", "label": "-"}]
    write_rows(tmp_path / name, rows)
    assert [{"text": e.text, "label": e.label} for e in read_examples(tmp_path / name).examples] == rows


@pytest.mark.parametrize("name", ["a.csv", "a.tsv"])
@pytest.mark.parametrize(
    "text", ["@united my bag is lost", "=SUM(A1)", "+1 for this, really", "- one\n- two", "\t=1+1", "＝1+1"]
)
def test_a_formula_stays_text_in_a_spreadsheet_and_keeps_its_words(tmp_path, name, text):
    write_rows(tmp_path / name, [{"text": text, "label": "-1"}, {"text": "fine", "label": "-"}])
    with (tmp_path / name).open(newline="", encoding="utf-8") as file:
        first, second = csv.DictReader(file, delimiter="," if name == "a.csv" else "\t")
    assert (first, second["label"]) == ({"text": f" {text}", "label": "-1"}, "-")
    assert read_examples(tmp_path / name).texts[0].split() == text.split()


def test_augmented_rows_read_back_without_a_mark_in_front(tmp_path):
    feint.augment([("@united my bag is lost", "bag")], attack="typo", out=tmp_path / "a.csv")
    assert read_examples(tmp_path / "a.csv", DataOptions("original")).texts == ["@united my bag is lost"]


def test_an_export_for_a_spreadsheet_marks_a_formula_as_text(tmp_path):
    write_csv(tmp_path / "a.csv", ["text"], [{"text": "=SUM(A1)"}])
    assert (tmp_path / "a.csv").read_text("utf-8-sig").splitlines() == ["text", "'=SUM(A1)"]


@pytest.mark.parametrize("text", ["'@home' is my motto", "'-ish' is a suffix", "'=' means equal"])
def test_an_apostrophe_in_another_s_file_stays(tmp_path, text):
    assert read(tmp_path, "a.csv", f"text,label\n{text},1\n") == [(text, "1")]


def test_merged_marks_hold_each_pair_once():
    a, b, c = (InvalidPair(original="fine", attacked=text) for text in "abc")
    assert Marks([a, b]).merged(Marks([b, c])) == Marks([a, b, c])
