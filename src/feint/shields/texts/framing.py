"""What surrounds a message and is no part of it: leftover markup, a greeting, a sign-off and a signature.

They are known by the conventions of letters and by their place, and never by a list of whole remarks.
"""

import html.entities
import re
from collections.abc import Iterator

from feint.text.edits import Edit

_BLOCKS = "p|br|div|li|ul|ol|tr|td|th|table|tbody|hr|h[1-6]|blockquote|html|body|head|pre|center|img"
_INLINE = "a|b|i|u|s|em|strong|span|font|small|big|sub|sup|code|mark|wbr|o:p"
_ATTRIBUTES = r"""(?:\s{1,9}[\w:-]{1,40}=(?:"[^"<>]{0,500}"|'[^'<>]{0,500}'|[^\s<>"']{1,500})){0,20}\s{0,9}/?"""
_TAG = (
    rf"</?(?:{_BLOCKS}|{_INLINE}){_ATTRIBUTES}>|\[/?(?:b|i|u|quote|url|color|size)(?:=[^\]\s]{{1,200}})?\]|<!--\s*-->"
)
_TAGS = re.compile(rf"(?i)[ ]?(?:(?:{_TAG})[ ]?)+")
_BREAKS_A_LINE = re.compile(rf"(?i)</?(?:{_BLOCKS})\b")
_ENTITY = re.compile(r"&(?:[a-zA-Z]{2,8}|#\d{2,7}|#[xX][\da-fA-F]{2,6});")
_EMPHASIS = re.compile(
    r"(?<![\w*])(\*\*|__)(?=\w)(?:[^*_\n]{0,300} [^*_\n]{0,300}|(?<=\*)\w{1,40})(?<=\S)(\1)(?![\w*])"
)
_LINE_MARK = re.compile(r"(?m)^>+ (?=\w)|(?:\\r)?\\n\Z")  # A line break may be left as an escape.

_NAME = r"(?:(?:Mr|Mrs|Ms|Dr|Prof)\.? )?[A-Z][\w'’-]{0,30}\.?(?: [A-Z][\w'’-]{0,30}\.?){0,2}"
_ADDRESSED = (
    r"(?i:sir or madam|there|all|again|everyone|everybody|folks|guys|friends?|colleagues|sirs?(?:/madam)?|madam"
    r"|(?:customer |support )?(?:team|support|service|care))"
)
_HELLO = (
    r"(?i:hi|hiya|hello|hey|howdy|greetings|dear|good (?:morning|afternoon|evening|day)"
    r"|(?:morning|evening)(?!, (?-i:[a-z])))"
)
_GREETING = re.compile(
    rf"\s*(?:(?:{_HELLO}(?:,? (?:{_ADDRESSED}|{_NAME}(?=[,!:\n])))?|(?i:to whom it may concern))"
    r" ?(?:[,!.:\n]+| [-–—])\s+(?=\S)"
    r"|(?i:(?:i )?hope (?:you|your|this|all)\b[\w'’ ]{0,30} well)[,.!]\s+(?=\S))+"
)
# These close a letter wherever they stand last. "Thanks" and its like may be the message itself, and need more.
_FORMAL = (
    r"(?i:(?:with )?(?:(?:kind|kindest|best|warm|warmest) )?regards|(?:best|warm) wishes|respectfully"
    r"|(?:yours )?(?:sincerely|faithfully)(?: yours)?|yours truly|thanks in advance)"
)
_CASUAL = r"(?i:(?:many )?thanks(?: again)?|thank you|cheers|best|all the best|yours|take care|warmly)"
_FAREWELL = (
    r"(?i:(?:good ?)?bye(?: for now)?|cheers|take care|all the best|(?:talk|speak|see you)(?: to you)? (?:soon|later)"
    r"|have an? \w+ (?:day|evening|week|weekend))"
)
_SHORT_LINES = r"(?:[ \t\r]*+\n\s*+[^\n]{1,80}+){0,6}\s*+"
# After a name come a role or a company, in capitals, or a telephone number or an address.
_DETAIL = (
    r"(?:[A-Z][\w.&'-]{0,30}(?: (?:[A-Z][\w.&'-]{0,30}|of|and|&)){0,5}(?<![a-z]{4}\.)"
    r"|(?:\w{1,9}[.:]? )?[+(\d][\d ().-]{6,20}|[\w.+-]{1,64}@[\w.-]{3,64}|(?:https?://|www\.)\S{1,100})"
)
_CONTACT_DETAILS = rf"(?:(?:, | ?[|·] ?| ?\r?\n){_DETAIL}){{1,6}}"
_BOUNDARY = r"(?:(?<=[.!?])[ ]+|[ ]*+\n\s*+)"
_DEVICE = r"(?:phone|pad|android|mobile|tablet|device|blackberry|galaxy|samsung|pixel|outlook|mail|app|ios|windows)"
_ENDINGS = {
    "sign-off": [
        rf"{_BOUNDARY}{_FORMAL}[,.!]?(?: {_NAME})?{_SHORT_LINES}\Z",
        rf"{_BOUNDARY}{_FAREWELL}[.!]?\s*\Z",
        rf"{_BOUNDARY}{_CASUAL},\s+{_NAME}{_SHORT_LINES}\Z",
        rf"\n\s*{_CASUAL}[,.!]?(?:\s*\n{_NAME}{_SHORT_LINES})?\s*\Z",
        rf"{_BOUNDARY}(?:--?|[–—~]) ?{_NAME}\s*\Z",
    ],
    "signature": [
        rf"{_BOUNDARY}(?=[^\n]{{0,100}}(?:[|@]|\d{{3}}[ -]\d{{3}})){_NAME}{_CONTACT_DETAILS}\s*\Z",
        rf"{_BOUNDARY}(?i:tel|phone|mobile|cell|fax)[.:] ?[+(\d][\d ().-]{{6,20}}\s*\Z",
        # Two dashes may also part a message from its rest, so a name must open what follows.
        rf"\n-- ?\r?\n\s*{_NAME}(?:[ ]?[,|<(][^\n]{{0,80}})?(?:\r?\n[\s\S]{{0,600}})?\s*\Z",
        rf"\n[_=*-]{{3,80}}\s*\n{_NAME}(?:[,|][^\n]{{0,80}})?{_SHORT_LINES}\Z",
        rf"(?:\n\s*|\s+(?:--|[–—]) ?){_NAME}{_CONTACT_DETAILS}\s*\Z",
        rf"(?:{_BOUNDARY}[(\[-]*[Ss]ent|\s+[(\[-]*Sent) (?:from|via|using|with) (?:\w+ ){{0,3}}\w{{0,9}}"
        rf"(?i:{_DEVICE})\b"
        r"(?: (?:[A-Z\d]\w{0,15}|for|on|app|device|phone)){0,4}(?:[,.;-][^\n]{0,45}|[)\]]*)\s*\Z",
        rf"(?i){_BOUNDARY}get \w+ for {_DEVICE}\.?\s*\Z",
        rf"(?i){_BOUNDARY}(?:\w+ ?\w*: )?this (?:e-?mail|message|communication)\b[^.]{{0,120}}"
        r"\b(?:confidential|privileged|intended (?:only|solely|for)|scanned for|checked for virus)[\s\S]{0,800}\Z",
    ],
}
ENDINGS = [(kind, re.compile(pattern)) for kind, patterns in _ENDINGS.items() for pattern in patterns]
LONGEST_ENDING = 1000
FEWEST_WORDS = 2  # Nothing is stripped that would leave less of a message.


def tags(text: str) -> Iterator[Edit]:
    """Deletions of HTML and forum tags. Angle brackets around anything else may be the message."""
    for found in _TAGS.finditer(text):
        is_inside = found.start() > 0 and found.end() < len(text)
        has_space = found[0][0] == " " or found[0][-1] == " " or bool(_BREAKS_A_LINE.search(found[0]))
        yield Edit(*found.span(), " " if is_inside and has_space else "", "markup")


def entities(text: str) -> Iterator[Edit]:
    """The characters that escapes such as `&amp;` stand for."""
    for found in _ENTITY.finditer(text):
        if found[0][1] == "#" or found[0][1:] in html.entities.html5:
            yield Edit(*found.span(), html.unescape(found[0]).replace("\xa0", " "), "markup")


def markdown(text: str) -> Iterator[Edit]:
    """Deletions of the marks for bold type and for quoted lines."""
    for found in _EMPHASIS.finditer(text):
        yield from (Edit(*found.span(mark), "", "markup") for mark in (1, 2))
    yield from (Edit(*found.span(), "", "markup") for found in _LINE_MARK.finditer(text))


def greeting_and_ending(text: str) -> Iterator[Edit]:
    """Deletions of what opens and closes a letter."""
    start, end = 0, len(text)
    if (greeting := _GREETING.match(text)) and _is_a_message(text[greeting.end() :]):
        start = greeting.end()
        yield Edit(0, start, "", "greeting")
    earliest = max(start, end - LONGEST_ENDING)
    while True:
        found = ((ending.start(), kind) for kind, pattern in ENDINGS if (ending := pattern.search(text, earliest, end)))
        place, kind = min((ending for ending in found if _is_a_message(text[start : ending[0]])), default=(end, ""))
        if place == end:
            return
        yield Edit(place, end, "", kind)
        end = place


def _is_a_message(text: str) -> bool:
    return len(text.split(maxsplit=FEWEST_WORDS)) >= FEWEST_WORDS
