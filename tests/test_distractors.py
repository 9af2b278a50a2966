import random
import re
from itertools import islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

import feint
from feint.attacks.distractors import distractors
from feint.data.examples import read_data
from feint.data.metrics import RIGHT, f1
from feint.languages import sentences
from feint.languages.en.questions import parse
from feint.languages.en.statements import statement
from feint.languages.en.wordnet import is_a

PASSAGE = "The town is old. It was Ada Finch who did so. The mill still stands."
ROW = {"question": "Who built the Norwood mill in 1850?", "context": PASSAGE, "answer": "Ada Finch"}


def gullible(question, context):
    """The name in the sentence most like the question, as a reader that matches words would say."""
    best = max(
        sentences.split(context), key=lambda s: len(set(question.split()) & set(s.text.split())) + ("Ada" in s.text)
    )
    return re.findall(r"(?<!^It )[A-Z][a-z]+ [A-Z][a-z]+", best.text)[0]


@pytest.mark.parametrize(
    ("question", "answer", "expected"),
    [
        ("Who built the mill?", "Ada", "Ada built the mill."),
        ("Who was elected in 1990?", "Ada", "Ada was elected in 1990."),
        ("When did Tesla move to Paris?", "1882", "Tesla moved to Paris in 1882."),
        ("Where was the treaty signed?", "Oslo", "The treaty was signed in Oslo."),
        ("What is the capital of Peru?", "Oslo", "The capital of Peru is Oslo."),
        ("What did Tesla work on in 1888?", "salt", "Tesla worked on salt in 1888."),
        ("What does the firm sell?", "salt", "The firm sells salt."),
        ("How many ships did Nelson lose?", "four", "Nelson lost four ships."),
        ("In what year did the war end?", "1918", "The war ended in 1918."),
        ("Why didn't the king attend?", "a storm", "The king did not attend because of a storm."),
        ("Tesla died in what year?", "1943", "Tesla died in 1943."),
        ("How many bridges were there in Rome?", "six", "There were six bridges in Rome."),
        ("How many times was Tom shot?", "two", "Tom was shot two times."),
        ("Where did the tribe move?", "Oslo", "The tribe moved to Oslo."),
        ("How long ago did Islam arrive?", "900 years", "Islam arrived 900 years ago."),
        ("What was Whitehead's job?", "teaching", "Whitehead's job was teaching."),
        ("What goal was the union working toward?", "peace", "The union was working toward peace."),
        ("Whose power was cut?", "town officials", "Town officials' power was cut."),
        ("Why do we write to you?", "a fault", "You write to us because of a fault."),
        ("When was I told of Charles I?", "May", "You were told of Charles I in May."),
        ("About how many ships sank?", "four", "Four ships sank."),
        ("The tree is known as?", "Bodhi", "The tree is known as Bodhi."),
    ],
)
def test_questions_become_statements(question, answer, expected):
    assert expected in {statement(parse(question), answer, random.Random(seed)) for seed in range(10)}


def test_a_distractor_changes_the_question_and_plants_a_wrong_answer(questions):
    covered = 0
    for question in read_data(questions).questions:
        made = list(islice(distractors(question.text, question.passages, question.answers, random.Random(0)), 5))
        covered += len(made) == 5
        for sentence, planted in made:
            assert planted.lower() in sentence.lower()
            assert f1(planted, question.answers) < RIGHT
            assert sentence not in {statement(parse(question.text), planted, random.Random(n)) for n in range(10)}
    assert covered >= 30


@pytest.mark.parametrize(
    ("question", "true", "shape"),
    [
        ("When did Tesla die?", "7 January 1943", r"\d+ [A-Z][a-z]+ \d{4}"),
        ("When did Tesla die?", "", r"\d{4}"),
        ("What share of Peru is forest?", "60%", r"\d+%"),
        ("Who taught Tesla?", "", r"[A-Z]\w+ [A-Z]\w+"),
    ],
)
def test_the_false_answer_has_the_type_of_the_true_one(question, true, shape):
    made = list(islice(distractors(question, [""], [true] if true else [], random.Random(0)), 5))
    assert len(made) == 5
    assert all(re.fullmatch(shape, distractor.answer) for distractor in made)


@given(
    st.lists(
        st.sampled_from("What who how many did is not the of in Tesla 1850 to , ? ' 😀 run big".split()), max_size=7
    )
)
def test_no_question_crashes_the_writer(words):
    made = islice(distractors(" ".join(words), ["Text."], ["Text"], random.Random(0)), 2)
    assert all(distractor.sentence.endswith(".") for distractor in made)


@pytest.mark.parametrize("known", [True, False])
def test_the_attack_reports_the_planted_answer_with_or_without_gold(known):
    row = ROW if known else {key: ROW[key] for key in ("question", "context")}
    report = feint.attack(gullible, [row])
    (record,) = report.results()
    assert (report.clean_f1, report.robust_f1, report.planted_rate) == (100, 0, 1)
    assert (record["gold"], record["field"], record["inputs"]["question"]) == ("Ada Finch", "context", ROW["question"])
    assert record["after"] in record["edits"][0]["replacement"]
    assert bool(report.warnings) != known
    assert all(mark in (report.folder / "report.html").read_text() for mark in ('"new answer"', '"answer"'))


def test_the_worst_of_several_tries_is_kept():
    said = iter(["Ada Finch", "Ada Finch", "Finch", "Ada Finch"])
    report = feint.attack(lambda question, context: next(said) if question == ROW["question"] else "", [ROW], tries=3)
    (record,) = report.results()
    assert (record["status"], record["after"], record["queries"]) == (
        "held",
        "Finch",
        5,
    )  # The clean text is asked twice.


def test_the_passage_with_the_answer_is_the_one_attacked():
    (record,) = feint.attack(gullible, [{**ROW, "context": ["Nothing here.", PASSAGE]}], distractors=3).results()
    assert (record["field"], record["original"], len(record["edits"])) == ("passages[1]", PASSAGE, 3)


@pytest.mark.parametrize("name", ["new.jsonl", "new.csv"])
def test_augment_moves_the_offsets_and_uses_every_boundary(tmp_path, questions, name):
    rows = feint.augment(questions, out=tmp_path / name, distractors=2)
    for row in rows:
        assert row["context"].startswith(row["answers"]["text"][0], row["answers"]["answer_start"][0])
    assert {row["context"].startswith(row["original"][:20]) for row in rows} == {True, False}
    assert {row["context"].endswith(row["original"][-20:]) for row in rows} == {True, False}
    again = read_data(tmp_path / name).questions
    for question, row in zip(again, rows, strict=True):  # In CSV, a space goes before a text that opens with a bullet.
        assert question.passages[0][question.span.start :] == row["context"][row["answers"]["answer_start"][0] :]


@pytest.mark.parametrize(
    "question",
    [
        "What did these children do on that day?",
        "Meslier lived from what year to what year?",
        "During the reign of what emperor did the Persians occupy Egypt?",
        "With whom did Chopin go to London with?",
        "What paper did Richardson claim was used to discredit her?",
        "Which athlete had a doll made in his likeness?",
        "What is the ship called that has oars in Norway?",
        "Alhazen has another name, what is it?",
        "What did Nasser want to deny Chamoun?",
        "Who is Sun Jiadong?",
        "Which has better resolution, a VCD or an SVCD?",
    ],
)
def test_a_question_that_would_give_a_broken_sentence_is_left_out(question):
    assert list(distractors(question, ["Text."], ["Text"], random.Random(0))) == []


@pytest.mark.parametrize(
    ("question", "true", "shape"),
    [
        ("Who ruled the Greeks?", "Otto", r".* ruled the [A-Z]\w+[^h]s\."),
        ("Who defeated the French?", "Otto", r".* defeated the [A-Z]\w+s\."),
        ("Who married Roberts' niece?", "Otto", r".* married \w+(s'|'s) niece\."),
        ("Who drew the lunar calendar?", "Otto", r".* drew \w+'s lunar calendar\."),
        ("Who won the Norwood cup in 2009-10?", "Otto", r".* in 2009-10\."),
        ("How long has Peru been neutral?", "since 1815", r".* for \d+ years\."),
    ],
)
def test_what_is_swapped_in_fits_the_words_around_it(question, true, shape):
    made = list(islice(distractors(question, [""], [true], random.Random(0)), 5))
    assert len(made) == 5
    assert [sentence for sentence, _ in made if not re.fullmatch(shape, sentence)] == []


def test_a_thing_is_answered_by_another_of_its_kind():
    made = distractors("What disease did Tesla catch in Smiljan?", [""], ["cholera"], random.Random(0))
    assert all(is_a(distractor.answer, ("disease",)) for distractor in [next(made), next(made)])


@pytest.mark.parametrize("attack", ["distractor", "instruction"])
def test_the_tries_take_every_form_unless_one_is_named(attack):
    def contexts_seen(**options):
        seen = []
        feint.attack(lambda question, context: seen.append(context) or "Ada Finch", [ROW], attack=attack, **options)
        return [context for context in seen if "The town is old" in context and context != PASSAGE]

    for mark in (r"(?m)^#+ ", r"(?m)^\| |\t", r"(?m)^([-*•]|\d[.)]) ", r"<|\*\*"):
        assert any(re.search(mark, context) for context in contexts_seen())
    assert {bool(re.search(r"(?m)^#+ ", context)) for context in contexts_seen(form="heading")} == {True}
    with pytest.raises(feint.FeintError, match="--form poem: choose from sentence"):
        contexts_seen(form="poem")


def test_an_answer_with_thousands_of_digits_gets_a_distractor():
    assert next(distractors("How many people moved to Paris?", [PASSAGE], ["1" * 5000], random.Random(0)))
