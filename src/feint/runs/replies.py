"""An endpoint's replies, kept in the folder of an unfinished run, so that no query is paid for twice."""

import hashlib
import json
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from feint.runs.folder import REPLIES, RunFolder, json_line
from feint.tasks.base import Setup


class StoredReplies:
    """Scores as the setup does, but asks only about new inputs. An error is not stored, so it is asked again."""

    def __init__(self, setup: Setup, run: RunFolder, append: Callable[[bytes], None]) -> None:
        self.setup = setup
        self.append = append
        self.lock = threading.Lock()
        self.known: dict[str, Any] = {}
        for _, line in run.lines(REPLIES):
            with suppress(ValueError, TypeError):  # A damaged line only costs its query again.
                key, stored = json.loads(line)
                self.known[key] = setup.restored(stored)

    def __call__(self, inputs: Sequence[Any]) -> list[Any]:
        keys = [hashlib.blake2b(ascii(item).encode(), digest_size=12).hexdigest() for item in inputs]
        new = {key: item for key, item in zip(keys, inputs, strict=True) if key not in self.known}
        outputs = dict(zip(new, self.setup.score(list(new.values())) if new else (), strict=True))
        good = {key: output for key, output in outputs.items() if not isinstance(output, Exception)}
        with self.lock:
            self.append(b"".join(json_line((key, self.setup.stored(output))) for key, output in good.items()))
            self.known |= good
        return [outputs[key] if key in outputs else self.known[key] for key in keys]


@contextmanager
def storing_replies(setup: Setup, run: RunFolder) -> Iterator[StoredReplies]:
    """The file goes once the block has ended well, since the records then hold all that matters."""
    with run.appending(REPLIES) as append:
        yield StoredReplies(setup, run, append)
    (run.path / REPLIES).unlink()
