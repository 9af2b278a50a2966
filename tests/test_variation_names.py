"""One name means one variation, in every command, however the user writes it."""

import json
import random
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import count_model, review_rows, run_python

import feint
from feint.attacks.names import find_variations
from feint.attacks.protocols import Target
from feint.registry import VARIATIONS
from feint.text.edits import apply

SCAN = Path(__file__).parent / "fixtures/format-1/scan"
MAY_CHANGE_THE_LABEL = {"number", "place", "gender", "nationality"}
TEXT = "The wonderful parcel arrived yesterday evening."


class Shouting(feint.Variation):
    """Shouts a word."""

    variants = ("upper", "dashed")

    def slots(self, text, rng):
        start = text.index("parcel")
        yield [feint.Edit(start, start + 6, "PARCEL", "upper"), feint.Edit(start, start + 6, "p-a-r-c-e-l", "dashed")]


def shorten(text):
    """Writes as on a phone."""
    return text.replace("evening", random.choice(["eve", "evng"]))


def names(wanted):
    return [variation.name for variation in find_variations(wanted)]


def scan_that_found(folder, *findings):
    folder.mkdir()
    listed = [{"kind": kind, "variant": variant} for kind, variant in findings]
    (folder / "summary.json").write_text(json.dumps({"findings": listed}))
    return folder


def test_plurals_and_capitals_name_the_same_variations():
    assert names("synonyms,Typos,asides+disguises,nationalities,typo") == [
        *("synonym", "typo", "aside", "disguise", "nationality")
    ]


def test_broad_has_a_kind_that_may_change_the_label_only_if_it_is_named():
    assert set(VARIATIONS.built_in) - set(names("broad")) == MAY_CHANGE_THE_LABEL
    assert sorted(names("broad,number,typos")) == sorted([*names("broad"), "number"])


def test_no_remark_stands_under_two_names():
    variations = {variation.name: variation for variation in find_variations("broad")}
    assert "Sent from my phone." in variations["signature"].variants
    assert "after: Sent from my phone." not in variations["aside"].variants
    assert "after: Sent from my phone." in find_variations("aside")[0].variants


def test_a_stored_scan_stands_for_its_findings(tmp_path):
    found = {finding["kind"] for finding in json.loads((SCAN / "summary.json").read_text())["findings"]}
    folder = shutil.copytree(SCAN, tmp_path / "a,b+c")
    for wanted in (folder, str(folder), folder / "summary.json", feint.report(folder)):
        assert set(names(wanted)) == found - MAY_CHANGE_THE_LABEL


def test_a_scan_narrows_a_kind_to_what_it_found_but_for_remarks(tmp_path, capsys):
    findings = [("capitals", "upper case"), ("greeting", "Hi."), ("number", None), ("shorten", None)]
    scan = scan_that_found(tmp_path / "scan", *findings)
    capitals, greeting = find_variations(scan)
    assert capitals.variants == ("upper case",)
    assert greeting.found == ("Hi.",) and len(greeting.variants) > 1
    assert "number is left out" in capsys.readouterr().err
    assert names([scan, "number", shorten]) == ["capitals", "greeting", "number", "shorten"]


def test_what_is_no_scan_is_refused(tmp_path):
    with pytest.raises(feint.FeintError, match="found nothing"):
        find_variations(scan_that_found(tmp_path / "risky", ("number", None)))
    with pytest.raises(feint.FeintError, match="holds no scan"):
        find_variations(tmp_path)
    with pytest.raises(feint.FeintError, match=r"--kinds tpyo: choose from .*typo"):
        find_variations("tpyo", "kinds")
    with pytest.raises(feint.FeintError, match="padding has a search of its own"):
        find_variations("padding")


@pytest.mark.parametrize("own", [Shouting, Shouting(), shorten])
def test_the_user_s_own_is_drawn_narrowed_and_searched_like_any_other(own):
    (variation,) = find_variations(own)
    assert variation.description in ("Shouts a word.", "Writes as on a phone.")
    for variant in variation.variants:
        way = variation.draw(TEXT, random.Random(1), variant)
        assert way == variation.draw(TEXT, random.Random(1), variant)
        assert way.variant == variant and apply(TEXT, way.edits) != TEXT
        assert variation.only([variant]).for_target(Target(TEXT, len(TEXT), random.Random(1))) == [[way.edits]]


@pytest.mark.parametrize("name", ["typo", "aside"])
def test_an_attack_tries_every_variant_that_a_scan_draws(name):
    seen = set()

    def model(texts):
        seen.update(texts)
        return [[0.0, 1.0]] * len(texts)

    feint.attack(model, [("Very dull.", "pos")], attack=name, labels="neg,pos")
    (variation,) = find_variations(name)
    draws = (variation.draw("Very dull.", random.Random(seed)) for seed in range(30))
    assert {apply("Very dull.", way.edits) for way in draws} <= seen


def test_broad_and_a_scan_are_attacks_with_a_stage_for_each_kind():
    for wanted in ("broad", SCAN):
        report = feint.attack(count_model, review_rows()[:4], attack=wanted, labels="neg,pos", max_queries=60)
        assert [stage["attack"] for stage in report.stages] == names(wanted)


def test_augment_by_default_changes_nothing_that_a_text_asks():
    rows = [(f"I want to change my address in Madrid for $2{number}, she said", "a") for number in range(60)]
    rewritten = feint.augment(rows)
    assert all(row["text"] != row["original"] for row in rewritten)
    for number, row in enumerate(rewritten):
        assert "madrid" in row["text"].lower() and f"$2{number}" in row["text"] and "destination" not in row["text"]


def test_broad_puts_no_english_filler_into_another_language():
    rows = [(f"Meine Karte ist noch nicht angekommen {number}", "a") for number in range(60)]
    assert not any(
        row["text"].startswith(("Well", "Um,", "So yeah", "Okay so", "Anyway"))
        for row in feint.augment(rows, attack="broad")
    )


def test_a_variation_edits_a_reader_s_question():
    rows = [{"question": "Who built the mill?", "context": "Ada built the mill.", "answer": "Ada"}]
    report = feint.attack(lambda question, context: "Bo" if question.isupper() else "Ada", rows, attack="capitals")
    assert [record["attacked"] for record in report.results()] == ["WHO BUILT THE MILL?"]
    with pytest.raises(feint.FeintError, match="both the question and the passages"):
        feint.attack(lambda question, context: "Ada", rows, attack="capitals,distractor")


def test_a_scan_counts_a_remark_under_one_kind():
    def model(texts):
        return [[2.0 * ("my phone" in text.lower()), 1.0] for text in texts]

    rows = [(f"Parcel {number} is late.", "pos") for number in range(30)]
    report = feint.scan(model, rows, labels="neg,pos", output="logits", kinds="aside,signature")
    assert {finding["kind"] for finding in report.findings} == {"signature"}


@pytest.mark.parametrize("attack", ["padding", "typo,padding"])
def test_padding_needs_a_class_to_hide(attack):
    with pytest.raises(feint.FeintError, match="needs --only-label"):
        feint.attack(count_model, review_rows(), attack=attack, labels="neg,pos")


def test_attacks_are_listed_and_rows_augmented_without_torch():
    script = """
import sys
sys.modules["torch"] = sys.modules["transformers"] = sys.modules["textblob"] = sys.modules["lemminflect"] = None
import feint
rows = [("The film is good.", "pos")]
report = feint.attack(lambda texts: [[0.2, 0.8]] * len(texts), rows, labels="neg,pos")
print(len(feint.list_attacks()) > 30, feint.augment(rows)[0]["text"] != rows[0][0], report.attack)
print(any("`torch` extra" in warning for warning in report.warnings))
"""
    assert run_python("-c", script, stdout=subprocess.PIPE).communicate()[0].split() == [
        "True",
        "True",
        "natural",
        "True",
    ]


def test_an_addition_keeps_its_remarks_when_a_function_has_taken_its_name():
    def emoji(text):
        return f"{text} :)"

    _, built_in = find_variations([emoji, "emoji"])
    assert built_in.name == "emoji-2"
    assert built_in.draw(TEXT, random.Random(0)).variant in find_variations("emoji")[0].variants
