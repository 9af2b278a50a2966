"""`feint.answer`."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from feint.data.tables import read_text
from feint.errors import FeintError
from feint.models.readers import Query
from feint.options import catalogue as option
from feint.options.declaring import Option, documented
from feint.options.groups import Options
from feint.shields.building import shielded_reader
from feint.storage import PathLike

Question = Annotated[str, Option("The question.")]
Context = Annotated[
    PathLike | Iterable[PathLike],
    Option(
        "A passage or a text file, or several. In Python, a string is the passage and a Path is read.", repeatable=True
    ),
]


@documented
def answer(
    reader: option.Model,
    *,
    question: Question,
    context: Context,
    shield: option.Shield = False,
    selector: option.Selector | None = None,
    keep: option.Keep | None = None,
    confidence: option.Confidence | None = None,
    abstain: option.Abstain = True,
    vote: option.Vote = False,
    prompt: option.Prompt | None = None,
    encoding: option.Encoding | None = None,
    revision: option.Revision | None = None,
    device: option.Device = Options.device,
    **others: option.Others,
) -> dict[str, Any]:
    """Answer one question from one passage or several.

    Returns:
        The `answer` (empty if there is none), its `passage`, `start`, `end` and `score`, and the sentences that a
        shield `dropped`. Under a vote, also the count of passages in its `support`, and its `rivals`.

    Example:
        >>> feint.answer("deepset/tinyroberta-squad2", question="Who led them?", context="Rollo led them.")["answer"]
    """
    options = Options.of(locals())
    given = [context] if isinstance(context, str | os.PathLike) else context
    passages = tuple(part if isinstance(part, str) else read_text(Path(part), encoding) for part in given)
    if not question.strip() or not "".join(passages).strip():
        raise FeintError("neither the question nor the context may be empty")
    (said,) = shielded_reader(reader, options, abstain).read([Query(question, passages)])
    dropped = [
        {**span._asdict(), "text": passages[span.passage][span.start : span.end], "reason": reason}
        for span, reason in zip(said.dropped, said.drop_reasons, strict=True)
    ]
    place = {"passage": said.passage, "start": said.start, "end": said.end}
    votes = {"support": said.support, "rivals": [rival._asdict() for rival in said.rivals]}
    return {"answer": said.text, **place, "score": said.score, "dropped": dropped, **votes}
