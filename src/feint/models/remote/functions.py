"""An endpoint as a batch function, of the kind that a user could have written.

An input that gets no result has its error in the result's place, so the others are not lost. That error
is an `InputRefused` if the server declined the input. A server that is down raises `ModelUnavailable`.
"""

import json
import re
from collections.abc import Sequence
from functools import partial
from typing import Any

from feint.data.labels import label_key
from feint.errors import FeintError, InputRefused
from feint.models.remote.chat_replies import answer_text
from feint.models.remote.client import Client, OnlyErrors, Request, WrongShape
from feint.models.remote.json_values import ERROR_KEYS, is_error, look_up
from feint.models.remote.settings import READING, SLOT
from feint.progress import warn

Input = str | tuple[str, str]
# A server that fails on these is not failing because of what an input says.
SAMPLE_TEXT = "The mill stands by a river."
SAMPLE_PAIR = ("Where does the mill stand?", SAMPLE_TEXT)


class JsonFunction:
    """Posts `{"inputs": [...]}`, and takes a list of results, bare or under one key."""

    def __init__(self, client: Client, fields: Sequence[str]) -> None:
        self.client = client
        self.fields = fields

    def __call__(self, inputs: Sequence[Input]) -> list[Any]:
        if not inputs:
            return []
        size = self.client.endpoint.batch_size
        batches = [inputs[start : start + size] for start in range(0, len(inputs), size)]
        sample = self._request([_sample_like(inputs[0])])
        replies = self.client.post_all([self._request(batch) for batch in batches], sample)
        results: list[Any] = []
        for reply, batch in zip(replies, batches, strict=True):
            if not isinstance(reply, Exception):
                results += reply
            elif len(batch) == 1:
                results.append(reply)
            else:
                # Halving a refused batch finds the input that is to blame.
                results += self(batch[: len(batch) // 2]) + self(batch[len(batch) // 2 :])
        return results

    def _request(self, batch: Sequence[Input]) -> Request:
        endpoint = self.client.endpoint
        body = {endpoint.request_key: [self._as_json(item) for item in batch], **endpoint.body}
        return Request(body, len(batch), partial(self._results, batch))

    def _as_json(self, item: Input) -> object:
        if self.client.endpoint.batch_shape == "nested":
            return [item] if isinstance(item, str) else list(item)
        return item if isinstance(item, str) else dict(zip(self.fields, item, strict=True))

    def _results(self, batch: Sequence[Input], reply: Any) -> list[Any]:
        entries = self._entries(reply)
        if not isinstance(entries, list) or len(entries) != len(batch):
            raise WrongShape(f"the reply holds no list of {len(batch)} results (see response_key and batch_shape)")
        results = [self._result(item, entry) for item, entry in zip(batch, entries, strict=True)]
        # If every entry is an error, the server may be down, which the client then checks.
        if all(isinstance(result, InputRefused) for result in results):
            raise OnlyErrors
        if all(isinstance(result, Exception) for result in results):
            raise WrongShape("no entry of the reply is a result (see reply_key)")
        return results

    def _entries(self, reply: Any) -> Any:
        """The part of a reply that should hold one entry for each input, or None."""
        if not isinstance(reply, dict):
            return reply
        if key := self.client.endpoint.response_key:
            try:
                return look_up(reply, key)
            except KeyError:
                return None
        lists = [value for key, value in reply.items() if isinstance(value, list) and key not in ERROR_KEYS]
        return lists[0] if len(lists) == 1 else None

    def _result(self, item: Input, entry: Any) -> Any:
        key = self.client.endpoint.reply_key
        try:
            result = look_up(entry, key) if key else entry
            if _is_result(result, _is_question(item, self.fields) and not is_error(entry)):
                return result
        except KeyError:
            pass
        excerpt = self.client.connection.excerpt(json.dumps(entry))
        if is_error(entry):
            return InputRefused(f"{self.client.name}: the server gave an error for this input: {excerpt}")
        return FeintError(f"{self.client.name}: the reply holds no result for this input (see reply_key): {excerpt}")


class ChatFunction:
    """Fills the prompt, and reads the reply as one of `labels` or, for a question, as the answer."""

    def __init__(self, client: Client, labels: Sequence[str], fields: Sequence[str]) -> None:
        self.client = client
        self.labels = labels
        self.fields = fields
        if client.endpoint.response_key:
            warn(f"{client.name}: a chat endpoint ignores response_key; reply_key names the key in a JSON reply")

    def __call__(self, inputs: Sequence[Input]) -> list[Any]:
        if not inputs:
            return []
        sample = self._request(_sample_like(inputs[0]))
        return self.client.post_all([self._request(item) for item in inputs], sample)

    def _request(self, item: Input) -> Request:
        endpoint = self.client.endpoint
        body = {
            "model": endpoint.model,
            "messages": self._messages(item),
            "temperature": 0,
            "max_tokens": endpoint.max_tokens,
            **endpoint.body,
        }
        sent = {name: value for name, value in body.items() if name not in endpoint.omit}
        return Request(sent, 1, partial(self._result, item))

    def _messages(self, item: Input) -> list[dict[str, str]]:
        endpoint = self.client.endpoint
        values = {"text": item} if isinstance(item, str) else dict(zip(self.fields, item, strict=True))
        if missing := [name for name in values if name not in endpoint.slots]:
            slot = f"{{{missing[0]}}}"
            advice = "" if SLOT.fullmatch(slot) else ", but a slot has only letters, digits and _; rename that column"
            raise FeintError(f"{self.client.name}: for these data the prompt needs {slot}{advice}")
        values["labels"] = ", ".join(self.labels)
        # The slots are filled in one pass, so that braces in a user's text stay text.
        fill = partial(SLOT.sub, lambda slot: values.get(slot[1], slot[0]))
        templates = {"system": endpoint.system, "user": endpoint.prompt}
        return [{"role": role, "content": fill(template)} for role, template in templates.items() if template]

    def _result(self, item: Input, completion: Any) -> str | FeintError:
        text = answer_text(completion, self.client)
        if isinstance(text, str) and self.client.endpoint.reply_key:
            text = self._json_field(text)
        if isinstance(text, FeintError):
            return text
        if _is_question(item, self.fields):
            return "" if label_key(text.strip(".\"' ")) == label_key(self.client.endpoint.no_answer) else text
        if (label := _named_label(text, self.labels)) is not None:
            return label
        advice = "; for a JSON reply, set reply_key" if "{" in text else ""
        excerpt = self.client.connection.excerpt(text)
        return FeintError(
            f"{self.client.name}: the reply {excerpt} does not name one of {', '.join(self.labels)}{advice}"
        )

    def _json_field(self, text: str) -> str | FeintError:
        """What the JSON object in a reply holds under `reply_key`. Models often wrap it in a code fence."""
        key = self.client.endpoint.reply_key
        try:
            value = look_up(json.loads(text[text.index("{") : text.rindex("}") + 1]), key)
            if value is None or isinstance(value, str):
                return (value or "").strip()
            if isinstance(value, int | float):
                return json.dumps(value)
        except (ValueError, KeyError, RecursionError):
            pass
        excerpt = self.client.connection.excerpt(text)
        return FeintError(f"{self.client.name}: the reply {excerpt} is no JSON object with one value under {key!r}")


RemoteFunction = JsonFunction | ChatFunction


def _sample_like(item: Input) -> Input:
    return SAMPLE_TEXT if isinstance(item, str) else SAMPLE_PAIR


def _is_question(item: Input, fields: Sequence[str]) -> bool:
    return not isinstance(item, str) and tuple(fields) == READING


def _is_result(value: Any, may_be_null: bool) -> bool:
    """Whether a JSON value has a form that classifiers or readers return. A reader's null means "no answer"."""
    if value is None:
        return may_be_null
    if not isinstance(value, dict):
        return value != [] and not is_error(value)
    if is_error(value):
        return value.get("label") is not None or bool(value.get("answer"))
    holds_scores = bool(value) and all(isinstance(score, int | float) for score in value.values())
    return holds_scores or any(key in value for key in ("label", "answer", "text"))


def _named_label(text: str, labels: Sequence[str]) -> str | None:
    """The one label that a reply names, or None if it names none or several, or denies it ("isn't spam")."""
    by_key = {label_key(label): label for label in labels}
    # The longest label is tried first, so that "not spam" is not read as "spam".
    longest_first = "|".join(map(re.escape, sorted(by_key, key=len, reverse=True)))
    # A digit of a decimal number, such as the 0 of 0.93, is not the label 0.
    any_label = rf"(?<!\w)(?!(?<=\d\.)\d)(?:{longest_first})(?!\w|(?<=\d)\.\d)"
    named = set(re.findall(any_label, label_key(text)))
    denied = re.search(r"(?:\bno[tn]?|n['’]t)[ -](?:\w+ )?\0", re.sub(any_label, "\0", label_key(text)))
    return by_key[named.pop()] if by_key and len(named) == 1 and not denied else None
