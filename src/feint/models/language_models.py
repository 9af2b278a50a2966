"""Two small pretrained models that judge a sentence: one fills in words, and one tells entailment."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import nn

from feint.errors import FeintError
from feint.models.huggingface import hub
from feint.models.huggingface.classifier import TransformerClassifier
from feint.models.protocols import Gap
from feint.models.torch_modules import device_of, in_batches, scoring, token_budget


class MaskedModel:
    """A masked language model with a WordPiece vocabulary in lower case."""

    def __init__(self, device: torch.device, name: str, commit: str | None) -> None:
        self.name = name
        self.module, self.tokenizer, _ = hub.load_pretrained("AutoModelForMaskedLM", name, device, commit)
        self.window = hub.window_of(self.module.config, self.tokenizer)
        self.index: dict[str, int] = self.tokenizer.get_vocab()
        self.words = sorted(self.index, key=self.index.__getitem__)
        vectors = self.module.get_input_embeddings().weight.detach().cpu()
        self.vectors = nn.functional.normalize(vectors - vectors.mean(0), dim=1)
        # The output layer is a third of the work, and is wanted at a few positions only.
        self.output = self.module.get_output_embeddings()
        place = next(name for name, layer in self.module.named_modules() if layer is self.output)
        self.module.set_submodule(place, nn.Identity())

    def log_probs(self, gaps: Sequence[Gap]) -> list[torch.Tensor]:
        """For each gap, a row of log-probabilities over `words` for each of its spans."""
        with scoring(self.module):
            encoded = list(map(self._encode, gaps))
            return in_batches(self._log_probs, encoded, token_budget(self.module), lambda gap: len(gap[0]))

    def _log_probs(self, encoded: Sequence[tuple[list[int], list[int]]]) -> Sequence[torch.Tensor]:
        ids, positions = zip(*encoded, strict=True)
        features = self.tokenizer.pad({"input_ids": list(ids)}, return_tensors="pt")
        states = self.module(**features.to(device_of(self.module))).logits
        wanted = torch.cat([row[at_gaps] for row, at_gaps in zip(states, positions, strict=True)])
        return self.output(wanted).log_softmax(-1).cpu().split(list(map(len, positions)))

    def _encode(self, gap: Gap) -> tuple[list[int], list[int]]:
        """The sentence's tokens, with one mask for each hidden span, and the position of each span among them."""
        encoded = self.tokenizer(gap.sentence, truncation=True, max_length=self.window, return_offsets_mapping=True)
        ids: list[int] = []
        places = dict.fromkeys(gap.spans, 0)
        for token, (start, end) in zip(encoded["input_ids"], encoded["offset_mapping"], strict=True):
            span = next((span for span in gap.spans if span[0] < end and start < span[1]), None)
            opens = span is not None and not places[span]
            if span and opens:
                places[span] = len(ids)
            if not (span and gap.hidden):
                ids.append(token)
            elif opens:
                ids.append(self.tokenizer.mask_token_id)
        return ids, [places[span] for span in gap.spans]


class Entailment:
    """A model that tells whether one sentence follows from another."""

    def __init__(self, device: torch.device, name: str, commit: str | None) -> None:
        self.name = name
        self.model = TransformerClassifier(name, device, revision=commit)
        labels = [label.lower() for label in self.model.labels]
        if "entailment" not in labels:
            raise FeintError(f"{self.name}: has no class called entailment")
        self.column = labels.index("entailment")

    def chances(self, pairs: Sequence[Any]) -> list[float]:
        """For each (premise, hypothesis), the probability that the second follows from the first."""
        return torch.from_numpy(self.model.logits(pairs)).softmax(1)[:, self.column].tolist()
