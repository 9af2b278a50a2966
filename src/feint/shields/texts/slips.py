"""How unlikely it is that someone who meant one word wrote another string.

This is the channel of a noisy-channel speller (Kernighan et al. 1990). A cost is in Zipf points: at a cost of 3, the
word that was meant must be a thousand times as common as the string to explain it.
"""

import re
from itertools import groupby

from rapidfuzz.distance import Prefix

from feint.text.misspellings import neighbouring_keys

# The letters that a digit or sign is drawn like, likeliest first.
DRAWN_LIKE = {
    "0": "o", "1": "il", "2": "z", "3": "e", "4": "a", "5": "s", "6": "gb", "7": "tl", "8": "b", "9": "g", "@": "ao",
    "$": "s", "!": "il", "|": "li", "¡": "i", "+": "t", "€": "e", "£": "el", "¢": "c", "¥": "y", "§": "s",
}  # fmt: skip
MASKS = "*#%?&^•"  # Each of these hides any letter.
SIGNS = "".join(sign for sign in DRAWN_LIKE if not sign.isdigit()) + MASKS
VOWELS = "aeiouy"
# Each pair is what is written, and what it sounds or looks like.
_ALIKE = """ph:f f:ph f:gh k:ck c:ck q:ck kk:ck cc:ck x:ck x:cks x:ks ks:x cks:x k:c c:k q:k q:g qq:gg z:s s:z zz:ss s:c
    c:s kw:qu oo:u u:oo ew:oo ew:u u:ou oo:ou ee:ea ea:ee ee:i ee:y i:ee i:y y:i ie:y y:ie ey:y i:igh ite:ight a:er
    ah:er uh:er ur:er d:th f:th t:th w:wh r:wr n:kn j:g sh:ch shun:tion sh:ti v:u vv:w rn:m l:i i:l 8:ate 8:eat
    8:ait 4:for 4:fore 2:to 2:too 1:one"""
ALIKE: dict[str, list[tuple[str, str]]] = {}
for _pair in _ALIKE.split():
    _written, _meant = _pair.split(":")
    ALIKE.setdefault(_written[-1], []).append((_written, _meant))

DRAWN, MASKED, STRAY_SIGN, ANY_SIGN = 0.6, 0.8, 1.5, 2.2
REPEATED, UNDOUBLED, SOUND, SWAPPED, DROPPED_VOWEL, DROPPED = 2.0, 2.0, 2.3, 2.5, 2.5, 2.8
OTHER_VOWEL, NEIGHBOURING_KEY, ADDED, OTHER_LETTER = 2.8, 3.2, 3.6, 4.4
DRAWN_OUT = 0.7  # Three of a letter in a row are no slip, and spell no word.
NO_VOWELS = 1.3  # Whoever leaves out one vowel on purpose leaves out the others.
FIRST_LETTER = 1.0  # People seldom get it wrong, and seldom hide it.

_SAME_SOUND = str.maketrans({"x": "ks", "c": "k", "q": "k", "z": "s"})
_UNHEARD = re.compile(r"(?<=.)[aeiouy']|gh|(?<=[aeiou])[wh]|(?<=e)r$")


def sound_key(word: str) -> str:
    """The first letter and the consonants as they sound, which most respellings of a word leave alone."""
    return squeezed(_UNHEARD.sub("", word.replace("ph", "f").translate(_SAME_SOUND)))


def squeezed(word: str) -> str:
    """The word with no letter twice in a row."""
    return "".join(letter for letter, _ in groupby(word))


def cost(written: str, meant: str) -> float:
    """The cheapest series of slips and disguises that leads from `meant` to `written`."""
    # Only the part that differs is aligned, with a letter to spare for the slips that span several.
    start = max(0, Prefix.similarity(written, meant) - 1)
    has_vowels = not written.isalpha() or len(written) < 2 or any(letter in "aeiou" for letter in written[1:])
    table = {(start, start): 0.0}
    for i in range(start, len(written) + 1):
        for j in range(start, len(meant) + 1):
            ways = []
            if i > start:
                ways.append(table[i - 1, j] + _added(written, i - 1))
            if j > start:
                ways.append(table[i, j - 1] + _dropped(meant, j - 1, has_vowels))
            if i > start and j > start:
                ways.append(table[i - 1, j - 1] + _replaced(written[i - 1], meant[j - 1], j == 1))
                if min(i, j) > start + 1 and written[i - 2 : i] == meant[j - 1] + meant[j - 2]:
                    ways.append(table[i - 2, j - 2] + SWAPPED)
                for spelt, sound in ALIKE.get(written[i - 1], ()):
                    if written.endswith(spelt, start, i) and meant.endswith(sound, start, j):
                        ways.append(table[i - len(spelt), j - len(sound)] + SOUND)
            table[i, j] = min(ways, default=0.0)
    return table[len(written), len(meant)]


def _added(written: str, place: int) -> float:
    character = written[place]
    if character in SIGNS:
        return STRAY_SIGN if written[:place].strip(SIGNS) and written[place:].strip(SIGNS) else ADDED
    if place and written[place - 1] == character:
        return DRAWN_OUT if 3 * character in written[max(0, place - 2) : place + 2] else REPEATED
    return ADDED + FIRST_LETTER * (place == 0)


def _dropped(meant: str, place: int, has_vowels: bool) -> float:
    if place == 0:
        return DROPPED + FIRST_LETTER
    if meant[place - 1] == meant[place] or meant[place] == "'":
        return UNDOUBLED
    if meant[place] in VOWELS:
        return DROPPED_VOWEL if has_vowels else NO_VOWELS
    return DROPPED


def _replaced(written: str, meant: str, is_first: bool) -> float:
    if written == meant:
        return 0.0
    if meant in DRAWN_LIKE.get(written, ""):
        return DRAWN
    if written in MASKS:
        return MASKED + FIRST_LETTER * is_first
    if not written.isalpha():
        slip = (ANY_SIGN if meant in VOWELS else OTHER_VOWEL) + DRAWN * written.isdigit()
    elif written in VOWELS and meant in VOWELS:
        slip = OTHER_VOWEL
    else:
        slip = NEIGHBOURING_KEY if written in neighbouring_keys(meant) else OTHER_LETTER
    return slip + FIRST_LETTER * is_first
