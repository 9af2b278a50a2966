"""`feint.answer`."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from feint.api.readers import ReaderSource
from feint.api.tasks import Defence
from feint.data.tables import read_text
from feint.errors import FeintError
from feint.models.readers import Query
from feint.storage import PathLike


def answer(
    reader: ReaderSource,
    *,
    question: str,
    context: PathLike | Iterable[PathLike],
    shield: bool = False,
    selector: PathLike | None = None,
    keep: int | None = None,
    confidence: float | None = None,
    abstain: bool = True,
    encoding: str | None = None,
    device: str = "auto",
) -> dict[str, Any]:
    """Answer one question from a passage or a list of them. A string is the passage; a `Path` is read.

    Returns the `answer` (empty if there is none), its `passage`, `start`, `end` and `score`, and the
    sentences that a shield `dropped`.
    """
    given = [context] if isinstance(context, str | os.PathLike) else context
    passages = tuple(part if isinstance(part, str) else read_text(Path(part), encoding) for part in given)
    if not question.strip() or not "".join(passages).strip():
        raise FeintError("neither the question nor the context may be empty")
    defended = Defence(shield, selector, keep, confidence).around(reader, abstain, device)
    (said,) = defended.read([Query(question, passages)])
    return {
        "answer": said.text,
        "passage": said.passage,
        "start": said.start,
        "end": said.end,
        "score": said.score,
        "dropped": [{**span._asdict(), "text": passages[span.passage][span.start : span.end]} for span in said.dropped],
    }
