"""Repairs of decoding, markup, characters and capitals.

Invisible and look-alike characters have honest uses, in emoji and in other scripts, so each is judged by what stands
beside it.
"""

import html.entities
import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain

import disarm
import ftfy
import regex

from feint.shields.text.alphabet import LATIN, Alphabet, is_word, remembered, script_of
from feint.shields.text.dictionary import GRAMMAR_WORD, Dictionary
from feint.shields.text.pieces import CODE, LONGEST_CHUNK, pieces_of
from feint.shields.text.spelling import Speller
from feint.text.edits import Edit
from feint.text.words import HAN, HIRAGANA, KATAKANA

_BLOCKS = "p|br|div|li|ul|ol|tr|td|th|table|tbody|hr|h[1-6]|blockquote|html|body|head|pre|center|img"
_INLINE = "a|b|i|u|s|em|strong|span|font|small|big|sub|sup|code|mark|wbr|o:p"
_ATTRIBUTES = r"""(?:\s{1,9}[\w:-]{1,40}=(?:"[^"<>]{0,500}"|'[^'<>]{0,500}'|[^\s<>"']{1,500})){0,20}\s{0,9}/?"""
_HTML_TAG = rf"</?(?:{_BLOCKS}|{_INLINE}){_ATTRIBUTES}>|<!--\s*-->"
_FORUM_TAG = r"\[/?(?:b|i|u|quote|url|color|size)(?:=[^\]\s]{1,200})?\]"
_BREAKS_A_LINE = re.compile(rf"(?i)</?(?:{_BLOCKS})\b")
_SOFT_BREAK = regex.compile(r"(?m)=(?<=^.{71,76})\r?$")
_ENTITY = re.compile(r"&(?:[a-zA-Z]{2,8}|#\d{2,7}|#[xX][\da-fA-F]{2,6});")
_IN_A_WORD = rf"\*|[^\W{HAN}{HIRAGANA}{KATAKANA}]"
_EMPHASIS = re.compile(
    rf"(?=[*_])(?<!{_IN_A_WORD})(\*\*|__)(?=\w)(?:[^*_\n]{{0,300}} [^*_\n]{{0,300}}|(?<=\*)\w{{1,40}})"
    rf"(?<=\S)(\1)(?!{_IN_A_WORD})"
)
# In unspaced text, two single stars set words off, unless a number, an equals sign or a factor on each side
# shows a product. Hiragana spells particles, which are no factors.
_UNSPACED = f"[{HAN}{HIRAGANA}{KATAKANA}]"
_FACTOR = rf"[^\W{HIRAGANA}]"
_STRESS = re.compile(
    rf"(?<![*\d])(?!(?<={_FACTOR})\*[^*\n]{{1,40}}\*{_FACTOR})"
    rf"(\*)(?={_UNSPACED}{{2}})[^*\n]{{1,40}}(?<={_UNSPACED})(\*)(?![*\d])"
)
_LINE_MARK = re.compile(r"(?m)^>+ (?=[^\W\d])|(?:\\r)?\\n\Z")  # A line break may be left as an escape.

_UNSEEN = r"\p{Default_Ignorable_Code_Point}\x00-\x08\x0e-\x1f\x7f"
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\x7f]")
_INVISIBLE = regex.compile(rf"[{_UNSEEN}]+")
_EMOJI = regex.compile(
    r"[#*0-9]\ufe0f?\u20e3|\U0001f3f4[\U000e0020-\U000e007e]{2,8}\U000e007f"
    r"|\p{ExtPict}[\ufe0e\ufe0f\p{Emoji_Modifier}]?(?:\u200d\p{ExtPict}[\ufe0f\p{Emoji_Modifier}]?)*"
)
# Joiners and direction marks are part of the spelling of the other scripts.
_NEEDS_INVISIBLES = regex.compile(r"[^\P{L}\p{Latin}\p{Cyrillic}\p{Greek}\p{Common}\p{Default_Ignorable_Code_Point}]")
# Chinese, Japanese and Korean need none but the selectors of a character's variants.
_IN_UNSPACED = regex.compile(r"(?<=[\p{Han}\p{scx=Hiragana}\p{Katakana}\p{Hangul}])\P{Variation_Selector}")
_BOXED = r"\u24b6-\u24e9\U0001f130-\U0001f149\U0001f150-\U0001f169\U0001f170-\U0001f189"
_ALPHABETS = r"\p{Latin}\p{Cyrillic}\p{Greek}\p{Armenian}\p{Cherokee}\p{Coptic}\p{Lisu}\p{Canadian_Aboriginal}"
_STYLED = regex.compile(rf"[\U0001d400-\U0001d7ff\uff21-\uff3a\uff41-\uff5a\u1d00-\u1d22\ua730\ua731{_BOXED}]")
_WORD = regex.compile(
    rf"(?:[{_ALPHABETS}\u2102\u210a-\u2113\u2115\u2119-\u211d\u2124\u212c-\u2134\d]\p{{M}}*|{_STYLED.pattern})+"
)
_OVERLAID = regex.compile(r"[\u0332-\u0338\u20d0-\u20e2]|(?<=\p{M}{2})\p{M}")
# Unicode's table is for single characters, and leaves out these, which pass for Latin ones inside a word.
_ALSO_ALIKE = dict(zip("ияшцчдѐёїηωμςєɑɡı", "urwuyaeeinwuceagi", strict=True))
_ODD_SPACE = regex.compile(r"[\xa0\u2000-\u200a\u202f\u205f\u3000]")
_LINK = re.compile(r"(?<!\S)(?:https?://|www\.|[\w.+-]{0,64}@)\S+")
_FIRST_WORD = re.compile(r"(?<!\S)[A-Za-z]+(?!\S)")
_CASELESS = regex.compile(r"\p{Lo}")
_POSSESSIVE = re.compile(r"['’]S\b")
_ELIDED = re.compile(r"\b\w{1,9}['’]$")
_OPENS_A_SENTENCE = regex.compile(r"(?<=^[¿¡]?|[.!?]\s+[¿¡]?|\n\n)")
_LOG_OR_CODE = re.compile(
    r"\d:\d\d:\d\d|^\W?(?:ERROR|WARN(?:ING)?|INFO|DEBUG|FATAL)[]:]|^(?:SELECT|INSERT INTO|CREATE TABLE) |[={}]"
)
LONGEST_HEADING, LONGEST_ABBREVIATION = 6, 4
NEIGHBOURS = 3
SHORTEST_ALONE = 3


def wrong_decoding(text: str) -> Iterator[Edit]:
    """The characters that were meant where UTF-8 was read in another encoding."""
    if "=" in text and (re.search(r"=20\r?\n", text) or len(_SOFT_BREAK.findall(text)) > 1):  # It is quoted-printable.
        for found in re.finditer(r"=\r?\n|=(20|09|3D)", text):
            yield Edit(*found.span(), chr(int(found[1], 16)) if found[1] else "", "encoding")
        return
    if text.isascii():
        return
    for chunk in re.finditer(r"[^ \t\r\n]+", text):
        if not chunk[0].isascii() and (mended := ftfy.fix_encoding(chunk[0])) != chunk[0]:
            yield Edit(*chunk.span(), mended, "encoding")


def other_forms(text: str) -> Iterator[Edit]:
    """The usual characters for those that Unicode holds to be the same: loose accents, ligatures and so on."""
    if text.isascii():
        return
    # Unicode sorts a letter's marks, which takes quadratic time, and no language has more than 30.
    forms = [r"\P{M}\p{M}{1,30}|[\u1100-\u11ff]+|[\ufb00-\ufb06]"]
    # Wide signs belong to the scripts of East Asia, and a few odd spaces among plain ones are typesetting.
    if not _NEEDS_INVISIBLES.search(text):
        forms += [r"[\uff01-\uff20\uff3b-\uff40\uff5b-\uff5e]"]
        forms += [_ODD_SPACE.pattern] if len(_ODD_SPACE.findall(text)) * 4 >= text.count(" ") else []
    for found in regex.finditer("|".join(forms), text):
        usual = unicodedata.normalize("NFC" if len(found[0]) > 1 else "NFKC", found[0])
        # NFC takes some letters of Hindi apart, which people type either way.
        if usual != found[0] and not 1 < len(found[0]) < len(usual):
            yield Edit(found.start(), found.end(), usual, "unicode")


def shouting(text: str, speller: Speller) -> Iterator[Edit]:
    """Sentence case for a text that is all in capitals, unless it is a heading, a log or code."""
    if (word := _FIRST_WORD.search(text)) and not word[0].isupper():  # Nearly every text ends here.
        return
    prose = _LINK.sub("", text)
    if not prose.replace("ß", "").isupper() or _LOG_OR_CODE.search(prose):
        return
    dictionary = speller.dictionary
    is_english, language = dictionary.is_curated, dictionary.language
    pieces = [piece for piece in pieces_of(text, dictionary.lists) if is_word(piece.core) and not piece.verbatim]
    words = [
        piece
        for piece in pieces
        if dictionary.trusts(speller.with_accents(piece.core) or piece.core)
        or (not is_english and len(piece.core) > LONGEST_ABBREVIATION)
        if not _CASELESS.search(piece.core)
        if piece.core not in dictionary.table("abbreviations")
    ]
    is_sentence = text.rstrip()[-1] in ".!?" or any(
        piece.core in dictionary.table("sentence-words") if is_english else dictionary.zipf(piece.core) > GRAMMAR_WORD
        for piece in words
    )
    if len(words) < max(2, len(pieces) / 2) or not (is_sentence or len(words) > LONGEST_HEADING):
        return
    end = 0
    for piece in words:
        elided = None if is_english else _ELIDED.search(piece.gap)
        first = piece.start - len(elided[0] if elided else "")
        if first < end:  # Its "S" went with the word before, as in "C#'S".
            continue
        is_first = _OPENS_A_SENTENCE.match(text, pos=first)
        is_a_letter = piece.core.partition("'")[0] == "i" or (len(piece.core) == 1 and piece.core != "a")
        has_a_capital = is_first or (is_english and is_a_letter)
        end = piece.end + 2 * bool(_POSSESSIVE.match(text, piece.end))
        lowered, accented = language.lower(text[first:end]), speller.with_accents(piece.core) or ""
        if language.upper(accented) == text[first:end]:  # Greek capitals go without their accents.
            lowered = dictionary.lists.unfolded(accented, "")
        if (usual := language.capitalise(lowered) if has_a_capital else lowered) != text[first:end]:
            yield Edit(first, end, usual, "capitals")


def tags(text: str) -> Iterator[Edit]:
    """Deletions of HTML and forum tags. Angle brackets around anything else may be the message."""
    if "<" not in text and "[/" not in text:
        return
    # Where nothing is closed, "[i]" is an index.
    tag = f"{_HTML_TAG}|{_FORUM_TAG}" if "[/" in text else _HTML_TAG
    if not re.search(f"(?i){tag}", text):  # This is far quicker than the search below.
        return
    for found in re.finditer(rf"(?i)(?P<code>{CODE.pattern})|[ ]?(?:(?:{tag})[ ]?)+", text):
        if found["code"]:
            continue
        is_inside = found.start() > 0 and found.end() < len(text)
        has_space = found[0][0] == " " or found[0][-1] == " " or bool(_BREAKS_A_LINE.search(found[0]))
        yield Edit(*found.span(), " " if is_inside and has_space else "", "markup")


def entities(text: str) -> Iterator[Edit]:
    """The characters that escapes such as `&amp;` stand for."""
    for found in _ENTITY.finditer(text):
        if found[0][1] == "#" or found[0][1:] in html.entities.html5:
            yield Edit(*found.span(), html.unescape(found[0]).replace("\xa0", " "), "markup")


def markdown(text: str) -> Iterator[Edit]:
    """Deletions of the marks for bold type, for stress in unspaced text, and for quoted lines."""
    bold = _EMPHASIS.finditer(text) if "**" in text or "__" in text else ()
    for found in chain(bold, _STRESS.finditer(text) if not text.isascii() and "=" not in text else ()):
        yield from (Edit(*found.span(mark), "", "markup") for mark in (1, 2))
    if text.startswith(">") or "\n>" in text or text.endswith("\\n"):
        yield from (Edit(*found.span(), "", "markup") for found in _LINE_MARK.finditer(text))


def invisible_characters(text: str) -> Iterator[Edit]:
    """Deletions of the invisible characters that no emoji and no script needs."""
    if text.isascii() and not _CONTROL.search(text):
        return
    without_emoji = _EMOJI.sub(lambda emoji: "." * len(emoji[0]), text)
    has_other_script = bool(_NEEDS_INVISIBLES.search(text))
    for found in _INVISIBLE.finditer(without_emoji):
        start, end = found.span()
        beside = text[max(0, start - 1) : start] + text[end : end + 1]
        if not has_other_script or len(LATIN.findall(beside)) == 2 or _IN_UNSPACED.match(text, start):
            yield Edit(start, end, "", "invisible")


IN_ANY_LANGUAGE = (wrong_decoding, other_forms, tags, entities, invisible_characters)  # The order matters.


def look_alikes(text: str, dictionary: Dictionary) -> Iterator[Edit]:
    """Letters of the language's own script in the place of those that imitate them."""
    if text.isascii():
        return
    words = [word for word in _WORD.finditer(text) if len(word[0]) < LONGEST_CHUNK]
    for index, word in enumerate(words):
        if word[0].isascii():
            continue
        if native := _in_own_script(word[0], dictionary):
            yield from [Edit(word.start(), word.end(), native, "look-alike")] * (native != word[0])
            continue
        plain = "".join(map(_latin, _OVERLAID.sub("", word[0])))
        nearby = [other[0] for other in words[max(0, index - NEIGHBOURS) : index + NEIGHBOURS + 1]]
        if plain != word[0] and _is_latin(plain) and _imitates(word[0], plain, nearby, dictionary):
            yield Edit(word.start(), word.end(), plain, "look-alike")


def _in_own_script(word: str, dictionary: Dictionary) -> str | None:
    """A word of a language in Cyrillic or Greek letters, with those for the Latin ones that imitate them."""
    if not dictionary.language.spaced or (alphabet := dictionary.lists.alphabet).is_latin:
        return None
    own = sum(script_of(letter) == alphabet.script for letter in word)
    native = word.translate(_own_twins(alphabet))
    is_meant = dictionary.trusts(native.lower()) or 2 * own > len(word)
    return native if own and is_meant and not LATIN.search(native) else None


@cache
def _own_twins(alphabet: Alphabet) -> dict[int, str]:
    letters = [form for letter in alphabet.letters for form in (letter, letter.upper())]
    twins = [(twin(letter), letter) for twin in (_latin, _strictly_latin) for letter in letters]
    return {ord(twin): letter for twin, letter in twins if twin.isascii() and twin.isalpha()}


def _imitates(word: str, plain: str, nearby: Sequence[str], dictionary: Dictionary) -> bool:
    """Whether a word that can be read in Latin letters was meant so, and is no honest word of its own script."""
    if _STYLED.search(word):
        # One such letter alone is a symbol or an emoji.
        return sum(bool(_STYLED.search(other)) for other in nearby) > 1 or len(word) > 1
    is_mixed, strict = bool(LATIN.search(word)), _in_latin(word)
    if regex.search(r"\p{Greek}", word) and len(word.lstrip("0123456789")) <= SHORTEST_ALONE:
        # Units and symbols such as that of the micrometre are written so.
        return len(word) > 1 and word[0] not in "μΩΔ" and dictionary.is_native(plain.lower()) and is_mixed
    has_own_script_nearby = not all(_is_latin(_in_latin(other)) for other in nearby if other != word)
    if is_mixed:
        return (plain == strict and not has_own_script_nearby) or dictionary.trusts(plain.lower())
    if has_own_script_nearby or not _is_latin(strict):
        return False
    # One Latin word beside it, such as a brand, says nothing against a word of another script.
    is_among_disguises = any(LATIN.search(other) and not _is_latin(other) for other in nearby)
    english = sum(dictionary.is_native(other.lower()) for other in nearby)
    is_in_english = english >= NEIGHBOURS and len(word) >= SHORTEST_ALONE
    return (is_among_disguises or is_in_english) and dictionary.trusts(plain.lower())


def _in_latin(word: str) -> str:
    return "".join(map(_strictly_latin, word))


def _is_latin(word: str) -> bool:
    return not regex.search(r"[^\p{Latin}\p{M}\d]", word)


def _latin(letter: str) -> str:
    strict = _strictly_latin(letter)
    return strict if _is_latin(strict) else _ALSO_ALIKE.get(letter.lower(), letter)


@remembered
def _strictly_latin(letter: str) -> str:
    """The Latin letter that Unicode lists as its twin. An accented Latin letter stays, for the speller to judge."""
    if letter.isascii() or (_is_latin(letter) and not _STYLED.match(letter) and letter not in "ʙɢʜɪʟɴʀʏɡ"):
        return letter
    twin = unicodedata.normalize("NFKC", letter)
    twin = twin if twin.isascii() else disarm.normalize_confusables(twin)
    if not twin.isascii() and _STYLED.match(letter):
        twin = unicodedata.name(letter, letter).rpartition(" ")[2]  # Such a name ends in the letter.
    # A capital I of another alphabet is listed as a small L, which it resembles just as much.
    twin = "I" if twin == "l" and letter.isupper() else twin
    return twin if len(twin) == 1 and twin.isalnum() else letter
