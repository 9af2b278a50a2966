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

from feint.shields.text.alphabet import bare, is_word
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

# Any unusual mark counts as a word, and fits no role.
_WORD = re.compile(r"\w+(?:['’-]\w+)*|[^\w\s,.!&/()|·¡、，。！-]")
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
_MODEL = re.compile(r"(?i)s?\d{1,2}g?")  # As in "Galaxy S9".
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


class Mail:
    """The conventions of letters in one language, by the tables of its dictionary."""

    def __init__(self, dictionary: Dictionary) -> None:
        self.dictionary, self.lists, self.table = dictionary, dictionary.lists, dictionary.table
        self.is_english, self.spaced = dictionary.is_curated, dictionary.language.spaced

    def quoted(self, text: str) -> Iterator[Edit]:
        """Deletions of the earlier mails under a reply. Answers between the quoted lines stay."""
        found = self._history(text)
        if found and found["inline"] and text[found.end() :].lstrip().startswith(">"):
            blocks = re.compile(r"(?:(?:\A|\n)[ \t]*>.*)+").finditer(text, found.end())
            spans = [found.span(), *(block.span() for block in blocks)]
        elif found:
            spans = [(len(text[: found.start()].rstrip()), len(text))]
        else:
            spans = [block.span() for block in re.finditer(r"(?:(?:\A|\n)>+(?: .*|\r?(?=\n)))+", text)]
        if sum(len(text[start:end].split()) for start, end in spans) < len(text.split()):
            yield from (Edit(start, end, "", "quoted") for start, end in spans)

    def greeting(self, text: str) -> Iterator[Edit]:
        """The deletion of the greetings and pleasantries that open a message."""
        start = end = len(text) - len(text.lstrip())
        for pause in _PAUSE.finditer(text, start, start + LONGEST_GREETING):
            if pause[0][0] == "." and self._ends_in_an_abbreviation(text[end : pause.start()]):
                continue
            words, mark = self._words(text[end : pause.start()]), pause[0] if end == start else f",{pause[0]}"
            if not (self._is_a_call(words, mark, text[pause.end() : pause.end() + 12]) or self._is_greeting(words)):
                break
            end = pause.end()
        if end > start and _is_a_message(text[end:]):
            yield Edit(0, end, "", "greeting")

    def ending(self, text: str) -> list[Edit]:
        """Deletions of the sign-off and the signature that end a message, above any attachments and quoted history."""
        if history := self._history(text):
            text = text[: history.start()].rstrip()
        if files := _ATTACHMENTS.search(text, max(0, len(text) - LONGEST_LINE)):
            text = text[: files.start()].rstrip()
        last = self._last_ending(text)
        end = self._end_of_a_signed_closing(text[: last[0].start] if last else text)
        return self._last_ending(text[:end]) + last if end else last

    def _history(self, text: str) -> re.Match[str] | None:
        # A search of all of a long text is slow, and none of the English forms starts far before its sign.
        signs = [text.find(sign) for sign in ("Subject:", "wrote:", "orwarded", "Original", "To:") if sign in text]
        english = _HISTORY.search(text, max(0, min(signs) - LONGEST_ENDING)) if signs else None
        own = _own_history(self.lists).search(text) if self.table("quote-headers") else None
        return min(filter(None, (english, own)), key=lambda found: found.start(), default=None)

    def _end_of_a_signed_closing(self, text: str) -> int:
        """Where the signature ends that stands under the last closing with a line of its own, or 0.

        Without a name under it, only a formal closing with its comma counts.
        """
        lines = list(_LINE.finditer(text, max(0, len(text) - LONGEST_ENDING)))
        for index in reversed(range(len(lines) - 1)):
            phrase = lines[index][1].rstrip(",.! \r，。！")
            if self._is_in(phrase, "closings", "casual-closings"):
                break
        else:
            return 0
        end = 0
        for line in lines[index + 1 :]:
            role = self._role(line[1].rstrip())
            if role not in (*SIGNERS, Role.JOB, *((Role.LOOSE_JOB, Role.CONTACT) if end else ())):
                break
            if not end or role not in (Role.LOOSE_JOB, Role.INITIALS):
                end = line.start(1) + len(line[1].rstrip())
        is_open = self._is_in(phrase, "closings") and lines[index][1].rstrip()[-1] == ","
        return end or (lines[index].start(1) + len(phrase) + 1 if is_open else 0)

    def _last_ending(self, text: str) -> list[Edit]:
        lines = self._last_lines(text)
        for index, line in enumerate(lines):
            message, rest = text[: line.start], lines[index:]
            if _is_a_message(message) and self._hang_together(rest) and self._opens_an_ending(rest, message):
                # A closing with its name is the sign-off, and all below that is the signature.
                roles = (*CLOSINGS, Role.DASHED_NAME, Role.NAME, Role.INITIALS)
                is_closed = line.role in roles[:3] or all(later.role in roles for later in rest)
                cut = next((later.start for later in rest if not is_closed or later.role not in roles), len(text))
                edits = (Edit(line.start, cut, "", "sign-off"), Edit(cut, len(text), "", "signature"))
                return [edit for edit in edits if edit.start < edit.end]
        return []

    def _last_lines(self, text: str) -> list[Line]:
        """The lines that follow the last one without a role."""
        lines: list[Line] = []
        end = len(text.rstrip())
        gaps = list((_BREAK if self.spaced else _UNSPACED_BREAK).finditer(text, max(0, end - LONGEST_ENDING), end))
        for gap in reversed(gaps):
            before = text[max(0, gap.start() - 8) : gap.start()]
            if gap.end() >= end or ("\n" not in gap[0] and self._ends_in_an_abbreviation(before)):
                continue
            role = self._role(text[gap.end() : end])
            if role in (None, Role.SMALL_PRINT) and text[end - 1] == ".":
                # A disclaimer's sentence may be wrapped over several lines.
                start = max((found.end() for found in _SENTENCE_BREAK.finditer(text, gaps[0].start(), end)), default=0)
                first = next((other for other in gaps if other.end() == start < gap.end()), None)
                if first and (wrapped := self._legal_role(text[start:end])):
                    gap, role = first, wrapped
            if role is None:
                break
            lines.append(Line(gap.start(), text[gap.end() : end], gap[0].count("\n"), role))
            end = gap.start()
        return lines[::-1]

    def _hang_together(self, lines: Sequence[Line]) -> bool:
        """Whether each line that proves nothing alone has the neighbour that makes it part of an ending."""
        roles = [line.role for line in lines]
        if not self.is_english and roles[0] is Role.CLOSING:  # No table has its jobs, so their place must show them.
            roles[2:] = (Role.JOB if role in (Role.INITIALS, Role.LOOSE_JOB) else role for role in roles[2:])
        return not any(
            (role is Role.INITIALS and (not index or roles[index - 1] not in CLOSINGS))
            or (role is Role.LOOSE_JOB and (Role.CONTACT not in roles[index:] or not index))
            or (role is Role.SMALL_PRINT and {Role.NOTICE, Role.FOOTER}.isdisjoint(roles[:index]))
            or (role is Role.ADVERT and Role.RULE not in roles[:index])
            or (role is Role.HEADING and Role.NOTICE not in roles[index : index + 3])
            for index, role in enumerate(roles)
        )

    def _opens_an_ending(self, lines: Sequence[Line], message: str) -> bool:
        """Whether the first of these lines ends the message, and does not carry it on as an item or an answer would."""
        first, later = lines[0], [line.role for line in lines[1:]]
        second, last_line = later[0] if later else None, message.rpartition("\n")[2].strip()
        follows_a_stop = last_line.endswith(tuple(".!?。！？"))
        stands_apart = follows_a_stop or first.breaks > 1
        if last_line.endswith(":") or (first.text[0].islower() and not first.text[1:2].isupper() and not stands_apart):
            return False
        is_unasked = stands_apart and not self._has(_WORD.findall(last_line), "pointers")
        # Without a closing or a contact beside it, a name that is not listed may be that of a product.
        is_listed = [self._has(_WORD.findall(line.text), "names") for line in lines[:2]]
        match first.role:
            case Role.CLOSING | Role.NOTICE | Role.HEADING:
                return True
            case Role.CASUAL_CLOSING:
                return first.breaks > 0 or second in SIGNERS
            case Role.FOOTER:
                return first.breaks > 1 and bool(later)
            case Role.RULE:
                is_signed = second is Role.NAME and (Role.CONTACT in later or is_listed[1])
                return is_signed or second in (Role.CARD, Role.NOTICE, Role.FOOTER, Role.ADVERT, Role.HEADING)
            case Role.DASHED_NAME:
                is_item = last_line.endswith("?") or bool(_DASH.match(last_line)) or Role.DASHED_NAME in later
                return follows_a_stop and not is_item and is_listed[0]
            case Role.NAME:
                # A known name needs no contact, if it stands under a finished sentence or above a job.
                is_signed = Role.JOB in later or (last_line.endswith((".", "!")) and first.breaks > 0)
                is_signed &= is_listed[0] and (first.breaks > 1 or not self._is_in(first.text, "names-that-are-words"))
                is_alone = Role.NAME not in later or Role.JOB in later or later.count(Role.CONTACT) == 1
                return is_unasked and is_alone and (Role.CONTACT in later or is_signed)
            case Role.JOB:
                return is_unasked and first.breaks > 1 and Role.CONTACT in later
            case _:
                return is_unasked and first.role is Role.CARD and Role.CARD not in later

    def _role(self, line: str) -> Role | None:
        if len(line) >= LONGEST_LINE:
            return None
        if _RULE.fullmatch(line):
            return Role.RULE
        if dash := _DASH.match(line):
            return Role.DASHED_NAME if self._is_name(_WORD.findall(line[dash.end() :])) else None
        words = self._words(line)
        for name, role in (("closings", Role.CLOSING), ("casual-closings", Role.CASUAL_CLOSING)):
            if (rest := self._after(name, words)) == []:
                return role
            # "Love" and "Best" also open a few words of praise, so their name follows a comma.
            is_praise = role is Role.CASUAL_CLOSING and _folded(line).startswith(("love ", "best "))
            if rest and not is_praise and self._is_someone(rest):
                return Role.CLOSING
        if self._is_from_a_device(words):
            return Role.NOTICE
        if self._after("device-openings", words) is not None:
            return None
        if self._after("advert-openings", words) is not None and self._has(words, "advertisers"):
            return None if self._has(words, "sentence-words") else Role.ADVERT
        if self._is_in(line.strip("*:-[] "), "disclaimer-headings"):
            return Role.HEADING
        if _ROOM.fullmatch(line):
            return Role.LOOSE_JOB
        known = None if self._is_initials(words) else self._card_role(line) or self._legal_role(line)
        known = known or (Role.INITIALS if self._is_someone(words) else None)
        return known if known or self.is_english else self._loose_role(line, words)

    def _is_from_a_device(self, words: Sequence[str]) -> bool:
        """Whether a line opens or ends as those of mail programs do, names a device, and has hardly another word."""
        rest = self._after("device-openings", words)
        endings, devices = _phrases(self.lists, "device-endings"), _phrases(self.lists, "devices")
        end = next((cut for cut in range(len(words)) if _key(words[cut:]) in endings), None) if endings else None
        parts = (_key([part]) for word in words for part in word.split("-"))
        if (rest is None and end is None) or devices.isdisjoint(parts):
            return False
        known = devices | _phrases(self.lists, "device-words")
        between = words[0 if rest is None else len(words) - len(rest) : end]
        others = [word for word in between if _key([word]) not in known and not _MODEL.fullmatch(word)]
        if self.is_english:  # Its table has all the words of such lines.
            return not others
        others = [word for word in others if not word[0].isupper()]
        are_slight = all(len(word) <= PARTICLE or self.dictionary.zipf(word) > COMMONEST_NAME for word in others)
        return are_slight and len(others) <= 1 + bool(rest and end)

    def _loose_role(self, line: str, words: Sequence[str]) -> Role | None:
        """The role of a line in a language without tables of jobs, streets and legal words. None counts alone."""
        keys = len({_key([word]) for word in words} & _phrases(self.lists, "disclaimer-keys"))
        if keys and line.endswith((".", "。")) and not line.upper().startswith(("PS", "P.S")):
            return Role.FOOTER if keys >= KEYS_OF_A_FOOTER else Role.SMALL_PRINT
        if _UNSPACED.match(line):
            is_a_card = not self.table("company-forms").isdisjoint(words)
        else:
            capitals = [not word.islower() for word in words if len(word) > PARTICLE or not word.islower()]
            is_a_card = not line[0].islower() and 2 * sum(capitals) > len(capitals)
        return Role.LOOSE_JOB if is_a_card and len(words) < LONGEST_PHRASE and line[-1] not in ".!?:。！？" else None

    def _card_role(self, line: str) -> Role | None:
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
            fields = [words for words in fields if not self.table("contact-labels").issuperset(map(_folded, words))]
        is_named = bool(fields) and self._is_name(fields[0])
        others = [word for words in fields[is_named:] for word in words if not (is_named and self._is_name_part(word))]
        role = self._job_role(others, bool(postcodes)) if others else Role.JOB if postcodes else Role.NAME
        if has_a_contact:
            return None if role in (None, Role.LOOSE_JOB) else Role.CARD if is_named else Role.CONTACT
        return role if fields else None

    def _job_role(self, words: Sequence[str], has_a_postcode: bool) -> Role | None:
        """The role of the words of a position, an organisation or a postal address."""
        if any(one.islower() and len(one) > 1 and one.isalpha() and one not in self.table("joiners") for one in words):
            return None
        if "at" in words[1:-1] and len(words) - words.index("at") <= LONGEST_NAME:  # Any word may name an employer.
            position = words[: words.index("at")]
            if self._has(position[-1:], "job-titles"):
                return self._job_role(position, False)
        is_street = not has_a_postcode and self._has(words, "street-words") and any(map(_HOUSE_NUMBER.fullmatch, words))
        has_a_head, is_postal = self._has(words, "job-titles", "company-forms"), has_a_postcode or is_street
        tables = ["job-titles", "company-forms", "job-words", "joiners", *(["street-words", "place-words"] * is_postal)]
        others = [
            _folded(word)
            for word in words
            if not (self._is_in(word, *tables) or self._is_name_part(word) or self._is_initials([word]))
            and not (is_street and _HOUSE_NUMBER.fullmatch(word))
        ]
        if not others:
            return Role.JOB if is_postal or has_a_head or len(set(map(_folded, words))) > 1 else None
        if self._is_in(words[-1], "company-forms") and len(words[-1]) < 5 and len(words) <= LONGEST_NAME:
            return Role.JOB
        are_nouns = all(self.dictionary.is_noun(word) or word.endswith("ing") for word in others)
        return Role.LOOSE_JOB if are_nouns and (is_street or has_a_head or len(others) < len(words) / 2) else None

    def _legal_role(self, sentence: str) -> Role | None:
        """The role of a sentence of a disclaimer, in which nobody speaks of themselves."""
        words, known = re.findall(r"\w+(?:-\w+)*", sentence), ("disclaimer-words", "disclaimer-keys")
        if len(words) < 5 or words[0].islower() or not self._is_in(words[0], *known):
            return None
        used = set(map(_folded, words))
        keys = used & self.table("disclaimer-keys")
        is_long = len(words) > 2 * LONGEST_PHRASE and self._has(words, "mail-words")
        if used & {"i", "me", "my"} or not (keys or is_long or {"error", "delete"} <= used):
            return None
        unlisted = [word for word in words if not (self._is_in(word, *known) or self._is_name_part(word))]
        if len(unlisted) > len(words) // WORDS_FOR_AN_UNLISTED or (unlisted and not sentence.endswith(".")):
            return None
        is_opening = len(keys) > 1 and self._after("disclaimer-openings", words) is not None
        return Role.NOTICE if is_opening else Role.SMALL_PRINT

    def _is_greeting(self, words: Sequence[str]) -> bool:
        if _key(words[words[:1] in (["I"], ["i"]) :]) in _phrases(self.lists, "pleasantries"):
            return True
        if not self.spaced:  # The name comes first.
            words = sorted(words, key=lambda word: word not in self.table("hellos"))
        rest = self._after("hellos", words)
        while rest and (later := self._after("addressees", rest)) is not None:
            rest = later
        names = [word for word in rest or () if not self._is_in(word, "addressees")]
        names = [name.title() if name.isupper() or self._is_in(name, "names") else name for name in names]
        return rest is not None and (not names or self._is_someone(names))

    def _is_a_call(self, words: Sequence[str], pause: str, following: str) -> bool:
        """Whether these are the people to whom one writes. The less sure the name, the more must set it off."""
        if not self.spaced:
            is_greeted = "\n" in pause or self._after("hellos", self._words(following)) is not None
            return is_greeted and (self._after("addressees", words) == [] or self._is_name(words))
        names, mark = [word for word in words if word != "and"], pause.strip()[:1]
        is_group = len(words) == 1 and self._has(words, "groups-of-readers")
        if mark not in ",:-–—" or not (is_group or self._is_name(names)):
            return False
        has_a_line = "\n" in pause and bool(mark or pause.count("\n") > 1)
        is_spoken_to = self._is_in(re.split(r"[\s,.!]", following)[0], "after-a-call")
        if is_group or self._has(names, "names"):
            # Without a mark a name may be a heading, and before a colon on the same line it may be a speaker.
            return (has_a_line and (bool(mark) or is_spoken_to)) or (is_spoken_to and mark not in ":")
        is_rare = all(self.dictionary.zipf(_folded(name)) < RAREST_PRODUCT for name in names)
        return has_a_line and (mark == "," or (is_spoken_to and is_rare and bool(mark)))

    def _is_someone(self, words: Sequence[str]) -> bool:
        """Whether these pass for a person where one is expected, as after "Hi" or "Best"."""
        return self._is_name(words, is_expected=True) or self._is_initials(words)

    def _is_name(self, words: Sequence[str], is_expected: bool = False) -> bool:
        """Capitals do not make a name, since people also write "Refund Please"."""
        if not self.is_english and words and self._is_a_native_name(words, is_expected):
            return True
        if not 0 < len(words) <= LONGEST_NAME or not all(word[0].isupper() for word in words):
            return False
        dictionary, first, last = self.dictionary, words[0], _folded(words[-1])
        unknown = [word for word in words if not self._is_name_part(word)]
        # Many names are commoner abroad, and many surnames are nouns too. These pass where something else shows a name.
        is_listed = self._is_in(first, "names", "titles")
        if unknown == [words[-1]] and len(words) > 1 and words[-1].istitle() and len(first) > 1:
            is_foreign = is_listed and len(last) < 5 and dictionary.is_foreign(last)
            if (is_foreign or dictionary.is_rare_noun(last)) and not self._is_in(first, "names-that-are-words"):
                return True
        are_borrowed = all(word.istitle() and dictionary.is_borrowed(_folded(word)) for word in unknown)
        is_known = not unknown or (are_borrowed and (is_expected or is_listed))
        return is_known and any(len(word) > 1 for word in words)

    def _is_a_native_name(self, words: Sequence[str], is_expected: bool) -> bool:
        """Without a dictionary of ordinary words, a name is known by a title, by its first name, or by its place."""
        names, zipf = [word for word in words if not self._is_in(word, "titles")], self.dictionary.zipf
        has_a_title, whole = len(names) < len(words), "".join(names)
        if _UNSPACED.match(whole):
            is_rare = all(zipf(whole[start : start + 2]) < COMMONEST_SURNAME for start in range(len(whole) - 1))
            return len(whole) <= LONGEST_NAME and (has_a_title or (is_expected and is_rare and len(whole) > 1))
        names[1:-1] = (name for name in names[1:-1] if len(name) > PARTICLE or not name.islower())
        if len(names) > LONGEST_NAME or not all(one[0].isupper() or (has_a_title and len(names) == 1) for one in names):
            return False
        is_listed = has_a_title or disarm.transliterate(_folded(words[0])) in self.table("names")
        are_rare = all(zipf(_folded(name)) < COMMONEST_NAME or len(name) == 1 for name in names)
        return are_rare and len(whole) > 1 and (is_listed or (is_expected and len(names) > 1))

    def _is_initials(self, words: Sequence[str]) -> bool:
        if len(words) != 1 or not (word := words[0]).isalpha():
            return False
        if word.islower() and self._is_in(word, "names"):
            return not self._is_in(word, "names-that-are-words")
        is_short = 1 < len(word) <= 3 and word.isascii() and not word.istitle()
        return is_short and self.dictionary.may_be_a_name(word.lower())

    def _is_name_part(self, word: str) -> bool:
        if self._is_in(word, "names", "titles") or (len(word) == 1 and word.isalpha()):
            return True
        if "-" in word:
            return all(part and self._is_name_part(part) for part in word.split("-"))
        is_capitalised = word[0].isupper() and not word.isupper() and not self._is_in(word, "company-forms")
        return is_capitalised and is_word(_folded(word)) and self.dictionary.may_be_a_name(_folded(word))

    def _ends_in_an_abbreviation(self, text: str) -> bool:
        """Whether the last word is an initial, a title or the like, whose dot ends no sentence."""
        word = re.split(r"[\s.]", text.removesuffix("."))[-1]
        return (len(word) == 1 and word.isupper()) or self._is_in(word, "titles", "shortened")

    def _words(self, line: str) -> list[str]:
        """Where there are no spaces, each entry of the pack is a word, and so is what stands between two of them."""
        return _WORD.findall(line if self.spaced else _any_entry(self.lists).sub(r" \g<0> ", line))

    def _is_in(self, word: str, *tables: str) -> bool:
        return _folded(word) in self.table(*tables)

    def _has(self, words: Iterable[str], *tables: str) -> bool:
        return not self.table(*tables).isdisjoint(map(_folded, words))

    def _after(self, table: str, words: Sequence[str]) -> list[str] | None:
        """The words after the longest phrase of this table that opens them, or None if none does."""
        known, starts = _phrases(self.lists, table), _starts(tuple(words[:LONGEST_PHRASE]))
        return None if known.isdisjoint(starts) else list(words[max(starts[one] for one in known & starts.keys()) :])


@lru_cache(1)  # One line is tried with each table in turn.
def _starts(words: tuple[str, ...]) -> dict[str, int]:
    return {start: count for count, start in enumerate(accumulate(_key([word]) for word in words), 1)}


@cache
def _own_history(lists: WordLists) -> re.Pattern[str]:
    """A pack's headers: one between dashes, or three in a row. Or a time and a colon, above quoted lines."""
    header = "|".join(map(re.escape, sorted(lists.table("quote-headers"))))
    return re.compile(
        rf"(?mi)^[ \t>]*(?:[-_]{{2,30}} ?(?:{header}) ?[-_]{{2}}|(?:(?:{header}) ?[:：].{{0,200}}\n[ \t>]*){{3}}"
        r"|(?P<inline>(?=.{0,80}\d:\d\d).{1,200}[:：][ \t\r]*$(?=\s{1,4}>)))"
    )


@cache
def _any_entry(lists: WordLists) -> re.Pattern[str]:
    entries = lists.table(*(lists.language.shield.keys() - {"texting", "misspelling", "alike"}))
    words = {word for entry in entries for word in re.findall(r"[^\W!-~]+", entry)}
    return re.compile("|".join(["[A-Za-z0-9]+", *sorted(words, key=lambda word: (-len(word), word))]))


@cache
def _phrases(lists: WordLists, name: str) -> frozenset[str]:
    return frozenset(_key(_WORD.findall(entry)) for entry in lists.table(name))


def _key(words: Iterable[str]) -> str:
    """A phrase without what people vary: capitals, accents, marks and spaces."""
    return bare(_folded("".join(words)))


def _folded(text: str) -> str:
    return text.replace("İ", "i").lower().replace("’", "'")


def _is_phone(number: str) -> bool:
    """Dates and sums have fewer digits, and the number of a card has more."""
    return 7 <= sum(map(str.isdigit, number)) <= 13 and not (_DATE.match(number) or re.fullmatch(r"\d+\.\d+", number))


def _is_a_message(text: str) -> bool:
    return len(text.split(maxsplit=FEWEST_WORDS)) >= FEWEST_WORDS or len(_UNSPACED.findall(text)) > FEWEST_WORDS
