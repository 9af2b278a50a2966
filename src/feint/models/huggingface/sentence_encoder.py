"""A sentence encoder in the format of sentence-transformers, and the head that SetFit or Feint saved beside it.

Its `modules.json` lists a transformer, a pooling, and then any dense layers and normalisations. They are run here, so
that neither library is needed, and no class that a file names is imported.
"""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import nn

from feint.errors import FeintError
from feint.fingerprints import digest
from feint.models import folders
from feint.models.huggingface import hub
from feint.models.scikit_learn import Encoder, HeadClassifier, load_estimator
from feint.models.torch_modules import in_batches, load_weights, pick_device, scoring, seeded, token_budget
from feint.options.catalogue import ModelOptions
from feint.storage import checksum, read_json

# Each takes the states of a batch's tokens, and a mask that is 1 for those that count. Results join in this order.
POOLINGS: dict[str, Callable[[torch.Tensor, torch.Tensor], torch.Tensor]] = {
    "cls": lambda states, mask: states.take_along_dim(mask.argmax(1, keepdim=True), 1)[:, 0],
    "max": lambda states, mask: states.masked_fill(mask == 0, -torch.inf).amax(1),
    "mean": lambda states, mask: (states * mask).sum(1) / mask.sum(1).clamp(min=1),
    "mean_sqrt_len_tokens": lambda states, mask: (states * mask).sum(1) / mask.sum(1).clamp(min=1).sqrt(),
    "weightedmean": lambda states, mask: POOLINGS["mean"](states, mask * torch.ones_like(mask).cumsum(1)),
    "lasttoken": lambda states, mask: states.take_along_dim(mask.cumsum(1).argmax(1, keepdim=True), 1)[:, 0],
}
OLD_NAMES = {"cls": "cls_token", "max": "max_tokens", "mean": "mean_tokens", "weightedmean": "weightedmean_tokens"}
ACTIVATIONS = {kind.__name__: kind for kind in (nn.Identity, nn.Tanh, nn.ReLU, nn.GELU, nn.Sigmoid, nn.SiLU)}
WAY_OUT = "load it with sentence-transformers, and pass (encoder, head) in Python"


class SentenceEncoder(Encoder):
    """A folder or a hub model. Without `modules.json`, its vector is the mean of its tokens' states."""

    def __init__(self, name: str, options: ModelOptions) -> None:
        super().__init__(name)
        self.commit = hub.commit_of(name, options.revision)
        self._files: dict[str, Path] = {}  # All that it has read beside the transformer.
        self._device = pick_device(options.device)
        self._pooling: dict[str, Any] = {}
        self._layers: list[Callable[[torch.Tensor], torch.Tensor]] = []
        try:
            with seeded(0):
                self._read_modules()
        except (LookupError, TypeError, AttributeError) as error:
            raise FeintError(f"{name}: its modules' settings are damaged ({error!r:.200})") from error
        self.fingerprint = digest(
            hub.fingerprint(self.module, self.tokenizer), list(map(checksum, self._files.values()))
        )

    def _file(self, filename: str) -> Path | None:
        if ".." in Path(filename).parts or Path(filename).is_absolute():
            raise FeintError(f"{self.name}: its modules.json names {filename}, which lies outside its folder")
        if found := hub.find_file(self.name, self.commit, filename):
            self._files[filename] = found
        return found

    def _settings(self, filename: str) -> Any:
        return read_json(found) if (found := self._file(filename)) else {}

    def _read_modules(self) -> None:
        for module in self._settings("modules.json"):
            library, kind, path = module["type"].split(".")[0], module["type"].split(".")[-1], module["path"]
            is_known = kind in ("Pooling", "Dense", "Normalize", "Dropout") or (kind == "Transformer" and not path)
            if library != "sentence_transformers" or not is_known:
                raise FeintError(f"{self.name}: Feint does not run its module {module['type']}; {WAY_OUT}")
            if kind == "Pooling":
                self._pooling = read_json(self._needed(f"{path}/config.json"))
            elif kind == "Dense":
                self._layers.append(self._dense(path))
            elif kind == "Normalize":
                self._layers.append(partial(nn.functional.normalize, dim=1))
        flagged = [mode for mode in POOLINGS if self._pooling.get(f"pooling_mode_{OLD_NAMES.get(mode, mode)}")]
        modes = self._pooling.get("pooling_mode") or flagged or "mean"
        self._modes = [modes] if isinstance(modes, str) else modes
        if unknown := set(self._modes) - set(POOLINGS):
            raise FeintError(f"{self.name}: Feint does not know its pooling, {min(unknown)}; {WAY_OUT}")

        is_t5 = "t5" in self._settings(folders.CONFIG).get("model_type", "")
        self._files.pop(folders.CONFIG, None)
        auto_class = "AutoModelForTextEncoding" if is_t5 else "AutoModel"
        self.module, self.tokenizer, is_random = hub.load_pretrained(auto_class, self.name, self._device, self.commit)
        if is_random:
            raise FeintError(f"{self.name}: lacks some weights of its encoder")
        reading, shared = map(self._settings, ("sentence_bert_config.json", "config_sentence_transformers.json"))
        self.window = reading.get("max_seq_length") or hub.window_of(self.module.config, self.tokenizer)
        self._lowers_case = reading.get("do_lower_case")
        self._prompt = shared["prompts"][name] if (name := shared.get("default_prompt_name")) else ""
        self._width = shared.get("truncate_dim")

    def _needed(self, filename: str) -> Path:
        if found := self._file(filename):
            return found
        raise FeintError(f"{self.name}: lacks {filename}, which its modules.json needs; {WAY_OUT}")

    def _dense(self, path: str) -> Callable[[torch.Tensor], torch.Tensor]:
        settings = read_json(self._needed(f"{path}/config.json"))
        activation = ACTIVATIONS.get(settings.get("activation_function", "Tanh").split(".")[-1])
        reads_tokens = settings.get("module_input_name", "sentence_embedding") != "sentence_embedding"
        if activation is None or reads_tokens or settings.get("use_residual"):
            raise FeintError(f"{self.name}: Feint does not run a dense layer like its {path}; {WAY_OUT}")
        linear = nn.Linear(settings["in_features"], settings["out_features"], settings.get("bias", True))
        load_weights(nn.ModuleDict({"linear": linear}), self._needed(f"{path}/model.safetensors"))
        return nn.Sequential(linear, activation()).to(self._device)

    def _tokenize(self, texts: list[str], **options: Any) -> Any:
        texts = [(self._prompt + text).lower() if self._lowers_case else self._prompt + text for text in texts]
        return self.tokenizer(texts, truncation=True, max_length=self.window, **options)

    def _encode(self, texts: list[str]) -> Any:
        encoded = self._tokenize(texts, return_attention_mask=True)
        rows = [dict(zip(encoded, values, strict=True)) for values in zip(*encoded.values(), strict=True)]
        with scoring(self.module), hub.quietly():
            return in_batches(self._pooled, rows, token_budget(self.module), lambda row: len(row["input_ids"]))

    def _pooled(self, rows: list[dict[str, list[int]]]) -> Any:
        batch = self.tokenizer.pad(rows, padding_side="right", return_tensors="pt").to(self._device)
        states, mask = self.module(**batch)[0], batch["attention_mask"][..., None]
        if self._prompt and not self._pooling.get("include_prompt", True):
            (prompt,) = self._tokenize([""])["input_ids"]
            mask[:, : len(prompt) - (prompt[-1] in self.tokenizer.all_special_ids)] = 0
        vectors = torch.cat([POOLINGS[mode](states, mask) for mode in self._modes], dim=1)
        for layer in self._layers:
            vectors = layer(vectors)
        vectors = vectors[:, : self._width]
        return (nn.functional.normalize(vectors) if self.normalises else vectors).cpu().numpy()

    def visible(self, text: str) -> int:
        if not self.tokenizer.is_fast or self.tokenizer.truncation_side == "left":
            return len(text)
        (spans,) = self._tokenize([text], return_offsets_mapping=True)["offset_mapping"]
        last_read = max((end for _, end in spans), default=0) - len(self._prompt)
        return max(0, last_read) if len(spans) == self.window and text[last_read:].strip() else len(text)

    def save(self, folder: Path) -> None:
        hub.save_pretrained(self.module, self.tokenizer, folder)
        for filename, source in self._files.items():
            (folder / filename).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, folder / filename)


def load_with_head(name: str, options: ModelOptions) -> HeadClassifier:
    """The model in a folder or on the hub. SetFit's own head is a pickle, so it needs `--allow-pickle`."""
    find = partial(hub.find_file, name, commit := hub.commit_of(name, options.revision))
    head_file = find(folders.HEAD) or find(folders.PICKLED_HEAD)
    if head_file is None:
        raise FeintError(
            f"{name}: is a SetFit model without a head: it has no {folders.PICKLED_HEAD} or {folders.HEAD}"
        )
    head = load_estimator(head_file, options.allow_pickle)
    settings = read_json(found) if (found := find(folders.SETFIT)) else {}
    encoder = SentenceEncoder(name, options)
    encoder.normalises = bool(settings.get("normalize_embeddings"))
    model = HeadClassifier(encoder, head, settings.get("labels"), checksum(head_file))
    model.commit = commit
    folders.restore_decisions(model, find(folders.CARD))
    return model
