"""Attack names to attacks."""

from pathlib import Path

from feint.api.options import ATTACK, TRIES, require_choice, require_positive, require_share
from feint.attacks.asides import AsideAttack, read_asides
from feint.attacks.distractors.attack import DistractorAttack
from feint.attacks.learned import PolicyAttack
from feint.attacks.protocols import Attack
from feint.attacks.synonym import SynonymAttack
from feint.errors import FeintError
from feint.storage import PathLike


def classifier_attack(name: str | None, max_change: float, asides: PathLike | None) -> Attack:
    name = name or ATTACK
    require_share(max_change=max_change)
    if asides is not None and name != "aside":
        raise FeintError("--asides goes with --attack aside")
    if name.startswith("policy:"):
        return PolicyAttack(Path(name.removeprefix("policy:")).expanduser())
    require_choice("attack", name, ("synonym", "aside", "policy:FOLDER"))
    if name == "aside":
        return AsideAttack(read_asides(None if asides is None else Path(asides)), own=asides is not None)
    return SynonymAttack(max_change)


def reader_attack(name: str | None, tries: int | None, distractors: int | None) -> DistractorAttack:
    require_choice("attack", name or "distractor", ["distractor"])
    require_positive(tries=tries, distractors=distractors)
    return DistractorAttack(tries or TRIES, distractors or 1)
