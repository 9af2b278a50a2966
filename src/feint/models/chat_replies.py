"""What a model that writes, local or remote, gave as its answer: the text without its reasoning, or one label."""

import re
from collections.abc import Sequence

from feint.data.labels import label_key
from feint.storage import shipped

_PATTERNS = shipped("replies.toml")
REASONING_STARTS, _REASONING_ENDS = (re.compile("|".join(marks)) for marks in zip(*_PATTERNS["reasoning"], strict=True))
_LEFTOVERS = re.compile("|".join(_PATTERNS["leftovers"]))

# In these, \0 stands for a label, and the text is in lower case.
_ANY = {name: f"(?:{'|'.join(words)})" for name, words in _PATTERNS["label"].items()}
_DOUBT = re.compile(rf"n['’]t\b|\b{_ANY['doubts']}\b")
_LEADS_TO_A_LABEL = re.compile(rf"(?:^|[:=,>–—]| -|['’]s|\b{_ANY['leads']})(?:\W|\b{_ANY['fillers']}\b)*$")
_SENTENCE_END = re.compile(r"[.!](?!\d)|\n")
_SECOND_THOUGHTS = re.compile(rf"\0.*?[.!\n]\W*{_ANY['second_thoughts']}\b")
_REASON_FOLLOWS = re.compile(rf"[,;:(–—]| - |\b{_ANY['reasons']}\b")
_TAKEN_BACK = re.compile(_ANY["retractions"])


def is_reasoning_mark(token: str) -> bool:
    """Whether a special token must stay in a decoded reply, so that the reasoning can be told from the answer."""
    return token in ("<|channel|>", "<|message|>") or any(
        marks.search(token) for marks in (REASONING_STARTS, _REASONING_ENDS)
    )


def without_reasoning(text: str) -> str | None:
    """The answer in a reply. None if the reasoning is never closed, which shows that the reply was cut off."""
    *closed, last = _REASONING_ENDS.split(text.strip())
    if REASONING_STARTS.search(last):
        return None
    # Some chat templates open the reasoning themselves, so a part without an opening mark is all reasoning.
    before = [part[: start.start()] for part in closed if (start := REASONING_STARTS.search(part))]
    return _LEFTOVERS.sub("", "".join([*before, last])).strip()


def plain_label(text: str, labels: Sequence[str]) -> str | None:
    """The label that a reply plainly gives, as in "Spam." or "This review is clearly positive".

    None if it names several, only mentions one ("Stay safe!"), or doubts or denies it ("I don't think it is safe").
    """
    by_key = {label_key(label): label for label in labels}
    # The longest label is tried first, so that "not spam" is not read as "spam".
    longest_first = "|".join(map(re.escape, sorted(by_key, key=len, reverse=True)))
    # A digit of a decimal number, such as the 0 of 0.93, is not the label 0.
    any_label = re.compile(rf"(?<!\w)(?!(?<=\d\.)\d)(?:{longest_first})(?!\w|(?<=\d)\.\d)")
    reply = "\n".join(map(label_key, re.sub(r"\\(?=[\W_])|\0", "", text).splitlines()))
    named = set(any_label.findall(reply))
    if not by_key or len(named) != 1:
        return None
    if _SECOND_THOUGHTS.search(marked := any_label.sub("\0", reply)):
        return None
    is_stated = False
    for sentence in _SENTENCE_END.split(marked):
        before, mention, after = sentence.partition("\0")
        if mention and (_DOUBT.search(f"{before} {_REASON_FOLLOWS.split(after)[0]}") or _TAKEN_BACK.search(after)):
            return None
        is_stated |= bool(mention and _LEADS_TO_A_LABEL.search(before[-200:]))
    return by_key[named.pop()] if is_stated else None
