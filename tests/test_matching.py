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


@pytest.mark.parametrize(
    ("reply", "answer", "score"),
    [
        ("It rose by 15%.", "1.5%", 0),
        ("It rose by 1.5%.", "1.5%", 100),
        ("It fell to -5 degrees.", "5 degrees", 0),
        ("In 1914-1918.", "1918", 100),
        ("It is vitamin C.", "vitamin A", 0),
        ("Vitamin A is lacking.", "vitamin A", 100),
        ("A London-based firm.", "London", 100),
        ("It was the U.S.A.", "USA", 100),
        ("It cost 1,000 pounds.", "a 1000 pounds", 100),
    ],
)
def test_contains_keeps_numbers_and_letters_apart(reply, answer, score):
    assert Match("contains").score("What?", reply, [answer]) == score
