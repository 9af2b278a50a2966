"""Hardening against honest variations: named ones, a scan's findings, and the broad mix."""

import json
import random

import pytest
from conftest import fitted_pipeline, review_rows

import feint
from feint.attacks.variations.remarks import SIGNATURES
from feint.data.examples import read_examples
from feint.languages.detection import Languages
from feint.registry import VARIATIONS
from feint.text.edits import apply
from feint.training.curriculum import REMARKS, ComposedRemarks, Curriculum, remark_key
from feint.training.refit import neutral_examples

ROWS = review_rows()
QUICK = {"check_rows": 2, "limit": 32, "epochs": 1}


def scan_folder(path, *findings):
    (path / "summary.json").write_text(json.dumps({"findings": [{"kind": k, "variant": v} for k, v in findings]}))
    return path


def test_every_variation_of_a_scan_can_be_named_and_broad_has_all_that_keep_the_label():
    for name in VARIATIONS.built_in:
        assert Curriculum(name).read_texts([], languages=Languages.of([], "en,de,ja")).attacks
    trained = {kind.name for kind in Curriculum("broad").trained}
    assert set(VARIATIONS.built_in) - trained == {"accents", "script", "place", "number", "gender", "nationality"}
    assert list(Curriculum("signatures,capitals").attacks) == [REMARKS, "capitals"]


def test_a_finding_that_may_change_the_label_is_trained_on_only_when_named(tmp_path):
    scan = scan_folder(tmp_path, ("number", None), ("capitals", None))
    for against, kinds in ((scan, {"capitals"}), ([scan, "number"], {"capitals", "number"})):
        out = tmp_path / str(len(kinds))
        feint.harden(fitted_pipeline(), ROWS, against=against, rounds=1, check_rows=2, limit=32, out=out)
        assert set(json.loads((out / "feint.json").read_text())["recipe"]["against"]) == kinds


def test_no_remark_that_is_held_out_is_ever_drawn():
    curriculum, rng = Curriculum("broad"), random.Random(0)
    held_out = {remark_key(kind.remark(variant).text) for kind in curriculum.held_out for variant in kind.variants}
    drawn = {remark_key(curriculum.remarks.draw("X.", rng).edits[0].replacement) for _ in range(3000)}
    assert len(held_out) > 40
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
    assert [kind.name for kind in Curriculum(str(scan.folder)).trained] == ["capitals"]
    result = feint.harden(fitted_pipeline(), ROWS, against=scan, rounds=1, check_rows=2, limit=32, out=tmp_path / "m")
    assert list(result["check"]["accuracy"]) == ["clean", "capitals", "unseen kinds of variation"]
    with pytest.raises(feint.FeintError, match="holds no scan"):
        Curriculum(tmp_path / "m")


def test_a_signature_that_a_scan_found_is_never_held_out(tmp_path):
    (held_out,) = Curriculum("signature").held_out
    assert 0.15 < len(held_out.variants) / len(SIGNATURES.variants) < 0.45
    curriculum = Curriculum(scan_folder(tmp_path, ("signature", held_out.variants[0])))
    assert held_out.variants[0] in curriculum.trained[0].variants
    assert curriculum.held_out[0].variants == held_out.variants[1:]


@pytest.mark.parametrize(
    ("kind", "method", "terms"),
    [("cnn", "search", {"loss", "edited_loss", "aside_loss"}), ("transformer", "consistency", {"loss"})],
)
def test_the_default_is_the_broad_mix_and_is_judged_by_what_it_held_out(tmp_path, trained, kind, method, terms):
    result = feint.harden(trained(kind), ROWS, out=tmp_path / "m", **QUICK)
    assert (result["method"], {name for name in result["history"][0] if name.endswith("loss")}) == (method, terms)
    assert set(result["check"]["held_out"]) == {
        f"unseen {name}s" for name in ("aside", "greeting", "sign-off", "signature")
    }
    assert ("synonyms" in result["check"]["accuracy"]) == (kind == "cnn")
    assert set(json.loads((tmp_path / "m/held-out-variants.json").read_text())["signature"]) < set(SIGNATURES.variants)


def test_named_synonyms_stay_with_the_gradient_search(tmp_path, trained):
    result = feint.harden(trained("transformer"), ROWS, against="synonyms,signature", out=tmp_path / "m", **QUICK)
    assert result["method"] == "search"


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
    neutral = neutral_examples(train, Curriculum("signature"), 0)
    positive, negative = ([row.text for row in neutral if row.label == label] for label in ("pos", "neg"))
    assert (len(set(positive)), negative) == (6, positive[:2])
    assert not [text for text in positive if "Some text" in text]
