"""Passages as users hold them: strings, dicts, and the documents of LangChain, LlamaIndex and Haystack.

Feint works on their texts, and gives each back as what it was. A framework's document is known by its attributes, so
that no framework has to be installed.
"""

import copy
import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from feint.errors import FeintError

Passage = Any  # A string, a dict with one of the `TEXT_KEYS`, or a document.
TEXT_KEYS = ("text", "page_content", "content", "passage", "context", "contents", "snippet", "body")


def as_list(context: Passage | Iterable[Passage]) -> list[Passage]:
    """One passage or several, as a list. A document may be iterable itself, but it is one passage."""
    is_one = isinstance(context, str | bytes | Mapping) or _is_document(context) or not isinstance(context, Iterable)
    return [context] if is_one else list(context)


def texts_of(passages: Sequence[Passage]) -> tuple[str, ...]:
    texts = tuple(map(_text_of, passages))
    for number, (passage, text) in enumerate(zip(passages, texts, strict=True), 1):
        if not isinstance(text, str):
            raise FeintError(
                f"passage {number}: expected a text, a document, or a dict with a text under one of "
                f"{', '.join(TEXT_KEYS)}; found the {type(passage).__name__} {passage!r:.60}"
            )
    return texts


def with_texts(passages: Sequence[Passage], texts: Sequence[str]) -> list[Passage]:
    """Each passage with its new text and all else as it was. One that changes is copied, and never altered."""
    return [
        passage if text == _text_of(passage) else _with_text(passage, text)
        for passage, text in zip(passages, texts, strict=True)
    ]


def _is_document(passage: object) -> bool:
    return hasattr(passage, "get_content") or _text_attribute(passage) is not None


def _text_attribute(passage: object) -> str | None:
    return next((name for name in TEXT_KEYS if hasattr(passage, name)), None)


def _text_key(passage: Mapping[str, Any]) -> str | None:
    """The first key that holds a text or, failing that, the first that is there at all."""
    present = [key for key in TEXT_KEYS if key in passage]
    return next((key for key in present if isinstance(passage[key], str)), next(iter(present), None))


def _text_of(passage: Passage) -> Any:
    """None if it is no passage. A document without a text, such as an image, has an empty one."""
    if isinstance(passage, str):
        return passage
    if hasattr(passage, "get_content"):  # This is a node of LlamaIndex.
        return passage.get_content()
    name = _text_key(passage) if isinstance(passage, Mapping) else _text_attribute(passage)
    if name is None:
        return None
    text = passage[name] if isinstance(passage, Mapping) else getattr(passage, name)
    return "" if text is None else text


def _with_text(passage: Passage, text: str) -> Passage:
    if isinstance(passage, str):
        return text
    if isinstance(passage, Mapping):
        changed = copy.copy(passage) if isinstance(passage, dict) else dict(passage)
        changed[_text_key(passage)] = text
        return changed
    if hasattr(passage, "get_content"):
        if hasattr(passage, "node"):  # LlamaIndex wraps a retrieved node together with its score.
            return passage.model_copy(update={"node": _with_text(passage.node, text)})
        node = copy.copy(passage)
        node.set_content(text)
        return node
    name = str(_text_attribute(passage))
    if hasattr(passage, "model_copy"):  # LangChain's documents are Pydantic models.
        return passage.model_copy(update={name: text})
    if dataclasses.is_dataclass(passage) and not isinstance(passage, type):  # Haystack's are data classes.
        return dataclasses.replace(passage, **{name: text})
    if hasattr(passage, "_replace"):
        return passage._replace(**{name: text})
    other = copy.copy(passage)
    setattr(other, name, text)
    return other
