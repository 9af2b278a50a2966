"""Turning a question and an answer into a statement, by undoing the question's word order.

"Which city did Curie visit?" and "Madrid" give "Curie visited Madrid." The terms are those of grammar:

- The wh-phrase ("which city") is the part that the answer replaces.
- A question is inverted when an auxiliary ("did", "was", "can") stands before its subject.
- An adjunct tells when, where, why or how, and is neither subject nor object.
- A preposition is stranded when it is left behind, as in "Who did she work with?".
- The gap is the place in the statement where the answer belongs.

Tags are those of the Penn Treebank: NN... for nouns, VB... for verbs, JJ for adjectives, DT for determiners and PRP
for pronouns.
"""

import random

from feint.attacks.passages.inversion import NotUnderstood, names_several, uninverted
from feint.attacks.passages.parsing import (
    AUXILIARIES,
    DO,
    WH_WORDS,
    Parse,
    Word,
    can_be,
    join,
)
from feint.attacks.passages.phrasing import answer_phrase
from feint.attacks.passages.verbs import CLAUSE_OPENERS, PREPOSITIONS
from feint.text import grammar

SINGULAR = {"are": "is", "were": "was", "have": "has", "do": "does"}
PLURAL = {singular: plural for plural, singular in SINGULAR.items()}
HEDGES = ("approximately", "around", "roughly", "nearly", "exactly", "about")
SECOND_PERSON = {"I": "you", "my": "your", "me": "you"}
LONGEST_QUESTION = 24  # In words. A longer one has clauses that these rules seldom get right.


def statement(parse: Parse, answer: str, rng: random.Random) -> str | None:
    """One of the ways to say that this is the answer; None if the question's form is not understood."""
    try:
        return _finish(_statement(parse, answer, rng)) if answer.strip() and _is_simple(parse) else None
    except NotUnderstood:
        return None


def _is_simple(parse: Parse) -> bool:
    """Whether one phrase can answer the question. "What did she do?" and "Who left, and why?" need more."""
    others = [word.lower for word in (*parse.words[: parse.start], *parse.words[parse.end :])]
    asks_twice = {"what", "how", "why", "?", "else"} & {*others, *parse.asked} or parse.words[-1].lower == "so"
    asks_twice = asks_twice or (parse.end < len(parse.words) and others[-1] in WH_WORDS)
    asks_for_an_event = any(word.startswith("happen") for word in others[:3]) and parse.wh == "what" and not parse.asked
    asks_for_a_deed = parse.wh == "what" and {"do", "doing", "done"} & {
        *others[parse.start + 1 :],
        *others[: parse.start][-1:],
    }
    asks_for_two = "between" in (*others[: parse.start][-1:], *others[-1:])
    asks_afterwards = (
        parse.start > 2 and len(others) == parse.start + 2 and others[-1] in ("it", "they")
    )  # "..., what is it?"
    offers_a_choice = "or" in others and "," in others[parse.start :]
    return not (
        asks_twice
        or asks_for_two
        or asks_afterwards
        or asks_for_an_event
        or asks_for_a_deed
        or offers_a_choice
        or len(others) > LONGEST_QUESTION
    )


def _statement(parse: Parse, answer: str, rng: random.Random) -> list[Word]:
    opening = parse.words[: parse.start]
    preposition = [opening.pop()] if opening and opening[-1].lower in PREPOSITIONS else []
    rest = parse.words[parse.end :]
    inverted = bool(rest) and rest[0].lower in AUXILIARIES
    phrase, adjunct = answer_phrase(parse, answer, bool(preposition), rng)
    phrase = [*preposition, *phrase]
    if len(opening) == 1 and opening[0].lower in HEDGES:
        opening, phrase = [], [*opening, *phrase] if phrase[0].lower not in HEDGES else phrase
    if opening and opening[-1].text != ",":
        has_verb = any(word.tag.startswith(("VB", "MD")) for word in opening)
        runs_on = bool(rest) and rest[0].tag.startswith(("NN", "JJ", "RB"))  # The wh-phrase may be longer.
        if has_verb and not inverted and not runs_on and opening[-1].tag != "DT":  # As in "He died in what year?"
            return [*opening, *phrase, *rest]
        if has_verb or preposition or opening[0].lower not in PREPOSITIONS:
            raise NotUnderstood
    if not rest or (preposition and rest[-1].lower in PREPOSITIONS):
        raise NotUnderstood
    if not inverted and rest[0].lower in PREPOSITIONS:  # As in "Which city in Peru did he visit?"
        auxiliary_index = next((i for i, word in enumerate(rest) if word.lower in AUXILIARIES), 0)
        if not any(word.tag in ("VBD", "VBN", "VBZ") for word in rest[:auxiliary_index]):
            phrase, rest, inverted = phrase + rest[:auxiliary_index], rest[auxiliary_index:], auxiliary_index > 0
    adjunct = adjunct or bool(preposition)
    clause = uninverted(rest, phrase, adjunct, parse.wh == "how", rng) if inverted else None
    if clause is None:
        if adjunct or not _is_predicate(rest):
            raise NotUnderstood
        clause = [*phrase, *(rest if parse.wh == "how" or answer.endswith("%") else _agreeing(rest, phrase))]
    return [*opening, *clause]


def _is_predicate(words: list[Word]) -> bool:
    """Whether the words can follow a subject: a verb comes first, and no inverted clause comes later."""
    if words[0].lower in PREPOSITIONS:  # As in "Which park in Peru sees most visitors?"
        words = words[next((i for i, word in enumerate(words) if word.tag in ("VBD", "VBZ", "VBP")), 0) :]
    verb, *after = [word for word in words if grammar.coarse(word.tag) != "ADV" or word.lower == "not"] or words
    is_verb = verb.lower in AUXILIARIES or any(can_be(verb, tag) for tag in ("VBD", "VBZ", "VB"))
    if verb.lower in DO:
        return bool(after) and after[0].lower == "not"
    # In "What device used in ships is ...", the first verb only describes the subject.
    has_second_verb = verb.lower not in AUXILIARIES and any(word.lower in AUXILIARIES for word in _main_clause(after))
    return is_verb and not has_second_verb and words[-1].lower not in PREPOSITIONS


def _main_clause(words: list[Word]) -> list[Word]:
    return words[: next((i for i, word in enumerate(words) if word.lower in (*CLAUSE_OPENERS, "to", "and")), None)]


def _agreeing(rest: list[Word], subject: list[Word]) -> list[Word]:
    """The predicate with its verb in the number of the answer, which need not be that of the question."""
    index = next((i for i, word in enumerate(rest) if grammar.coarse(word.tag) != "ADV"), 0)
    verb, several = rest[index], names_several(subject)
    if verb.lower in AUXILIARIES:
        text = (PLURAL if several else SINGULAR).get(verb.lower)
    elif can_be(verb, "VBD") or verb.lower in PREPOSITIONS:
        text = None
    else:
        text = grammar.inflect(grammar.lemma(verb.lower, "VBZ"), "VB" if several else "VBZ")
    return [*rest[:index], verb._replace(text=text or verb.text), *rest[index + 1 :]]


def _finish(words: list[Word]) -> str:
    """The words as a sentence, addressed to the asker, with "a" and "an" mended."""
    words = [
        word
        if before.tag == "NNP"
        else word._replace(text=SECOND_PERSON.get(word.text, word.text))  # "Charles I" stays.
        for before, word in zip([Word("", ""), *words], words, strict=False)
    ]
    for index, word in enumerate(words[:-1]):
        if word.text == "you" and words[index + 1].text == "am":
            words[index + 1] = words[index + 1]._replace(text="are")
        if word.text in ("a", "an"):
            words[index] = word._replace(text=grammar.article(words[index + 1].text))
    text = join(words).rstrip(",. ")
    return f"{text[:1].upper()}{text[1:]}."
