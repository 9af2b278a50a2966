"""The check that ends a hardening, and its verdict."""

import json
import random
from pathlib import Path

import pytest
from conftest import fitted_pipeline, review_rows
from sklearn.base import clone

import feint
from feint.data.examples import read_examples
from feint.data.labels import match_labels
from feint.options.catalogue import GoalOptions
from feint.training.check import CLEAN, NEGATIONS, Change, Check, changed_rows, compared, judged, negated
from feint.training.splits import TrainingAim

SAME, GAIN, LOSS = Change(0.9, 0.9, 1, 200), Change(0.3, 0.6, 0.001, 200), Change(0.9, 0.7, 0.001, 200, 0, 40)


def check(clean=SAME, synonyms=GAIN, unseen=GAIN, **others):
    accuracy = {"clean": clean, "synonyms": synonyms, "unseen asides": unseen}
    return judged(Check(200, accuracy, held_out=["unseen asides"], **others))


@pytest.mark.parametrize(
    ("figures", "outcome", "said"),
    [
        ({}, "hardened", "helped against synonyms and unseen asides"),
        ({"clean": Change(0.9, 0.885, 0.01)}, "hardened", "cost a little clean accuracy"),
        ({"unseen": SAME}, "narrow", "did not carry over measurably to unseen asides"),
        ({"synonyms": SAME, "unseen": SAME}, "unchanged", "did not help"),
        ({"unseen": LOSS}, "worse", "weaker against unseen asides"),
        ({"clean": LOSS}, "worse", "clean accuracy fell from 90.0% to 70.0%"),
        ({"clean": Change(0.9, 0.6, 0.25, 10)}, "worse", "clean accuracy fell"),
        ({"per_class": {"ham": SAME, "spam": LOSS}}, "worse", "the class spam fell"),
        ({"per_class": {"rare": Change(1, 0, 0.25, 3)}}, "worse", "the class rare fell"),
        ({"per_class": {str(n): Change(0.9, 0.7, 0.03, 40, 1, 9) for n in range(77)}}, "hardened", "helped"),
        ({"contrast": {"contrast rows": LOSS}}, "worse", "misses real changes of meaning"),
        ({"contrast": {"negations noticed": Change(0.1, 0.02, 0.001)}}, "hardened", "helped"),
        ({"clean": Change(1, 0.95, 0.001), "labelled": False}, "hardened", "helped"),
        ({"clean": Change(1, 0.8, 0.001), "labelled": False}, "worse", "changed its answer to 20%"),
    ],
)
def test_a_model_that_got_worse_is_not_called_hardened(figures, outcome, said):
    result = check(**figures)
    assert (result.outcome, result.helped) == (outcome, outcome in ("hardened", "narrow"))
    assert said in result.verdict


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The film is good.", "The film is not good."),
        ("it 's a joy", "it 's not a joy"),
        ("It wasn't good.", "It was good."),
        ("it is n't good", "it is good"),
        ("It's not bad.", "It's bad."),
        ("Is it good?", None),
        ("It is never good.", None),
        ("the film 's ending", None),
    ],
)
def test_a_negation_is_put_in_or_taken_out(text, expected):
    assert negated(text) == expected


def test_a_model_that_stops_reading_negations_is_worse():
    def model(reads_negations):
        def predict(texts):
            return [float(("good" in text) != (reads_negations and " not " in text)) for text in texts]

        return feint.load(predict, labels="neg,pos")

    rows = read_examples(
        [(f"film {n} is {word}", label) for n in range(8) for word, label in (("good", "pos"), ("bad", "neg"))]
    )
    rows, before = match_labels(rows, ["neg", "pos"])[0], model(True)
    models = before, model(False)
    aim, forms = TrainingAim(GoalOptions(), before, {}), {CLEAN: rows, NEGATIONS: changed_rows(rows, negated)}
    result = judged(compared(*({title: aim.right(one, form) for title, form in forms.items()} for one in models)))
    assert (result.contrast["negations noticed"].before, result.contrast["negations noticed"].after) == (1, 0)
    assert result.outcome == "worse"


def test_the_command_shows_each_class_and_the_contrast_rows_and_names_the_dev_attack(cli, reviews):
    from skops.io import dump

    dump(fitted_pipeline(), "m.skops")
    Path("contrast.csv").write_text("text,label\nthe film is not good,neg\nthe film is bad,neg\n")
    command = ["harden", "m.skops", reviews, "--against", "typos", "--rounds", 1, "--contrast", "contrast.csv"]
    command += ["--limit", 60, "--out", "m"]
    result = json.loads(cli(*command, "--json")[1])
    assert result["scored_against"].startswith("typos")
    contrast = result["check"]["contrast"]["contrast rows"]
    assert [contrast[key] for key in ("before", "after", "p_value", "rows")] == [0.5, 0.5, 1, 2]
    assert list(result["check"]["per_class"]) == ["neg", "pos"]
    assert result["check"]["held_out"] == ["unseen kinds of variation"]


def test_contrast_rows_that_do_not_fit_are_refused_before_any_training(tmp_path):
    with pytest.raises(feint.FeintError, match="label 'odd' matches none"):
        feint.harden(fitted_pipeline(), review_rows(), contrast=[("a film", "odd")], out=tmp_path / "m")
    assert not list(tmp_path.iterdir())


def test_contrast_rows_may_name_the_classes_that_the_training_rows_number(tmp_path):
    numbered = [(text, int(label == "pos")) for text, label in review_rows()[:40]]
    options = {"against": "typos", "rounds": 1, "check_rows": 1, "contrast": [("a good film", "Pos")]}
    check = feint.harden(fitted_pipeline(), numbered, out=tmp_path / "m", **options)["check"]
    assert check["contrast"]["contrast rows"]["before"] == 1


def test_a_model_that_is_judged_worse_exits_1_and_its_folder_says_so(cli, reviews):
    from skops.io import dump

    dump(fitted_pipeline(), "m.skops")
    swapped = [(text, "neg" if label == "pos" else "pos") for text, label in review_rows()[:40]]
    Path("swapped.csv").write_text("text,label\n" + "".join(f"{text},{label}\n" for text, label in swapped))
    options = ["--dev", reviews, "--against", "capitals", "--rounds", 1, "--check-rows", 4, "--json", "--out"]
    for _ in range(2):  # The second run finds the folder finished.
        status, out, _ = cli("harden", "m.skops", "swapped.csv", *options, "worse")
        assert status == 1
        assert "clean accuracy fell" in json.loads(out)["gate"]["failures"][0]
    assert not json.loads(Path("worse/feint.json").read_text())["gate"]["passed"]
    assert "got worse" in Path("worse/training.html").read_text()
    assert cli("harden", "m.skops", reviews, *options, "same")[0] == 0


def rows_to_learn_by_heart(seed):
    """Each row has a word of its own, and a third of them have the wrong label."""
    rng = random.Random(seed)
    return [
        (f"{text} w{seed}x{number}", label if rng.random() > 1 / 3 else {"pos": "neg", "neg": "pos"}[label])
        for number, (text, label) in enumerate(review_rows() * 2)
    ]


def test_without_dev_rows_a_pipeline_is_compared_with_its_refit_and_forgets_no_row(tmp_path):
    rows = rows_to_learn_by_heart(0)
    pipeline = clone(fitted_pipeline()).fit(*zip(*rows, strict=True))
    assert feint.evaluate(pipeline, rows)["accuracy"] == 1
    result = feint.harden(pipeline, rows, against="link", rounds=1, check_rows=4, out=tmp_path / "m")
    assert (result["check"]["baseline"], result["gate"]["passed"]) == ("refitted", True)
    assert result["check"]["accuracy"]["clean"]["before"] < 0.8
    assert feint.evaluate(tmp_path / "m", rows)["accuracy"] > 0.99
    # One that was fitted to more rows than these would be sold short by a refit.
    result = feint.harden(pipeline, rows, limit=100, against="link", rounds=1, check_rows=4, out=tmp_path / "few")
    assert result["check"]["accuracy"]["clean"]["before"] is None
    # A pipeline that never saw these rows is a fair baseline as it is.
    others = rows_to_learn_by_heart(1)
    result = feint.harden(pipeline, others, against="link", rounds=1, check_rows=4, out=tmp_path / "n")
    assert result["check"]["baseline"] == "given"


def test_without_dev_rows_nothing_is_claimed_of_a_net_that_may_know_the_held_out_ones(tmp_path, trained, reviews):
    options = {"against": "link", "epochs": 1, "check_rows": 4}
    check = feint.harden(trained("cnn"), reviews, seed=1, out=tmp_path / "m", **options)["check"]
    assert (check["baseline"], check["accuracy"]["clean"]["before"], check["per_class"]["pos"]["before"]) == (None,) * 3
    assert "Clean accuracy was not compared" in check["verdict"]
    # `feint train` held these very rows out.
    check = feint.harden(trained("cnn"), reviews, out=tmp_path / "n", **options)["check"]
    assert (check["baseline"], check["accuracy"]["clean"]["before"]) == ("given", 1)
