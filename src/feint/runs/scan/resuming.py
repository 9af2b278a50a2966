"""Whether the replies in a scan's folder may be used again: they must come from the same model and revision."""

import json
import math
from typing import Any

from feint.attacks.engine.scheduler import score_all
from feint.errors import FeintError
from feint.progress import note, warn
from feint.runs.evidence import OTHER_OUT, SAMPLED_ROWS, require_same_file
from feint.runs.folder import SUMMARY, RunFolder
from feint.runs.scan.ledger import SCORES, key_of, stored_replies
from feint.runs.scan.subjects import Subject
from feint.storage import write_text
from feint.tasks.manifest import Job, Manifest


def start_or_resume(run: RunFolder, manifest: Manifest[Job], subject: Subject, gated: bool) -> bool:
    """Make the folder ready. Returns False if its stored result stands, because another revision made it."""
    earlier = run.earlier_manifest(manifest.job)
    finished = (run.path / SUMMARY).exists()
    model = subject.setup.model
    if earlier is None:
        _start(run, manifest)
        return True
    require_same_file(run, model)
    if earlier.revisions != manifest.revisions:
        reason = "another revision of the scan or shield, which made other choices"
        if finished and not gated:
            warn(f"{run.path}: this is the stored result of {reason}; name a new --out to measure again")
            return False
        warn(f"{run.path}: starting again, since it was begun by {reason}. Its old records stay in the folder")
        _start(run, manifest)
    elif model.weights_are_hidden and gated and (finished or not model.may_change_unseen):
        if model.max_total_queries:
            raise FeintError(f"{run.path}: is finished, and {model.name} may have changed; give the gate a new --out")
        note(f"{run.path}: scanning again, since a gate cannot tell whether {model.name} has changed")
        _start(run, manifest)
    elif model.weights_are_hidden and (finished or not model.may_change_unseen):
        _require_same_answers(run, subject)
    if subject.task.options.retry_errors:
        kept = (json.dumps([key, reply]) + "\n" for key, reply in stored_replies(run) if "error" not in reply)
        write_text(run.path / SCORES, "".join(kept))
    return True


def _start(run: RunFolder, manifest: Manifest[Job]) -> None:
    (run.path / SCORES).unlink(missing_ok=True)
    run.start(manifest)


def _require_same_answers(run: RunFolder, subject: Subject) -> None:
    """A function's fingerprint does not cover its weights, so it is asked again about some rows and some failures."""
    stored = dict(stored_replies(run))
    failures = {record.id: record for record in run.records() if record.attacked is not None}
    checks = []  # Each has a goal, a model input, and the margin that it had.
    ids = subject.setup.ids
    for index in sorted(range(len(ids)), key=lambda index: ids[index] not in failures):
        case = subject.case(index)
        reply = stored.get(key_of(case.id, case.model_input(case.text)), {})
        if case.goal and "output" in reply:
            output = subject.setup.restored(reply["output"])
            goal = case.goal(output)
            checks.append((goal, case.model_input(case.text), goal.margin(output)))
            edited = case.model_input(str(failures[case.id].attacked)) if case.id in failures else None
            if "margin" in (reply := stored.get(key_of(case.id, edited), {})):
                checks.append((goal, edited, reply["margin"]))
        if len(checks) >= SAMPLED_ROWS:
            break

    def margins_now() -> list[float]:
        outputs: dict[Any, Any] = score_all((item for _, item, _ in checks), subject.setup.score)
        return [
            math.inf if isinstance(outputs[item], Exception) else goal.margin(outputs[item]) for goal, item, _ in checks
        ]

    now = margins_now()
    if all(map(_agree, now, (margin for _, _, margin in checks))):
        return
    name = subject.setup.model.name
    if all(map(_agree, now, margins_now())):
        raise FeintError(f"{run.path}: was made with another model: {name} now answers differently. {OTHER_OUT}")
    warn(f"{name}: answers differently each time, so it cannot be checked against the stored rows")


def _agree(first: float, second: float) -> bool:
    """Margins may differ a little, since floating-point sums depend on the batch."""
    return math.isclose(first, second, rel_tol=1e-3, abs_tol=1e-3)
