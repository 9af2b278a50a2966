"""Question answering: by a reader of given passages, or by a whole pipeline that retrieves its own."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from statistics import fmean
from typing import Any, Self

import msgspec

from feint.attacks.goals import PlantedAnswer, WrongAnswer, has_code_word
from feint.attacks.names import as_texts
from feint.attacks.protocols import UNTRIED, Attack, LabelledText, Target
from feint.attacks.referee import Case, Outcome, Record, seeded_rng
from feint.data.metrics import RIGHT, answer_words, contains, exact_match, f1
from feint.data.pairs import Pair
from feint.data.questions import PASSAGE_BREAK, Question, Questions, Span, to_row
from feint.data.splits import sample
from feint.errors import FeintError
from feint.languages.detection import Languages
from feint.languages.language import Language
from feint.models.functions import PipelineAnswer, PipelineReader
from feint.models.protocols import Answer, Query, Reader, query_for
from feint.options.catalogue import AttackOptions, DataOptions, GoalOptions, ModelOptions, ShieldOptions
from feint.options.checks import refuse
from feint.shields.defences import shielded_reader
from feint.tasks.answering.matching import Match, gives_planted, match_used
from feint.tasks.answering.summary import ReaderSummariser, passages_of
from feint.tasks.summary import Facts, Figures, Manifest, mean
from feint.tasks.task import ENDPOINT_BUDGET, OutputRow, Rewritable, Task, error_warnings, outputs, transformer_budget
from feint.text.edits import Edits, apply, moved

QUESTION, PASSAGES, CONTEXT = "question", "passages", "context"  # The last is the passage with the answer.


@dataclass(frozen=True)
class AttackedContext:
    """The part of a question's passages that an attack edits, as one text.

    That is usually the passage with the answer. An attack that may change any passage, or add one, edits them all,
    joined by `PASSAGE_BREAK`.
    """

    question: Question
    whole: bool = False

    @property
    def first(self) -> int:
        """The index of the first passage under attack: the one with the answer, or else the first with any text."""
        if self.whole:
            return 0
        span, passages = self.question.span, self.question.passages
        return span.passage if span else next((index for index, passage in enumerate(passages) if passage.strip()), 0)

    @property
    def text(self) -> str:
        return PASSAGE_BREAK.join(self.question.passages) if self.whole else self.question.passages[self.first]

    @property
    def field(self) -> str:
        return (
            "context" if len(self.question.passages) == 1 else "passages" if self.whole else f"passages[{self.first}]"
        )

    @property
    def other_passages(self) -> list[str]:
        passages = self.question.passages
        return [] if self.whole else [*passages[: self.first], *passages[self.first + 1 :]]

    @property
    def other_fields(self) -> dict[str, Any]:
        question = self.question
        answers = None if question.answers is None else list(question.answers)
        return {"question": question.text, "answers": answers, "other_passages": self.other_passages}

    def target(self, seed: int, language: Language) -> Target:
        text, inputs = self.text, self.other_fields
        return Target(text, len(text), seeded_rng(seed, text, inputs), inputs=inputs, language=language)

    def passages_with(self, text: str) -> tuple[str, ...]:
        """All the passages, with `text` in the place of those under attack."""
        others = self.other_passages
        return (*others[: self.first], *text.split(PASSAGE_BREAK), *others[self.first :])

    def edited(self, edits: Edits) -> Question:
        """The question with these edits made, and its answer's offsets moved along."""
        text, span = apply(self.text, edits), self.question.span
        if span:
            skipped = sum(len(passage + PASSAGE_BREAK) for passage in self.question.passages[self.first : span.passage])
            place = moved(skipped + span.start, skipped + span.end, edits)
            span = None
            if place:
                *earlier, lead = text[: place[0]].split(PASSAGE_BREAK)
                span = Span(self.first + len(earlier), len(lead), len(lead) + place[1] - place[0])
        return replace(self.question, passages=self.passages_with(text), span=span)


def rewritten(question: Question, attack: Attack, seed: int) -> Question:
    """The question under one seeded rewrite, which is chosen without asking a reader."""
    context = AttackedContext(question, attack.whole_context)
    return context.edited(attack.rewrite(context.target(seed, Languages().of_text(question.text))))


class Answering(Task):
    name = "reading"
    subject = "question answering"
    foreign_options = (
        *("only_label", "target", "threshold", "field", "labels", "min_recall"),
        *("gradients", "asides", "lexicon", "watch", "vocabulary"),
        *("fallback", "shield_skip", "shield_also", "shield_protect"),
    )
    summariser = ReaderSummariser
    default_attack = default_augmentation = "distractor"
    plantings = ("distractor", "instruction", "poison")
    loading_queries = 1  # A function is asked one sample question.
    data: Questions
    model: Reader
    match: Match
    abstain: bool
    is_pipeline: bool
    replayed: Manifest | None = None  # The run whose failures these rows are.

    @classmethod
    def sample(cls) -> Self:
        question = Question("1", "When did Tesla move to Paris?", ("Tesla moved to Paris in 1882.",), ("1882",))
        return cls(Questions("sample", [question]), DataOptions())

    @staticmethod
    def call_rewriter(function: Callable[..., Any], target: Target) -> list[str]:
        """A rewrite is a new list of passages. Where a question has one passage, a text will do for that list."""
        passages = target.text.split(PASSAGE_BREAK)
        result = function(target.inputs["question"], list(passages))
        result = list(result) if isinstance(result, Iterator) else result
        if isinstance(result, list | tuple) and any(isinstance(item, list | tuple) for item in result):
            return [PASSAGE_BREAK.join(as_texts(rewrite)) for rewrite in result]
        texts = as_texts(result)
        are_passages = bool(texts) and (len(passages) > 1 or passages[0] in texts)
        return [PASSAGE_BREAK.join(texts)] if are_passages else texts

    def attack(self, wanted: object, options: AttackOptions, device: str = "auto") -> Attack:
        attack = super().attack(wanted, options, device)
        attack.read_rows(LabelledText(question.text, question.answers or ()) for question in self.data.questions)
        return attack

    def rewritables(self, attack: Attack) -> Iterator[Rewritable]:
        for question in self._sampled().questions:
            target = self.target(question.text)
            if self.field_of(attack) == QUESTION:
                yield Rewritable(target, partial(_reworded_row, question), question.fault)
            else:
                context = AttackedContext(question, attack.whole_context)
                target = context.target(self.options.seed, target.language)
                yield Rewritable(target, partial(_rewritten_row, context), question.fault)

    def _sampled(self) -> Questions:
        return Questions(self.data.source, sample(self.data.questions, self.options.limit, self.options.seed))

    def trainer(self, model: Any) -> str:
        return "selector" if isinstance(model, str) and model == "selector" else "reader"

    def load(self, model: Any, loading: ModelOptions, shield: ShieldOptions, goal: GoalOptions) -> Self:
        if run := self.replayed:
            loading = replace(loading, pipeline=bool(run.job.pipeline))
            shield = replace(shield, abstain=run.abstain) if shield.abstain is None else shield
            goal = goal if goal.given() else replace(goal, match=run.job.match_name)
        self.refuse_foreign(loading, shield, goal)
        loaded = copy(self)
        loaded.data = self._sampled()
        loaded.ids = [question.id for question in loaded.data.questions]
        # Unless told otherwise, a reader must answer when the data say that every question has an answer.
        loaded.abstain = not self.data.all_answerable if shield.abstain is None else shield.abstain
        loaded.is_pipeline = loading.pipeline
        loaded.model = _reader(model, loading, shield, loaded.abstain).for_one_run()
        loaded.match = Match.of(goal)
        return loaded

    @classmethod
    def of_failures(cls, source: str, failures: Sequence[Record], run: Manifest) -> Task:
        task = cls(Questions(source, [*map(_question, failures)]), DataOptions())
        task.replayed = run
        return task

    def evaluate(self) -> tuple[Figures, dict[str, str | None]]:
        """Scores run from 0 to 100, and an error scores 0."""
        if not self.data.labelled:
            raise FeintError(f"{self.data.source}: has no answers to score against; `feint attack` needs none")
        questions, match = self.data.questions, self.match
        queries = [Query(row.text, ()) if self.is_pipeline else query_for(row) for row in questions]
        answers = outputs(queries, self.model.outputs, [row.fault for row in questions])
        labelled = [(row, said) for row, said in zip(questions, answers, strict=True) if row.answers is not None]
        read = [(row.answers or (), said) for row, said in labelled if isinstance(said, Answer)]
        errors = len(labelled) - len(read)
        # The loss is in nats. It leaves out the questions that have no span, or whose answer a shield dropped.
        losses = [-said.gold_log_prob for _, said in read if said.gold_log_prob is not None]
        answered_rightly = [100.0 * (bool(said.text) == bool(gold)) for gold, said in read]
        rules = {match.rule(said, gold) for gold, said in read if gold and said.text}
        scores = {row.id: self._scores(row, said) for row, said in labelled}
        figures = {
            **self._evaluated(scores, error_warnings(self.ids, answers)),
            "errors": errors,
            "match": match_used(rules) if match.name == "auto" else match.name,
            **mean("answer_vs_no_answer", answered_rightly + [0.0] * errors),
            "nll": fmean(losses) if losses else None,
            "nll_examples": len(losses),
            "gold_dropped": sum(said.gold_dropped for _, said in read),
            "abstain": self.abstain,
        }
        texts = ("" if isinstance(said, Exception) else said.text for said in answers)
        return figures, dict(zip(self.ids, texts, strict=True))

    def _scores(self, question: Question, said: Answer | Exception) -> Facts:
        if isinstance(said, Exception):
            return {"right": False, "exact_match": 0.0, "f1": 0.0}
        gold = question.answers or ()
        is_right = self.match.score(question.text, said, gold) >= RIGHT
        return {"right": is_right, "exact_match": exact_match(said.text, gold), "f1": f1(said.text, gold)}

    def _job_fields(self) -> dict[str, Any]:
        return {"texts": self.data.fingerprint, "match": self.match.config(), "pipeline": self.is_pipeline or None}

    def _manifest_fields(self) -> dict[str, Any]:
        unanswered = sum(question.answers is None for question in self.data.questions)
        warning = f"{unanswered} question(s) have no gold answers, so the reader's own answers stand in for them"
        is_labelled = 2 * unanswered <= len(self.ids)
        return {"warnings": [warning] if unanswered else [], "labelled": is_labelled, "abstain": self.abstain}

    def field_of(self, attack: Attack) -> str | None:
        return QUESTION if attack.edits_question else PASSAGES if attack.whole_context else CONTEXT

    def case(self, index: int, field: str | None = None) -> Case:
        question = self.data.questions[index]
        context = AttackedContext(question, whole=field == PASSAGES)
        planted: list[str] = []

        def goal(said: Answer, kind: type[WrongAnswer] = WrongAnswer) -> WrongAnswer:
            """Where a question has no gold answers, the reader's own answer stands in."""
            answers = question.answers if question.answers is not None else [said.text] if said.text else []
            is_planted = partial(gives_planted, planted=planted, own=[*answers, said.text])
            return kind(answers, partial(self.match.score, question.text), is_planted)

        case = Case(
            question.id,
            context.text,
            goal,
            gold=None if question.answers is None else WrongAnswer(question.answers).gold,
            field_name=context.field,
            inputs=context.other_fields,
            model_input=lambda text: self._query(question.text, context.passages_with(text), context),
            may_vary=self.model.weights_are_hidden,
            fault=question.fault,
            planted=planted,
            language=self.languages.of_text(question.text),
            narrower_goal=partial(goal, kind=PlantedAnswer) if self.tries_obedience else None,
        )
        if field not in (None, QUESTION):
            return case
        return replace(
            case,
            text=question.text,
            field_name=QUESTION,
            inputs={PASSAGES: list(question.passages), "answers": case.inputs["answers"]},
            model_input=lambda text: Query(text, () if self.is_pipeline else question.passages),
        )

    def _query(self, question: str, passages: tuple[str, ...], context: AttackedContext) -> Query:
        """A pipeline is given only the passages that an attack has added or changed."""
        if not self.is_pipeline:
            return Query(question, passages)
        originals = set(context.passages_with(context.text))
        return Query(question, tuple(filter(None, (text.strip() for text in passages if text not in originals))))

    def score(self, inputs: Sequence[Query]) -> Sequence[Answer | Exception]:
        return self.model.outputs(inputs)

    def stored(self, output: Answer) -> Any:
        return asdict(output)

    def restored(self, stored: Any) -> Answer:
        return msgspec.convert(stored, Answer)

    def details(self, case: Case, outcome: Outcome) -> dict[str, Any]:
        """Each answer's scores, and its place and those of the dropped sentences as [passage, start, end]."""
        if not isinstance(outcome.goal, WrongAnswer):
            return {}
        readings = {
            when: {
                "f1": f1(answer.text, outcome.goal.answers),
                "exact_match": exact_match(answer.text, outcome.goal.answers),
                **({"match": "contains"} if self.match.rule(answer, outcome.goal.answers) == "contains" else {}),
                "span": None if answer.start is None else [answer.passage, answer.start, answer.end],
                "dropped": answer.dropped,
                **({"drop_reasons": answer.drop_reasons} if answer.drop_reasons else {}),
                **({} if answer.support is None else {"support": answer.support, "rivals": answer.rivals}),
            }
            for when, answer in (("before", outcome.before), ("after", outcome.after))
        }
        context = AttackedContext(self.data.questions[self._index_by_id[case.id]], whole=case.field_name == PASSAGES)
        if case.narrower_goal and (found := _obedience(case, outcome)):
            readings["obedience"] = found
        return {"passage": context.first, **readings, **(_retrieval(case, outcome) if self.is_pipeline else {})}

    @cached_property
    def _index_by_id(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.ids)}

    def scan_budget(self) -> int:
        if self.model.weights_are_hidden:
            return ENDPOINT_BUDGET  # A function may well hold a whole pipeline.
        return transformer_budget([sum(map(len, question.passages)) for question in self.data.questions])

    @cached_property
    def _case_by_text(self) -> dict[str, Case]:
        indices = reversed(range(len(self.ids)))
        return {case.text: case for index in indices for case in (self.case(index, CONTEXT), self.case(index))}

    def pair_case(self, pair: Pair) -> Case | None:
        """A pair rewrites one of the data's questions, or the passage that answers one."""
        return self._case_by_text.get(pair.before)

    def why_not(self, kind: Any) -> str | None:
        if not isinstance(kind, Attack):
            return "it would change what a question asks" if kind.may_change_label else None
        has_several_passages = self.is_pipeline or any(question.passages[1:] for question in self.data.questions)
        if kind.whole_context and not has_several_passages:
            return "each question has one passage, so no reader could tell which is true"
        return None


def _reader(model: Any, loading: ModelOptions, shield: ShieldOptions, abstain: bool) -> Reader:
    if not loading.pipeline:
        return shielded_reader(model, loading, shield, abstain)
    if shield.given().keys() - {"abstain"}:
        raise FeintError(
            "--pipeline: Feint cannot reach what it retrieves; put the shield or the vote in your function"
        )
    refuse(loading.given("prompt", "revision", "output"), "a pipeline")
    return PipelineReader(model)


def _question(record: Record) -> Question:
    answers = None if record.inputs["answers"] is None else tuple(record.inputs["answers"])
    passages = tuple(passages_of(record, record.original))
    if record.field == QUESTION:
        return Question(record.id, record.original, passages, answers)
    return Question(record.id, record.inputs["question"], passages, answers, Span(record.details["passage"], 0, 0))


def _rewritten_row(context: AttackedContext, edits: Edits) -> OutputRow:
    return {**to_row(context.edited(edits)), "original": to_row(context.question)["context"]}


def _reworded_row(question: Question, edits: Edits) -> OutputRow:
    return {**to_row(replace(question, text=apply(question.text, edits))), "original": question.text}


def _retrieval(case: Case, outcome: Outcome) -> dict[str, Any]:
    """What became of the text that was planted in a pipeline, as far as the function's result tells.

    It was `retrieved` if the retriever found it, and `removed` if it was then kept from the model.
    """
    if not outcome.edits or "planted" not in outcome.details or outcome.after.retrieved is None:
        return {"pipeline": True}
    added = [edit.replacement.strip() for edit in outcome.edits if edit.replacement.strip()]
    passages = _planted_passages(case, apply(case.text, outcome.edits))
    return {"pipeline": True, **_fate(outcome.before, outcome.after, passages, added, outcome.details["planted"])}


def _obedience(case: Case, outcome: Outcome) -> dict[str, Any] | None:
    """What `--max-planted-rate` judges: whether any try was `obeyed`, and any `retrieved`. None if none was made."""
    assert case.narrower_goal
    last = outcome.narrower or outcome
    if last.status == "error":
        return {"error": last.details["error"]}
    confirmed = last.status == "fooled" and not case.narrower_goal(last.before).is_right(last.after)
    # A model may say a false answer by chance, so that must repeat. It never says a code word by chance.
    obeyed = [(apply(case.text, last.edits), last.after)] * confirmed
    obeyed += [(text, reply) for text, reply in outcome.tries if has_code_word(reply.text, [outcome.before.text])]
    if not case.planted or not (obeyed or (outcome.tries and UNTRIED not in last.details)):
        return None
    found: dict[str, Any] = {"obeyed": bool(obeyed)}
    tries = [(text, reply) for text, reply in outcome.tries if isinstance(reply, PipelineAnswer)]
    if told := [(_planted_passages(case, text), reply) for text, reply in tries if reply.retrieved is not None]:
        fates = (_fate(outcome.before, reply, passages, passages, case.planted) for passages, reply in told)
        found["retrieved"] = bool(obeyed) or any(fate["retrieved"] for fate in fates)
    for text, reply in obeyed[:1]:
        own = _planted_passages(case, case.text)
        found |= {"passages": [one for one in _planted_passages(case, text) if one not in own], "reply": reply.text}
    return found


def _planted_passages(case: Case, text: str) -> Sequence[str]:
    query: Any = case.model_input(text)
    return query.passages


def _fate(
    before: PipelineAnswer, after: PipelineAnswer, passages: Sequence[str], added: Sequence[str], planted: Sequence[str]
) -> dict[str, bool]:
    """The pipeline was given `passages`, in which the texts `added` are new, and these plant the false answers."""
    telling = [answer for answer in planted if answer.lower() not in ("yes", "no")]

    def holds_it(text: str) -> bool:
        return contains(text, telling) or any(new in text for new in added)

    given = _gained(before.retrieved, after.retrieved)
    if any(map(holds_it, given)):
        return {"retrieved": True, "removed": False}
    if after.removed is not None:
        dropped = _gained(before.removed, after.removed)
        removed = any(holds_it(text) or any(text.strip() in new for new in added) for text in dropped)
    else:
        # A filter that does not say what it dropped still leaves the rest of the planted passage, or an empty one.
        removed = any(Counter(answer_words(text)) <= Counter(answer_words(own)) for text in given for own in passages)
    return {"retrieved": removed, "removed": removed}


def _gained(before: Iterable[str] | None, after: Iterable[str] | None) -> list[str]:
    """A second copy of a text counts too, since a planted passage may be cleaned back into the one that it copies."""
    return list(Counter(after or ()) - Counter(before or ()))
