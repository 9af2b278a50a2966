import itertools
import random

import numpy as np
import pytest
import torch
from conftest import count_model, review_rows
from hypothesis import given
from hypothesis import strategies as st

import feint
from feint.attacks.scheduler import drive
from feint.attacks.variations.remarks import Asides
from feint.models.functions import PROBES
from feint.text.edits import Edit, apply

LABELS = ["neg", "pos"]


def attack(model, rows, **options):
    report = feint.attack(model, rows, labels=LABELS, **{"attack": "synonym", **options})
    return report, sorted(report.results(), key=lambda record: int(record["id"]))


def watched(model, seen):
    def call(texts):
        seen.extend(text for text in texts if text not in PROBES)
        return model(texts)

    return call


@given(st.lists(st.lists(st.lists(st.integers(0, 9), max_size=4), max_size=4), max_size=8), st.integers(1, 5))
def test_the_scheduler_gives_each_job_its_own_replies_and_isolates_failures(plans, max_jobs):
    def job(number, requests):
        replies = []
        for request in requests:
            replies.append([str(reply) for reply in (yield request)])
        return number, replies

    def model(batch):
        assert len(set(batch)) == len(batch)
        if 7 in batch:
            raise ValueError("seven")
        return [item * 2 for item in batch]

    found = dict(drive((job(n, plan) for n, plan in enumerate(plans)), model, max_jobs))
    expected = [[["seven" if item == 7 else str(item * 2) for item in request] for request in plan] for plan in plans]
    assert found == dict(enumerate(expected))


def test_searches_share_batches():
    sizes = []
    attack(lambda texts: sizes.append(len(texts)) or count_model(texts), review_rows()[:40])
    assert max(sizes) > 40


def test_every_success_is_its_edits_applied_and_fools_the_model():
    report, records = attack(count_model, review_rows()[:40])
    fooled = [record for record in records if record["status"] == "fooled"]
    assert len(fooled) == report.fooled > 10
    assert report.robust_accuracy == pytest.approx(1 - len(fooled) / 40)
    for record in fooled:
        assert apply(record["original"], [Edit(**edit) for edit in record["edits"]]) == record["attacked"]
        assert LABELS[np.argmax(count_model([record["attacked"]]))] == record["after"] != record["gold"]


def test_the_cap_on_changed_words_holds_and_one_edit_is_always_allowed():
    text = "a good story and a great show and a funny tale"
    assert attack(count_model, [(text, "pos")])[0].fooled == 0
    (record,) = attack(count_model, [(text, "pos")], max_change=0.3)[1]
    assert [text[e["start"] : e["end"]] for e in record["edits"] if e["kind"] == "synonym"] == [
        "good",
        "great",
        "funny",
    ]
    assert attack(count_model, [("a good film", "pos")])[0].fooled == 1


@pytest.mark.parametrize("name", ["synonym", "aside", "typo", "disguise", "pwws"])
@pytest.mark.parametrize("budget", [1, 2, 3, 100])
def test_the_model_never_sees_more_than_the_budget(name, budget):
    seen = []
    (record,) = attack(
        watched(count_model, seen), [("a good long story . " * 38, "pos")], attack=name, max_queries=budget
    )[1]
    assert len(seen) == record["queries"] <= budget
    assert (record["status"], record["stopped"]) == ("held", "budget")


def test_the_one_word_that_matters_is_found_in_a_long_text():
    assert attack(count_model, [("the story moves on . " * 40 + "a good end", "pos")])[0].fooled == 1


@pytest.mark.parametrize("name", ["natural", "standard", "synonym", "aside", "typo", "disguise", "pwws", "deepwordbug"])
def test_odd_texts_get_one_record_each(name):
    texts = ["thanks", "", "!!!", "😀", "gооd film", "\ud83d"]
    report, records = attack(count_model, [(text, "neg") for text in texts], attack=name)
    assert [record["original"] for record in records] == texts
    assert report.errors == 0


@pytest.mark.parametrize("fault", [lambda: [np.nan, 0], lambda: [1, 2, 3], lambda: 1 / 0])
def test_a_failure_on_one_text_is_an_error_and_the_rest_finish(fault):
    def model(texts):
        return [fault() if "cursed" in text else count_model([text])[0] for text in texts]

    report, records = attack(model, [("bad", "neg"), ("cursed", "neg"), ("ugly", "neg")])
    assert [record["status"] for record in records] == ["held", "error", "held"]
    assert report.robust_accuracy == pytest.approx(2 / 3)
    assert "id 2" in " ".join(report.warnings)


def test_a_success_that_does_not_repeat_is_not_counted():
    seen = set()

    def fooled_once(texts):
        rows = [[0.0, 2.0] if text in seen or text in (*PROBES, "a good film") else [2.0, 0.0] for text in texts]
        seen.update(texts)
        return rows

    assert attack(fooled_once, [("a good film", "pos")])[0].fooled == 0


@pytest.mark.parametrize(
    ("model", "rows", "warning"),
    [
        (lambda texts: [[2.0, 0.0]] * len(texts), review_rows()[:9], "constant"),
        (lambda texts, n=itertools.count(): [[next(n), 0.5] for _ in texts], review_rows()[:3], "differs between"),  # noqa: B008
        (count_model, [("Der Schauspieler überzeugt nicht", "neg")], "low coverage"),
        (count_model, ["a good film"], "own predictions"),
        (count_model, [("good", "pos"), ("bad", "")], "without a label (item 2)"),
        (lambda texts: [row[::-1] for row in count_model(texts)], review_rows()[:20], "in order: pos,neg"),
    ],
)
def test_a_suspect_evaluation_is_flagged_in_the_summary(model, rows, warning):
    assert warning in " ".join(attack(model, rows)[0].warnings)


def test_skipped_and_wrong_rows_count_as_the_rules_say():
    report, _ = attack(count_model, [("good", "pos"), ("bad", "neg"), ("bad", "pos"), ("good", -1)])
    assert (report.examples, report.skipped, report.success_rate) == (3, 1, 0.5)
    assert (report.clean_accuracy, report.robust_accuracy) == pytest.approx((2 / 3, 1 / 3))
    assert report.per_class["neg"]["robust_accuracy"] == 1


def test_no_query_is_spent_past_the_window(trained, monkeypatch):
    model, seen = feint.load(trained("transformer")), []
    monkeypatch.setattr(model, "logits", watched(model.logits, seen))
    text = "the film is good . " * 400
    report = feint.attack(model, [text], attack="synonym", max_queries=60)
    assert report.truncated == 1
    assert len(seen) > 1
    assert all(query.endswith(text[model.visible(text) :]) for query in seen)


def test_results_depend_on_neither_order_nor_the_caller_s_random_state(hardened):
    rows = review_rows()[:20]
    states = random.getstate(), torch.get_rng_state()
    for name in ("synonym", f"policy:{hardened}"):
        forwards, backwards = (attack(hardened, some, attack=name)[1] for some in (rows, rows[::-1]))
        assert [r["attacked"] for r in forwards] == [r["attacked"] for r in backwards[::-1]]
    assert random.getstate() == states[0]
    assert torch.equal(torch.get_rng_state(), states[1])


def test_asides_are_ranked_on_a_few_rows_and_then_the_worst_goes_first():
    def model(texts):
        return [[neg + 9 * ("typos" in text), pos] for text, (neg, pos) in zip(texts, count_model(texts), strict=True)]

    report, records = attack(model, [row for row in review_rows() if row[1] == "pos"], attack="aside")
    surveyed = [record for record in records if "survey" in record["details"]]
    assert len(surveyed) == 24
    # A function is also asked about the clean text twice, and about a success twice more.
    assert {record["queries"] for record in surveyed} == {len(Asides().variants) + 4}
    assert {record["queries"] for record in records if record not in surveyed} == {5}
    assert report.asides[0] == {"aside": "after: Sorry for any typos.", "tried": 24, "flipped": 24, "mean_drop": 9}
    assert all(record["attacked"] == record["original"] + " sorry for any typos." for record in records)


def test_the_user_s_own_asides_replace_the_built_in_ones(tmp_path):
    (tmp_path / "mine.txt").write_text("Bad bad news.\r\n\r\nbefore: Hi.\r\n", encoding="utf-8-sig")
    report, (record,) = attack(count_model, [("a good film", "pos")], attack="aside", asides=tmp_path / "mine.txt")
    assert {row["aside"] for row in report.asides} == {"before: Bad bad news.", "after: Bad bad news.", "before: Hi."}
    assert "Bad bad news." in record["attacked"]


@pytest.mark.parametrize("name", ["synonym", "aside"])
def test_augment_writes_one_labelled_rewrite_a_row_that_feint_reads(tmp_path, reviews, name):
    rows = feint.augment(reviews, attack=name, out=tmp_path / "new.jsonl")
    assert [(row["original"], row["label"]) for row in rows] == review_rows()
    assert all(row["text"] != row["original"] for row in rows)
    assert [row["text"] for row in feint.predict(count_model, tmp_path / "new.jsonl")] == [row["text"] for row in rows]
