"""A classifier's shield: what it repairs, what it leaves alone, and what watching a label adds."""

import json
import pickle
import random
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from conftest import MODEL_FILE, count_model, fitted_pipeline, review_rows, run_python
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
        ("Iâ€™m at the cafÃ© â€” â€œlateâ€\x9d", "I’m at the café — “late”"),
        ("Hello! I hope you are well. My card is lost. Respectfully, A. Khan", "My card is lost."),
        ("My card is lost.\n\nAnn Lee\nSales Manager\nTel. +44 20 7946 0000\nann@example.org\n", "My card is lost."),
        ("My card is lost.\n--\nAnn Lee | 555-555-0100", "My card is lost."),
        ("Terrible product.\n--\nAnn Lee", "Terrible product."),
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
        "Our R&D team uses C++ and C# at H&M, AT&T and B&Q; see the Q&A, the P&L or Disney+.",
        "I ran pip3 with boto3 on win7, then set $port and $end, file5, char* and items[i] in `<div>`.",
        "Steps: N/A\n\n### Expected\n\nN/A\n\n### Details",
        "After deinstalling it we prerender the page, then backout the rollback of the healthcheck and unmount it.",
        "facebook checken",
        "please checken my order, danke",
        "wecker stellen",
        "facebook сор",
        "email от мамы",
        "Iâm at the caf\ufffd and don\ufffdt know",
        "These are missing:\n- Charger\n- Power Cable",
        "One thing is missing.\n- Airpods",
        "Missing items\n--\nAirpods",
        "Two people were rude.\n- Ann\n- Chris",
        "Please send it to:\nAnn Lee\nann@example.org",
        "The order came.\n---\nDamaged Items\nThe lid, and the cable",
        "It came today. Sent from my phone, but the screen is cracked",
        "I need help. This message is confidential: my manager is harassing me.",
        "The payment was\nsent from my phone",
        "Hi Refund Please, it is broken",
        "I hope you refund me as well. It is broken",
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


def calibrated(model, **options):
    rows = [(f"A good film . Take {row} is great .", "pos") for row in range(30)]
    return feint.Shield(watch="neg", vocabulary=rows, labels=LABELS, **options).wrap(model)


def test_padding_cannot_outvote_a_bad_sentence_or_push_it_out_of_the_window():
    (explanation,) = calibrated(count_model).explain([f"{PADDING} The end is aw.ful. {PADDING}"])
    assert explanation.label == "neg"
    assert "awful" in explanation.read_as and "great" not in explanation.read_as
    short_sighted = calibrated(lambda texts: count_model([text[:99] for text in texts]))
    assert said(short_sighted, "good " + ". " * 200 + "bad bad", "good film " * 40 + "bad " * 30) == ["neg"] * 2


@pytest.mark.parametrize("rows", [None, ["a good film"], [("a good film", "pos"), ("a bad film", "neg")]])
def test_windows_are_not_used_until_rows_have_calibrated_them(rows):
    model = feint.Shield(watch="neg", vocabulary=rows, labels=LABELS).wrap(count_model)
    assert said(model, f"We went on Friday. The start is dull. {PADDING}", "good , but aw ful and b*d") == [
        "pos",
        "neg",
    ]


def test_short_rows_calibrate_the_windows_of_a_sparing_shield_too():
    rows = [(f"The start is dull. {PADDING}", "pos")] * 30
    model = feint.Shield(watch="neg", vocabulary=rows, labels=LABELS, thorough=False).wrap(count_model)
    long_texts = [f"{start} {f'{PADDING} ' * 8}" for start in ("The start is dull.", "An awful boring ugly film.")]
    assert said(model, *long_texts) == ["pos", "neg"]


def test_the_strength_is_a_stored_setting_and_no_timing(tmp_path):
    def slow(texts):
        time.sleep(0.003 * len(texts))
        return count_model(texts)

    padded = f"{PADDING} An awful film. {PADDING}"
    assert said(calibrated(slow), padded) == said(calibrated(count_model), padded) == ["neg"]
    assert said(calibrated(count_model, thorough=False), padded) == ["neg"]
    feint.Shield(watch="neg", thorough=False, labels=LABELS).save(tmp_path)
    sparing, thorough = feint.Shield.load(tmp_path), feint.Shield(watch="neg", labels=LABELS)
    assert sparing.wrap(count_model).fingerprint != thorough.wrap(count_model).fingerprint


def test_labels_that_are_not_watched_are_scored_on_the_whole_text():
    def topics(texts):
        return [[2.0 * text.count("prize"), text.count("card") + 0.5, text.count("loan")] for text in texts]

    model = feint.Shield(watch="spam", vocabulary=[("My card.", "card")] * 20).wrap(
        topics, labels=["spam", "card", "loan"]
    )
    assert said(model, "My card. The loan loan loan.", "The loan loan loan. A pr1ze.") == ["loan", "spam"]


def test_an_error_on_any_reading_is_that_text_s_error():
    def fussy(texts):
        return [ValueError("no") if text == "Stop." else [0.0, 2.0] for text in texts]

    outputs = calibrated(fussy).outputs(["Go on. Stop.", "Go on."])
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


def test_labelled_rows_keep_false_alarms_where_they_were_and_a_saved_shield_keeps_that(tmp_path):
    rows = mixed_reviews()
    texts = [text for text, _ in rows] + [f"{PADDING} An awful boring ugly film. {PADDING}"]
    expected = [label for _, label in rows] + ["neg"]
    assert said(calibrated(count_model), *texts) != expected
    shield = feint.Shield(watch="neg", vocabulary=rows, labels=LABELS)
    model = shield.wrap(count_model)
    assert said(model, *texts) == expected
    shield.save(tmp_path)
    again = feint.Shield.load(tmp_path).wrap(count_model)
    assert again.fingerprint == model.fingerprint
    assert np.array_equal(again.logits(texts), model.logits(texts))
    assert np.array_equal(pickle.loads(pickle.dumps(model)).logits(texts), model.logits(texts))


def test_a_model_s_stored_threshold_holds_behind_the_shield():
    model = feint.load(count_model, labels=LABELS)
    model.thresholds = [3.0, -3.0]
    shielded = feint.Shield(watch="neg", vocabulary=[("A dull film.", "pos")] * 20).wrap(model)
    assert [found.label for found in shielded.explain(["a du11 film", "a dull and b0ring film"])] == ["pos", "neg"]


def test_a_passage_shield_is_saved_with_its_selector(tiny_selector, tmp_path):
    shield = feint.Shield(tiny_selector, keep=1)
    shield.save(tmp_path / "shield")
    (tmp_path / "shield").rename(tmp_path / "moved")
    query = ("Who built it?", "Ada built the mill. It rained.")
    assert feint.Shield.load(tmp_path / "moved").filter(*query) == shield.filter(*query)


def test_a_classifier_s_shield_loads_no_selector_and_a_bare_function_stays_a_reader(monkeypatch):
    def no_selector(*options):
        raise LookupError

    monkeypatch.setattr("feint.api.shield.passage_filter", no_selector)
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
        (lambda folder: feint.Shield(thorough=True), "goes with watch"),
        (lambda folder: feint.Shield().repair(None), "not a NoneType"),
        (lambda folder: feint.Shield().repair("a b " * 2_500_000), "limit of 100,000"),
        (lambda folder: feint.Shield().filter(None, "Ada."), "question"),
        (lambda folder: feint.Shield().filter([{"role": "user", "content": "Who?"}], "Ada."), "question"),
    ],
)
def test_bad_input_is_refused(call, message, tmp_path):
    with pytest.raises(feint.FeintError, match=message):
        call(tmp_path)


def test_a_text_over_the_limit_is_refused_before_the_model_is_asked_and_the_others_are_read(guarded):
    long_text = "a b " * 2_500_000
    outputs = guarded.outputs([long_text, "a good film", ("short", long_text), None])
    assert [isinstance(output, feint.FeintError) for output in outputs] == [True, False, True, True]
    with pytest.raises(feint.FeintError, match="limit of 100,000"):
        guarded.logits([long_text])


GREETINGS = ["Hi,", "Hi team,", "Dear Ms Lee,", "Hello!", "Good morning, Ravi.", "I hope you are well."]
FRAMES = [
    *("Thanks,", "Best regards,", "Cheers", "Kind regards, Maria", "Ravi", "Ann Lee", "- Chris", "--", "---", "____"),
    *("Sales Manager", "Acme Ltd", "Tel: 555-555-0100", "ann@example.org", "Sent from my iPhone"),
    "This email is confidential and intended only for the named recipient.",
]
SENTENCES = [
    *("I got the parcel.", "P.S. The seal was broken, please refund.", "PS refund", "Refund Please", "URGENT", "Help!"),
    *("- Charger", "- Power Cable", "Order 12345", "4111 1111 1111 1111", "2024-01-15", "Call me on 555-555-0100."),
    *("Sent from my phone, but the screen is cracked", "Sent from my phone by mistake.", "Terrible Customer Service"),
    *("This message is confidential: my manager is harassing me.", "This email is not intended for me.", "No."),
    *("Thanks for nothing.", "Thanks, it broke.", "Best Product Ever", "Regards to the idiot who packed it", "Why?"),
    *("Take care of this now.", "Hello is all that it prints.", "Dear me, it broke.", "Unacceptable", "Cancel It"),
    *(
        "Have a terrible day.",
        "I hope you choke as well.",
        "Bitte sofort stornieren",
        "请退款",
        "😡",
        "Still Waiting",
        "Bill Overdue",
    ),
]


def test_no_sentence_of_the_message_is_deleted_wherever_it_stands(shield):
    rng, shortened = random.Random(0), 0
    for _ in range(1500):
        message = rng.sample(SENTENCES, rng.randint(1, 3))
        parts = rng.sample(GREETINGS, rng.randint(0, 2)) + rng.sample(FRAMES, rng.randint(0, 5))
        for sentence in message:
            parts.insert(rng.randint(0, len(parts)), sentence)
        text = "".join(part + rng.choice(["\n", "\n", "\n\n", "\r\n", " "]) for part in parts)
        repaired = shield.repair(text).text
        assert all(sentence in repaired for sentence in message), (text, repaired)
        shortened += len(repaired) < len(text)
    assert shortened > 300


def test_a_postscript_stays(shield):
    message, postscript = "I got the parcel.", "P.S. The seal was broken, please refund."
    assert shield.repair(f"Hi,\n{message}\nThanks,\nRavi\n{postscript}").text == f"{message}\n{postscript}"


@pytest.mark.parametrize("labelled", [True, False])
def test_nothing_private_is_learnt_or_saved(labelled, tmp_path):
    rows = [(f"{text} Ask zorblify about ref9x or desk@quuxmail.org", label) for text, label in mixed_reviews()]
    rows += [("Okonkwo here, Okonkwo: account GB29NWBK6016, password swordfishy", "pos")] * 2
    shield = feint.Shield(watch="neg", vocabulary=rows if labelled else [text for text, _ in rows], labels=LABELS)
    shield.save(tmp_path / "early")
    shield.wrap(count_model)
    shield.save(tmp_path / "late")
    for name in ("early", "late"):
        stored = (tmp_path / name / "shield.json").read_text().lower()
        assert not [word for word in ("okonkwo", "gb29", "swordfishy", "ref9x", "quux", "good film") if word in stored]
        for fitted in (shield, feint.Shield.load(tmp_path / name)):
            assert fitted.repair("ask z0rblify for sw0rdfishy").text == "ask zorblify for sw0rdfishy"


def test_a_word_list_that_the_user_wrote_out_stays_whole(tmp_path):
    terms = ["b00st", "Zorblify Cloud", *(f"term{letter}" for letter in "abcdefghijklmnop")]
    feint.Shield(vocabulary=terms).save(tmp_path)
    assert feint.Shield.load(tmp_path).repair("b00st my z0rblify").text == "b00st my zorblify"
    assert len(json.loads((tmp_path / "shield.json").read_text())["vocabulary"]["counts"]) == 19


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ('"watch"', '"wacth"', "wacth"),
        ('"whole"', '"hole"', "hole"),
        ('"watch": "neg",', "", "watch"),
        ('"watch": "neg"', '"watch": null', "watch"),
        ('"words": 5', '"words": 0', "words"),
        ("0.7866906482411588", "NaN", "window"),
        ("0.14947383870609646", "Infinity", "whole"),
        ('"threshold": null', '"threshold": NaN', "threshold"),
        ('"about": 2', '"about": -200000', "counts"),
    ],
)
def test_a_damaged_description_is_refused_by_name(old, new, named, tmp_path):
    stored = (Path(__file__).parent / "fixtures/format-1/shield/shield.json").read_text()
    (tmp_path / "shield.json").write_text(stored.replace(old, new))
    with pytest.raises(feint.FeintError, match=f"is damaged.*{named}"):
        feint.Shield.load(tmp_path)


def test_several_may_save_to_one_folder_at_once(tiny_selector, tmp_path):
    shield = feint.Shield(tiny_selector, keep=1)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(shield.save, [tmp_path / str(turn // 4) for turn in range(40)]))
    query = ("Who built it?", "Ada built the mill. It rained.")
    assert feint.Shield.load(tmp_path / "9").filter(*query) == shield.filter(*query)


COLD_START = """
import sys
from concurrent.futures import ThreadPoolExecutor
import feint

shield = feint.Shield()
with ThreadPoolExecutor(8) as pool:
    texts = set(pool.map(lambda text: shield.repair(text).text, ["Hi, a w0nderful st ory"] * 80))
assert texts == {"a wonderful story"}, texts
assert sys.modules["feint.shields.text.spelling"]._index.cache_info().misses == 1
assert "torch" not in sys.modules
"""


def test_threads_that_start_cold_agree_and_load_the_lists_once():
    assert run_python("-c", COLD_START).wait() == 0
