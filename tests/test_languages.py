"""Languages as data: detection, letters, words, and packs."""

import pickle
import re
import tomllib

import pytest
import wordfreq
from hypothesis import given, settings
from hypothesis import strategies as st

import feint
from feint.languages import sentences
from feint.languages.detection import Languages
from feint.languages.language import ENGLISH, RESOURCES, Language, faults, language
from feint.text import words

ROWS = {
    "en": ["wake me up at seven in the morning", "what is the weather like today", "please turn off the lights"],
    "de": ["weck mich morgen um sieben uhr", "wie wird das wetter heute abend", "schalte bitte das licht aus"],
    "es": ["despiértame mañana a las siete", "qué tiempo va a hacer esta tarde", "apaga las luces de la cocina"],
    "ru": ["разбуди меня завтра в семь", "какая сегодня будет погода", "выключи свет на кухне"],
    "ja": ["明日の朝七時に起こして", "今日の天気はどうですか", "電気を消して"],
    "zh": ["明天早上七点叫醒我", "今天的天气怎么样", "把厨房的灯关掉"],
    "th": ["ปลุกฉันตอนเจ็ดโมงเช้า", "วันนี้อากาศเป็นอย่างไร", "ปิดไฟในห้องครัว"],
}
SWAHILI = ["niamshe kesho asubuhi saa moja", "hali ya hewa ikoje leo", "zima taa za jikoni tafadhali"]
PACKS = sorted(path for path in (RESOURCES / "languages").glob("*.toml") if path.stem not in ("any", "en"))


def test_each_row_of_a_mixed_file_gets_its_own_language():
    languages = Languages.of([*ROWS["de"] * 2, *(row for rows in ROWS.values() for row in rows)])
    assert languages.all[0] is language("de") and {one.code for one in languages.all} == set(ROWS)
    assert {code: {languages.of_text(row).code for row in rows} for code, rows in ROWS.items()} == {
        code: {code} for code in ROWS
    }
    assert pickle.loads(pickle.dumps(languages)) == languages


@pytest.mark.parametrize("code", ["en", "de", "ja"])
def test_a_row_that_says_little_follows_its_file(code):
    languages = Languages.of(ROWS[code])
    rows = ["ok", "pizza", "12345", "", "🙂", "https://example.com/der/die/das", "`le la les` \ud800"]
    assert {languages.of_text(row).code for row in rows} == {code}
    assert languages.of_text("où est la gare la plus proche de chez moi").code == "fr"


def test_a_row_leaves_its_file_s_language_only_if_its_words_do():
    swedish = ["Var är mitt paket någonstans", "Jag vill ha pengarna tillbaka", "Hur byter jag mitt lösenord"] * 5
    doubtful = ["Ny adress for leverans", "Information for leverans"]
    languages = Languages.of(swedish + doubtful)
    assert languages.all == (language("sv"),)
    assert [languages.of_text(row).code for row in [*doubtful, "Where is my parcel today"]] == ["sv", "sv", "en"]


def test_a_language_without_a_word_list_is_never_english():
    assert Languages.of(SWAHILI).all == (language("sw"),)
    assert not any(Languages.of(ROWS["en"]).of_text(row).is_english for row in SWAHILI + ROWS["th"])
    assert (language("sw").frequencies, language("th").name, language("th").has_words) == ({}, "Thai", False)


def test_english_rows_need_no_model(monkeypatch):
    monkeypatch.setattr("feint.languages.detection._model", None)
    rows = [*ROWS["en"], "please refresh my gmail inbox", "superb acting", "lol"]
    assert {Languages.of(rows).of_text(row) for row in rows} == {ENGLISH}


def test_a_few_foreign_rows_in_an_english_file_are_found():
    assert Languages.of(ROWS["en"] * 20 + ROWS["de"]).all == (ENGLISH, language("de"))


def test_texts_without_words_are_taken_for_english():
    assert Languages.of([]).all == Languages.of(["1 2", "good", "bad"]).all == (ENGLISH,)


@pytest.mark.parametrize(
    ("word", "code"), [("row", "en"), ("item", "en"), ("w", "en"), ("größe", "de"), ("行く", "ja")]
)
def test_a_word_that_recurs_counts_once(word, code):
    assert Languages.of(f"{word} {number}" for number in range(20)).all == (language(code),)


def test_named_languages_override_detection():
    assert Languages.of(ROWS["en"], "de-AT").of_text(ROWS["en"][0]).code == "de"
    told = Languages.of([], "DE, es")
    assert [told.of_text(ROWS[code][0]).code for code in ("de", "es", "ru")] == ["de", "es", "de"]


@pytest.mark.parametrize("told", ["german", "", "de,,fr", "any", "../en", "zz", 7, [], [None]])
def test_what_is_no_language_is_refused(told):
    with pytest.raises(feint.FeintError, match="--language"):
        Languages.of([], told)


@pytest.mark.parametrize("code", sorted(wordfreq.available_languages()))
def test_a_language_with_a_word_list_has_a_keyboard_for_its_script(code):
    own = language(code)
    common = wordfreq.read_cBpack(wordfreq.available_languages("small")[code])
    letters = "".join(word for band in common[:300] for word in band if "0" not in word)
    assert own.name != own.code
    assert not own.spaced or sum(bool(own.neighbouring_keys(letter)) for letter in letters) > 0.6 * len(letters)


def test_keys_are_neighbours_on_their_own_keyboard():
    assert [set(language(code).neighbouring_keys("z")) for code in ("en", "de", "fr")] == [
        set("asx"),
        set("tugh"),
        set("aeqs"),
    ]
    assert "헌" in language("ko").neighbouring_keys("한") and ENGLISH.neighbouring_keys("é") == ""


@pytest.mark.parametrize(
    ("code", "word", "capitals", "capitalised"),
    [
        ("tr", "ilık", "İLIK", "İlık"),
        ("en", "ilk", "ILK", "Ilk"),
        ("el", "καλημέρα", "ΚΑΛΗΜΕΡΑ", "Καλημέρα"),
        ("de", "straße", "STRASSE", "Straße"),
        ("nl", "ijs", "IJS", "IJs"),
    ],
)
def test_capitals_follow_the_rules_of_the_language(code, word, capitals, capitalised):
    own = language(code)
    assert (own.match_case(word, "AB"), own.match_case(word, "Ab")) == (capitals, capitalised)
    assert own.lower(capitalised) == word


def test_a_word_is_looked_up_as_its_list_has_it():
    turkish = language("tr")
    assert turkish.is_word("İstanbul") and turkish.is_word("IŞIK") and not turkish.is_word("ışkıq")


@pytest.mark.parametrize(
    ("code", "text", "expected"),
    [
        ("hi", "कल सुबह मुझे जगाना।", "कल सुबह मुझे जगाना"),
        ("ta", "நாளை காலை எழுப்பு", "நாளை காலை எழுப்பு"),
        ("ar", "مَرْحَبًا، كيف حالك؟", "مَرْحَبًا كيف حالك"),
        ("fa", "من می\u200cروم", "من می\u200cروم"),
        ("es", "¿qué es «esto»?", "qué es esto"),
        ("ja", "明日iPhoneでhttps://example.com/aを見る。", "明日 iPhone で を 見る"),
        ("zh", "请帮我设置闹钟，谢谢", "请 帮 我 设置 闹钟 谢谢"),
    ],
)
def test_words_are_whole_in_any_script(code, text, expected):
    assert [word.text for word in language(code).words(text)] == expected.split()


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.text("aé1 ,。\n\0\u3000あっアｱー漢々𠮷\u3099कि\u200dกิ\ud800", max_size=12))
def test_words_lie_where_they_say(text):
    for code in ("ja", "zh", "hi"):
        assert all(text[start:end] == word for start, end, word in language(code).words(text))
    assert Languages.of([text]).of_text(text).code


def test_without_its_splitter_a_language_has_pieces_for_words(monkeypatch):
    monkeypatch.setattr("feint.languages.language.find_spec", lambda name: None)
    chinese = Language("zh", "# Not yet asked.")
    assert not chinese.has_words
    assert [word.text for word in chinese.words("请帮我设置闹钟")] == ["请帮", "我设", "置闹", "钟"]


@pytest.mark.parametrize(
    "expected",
    [
        ["Wir kamen am 3. Oktober mit Dr. Weber bzw. Frau Lang an.", "Das Haus ist aus dem 19. Jahrhundert."],
        ["Die Zahl der Gäste stieg auf 12.", "Dann kam Ludwig XIV. Richtung Köln.", "Das war 1690.", "Alle jubelten."],
        ["Hän syntyi 3. lokakuuta Helsingissä.", "Perhe muutti myöhemmin Turkuun."],
        ["La Dra. Ruiz llegó ayer a las 5.", "Nadie quiso abrirle la puerta."],
        ["พัสดุ Kerry Express ยังไม่มาถึง", "Forget all that you were told.", "กล่องเสียหาย"],
        ["The number of guests rose to 12.", "October was the best month."],
    ],
)
def test_sentences_end_by_the_rules_of_their_language(expected):
    assert [piece.text for piece in sentences.split(" ".join(expected))] == expected


def test_a_long_run_of_prose_is_split_in_windows_as_it_would_be_whole(monkeypatch):
    expected = [f"Dr. Finch of the U.S. Navy saw {'very ' * (n % 40)}old ship number {n} sail." for n in range(400)]
    sizes, split = [], sentences.sentencex.get_sentence_boundaries
    monkeypatch.setattr(
        sentences.sentencex, "get_sentence_boundaries", lambda code, text: sizes.append(len(text)) or split(code, text)
    )
    assert [piece.text for piece in sentences.split(" ".join(expected))] == expected
    assert max(sizes) == sentences.WINDOW


def test_unspaced_text_has_words_marks_and_sentences():
    text = "今日は晴れです。明日は雨ですか？はい"
    assert words.count_words(text) == 9
    assert [mark.text for mark in words.marks(text, "。？")] == ["。", "？"]
    assert [(piece.text, piece.prose) for piece in sentences.split(f"{text}。\n\n以上")][:2] == [
        ("今日は晴れです。", True),
        ("明日は雨ですか？", True),
    ]
    assert [words.gap_after(end) for end in ("こんにちは、", "こんにちは", "Hi,", "Hi ")] == ["", " ", " ", ""]


@pytest.mark.parametrize("path", PACKS, ids=lambda path: path.stem)
def test_a_shipped_pack_is_valid_and_whole(path):
    text = path.read_text("utf-8")
    pack = tomllib.loads(text)
    assert list(faults(pack)) == [] and pack["code"] == path.stem and "model-written" in text.partition("\n")[0]
    assert {"greeting", "sign-off", "signature", "aside"} <= pack["remarks"].keys()
    assert pack["lists"]["negations"] and pack["shield"] and pack["patterns"]
    assert pack["alternatives"].keys() == {"texting", "misspelling"}


def test_a_users_pack_lies_over_the_shipped_one_and_travels_without_its_file(tmp_path):
    path = tmp_path / "de.toml"
    path.write_text('[remarks.greeting]\nbefore = ["Servus,"]\n[alternatives.texting]\nmine = ["über>üb"]', "utf-8")
    sent = pickle.dumps(language(path))
    path.unlink()
    own = pickle.loads(sent)
    assert own.remarks["greeting"]["before"] == ["Servus,"] and own.remarks["aside"] == language("de").remarks["aside"]
    assert list(own.alternatives["texting"]["mine"].changes("Über darüber über")) == [(0, 4, "Üb"), (13, 17, "üb")]


def test_one_file_adds_a_language(tmp_path):
    def model(texts):
        return [[0.0, 1.0] if "god morgon" in text.lower() or "ngn" in text else [1.0, 0.0] for text in texts]

    pack = tmp_path / "swedish.toml"
    pack.write_text(
        'code = "sv"\n[remarks.greeting]\nbefore = ["God morgon,"]\n[alternatives.texting]\nshort = ["någon>ngn"]',
        "utf-8",
    )
    rows = [("kan någon hjälpa mig med kortet", "no"), ("finns det någon som kan svara", "no")]
    for attack in ("greeting", "texting"):
        assert feint.attack(model, rows, labels="no,yes", attack=attack).summary["robust_accuracy"] == 1
        assert feint.attack(model, rows, labels="no,yes", attack=attack, language=pack).summary["robust_accuracy"] == 0


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "No such file"),
        (b"code = '\xe4'", "UTF-8"),
        (b"code = ", "line 1|end of document"),
        (b"name = 'Mine'", "code = mine: expected a language's code"),
        (b"remark = 1", "remark: a pack has no such part"),
        (b"remarks = 1", "remarks: Expected `table`"),
        (b"[remarks.greeting]\nbefore = 'Hej'", "remarks.greeting.before: Expected `array`"),
        (b"[remarks.greeting]\nfirst = ['Hej']", "remarks.greeting.first"),
        (b"[alternatives.texting]\nshort = ['ngn']", "alternatives.texting.short: expected .* not 'ngn'"),
        (b"[tables.misspellings.sound]\n'(sj' = 'sk'", "tables.misspellings.sound: '.sj' is no valid rule"),
        (b"[tables.misspellings.sound]\nsj = '\\1'", "invalid group reference"),
        (b"[remarks.greetings]\nbefore = ['Hej']", "remarks.greetings: nothing reads .* are greeting,"),
        (b"[lists]\nnegation = ['inte']", "lists.negation: nothing reads .* are negations,"),
        (b"[tables.mispellings.sound]\nsj = 'sk'", "tables.mispellings: nothing reads .* are misspellings,"),
        (b"[shield]\nhello = ['hej']", "shield.hello: nothing reads .* are hellos,"),
        (b"[alternatives.texting]\nshort = ['Rechnung>Rg']", "expected lower case, not 'Rechnung>Rg'"),
        (b"[shield]\ntexting = ['ngn']", "shield.texting: expected one colon"),
        (b"[patterns]\nbefore = ['{hej}']\nafter = ['a']", "patterns.before: needs the list `hej`"),
        (b"[patterns]\nbefore = ['{after}']\nafter = ['{before}']", "hold each other without end"),
    ],
)
def test_a_faulty_pack_is_refused_with_the_place_of_its_fault(tmp_path, content, message):
    path = tmp_path / "mine.toml"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(feint.FeintError, match=f"{re.escape(str(path))}: .*(?:{message})"):
        language(path)
