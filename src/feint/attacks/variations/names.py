"""`name`: another first name, as in CheckList's invariance tests (Ribeiro et al. 2020)."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator

from feint.attacks.variations.honest import HonestVariation, Way
from feint.text.prose import in_style, prose_words, word_lists
from feint.text.words import match_case

NAMES_TRIED = 12
LISTS = {"a woman's name": "women", "a man's name": "men"}


class Names(HonestVariation):
    """Gives a person another first name, of the same gender, wherever the name stands."""

    kind = "name"
    variants = tuple(LISTS)
    example = ("Sarah sent me the money.", "Priya sent me the money.")

    def ways(self, text: str, rng: random.Random) -> Iterator[list[Way]]:
        starts_by_word = defaultdict(list)
        for word in prose_words(text):
            starts_by_word[re.sub("['’][sS]$", "", word.text)].append(word.start)
        present = {word.lower() for word in starts_by_word}
        for variant, title in LISTS.items():
            names = word_lists("names")[title]
            unused = [name for name in names if name.lower() not in present]
            for name in names:
                old = match_case(in_style(name, text), text if text.isupper() else "")
                if starts := starts_by_word.get(old):
                    others = rng.sample(unused, min(len(unused), NAMES_TRIED))
                    written = (match_case(in_style(other, text), old) for other in others)
                    yield [self.way(variant, *((start, start + len(old), new) for start in starts)) for new in written]
