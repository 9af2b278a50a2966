"""What every classifier with a Hugging Face tokenizer shares, whatever runs its weights."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from feint.errors import FeintError
from feint.models.batching import MAX_PADDING, TOKEN_BUDGET, by_length
from feint.models.protocols import Classifier, Floats, Text
from feint.progress import warn
from feint.seeds import digest

Features = dict[str, NDArray[np.int64]]
Runner = Callable[[Features], Any]  # It takes one padded batch, and returns its logits.

# These are scored alone and in one batch, to see whether padding changes their logits.
PADDING_SAMPLES = ("a", "This is a good film", "This is a long text, and it is here to make the other two look short.")
PADDING_TOLERANCE = 1e-4  # Rounding may move a logit by this share of the largest.


class TokenClassifier(Classifier):
    """Tokenizes, cuts and pads texts. A subclass supplies the `Runner`, and passes it to `choose_padding`."""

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
        self._has_warned_of_cut = False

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

    def fingerprint_with(self, weights: str) -> str:
        """The fingerprint, given that of the weights. The end at which long texts are cut changes the scores too."""
        return digest(weights, "left") if self.tokenizer.truncation_side == "left" else weights

    def tokenize(self, texts: Sequence[Text], **options: Any) -> Any:
        return self.tokenizer(list(texts), truncation=self.window is not None, max_length=self.window, **options)

    def run_all(
        self, texts: Sequence[Text], run: Runner, budget: int = TOKEN_BUDGET, max_padding: float = MAX_PADDING
    ) -> Floats:
        """The logits of all the texts, which are run in batches of like length."""
        result = np.empty((len(texts), len(self.labels)))
        if texts:
            encoded = self.tokenize(texts)
            for rows in self._batches(encoded["input_ids"], budget, max_padding):
                logits = run(self.padded(encoded, rows))
                if logits.shape[1:] != result.shape[1:]:
                    raise FeintError(
                        f"{self.name}: gives a text an output of shape {logits.shape[1:]}, "
                        f"but its config.json names {len(self.labels)} classes"
                    )
                result[rows] = logits
        return result

    def _batches(self, token_ids: Sequence[list[int]], budget: int, max_padding: float) -> Iterator[list[int]]:
        """Indices of texts that can be run together without changing each other's logits."""
        end_token = self.tokenizer.eos_token_id
        groups = defaultdict(list)
        for row, ids in enumerate(token_ids):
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
            if not self._has_warned_of_cut:
                warn(
                    f"{self.name}: reads only the last {self.window} tokens of a long text. Such texts are not "
                    "counted as truncated, and an attack also spends queries on their unread start"
                )
                self._has_warned_of_cut = True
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
