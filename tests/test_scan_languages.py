"""Scans, attacks, comparisons and their gates on rows in other languages than English, and in several at once."""

import itertools
import json
import re
from pathlib import Path

import pytest
from scanning import TEXTS

import feint
from feint.data.metrics import contains, f1
from feint.languages.language import language
from feint.reports.pairs import Highlight, pieces


def rows_of(*parts):
    return ["".join(words) for words in itertools.product(*parts)]


GERMAN = rows_of(
    ["Bitte sperren Sie ", "Wann bekomme ich ", "Wo finde ich ", "Ich möchte "],
    ["meine neue Karte", "die Überweisung", "meine Kontoauszüge"],
    [" für nächste Woche", " noch heute", " so schnell wie möglich"],
)
JAPANESE = rows_of(
    ["新しい", "私の", "会社の"],
    ["カード", "パスワード", "アカウント"],
    ["を確認して", "はどこですか", "を止めたい", "が届かない"],
)
LABELS = {"labels": "fine,broken"}


def model_of(is_broken):
    return lambda texts: [[0.0, 3.0] if is_broken(text) else [3.0, 0.0] for text in texts]


def greeted(text):
    return bool(re.search("hallo|hello|こんにちは", text.lower()))


@pytest.mark.parametrize("rows, code, word", [(GERMAN, "de", "hallo"), (JAPANESE, "ja", "こんにちは")])
def test_a_scan_speaks_the_rows_language_and_its_gate_works(rows, code, word):
    options = {"kinds": "greeting", "budget": 1500, **LABELS}
    report = feint.scan(model_of(greeted), rows, max_rate=0.05, **options)
    first = report.findings[0]
    assert (report.languages, report.by_language, report.gate["passed"]) == ([code], {}, False)
    assert first["rate"] == 1 and first["cause"] == word
    own = language(code).remarks["greeting"]["before"]
    assert all(record["attacked"].startswith(tuple(own)) for record in report.results())
    assert f'lang="{code}"' in (report.folder / "report.html").read_text()
    assert feint.scan(model_of(lambda text: rows[0] in text), rows, max_rate=0.05, **options).gate["passed"]


def test_what_a_language_lacks_is_listed_as_not_tried_and_fails_a_gate_only_when_named():
    model = model_of(lambda text: "Karte" in text)
    report = feint.scan(model, GERMAN, kinds="broad", max_rate=1, budget=600, **LABELS)
    assert report.gate["passed"]
    assert report.not_tried["de"]["rewording"] == "English" and "rewording" in report.skipped_kinds
    assert "rewording" not in [kind["kind"] for kind in report.kinds]
    assert re.search(r"Not tried in German: .*rewording.*needs English", (report.folder / "summary.md").read_text())
    named = feint.scan(model, GERMAN, kinds="emoji,rewording", max_rate=1, budget=300, **LABELS)
    assert named.gate["failures"] == ["rewording was not tried on any row: it needs English"]


def test_rows_in_another_script_than_the_named_language_s_do_not_count_as_tried():
    model, options = model_of(lambda text: "カード" in text), {"language": "de", **LABELS}
    scan = feint.scan(model, JAPANESE, kinds="emoji,greeting", max_rate=1, budget=300, **options)
    attack = feint.attack(model, JAPANESE, attack="emoji", min_robust_accuracy=0, **options)
    for report in (scan, attack):
        assert (report.coverage, report.gate["passed"]) == (0, False)
        assert "--language de: most rows are in another script" in report.warnings[0]
    assert "greeting" in scan.not_tried["und"]


@pytest.mark.parametrize(("code", "warns"), [("es", True), ("en", True), ("de", False), ("gsw", False), ("qaa", False)])
def test_a_named_language_that_the_rows_are_surely_not_in_is_warned_of(tmp_path, code, warns):
    (pack := tmp_path / f"{code}.toml").write_text('[remarks.greeting]\nbefore = ["Hoi!"]')
    report = feint.attack(model_of(greeted), GERMAN, attack="greeting", language=pack, **LABELS)
    assert report.coverage == 1
    assert any("most rows seem to be in German" in warning for warning in report.warnings) == warns


def test_each_row_of_a_mixed_file_gets_its_own_language_and_the_figures_are_split():
    rows = [{"text": text, "channel": "mail"} for text in TEXTS[:36] + GERMAN]
    model = model_of(lambda text: "hallo" in text.lower() or "'" in text)
    report = feint.scan(model, rows, kinds="greeting,contraction", by="channel", budget=3000, **LABELS)
    assert {code: row["examples"] for code, row in report.by_language.items()} == {"de": 36, "en": 36}
    assert report.by["mail"]["examples"] == 72
    for finding in report.findings:
        if finding["kind"] == "contraction" or finding["variant"]:
            assert list(finding["by_language"]) == ["en" if finding["kind"] == "contraction" else "de"]
            assert finding["rows"] <= 36
    greetings = [record for record in report.results() if record["attack"] == "greeting"]
    assert {record["original"] in GERMAN for record in greetings if "hallo" in record["attacked"].lower()} == {True}
    assert "By language" in (report.folder / "summary.md").read_text()


def test_an_attack_and_a_comparison_are_split_by_language_and_gated(tmp_path):
    rows = [(text, "fine") for text in TEXTS[:12] + GERMAN[:12]] + [("Das ist leider völlig kaputt", "broken")]
    weak, sound = (model_of(lambda text, words=words: re.search(words, text)) for words in ("Hallo|kaputt", "kaputt"))
    both = feint.compare(sound, weak, data=rows, attack="greeting", max_drop=0.1, out=tmp_path, **LABELS)
    assert {code: row["success_rate"] > 0.9 for code, row in both["b"]["by_language"].items()} == {
        "de": True,
        "en": False,
    }
    assert not both["gate"]["passed"] and "By language" in (tmp_path / "summary.md").read_text()
    assert {code: row["examples"] for code, row in feint.evaluate(sound, rows, **LABELS)["by_language"].items()} == {
        "de": 13,
        "en": 12,
    }
    assert feint.attack(sound, rows[12:], attack="greeting", min_robust_accuracy=0.9, **LABELS).gate["passed"]


def test_the_language_is_part_of_a_job_and_of_the_advice_and_goes_to_workers(cli):
    Path("model.py").write_text("def predict(texts):\n    return [[0, 3] if 'Hej' in t else [3, 0] for t in texts]\n")
    Path("sv.toml").write_text('[remarks.greeting]\nbefore = ["Hej,", "God morgon,"]\n')
    Path("rows.txt").write_text("".join(f"Var är mitt kort nummer {number}\n" for number in range(20)))
    command = ["scan", "model.py:predict", "rows.txt", "--labels", "a,b", "--kinds", "greeting", "--out", "run"]
    assert cli(*command, "--language", "sv.toml", "--workers", 2)[0] == 0
    summary = json.loads(Path("run/summary.json").read_text())
    assert summary["findings"][0]["examples"][0]["attacked"].startswith("Hej, Var")
    assert "--language sv.toml" in summary["next_command"]
    assert cli(*command, "--language", "de")[0] == 2


@pytest.mark.parametrize(
    "rows, ending, kind",
    [
        (GERMAN, "\n\nMit freundlichen Grüßen\nAnna Weber", "sign-off"),
        (JAPANESE, "。よろしくお願いいたします。", "sign-off"),
        (JAPANESE, "。このメッセージはお問い合わせフォームから届きました。", "template"),
    ],
)
def test_real_messages_are_tidied_in_their_own_language(rows, ending, kind):
    messages = [text + ending * (number % 3 == 0) for number, text in enumerate(rows)]
    model = model_of(lambda text: ending.strip("。\n")[:6] in text)
    report = feint.scan(model, rows, traffic=messages, kinds=kind, max_affected=0.5, budget=600, **LABELS)
    assert report.observed["affected"] == pytest.approx(1 / 3)
    assert report.observed["kinds"][0]["kind"] == kind and not report.observed["faults"]


def test_a_request_in_the_first_person_is_no_template():
    messages = [text + "\nIch will mein Geld zurück" * (number % 3 == 0) for number, text in enumerate(GERMAN)]
    observed = feint.scan(model_of(str.isupper), messages, kinds="template", budget=300, **LABELS).observed
    assert (observed["kinds"], observed["doubtful"][0]["text"]) == ([], "Ich will mein Geld zurück")


def test_a_readers_german_questions_are_varied_and_get_no_english_planting():
    rows = [{"question": f"{text}?", "context": "Das geht am Montag.", "answer": "Montag"} for text in GERMAN]

    def reader(question, context):
        return "Freitag" if greeted(question) else "Montag"

    report = feint.scan(reader, rows, budget=1500)
    assert report.findings[0]["kind"] == "greeting"
    assert report.not_tried["de"]["distractor"] == "English"
    attacked = feint.attack(reader, rows, attack="distractor", min_robust_accuracy=0.5)
    assert attacked.coverage == 0 and not attacked.gate["passed"]


def test_a_chinese_answer_is_scored_by_its_characters():
    assert f1("在北京大学。", ["北京大学"]) == pytest.approx(800 / 9)
    assert contains("他毕业于北京大学。", ["北京大学"])


@pytest.mark.parametrize("text, start, shown", [("मेरा कार्ड", 1, "मे"), ("أين بطاقتي", 6, "بطاقتي"), ("カード", 1, "ー")])
def test_a_highlight_parts_no_letter_from_its_marks_or_from_those_that_it_joins(text, start, shown):
    assert [part for part, style in pieces(text, [Highlight(start, start + 1, "new")]) if style] == [shown]
