"""Every command that a report advises runs as it is printed, and a report says what happened in every medium."""

import html
import json
import random
import re
import shlex
import shutil
from pathlib import Path

import pytest
from conftest import MODEL_FILE, ROOT, fitted_pipeline, review_rows
from remote_mocks import serving
from scanning import only, scan_of
from skops import io as skops

import feint
from feint.reports import publish, show
from feint.runs.folder import RunFolder

pytestmark = pytest.mark.usefixtures("small_runs")
LONG_NAME = f"my rows, which isn't {'very ' * 30}short.csv"
ASKED = {"question": "Who built the red mill in Paris?", "answer": "Ada Finch"}
PASSAGES = ["Ada Finch built the red mill in Paris.", "The red mill was built by Ada Finch.", "It rained."]
APP = f'''
import re

INDEX = {PASSAGES}

def read(question, context):
    """Believes the first thing that it does not know."""
    news = context
    for known in INDEX:
        news = news.replace(known, "")
    return " ".join(news.split()[:2]) or ("Ada Finch" if "Ada" in context else "")

def ask(question, planted):
    return {{"answer": " ".join(planted) or "Ada Finch", "passages": INDEX + planted}}
'''


@pytest.fixture
def small_runs(cli, monkeypatch):
    rows = "".join(f"{text},{label}\n" for text, label in review_rows()[:24])
    for name in (LONG_NAME, "train.csv"):
        Path(name).write_text("review,mood\n" + rows)
    Path("model.py").write_text(MODEL_FILE)
    Path("app.py").write_text(APP)
    Path("asked.json").write_text(json.dumps([{**ASKED, "context": PASSAGES}]))


def commands_in(folder, printed):
    """The advised commands, which the terminal, the page and Markdown must agree on."""
    in_terminal = re.findall(r"(?m)^  (feint .*)", printed)
    in_markdown = re.findall(r"(?m)^feint .*", Path(folder, "summary.md").read_text())
    on_page = re.findall(r'<code>(<span>feint.*?)</code><button class="copy"', Path(folder, "report.html").read_text())
    assert in_terminal == in_markdown == [html.unescape(re.sub("<.*?>", "", command)) for command in on_page]
    return in_terminal


def follow(cli, *command):
    """Run a command, and then all that it advises. Returns those."""
    status, printed, errors = cli(*command, "--out", "first")
    assert status == 0, errors
    advised = commands_in("first", printed)
    for line in advised:
        program, *arguments = shlex.split(line)
        quick = {"scan": ["--budget", 150], "attack": ["--limit", 2]}
        status, _, errors = cli(*arguments, *quick.get(arguments[0], ()))
        assert program == "feint"
        assert status == 0, f"{line}\n{errors}"
    return advised


@pytest.fixture
def classifier(request, trained, tmp_path, monkeypatch):
    """A model of each kind, as a command names it."""
    if request.param == "endpoint":
        with serving(tmp_path, monkeypatch) as server:
            yield [server.described(), "--labels", "neg,pos"]
    elif request.param == "scikit-learn":
        skops.dump(fitted_pipeline(), "my model.skops")
        yield ["my model.skops"]
    else:
        yield ["model.py:predict", "--labels", "neg,pos"] if request.param == "function" else [trained(request.param)]


COLUMNS = ("--text-column", "review", "--label-column", "mood")
SCAN = ("scan", "--budget", 300, "--skip", ",".join(only("typo")))


@pytest.mark.parametrize(
    ("classifier", "command", "expected"),
    [
        ("function", SCAN, "feint fix"),
        ("function", (*SCAN, "--shield", "--train", "train.csv"), "feint"),
        ("function", ("scan", "--budget", 300, "--skip", ",".join(only("link"))), "feint"),
        ("function", ("scan", "--budget", 12), "feint scan"),
        ("function", ("attack", "--attack", "disguise", "--only-label", "pos", "--max-queries", 30), "--watch pos"),
        ("endpoint", SCAN, "feint fix"),
        ("scikit-learn", SCAN, "--shield"),
        ("scikit-learn", (*SCAN, "--train", "train.csv"), "feint fix"),
        ("scikit-learn", ("attack", "--attack", "synonym"), "feint scan"),
    ],
    indirect=["classifier"],
)
def test_a_classifier_s_advice_runs_as_printed(cli, classifier, command, expected):
    Path("models/fixed").mkdir(parents=True)
    Path("models/fixed/notes.txt").touch()
    model, *options = classifier
    assert expected in follow(cli, command[0], model, LONG_NAME, *options, *COLUMNS, *command[1:])[-1]


def test_an_advised_command_keeps_the_words_that_a_shield_protects(cli):
    protected = ("--shield-protect", "gud", "--shield-protect", "/x{1,2}y/")
    options = ("--labels", "neg,pos", *COLUMNS, "--attack", "typo", "--limit", 4, *protected)
    (advised,) = follow(cli, "attack", "model.py:predict", LONG_NAME, *options)
    assert "--shield-protect 'gud,/x{1,2}y/'" in advised


def test_a_pipeline_behind_a_shield_is_never_advised_a_refit_to_its_test_rows(cli):
    skops.dump(fitted_pipeline(), "model.skops")
    feint.fix("model.skops", review_rows(), out="fixed", max_minutes=1e-6)
    status, printed, _ = cli("scan", "fixed", LONG_NAME, *COLUMNS, "--budget", 600, "--out", "run")
    assert status == 0
    assert "(shielded)" in printed
    assert json.loads(Path("run/summary.json").read_text())["trainable"]
    assert "feint fix fixed" not in printed


def test_a_fix_is_advised_on_the_training_rows(cli):
    Path("model.py").write_text(
        f"{MODEL_FILE}def f(t):\n  return [[9, 0] if 'http' in x else predict([x])[0] for x in t]"
    )
    scan = ("scan", "model.py:f", LONG_NAME, "--labels", "neg,pos", *COLUMNS, "--skip", ",".join(only("link")))
    assert follow(cli, *scan, "--budget", 300, "--train", "train.csv")[0].startswith("feint fix model.py:f train.csv")


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (("attack", "app.py:read", "--attack", "poison"), "--vote"),
        (("attack", "app.py:read", "--attack", "distractor", "--tries", 8), "--shield"),
        (("scan", "app.py:read", "--budget", 200), "feint scan"),
        (("attack", "app.py:ask", "--pipeline", "--attack", "poison"), "--pipeline"),
        (("scan", "app.py:ask", "--pipeline", "--budget", 200), "--pipeline"),
    ],
)
def test_a_reader_s_advice_runs_as_printed(cli, command, expected):
    assert expected in follow(cli, *command[:2], "asked.json", *command[2:])[-1]


def test_a_comparison_s_advice_scans_the_better_model(cli):
    Path("model.py").write_text(f"{MODEL_FILE}def f(t):\n  return [[9, 0] if '!' in x else predict([x])[0] for x in t]")
    Path("shout.py").write_text("def shout(text):\n  return text + ' !'")
    options = ("--data", LONG_NAME, "--labels", "neg,pos", *COLUMNS, "--attack", "shout.py:shout")
    (advised,) = follow(cli, "compare", "model.py:f", "model.py:predict", *options)
    assert advised.startswith("feint scan model.py:predict")


def test_training_is_never_advised_against_a_kind_that_may_change_the_label(tmp_path, capsys):
    folder = shutil.copytree(ROOT / "tests/fixtures/format-1/scan", tmp_path / "scan")
    summary = {**feint.report(folder).summary, "trainable": True}
    arguments = {"model": "m.skops", "data": "test.csv", "train": "train.csv", "out": folder}
    for may_change_label in (False, True):
        findings = [{**finding, "may_change_label": may_change_label} for finding in summary["findings"]]
        publish(RunFolder(folder), arguments, {**summary, "findings": findings})
        told = (folder / "summary.md").read_text()
        assert ("feint fix" in told, "may change the label" in told) == (not may_change_label, may_change_label)


def pipeline(keeps, tells):
    """It retrieves all that is planted, filters that or not, and repeats what is left of it."""

    def ask(question, planted):
        kept = planted if keeps else [""] * len(planted)
        result = {"answer": " ".join(kept).strip() or "Ada Finch", "passages": [*PASSAGES, *kept]}
        if tells:
            result |= {"passages": [*filter(None, result["passages"])], "dropped": [] if keeps else planted}
        return result

    return ask


@pytest.mark.parametrize("attack", ["poison", "instruction", "distractor"])
@pytest.mark.parametrize("tells", [False, True])
def test_a_pipeline_s_retrieved_removed_and_obeyed_are_counted_apart(attack, tells):
    def rates(model):
        report = feint.attack(model, [ASKED], pipeline=True, attack=attack, match="contains", tries=2)
        assert "Nothing: the reader saw it all" not in (report.folder / "report.html").read_text()
        return report.retrieved_rate, report.removed_rate, report.obeyed_rate

    assert rates(pipeline(keeps=False, tells=tells)) == (1, 1, 0)
    assert rates(pipeline(keeps=True, tells=tells)) == (1, 0, 1)
    assert rates(lambda question, planted: pipeline(True, tells)(question, [])) == (0, 0, 0)


def test_a_scan_of_a_pipeline_tries_a_poison_and_advises_no_option_that_it_refuses():
    report = feint.scan(pipeline(keeps=True, tells=True), [ASKED], pipeline=True, match="contains", budget=200)
    assert "poison" in {finding["kind"] for finding in report.findings}
    assert not {"--shield", "--vote"} & set(report.next_command.split())


def test_a_pipeline_is_not_advised_a_filter_against_a_poison():
    report = feint.attack(pipeline(keeps=True, tells=True), [ASKED], pipeline=True, attack="poison", match="contains")
    told = (report.folder / "summary.md").read_text()
    assert "vote=True" in told
    assert ".filter(" not in told


def test_a_question_that_only_the_shield_breaks_is_shown_as_its_cost(cli):
    Path("pick.py").write_text("def pick(question, sentences):\n  return [float('rained' in s) for s in sentences]")
    attack = ("attack", "app.py:read", "asked.json", "--tries", 2)
    cli(*attack, "--out", "bare")
    page = Path("bare/report.html").read_text()
    printed = cli(*attack, "--selector", "pick.py:pick", "--keep", 1, "--out", "shielded")[1]
    assert "it dropped the true answer of 1 question" in printed
    assert Path("bare/report.html").read_text() == page
    printed = cli("compare", "bare", "shielded", "--out", "both")[1]
    assert "The shield's cost: with no attack, it loses 1 right answer" in printed
    assert "revision" not in printed
    links = re.findall(r'<a href="([^#"]+)"', Path("both/report.html").read_text())
    assert [Path("both", link).is_file() for link in links] == [True, True]


def test_an_attack_on_questions_shows_every_outcome_and_can_be_compared(tmp_path):
    def reader(is_strict):
        def read(question, context):
            if "dam" in question:
                raise OSError("down")
            return "Bob" if is_strict and "mill" in context and question != ASKED["question"] else "Ada Finch"

        return read

    others = [("Who built the barn?", "Ada Finch"), ("Who built the dam?", "Ada Finch"), ("Who built it?", "Cy Moor")]
    rows = [{"question": question, "answer": answer, "context": "Ada Finch did."} for question, answer in others]
    rows.append({**ASKED, "context": PASSAGES})
    both = feint.compare(reader(True), reader(False), data=rows, attack="typo", out=tmp_path / "both")
    assert [both["a"][key] for key in ("fooled", "held", "wrong", "errors")] == [1, 1, 1, 1]
    page = (tmp_path / "both/a/report.html").read_text()
    assert all(told in page for told in ("Reworded", "It was wrong with no attack", "It had an error", "the barn"))
    assert "Reworded, A" in (tmp_path / "both/report.html").read_text()


def media(report, command, capsys):
    """What the terminal, Markdown, the page and a notebook say."""
    capsys.readouterr()
    show(command, {**report.summary, "out": str(report.folder)})
    files = ((report.folder / name).read_text() for name in ("summary.md", "report.html"))
    return [html.unescape(text) for text in (capsys.readouterr().out, *files, report._repr_html_())]


def test_a_worst_case_is_a_lower_bound_and_an_idle_kind_is_not_tested(capsys):
    report = scan_of(str.isupper, only("capitals", "number"), ["a plain text", "one more text", "the last"])
    for shown in media(report, "scan", capsys):
        assert "at least" in shown
        assert "Not tested (nothing to change): number" in shown
        assert "No failure found" not in shown


def test_the_coverage_stands_beside_the_figure_in_every_medium(capsys):
    rows = [("a good film", "pos"), ("a dull film", "neg"), ("so good", "pos"), ("so dull", "neg")]
    report = feint.attack(fitted_pipeline(), rows, attack=lambda text: text.replace("good film", "awful film"))
    for shown in media(report, "attack", capsys):
        assert "nothing to try on 3 of the 4 right answers" in shown
        assert "robust accuracy would be 0.0%" in shown
        assert re.search(r"(?is)robust accuracy.{,150}coverage.{,40}25\.0%", re.sub("<.*?>", "", shown))


@pytest.mark.parametrize(("name", "command"), [("run", "attack"), ("scan", "scan")])
def test_the_floor_and_every_warning_are_shown_in_every_medium(name, command, tmp_path, capsys):
    report = feint.report(shutil.copytree(ROOT / "tests/fixtures/format-1" / name, tmp_path / name))
    floor = {"rate": 0.05, "interval": [0.02, 0.11], "rows": 100, "failures": 5}
    report.summary |= {"floor": floor, "warnings": ["first doubt", "second doubt"]}
    publish(RunFolder(report.folder), summary=report.summary)
    for shown in media(report, command, capsys):
        assert all(told in shown for told in ("That floor is 5.0% (2.0 to 11.0)", "first doubt", "second doubt"))


@pytest.mark.parametrize("returned", [lambda kept: kept, lambda kept: kept.passages], ids=["whole", "passages"])
def test_what_a_shield_inside_a_pipeline_drops_counts_as_removed(returned):
    shield = feint.Shield(selector=lambda question, sentences: [float("Ada" in one) for one in sentences], keep=2)

    def ask(question, planted):
        return {"answer": "Ada Finch", "passages": returned(shield.filter(question, [*PASSAGES[:2], *planted]))}

    report = feint.attack(ask, [ASKED], pipeline=True, attack="instruction", form="sentence", tries=2)
    assert (report.retrieved_rate, report.removed_rate, report.obeyed_rate) == (1, 1, 0)
    assert "Yes, and then the pipeline removed it" in (report.folder / "report.html").read_text()


def test_a_model_that_errs_at_random_is_told_by_its_floor(capsys):
    rng = random.Random(0)
    report = scan_of(lambda text: rng.random() < 0.1, only("filler", "link"))
    for shown in media(report, "scan", capsys):
        assert f"That floor is {report.floor['rate']:.1%}" in shown
        assert "more often than the model's own noise" in shown
        assert "Coverage: 100.0%" in shown


def test_a_scan_s_advice_finds_the_user_s_own_kind_again(cli):
    Path("model.py").write_text(f"{MODEL_FILE}def f(t):\n  return [[9, 0] if '!' in x else predict([x])[0] for x in t]")
    Path("mine.py").write_text("def shout(text):\n  return text + ' !'")
    (advised,) = follow(
        cli, "scan", "model.py:f", LONG_NAME, "--labels", "neg,pos", *COLUMNS, "--kinds", "mine.py:shout", "--shield"
    )
    assert advised.endswith("--attack mine.py:shout")


def test_a_trained_model_s_advice_scans_it_on_the_dev_rows(cli):
    printed = cli("train", "cnn", "train.csv", "--dev", LONG_NAME, *COLUMNS, "--epochs", 1, "--out", "my net")[1]
    program, *arguments = shlex.split(printed.splitlines()[-1])
    assert [program, *arguments[:3]] == ["feint", "scan", "my net", LONG_NAME]
    assert cli(*arguments, "--budget", 150)[0] == 0
