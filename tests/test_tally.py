"""How a vote weighs the passages' answers."""

from feint.models.readers import Answer, Query
from feint.shields.tally import Weights, tally


def verdict(*replies, may_abstain=True):
    query = Query("Who led the ships?", ("",) * len(replies))
    return [(answer.text, answer.support) for answer in tally(query, dict(enumerate(replies)), may_abstain, Weights())]


def test_two_doubtful_passages_outweigh_one_that_is_sure():
    replies = Answer("Olaf", score=1.0), Answer("Rollo", score=0.3), Answer("Rollo", score=0.2)
    assert verdict(*replies) == [("Rollo", 2), ("Olaf", 1)]


def test_a_next_best_answer_breaks_a_tie_but_is_no_vote_alone():
    hint = Answer("", score=0.8, runners_up=(Answer("Rollo", score=0.2),))
    assert verdict(Answer("Olaf", score=0.9), Answer("Rollo", score=0.8), hint) == [("Rollo", 1), ("Olaf", 1)]
    assert verdict(hint) == []
    assert verdict(hint, may_abstain=False) == [("Rollo", 1)]


def test_wordings_of_one_answer_vote_together_and_the_fullest_is_shown():
    texts = ("Finch", "Finch", "Ada Finch", "It was Finch who led the ships north.", "Ada Olsen", "not Finch")
    assert verdict(*map(Answer, texts)) == [("Ada Finch", 4), ("Ada Olsen", 1), ("not Finch", 1)]
