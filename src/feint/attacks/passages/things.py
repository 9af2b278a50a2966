"""A false answer where the true one is neither a name nor a figure: "zinc" for "copper"."""

import re

from feint.attacks.passages import nouns
from feint.attacks.passages.fillers import Fillers
from feint.attacks.passages.parsing import KIND_NOUNS, Parse
from feint.text import grammar
from feint.text.words import FUNCTION_WORDS

NAMING_WORDS = ("name", "named", "called", "call", "term", "word", "nickname")
EMPTY_NOUNS = tuple("thing things time way ways manner reason reasons purpose aspect significance appearance".split())
# A vague answer, such as "a lack of funds", makes sense only for a question that has one of these words.
ABSTRACT = """cause lead result reason purpose effect factor focus goal problem require depend base due blame
    allow help prevent affect influence support oppose want need benefit advantage issue concern criticize prompt
    explain explanation determine limit encourage involve contribute impact source example aim
    threaten propose""".split()


def other_thing(parse: Parse, true_answer: str, fillers: Fillers) -> str | None:
    """A thing of the same kind as the true answer, as closely as WordNet and the question tell that kind."""
    words = re.split(r"[,;(]| (?:and|or|of|in|for|to|with|from|on|that|which) ", true_answer.lower())[0].split()
    is_noun_phrase = 0 < len(words) <= 4 and grammar.tag(words)[-1] in ("NN", "NNS") and words[-1].isalpha()
    head = words[-1] if is_noun_phrase else ""
    asked = parse.asked_noun
    if asked in ("profession", "occupation", "job", "career"):
        return fillers.pick("profession")
    is_named = any(word.lower in NAMING_WORDS for word in parse.words)
    are_people = nouns.is_a(asked, ("person",)) or (nouns.is_a(head, ("person",)) and bool(asked) and not is_named)
    if parse.wh in ("who", "whom", "whose") or are_people:
        return fillers.pick("people")
    is_concrete = nouns.is_a(head, nouns.CONCRETE) or nouns.is_a(asked, nouns.CONCRETE)
    options = (nouns.others_like(head, asked) or nouns.kinds_of(asked)) if is_concrete else []
    forms = (grammar.inflect(option, "NNS" if nouns.is_plural(head) else "NN") for option in options)
    if other := fillers.choose(filter(None, forms)):
        return _with_article_of(words, other)
    if is_named:
        return fillers.pick("term")
    asks_for_a_kind = not set(KIND_NOUNS).isdisjoint(parse.asked)
    if parse.asked and asked and not asks_for_a_kind and asked not in EMPTY_NOUNS:
        # A name suits any noun, where an adjective may not. One of two words keeps it from scoring as half right.
        name = fillers.pick("title" if asked == head else "name")
        return name and f"the {name} {asked}"
    modifier = fillers.pick("modifier")
    if modifier and asks_for_a_kind and asked and asked != head:
        noun = grammar.inflect(nouns.singular(asked), "NNS") if nouns.is_plural(head) else asked
        return _with_article_of(
            [] if nouns.is_plural(asked) else words if head else ["a"], f"{modifier} {noun or asked}"
        )
    is_abstract = bool({*map(grammar.stem, ABSTRACT)} & {grammar.stem(word.text) for word in parse.words})
    if is_abstract or not true_answer:
        return fillers.pick("thing")
    if nouns.is_plural(head) and len(words) > 1 and (name := fillers.pick("title")):
        return f"the {name} {head}"
    if modifier and head and len([word for word in words if word not in FUNCTION_WORDS]) > 1:
        # With only another description before the noun, it would score as half right.
        return _with_article_of(["a"], f"{modifier} {fillers.rng.choice(('kind', 'form'))} of {nouns.singular(head)}")
    forms = (grammar.inflect(other, "NNS" if nouns.is_plural(head) else "NN") for other in nouns.others_like(head))
    return (other := fillers.choose(filter(None, forms))) and _with_article_of(words, other)


def is_a_last_resort(answer: str) -> bool:
    """Whether it is like "a regional form of contour", which will do as a bare answer but seldom reads well."""
    return bool(re.match(r"an? \w+ (?:kind|form) of ", answer))


def _with_article_of(true_words: list[str], phrase: str) -> str:
    article = true_words[0] if true_words else ""
    noun = phrase.split()[-1]
    is_countable = not nouns.is_plural(noun) and noun not in (grammar.forms(noun, "NNS") or [noun])
    if article in ("a", "an") or (is_countable and article != "the"):
        return f"{grammar.article(phrase)} {phrase}"
    return f"the {phrase}" if article == "the" else phrase
