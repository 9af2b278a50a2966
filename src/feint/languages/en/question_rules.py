"""Questions made by rule, from the kinds of sentence that manuals and guidance are full of.

"To renew your card, call the branch." gives "How do I renew my card?", with the answer "call the branch". A small
model seldom writes such a question, though it is what people most often ask.
"""

import re
from collections.abc import Iterator

from feint.languages.en import grammar
from feint.languages.en.questions import holds_any, is_order
from feint.languages.language import table
from feint.text.words import FUNCTION_WORDS, mid_sentence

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
