"""The shield as a LlamaIndex node postprocessor. It needs `pip install 'feint[llamaindex]'`."""

from typing import Any

from llama_index.core.postprocessor.types import BaseNodePostprocessor
from llama_index.core.schema import NodeWithScore, QueryBundle
from pydantic import ConfigDict

from feint.errors import FeintError
from feint.integrations.filtering import DocumentFilter


class ShieldPostprocessor(BaseNodePostprocessor):
    """Takes distractors and planted instructions out of retrieved nodes. Its arguments are those of `Shield`."""

    model_config = ConfigDict(extra="forbid")
    selector: Any = None
    keep: int | None = None
    confidence: float | None = None
    prune: bool = False
    device: str = "auto"
    _filter: DocumentFilter

    def model_post_init(self, context: Any) -> None:
        self._filter = DocumentFilter({name: value for name, value in self if name != "callback_manager"})

    @classmethod
    def class_name(cls) -> str:
        return "ShieldPostprocessor"

    def _postprocess_nodes(
        self, nodes: list[NodeWithScore], query_bundle: QueryBundle | None = None
    ) -> list[NodeWithScore]:
        if query_bundle is None:
            raise FeintError("the shield needs the question: pass query_str or query_bundle")
        return self._filter(query_bundle.query_str, nodes)
