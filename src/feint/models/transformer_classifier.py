"""A Hugging Face sequence classifier."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from feint.errors import FeintError
from feint.models import hub, weights
from feint.models.batching import by_length
from feint.models.devices import device_of, scoring, token_budget
from feint.models.protocols import Batch, Floats, Rewrites

AUTO_CLASS = "AutoModelForSequenceClassification"


class TransformerClassifier:
    learning_rate, batch_size, epochs = 2e-5, 32, 3

    def __init__(self, name: str, device: torch.device, new_labels: Sequence[str] | None = None) -> None:
        """Load a model; with `new_labels`, give it a head for those classes."""
        options: dict[str, Any] = {}
        if new_labels:
            options = {
                "id2label": dict(enumerate(new_labels)),
                "label2id": {label: index for index, label in enumerate(new_labels)},
                "ignore_mismatched_sizes": True,
                "problem_type": "single_label_classification",
            }
        self.name = name
        self.module, self.tokenizer, made_up = hub.load_pretrained(AUTO_CLASS, name, device, **options)
        self.fresh = made_up or bool(new_labels)
        config = self.module.config
        if config.num_labels < 2 or config.problem_type in ("regression", "multi_label_classification"):
            raise FeintError(f"{name}: is not a single-label classifier with two classes or more")
        self.labels = [str(config.id2label[index]) for index in range(config.num_labels)]
        self.window = hub.window_of(self.module, self.tokenizer)

    def save(self, folder: Path) -> None:
        self.module.config.id2label = dict(enumerate(self.labels))
        self.module.config.label2id = {label: index for index, label in enumerate(self.labels)}
        hub.save_pretrained(self.module, self.tokenizer, folder)

    @property
    def fingerprint(self) -> str:
        return weights.fingerprint(self.module)

    def logits(self, texts: Sequence[str]) -> Floats:
        encoded = self.tokenizer(list(texts), truncation=True, max_length=self.window)
        result = np.empty((len(texts), len(self.labels)))
        with scoring(self.module):
            for rows in by_length([len(ids) for ids in encoded["input_ids"]], token_budget(self.module)):
                features = {key: [values[row] for row in rows] for key, values in encoded.items()}
                result[rows] = self.forward(self.tokenizer.pad(features, return_tensors="pt")).cpu().numpy()
        return result

    def visible(self, text: str) -> int:
        room = self.window - self.tokenizer.num_special_tokens_to_add()
        offsets = self.tokenizer(
            text, add_special_tokens=False, truncation=True, max_length=room + 1, return_offsets_mapping=True
        )["offset_mapping"]
        return int(offsets[room - 1][1]) if len(offsets) > room else len(text)

    def encode(self, texts: Sequence[str]) -> Batch:
        return dict(
            self.tokenizer(list(texts), padding=True, truncation=True, max_length=self.window, return_tensors="pt")
        )

    def rewrite_encoder(self, words: Sequence[str]) -> Callable[[Rewrites], Batch]:
        return lambda rewrites: self.encode(rewrites.texts())

    def forward(self, batch: Batch) -> torch.Tensor:
        device = device_of(self.module)
        return self.module(**{key: value.to(device) for key, value in batch.items()}).logits

    def knows(self, word: str) -> bool:
        return self.tokenizer.unk_token_id not in self.tokenizer.encode(word, add_special_tokens=False)
