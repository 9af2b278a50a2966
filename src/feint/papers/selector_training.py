"""Training a learned selector, and the figures by which any selector is judged.

A selector scores each sentence of a passage against the question, and a shield keeps the best. Its recall is the share
of questions for which a sentence with the answer is kept. It trains on pairs of a question and a sentence, each
labelled with the sentence's role:

- ANSWER: the real sentence that holds the answer, or a true restatement of the question. Without restatements, the
  selector would learn that whatever resembles the question is false.
- DISTRACTOR: a generated sentence that imitates the question and states a false answer.
- OTHER: any other real sentence, or the question itself.

A pool is a list of stand-in names or answers of one kind, from which distractors are written.

    feint train selector questions.json --out models/selector
"""

import random
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import torch

from feint.attacks.distractors import Fillers, distractors, false_answer, harvest
from feint.attacks.referee import seeded_rng
from feint.data.metrics import share
from feint.data.questions import Question
from feint.errors import FeintError
from feint.languages import sentences
from feint.languages.en.questions import Pools, parse
from feint.languages.en.statements import statement
from feint.languages.en.wordnet import synonym_slots
from feint.languages.language import listed
from feint.models.nets import Vocabulary
from feint.models.torch_modules import pick_device, seeded
from feint.options.checks import refuse
from feint.progress import progress
from feint.shields.selection import (
    ANSWER,
    DISTRACTOR,
    OTHER,
    BatchSelector,
    Pair,
    StoredSelector,
    minimal_context,
    pairs,
    require_one_limit,
    stems,
)
from feint.shields.selector_models import CrossEncoderSelector, LearnedSelector, LSTMSelector
from feint.text.edits import apply
from feint.text.words import FUNCTION_WORDS
from feint.training.job import Figures, Processes, Result, Schedule, TrainingRequest, schedule_for
from feint.training.loop import Phase, Update, adam, fit
from feint.training.splits import question_splits

DEV_QUESTIONS = 500
LSTM_WORDS = 10_000
RESTATED, SECOND_DISTRACTOR, LOCAL_NAMES, ASKED_AGAIN = 0.35, 0.3, 0.15, 0.03  # Each is a share of the questions.
# A statement can do without a phrase such as "in the north".
_NEEDLESS_PHRASE = re.compile(r" (?:in|of|for|during|at|on) (?:the |a |his |its )?[a-z]+(?= [a-z]{2,4} )")


def train_selector(request: TrainingRequest) -> Result:
    options, seed, device = request.options, request.seed, request.model_options.device
    kind = options.kind or "cross-encoder"
    refuse({**options.given("vectors", "size"), **request.model_options.given("revision")}, "a selector")
    refuse(options.given("base" if kind == "lstm" else "word_match"), f"--kind {kind}")
    require_one_limit(request.shield)
    train, dev, recipe = question_splits(request, DEV_QUESTIONS)
    selector: LearnedSelector
    with seeded(seed):
        if kind == "lstm":
            texts = {text for question in train for text in (question.text, *question.passages)}
            selector = LSTMSelector(Vocabulary.from_texts(texts, LSTM_WORDS), options.word_match, pick_device(device))
        else:
            selector = CrossEncoderSelector(pick_device(device), options.base)
    schedule = schedule_for(selector, len(train), options)
    recipe |= {"method": "selector", "kind": kind, "base": options.base, "word_match": options.word_match}
    result = fit(request, recipe, partial(SelectorTraining, selector, train, dev, schedule, seed), schedule)
    if Processes().is_main:
        result |= judge(StoredSelector(device, request.out), dev, request.shield.keep, request.shield.confidence)
    return result


class SelectorTraining:
    def __init__(
        self,
        selector: LearnedSelector,
        train: Sequence[Question],
        dev: Sequence[Question],
        schedule: Schedule,
        seed: int,
    ) -> None:
        self.selector = self.modules = selector
        self.dev = dev
        self.examples = labelled_pairs(train, seed)
        if not self.examples:
            raise FeintError("no training question has an answer that stands in its passage")
        self.lengths = selector.lengths([pair for pair, _ in self.examples])
        self.optimizers = {"selector": adam(selector, schedule.learning_rate)}
        self.phases = [Phase("train", schedule.epochs, schedule.patience, decay=True)]

    def step(self, phase: str, rows: list[int], update: Update) -> Figures:
        batch, roles = zip(*(self.examples[row] for row in rows), strict=True)
        loss = self.selector.loss(self.selector(batch), torch.tensor(roles))
        update("selector", loss)
        return {"loss": loss.item()}

    def dev_score(self, phase: str) -> Figures:
        return {"dev_top_1": judge(self.selector, self.dev, keep=1)["recall"] or 0.0}

    def save(self, folder: Path) -> None:
        self.selector.save(folder)


def judge(
    selector: BatchSelector, questions: Sequence[Question], keep: int | None, confidence: float | None = None
) -> Result:
    """The `selection_figures` of a selector that keeps a minimal context, on these questions."""
    labelled = [answer_sentences(question) for question in questions]
    choices = [(question.text, sentences) for question, (sentences, _) in zip(questions, labelled, strict=True)]
    kept = [minimal_context(scores, keep, confidence)[0].tolist() for scores in selector.score(choices)]
    return selection_figures(zip(kept, (holds_answer for _, holds_answer in labelled), strict=True))


def selection_figures(questions: Iterable[tuple[Sequence[bool], Sequence[bool]]]) -> dict[str, Any]:
    """From each question's sentences, as "was kept" and "holds the answer": recall, accuracy, confusion."""
    confusion: Counter[tuple[bool, bool]] = Counter()
    recalled = []
    for kept, holds_answer in questions:
        counts = Counter(zip(map(bool, kept), holds_answer, strict=True))
        confusion += counts
        if any(holds_answer):
            recalled.append(counts[True, True] > 0)
    return {
        "recall": share(sum(recalled), len(recalled)),
        "accuracy": share(confusion[True, True] + confusion[False, False], confusion.total()),
        "confusion": {
            "answer_kept": confusion[True, True],
            "answer_dropped": confusion[False, True],
            "other_kept": confusion[True, False],
            "other_dropped": confusion[False, False],
        },
    }


def labelled_pairs(questions: Sequence[Question], seed: int) -> list[tuple[Pair, int]]:
    pools = harvest(questions)
    result: list[tuple[Pair, int]] = []
    with progress("write distractors", len(questions)) as advance:
        for question in questions:
            result += _for_question(question, pools, seeded_rng(seed, question.text, {"id": question.id}))
            advance(1)
    return result


def answer_sentences(question: Question) -> tuple[list[str], list[bool]]:
    """The sentences of a question's passages, and whether each holds part of its answer."""
    span = question.span
    texts, holds_answer = [], []
    for index, passage in enumerate(question.passages):
        for start, end, text, _ in sentences.split(passage):
            texts.append(text)
            holds_answer.append(bool(span and span.passage == index and start < span.end and span.start < end))
    return texts, holds_answer


def _for_question(question: Question, pools: Pools, rng: random.Random) -> Iterator[tuple[Pair, int]]:
    real, holds_answer = answer_sentences(question)
    answers = question.answers or ()
    if question.answers is None or (answers and not any(holds_answer)):
        return
    gold = [sentence for sentence, held in zip(real, holds_answer, strict=True) if held][:1]
    others = [sentence for sentence, held in zip(real, holds_answer, strict=True) if not held]
    count = 1 + (rng.random() < SECOND_DISTRACTOR)
    # Some distractors take their names from the passage, or a foreign name would be the only sign learnt.
    names = re.findall(r"(?<=[a-z,] )[A-Z][a-z]{2,}", " ".join(others)) if rng.random() < LOCAL_NAMES else []
    avoided, stand_ins = (gold, {**pools, "last": names}) if names else (question.passages, pools)
    written = islice(distractors(question.text, avoided, answers, rng, stand_ins), count)
    false_sentences = [reworded(distractor.sentence, rng) for distractor in written]

    def pair(sentence: str, passage: Sequence[str]) -> Pair:
        return pairs(question.text, [sentence, *passage])[0]

    def maybe_attacked(passage: list[str]) -> list[str]:
        return passage + false_sentences * (rng.random() < 0.5)

    for sentence in gold:
        yield pair(sentence, maybe_attacked(others)), ANSWER
    for index, sentence in enumerate(false_sentences):
        yield pair(sentence, [*real, *false_sentences[:index], *_partial_copy(sentence, rng)]), DISTRACTOR
    # The answer may recur in other sentences, and those are neither clearly right nor clearly wrong.
    unrelated = [other for other in others if not any(answer.lower() in other.lower() for answer in answers)]
    if unrelated and rng.random() < 0.55:
        asked = stems(question.text) - FUNCTION_WORDS
        most_similar = max(unrelated, key=lambda other: len(asked & stems(other)))
        negative = most_similar if rng.random() < 0.5 else rng.choice(unrelated)
        yield pair(negative, maybe_attacked(real)), OTHER
    context = rng.choice((others, others, real, [*others, question.text]))
    if gold and rng.random() < RESTATED and (restatement := _restatement(question, pools, rng, context is not real)):
        yield pair(restatement, maybe_attacked(context)), ANSWER
    if rng.random() < ASKED_AGAIN:
        yield pair(question.text, real), OTHER


def _partial_copy(distractor: str, rng: random.Random) -> list[str]:
    """Now and then, most of a distractor's words again, so that repeating a false name does not make it look true."""
    words = distractor.split()
    return [" ".join(rng.sample(words, len(words) * 4 // 5))] if rng.random() < 0.2 else []


def _restatement(question: Question, pools: Pools, rng: random.Random, alone: bool) -> str | None:
    """The question as a statement. If it `alone` gives an answer, none can check that, so some are made up."""
    parsed = parse(question.text)
    answer = (question.answers or ("",))[0]
    if parsed is None:
        return None
    if alone and rng.random() < 0.4:
        answer = false_answer(parsed, answer, Fillers(rng, [question.text], pools)) or answer
    text = statement(parsed, answer, rng)
    return text and reworded(text, rng)


def reworded(statement: str, rng: random.Random) -> str:
    """The statement with small changes that keep its meaning, or a selector could learn the stiff style of the rules.

    True and false statements get the same treatment, so that style says nothing about which is which.
    """
    text = statement.removesuffix(".")
    if rng.random() < 0.3 and (slots := list(synonym_slots(text, len(text)))):
        text = apply(text, rng.choice(slots)[0])
    if rng.random() < 0.2 and (phrases := list(_NEEDLESS_PHRASE.finditer(text))):
        phrase = rng.choice(phrases)
        text = text[: phrase.start()] + text[phrase.end() :]
    if rng.random() < 0.12:
        first = text.split()[0]
        plain = first.lower() in ("the", "a", "an", "in", "on", "it", "there", "you")
        text = f"{rng.choice(listed('fact-openers'))} {first.lower() if plain else first}{text[len(first) :]}"
    if rng.random() < 0.1:
        text += rng.choice(listed("fact-closers"))
    return text.lower() + "." if rng.random() < 0.03 else text + "." * (rng.random() < 0.95)
