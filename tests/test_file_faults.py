"""A file is read as it was meant, or refused with its place, the cause and what would settle it."""

import datetime
import json
import subprocess
import sys
import tracemalloc

import numpy as np
import openpyxl
import pandas as pd
import pytest

from feint import FeintError
from feint.data import examples as reading
from feint.data.examples import read_examples
from feint.data.labels import class_names, label_key, mapping_warning, match_labels, match_several
from feint.data.lexicons import read_replacements, read_vector_file
from feint.options.catalogue import DataOptions

PASSAGES = ("The town is old.", "It was built in 1850.")
NIGHTS = "3 nights were enough\n2 rooms were dirty\n5 stars from me\n"


@pytest.fixture
def file(tmp_path):
    def write(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write


@pytest.fixture
def workbook(tmp_path):
    def write(rows):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(tmp_path / "a.xlsx")
        return tmp_path / "a.xlsx"

    return write


def read_data(data, text_column=None, **options):
    return reading.read_data(data, DataOptions(text_column, **options))


def rows_of(data, **options):
    return [(example.text, example.label) for example in read_data(data, **options).examples]


def matched(labels, classes, match=match_labels):
    data, _ = match(read_examples([("a text", label) for label in labels]), classes)
    return [example.label for example in data.examples]


def json_lines(*items):
    return "".join(json.dumps(item) + "\n" for item in items)


@pytest.mark.parametrize(
    ("name", "content", "line"),
    [
        (
            "a.csv",
            "id,Text,label,by\nx,fine,1,Ann\n",
            "1 row(s) from CSV; text: text; label: label; id: id; unused: by",
        ),
        ("a.csv", "Export\ntext;label\nfine;1\n", "from CSV with semicolons with its header on line 2; text: text"),
        ("a.tsv", "a fine film\t1\n", "from TSV without a header; text: column 1; label: column 2"),
        ("a.jsonl", json_lines({"text": "a"}, {"text": "b"}), "2 row(s) from JSON Lines; text: text; label: none"),
        ("a.txt", "1 fine\n0 dull\n", 'from lines of "label text"; text: text; label: label'),
        ("a.csv", "query,passage\nWho?,Ada.\n", "question: query; context: passage; answer: none"),
    ],
)
def test_one_line_says_what_was_read(file, capsys, name, content, line):
    read_data(file(name, content))
    printed = capsys.readouterr()
    (only,) = printed.err.splitlines()
    assert name in only and line in only and not printed.out


def test_python_data_are_announced_too(capsys):
    read_examples(pd.DataFrame({"text": ["a"], "label": [1], "by": ["Ann"]}))
    assert capsys.readouterr().err == "data: read 1 row(s) from a data frame; text: text; label: label; unused: by\n"


def test_a_question_and_a_sentence_are_a_pair(file):
    data = read_data(file("a.tsv", "index\tquestion\tsentence\tlabel\n0\tWho won?\tAda won.\tyes\n"))
    assert (data.fields, data.inputs) == (("question", "sentence"), [("Who won?", "Ada won.")])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "id,label,score\n1,pos,0.9\n2,neg,0.2\n"),
        ("a.csv", "id;label;score\n1;pos;0,9\n2;neg;n/a\n"),
        ("a.csv", "id,label,created\n1,pos,2024-01-02 10:00\n2,neg,2024-01-03T11:00Z\n"),
        ("a.csv", "id,label,created\n1,pos,Mon Apr 06 22:19:45 PDT 2009\n"),
        ("a.csv", "id,label,file\n1,pos,img/a.png\n2,neg,img/b.png\n"),
        ("a.csv", "id,label,author\n1,pos,Ann Smith\n2,neg,Bo Li\n"),
        ("a.csv", "id,label,prediction\n" + "1,pos,very good\n" * 9),
        ("a.csv", "document,label\n17,pos\n18,neg\n"),
        ("a.csv", "0.9,1\n0.2,0\n"),
        ("a.txt", "0.9\n0.2\n"),
        ("a.jsonl", json_lines({"label": 1, "score": 1e-5}, {"label": 0, "score": 0.2})),
    ],
)
def test_a_file_without_texts_is_refused(file, name, content):
    with pytest.raises(FeintError, match=rf"{name}, line \d: cannot tell which column holds the text.*--text-column"):
        read_data(file(name, content))


@pytest.mark.parametrize(
    ("content", "row"),
    [
        (",id,feedback,score,label\n0,7,a fine film,0.9,pos\n", ("a fine film", "pos")),
        ("评论,label\n这部电影很好,pos\n", ("这部电影很好", "pos")),
        ("review,comment,label\n5,a fine film,pos\n", ("a fine film", "pos")),
        ("text,query,label,category\na fine film,NO_QUERY,pos,films\n", ("a fine film", "pos")),
        ("text,target,sentiment\na fine film,1,pos\na dull film,0,neg\n", ("a fine film", "1")),
        ("input,context,label\na fine film,cinema,pos\n", ("a fine film", "pos")),
    ],
)
def test_a_file_with_one_reading_needs_no_option(file, content, row):
    assert rows_of(file("a.csv", content))[0] == row


RATED = "text,rating,sentiment\nfine,5,pos\ngood,4,pos\n"
PREDICTED = "text,label,gold\na,1,0\nb,1,1\n"
MOODS = "What did you think,Mood\n" + "it was fine,up\nit was poor,down\n" * 3
ORDERS = "play some jazz\nplay it again\nset an alarm\nset a timer\n"
NUMBERED = "".join(f"{number},a fine film\n" for number in range(1, 9))


@pytest.mark.parametrize(
    ("name", "content", "options", "row"),
    [
        ("a.csv", "review,body,label\nso so,a fine film,1\n", {"text_column": "body"}, ("a fine film", "1")),
        ("a.csv", "query,document\nWho won?,Ada won.\n", {"text_column": "query,document"}, ("Ada won.", None)),
        ("a.csv", RATED, {"label_column": "sentiment"}, ("fine", "pos")),
        ("a.csv", RATED, {"no_labels": True}, ("fine", None)),
        ("a.csv", PREDICTED, {"label_column": "gold"}, ("a", "0")),
        ("a.csv", MOODS, {"text_column": "What did you think", "label_column": "Mood"}, ("it was fine", "up")),
        ("a.csv", "how do I pay,ask\n" + "love it so,praise\n" * 3, {"text_column": "1"}, ("how do I pay", "ask")),
        ("a.csv", "feedback\na fine film\nso dull\n", {"text_column": "feedback"}, ("a fine film", None)),
        ("a.csv", NUMBERED, {"no_labels": True}, ("a fine film", None)),
        ("a.csv", "question,answer\nWho won?,Ada\n", {"text_column": "question"}, ("Who won?", None)),
        ("a.txt", NIGHTS, {"no_labels": True}, ("3 nights were enough", None)),
        ("a.txt", ORDERS, {"no_labels": True}, ("play some jazz", None)),
        ("a.txt", ORDERS, {"label_column": "1"}, ("some jazz", "play")),
        ("a.md", "## order\n- one pizza\n- a salad\n- a soup\n", {"no_labels": True}, ("## order", None)),
    ],
)
def test_a_file_with_two_readings_is_refused_with_the_option_that_settles_it(file, name, content, options, row):
    path = file(name, content)
    with pytest.raises(FeintError, match=f"{name}.*--{next(iter(options)).replace('_', '-')}"):
        read_data(path)
    assert rows_of(path, **options)[0] == row


def test_numbers_that_could_count_from_0_or_from_1_are_refused():
    with pytest.raises(FeintError, match="--labels 0,1,2 or --labels 1,2,3"):
        matched([1, 2], ["bad", "so-so", "good"])
    assert matched([2, 3], ["bad", "so-so", "good"]) == ["so-so", "good"]
    assert matched([1, 2], ["LABEL_0", "LABEL_1", "LABEL_2"]) == ["LABEL_1", "LABEL_2"]


def test_a_json_file_with_two_lists_of_rows_is_refused(file):
    with pytest.raises(FeintError, match="either 'train' or 'test'"):
        read_data(file("a.json", json.dumps({"train": [{"text": "a"}], "test": [{"text": "b"}]})))


@pytest.mark.parametrize(
    "content",
    [
        'index\tsentence\tlabel\n0\t"A good start\t1\n1\tA row cut short\n2\tA dull end"\t0\n',
        'label\ttext\n1\t"A good start\ncut short\n0\tA dull end"\n',
        'text\tlabel\n"A good start\tpos\ncut short\nA dull end"\tneg\n',
        'id\ttext\tlabel\n0\t"A good start\n1\tA dull end"\t0\n',
        'id\ttext\tlabel\n0\t"A good start\t1\n1\tA dull end"\n',
        '0\tA fine film\t1\n1\t"A good start\t1\n2\tA row cut short\n3\tA dull end"\t0\n',
    ],
)
def test_stray_quotes_never_join_the_rows_of_a_tsv_file(file, content):
    with pytest.raises(FeintError, match=r"a.tsv, line 2: a quotation mark here would join"):
        read_data(file("a.tsv", content))


def test_stray_quotes_never_join_the_texts_of_a_pair(file):
    path = file("a.tsv", 'sentence1\tsentence2\tlabel\n"It is big\tIt is 15"\t1\n')
    assert read_data(path).inputs == [('"It is big', 'It is 15"')]


def test_quotes_that_seem_to_join_rows_of_a_csv_file_draw_a_warning(file, capsys):
    assert len(rows_of(file("a.csv", 'id,text,label\n0,"A good start,1\n1,A dull end",0\n'))) == 1
    assert "line 2: a quoted text takes in what look like other rows" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "content", "texts"),
    [
        ("a.tsv", 'text\tlabel\n"one\tand two\nthree"\t1\nfour\t0\n', ["one\tand two\nthree", "four"]),
        ("a.tsv", 'text\n"one\ntwo"\nwell, three\n', ["one\ntwo", "well, three"]),
        ("a.csv", '"fine; so; fine",1\n"dull; so; dull",0\n', ["fine; so; fine", "dull; so; dull"]),
        ("a.csv", '1,"fine\tfilm|yes"\n0,"dull\tfilm|no"\n', ["fine\tfilm|yes", "dull\tfilm|no"]),
        ("a.csv", '1,"I sent a\ntext\nto them"\n0,no reply came\n', ["I sent a\ntext\nto them", "no reply came"]),
        ("a.csv", "fine; see it,1\ndull; skip it,0\n", ["fine; see it", "dull; skip it"]),
        ("a.csv", "fine; see it\ndull\nslow\n", ["fine; see it", "dull", "slow"]),
        ("a.txt", '1\t"so ""fine"" today"\n0\ta dull film\n', ['so "fine" today', "a dull film"]),
        ("a.txt", '1\t"Fine" they say \n0\ta dull film\n', ['"Fine" they say', "a dull film"]),
        ("a.txt", "text\nwell, fine\nno, dull\n", ["well, fine", "no, dull"]),
        ("a.txt", "Well, fine\nNo, dull\n", ["Well, fine", "No, dull"]),
    ],
)
def test_quoting_decides_what_parts_cells_and_rows_with_or_without_a_header(file, name, content, texts):
    assert read_data(file(name, content)).texts == texts


@pytest.mark.parametrize("layout", ["{0}\t{1}", "{1}\t{0}", "{0};{1}", "{1},{0}", "{0}|{1}", "{0} __label__{1}"])
@pytest.mark.parametrize("labels", [("1", "0", "0"), ("joy", "joy", "anger")])
def test_a_text_file_may_hold_columns(file, layout, labels):
    rows = list(zip(["3 nights were enough", "2 rooms were dirty", "I was not amused"], labels, strict=True))
    assert rows_of(file("a.txt", "".join(layout.format(*row) + "\n" for row in rows))) == rows


def test_the_columns_of_a_text_file_can_be_chosen(file):
    path = file("a.txt", "7\ta fine film\t1\n8\ta dull film\t0\n")
    with pytest.raises(FeintError, match="--text-column"):
        read_data(path)
    assert rows_of(path, text_column="2", label_column="3") == [("a fine film", "1"), ("a dull film", "0")]


def test_columns_without_a_header_may_have_trailing_tabs_and_totals(file):
    path = file("a.txt", "a fine film\t1\t\na good film\t1\t\nTotal\t2\t\n")
    assert rows_of(path) == [("a fine film", "1"), ("a good film", "1")]


def test_a_first_row_with_a_rare_number_for_its_label_is_no_header(file):
    assert rows_of(file("a.csv", "fine,1\n" + "so dull,0\n" * 5))[0] == ("fine", "1")


def test_options_say_whether_opening_numbers_are_labels(file):
    path = file("a.txt", NIGHTS)
    assert rows_of(path, label_column="1")[0] == ("nights were enough", "3")
    assert rows_of(path, no_labels=True) == [(line, None) for line in NIGHTS.splitlines()]
    assert not read_data(path, no_labels=True).labelled


@pytest.mark.parametrize(
    ("numbers", "warns"), [("01", False), ("012", False), ("12", True), ("123", True), ("05", True)]
)
def test_opening_numbers_that_do_not_count_from_0_point_to_the_override(file, capsys, numbers, warns):
    path = file("a.txt", "".join(f"{number} rooms were dirty\n" for number in numbers * 2))
    assert rows_of(path)[0] == ("rooms were dirty", numbers[0])
    assert ("--no-labels" in capsys.readouterr().err) == warns
    read_data(path, label_column="1")
    assert "warning" not in capsys.readouterr().err


@pytest.mark.parametrize("numbers", ["12", "12345", "1245", "15", "04"])
def test_ratings_in_front_of_ordinary_texts_need_no_option_and_draw_no_warning(file, capsys, numbers):
    texts = ["the rooms were dirty", "Loved it", "works as it should", "sehr gutes Hotel"]
    rows = [(text, number) for text in texts for number in numbers]
    assert rows_of(file("a.txt", "".join(f"{number} {text}\n" for text, number in rows))) == rows
    (only,) = capsys.readouterr().err.splitlines()
    assert "warning:" not in only and "--no-labels" in only


def test_amounts_with_gaps_are_not_taken_for_ratings(file):
    with pytest.raises(FeintError, match="--no-labels"):
        read_data(file("a.txt", "2 large pizzas\n4 beers please\n" * 5))


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.txt", "a.xlsx"])
@pytest.mark.parametrize("labels", [("1", "0"), ("bug", "praise")])
@pytest.mark.parametrize("word", ["question", "Text"])
def test_a_text_that_is_a_column_s_name_is_data_among_rows_like_it(file, workbook, name, labels, word):
    texts = ["it broke again", "what a fine app", word, "I like it a lot", "nothing works now", "thanks for this"]
    rows = list(zip(texts, labels * 3, strict=True))
    lines = "".join(("," if name == "a.csv" else "\t").join(row) + "\n" for row in rows)
    assert rows_of(workbook(rows) if name == "a.xlsx" else file(name, lines)) == rows


@pytest.mark.parametrize(
    ("content", "line", "name"),
    [
        ("hello there\nwhere is it\nquestion\nis it open\nthanks a lot\n", 3, "question"),
        ("Messages of May\n\ntext\nis it open\nthanks a lot\n", 3, "text"),
        ("question,1\nit broke again,0\nwhat a fine app,1\n", 1, "question"),
        ("it broke,bug\nmessage,other\nit broke again,bug\nit is slow too,bug\n", 2, "message"),
        ("it broke,\nmessage,\nit broke again,bug\nit is slow too,bug\n", 2, "message"),
        ("it broke,bug\ntext,question\nit broke again,bug\nit is slow too,bug\n", 2, "text"),
        ("text,question\nhow do I pay,question\nit is slow too,bug\n", 1, "text"),
        ("a fine film,1\ntext,label\nwhat a dull film,0\nso good to see,1\n", 2, "text"),
    ],
)
def test_a_row_that_could_be_the_header_or_data_is_refused_until_an_option_says(file, workbook, content, line, name):
    rows = [text.split(",") for text in content.splitlines()]
    for data in (file("a.csv", content), workbook(rows)):
        with pytest.raises(FeintError, match=f" {line}: could be the header .*--text-column '{name}' .*-column 1 "):
            read_data(data)
        assert read_data(data, "1").texts == [row[0] for row in rows if row[0]]
        assert read_data(data, name).texts == [row[0] for row in rows[line:]]


def test_plain_lines_keep_a_line_that_is_a_column_s_name(file):
    lines = ["hello there", "question", "is it open"]
    with pytest.raises(FeintError, match="line 2: could be the header"):
        read_data(file("a.txt", "\n".join(lines)))
    assert read_data(file("a.txt", "\n".join(lines)), "1").texts == lines


def test_a_text_may_be_the_same_as_its_header(file, capsys):
    assert read_data(file("a.csv", "sep=,\nmessage\nhello there\nmessage\n")).texts == ["hello there", "message"]
    assert "line 4: is the same as the header" in capsys.readouterr().err
    assert rows_of(file("a.csv", "text,label\ntext,input\nyour name,label\n"))[0] == ("text", "input")


def test_a_line_without_the_number_that_the_others_have_is_refused(file):
    with pytest.raises(FeintError, match=r"line 4: .*--no-labels"):
        read_data(file("b.txt", NIGHTS + "Never again\n"))


def test_a_label_may_be_longer_than_its_text(file):
    rows = [(text, "iot_hue_lighton") for text in ("把灯打开", "请开灯", "打开厨房的灯", "开一下灯")]
    assert rows_of(file("a.tsv", "".join(f"{text}\t{label}\n" for text, label in rows))) == rows


def test_first_words_can_be_declared_labels(file):
    lines = "sport a late goal\nnews a new law\n"
    expected = [("a late goal", "sport"), ("a new law", "news")]
    assert rows_of(file("a.txt", lines))[0] == ("sport a late goal", None)
    assert rows_of(file("a.txt", lines), label_column="1") == expected
    assert rows_of(file("b.txt", "label text\n" + lines)) == expected


def test_no_labels_applies_to_every_kind_of_data(file):
    for name, content in {"a.csv": "text,label\nfine,1\n", "a.txt": "fine\t1\n", "b.txt": "__label__1 fine"}.items():
        assert rows_of(file(name, content), no_labels=True) == [("fine", None)]
    assert not read_data([{"question": "Who?", "context": "Ada.", "answer": "Ada"}], no_labels=True).labelled


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label_column": "label", "no_labels": True}, "contradict"),
        ({"encoding": "cp1251"}, "--encoding cp1251: applies to text files only"),
        ({"text_column": "²"}, "no column '²'; choose --text-column"),
        ({"label_column": "①"}, "no column '①'; choose --label-column"),
        ({"label_column": "9" * 5000}, "choose --label-column"),
        ({"text_column": "text", "label_column": "1"}, "the column 'text' twice"),
        ({"text_column": "text,text"}, "the column 'text' twice"),
    ],
)
def test_an_option_that_cannot_apply_is_refused(workbook, options, message):
    for data in ([("fine", 1)], workbook([["text", "label"], ["fine", 1]])):
        with pytest.raises(FeintError, match=message):
            read_data(data, **options)


@pytest.mark.parametrize("match", [match_labels, match_several])
@pytest.mark.parametrize(
    ("labels", "classes", "expected"),
    [
        ([1, 0, *[-1] * 5], ["0", "1"], ["1", "0", *[None] * 5]),
        (["ham", *[-1] * 9], ["ham", "spam"], ["ham", *[None] * 9]),
        ([1, 0, *[-1] * 5], ["-1", "0", "1"], ["1", "0", *["-1"] * 5]),
        (["neutral", "-"], ["entailment", "neutral"], ["neutral", None]),
        ([0, 1, "?", *["-"] * 5], ["neg", "pos"], ["neg", "pos", *[None] * 6]),
        (["+", "-"], ["-", "+"], ["+", "-"]),
        (["null", "a"], ["a", "b"], [None, "a"]),
        (["null", "nan", "N/A", ""], ["NULL", "nan", "n/a"], ["NULL", "nan", "n/a", None]),
        (["1,000", "1", "1.0"], ["1", "1,000"], ["1,000", "1", "1"]),
        (["1.000", "1", "01"], ["01", "1", "1.000"], ["1.000", "1", "01"]),
        (["US", "us"], ["us", "US"], ["US", "us"]),
        (["arts, crafts", "arts"], ["arts", "arts, crafts"], ["arts, crafts", "arts"]),
    ],
)
def test_the_model_s_classes_settle_doubtful_labels(match, labels, classes, expected):
    assert matched(labels, classes, match) == expected


@pytest.mark.parametrize(("others", "count"), [([0, 1], 3), ([0], 2), ([0, 1], 5), ([0, 1, 2], 4)])
def test_minus_one_is_not_skipped_where_it_may_be_a_class_of_the_model(others, count):
    with pytest.raises(FeintError, match="label '-1' matches none"):
        matched([*others, *[-1] * 5], list("abcde"[:count]))


def test_pairs_that_nobody_agreed_on_are_skipped_and_counted(file):
    rows = ({"gold_label": label, "sentence1": "a", "sentence2": "b"} for label in ("neutral", "-", "entailment"))
    data, _ = match_labels(read_data(file("a.jsonl", json_lines(*rows))), ["entailment", "neutral", "contradiction"])
    assert "skipped 1 row(s) without a label (line 2); if - is a class" in data.unlabelled_warning()


def test_a_new_model_gets_distinct_classes():
    data = read_examples([("a", "1,000"), ("b", "1"), ("c", "null")])
    assert class_names(data) == ["1", "1,000"]
    assert class_names(data.for_classes(["1", "1,000", "null"])) == ["1", "1,000", "null"]
    assert len({label_key(name) for name in ("1", "1,000", "null", "nan", "")}) == 5


def test_rows_that_were_kept_for_training_never_lose_their_labels():
    data = read_examples([("a text", label) for label in [1, 0, *[-1] * 5]]).with_labels_only()
    with pytest.raises(FeintError, match="label '-1' matches none"):
        match_labels(data, ["0", "1"])


@pytest.mark.parametrize(
    ("name", "content", "column"),
    [
        ("a.csv", "text,a,b\nw,1,1\nx,0,0\ny,-1,-1\nz,,\n", "a,b"),
        ("a.csv", "text,a,b\nw,x,x\nx,,\ny,-1,-1\nz,n/a,n/a\n", "a,b"),
        ("a.csv", "text,labels\nw,['a' 'b']\nx,[]\ny,-1\nz,\n", None),
        ("a.json", json.dumps({"text": list("wxyz"), "labels": [["a", "b"], [], [-1], None]}), None),
        ("a.json", json.dumps({"text": list("wxyz"), "labels": [[1, 1], [0, 0], -1, None]}), None),
    ],
)
def test_a_row_of_zeros_is_labelled_and_a_row_of_blanks_is_not(file, name, content, column):
    data, _ = match_several(read_data(file(name, content), label_column=column), ["a", "b"])
    expected = [("a, b", ("a", "b")), ("", ()), (None, ()), (None, ())]
    assert [(example.label, example.several) for example in data.examples] == expected
    assert "skipped 2 row(s)" in data.unlabelled_warning()


def test_a_fasttext_line_may_have_several_labels(file):
    data = read_data(file("a.txt", "__label__soup __label__bread which bread suits onion soup\n__label__soup so hot\n"))
    examples = match_several(data, ["bread", "soup"])[0].examples
    assert [example.several for example in examples] == [("soup", "bread"), ("soup",)]
    assert data.texts == ["which bread suits onion soup", "so hot"]
    with pytest.raises(FeintError, match="line 1: expected one label"):
        data.require_single_labels()


NLU = (
    "nlu:\n- intent: order\n  examples: |\n    - one pizza\n    - two pizzas\n    - a salad\n    - a soup\n    - tea\n"
)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("nlu.yml", NLU),
        ("nlu.YAML", NLU),
        ("a.xml", "<rows><row>fine</row></rows>"),
        ("a.txt", '<?xml version="1.0"?>\n<rows/>'),
        ("a.toml", '[[row]]\ntext = "fine"\n'),
    ],
)
def test_the_syntax_of_another_format_never_becomes_data(file, name, content):
    with pytest.raises(FeintError, match=f"{name}: .*not read; save it as CSV or JSON"):
        read_data(file(name, content))


@pytest.mark.parametrize("header", [[{"header": {"dataset": "Towns", "split": "dev"}}], []])
def test_mrqa_questions_go_by_their_qid(file, header):
    passage = {"context": PASSAGES[1], "qas": [{"qid": "q7", "question": "When?", "answers": ["1850"]}]}
    (question,) = read_data(file("a.jsonl", json_lines(*header, passage))).questions
    assert (question.id, question.passages, question.answers) == ("q7", PASSAGES[1:], ("1850",))


def test_a_repeated_id_is_named_even_if_it_holds_a_lone_surrogate():
    with pytest.raises(FeintError, match=r"question \\ud83d: item 1 has the same id"):
        read_data([{"id": "\ud83d", "question": "Who?", "context": "Ada."}] * 2)


def test_a_lone_json_line_is_a_row_whatever_lists_it_holds(file):
    row = {"text": "Ada won", "label": "sport", "entities": [{"text": "Ada", "label": "person"}]}
    assert rows_of(file("a.jsonl", json_lines(row))) == [("Ada won", "sport")]


@pytest.mark.parametrize(
    "write", [json.dumps, repr, lambda texts: repr(tuple(texts)), lambda texts: str(np.array(texts))]
)
def test_a_cell_may_hold_a_list_of_passages(tmp_path, write):
    passages = [*PASSAGES, "It's \"Ada's\",\nor café."]
    row = {"question": "When?", "contexts": write(passages), "answers": "['1850']"}
    pd.DataFrame([row]).to_csv(tmp_path / "a.csv", index=False)
    (question,) = read_data(tmp_path / "a.csv").questions
    assert (question.passages, question.answers) == (tuple(passages), ("1850",))


def test_answers_are_read_as_pandas_writes_their_object_into_a_cell(tmp_path):
    row = {"question": "Who won?", "context": "Ada lost. Ada won.", "answers": {"text": ["Ada"], "answer_start": [10]}}
    pd.DataFrame([row]).to_csv(tmp_path / "a.csv", index=False)
    (question,) = read_data(tmp_path / "a.csv").questions
    assert (question.answers, question.span.start) == (("Ada",), 10)


@pytest.mark.parametrize("cell", ["['The town', 'It was bui", "[{'title': 'a'}]", "[Document(text='a')]", '["a", 1]'])
def test_a_list_that_is_not_one_of_passages_is_refused(cell):
    with pytest.raises(FeintError, match=r"item 1, question 1: .*a list of texts"):
        read_data([{"question": "When?", "contexts": cell}])


def test_a_broken_python_list_is_refused_under_any_name():
    with pytest.raises(FeintError, match="'context' looks like a list"):
        read_data([{"question": "When?", "context": "['The town is old.', None]"}])


def test_a_passage_may_open_with_a_bracket():
    passage = "[1] The town is old. [2]"
    assert read_data([{"question": "When?", "contexts": passage}]).questions[0].passages == (passage,)


def test_the_label_column_names_the_gold_answer(file):
    path = file("a.csv", f"question,contexts,answer,ground_truth,note\nWhen?,{PASSAGES[1]},long ago,1850,\n")
    assert read_data(path, label_column="ground_truth").questions[0].answers == ("1850",)
    assert read_data(path, label_column="3").questions[0].answers == ("long ago",)
    assert read_data(path).questions[0].answers == ("1850",)
    for column in ("truth", "note", "question", "answer,ground_truth"):
        with pytest.raises(FeintError, match=f"a.csv: .*{column}"):
            read_data(path, label_column=column)


@pytest.mark.parametrize(
    "totals",
    [["Total", 2], ["Grand total:", "=SUM(B2:B4)"], [None, "=SUBTOTAL(109,Table1[label])"], ["All", "=SUM(B2:B4)"]],
)
def test_a_totals_row_is_left_out_and_named(workbook, capsys, totals):
    path = workbook([["text", "label"], ["fine", 1], ["dull", 0], ["good", 1], totals])
    assert rows_of(path) == [("fine", "1"), ("dull", "0"), ("good", "1")]
    assert "row 5: left out, since it is a row of totals" in capsys.readouterr().err


def test_a_row_that_may_be_data_or_totals_is_refused_only_under_the_others(file):
    assert rows_of(file("a.csv", "text,label\nfine,1\nTotal,1\ndull,0\n"))[1] == ("Total", "1")
    with pytest.raises(FeintError, match="line 4: could be a row of totals or of data"):
        read_data(file("a.csv", "text,label\nfine,1\ndull,0\nTotal,1\n"))


def test_a_text_column_that_is_empty_throughout_is_refused(file, workbook):
    rows = [["text", "body", "label"], [None, "fine", 1], [" ", "dull", 0]]
    for data in (workbook(rows), file("a.csv", "text,body,label\n,fine,1\n"), [{"text": None, "body": "fine"}]):
        with pytest.raises(FeintError, match="the text column 'text' is empty in every row"):
            read_data(data)
        assert read_data(data, "body").texts[0] == "fine"
    assert read_data([""]).texts == [""]


@pytest.mark.parametrize("declaration", ["charset=windows-1252", 'encoding="cp1252"', "coding: utf-16"])
def test_a_text_that_mentions_an_encoding_is_still_utf_8(file, declaration):
    text = f"the café’s page says {declaration} and so on"
    assert read_data(file("a.txt", text)).texts == [text]


def test_a_lone_surrogate_is_the_fault_of_its_row_alone(file, capsys):
    rows = [{"id": "\udc00", "text": "cut \ud83d", "label": 1}, {"id": "b", "text": "whole 😀", "label": 0}]
    data = read_data(file("a.jsonl", json_lines(*rows)))
    broken, whole = data.examples
    assert (broken.id, broken.text) == ("\\udc00", "cut \\ud83d")
    assert "lone surrogate \\ud83d" in broken.fault
    assert (whole.text, whole.fault) == ("whole 😀", None)
    assert data.with_labels_only().examples == [whole]
    assert "skipped 1 row(s) (line 1): the text is not valid Unicode" in capsys.readouterr().err


@pytest.mark.parametrize("column", ["premise", "hypothesis", "label"])
def test_a_lone_surrogate_is_found_in_any_part_of_a_pair(column):
    (example,) = read_data([{"premise": "a", "hypothesis": "b", "label": "c", column: "x\ud83d"}]).examples
    assert "lone surrogate" in example.fault
    assert "\ud83d" not in f"{example.text}{example.other}{example.label}{example.several}"


@pytest.mark.parametrize("column", ["question", "context", "answer"])
def test_a_lone_surrogate_is_found_in_any_part_of_a_question(column):
    (question,) = read_data([{"question": "Who?", "context": "Ada.", "answer": "Ada", column: "x\ud83d"}]).questions
    assert "lone surrogate" in question.fault
    assert "\ud83d" not in "".join([question.text, *question.passages, *question.answers])


@pytest.mark.parametrize(
    "value", [True, ("a", "b"), {"a"}, {"en": "a"}, np.array(["a"]), datetime.date(2024, 1, 2), len]
)
def test_what_is_not_text_never_becomes_its_repr(value):
    with pytest.raises(FeintError, match="item 1: has no text under 'text': found the"):
        read_data([{"text": value}])


@pytest.mark.parametrize("value", [{"name": "a"}, [["a"]], [{"name": "a"}], len])
def test_what_is_not_a_label_or_an_answer_is_refused(value):
    with pytest.raises(FeintError, match="item 1: expected a label"):
        read_data([("a text", value)])
    for answer in (True, len):
        with pytest.raises(FeintError, match="expected a text as the answer"):
            read_data([{"question": "Is it?", "context": "It is.", "answer": answer}])


def test_python_values_are_read_for_what_they_hold():
    rows = [("café".encode(), np.int64(1)), (1850, ("a", "b")), (pd.NA, np.array(["a"])), ("x", pd.NA)]
    assert rows_of(rows) == [("café", "1"), ("1850", "a, b"), ("", "a"), ("x", None)]


def test_a_date_or_an_error_in_a_workbook_is_no_text(workbook):
    examples = read_data(workbook([["text"], [datetime.date(2024, 1, 2)], ["#NAME?"], ["fine"]])).examples
    assert [bool(example.fault) for example in examples] == [True, True, False]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.csv", 'thousand,"1,000",grand\nto,too,2\n', {"thousand": ["1,000", "grand"], "to": ["too", "2"]}),
        ("a.csv", "word,replacement\nto,2\nfor,4\n", {"to": ["2"], "for": ["4"]}),
        ("a.csv", "word,substitute,score\ngood,fine,0.8\n", {"good": ["fine"]}),
        ("a.csv", "good,fine;nice\nsmile,;)\n", {"good": ["fine", "nice"], "smile": [";)"]}),
        ("a.csv", 'word,synonyms\ngood,"fine\nnice"\n', {"good": ["fine", "nice"]}),
        ("a.csv", "word,synonyms\ngood,\"['fine', 'nice']\"\n", {"good": ["fine", "nice"]}),
        ("a.csv", "cafe\u0301,bistro\n", {"café": ["bistro"]}),
        ("a.txt", "good\tfine, nice\n", {"good": ["fine", "nice"]}),
        ("a.txt", '{\n "good": ["fine", "nice"]\n}', {"good": ["fine", "nice"]}),
    ],
)
def test_a_lexicon_is_read_as_written(file, name, content, expected):
    assert read_replacements(file(name, content)) == expected


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "holds no replacements"),
        ("a.json", " \n", "holds no replacements"),
        ("a.json", "{}", "holds no replacements"),
        ("a.csv", "word,replacement\n", "holds no replacements"),
        ("a.csv", "good,fine,0.83\nbad,poor,0.7\n", "line 1: column 3 holds only numbers"),
        ("a.csv", "good,ok\nword,term\nenormous,big\n", "line 2: could be the header or a row of data"),
        ("a.csv", "good,fine,83\nbad,poor,7\n", "line 1: column 3 holds only numbers"),
        ("a.json", '{"two": [2]}', "word 'two': expected a list of texts"),
        ("a.json", '{"good": ["\\ud83d"]}', "lone surrogate"),
        ("a.yml", "good: [fine, nice]\n", "not read"),
    ],
)
def test_a_lexicon_that_cannot_be_used_is_refused(file, name, content, message):
    with pytest.raises(FeintError, match=f"{name}.*{message}"):
        read_replacements(file(name, content))


def test_a_mapping_gives_the_same_lexicon_as_its_file(file):
    mapping = {"Great": ("super", " great"), "bad": "poor"}
    from_file = read_replacements(file("a.json", json.dumps(mapping)))
    assert read_replacements(mapping) == from_file == {"great": ["super"], "bad": ["poor"]}
    for broken in ({1: ["one"]}, {"one": None}, ["good"]):
        with pytest.raises(FeintError, match=r"lexicon.*expected"):
            read_replacements(broken)


@pytest.mark.parametrize(
    ("lexicon", "warning"),
    [
        ({"good": ["fine", "bad"]}, "1 pair(s) of opposites (good → bad)"),
        ({"Loved": ["Hated"]}, "opposites (loved → Hated)"),
        ({"huge": ["small"]}, "opposites (huge → small)"),
        ({"good": "fine, nice"}, "'fine, nice' is used whole"),
        ({"good": ["fine|nice"]}, "'fine|nice' is used whole"),
    ],
)
def test_a_doubtful_lexicon_draws_a_warning(capsys, lexicon, warning):
    read_replacements({"good": ["fine", "great"], "bad": ["awful", "b|d"]})
    assert "warning" not in capsys.readouterr().err
    read_replacements(lexicon)
    assert warning in capsys.readouterr().err


def vectors_of(path):
    return {word: vector.tolist() for word, vector in read_vector_file(path, lambda line, word: True)}


@pytest.mark.parametrize("content", ["a 1 2\n. . 3 4\n", "\ufeff2 2\r\na 1 2 \r\n. . 3 4", " a\t1\t2\r. .\t3\t4\r"])
def test_every_form_of_a_vector_file_gives_the_same_vectors(file, content):
    assert vectors_of(file("a.txt", content)) == {"a": [1, 2], ". .": [3, 4]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a 0.1 0.2\nb 0.1 0.2 0.3\n", "line 2: expected a word and then 2 finite"),
        ("1 3\na 0.1 0.2\n", "line 2: expected a word and then 3 finite"),
        ("a 1e99 0\n", "line 1: expected a word and then 2 finite"),
        ("a 0.1 0.2\n".encode("utf-16"), "is not UTF-8"),
    ],
)
def test_a_broken_vector_file_is_refused(file, content, message):
    with pytest.raises(FeintError, match=message):
        vectors_of(file("a.txt", content))


def test_a_mix_up_of_many_classes_is_found_in_little_memory():
    classes = [f"c{index}" for index in range(50_000)]
    shifted = classes[1:] + classes[:1]
    data = read_examples([("a text", name) for name in classes])
    tracemalloc.start()
    try:
        _, mapping = match_labels(data, classes)
        warning = mapping_warning(dict.fromkeys(zip(shifted, classes, strict=True), 1), classes)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert list(mapping.values()) == sorted(classes)
    assert f"would be 100% if the model's classes meant, in order: {','.join(shifted)}." in warning
    assert peak < 100 * 2**20


def test_reading_imports_no_torch():
    modules = "feint.data.labels, feint.data.lexicons, feint.data.pairs, feint.data.splits, feint.data.outputs"
    code = f"import sys, {modules}; print('torch' in sys.modules, 'scipy.optimize' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False False\n"
