"""A Hugging Face model that writes its answer, such as Flan-T5 or a small chat model, as a reader.

feint evaluate google/flan-t5-base questions.json --match contains
"""

import copy
import re
from collections.abc import Sequence
from typing import Any

import torch

from feint.data.answers import answer_words
from feint.errors import FeintError
from feint.models import hub, weights
from feint.models.batching import by_length
from feint.models.devices import device_of, scoring, token_budget
from feint.models.readers import Answer, Query, Reader
from feint.progress import warn
from feint.seeds import digest

PROMPT = "Answer the question from the context.\n\nContext: {context}\n\nQuestion: {question}\nAnswer:"
ABSTAINING_PROMPT = PROMPT.replace("context.", 'context. If the question is unanswerable, say "unanswerable".')
NO_ANSWER_REPLIES = (["unanswerable"], ["no", "answer"])  # These are compared without case and punctuation.
REPLY_TOKENS = 48
LONGEST_PROMPT = 4096  # In tokens. Some models take far more, but not in a time that a CPU can afford.
_SLOT = re.compile(r"\{(question|context)\}")


class GenerativeReader(Reader):
    """It decodes greedily, so the same query always gets the same reply. A reply has no offsets and no score."""

    weights_are_hidden = False

    def __init__(self, name: str, device: torch.device, revision: str | None, prompt: str | None) -> None:
        self.name = name
        self.prompt = PROMPT if prompt is None else prompt
        self._has_own_prompt = prompt is not None
        if set(_SLOT.findall(self.prompt)) != {"question", "context"}:
            raise FeintError("--prompt: must hold {question} and {context}")
        self.commit = hub.commit_of(name, revision)
        self.has_encoder = hub.generative_design(name, self.commit) == "encoder-decoder"
        auto_class = "AutoModelForSeq2SeqLM" if self.has_encoder else "AutoModelForCausalLM"
        self.module, self.tokenizer, has_random_weights = hub.load_pretrained(auto_class, name, device, self.commit)
        if has_random_weights:
            raise FeintError(f"{name}: lacks some weights of a model that generates text")
        # A decoder writes on from the end of its prompt, so any padding must stand before that.
        self.tokenizer.padding_side = "right" if self.has_encoder else "left"
        window = min(LONGEST_PROMPT, hub.window_of(self.module.config, self.tokenizer))
        self.prompt_tokens = window if self.has_encoder else window - REPLY_TOKENS
        self._has_warned = False

    @property
    def fingerprint(self) -> str:
        return digest(weights.fingerprint(self.module), self.prompt, REPLY_TOKENS)

    @property
    def on_gpu(self) -> bool:
        return device_of(self.module).type == "cuda"

    def abstaining(self, allowed: bool) -> "GenerativeReader":
        reader = copy.copy(self)
        if not self._has_own_prompt:
            reader.prompt = ABSTAINING_PROMPT if allowed else PROMPT
        return reader

    def read(self, queries: Sequence[Query]) -> list[Answer]:
        prompts = [self._fitted(query.question, "\n\n".join(query.passages)) for query in queries]
        replies: dict[int, str] = {}
        with scoring(self.module), hub.quietly():
            for rows in by_length([len(prompt) for prompt in prompts], 4 * token_budget(self.module)):
                replies.update(zip(rows, self._generate([prompts[row] for row in rows]), strict=True))
        texts = (replies[row].strip() for row in range(len(queries)))
        return [Answer("" if answer_words(text) in NO_ANSWER_REPLIES else text) for text in texts]

    def _generate(self, prompts: list[list[int]]) -> list[str]:
        batch = self.tokenizer.pad({"input_ids": prompts}, return_tensors="pt").to(device_of(self.module))
        output = self.module.generate(
            **batch, max_new_tokens=REPLY_TOKENS, do_sample=False, num_beams=1, pad_token_id=self.tokenizer.pad_token_id
        )
        written = output if self.has_encoder else output[:, batch["input_ids"].shape[1] :]
        return self.tokenizer.batch_decode(written, skip_special_tokens=True)

    def _fitted(self, question: str, context: str) -> list[int]:
        """The prompt's tokens. Where they are too many, the context loses its end, so that the question stays."""
        tokens = self._tokens(question, context)
        while len(tokens) > self.prompt_tokens:
            if not context:
                raise FeintError(f"{self.name}: the prompt and the question alone are longer than its window")
            if not self._has_warned:
                warn(f"{self.name}: reads {self.prompt_tokens} tokens at most, so long contexts are cut; see --vote")
                self._has_warned = True
            context = context[: len(context) * self.prompt_tokens // len(tokens) * 49 // 50]
            tokens = self._tokens(question, context)
        return tokens

    def _tokens(self, question: str, context: str) -> list[int]:
        values = {"question": question, "context": context}
        # The slots are filled in one pass, so that braces in a user's text stay text.
        text = _SLOT.sub(lambda slot: values[slot[1]], self.prompt)
        if self.has_encoder or not self.tokenizer.chat_template:
            return self._encode(text, add_special_tokens=True)
        # The template's own markers must be special tokens, and any that a passage imitates must stay text.
        messages = [{"role": "user", "content": "\0"}]
        opening, closing = self.tokenizer.apply_chat_template(
            messages, tokenize=False, add_generation_prompt=True
        ).split("\0")
        markers = {"split_special_tokens": False}
        return self._encode(opening, **markers) + self._encode(text) + self._encode(closing, **markers)

    def _encode(self, text: str, add_special_tokens: bool = False, **options: Any) -> list[int]:
        return self.tokenizer(text, add_special_tokens=add_special_tokens, verbose=False, **options)["input_ids"]
