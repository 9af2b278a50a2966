"""From what a user writes after `--attack`, `--against` or `--kinds` to variations, or to an attack.

A part is a built-in name or its plural, `broad`, a scan's folder or report, `file.py:name`, a variation or a function.
As an attack, `a,b` is a chain of stages, and `a+b` is one stage whose search uses the edits of both. In Python, a list
is a chain, and a list inside it is such a joint stage.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from feint.attacks.chains import Chain, distinct
from feint.attacks.protocols import Attack, Caller, FunctionVariation, Target, Variation
from feint.attacks.recipes import VariationAttack
from feint.attacks.variations.remarks import Asides, TemplateLines
from feint.errors import FeintError
from feint.progress import warn
from feint.registry import ATTACKS, VARIATIONS, construct, no_such
from feint.storage import read_json
from feint.user_code import names_a_python_file

BROAD = "broad"
POLICY = "policy:"
INTERNAL = ("thorough", "variations", "extra")  # Only Feint itself gives these arguments to its attacks.
# The kinds that `broad` or a scan stands for, each with the variants that were found. None stands for all of them.
Found = dict[str, set[str | None]]


def as_texts(result: Any) -> list[str]:
    """A function's rewrite, or its several rewrites, as a list. None means that it has nothing to offer."""
    if isinstance(result, set | frozenset):
        result = sorted(result, key=str)  # A set has no order of its own, and a run must repeat exactly.
    is_several = isinstance(result, Iterable) and not isinstance(result, str | bytes | Mapping)
    texts = [] if result is None else list(result) if is_several else [result]
    if not all(isinstance(text, str) for text in texts):
        raise FeintError(f"it returned {result!r:.80}; expected a text or a list of texts")
    return texts


def call_on_text(function: Callable[..., Any], target: Target) -> list[str]:
    """The rewrites that the user's function makes of a text."""
    rewrites = as_texts(function(target.text))
    if len(rewrites) == len(target.text) > 3 and all(len(rewrite) <= 2 for rewrite in rewrites):
        raise FeintError("it returned a rewrite for each character; it is given one text, and not a list of them")
    return rewrites


def find_variations(
    wanted: object,
    option: str = "attack",
    given: Mapping[str, Any] | None = None,
    used: set[str] | None = None,
) -> list[Variation]:
    """The variations that the user means, each once and under a name of its own.

    Args:
        wanted: What the user wrote.
        option: The option under which it was written, for error messages.
        given: Options such as `asides`. Each variation takes those that it has.
        used: The names of the options that were taken are added to this.
    """
    builder = AttackBuilder(None, call_on_text, given or {}, option=option, used=set() if used is None else used)
    return builder.variations(wanted)


@dataclass
class AttackBuilder:
    """Builds attacks for one task. Each part takes those of the `given` options that it has, which `used` notes."""

    task: str | None
    call: Caller
    given: Mapping[str, Any]
    device: str = "auto"
    option: str = "attack"
    used: set[str] = field(default_factory=set)

    def build(self, wanted: object) -> Attack:
        stages, found = read_stages(wanted, self.option)
        attacks = [self.stage([self._piece(part, found) for part in parts]) for parts in stages]
        if len({attack.edits_question for attack in attacks}) > 1:
            attacks = self._on_one_field(attacks, found)
        attack = attacks[0] if len(attacks) == 1 else Chain(attacks)
        if isinstance(wanted, str) and wanted.lower() == BROAD:
            attack.name = BROAD
        return attack

    def variations(self, wanted: object) -> list[Variation]:
        stages, found = read_stages(wanted, self.option)
        parts = {part if isinstance(part, str) else id(part): part for parts in stages for part in parts}
        variations = self._lent([self._piece(part, found) for part in parts.values()], "it offers no variation")
        names = distinct([variation.name for variation in variations])
        named = zip(variations, names, strict=True)
        return [variation.having(name=name, variants=variation.variants or (name,)) for variation, name in named]

    def stage(self, pieces: Sequence[Attack | Variation]) -> Attack:
        if len(pieces) == 1 and isinstance(attack := pieces[0], Attack):
            variations = attack.candidates
        else:
            variations = self._lent(pieces, "put a comma in place of the +")
            attack = construct(VariationAttack, {**self.given, "variations": variations}, self.used)
            attack.name = "+".join(piece.name for piece in pieces)
            attack.whole_context = any(isinstance(variation, FunctionVariation) for variation in variations)
        # A scan of a reader varies its questions, so the same names do here. A function rewrites the passages.
        attack.edits_question = self.task == "reading" and bool(variations) and not attack.whole_context
        if self.task == "reading" and len({isinstance(one, FunctionVariation) for one in variations}) > 1:
            raise FeintError(f"--{self.option} {attack.name}: {_TWO_FIELDS}")
        return attack

    def _lent(self, pieces: Sequence[Attack | Variation], advice: str) -> list[Variation]:
        variations: list[Variation] = []
        for piece in pieces:
            if isinstance(piece, Attack) and not piece.candidates:
                raise FeintError(f"--{self.option}: {piece.name} has a search of its own; {advice}")
            variations += piece.candidates if isinstance(piece, Attack) else [piece]
        others = [one for one in variations if one.adds_sentence and not isinstance(one, Asides)]
        return [one.without_those_of(others) if isinstance(one, Asides) else one for one in variations]

    def _on_one_field(self, attacks: Sequence[Attack], found: Found) -> list[Attack]:
        """Of what a scan found in a reader, the attacks on its passages are run."""
        names = [attack.name for attack in attacks if attack.edits_question]
        if not found.keys() >= set(names):
            raise FeintError(f"--{self.option} {','.join(attack.name for attack in attacks)}: {_TWO_FIELDS}")
        warn(f"what varies the question is left out; run that apart, with --{self.option} {','.join(names)}")
        return [attack for attack in attacks if not attack.edits_question]

    def _piece(self, part: object, found: Found) -> Attack | Variation:
        if isinstance(part, str) and part == TemplateLines.name and part in found:
            return TemplateLines(sorted(filter(None, found[part])))
        name, offered = ATTACKS.name_of(part), {**self.given, "device": self.device}
        if isinstance(part, str) and part.startswith(POLICY):
            name, part, offered = "policy", f"{POLICY}FOLDER", {"folder": part.removeprefix(POLICY)}
        elif isinstance(part, str) and part in ATTACKS.built_in:
            offered = {key: value for key, value in offered.items() if key not in INTERNAL}
        piece = ATTACKS.find(part)
        if self.task and not self._serves(piece):
            raise no_such(self.option, name, (key for key in ATTACKS.built_in if self._serves(ATTACKS.find(key))))
        piece = construct(piece, offered, self.used)
        if isinstance(piece, Attack):
            piece.name = name
            return piece
        if not isinstance(piece, Variation):
            if not callable(piece):
                expected = f"expected a function or a feint.Variation, not a {type(piece).__name__}"
                raise FeintError(f"--{self.option} {name}: {expected}")
            piece = FunctionVariation(piece, self.call, self.given.get("max_change"))
        variation = piece.having(name=piece.name or name)
        return _as_found(variation, found[part]) if isinstance(part, str) and part in found else variation

    def _serves(self, piece: Any) -> bool:
        """Whether a class, an object or a function is for this task. Variations serve both."""
        kind = piece if isinstance(piece, type) else type(piece)
        return not issubclass(kind, Attack) or piece.task == self.task or kind is ATTACKS.find("aside")


_TWO_FIELDS = "one attack cannot edit both the question and the passages; run them apart"


def _as_found(variation: Variation, variants: set[str | None]) -> Variation:
    """One signature that fools a model stands for others, so a kind that adds a sentence stays whole."""
    if variation.adds_sentence:
        return variation.having(found=tuple(sorted(filter(None, variants))))
    found = [variant for variant in variation.variants if variant in variants]
    return variation.only(found) if len(found) == len(variants) else variation


def read_stages(wanted: object, option: str) -> tuple[list[list[object]], Found]:
    """The parts of each stage, with the kinds that `broad` and a scan stand for in their place."""
    written = [[_usual_name(part) for part in parts] for parts in split_stages(wanted, option)]
    named = {part for parts in written for part in parts if isinstance(part, str)}
    found: Found = {}
    stages: list[list[object]] = []
    for parts in written:
        spelt_out: list[object] = []
        for part in parts:
            kinds = _kinds_of(part, option, named)
            spelt_out += [part] if kinds is None else [kind for kind in kinds if kind not in {*named, *found}]
            for kind, variants in (kinds or {}).items():
                found.setdefault(kind, {None} if kind in named else set()).update(variants)
        stages += [spelt_out] if parts[1:] and spelt_out else [[part] for part in spelt_out]
    return stages, found


def _usual_name(part: object) -> object:
    """A built-in name in the singular and in lower case. A name keeps its meaning even where a folder has it too."""
    if not isinstance(part, str):
        return part
    name = part.lower()
    spellings = (name, name.removesuffix("s"), name.removesuffix("ies") + "y")
    return next((spelling for spelling in spellings if spelling in (BROAD, *ATTACKS.built_in)), part)


def _kinds_of(part: object, option: str, named: Set[str]) -> Found | None:
    """The kinds that a part stands for, if it stands for several."""
    if isinstance(part, str) and part == BROAD:
        return {kind: {None} for kind in VARIATIONS.built_in if not _may_change_label(kind)}
    if hasattr(part, "findings"):  # This is what `feint.scan` returns.
        part = getattr(part, "folder", part)
    if not isinstance(part, str | os.PathLike) or names_a_python_file(part):
        return None
    if part in ATTACKS.built_in or str(part).startswith(POLICY):
        return None
    if not _exists(part):
        raise no_such(option, part, [*ATTACKS.built_in, BROAD, "a scan's folder"])
    return _found_by_scan(Path(part), option, {ATTACKS.name_of(name) for name in named})


def _found_by_scan(path: Path, option: str, named: Set[str]) -> Found:
    """The findings in a scan's folder, or in the folder of its report."""
    folder = path if path.is_dir() else path.parent
    file = path if path.suffix == ".json" and path.is_file() else folder / "summary.json"
    if not file.exists() and (folder / "manifest.json").exists():
        raise FeintError(f"{folder}: holds no finished scan; run a scan's command again to resume it")
    summary = read_json(file) if file.exists() else None
    if not isinstance(summary, dict) or "findings" not in summary:
        raise FeintError(f"{path}: holds no scan; make one with `feint scan MODEL DATA --out FOLDER`")
    found: Found = {}
    try:
        for finding in summary["findings"]:
            found.setdefault(str(finding["kind"]), set()).add(finding["variant"])
        observed = (summary.get("observed") or {}).get("kinds", ())
        lines = {line["text"] for kind in observed if kind["kind"] == TemplateLines.name for line in kind["lines"]}
    except (KeyError, TypeError) as error:
        raise FeintError(f"{file}: damaged ({error!r}); run the scan's command again") from error
    built_in = [kind for kind in found if kind in ATTACKS.built_in]
    usable = {kind: found[kind] for kind in built_in if kind in named or not _may_change_label(kind)}
    if TemplateLines.name in found and (lines := lines | found[TemplateLines.name] - {None}):
        usable[TemplateLines.name] = lines
    for kind in (kind for kind in found if kind not in {*usable, *named}):
        reason = "may change the label" if kind in ATTACKS.built_in else "is no built-in variation"
        warn(f"{path}: {kind:.80} is left out, since it {reason}; to use it, name it too")
    if not usable and not named & found.keys():
        raise FeintError(f"--{option} {path}: that scan found nothing that can be used here; try --{option} broad")
    return usable


def _may_change_label(kind: str) -> bool:
    return getattr(ATTACKS.find(kind), "may_change_label", False)


def split_stages(wanted: object, option: str = "attack") -> list[list[object]]:
    """The parts of each stage, as they are written."""
    if isinstance(wanted, Set | Iterator):
        wanted = sorted(wanted, key=ATTACKS.name_of) if isinstance(wanted, Set) else list(wanted)
    if isinstance(wanted, list | tuple):
        stages: list[list[object]] = []
        for item in wanted:
            stages += [list(item)] if isinstance(item, list | tuple) else split_stages(item, option)
    elif isinstance(wanted, str) and not _names_one_path(wanted):
        stages = [[part.strip() for part in stage.split("+")] for stage in wanted.split(",")]
    else:
        stages = [[wanted]]
    if not stages or not all(stages) or any(isinstance(part, str) and not part for stage in stages for part in stage):
        raise FeintError(f"--{option} {wanted!r}: a name is missing; write them as in aside,typo or aside+typo")
    return stages


def _names_one_path(wanted: str) -> bool:
    """The name of a file or folder may hold a comma or a plus sign itself."""
    if wanted.startswith(POLICY):
        return _exists(Path(wanted.removeprefix(POLICY)).expanduser())
    file, _, name = wanted.rpartition(":")
    return _exists(wanted) or (name.isidentifier() and _exists(file))


def _exists(path: str | os.PathLike[str]) -> bool:
    """Unlike `Path.exists`, this takes a list of names that is too long for a path."""
    return os.path.exists(path)  # noqa: PTH110
