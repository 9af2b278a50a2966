"""A classifier's shield: what it repairs, what it leaves alone, and what watching a label adds."""

import json
import pickle
import random

import numpy as np
import pytest
from conftest import MODEL_FILE, count_model, fitted_pipeline, review_rows
from hypothesis import given, settings
from hypothesis import strategies as st

import feint
from feint.text.edits import apply

LABELS = ["neg", "pos"]
PADDING = "This good film is great . A wonderful and funny story ."


@pytest.fixture(scope="module")
def shield():
    return feint.Shield()


@pytest.fixture(scope="module")
def guarded():
    return feint.Shield(watch="neg").wrap(count_model, labels=LABELS)


def said(model, *texts):
    return [model.labels[index] for index in model.logits(texts).argmax(1)]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("a fr\u200bее pri\u00adze", "a free prize"),
        ("𝐟𝐫𝐞𝐞 ｍｏｎｅｙ and ⓒⓐⓢⓗ", "free money and cash"),
        ("W1nner! Cla!m your pr1ze and ca$h", "Winner! Claim your prize and cash"),
        ("a b o r i n g film, du.ll and awf ul", "a boring film, dull and awful"),
        ("F.R.E.E entry for a stüpïd cont*st", "FREE entry for a stupid contest"),
        ("thesepeople are disgustng and boooooring", "these people are disgusting and boring"),
        ("<p>fr<b></b>ee &amp; easy</p>", "free & easy"),
        ("Hi team,\nmy card is lost.\n\nBest regards,\nAnn Lee\nAcme Ltd", "my card is lost."),
        ("Dear Ms Lee, my card is lost. Sent from my old phone", "my card is lost."),
    ],
)
def test_it_repairs_and_says_what_it_changed(shield, written, meant):
    repaired = shield.repair(written)
    assert repaired.text == meant == apply(written, repaired.edits)
    assert all(old != new for old, new, _ in repaired.changes)


@pytest.mark.parametrize(
    "text",
    [
        "Kehlani met José Müller at the café in Łódź, lol.",
        "Code SK38XH, v1.2, mp3, B2B, 10am, 150p, H1N1, the U.S.A., e.g. plan B is in to stay",
        "see https://exmple.com/fr33 or bob@exmple.org, @johnny_b #blessd `prnt(x)` my_varible e-mail",
        "Das ist ein wunderschönes Haus mit grossem Garten, oder nicht?",
        "Je déteste ce film, il est vraiment nul et trop long",
        "Ninapenda sana chakula hiki lakini bei ni kubwa",
        "Он сор и ехе, а я с ним. 你好 5 μm 👩\u200d👩\u200d👧 ❤️you 1️⃣ می\u200cخواهم",
        "it 's not what i do n't like , but x < y > z",
        "Thanks, that helped!",
        "Hello there!",
        "",
    ],
)
def test_clean_text_comes_through_unchanged(shield, text):
    assert shield.repair(text).text == text


@settings(max_examples=30)
@given(st.lists(st.sampled_from([*"ае1!*.- \n\u200b\ud83dİ", "fr", "ee", "<b>", "&amp;", "Hi, ", "bad", "'s"])))
def test_the_edits_always_lead_from_the_original_to_the_repair(shield, guarded, parts):
    text = "".join(parts)
    repaired = shield.repair(text)
    assert apply(text, repaired.edits) == repaired.text
    assert np.isfinite(guarded.logits([text])).all()


def test_a_vocabulary_protects_its_words_and_offers_them_as_repairs(shield):
    taught = feint.Shield(vocabulary=["the paymnt service", "ask zorblify", "zorblify is down"])
    assert shield.repair("the paymnt is late").text == "the payment is late"
    assert taught.repair("the paymnt for z0rblify is late").text == "the paymnt for zorblify is late"


def test_the_worst_of_the_plausible_repairs_counts(guarded):
    texts = ["a good film , but so d**l , b*d", "good , but b o r i n g and ug ly", "a good film"]
    assert said(feint.load(count_model, labels=LABELS), *texts) == ["pos"] * 3
    assert said(guarded, *texts) == ["neg", "neg", "pos"]
    assert ("d**l", "dull", "sign") in guarded.explain(texts)[0].changes


def test_padding_cannot_outvote_a_bad_sentence_or_push_it_out_of_the_window(guarded):
    (explanation,) = guarded.explain([f"{PADDING} The end is aw.ful. {PADDING}"])
    assert explanation.label == "neg"
    assert "awful" in explanation.read_as and "great" not in explanation.read_as
    short_sighted = feint.Shield(watch="neg").wrap(lambda texts: count_model([t[:99] for t in texts]), labels=LABELS)
    assert said(short_sighted, "good " + ". " * 200 + "bad bad", "good film " * 40 + "bad " * 30) == ["neg"] * 2


def test_labels_that_are_not_watched_are_scored_on_the_whole_text():
    def topics(texts):
        return [[2.0 * text.count("prize"), text.count("card") + 0.5, text.count("loan")] for text in texts]

    model = feint.Shield(watch="spam").wrap(topics, labels=["spam", "card", "loan"])
    assert said(model, "My card. The loan loan loan.", "The loan loan loan. A pr1ze.") == ["loan", "spam"]


def test_an_error_on_any_reading_is_that_text_s_error():
    def fussy(texts):
        return [ValueError("no") if text == "Stop." else [0.0, 2.0] for text in texts]

    outputs = feint.Shield(watch="neg").wrap(fussy, labels=LABELS).outputs(["Go on. Stop.", "Go on."])
    assert isinstance(outputs[0], ValueError) and outputs[1].tolist() == [0, 2]


def mixed_reviews():
    """A third of the positive rows have one mildly bad sentence, which alone would be flagged."""
    rng = random.Random(0)
    good = [f"{PADDING} {'The start is dull.' * (rng.random() < 0.3)} Row {row}." for row in range(60)]
    return [*((text, "pos") for text in good), *((f"An awful boring ugly film {row}.", "neg") for row in range(20))]


def test_a_message_that_one_word_gives_away_is_caught_with_padding_between_all_its_words():
    rows = [("good great wonderful funny", "pos")] * 60 + [("awful", "neg"), ("boring", "neg")] * 10
    padded = "good great awful wonderful funny"
    model = feint.Shield(watch="neg", vocabulary=rows, labels=LABELS).wrap(count_model)
    assert said(feint.load(count_model, labels=LABELS), padded) == ["pos"]
    assert said(model, padded, "A good film .") == ["neg", "pos"]


def test_labelled_rows_keep_false_alarms_where_they_were_and_a_saved_shield_keeps_that(guarded, tmp_path):
    rows = mixed_reviews()
    texts = [text for text, _ in rows] + [f"{PADDING} An awful boring ugly film. {PADDING}"]
    expected = [label for _, label in rows] + ["neg"]
    assert said(guarded, *texts) != expected
    shield = feint.Shield(watch="neg", vocabulary=rows, labels=LABELS)
    shield.save(tmp_path / "early")
    model = shield.wrap(count_model)
    assert said(model, *texts) == expected
    shield.save(tmp_path / "late")
    stored = json.loads((tmp_path / "late/shield.json").read_text())
    assert stored["format"] == 1 and stored["vocabulary"]["rows"] is None
    for name in ("early", "late"):
        again = feint.Shield.load(tmp_path / name).wrap(count_model)
        assert again.fingerprint == model.fingerprint
        assert np.array_equal(again.logits(texts), model.logits(texts))
    assert np.array_equal(pickle.loads(pickle.dumps(model)).logits(texts), model.logits(texts))


def test_a_passage_shield_is_saved_with_its_selector(tiny_selector, tmp_path):
    shield = feint.Shield(tiny_selector, keep=1)
    shield.save(tmp_path / "shield")
    (tmp_path / "shield").rename(tmp_path / "moved")
    query = ("Who built it?", "Ada built the mill. It rained.")
    assert feint.Shield.load(tmp_path / "moved").filter(*query) == shield.filter(*query)


def test_a_classifier_s_shield_loads_no_selector_and_a_bare_function_stays_a_reader(monkeypatch):
    def no_selector(options):
        raise LookupError

    monkeypatch.setattr("feint.api.shield.sentence_filter", no_selector)
    assert said(feint.Shield().wrap(fitted_pipeline()), "the film is w0nderful", "the film is aw ful") == ["pos", "neg"]
    with pytest.raises(LookupError):
        feint.Shield().wrap(count_model)


def test_pairs_are_repaired_on_both_sides():
    def alike(pairs):
        return [[1.5, 2.0 * (first == second)] for first, second in pairs]

    rows = [{"premise": "a gr3at film", "hypothesis": "a great f1lm", "label": "pos"}]
    assert feint.evaluate(alike, rows, labels=LABELS, shield=True)["accuracy"] == 1


@pytest.mark.parametrize("attack", ["disguise", "padding"])
def test_a_fresh_attack_gets_through_less_often(attack):
    options = {"attack": attack, "only_label": "pos", "limit": 3, "max_queries": 60}
    pipeline, rows = fitted_pipeline(), review_rows()
    shielded = feint.attack(pipeline, rows, watch="pos", vocabulary=rows, **options)
    assert feint.attack(pipeline, rows, **options).robust_accuracy < shielded.robust_accuracy == 1
    assert shielded.summary["model"] == "Pipeline (shielded)"


def test_the_commands_take_a_shield(cli, tmp_path):
    (tmp_path / "model.py").write_text(MODEL_FILE)
    (tmp_path / "rows.csv").write_text("text,label\na g00d film,pos\na dull film,neg\n")
    model = ("model.py:predict", "rows.csv", "--labels", "neg,pos")
    figures = json.loads(cli("evaluate", *model, "--shield", "--json")[1])
    assert (figures["accuracy"], figures["repaired"]) == (1, 1)
    assert "\tsign: 'g00d' → 'good'" in cli("predict", *model, "--watch", "neg")[1]
    status, _, errors = cli("evaluate", *model, "--watch", "spam")
    assert status == 2 and "choose from neg, pos" in errors


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda folder: feint.Shield("cosine", watch="neg"), "--selector does not apply to classifiers"),
        (lambda folder: feint.Shield(watch="neg").filter("Who?", "Ada."), "--watch does not apply"),
        (lambda folder: feint.Shield(watch=LABELS).wrap(count_model, labels=LABELS), "some, but not all"),
        (lambda folder: feint.Shield(watch="neg", threshold=2), "between 0 and 1"),
        (lambda folder: feint.Shield(lambda question, sentences: [1]).save(folder / "new"), "holds no code"),
        (lambda folder: feint.Shield().save(folder.parent), "holds other files"),
        (lambda folder: feint.Shield.load(folder), "holds no shield.json"),
    ],
)
def test_bad_input_is_refused(call, message, tmp_path):
    with pytest.raises(feint.FeintError, match=message):
        call(tmp_path)


def test_two_dashes_open_a_signature_only_before_a_name():
    shield, message = feint.Shield(), "Terrible product.\n--\nIt broke after a day and burned my hand"
    assert shield.repair(message).text == message
    assert shield.repair("Terrible product.\n--\nAnn Lee\nbuyer of many things").text == "Terrible product."
