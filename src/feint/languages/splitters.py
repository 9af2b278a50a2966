"""The words of Japanese and Chinese, which have no spaces between them. The libraries come with the `cjk` extra."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from importlib.util import find_spec

from feint.text.words import Token, is_unspaced

_LIBRARIES = {"mecab": ("fugashi", "ipadic"), "jieba": ("rjieba",)}
LONGEST_RUN = 1000  # MeCab's time grows with the square of a run of unknown letters.


def is_installed(splitter: str) -> bool:
    return splitter in _LIBRARIES and all(map(find_spec, _LIBRARIES[splitter]))


def split(splitter: str, pieces: Iterable[Token]) -> Iterator[Token]:
    """The words in these pieces of prose. Those that touch are joined, and split afresh."""
    runs: list[Token] = []
    for piece in pieces:
        last = runs[-1] if runs else Token(0, 0, "")
        if last.end == piece.start and len(last.text) < LONGEST_RUN and all(map(is_unspaced, (last.text, piece.text))):
            runs[-1] = Token(last.start, piece.end, last.text + piece.text)
        else:
            runs.append(piece)
    for start, _, run in runs:
        for word in _loaded(splitter)(run) if is_unspaced(run) and len(run) < 2 * LONGEST_RUN else [run]:
            yield Token(start, start := start + len(word), word)


@cache
def _loaded(splitter: str) -> Callable[[str], list[str]]:
    if splitter == "jieba":
        import rjieba

        return rjieba.cut
    import fugashi
    import ipadic

    tagger = fugashi.GenericTagger(ipadic.MECAB_ARGS)
    return lambda run: [word.surface for word in tagger(run)]
