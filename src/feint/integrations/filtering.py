"""What the adapters share: a shield that loads at its first use, and leaves out the documents that it has emptied."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from feint.api.shield import Shield
from feint.data.documents import texts_of

Document = TypeVar("Document")
# The frameworks run asynchronous calls in threads, and a tokenizer must not be used by two at once.
_ONE_AT_A_TIME = threading.Lock()


@dataclass
class DocumentFilter:
    options: dict[str, Any]  # These are the arguments of `Shield`.
    _shield: Shield | None = field(default=None, repr=False, compare=False)

    def load(self) -> Shield:
        with _ONE_AT_A_TIME:
            self._shield = self._shield or Shield(**self.options)
            return self._shield

    def __call__(self, question: str, documents: Sequence[Document]) -> list[Document]:
        """The documents without what the shield drops. One that never had a text, such as an image, stays."""
        shield = self.load()
        with _ONE_AT_A_TIME:
            cleaned = shield.filter(question, list(documents)).passages
        texts = zip(cleaned, texts_of(documents), texts_of(cleaned), strict=True)
        return [document for document, before, after in texts if after.strip() or not before.strip()]
