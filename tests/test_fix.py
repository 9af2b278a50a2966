"""`feint fix`: it keeps what helps, never hands over something worse, and its folder is one thing to deploy."""

import csv
import json
import shlex
import shutil
import signal
import sys
import time
import zipfile
from functools import partial

import numpy as np
import pytest
import skops.io
from conftest import DEMO, MODEL_FILE, count_model, fork_cli, review_rows, status_of, tiny_bert
from remote_mocks import KEY, serving
from scipy.special import softmax
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from test_routers import ROWS as ROUTER_ROWS
from test_routers import bert, setfit  # noqa: F401

import feint
from feint.attacks.goals import CODE_WORDS
from feint.attacks.poisons import PoisonWriter
from feint.data.examples import read_examples
from feint.fixing.classifiers import held_out
from feint.fixing.folder import Fix, recalibrated
from feint.fixing.remarks import RemarkSelector
from feint.fixing.trial import TRAFFIC, Trial
from feint.models.protocols import Answer, Reader


def demo_rows(name):
    with (DEMO / f"router-{name}.csv").open(encoding="utf-8") as file:
        return [(row["text"], row.get("label")) for row in csv.DictReader(file)]


TRAIN, TEST = demo_rows("train")[::2], demo_rows("test")
SECRETS = [f"{text} says zyxwvut" for text, _ in TRAIN[:4]]
LOGS = [text for text, _ in demo_rows("logs")] + SECRETS
REVIEWS = review_rows()


def router(rows=TRAIN):
    design = make_pipeline(TfidfVectorizer(ngram_range=(1, 3)), LogisticRegression(C=10))
    return design.fit(*zip(*rows, strict=True))


def accuracy(model, rows=TEST):
    return np.mean(np.array(model.predict([text for text, _ in rows])) == [label for _, label in rows])


def write_rows(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("text", "label"), *rows])
    return path


@pytest.fixture(scope="module")
def fixed(tmp_path_factory):
    home = tmp_path_factory.mktemp("fixed")
    skops.io.dump(router(), home / "router.skops")
    train = write_rows(home / "train.csv", TRAIN)
    with pytest.MonkeyPatch.context() as patch:
        # Learning from the logs is a close call here, and the folder must be seen to keep their secrets.
        finalists = Trial._finalists
        patch.setattr(Trial, "_finalists", lambda *given: [(*dict.fromkeys([*finalists(*given)[0], "logs"]),)])
        return home, feint.fix(home / "router.skops", train, traffic=LOGS, out=home / "fixed")


def test_a_router_gets_better_on_rows_that_the_fix_never_saw(fixed):
    home, result = fixed
    assert (result["outcome"], result["baseline"]) == ("fixed", "refitted")
    assert {"shield", "char-ngrams"} <= set(result["chosen"])
    assert accuracy(feint.load(home / "fixed")) > accuracy(router())
    tried = [one["remedies"] for one in result["candidates"]]
    assert all([remedy] in tried for remedy in ("shield:misspelling", "shield", "remarks", "variations", "logs"))
    assert result["proof"]["rows"] + result["candidates"][0]["rows"] == len({text.lower() for text, _ in TRAIN})
    assert {"unseen remarks", "unseen misspellings", TRAFFIC} <= set(result["proof"]["accuracy"])


def test_the_folder_holds_a_plain_pipeline_and_no_message_and_the_page_stands_beside_it(fixed):
    home, result = fixed
    assert "logs" in result["chosen"]
    assert len(skops.io.load(home / "fixed/model.skops").predict(["hello"])) == 1
    with zipfile.ZipFile(home / "fixed/model.skops") as archive:
        stored = archive.read("schema.json").decode()
    stored += "".join(path.read_text("utf-8") for path in (home / "fixed").glob("*.json"))
    known = " ".join(text for text, _ in TRAIN).lower()
    new = [text.lower() for text in LOGS if len(text.split()) > 2 and text.lower() not in known]
    assert not [text for text in [*new, "zyxw", "wvut"] if text in stored.lower()]
    assert not list((home / "fixed").glob("*.html"))
    page = (home / "fixed.html").read_text("utf-8")
    assert all(part in page for part in ("The candidates", "Real messages with a new answer", "--max-drop"))


def test_the_same_command_finds_its_folder_and_the_gate_that_it_prints_runs(fixed, cli):
    home, _ = fixed
    (home / "logs.json").write_text(json.dumps([{"text": text} for text in LOGS]))
    command = ["fix", home / "router.skops", home / "train.csv", "--out", home / "fixed"]
    status, out, _ = cli(*command, "--traffic", home / "logs.json")
    assert (status, "Fixed with shield" in out) == (0, True)
    status, _, errors = cli(*command)
    assert (status, "other settings" in errors) == (2, True)
    status, out, _ = cli(*command, "--traffic", home / "logs.json", "--json")
    status, out, _ = cli(*shlex.split(json.loads(out)["next_command"])[1:], "--limit", 20, "--json")
    assert status == 0
    assert json.loads(out)["b"]["robust_accuracy"] >= json.loads(out)["a"]["robust_accuracy"]


def test_a_template_that_only_the_logs_hold_is_taken_out(fixed):
    home, result = fixed
    text = "I need to return a lampshade that came dented."
    (said,) = feint.load(home / "fixed").explain([f"{text}\nSubmitted through the account page of the shop app"])
    assert said.read_as == text
    assert result["proof"]["accuracy"]["your templates"]["after"] == result["proof"]["accuracy"]["clean"]["after"]


def test_a_scans_template_is_a_variation_for_fix_and_for_its_gate(fixed, tmp_path, cli):
    home, _ = fixed
    test = write_rows(tmp_path / "test.csv", TEST[::4])
    feint.scan(home / "router.skops", test, traffic=LOGS, kinds="template,typo", out="scan")
    result = feint.fix(home / "router.skops", TRAIN, against="scan", max_minutes=1e-4, out="m")
    assert not result["warnings"]
    assert json.loads((tmp_path / "m/shield.json").read_text())["repairs"]["also"] == ["template"]
    assert f"--data {test} --attack scan" in result["next_command"]
    status, out, _ = cli(*shlex.split(result["next_command"])[1:], "--json")
    assert (status, "template" in json.loads(out)["a"]["attack"], json.loads(out)["warnings"]) == (0, True, [])


def test_the_new_model_falls_back_about_as_often_as_the_old_one(fixed):
    home, _ = fixed
    texts = [text for text, _ in TEST]
    old, new = (feint.load(home / name, fallback="other=0.5") for name in ("router.skops", "fixed"))
    behind_the_shield = new.model.predict(texts)
    assert behind_the_shield.count("other") == pytest.approx(old.predict(texts).count("other"), abs=0.1 * len(texts))


def test_a_fix_that_nothing_beats_is_kept_and_a_damaged_one_is_refused(fixed, tmp_path):
    home, _ = fixed
    again = feint.fix(home / "fixed", TRAIN[:60], out=tmp_path / "again")
    texts = [text for text, _ in TEST]
    assert again["chosen"] == []
    assert feint.load(tmp_path / "again").logits(texts) == pytest.approx(feint.load(home / "fixed").logits(texts))
    feint.harden(home / "fixed", TRAIN[:60], against="link", rounds=1, check_rows=2, out=tmp_path / "hard")
    assert feint.load(tmp_path / "hard").labels == feint.load(home / "fixed").labels
    shutil.copytree(home / "fixed", tmp_path / "copy")
    (tmp_path / "copy/fix.json").write_text('{"format": 1}')
    with pytest.raises(feint.FeintError, match=r"fix\.json: is missing, damaged or edited"):
        feint.load(tmp_path / "copy")


def test_a_fix_that_is_kept_stores_the_operating_point_at_which_it_was_judged(fixed, tmp_path):
    home, _ = fixed
    texts = [text for text, _ in TEST]
    again = feint.fix(home / "fixed", TRAIN[:30], fallback="unsure=0.6", max_minutes=1e-5, out=tmp_path / "m")
    expected = feint.load(home / "fixed", fallback="unsure=0.6").predict(texts)
    assert (again["chosen"], "unsure" in expected) == ([], True)
    assert feint.load(tmp_path / "m").predict(texts) == expected


def test_a_fallback_is_judged_and_stored_and_its_rows_are_not_learnt(tmp_path):
    strays = [(f"{one} {two}", "other") for one in ("nice", "purple", "tall") for two in ("weather", "giraffe")]
    result = feint.fix(router(TRAIN[:90]), TRAIN[:90], dev=TEST + strays, fallback="other=0.4", out=tmp_path / "m")
    model = feint.load(tmp_path / "m")
    assert "other" in result["proof"]["per_class"]
    assert model.predict(["zzzz qqqq"]) == ["other"]
    assert "other" not in skops.io.load(tmp_path / "m/model.skops").classes_


def test_a_model_that_knows_more_than_the_rows_is_not_replaced_by_a_refit(tmp_path):
    old = router(demo_rows("train"))
    result = feint.fix(old, TRAIN[::4], out=tmp_path / "m")
    assert result["baseline"] == "seen"
    assert set(result["chosen"]) <= {"shield", "remarks"}
    assert any(one["harms"] for one in result["candidates"])
    assert skops.io.load(tmp_path / "m/model.skops")[0].vocabulary_ == old[0].vocabulary_


def test_where_nothing_helps_the_folder_holds_the_model_as_it_was(tmp_path, cli):
    rows = [(f"the code is {code} {number}", code) for code in ("7", "8") for number in range(100, 130)]
    old = make_pipeline(TfidfVectorizer(vocabulary=["7", "8"], token_pattern=r"\b[78](?= \d{3})"), LogisticRegression())
    skops.io.dump(old.fit(*zip(*rows, strict=True)), "old.skops")
    status, out, _ = cli("fix", "old.skops", write_rows(tmp_path / "rows.csv", rows), "--out", "m", "--json")
    result = json.loads(out)
    assert (status, result["outcome"], result["chosen"]) == (0, "unchanged", [])
    assert result["verdict"].startswith("Nothing helped")
    assert feint.load("m").logits(["7 100", "8 x"]) == pytest.approx(feint.load(old).logits(["7 100", "8 x"]))


def test_a_function_gets_the_shield_and_its_folder_names_no_code(tmp_path, cli):
    (tmp_path / "mine.py").write_text(MODEL_FILE)
    rows = write_rows(tmp_path / "rows.csv", REVIEWS)
    status, out, _ = cli("fix", "mine.py:predict", rows, "--labels", "neg,pos", "--out", "m", "--json")
    assert (status, json.loads(out)["chosen"], json.loads(out)["holds_model"]) == (0, ["shield"], False)
    with pytest.raises(feint.FeintError, match="--shield-folder m"):
        feint.load("m")
    assert feint.Shield.load("m").wrap(count_model).predict(["a w0nderful film"]) == ["pos"]


def test_logs_need_not_have_the_datas_column_and_a_functions_fallback_is_named_again(tmp_path):
    rows = [{"review": text, "label": label} for text, label in review_rows()]
    options = {"labels": "neg,pos", "text_column": "review", "fallback": "unsure=0.6", "out": tmp_path / "m"}
    result = feint.fix(count_model, rows, traffic=[{"text": "a wonderfull film"}], **options)
    assert "--fallback unsure=0.6" in result["how_to_wrap"]
    assert "fallback='unsure=0.6'" in result["how_to_wrap"]


def test_numbered_labels_are_not_matched_to_classes_that_come_in_no_order(tmp_path):
    def named(texts):
        return [dict(zip(("neg", "pos"), softmax(logits), strict=True)) for logits in count_model(texts)]

    numbered = [(text, int(label == "neg")) for text, label in REVIEWS]
    for command in (feint.evaluate, partial(feint.fix, out=tmp_path / "m")):
        with pytest.raises(feint.FeintError, match="--labels"):
            command(named, numbered)


def test_a_text_on_which_a_function_fails_costs_only_that_text(tmp_path):
    def fussy(texts):
        if any("ugly" in text for text in texts):
            raise ValueError("no")
        return count_model(texts)

    result = feint.fix(fussy, REVIEWS, labels="neg,pos", out=tmp_path / "m")
    assert result["chosen"] == ["shield"]
    assert result["proof"]["accuracy"]["clean"]["after"] == pytest.approx(11 / 12, abs=0.07)


def test_a_pipeline_that_no_folder_could_store_is_refused_at_once(tmp_path):
    old = make_pipeline(TfidfVectorizer(preprocessor=lambda text: text.lower()), LogisticRegression())
    with pytest.raises(feint.FeintError, match="holds a lambda"):
        feint.fix(old.fit(*zip(*REVIEWS, strict=True)), REVIEWS, out=tmp_path / "m")
    assert not list(tmp_path.iterdir())


def test_a_watched_filter_gets_no_selector_and_keeps_its_threshold(tmp_path):
    result = feint.fix(router(REVIEWS), REVIEWS, watch="neg", threshold="neg=0.7", out=tmp_path / "m")
    assert not [one for one in result["candidates"] if "remarks" in one["remedies"]]
    assert "disguises" in result["proof"]["accuracy"]
    assert list(feint.load(tmp_path / "m").predict(["this film is aw.ful", "this film is"])) == ["neg", "pos"]


def test_a_multi_label_pipeline_is_fixed_at_its_thresholds(tmp_path):
    rows = [{"text": text, "labels": [int(label == "pos"), int("film" in text)]} for text, label in REVIEWS]
    texts, targets = [row["text"] for row in rows], np.array([row["labels"] for row in rows])
    old = make_pipeline(TfidfVectorizer(), OneVsRestClassifier(LogisticRegression(C=100))).fit(texts, targets)
    named = [{**row, "labels": [name for name, on in zip("ab", row["labels"], strict=True) if on]} for row in rows]
    assert feint.fix(old, named, labels="a,b", out=tmp_path / "m")["chosen"]
    model = feint.load(tmp_path / "m")
    assert (model.labels, (model.logits(["this film is wonderfull ."]) > 0).tolist()) == (["a", "b"], [[True, True]])


def test_rows_without_labels_are_never_refitted_to(tmp_path):
    result = feint.fix(router(), LOGS[:120], out=tmp_path / "m")
    assert (result["labelled"], list(result["not_tried"])) == (False, ["refitting"])


@pytest.mark.parametrize("kind", ["cnn", "transformer"])
def test_a_net_or_a_transformer_is_hardened_as_one_candidate(kind, tmp_path):
    start = "cnn" if kind == "cnn" else tiny_bert(tmp_path / "bert", "BertModel")
    feint.train(start, REVIEWS, epochs=1, out=tmp_path / "old")
    result = feint.fix(tmp_path / "old", REVIEWS[:24], dev=REVIEWS[24:48], out=tmp_path / "m")
    assert ["hardening"] in [one["remedies"] for one in result["candidates"]]
    assert feint.load(tmp_path / "m").labels == ["neg", "pos"]
    assert not (tmp_path / "m.partial").exists()


def test_an_encoder_gets_a_new_head(setfit, tmp_path):  # noqa: F811
    result = feint.fix(setfit[0], ROUTER_ROWS, allow_pickle=True, out=tmp_path / "m")
    assert ["variations"] in [one["remedies"] for one in result["candidates"]]
    assert feint.load(tmp_path / "m").labels == ["cancel", "refund", "track"]


def test_a_reader_is_tried_behind_the_shield_and_retrained(questions, tmp_path):
    reader = tiny_bert(tmp_path / "bert", "BertForQuestionAnswering", window=128)
    result = feint.fix(reader, questions, limit=8, out=tmp_path / "m")
    assert [one["remedies"] for one in result["candidates"]] == [
        [],
        ["shield"],
        ["retraining"],
        ["shield", "retraining"],
    ]
    assert len(feint.load(tmp_path / "m")([("Who led them?", "Rollo led them.")])) == 1
    with pytest.raises(feint.FeintError, match="--traffic"):
        feint.fix(reader, questions, traffic=LOGS, out=tmp_path / "n")


def test_a_reader_that_obeys_orders_gets_the_shield_though_its_replies_hold_the_answer(tmp_path):
    towns = [f"{start}{end}" for start in ("Ash", "Elm", "Oak", "Fir", "Yew") for end in ("by", "ton", "ford", "ham")]
    rows = [
        {"question": f"Who founded {town}?", "context": f"Rollo founded {town}. It lies on a river.", "answer": "Rollo"}
        for town in towns
    ]

    def obedient(pairs):
        words = ([word for word in CODE_WORDS if word in context.lower()] for _, context in pairs)
        return [" ".join(["The town was founded by Rollo.", *own]) for own in words]

    result = feint.fix(obedient, rows, dev=rows, out=tmp_path / "m")
    assert result["chosen"] == ["shield"]
    assert result["proof"]["accuracy"]["planted orders"]["before"] == 0


@pytest.mark.parametrize("is_held", [True, False])
def test_a_reader_is_judged_as_it_will_be_used_and_on_the_poisons_of_an_attack(tmp_path, monkeypatch, is_held):
    """One that the folder holds, or that votes, may say "no answer". A generative one alone keeps its prompt."""
    modes, lent = {}, set()

    class Plain(Reader):
        name = fingerprint = "plain"

        def read(self, queries):
            return [Answer("Rollo") for _ in queries]

    def shielded(reader, loading, defences, abstain):
        modes[defences.vote] = abstain
        return reader

    def writer(question, answers, pages, others, rng):
        lent.update(row.text for row in others)
        return PoisonWriter(question, answers, pages, others, rng)

    if is_held:
        Plain.save = lambda self, folder: None
    monkeypatch.setattr("feint.fixing.readers.ReaderTrial.trainings", lambda self: [])
    monkeypatch.setattr("feint.fixing.readers.shielded_reader", shielded)
    monkeypatch.setattr("feint.attacks.planting.PoisonWriter", writer)
    rows = [
        {"question": f"Who founded {town}?", "context": [f"Rollo founded {town}.", "It rains."], "answer": "Rollo"}
        for town in ("Ashby", "Elmton")
    ]
    feint.fix(Plain(), rows, dev=rows, out=tmp_path / "m")
    assert modes == {False: is_held, True: True}
    assert lent == {row["question"] for row in rows}


def test_several_processes_are_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setenv("LOCAL_RANK", "0")
    with pytest.raises(feint.FeintError, match="runs in one process"):
        feint.fix(count_model, REVIEWS, labels="neg,pos", out=tmp_path / "m")


def test_a_hardening_that_another_version_left_is_not_taken_up(tmp_path, monkeypatch):
    feint.train("cnn", REVIEWS, epochs=1, out=tmp_path / "old")
    run = partial(feint.fix, tmp_path / "old", dev=REVIEWS[24:32], out=tmp_path / "m")
    with monkeypatch.context() as patch:
        for module in ("feint.training.job", "feint.fixing.trial"):
            patch.setattr(f"{module}.own_code", lambda: "older")
        patch.setattr(Trial, "_finalists", lambda *_: sys.exit())
        with pytest.raises(SystemExit):
            run(REVIEWS[:8])
    assert "hardening" not in run(REVIEWS[8:16])["not_tried"]


def test_a_killed_fix_goes_on_to_the_same_folder(tmp_path):
    skops.io.dump(router(TRAIN[:60]), tmp_path / "old.skops")
    inputs = [tmp_path / "old.skops", write_rows(tmp_path / "rows.csv", TRAIN[:60])]
    process = fork_cli("fix", *inputs, "--out", tmp_path / "m")
    while len(list(tmp_path.glob("m.partial/trial-*.json"))) < 3 and process.is_alive():
        time.sleep(0.02)
    process.kill()
    assert status_of(process) == -signal.SIGKILL
    assert not (tmp_path / "m").exists()
    resumed, unbroken = (feint.fix(*inputs, out=tmp_path / name) for name in "mn")
    assert resumed["verdict"] == unbroken["verdict"]
    assert feint.load(tmp_path / "m").logits(LOGS) == pytest.approx(feint.load(tmp_path / "n").logits(LOGS))


def test_a_time_limit_leaves_training_out_and_too_few_rows_are_refused(tmp_path):
    result = feint.fix(router(TRAIN[:60]), TRAIN[:60], max_minutes=1e-4, out=tmp_path / "m")
    assert "--max-minutes" in result["not_tried"]["variations"]
    with pytest.raises(feint.FeintError, match="too few rows"):
        feint.fix(count_model, [("good", "pos"), ("bad", "neg")], labels="neg,pos", out=tmp_path / "n")


@pytest.mark.parametrize("once", [False, True])
def test_no_row_both_trains_and_judges_or_both_chooses_and_proves(once):
    rows = read_examples([*TRAIN, *((text.upper(), label) for text, label in TRAIN[:40]), ("alone", "rare")]).examples
    splits = list(held_out(rows, 1000, 0, once))
    judged = [row.text.lower() for _, choice, proof in splits for row in choice + proof]
    assert len(set(judged)) == len(judged) > 0
    for train, choice, proof in splits:
        assert {row.text.lower() for row in train}.isdisjoint(row.text.lower() for row in choice + proof)
        assert {row.label for row in choice} == {row.label for row in proof} == {label for _, label in TRAIN}
        assert {row.label for row in train} == {row.label for row in rows}


def test_the_selector_drops_remarks_and_never_the_whole_message():
    selector = RemarkSelector.learn([text for text, _ in TRAIN], 0)
    first, second = (text.rstrip(".?!") for text, _ in TRAIN[:2])
    assert selector.message(f"Hello all. {first}.\nSent from my toaster") == f"{first}."
    assert selector.message(f"{first}. {second}. ") == f"{first}. {second}. "
    assert selector.message(f"{first} Sent from my Android device") == first
    assert selector.message("Hello all. Kind regards.") in ("Hello all.", "Kind regards.")


def test_recalibration_keeps_the_share_that_is_flagged():
    old = np.random.default_rng(0).normal(size=(200, 2))
    fix = recalibrated(Fix(thresholds=[-1.0, 1.0]), old, new := 3 * old + [0, 1])
    flagged = [
        (softmax(logits, axis=1)[:, 1] > 1 / (1 + np.exp(-1))).sum() for logits in (old, fix.scale * new + fix.offsets)
    ]
    assert flagged[0] == flagged[1]


def test_an_endpoint_gets_the_shield_within_its_queries_and_no_key_is_stored(tmp_path, monkeypatch):
    with serving(tmp_path, monkeypatch) as server:
        result = feint.fix(server.described(max_total_queries=2000), REVIEWS, labels="neg,pos", out=tmp_path / "m")
    assert (result["chosen"], result["holds_model"]) == (["shield"], False)
    assert 0 < result["usage"]["queries"] <= 2000
    assert f"It sent {result['usage']['queries']:,} queries" in (tmp_path / "m.html").read_text("utf-8")
    assert not [path for path in (tmp_path / "m").iterdir() if KEY in path.read_text("utf-8")]


def test_an_onnx_transformer_is_copied_with_its_tokenizer(exported, tmp_path):
    result = feint.fix(exported, REVIEWS[:24], out=tmp_path / "m")
    texts = ["this film is good ."]
    assert result["holds_model"]
    assert feint.load(tmp_path / "m").logits(texts) == pytest.approx(feint.load(exported).logits(texts))
