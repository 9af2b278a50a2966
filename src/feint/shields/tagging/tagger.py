"""The tagger: a model that gives each token of a passage a role, for one question.

It is a LoRA adapter (Hu et al. 2021) over a small passage ranker. It reads a passage whole, so it needs no sentence
boundaries, and it can tell a request that belongs to its page from one that does not. `benchmarks/train_tagger.py`
trains it.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import peft
import torch
from safetensors.torch import load_file, save_file
from torch import nn
from torch.nn.utils.rnn import pad_sequence

from feint.errors import FeintError
from feint.models import folders, hub, weights
from feint.models.batching import by_length
from feint.models.devices import device_of, pick_device, scoring, seeded, token_budget
from feint.shields.tagging.marks import MARKS
from feint.shields.tagging.roles import ROLES, Tags
from feint.shields.tagging.windows import Window, windows

SHIPPED = Path(__file__).parents[2] / "resources/tagger"
WEIGHTS = "tagger.safetensors"
LORA_RANK = 32


class TaggerNet(nn.Module):
    def __init__(self, encoder: Any) -> None:
        super().__init__()
        encoder.pooler = None
        adapter = peft.LoraConfig(r=LORA_RANK, lora_alpha=2 * LORA_RANK, target_modules="all-linear")
        self.encoder = peft.get_peft_model(encoder, adapter)
        self.marks = nn.Embedding(MARKS, encoder.get_input_embeddings().embedding_dim, padding_idx=0)
        nn.init.normal_(self.marks.weight[1:], std=0.003)
        self.head = nn.Linear(encoder.config.hidden_size, len(ROLES))

    def forward(self, ids: torch.Tensor, marks: torch.Tensor, **others: torch.Tensor) -> torch.Tensor:
        vectors = self.encoder.get_input_embeddings()(ids) + self.marks(marks).sum(2)
        return self.head(self.encoder(inputs_embeds=vectors, **others).last_hidden_state)

    def adapter(self) -> dict[str, torch.Tensor]:
        """The weights that the base model lacks."""
        return {name: value for name, value in self.named_parameters() if value.requires_grad}


def batch_of(some: Sequence[Window]) -> dict[str, torch.Tensor]:
    """The net's arguments for these windows."""
    ids = pad_sequence([torch.from_numpy(window.ids) for window in some], batch_first=True)
    positions = torch.arange(ids.shape[1])
    return {
        "ids": ids,
        "marks": pad_sequence([torch.from_numpy(window.marks) for window in some], batch_first=True),
        "attention_mask": positions < torch.tensor([[len(window.ids)] for window in some]),
        "token_type_ids": (positions >= torch.tensor([[window.first] for window in some])).long(),
    }


class Tagger:
    def __init__(self, base: str, device: torch.device) -> None:
        """An untrained tagger over the encoder of that name."""
        encoder, self.tokenizer, _ = hub.load_pretrained("AutoModel", base, device)
        self.tokenizer.backend_tokenizer.no_truncation()
        self.module = TaggerNet(encoder).to(device)

    @classmethod
    def load(cls, device: str, folder: Path | None = None) -> "Tagger":
        folder = folder or SHIPPED
        base = folders.read_card(folder)["base"]
        with seeded(0):  # Building a net draws random numbers, and the caller's random state must stay as it is.
            tagger = cls(base, pick_device(device))
        adapter = load_file(folder / WEIGHTS)
        if adapter.keys() != tagger.module.adapter().keys():
            raise FeintError(f"{folder / WEIGHTS}: does not fit its base model, {base}")
        tagger.module.load_state_dict(adapter, strict=False)
        tagger.module.encoder = tagger.module.encoder.merge_and_unload()
        return tagger

    def save(self, folder: Path, card: dict[str, Any]) -> None:
        """Write the adapter into a folder. The card names its `base`, and says how it was trained."""
        folder.mkdir(parents=True, exist_ok=True)
        adapter = {name: value.detach().cpu().half() for name, value in self.module.adapter().items()}
        save_file(adapter, folder / WEIGHTS)
        (folder / folders.CARD).unlink(missing_ok=True)
        folders.seal(folder, card)

    @property
    def fingerprint(self) -> str:
        return weights.fingerprint(self.module)

    def tag(self, pairs: Sequence[tuple[str, str]]) -> list[Tags]:
        """The tags of each passage for its question."""
        windows_by_pair = [list(windows(self.tokenizer, question, passage)) for question, passage in pairs]
        flat = [window for group in windows_by_pair for window in group]
        chances: dict[int, np.ndarray] = {}
        with scoring(self.module):
            for rows in by_length([len(window.ids) for window in flat], token_budget(self.module)):
                batch = batch_of([flat[row] for row in rows])
                logits = self.module(**{name: value.to(device_of(self.module)) for name, value in batch.items()})
                chances.update(zip(rows, logits.float().softmax(-1).cpu().numpy(), strict=True))
        in_order = (chances[row] for row in range(len(flat)))
        return [_joined(group, [next(in_order) for _ in group]) for group in windows_by_pair]


def _joined(group: Sequence[Window], chances: Sequence[np.ndarray]) -> Tags:
    """One passage's tags, each from the window in which its token has the most context."""
    starts = [np.zeros(0, np.int64)]
    rows = [np.zeros((0, len(ROLES)), np.float32)]
    for window, window_chances in zip(group, chances, strict=True):
        starts.append(window.offsets[window.judged, 0])
        rows.append(window_chances[window.first : window.first + len(window.offsets)][window.judged])
    return Tags(np.concatenate(starts), np.concatenate(rows))
