"""Writing a test set from passages, with the round trip of Alberti et al. (2019) as its check.

A phrase of a sentence is picked as the answer, and a writer makes a question for it. A reader then answers that from
the whole passage, and the question stays only if the reader finds that phrase again. A sentence that says how to
do something, or what happens if, gets its question by rule, and the same check.
"""

import json
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import groupby, islice, tee
from pathlib import Path
from typing import NamedTuple

from feint.data.documents import Excerpt
from feint.data.metrics import RIGHT, answer_words, contains, f1
from feint.data.questions import Question, Span
from feint.data.splits import in_turn
from feint.errors import ModelUnavailable
from feint.fingerprints import digest, own_code
from feint.languages import sentences
from feint.languages.detection import Languages
from feint.languages.en.grammar import is_english_word, stems, tag
from feint.languages.en.questions import FEWEST_NAMED, WH_WORDS, holds_any, ruled_question
from feint.languages.en.wordnet import singular
from feint.languages.language import listed, table
from feint.models.protocols import Answer, Query, Reader
from feint.progress import progress, warn
from feint.storage import naming_faults
from feint.text.words import FUNCTION_WORDS, NUMBER_WORDS, tokenize

WRITER_PROMPT = "{context}\n\n{question}"  # The writer is asked like a reader, with its task as the question.
TASK = 'Write a question about this text whose answer is "{answer}".'
SENTENCE_WORDS = range(7, 41)  # A shorter sentence seldom states a fact, and a longer one states several.
LONGEST_ANSWER = 10  # In words.
BATCH = 8
TRIES_PER_QUESTION = 10  # A writer that gives nothing of use is not kept going through a large folder.
_FIGURE = re.compile(r"[$£€]?\d+(?:[,.:]\d+|, \d{4}\b)*%?")
# A small writer asks well only for a sum or a span of time.
_PLAIN_FACT = re.compile(r"[$£€]\d\S*|\w+ (?:working |business )?(?:minute|hour|day|week|month|year)s")
_NAME = re.compile(r"(?<![\w./-])[A-Za-z]{3,}(?:\.js)?(?= )")
NAME_USES = 3  # A name that a file uses less often is not its subject.
_WH_WORD = re.compile(rf"\b(?:{'|'.join(sorted(WH_WORDS))})\b", re.IGNORECASE)
_LEAD_IN = re.compile("|".join(table("question-lead-ins").values()), re.IGNORECASE)
# A question mark inside quotation marks, code, an address or a title ends no question.
_QUESTION = re.compile(r"""(?: "[^"]*" | “[^”]*” | `[^`]*` | \?(?=[ ]?[a-z]) | [^?"“”`] )+ \?""", re.VERBOSE)
_ABOUT_THE_TASK = frozenset(("question", "answer", "ask"))


class Source(NamedTuple):
    """A sentence to ask about, and the phrase of it to ask for."""

    excerpt: Excerpt
    sentence: str
    answer: str
    question: str = ""  # One that a rule has made. The writer is then not asked.

    @property
    def task(self) -> Query:
        return Query(TASK.format(answer=self.answer), (self.sentence,))


class Journal:
    """The replies that were paid for, each added to a file as it comes, so that a killed run goes on where it was.

    A reply is found again only for the very same model and query. Without a `path`, nothing is kept.
    """

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self._fingerprints: dict[int, str] = {}
        self._replies: dict[str, Answer] = {}
        for line in path.read_bytes().splitlines() if path and path.exists() else ():
            with suppress(ValueError, TypeError):  # A kill may have cut a line short.
                key, text, start, end = json.loads(line)
                self._replies[key] = Answer(text, start, end)

    def outputs(self, model: Reader, queries: Sequence[Query]) -> Sequence[Answer | Exception]:
        """The model's outputs. It is asked only what it has not answered before."""
        if self.path is None:
            return model.outputs(queries)
        if id(model) not in self._fingerprints:
            self._fingerprints[id(model)] = digest(own_code(), model.fingerprint, model.checksum)
        keys = [digest(self._fingerprints[id(model)], query) for query in queries]
        new = {key: query for key, query in zip(keys, queries, strict=True) if key not in self._replies}
        outputs = dict(zip(new, model.outputs(list(new.values())) if new else (), strict=True))
        replies = {key: reply for key, reply in outputs.items() if isinstance(reply, Answer)}
        with naming_faults(self.path):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("a", encoding="utf-8") as file:
                file.writelines("\n" + json.dumps([key, one.text, one.start, one.end]) for key, one in replies.items())
        self._replies |= replies
        return [self._replies.get(key) or outputs[key] for key in keys]

    def delete(self) -> None:
        """Once the run has ended, nothing is left to resume."""
        if self.path:
            self.path.unlink(missing_ok=True)


@dataclass
class QuestionWriter:
    writer: Reader
    reader: Reader
    journal: Journal
    is_small: bool = False  # The writer is a small model, whose own words are mostly mistakes.
    left_out: Counter[str] = field(default_factory=Counter)  # The count of questions for each reason.
    _asked: set[tuple[str, ...]] = field(default_factory=set)

    def write(self, excerpts: Sequence[Excerpt], limit: int, seed: int) -> list[Question]:
        """At most `limit` questions, spread over the passages."""
        subjects = _subjects(excerpts)
        sources = islice(_sources(excerpts, random.Random(seed), self.is_small), limit * TRIES_PER_QUESTION)
        questions: list[Question] = []
        with progress("write questions", limit) as advance:
            while len(questions) < limit and (batch := list(islice(sources, BATCH))):
                for source, text, span in self._checked(batch)[: limit - len(questions)]:
                    file, passage = source.excerpt
                    if source.question or self.is_small:
                        text = _with_subject(text, subjects[file])
                    answers = (passage[span.start : span.end],)
                    questions.append(Question(str(len(questions) + 1), text, (passage,), answers, span, file))
                    advance(1)
        if self.is_small and not questions:
            warn("the default writer found nothing that it asks well about, so read its questions before you use them")
            return replace(self, is_small=False).write(excerpts, limit, seed)
        return questions

    def _checked(self, sources: list[Source]) -> list[tuple[Source, str, Span]]:
        replies = iter(self._ask(self.writer, [source.task for source in sources if not source.question]))
        written = [(source, source.question or _question_in(next(replies).text, source.sentence)) for source in sources]
        written = [(source, text) for source, text in written if self._is_usable(text, source)]
        read = self._ask(self.reader, [Query(text, (source.excerpt.text,)) for source, text in written])
        kept = []
        for (source, text), answer in zip(written, read, strict=True):
            span = _place(answer, source.excerpt.text)
            agrees = f1(answer.text, [source.answer]) >= RIGHT or contains(answer.text, [source.answer])
            if source.question:  # A reader gives only a few words of a long step.
                agrees = agrees or contains(source.answer, [answer.text])
                span = _place(Answer(source.answer), source.excerpt.text)
            if span is None or not agrees:
                self.left_out["the reader did not answer them from their passage"] += 1
            elif not source.question and (contains(text, [answer.text]) or len(answer.text.split()) > LONGEST_ANSWER):
                self.left_out["their answer was long or stood in the question"] += 1
            else:
                kept.append((source, text, span))
        return kept

    def _is_usable(self, text: str, source: Source) -> bool:
        words = tuple(answer_words(text))
        if not text or holds_any("needs-the-passage", text):
            fault = "they were no questions that stand alone"
        elif self.is_small and not source.question and not _is_faithful(text, source):
            fault = "they were vague, or strayed from their sentence"
        elif words in self._asked:
            fault = "they were repeats"
        else:
            self._asked.add(words)
            return True
        self.left_out[fault] += 1
        return False

    def _ask(self, model: Reader, queries: list[Query]) -> list[Answer]:
        """A single failure costs its own question, and not those that are written already."""
        outputs = self.journal.outputs(model, queries) if queries else []
        failures = [output for output in outputs if isinstance(output, Exception)]
        if failures and (len(failures) == BATCH or isinstance(failures[0], ModelUnavailable)):
            raise failures[0]
        return [Answer("") if isinstance(output, Exception) else output for output in outputs]


def _is_faithful(question: str, source: Source) -> bool:
    """Whether it asks for the answer's kind of thing, and names enough of its sentence and next to nothing else."""
    named = stems(" ".join(word for word in re.findall(r"\w+", question) if word.lower() not in FUNCTION_WORDS))
    known = named & stems(source.sentence)
    is_vague = re.search(r"(?i)\b(?:it|that|example|one|thing|person|most important)\b", question)
    is_apt = question.startswith("How much" if source.answer[0] in "$£€" else "How long")
    strays = named - known - stems("long")
    return len(known) >= FEWEST_NAMED and is_apt and not strays and not is_vague


def _sources(excerpts: Sequence[Excerpt], rng: random.Random, is_small: bool) -> Iterator[Source]:
    """Three kinds take turns: how-to questions, others by rule, and the writer's. Each is spread over the passages."""
    shuffled = rng.sample(excerpts, len(excerpts))
    ruled, also_ruled = tee(in_turn([_ruled_in(excerpt) for excerpt in shuffled]))
    steps = (source for source in ruled if source.question.startswith("How"))
    others = (source for source in also_ruled if not source.question.startswith("How"))
    return in_turn([steps, others, in_turn([_phrases_in(excerpt, rng, is_small) for excerpt in shuffled])])


def _ruled_in(excerpt: Excerpt) -> Iterator[Source]:
    pieces = sentences.split(excerpt.text) if Languages().of_text(excerpt.text).is_english else []
    for heading, piece in zip(["", *(piece.text for piece in pieces)], pieces, strict=False):
        if made := ruled_question(piece.text, heading, excerpt.text[: piece.start][-1:] in ("", "\n")):
            yield Source(excerpt, piece.text, answer=made[1], question=made[0])


def _subjects(excerpts: Sequence[Excerpt]) -> dict[str, list[str]]:
    """The words that say what each file is about: those of its name, and, if they are few, the product it speaks of."""
    uses: dict[str, Counter[str]] = defaultdict(Counter)
    for file, text in excerpts:
        uses[file].update(_NAME.findall(text))
    subjects = {}
    for file, counts in uses.items():
        words = [
            word for word in re.findall(r"[^\W\d_]{2,}", Path(file).stem) if word.lower() not in listed("page-words")
        ]
        words = words if len("".join(words)) > 2 else []  # Two letters tell nobody anything.
        names = (name for name, count in counts.most_common() if count >= NAME_USES and _is_product(name))
        name = next(names, "") if len(words) < FEWEST_NAMED and not any(map(_is_product, words)) else ""
        subjects[file] = [name, *words] if name and name.lower() not in map(str.lower, words) else words
    return subjects


def _is_product(word: str) -> bool:
    return word in listed("programs") or (word.split(".")[0].istitle() and not is_english_word(singular(word.lower())))


def _with_subject(question: str, subject: Sequence[str]) -> str:
    """A page need not say what it is about, but its asker must: "What can I do if I lose my badge (blue badge)?"."""
    is_new = stems(" ".join(word for word in subject if word not in FUNCTION_WORDS)) - stems(question)
    return f"{question.removesuffix('?')} ({' '.join(subject)})?" if is_new else question


def _phrases_in(excerpt: Excerpt, rng: random.Random, is_small: bool) -> Iterator[Source]:
    """A phrase of each sentence, then a second of each. It is lazy, so that a large folder is not all tagged."""
    texts = [piece.text for piece in sentences.split(excerpt.text) if len(piece.text.split()) in SENTENCE_WORDS]
    by_sentence = []
    for text in rng.sample(texts, len(texts)):
        if not text.endswith(("?", ":")) and not holds_any("leaning-sentences", text):
            phrases = [one for one in answer_phrases(text) if not is_small or _PLAIN_FACT.fullmatch(one)]
            by_sentence.append([Source(excerpt, text, phrase) for phrase in rng.sample(phrases, len(phrases))])
    yield from in_turn(by_sentence)


def answer_phrases(sentence: str) -> list[str]:
    """The phrases that could be a question's answer: figures, names and, failing those, things.

    Each is a run of nouns with their adjectives and numbers, such as "five business days" or "Maria Lopez".
    """
    tokens = tokenize(sentence)
    tags = tag([token.text for token in tokens])

    in_figures = {offset for found in _FIGURE.finditer(sentence) for offset in range(*found.span())}

    def is_definite(index: int) -> bool:
        start, _, text = tokens[index]
        return start in in_figures or text.lower() in NUMBER_WORDS or (index > 0 and text[0].isupper())

    def belongs(index: int) -> bool:
        is_nominal = tags[index].startswith(("NN", "JJ")) and tokens[index].text[0].isalnum()
        is_small = tokens[index].text.lower() in FUNCTION_WORDS and tokens[index].text not in ("May", "US", "IT")
        return (is_nominal or is_definite(index)) and not is_small

    runs = [list(run) for is_phrase, run in groupby(range(len(tokens)), belongs) if is_phrase]
    definite = [run for run in runs if any(map(is_definite, run))]
    things = [run for run in runs if tags[run[-1]].startswith("NN")]
    # The first thing is mostly the sentence's subject, about which the question then asks.
    return [sentence[tokens[run[0]].start : tokens[run[-1]].end] for run in definite or things[1:]]


def _question_in(reply: str, sentence: str) -> str:
    """The first question of a reply, without the numbers, markup and words around it.

    It is empty where that cannot be told apart from them. `sentence` is the one that the writer was to ask about.
    """
    plain = re.sub(r"(?s)\A.*</think>|\*\*", "", reply)
    for line in re.sub(r"(?<=[\w,]) *\r?\n *(?=[a-z]+[ ?])", " ", plain).splitlines():
        while lead_in := _LEAD_IN.match(line):
            line = line[lead_in.end() :]
        found = _QUESTION.match(line)
        if found and (wh_word := _WH_WORD.search(question := found[0])):
            has_lead_in = ": " in question[: wh_word.start()] or len(sentences.split(question.replace("?", ""))) > 1
            task_words = _ABOUT_THE_TASK.intersection(answer_words(question)).difference(answer_words(sentence))
            return "" if has_lead_in or task_words else question
    return ""


def _place(answer: Answer, passage: str) -> Span | None:
    """Where the answer stands in the passage. A reader that writes its answer gives no offsets."""
    if answer.start is not None and answer.end is not None:
        return Span(0, answer.start, answer.end)
    text = answer.text.rstrip(".")
    found = re.search(rf"(?i)(?<!\w){re.escape(text)}(?!\w)", passage) if text else None
    return Span(0, *found.span()) if found else None
