"""Hardening against honest variations: named ones, a scan's findings, and the broad mix."""

import json
import random
from dataclasses import replace

import pytest
from conftest import fitted_pipeline, review_rows

import feint
from feint.attacks.variations.signatures import Signatures
from feint.data.examples import read_examples
from feint.hardening.composed_remarks import ComposedRemarks, remark_key
from feint.hardening.mix import REMARKS
from feint.hardening.neutral_texts import neutral_examples
from feint.hardening.search import SearchTraining
from feint.hardening.search_settings import Settings
from feint.hardening.threats import Threats
from feint.registry import VARIATIONS
from feint.text.edits import apply
from feint.training.method import Schedule

ROWS = review_rows()
QUICK = {"check_rows": 2, "limit": 32, "epochs": 1}


def test_every_variation_of_a_scan_can_be_named_and_broad_has_all_that_keep_the_label():
    for name in VARIATIONS.built_in:
        assert Threats(name).attacks
    trained = {kind.kind for kind in Threats("broad").mix.trained}
    assert set(VARIATIONS.built_in) - trained == {"place", "number", "gender", "nationality"}
    assert Threats("signatures,capitals").names == [REMARKS, "capitals"]


def test_no_remark_that_is_held_out_is_ever_drawn():
    threats, rng = Threats("broad"), random.Random(0)
    held_out = {remark_key(aside.remark) for aside in threats.held_out_asides}
    held_out |= {remark_key(variant) for kind in threats.mix.held_out[:3] for variant in kind.variants}
    drawn = {remark_key(threats.attacks[REMARKS].draw("X.", rng)[0].replacement) for _ in range(3000)}
    assert len(held_out) > 50
    assert len(drawn) > 1000
    assert not drawn & held_out


def test_a_composed_remark_leaves_the_text_whole_and_has_no_open_slot():
    remarks, rng = ComposedRemarks(["sent from my phone"]), random.Random(0)
    remarks.words = ["{zebra}"]
    texts = [apply("It works.", remarks.draw("It works.", rng).edits) for _ in range(3000)]
    assert all("It works." in text and "{" not in text.replace("{zebra}", "") for text in texts)
    assert any("{zebra}" in text for text in texts)
    assert not any("sent from my phone" in text.lower() for text in texts)


def test_a_scan_s_findings_are_trained_on_and_nothing_else(tmp_path):
    def shouting_fails(texts):
        return [float("good" in text) for text in texts]

    rows = [(f"The {thing} is good.", "1") for thing in "abcdefghijklmnopqrstuvwx"]
    scan = feint.scan(
        shouting_fails,
        rows,
        labels="0,1",
        skip=[name for name in VARIATIONS.built_in if name not in ("capitals", "link")],
        out=tmp_path / "scan",
    )
    assert {finding["kind"] for finding in scan.findings} == {"capitals"}
    assert [kind.kind for kind in Threats(str(scan.folder)).mix.trained] == ["capitals"]
    result = feint.harden(fitted_pipeline(), ROWS, against=scan, rounds=1, check_rows=2, limit=32, out=tmp_path / "m")
    assert list(result["check"]["accuracy"]) == ["clean", "capitals", "unseen kinds of variation"]
    with pytest.raises(feint.FeintError, match="holds no scan"):
        Threats(tmp_path / "m")


def test_a_signature_that_a_scan_found_is_never_held_out(tmp_path, monkeypatch):
    (held_out,) = Threats("signature").mix.held_out
    assert 0.25 < len(held_out.variants) / len(Signatures.variants) < 0.35
    monkeypatch.setattr("feint.hardening.threats.found_by_scan", lambda _: {"signature": {held_out.variants[0]}})
    mix = Threats(tmp_path).mix
    assert held_out.variants[0] in mix.trained[0].variants
    assert mix.held_out[0].variants == held_out.variants[1:]


@pytest.mark.parametrize("kind", ["cnn", "transformer"])
def test_broad_trains_on_each_group_and_is_judged_by_what_it_held_out(tmp_path, trained, kind):
    result = feint.harden(trained(kind), ROWS, against="broad", out=tmp_path / "m", **QUICK)
    own_terms = {"cnn": {"remark_loss", "long_text_loss"}, "transformer": {"shift_loss", "drill_loss", "anchor_loss"}}
    assert {"edited_loss", "style_loss", *own_terms[kind]} < set(result["history"][0])
    assert result["check"]["held_out"] == [f"unseen {name}s" for name in ("aside", "greeting", "sign-off", "signature")]
    assert set(json.loads((tmp_path / "m/held-out-variants.json").read_text())["signature"]) < set(Signatures.variants)


def test_a_drill_is_a_phrase_around_the_word_that_carries_the_label(trained):
    model, data = feint.load(trained("transformer")), read_examples(ROWS)
    settings = replace(Settings(mixed=True), open_share=1)
    learner = SearchTraining(model, data, data, Schedule(1, 1, 8, 1e-3), Threats("misspelling,typo"), settings)
    learner.anchor = None  # It asks the same copy about whole documents.
    original, seen = learner.drills.original, []
    encode = original.encode
    original.encode = lambda texts: seen.extend(texts) or encode(texts)
    learner.step("search", list(range(30)), lambda *_: None)
    labelling_words = {text.split()[3] for text, _ in ROWS}
    assert sum(bool(labelling_words & set(phrase.split())) for phrase in seen) > 0.7 * len(seen) > 10
    assert all(any(f" {phrase} " in f" {text} " for text, _ in ROWS) for phrase in seen)


def test_the_shift_by_a_remark_is_measured_without_the_noise_of_dropout(trained):
    model, data = feint.load(trained("transformer")), read_examples(ROWS)
    learner = SearchTraining(model, data, data, Schedule(1, 1, 8, 1e-3), Threats("signature"), Settings(mixed=True))
    model.module.train()
    texts = data.texts[:2]
    assert learner._shift([0, 1], texts).item() == pytest.approx(0, abs=1e-5)
    shift = learner._shift([0, 1], [f"{text} awful wonderful" for text in texts])
    assert shift > 1e-4
    assert shift.requires_grad
    assert model.module.training


def test_lexicalat_s_generator_learns_which_variation_hurts(tmp_path, trained):
    options = {"method": "lexicalat", "warm_up_epochs": 3, "epochs": 1, "batch_size": 16, "check_rows": 2}
    result = feint.harden(trained("cnn"), ROWS, against="misspelling,link,handle", out=tmp_path / "m", **options)
    first, _, last, _ = result["history"]
    assert last["reward"] > 2 * first["reward"] > 0
    assert "dev_randomly_rewritten_accuracy" in result
    with pytest.raises(feint.FeintError, match="takes only broad"):
        feint.harden(trained("cnn"), ROWS, against="synonyms", out=tmp_path / "n", **options)


def test_a_pipeline_meets_bare_remarks_in_every_class_and_keeps_its_classes_shares():
    train = read_examples([("good", "pos")] * 6 + [("bad", "neg")] * 2)
    neutral = neutral_examples(train, Threats("signature").attacks[REMARKS], 0)
    positive, negative = ([row.text for row in neutral if row.label == label] for label in ("pos", "neg"))
    assert (len(set(positive)), negative) == (6, positive[:2])
    assert not [text for text in positive if "Some text" in text]
