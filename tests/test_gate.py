"""Gates, replay and exports."""

import csv
import json
from pathlib import Path

import pytest
from conftest import MODEL_FILE, count_model, review_rows

import feint
from feint.data.metrics import PairedTest
from feint.runs.gate import Drop, judge_drops

ROWS = review_rows()[:40]


def attack(model=count_model, rows=ROWS, **options):
    return feint.attack(model, rows, labels="neg,pos", **{"attack": "synonym", **options})


@pytest.mark.parametrize(
    ("options", "status"),
    [
        (["--min-robust-accuracy", 0.4], 0),
        (["--min-robust-accuracy", 0.9], 1),
        (["--min-recall", "neg=0.9"], 0),
        (["--min-recall", "neg=0.9", "--min-recall", "POS=0.5"], 1),
        (["--min-recall", "spam=0.9"], 2),
        (["--min-robust-accuracy", 40], 2),
    ],
)
def test_thresholds_set_the_exit_status(cli, reviews, options, status):
    Path("model.py").write_text(MODEL_FILE)
    found, out, _ = cli(
        "attack", "model.py:predict", reviews, "--labels", "neg,pos", "--attack", "synonym", "--json", *options
    )
    assert found == status
    assert status == 2 or json.loads(out)["gate"]["passed"] == (status == 0)


def test_a_reader_s_gate_is_on_f1(questions):
    gate = feint.attack(lambda question, context: "x", questions, attack="distractor", limit=3, min_f1=50).gate
    assert "robust F1 is 0, below 50" in gate["failures"]


def test_a_gate_can_be_added_to_a_finished_run(tmp_path):
    attack(out=tmp_path / "run")
    assert attack(out=tmp_path / "run", min_robust_accuracy=0.1).gate["passed"]


def test_a_threshold_needs_an_explicit_attack_and_a_comparison_does_not():
    with pytest.raises(feint.FeintError, match="explicit --attack"):
        attack(attack=None, min_robust_accuracy=0)
    assert feint.compare(count_model, count_model, data=ROWS[:12], labels="neg,pos", max_drop=0.1)["gate"]["passed"]


@pytest.mark.parametrize(
    ("model", "rows", "cause"),
    [
        (lambda texts: [1 / 0 if "tale" in t else count_model([t])[0] for t in texts], ROWS, "ended in an error"),
        (lambda texts: [0.9] * len(texts), ["a good film", "a bad film"], "to every text"),
    ],
)
@pytest.mark.parametrize("name", ["synonym", "natural", "typo"])
def test_a_broken_run_never_passes(model, rows, cause, name):
    gate = attack(model, rows, attack=name, min_robust_accuracy=0).gate
    assert not gate["passed"]
    assert cause in gate["failures"][0]


@pytest.mark.parametrize("name", ["synonym", "pwws"])
def test_an_attack_that_needs_english_passes_no_gate_on_other_rows(name):
    rows = [("Der Schauspieler überzeugt nicht", "neg")]
    gate = attack(count_model, rows, attack=name, min_robust_accuracy=0).gate
    assert not gate["passed"]
    assert "something to try on only 0%" in gate["failures"][0]


def test_a_gate_fails_when_the_labels_were_not_found():
    rows = [{"text": text, "verdict": label} for text, label in ROWS]
    (failure,) = attack(rows=rows, min_robust_accuracy=0).gate["failures"]
    assert "stood in for the labels" in failure
    rows = [{"question": "Who built the red bridge in Paris?", "context": "Ada built it.", "verdict": "Ada"}]
    gate = feint.attack(lambda question, context: context[:3], rows, attack="distractor", min_f1=0).gate
    assert "stood in for the labels" in " ".join(gate["failures"])


@pytest.mark.parametrize(
    "command",
    [
        "attack model.py:predict {} --min-robust-accuracy 0",
        "compare model.py:predict model.py:predict --data {} --max-drop 0.1",
    ],
)
def test_a_gate_does_not_trust_a_finished_run_of_code(cli, reviews, command):
    Path("model.py").write_text(MODEL_FILE)
    arguments = *command.format(reviews).split(), "--labels", "neg,pos", "--attack", "synonym", "--out", "run"
    assert cli(*arguments)[0] == 0
    status, _, errors = cli(*arguments)
    assert status == 0 and "starting again" in errors


def drop(rows, lost, gained, most=0.02):
    robust = Drop("robust accuracy", PairedTest((gained - lost) / rows, gained, lost, 1.0), rows, most)
    return judge_drops([robust], robust, [])


def test_a_drop_is_too_large_surely_small_or_inconclusive_with_the_rows_that_would_settle_it():
    verdicts = [drop(1000, *flips)["verdict"] for flips in ((100, 20), (40, 15), (10, 10), (30, 15))]
    assert verdicts == ["failed", "failed", "passed", "inconclusive"]
    unclear = drop(50, 2, 2)
    assert unclear["passed"]
    times = -(-2 * unclear["rows_needed"] // 50)
    assert drop(50 * times, 2 * times, 2 * times)["verdict"] == "passed"


def test_compare_fails_on_a_measured_drop_however_few_the_rows(cli):
    rows = ROWS[:20]
    worse = {text for text, _ in rows[:3]}
    attack(count_model, rows, attack="emoji", out="a")
    attack(
        lambda texts: [
            row[::-1] if text in worse else row for text, row in zip(texts, count_model(texts), strict=True)
        ],
        rows,
        attack="emoji",
        out="b",
    )
    status, out, _ = cli(
        "compare", "a", "b", "--max-drop", 0.02, "--max-clean-drop", 0.02, "--max-class-drop", 0.2, "--json"
    )
    assert (status, json.loads(out)["gate"]["verdict"]) == (1, "failed")
    status, out, _ = cli("compare", "a", "b", "--max-drop", 0.15, "--out", "both")
    assert status == 0
    assert "inconclusive" in out
    assert "inconclusive" in Path("both/summary.md").read_text()


def test_compare_refuses_runs_with_other_labels():
    relabelled = [(text, "pos") for text, _ in ROWS[:5]] + ROWS[5:]
    with pytest.raises(feint.FeintError, match="under different labels"):
        feint.compare(attack(), attack(rows=relabelled))


def test_replay_tries_the_saved_failures_alone(cli):
    report = attack(out="run")
    same, other = (
        feint.replay("run", model, labels="neg,pos") for model in (count_model, lambda texts: [0.9] * len(texts))
    )
    assert same.examples == same.fooled == report.fooled == other.summary["held"]
    assert "transfer figure" in same.warnings[0]
    Path("model.py").write_text(MODEL_FILE)
    assert cli("replay", "run", "model.py:predict", "--labels", "neg,pos", "--min-robust-accuracy", 0.5)[0] == 1


def test_failures_of_one_class_replay_on_a_model_that_returns_bare_labels():
    def model(texts):
        return ["pos" if "great" in text else "neg" for text in texts]

    report = feint.attack(model, [("a great film", "pos"), ("a film", "neg")], attack="typo", only_label="pos")
    assert feint.replay(report, model).fooled == 1


def test_a_reader_s_failures_replay_too():
    def first_word(question, context):
        return context.split()[0]

    rows = [{"question": "Who built the red bridge in Paris?", "context": "Ada built it.", "answer": "Ada"}]
    report = feint.attack(first_word, rows)
    assert feint.replay(report, first_word).fooled == report.fooled == 1
    assert feint.replay(report, lambda question, context: "Ada").fooled == 0


def test_replay_lets_a_reader_abstain_where_the_run_did(monkeypatch):
    allowed = []
    monkeypatch.setattr("feint.models.protocols.Reader.abstaining", lambda self, value: allowed.append(value) or self)
    rows = [{"question": "Who built the red bridge in Paris?", "context": "Ada built it.", "answer": "Ada"}]

    def first_word(question, context):
        return context.split()[0]

    feint.replay(feint.attack(first_word, rows, abstain=True), first_word)
    assert allowed == [True, True]


def test_text_stays_text_in_markdown_and_csv():
    text = "=SUM(A1) | good `x` <img src=x> @someone\n# film"
    folder = (report := attack(rows=[(text, "pos")])).folder
    (row,) = csv.DictReader((folder / "results.csv").open(encoding="utf-8-sig", newline=""))
    assert (row["original"], row["status"], report.fooled) == ("'" + text, "fooled", 1)
    assert "| `` =SUM(A1) ∣ good `x` <img src=x> @someone # film `` |" in (folder / "summary.md").read_text()


def test_a_minimum_is_refused_where_b_is_a_finished_run_that_it_would_not_judge(tmp_path):
    attack(out=tmp_path / "run")
    job = {"data": ROWS, "labels": "neg,pos", "attack": "synonym", "min_robust_accuracy": 0.99}
    with pytest.raises(feint.FeintError, match="--min-robust-accuracy does not apply to a B that is a finished run"):
        feint.compare(count_model, tmp_path / "run", **job)
    assert not feint.compare(tmp_path / "run", count_model, **job)["gate"]["passed"]


@pytest.fixture
def marks(tmp_path):
    """A file that marks every failure of `attack()`."""
    pairs = [{key: one[key] for key in ("original", "attacked")} for one in attack().results() if one["attacked"]]
    (path := tmp_path / "marks.json").write_text(json.dumps({"invalid": pairs}))
    return path


def test_a_comparison_judges_a_minimum_under_its_marks(marks):
    job = {"data": ROWS, "labels": "neg,pos", "attack": "synonym", "min_robust_accuracy": 0.9}
    assert not feint.compare(count_model, count_model, **job)["gate"]["passed"]
    assert feint.compare(count_model, count_model, marks=marks, **job)["gate"]["passed"]


def test_marks_in_one_run_alone_are_no_gain_of_its_model(marks):
    both = feint.compare(attack(), attack(marks=marks))
    assert (both["a"]["robust_accuracy"], both["robust"]["change"], both["fixed"]) == (1, 0, [])


def test_runs_with_other_targets_are_not_compared():
    rows = [("one", "a"), ("two", "b"), ("three", "c")]
    job = {"labels": "a,b,c", "attack": str.upper, "only_label": "a"}
    runs = [feint.attack(lambda texts: ["a"] * len(texts), rows, target=target, **job) for target in "bc"]
    with pytest.raises(feint.FeintError, match="target: was b, now c"):
        feint.compare(*runs)


@pytest.mark.parametrize("limit", [{"min_f1": 50}, {"min_recall": "spam=0.9"}, {"min_recall": {}}])
@pytest.mark.parametrize("dry_run", [False, True])
def test_a_limit_that_can_judge_nothing_is_refused_in_a_dry_run_too(limit, dry_run):
    with pytest.raises(feint.FeintError, match="--min-"):
        attack(dry_run=dry_run, **limit)


def test_two_scans_are_not_compared_by_group():
    rows = [{"text": text, "label": label, "opener": text.split()[0]} for text, label in ROWS]
    scan = feint.scan(count_model, rows, labels="neg,pos", kinds="emoji", by="opener")
    with pytest.raises(feint.FeintError, match="--by does not apply to two scans"):
        feint.compare(scan, scan, by="opener")


def test_a_replay_warns_of_a_run_that_is_unfinished(tmp_path):
    attack(out=tmp_path)
    (tmp_path / "summary.json").unlink()
    assert "is unfinished" in feint.replay(tmp_path, count_model, labels="neg,pos").warnings[1]


def test_a_comparison_writes_over_no_file_of_the_user_s_that_has_its_name(tmp_path):
    run = attack()
    for _ in range(2):
        feint.compare(run, run, out=tmp_path)
    (tmp_path / "comparison.json").write_text('{"mine": 1}')
    with pytest.raises(feint.FeintError, match="already holds other files"):
        feint.compare(run, run, out=tmp_path)


def test_a_fix_writes_over_no_page_of_the_user_s(tmp_path):
    (tmp_path / "index.html").write_text("<title>Mine</title>")
    with pytest.raises(feint.FeintError, match=r"index\.html: is no page of Feint's"):
        feint.fix(count_model, ROWS, labels="neg,pos", out=tmp_path / "index")
    assert not (tmp_path / "index").exists()
