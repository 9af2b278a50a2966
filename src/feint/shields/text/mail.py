"""What stands around the message of a letter: a greeting, a sign-off, a signature and quoted history.

Each line, or sentence of a line, gets a role only if its words fit that role. Whatever has none is the message, and
stays. An ending is mostly known by standing last. Above a postscript, it takes a closing and a name to make one.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, auto
from functools import cache, lru_cache
from itertools import accumulate
from typing import NamedTuple

import disarm

from feint.shields.text.alphabet import bare
from feint.shields.text.dictionary import COMMONEST_NAME, COMMONEST_SURNAME, Dictionary, WordLists
from feint.text.edits import Edit
from feint.text.words import HAN, HIRAGANA, KATAKANA

LONGEST_GREETING, LONGEST_ENDING, LONGEST_LINE = 200, 3000, 600  # These count characters.
LONGEST_NAME, LONGEST_PHRASE = 4, 8  # These count words.
RAREST_PRODUCT = 2.9  # A name that is as common as this, and in no table, may be a heading such as "Ubuntu:".
FEWEST_WORDS = 2  # Nothing is stripped that would leave less of a message.
KEYS_OF_A_FOOTER = 3
PARTICLE = 3  # A word of up to so many letters may stand in lower case inside a name or a job, as "van" and "de" do.
WORDS_FOR_AN_UNLISTED = 5  # A disclaimer may have one word in so many that its table lacks.

_WORD = re.compile(
    r"\w+(?:['’-]\w+)*|[^\w\s,.!&/()|·¡、，。！-]"
)  # Any unusual mark counts as a word, and fits no role.
# These two start with a class of characters, which makes a search several times quicker.
_BREAK = re.compile(r"\s(?:(?<=\n)\s*|\s*\n\s*|(?<=[.!?][ \t])(?!(?<=\b[A-Z]{2}\. )\d{5})[ \t]*)")
_SENTENCE_BREAK = re.compile(
    r"\s(?:(?<=[.!?]\s)(?<!Corp\.\s|.Inc\.\s|.Ltd\.\s)\s*(?=[A-Z])|(?<=\n)\s*\n\s*|(?<=[-_=*]{3}\s)\s*)"
)
_UNSPACED_BREAK = re.compile(rf"{_BREAK.pattern}|(?<=[。！？])")
_PAUSE = re.compile(r"(?: ?[,!.:;]+| ?[-–—]{1,2}(?=\s)|[ \t\r]*\n)\s*(?<=\s)(?=\S)|[、，。！：]+\s*(?=\S)")
_UNSPACED = re.compile(f"[{HAN}{HIRAGANA}{KATAKANA}]")
_LINE = re.compile(r"\n[ \t]*(\S.*)")
_RULE = re.compile(r"[-_=*~+#]{2,}")
_DASH = re.compile(r"(?:--?|[–—~]) ?")
_FIELD_BREAK = re.compile(r"[|·•,:;\t]| [-–—/] |  ")
_ADDRESS = re.compile(
    r"<?(?:mailto:)?[\w.+'-]+@[\w-]+\.[\w.-]+>?|<?(?:https?://|www\.)[\w.-]+(?:/[\w~-]*){0,2}>?(?!\S)"
    r"|(?i:twitter|skype|IM): +@?[\w.]+$"
)
_DIGIT = re.compile(r"\d")
_PHONE = re.compile(r"\+\d{9,15}|[+(]{0,2}\d{1,5}(?:[ ()./-]{1,3}\d{1,8}){1,5}")
_EXTENSION = re.compile(r"(?i)\b(?:x|ext|extension)[. :-]{0,2}\d[\d-]{1,6}\b|^\d-\d{4}$")
_DATE = re.compile(r"\d{4}([./-])\d\d\1\d\d|\d\d?([./-])\d\d?\2\d{2,4}")
_POSTCODE = re.compile(r"\b(?:[A-Z]{2}\.? +)?\d{5}(?:-\d{4})?$|\b[A-Z]{1,2}\d[A-Z\d]? \d[A-Z][A-Z\d]$")
_TOWN = re.compile(r"([\w. ]{3,24}), +[A-Z]{2}\.? +\d{5}(?:-\d{4})?")
_ROOM = re.compile(r"[A-Z]{2,3}[ -]?\d[\d-]{2,4}[A-Za-z]?")
_HOUSE_NUMBER = re.compile(r"#|[A-Z]{0,2}\d{1,5}(?:st|nd|rd|th|[A-Za-z])?")
_ATTACHMENTS = re.compile(r"(?:\n ?(?:- |<<)[^\n]{1,80}\.[a-zA-Z]{3,4}(?:>>)?\s*?)+\s*\Z")
# Mail programs announce the history, or open it with its headers. Lotus Notes puts a sender and a time above those.
_HISTORY = re.compile(
    r"""(?mx) ^[ \t>]* (?:
        [-_]{2,30} \ ? (?i:original\ message|forwarded\ (?:message|by)|reply\ separator) | Begin\ forwarded\ message:
      | (?P<inline> On\ [^\n]{0,80}\d[^\n]{0,120}(?:\n[^\n]{0,80})?\bwrote: [ \t\r]*$ )
      | (?:_{10,80}\s{1,9})? \*?From:[^\n]{1,200}\n (?:[^\n]{0,200}\n){0,3}? [ \t>*]*(?:Sent|Date|To):
            [^\n]*\n (?:[^\n]{0,200}\n){0,6}? [ \t>*]*Subject:
      | (?:[^\n.?!]{3,60}\n(?:[ \t]*Sent\ by:[^\n]{1,80}\n)?[ \t]*|[^\n]{3,120}\ on\ )
            \d\d/\d\d/\d{2,4}\ \d\d:\d\d[^\n]{0,9}\s{1,20} (?:Please\ respond[^\n]{1,80}\s{1,20})? To:
    )"""
)


class Role(Enum):
    CLOSING = auto()  # "Kind regards", with or without a name.
    CASUAL_CLOSING = auto()  # "Thanks" alone.
    NAME = auto()
    DASHED_NAME = auto()  # "- Chris", which may also be an item of a list.
    INITIALS = auto()  # Or a name that is in lower case, or a word abroad. These count only under a closing.
    CARD = auto()  # A name and a contact on one line.
    JOB = auto()  # A position, a company or a postal address.
    LOOSE_JOB = auto()  # One with a noun that no table has, which counts only above a contact.
    CONTACT = auto()
    RULE = auto()  # A row of dashes.
    NOTICE = auto()  # "Sent from my phone", or the first sentence of a disclaimer.
    FOOTER = auto()  # A sentence with many words of a disclaimer, where those are all that a pack has.
    ADVERT = auto()  # That of a mail service, which counts only under a rule.
    HEADING = auto()  # That of a disclaimer.
    SMALL_PRINT = auto()  # A later sentence of a disclaimer.


CLOSINGS, SIGNERS = (Role.CLOSING, Role.CASUAL_CLOSING), (Role.NAME, Role.INITIALS, Role.CARD)


class Line(NamedTuple):
    """A line, or one sentence of it."""

    start: int  # This is where the white space before it begins.
    text: str
    breaks: int  # So many line breaks stand before it.
    role: Role


def quoted(text: str, dictionary: Dictionary) -> Iterator[Edit]:
    """Deletions of the earlier mails under a reply. Answers between the quoted lines stay."""
    found = _history(text, dictionary.lists)
    if found and found["inline"] and text[found.end() :].lstrip().startswith(">"):
        blocks = re.compile(r"(?:(?:\A|\n)[ \t]*>.*)+").finditer(text, found.end())
        spans = [found.span(), *(block.span() for block in blocks)]
    elif found:
        spans = [(len(text[: found.start()].rstrip()), len(text))]
    else:
        spans = [block.span() for block in re.finditer(r"(?:(?:\A|\n)>+(?: .*|\r?(?=\n)))+", text)]
    if sum(len(text[start:end].split()) for start, end in spans) < len(text.split()):
        yield from (Edit(start, end, "", "quoted") for start, end in spans)


def _history(text: str, lists: WordLists) -> re.Match[str] | None:
    # A search of all of a long text is slow, and none of the English forms starts far before its sign.
    signs = [place for sign in ("Subject:", "wrote:", "orwarded", "Original", "To:") if (place := text.find(sign)) >= 0]
    english = _HISTORY.search(text, max(0, min(signs) - LONGEST_ENDING)) if signs else None
    own = _own_history(lists).search(text) if lists.table("quote-headers") else None
    return min(filter(None, (english, own)), key=lambda found: found.start(), default=None)


@cache
def _own_history(lists: WordLists) -> re.Pattern[str]:
    """A pack's headers: one between dashes, or three in a row. Or a time and a colon, above quoted lines."""
    header = "|".join(map(re.escape, sorted(lists.table("quote-headers"))))
    return re.compile(
        rf"(?mi)^[ \t>]*(?:[-_]{{2,30}} ?(?:{header}) ?[-_]{{2}}|(?:(?:{header}) ?[:：].{{0,200}}\n[ \t>]*){{3}}"
        r"|(?P<inline>(?=.{0,80}\d:\d\d).{1,200}[:：][ \t\r]*$(?=\s{1,4}>)))"
    )


def folded(text: str) -> str:
    return text.replace("İ", "i").lower().replace("’", "'")


def _words(line: str, dictionary: Dictionary) -> list[str]:
    """Where there are no spaces, each entry of the pack is a word, and so is what stands between two of them."""
    if dictionary.language.spaced:
        return _WORD.findall(line)
    return [word for part in _any_entry(dictionary.lists).split(line) for word in _WORD.findall(part)]


@cache
def _any_entry(lists: WordLists) -> re.Pattern[str]:
    tables = (lists.table(name) for name in lists.language.shield.keys() - {"texting", "misspelling", "alike"})
    words = {word for entries in tables for entry in entries for word in re.findall(r"[^\W!-~]+", entry)}
    return re.compile(f"({'|'.join(['[A-Za-z0-9]+', *sorted(words, key=lambda word: (-len(word), word))])})")


def _key(words: Iterable[str]) -> str:
    """A phrase without what people vary: capitals, accents, marks and spaces."""
    return bare(folded("".join(words)))


@cache
def _phrases(lists: WordLists, name: str) -> frozenset[str]:
    return frozenset(_key(_WORD.findall(entry)) for entry in lists.table(name))


def greeting(text: str, dictionary: Dictionary) -> Iterator[Edit]:
    """The deletion of the greetings and pleasantries that open a message."""
    start = end = len(text) - len(text.lstrip())
    for pause in _PAUSE.finditer(text, start, start + LONGEST_GREETING):
        phrase = text[end : pause.start()]
        if pause[0][0] == "." and _ends_in_an_abbreviation(phrase, dictionary):
            continue
        words = _words(phrase, dictionary)
        is_called = _is_a_call(
            words, pause[0] if end == start else f",{pause[0]}", text[pause.end() :][:12], dictionary
        )
        if not is_called and not _is_greeting(words, dictionary):
            break
        end = pause.end()
    if end > start and _is_a_message(text[end:]):
        yield Edit(0, end, "", "greeting")


def ending(text: str, dictionary: Dictionary) -> Iterator[Edit]:
    """Deletions of the sign-off and the signature that end a message, above any attachments and quoted history."""
    if history := _history(text, dictionary.lists):
        text = text[: history.start()].rstrip()
    if files := _ATTACHMENTS.search(text, max(0, len(text) - LONGEST_LINE)):
        text = text[: files.start()].rstrip()
    last = list(_last_ending(text, dictionary))
    text = text[: last[0].start] if last else text
    if end := _end_of_a_signed_closing(text, dictionary):
        yield from _last_ending(text[:end], dictionary)
    yield from last


def _end_of_a_signed_closing(text: str, dictionary: Dictionary) -> int | None:
    """Where the signature ends that stands under the last closing with a line of its own.

    Without a name under it, only a formal closing with its comma counts.
    """
    lines = list(_LINE.finditer(text, max(0, len(text) - LONGEST_ENDING)))
    for index in reversed(range(len(lines) - 1)):
        phrase = folded(lines[index][1]).rstrip(",.! \r，。！")
        if phrase in dictionary.table("closings") or phrase in dictionary.table("casual-closings"):
            end, is_open = None, phrase in dictionary.table("closings") and lines[index][1].rstrip()[-1] == ","
            for line in lines[index + 1 :]:
                role = _role(line[1].rstrip(), dictionary) if len(line[1]) < LONGEST_LINE else None
                if role not in (*SIGNERS, Role.JOB, *((Role.LOOSE_JOB, Role.CONTACT) if end else ())):
                    break
                end = (
                    end
                    if role is Role.LOOSE_JOB or (end and role is Role.INITIALS)
                    else line.start(1) + len(line[1].rstrip())
                )
            return end or (lines[index].start(1) + len(phrase) + 1 if is_open else None)
    return None


def _last_ending(text: str, dictionary: Dictionary) -> Iterator[Edit]:
    lines = _last_lines(text, dictionary)
    for index, line in enumerate(lines):
        message, rest = text[: line.start], lines[index:]
        if _is_a_message(message) and _hang_together(rest, dictionary) and _opens_an_ending(rest, message, dictionary):
            # A closing with its name is the sign-off, and all below that is the signature.
            roles = (*CLOSINGS, Role.DASHED_NAME, Role.NAME, Role.INITIALS)
            is_closed = line.role in roles[:3] or all(later.role in roles for later in rest)
            cut = next((later.start for later in rest if not is_closed or later.role not in roles), len(text))
            edits = (Edit(line.start, cut, "", "sign-off"), Edit(cut, len(text), "", "signature"))
            yield from (edit for edit in edits if edit.start < edit.end)
            return


def _last_lines(text: str, dictionary: Dictionary) -> list[Line]:
    """The lines that follow the last one without a role."""
    lines: list[Line] = []
    end = len(text.rstrip())
    breaks = _BREAK if dictionary.language.spaced else _UNSPACED_BREAK
    gaps = list(breaks.finditer(text, max(0, end - LONGEST_ENDING), end))
    for index, gap in reversed(list(enumerate(gaps))):
        is_inside = "\n" not in gap[0] and _ends_in_an_abbreviation(
            text[max(0, gap.start() - 8) : gap.start()], dictionary
        )
        if gap.end() >= end or is_inside:
            continue
        role = _role(text[gap.end() : end], dictionary) if end - gap.end() < LONGEST_LINE else None
        if role in (None, Role.SMALL_PRINT) and text[end - 1] == ".":
            # A disclaimer's sentence may be wrapped over several lines.
            start = max((found.end() for found in _SENTENCE_BREAK.finditer(text, gaps[0].start(), end)), default=0)
            first = next((other for other in gaps[:index] if other.end() == start), None)
            if first and (wrapped := _legal_role(text[start:end], dictionary)):
                gap, role = first, wrapped
        if role is None:
            break
        lines.append(Line(gap.start(), text[gap.end() : end], gap[0].count("\n"), role))
        end = gap.start()
    return lines[::-1]


def _hang_together(lines: Sequence[Line], dictionary: Dictionary) -> bool:
    """Whether each line that proves nothing alone has the neighbour that makes it part of an ending."""
    roles = [line.role for line in lines]
    if not dictionary.is_curated and roles[0] is Role.CLOSING:  # No table has its jobs, so their place must show them.
        roles[2:] = (Role.JOB if role in (Role.INITIALS, Role.LOOSE_JOB) else role for role in roles[2:])
    return not any(
        (role is Role.INITIALS and (not index or roles[index - 1] not in CLOSINGS))
        or (role is Role.LOOSE_JOB and (Role.CONTACT not in roles[index:] or not index))
        or (role is Role.SMALL_PRINT and {Role.NOTICE, Role.FOOTER}.isdisjoint(roles[:index]))
        or (role is Role.ADVERT and Role.RULE not in roles[:index])
        or (role is Role.HEADING and Role.NOTICE not in roles[index : index + 3])
        for index, role in enumerate(roles)
    )


def _opens_an_ending(lines: Sequence[Line], message: str, dictionary: Dictionary) -> bool:
    """Whether the first of these lines ends the message, and does not carry it on as an item or an answer would."""
    first, later = lines[0], [line.role for line in lines[1:]]
    last_line = message.rpartition("\n")[2].strip()
    follows_a_stop = last_line.endswith(tuple(".!?。！？"))
    stands_apart = follows_a_stop or first.breaks > 1
    if last_line.endswith(":") or (first.text[0].islower() and not first.text[1:2].isupper() and not stands_apart):
        return False
    is_unasked = stands_apart and dictionary.table("pointers").isdisjoint(map(folded, _WORD.findall(last_line)))
    match first.role:
        case Role.CLOSING | Role.NOTICE | Role.HEADING:
            return True
        case Role.CASUAL_CLOSING:
            return first.breaks > 0 or any(role in SIGNERS for role in later[:1])
        case Role.FOOTER:
            return first.breaks > 1 and bool(later)
        case Role.RULE:
            is_signed = later[:1] == [Role.NAME] and (
                Role.CONTACT in later or _has_a_listed_name(lines[1].text, dictionary)
            )
            return is_signed or later[:1] in ([Role.CARD], [Role.NOTICE], [Role.FOOTER], [Role.ADVERT], [Role.HEADING])
        case Role.DASHED_NAME:
            is_item = last_line.endswith("?") or bool(_DASH.match(last_line)) or Role.DASHED_NAME in later
            return follows_a_stop and not is_item and _has_a_listed_name(first.text, dictionary)
        case Role.NAME:
            # A known name needs no contact, if it stands under a finished sentence or above a job.
            is_signed = Role.JOB in later or (last_line.endswith((".", "!")) and first.breaks > 0)
            is_signed &= _has_a_listed_name(first.text, dictionary) and (
                first.breaks > 1 or folded(first.text) not in dictionary.table("names-that-are-words")
            )
            is_alone = Role.NAME not in later or Role.JOB in later or later.count(Role.CONTACT) == 1
            return is_unasked and is_alone and (Role.CONTACT in later or is_signed)
        case Role.JOB:
            return is_unasked and first.breaks > 1 and Role.CONTACT in later
        case _:
            return is_unasked and first.role is Role.CARD and Role.CARD not in later


def _role(line: str, dictionary: Dictionary) -> Role | None:
    words = _words(line, dictionary)
    if _RULE.fullmatch(line):
        return Role.RULE
    if dash := _DASH.match(line):
        return Role.DASHED_NAME if _is_name(_WORD.findall(line[dash.end() :]), dictionary) else None
    for name, role in (("closings", Role.CLOSING), ("casual-closings", Role.CASUAL_CLOSING)):
        rest = _after(name, words, dictionary)
        # "Love" and "Best" also open a few words of praise, so their name follows a comma.
        is_praise = role is Role.CASUAL_CLOSING and folded(line).startswith(("love ", "best "))
        if rest == [] or (
            rest and not is_praise and (_is_name(rest, dictionary, is_expected=True) or _is_initials(rest, dictionary))
        ):
            return Role.CLOSING if rest else role
    if not dictionary.is_curated and _is_from_a_device(words, dictionary):
        return Role.NOTICE
    if _after("device-openings", words, dictionary) is not None:
        used = {word for word in map(folded, words) if not re.fullmatch(r"s?\d{1,2}g?", word)}  # "Galaxy S9"
        return (
            Role.NOTICE
            if used & dictionary.table("devices")
            and used <= dictionary.table("devices") | dictionary.table("device-words")
            else None
        )
    if _after("advert-openings", words, dictionary) is not None and not dictionary.table("advertisers").isdisjoint(
        map(folded, words)
    ):
        return Role.ADVERT if dictionary.table("sentence-words").isdisjoint(map(folded, words)) else None
    if folded(line).strip("*:-[] ") in dictionary.table("disclaimer-headings"):
        return Role.HEADING
    if _ROOM.fullmatch(line):
        return Role.LOOSE_JOB
    if _is_initials(words, dictionary):
        return Role.INITIALS
    known = _card_role(line, dictionary) or _legal_role(line, dictionary)
    known = known or (Role.INITIALS if _is_name(words, dictionary, is_expected=True) else None)
    return known if known or dictionary.is_curated else _loose_role(line, words, dictionary)


def _is_from_a_device(words: Sequence[str], dictionary: Dictionary) -> bool:
    """Whether a line opens or ends as those of mail programs do, names a device, and has hardly another word."""
    rest = _after("device-openings", words, dictionary)
    endings, devices = (_phrases(dictionary.lists, name) for name in ("device-endings", "devices"))
    end = next((cut for cut in range(len(words)) if _key(words[cut:]) in endings), None)
    if (rest is None and end is None) or devices.isdisjoint(_key([part]) for word in words for part in word.split("-")):
        return False
    between = words[0 if rest is None else len(words) - len(rest) : end]
    known = devices | _phrases(dictionary.lists, "device-words")
    others = [word for word in between if _key([word]) not in known and not word[0].isupper()]
    are_slight = all(len(word) <= PARTICLE or dictionary.zipf(word) > COMMONEST_NAME for word in others)
    return are_slight and len(others) <= 1 + bool(rest and end)


def _loose_role(line: str, words: Sequence[str], dictionary: Dictionary) -> Role | None:
    """The role of a line in a language without tables of jobs, streets and legal words. None counts alone."""
    keys = len({_key([word]) for word in words} & _phrases(dictionary.lists, "disclaimer-keys"))
    if keys and line.endswith((".", "。")) and not line.upper().startswith(("PS", "P.S")):
        return Role.FOOTER if keys >= KEYS_OF_A_FOOTER else Role.SMALL_PRINT
    if _UNSPACED.match(line):
        is_a_card = any(word in dictionary.table("company-forms") for word in words)
    else:
        capitals = [not word.islower() for word in words if len(word) > PARTICLE or not word.islower()]
        is_a_card = not line[0].islower() and 2 * sum(capitals) > len(capitals)
    return Role.LOOSE_JOB if is_a_card and len(words) < LONGEST_PHRASE and line[-1] not in ".!?:。！？" else None


def _card_role(line: str, dictionary: Dictionary) -> Role | None:
    """The role of a line that has only what a business card has."""
    if town := _TOWN.fullmatch(line):
        return Role.JOB if town[1].istitle() else None
    rest = _ADDRESS.sub("|", line) if "@" in line or ":" in line or "www." in line else line
    if _DIGIT.search(rest):
        rest = _PHONE.sub(lambda found: "|" if _is_phone(found[0]) else found[0], _EXTENSION.sub("|", rest))
    has_a_contact = rest != line
    rest, postcodes = _POSTCODE.subn("", rest)
    fields = [words for field in _FIELD_BREAK.split(rest) if (words := _WORD.findall(field))]
    if has_a_contact:
        fields = [words for words in fields if not dictionary.table("contact-labels").issuperset(map(folded, words))]
    is_named = bool(fields) and _is_name(fields[0], dictionary)
    others = [
        word for words in fields[is_named:] for word in words if not _is_name_part(word, dictionary) or not is_named
    ]
    role = _job_role(others, dictionary, bool(postcodes)) if others else Role.JOB if postcodes else Role.NAME
    if has_a_contact:
        return None if role in (None, Role.LOOSE_JOB) else Role.CARD if is_named else Role.CONTACT
    return role if fields else None


def _job_role(words: Sequence[str], dictionary: Dictionary, has_a_postcode: bool) -> Role | None:
    """The role of the words of a position, an organisation or a postal address."""
    if any(
        word.islower() and len(word) > 1 and word.isalpha() and word not in dictionary.table("joiners")
        for word in words
    ):
        return None
    if "at" in words[1:-1] and len(words) - words.index("at") <= LONGEST_NAME:  # Any word may name an employer.
        position = words[: words.index("at")]
        if folded(position[-1]) in dictionary.table("job-titles"):
            return _job_role(position, dictionary, False)
    used = set(map(folded, words))
    is_postal = has_a_postcode or bool(
        used & dictionary.table("street-words") and any(map(_HOUSE_NUMBER.fullmatch, words))
    )
    heads = dictionary.table("job-titles") | dictionary.table("company-forms")
    listed = heads | dictionary.table("job-words") | dictionary.table("joiners")
    listed |= dictionary.table("street-words") | dictionary.table("place-words") if is_postal else set()
    others = [
        folded(word)
        for word in words
        if folded(word) not in listed
        and not (_is_name_part(word, dictionary) or _is_initials([word], dictionary))
        and not (is_postal and not has_a_postcode and _HOUSE_NUMBER.fullmatch(word))
    ]
    if not others:
        return Role.JOB if is_postal or used & heads or len(used) > 1 else None
    if folded(words[-1]) in dictionary.table("company-forms") and len(words[-1]) < 5 and len(words) <= LONGEST_NAME:
        return Role.JOB
    is_anchored = (is_postal and not has_a_postcode) or used & heads or len(others) < len(words) / 2
    return (
        Role.LOOSE_JOB
        if is_anchored and all(dictionary.is_noun(word) or word.endswith("ing") for word in others)
        else None
    )


def _legal_role(sentence: str, dictionary: Dictionary) -> Role | None:
    """The role of a sentence of a disclaimer, in which nobody speaks of themselves."""
    words = re.findall(r"\w+(?:-\w+)*", sentence)
    used = set(map(folded, words))
    keys = used & dictionary.table("disclaimer-keys")
    is_opening = len(keys) > 1 and _after("disclaimer-openings", words, dictionary) is not None
    known = dictionary.table("disclaimer-words") | dictionary.table("disclaimer-keys")
    if len(words) < 5 or used & {"i", "me", "my"} or folded(words[0]) not in known or words[0].islower():
        return None
    if (
        not keys
        and not {"error", "delete"} <= used
        and not (len(words) > 2 * LONGEST_PHRASE and used & dictionary.table("mail-words"))
    ):
        return None
    unlisted = [word for word in words if folded(word) not in known and not _is_name_part(word, dictionary)]
    if len(unlisted) > len(words) // WORDS_FOR_AN_UNLISTED or (unlisted and not sentence.endswith(".")):
        return None
    return Role.NOTICE if is_opening else Role.SMALL_PRINT


def _is_phone(number: str) -> bool:
    """Dates and sums have fewer digits, and the number of a card has more."""
    return (
        7 <= sum(map(str.isdigit, number)) <= 13 and not _DATE.match(number) and not re.fullmatch(r"\d+\.\d+", number)
    )


def _is_greeting(words: Sequence[str], dictionary: Dictionary) -> bool:
    if _key(words[words[:1] in (["I"], ["i"]) :]) in _phrases(dictionary.lists, "pleasantries"):
        return True
    if not dictionary.language.spaced:  # The name comes first.
        words = sorted(words, key=lambda word: word not in dictionary.table("hellos"))
    rest = _after("hellos", words, dictionary)
    while rest and (later := _after("addressees", rest, dictionary)) is not None:
        rest = later
    names = [word for word in rest or () if folded(word) not in dictionary.table("addressees")]
    names = [name.title() if name.isupper() or folded(name) in dictionary.table("names") else name for name in names]
    return rest is not None and (
        not names or _is_name(names, dictionary, is_expected=True) or _is_initials(names, dictionary)
    )


def _is_a_call(words: Sequence[str], pause: str, following: str, dictionary: Dictionary) -> bool:
    """Whether these are the people to whom a letter is written. The less sure the name, the more must set it off."""
    if not dictionary.language.spaced:
        is_greeted = "\n" in pause or _after("hellos", _words(following, dictionary), dictionary) is not None
        return is_greeted and (_after("addressees", words, dictionary) == [] or _is_name(words, dictionary))
    names, mark = [word for word in words if word != "and"], pause.strip()[:1]
    is_group = len(words) == 1 and folded(words[0]) in dictionary.table("groups-of-readers")
    if mark not in ",:-–—" or not (is_group or _is_name(names, dictionary)):
        return False
    has_a_line = "\n" in pause and bool(mark or pause.count("\n") > 1)
    is_spoken_to = folded(re.split(r"[\s,.!]", following)[0]) in dictionary.table("after-a-call")
    if is_group or _has_a_listed_name(" ".join(names), dictionary):
        # Without a mark a name may be a heading, and before a colon on the same line it may be a speaker.
        return (has_a_line and (bool(mark) or is_spoken_to)) or (is_spoken_to and mark not in ":")
    is_rare = all(dictionary.zipf(folded(name)) < RAREST_PRODUCT for name in names)
    return has_a_line and (mark == "," or (is_spoken_to and is_rare and bool(mark)))


def _is_name(words: Sequence[str], dictionary: Dictionary, is_expected: bool = False) -> bool:
    """Capitals do not make a name, since people also write "Refund Please". One `is_expected` after "Hi" or "Best"."""
    if not dictionary.is_curated and words and _is_a_native_name(words, dictionary, is_expected):
        return True
    if not 0 < len(words) <= LONGEST_NAME or not all(word[0].isupper() for word in words):
        return False
    first, last = folded(words[0]), folded(words[-1])
    unknown = [word for word in words if not _is_name_part(word, dictionary)]
    # Many names are commoner abroad, and many surnames are nouns too. These pass where something else shows a name.
    is_listed = first in dictionary.table("names") | dictionary.table("titles")
    if unknown == [words[-1]] and len(words) > 1 and words[-1].istitle() and len(first) > 1:
        is_foreign = is_listed and len(last) < 5 and dictionary.is_foreign(last)
        if (is_foreign or dictionary.is_rare_noun(last)) and first not in dictionary.table("names-that-are-words"):
            return True
    are_borrowed = all(word.istitle() and dictionary.is_borrowed(folded(word)) for word in unknown)
    is_known = not unknown or (are_borrowed and (is_expected or is_listed))
    return is_known and any(len(word) > 1 for word in words)


def _is_a_native_name(words: Sequence[str], dictionary: Dictionary, is_expected: bool) -> bool:
    """Without a dictionary of ordinary words, a name is known by a title, by its first name, or by its place."""
    names = [word for word in words if folded(word) not in dictionary.table("titles")]
    has_a_title, whole = len(names) < len(words), "".join(names)
    if _UNSPACED.match(whole):
        is_rare = all(dictionary.zipf(whole[start : start + 2]) < COMMONEST_SURNAME for start in range(len(whole) - 1))
        return len(whole) <= LONGEST_NAME and (has_a_title or (is_expected and is_rare and len(whole) > 1))
    names[1:-1] = (name for name in names[1:-1] if len(name) > PARTICLE or not name.islower())
    if len(names) > LONGEST_NAME or not all(name[0].isupper() or (has_a_title and len(names) == 1) for name in names):
        return False
    is_listed = has_a_title or disarm.transliterate(folded(words[0])) in dictionary.table("names")
    are_rare = all(dictionary.zipf(folded(name)) < COMMONEST_NAME or len(name) == 1 for name in names)
    return are_rare and len(whole) > 1 and (is_listed or (is_expected and len(names) > 1))


def _is_initials(words: Sequence[str], dictionary: Dictionary) -> bool:
    if len(words) != 1 or not words[0].isalpha():
        return False
    (word,), plain = words, folded(words[0])
    if word.islower() and plain in dictionary.table("names"):
        return plain not in dictionary.table("names-that-are-words")
    return 1 < len(word) <= 3 and word.isascii() and not word.istitle() and dictionary.may_be_a_name(plain)


def _has_a_listed_name(line: str, dictionary: Dictionary) -> bool:
    """Without a closing or a contact beside it, any other name may be that of a product."""
    return not dictionary.table("names").isdisjoint(map(folded, _WORD.findall(line)))


def _is_name_part(word: str, dictionary: Dictionary) -> bool:
    plain = folded(word)
    if (
        plain in dictionary.table("names")
        or plain in dictionary.table("titles")
        or (len(plain) == 1 and plain.isalpha())
    ):
        return True
    if "-" in word:
        return all(part and _is_name_part(part, dictionary) for part in word.split("-"))
    is_capitalised = word[0].isupper() and not word.isupper() and plain not in dictionary.table("company-forms")
    return is_capitalised and plain.replace("'", "").isalpha() and dictionary.may_be_a_name(plain)


def _after(phrases: str, words: Sequence[str], dictionary: Dictionary) -> list[str] | None:
    """The words after the longest phrase of this table that opens them, or None if none does."""
    known, starts = _phrases(dictionary.lists, phrases), _starts(tuple(words[:LONGEST_PHRASE]))
    return None if known.isdisjoint(starts) else list(words[max(starts[start] for start in known & starts.keys()) :])


@lru_cache(1)  # One line is tried with each table in turn.
def _starts(words: tuple[str, ...]) -> dict[str, int]:
    return {start: count for count, start in enumerate(accumulate(_key([word]) for word in words), 1)}


def _ends_in_an_abbreviation(text: str, dictionary: Dictionary) -> bool:
    """Whether the last word is an initial, a title or the like, whose dot ends no sentence."""
    word = re.split(r"[\s.]", text.removesuffix("."))[-1]
    return (len(word) == 1 and word.isupper()) or any(
        folded(word) in dictionary.table(name) for name in ("titles", "shortened")
    )


def _is_a_message(text: str) -> bool:
    return len(text.split(maxsplit=FEWEST_WORDS)) >= FEWEST_WORDS or len(_UNSPACED.findall(text)) > FEWEST_WORDS
