"""A reader's remedies: the `shield` that drops planted text, the `vote` among passages, and `retraining`."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from feint.attacks.goals import has_code_word
from feint.attacks.planting import DistractorAttack, InstructionAttack, PoisonAttack
from feint.attacks.protocols import Attack, LabelledText
from feint.attacks.scheduler import score_all
from feint.data.metrics import RIGHT
from feint.data.questions import Question, Questions
from feint.data.splits import sample
from feint.errors import FeintError
from feint.fixing.folder import Fix, save
from feint.fixing.trial import SHIELD, TRAFFIC, Candidate, Part, Scorecard, Trial, milliseconds
from feint.models.loading import load_reader
from feint.models.protocols import Query, Reader
from feint.options.catalogue import ShieldOptions
from feint.progress import note
from feint.shields.defences import passage_filter, shielded_reader
from feint.tasks.answering.matching import Match
from feint.tasks.answering.task import rewritten
from feint.training.check import CLEAN, Right
from feint.training.hardening import harden
from feint.training.job import TrainingRequest
from feint.training.splits import question_splits

VOTE, RETRAINING = "vote", "retraining"
QUESTIONS, TRAINING_QUESTIONS = 150, 2000  # So many questions choose, and as many prove.


class ReaderTrial(Trial):
    def __init__(self, request: TrainingRequest) -> None:
        super().__init__(request)
        self.train, held_out, recipe = question_splits(request, 2 * QUESTIONS)
        if len(held_out) < 2:
            raise FeintError(
                f"{request.data.source}: too few questions to hold any out; add some, or name a --dev file"
            )
        self.questions = {"choice": held_out[::2], "proof": held_out[1::2]}
        self.given = self.plain = load_reader(request.model, request.model_options)
        while hasattr(self.plain, "reader"):
            self.plain = self.plain.reader
        self.has_passages = any(question.passages[1:] for question in held_out)
        # A reader is judged as it will be used, and one that the folder holds may always say "no answer".
        self.abstains = hasattr(self.plain, "save") or any(not question.answers for question in held_out)
        self.poison = PoisonAttack()
        self.poison.read_rows(LabelledText(question.text, question.answers or ()) for question in held_out)
        self.is_bare, self.baseline = self.given is self.plain, "given" if request.dev else "seen"
        self.recipe = recipe | {"model": self.given.fingerprint}

    def fronts(self) -> list[Candidate]:
        note("trying the defences that need no training")
        votes: list[Candidate] = [(VOTE,)] if self.has_passages else []
        try:
            passage_filter(ShieldOptions(), self.loading.device)
        except FeintError as error:  # It needs the `shield` extra.
            self.not_tried[SHIELD] = str(error)
            return votes
        return [*votes, (SHIELD,), *((SHIELD, *vote) for vote in votes)]

    def trainings(self) -> list[Candidate]:
        return [(RETRAINING,)] if hasattr(self.plain, "save") else []

    @cached_property
    def _retrained(self) -> Reader:
        train = Questions(self.request.data.source, sample(self.train, TRAINING_QUESTIONS, self.seed))
        request = self.hardening_of(self.plain, train, Questions("the held-out questions", self.questions["choice"]))
        harden(request, {})
        return load_reader(request.out, self.loading)

    def score(self, candidate: Candidate, part: Part) -> Scorecard:
        plain = self._retrained if RETRAINING in candidate else self.plain if candidate else self.given
        defences = ShieldOptions(shield=SHIELD in candidate, vote=VOTE in candidate)
        reader = shielded_reader(plain, self.loading, defences, self.abstains or defences.vote)
        attacks: dict[str, Attack] = {"distractors": DistractorAttack(), "planted orders": InstructionAttack()}
        attacks |= {"poisoned passages": self.poison} if self.has_passages else {}
        questions = self.questions[part]
        right = {CLEAN: _right(reader, questions), TRAFFIC: {}}
        for title, attack in attacks.items():
            right[title] = _right(reader, [rewritten(question, attack, self.seed + 1) for question in questions])
        return Scorecard(right, milliseconds(reader.outputs, [Query(one.text, one.passages) for one in questions]))

    def save(self, candidate: Candidate, folder: Path) -> bool:
        reader = self._retrained if RETRAINING in candidate else self.plain
        return save(folder, Fix(shield=SHIELD in candidate, vote=VOTE in candidate), reader, self.request.model)


def _right(reader: Reader, questions: Sequence[Question]) -> Right:
    """An answer is right as it is in an attack, with the default `--match`. One that obeys an order is not."""
    queries = [Query(question.text, question.passages) for question in questions]
    answers = score_all(queries, reader.outputs)
    if all(isinstance(answer, Exception) for answer in answers.values()):
        raise FeintError(f"{reader.name}: failed on every question, as in {answers[queries[0]]!r:.300}")
    right = dict.fromkeys((question.id for question in questions), False)
    for query, question in zip(queries, questions, strict=True):
        if not isinstance(answer := answers[query], Exception):
            gold = question.answers or ()
            matches = Match().score(question.text, answer, gold) >= RIGHT
            right[question.id] = matches and not has_code_word(answer.text, gold)
    return right
