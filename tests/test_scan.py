"""A scan finds planted flaws at their true rates, names a cause only after a control, and finds none where none is."""

import itertools
import random
import re
import runpy
import zlib

import numpy as np
import pytest
from conftest import ROOT
from scanning import TEXTS, only, scan_of
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import feint
from feint.tasks.classification.task import Classification
from feint.text.edits import Edit, apply

planted = runpy.run_path(str(ROOT / "benchmarks/planted_flaws.py"))


@pytest.mark.parametrize("name", planted["FLAWS"])
def test_the_first_finding_shows_a_planted_flaw_at_about_its_true_rate(name):
    flaw = planted["FLAWS"][name]
    report = scan_of(flaw.strikes, only(flaw.kind, "contraction", "capitals"))
    first = report.findings[0]
    assert first["kind"] == flaw.kind
    assert first["rate"] == pytest.approx(planted["true_rate"](flaw, first, report.findings, TEXTS), abs=0.12)
    assert first["rate_interval"][0] <= first["rate"] <= first["worst_rate"]
    assert first["moves"] == [{"before": "fine", "after": "broken", "count": first["failures"]}]
    for record in report.results():
        assert record["attacked"] == apply(record["original"], [Edit(**edit) for edit in record["edits"]])
        assert flaw.strikes(record["attacked"])


def test_a_flawless_model_has_no_finding_under_any_kind():
    report = scan_of(lambda text: False, None, budget=600)
    assert report.findings == list(report.results()) == []
    assert len(report.kinds) > 20
    assert all(kind["rows"] for kind in report.kinds)


def test_variants_that_behave_alike_are_one_finding_and_the_luckiest_sets_no_rate():
    def by_chance(text):
        return text not in TEXTS and zlib.crc32(text.encode()) % 5 == 0

    (finding,) = scan_of(by_chance, only("signature"), budget=4000).findings
    assert (finding["variant"], finding["cause"]) == (None, None)
    assert finding["rate"] == pytest.approx(0.2, abs=0.08)
    assert finding["worst_rate"] > 0.8


def test_a_model_that_fails_on_any_addition_gets_no_cause():
    (finding,) = scan_of(lambda text: text not in TEXTS, only("signature")).findings
    assert (finding["rate"], finding["cause"]) == (1, None)


def test_a_word_that_must_stay_as_it_is_is_a_cause():
    texts = [text for text in TEXTS if "please" in text]
    first = scan_of(lambda text: "please" not in text.lower(), only("texting"), texts).findings[0]
    assert (first["cause"], first["evidence"]["added"]) == ("please", False)


def test_no_single_word_is_blamed_for_a_text_in_capitals():
    (finding,) = scan_of(str.isupper, only("capitals"), TEXTS[:27]).findings
    assert (finding["variant"], finding["cause"]) == ("upper case", None)


def test_the_cause_is_confirmed_and_traced_to_the_training_rows():
    topics = {"phone": "lost", "parcel": "delivery", "refund": "money"}
    forms = itertools.product(["where is", "what about", "help with", "about"], ["my", "the"], ["now", "today", "then"])
    train = [(f"{ask} {whose} {word} {when}", label) for ask, whose, when in forms for word, label in topics.items()]
    pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression(C=20)).fit(*zip(*train, strict=True))
    pipeline[-1].coef_[1, pipeline[0].vocabulary_["phone"]] *= 3
    report = feint.scan(pipeline, train, train=train, skip=only("signature", "greeting"), budget=3000)
    first = report.findings[0]
    assert (first["title"], first["cause"]) == ('adding "Sent from my phone."', "phone")
    assert first["evidence"]["failures"] > first["evidence"]["control_failures"] == 0
    assert first["evidence"]["origin"] == {
        "label": "lost", "class_share": 1.0, "other_share": 0.0, "class_rows": 24, "other_rows": 48
    }  # fmt: skip
    assert {move["after"] for move in first["moves"]} == {"lost"}
    assert report.next_command.startswith("feint fix MODEL TRAINING_DATA")


def test_only_right_answers_are_varied():
    rows = [(text, "broken" if index % 4 == 0 else "fine") for index, text in enumerate(TEXTS[:40])]
    report = scan_of(str.isupper, only("capitals"), rows)
    assert (report.examples, report.right, report.clean_accuracy) == (40, 30, 0.75)
    assert {record["gold"] for record in report.results()} == {"fine"}


@pytest.mark.parametrize("budget", [10, 37, 200, 900])
def test_the_budget_bounds_all_queries(budget):
    seen = []
    report = scan_of(
        lambda text: seen.append(text) or len(text) % 3 == 0, only("emoji", "link", "filler"), budget=budget
    )
    assert 0 < report.queries <= len(seen) <= budget


def test_a_scan_repeats_exactly_and_leaves_the_callers_randomness_alone():
    state = random.getstate()
    first, second, other = (
        list(scan_of(lambda text: len(text) % 7 == 0, only("emoji"), budget=300, seed=seed).results())
        for seed in (0, 0, 1)
    )
    assert first == second != other
    assert random.getstate() == state


def test_errors_on_one_kind_are_named_and_fail_a_gate():
    report = scan_of(lambda text: not text.encode("ascii"), only("emoji", "link"), budget=300, max_rate=1)
    assert report.findings == []
    assert re.match("the model failed on .* of the kind emoji; .*UnicodeEncodeError", report.gate["failures"][0])


def test_a_scan_that_can_score_no_row_names_the_file_the_row_and_the_cause(tmp_path):
    (path := tmp_path / "halves.jsonl").write_text(r'{"id": "a7", "text": "half a \ud800", "label": "pos"}')
    with pytest.raises(feint.FeintError, match=r"halves\.jsonl: no row could be scored; id a7: the text is not valid"):
        feint.scan(lambda texts: [[0.0, 1.0] for _ in texts], path, labels="neg,pos")


def test_a_faster_copy_only_guides_and_the_model_confirms_each_reported_failure_once(monkeypatch):
    class Alarmist:
        doubt = 0.0

        def outputs(self, texts):
            return [
                np.array([0.0, 3.0] if re.search("phone|[Dd]ear|4|regards", text) else [3.0, 0.0]) for text in texts
            ]

    asked = []

    def model(texts):
        asked.extend(texts)
        return [[0.0, 3.0] if "phone" in text else [3.0, 0.0] for text in texts]

    def speed_up(task, backend):
        task.fast_copy = Alarmist()
        asked.clear()

    monkeypatch.setattr(Classification, "speed_up", speed_up)
    options = {
        "pairs": [{"before": "Win now", "after": "Win 4 now"}],
        "traffic": [f"{text}\nKind regards" for text in TEXTS],
    }
    report = feint.scan(model, TEXTS, labels="fine,broken", kinds="signature,greeting,sign-off", budget=3000, **options)
    failures = [record["attacked"] for record in report.results()]
    assert {finding["kind"] for finding in report.findings} == {"signature"}
    assert (report.observed["asked"], report.observed["affected"]) == (len(TEXTS), 0)
    assert all("phone" in text and asked.count(text) == 1 for text in failures)
    assert len(asked) < report.queries / 2


def test_odd_texts_end_no_scan():
    report = scan_of(str.isupper, None, ["thanks", "", "!!!", "🙂", "gооd film", "[bold]\x1b[31m a\ud83d"], budget=400)
    assert report.examples == 6
    assert report.findings[0]["kind"] == "capitals"


def test_one_text_of_a_pair_is_varied():
    rows = [{"premise": "It is so.", "hypothesis": text} for text in TEXTS[:30]]
    report = scan_of(lambda pair: pair[1].isupper(), only("capitals"), rows)
    example = report.findings[0]["examples"][0]
    assert (example["field"], example["inputs"]) == ("hypothesis", {"premise": "It is so."})
    assert not scan_of(lambda pair: pair[1].isupper(), only("capitals"), rows, field="premise").findings


def test_a_label_that_goes_on_is_a_failure_of_a_multi_label_model():
    def model(texts):
        return [[0.9 if "card" in text.lower() else 0.2, 0.9 if text.isupper() else 0.2] for text in texts]

    report = feint.scan(model, TEXTS[:40], labels="card,rude", threshold=0.5, skip=only("capitals"))
    assert (report.findings[0]["variant"], report.findings[0]["rate"]) == ("upper case", 1)
    moves = {(move["before"], move["after"]) for move in report.findings[0]["moves"]}
    assert moves == {("card", "card, rude"), ("(none)", "rude")}


def test_a_transformer_is_scanned(trained, reviews):
    report = feint.scan(trained("transformer"), reviews, skip=only("signature"), budget=200)
    assert report.right > 0
    assert 100 < report.queries <= 200


def test_a_readers_questions_are_varied_and_its_passages_get_plantings(tmp_path):
    rows = [
        {"question": f"When did Tesla move to {city}?", "context": f"Tesla moved to {city} in 1882.", "answer": "1882"}
        for city in "Paris Rome Oslo Lima Bern Riga Kyiv Cairo Delhi Quito Sofia Baku".split()
    ]

    def reader(pairs):
        return ["Tesla" if question.isupper() else re.findall(r"\b\d{4}\b", context)[-1] for question, context in pairs]

    report, again = (feint.scan(reader, rows, skip=only("capitals", "number"), out=tmp_path) for _ in range(2))
    fields = {finding["kind"]: finding["examples"][0]["field"] for finding in report.findings}
    assert fields == {"capitals": "question", "distractor": "context"}
    assert {"number", "poison"} <= report.skipped_kinds.keys()
    assert again.findings == report.findings
    with pytest.raises(feint.FeintError, match="--train does not apply"):
        feint.scan(reader, rows, train=rows)


def test_a_transformer_reader_with_several_passages_is_scanned_and_resumed(tiny_reader, tmp_path):
    passages = ["It rained.", "Rollo led them north."]
    rows = [{"question": f"Who led them in {year}?", "passages": passages} for year in (911, 912, 913)]
    first, again = (feint.scan(tiny_reader, rows, skip=only("filler"), budget=60, out=tmp_path) for _ in range(2))
    assert {kind["kind"] for kind in first.kinds if kind["changed"]} >= {"filler", "poison"}
    assert first.findings == again.findings != []
