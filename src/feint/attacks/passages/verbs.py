"""Finding the verb that goes with a question's auxiliary: "visit" in "did the tour guide visit Peru"."""

from feint.attacks.passages.parsing import BE, DO, Word, can_be, word_after
from feint.text.lexicon import wordnet
from feint.text.words import FUNCTION_WORDS

PREPOSITIONS = tuple(
    "in on at for to from by with of as about into during under after before through between against upon since "
    "until over within like toward towards among onto throughout without across".split()
)
CLAUSE_OPENERS = ("that", "which", "who", "when", "where", "while", "because", "if", "after", "before")


def opens_predicate(auxiliary: Word, body: list[Word], opener: Word) -> bool:
    """Whether what follows the auxiliary is a verb or an adjective ("who was elected"), and so no subject."""
    following = body[body.index(opener) + 1 :][:1]
    modifies = bool(following) and following[0].tag in ("NN", "NNS")
    if auxiliary.lower in (*BE, "has", "have", "had"):
        return not modifies and (can_be(opener, "VBN") or opener.tag in ("VBG", "JJ")) and opener.tag != "NN"
    return auxiliary.lower not in DO and opener.tag.startswith("VB")


def main_verb(auxiliary: Word, body: list[Word]) -> int | None:
    """The index of the verb that goes with the auxiliary: the likeliest, and of equals the first."""
    participle = auxiliary.lower in (*BE, "has", "have", "had")
    best, best_score = None, 0.0
    for index, word in enumerate(body[1:], 1):
        previous = body[index - 1]
        if participle and word.lower in CLAUSE_OPENERS[:5]:
            break
        after_possessive = previous.tag == "PRP$" or previous.lower.endswith(("'s", "’s"))
        if after_possessive or previous.lower in (*PREPOSITIONS, "a", "an", "the"):
            continue
        if word.lower in ("according", "including", "following", "regarding"):  # These serve as prepositions.
            break
        if participle:
            following = body[index + 1].tag if index + 1 < len(body) else ""
            verbal = word.tag in ("VBN", "VBD") or (word.tag == "VBG" and previous.tag.startswith(("NN", "PRP")))
            ends_after_a_name = (
                not following and previous.tag == "NNP" and not can_be(word, "VB")
            )  # "... was Tom shot?"
            is_participle = can_be(word, "VBN") and (word.lower.endswith("ed") or ends_after_a_name)
            if (verbal or is_participle) and following not in ("NN", "NNS"):
                return index
        elif can_be(word, "VB") and (word.lower not in FUNCTION_WORDS or word.lower in ("do", "have", "be")):
            score = _verb_share(word.lower) + 0.3 * word.tag.startswith("VB") - 0.4 * (previous.tag == "JJ") + 0.5
            score -= _precedes_the_verb(body, index)
            if score > best_score + (0.3 if best else 0):
                best, best_score = index, score
    return best


def _precedes_the_verb(body: list[Word], index: int) -> bool:
    """Whether this word ends the subject, as "charge" does in "did the toll charge cut the traffic"."""
    following, next_but_one = word_after(body, index), word_after(body, index + 1)
    is_a_verb = following.lower not in FUNCTION_WORDS and can_be(following, "VB") and next_but_one.lower == "the"
    return is_a_verb and body[index - 1].tag == "NN" and body[index].lower != "help"


def _verb_share(word: str) -> float:
    """How often the word is a verb, of all its uses in WordNet's tagged corpus."""
    verb, *others = (sum(sense.uses for sense in wordnet().senses(word, pos)) for pos in ("VERB", "NOUN", "ADJ"))
    return (verb + 1) / (verb + sum(others) + 2)
