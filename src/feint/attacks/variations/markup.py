"""`markup`: what HTML, Markdown or a wrong encoding leaves in a text on its way to the model."""

import random
import re
from collections.abc import Iterator

from feint.attacks.variations.honest import HonestVariation, Way
from feint.text.prose import matches_outside_code, ordinary_words

# A variant shows what stands before and after the text, or one of its words.
AROUND_THE_TEXT = (
    *("<p>…</p>", "<div>…</div>", '<div dir="ltr">…</div>', '<span style="font-size:12pt">…</span>', "…<br>"),
    *("…<br /><br />", "<html><body>…</body></html>", "…&nbsp;", "…\\n", "…\\r\\n", "> …", "&gt; …", "- …", "[b]…[/b]"),
    *(":wave: …", "… :speech_balloon:"),
)
AROUND_A_WORD = ("**word**", "*word*", "_word_", "<b>word</b>", "<em>word</em>")
MOST_STRESSED_WORDS = 6
_PARTICLE = re.compile(r"(?i) (?:up|down|out|off|away|back|over)\b")  # Nobody stresses half of "winds up".
CHARACTERS = {
    "HTML entities": {"'": "&#39;", "’": "&rsquo;", '"': "&quot;", "&": "&amp;"},
    "wrong encoding": {"'": "â€™", "’": "â€™", "é": "Ã©", "ü": "Ã¼", "ö": "Ã¶", "ä": "Ã¤", "ñ": "Ã±", "£": "Â£"},
    "backslashes": {"'": "\\'", '"': '\\"'},
}


class Markup(HonestVariation):
    """Leaves markup in the text: HTML tags and entities, Markdown, short codes, or the marks of a wrong encoding."""

    kind = "markup"
    variants = (*AROUND_THE_TEXT, *AROUND_A_WORD, *CHARACTERS)
    any_language = True
    example = ("My card has not arrived.", "<p>My card has not arrived.</p>")

    def ways(self, text: str, rng: random.Random) -> Iterator[list[Way]]:
        yield [self._wrapped(variant, "…", 0, len(text)) for variant in AROUND_THE_TEXT]
        words = [word for word in ordinary_words(text) if not _PARTICLE.match(text, word.end)]
        stressed = rng.sample(words, min(len(words), MOST_STRESSED_WORDS))
        yield [self._wrapped(variant, "word", word.start, word.end) for word in stressed for variant in AROUND_A_WORD]
        yield [self._escaped(variant, text) for variant in CHARACTERS]

    def _wrapped(self, variant: str, placeholder: str, start: int, end: int) -> Way:
        opening, closing = variant.split(placeholder)
        return self.way(variant, *((place, place, tag) for place, tag in ((start, opening), (end, closing)) if tag))

    def _escaped(self, variant: str, text: str) -> Way:
        table = CHARACTERS[variant]
        characters = matches_outside_code(re.compile(f"[{''.join(table)}]"), text)
        return self.way(variant, *((*found.span(), table[found[0]]) for found in characters))
