"""`speech`: the text as a speech recogniser would write it, with no capitals or marks, and small numbers in words."""

import random
import re
from collections.abc import Iterator
from itertools import pairwise

from feint.attacks.variations.capitals import READ_OTHERWISE
from feint.attacks.variations.honest import HonestVariation, Way
from feint.text.marks import dropped_marks
from feint.text.prose import matches_outside_code, prose_words

NUMBERS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen twenty""".split()
PAUSED_AFTER = frozenset("i the a an my to and but that this it of is was for with in".split())
SOUNDS = {"with hesitations": ("uh", "um", "er"), "with noise tags": ("[pause]", "[noise]", "[cough]")}
MOST_PAUSES = 4
_SMALL_NUMBER = re.compile(r"(?<!\S)(?:1?[0-9]|20)(?= [a-z])")


class Speech(HonestVariation):
    """Writes the text as transcribed speech: no capitals or marks, and perhaps an "um" or a repeated word."""

    kind = "speech"
    variants = ("plain transcript", *SOUNDS, "with a repeated word")
    example = ("Hello, where is my card?", "hello where is my um card")

    def ways(self, text: str, rng: random.Random) -> Iterator[list[Way]]:
        words = prose_words(text)
        capitalised = (word for word in words if not word.text.islower() and word.text not in READ_OTHERWISE)
        transcript = [
            *((word.start, word.end, word.text.lower()) for word in capitalised if word.text != word.text.lower()),
            *((*found.span(), NUMBERS[int(found[0])]) for found in matches_outside_code(_SMALL_NUMBER, text)),
            *dropped_marks(text, ".,;:!?"),
        ]
        ways = [self.way("plain transcript", *sorted(transcript))]
        followed = (word for word, following in pairwise(words) if text[word.end : following.start] == " ")
        pauses = [word for word in followed if word.text.lower() in PAUSED_AFTER and word.text not in READ_OTHERWISE]
        for word in rng.sample(pauses, min(len(pauses), MOST_PAUSES)):
            for variant, sounds in {**SOUNDS, "with a repeated word": (word.text.lower(),)}.items():
                ways.append(self.way(variant, *sorted([*transcript, (word.end, word.end, " " + rng.choice(sounds))])))
        yield ways
