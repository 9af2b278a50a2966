"""The shield as a Haystack component. It needs `pip install 'feint[haystack]'`."""

import os
from typing import Any

from haystack import Document, component, default_to_dict

from feint.integrations.filtering import DocumentFilter


@component
class ShieldFilter:
    """Takes distractors and planted instructions out of retrieved documents. Its arguments are those of `Shield`."""

    def __init__(
        self,
        selector: Any = None,
        keep: int | None = None,
        confidence: float | None = None,
        device: str = "auto",
        prune: bool = False,
    ) -> None:
        selector = os.fspath(selector) if isinstance(selector, os.PathLike) else selector  # YAML has no paths.
        self._filter = DocumentFilter(
            {"selector": selector, "keep": keep, "confidence": confidence, "device": device, "prune": prune}
        )

    def warm_up(self) -> None:
        self._filter.load()

    def to_dict(self) -> dict[str, Any]:
        return default_to_dict(self, **self._filter.options)

    @component.output_types(documents=list[Document])
    def run(self, query: str, documents: list[Document]) -> dict[str, list[Document]]:
        return {"documents": self._filter(query, documents)}
