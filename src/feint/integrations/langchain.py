"""The shield as a LangChain document compressor. It needs `pip install 'feint[langchain]'`."""

from collections.abc import Sequence
from typing import Any

from langchain_core.callbacks import Callbacks
from langchain_core.documents import BaseDocumentCompressor, Document
from pydantic import ConfigDict

from feint.integrations.filtering import DocumentFilter


class ShieldCompressor(BaseDocumentCompressor):
    """Takes distractors and planted instructions out of retrieved documents. Its arguments are those of `Shield`."""

    model_config = ConfigDict(extra="forbid")
    selector: Any = None
    keep: int | None = None
    confidence: float | None = None
    prune: bool = False
    device: str = "auto"
    _filter: DocumentFilter

    def model_post_init(self, context: Any) -> None:
        self._filter = DocumentFilter(dict(self))

    def compress_documents(
        self, documents: Sequence[Document], query: str, callbacks: Callbacks | None = None
    ) -> Sequence[Document]:
        return self._filter(query, documents)
