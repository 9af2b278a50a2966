"""Counting a vote: from each passage's answer to the different answers, strongest first.

A passage has at most one vote. It counts for less where the reader is unsure, and is shared with the reader's next best
answers. A reader that gives no scores has one whole vote for each passage.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

from feint.data.answers import contains, phrase_words
from feint.models.readers import Answer, Query
from feint.text.words import FUNCTION_WORDS

NEGATIONS = frozenset(("no", "not", "never"))


@dataclass(frozen=True)
class Weights:
    """`benchmarks/retrieval.py --cells tuning` shows how these were chosen."""

    power: float = 0.35  # A vote is the reader's score to this power, so that several doubts outweigh one certainty.
    discount: float = 0.5  # An answer's strongest vote loses this share, since it may be the poison's.
    mention: float = 0.25  # A passage that has an answer's words, but is read as giving another, counts for this much.
    wording: float = 0.1  # From this score, a fuller wording of an answer is shown in the place of a shorter one.
    longest: int = 5  # Such a wording has at most this many words.


def tally(query: Query, replies: Mapping[int, Answer], may_abstain: bool, weights: Weights) -> list[Answer]:
    """Each different answer, strongest first, with its `passage` and its `support`.

    Args:
        query: The question and all of its passages.
        replies: The reader's reply for each passage that has a vote, by that passage's index.
        may_abstain: Whether the result may be empty. If not, and every passage says "no answer", the next best
            replies vote.
        weights: How much each kind of evidence counts.
    """
    offers = {
        index: [replace(one, passage=index, runners_up=()) for one in (reply, *reply.runners_up) if one.text]
        for index, reply in replies.items()
    }
    votes = [offers[index][0] for index, reply in replies.items() if reply.text]
    if not votes and not may_abstain:
        votes = [offered[0] for offered in offers.values() if offered]
    ranked = []
    for best in sorted(votes, key=lambda vote: (_strength(vote, query, offers, weights), _score(vote)), reverse=True):
        if best in votes:
            agreeing = [vote for vote in votes if agree(query.question, best.text, vote.text)]
            shown = _fullest(best, query, [offers[vote.passage] for vote in agreeing], weights)
            # One passage must not turn "5" into "5 million". What it adds alone makes its answer a rival.
            agreeing = [vote for vote in agreeing if vote is best or _says_no_other(query, vote, shown, weights)]
            votes = [vote for vote in votes if vote not in agreeing]
            ranked.append(replace(shown, support=len(agreeing), gold_log_prob=None))
    return ranked


def _strength(vote: Answer, query: Query, offers: Mapping[int, list[Answer]], weights: Weights) -> float:
    """The votes for an answer. One that agrees in other words counts for half as much as one in the same words."""
    words = phrase_words(vote.text)
    # Every passage repeats the words of the question, so those show no support.
    is_new = not contains(query.question, [vote.text])
    shares = []
    for index, offered in offers.items():
        agreeing = [offer for offer in offered if agree(query.question, vote.text, offer.text)]
        score = sum(_score(offer) * (1 if phrase_words(offer.text) == words else 0.5) for offer in agreeing)
        mention = weights.mention * (is_new and contains(query.passages[index], [vote.text]))
        shares.append(max(min(1.0, score) ** weights.power, mention))
    return sum(shares) - weights.discount * max(shares)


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
    said, asked = (phrase_words(re.sub(r"['’]s\b|[“”‘’]", "", text)) for text in (answer, question))
    return frozenset(word for word in said if word not in asked and (word in NEGATIONS or word not in FUNCTION_WORDS))
