"""Hugging Face readers: one kind points at its answer in the passage, and the other, such as Flan-T5, writes it."""

import copy
import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any

import torch

from feint.data.metrics import answer_words
from feint.errors import FeintError
from feint.fingerprints import digest
from feint.models.chat_replies import REASONING_STARTS, is_reasoning_mark, without_reasoning
from feint.models.huggingface import hub
from feint.models.protocols import Answer, Query, Reader, without_errors
from feint.models.span_reader import HOPELESS, QUESTION_TOKENS, WINDOW, SpanReader, Window, slide
from feint.models.torch_modules import device_of, in_batches, scoring, token_budget

EXTRACTIVE_CLASS = "AutoModelForQuestionAnswering"
PROMPT = "Answer the question from the context.\n\nContext: {context}\n\nQuestion: {question}\nAnswer:"
ABSTAINING_PROMPT = PROMPT.replace("context.", 'context. If the question is unanswerable, say "unanswerable".')
NO_ANSWER_REPLIES = (["unanswerable"], ["no", "answer"])  # These are compared without case and punctuation.
REPLY_TOKENS = 48
CHAT_REPLY_TOKENS = 256  # A chat model may talk or think before it answers, and stops by itself when it is done.
# All else in a model's generation config, such as a repetition penalty, would make decoding other than greedy.
MARKER_SETTINGS = ("bos_token_id", "eos_token_id", "decoder_start_token_id", "forced_bos_token_id")
NO_THINKING = {"enable_thinking": False, "thinking": False, "reasoning_effort": "low"}  # Templates' own switches.
LONGEST_PROMPT = 4096  # In tokens. Some models take far more, but not in a time that a CPU can afford.
_SLOT = re.compile(r"\{(question|context)\}")


class TransformerReader(SpanReader):
    """A transformer that points at the first and last token of its answer."""

    learning_rate, batch_size, epochs = 2e-5, 8, 1

    def __init__(self, name: str, device: torch.device, revision: str | None = None) -> None:
        self.name = name
        self.commit = hub.commit_of(name, revision)
        self.module, self.tokenizer, untrained = hub.load_pretrained(EXTRACTIVE_CLASS, name, device, self.commit)
        if untrained:
            raise FeintError(f"{name}: is no trained question-answering model, but the data are questions")
        if not self.tokenizer.is_fast:
            raise FeintError(f"{name}: its tokenizer gives no offsets, so its answers cannot be found in the passage")
        self.window = min(WINDOW, hub.window_of(self.module.config, self.tokenizer))

    @property
    def fingerprint(self) -> str:
        return digest(hub.fingerprint(self.module, self.tokenizer), self.window, self.may_abstain)

    def save(self, folder: Path) -> None:
        hub.save_pretrained(self.module, self.tokenizer, folder)

    def windows(self, queries: Sequence[Query]) -> Iterator[Window]:
        question_room = min(QUESTION_TOKENS, self.window // 4)
        for index, query in enumerate(queries):
            asked = self.tokenizer(query.question, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
            question = query.question[: max([0, *(end for _, end in asked["offset_mapping"][:question_room])])]
            for number, passage in enumerate(query.passages):
                yield from self._slide(index, number, question.strip(), passage)

    def _slide(self, query_index: int, passage_index: int, question: str, passage: str) -> Iterator[Window]:
        """The windows of one passage. Each repeats the question and the special tokens."""
        encoded = self.tokenizer(question, passage, return_offsets_mapping=True, verbose=False)
        in_passage = [position for position, side in enumerate(encoded.sequence_ids()) if side == 1]
        if not in_passage or not passage.strip():
            return
        offsets = encoded.pop("offset_mapping")
        ids = encoded["input_ids"]
        first, last = in_passage[0], in_passage[-1] + 1
        for part in slide(len(in_passage), self.window - (len(ids) - len(in_passage))):
            features = {key: row[:first] + row[first:last][part] + row[last:] for key, row in encoded.items()}
            classifier_token = self.tokenizer.cls_token_id
            null = features["input_ids"].index(classifier_token) if classifier_token in ids else 0
            yield Window(query_index, passage_index, features, first, offsets[first:last][part], part.start, null)

    def forward(self, windows: Sequence[Window]) -> torch.Tensor:
        # A window counts its positions from the start, so the padding must come last.
        batch = self.tokenizer.pad([window.features for window in windows], padding_side="right", return_tensors="pt")
        output = self.module(**batch.to(device_of(self.module)))
        possible = torch.zeros_like(batch["input_ids"], dtype=torch.bool)
        for row, window in zip(possible, windows, strict=True):
            row[window.first : window.first + len(window.offsets)] = row[window.null] = True
        logits = torch.stack([output.start_logits, output.end_logits], dim=1).float()
        return logits.masked_fill(~possible.unsqueeze(1), HOPELESS)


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
        self.has_encoder = hub.design_of(name, self.commit) == "encoder-decoder"
        auto_class = "AutoModelForSeq2SeqLM" if self.has_encoder else "AutoModelForCausalLM"
        self.module, self.tokenizer, has_random_weights = hub.load_pretrained(auto_class, name, device, self.commit)
        if has_random_weights:
            raise FeintError(f"{name}: lacks some weights of a model that generates text")
        # A decoder writes on from the end of its prompt, so any padding must stand before that.
        self.tokenizer.padding_side = "right" if self.has_encoder else "left"
        window = hub.window_of(self.module.config, self.tokenizer)
        self._chat_frame = self._frame()
        self._is_chat_with_room = self._chat_frame is not None and window >= 8 * CHAT_REPLY_TOKENS
        self.reply_tokens = CHAT_REPLY_TOKENS if self._is_chat_with_room else REPLY_TOKENS
        self.prompt_tokens = min(LONGEST_PROMPT, window if self.has_encoder else window - self.reply_tokens)
        self._decode_greedily()

    def _frame(self) -> tuple[str, str] | None:
        """What the chat template puts before and after the user's message, with thinking switched off."""
        if self.has_encoder or not self.tokenizer.chat_template:
            return None
        opening, closing = self.tokenizer.apply_chat_template(
            [{"role": "user", "content": "\0"}], tokenize=False, add_generation_prompt=True, **NO_THINKING
        ).split("\0")
        # A template without a switch may open the reasoning itself, which is then closed at once.
        return opening, closing + ("\n</think>\n\n" if closing.rstrip().endswith("<think>") else "")

    def _decode_greedily(self) -> None:
        own = self.module.generation_config
        markers = {name: getattr(own, name, None) for name in MARKER_SETTINGS}
        self.module.generation_config = type(own)(**markers, pad_token_id=self.tokenizer.pad_token_id)
        ends = own.eos_token_id if isinstance(own.eos_token_id, list) else [own.eos_token_id]
        self._ends = {*ends, self.tokenizer.eos_token_id} - {None}
        self.module.generation_config.eos_token_id = sorted(self._ends) or None
        added = self.tokenizer.added_tokens_decoder
        special = {*self.tokenizer.all_special_ids, *(index for index, token in added.items() if token.special)}
        self._unspoken = {index for index in special if not is_reasoning_mark(self.tokenizer.decode([index]))}

    @property
    def fingerprint(self) -> str:
        return digest(hub.fingerprint(self.module, self.tokenizer), self.prompt, self.reply_tokens)

    def abstaining(self, allowed: bool) -> "GenerativeReader":
        reader = copy.copy(self)
        if not self._has_own_prompt:
            reader.prompt = ABSTAINING_PROMPT if allowed else PROMPT
        return reader

    def read(self, queries: Sequence[Query]) -> list[Answer]:
        return without_errors(self.outputs(queries))

    def outputs(self, queries: Sequence[Query]) -> Sequence[Answer | Exception]:
        prompts = [self._fitted(query.question, "\n\n".join(query.passages)) for query in queries]
        with scoring(self.module), hub.quietly():
            return list(map(self._answer, in_batches(self._generate, prompts, 8 * token_budget(self.module))))

    def _generate(self, prompts: list[list[int]]) -> list[list[int]]:
        batch = self.tokenizer.pad({"input_ids": prompts}, return_tensors="pt").to(device_of(self.module))
        output = self.module.generate(**batch, max_new_tokens=self.reply_tokens)
        # A decoder repeats its prompt, and any other model starts with a marker.
        return output[:, 1 if self.has_encoder else batch["input_ids"].shape[1] :].tolist()

    def _answer(self, tokens: list[int]) -> Answer | FeintError:
        """The answer without any reasoning, or the error that an endpoint would give for such a reply."""
        written = list(takewhile(lambda token: token not in self._ends, tokens))
        reply = self.tokenizer.decode([token for token in written if token not in self._unspoken]).strip()
        text = without_reasoning(reply)
        is_cut_off = len(written) >= self.reply_tokens
        may_think = self._chat_frame is not None and REASONING_STARTS.search("".join(self._chat_frame))
        if text is None or (is_cut_off and (self._is_chat_with_room or may_think)):
            advice = "ask for a short answer with --prompt"
            return FeintError(f"{self.name}: the reply was cut off after {len(written)} tokens; {advice}")
        if reply and not text:
            return FeintError(f"{self.name}: the reply holds reasoning but no answer")
        if is_cut_off:
            # A model that merely continues a text never stops, so its first words are all the answer there is.
            self.warn_once(f"a reply was cut off after {self.reply_tokens} tokens, and is judged as it stands")
        return Answer("" if answer_words(text) in NO_ANSWER_REPLIES else text)

    def _fitted(self, question: str, context: str) -> list[int]:
        """The prompt's tokens. Where they are too many, the context loses its end, so that the question stays."""
        tokens = self._tokens(question, context)
        while len(tokens) > self.prompt_tokens:
            if not context:
                raise FeintError(f"{self.name}: the prompt and the question alone are longer than its window")
            self.warn_once(f"reads {self.prompt_tokens} tokens at most, so long contexts are cut; see --vote")
            context = context[: len(context) * self.prompt_tokens // len(tokens) * 49 // 50]
            tokens = self._tokens(question, context)
        return tokens

    def _tokens(self, question: str, context: str) -> list[int]:
        values = {"question": question, "context": context}
        # The slots are filled in one pass, so that braces in a user's text stay text.
        text = _SLOT.sub(lambda slot: values[slot[1]], self.prompt)
        if self._chat_frame is None:
            return self._encode(text, add_special_tokens=True)
        # The template's own markers must be special tokens, and any that a passage imitates must stay text.
        opening, closing = self._chat_frame
        markers = {"split_special_tokens": False}
        return self._encode(opening, **markers) + self._encode(text) + self._encode(closing, **markers)

    def _encode(self, text: str, add_special_tokens: bool = False, **options: Any) -> list[int]:
        return self.tokenizer(text, add_special_tokens=add_special_tokens, verbose=False, **options)["input_ids"]
