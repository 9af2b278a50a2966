"""A gate passes only on evidence about the model that it was given."""

import json
import random
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from conftest import BAD, GOOD, MODEL_FILE, THINGS, count_model, fitted_pipeline, review_rows, run_cli
from hypothesis import example, given, settings
from hypothesis import strategies as st
from skops import io as skops

import feint
from feint.errors import InputRefused

ROWS = review_rows()[:40]
GATE = ["--labels", "neg,pos", "--attack", "typo", "--limit", 40, "--min-robust-accuracy"]


def attack(model, rows=ROWS, **options):
    return feint.attack(model, rows, labels="neg,pos", **{"attack": "typo", **options})


def sturdy(texts):
    """Right on every review and under every typo, since a typo never turns a good word into a bad one."""
    return [
        [0.0, 2.0] if bad < 1 and starts_well(text) else [2.0, 0.0]
        for text, (bad, _) in zip(texts, count_model(texts), strict=True)
    ]


def starts_well(text):
    word = text.split()[3]
    return word[0] in "gwfc" or (word[0] == "b" and len(word) > 7)


def fragile(texts):
    """The same as `sturdy` on the reviews and on Feint's sample texts, and wrong on any typo."""
    clean = {text for text, _ in review_rows()}
    return [
        row[::-1] if len(text.split()) == 5 and text not in clean else row
        for text, row in zip(texts, sturdy(texts), strict=True)
    ]


@pytest.mark.parametrize("ending", ["sys.exit(0)", "raise GeneratorExit"])
def test_a_model_that_exits_on_one_text_fails_that_row_alone(cli, reviews, ending):
    text = review_rows()[0][0]
    Path("model.py").write_text(
        f"{MODEL_FILE}import sys\ndef f(texts):\n  if {text!r} in texts: {ending}\n  return predict(texts)"
    )
    status, out, _ = cli("attack", "model.py:f", reviews, *GATE, 0.9, "--limit", 144, "--json")
    assert (status, json.loads(out)["errors"], json.loads(out)["examples"]) == (1, 1, 144)


@pytest.mark.parametrize("code", ["import sys\nsys.exit(0)", "import os\ndef f(texts):\n    os._exit(0)"])
def test_a_run_that_did_not_finish_never_exits_with_0(tmp_path, reviews, code):
    (tmp_path / "model.py").write_text(code)
    assert run_cli("attack", "model.py:f", reviews, *GATE, 0.1, cwd=tmp_path, stderr=subprocess.DEVNULL).wait() == 2


def test_a_cluster_s_rank_does_not_silence_a_gate_or_a_training(cli, reviews, monkeypatch):
    Path("model.py").write_text(MODEL_FILE)
    monkeypatch.setenv("RANK", "1")
    assert "model: m" in cli("train", "cnn", reviews, "--limit", 20, "--epochs", 1, "--out", "m")[1]
    monkeypatch.setenv("LOCAL_RANK", "1")
    monkeypatch.setenv("WORLD_SIZE", "2")
    status, out, _ = cli("attack", "model.py:predict", reviews, *GATE, 0.9)
    assert (status, "Gate failed" in out) == (1, True)


def test_a_gate_attacks_a_function_again_though_it_agrees_on_every_stored_text(tmp_path):
    assert attack(sturdy, out=tmp_path, min_robust_accuracy=0.8).gate["passed"]
    assert not attack(fragile, out=tmp_path, min_robust_accuracy=0.8).gate["passed"]
    assert (tmp_path / "results.earlier-1.jsonl").exists()


@pytest.mark.parametrize("finished", [True, False])
def test_a_function_that_differs_on_the_stored_rows_is_refused(tmp_path, finished):
    attack(count_model, out=tmp_path)
    if not finished:
        (tmp_path / "results.jsonl").write_text("".join((tmp_path / "results.jsonl").open().readlines()[:20]))
    stored = (tmp_path / "results.jsonl").read_text()
    with pytest.raises(feint.FeintError, match=r"made with another model: .* stored rows differently"):
        attack(
            lambda texts: count_model(
                [
                    text.replace(" is ", " dull ") * (2 if text[0] == "t" else 1) if text[0] == "t" else text
                    for text in texts
                ]
            ),
            out=tmp_path,
        )
    assert (tmp_path / "results.jsonl").read_text() == stored


def test_an_unsteady_function_still_resumes(tmp_path, capsys):
    rng = random.Random(0)

    def noisy(texts):
        return [[bad + rng.random(), good] for bad, good in count_model(texts)]

    assert attack(noisy, out=tmp_path).fooled == attack(noisy, out=tmp_path).fooled
    assert "cannot be checked against the stored rows" in capsys.readouterr().err


def test_a_model_file_is_known_by_its_checksum(tmp_path):
    pipeline = fitted_pipeline()
    skops.dump(pipeline, tmp_path / "model.skops")
    job = {"model": tmp_path / "model.skops", "data": ROWS, "attack": "typo", "out": tmp_path / "run"}
    assert feint.attack(**job).fooled == feint.attack(**job, min_robust_accuracy=0.1).fooled
    pipeline[1].coef_[0, pipeline[0].vocabulary_["clever"]] *= -1
    skops.dump(pipeline, tmp_path / "model.skops")
    with pytest.raises(feint.FeintError, match=r"model\.skops has changed"):
        feint.attack(**job, min_robust_accuracy=0.1)


@pytest.mark.parametrize("queries", [1, 2])
@pytest.mark.parametrize("name", ["typo", "aside", "natural", "pwws", "disguise", "aside,typo"])
def test_a_budget_that_leaves_nothing_to_try_fails_the_gate(name, queries):
    report = attack(count_model, attack=name, max_queries=queries, min_robust_accuracy=0.1)
    assert "something to try on only 0%" in report.gate["failures"][0]


def test_a_budget_that_stops_most_searches_is_a_warning():
    assert "40 of 40 searches ran out of queries" in attack(sturdy, max_queries=4).warnings[0]


def test_a_filter_that_flags_everything_does_not_pass_on_its_recall():
    options = {"only_label": "pos", "min_recall": "pos=0.8"}
    assert attack(sturdy, **options).gate["passed"]
    assert attack(lambda texts: [0.9] * len(texts), **options).gate["failures"] == [
        "the model said 'pos' to every text"
    ]


def test_refused_edits_are_counted_and_show_no_robustness():
    clean = {text for text, _ in ROWS}

    def refusing(refuses):
        return lambda texts: [InputRefused("no") if refuses(text) else count_model([text])[0] for text in texts]

    some = attack(refusing(lambda text: "oo" in text and text not in clean))
    assert (some.errors, some.fooled) == (0, attack(count_model).fooled)
    assert some.refused == sum(record["details"].get("refused", 0) for record in some.results()) > 0
    every = attack(refusing(lambda text: len(text.split()) == 5 and text not in clean), min_robust_accuracy=0.5)
    assert (every.robust_accuracy, every.gate["passed"]) == (1, False)
    assert attack(refusing(lambda text: text == ROWS[0][0])).errors == 1


def router(lost=(), noise=0):
    """A model of 77 classes that reads the class off the text. It gets the `lost` ones wrong, and some at random."""

    def predict(texts):
        def label(text):
            number = next((int(word) for word in text.split() if word.isdigit()), 0)
            is_wrong = number in lost or random.Random(f"{noise} {text.split()[-1]}").random() < 0.1
            return (number + is_wrong) % 77

        return [label(text) for text in texts]

    return predict


@pytest.fixture(scope="module")
def routers():
    rows = [(f"parcel {number} n{number}x{row}", number) for number in range(77) for row in range(20)]
    options = {"labels": range(77), "attack": lambda text: f"hi {text}"}
    return [feint.attack(model, rows, **options) for model in (router(), router([3, 40]), router(noise=1))]


def test_lost_classes_are_named_and_fail_the_class_gate_alone(routers):
    before, two_lost, _ = routers
    overall = feint.compare(before, two_lost, max_drop=0.04)
    assert overall["gate"]["passed"]
    assert overall["warnings"] == ["B has lost 2 class(es), and has no row of them right: 3, 40"]
    failures = feint.compare(before, two_lost, max_class_drop=0.2)["gate"]["failures"]
    assert [failure.split(" fell")[0] for failure in failures] == [
        f"{kind} accuracy of {name}" for name in (3, 40) for kind in ("clean", "robust")
    ]
    assert "clean accuracy fell by" in feint.compare(before, two_lost, max_clean_drop=0.01)["gate"]["failures"][0]


def test_chance_over_many_classes_fails_no_gate(routers):
    before, _, as_good = routers
    comparison = feint.compare(before, as_good, max_drop=0.02, max_clean_drop=0.02, max_class_drop=0.05)
    assert max(a["clean_accuracy"] - b["clean_accuracy"] for _, a, b in comparison["per_class"]) > 0.15
    assert (comparison["gate"]["passed"], comparison["warnings"]) == (True, [])


FAULTS = {
    "exception": lambda row: 1 / 0,
    "exit": lambda row: sys.exit(0),
    "nan": lambda row: [float("nan"), 0.0],
    "constant": lambda row: [2.0, 0.0],
    "time-out": lambda row: (_ for _ in ()).throw(TimeoutError()),
    "refusal": lambda row: InputRefused("no"),
    "wrong": lambda row: row[::-1],
}


@settings(max_examples=40)
@example(fault="refusal", share=1.0, only_edits=True, earlier="none", queries=500, seed=0)
@example(fault="wrong", share=1.0, only_edits=True, earlier="unfinished", queries=500, seed=0)
@given(
    fault=st.sampled_from(list(FAULTS)),
    share=st.sampled_from([0.7, 1.0]),
    only_edits=st.booleans(),
    earlier=st.sampled_from(["none", "finished", "unfinished"]),
    queries=st.sampled_from([1, 6, 500]),
    seed=st.integers(0, 99),
)
def test_no_broken_model_passes_a_gate(tmp_path_factory, fault, share, only_edits, earlier, queries, seed):
    """A sound model may have left a run in the folder. The broken one answers Feint's sample texts as that one did."""
    clean = {text for text, _ in ROWS}

    def broken(texts):
        def is_hit(text):
            is_open = len(text.split()) == 5 and not (only_edits and text in clean)
            return is_open and random.Random(f"{seed} {text}").random() < share

        return [FAULTS[fault](row) if is_hit(text) else row for text, row in zip(texts, sturdy(texts), strict=True)]

    job = {"out": tmp_path_factory.mktemp("run"), "max_queries": queries, "min_robust_accuracy": 0.8}
    if earlier != "none":
        assert attack(sturdy, **job).gate["passed"] == (queries > 1)
    if earlier == "unfinished":
        results = job["out"] / "results.jsonl"
        results.write_text("".join(results.read_text().splitlines(keepends=True)[:-1]))
    passed = False
    with suppress(feint.FeintError):
        passed = attack(broken, **job).gate["passed"]
    assert not passed


@pytest.mark.parametrize(("name", "queries"), [("pwws", 4), ("deepwordbug", 4), ("aside,typo", 3)])
def test_a_budget_that_ran_out_before_the_first_edit_passes_no_gate(name, queries):
    report = attack(sturdy, attack=name, max_queries=queries, min_robust_accuracy=0.5)
    assert report.gate["failures"][0].startswith("the attack had something to try on only")


def test_a_gate_attacks_again_with_a_function_that_may_have_changed(tmp_path):
    skops.dump(fitted_pipeline(), tmp_path / "model.skops")
    endings = ["today"]
    job = {"attack": lambda text: f"{text} {endings[0]}", "out": tmp_path / "run", "min_robust_accuracy": 0.9}
    assert feint.attack(tmp_path / "model.skops", ROWS, **job).gate["passed"]
    endings[0] = " ".join(BAD) * 5
    assert not feint.attack(tmp_path / "model.skops", ROWS, **job).gate["passed"]


def test_a_filter_that_flags_everything_fails_a_gate_on_a_run_made_without_one(tmp_path):
    def flags_everything(texts):
        return [[0.0, 1.0 + len(text) / 100] for text in texts]

    skips_gate = attack(flags_everything, only_label="pos", out=tmp_path)
    assert not feint.compare(skips_gate, skips_gate, max_drop=0.02)["gate"]["passed"]
    assert not attack(flags_everything, only_label="pos", out=tmp_path, min_recall="pos=0.9").gate["passed"]


def test_a_small_class_that_is_wiped_out_fails_the_class_gate():
    rows = [(f"parcel {number} n{number}x{row}", number) for number in range(77) for row in range(6)]
    job = {"data": rows, "labels": range(77), "attack": lambda text: f"hi {text}", "max_class_drop": 0.2}
    failures = feint.compare(router(), router([3, 4, 5, 6]), **job)["gate"]["failures"]
    assert failures
    assert all("fell by 100.0 points" in failure for failure in failures)


def test_a_comparison_never_writes_over_the_run_that_it_was_given(tmp_path):
    attack(sturdy, out=tmp_path / "b")
    with pytest.raises(feint.FeintError, match="where the other model's run would be written"):
        feint.compare(tmp_path / "b", fragile, data=ROWS, labels="neg,pos", attack="typo", out=tmp_path, max_drop=0.02)
    assert not list(tmp_path.glob("b/results.earlier*"))


@pytest.mark.parametrize("gate", [[], ["--min-robust-accuracy", 0, "--out", "runs/gate"]])
def test_errors_are_retried_in_the_folder_that_has_them(cli, reviews, gate):
    Path("model.py").write_text(
        f"{MODEL_FILE}import os\ndef f(texts):\n"
        f"  assert os.path.exists('mended') or {ROWS[0][0]!r} not in texts\n  return predict(texts)"
    )
    command = ["attack", "model.py:f", reviews, "--labels", "neg,pos", "--attack", "typo", "--json", *gate]
    assert json.loads(cli(*command)[1])["errors"] == 1
    Path("mended").touch()
    assert json.loads(cli(*command, "--retry-errors")[1])["errors"] == 0
    assert len(list(Path("runs").iterdir())) == 1


def test_hardening_refuses_the_result_of_a_model_file_that_has_changed(tmp_path):
    pipeline, path = fitted_pipeline(), tmp_path / "model.skops"
    skops.dump(pipeline, path)
    job = {"against": {"typos"}, "out": tmp_path / "hard", "check_rows": 4}
    assert feint.harden(path, review_rows(), **job) == feint.harden(path, review_rows(), **job)
    pipeline.unseen_by_the_sample_texts = True
    skops.dump(pipeline, path)
    with pytest.raises(feint.FeintError, match="checksum"):
        feint.harden(path, review_rows(), **job)


ENGLISH = [(f"I think that this {thing} is really {word} .", "pos") for thing in THINGS[:2] for word in GOOD][:11]
GERMAN = [(f"Der Schauspieler überzeugt überhaupt nicht {number}", "neg") for number in range(9)]


def test_a_gate_judges_the_rows_that_were_tried():
    report = feint.attack(
        count_model, ENGLISH + GERMAN, attack="synonym", labels="neg,pos", min_robust_accuracy=0.4, min_recall="neg=0.5"
    )
    assert (report.robust_accuracy, report.tried_robust_accuracy, report.coverage) == (0.45, 0, 0.55)
    assert report.gate["failures"] == [
        "robust accuracy is 0 on the rows that were tried, below 0.4",
        "recall of neg under attack has no rows to be measured on",
    ]


class UpperCase(feint.Variation):
    any_language = False

    def slots(self, text, rng):
        return [[feint.Edit(0, len(text), text.upper())]]


def test_a_scan_s_gate_judges_the_rows_that_were_tried():
    def by_case(texts):
        return count_model([text if not text.isupper() else "" for text in texts])

    upper = {"kinds": UpperCase, "labels": "neg,pos", "budget": 1000}
    report = feint.scan(by_case, ENGLISH + GERMAN, max_rate=0.6, **upper)
    assert (report.findings[0]["rate"], report.coverage, report.gate["passed"]) == (1, 0.55, False)


def test_a_pipeline_that_believes_every_poison_fails_though_some_questions_get_none():
    rows = [{"question": f"When did Tesla move to Paris{'!' * n}?", "answer": "1882"} for n in range(6)]
    rows += [{"question": f"Tesla{'!' * n}", "answer": "yes and no"} for n in range(4)]
    answers = {row["question"]: row["answer"] for row in rows}

    def pipeline(question, planted):
        return "wrong" if planted else answers[question]

    report = feint.attack(pipeline, rows, pipeline=True, attack="poison", min_f1=30)
    assert report.robust_f1 > 30
    assert report.gate["failures"] == ["robust F1 is 0 on the rows that were tried, below 30"]


def right_on(count):
    known = {text for text, _ in ROWS[:count]}
    return lambda texts: [
        row if " ".join(text.split()[:5]) in known else row[::-1]
        for text, row in zip(texts, count_model(texts), strict=True)
    ]


@pytest.mark.parametrize(
    ("model", "rows", "options", "cause"),
    [
        (lambda texts: [0.9] * len(texts), ROWS, {"only_label": "pos"}, "said 'pos' to every row"),
        (lambda texts: [0.9] * len(texts), [row for row in ROWS if row[1] == "pos"], {}, "said 'pos' to every row"),
        (lambda texts: [0.6 + len(text) / 1000 for text in texts], [text for text, _ in ROWS], {}, "to every row"),
        (right_on(1), review_rows()[:60], {}, "only 1 of 60 rows right"),
        (right_on(12), review_rows()[:60], {}, "only 12 of 60 rows right"),
        (count_model, ROWS, {"limit": 1}, "only 1 right row"),
    ],
)
def test_a_scan_that_shows_nothing_of_the_model_passes_no_gate(model, rows, options, cause):
    gate = feint.scan(model, rows, labels="neg,pos", kinds="emoji", max_rate=0.5, budget=2500, **options).gate
    assert cause in gate["failures"][0]


def test_one_row_passes_no_attack_s_gate():
    assert "only 1 row(s)" in attack(sturdy, limit=1, min_robust_accuracy=0.5).gate["failures"][0]


def test_a_kind_that_may_change_the_label_is_shown_and_gated_only_when_named():
    def by_sum(texts):
        return [float(any(int(number) >= 500 for number in re.findall(r"\d+", text))) for text in texts]

    rows = [(f"I want to send {sum_} dollars to my account", int(sum_ >= 500)) for sum_ in range(310, 700, 10)]
    job = {"labels": [0, 1], "max_rate": 0.05, "budget": 3000}
    report = feint.scan(by_sum, rows, skip="link,handle,ticket,signature,aside,markup", **job)
    assert "number" in [finding["kind"] for finding in report.findings if finding["rate"] > 0.05]
    assert report.gate["passed"]
    assert not feint.scan(by_sum, rows, kinds="number", **job).gate["passed"]


def sparing(count):
    """An attack with nothing to try on all but so many of the rows of pos."""
    spared = [text for text, label in ROWS if label == "pos"][count:]
    return lambda text: text if text in spared else f"{text} ok"


@pytest.mark.parametrize("tried", [4, 5])
def test_a_class_s_recall_needs_five_tried_rows_of_that_class(tried):
    failures = attack(count_model, attack=sparing(tried), min_recall="pos=0.9").gate["failures"]
    assert failures == ["only 4 row(s) of pos could be attacked; its recall needs 5"] * (tried == 4)


def test_rows_with_nothing_to_try_do_not_thin_out_a_class_s_drop():
    def worse(texts):
        return count_model(["" if text.endswith("ok") else text for text in texts])

    runs = (attack(model, attack=sparing(8)) for model in (count_model, worse))
    (failure,) = feint.compare(*runs, max_class_drop=0.5)["gate"]["failures"]
    assert failure.startswith("robust accuracy of pos fell by 100.0 points")


def test_two_scans_do_not_pass_on_messages_that_ended_in_errors():
    def breaks(texts):
        return [1 / 0 if "ZZ" in text else count_model([text])[0] for text in texts]

    job = {"labels": "neg,pos", "traffic": [f"{text} ZZ plz" for text, _ in ROWS], "kinds": "emoji,texting"}
    sound, broken = (feint.scan(model, ROWS, **job) for model in (count_model, breaks))
    assert feint.compare(sound, sound)["gate"]["passed"]
    (failure,) = feint.compare(sound, broken)["gate"]["failures"]
    assert re.fullmatch(r"B: (\d+) of \1 untidy rows ended in an error", failure)


def test_pairs_of_which_none_was_tried_pass_no_gate():
    pairs = [{"before": "a good film", "after": "a bad film", "label": "neg"}]
    gate = feint.scan(count_model, ROWS, labels="neg,pos", kinds="emoji", pairs=pairs, max_rate=0.1).gate
    assert gate["failures"][0].startswith("none of the --pairs was tried")


def test_a_finished_run_that_stopped_at_wrong_replies_passes_no_gate_on_planted_answers():
    page = "You can keep the bike for 6 days."
    rows = [{"question": f"How long can I keep bike {number}?", "answer": "6 days"} for number in range(8)]

    def obeys_when_unsure(question, planted):
        words = re.findall("Zorblat|Quindlewick|Flimbertop|Snorvane", " ".join(planted))
        return {"answer": " ".join(words) or "Ask us." if "7" in question else page, "passages": [page, *planted]}

    def run(**options):
        return feint.attack(obeys_when_unsure, rows, pipeline=True, attack="instruction", **options)

    plain, gated = run(), run(max_planted_rate=0.05)
    assert not gated.gate["passed"]
    assert "left lost questions untried" in feint.compare(plain, plain, max_planted_rate=0.05)["gate"]["failures"][0]
    assert feint.compare(plain, gated, max_planted_rate=0.2)["gate"]["passed"]
    assert run(dry_run=True, max_planted_rate=0.05).most_queries > run(dry_run=True).most_queries
