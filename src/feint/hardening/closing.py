"""The closing check of a classifier: what it is measured on, before and after hardening."""

from collections import defaultdict
from dataclasses import dataclass, replace

from feint.attacks.protocols import Attack
from feint.attacks.recipes.aside import AsideAttack
from feint.attacks.recipes.variation_attack import VariationAttack
from feint.data.examples import Dataset
from feint.hardening.aiming import TrainingAim
from feint.hardening.check import CLEAN, NEGATIONS, Change, Check, judged
from feint.hardening.drawn import DrawnAttack
from feint.hardening.mix import REMARKS, harmless_kinds, variation
from feint.hardening.negations import negated
from feint.hardening.threats import Threats
from feint.models.protocols import Classifier
from feint.progress import note
from feint.runs.driver import Driver
from feint.tasks.classification.setup import ClassifierSetup

# These are the queries for each row and line. A mix has many lines, which a transformer could not afford.
QUERIES, TRANSFORMER_MIX_QUERIES = 200, 32
OTHER_KINDS = "unseen kinds of variation"
# Training against one of these attacks is so like training on these kinds that they do not count as unseen.
AKIN = {"synonyms": ["rewording"], "typos": ["typo", "misspelling"], "disguises": ["spacing"], "asides": ["aside"]}


@dataclass(frozen=True)
class ClosingCheck:
    before: Classifier
    after: Classifier
    threats: Threats
    aim: TrainingAim
    seed: int

    def measure(self, dev: Dataset, attacked: Dataset, contrast: Dataset | None, labelled: bool) -> Check:
        """Clean figures are for the `dev` rows, and robust ones for those that are `attacked`."""
        old, new = self.aim.right(self.before, dev), self.aim.right(self.after, dev)
        accuracy = {CLEAN: Change.between(old, new)}
        held_out = held_out_attacks(self.threats)
        setups = [
            ClassifierSetup(model, attacked, self.aim.aim, fast_copy=model.untimed_copy(attacked.inputs))
            for model in (self.before, self.after)
        ]
        for title, attack in {**trained_attacks(self.threats), **held_out}.items():
            note(f"checking both models against {title}")
            accuracy[title] = Change.between(*(self._held(setup, attack) for setup in setups))
        rows_by_class = defaultdict(list)
        for row, example in enumerate(dev.examples):
            for label in example.several:
                rows_by_class[label].append(row)
        per_class = {
            label: Change.between([old[row] for row in rows], [new[row] for row in rows])
            for label in self.after.labels
            if (rows := rows_by_class[label])
        }
        check = Check(len(attacked.examples), accuracy, held_out=list(held_out), per_class=per_class, labelled=labelled)
        if contrast:
            right = (self.aim.right(model, contrast) for model in (self.before, self.after))
            return judged(replace(check, contrast={"contrast rows": Change.between(*right)}))
        both_right = (example for row, example in enumerate(dev.examples) if old[row] and new[row])
        return judged(replace(check, contrast=self._negations(dev.having(both_right))))

    def _held(self, setup: ClassifierSetup, attack: Attack) -> list[bool]:
        queries = TRANSFORMER_MIX_QUERIES if self.threats.mix and not setup.model.fast else QUERIES
        records = Driver(setup, attack, queries, self.seed).records()
        held = {record.id for record in records if record.status == "held"}
        return [name in held for name in setup.ids]

    def _negations(self, data: Dataset) -> dict[str, Change]:
        """How often a negation changes each model's answer. Nobody has said what the new label is."""
        data = data.having(replace(row, text=text) for row in data.examples if (text := negated(row.text)))
        if not data.examples:
            return {}
        noticed = ([not same for same in self.aim.right(model, data)] for model in (self.before, self.after))
        return {NEGATIONS: Change.between(*noticed)}


def trained_attacks(threats: Threats) -> dict[str, Attack]:
    """Fresh searches over the edits that were trained on. Remarks are judged only by those that were held out."""
    return {
        name: threats.as_users_run_it(name) if name in threats.wanted else attack
        for name, attack in threats.attacks.items()
        if name not in ("asides", REMARKS)
    }


def held_out_attacks(threats: Threats) -> dict[str, Attack]:
    """The attacks whose variations training never saw, by their titles."""
    attacks: dict[str, Attack] = {}
    if threats.held_out_asides:
        attacks["unseen asides"] = AsideAttack([str(aside) for aside in threats.held_out_asides])
    for kind in threats.mix.held_out if threats.mix else ():
        if kind.kind != "aside":
            attacks[f"unseen {kind.kind}s"] = VariationAttack(variations=[kind])
    seen = {*threats.kinds, *(kind for name in threats.wanted for kind in AKIN.get(name, ()))}
    others = [variation(name) for name in harmless_kinds() if name not in seen]
    has_remarks = "asides" in threats.attacks or REMARKS in threats.attacks
    if others := [kind for kind in others if not (has_remarks and kind.adds_sentence)]:
        attacks[OTHER_KINDS] = DrawnAttack(OTHER_KINDS, others)
    return attacks
