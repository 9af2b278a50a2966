"""Turning a question and an answer into a statement, by undoing the question's word order.

"Which city did Curie visit?" and "Madrid" give "Curie visited Madrid." A closed question and a yes or no give a full
clause too, and a statement can be turned into its opposite. The terms are those of grammar:

- The wh-phrase ("which city") is the part that the answer replaces.
- A question is inverted when an auxiliary ("did", "was", "can") stands before its subject.
- An adjunct tells when, where, why or how, and is neither subject nor object.
- A preposition is stranded when it is left behind, as in "Who did she work with?".
- The gap is the place in the statement where the answer belongs.

Tags are those of the Penn Treebank: NN... for nouns, VB... for verbs, JJ for adjectives, DT for determiners and PRP
for pronouns.
"""

import random
import re
from itertools import pairwise

from feint.languages.en import grammar
from feint.languages.en.questions import (
    AUXILIARIES,
    BE,
    CLAUSE_OPENERS,
    DO,
    KIND_NOUNS,
    PREPOSITIONS,
    WH_WORDS,
    Parse,
    Word,
    as_answered,
    can_be,
    holds_any,
    index_of,
    is_order,
    join,
    tagged,
    word_after,
)
from feint.languages.en.wordnet import is_a, is_plural, wordnet
from feint.languages.language import listed, table
from feint.text.words import FUNCTION_WORDS, match_case, tokenize

HAVE = ("has", "have", "had")
SINGULAR = {"are": "is", "were": "was", "have": "has", "do": "does"}
PLURAL = {one: several for several, one in SINGULAR.items()}
LONGEST_QUESTION = 24  # In words. A longer one has clauses that these rules seldom get right.

_AUXILIARY = "|".join(AUXILIARIES)
_CLOSED = re.compile(
    rf"(?i)(?:^|[,.;] *(?:so |and |but )?| (?=\w+ (?:I|we) ))({_AUXILIARY})(?:n['’]t)? +(.+?)"
    rf"(?=[?]|\.(?: |$)|,? (?:and|or) (?:{_AUXILIARY}|if) |$)"
)
_PRONOUNS = ("i", "we", "you", "he", "she", "it", "they", "there", "one", "anyone", "someone")
_CONDITION = re.compile(
    r"(?i)(?:if|when|unless|once|while|although|because|after|before|to|in|for|as|where|according|based)\b"
    r"[^,]*(?:, |,?$)"
    r"|[^:.]{1,60}: "
)
_NEGATED = re.compile(r"(?i)\b(?:(can)not|(\w+)n['’]t|(?:not(?! only| limited)|never) )")
_OBLIGED = re.compile(r"(?i)(?:\b(?:must|(?:will )?(?:need|have) to)|['’]ll (?:need|have) to)\b")


class NotUnderstood(Exception):
    """The rules cannot tell where the answer belongs, and a guess would often be gibberish."""


def statement(parse: Parse, answer: str, rng: random.Random) -> str | None:
    """One of the ways to say that this is the answer; None if the question's form is not understood."""
    if not answer.strip() or not _is_simple(parse):
        return None
    try:
        words = _statement(Parse(as_answered(parse.words), parse.start, parse.end), answer, rng)
    except NotUnderstood:
        return None
    for index, word in enumerate(words[:-1]):
        if word.text in ("a", "an"):
            words[index] = word._replace(text=grammar.article(words[index + 1].text))
    text = join(words).rstrip(",. ")
    return f"{text[:1].upper()}{text[1:]}."


def _is_simple(parse: Parse) -> bool:
    """Whether one phrase can answer the question. "What did she do?" and "Who left, and why?" need more."""
    before, rest = ([word.lower for word in words] for words in (parse.words[: parse.start], parse.rest))
    marked = " ".join([*before, "[", parse.wh, *parse.asked, "]", *rest])
    return len(before + rest) <= LONGEST_QUESTION and not holds_any("unstatable-questions", marked)


def _statement(parse: Parse, answer: str, rng: random.Random) -> list[Word]:
    opening, rest = parse.words[: parse.start], parse.rest
    preposition = [opening.pop()] if opening and opening[-1].lower in PREPOSITIONS else []
    inverted = bool(rest) and rest[0].lower in AUXILIARIES
    text, adjunct = _answer_phrase(parse, answer, bool(preposition), rng)
    phrase = [*preposition, *(Word(word, "") for word in text.split())]
    if opening and opening[-1].text != ",":
        has_verb = any(word.tag.startswith(("VB", "MD")) for word in opening)
        runs_on = bool(rest) and rest[0].tag.startswith(("NN", "JJ", "RB"))  # The wh-phrase may be longer.
        if has_verb and not inverted and not runs_on and opening[-1].tag != "DT":  # As in "He died in what year?"
            return [*opening, *phrase, *rest]
        if has_verb or preposition or opening[0].lower not in PREPOSITIONS:
            raise NotUnderstood
    if not rest or (preposition and rest[-1].lower in PREPOSITIONS):
        raise NotUnderstood
    if rest[0].lower in PREPOSITIONS:  # The wh-phrase runs on to the verb, as in "Which city in Peru did he visit?"
        verb = index_of(rest, lambda word: word.lower in AUXILIARIES or word.tag in ("VBD", "VBZ", "VBP"))
        if verb == len(rest) or any(word.tag == "VBN" for word in rest[:verb]):
            raise NotUnderstood
        phrase, rest = phrase + rest[:verb], rest[verb:]
    adjunct = adjunct or bool(preposition)
    if rest[0].lower in AUXILIARIES and (clause := _uninverted(rest, phrase, adjunct, parse.wh == "how", rng)):
        return [*opening, *clause]
    if adjunct or not _is_predicate(rest):
        raise NotUnderstood
    return [*opening, *phrase, *(rest if parse.wh == "how" or answer.endswith("%") else _agreeing(rest, phrase))]


def _answer_phrase(parse: Parse, answer: str, has_preposition: bool, rng: random.Random) -> tuple[str, bool]:
    """The answer as it stands in a sentence, and whether it is an adjunct rather than a subject or object."""
    wh, asked, last = parse.wh, parse.asked, parse.words[-1].lower
    asked_words = parse.words[parse.start + 1 : parse.end]
    nouns, unit = join(asked_words), join(asked_words[1:])  # The unit is "ships" in "how many ships".
    opening = answer.split()[0].lower()
    is_bare = not (has_preposition or last in PREPOSITIONS or opening in (*PREPOSITIONS, "because", "near", "around"))
    following = word_after(parse.words, parse.end - 1).lower
    asks_a_time = wh != "how" and following in AUXILIARIES and asked and asked[-1] in listed("time-nouns")
    if wh in ("why", "where", "when") or asks_a_time:
        on_a_day = wh != "where" and re.search(r"[A-Z]\w+ \d\d?\b|\b\d\d? [A-Z]|day\b", answer)
        usual = "at" if ":" in answer else "on" if on_a_day else "in"
        preposition = {"why": "because of", "where": table("where-to").get(last, usual)}.get(wh, usual)
        return f"{preposition} {answer}" if is_bare else answer, last not in PREPOSITIONS
    if wh == "how" and asked[:1] in (["many"], ["much"]):
        lacks_a_unit = len(answer.split()) == 1 or answer.endswith("illion") or "of" in asked
        if asked[0] == "much" and re.fullmatch(r"[\d.,]+%?", answer) and not re.match(r"$|(?:of|more|less)\b", unit):
            raise NotUnderstood  # "47 water" needs a unit.
        return f"{answer} {unit}" if lacks_a_unit else answer, unit == "times"
    if wh == "how" and asked[-1:] == ["ago"]:
        return f"{answer.removesuffix(' ago')} ago", True
    if wh == "how":
        lasts = asked == ["long"] and not {"last", "take", "took", *BE} & {word.lower for word in parse.words}
        needs_for = lasts and is_bare and following not in PREPOSITIONS
        return f"for {answer}" if needs_for else answer, not asked or lasts or asked == ["often"]
    if wh == "whose":
        return f"{answer}' {nouns}" if is_plural(answer.split()[-1]) else f"{answer}'s {nouns}", False
    if asked and asked[0] in table("asking-nouns")["share"] and answer[0].isdigit():
        return f"{answer} {unit}", False
    named = answer[0].isupper() and asked and not {"of", "other", *KIND_NOUNS} & set(asked)
    if named and asked_words[-1].tag == "NN" and " and " not in answer and rng.random() < 0.6:
        if asked[-1] in listed("place-nouns"):
            return f"the {nouns} of {answer}", False
        if asked[-1] in listed("titled-nouns") or is_a(asked[-1], ("person",)):
            return f"the {nouns} {answer}", False  # As in "the composer Clara Brandt".
    return answer, False


def _is_predicate(words: list[Word]) -> bool:
    """Whether the words can follow a subject: a verb comes first, and no inverted clause comes later."""
    verb, *after = [word for word in words if not _is_adverb(word)] or words
    is_verb = verb.lower in AUXILIARIES or any(can_be(verb, tag) for tag in ("VBD", "VBZ", "VB"))
    if verb.lower in DO:
        return word_after(words, 0).lower == "not"
    # In "What device used in ships is ...", the first verb only describes the subject.
    clause = after[: index_of(after, lambda word: word.lower in (*CLAUSE_OPENERS, "to", "and"))]
    has_second_verb = verb.lower not in AUXILIARIES and any(word.lower in AUXILIARIES for word in clause)
    return is_verb and not has_second_verb and words[-1].lower not in PREPOSITIONS


def _agreeing(rest: list[Word], subject: list[Word]) -> list[Word]:
    """The predicate with its verb in the number of the answer, which need not be that of the question."""
    index = next((i for i, word in enumerate(rest) if not _is_adverb(word)), 0)
    verb, several = rest[index], _names_several(subject)
    text = (PLURAL if several else SINGULAR).get(verb.lower)
    if verb.lower not in AUXILIARIES and not can_be(verb, "VBD"):
        text = grammar.inflect(grammar.lemma(verb.lower, "VBZ"), "VB" if several else "VBZ")
    return [*rest[:index], verb._replace(text=text or verb.text), *rest[index + 1 :]]


def _names_several(phrase: list[Word]) -> bool:
    """Whether a verb would follow this phrase in the plural."""
    head = phrase[: index_of(phrase, lambda word: word.lower in PREPOSITIONS, 1)]
    return any(word.text == "and" for word in head) or is_plural(head[-1].text)


def _is_adverb(word: Word) -> bool:
    return grammar.coarse(word.tag) == "ADV" or word.lower == "first"


def _uninverted(
    rest: list[Word], phrase: list[Word], adjunct: bool, is_measure: bool, rng: random.Random
) -> list[Word] | None:
    """Put the subject back before the auxiliary. None if the wh-phrase is itself the subject."""
    split = 1 + (word_after(rest, 0).lower == "not")
    auxiliary, helpers, body = rest[0], rest[:split], rest[split:]
    is_be = auxiliary.lower in BE
    if is_be and not adjunct and body and body[0].lower == "there":
        return _copula(helpers, body, phrase, adjunct, is_measure, rng)
    if _opens_a_predicate(auxiliary, body[index_of(body, lambda word: not _is_adverb(word)) :]):
        return None
    index = main_verb(auxiliary, body)
    if index and is_be and not adjunct and not _awaits_an_object(body[index:]):
        # In "What is the ship built by Ada?", the participle only describes the ship.
        if body[0].lower not in ("the", "a", "an") or index + 1 == len(body):
            raise NotUnderstood
        index = None
    if is_be and (index is None or (body[1].lower == "name" and body[index].tag == "VBG")):
        return _copula(helpers, body, phrase, adjunct, is_measure, rng)
    if index is None:
        if auxiliary.lower in HAVE and not any(word.tag in ("VBN", "VBD") for word in body[:3]):
            return None
        raise NotUnderstood
    subject, verb, after = body[:index], body[index], body[index + 1 :]
    adverbs: list[Word] = []
    while len(subject) > 1 and _is_adverb(subject[-1]):
        adverbs.insert(0, subject.pop())
    verbs = [*helpers, *adverbs, verb]
    is_negated = any(word.lower == "not" for word in verbs)
    if auxiliary.lower in DO and not is_negated and (forms := grammar.forms(verb.lower, DO[auxiliary.lower])):
        verbs = [*adverbs, Word(forms[0], "VB")]
    takes_two = grammar.lemma(verb.lower, "VBN") in listed("two-object-verbs")
    doubts = (
        any(word.lower in (*AUXILIARIES, "that", "who", "which") for word in subject),  # The subject holds a clause.
        auxiliary.lower in HAVE and subject[0].lower in ("a", "an", "its", "their"),  # "Who had a doll made?"
        is_be and verb.tag != "VBG" and word_after(body, index).tag == "DT" and not takes_two,
        not adjunct and word_after(body, index).lower in CLAUSE_OPENERS[:3],  # "What is a ship called that has oars?"
        adjunct and phrase[0].lower == "in" and _stranded(after),  # "Where did they get it from then?"
    )
    if any(doubts):
        raise NotUnderstood
    if adjunct and rng.random() < 0.3 and phrase[0].lower in ("in", "on") and phrase[-1].text[0].isdigit():
        return [*phrase, Word(",", ",", False), *subject, *verbs, *after]
    gap = len(after) if adjunct else _stranded(after) or _gap(verb, after)
    return [*subject, *verbs, *after[:gap], *phrase, *after[gap:]]


def _opens_a_predicate(auxiliary: Word, words: list[Word]) -> bool:
    """Whether the words behind the auxiliary open with no subject, as in "Who was elected?"."""
    if not words or words[0].lower in (*PREPOSITIONS, "be", "been"):
        return True
    if auxiliary.lower not in (*BE, *HAVE):
        return auxiliary.lower not in DO and words[0].tag.startswith("VB")
    describes = (can_be(words[0], "VBN") and words[0].tag != "NN") or words[0].tag in ("VBG", "JJ")
    return describes and word_after(words, 0).tag not in ("NN", "NNS")


def main_verb(auxiliary: Word, body: list[Word]) -> int | None:
    """The index of the verb that goes with the auxiliary: the first participle, or the likeliest base form."""
    needs_a_participle = auxiliary.lower in (*BE, *HAVE)
    ends = ("according", "including", "following", "regarding", *CLAUSE_OPENERS[:5] * needs_a_participle)
    best, best_score = None, 0.0
    for index in range(1, index_of(body, lambda word: word.lower in ends, 1)):
        previous, word, following = body[index - 1], body[index], word_after(body, index)
        if previous.lower in (*PREPOSITIONS, "a", "an", "the") or previous.lower.endswith(("'s", "’s")):
            continue
        if needs_a_participle:
            is_tagged = word.tag in ("VBN", "VBD") or (word.tag == "VBG" and previous.tag.startswith(("NN", "PRP")))
            is_likely = word.lower.endswith("ed") or (not following.text and previous.tag == "NNP")  # "was Tom shot"
            if (is_tagged or (is_likely and can_be(word, "VBN"))) and following.tag not in ("NN", "NNS"):
                return index
        elif previous.tag != "PRP$" and _may_be_a_verb(word):
            score = _verb_share(word.lower) + 0.5 + 0.3 * word.tag.startswith("VB") - 0.4 * (previous.tag == "JJ")
            if score > best_score + (0.3 if best else 0):
                best, best_score = index, score
    return best


def _may_be_a_verb(word: Word) -> bool:
    return can_be(word, "VB") and (word.lower not in FUNCTION_WORDS or word.lower in ("do", "have", "be"))


def _verb_share(word: str) -> float:
    """How often the word is a verb, of all its uses in WordNet's tagged corpus."""
    verb, *others = (sum(sense.uses for sense in wordnet().senses(word, pos)) for pos in ("VERB", "NOUN", "ADJ"))
    return (verb + 1) / (verb + sum(others) + 2)


def _awaits_an_object(words: list[Word]) -> bool:
    """Whether a participle and what follows it leave room for the answer: "called", "used for", "used to treat"."""
    participle, following = words[0], word_after(words, 0).lower
    ends_in_a_verb = len(words) == 3 and following == "to" and can_be(words[2], "VB")
    names = grammar.lemma(participle.lower, "VBN") in listed("two-object-verbs") and following not in ("by", "to")
    return participle.tag == "VBG" or ends_in_a_verb or names or _stranded(words[1:]) > 0


def _copula(
    be: list[Word], body: list[Word], phrase: list[Word], adjunct: bool, is_measure: bool, rng: random.Random
) -> list[Word]:
    """Questions whose only verb is "be": "What is the capital of Peru?"."""
    if body[0].lower == "there" or body[0].tag == "PRP":
        gap = len(body) if adjunct else _stranded(body) or 1
        return [body[0], *be, *body[1:gap], *phrase, *body[gap:]]
    # A determiner straight after a noun opens a second phrase, as in "Lima the capital of".
    second = next((i for i in range(1, len(body)) if body[i].tag == "DT" and body[i - 1].tag.startswith("NN")), 0)
    is_stranded = body[-1].lower in PREPOSITIONS
    if adjunct or is_stranded:
        end = len(body) - is_stranded
        # An adjective at the end is no part of the subject, as in "What is Lima famous for?".
        subject = body[: second or end - (end > 1 and body[end - 1].tag == "JJ")]
        doubts = (
            any(word.tag.startswith("VB") or word.lower in CLAUSE_OPENERS for word in body),
            any(one.tag.startswith("NN") and two.tag in ("JJ", "RB") for one, two in pairwise(subject)),
            is_stranded and len(subject) == end and any(word.tag != "NNP" for word in subject),
            # In "When was Nehru in power?", a place is the predicate.
            phrase[-1].text[0].isdigit() and any(word.lower in ("in", "at", "on", "under") for word in subject),
        )
        if any(doubts):
            raise NotUnderstood
        return [*subject, *be, *body[len(subject) :], *phrase]
    is_a_name = all(word.tag == "NNP" and "'" not in word.text for word in body)  # "Who is Ada?" asks for no name.
    if (
        second
        or _stranded(body)
        or body[-1].lower in ("called", "named")
        or (body[-1].tag == "JJ" if is_measure else is_a_name)
    ):
        raise NotUnderstood
    of_a_group = any(word.lower in ("in", "of") for word in phrase[1:])
    agrees = (be[0].lower in ("are", "were")) == _names_several(phrase)
    if grammar.coarse(body[0].tag) == "ADV" or (not is_measure and (of_a_group or (agrees and rng.random() < 0.3))):
        return [*phrase, *be, *body]
    end = index_of(body, lambda word: word.lower in ("when", "if", "while"), 1)
    return [*body[:end], *be, *phrase, *body[end:]]


def _stranded(words: list[Word]) -> int:
    """The index behind a preposition that lacks its object, or 0 if there is none."""
    for index, word in enumerate(words):
        following = word_after(words, index).lower
        is_bare = following in ("", ",", "today", "now", "early", *PREPOSITIONS, *CLAUSE_OPENERS[3:])
        is_idiom = (word.lower, following) in (("as", "of"), ("of", "over"), ("of", "about"), ("to", "about"))
        if word.lower in PREPOSITIONS and is_bare and not is_idiom:
            return index + 1 + (index + 2 == len(words) and following == "to")
    return 0


def _gap(verb: Word, after: list[Word]) -> int:
    """Where the object belongs among the words behind the verb, if no preposition is stranded."""
    lemma, first, second = grammar.lemma(verb.lower, "VBN"), word_after(after, -1), word_after(after, 0)
    if not after or (after[-1].tag == "VBG" and (len(after) == 1 or after[-2].lower in PREPOSITIONS)):
        return len(after)  # As in "What did they begin selling?"
    if first.lower == "to" and can_be(second, "VB"):
        takes_object = word_after(after, 1).tag.startswith(("DT", "NN", "PRP", "JJ"))
        if takes_object and lemma in listed("intending-verbs"):
            raise NotUnderstood  # In "What did he want to give her?", the gap is further on.
        return 0 if takes_object else 2
    if first.lower in ("up", "out", "off", "down", "back"):
        return 1
    if first.tag.startswith(("IN", "TO", "RB", "W", ",")) or first.lower in ("most", "each", "every", "today"):
        return 0
    if lemma in listed("two-object-verbs") and not any(word.tag.startswith("VB") for word in after):
        return index_of(after, lambda word: word.lower in PREPOSITIONS and word.lower != "of")  # "call the ship"
    raise NotUnderstood


def yes_or_no(reply: str) -> str | None:
    """The word with which a reply opens, if that is a yes or a no. "No fee is due" opens with neither."""
    found = re.match(r"(?i)\W*(yes|no)\b(?!\s+\w|-)", reply)
    return found[1].lower() if found else None


def is_closed(question: str) -> bool:
    """Whether it opens as one that a yes or a no can answer."""
    found = _CLOSED.search(question)
    return found is not None and {*WH_WORDS}.isdisjoint(question[: found.start()].lower().split())


def is_negated(sentence: str) -> bool:
    """Whether its main clause is."""
    change = negation(sentence)
    return bool(change and _NEGATED.match(sentence, change[0]))


def closed_answer(question: str, says_yes: bool) -> str | None:
    """For "Can I pay by card?", "you can pay by card" or "you cannot pay by card". None if it is not understood."""
    if not (found := _CLOSED.search(re.sub(r" ?\([^()]*\)| or not\b| the(?= my )", "", question))):
        return None
    auxiliary, *body = tagged(f"{found[1].lower()} {found[2]}")
    clause = body[: index_of(body, lambda word: word.lower in CLAUSE_OPENERS[3:], 2)]
    if auxiliary.lower in DO and len(body) > 1 and body[0].lower not in _PRONOUNS and not main_verb(auxiliary, clause):
        auxiliary = Word("are" if auxiliary.lower == "do" else "is", "")  # As in "Does my data shared?"
    if len(body) < 2 or not (split := 1 if body[0].lower in _PRONOUNS else main_verb(auxiliary, clause)):
        return None
    if auxiliary.lower in BE and split > 1 and any(word.tag in ("JJ", "TO", "IN") for word in body[2:split]):
        return None  # The participle is that of a later clause.
    while split > 1 and body[split - 1].tag == "RB":
        split -= 1
    auxiliary, *body = as_answered([auxiliary, *body])
    is_a_slip = auxiliary.text == "does" and body[0].tag == "NNS" and split == 1  # As in "Does users need to?"
    verb = "do" if is_a_slip else auxiliary.text
    if not says_yes:
        body = [word._replace(text=re.sub("^some(?=thing$|one$|$)", "any", word.text)) for word in body]
        verb = {"can": "cannot", "must": "need not", "may": "may not"}.get(verb, f"{verb} not")
    return f"{join(body[:split])} {verb} {join(body[split:])}"


def negation(sentence: str) -> tuple[int, int, str] | None:
    """The start, end and replacement that turn the main clause into its opposite, if its verb can be found."""
    start = found.end() if (found := _CONDITION.match(sentence)) else 0
    tokens = [token for token in tokenize(sentence) if token.start >= start]
    tags = grammar.tag([token.text for token in tokens])
    for index, (token, tag) in enumerate(zip(tokens, tags, strict=True)):
        word, end = token.text.lower().replace("’", "'"), token.end
        if negated := _NEGATED.match(sentence, token.start):
            verb = negated[1] or negated[2] or ""
            return *negated.span(), match_case({"ca": "can", "wo": "will"}.get(verb.lower(), verb), verb)
        if _NEGATED.match(sentence, end + 1):
            continue
        if obliged := _OBLIGED.match(sentence, token.start + (word.find("'") if "'" in word else 0)):
            is_singular = word == "must" and index > 0 and tags[index - 1] in ("NN", "NNP")
            gap = " " * (obliged.start() > token.start)  # As in "you'll need to".
            return *obliged.span(), f"{gap}{'does' if is_singular else 'do'} not need to"
        if word in (*BE, "can", "may", "might", "will", "should", "could", "would") or word.endswith(("'ll", "'re")):
            return token.start, end, {"can": "cannot", "might": "will not"}.get(word, f"{token.text} not")
        opens_order = index == 0 and is_order(sentence[token.start :])
        follows_subject = index > 0 and tags[index - 1] in ("PRP", "NN", "NNS", "NNP", "RB") and token.text.islower()
        follows_subject = follows_subject and not tokens[index - 1].text.endswith(("'s", "’s"))
        if opens_order or (follows_subject and tag in ("VB", "VBP", "VBZ") and word not in DO):
            if word in ("have", "has") and tags[index + 1 : index + 2] == ["VBN"]:
                return end, end, " not"
            helper = match_case("does" if tag == "VBZ" else "do", token.text)
            return token.start, end, f"{helper} not {grammar.lemma(word, tag) if tag == 'VBZ' else word}"
    return None
