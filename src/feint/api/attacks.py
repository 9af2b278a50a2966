"""Attack names to attacks."""

from pathlib import Path

from feint.api.options import (
    ATTACK,
    TRIES,
    Names,
    require_choice,
    require_positive,
    require_share,
    require_unset,
    split_names,
)
from feint.attacks import word_attacks
from feint.attacks.asides import AsideAttack, read_asides
from feint.attacks.distractors.attack import DistractorAttack
from feint.attacks.learned import PolicyAttack
from feint.attacks.protocols import Attack
from feint.attacks.word_attacks import DisguiseAttack, WordAttack
from feint.data.replacements import read_replacements
from feint.seeds import digest
from feint.storage import PathLike

WORD_ATTACKS = {
    "synonym": word_attacks.wordnet_synonyms,
    "typo": word_attacks.typos,
    "disguise": word_attacks.disguises,
}


def classifier_attack(
    name: str | None, max_change: float, asides: PathLike | None, lexicon: PathLike | None, protect: Names | None
) -> Attack:
    name = name or ATTACK
    require_share(max_change=max_change)
    if not name.startswith("policy:"):
        require_choice("attack", name, (*WORD_ATTACKS, "aside", "policy:FOLDER"))
    require_unset(
        f"--attack {name}",
        asides=None if name == "aside" else asides,
        lexicon=None if name == "synonym" else lexicon,
        protect=None if name in WORD_ATTACKS else protect,
    )
    if name == "aside":
        return AsideAttack(read_asides(None if asides is None else Path(asides)), own=asides is not None)
    if name not in WORD_ATTACKS:
        return PolicyAttack(Path(name.removeprefix("policy:")).expanduser())
    protected = frozenset(word.lower() for phrase in split_names("protect", protect) or () for word in phrase.split())
    if lexicon is not None:
        table = read_replacements(Path(lexicon))
        return WordAttack(name, word_attacks.listed_synonyms(table), max_change, protected, {"lexicon": digest(table)})
    return (DisguiseAttack if name == "disguise" else WordAttack)(name, WORD_ATTACKS[name], max_change, protected)


def reader_attack(name: str | None, tries: int | None, distractors: int | None) -> DistractorAttack:
    require_choice("attack", name or "distractor", ["distractor"])
    require_positive(tries=tries, distractors=distractors)
    return DistractorAttack(tries or TRIES, distractors or 1)
