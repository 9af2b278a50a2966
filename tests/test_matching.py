import pytest

from feint.tasks.answering.matching import Match


@pytest.mark.parametrize(
    ("reply", "score"),
    [
        ("They were led by Rollo[2].", 100),
        ("It was “Rollo”.", 100),
        ("Rollo's hand guided them.", 100),
        ("Their leader—Rollo—sailed north.", 100),
        ("They were led by Rollon.", 0),
    ],
)
def test_contains_finds_an_answer_among_the_marks_that_a_model_writes(reply, score):
    assert Match("contains").score("Who led them?", reply, ["Rollo"]) == score
