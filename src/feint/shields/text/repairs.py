"""The repairs of one text, as edits on the string that came in. `Repairer.draft` gives their order."""

import threading
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from operator import itemgetter

import regex

from feint.errors import FeintError, InputRefused
from feint.fingerprints import digest
from feint.languages.detection import UNKNOWN, Languages, guess
from feint.languages.language import ENGLISH, Language, language
from feint.progress import loading
from feint.shields.text import characters
from feint.shields.text.alphabet import remembered
from feint.shields.text.dictionary import EVERYDAY, Dictionary, word_lists
from feint.shields.text.kinds import Choice
from feint.shields.text.mail import Mail
from feint.shields.text.pieces import Proposal, pieces_of
from feint.shields.text.spelling import Speller
from feint.shields.text.templates import template_lines
from feint.shields.text.unspaced import RUN, Segmenter
from feint.shields.text.words import Proposer
from feint.text.edits import Edit, Edits, apply, in_order

# A word with a digit, a sign or a dot inside may be disguised, and says nothing.
_WORD = regex.compile(r"(?<!\S)\p{P}*(?:\p{L}{1,2}['’])?([\p{L}\p{M}]{2,})\p{P}*(?!\S)")
_CONTRACTION = regex.compile(r"(\p{L}+['’](?:t|s|m|re|ve|ll))\b")
_OTHER_SCRIPT = regex.compile(
    r"[^\P{L}\p{Latin}\p{Common}\p{Cyrillic}\p{Greek}]|^\p{P}*[\p{Cyrillic}\p{Greek}]{2,}\p{P}*$"
)
_WORD_OR_SCRIPT = regex.compile(rf"{_WORD.pattern}|(\p{{Lo}}+)")

OPENING, READ = 200, 2000  # So many characters are read at first, and at most.
LIKELY, MOSTLY = 0.15, 0.6  # These are the detector's chances.
LEAST_LEAD = 0.2
DISGUISED = 0.5  # A word that needed a repair is suspect, which adds this to the gain of its other readings.
LONGEST_TEXT = 100_000  # The characters of one text. The time and memory of a repair grow with them.
_LOADING = threading.Lock()  # Threads that start together would otherwise each build the word lists.


@dataclass(frozen=True)
class Repaired:
    """The `text` that a model gets, and the `edits` that lead there from the `original`."""

    original: str
    text: str
    edits: Edits

    @property
    def changes(self) -> list[tuple[str, str, str]]:
        """For each edit: what stood there, what stands there now, and the kind of repair."""
        return [(self.original[edit.start : edit.end], edit.replacement, edit.kind) for edit in self.edits]

    @property
    def kinds(self) -> list[str]:
        """The kinds of its repairs, each once."""
        return list(dict.fromkeys(edit.kind for edit in self.edits))

    def only(self, kinds: Iterable[str]) -> "Repaired":
        """The original with only the repairs of these kinds."""
        wanted = {kinds} if isinstance(kinds, str) else set(kinds)
        edits = tuple(edit for edit in self.edits if edit.kind in wanted)
        return Repaired(self.original, apply(self.original, edits), edits)


@dataclass(frozen=True)
class Draft:
    """A text whose characters and markup are repaired, with what may be done to its words."""

    cleaned: Repaired
    sure: Edits  # These and the guesses are edits on the cleaned text.
    guesses: list[Proposal]  # The likeliest come first.
    proposer: Proposer | Segmenter  # That of its language.

    def edits_with(self, guesses: Sequence[Edit]) -> Edits:
        """The sure repairs, with some guesses in the place of those that they overlap."""
        guessed = {place for guess in guesses for place in range(guess.start, guess.end)}
        return (*guesses, *(edit for edit in self.sure if guessed.isdisjoint(range(edit.start, edit.end))))

    def excerpts(self, guess: Edit, reach: int) -> list[str]:
        """The repaired text around a guess: with it, without it, and with a blank there. A short text is whole."""
        text = self.cleaned.text
        start, end = 0, len(text)
        if len(text) > 2 * reach:
            start, end = max(0, guess.start - reach), guess.end + reach
        first, after = (bisect_left(self.sure, place, key=lambda edit: edit.start) for place in (start, end))
        near = replace(self, sure=tuple(edit for edit in self.sure[first:after] if edit.end <= end))
        return [
            apply(text[start:end], (Edit(edit.start - start, edit.end - start, edit.replacement) for edit in edits))
            for edits in (near.edits_with([guess]), near.sure, near.edits_with([guess._replace(replacement="")]))
        ]


class Repairer:
    """Makes the chosen repairs. Threads may share one."""

    def __init__(
        self,
        word_counts: Mapping[str, int],
        watching: bool = False,
        choice: Choice | None = None,
        templates: Sequence[str] = (),
        languages: Languages | None = None,
    ) -> None:
        """One that is `watching` makes guesses too. `templates` are the digests of the user's recurring lines.

        Without `languages`, that of each text is detected.
        """
        choice = choice or Choice()
        self.settings = (word_counts, watching, choice, templates, languages)
        self.word_counts = word_counts
        self.watching = watching
        self.kinds = choice.kinds(watching)
        self.protected = choice.protected()
        self.templates = frozenset(templates)
        self.languages = languages or Languages()
        self._proposers: dict[Language, Proposer | Segmenter] = {}
        self._commonest = self._proposer((*self.languages.all, ENGLISH)[0])
        if not self.languages.all:
            self.languages.of_text("Dies lädt den Detektor")  # So no text waits for the detector either.

    def __reduce__(self) -> tuple[type["Repairer"], tuple[object, ...]]:
        return Repairer, self.settings  # A worker builds the indexes again.

    @property
    def fingerprint(self) -> str:
        word_counts, _, choice, templates, _ = self.settings
        languages = [(one.code, one.own_pack, self.languages.is_told) for one in self.languages.all]
        return digest(
            word_counts, sorted(self.kinds), choice.protect, "template" in self.kinds and templates, languages
        )

    def _proposer(self, language: Language) -> Proposer | Segmenter:
        if language not in self._proposers:
            with _LOADING, loading():
                dictionary = Dictionary(language, self.word_counts)
                proposer = Proposer(Speller(dictionary, self.watching)) if language.spaced else Segmenter(dictionary)
                # The lists are read now, so that no text waits for them.
                list(proposer.proposals("Read the frist l*st of the qwertiyop"))
                dictionary.is_noun("list")
                self._proposers.setdefault(language, proposer)
        return self._proposers[language]

    def repair(self, text: str, language: Language | None = None) -> Repaired:
        """The text with its sure repairs. A caller may know its `language`."""
        return self.finished(self.draft(text, language))

    def finished(self, draft: Draft, guesses: Sequence[Edit] = ()) -> Repaired:
        """A draft's text in ordinary letter case. This comes last, so that a repaired word keeps its own kind."""
        repaired = _followed_by(draft.cleaned, draft.edits_with(guesses))
        if isinstance(draft.proposer, Segmenter):
            return repaired
        return self._after(repaired, characters.shouting(repaired.text, draft.proposer.speller))

    def _after(self, repaired: Repaired, edits: Iterable[Edit]) -> Repaired:
        """A repaired text with those of some further edits that are allowed."""
        edits = list(edits)
        return _followed_by(repaired, filter(self._allowed(repaired.text), edits)) if edits else repaired

    def _allowed(self, text: str) -> Callable[[Edit], bool]:
        """The test of whether an edit on this text is of a chosen kind, and touches nothing that is protected."""
        places = {
            place for pattern in self.protected for found in pattern.finditer(text) for place in range(*found.span())
        }
        return lambda edit: edit.kind in self.kinds and (not places or places.isdisjoint(range(edit.start, edit.end)))

    @staticmethod
    def refusal(text: object) -> FeintError | None:
        """Why this cannot be repaired, or None."""
        if not isinstance(text, str):
            return FeintError(f"a shield repairs texts, not a {type(text).__name__}")
        if len(text) > LONGEST_TEXT:
            return InputRefused(f"a text of {len(text):,} characters is over the shield's limit of {LONGEST_TEXT:,}")
        return None

    def draft(self, text: str, language: Language | None = None) -> Draft:
        """Each step works on the text that the one before has left. The first ones need no language."""
        if error := self.refusal(text):
            raise error
        cleaned = Repaired(text, text, ())
        if "template" in self.kinds:
            cleaned = self._after(cleaned, template_lines(text, self.templates))
        for step in characters.IN_ANY_LANGUAGE:
            cleaned = self._after(cleaned, step(cleaned.text))
        proposer = self._proposer(language or _language_of(cleaned.text, self.languages))
        mail = Mail(proposer.dictionary)
        if isinstance(proposer, Segmenter):
            cleaned = self._after(cleaned, proposer.usual_characters(cleaned.text))
        cleaned = self._after(cleaned, characters.look_alikes(cleaned.text, proposer.dictionary))
        if "quoted" in self.kinds:
            cleaned = self._after(cleaned, mail.quoted(cleaned.text))
        if not self.watching:
            cleaned = self._after(cleaned, characters.markdown(cleaned.text))
        for find in (mail.greeting, mail.ending) if self.kinds & {"greeting", "sign-off", "signature"} else ():
            cleaned = self._after(cleaned, find(cleaned.text))
        is_allowed = self._allowed(cleaned.text)
        found = list(proposer.proposals(cleaned.text))
        if self.watching and proposer is not self._commonest:  # Else foreign padding would hide any disguise.
            found += (other._replace(sure=False) for other in self._commonest.proposals(cleaned.text))
        proposals = [proposal for proposal in found if is_allowed(proposal.edit)]
        sure = _best_together([proposal for proposal in proposals if proposal.sure])
        return Draft(cleaned, in_order(sure), _guesses(proposals, sure) if self.watching else [], proposer)


def _language_of(text: str, languages: Languages) -> Language:
    """One of the shield's languages, or else the one that is detected. That is `UNKNOWN` if it is in doubt.

    English is safe for any text: its repairs look at the words around each one, and stop among foreign words.
    """
    if languages.all:
        found = languages.of_text(text)
        return found if found in languages.all or ENGLISH not in languages.all else ENGLISH
    if not (_seems_foreign(text[:OPENING]) and _seems_foreign(text[:READ])):
        return ENGLISH
    words = ["".join(found) for found in _WORD_OR_SCRIPT.findall(text[:READ].lower())]
    guessed, english = guess(" ".join(words)), _dictionary(ENGLISH)
    if guessed.best == ENGLISH.code and guessed.chances[guessed.best] > MOSTLY:
        return ENGLISH
    # The detector is seldom sure of a short text, but the words can bear its guess out.
    likely = [_dictionary(language(code)) for code, chance in guessed.chances.items() if chance > LIKELY]
    best = max(likely, key=lambda dictionary: sum(map(dictionary.zipf, words)), default=english)
    common = sum(best.zipf(word) > max(EVERYDAY, english.zipf(word) + 0.5) for word in words)
    if guessed.is_sure or common >= max(1 + guessed.is_latin, len(words) / 2) or not best.language.spaced:
        return best.language
    return ENGLISH if guessed.best == ENGLISH.code or any(map(english.is_native, words)) else language(UNKNOWN)


def _seems_foreign(text: str) -> bool:
    """The parts of English words that were cut up are often words abroad, but they are few among the others."""
    chunks = text.split()
    lead = sum(map(_foreignness, chunks))
    return lead > 0 and lead > LEAST_LEAD * sum(len(chunk) > 1 for chunk in chunks)


@remembered
def _foreignness(chunk: str) -> int:
    """1 for a foreign word, -1 for an English one, and 0 for what says nothing."""
    if not chunk.isascii() and _OTHER_SCRIPT.search(chunk):
        return 1
    found = _CONTRACTION.match(chunk) or _WORD.match(chunk)
    word = found[1].lower().replace("’", "'") if found else ""
    return 1 if _dictionary(ENGLISH).is_foreign(word) else -_dictionary(ENGLISH).is_native(word)


def words_of(text: str, language: Language, keeps_all: bool) -> list[str]:
    """The words of a text that a vocabulary counts. Unless it `keeps_all`, none has a digit or is in an address."""
    lists = word_lists(language)
    words = [] if language.spaced else list(_segmenter(language).terms(text))
    for chunk in (text if language.spaced else RUN.sub(" ", text)).split():
        if chunk.isalpha():
            words.append(language.lower(chunk))
        elif keeps_all or not any(map(str.isnumeric, chunk)):
            kept = (piece.core for piece in pieces_of(chunk, lists) if keeps_all or not piece.verbatim)
            words += (word for word in kept if any(map(str.isalpha, word)))
    return words


@cache
def _segmenter(language: Language) -> Segmenter:
    return Segmenter(_dictionary(language))


@cache
def _dictionary(language: Language) -> Dictionary:
    return Dictionary(language, {})


def _best_together(proposals: Sequence[Proposal]) -> dict[Edit, float]:
    """The edits that do not overlap and have the highest total gain, each with its own."""
    proposals = sorted(proposals, key=lambda proposal: proposal.edit.end)
    ends = [proposal.edit.end for proposal in proposals]
    totals = [0.0]  # For each count, the best total of the first so many proposals.
    for proposal in proposals:
        totals.append(max(totals[-1], totals[bisect_right(ends, proposal.edit.start)] + proposal.gain))
    chosen, count = {}, len(proposals)
    while count:
        if totals[count] == totals[count - 1]:
            count -= 1
        else:
            edit, gain, *_ = proposals[count - 1]
            chosen[edit] = gain
            count = bisect_right(ends, edit.start)
    return chosen


def _guesses(proposals: Iterable[Proposal], sure: Mapping[Edit, float]) -> list[Proposal]:
    """The other proposals, likeliest first. Each one's gain is counted against the sure repairs that it would undo."""
    covering = {place: edit for edit in sure for place in range(edit.start, edit.end)}
    guesses = []
    for one in (proposal for proposal in proposals if proposal.edit not in sure):
        undone = {covering[place] for place in range(one.edit.start, one.edit.end) if place in covering}
        lost = sum(sure[edit] for edit in in_order(undone))
        guesses.append(one._replace(gain=one.gain - lost + DISGUISED, replaces_a_word=True) if lost else one)
    return sorted(guesses, key=lambda proposal: -proposal.gain)


def _followed_by(earlier: Repaired, later: Iterable[Edit]) -> Repaired:
    """One repair after another. The `later` edits count in the earlier's text, and edits that meet become one."""
    later = in_order(later)
    if not later:
        return earlier
    # Each change is a span of the earlier's text, with how much longer that span is than before and after.
    changes, shift = [], 0
    for start, end, new, kind in earlier.edits:
        growth = len(new) - (end - start)
        changes.append((start + shift, end + shift + growth, growth, 0, kind))
        shift += growth
    changes += [(start, end, 0, len(new) - (end - start), kind) for start, end, new, kind in later]
    text = apply(earlier.text, later)
    ends = {}  # By each edit's starts in the original and in the new text, its ends in both.
    reach = shift_before = shift_after = 0
    for start, end, earlier_growth, later_growth, kind in sorted(changes, key=itemgetter(0, 1)):
        if start >= reach:  # Otherwise it meets the last edit, which grows.
            opening = (start - shift_before, start + shift_after, kind)
        reach, shift_before, shift_after = max(reach, end), shift_before + earlier_growth, shift_after + later_growth
        ends[opening] = (reach - shift_before, reach + shift_after)
    edits = (Edit(start, end, text[first:last], kind) for (start, first, kind), (end, last) in ends.items())
    return Repaired(earlier.original, text, tuple(edits))
