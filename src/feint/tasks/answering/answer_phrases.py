"""The phrases of a sentence that could be a question's answer: figures, names and, failing those, things."""

import re
from itertools import groupby

from feint.text import grammar
from feint.text.words import FUNCTION_WORDS, NUMBER_WORDS, tokenize

_FIGURE = re.compile(r"[$£€]?\d+(?:[,.:]\d+|, \d{4}\b)*%?")


def answer_phrases(sentence: str) -> list[str]:
    """Runs of nouns with their adjectives and numbers, such as "five business days" or "Maria Lopez"."""
    tokens = tokenize(sentence)
    tags = grammar.tag([token.text for token in tokens])

    in_figures = {offset for found in _FIGURE.finditer(sentence) for offset in range(*found.span())}

    def is_definite(index: int) -> bool:
        start, _, text = tokens[index]
        return start in in_figures or text.lower() in NUMBER_WORDS or (index > 0 and text[0].isupper())

    def belongs(index: int) -> bool:
        is_nominal = tags[index].startswith(("NN", "JJ")) and tokens[index].text[0].isalnum()
        is_small = tokens[index].text.lower() in FUNCTION_WORDS and tokens[index].text not in ("May", "US", "IT")
        return (is_nominal or is_definite(index)) and not is_small

    runs = [list(run) for is_phrase, run in groupby(range(len(tokens)), belongs) if is_phrase]
    definite = [run for run in runs if any(map(is_definite, run))]
    things = [run for run in runs if tags[run[-1]].startswith("NN")]
    # The first thing is mostly the sentence's subject, about which the question then asks.
    return [sentence[tokens[run[0]].start : tokens[run[-1]].end] for run in definite or things[1:]]
