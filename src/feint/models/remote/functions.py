"""An endpoint as a batch function, of the kind that a user could have written.

An input that the server refuses gets its error in place of a result, so no other is sent twice.
"""

import re
from collections.abc import Sequence
from typing import Any

from feint.data.labels import label_key
from feint.errors import FeintError
from feint.models.remote.client import Client

Input = str | tuple[str, str]  # a text, or a pair of them
READING = ("question", "context")


class JsonFunction:
    """Posts `{"inputs": [...]}`, and takes a list of results, bare or under one key."""

    def __init__(self, client: Client, fields: Sequence[str]) -> None:
        self.client, self.fields = client, fields

    def __call__(self, inputs: Sequence[Input]) -> list[Any]:
        endpoint = self.client.endpoint
        items = [item if isinstance(item, str) else dict(zip(self.fields, item, strict=True)) for item in inputs]
        batches = [items[at : at + endpoint.batch_size] for at in range(0, len(items), endpoint.batch_size)]
        replies = self.client.post_all([{endpoint.request_key: batch} for batch in batches], len(items))
        results: list[Any] = []
        for reply, batch in zip(replies, batches, strict=True):
            if not isinstance(reply, Exception):
                results += self._listed(reply, len(batch))
            elif len(batch) == 1:
                results.append(reply)
            else:  # to find the input to blame
                own = inputs[len(results) : len(results) + len(batch)]
                results += self(own[: len(own) // 2]) + self(own[len(own) // 2 :])
        return results

    def _listed(self, reply: Any, count: int) -> list[Any]:
        if isinstance(reply, dict):
            lists = [key for key, value in reply.items() if isinstance(value, list)]
            reply = reply.get(self.client.endpoint.response_key or (lists[0] if len(lists) == 1 else None))
        if isinstance(reply, list) and len(reply) == count:
            return reply
        return [FeintError(f"{self.client.name}: the reply holds no list of {count} results; see response_key")] * count


class ChatFunction:
    """Fills the prompt, and reads the reply as one of `labels` or, for a question, as the answer."""

    def __init__(self, client: Client, labels: Sequence[str], fields: Sequence[str]) -> None:
        self.client, self.labels, self.fields = client, labels, fields

    def __call__(self, inputs: Sequence[Input]) -> list[Any]:
        replies = self.client.post_all([self._body(item) for item in inputs], len(inputs))
        return [r if isinstance(r, Exception) else self._read(r, item) for r, item in zip(replies, inputs, strict=True)]

    def _body(self, item: Input) -> dict[str, Any]:
        endpoint = self.client.endpoint
        values = {"text": item} if isinstance(item, str) else dict(zip(self.fields, item, strict=True))
        if missing := [name for name in values if f"{{{name}}}" not in endpoint.prompt]:
            raise FeintError(f"{self.client.name}: for these data the prompt needs {{{missing[0]}}}")
        values["labels"] = ", ".join(self.labels)
        # In one pass, so that braces in a user's text stay text.
        prompt = re.sub(r"\{(\w+)\}", lambda slot: values.get(slot[1], slot[0]), endpoint.prompt)
        messages = [{"role": "user", "content": prompt}]
        return {"model": endpoint.model, "messages": messages, "temperature": 0, "max_tokens": endpoint.max_tokens}

    def _read(self, reply: Any, item: Input) -> str | Exception:
        try:
            said = str(reply["choices"][0]["message"]["content"] or "").strip()
        except (KeyError, IndexError, TypeError):
            return FeintError(f"{self.client.name}: the reply is no chat completion; check the url")
        if not isinstance(item, str) and self.fields == READING:
            return "" if label_key(said.strip(".\"' ")) == label_key(self.client.endpoint.no_answer) else said
        by_key = {label_key(label): label for label in self.labels}
        longest_first = "|".join(map(re.escape, sorted(by_key, key=len, reverse=True)))  # "not spam" before "spam"
        label = rf"(?<!\w)(?:{longest_first})(?!\w)"
        named = set(re.findall(label, label_key(said)))
        denied = re.search(r"(?:\bno[tn]?|n['’]t)[ -](?:\w+ )?\0", re.sub(label, "\0", label_key(said)))
        if len(named) == 1 and by_key and not denied:
            return by_key[named.pop()]
        return FeintError(f"{self.client.name}: the reply {said!r:.80} does not name one of {', '.join(self.labels)}")


RemoteFunction = JsonFunction | ChatFunction
