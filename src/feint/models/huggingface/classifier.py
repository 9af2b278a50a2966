"""A Hugging Face sequence classifier, with its weights in torch or in an ONNX file."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from feint.errors import FeintError
from feint.fingerprints import digest
from feint.models.folders import CONFIG
from feint.models.huggingface import fast_copies, hub
from feint.models.onnx_graphs import Session
from feint.models.protocols import Batch, Classifier, FasterCopy, Features, Floats, Runner, Text, Trainable
from feint.models.torch_modules import (
    MAX_PADDING,
    TOKEN_BUDGET,
    by_length,
    device_of,
    padded_size,
    run_module,
    scoring,
    token_budget,
)
from feint.storage import checksum

# These are scored alone and in one batch, to see whether padding changes their logits.
PADDING_SAMPLES = ("a", "This is a good film", "This is a long text, and it is here to make the other two look short.")
PADDING_TOLERANCE = 1e-4  # Rounding may move a logit by this share of the largest.

AUTO_CLASS = "AutoModelForSequenceClassification"
# Below these sizes, making a faster copy takes longer than it saves.
AUTO_ROWS = 20
AUTO_WEIGHTS = 5_000_000


class TokenClassifier(Classifier):
    """Tokenizes, cuts and pads texts, whatever runs the weights. A subclass passes its `Runner` to `choose_padding`."""

    def __init__(self, name: str, config: Any, tokenizer: Any, window: int | None) -> None:
        self.multi_label = config.problem_type == "multi_label_classification"
        if config.problem_type == "regression" or (config.num_labels < 2 and not self.multi_label):
            cause = "does regression" if config.problem_type == "regression" else "has one output (num_labels=1)"
            raise FeintError(
                f"{name}: {cause}, so it is no classifier with two classes or more. If its score tells two "
                "classes apart, pass a function that returns the second's probability"
            )
        self.name = name
        self.tokenizer = tokenizer
        self.window = window
        self.labels = [str(config.id2label[index]) for index in range(config.num_labels)]
        self.padding_side: str | None = None  # With None, only texts of the same length share a batch.
        # A decoder finds a text's end by the padding token of its configuration, whatever the tokenizer's is.
        pad_ids = (getattr(config.get_text_config(), "pad_token_id", None), tokenizer.pad_token_id)
        self.pad_id = next((token for token in pad_ids if token is not None and token >= 0), None)

    def choose_padding(self, run: Runner) -> None:
        """Find a side on which padding leaves the logits as they are.

        Most models take it on the right, XLNet only on the left, and some, such as FNet, on neither.
        """
        try:
            alone = self.run_all(PADDING_SAMPLES, run, budget=0)
        except FeintError:
            raise
        except Exception as error:  # Each model and runtime fails in its own way.
            raise FeintError(f"{self.name}: fails on a sample text: {type(error).__name__}: {error!s:.300}") from error
        encoded = self.tokenize(PADDING_SAMPLES)
        for side in ("right", "left") if self.pad_id is not None else ():
            self.padding_side = side
            with suppress(Exception):  # A model that fails on a padded batch is never given one.
                padded = run(self.padded(encoded, range(len(PADDING_SAMPLES))))
                if np.abs(padded - alone).max() <= PADDING_TOLERANCE * np.abs(alone).max():
                    return
        self.padding_side = None

    def tokenize(self, texts: Sequence[Text], **options: Any) -> Any:
        return self.tokenizer(list(texts), truncation=self.window is not None, max_length=self.window, **options)

    def run_all(
        self,
        texts: Sequence[Text],
        run: Runner,
        budget: int = TOKEN_BUDGET,
        max_padding: float = MAX_PADDING,
        remembered: dict[str, Floats] | None = None,
    ) -> Floats:
        """The logits of all the texts, which are run in batches of like length.

        Texts with the same tokens are run once, as other capitals and spaces often are, and not at all if `remembered`.
        """
        known = {} if remembered is None else remembered
        encoded = self.tokenize(texts) if texts else {"input_ids": []}
        keys = [digest(*columns) for columns in zip(*encoded.values(), strict=True)]
        new = {key: row for row, key in enumerate(keys) if key not in known}
        for rows in self._batches({row: encoded["input_ids"][row] for row in new.values()}, budget, max_padding):
            logits = run(self.padded(encoded, rows))
            if logits.shape[1:] != (len(self.labels),):
                raise FeintError(
                    f"{self.name}: gives a text an output of shape {logits.shape[1:]}, "
                    f"but its config.json names {len(self.labels)} classes"
                )
            known.update(zip((keys[row] for row in rows), logits, strict=True))
        return np.array([known[key] for key in keys], np.float64).reshape(len(texts), len(self.labels))

    def _batches(self, token_ids: Mapping[int, list[int]], budget: int, max_padding: float) -> Iterator[list[int]]:
        """Indices of texts that can be run together without changing each other's logits."""
        end_token = self.tokenizer.eos_token_id
        groups = defaultdict(list)
        for row, ids in token_ids.items():
            may_be_padded = bool(self.padding_side and ids)
            # BART and T5 refuse a batch whose texts hold different numbers of end tokens.
            groups[ids.count(end_token), None if may_be_padded else len(ids)].append(row)
        for rows in groups.values():
            # A decoder without a padding token refuses any batch of more than one text.
            lengths = [len(token_ids[row]) for row in rows]
            for batch in by_length(lengths, 0 if self.pad_id is None else budget, max_padding):
                yield [rows[index] for index in batch]

    def padded(
        self, encoded: Mapping[str, Sequence[Sequence[int]]], rows: Sequence[int], least_width: int = 1
    ) -> Features:
        """These rows of a tokenizer's output, padded to one length. An empty text becomes one padding token."""
        width = max(least_width, *(len(encoded["input_ids"][row]) for row in rows))
        features = {key: np.zeros((len(rows), width), np.int64) for key in encoded}
        features["input_ids"][:] = self.pad_id or 0
        for key, table in features.items():
            for target, row in zip(table, rows, strict=True):
                values = encoded[key][row]
                start = width - len(values) if self.padding_side == "left" else 0
                target[start : start + len(values)] = values
        return features

    def spans(self, text: Text, side: int = 0) -> list[tuple[int, int]]:
        """Where each token lies in the text, or in that side of a pair. Other tokens have (0, 0)."""
        encoded = self.tokenize([text], return_offsets_mapping=True)
        owners = zip(encoded.sequence_ids(0), encoded["offset_mapping"][0], strict=True)
        return [span if owner == side else (0, 0) for owner, span in owners]

    def visible(self, text: Text, side: int = 0) -> int:
        part = text if isinstance(text, str) else text[side]
        if self.window is None or len(self._ids(text)) < self.window:
            return len(part)
        if self.tokenizer.truncation_side == "left":
            self.warn_once(
                f"reads only the last {self.window} tokens of a long text. Such texts are not counted as truncated, "
                "and an attack also spends queries on their unread start"
            )
            return len(part)
        if self.tokenizer.is_fast:
            last_read = max(end for _, end in self.spans(text, side))
        else:
            last_read = self._shortest_equal_prefix(text, side)
        return last_read if part[last_read:].strip() else len(part)

    def _shortest_equal_prefix(self, text: Text, side: int) -> int:
        """For a tokenizer without offsets: the fewest characters that give the same tokens as the whole text."""
        whole = self._ids(text)

        def is_enough(length: int) -> bool:
            if isinstance(text, str):
                return self._ids(text[:length]) == whole
            return self._ids((text[0], text[1][:length]) if side else (text[0][:length], text[1])) == whole

        return bisect_left(range(len(text if isinstance(text, str) else text[side])), True, key=is_enough)

    def _ids(self, text: Text) -> list[int]:
        return self.tokenize([text])["input_ids"][0]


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
        return self._fingerprint_of(hub.fingerprint(self.module, self.tokenizer))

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
            if self._gains_by_packing:  # These are its own layers in fp32, without the work that no logit needs.
                return self.run_all(texts, fast_copies.PackedEncoder(self.module), max_padding=1.0)
            return self.run_all(texts, partial(run_module, self.module), token_budget(self.module))

    @property
    def _gains_by_packing(self) -> bool:
        return self.is_packable_encoder and self.module.num_parameters() >= AUTO_WEIGHTS

    def on_backend(self, backend: str, texts: Sequence[Text]) -> tuple[str | None, FasterCopy | None]:
        if backend not in ("auto", "torch"):
            return backend, fast_copies.checked_copy(self, backend, texts)
        may_pay = backend == "auto" and len(texts) >= AUTO_ROWS and self.module.num_parameters() >= AUTO_WEIGHTS
        fast = fast_copies.fastest_copy(self, texts, may_export=True) if may_pay else None
        return fast.backend if fast else "torch", fast

    def copy_without_export(self, texts: Sequence[Text]) -> FasterCopy | None:
        return fast_copies.fastest_copy(self, texts) if self._gains_by_packing else None

    def encode(self, texts: Sequence[Text]) -> Batch:
        encoded = self.tokenize(texts)
        longest = max(1, *map(len, encoded["input_ids"]))
        width = min(padded_size(longest), self.window or longest) if self.padding_side == "right" else longest
        features = self.padded(encoded, range(len(texts)), width)
        return {key: torch.from_numpy(value) for key, value in features.items()}

    @property
    def on_cpu(self) -> bool:
        return device_of(self.module).type == "cpu"

    @property
    def is_packable_encoder(self) -> bool:
        """On an accelerator, one padded batch is faster than many small steps."""
        return self.on_cpu and self.padding_side == "right" and fast_copies.can_be_packed(self.module)

    @property
    def is_packable_decoder(self) -> bool:
        return self.on_cpu and self.padding_side == "right" and fast_copies.has_prefixes_to_share(self.module)

    def forward(self, batch: Batch) -> torch.Tensor:
        if self.is_packable_encoder:
            return fast_copies.PackedEncoder(self.module).forward(batch)
        return self.module(**{key: value.to(device_of(self.module)) for key, value in batch.items()}).logits

    def pieces(self, word: str) -> list[int]:
        # The space gives the pieces that the word has inside a sentence.
        return self.tokenizer.encode(f" {word}", add_special_tokens=False)


class OnnxTransformer(TokenClassifier):
    """A transformer as Optimum exports it, with its `config.json` and tokenizer beside it or one folder up."""

    checksum: str

    def __init__(self, path: Path, session: Session) -> None:
        folder = next((parent for parent in path.resolve().parents[:2] if (parent / CONFIG).exists()), None)
        if folder is None:
            raise FeintError(f"{path}: takes tokens, so it needs its config.json and tokenizer files beside it")
        config, tokenizer = hub.load_config_and_tokenizer(str(folder))
        super().__init__(str(path), config, tokenizer, hub.token_limit(config, tokenizer))
        known = {*self.tokenize(["a"]), "attention_mask", "token_type_ids", "position_ids"}
        if unknown := [name for name in session.inputs if name not in known]:
            raise FeintError(f"{path}: takes {', '.join(unknown)}, which its tokenizer does not give")
        self.session = session
        self.checksum = checksum(path)
        self.weights_are_hidden = session.has_external_weights
        self._settings = hub.settings_fingerprint(config, tokenizer)
        self.first_position = hub.first_position(config)
        self.choose_padding(self._run)

    @property
    def fingerprint(self) -> str:
        return self._fingerprint_of(self.checksum, self._settings)

    def logits(self, texts: Sequence[Text]) -> Floats:
        return self.run_all(texts, self._run)

    def _run(self, features: Features) -> Any:
        mask = features.get("attention_mask", np.ones_like(features["input_ids"]))
        positions = np.maximum(mask.cumsum(1) - 1, 0) + self.first_position
        return self.session({**features, "attention_mask": mask, "position_ids": positions})
