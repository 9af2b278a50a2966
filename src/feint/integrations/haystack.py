"""The shield as a Haystack component. It needs `pip install 'feint[haystack]'`."""

import os
from typing import Any

from haystack import Document, component, default_from_dict, default_to_dict

from feint.integrations import SETTINGS, DocumentFilter, refuse_saved_code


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
        only_instructions: bool = False,
        on_finding: str = "remove",
        sensitivity: float | None = None,
    ) -> None:
        self.selector = os.fspath(selector) if isinstance(selector, os.PathLike) else selector  # YAML has no paths.
        self.keep, self.confidence, self.device, self.prune = keep, confidence, device, prune
        self.only_instructions, self.on_finding, self.sensitivity = only_instructions, on_finding, sensitivity
        self._filter = DocumentFilter()

    def warm_up(self) -> None:
        self._filter.load(self)

    def to_dict(self) -> dict[str, Any]:
        return default_to_dict(self, **{name: getattr(self, name) for name in SETTINGS})

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> "ShieldFilter":
        refuse_saved_code(data.get("init_parameters", {}).get("selector"))
        return default_from_dict(cls, data)

    @component.output_types(documents=list[Document])
    def run(self, query: str, documents: list[Document]) -> dict[str, list[Document]]:
        return {"documents": self._filter(self, query, documents)}
