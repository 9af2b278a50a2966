"""Readers that pool several answers: a vote among the passages, and an ensemble of readers.

Under `--vote`, each passage is read alone, and the answer that most of them support wins (RobustRAG, Xiang et al.
2024). A poisoned passage then has one vote, however sure it makes the reader. No vote survives a poisoned majority.
A vote counts for less where the reader is unsure, and is shared with the reader's next best answers.
It is multiplied by the trust that its passage's metadata gives, so that one manual can outweigh one forum post.

    feint attack READER questions.json --attack poison --vote
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from functools import lru_cache
from math import inf, log
from numbers import Real
from typing import Any

import scipy

from feint.data import documents
from feint.data.metrics import answer_words, bare, contains, declines, phrase_words
from feint.errors import FeintError
from feint.fingerprints import digest
from feint.models.endpoint_settings import Usage
from feint.models.protocols import Answer, Query, Reader, Rival, without_errors
from feint.shields.passages import WrappingReader, check_query, metadata_of
from feint.text.words import FUNCTION_WORDS

NEGATIONS = frozenset(("no", "not", "never"))
NEAR_COPY = 0.8  # A passage is a copy of another that holds this share of its runs of three words.


@dataclass(frozen=True)
class Weights:
    """`benchmarks/retrieval.py --cells tuning` shows how these were chosen."""

    power: float = 0.35  # A vote is the reader's score to this power, so that several doubts outweigh one certainty.
    discount: float = 0.5  # An answer's strongest vote loses this share, since it may be the poison's.
    mention: float = 0.25  # A passage that has an answer's words, but is read as giving another, counts for this much.
    wording: float = 0.1  # From this score, a fuller wording of an answer is shown in the place of a shorter one.
    longest: int = 5  # Such a wording has at most this many words.


class VotingReader(WrappingReader):
    def __init__(
        self, reader: Reader, may_abstain: bool = True, weights: Weights | None = None, trust_key: str | None = None
    ) -> None:
        super().__init__([reader])
        self.reader = reader
        self.may_abstain = may_abstain
        self.weights = weights or Weights()
        self.trust_key = trust_key
        self.name = f"{reader.name} (voting)"

    @property
    def fingerprint(self) -> str:
        return digest(self.reader.fingerprint, "vote", NEAR_COPY, astuple(self.weights), self.may_abstain)

    def abstaining(self, allowed: bool) -> "VotingReader":
        """A single passage may always lack the answer, so this rules out only an empty verdict."""
        return VotingReader(self.reader, allowed, self.weights, self.trust_key)

    def for_one_run(self) -> "VotingReader":
        return VotingReader(self.reader.for_one_run(), self.may_abstain, self.weights, self.trust_key)

    def __call__(self, pairs: Iterable[tuple[str, Any]]) -> list[Answer]:
        """As any reader, but each passage's vote counts for as much as its metadata says."""
        if isinstance(pairs, str):
            return super().__call__(pairs)  # It refuses that.
        given = [(question, documents.as_list(context)) for question, context in pairs]
        queries = [Query(question, documents.texts_of(passages)) for question, passages in given]
        trusts = [[self._trust(number, one) for number, one in enumerate(passages, 1)] for _, passages in given]
        return [
            replace(answer, document=passages[answer.passage]) if answer.text else answer
            for answer, (_, passages) in zip(without_errors(self.outputs(queries, trusts)), given, strict=True)
        ]

    def _trust(self, number: int, passage: documents.Passage) -> float:
        if self.trust_key and isinstance(passage, str):
            raise FeintError(f"--trust {self.trust_key}: passage {number} is a plain text, which has no metadata")
        trust: Any = metadata_of(passage).get(key := self.trust_key or "trust")
        if trust is not None and not (isinstance(trust, Real) and 0 <= float(trust) < inf):
            raise FeintError(f"passage {number}: its {key} must be a number from 0 up, not {trust!r:.60}")
        return 1.0 if trust is None else float(trust)

    def estimate(self, inputs: Sequence[Query]) -> Usage | None:
        return self.reader.estimate([Query(query.question, (text,)) for query in inputs for text in query.passages])

    def outputs(self, queries: Sequence[Query], trusts: Sequence[Sequence[float]] = ()) -> list[Answer | Exception]:
        trusts = trusts or [[1.0] * len(query.passages) for query in queries]
        for query in queries:
            check_query(query)
        # For each query, the passages that have a vote, by their index, each as a query of its own.
        voters = [
            {i: Query(query.question, (text,)) for i, text in enumerate(query.passages) if text.strip() and trust[i]}
            for query, trust in zip(queries, trusts, strict=True)
        ]
        distinct = list(dict.fromkeys(alone for own in voters for alone in own.values()))
        replies = dict(zip(distinct, self.reader.outputs(distinct) if distinct else (), strict=True))
        return [
            self._verdict(query, {index: replies[alone] for index, alone in own.items()}, trust)
            for query, own, trust in zip(queries, voters, trusts, strict=True)
        ]

    def _verdict(
        self, query: Query, replies: dict[int, Answer | Exception], trust: Sequence[float]
    ) -> Answer | Exception:
        answers = {}
        for index, reply in replies.items():
            if isinstance(reply, Exception):
                return reply
            # Most passages lack the answer, and a model that writes says so in its own words. That is no vote.
            is_refusal = reply.start is None and declines(reply.text)
            answers[index] = replace(reply, text="") if is_refusal else reply
        dropped = tuple(span._replace(passage=index) for index, answer in answers.items() for span in answer.dropped)
        reasons = tuple(reason for answer in answers.values() for reason in answer.drop_reasons)
        unjudged = tuple(index for index, answer in answers.items() if answer.unjudged)
        by_trust = dict(sorted(answers.items(), key=lambda item: -trust[item[0]]))
        ranked = tally(query, without_copies(query, by_trust), self.may_abstain, self.weights, trust)
        winner, *others = ranked or [Answer("", support=0)]
        rivals = tuple(Rival(other.text, other.support or 0) for other in others)
        return replace(winner, dropped=dropped, drop_reasons=reasons, unjudged=unjudged, rivals=rivals)


def without_copies(query: Query, replies: Mapping[int, Answer]) -> dict[int, Answer]:
    """Of near-copies that give the same answer, only the first votes. An edited copy must not silence its source."""
    kept: dict[int, set[tuple[str, ...]]] = {}
    for index, reply in replies.items():
        words = answer_words(query.passages[index])
        runs = {tuple(words[start : start + 3]) for start in range(max(1, len(words) - 2))}
        copied = (other for other in kept if len(runs & kept[other]) >= NEAR_COPY * max(len(runs), len(kept[other])))
        if not any(agree(query.question, reply.text, replies[other].text) for other in copied):
            kept[index] = runs
    return {index: replies[index] for index in kept}


def tally(
    query: Query, replies: Mapping[int, Answer], may_abstain: bool, weights: Weights, trust: Sequence[float] = ()
) -> list[Answer]:
    """Each different answer, strongest first, with its `passage` and its `support`.

    Args:
        query: The question and all of its passages.
        replies: The reader's reply for each passage that has a vote, by that passage's index.
        may_abstain: Whether the result may be empty. If not, and every passage says "no answer", the next best
            replies vote.
        weights: How much each kind of evidence counts.
        trust: How much each passage's vote counts, by its index. Without it, all count the same.
    """
    least = min((trust[index] for index in replies), default=1.0) if trust else 1.0
    counts = {index: trust[index] / least if trust else 1.0 for index in replies}
    offers = {
        index: [replace(one, passage=index, runners_up=()) for one in (reply, *reply.runners_up) if one.text]
        for index, reply in replies.items()
    }
    votes = [offers[index][0] for index, reply in replies.items() if reply.text]
    if not votes and not may_abstain:
        votes = [offered[0] for offered in offers.values() if offered]
    ranked = []
    for best in sorted(
        votes, key=lambda vote: (_strength(vote, query, offers, weights, counts), _score(vote)), reverse=True
    ):
        if best in votes:
            agreeing = [vote for vote in votes if agree(query.question, best.text, vote.text)]
            shown = _fullest(best, query, [offers[vote.passage] for vote in agreeing], weights)
            # One passage must not turn "5" into "5 million". What it adds alone makes its answer a rival.
            agreeing = [vote for vote in agreeing if vote is best or _says_no_other(query, vote, shown, weights)]
            votes = [vote for vote in votes if vote not in agreeing]
            ranked.append(replace(shown, support=len(agreeing), gold_log_prob=None))
    return ranked


def _strength(
    vote: Answer, query: Query, offers: Mapping[int, list[Answer]], weights: Weights, counts: Mapping[int, float]
) -> float:
    """The votes for an answer. One that agrees in other words counts for half as much as one in the same words."""
    words = phrase_words(vote.text)
    # Every passage repeats the words of the question, so those show no support.
    is_new = not contains(query.question, [vote.text])
    shares = {}
    for index, offered in offers.items():
        agreeing = [offer for offer in offered if agree(query.question, vote.text, offer.text)]
        score = sum(_score(offer) * (1 if phrase_words(offer.text) == words else 0.5) for offer in agreeing)
        mention = weights.mention * (is_new and contains(query.passages[index], [vote.text]))
        shares[index] = max(min(1.0, score) ** weights.power, mention)
    # The discount is that of a vote of the least trust, so a trust of 3 outweighs two passages of 1.
    return sum(share * counts[index] for index, share in shares.items()) - weights.discount * max(shares.values())


def _fullest(best: Answer, query: Query, offers: list[list[Answer]], weights: Weights) -> Answer:
    """The fullest wording that more than one passage has. "Ada Finch" tells more than "Finch", even with fewer votes.

    `offers` are those of each passage that agrees with `best`.
    """

    def backers(wording: Answer) -> int:
        texts = ([query.passages[offered[0].passage], *(offer.text for offer in offered)] for offered in offers)
        return sum(any(contains(text, [wording.text]) for text in own) for own in texts)

    fuller = [
        wording
        for offered in offers
        for wording in offered
        if _score(wording) >= weights.wording
        and len(phrase_words(wording.text)) <= weights.longest
        and contains(wording.text, [best.text])
        and backers(wording) >= min(2, len(offers))
    ]
    return max([best, *fuller], key=lambda wording: len(phrase_words(wording.text)))


def _says_no_other(query: Query, vote: Answer, shown: Answer, weights: Weights) -> bool:
    """Whether a vote adds no word to the answer that is shown, or is a whole sentence that holds it."""
    if len(phrase_words(vote.text)) > weights.longest:
        return agree(query.question, vote.text, shown.text)
    return _content(query.question, vote.text) <= _content(query.question, shown.text)


def _score(answer: Answer) -> float:
    """A user's reader may give no score, or one that is no probability."""
    return answer.score if answer.score is not None and 0 <= answer.score <= 1 else 1.0


def agree(question: str, first: str, second: str) -> bool:
    """Whether one answer says all that the other does, as "Ada Finch" and a sentence about her do for "Finch"."""
    one, other = _content(question, first), _content(question, second)
    if not one or not other:
        return first == second or contains(first, [second]) or contains(second, [first])
    return (one <= other or other <= one) and one & NEGATIONS == other & NEGATIONS


@lru_cache(maxsize=4096)
def _content(question: str, answer: str) -> frozenset[str]:
    """The words that an answer adds to the question."""
    said, asked = (phrase_words(bare(text.replace("’", "'"))) for text in (answer, question))
    return frozenset(word for word in said if word not in asked and (word in NEGATIONS or word not in FUNCTION_WORDS))


class Ensemble(WrappingReader):
    """Gives the answer with the highest mean probability. A member without scores casts one whole vote.

    Members may tokenise differently, so answers are pooled by their text.

    >>> feint.load(["deepset/tinyroberta-squad2", "distilbert/distilbert-base-cased-distilled-squad"])
    """

    def __init__(self, members: Sequence[Reader]) -> None:
        super().__init__(members)
        self.name = "+".join(member.name for member in members)

    @property
    def fingerprint(self) -> str:
        return digest([member.fingerprint for member in self.members])

    def abstaining(self, allowed: bool) -> "Ensemble":
        return Ensemble([member.abstaining(allowed) for member in self.members])

    def outputs(self, queries: Sequence[Query]) -> list[Answer | Exception]:
        """A query on which any member fails has that member's error."""
        return [
            next((answer for answer in answers if isinstance(answer, Exception)), None) or _pooled(answers)
            for answers in zip(*(member.outputs(queries) for member in self.members), strict=True)
        ]


def _pooled(answers: Sequence[Answer]) -> Answer:
    votes: dict[tuple[str, ...], float] = defaultdict(float)
    first: dict[tuple[str, ...], Answer] = {}
    for option in (*answers, *(other for answer in answers for other in answer.runners_up)):
        key = tuple(answer_words(option.text))
        votes[key] += (1.0 if option.score is None else option.score) / len(answers)
        first.setdefault(key, option)
    best, *others = (
        replace(first[key], score=min(1.0, votes[key]), runners_up=())
        for key in sorted(votes, key=lambda key: -votes[key])
    )
    known = [answer.gold_log_prob for answer in answers if answer.gold_log_prob is not None]
    gold = float(scipy.special.logsumexp(known)) - log(len(known)) if len(known) == len(answers) else None
    return replace(best, gold_log_prob=gold, runners_up=tuple(others))
