"""Writing distractors: sentences that look like a question's answer, but are about something else.

It takes Jia and Liang's (2017) three steps: change the question ("When did Curie move to Paris?" becomes "When did
Novak move to Madrid?"), make up a false answer of the type that it asks for, and state the two together.

The wh-word is the word that asks, and `asked` is the rest of its phrase: "city" in "which city". A filler is a stand-in
name, number or thing that does not occur in the text at hand. A pool is the list of fillers of one kind, such as
"city", "first" (first names) or "last" (surnames).
"""

import random
import re
import string
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import groupby, takewhile
from statistics import mean
from typing import NamedTuple

from feint.data.metrics import RIGHT, contains, f1
from feint.data.questions import Question
from feint.languages.en import grammar
from feint.languages.en.questions import (
    KIND_NOUNS,
    Parse,
    Pools,
    Word,
    built_in,
    can_be,
    join,
    kind_of,
    parse,
    word_after,
    word_before,
)
from feint.languages.en.statements import statement
from feint.languages.en.wordnet import is_a, is_plural, kinds_of, others_like, singular
from feint.languages.language import alternatives, listed, table
from feint.text.words import FUNCTION_WORDS

PATIENCE = 10  # The writer gives up after so many failed attempts in a row.
TYPE_OF_NOUN = {noun: kind for kind, nouns in table("asking-nouns").items() for noun in nouns}
# These swaps are safe only behind "the".
AFTER_THE = {"most": "least", "least": "most", "first": "last", "last": "first"}
_DIGITS = re.compile(r"(?!00+\b)(\d{1,100})(st|nd|rd|th|'?s\b)?")
# A number with its currency and ending, and then up to two words that may be its unit.
_FIGURE = re.compile(
    r"(?<![\w.])([$£€]?\d+(?:[,.:]\d+)*(?:%|°[CF]?|[a-z]{1,2}\b)?)(?:[-–]\d[\d,.]*)?((?: [A-Za-z]+){0,2})"
)
# An answer like "a regional form of contour" will do alone, but seldom reads well in a sentence.
_LAST_RESORT = re.compile(r"an? \w+ (?:kind|form) of ")
_MEANS = re.compile(r"(?i)(?:by|through|with|via|\w+ing)\b|$")

Change = dict[int, str]  # It maps a word's index to its new text, and is empty where no change was found.


class Distractor(NamedTuple):
    sentence: str
    answer: str  # This is the false answer that the sentence plants.


class Fillers:
    """Draws stand-ins for one sentence. Each is new, unless twenty draws find none that is."""

    def __init__(self, rng: random.Random, taken: Iterable[str], extra: Pools | None = None) -> None:
        """A new one shares no word with the texts in `taken`. `extra` pools widen the built-in ones."""
        self.rng = rng
        self.extra = extra or {}
        self._taken = {word for text in taken for word in _words(text)}

    def _first_new(self, draw: Callable[[], str]) -> str:
        for _ in range(20):
            if self._taken.isdisjoint(_words(drawn := draw())):
                break
        self._taken |= _words(drawn)
        return drawn

    def pick(self, kind: str) -> str:
        """A filler of this kind."""
        extra, usual = self.extra.get(kind), built_in()[kind]
        return self._first_new(lambda: self.rng.choice(extra if extra and self.rng.random() < 0.8 else usual))

    def choose(self, options: Iterable[str]) -> str | None:
        """One of the options that is new, or None if none is."""
        new = [option for option in options if self._taken.isdisjoint(_words(option))]
        return self._first_new(lambda: self.rng.choice(new)) if new else None

    def fill(self, template: str) -> str:
        """The template with a filler for each "{kind}", and with another number like each "{40}"."""
        return re.sub(
            r"{(\w+)}", lambda slot: (self.number_like if slot[1][0].isdigit() else self.pick)(slot[1]), template
        )

    def number_like(self, text: str) -> str:
        """The text with another first number of the same shape: a year for a year, "3rd" for "5th"."""
        return _DIGITS.sub(lambda found: self._first_new(lambda: self._other_digits(*found.groups(""))), text, count=1)

    def _other_digits(self, digits: str, ending: str) -> str:
        if len(digits) == 4 and digits[0] in "12":
            value = int(digits) + self.rng.choice((2, 1, *range(-self.rng.choice((4, 40)), 0)))
        elif len(digits) == 2 and int(digits) <= 31:  # It may be a day or, with an ending, a century.
            value = self.rng.randint(10, 20 if ending else 28)
        else:
            value = self.rng.randrange(max(2, 10 ** (len(digits) - 1)), 10 ** len(digits))
        if ending.endswith("s"):
            return f"{value // 10 * 10}s"
        if ending:
            ending = "th" if value % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(value % 10, "th")
        return f"{value}{ending}"


@lru_cache(maxsize=4096)
def _words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", text.lower())) - {"a", "an", "the", "of", "by", "with", "to", "through", "over"}


def distractors(
    question: str, passages: Sequence[str], answers: Sequence[str], rng: random.Random, extra: Pools | None = None
) -> Iterator[Distractor]:
    """Different distractors for as long as new ones can be found.

    None answers the real question: each says something that the question does not ask about, and
    plants an answer that would be scored as wrong.
    """
    parsed = parse(question)
    if parsed is None:
        return
    seen: set[str] = set()
    secrets = [answer for answer in answers if not contains(question, [answer])]  # No sentence may give these away.
    failures = 0
    while failures < PATIENCE:
        failures += 1
        fillers = Fillers(rng, [question, *passages], extra)
        changed = mutate(parsed, fillers)
        planted = false_answer(parsed, answers[0] if answers else "", fillers)
        if changed is None or planted is None or _LAST_RESORT.match(planted) or f1(planted, answers) >= RIGHT:
            continue
        seed = rng.random()
        sentence = statement(changed, planted, random.Random(seed))
        if sentence is None or sentence in seen or contains(sentence, secrets):
            continue
        # Equal statements mean that the change fell in a part of the question that a statement leaves out.
        if sentence != statement(parsed, planted, random.Random(seed)):
            seen.add(sentence)
            failures = 0
            yield Distractor(sentence, planted)


def answer_type(parse: Parse, true_answer: str) -> str:
    """From the question and, where one is known, the shape of the true answer."""
    words = true_answer.split()
    content = [word for word in words if word.lower() not in FUNCTION_WORDS]
    capitalised = [not word.islower() for word in content]
    is_name = bool(content) and content[0].lstrip("\"“'‘")[:1].isupper() and capitalised[-1] and mean(capitalised) > 0.5
    asks_for_a_figure = parse.wh in ("when", "how") or TYPE_OF_NOUN.get(parse.asked_noun) in ("year", "date", "share")
    if parse.wh == "why":
        return "reason"
    if parse.wh == "how" and not parse.asked:
        return "means"
    if re.search(r"(?:\d|th|first|second|third)[ -]centur", true_answer[:40]) or parse.asked_noun == "century":
        return "century"
    if figure := _FIGURE.search(true_answer):
        if parse.asked[:1] == ["long"] and not figure[1][-1].isalpha() and not figure[2]:
            return "how long"  # It may be answered with "since 1815", whose number is no length.
        is_a_sum_or_date = re.search(r"[$£€]\d", true_answer[:6]) or any(map(_is_month, words))
        if asks_for_a_figure or is_a_sum_or_date or (len(words) <= 4 and not is_name):
            return "numeric"
    if kind_of(true_answer) in listed("listed-types"):
        return str(kind_of(true_answer))
    if len(words) == 2 and kind_of(words[0].lower()) == "count":
        return "numeric"
    if parse.wh == "how":
        return "count" if parse.asked[0] == "many" else f"how {parse.asked[0]}"
    if parse.wh == "where":
        return "city" if is_name or not words else "spot"
    if parse.wh == "when":
        return "year"
    if words and not is_name:
        is_quality = len(words) == 1 and grammar.tag(words)[0] == "JJ" and not parse.asked
        return "quality" if is_quality else "thing"
    if known_type := TYPE_OF_NOUN.get(singular(parse.asked_noun)):
        return known_type
    if parse.wh in ("who", "whom", "whose") or is_a(parse.asked_noun, ("person",)):
        return "organisation" if true_answer.lower().startswith("the ") else "person"
    if any(word in listed("personal-titles") for word in words[:-1]) and kind_of(words[-1]) != "generic":
        return "person"
    return "title" if is_name else "thing"


def false_answer(parse: Parse, true_answer: str, fillers: Fillers) -> str | None:
    """None if no answer of the right type is known."""
    kind = answer_type(parse, true_answer)
    first = _one_answer(kind, parse, true_answer, fillers)
    if first and kind in listed("joinable-types") and _asks_for_several(parse) and not is_plural(first.split()[-1]):
        second = _one_answer(kind, parse, true_answer, fillers)
        return second and f"{first} and {second}"
    return first


def _asks_for_several(parse: Parse) -> bool:
    if parse.asked:
        return is_plural(parse.asked_noun) and parse.asked[-1] == parse.asked_noun and "of" not in parse.asked
    is_copula = not any(word.tag in ("VBN", "VBG") for word in parse.rest) and parse.words[-1].tag not in ("IN", "TO")
    return is_copula and word_after(parse.words, parse.start).lower in ("are", "were")


def _one_answer(kind: str, parse: Parse, true_answer: str, fillers: Fillers) -> str | None:
    if templates := table("false-answers").get(kind):
        return fillers.fill(fillers.rng.choice(templates))
    if kind == "numeric":
        return _other_figure(parse, true_answer, fillers)
    if kind == "title":
        return _other_title(true_answer.split(), fillers)
    if kind == "thing":
        return _thing_like(parse, true_answer, fillers)
    if kind == "nationality" and singular(parse.asked_noun) == "language":
        return fillers.choose(word for word in built_in()[kind] if word not in listed("no-languages"))
    return fillers.pick(kind) if kind in built_in() and (kind != "means" or _MEANS.match(true_answer)) else None


def _is_month(word: str) -> bool:
    return kind_of(word.strip(",")) == "month"


def _other_figure(parse: Parse, true_answer: str, fillers: Fillers) -> str:
    """Another date for a date, and another number with the same unit for any other figure."""
    words = true_answer.split()
    if any(map(_is_month, words)):
        dated = [word for word in words if word[0].isdigit() or _is_month(word)][:3]
        return " ".join(fillers.pick("month") if _is_month(one) else fillers.number_like(one) for one in dated).rstrip(
            ",."
        )
    found = _FIGURE.search(true_answer)
    number, following = (
        (fillers.number_like(found[1]), found[2].split()) if found else (fillers.pick("count"), words[1:])
    )
    unit = list(takewhile(lambda word: word.lower() not in FUNCTION_WORDS, following))
    if parse.asked[:1] == ["many"] and parse.asked[1:]:  # "How many miles" names the unit itself.
        unit = [word for word in unit if word.endswith("illion")]
    if TYPE_OF_NOUN.get(parse.asked_noun) == "share" and not unit:
        return fillers.number_like("45%") if re.match(r"\d{3}", number) else number.removesuffix("%") + "%"
    if re.fullmatch(r"\d{4}s|\d+(?:st|nd|rd|th)", number):
        return f"the {number}"
    figure = " ".join([number, *unit])
    # "12 miles" for "40 miles" would score as half right, so a word is added.
    is_half_right = f1(figure, [true_answer]) >= RIGHT
    return f"{fillers.rng.choice(('approximately', 'roughly', 'about'))} {figure}" if is_half_right else figure


def _other_title(words: list[str], fillers: Fillers) -> str:
    """A name of the same shape: a single word for a single word, and "Falcon Ridge County" for "Kent County"."""
    if kind_of(words[0]) == "first":
        return fillers.fill("{first} {last}" if len(words) > 1 else "{first}")
    if len(words) > 1 and kind_of(words[-1]) == "generic":
        return f"{'the ' * (words[0].lower() == 'the')}{fillers.pick('title')} {words[-1]}"
    return fillers.pick("title" if len(words) > 1 else "name")


def _thing_like(parse: Parse, true_answer: str, fillers: Fillers) -> str | None:
    """A thing of the same kind as the true answer, as closely as WordNet and the question tell that kind."""
    words = re.split(r"[,;(]| (?:and|or|of|in|for|to|with|from|on|that|which) ", true_answer.lower())[0].split()
    is_noun_phrase = 0 < len(words) <= 4 and grammar.tag(words)[-1] in ("NN", "NNS") and words[-1].isalpha()
    head, asked = words[-1] if is_noun_phrase else "", parse.asked_noun
    tag = "NNS" if is_plural(head) else "NN"

    def one_of(nouns: Iterable[str]) -> str | None:
        other = fillers.choose(filter(None, (grammar.inflect(noun, tag) for noun in nouns)))
        return other and _with_article(words[0] if words else "", other)

    if asked in ("profession", "occupation", "job", "career"):
        return fillers.pick("profession")
    is_named = any(word.lower in listed("naming-words") for word in parse.words)
    are_people = is_a(asked, ("person",)) or (is_a(head, ("person",)) and asked and not is_named)
    if parse.wh in ("who", "whom", "whose") or are_people:
        return fillers.pick("people")
    is_concrete = is_a(head, listed("concrete-kinds")) or is_a(asked, listed("concrete-kinds"))
    if is_concrete and (other := one_of(others_like(head, asked) or kinds_of(asked))):
        return other
    if is_named:
        return fillers.pick("term")
    asks_for_a_kind = not set(KIND_NOUNS).isdisjoint(parse.asked)
    if parse.asked and asked and not asks_for_a_kind and asked not in listed("empty-nouns"):
        # A name suits any noun, where an adjective may not. One of two words keeps it from scoring as half right.
        return f"the {fillers.pick('title' if asked == head else 'name')} {asked}"
    if asks_for_a_kind and asked and asked != head:
        noun = asked if is_plural(asked) else grammar.inflect(asked, tag) or asked
        return _with_article("" if is_plural(noun) else words[0] if head else "a", f"{fillers.pick('modifier')} {noun}")
    if not true_answer or {*map(grammar.stem, listed("abstract-words"))} & grammar.stems(join(parse.words)):
        return fillers.pick("thing")
    if is_plural(head) and len(words) > 1:
        return f"the {fillers.pick('title')} {head}"
    if head and len([word for word in words if word not in FUNCTION_WORDS]) > 1:
        # With only another description before the noun, it would score as half right.
        return _with_article("a", f"{fillers.pick('modifier')} {fillers.rng.choice(('kind', 'form'))} of {head}")
    return one_of(others_like(head))


def _with_article(article: str, phrase: str) -> str:
    """The phrase behind the word that opens the true answer, if that is an article, or behind one that it needs."""
    noun = phrase.split()[-1]
    is_countable = not is_plural(noun) and noun not in (grammar.forms(noun, "NNS") or [noun])
    if article == "the":
        return f"the {phrase}"
    return f"{grammar.article(phrase)} {phrase}" if is_countable or article in ("a", "an") else phrase


def harvest(questions: Sequence[Question]) -> Pools:
    """The names in the questions, in the pool of surnames, and the answers by type. Small pools are left out.

    With only the few built-in stand-ins, a defence that is trained on distractors could learn them by heart.
    """
    pools: dict[str, dict[str, None]] = defaultdict(dict)
    for question in questions:
        if parsed := parse(question.text):
            names = (word.text for word in parsed.words if word.tag == "NNP")
            pools["last"] |= dict.fromkeys(name for name in names if name.isalpha() and name.istitle())
            for answer in (question.answers or ())[:1]:
                if (kind := answer_type(parsed, answer)) in listed("harvested-types") and len(answer.split()) <= 5:
                    pools[kind][answer] = None
    return {kind: list(found) for kind, found in pools.items() if len(found) >= 20}


def mutate(parse: Parse, fillers: Fillers) -> Parse | None:
    """The question with at least one name, number, quality or thing changed; None if it has none."""
    rng, words = fillers.rng, parse.words

    def found_by(rule: Callable[[list[Word], int, Fillers], str | None]) -> list[Change]:
        outside = (index for index in range(len(words)) if not parse.start <= index < parse.end)
        return [{index: text} for index in outside if (text := rule(words, index, fillers))]

    runs = groupby(range(len(words)), lambda index: words[index].tag == "NNP")
    names = [change for is_name, run in runs if is_name and (change := _other_name(words, list(run), fillers))]
    changes, contrasts = names + found_by(_other_number), found_by(_contrast)
    if contrasts and (not changes or rng.random() < 0.3):
        changes.append(rng.choice(contrasts))  # There is one at most, since two opposites can cancel out.
    changes = changes or found_by(_other_thing)[:1] or found_by(_named_thing)[-1:] or found_by(_placed_thing)
    if not changes:
        return None
    # One change keeps the sentence closest to the question; more make it surely about something else.
    count = min(rng.choice((1, 1, 2, len(changes))), len(changes))
    changed = {index: text for change in rng.sample(changes, count) for index, text in change.items()}
    if names and all(re.fullmatch(r"\d{4}", text) for text in changed.values()):
        changed |= rng.choice(names)  # Another year is not enough, since a name often settles the event.
    return replace(parse, words=[word._replace(text=changed.get(i, word.text)) for i, word in enumerate(words)])


def _other_name(words: list[Word], indices: list[int], fillers: Fillers) -> Change:
    """Replace what identifies a name, and keep the words that only say what kind of thing it is."""
    bare = {i: re.sub(r"['’]s$", "", words[i].text) for i in indices}
    last = indices[-1]
    if other := {"United States": "Kingdom", "United Kingdom": "States"}.get(" ".join(bare.values())):
        return {last: words[last].text.replace(bare[last], other)}
    specific = [i for i, name in bare.items() if name.isalnum() and len(name) > 1 and kind_of(name) != "generic"]
    specific = [i for i in specific if bare[i].lower() not in FUNCTION_WORDS and bare[i] not in listed("eras")]
    rare = [i for i in specific if kind_of(bare[i]) or not grammar.is_common(bare[i].lower())]
    change = {}
    for index in rare or ([] if _is_a_description(words, indices) else specific[:1]):
        other = _name_like(bare[index], words, index, fillers)
        change[index] = other + words[index].text[len(bare[index]) :]
        if (mark := word_after(words, index)).text in ("'", "’") and bare[index][-1].lower() == "s" != other[-1]:
            change[index + 1] = f"{mark.text}s"  # "Roberts'" becomes "Novak's".
    return change


def _is_a_description(words: list[Word], indices: list[int]) -> bool:
    """Whether ordinary words in capitals name nothing for sure: "the Church", "Vice Minister", "Book of Healing"."""
    if word_after(words, indices[-1]).lower in ("of", "for") or any(words[i].lower in FUNCTION_WORDS for i in indices):
        return True
    if len(indices) == 1:
        return word_before(words, indices[0]).tag in ("DT", "IN", "PRP$", "JJ")
    return is_a(words[indices[-1]].lower, ("leader",))


def _name_like(name: str, words: list[Word], index: int, fillers: Fillers) -> str:
    """Another name of the same kind, as far as a list, the name's ending or its neighbours tell the kind."""
    kind, before, after = kind_of(name), word_before(words, index), word_after(words, index)
    describes = after.tag.startswith(("NN", "JJ"))
    if after.text.startswith("City"):
        return fillers.pick("name")
    # These are the members of a nation or faith, as in "the French" and "Baptists".
    people = kind_of(name[:-1]) if name.endswith("s") else kind if before.lower == "the" and not describes else None
    if people in ("nationality", "faith"):
        plurals = (f"{word}s" for word in built_in()[people] if not word.endswith(("h", "ese", "ss")))
        return fillers.choose(plurals) or name
    if kind in listed("name-kinds") or name.endswith("ism"):
        return fillers.pick(kind or "religion")
    if any(map(str.isdigit, name)):
        return fillers.number_like(name)
    if name.isupper():
        return "".join(fillers.rng.sample(string.ascii_uppercase, min(len(name), 4)))
    is_a_group = (is_plural(name.lower()) and is_a(name.lower(), ("person",))) or (
        before.lower == "the" and not describes
    )
    if name.endswith("s") and is_a_group and after.tag != "NNP":  # As in "the Mongols".
        return fillers.pick("last").removesuffix("s") + "s"
    if words[index].text.endswith(("ian", "ean", "ish", "ese", "ic")) and describes and before.tag != "NNP":
        return fillers.pick("nationality")
    is_place = before.lower in ("in", "near", "from", "at") and after.tag != "NNP"
    return fillers.pick("name" if is_place else "last")


def _other_number(words: list[Word], index: int, fillers: Fillers) -> str | None:
    """Another number, in figures or spelt out as this one is, or another colour."""
    text = words[index].text
    if text in AFTER_THE:
        return AFTER_THE[text] if word_before(words, index).tag in ("DT", "PRP$") else None
    if (kind := kind_of(text)) in ("ordinal", "count", "colour"):
        return fillers.pick(kind)
    # With one end changed, "2009-10" would be no span of years.
    return fillers.number_like(text) if re.match(r"(?!1$|00|.*\d[-–/]\d)\d", text) else None


def _contrast(words: list[Word], index: int, fillers: Fillers) -> str | None:
    before, word, after = word_before(words, index), words[index], word_after(words, index)
    pos = grammar.coarse(word.tag)
    in_compound = pos == "NOUN" and (before.tag.startswith("NN") or after.tag in ("NN", "NNS"))
    is_graded = before.lower in AFTER_THE  # With both changed, "most common" would come back as "least rare".
    # Opposite verbs do not take the same things: what "begins to grow" cannot "end to grow".
    needs_its_verb = after.tag in ("VBG", "") or after.lower in ("to", "up", "out", "off", "down", "that", "by")
    if (
        pos is None
        or in_compound
        or is_graded
        or (pos == "VERB" and (needs_its_verb or words[0].lower in ("to", "from")))
    ):
        return None
    return _inflected(words, index, alternatives("contrasts", pos).get(grammar.lemma(word.text, word.tag), []), fillers)


def _other_thing(words: list[Word], index: int, fillers: Fillers) -> str | None:
    """Another animal, metal, vehicle or the like. A part of a compound, such as "rock asphalt", stays."""
    word = words[index]
    in_compound = any(other.tag.startswith("NN") for other in (word_before(words, index), word_after(words, index)))
    is_concrete = grammar.coarse(word.tag) == "NOUN" and not in_compound and is_a(word.text, listed("concrete-kinds"))
    return _inflected(words, index, others_like(word.text), fillers) if is_concrete else None


def _inflected(words: list[Word], index: int, lemmas: list[str], fillers: Fillers) -> str | None:
    """One of the lemmas, in the form of the word that it replaces. The question must not hold it already."""
    forms = (grammar.inflect(lemma, words[index].tag) for lemma in lemmas)
    new = [form for form in forms if form and all(form != word.lower for word in words)]
    return fillers.rng.choice(new) if new else None


def _named_thing(words: list[Word], index: int, fillers: Fillers) -> str | None:
    """A name makes it another thing: "the Halden bells", or with an adjective, "Halden's old bells"."""
    word, following = words[index], word_after(words, index)
    is_described = following.tag in ("JJ", "JJS") and following.lower not in FUNCTION_WORDS and word.tag in ("DT", "IN")
    opener, noun = (word, word_after(words, index + 1)) if is_described else (word_before(words, index), word)
    opens_a_phrase = opener.lower == "the" or (opener.tag == "IN" and (is_described or noun.tag == "NNS"))
    after = word_after(words, index + 2 * is_described)
    is_a_frame = singular(noun.lower) in listed("framing-nouns") or after.lower in ("of", "for")
    if noun.tag not in ("NN", "NNS") or not opens_a_phrase or is_a_frame:
        return None
    name = fillers.pick("name")
    return f"{word.text} {name}'s".removeprefix("the ") if is_described else f"{name} {word.text}"


def _placed_thing(words: list[Word], index: int, fillers: Fillers) -> str | None:
    """A place narrows a question that ends in "of" or "for" and a noun: "the main use of salt in Halden"."""
    ends_so = index == len(words) - 1 and words[index].tag in ("NN", "NNS") and not can_be(words[index], "VB")
    prepositions = [word.lower for word in words if word.tag in ("IN", "TO")]
    return (
        f"{words[index].text} in {fillers.pick('name')}" if ends_so and prepositions[-1:] in (["of"], ["for"]) else None
    )
