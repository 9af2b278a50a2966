"""A classifier's shield on honest, untidy text, the choice among its repairs, and what it takes to ship one."""

import json
import logging
import pickle
import random
import re
from pathlib import Path

import numpy as np
import pytest
from conftest import MODEL_FILE, count_model, fitted_pipeline, review_rows
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import feint

LABELS = ["neg", "pos"]
CARD = "Ann Lee\nManager, Load Planning\nAcme Ltd\n12 Oak Street, Suite 400\nAustin, TX 78712\nTel: 555-555-0100"
DISCLAIMER = (
    "Disclaimer:\nThis message and any attachments are confidential and intended\nsolely for the addressee. If you "
    "have received it in error, please\nnotify the sender and delete it."
)
HISTORY = "\n\n-----Original Message-----\nFrom: Bob\nSubject: card\n\nWhere is it?"


@pytest.mark.parametrize(
    ("written", "meant", "kinds"),
    [
        ("pls tell ppl im sooo late", "please tell people i'm so late", ["texting"]),
        ("it is tooo goood, nooo", "it is too good, no", ["texting"]),
        ("r u goin? i want 2 see ur card", "are you going? i want to see your card", ["texting"]),
        ("better yhan that, whth a card", "better than that, with a card", ["misspelling"]),
        ("it is treu that the inly way is up", "it is true that the only way is up", ["misspelling"]),
        ("it was a horribleaccident, I'msorry", "it was a horrible accident, I'm sorry", ["joined"]),
        ("Whocaresaboutthat", "Who cares about that", ["joined"]),
        ("i hoep so", "i hope so", ["misspelling"]),
        ("I don't care. It's adoable.", "I don't care. It's adorable.", ["misspelling"]),
        (
            "a distubing walk with an eomtionless guide",
            "a disturbing walk with an emotionless guide",
            ["misspelling"],
        ),
        ("the resteraunt was dissapointing", "the restaurant was disappointing", ["misspelling"]),
        ("PLS, WHERE IS MY ATM CARD? I LOST IT", "Please, where is my ATM card? I lost it", ["texting", "capitals"]),
        ("a ﬁne cafe\u0301 for １２", "a fine café for 12", ["unicode"]),
        ("Jeff,\nmy card is lost.\n\nthanks\nann", "my card is lost.", ["greeting", "sign-off"]),
        (f"My card is lost.\n\nRegards,\n{CARD}\n\n{DISCLAIMER}", "My card is lost.", ["sign-off", "signature"]),
        ("Daren:\n\nJust one card is lost.\n\nJames", "Just one card is lost.", ["greeting", "sign-off"]),
        ("It is lost.\nBest,\nJaime\nEngineer at Google\n3-7060", "It is lost.", ["sign-off", "signature"]),
        ("It is lost.\n\nSue Mara\nAcme Corp.\nPh: (555) 555.0100", "It is lost.", ["signature"]),
        ("It is lost.\nKind regards,\nBig Wheel", "It is lost.\nBig Wheel", ["sign-off"]),
        (
            "we did not heve the time to see the whole movey",
            "we did not have the time to see the whole movie",
            ["misspelling"],
        ),
        (f"It is lost.\nThanks,\nAnn{HISTORY}", f"It is lost.{HISTORY}", ["sign-off"]),
    ],
)
def test_it_undoes_what_people_do(written, meant, kinds):
    repaired = feint.Shield().repair(written)
    assert (repaired.text, repaired.kinds) == (meant, kinds)


@pytest.mark.parametrize(
    "text",
    [
        "I have 2 cards, I feel ill, and the first n items take a u turn",
        "set x = u + r, see r/aww and `pls` in msg.txt, lol hmmm",
        "Ich bin im Garten und komme nicht",
        "TERMS AND CONDITIONS",
        "the file is in docs/pakage/notes for now",
        "stop downvoting the homebaked bread",
        "the cardreader is new, but this cardreader fails",
        "call `open()` on the devicehandle",
        "@fan if you are a belieber then get the tlist #tour",
        "Who was rude to you?\n\nJames",
        "Ubuntu:\n\nI get an error",
        "IS MY CARD SAFE?\nYes, it is kept in a vault.",
        "12:00:01 ERROR CONNECTION IS NOT OPEN",
        f"Please ship it to this address.\n{CARD}",
        "It is private.\nPlease notify the sender of this message.",
    ],
)
def test_in_doubt_the_text_stays(text):
    assert feint.Shield().repair(text).text == text


def test_capitals_are_lowered_only_for_a_model_that_reads_case():
    def cased(texts):
        return [[0.5, text.count("good")] for text in texts]

    def uncased(texts):
        return cased([text.lower() for text in texts])

    found = [feint.Shield().wrap(model, labels=LABELS).explain("IT IS GOOD")[0] for model in (cased, uncased)]
    assert [(item.label, item.read_as) for item in found] == [("pos", "It is good"), ("pos", "IT IS GOOD")]
    assert not found[1].changes


def test_repairs_are_switched_and_words_protected_also_after_saving(tmp_path):
    shield = feint.Shield(skip="greeting", also=["quoted"], protect=["PLS", re.compile(r"ref \w{2,4}")])
    shield.save(tmp_path)
    for each in (shield, feint.Shield.load(tmp_path)):
        assert each.repair(f"Hi, pls see ref fr33, it is fr33{HISTORY}").text == "Hi, pls see ref fr33, it is free"
        assert each.repair("On 1 May, Bob wrote:\n> Lost?\nYes it is.").text.strip() == "Yes it is."
        assert each.repair(HISTORY).text == HISTORY


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"skip": "textin"}, "did you mean texting"),
        ({"skip": "quoted", "also": "quoted"}, "both"),
        ({"protect": "/(/"}, "no regular expression"),
        ({"also": "template"}, "needs --vocabulary"),
    ],
)
def test_a_bad_choice_is_refused(options, message):
    with pytest.raises(feint.FeintError, match=message):
        feint.Shield(**options)


def test_recurring_lines_go_on_request_and_are_stored_as_digests(tmp_path):
    rows = [f"Describe the bug\n{text}\nForm {row} of the desk" for row, (text, _) in enumerate(review_rows())]
    text = "Describe the bug\nIt fails.\nForm 999 of the desk"
    assert feint.Shield(vocabulary=rows).repair(text).text == text
    feint.Shield(vocabulary=rows, also="template").save(tmp_path)
    assert feint.Shield.load(tmp_path).repair(text).text == "It fails."
    assert feint.Shield.load(tmp_path).repair("Describe the bug").text == "Describe the bug"
    assert "the bug" not in (tmp_path / "shield.json").read_text()


def test_a_saved_shield_serves_its_own_model_and_refuses_another(tmp_path):
    rows = [(f"A good film . Take {row} is great .", "pos") for row in range(30)]
    feint.shield(count_model, labels=LABELS, watch="neg", vocabulary=rows, out=tmp_path)
    stored = json.loads((tmp_path / "shield.json").read_text())
    assert stored["feint"] and stored["fitted"]["model_name"] == "count_model"
    for given in ({"shield_folder": tmp_path}, {"shield": tmp_path}, {"shield": feint.Shield.load(tmp_path)}):
        assert (
            feint.predict(lambda texts: count_model(texts), text="good , du11 b0ring", labels=LABELS, **given)[0][
                "label"
            ]
            == "neg"
        )
    with pytest.raises(feint.FeintError, match="calibrated for count_model"):
        feint.evaluate(fitted_pipeline(), rows, shield_folder=tmp_path)
    with pytest.raises(feint.FeintError, match="--watch does not apply"):
        feint.evaluate(fitted_pipeline(), rows, shield_folder=tmp_path, watch="neg")


def test_the_command_line_saves_a_shield_and_takes_it(cli):
    Path("model.py").write_text(MODEL_FILE)
    assert cli("shield", "--out", "saved", "--skip", "texting", "--protect", "b4d")[0] == 0
    asked = ("predict", "model.py:predict", "--labels", "neg,pos", "--text", "pls g00d b4d", "--json")
    for flags in (("--shield-folder", "saved"), ("--shield-skip", "texting", "--shield-protect", "b4d")):
        assert "pls good b4d" in cli(*asked, *flags)[1]


def test_a_shielded_model_predicts_as_scikit_learn_does_and_reports_its_changes(caplog):
    pipeline = make_pipeline(CountVectorizer(), LogisticRegression()).fit(["good film", "boring film"], [7, 3])
    model = pickle.loads(pickle.dumps(feint.Shield().wrap(pipeline)))
    assert model.predict(np.array(["g00d", "b0ring"])) == [7, 3] == model.classes_[::-1].tolist()
    assert model.predict_proba(["g00d film"]) == pytest.approx(pipeline.predict_proba(["good film"]))
    changed = []
    with caplog.at_level(logging.DEBUG, "feint.shield"):
        feint.Shield().wrap(pipeline, on_change=changed.append).predict(["g00d", "film"])
    assert [repaired.changes for repaired in changed] == [[("g00d", "good", "sign")]] and "g00d" in caplog.text


@pytest.mark.parametrize("thorough", [True, False])
def test_weak_cues_are_gathered_from_between_padding(thorough):
    cues, rng = "free prize call claim cash win".split(), random.Random(0)

    def spam(texts):
        counts = [(sum(cue in text for cue in cues), text.count("lunch")) for text in texts]
        return [[2.5 + lunches, found] for found, lunches in counts]

    rows = [(f"Lunch at {row}, {rng.choice(cues)} me, lunch is on", "ham") for row in range(60)]
    rows += [(", ".join(f"{cue} it now" for cue in rng.sample(cues, 4)), "spam") for _ in range(20)]
    model = feint.Shield(watch="spam", vocabulary=rows, labels=["ham", "spam"], thorough=thorough).wrap(spam)
    padded = " ".join(f"We had lunch, and more lunch. {cue} it now," for cue in cues[:4])
    assert model.predict([padded, rows[0][0]]) == ["spam", "ham"]
