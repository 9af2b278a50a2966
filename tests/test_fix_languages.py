"""`fix` and `harden` give each row the variations of its own language, and add no English to it."""

import json
import random
import re
from itertools import product

import pytest
from conftest import review_rows
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import feint
from feint.data.examples import read_examples
from feint.fixing.remarks import RemarkSelector
from feint.languages.detection import Languages
from feint.languages.language import language
from feint.training.check import negated
from feint.training.curriculum import Curriculum, remark_key
from feint.training.refit import came_from, neutral_examples, refitted_to, varied_rows


def rows_from(pattern, things, times, **verbs):
    return [
        (pattern.format(thing=thing, time=time, verb=verb), label)
        for label, verb in verbs.items()
        for thing, time in product(things.split(","), times.split(","))
    ]


GERMAN = rows_from(
    "ich möchte {thing} {time} {verb}",
    "die bestellung,das paket,meinen vertrag,die rechnung,den auftrag",
    "heute noch,für morgen,nächste woche,so früh wie möglich",
    cancel="kündigen",
    change="ändern",
    check="überprüfen",
)
JAPANESE = rows_from(
    "{time}{thing}を{verb}したいです",
    "注文,荷物,契約,ホテル,チケット",
    "今日,明日の,来週の,すぐに",
    no="キャンセル",
    yes="チェック",
)
SWEDISH = rows_from(
    "jag skulle vilja {verb} {thing} {time}",
    "min beställning,paketet,mitt avtal,fakturan,bokningen",
    "redan idag,till imorgon,nästa vecka,så fort som möjligt",
    cancel="säga upp",
    change="förändra",
)
ENGLISH_WORDS = re.compile(r"(?i)\b(?:the|my|you|your|from|this|thanks|please|with|is|cancel|check)\b")


def texts_of(rows):
    return [text for text, _ in rows]


def router(rows, **settings):
    return make_pipeline(TfidfVectorizer(**settings), LogisticRegression(C=10)).fit(*zip(*rows, strict=True))


@pytest.mark.parametrize("rows", [GERMAN, JAPANESE, SWEDISH])
def test_no_english_is_added_to_foreign_rows(rows):
    train, curriculum = read_examples(rows), Curriculum("broad", adds_synonyms=True).read_texts(texts_of(rows))
    added = varied_rows(train, curriculum, 0, feint.load(router(rows))) + neutral_examples(train, curriculum, 0)
    assert len({row.text for row in added}) > len(rows)
    assert not [row.text for row in added if ENGLISH_WORDS.search(re.sub(r"\S*[/@<\[]\S*", "", row.text))]
    assert "synonyms" not in curriculum.attacks


def test_each_row_of_a_mixed_file_gets_the_remarks_of_its_own_language_and_none_that_is_held_out():
    curriculum, rng = Curriculum("broad").read_texts(texts_of(JAPANESE + review_rows())), random.Random(0)
    japanese, english = ([curriculum.remark(rng, text) for _ in range(300)] for text in (JAPANESE[0][0], "A good film"))
    assert all(map(str.isascii, english))
    assert sum(map(str.isascii, japanese)) < 10
    assert len(set(japanese)) > 150
    held_out = {remark_key(kind.remark(variant).text) for kind in curriculum.held_out for variant in kind.variants}
    assert {kind.language.code for kind in curriculum.held_out} == {"en", "ja"}
    assert held_out.isdisjoint(map(remark_key, japanese + english))


@pytest.mark.parametrize(
    ("rows", "form"),
    [
        (GERMAN, "hallo zusammen, {}"),
        (GERMAN, "{}! https://example.com/a?b=1 👀"),
        (JAPANESE, "【受付番号 48213】{}"),
        (JAPANESE, "こんにちは、{}"),
        (JAPANESE, "お世話になっております。{}"),
        (JAPANESE, "{}\niPhoneから送信"),
    ],
)
def test_the_selector_finds_a_remark_that_no_full_stop_and_space_set_apart(rows, form):
    selector = RemarkSelector.learn(texts_of(rows), 0)
    assert selector.message(form.format(rows[0][0])) == rows[0][0]
    assert [selector.message(text) for text, _ in rows] == texts_of(rows)


def test_only_a_selector_that_had_many_rows_cuts_a_remark_off_at_a_mere_space():
    many = [f"{text} {number}" for text, _ in GERMAN for number in range(25)]
    text = f"{many[0]} entschuldigung dass es so knapp ausfällt."
    assert "knapp ausfällt" in RemarkSelector.learn(texts_of(GERMAN), 0).message(text)
    assert re.fullmatch(f"{many[0]}(?!.*ausfällt).*", RemarkSelector.learn(many, 0).message(text))


def test_the_selector_keeps_the_tags_that_the_rows_have_and_ends_no_sentence_at_an_initial():
    selector = RemarkSelector.learn([*texts_of(GERMAN), "ich möchte www.example.org/a ändern"], 0)
    for text in ("ich möchte das paket ändern https://example.com/b", "ich möchte das paket von d. h. l. ändern"):
        assert selector.message(text) == text


def test_a_german_router_is_fixed_against_what_germans_write(tmp_path):
    old = router(GERMAN)
    result = feint.fix(old, GERMAN, dev=[(f"{text} können", label) for text, label in GERMAN], out=tmp_path / "m")
    assert {"unseen remarks", "unseen signatures", "unseen misspellings"} <= set(result["proof"]["accuracy"])
    texts = [f"Guten Tag, ich möchte das Paket {verb}" for verb in ("kuendigen", "aendern", "uberprufen")]
    assert len(set(old.predict(texts))) == 1
    assert feint.load(tmp_path / "m").predict(texts) == ["cancel", "change", "check"]


def test_a_language_without_a_pack_gets_the_remedies_that_need_only_letters(tmp_path):
    result = feint.fix(router(SWEDISH), SWEDISH[::2], dev=SWEDISH[1::2], out=tmp_path / "m")
    assert "no pack" in result["not_tried"]["remarks"]
    assert all([name] in [one["remedies"] for one in result["candidates"]] for name in ("shield", "variations"))


def test_a_hardening_is_judged_by_the_remarks_of_the_rows_language_or_of_the_one_that_is_named(tmp_path):
    for named, code in ((None, "de"), ("fr", "fr")):
        options = {"against": "greeting,synonyms", "language": named, "rounds": 1, "check_rows": 4}
        result = feint.harden(router(GERMAN), GERMAN, out=tmp_path / code, **options)
        held_out = json.loads((tmp_path / code / "held-out-variants.json").read_text("utf-8"))["greeting"]
        assert set(held_out) < set(language(code).remarks["greeting"]["before"])
        assert "unseen greetings" in result["check"]["accuracy"]
        assert [warning for warning in result["warnings"] if "synonym needs English" in warning]


@pytest.mark.parametrize(
    ("model", "options", "said"),
    [
        ("cnn", {"method": "lexicalat"}, "needs WordNet, which is English, and data has rows in German"),
        ("cnn", {"method": "synda"}, "needs WordNet"),
        (router(GERMAN), {"against": "synonyms"}, "synonym needs English, and the rows are in German"),
    ],
)
def test_what_needs_wordnet_is_refused_before_any_work(model, options, said, tmp_path):
    with pytest.raises(feint.FeintError, match=said):
        feint.harden(model, GERMAN, out=tmp_path / "m", **options)
    assert not list(tmp_path.iterdir())


def test_a_users_pack_gives_a_new_language_composed_remarks(tmp_path):
    pack = tmp_path / "sv.toml"
    pack.write_text(
        '[remarks.greeting]\nbefore = ["Hej,"]\n[patterns]\nbefore = ["Hej {name}!"]\nafter = ["Mvh {name}"]\n'
        'name = ["Åsa", "Nils"]\n',
        "utf-8",
    )
    curriculum, rng = Curriculum("broad").read_texts([], languages=Languages.of([], pack)), random.Random(0)
    remarks = {curriculum.remark(rng, "En text.") for _ in range(100)}
    assert remarks == {"Hej,", "Hej Åsa!", "Hej Nils!", "Mvh Åsa", "Mvh Nils"}


@pytest.mark.parametrize(
    ("code", "text", "expected"),
    [
        ("de", "Der Film ist nicht gut.", "Der Film ist gut."),
        ("de", "Was war das am Ende?", None),
        ("fr", "Je ne veux pas partir", "Je veux partir"),
        ("de", "Nein, danke", None),
    ],
)
def test_a_negation_of_the_pack_is_taken_out_and_no_english_one_is_put_in(code, text, expected):
    assert negated(text, language(code)) == expected


def test_the_quicker_solver_gives_the_users_own_pipeline_again():
    old, data = feint.load(router(GERMAN)), read_examples(GERMAN)
    new = refitted_to(old, data)
    assert new.estimator.get_params()["logisticregression__solver"] == "lbfgs"
    assert str(new.estimator) == str(old.estimator)
    assert new.logits(data.texts) == pytest.approx(old.logits(data.texts), abs=0.1)
    assert (came_from(old, data), came_from(old, read_examples(GERMAN[::3]))) == (True, False)


@pytest.mark.parametrize("options", [{}, {"method": "vat"}, {"method": "lexicalat", "against": "greeting,typo"}])
def test_a_net_is_hardened_on_japanese_rows_and_never_judged_by_synonyms(options, tmp_path):
    options |= {"warm_up_epochs": 1} if "against" in options else {}
    check = feint.harden("cnn", JAPANESE, epochs=1, check_rows=2, out=tmp_path / "m", **options)["check"]
    assert "synonyms" not in check["accuracy"]
    assert check["held_out"]
