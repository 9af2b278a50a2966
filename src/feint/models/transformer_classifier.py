"""A Hugging Face sequence classifier."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch

from feint.errors import FeintError
from feint.models import hub, weights
from feint.models.devices import device_of, padded_size, scoring, token_budget
from feint.models.fast.packed_encoder import PackedEncoder, can_be_packed
from feint.models.protocols import Batch, FasterCopy, Floats, Rewrites, Text, Trainable
from feint.models.token_classifier import Features, TokenClassifier

AUTO_CLASS = "AutoModelForSequenceClassification"
# Below these sizes, making a faster copy takes longer than it saves.
AUTO_ROWS = 20
AUTO_WEIGHTS = 5_000_000


def run_module(module: torch.nn.Module, features: Features) -> Any:
    """The logits of one padded batch, as an array."""
    inputs = {key: torch.from_numpy(value).to(device_of(module)) for key, value in features.items()}
    return module(**inputs).logits.float().cpu().numpy()


class TransformerClassifier(TokenClassifier, Trainable):
    """A transformer with a classification head, whose weights are in torch."""

    kind = "transformer"
    module: Any
    learning_rate, batch_size, epochs = 2e-5, 32, 3

    def __init__(
        self,
        name: str,
        device: torch.device,
        new_labels: Sequence[str] | None = None,
        revision: str | None = None,
        multi_label: bool = False,
    ) -> None:
        """Load a model; with `new_labels`, give it a head for those classes, which is `multi_label` or not."""
        changes: dict[str, Any] = {}
        if new_labels:
            changes = {
                "id2label": dict(enumerate(new_labels)),
                "label2id": {label: index for index, label in enumerate(new_labels)},
                "problem_type": "multi_label_classification" if multi_label else "single_label_classification",
            }
        self.commit = hub.commit_of(name, revision)
        self.module, tokenizer, has_random_weights = hub.load_pretrained(
            AUTO_CLASS, name, device, self.commit, **changes
        )
        if has_random_weights:
            hub.refuse_setfit(name, self.commit)
        self.fresh = has_random_weights or bool(new_labels)
        super().__init__(name, self.module.config, tokenizer, hub.token_limit(self.module.config, tokenizer))
        with scoring(self.module), hub.quietly():
            self.choose_padding(partial(run_module, self.module))

    def save(self, folder: Path) -> None:
        self.module.config.id2label = dict(enumerate(self.labels))
        self.module.config.label2id = {label: index for index, label in enumerate(self.labels)}
        hub.save_pretrained(self.module, self.tokenizer, folder)

    @property
    def fingerprint(self) -> str:
        return self.fingerprint_with(weights.fingerprint(self.module))

    @property
    def embedding(self) -> torch.nn.Embedding:
        # An encoder-decoder's shared table is never called: each half calls a layer that is tied to it.
        reads_text = self.module.base_model.encoder if self.module.config.is_encoder_decoder else self.module
        return reads_text.get_input_embeddings()

    def require_gradients(self) -> None:
        if not self.tokenizer.is_fast:
            raise FeintError(f"{self.name}: its tokenizer gives no offsets, so its gradients cannot be traced to words")
        if self.padding_side == "left":
            raise FeintError(f"{self.name}: is padded on the left, so its gradients cannot be traced to words")

    def logits(self, texts: Sequence[Text]) -> Floats:
        with scoring(self.module):
            return self.run_all(texts, partial(run_module, self.module), token_budget(self.module))

    def choose_backend(self, wanted: str, rows: int) -> str:
        too_small = rows < AUTO_ROWS or self.module.num_parameters() < AUTO_WEIGHTS
        return "torch" if wanted == "auto" and too_small else wanted

    def on_backend(self, backend: str, texts: Sequence[Text]) -> tuple[str | None, FasterCopy | None]:
        from feint.models.fast.choosing import checked_copy, fastest_copy

        if backend == "torch":
            return "torch", None
        fast = fastest_copy(self, texts) if backend == "auto" else checked_copy(self, backend, texts)
        return fast.backend if fast else "torch", fast

    def untimed_copy(self, texts: Sequence[Text]) -> FasterCopy | None:
        from feint.models.fast.choosing import untimed_copy

        return untimed_copy(self, texts) if self.module.num_parameters() >= AUTO_WEIGHTS else None

    def encode(self, texts: Sequence[Text]) -> Batch:
        encoded = self.tokenize(texts)
        longest = max(1, *map(len, encoded["input_ids"]))
        width = min(padded_size(longest), self.window or longest) if self.padding_side == "right" else longest
        features = self.padded(encoded, range(len(texts)), width)
        return {key: torch.from_numpy(value) for key, value in features.items()}

    def rewrite_encoder(self, words: Sequence[str]) -> Callable[[Rewrites], Batch]:
        return lambda rewrites: self.encode(rewrites.texts())

    @property
    def is_packable_encoder(self) -> bool:
        """On an accelerator, one padded batch is faster than many small steps."""
        return device_of(self.module).type == "cpu" and self.padding_side == "right" and can_be_packed(self.module)

    def forward(self, batch: Batch) -> torch.Tensor:
        if self.is_packable_encoder:
            return PackedEncoder(self.module).forward(batch)
        return self.module(**{key: value.to(device_of(self.module)) for key, value in batch.items()}).logits

    def pieces(self, word: str) -> list[int]:
        # The space gives the pieces that the word has inside a sentence.
        return self.tokenizer.encode(f" {word}", add_special_tokens=False)

    def knows(self, word: str) -> bool:
        return self.tokenizer.unk_token_id not in self.pieces(word)
