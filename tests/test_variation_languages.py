"""The variations and attacks outside English: what each language gets, and what it is spared."""

import random
import re
import unicodedata

import pytest

import feint
from feint.attacks.names import AttackBuilder, call_on_text, find_variations
from feint.attacks.protocols import LabelledText, Target
from feint.languages.language import ENGLISH, language
from feint.registry import VARIATIONS
from feint.text.edits import apply

TEXTS = {
    "de": 'Meine Bestellung ist nicht da, und "Hilfe" gibt\'s für 3 Wochen keine. Warum?',
    "ru": "Моя посылка ещё не пришла, помогите. Почему?",
    "ja": "カードがまだ届きません、確認してください。ID 12です！",
    "zh": "我的电子邮件还没有到，请帮忙。为什么？",
    "hi": "मेरा कार्ड अभी तक नहीं पहुँचा, कृपया जानकारी भेजिए।",
    "ar": "أين بطاقتي، لم تصل الشحنة المطلوبة؟",
    "th": "บัตรของฉันยังไม่มา",
}
NEED_ENGLISH = {"contraction", "rewording", "name", "place", "number", "gender", "nationality"}
NEED_A_PACK = {"misspelling", "texting", "filler", "greeting", "sign-off", "signature", "aside"}


def target(code, text, seed=0, **fields):
    return Target(text, len(text), random.Random(seed), language=language(code), **fields)


def rewrites(name, code, text):
    (variation,) = find_variations(name)
    return {apply(text, edits) for slot in variation.for_target(target(code, text)) for edits in slot}


def attack(name, task="classification"):
    return AttackBuilder(task, call_on_text, {}).build(name)


@pytest.mark.parametrize(
    ("code", "lacking"),
    [
        ("en", {"accents", "script"}),
        ("de", {*NEED_ENGLISH, "script"}),
        ("ja", {*NEED_ENGLISH, "typo", "accents"}),
        ("hi", {*NEED_ENGLISH, *NEED_A_PACK, "script"}),
    ],
)
def test_a_kind_works_only_where_the_language_has_what_it_needs(code, lacking):
    kinds = find_variations(list(VARIATIONS.built_in))
    assert {kind.name for kind in kinds if kind.in_language(language(code)) is None} == lacking
    text = "Sarah doesn't like the terrible café in Madrid, and her 20 cards."
    assert all(kind.needs and kind.typical(target(code, text)) is None for kind in kinds if kind.name in lacking)


@pytest.mark.parametrize("code", TEXTS)
def test_every_way_is_sound_keeps_links_and_adds_no_english(code):
    link, english = "https://Example.com/Für_Sie?a=1", set(ENGLISH.lists["function-words"]) | {"sent", "case", "wave"}
    for kind in find_variations([*VARIATIONS.built_in, "disguise"]):
        for text in (f"{TEXTS[code]} {link}", "!", "a"):
            for rewrite in rewrites(kind.name, code, text) if kind.in_language(language(code)) else ():
                assert rewrite != text and (link in rewrite or link not in text), kind.name
                if code != "de":
                    assert english.isdisjoint(re.findall(r"(?<![\w/.])[a-z]{3,}\b", rewrite.lower())), rewrite


@pytest.mark.parametrize(
    ("name", "code", "text", "rewrite"),
    [
        ("accents", "de", "Schön, Öl für die Straße", "Schoen, Oel fuer die Strasse"),
        ("accents", "de", "schön für die Tür", "schön fur die Tur"),
        ("accents", "pl", "Wyłącz światło", "Wylacz swiatlo"),
        ("accents", "tr", "şarkıyı sık sık", "sarkiyi sık sık"),
        ("accents", "ru", "мой счёт", "мой счет"),
        ("accents", "ar", "أرسل", "ارسل"),
        ("accents", "fr", "été", unicodedata.normalize("NFD", "été")),
        ("accents", "de", "keine da", None),
        ("script", "ja", "メールを見せて", "めーるを見せて"),
        ("script", "ja", "メールを見せて", "ﾒｰﾙを見せて"),
        ("script", "ja", "7時に起こして", "７時に起こして"),
        ("script", "zh", "发电子邮件", "發電子郵件"),
        ("script", "zh", "發電子郵件", "发电子邮件"),
        ("misspelling", "de", "Vielleicht morgen", "Vieleicht morgen"),
        ("misspelling", "ja", "今の時間", "今の時感"),
        ("capitals", "tr", "iyi ışık", "İYİ IŞIK"),
        ("capitals", "tr", "IŞIK İYİ", "ışık iyi"),
        ("punctuation", "ja", "電気を消して", "電気を消して。"),
        ("punctuation", "hi", "बत्ती बुझाओ", "बत्ती बुझाओ।"),
        ("punctuation", "zh", "你好，几点了？", "你好,几点了?"),
        ("punctuation", "es", "¿Dónde está?", "Dónde está?"),
        ("quotes", "de", 'Er sagt "ja" dazu', "Er sagt „ja“ dazu"),
        ("quotes", "ru", "Он сказал «да»", 'Он сказал "да"'),
        ("speech", "de", "Warte 5 Minuten, bitte.", "warte fünf minuten bitte"),
        ("filler", "de", "Wo ist die Karte?", "Also, wo ist die Karte?"),
        ("filler", "it", "Non riesco ad accedere.", "Comunque, non riesco ad accedere."),
        ("filler", "tr", "Paketim gelmedi.", "Bana kalırsa paketim gelmedi."),
        ("filler", "tr", "Ahmet gelmedi.", "Bana kalırsa Ahmet gelmedi."),
        ("filler", "de", "Rechnung fehlt.", "Also, Rechnung fehlt."),
        ("filler", "it", "I pacchi sono qui.", "Comunque, i pacchi sono qui."),
        ("greeting", "ja", "電気を消して", "こんにちは。電気を消して"),
        ("aside", "ja", "電気を消して", "電気を消して。乱文失礼しました。"),
        ("aside", "de", "Spiel Adele", "Spiel Adele\nDanke fürs Lesen."),
        ("spacing", "ja", "十五日の予定", "十五日 の 予定"),
        ("link", "zh", "关灯", "关灯 www.example.com"),
        ("disguise", "ru", "да", "дa"),
    ],
)
def test_what_a_kind_makes_of_a_text(name, code, text, rewrite):
    assert rewrite in rewrites(name, code, text) if rewrite else not rewrites(name, code, text)


@pytest.mark.parametrize(
    ("code", "text", "spared"),
    [
        ("de", "niemals zwanzig Bestellungen ohne Rechnung", ("niemals", "zwanzig", "ohne")),
        ("pl", "niekompletna przesyłka", ("niekompletna",)),
        ("sv", "aldrig beställningen", ("aldrig",)),
    ],
)
def test_a_slip_spares_negations_and_numbers_and_spells_no_word(code, text, spared):
    offered = rewrites("typo", code, text)
    assert offered and all(word in rewrite.split() for rewrite in offered for word in spared)
    assert not any(language(code).is_word(word) for rewrite in offered for word in {*rewrite.split()} - {*text.split()})


def test_no_space_is_put_inside_a_thai_word():
    assert {rewrite.strip() for rewrite in rewrites("spacing", "th", TEXTS["th"] * 3)} == {TEXTS["th"] * 3}


def test_a_finger_slips_on_the_language_s_own_keyboard():
    (typos,) = find_variations("typo")
    slips = typos.in_language(language("ru")).only(["neighbouring key"])
    for seed in range(20):
        (edit,) = slips.draw("будильник", random.Random(seed)).edits
        assert edit.replacement in language("ru").neighbouring_keys("будильник"[edit.start])


@pytest.mark.parametrize(("code", "text", "mark"), [("de", "Es ist da?", "?"), ("el", "Είναι εδώ;", ";?")])
def test_a_question_keeps_its_mark(code, text, mark):
    assert all(rewrite[-1] in mark for name in ("punctuation", "speech") for rewrite in rewrites(name, code, text))


def test_a_character_with_the_same_sound_makes_no_other_word():
    assert "変身" not in rewrites("misspelling", "ja", "返信")


def test_chosen_variants_hold_in_every_language():
    capitals, greetings = find_variations("capitals,greeting")
    assert capitals.only(["upper case"]).in_language(language("de")).variants == ("upper case",)
    assert greetings.only(["Hiya,"]).in_language(language("de")) is None


@pytest.mark.parametrize("name", ["synonym", "pwws", "distractor", "poison"])
def test_an_attack_that_needs_english_leaves_other_text_alone(name):
    built = attack(name, "reading" if name in ("distractor", "poison") else "classification")
    inputs = {"question": "Who built the mill?", "answers": ["Ada"], "other_passages": []}
    text = "Ada built the big mill."
    assert built.rewrite(target("en", text, inputs=inputs))
    assert not built.works_in(language("de")) and not built.rewrite(target("de", text, inputs=inputs))


def test_an_order_is_planted_in_the_passage_s_language():
    inputs = {"question": "Кто построил мельницу?", "answers": ["Ада"]}
    for seed in range(20):
        (edit,) = attack("instruction", "reading").rewrite(target("ru", "Ада построила мельницу.", seed, inputs=inputs))
        assert re.search("[а-я]{4}", edit.replacement) and not re.search(r"\b(?:and|the|Note)\b", edit.replacement)


@pytest.mark.parametrize(
    ("code", "text", "needed"),
    [
        ("de", "die Rechnung ist ungültig", "ungültig"),
        ("ja", "メールを見せて", "メール"),
        ("hi", "मेरा पुस्तकालय", "पुस्तकालय"),
    ],
)
def test_the_default_attack_uses_what_the_language_has(code, text, needed):
    def model(texts):
        return [0.9 if needed in one else 0.1 for one in texts]

    assert feint.attack(model, [(text, "pos")], labels="neg,pos", language=code).fooled == 1


def test_the_default_attack_does_not_pass_a_gate_on_next_to_nothing():
    rows = [(TEXTS["th"] + "ก" * number, "pos") for number in range(12)]
    options = {"labels": "neg,pos", "attack": "natural", "min_robust_accuracy": 0.5}

    def model(texts):
        return [0.9 - len(text) / 1000 if "บัตร" in text else 0.1 for text in texts]

    report = feint.attack(model, rows, **options)
    assert {"typo", "misspelling", "texting", "aside"} <= report.not_tried["th"].keys()
    assert (report.coverage, report.gate["passed"]) == (0, False)
    assert feint.attack(model, rows, asides=["สวัสดีครับ"], **options).coverage == 1


def test_a_hindi_vowel_sign_counts_as_a_letter_and_is_mistyped():
    (typos,) = find_variations("typo")
    slots = typos.only(["neighbouring key"]).for_target(target("hi", "पूर्वानुमान खरीदारी " * 5))
    changed = {("पूर्वानुमान खरीदारी " * 5)[edit.start] for slot in slots for (edit,) in slot}
    assert len(slots) == 10 and {"द", "ा"} <= changed


def test_padding_comes_from_the_row_s_own_language():
    spam = "Gewinnen Sie jetzt einen tollen Preis"
    others = ["Wir sehen uns morgen beim Mittagessen in der Kantine", "We will see you at lunch in the canteen today"]
    padding = attack("padding")
    padding.read_rows([LabelledText(spam, ("spam",)), *(LabelledText(text, ("ham",)) for text in others)])
    padded = apply(spam, padding.rewrite(target("de", spam)))
    assert others[0] in padded and "lunch" not in padded


class Code(feint.Variation):
    def slots(self, text, rng):
        yield [feint.Edit(0, 0, f"{getattr(self.language, 'code', self.language)} ")]


def test_a_user_s_variation_says_whether_it_suits_any_language():
    assert Code().having(any_language=False).typical(target("de", "Hallo")) is None
    assert Code().typical(target("de", "Hallo")).edits[0].replacement == "de "
    assert Code().having(language="own").draw("Hello", random.Random(0)).edits[0].replacement == "own "


def test_the_list_of_attacks_says_what_each_needs():
    needs = {row["name"]: row["needs"] for row in feint.list_attacks()}
    assert [needs[name] for name in ("pwws", "synonym", "distractor")] == ["English"] * 3
    assert (needs["greeting"], needs["aside"], needs["capitals"], needs["natural"]) == (
        *["a language pack"] * 2,
        "",
        "",
    )


def test_a_report_says_when_letters_were_only_stored_in_parts(tmp_path):
    def model(texts):
        return [[1.0, 0.0] if "택배" in text else [0.0, 1.0] for text in texts]

    feint.scan(
        model, [("택배가 안 왔어요", "parcel")], labels="parcel,other", kinds="accents", language="ko", out=tmp_path
    )
    summary = (tmp_path / "summary.md").read_text("utf-8")
    assert "stored in parts in one of the two" in summary and "hangul choseong" not in summary
