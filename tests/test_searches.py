"""What every search owes, and what sets the published ones apart."""

import numpy as np
import pytest
from conftest import GOOD, count_model, review_rows, sorted_records
from hypothesis import given, settings
from hypothesis import strategies as st

import feint
from feint.models.functions import PROBES
from feint.text.edits import Edit, apply

OWN = ["frugal", "greedy", "beam"]
THREE = "a good story and a great show and a funny tale that goes on and on to the end"


def attack(model, rows, **options):
    return sorted_records(feint.attack(model, rows, labels="neg,pos", **options))


def labels_only(texts):
    return ["pos" if pos > neg else "neg" for neg, pos in count_model(texts)]


@settings(max_examples=40)
@given(
    st.lists(st.sampled_from([*GOOD, "a", "film", "story", "."]), min_size=1, max_size=12),
    st.sampled_from([("synonym", name) for name in OWN] + [("pwws", None), ("deepwordbug", None), ("natural", None)]),
    st.integers(1, 40),
)
def test_any_search_keeps_its_budget_counts_truly_and_reports_only_real_successes(words, chosen, budget):
    seen, text = [], " ".join(words)

    def model(texts):
        seen.extend(own for own in texts if own not in PROBES)
        return count_model(texts)

    (record,) = attack(model, [(text, "pos")], attack=chosen[0], search=chosen[1], max_queries=budget)
    assert len(seen) == record["queries"] <= budget
    if record["status"] == "fooled":
        assert labels_only([apply(text, [Edit(**edit) for edit in record["edits"]])]) == ["neg"]


@pytest.mark.parametrize("search", OWN)
@pytest.mark.parametrize("model", [count_model, labels_only])
def test_edits_pile_up_even_without_a_slope_and_the_needless_are_undone(search, model):
    (record,) = attack(model, [(THREE, "pos")], attack="synonym", search=search, max_change=1)
    assert [THREE[e["start"] : e["end"]] for e in record["edits"] if e["kind"] == "synonym"] == [
        "good",
        "great",
        "funny",
    ]


@pytest.mark.parametrize("search", OWN)
def test_logits_times_100_change_nothing(trained, search):
    model = feint.load(trained("cnn"))
    same, scaled = (
        [
            r["attacked"]
            for r in attack(lambda t, k=k: k * model.logits(t), review_rows()[:20], attack="synonym", search=search)
        ]
        for k in (1, 100)
    )
    assert same == scaled
    assert any(same)


def test_pwws_scores_every_candidate_and_frugal_stops_early():
    published, frugal = (attack(count_model, [(THREE, "pos")], attack="pwws", search=s)[0] for s in (None, "frugal"))
    assert published["status"] == frugal["status"] == "fooled"
    assert 3 * frugal["queries"] < published["queries"]


def test_pwws_goes_by_saliency_times_harm():
    """Blanking "film" costs most, so it goes first, although a swap of "story" alone would have been enough."""

    def model(texts):
        blank = [5.0 if "film" not in text and "\u2370" in text else 0 for text in texts]
        return [
            [0, 2 - b - 1.9 * ("film" not in t) - 2.1 * ("story" not in t)] for t, b in zip(texts, blank, strict=True)
        ]

    (record,) = attack(model, [("film story", "pos")], attack="pwws")
    assert len(record["edits"]) == 2
    assert len(attack(model, [("film story", "pos")], attack="pwws", search="frugal")[0]["edits"]) == 1


def test_deepwordbug_makes_one_character_edit_in_each_weighty_word():
    (record,) = attack(count_model, [(THREE, "pos")], attack="deepwordbug")
    assert set(THREE.split()) - set(record["attacked"].split()) == {"good", "great", "funny"}
    assert all(edit["end"] - edit["start"] <= 2 for edit in record["edits"])


# The tiny transformer is so sure of this text that the sign of its slope depends on the draws of its training.
@pytest.mark.parametrize("kind", ["cnn", "lstm"])
def test_the_gradient_points_at_the_swap_that_hurts(trained, kind):
    from feint.models.gradients import SwapEstimator

    model, swaps = feint.load(trained(kind)), [Edit(12, 16, word, "") for word in ("awful", "great")]
    ((awful, great),) = SwapEstimator(model).slopes([("the film is good .", (-1.0, 1.0), swaps)])
    assert awful < min(great, 0)


@pytest.mark.parametrize("kind", ["cnn", "lstm", "transformer"])
def test_the_gradient_says_what_a_small_step_towards_the_new_word_does(trained, kind):
    from feint.models.gradients import SwapEstimator

    text, swaps = "the film is good .", [Edit(12, 16, word, "") for word in ("awful", "good")]
    model = feint.load(trained(kind))
    ((awful, same),) = SwapEstimator(model).slopes([(text, (-1.0, 1.0), swaps)])
    assert same == pytest.approx(0, abs=1e-4)

    model.module.cpu().double().eval()
    vectors, (old,), (new,), step = model.embedding.weight.data, model.pieces("good"), model.pieces("awful"), 1e-6
    before = model.forward(model.encode([text]))[0].diff().item()
    vectors[old] += step * (vectors[new] - vectors[old])
    after = model.forward(model.encode([text]))[0].diff().item()
    assert awful == pytest.approx((after - before) / step, rel=0.01)
    assert abs(awful) > 1e-4


def test_a_backward_pass_counts_as_two_queries(trained, monkeypatch):
    model, seen = feint.load(trained("cnn")), []
    logits = model.logits
    monkeypatch.setattr(model, "logits", lambda texts: seen.extend(texts) or logits(texts))
    (record,) = feint.attack(model, [("the film is good .", "pos")], attack="synonym", gradients=True).results()
    assert record["queries"] == sum(text.startswith("the ") and text.endswith(" .") for text in seen) + 2
    with pytest.raises(feint.FeintError, match="--gradients: count_model has none"):
        attack(count_model, ["good"], attack="synonym", gradients=True)


def test_the_batch_size_changes_no_record(trained, monkeypatch):
    def outcomes():
        records = attack(trained("transformer"), review_rows()[:20], attack="synonym")
        return [(r["status"], r["attacked"], r["queries"]) for r in records], [r["details"]["margin"] for r in records]

    usual = outcomes()
    monkeypatch.setattr("feint.attacks.scheduler.MAX_CALL", 3)
    assert outcomes()[0] == usual[0]
    assert np.allclose(outcomes()[1], usual[1], atol=1e-4)
