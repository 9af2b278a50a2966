"""Marks, conclusions, comparisons' examples and notebooks, without a browser."""

import json
import pickle
import re
import shutil
import sys
from pathlib import Path

import pytest
from conftest import MODEL_FILE, ROOT, count_model, read_lines, review_rows
from markdown_it import MarkdownIt

import feint
from feint.data.pairs import read_marks
from feint.reports import publish_training, show

ROWS = [("good <script>x</script> $1 and $2", "pos"), *review_rows()[:7]]
ATTACK = {"labels": "neg,pos", "attack": "typo"}


def marks_file(path, records):
    invalid = [{name: record[name] for name in ("id", "original", "attacked")} for record in records]
    path.write_text(json.dumps({"format": 1, "invalid": invalid}))
    return path


def failures(report):
    return [record for record in report.results() if record["status"] == "fooled"]


def headline(report):
    return (report.folder / "report.html").read_text().partition("<h1>")[2].partition("</h1>")[0]


@pytest.mark.parametrize("name", ["run", "reading-run"])
def test_an_old_run_gets_a_new_page_and_marks_can_be_taken_back(name, tmp_path):
    folder = shutil.copytree(ROOT / "tests/fixtures/format-1" / name, tmp_path / name)
    records, before = read_lines(folder / "results.jsonl"), feint.report(folder)
    assert "What to do next" in (folder / "report.html").read_text()
    marked = feint.report(folder, marks=marks_file(tmp_path / "marks.json", failures(before)[:1]))
    assert (marked.fooled, marked.held, marked.invalid) == (before.fooled - 1, before.held + 1, 1)
    assert marked.clean_accuracy == before.clean_accuracy
    assert json.loads((folder / "summary.json").read_text())["fooled"] == feint.report(folder).fooled == marked.fooled
    assert feint.report(folder, marks=marks_file(tmp_path / "none.json", [])).summary == before.summary
    assert read_lines(folder / "results.jsonl") == records


def test_marks_leave_a_run_that_is_copied_or_compared_as_it_is(tmp_path):
    run = feint.attack(count_model, ROWS, min_robust_accuracy=1, **ATTACK)
    marks = marks_file(tmp_path / "marks.json", failures(run))
    copy = feint.report(run, marks=marks, out=tmp_path / "copy")
    assert (copy.fooled, copy.gate) == (0, None)
    assert feint.compare(run, run, marks=marks)["a"]["robust_accuracy"] == 1
    assert feint.Report(run.folder).fooled == run.fooled > 0


@pytest.mark.parametrize("command", [("attack", "--attack", "typo"), ("scan", "--budget", 300)], ids=lambda c: c[0])
def test_each_command_leaves_marked_pairs_out(command, cli, tmp_path):
    (tmp_path / "model.py").write_text(MODEL_FILE)
    (tmp_path / "data.csv").write_text("text,label\na good film,pos\nthis is great,pos\na dull film,neg\n")
    run = (command[0], "model.py:predict", "data.csv", "--labels", "neg,pos", *command[1:], "--out", "run")

    def failed(*arguments):
        assert cli(*arguments)[0] == 0
        return [record for record in read_lines(tmp_path / "run/results.jsonl") if record["status"] == "fooled"]

    first, *others = failed(*run)
    marks_file(tmp_path / "marks.json", [first])
    others = [record for record in others if record["attacked"] != first["attacked"]]
    assert failed(*run, "--marks", "marks.json") == others
    assert failed(*run) == others
    assert first in failed("report", "run", "--marks", marks_file(tmp_path / "none.json", []))
    assert failed("report", "run", "--marks", "marks.json") == others


def test_a_hardening_opens_with_its_verdict_and_shows_its_gate_and_warnings(tmp_path, capsys):
    change = {"before": 0.9, "after": 0.6, "p_value": 0.001, "rows": 100}
    check = {
        "rows": 100,
        "accuracy": {"typos": change, "clean": change},
        "per_class": {"<pos>": change},
        "outcome": "worse",
        "verdict": "The model got worse, so keep the old one: it is now weaker against typos.",
        "scored_against": "typos",
    }
    history = [{"phase": "train", "epoch": 1, "dev_accuracy": 0.6}]
    gate = {"passed": False, "failures": ["it got worse"]}
    result = {"out": "hard", "method": "search", "epoch": 1, "history": history, "check": check, "gate": gate}
    show("harden", publish_training(tmp_path, {**result, "warnings": ["few rows"]}))
    page = (tmp_path / "training.html").read_text()
    assert "<h1>The model got worse, so keep the old one</h1>" in page
    assert "&lt;pos&gt;" in page
    for shown in (page, capsys.readouterr().out):
        assert all(told in shown for told in ("Gate failed: it got worse", "is under typos", "few rows"))


def test_a_hardening_without_a_fair_baseline_claims_nothing_about_clean_accuracy(cli, trained, reviews):
    printed = cli(
        "harden",
        trained("cnn"),
        reviews,
        "--against",
        "typo",
        "--seed",
        5,
        "--epochs",
        1,
        "--check-rows",
        4,
        "--out",
        "m",
    )[1]
    page = re.sub("<.*?>", " ", Path("m/training.html").read_text().replace("<wbr>", ""))
    for shown in (printed, page):
        assert shown.count("Clean accuracy was not compared") == 1
        assert re.search(r"clean +\d+ +n/a +[\d.]+% +n/a", shown)


def test_marks_that_match_nothing_are_said_to(tmp_path, capsys):
    run = feint.attack(count_model, ROWS, **ATTACK)
    marks = marks_file(tmp_path / "marks.json", [{**failures(run)[0], "attacked": "another change"}])
    assert feint.report(run, marks=marks).fooled == run.fooled
    assert "none of the 1 marked" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"invalid": [', "line 1, column 14"),
        ('[{"id": 1}]', "no file of marks"),
        ('{"format": 2, "invalid": []}', "format 2"),
        ('{"invalid": [{"id": 1, "original": "a"}]}', r"attacked.*\[0\]"),
    ],
)
def test_a_bad_file_of_marks_is_refused_with_its_cause(content, cause, tmp_path):
    (tmp_path / "marks.json").write_text(content)
    with pytest.raises(feint.FeintError, match=f"marks.json.*{cause}"):
        read_marks(tmp_path / "marks.json")


def test_added_words_are_not_counted_as_changed():
    def model(texts):
        return [[0.0, 1.0] if text == "one good film here" else [1.0, 0.0] for text in texts]

    def figures(rewrite):
        run = feint.attack(model, [("one good film here", "pos")], labels="neg,pos", attack=lambda text: rewrite)
        return run.original_words_changed, run.words_added, run.words_changed

    assert figures("one good film here. Sent from my phone") == (0, 4, 1)
    assert figures("one goodd film here")[:2] == (0.25, 0)


def test_a_run_that_fooled_nothing_is_good_news_only_if_it_had_a_fair_try():
    def steady(texts):
        return [[1.0, 2.0 * int(text[0])] for text in texts]

    rows = [("1 a good film", "pos"), ("0 a dull film", "neg")]
    assert "withstood the typo attack on 2 of the 2 examples" in headline(feint.attack(steady, rows, **ATTACK))
    assert "cannot tell" in headline(feint.attack(lambda texts: [[1.0, 0.0]] * len(texts), rows, **ATTACK))


def test_a_comparison_names_the_fixed_and_the_worsened_examples(tmp_path):
    def falls_for(word):
        return lambda texts: [[2.0 * (f"{word}!" in text or "dull" in text), 1.0] for text in texts]

    rows = [("fine", "pos"), ("nice", "pos"), ("dull", "neg")]
    options = {"data": rows, "labels": "neg,pos", "attack": lambda text: f"{text}!", "out": tmp_path}
    both = feint.compare(falls_for("fine"), falls_for("nice"), **options)
    frame = both.to_frame().set_index("original")
    assert frame["change"].to_dict() == {"fine": "fixed", "nice": "got worse", "dull": "same"}
    assert (both["fixed"], both["worsened"]) == ([frame["id"]["fine"]], [frame["id"]["nice"]])
    assert json.loads((tmp_path / "comparison.json").read_text()) == json.loads(json.dumps(both))
    assert "B fixed 1, and 1 got worse" in pickle.loads(pickle.dumps(both))._repr_html_()


def test_results_show_themselves_in_a_notebook_with_text_as_text():
    run = feint.attack(count_model, ROWS[:1], **ATTACK)
    scanned = feint.scan(count_model, ROWS[:1], labels="neg,pos", budget=300)
    for shown in (run, scanned, scanned.findings, scanned.findings[0]):
        assert "&lt;script&gt;" in shown._repr_html_()
        assert "<script" not in shown._repr_html_()
    assert list(run.to_frame()["status"]) == ["fooled"]
    assert list(scanned.to_frame()["rate"]) == [finding["rate"] for finding in scanned.summary["findings"]]
    assert list(scanned.findings[0].to_frame()["original"]) == [ROWS[0][0]]


def test_every_row_of_a_page_s_tables_has_a_cell_for_each_heading(tmp_path):
    rows = [{"text": text, "label": label, "shop": text[:3]} for text, label in review_rows()[:12]]
    options = {"labels": "neg,pos", "by": "shop"}
    feint.compare(count_model, count_model, data=rows, attack="aside,typo", out=tmp_path / "both", **options)
    feint.scan(count_model, rows, budget=300, out=tmp_path / "scan", **options)
    pages = "".join(path.read_text() for path in tmp_path.rglob("report.html"))
    tables = re.findall(r"(?s)<table.*?</table>", pages)
    assert len(tables) > 10
    for table in tables:
        assert len({len(re.findall("<t[hd][ >]", row)) for row in table.split("<tr>")[1:]}) == 1


def test_only_a_data_frame_needs_pandas(monkeypatch):
    run = feint.attack(count_model, ROWS[:1], **ATTACK)
    monkeypatch.setitem(sys.modules, "pandas", None)
    assert "robust accuracy" in run._repr_html_()
    with pytest.raises(feint.FeintError, match="needs pandas"):
        run.to_frame()


@pytest.mark.parametrize(
    "name", ["<img src=x>", "[a](b)", "*a* __b__", "`a` ``", "a|b|c", "@someone #1", "http://a.test", "$x$ &amp; \\"]
)
def test_a_name_stays_text_in_every_sentence_and_table_of_the_markdown(name):
    rows = [(text, name if label == "pos" else "neg") for text, label in ROWS]
    run = feint.attack(count_model, rows, labels=["neg", name], attack="typo", min_recall={name: 1})
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse((run.folder / "summary.md").read_text())
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in inline} == {"text", "code_inline", "strong_open", "strong_close"}
    assert not re.search(r"[@#$<]|://", "".join(child.content for child in inline if child.type == "text"))
    assert "".join(child.content for child in inline).count(name.replace("|", "∣")) >= 2
