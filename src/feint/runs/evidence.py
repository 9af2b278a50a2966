"""Whether the records in a run's folder are about the model at hand.

A fingerprint covers a model's weights where Feint can see them. Of a function or an endpoint it covers only the
answers to a few sample texts, so those are asked again about the stored rows.
"""

import math
from collections.abc import Sequence
from typing import Any

from feint.attacks.engine.records import Record
from feint.attacks.engine.referee import Case
from feint.attacks.engine.scheduler import score_all
from feint.data.splits import sample
from feint.errors import FeintError
from feint.models.protocols import Model
from feint.progress import note, warn
from feint.runs.folder import RunFolder
from feint.tasks.base import Setup

SAMPLED_ROWS = 16  # So many stored rows are checked where queries cost money, or where a run is only being resumed.
OTHER_OUT = "Nothing was overwritten: choose another --out, or delete that folder"

# For the original and then any attacked text: what the model says, and the margin of the original.
Reading = tuple[list[str], float]


def records_count(run: RunFolder, setup: Setup, gated: bool, finished: bool) -> bool:
    """Whether the run's records may be used. Those of another model are refused, and False means "start again"."""
    model, earlier = setup.model, run.manifest
    require_same_file(run, model)
    if not model.weights_are_hidden and (earlier.checksum or not model.checksum):
        if gated and finished and _has_user_code(earlier.job.attack_options):
            note(f"{run.path}: attacking every row again, since a gate cannot tell whether the attack has changed")
            return False
        return True
    if model.may_change_unseen and gated and finished:
        raise FeintError(f"{run.path}: is finished, and {model.name} may have changed since; give the gate a new --out")
    # An interrupted command that is run again on the same file pays nothing for its finished rows.
    if finished or gated or not model.may_change_unseen:
        check_all = (finished or gated) and model.max_total_queries is None
        _require_same_answers(run, setup, None if check_all else SAMPLED_ROWS)
    if gated and not model.may_change_unseen:
        # Another function may agree on every stored text, and yet fall to edits that this one withstood.
        note(f"{run.path}: attacking every row again, since a gate cannot tell whether {model.name} has changed")
        return False
    return True


def require_same_file(run: RunFolder, model: Model) -> None:
    if run.manifest.checksum and model.checksum and run.manifest.checksum != model.checksum:
        raise FeintError(f"{run.path}: was made with another model: the file {model.name} has changed. {OTHER_OUT}")


def _has_user_code(config: object) -> bool:
    """Whether an attack's settings hold the fingerprint of a function, which cannot see all that the function uses."""
    if isinstance(config, dict):
        return "code" in config or "search_code" in config or _has_user_code(list(config.values()))
    return isinstance(config, list) and any(map(_has_user_code, config))


def _require_same_answers(run: RunFolder, setup: Setup, limit: int | None) -> None:
    index_of = {name: index for index, name in enumerate(setup.ids)}
    answered = [record for record in run.records() if record.status in ("fooled", "held", "wrong")]
    records = sample(answered, limit, 0)
    cases = [setup.case(index_of[record.id]) for record in records]
    readings = _readings(setup, cases, records)
    changed = [record for record, now in zip(records, readings, strict=True) if not _agree(now, _stored(record, now))]
    if not changed:
        return
    if not all(map(_agree, readings, _readings(setup, cases, records))):
        warn(f"{setup.model.name}: answers differently each time, so it cannot be checked against the stored rows")
        return
    raise FeintError(
        f"{run.path}: was made with another model: {setup.model.name} now answers {len(changed)} of {len(records)} "
        f"stored rows differently, such as id {changed[0].id}. {OTHER_OUT}"
    )


def _readings(setup: Setup, cases: Sequence[Case], records: Sequence[Record]) -> list[Reading]:
    inputs = [
        [case.model_input(text) for text in (record.original, record.attacked) if text is not None]
        for case, record in zip(cases, records, strict=True)
    ]
    outputs = score_all((item for row in inputs for item in row), setup.score)
    return [_reading(case, [outputs[item] for item in row]) for case, row in zip(cases, inputs, strict=True)]


def _reading(case: Case, outputs: Sequence[Any]) -> Reading:
    if case.goal is None or any(isinstance(output, Exception) for output in outputs):
        return [], 0.0
    goal = case.goal(outputs[0])
    return [goal.read(output) for output in outputs], goal.margin(outputs[0])


def _stored(record: Record, now: Reading) -> Reading:
    """A record that has no margin is judged by its answers alone."""
    answers = [str(record.before), *([] if record.attacked is None else [str(record.after)])]
    return answers, record.details.get("margin", now[1])


def _agree(first: Reading, second: Reading) -> bool:
    """Margins may differ a little, since floating-point sums depend on the batch."""
    return first[0] == second[0] and math.isclose(first[1], second[1], rel_tol=1e-3, abs_tol=1e-3)
