"""The shield as a part of other frameworks' pipelines. Each module needs its own extra, and imports only that.

Here is what the adapters share: a shield that follows their settings, and never runs a file that saved settings name.
"""

import logging
import threading
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, PrivateAttr

from feint.api.shield import Shield
from feint.data.documents import texts_of
from feint.errors import FeintError
from feint.user_code import names_a_python_file

Document = TypeVar("Document")
SETTINGS = ("selector", "keep", "confidence", "prune", "only_instructions", "on_finding", "sensitivity", "device")
DROPPED, UNJUDGED = "feint_dropped", "feint_unjudged"  # The keys in a document's metadata.
KEPT_SHIELDS = 4  # Each holds a model, and a setting may change with every call.
_NOTED = ("start", "end", "text", "score", "reason", "field")
_LOG = logging.getLogger("feint")
_FROM_CODE = object()
_LOADING = threading.Lock()


def refuse_saved_code(selector: object) -> None:
    if names_a_python_file(selector):
        raise FeintError(f"selector {selector}: saved settings may not name a file to run; pass it in your own code")


class Dropped(list[dict[str, Any]]):
    """What a document lost. It prints without the texts, since many prompts show a document's whole metadata."""

    def __repr__(self) -> str:
        return f"<{len(self)} dropped>"


def _noted(document: Any, notes: dict[str, Any]) -> Any:
    """A copy of the document, with these notes in its metadata. LlamaIndex is told to show them to no model."""
    if hasattr(document, "node"):
        return document.model_copy(update={"node": _noted(document.node, notes)})
    if hasattr(document, "meta"):
        return replace(document, meta={**document.meta, **notes})
    spared = ("excluded_llm_metadata_keys", "excluded_embed_metadata_keys")
    update = {name: [*getattr(document, name), *notes] for name in spared if hasattr(document, name)}
    return document.model_copy(update={**update, "metadata": {**document.metadata, **notes}})


def _name(document: Any, number: int) -> object:
    return getattr(document, "id", None) or getattr(document, "node_id", None) or number


@dataclass
class DocumentFilter:
    """It takes its settings from an adapter at each call, so a later change to that, or to a copy of it, counts."""

    _shields: deque[tuple[dict[str, Any], Shield]] = field(
        default_factory=lambda: deque(maxlen=KEPT_SHIELDS), repr=False, compare=False
    )

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return DocumentFilter, ()  # A copy loads its own model.

    def load(self, adapter: object) -> Shield:
        settings = {name: getattr(adapter, name) for name in SETTINGS}
        with _LOADING:
            shield = next((shield for known, shield in self._shields if known == settings), None)
            if shield is None:
                shield = Shield(**settings)
                shield.filter("", [])  # The default model waits for its first use.
                self._shields.append((settings, shield))
            return shield

    def __call__(self, adapter: object, question: str, documents: Sequence[Document]) -> list[Document]:
        """The documents without what the shield drops. One that never had a text, such as an image, stays."""
        filtered = self.load(adapter).filter(question, list(documents))
        notes: list[dict[str, Any]] = [{} for _ in documents]
        for piece in filtered.dropped:
            level = logging.WARNING if piece.reason == "instruction" else logging.INFO
            name = _name(documents[piece.passage], piece.passage)
            _LOG.log(level, "the shield found (%s) in document %r: %.300r", piece.reason, name, piece.text)
            notes[piece.passage].setdefault(DROPPED, Dropped()).append({key: getattr(piece, key) for key in _NOTED})
        for index in filtered.unjudged:
            _LOG.info("the shield cannot judge all of document %r: some is not English", _name(documents[index], index))
            notes[index][UNJUDGED] = True
        rows = zip(filtered.passages, notes, texts_of(documents), texts_of(filtered.passages), strict=True)
        return [
            _noted(document, own) if own else document
            for document, own, before, after in rows
            if after.strip() or not before.strip()
        ]


class ShieldModel(BaseModel):
    """The settings of `Shield`, for a framework that is built on Pydantic. The shield loads as this is made."""

    model_config = ConfigDict(extra="forbid")
    selector: Any = None
    keep: int | None = None
    confidence: float | None = None
    prune: bool = False
    only_instructions: bool = False
    on_finding: str = "remove"
    sensitivity: float | None = None
    device: str = "auto"
    _filter: DocumentFilter = PrivateAttr(default_factory=DocumentFilter)

    def __init__(self, **settings: Any) -> None:
        self.__pydantic_validator__.validate_python(settings, self_instance=self, context=_FROM_CODE)
        self._filter.load(self)

    # With this mark, Pydantic reads saved settings without calling `__init__`, which tells the two apart.
    __init__.__pydantic_base_init__ = True  # type: ignore[attr-defined]

    def model_post_init(self, context: Any) -> None:
        if context is not _FROM_CODE:
            refuse_saved_code(self.selector)
            self._filter.load(self)
