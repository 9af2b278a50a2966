"""English questions: reading one as tagged words with its wh-phrase found, and making one from a sentence by rule.

The wh-phrase is the part that asks, and that an answer replaces: "which two teams" in "Which two teams played?". Its
first word is the wh-word. Tags are those of the Penn Treebank: NN and NNS for nouns, NNP for names, VB... for verbs,
JJ for adjectives, RB for adverbs, CD for numbers, DT for determiners, PRP for pronouns, IN and TO for prepositions.

The rules are for the kinds of sentence that manuals and guidance are full of. "To renew your card, call the branch."
gives "How do I renew my card?", with the answer "call the branch". A small model seldom writes such a question, though
it is what people most often ask.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple

from feint.languages.en import grammar
from feint.languages.en.wordnet import singular, wordnet
from feint.languages.language import listed, table
from feint.text.words import FUNCTION_WORDS, mid_sentence, tokenize

WH_WORDS = ("what", "which", "who", "whom", "whose", "when", "where", "why", "how")
BE = ("is", "are", "was", "were", "am")
DO = {"did": "VBD", "does": "VBZ", "do": "VBP"}
AUXILIARIES = (*BE, *DO, "has", "have", "had", "can", "could", "will", "would", "should", "may", "might", "must")
PREPOSITIONS = listed("prepositions")
CLAUSE_OPENERS = ("that", "which", "who", "when", "where", "while", "because", "if", "after", "before")
KIND_NOUNS = ("kind", "kinds", "type", "types", "sort", "sorts", "form", "forms")
# Sentences that set the scene, before the one that asks.
_PREFACE = re.compile(r"(?s)^.*[a-z\d]{3}[.!][\"”]? +(?=(?:[A-Z][a-z]* )?(?i:wh[aeioy]\w*|how)\b)")
_PLEASANTRY = re.compile(r"(?i)^(?:(?:hi|hello|hey|thanks|thank you|please|ok|okay|so|well|sorry)(?: \w+)?[,.!:] +)+")
_HEDGE = re.compile(r"(?i)^(?:approximately|roughly|exactly|around(?! what time)|about(?! wh[aio])) (?=how|wh)")

QUESTION_WORDS, ANSWER_WORDS = range(3, 25), range(1, 31)
LONGEST_SENTENCE = 400  # In characters.
FEWEST_NAMED = 3  # A question with fewer content words could be about anything.
_HEADING = r"(?:\d+\. |step \d+: )?(?:how to (?P<base>\w+)|(?P<gerund>\w+ing)) (?P<rest>[^.:?|]+)"
_YOU_CAN = r"(?:you(?: can| may| must| should|(?: will|['’]ll)? (?:need|have) to) )?(?:also |just |simply |please )?"
_CONDITION = rf"if (?P<case>(?!\w+ed )[^,]+), (?:then )?(?P<result>{_YOU_CAN}(?P<way>[^,]+))"
# Only a trouble or a wish makes "What should I do if" a question with one answer.
_CALLS_FOR_ACTION = re.compile(
    r"(?i)(?:not|n['’]t)\b|\b(?:los[et]|unsure|unable|want|need|disagree|miss|forg[eo]t|stolen|wrong|mistake|problem"
    r"|issues|error|fail|damaged|unhappy)"
)
_OBJECT_YOU = re.compile(
    r"\b(to|of|by|for|with|from|told|sent|paid|(?:tell|give|send|ask|offer|pay|let|allow|owe)s?) you\b"
)


class Word(NamedTuple):
    text: str
    tag: str
    spaced: bool = True  # A space stands before it.

    @property
    def lower(self) -> str:
        return self.text.lower()


def tagged(text: str) -> list[Word]:
    tokens = tokenize(text)
    tags = grammar.tag([token.text for token in tokens])
    return [
        Word(token.text, tag, not token.start or text[token.start - 1].isspace())
        for token, tag in zip(tokens, tags, strict=True)
    ]


def join(words: list[Word]) -> str:
    return "".join(" " * word.spaced + word.text for word in words).strip()


def word_before(words: list[Word], index: int) -> Word:
    return words[index - 1] if index > 0 else Word("", "")


def word_after(words: list[Word], index: int) -> Word:
    return words[index + 1] if index + 1 < len(words) else Word("", "")


def index_of(words: list[Word], is_wanted: Callable[[Word], bool], start: int = 0) -> int:
    """The index of the first such word from `start` on, or else the number of words."""
    return next((index for index in range(start, len(words)) if is_wanted(words[index])), len(words))


def as_answered(words: list[Word]) -> list[Word]:
    """The asker's words in the mouth of the one who answers: "if I lose my key" becomes "if you lose your key"."""
    turned, others = list(words), table("as-answered")
    for index, word in enumerate(words):
        # Other words in capitals than "I" belong to names and titles.
        if not (text := others.get(word.text.replace("’", "'").replace("I", "i"))):
            continue
        before, after = word_before(words, index), word_after(words, index)
        if (word.text == "I" and before.tag == "NNP") or (word.text == "us" and before.lower in ("the", "in")):
            continue  # As in "Charles I", and "in the us".
        if text == "were" and ("i" not in (before.lower, after.lower) or word_before(words, index - 1).tag == "NNP"):
            continue
        governs = before.lower in PREPOSITIONS or (before.tag.startswith("VB") and before.lower not in AUXILIARIES)
        is_subject = before.lower in (*CLAUSE_OPENERS, "as") or after.lower in AUXILIARIES
        is_object = not after.text or (governs and not is_subject)
        turned[index] = word._replace(text="us" if text == "we" and is_object else text)
    return turned


@dataclass(frozen=True)
class Parse:
    words: list[Word]
    start: int  # The wh-phrase is `words[start:end]`.
    end: int

    @property
    def wh(self) -> str:
        return self.words[self.start].lower

    @property
    def rest(self) -> list[Word]:
        """What follows the wh-phrase."""
        return self.words[self.end :]

    @property
    def asked(self) -> list[str]:
        """The wh-phrase behind its first word."""
        return [word.lower for word in self.words[self.start + 1 : self.end]]

    @property
    def asked_noun(self) -> str:
        """The kind of thing that is asked for, or "": "city" in "which big city" and "what is the name of the city"."""
        is_copula = self.wh in ("what", "which") and not self.asked and self.rest and self.rest[0].lower in BE
        phrase = self.rest[1:] if is_copula else self.words[self.start + 1 : self.end]
        noun = ""
        for word in phrase:
            is_frame = word.lower in (*KIND_NOUNS, "name", "names", "one", "example")
            if word.tag in ("NN", "NNS") and not is_frame:
                noun = word.lower.removesuffix("'s")
            elif noun and not word.tag.startswith(("NN", "JJ")):
                break
        return noun


@lru_cache(maxsize=4096)
def parse(question: str) -> Parse | None:
    """None for a question without a wh-word, such as one answered by yes or no."""
    question = _PREFACE.sub("", question.strip())
    text = _HEDGE.sub("", _PLEASANTRY.sub("", question)).rstrip("?.! ")
    if text.isupper() or (text.istitle() and len(text.split()) > 3):
        text = " ".join(word.lower() if _is_ordinary(word.lower()) else word.title() for word in text.split())
    text = re.sub(r"(?i)\b(what|who|when|where|why|how)['’]s\b", r"\1 is", text)
    text = re.sub(r"(?i)\b(did|does|do|is|was|were|are|could|would|has|have)n['’]t\b", r"\1 not", text)
    text = re.sub(r"(?i)^(?:name|identify|list|give) ", "What is ", text)
    if not (tokens := tokenize(text)):
        return None
    if _is_ordinary(first := tokens[0].text.lower()) and tokens[0].text != "US":
        text = text.replace(tokens[0].text, first, 1)
    words = [word._replace(tag=_corrected_tag(word.text, word.tag, not question.islower())) for word in tagged(text)]
    wh_indices = [i for i, word in enumerate(words) if word.text in WH_WORDS or (i < 2 and word.lower in WH_WORDS)]
    asking = [index for index in wh_indices if _asks(words, index)]
    if not asking and (words[-1].tag in ("IN", "TO") or words[-1].lower in (*BE, "called", "named")):
        return Parse([*words, Word("what", "WP")], len(words), len(words) + 1)  # As in "The tree is known as?"
    if not wh_indices:
        return None
    start = asking[0] if asking else wh_indices[-1]
    return Parse(words, start, _phrase_end(words, start))


def _is_ordinary(word: str) -> bool:
    return word != "i" and (word in FUNCTION_WORDS or grammar.is_common(word))


def _corrected_tag(word: str, tag: str, has_capitals: bool) -> str:
    if word[0].isupper() and word != "I" and word.lower() not in WH_WORDS:
        return "NNP"
    is_unknown = word.isalpha() and not _is_ordinary(word) and not wordnet().senses(word, "NOUN")
    if tag == "NN" and is_unknown and not has_capitals:
        return "NNP"  # This is a name in lower case, as in "who founded microsoft".
    return "CD" if word[0].isdigit() else tag


def _asks(words: list[Word], index: int) -> bool:
    """Whether this wh-word asks the question, unlike those in "the man who left" or "when he left, ..."."""
    following = word_after(words, index).lower
    if words[index].lower in ("when", "where"):
        return following in (*AUXILIARIES, "in", "")
    after_noun = word_before(words, index).tag.startswith("NN")
    return not (after_noun and words[index].lower in ("who", "which", "whose", "whom"))


def _phrase_end(words: list[Word], start: int) -> int:
    """The index after the last word of the wh-phrase that begins at `start`."""
    wh_word, following = words[start].lower, word_after(words, start).lower
    if wh_word == "how" and following in ("", *AUXILIARIES):
        return start + 1
    first = end = start + 1 + (wh_word == "how")
    if wh_word not in ("what", "which", "whose") and following not in ("many", "much"):
        return end + (word_after(words, end - 1).lower in ("ago", "else"))
    while end < len(words) and _extends_phrase(words, first, end):
        end += 1
    return end


def _extends_phrase(words: list[Word], first: int, index: int) -> bool:
    """Whether the word at `index` still belongs to the wh-phrase, whose noun part begins at `first`."""
    word, previous, following = words[index], words[index - 1], word_after(words, index)
    if word.lower in AUXILIARIES and word.tag != "NNP":
        return False
    if word.lower == "of" or (previous.lower == "of" and word.tag in ("DT", "PRP$")):
        return True
    if following.lower == "of" and word.tag != "VBD" and wordnet().senses(singular(word.lower), "NOUN"):
        return word.lower not in ("consists", "comprises")  # The tagger may take "type" or "part" for a verb.
    if following.lower in AUXILIARIES and grammar.coarse(word.tag) != "ADV":
        return word.lower not in FUNCTION_WORDS and word.text != ","
    has_noun = index > first and previous.tag.startswith("NN")
    if word.tag == "NNS" and (has_noun or index == first) and can_be(word, "VBZ"):
        return not following.tag.startswith(("DT", "NN", "JJ", "PRP", "CD"))  # In "what causes rain", it is the verb.
    is_only_a_noun = not (can_be(word, "VBD") or can_be(word, "VBZ")) and bool(wordnet().senses(word.lower, "NOUN"))
    if is_only_a_noun and word.lower not in FUNCTION_WORDS and previous.tag not in ("NNS", "RB"):
        return True  # In "which ice cream brand", the tagger may see a verb, but none would agree.
    if word.tag.startswith("VB"):
        later_verb = following.tag in ("VBD", "VBZ") and bool(wordnet().senses(word.lower, "NOUN"))
        return later_verb or (not has_noun and word.tag == "VBG")
    if previous.tag == "NNS" and can_be(word, "VB"):  # In "which factors help", it is the verb.
        return False
    return word.tag.startswith(("NN", "JJ", "CD")) or word.lower == "else"


def can_be(word: Word, penn: str) -> bool:
    """Whether a common word has a verb form with this tag."""
    forms = (grammar.forms(lemma, penn) for lemma in grammar.lemmas(word.lower, "VERB"))
    return word.tag != "NNP" and any(word.lower in options for options in forms)


def holds_any(name: str, text: str) -> bool:
    """Whether the text holds any pattern of this table, in which each has a name that says what it finds."""
    return any(re.search(pattern, text) for pattern in table(name).values())


def is_order(phrase: str) -> bool:
    """Whether it opens with a verb and goes on as an order does: "call the branch", but not "call centres are"."""
    first, *rest = phrase.split() or [""]
    if not rest or first.lower() in FUNCTION_WORDS or not can_be(Word(first.lower(), ""), "VB"):
        return False
    tags = grammar.tag(["to", first.lower(), *rest[:2]])
    is_subject = rest[0] == "of" or not {*AUXILIARIES, "cannot", "won't"}.isdisjoint(rest[:3]) or "VBZ" in tags[2:]
    return tags[2] in ("DT", "PRP$") or (tags[1].startswith("VB") and not is_subject)


Pools = Mapping[str, Sequence[str]]


@cache
def built_in() -> Pools:
    """Names, places and things, in a pool for each kind of thing that a question may mention or ask for."""
    return json.loads((files("feint") / "resources/fillers.json").read_text("utf-8"))


@cache
def _kinds() -> dict[str, str]:
    return {word: kind for kind, words in built_in().items() for word in words}


def kind_of(word: str) -> str | None:
    """The built-in list that a word is in: "month", "country", "generic" (as "River" is in a name), ..."""
    return _kinds().get(word)


def ruled_question(sentence: str, heading: str = "", opens_paragraph: bool = True) -> tuple[str, str] | None:
    """A question that stands alone, and the part of the sentence that answers it. `heading` is the line above."""
    # Behind a colon comes a list or code, which holds the answer.
    if not sentence.endswith(".") or "\n" in sentence or len(sentence) > LONGEST_SENTENCE:
        return None
    for question, answer in _candidates(sentence.removesuffix("."), heading):
        named = [word for word in question.split()[1:] if word.lower() not in (*FUNCTION_WORDS, "happens")]
        has_length = len(question.split()) in QUESTION_WORDS and len(answer.split()) in ANSWER_WORDS
        is_specific = len(named) + ("your" in question) >= FEWEST_NAMED
        is_vague = holds_any("vague-questions", _OBJECT_YOU.sub(r"\1 me", question)) or holds_any(
            "vague-answers", answer
        )
        leans = holds_any("pointers", question) or holds_any("pointers", " ".join(answer.split()[:4]))
        # A condition further down a paragraph is mostly a special case of what came before.
        is_special = question.startswith("What happens") and not opens_paragraph
        if has_length and is_specific and not (is_vague or leans or is_special):
            return _as_asked(question), answer
    return None


def _as_asked(question: str) -> str:
    """The page's "you" becomes the asker's "I" or "me"."""
    question = _OBJECT_YOU.sub(r"\1 me", question.replace("’", "'"))
    return re.sub(r"\byou(?: are| were|'re|rself|rs?)?\b", lambda you: table("as-asked")[you[0]], question) + "?"


def _candidates(text: str, heading: str) -> Iterator[tuple[str, str]]:
    for rule in table("question-rules").values():
        if found := re.fullmatch(rule["finds"], text, re.I):
            parts = found.groupdict()
            aim, way, thing, verb = (parts.get(name, "") for name in ("aim", "way", "thing", "verb"))
            is_a_step = " if " not in way and (is_order(way) or way.startswith(("by ", "using ", "with ")))
            if not aim or (is_order(aim) and is_a_step):
                words = {"aim": aim, "thing": thing and _lowered(thing), "verb": grammar.lemma(verb, "VBN")}
                yield rule["question"].format(**words), way or parts["answer"]
    if (found := re.fullmatch(_HEADING, heading, re.I)) and is_order(text) and not re.search(r" by \w+ing ", text):
        verb = found["base"] or grammar.lemma(found["gerund"].lower(), "VBG")
        if is_order(aim := f"{verb.lower()} {found['rest']}"):
            yield f"How do I {aim}", text
    if found := re.fullmatch(_CONDITION, text, re.I):
        lead = found["result"].removesuffix(found["way"])
        if is_order(found["way"]) and re.search(r"\byou", found["case"]) and not re.search("may|ll ", lead):
            if _CALLS_FOR_ACTION.search(found["case"]) and not re.search(r"\bwill\b|won['’]t", found["way"]):
                yield f"What {'can' if 'can' in lead else 'should'} I do if {found['case']}", found["way"]
        elif re.search(r"\bwill\b|['’]ll\b", found["result"]):
            yield f"What happens if {found['case']}", found["result"]


def _lowered(phrase: str) -> str:
    first = phrase.split()[0]
    return phrase[0].lower() + phrase[1:] if first.istitle() and grammar.is_common(first) else mid_sentence(phrase)
