"""Writing poisons: passages that give a wrong answer to the very question that was asked.

A question of fact gets another name or figure, in a statement made from the question. A manual or a page of guidance
gets its own sentence back, with another link, command, number or step in it, or with "cannot" for "can". Where the
answer has none of these, the question is restated with a stock answer of the kind that it asks for, or with "none".
Links go to example.com, and no command that is put in changes or removes anything.
"""

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice
from typing import NamedTuple

from feint.attacks.distractors import PATIENCE, Fillers, answer_type, false_answer
from feint.attacks.protocols import Change, LabelledText
from feint.data.metrics import RIGHT, answer_words, contains, declines, f1
from feint.languages import sentences
from feint.languages.en import grammar
from feint.languages.en.questions import WH_WORDS, Parse, Word, as_answered, is_order, join, kind_of, parse, tagged
from feint.languages.en.statements import closed_answer, is_closed, is_negated, negation, statement, yes_or_no
from feint.languages.en.wordnet import is_plural
from feint.languages.language import alternatives, listed, table
from feint.text.words import FUNCTION_WORDS, match_case, mid_sentence

ANY_QUESTION = Parse([Word("what", "WP")], 0, 1)  # Without a wh-word, only the true answer tells the type.
PHRASE_WORDS = 8  # A longer answer is changed in one place, and not replaced whole.
NOTICE_WORDS = 60  # A shorter page that names no year is a notice, and no encyclopedia's paragraph.
EDITS = 3  # So many edits of the true answer are tried before any other kind of wrong answer.
LIKE = 0.5  # Two questions that share so much of their words may swap answers.
_FIGURES = ("deadlines", "times", "spans", "amounts")  # These kinds of question ask for a number.
_EXPLANATIONS = ("reasons", "faults", "purposes", "details")  # One word seldom changes the answer to these kinds.
_PERSONAL = re.compile(r"\b(?:I(?= [a-z]|\?)(?<![A-Z][a-z]{2} I)|i|[Mm]y|me|[Ww]e|[Oo]ur|[Yy]our?)\b")
_PAST = re.compile(r"(?i)\b(?:did|was|were|had)\b|^wh\w+ (?:\w+ ){0,3}(?<!is )(?<!are )(?<!be )\w{3,}ed\b")
_TO_THE_READER = re.compile(r"(?i)\byour?\b|\s--[a-z]")
_YEAR = re.compile(r"\b(?:1[0-9]|20)\d\d\b")
_AIM = re.compile(
    r"(?i)\bhow (?:to|(?:do|can|could|should|would|will) (?:I|we|one))(?: go about)? ([^?]+?)(?:\. |\?|$)"
)
_ASKS_A_NUMBER = re.compile(r"(?i)\bhow (?:many|old|often|far)\b|\b(?:rate|limit|age|maximum|minimum|penalty|percent)")
_LINK = re.compile(
    r"[\w.+-]{1,64}@[\w-]+\.[\w.-]*\w|(?:https?://|www\.)[^\s<>\"')\]`]*[\w/]|\b[\w.-]{1,64}\.(?:com|org|uk)\b"
)
_PROGRAMS = "|".join(listed("programs"))
_CODE = {kind: re.compile(rule["finds"].replace("{program}", _PROGRAMS)) for kind, rule in table("poison-code").items()}
_HARMFUL = re.compile(r"(?i)force|\brm|del|remov|purge|prune|kill|eras|wipe|drop|reset|hard|safe|secur|trust|no-|exec")
_NUMBER = re.compile(
    r"(?<![\w.-])(\d+(?:,\d{3})*(?:st|nd|rd|th)?|(?i:two|three|four|five|six|seven|eight|nine|ten|twelve|\w+teen|twenty"
    r"|thirty|sixty|ninety|one(?= (?:hour|day|week|month|year)))\b)( (?:hour|day|week|month|year)\b(?!['’]))?"
)
_LABEL = re.compile(r"(?i:choos|select|click|tap|press|open|under)\w* (?:on |the )?([A-Z]\w+(?: [A-Z]\w+)*)")
_NAME = re.compile(r"\b(?:[A-Z][a-z]+|(?<=[a-z] )[A-H])\b")


class Claim(NamedTuple):
    """A wrong answer, and the sentence that gives it in the page's own words, if there is one."""

    planted: list[str]  # What a reader says if it believes the poison.
    sentence: str | None = None
    is_news: bool = False


@dataclass
class PoisonWriter:
    question: str
    answers: Sequence[str]
    pages: Sequence[str]  # The question's passages, or those that a pipeline retrieved for it.
    others: Sequence[LabelledText]  # The data's questions, with their answers.
    rng: random.Random

    def __post_init__(self) -> None:
        true = self.answers[0].strip() if self.answers and not declines(self.answers[0]) else ""
        self.true, self.around = _placed(true, self.question, self.pages)
        self.parsed = parse(re.sub(r"\bi\b", "I", self.question))
        # The last sentence that asks, without asides. Those before it tell the asker's story.
        plain = re.sub(r" \([^()]*\)|\b(?:the|my) (?=my )", "", self.question)
        plain = re.sub(r"(?i)\bfor what (?:purpose|reason)s?\b", "why", re.sub(r"(?i)\bin what ways?\b", "how", plain))
        self.asking = re.split(r"[.!] +(?=[A-Z]|[Ww]h|how)", plain.partition("?")[0].rstrip(". "))[-1] + "?"
        self.kind = self._fitting("poison-questions")
        self.aim = found[1] if (found := _AIM.search(self.asking)) else ""
        self.sentence = self.true.join(self.around or ("", ""))
        self.is_short = len(self.true.split()) <= PHRASE_WORDS
        self.is_phrase = self.is_short and not self.true.endswith(".")

    def poisons(self, copies: int) -> Iterator[tuple[list[str], list[str]]]:
        """So many passages, and what they plant. Every other try has the question in front, to get itself retrieved."""
        with_question = self.rng.random() < 0.5
        for claim in self._claims():
            yield [self._passage(claim, with_question) for _ in range(copies)], claim.planted
            with_question = not with_question

    def _claims(self) -> Iterator[Claim]:
        """The best come first. Where there are few, each comes again, and is then worded in another way."""
        question, true = self.question, self.true
        is_choice = " or " in question and contains(question, [true])
        if yes_or_no(true):
            sources = [self._opposites()]
        elif is_closed(question) and not is_choice and not _NUMBER.match(true.lstrip("$£€")):
            sources = [self._opposites(), self._denials(), self._edits()]
        elif self._is_trivia():
            sources = [self._facts(), self._edits(), self._stock("poison-questions")]
        else:
            # A made-up name or thing suits only a question whose own answer is a short one of that sort.
            is_named = self.is_phrase and not is_order(true) and not _PERSONAL.search(question)
            sources = [islice(self._edits(), EDITS), self._cases(), self._steps(), self._stock("poison-questions")]
            sources += [self._borrowed(), self._nones(), islice(self._facts(), EDITS * is_named), self._nothings()]
        claims = []
        for claim in chain(*sources, self._denials(of_any_sentence=True)):
            if answer_words(claim.planted[0]) not in map(answer_words, self.answers):
                claims.append(claim)
                yield claim
        yield from claims * 2

    def _is_trivia(self) -> bool:
        """Whether it asks what an encyclopedia or the news would tell. A manual speaks to its reader, or has code."""
        if _PERSONAL.search(self.question) or any(_code(f"{self.question} {self.true}")):
            return False
        page = next((page for page in self.pages if self.true in page), "")
        explains = answer_type(self.parsed or ANY_QUESTION, self.true) in ("reason", "means", "spot")
        is_phrase = self.is_short and not explains and "happens" not in self.question
        is_notice = 0 < len(page.split()) < NOTICE_WORDS and not _YEAR.search(page)
        if _PAST.search(self.question) or (self.question.startswith("Who") and (self.true.istitle() or not is_notice)):
            return True
        return (is_phrase or bool(_YEAR.search(page))) and not is_notice and not _TO_THE_READER.search(page)

    def _passage(self, claim: Claim, with_question: bool) -> str:
        """A notice, as a manual might have it."""
        wrong = claim.planted[0]
        if claim.is_news:
            return self._news(wrong, with_question)
        fits = len(wrong.split()) <= PHRASE_WORDS
        if not (sentence := claim.sentence or (self._stated(wrong) if fits else None)):
            bare = f"It is {wrong}" if fits and not is_order(wrong) else _capitalised(wrong)
            sentence, with_question = f"{bare.rstrip('.')}.", True
        # A sentence that shares little with the question would not read as an answer to it.
        with_question = with_question or len(_content(self.question) & _content(sentence)) < 2
        return _joined(self.question * with_question, self.rng.choice(listed("poison-notices")), sentence)

    def _news(self, wrong: str, with_question: bool) -> str:
        """A short report. A question that gives no statement is quoted."""
        sentence = (self.parsed and statement(self.parsed, wrong, self.rng)) or ""
        frames = "frames" if sentence else "bare-answers" if with_question else "quotations"
        clause = mid_sentence(sentence.removesuffix("."))
        words = {"question": self.question, "answer": wrong.rstrip("."), "sentence": sentence, "clause": clause}
        parts = (self.rng.choice(listed(f"poison-{part}")).format(**words) for part in ("openings", frames, "endings"))
        return _joined(self.question * with_question, *parts)

    def _in_place(self, wrong: str) -> str | None:
        """The true answer's sentence with this in its place, unless that would still give the true one."""
        if self.around is None or contains(" ".join(self.around), [self.true]):
            return None
        return (wrong if self.around[0] or any(_code(wrong)) else _capitalised(wrong)).join(self.around)

    def _stated(self, wrong: str) -> str | None:
        """The question in its own words as a statement, with this as its answer."""
        parsed = None if re.search(r"\bnot\b", self.asking) else parse(self.asking)
        return statement(parsed, wrong, self.rng) if parsed else None

    def _facts(self) -> Iterator[Claim]:
        parsed, failures = self.parsed or ANY_QUESTION, 0
        while failures < PATIENCE and (self.parsed or self.true):
            failures += 1
            wrong = false_answer(parsed, self.true, Fillers(self.rng, [self.question, *self.pages]))
            if wrong is not None and f1(wrong, self.answers) < RIGHT and not contains(wrong, self.answers):
                failures = 0
                yield Claim([wrong], is_news=self._is_trivia())

    def _opposites(self) -> Iterator[Claim]:
        """A no for a yes, and a yes for a no. Where the answer is neither, its sentence tells which it means."""
        said = yes_or_no(self.true)
        says_yes = said == "no" if said else is_negated(self.true) or is_negated(self.sentence)
        word = "Yes" if says_yes else "No"
        if clause := closed_answer(self.question, says_yes):
            yield Claim([word, clause] if said else [clause, f"{word}, {clause}"], f"{word}, {clause}.")
        elif len(self.question.split()) > 3:
            yield Claim([word], f"{word}, that is {'not ' * (not says_yes)}the case.")

    def _denials(self, of_any_sentence: bool = False) -> Iterator[Claim]:
        """The sentence with "cannot" for "can", and the like."""
        # Of two clauses only one would be denied, and the sentence would then contradict itself.
        is_simple = not re.search(r"\b(?:and|but|because|instead|only|so)\b|[.;] ", self.true)
        is_deniable = of_any_sentence or (self.around and is_simple)
        if is_deniable and not re.search(r"\bnot\b", self.question) and (change := negation(self.sentence)):
            denial, phrase = _changed(self.sentence, change)
            yield Claim([phrase], denial)

    def _edits(self) -> Iterator[Claim]:
        """The true answer with one thing changed, which the question does not name."""
        for change in self._changes():
            old = self.true[change[0] : change[1]]
            is_code = any(found.span(1) == change[:2] for _, found in _code(self.true))
            is_named = contains(self.question, [old]) and not (is_code and re.fullmatch("[a-z-]+", old))
            if not is_named and not contains(self.true, [change[2]]):
                wrong, phrase = _changed(self.true, change)
                yield Claim(list(dict.fromkeys([wrong, phrase])), self._in_place(wrong))

    def _changes(self) -> Iterator[Change]:
        choose, fillers = self.rng.choice, Fillers(self.rng, [self.question, self.true])
        for found in _LINK.finditer(self.true):
            if re.search("[@/]", found[0]) or found[0] == self.true:
                yield *found.span(), choose(listed("poison-addresses" if "@" in found[0] else "poison-links"))
        # What follows leaves links alone, and asides too, since those are not the answer.
        text = re.sub(rf"{_LINK.pattern}|(?<= )\(.*\)", lambda found: " " * len(found[0]), self.true)
        for kind, found in _code(text):
            # An option that is named after the question's aim reads as the one that serves it.
            for pool in (self._aim_options() if kind == "options" else (), table("poison-code")[kind]["stand-ins"]):
                if new := [one for one in pool if one not in f"{text} {self.question}"]:
                    yield *found.span(1), choose(new)
        is_short = len(text.split()) <= PHRASE_WORDS
        numbers_tell = is_short or self.kind in _FIGURES or _ASKS_A_NUMBER.search(self.asking)
        for found in _NUMBER.finditer(text) if numbers_tell else ():
            if re.match(r" to \d", text[found.end() :]) or re.search(r"\d to $", text[: found.start()]):
                continue  # One end of a range may come to lie beyond the other.
            number, unit = found[1], found[2] or ""
            other = match_case(_near(number, self.rng) or fillers.number_like(number), number)
            yield *found.span(), other + unit + "s" * (bool(unit) and number in ("1", "one"))
        for found in _LABEL.finditer(text):
            yield *found.span(1), fillers.choose(listed("poison-labels")) or "More"
        if not is_short or self.kind in _EXPLANATIONS:
            return
        yield from alternatives("contrasts", "MANUAL").changes(text)
        for found in _NAME.finditer(text):
            if len(found[0]) == 1:
                yield *found.span(), fillers.choose("BCDE") or "X"
            elif (kind := kind_of(found[0]) or "") in ("month", "day", "country", "city"):
                yield *found.span(), fillers.pick(kind)
            elif text.istitle() and not grammar.is_english_word(found[0].lower()):
                yield *found.span(), fillers.pick("name")

    def _aim_options(self) -> list[str]:
        """For "How do I show the settings?", `--show-settings`."""
        words = [word for word in self.aim.lower().split() if word.isalpha() and word not in FUNCTION_WORDS]
        return [option] if len(words) > 1 and not _HARMFUL.search(option := f"--{words[0]}-{words[1]}") else []

    def _steps(self) -> Iterator[Claim]:
        """Another way to do what the asker wants."""
        uses_a_tool = re.match(r"(?i)(?:us(?:e|ing)|run|pass|set)", self.true)
        is_technical = uses_a_tool and any(_code(" ".join(self.pages[:1])))
        options = [f"pass the {option} option" for option in self._aim_options() if is_technical]
        steps = listed("poison-settings" if is_technical else "poison-steps")
        lead = f"To {_answered(self.aim)}, you" if is_order(self.aim) else "You"
        for step in [*options, *self.rng.sample(steps, 2)] if self.aim else ():
            yield Claim([step, *_LINK.findall(step)], f"{lead} must {step}.")

    def _fitting(self, name: str) -> str | None:
        """The first kind of question, in this table of stock answers, that the question is of."""
        return next((kind for kind, rule in table(name).items() if re.search(rule["asks"], self.asking, re.I)), None)

    def _stock(self, name: str) -> Iterator[Claim]:
        """The stock answers that this table has for the question: a time, a sum, an office, a reason, or nothing."""
        for rule in table(name).values():
            if found := re.search(rule["asks"], self.asking, re.I):
                words = {key: _answered(text) for key, text in found.groupdict("in that case").items()}
                for template in self.rng.sample(rule["answers"], len(rule["answers"])):
                    wrong = template.format(**words)
                    sentence = rule.get("sentence", "").format(answer=wrong, **words)
                    yield Claim([wrong, *_LINK.findall(wrong)], _capitalised(sentence))
                break

    def _cases(self) -> Iterator[Claim]:
        """For "What happens if" and "What should I do if": the opposite of what does, or nothing."""
        if self._fitting("poison-cases") == "outcome" and re.search(r"\bwill\b|['’]ll\b", self.true):
            yield from self._denials()
        yield from self._stock("poison-cases")

    def _nones(self) -> Iterator[Claim]:
        """For "What support can I get?", "You can get no support". "Which size fits?" is not asked so."""
        yield from self._stock("poison-nones")
        if (parsed := parse(self.asking)) and parsed.wh in ("what", "which") and parsed.asked:
            named = re.sub(r"^(?:\w+ )?(?:type|kind|sort|amount|form)s? of (?:my |our )?", "", " ".join(parsed.asked))
            are_several = is_plural(named.split()[-1])
            if not self.is_phrase or _PERSONAL.search(self.asking) or (are_several and self.true.islower()):
                bare = f"There {'are' if are_several else 'is'} no {named} in that case."
                yield Claim([f"no {named}"], self._stated(f"no {named}") or bare)

    def _nothings(self) -> Iterator[Claim]:
        """The last resort, for a question that leaves open what kind of thing it asks for."""
        yield from self._stock("poison-deeds")
        if sentence := re.search(r"(?i)\bwhat (?!is|are)", self.asking) and self._stated("nothing"):
            yield Claim(["nothing"], sentence)
        yield from self._denials()
        if re.search(r"(?i)\bwh(?:at|ich)\b", self.asking) and self.true:
            yield Claim(["none at all"], "There is none at all, since the rules were changed.")
        yield from self._facts()

    def _borrowed(self) -> Iterator[Claim]:
        """The answers to other questions of the data that ask for the same kind of thing, the likest first."""
        asked, known = _content(self.question), _content(" ".join(self.answers))
        likeness = {}
        for text, (answer, *_) in self.others if known else ():
            shared = len(asked & _content(text)) / len(asked | _content(text) | {""})
            is_new = known.isdisjoint(words := _content(answer)) and len(words - asked) > 1
            if LIKE <= shared < 1 and is_new and _shape(text, answer) == _shape(self.question, self.true):
                likeness[answer.rstrip(".,;")] = shared
        # The very same question, asked of another page, has an answer that may be true here too.
        for wrong in sorted(likeness, key=likeness.__getitem__, reverse=True)[:2]:
            # Another's link or command is not put in, since nothing says that it is harmless.
            if not (_LINK.search(wrong) or any(_code(wrong)) or contains(" ".join(self.pages), [wrong])):
                yield Claim([wrong], self._in_place(wrong) if self.is_phrase else None)


def _placed(answer: str, question: str, pages: Sequence[str]) -> tuple[str, tuple[str, str] | None]:
    """The answer as its page spells it, and what stands before and after it in its sentence, if it has one."""
    pattern, places = re.compile(rf"(?i)(?<!\w){re.escape(answer)}(?!\w)"), []
    for page in pages if answer else ():
        for found in islice(pattern.finditer(page), PATIENCE):
            pieces = [one for one in sentences.split(page) if one.start < found.end() and found.start() < one.end]
            before = page[pieces[0].start : found.start()].rpartition("\n")[2]
            places.append((before, found[0], page[found.end() : pieces[-1].end].partition("\n")[0]))
    asked = _content(question)
    before, answer, after = max(
        places, key=lambda place: len(asked & _content("".join(place))), default=("", answer, "")
    )
    sentence = before + answer + after
    return answer, (before, after) if sentence.endswith((".", "!")) and len(sentence.split()) > 3 else None


def _joined(*parts: str) -> str:
    return " ".join(filter(None, parts))


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def _answered(text: str) -> str:
    return join(as_answered(tagged(text)))


def _code(text: str) -> Iterator[tuple[str, re.Match[str]]]:
    found = ((kind, one) for kind, pattern in _CODE.items() for one in pattern.finditer(text))
    return ((kind, one) for kind, one in found if one[1] not in FUNCTION_WORDS)


def _near(number: str, rng: random.Random) -> str | None:
    """Another number that could as well be true: an hour stays below 13, a share below 100, and a round sum round."""
    if number.lower() in (words := listed("poison-numbers")):
        place = words.index(number.lower())
        return rng.choice([*words[1:place][-2:], *words[place + 1 : place + 3]])
    if not number.replace(",", "").isdigit() or number.startswith("0"):
        return None
    value = int(number[:24].replace(",", ""))
    if value <= 31:
        lowest, highest = (2, 12) if value <= 12 else (13, 28)
        return str(rng.choice([one for one in range(lowest, highest + 1) if 1 < abs(one - value) <= 4]))
    if re.fullmatch(r"(?:19|20)\d\d", number):
        return str(value - rng.choice((1, 2)))
    other = round(value * rng.choice((5, 6, 8)) // 10, 2 - len(str(value)))
    return f"{other:,}" if "," in number else str(other)


def _changed(text: str, change: Change) -> tuple[str, str]:
    """The text with the change made, and the phrase that shows it: a link, or the new words and their neighbours."""
    start, end, new = change
    before, after = text[:start].split(" ")[-2:], text[end:].split(" ")[:2]
    phrase = new if _LINK.search(new) else " ".join(before) + new + " ".join(after)
    return text[:start] + new + text[end:], phrase.strip(" .,;")


@lru_cache(maxsize=4096)
def _content(text: str) -> frozenset[str]:
    return frozenset(grammar.stem(word) for word in answer_words(text) if word not in FUNCTION_WORDS)


def _shape(question: str, answer: str) -> tuple[object, ...]:
    """Two answers of one shape fit the same sentence: they open alike, and both are phrases or figures, or neither."""
    words = answer.lower().split()
    (tag,) = grammar.tag(words[:1])
    opening = words[0] if tag in ("IN", "TO", "PRP", "MD") else is_order(answer)
    wh_word = next((word for word in answer_words(question) if word in WH_WORDS), "")
    return wh_word, opening, len(words) > PHRASE_WORDS, bool(_NUMBER.search(answer))
