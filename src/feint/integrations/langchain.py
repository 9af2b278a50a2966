"""The shield as a LangChain document compressor. It needs `pip install 'feint[langchain]'`."""

from collections.abc import Sequence

from langchain_core.callbacks import Callbacks
from langchain_core.documents import BaseDocumentCompressor, Document

from feint.integrations import ShieldModel


class ShieldCompressor(ShieldModel, BaseDocumentCompressor):
    """Takes distractors and planted instructions out of retrieved documents. Its arguments are those of `Shield`."""

    def compress_documents(
        self, documents: Sequence[Document], query: str, callbacks: Callbacks | None = None
    ) -> Sequence[Document]:
        return self._filter(self, query, documents)
