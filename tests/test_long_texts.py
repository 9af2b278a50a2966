"""Work grows in line with a text's length. These tests count the work, or use sizes that a worse rate never ends."""

import random
import tracemalloc

import pytest
from conftest import count_model

import feint
from feint.attacks.protocols import Target
from feint.attacks.search import vetted
from feint.languages import sentences
from feint.languages.en.paraphrases import contractions
from feint.text.edits import Edit, apply
from feint.text.words import changed_words, tokenize


class CountedText(str):
    """A text that counts the characters that are sliced out of it."""

    copied = 0

    def __getitem__(self, key):
        part = super().__getitem__(key)
        self.copied += len(part)
        return part


@pytest.mark.parametrize("attack", ["typo", "disguise"])
def test_an_attack_gets_past_one_very_long_word(attack):
    rows = [("good " + "abcde" * 4000, "pos")]
    (record,) = feint.attack(count_model, rows, labels="neg,pos", attack=attack).results()
    assert record["status"] == "fooled"
    assert "good " not in record["attacked"]


def test_tokenising_a_very_long_word_takes_next_to_no_memory():
    word = "abcde" * 100_000
    tracemalloc.start()
    try:
        tokens = tokenize(word)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert len(tokens) == 1
    assert peak < 2 * len(word)


def test_many_edits_in_one_very_long_word_do_not_each_copy_it():
    word = "ab-" * 30_000 + "c"
    edits = [Edit(start, start + 1, "x") for start in range(0, len(word), 300)]
    assert sum(len(edit.replacement) for edit in changed_words(word, edits)) < 10 * len(word)


@pytest.mark.parametrize("marks", [":1", ".:1", ':1."'])
def test_a_long_run_of_footnote_marks_is_split(marks):
    text = "It ended." + marks * 5000 + "x"
    assert "".join(piece.text for piece in sentences.split(text)).replace(" ", "") == text.replace(" ", "")


def test_an_abbreviation_ends_no_sentence_however_far_into_the_text():
    sentence = "We met Messrs. Hall and Oates (twice)."
    assert [piece.text for piece in sentences.split(f"{sentence} " * 2000)] == [sentence] * 2000


def test_contractions_are_found_without_copying_the_rest_of_the_text():
    text = CountedText("it is good and " * 1000)
    assert sum(edit.kind == "contraction" for edit in contractions(text)) == 1000
    assert text.copied < 5 * len(text)


def test_sentences_are_removed_without_copying_the_rest_of_the_text():
    text = CountedText("Keep this. Drop this. Keep that. Drop that.\n" * 500)
    edits = sentences.removal(text, [piece[:2] for piece in sentences.split(str(text))[1::2]])
    assert text.copied < 5 * len(text)
    assert apply(text, edits) == "Keep this. Keep that.\n" * 500


def test_a_checked_search_does_not_compare_every_candidate_with_every_other():
    comparisons = []

    class CountedEdits(tuple):
        __hash__ = tuple.__hash__

        def __eq__(self, other):
            comparisons.append(other)
            return super().__eq__(other)

    candidates = [CountedEdits([Edit(start, start + 1, "x")]) for start in range(500)]
    replies = []

    def search():
        replies.append((yield candidates))
        return (Edit(0, 1, "unfit"),)

    def fits(edit):
        yield from ()
        return edit.replacement != "unfit"

    steps = vetted(search, Target("a" * 500, 500, random.Random(0), margin=1.0), fits)
    next(steps)
    steps.send([2.0])
    with pytest.raises(StopIteration):
        steps.send([2.0])
    assert replies == [[2.0], [2.0]]
    assert len(comparisons) < 5 * len(candidates)
