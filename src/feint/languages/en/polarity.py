"""Yes and no: answering a closed question in a full clause, and turning a sentence into its opposite."""

import re

from feint.languages.en import grammar
from feint.languages.en.questions import (
    AUXILIARIES,
    BE,
    CLAUSE_OPENERS,
    DO,
    WH_WORDS,
    Word,
    as_answered,
    index_of,
    is_order,
    join,
    tagged,
)
from feint.languages.en.statements import main_verb
from feint.text.words import match_case, tokenize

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
