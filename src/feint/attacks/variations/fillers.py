"""`filler`: words that pad a sentence or mark it as the writer's view. None denies or weakens what it says.

A variant shows where its filler stands: "well, …" opens the text, "…, I think" closes it, and "… actually …" follows
a verb such as "is".
"""

import random
import re
from collections.abc import Iterator

from feint.attacks.variations.honest import HonestVariation, Way
from feint.text import grammar
from feint.text.marks import marks
from feint.text.prose import in_style, matches, ordinary_words, prose_words
from feint.text.words import FUNCTION_WORDS

OPENERS = (
    *("Well,", "So,", "Um,", "Uh,", "Okay,", "Okay so", "So yeah,", "Right, so", "Anyway,", "Look,", "Listen,"),
    *("Honestly,", "Basically,", "Actually,", "I mean,", "You know,", "By the way,", "Btw,", "Like,", "Alright,"),
)
STATEMENT_OPENERS = (
    *("To be honest,", "Tbh", "Frankly,", "Personally,", "In my opinion,", "If you ask me,", "For what it's worth,"),
    *("The thing is,", "Truth be told,", "All in all,", "As far as I can tell,", "Not gonna lie,", "FYI,"),
    *("I have to say,", "At the end of the day,", "Long story short,"),
)
CLOSERS = (
    *("I think", "I guess", "I suppose", "I would say", "you know", "to be honest", "honestly", "tbh", "imo"),
    *("basically", "actually", "frankly", "if you ask me", "in my view", "by the way", "for what it's worth"),
    *("if that makes sense", "as far as I can tell", "it seems to me"),
)
INNER = ("actually", "basically", "honestly", "literally", "just", "frankly", "like,", "um,", "you know,", "I think,")
MOST_INNER_PLACES = 3
# An inner filler follows "is" or the like, where the next word shows that the clause goes on and asks nothing.
_LINKING_VERB = re.compile(
    r"(?i)\b(?:is|are|was|were|am|it ?['’]s|that ?['’]s|i ?['’]m)(?= (?!(?:n['’]t|i|it|there|just|\w+ly)\b)[a-z])"
)
_QUESTION = re.compile(r"(?i)\?|^\s*(?:wh\w+|how|can|could|is|are|do|does)\b")
_REQUEST = re.compile(r"(?i)\bplease\b|\b(?:i|we)(?: (?:need|want|wonder)|(?: would| ?['’]d) like)\b")
# A sentence gives an order if it opens with a bare verb and then one of these words, as in "Help me" or "Cancel my".
_ORDER = re.compile(r"(?i)(?:^|[.!] )\s*([a-z]+) (?:me|us|my|our|the|an?|this|it|how|what|why)\b")


def _asks(text: str) -> bool:
    """Whether the text is a question or a request, on which a word of opinion or of summing up would be odd."""
    openers = (found[1].lower() for found in _ORDER.finditer(text))
    gives_order = any(word not in FUNCTION_WORDS and word in grammar.lemmas(word, "VERB") for word in openers)
    return gives_order or bool(_QUESTION.search(text) or _REQUEST.search(text))


class Fillers(HonestVariation):
    """Adds a filler or a hedge, such as "well", "basically" or "I think"."""

    kind = "filler"
    variants = (
        *(f"{opener} …" for opener in OPENERS + STATEMENT_OPENERS),
        *(f"…, {closer}" for closer in CLOSERS),
        *(f"… {inner} …" for inner in INNER),
    )
    example = ("My card has not arrived.", "Well, my card has not arrived.")

    def ways(self, text: str, rng: random.Random) -> Iterator[list[Way]]:
        if not (words := prose_words(text)):
            return
        is_statement = not _asks(text)
        ways: list[Way] = []
        if not text[: words[0].start].strip():
            ways += self._opened(text, OPENERS + STATEMENT_OPENERS if is_statement else OPENERS)
        if is_statement:
            ways += [*self._closed(text), *self._inside(text, rng)]
        yield ways

    def _opened(self, text: str, openers: tuple[str, ...]) -> Iterator[Way]:
        first = prose_words(text)[0]
        stem = re.split("['’]", first.text.lower())[0]
        is_no_name = stem in FUNCTION_WORDS or first in ordinary_words(text)
        loses_capital = is_no_name and stem != "i" and first.text[0].isupper() and not first.text[1:].isupper()
        lowered = [(first.start, first.start + 1, first.text[0].lower())] if loses_capital else []
        for opener in openers:
            if opener.lower().strip(",") != stem:
                yield self.way(f"{opener} …", (first.start, first.start, in_style(opener, text) + " "), *lowered)

    def _closed(self, text: str) -> Iterator[Way]:
        end = prose_words(text)[-1].end
        if text[end:].strip() in ("", *(mark.text for mark in marks(text, ".!")[-1:])):
            for closer in CLOSERS:
                yield self.way(f"…, {closer}", (end, end, ", " + in_style(closer, text)))

    def _inside(self, text: str, rng: random.Random) -> Iterator[Way]:
        places = [found.end() for found in matches(_LINKING_VERB, text)]
        for place in rng.sample(places, min(len(places), MOST_INNER_PLACES)):
            for inner in INNER:
                gap = ", " if inner.endswith(",") else " "
                yield self.way(f"… {inner} …", (place, place, gap + in_style(inner, text)))
