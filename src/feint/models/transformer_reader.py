"""A Hugging Face extractive reader, with sliding windows over long passages."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import torch

from feint.errors import FeintError
from feint.models import hub
from feint.models.devices import device_of
from feint.models.readers import Query
from feint.models.span_reader import HOPELESS, QUESTION_TOKENS, WINDOW, SpanReader, Window, slide


class TransformerReader(SpanReader):
    learning_rate, batch_size, epochs = 2e-5, 8, 1

    def __init__(self, name: str, device: torch.device) -> None:
        self.name = name
        self.module, self.tokenizer, made_up = hub.load_pretrained("AutoModelForQuestionAnswering", name, device)
        if made_up:
            raise FeintError(f"{name}: is no trained question-answering model, but the data are questions")
        self.window = min(WINDOW, hub.window_of(self.module.config, self.tokenizer))

    def save(self, folder: Path) -> None:
        hub.save_pretrained(self.module, self.tokenizer, folder)

    def windows(self, queries: Sequence[Query]) -> Iterator[Window]:
        for index, query in enumerate(queries):
            asked = self.tokenizer(query.question, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
            question = query.question[: max([0, *(end for _, end in asked["offset_mapping"][: self._question_room])])]
            for number, passage in enumerate(query.passages):
                yield from self._slide(index, number, question.strip(), passage)

    @property
    def _question_room(self) -> int:
        return min(QUESTION_TOKENS, self.window // 4)

    def _slide(self, index: int, number: int, question: str, passage: str) -> Iterator[Window]:
        encoded = self.tokenizer(question, passage, return_offsets_mapping=True, verbose=False)
        own = [at for at, part in enumerate(encoded.sequence_ids()) if part == 1]
        if not own or not passage.strip():
            return
        offsets, ids = encoded.pop("offset_mapping"), encoded["input_ids"]
        first, last = own[0], own[-1] + 1
        for part in slide(len(own), self.window - (len(ids) - len(own))):
            features = {key: row[:first] + row[first:last][part] + row[last:] for key, row in encoded.items()}
            classifier_token = self.tokenizer.cls_token_id
            null = features["input_ids"].index(classifier_token) if classifier_token in ids else 0
            yield Window(index, number, features, first, offsets[first:last][part], part.start, null)

    def forward(self, windows: Sequence[Window]) -> torch.Tensor:
        batch = self.tokenizer.pad([window.features for window in windows], return_tensors="pt")
        output = self.module(**batch.to(device_of(self.module)))
        possible = torch.zeros_like(batch["input_ids"], dtype=torch.bool)
        for row, window in zip(possible, windows, strict=True):
            row[window.first : window.first + len(window.offsets)] = row[window.null] = True
        logits = torch.stack([output.start_logits, output.end_logits], dim=1).float()
        return logits.masked_fill(~possible.unsqueeze(1), HOPELESS)
