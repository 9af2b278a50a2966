"""Stretches of a text that are scored alone, so that what surrounds them cannot outvote them."""

import re
from dataclasses import dataclass

from feint.text import sentences

_WORD = re.compile(r"\w{1,30}(?:['’]\w{1,3})?")
_TOKEN = re.compile(r"\w{1,12}|\S")
_INNER_STOP = re.compile(r"[.!?:…。\n]\W{0,9}\w")
FEWEST_WITH_SENTENCES = 8
_FLOOD = re.compile(r"\W{12,}")  # So many marks in a row could push the words out of a model's window.


@dataclass(frozen=True)
class Windows:
    """Each run of `words` words, and each sentence, of the texts that have more than `shortest` tokens."""

    words: int = 24
    shortest: int = 0

    def of(self, text: str) -> list[str]:
        if self.shortest and len(_TOKEN.findall(text)) <= self.shortest:
            return []
        # A few words alone score far higher than a sentence, which their penalty would therefore silence.
        has_sentences = self.words >= FEWEST_WITH_SENTENCES and _INNER_STOP.search(text)
        windows = [piece.text for piece in sentences.split(text)] if has_sentences else []
        spans = [word.span() for word in _WORD.finditer(text)]
        last_start = max(0, len(spans) - self.words)
        # The smaller a window, the more it matters just where it starts.
        step = self.words // 2 if self.words > 16 else max(1, self.words // 4)
        # A text that fits in one window is that window, since the two may have different penalties.
        for first in (*range(0, last_start, step), last_start) if spans else ():
            last = min(first + self.words, len(spans)) - 1
            windows.append(text[spans[first][0] : spans[last][1]] if last_start else text)
        shortened = (_FLOOD.sub(" ", window) for window in windows if _WORD.search(window))
        return list(dict.fromkeys(shortened))
