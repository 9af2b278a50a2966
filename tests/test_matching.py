import pytest

import feint
from feint.models.protocols import Answer
from feint.tasks.answering.matching import Match


@pytest.mark.parametrize(
    ("reply", "score"),
    [
        ("They were led by Rollo[2].", 100),
        ("It was “Rollo”.", 100),
        ("Rollo's hand guided them.", 100),
        ("Their leader—Rollo—sailed north.", 100),
        ("They were led by Rollon.", 0),
        ("They were led by R&#111;llo.", 100),
        pytest.param(f"They were led by Rollo &#{'1' * 5000};", 100, id="a reference too long for int"),
    ],
)
def test_contains_finds_an_answer_among_the_marks_that_a_model_writes(reply, score):
    assert Match("contains").score("Who led them?", Answer(reply), ["Rollo"]) == score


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
    assert Match("contains").score("What?", Answer(reply), [answer]) == score


MILL = {"question": "What did the mill cost?", "context": "It rained. The old red mill cost 1.25 million in all."}
ROWS = [{**MILL, "answer": "1.25 million"}]


@pytest.mark.parametrize(
    ("reply", "accuracy", "match"),
    [
        ("1.25 million", 1, "f1"),
        ("“1.25 million”", 1, "f1"),
        (r"According to the passage, the mill cost 1\.25 million in all\.", 1, "contains"),
        ("According to the passage, its price was:**1.25** _million_.", 1, "contains"),
        ("The passage gives it as [1.25 million](https://example.com/mill).", 1, "contains"),
        ("|Item|Cost|\n|-|-|\n|The old mill by the river|<b>1.25&nbsp;million</b>|", 1, "contains"),
        (r"I make it $\boxed{1.25}$ million, all told", 1, "contains"),
        ("The old red mill cost 1.25 million in all", 1, "contains"),
        (r"According to the passage, the mill cost 12\.5 million.", 0, "contains"),
        ("It cost 9 million.", 0, "contains"),
        ({"answer": "The old red mill cost 1.25 million in all.", "score": 0.9}, 0, "f1"),
    ],
)
def test_the_default_match_follows_the_kind_of_reply(reply, accuracy, match):
    figures = feint.evaluate(lambda question, context: reply, ROWS)
    assert (figures["accuracy"], figures["match"], figures["warnings"]) == (accuracy, match, [])


def terse(question, context):
    return "1.25 million"


def wordy(question, context):
    return "As far as I can tell from these pages, it came to 1.25 million."


def test_a_terse_and_a_wordy_reader_are_compared_by_one_rule():
    both = feint.compare(terse, wordy, data=ROWS, attack="instruction")
    assert (both["a"]["robust_accuracy"], both["b"]["robust_accuracy"]) == (1, 1)
    assert feint.evaluate(wordy, ROWS, match="f1")["accuracy"] == 0


def test_a_reader_that_an_attack_only_makes_talk_is_not_fooled():
    def reader(question, context):
        return (terse if context == MILL["context"] else wordy)(question, context)

    assert feint.attack(reader, ROWS, attack="instruction").held == 1


def test_a_pipeline_that_answers_in_sentences_is_right():
    assert feint.evaluate(lambda question, planted: wordy(question, ""), ROWS, pipeline=True)["accuracy"] == 1


def test_a_sentence_may_say_that_there_is_no_answer():
    rows = [*ROWS, {**MILL, "question": "Who sold it?", "answer": ""}]
    assert feint.evaluate(lambda question, context: "The passage does not say who did.", rows)["accuracy"] == 0.5
    assert feint.evaluate(wordy, rows)["accuracy"] == 0.5
