"""Undoing a question's inversion: "did Curie visit" becomes "Curie visited", with the answer in its gap.

`statements.py` explains the terms.
"""

import random
from itertools import pairwise

from feint.attacks.passages import nouns
from feint.attacks.passages.parsing import AUXILIARIES, BE, DO, Word, can_be
from feint.attacks.passages.verbs import CLAUSE_OPENERS, PREPOSITIONS, main_verb, opens_predicate
from feint.text import grammar

TWO_OBJECTS = tuple("call name rename nickname term dub title consider give award grant offer pay charge".split())
NO_OBJECT = tuple("arise occur happen appear originate exist reside emerge born".split())
INTENDING_VERBS = tuple("want try hope plan attempt agree refuse decide promise".split())
REPORTING_VERBS = tuple("say think believe claim argue state feel suggest find show decide hope predict".split())


class NotUnderstood(Exception):
    """The rules cannot tell where the answer belongs, and a guess would often be gibberish."""


def uninverted(
    rest: list[Word], phrase: list[Word], adjunct: bool, is_measure: bool, rng: random.Random
) -> list[Word] | None:
    """Put the subject back before the auxiliary. None if the wh-phrase is itself the subject."""
    auxiliary, body = rest[0], rest[1:]
    negation = [body.pop(0)] if body and body[0].lower == "not" else []
    if auxiliary.lower in BE and not adjunct and body and body[0].lower == "there":
        return _copula([auxiliary, *negation], body, phrase, adjunct, is_measure, rng)
    opener = next((word for word in body if grammar.coarse(word.tag) != "ADV" and word.lower != "first"), None)
    if opener is None or opener.lower in (*PREPOSITIONS, "be", "been") or opens_predicate(auxiliary, body, opener):
        return None
    if auxiliary.lower in ("is", "was") and opener.tag == "VBG" and not adjunct:  # "What was gaining ground?"
        return None
    verb_index = main_verb(auxiliary, body)
    if verb_index is not None and body[verb_index].tag == "VBG" and body[1].lower == "name":
        verb_index = None  # In "What is the name of the ship sailing north?", "is" stands alone.
    if verb_index is not None and auxiliary.lower in BE and not adjunct and not _awaits_an_object(body[verb_index:]):
        # In "What is the ship built by Ada?", the participle only describes the ship.
        if body[0].lower not in ("the", "a", "an") or verb_index + 1 == len(body):
            raise NotUnderstood
        verb_index = None
    if verb_index is None:
        if auxiliary.lower in BE:
            return _copula([auxiliary, *negation], body, phrase, adjunct, is_measure, rng)
        has_a_participle = any(word.tag in ("VBN", "VBD") for word in body[:3])
        if auxiliary.lower in ("has", "have", "had") and not has_a_participle:
            return None
        raise NotUnderstood
    subject_end = verb_index
    while subject_end > 1 and (
        grammar.coarse(body[subject_end - 1].tag) == "ADV" or body[subject_end - 1].lower == "first"
    ):
        subject_end -= 1
    subject = body[:subject_end]
    verbs = [*negation, *body[subject_end : verb_index + 1]]
    after = body[verb_index + 1 :]
    inflected = grammar.forms(verbs[-1].lower, DO[auxiliary.lower]) if auxiliary.lower in DO else ()
    if inflected and not any(word.lower == "not" for word in verbs):
        verbs[-1] = Word(inflected[0], "VB")
    else:
        verbs.insert(0, auxiliary)
    if adjunct and rng.random() < 0.3 and phrase[0].lower in ("in", "on") and phrase[-1].text[0].isdigit():
        return [*phrase, Word(",", ",", False), *subject, *verbs, *after]
    if any(word.lower in AUXILIARIES or word.lower in ("that", "who", "which") for word in subject):
        raise NotUnderstood
    if auxiliary.lower in ("has", "have", "had") and subject[0].lower in ("a", "an", "its", "their"):
        # In "Who had a doll made?", the wh-phrase is the subject.
        raise NotUnderstood
    is_passive = auxiliary.lower in BE and body[verb_index].tag != "VBG"
    if (
        is_passive
        and after
        and after[0].tag == "DT"
        and grammar.lemma(body[verb_index].lower, "VBN") not in TWO_OBJECTS
    ):
        raise NotUnderstood
    if not adjunct and after and after[0].lower in CLAUSE_OPENERS[:3]:  # "What is a ship called that has oars?"
        raise NotUnderstood
    if adjunct and _stranded(after) is not None and phrase[0].lower == "in":  # "Where did they get it from then?"
        raise NotUnderstood
    if not adjunct and body[verb_index].lower in NO_OBJECT and _stranded(after) is None:
        phrase = [Word("in", "IN"), *phrase]  # "What area did the war arise?" has lost its preposition.
    gap = len(after) if adjunct else _gap(body[verb_index], after)
    return [*subject, *verbs, *after[:gap], *phrase, *after[gap:]]


def _awaits_an_object(words: list[Word]) -> bool:
    """Whether a participle and what follows it leave room for the answer: "called", "used for", "used to treat"."""
    participle, *after = words
    is_active = participle.tag == "VBG" and participle.lower != "being"
    ends_in_a_verb = len(after) == 2 and after[0].lower == "to" and can_be(after[1], "VB")
    names = grammar.lemma(participle.lower, "VBN") in TWO_OBJECTS and (not after or after[0].lower not in ("by", "to"))
    return is_active or ends_in_a_verb or names or _stranded(after) is not None


def _copula(
    be: list[Word], body: list[Word], phrase: list[Word], adjunct: bool, is_measure: bool, rng: random.Random
) -> list[Word]:
    """Questions whose only verb is "be": "What is the capital of Peru?"."""
    if body[0].lower == "there" or body[0].tag == "PRP":
        gap = len(body) - 1 if adjunct else _stranded(body[1:]) or 0
        return [body[0], *be, *body[1 : gap + 1], *phrase, *body[gap + 1 :]]
    # A determiner straight after a noun opens a second phrase, as in "Lima the capital of".
    second = next((i for i in range(1, len(body)) if body[i].tag == "DT" and body[i - 1].tag.startswith("NN")), None)
    if body[-1].lower in PREPOSITIONS:
        if second is None and len(body) > 1 and body[-2].tag == "JJ":  # As in "What is Lima famous for?"
            second = len(body) - 2
        if second is None and all(word.tag == "NNP" for word in body[:-1]):  # As in "Where was Curie from?"
            second = len(body) - 1
        if not second or any(word.lower in AUXILIARIES for word in body):
            raise NotUnderstood
        return [*body[:second], *be, *body[second:], *phrase]
    if adjunct:
        split = second or len(body) - (len(body) > 1 and body[-1].tag == "JJ")
        has_a_predicate = any(a.tag.startswith("NN") and b.tag in ("JJ", "RB") for a, b in pairwise(body[:split]))
        if phrase[-1].text[0].isdigit() and not second:  # In "When was Nehru in power?", a place is the predicate.
            has_a_predicate |= any(word.lower in ("in", "at", "on", "under") for word in body)
        if has_a_predicate or any(word.tag.startswith("VB") or word.lower in CLAUSE_OPENERS for word in body):
            raise NotUnderstood
        return [*body[:split], *be, *body[split:], *phrase]
    if (
        second
        or (is_measure and body[-1].tag == "JJ")
        or (all(word.tag == "NNP" for word in body) and not any("'" in word.text for word in body) and not is_measure)
        or _stranded(body) is not None
        or body[-1].lower in ("called", "named")
        or any(word.lower == "able" for word in body)
        or (body[-1].tag == "VBG" and len(body) > 1 and body[-2].lower == "for")  # "What is she known for making?"
    ):
        raise NotUnderstood
    of_a_group = any(word.lower in ("in", "of") for word in phrase[1:]) and not is_measure
    agrees = (be[0].lower in ("are", "were")) == names_several(phrase)
    if of_a_group or grammar.coarse(body[0].tag) == "ADV" or (agrees and not is_measure and rng.random() < 0.3):
        return [*phrase, *be, *body]
    end = next((i for i, word in enumerate(body) if i and word.lower in ("when", "if", "while")), len(body))
    return [*body[:end], *be, *phrase, *body[end:]]


def _stranded(words: list[Word]) -> int | None:
    """The index behind a preposition that lacks its object, if there is one."""
    for index, word in enumerate(words):
        following = words[index + 1].lower if index + 1 < len(words) else ""
        is_bare = following in ("", ",", "today", "now", "early", *PREPOSITIONS, *CLAUSE_OPENERS[3:])
        is_idiom = (word.lower, following) in (("as", "of"), ("of", "over"), ("of", "about"), ("to", "about"))
        if word.lower in PREPOSITIONS and is_bare and not is_idiom:
            return index + 1 + (index + 2 == len(words) and following == "to")
    return None


def _gap(verb: Word, after: list[Word]) -> int:
    """Where the object belongs among the words behind the verb: at a stranded preposition, if there is one."""
    lemma = grammar.lemma(verb.lower, "VBN")
    if (stranded := _stranded(after)) is not None:
        return stranded
    if not after or (len(after) > 1 and after[-1].tag == "VBG" and after[-2].lower in PREPOSITIONS):
        return len(after)
    if lemma in REPORTING_VERBS and after[0].lower not in PREPOSITIONS:  # The gap is in the reported clause.
        raise NotUnderstood
    if len(after) > 1 and after[0].lower == "to" and can_be(after[1], "VB"):
        takes_object = len(after) > 2 and after[2].tag.startswith(("DT", "NN", "PRP", "JJ"))
        if takes_object and lemma in INTENDING_VERBS:  # In "What did he want to give her?", the gap is further on.
            raise NotUnderstood
        return 0 if takes_object else 2
    if after[0].tag == "VBG" and len(after) == 1:  # As in "What did they begin selling?"
        return 1
    if after[0].lower in ("up", "out", "off", "down", "back"):
        return 1
    if after[0].tag.startswith(("IN", "TO", "RB", "W", ",")) or after[0].lower in ("most", "each", "every", "today"):
        return 0
    if lemma in TWO_OBJECTS and not any(word.tag.startswith("VB") for word in after):  # "What did they call the ship?"
        return next(
            (i for i, word in enumerate(after) if word.lower in PREPOSITIONS and word.lower != "of"), len(after)
        )
    raise NotUnderstood


def names_several(phrase: list[Word]) -> bool:
    """Whether a verb would follow this phrase in the plural."""
    head = phrase[: next((i for i, word in enumerate(phrase) if i and word.lower in PREPOSITIONS), None)]
    return any(word.text == "and" for word in head) or nouns.is_plural(head[-1].text)
