"""A classifier's shield in other languages than English: what it repairs there, and how it knows the language."""

import json
import pickle
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import feint
from feint.text.edits import apply

JAPANESE = ["アラームをかけて", "明日の天気を教えて", "音楽を再生して", "リストにミルクを追加して"] * 200
CHINESE = ["设置一个闹钟", "今天天气怎么样", "播放音乐", "提醒我明天开会"] * 50


@pytest.mark.parametrize(
    ("language", "written", "meant"),
    [
        ("de", "Die Rechnnug ist nciht korekt", "Die Rechnung ist nicht korrekt"),
        ("de", "das ist fuer mich zu spat", "das ist für mich zu spät"),
        ("de", "Die Str4ße ist g e s p e r r t, ichwarte", "Die Straße ist gesperrt, ich warte"),
        ("de", "vllt kommt das Paket nähmlich morgen", "vielleicht kommt das Paket nämlich morgen"),
        ("de", "ich sucheRechnungen, nicht MagentaZuhause", "ich suche Rechnungen, nicht MagentaZuhause"),
        ("de", "wie ist derverkehr inmeinem Ort", "wie ist der verkehr in meinem Ort"),
        ("es", "borra lalista de hoy", "borra la lista de hoy"),
        ("es", "0d10 esperar desde el 1ro a las 10h30", "odio esperar desde el 1ro a las 10h30"),
        ("es", "tambien quiero canc3lar mi pedid0", "también quiero cancelar mi pedido"),
        ("es", "¿DÓNDE ESTÁ MI TARJETA?", "¿Dónde está mi tarjeta?"),
        ("fr", "l'odrinateur est d3ja en pa nne", "l'ordinateur est déjà en panne"),
        ("ru", "пoставь буди льник на з4втра, пожлауйста", "поставь будильник на завтра, пожалуйста"),
        ("tr", "IŞIKLARI KAPAT, BİR DAHA AÇMA.", "Işıkları kapat, bir daha açma."),
        ("tr", "bugun hava cok guzel", "bugün hava çok güzel"),
        ("tr", "bugün hava çok güzle", "bugün hava çok güzel"),
        ("el", "ο λογαρισαμός μου", "ο λογαριασμός μου"),
        ("el", "ΤΟ ΔΕΜΑ ΜΟΥ ΔΕΝ ΕΦΤΑΣΕ", "Το δέμα μου δεν έφτασε"),
        ("pt", "nao consigo, voces podem ajudar?", "não consigo, vocês podem ajudar?"),
        ("it", "perche' costa 'piu'?", "perché costa 'più'?"),
        ("ko", "비밀번호를\u200b 잊었어요", "비밀번호를 잊었어요"),
        ("ja", "ｱﾗｰﾑを７時に、めーるも", "アラームを7時に、メールも"),
        ("zh", "*日落*之后关闭明天的\u3000闹钟", "日落之后关闭明天的闹钟"),
        ("ja", "明日の*天気*を  教えて", "明日の天気を教えて"),
        ("zh", "我们以经到了，可以经过那里", "我们已经到了，可以经过那里"),
    ],
)
def test_it_repairs_the_words_of_a_language(language, written, meant):
    assert feint.Shield(language=language).repair(written).text == meant


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("de", "Die Weckertoneinstellungen der Schifffahrtsgesellschaft mochte ich schon, Herr Kowalzik"),
        ("de", "Wegen des rasselnden Fahrradkettenschutzes nehme ich den Podcast von Spotify"),
        ("de", "dimme das licht und ruf ein uber"),
        ("es", "Esta tarde llego, si el envío se reprogramara, avisádmelo"),
        ("fr", "Qu'est-ce qu'il a là ou l'autre côté, aujourd'hui ?"),
        ("fr", "Voici l'_exemple_ du jour"),
        ("ru", "Пододеяльниками и нерасфасованными наволочками еще не торгуем"),
        ("tr", "Kargolarımızdakilerden hiçbiri İstanbul'daki şubenize ulaştırılamamış"),
        ("ru", "песни СССР и история ссср"),
        ("vi", "tôi bị đau tai, cần đo lại"),
        ("vi", "Nam mua hai cái ly."),
        ("el", "τα δέματά μου"),
        ("it", "il pero è in giardino"),
        ("ko", "내일 아침에 알람을 맞춰주세요"),
        ("zh", "請幫我設置鬧鐘"),
        ("zh", "总价=单价*数量*折扣，体积是长*宽*高"),
        ("zh", "按单价*数量*折扣来算"),
        ("zh", "我们的NFL比赛很好看，大家都喜欢MVP的表现."),
        ("ja", "牛乳 卵 りんごをかってきてください"),
        ("de", "Das Paket fehlt.\nVon meinem iPhone kann ich nicht zahlen"),
        ("de", "Bitte helfen Sie. Ich habe versehentlich Absender und Empfänger vertauscht."),
        ("de", "Lieber nicht, das ist zu teuer"),
        ("zh", "我要退款。从我的账户扣了两次"),
    ],
)
def test_right_words_stay_though_no_list_has_them(language, text):
    assert feint.Shield(language=language).repair(text).text == text


@pytest.mark.parametrize(
    ("language", "opening", "message", "ending"),
    [
        (
            "de",
            "Sehr geehrte Frau Brandt,\n\n",
            "mein Paket fehlt.",
            "\n\nMit freundlichen Grüßen\nJonas Albrecht\nNordhain GmbH\nHauptstraße 12\nTel. 030 5550100\n\n"
            "Diese E-Mail enthält vertrauliche und rechtlich geschützte Informationen.",
        ),
        ("de", "Hallo zusammen, ", "mein Paket fehlt.", "\nVon meinem iPhone gesendet"),
        ("es", "¡Hola! ", "No ha llegado mi pedido.", "\nSaludos,\nMarta Ruiz"),
        ("nl", "", "Pakket kwijt", "\n\nMet vriendelijke groet,\nJan de Vries\nAfdeling Inkoop"),
        ("nl", "", "Pakket kwijt", "\n\nVerstuurd vanaf mijn iPhone"),
        ("tr", "", "Kargom gelmedi", "\n\nSaygılarımla,\nAyşe Yılmaz\nSatın Alma Müdürü\n0532 111 22 33"),
        ("tr", "", "Kargom gelmedi", "\n\niPhone'umdan gönderildi"),
        ("fr", "Bonjour à tous, ", "mon colis est perdu.", " Cordialement, Luc Morel"),
        ("ru", "Здравствуйте! ", "Мой заказ не пришёл.", "\nС уважением,\nИван Петров"),
        ("ja", "田中様\nお世話になっております。", "荷物が届きません。", "よろしくお願いいたします。\niPhoneから送信"),
        ("zh", "老师您好，", "我的快递还没到。", "\n祝好！\n发自我的华为手机"),
    ],
)
def test_a_pack_says_what_stands_around_a_message(language, opening, message, ending):
    assert feint.Shield(language=language).repair(opening + message + ending).text == message


def test_a_pack_says_where_quoted_mail_begins():
    text = "Das stimmt so nicht.\n\nVon: Bob\nGesendet: Montag\nAn: Ann\nBetreff: Karte\n\nWo ist sie?"
    assert feint.Shield(language="de", also="quoted").repair(text).text == "Das stimmt so nicht."


@pytest.mark.parametrize(
    ("rows", "written", "meant"),
    [
        (JAPANESE, "あらーむをかけて、音楽を再成して", "アラームをかけて、音楽を再生して"),
        (JAPANESE, "明日 の 天気 を 教え\u200bて", "明日の天気を教えて"),
        (CHINESE, "关闭明天的\u3000**闹钟**吧", "关闭明天的闹钟吧"),
        (["今天 的 天气 怎么样"] * 50, "明天 的 天气 怎么样", "明天 的 天气 怎么样"),
        (CHINESE, "設置一個鬧鐘", "设置一个闹钟"),
        (CHINESE, "设置一个闹中，播放音-乐", "设置一个闹钟，播放音乐"),
        (["請幫我設置鬧鐘"] * 12, "请帮我设置闹钟", "請幫我設置鬧鐘"),
        (["wie groß ist die straße vor dem haus"] * 12, "wie gross ist die strasse", "wie groß ist die straße"),
    ],
)
def test_a_vocabulary_teaches_its_language_and_its_spelling(rows, written, meant):
    assert feint.Shield(vocabulary=rows).repair(written).text == meant


def test_without_a_language_that_of_each_text_is_detected():
    shield = feint.Shield()
    repairs = {
        "Ich warte noch auf meine Rechnnug": "Ich warte noch auf meine Rechnung",
        "quiero cancelar mi p3dido": "quiero cancelar mi pedido",
        "I am waiting for my pakage": "I am waiting for my package",
        "bitte chek": "bitte chek",
    }
    assert {text: shield.repair(text).text for text in repairs} == repairs


def test_foreign_padding_does_not_hide_a_disguise_from_a_watching_shield():
    def model(texts):
        return [[0.5, text.count("boring")] for text in texts]

    text = "Das ist ein sehr schöner Tag und wir gehen gleich nach Hause. A bornig film"
    assert feint.Shield(watch="neg", labels=["pos", "neg"]).wrap(model).predict([text]) == ["neg"]


def test_a_folder_keeps_the_languages_and_a_pack_of_ones_own(tmp_path):
    pack, folder = tmp_path / "mine.toml", tmp_path / "shield"
    pack.write_text('code = "sw"\n[shield]\nhellos = ["habari"]\ntexting = ["tafadhali: tfdhl"]\n')
    assert feint.shield(out=folder, language=pack)["languages"] == ["sw"]
    pack.unlink()
    repairer = pickle.loads(pickle.dumps(feint.Shield.load(folder).text_shield.repairer))
    assert repairer.repair("Habari, tfdhl nisaidie sasa").text == "tafadhali nisaidie sasa"
    stored = json.loads((folder / "shield.json").read_text())
    (folder / "shield.json").write_text(json.dumps({**stored, "languages": ["../mine.toml"]}))
    with pytest.raises(feint.FeintError, match=r"is damaged.*languages"):
        feint.Shield.load(folder)


def test_a_command_tells_its_shield_the_language():
    def model(texts):
        return [[0.5, text.count("rechnung")] for text in texts]

    assert (
        feint.predict(model, text="rechnnug", labels=["other", "bill"], shield=True, language="de")[0]["label"]
        == "bill"
    )


@pytest.mark.parametrize("elided", ["l'", "L'", "a's"])
def test_a_long_row_of_elisions_stays(elided):
    text = f"voici {elided * 600}exemple"
    assert feint.Shield(language="fr").repair(text).text == text


@pytest.mark.parametrize(
    ("language", "meant"), [("en", "He said no!'sorry' is all I got."), ("fr", "Il est ici p's’our nous.")]
)
def test_shouted_words_that_share_an_s_are_lowered(language, meant):
    repaired = feint.Shield(language=language).repair(meant.upper())
    assert repaired.kinds == ["capitals"] and repaired.text.upper() == meant.upper()
    assert repaired.text.split()[:3] == meant.split()[:3]


@pytest.mark.parametrize("language", ["en", "fr"])
def test_a_flood_of_marks_is_not_sorted_whole(language, monkeypatch):
    """Unicode's normal forms take quadratic time on one."""
    shield, normalize, lengths = feint.Shield(language=language), unicodedata.normalize, []
    shield.repair("a first text")
    monkeypatch.setattr(unicodedata, "normalize", lambda form, text: lengths.append(len(text)) or normalize(form, text))
    assert shield.repair("the cafe\u0301 о a" + "\u0301\u0316" * 10_000).text.startswith("the café")
    assert max(lengths) <= 4000


@settings(max_examples=40)
@given(
    st.sampled_from(["de", "tr", "ru", "ja", "zh"]),
    st.lists(st.sampled_from([*"İßё1*.- \n\u0301\ud83dｱﾞ。、'", "l'", "fu", "er", "ДА", "あらーむ", "以经", "Hallo, "])),
)
def test_the_edits_always_lead_from_the_original_to_the_repair(language, parts):
    repaired = feint.Shield(language=language).repair("".join(parts))
    assert apply(repaired.original, repaired.edits) == repaired.text
