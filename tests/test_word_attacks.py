"""Typos, disguises, the user's own table, and aiming an attack."""

from functools import partial

import numpy as np
import pytest
from conftest import count_model, review_rows
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

import feint
from feint.attacks.variations.spelling import disguises, slips
from feint.languages.language import ENGLISH
from feint.models.protocols import Classifier
from feint.text.edits import apply
from feint.text.words import tokenize


def spellings(edits_of, word):
    return {apply(word, [edit]) for edit in edits_of(tokenize(word)[0])}


def typos(word):
    return {apply(word, [feint.Edit(*change)]) for alike in slips(word).values() for change in alike}


def one_record(text, label="pos", model=count_model, **options):
    (record,) = feint.attack(model, [(text, label)], labels="neg,pos", **{"attack": "synonym", **options}).results()
    return record


def test_typos_are_the_four_slips_and_spell_no_other_word():
    assert set(ENGLISH.neighbouring_keys("g")) == set("tyfhvb")
    found = typos("Greatest")
    assert {"Greayest", "Graetest", "Gratest", "Greeatest"} <= found
    assert all(word.startswith("G") for word in found)
    assert not typos("later") & {"later", "latter", "layer"}


def test_disguises_are_of_every_kind():
    assert {"fr\u0435e", "fr3e", "fr ee", "f.ree", "fr\u200bee"} <= spellings(disguises, "free")


@pytest.mark.parametrize("name", ["typo", "disguise"])
def test_one_character_edit_hides_the_word_that_matters_and_the_report_names_it(name):
    report = feint.attack(
        count_model, [("the story moves on . " * 30 + "a great end", "pos")], attack=name, labels="neg,pos"
    )
    (record,) = report.results()
    (edit,) = record["edits"]
    assert record["status"] == "fooled"
    assert edit["end"] - edit["start"] <= 2
    assert report.weak_words[0]["word"] == "great"


@pytest.mark.parametrize("name", ["synonym", "typo", "disguise"])
def test_protected_words_are_left_alone(name):
    assert one_record("a great film", attack=name)["status"] == "fooled"
    assert one_record("a great film", attack=name, protect="GREAT,other")["status"] == "held"


def test_disguise_falls_back_on_padding_past_the_window():
    class Short(Classifier):
        name, labels, fingerprint, window = "short", ["neg", "pos"], "short", 10

        def visible(self, text, side):
            return len(text)

        def logits(self, texts):
            return np.array([[0.5, any(map(str.isalpha, "".join(text.split()[:10])))] for text in texts])

    record = one_record("a good film " * 90, model=Short(), attack="disguise")
    assert (record["status"], record["edits"][0]["kind"]) == ("fooled", "padding")
    assert record["attacked"].endswith(". " + "a good film " * 90)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", '{"Good": ["good", "A-OK"], "a": []}'),
        ("a.csv", "fine,nice\ngood,good,A-OK\n"),
        ("a.csv", "replacement,word,note\nA-OK,good,checked\n"),
        ("a.csv", "word,replacements\ngood,good,A-OK\n"),
        ("a.csv", 'Word;Replacements\ngood;"good, A-OK"\n'),
    ],
)
def test_the_user_s_table_is_used_as_written(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    assert one_record("such good film", lexicon=tmp_path / name)["attacked"] == "such A-OK film"
    assert one_record("a great film", lexicon=tmp_path / name)["stopped"] == "no candidates"


def test_a_table_that_replaces_an_article_too_makes_no_overlapping_edits(tmp_path):
    (tmp_path / "a.json").write_text('{"a": ["one"], "good": ["excellent"]}')
    (row,) = feint.augment(["a good film"], lexicon=tmp_path / "a.json", max_change=1)
    assert row["text"] == "one excellent film"


@pytest.mark.parametrize(("content", "cause"), [('{"good": 3}', "word 'good'"), ("[]", "expected an object")])
def test_a_broken_table_is_named(tmp_path, content, cause):
    (tmp_path / "a.json").write_text(content)
    with pytest.raises(feint.FeintError, match=f"a.json.*{cause}"):
        one_record("good", lexicon=tmp_path / "a.json")


def test_only_label_picks_a_rare_class_before_the_sample_is_drawn():
    rows = [(f"good {n}", 1) if n % 33 == 0 else (f"bad {n}", 0) for n in range(1000)]
    for name in ("1", "POS"):
        report = feint.attack(count_model, rows, labels="neg,pos", only_label=name, limit=20)
        assert (report.examples, list(report.per_class)) == (20, ["pos"])
    with pytest.raises(feint.FeintError, match="--only-label spam: choose from"):
        feint.attack(count_model, rows, labels="neg,pos", only_label="spam")


def test_only_a_change_to_the_target_counts():
    def model(texts):
        return [[2.0 * ("great" in text), 1.0, 1.5 * ("film" not in text)] for text in texts]

    rows = [("a great film", "a"), ("nothing", "c")]
    attack = partial(feint.attack, model, attack="synonym", labels="a,b,c")
    assert attack(rows[:1]).fooled == 1
    assert attack(rows, target="c").summary["held"] == 1
    (record,) = attack(rows, target="c", max_change=1).results()
    assert (record["status"], record["after"]) == ("fooled", "c")


@pytest.mark.parametrize("last_step", [LogisticRegression(C=100), MultinomialNB()])
def test_a_scikit_learn_pipeline_is_a_model(last_step):
    texts, labels = zip(*review_rows(), strict=True)
    pipeline = make_pipeline(TfidfVectorizer(), last_step).fit(texts, labels)
    report = feint.attack(pipeline, review_rows()[:20], attack="typo")
    fooled = [record for record in report.results() if record["status"] == "fooled"]
    assert feint.load(pipeline).labels == ["neg", "pos"]
    assert report.clean_accuracy == 1
    assert fooled
    assert pipeline.predict([record["attacked"] for record in fooled]).tolist() == [
        record["after"] for record in fooled
    ]


def test_a_pipeline_s_own_threshold_is_respected():
    texts, labels = zip(*review_rows(), strict=True)
    strict = FixedThresholdClassifier(LogisticRegression(), threshold=0.999, response_method="predict_proba")
    pipeline = make_pipeline(TfidfVectorizer(), strict).fit(texts, labels)
    assert {row["label"] for row in feint.predict(pipeline, texts)} == {"neg"}
