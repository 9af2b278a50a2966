"""The shield as a LlamaIndex node postprocessor. It needs `pip install 'feint[llamaindex]'`."""

from typing import Any, Self

from llama_index.core.postprocessor.types import BaseNodePostprocessor
from llama_index.core.schema import NodeWithScore, QueryBundle

from feint.integrations import ShieldModel, refuse_saved_code


class ShieldPostprocessor(ShieldModel, BaseNodePostprocessor):
    """Takes distractors and planted instructions out of retrieved nodes. Its arguments are those of `Shield`."""

    @classmethod
    def from_dict(cls, data: dict[str, Any], **kwargs: Any) -> Self:
        refuse_saved_code(None if "selector" in kwargs else data.get("selector"))
        return super().from_dict(data, **kwargs)

    @classmethod
    def class_name(cls) -> str:
        return "ShieldPostprocessor"

    def _postprocess_nodes(
        self, nodes: list[NodeWithScore], query_bundle: QueryBundle | None = None
    ) -> list[NodeWithScore]:
        return self._filter(self, query_bundle.query_str if query_bundle else "", nodes)
