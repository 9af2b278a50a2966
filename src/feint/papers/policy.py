"""`policy:FOLDER`: LexicalAT's trained generator as an attack. It can be listed without torch."""

from dataclasses import dataclass
from pathlib import Path

from feint.attacks.protocols import NEEDS_ENGLISH, Attack, Searching, Target
from feint.errors import needs_extra
from feint.text.edits import Edits


@dataclass(init=False)
class PolicyAttack(Attack):
    """Makes one rewrite with the generator that LexicalAT saved in FOLDER.

    As in training, there is no cap on changed words, and no check of their fit.
    """

    generator: str  # The fingerprint of its weights.
    needs = NEEDS_ENGLISH

    def __init__(self, folder: str) -> None:
        with needs_extra("torch", "--attack policy"):
            from feint.papers.lexicalat import Generator

        self._generator = Generator.load(Path(folder).expanduser())
        self.generator = self._generator.fingerprint

    def run(self, target: Target) -> Searching:
        yield []  # There is nothing to ask, since the referee scores the one rewrite when it confirms it.
        return self.rewrite(target)

    def rewrite(self, target: Target) -> Edits:
        if not self.works_in(target.language):
            return ()
        return self._generator.rewrite(target.text, target.rng.getrandbits(60))
