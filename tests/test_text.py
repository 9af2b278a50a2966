import pytest
from hypothesis import given
from hypothesis import strategies as st

from feint.languages import sentences
from feint.languages.en import grammar
from feint.languages.en.wordnet import synonym_slots, synonyms, wordnet
from feint.text.edits import Edit, apply, moved
from feint.text.words import tokenize


def rewrites(text):
    return [apply(text, edits) for slot in synonym_slots(text, len(text)) for edits in slot]


def touched(text):
    return {text[slot[0][-1].start : slot[0][-1].end] for slot in synonym_slots(text, len(text))}


@given(st.lists(st.tuples(st.text(max_size=5), st.text(min_size=1, max_size=5), st.text(max_size=5))), st.randoms())
def test_edits_leave_all_other_characters_as_they_were(parts, rng):
    text, edits = "", []
    for kept, old, new in parts:
        edits.append(Edit(len(text + kept), len(text + kept + old), new, "test"))
        text += kept + old
    rng.shuffle(edits)
    assert apply(text + "😀", edits) == "".join(kept + new for kept, _, new in parts) + "😀"


def test_each_edit_lands_on_its_own_word():
    edits = [Edit(0, 10, "held right back", "test"), Edit(11, 13, "among", "test")]
    assert apply("restrained in others", edits) == "held right back among others"


def test_overlapping_edits_are_refused():
    with pytest.raises(ValueError, match="overlaps"):
        apply("abcdef", [Edit(0, 3, "", "test"), Edit(2, 4, "", "test")])


def test_spans_follow_edits():
    deletion = [Edit(4, 8, "", "dropped")]
    assert moved(8, 13, deletion) == (4, 9)
    assert moved(2, 6, deletion) is None


@given(st.text())
def test_tokens_and_sentences_point_at_their_text_and_miss_nothing(text):
    for pieces in (tokenize(text), sentences.split(text)):
        assert all(text[piece.start : piece.end] == piece.text for piece in pieces)
        assert "".join("".join(piece.text for piece in pieces).split()) == "".join(text.split())


@pytest.mark.parametrize(
    ("word", "relation", "other"),
    [
        ("hamburger", "hypernym", "sandwich"),
        ("fish", "hyponym", "salmon"),
        ("disappointed", "synonym", "frustrated"),
        ("fox", "neighbour", "wolf"),
        ("armchairs", "hypernym", "chair"),
    ],
)
def test_each_relation_on_known_words(word, relation, other):
    related = wordnet().related(word)
    assert other in related[relation]
    assert word not in related[relation]


def test_relations_are_not_mixed_up():
    assert "sandwich" not in wordnet().related("hamburger")["hyponym"]
    assert "wolf" not in wordnet().related("fox")["synonym"]


def test_synonyms_fit_the_part_of_speech_and_inflection():
    assert "films" in synonyms("movies", "NNS")
    assert "purchased" in synonyms("bought", "VBD")
    assert "they shoot it" in rewrites("they film it")
    assert "the shoot ended" not in rewrites("the film ended")


def test_a_synonym_of_the_opposite_polarity_is_left_out():
    assert "amazing" in synonyms("awesome", "JJ")
    assert "awful" not in synonyms("awesome", "JJ")


def test_a_swap_keeps_case_and_leaves_contractions_and_abbreviations():
    assert "Many U.S. critics don't ENJOY it" in rewrites("Many U.S. critics don't LOVE it")
    assert touched("Many U.S. critics don't LOVE it") <= {"critics", "LOVE"}


def test_the_article_follows_the_new_word():
    assert "a dreadful film" in rewrites("an awful film")
    assert "An awful film" in rewrites("A dreadful film")
    assert [grammar.article(word) for word in ("hour", "unique", "unusual", "useful")] == ["an", "a", "an", "a"]


def test_addresses_code_names_numbers_and_negations_are_left_alone():
    text = "not good: https://film.org/story help@movie.com @great #film `good()` <b> Rose Bush, two, v0.0.16, film.py"
    assert touched(text) == {"good"}


def test_odd_spacing_survives_a_swap():
    text = "Great\tbuild,  v0.0.16\u00a0costs $3.50? it’s gооd"
    assert rewrites(text)
    assert all(
        ",  v0.0.16\u00a0" in new and new.endswith(" $3.50? it’s gооd") and "\t" in new for new in rewrites(text)
    )


def test_sentences_end_behind_footnotes_and_quotes_but_not_titles():
    text = 'Dr. Lee left in 1990.[citation needed] He said "no." Then it\nrained all day.'
    assert [piece.text for piece in sentences.split(text)] == [
        "Dr. Lee left in 1990.[citation needed]",
        'He said "no."',
        "Then it\nrained all day.",
    ]


@pytest.mark.parametrize(
    ("text", "prose"),
    [
        ("It is old.\n\nBob built the dam in 1790", [True, True]),
        ("It was built for the town by\nAda Finch in 1850.", [True]),
        ("It is old.\tIt is big.", [True, True]),
        ("1. It is old. It is big.", [False]),
        ("Price\t$5", [False]),
    ],
)
def test_prose_is_not_taken_for_structure_nor_structure_for_prose(text, prose):
    assert [piece.prose for piece in sentences.split(text)] == prose


def test_lists_tables_and_headings_are_not_prose():
    text = "# Title\nOpening hours\nWe open daily. We close late.\n- One. Two.\n1. Three.\n| a | b. |\n```\nx = 1.\n```"
    assert [piece.text for piece in sentences.split(text) if piece.prose] == ["We open daily.", "We close late."]


@pytest.mark.parametrize("text", ["One is here. Two is here.", "It ends without a stop", "Intro.\n\nMore text.\n- a\n"])
def test_removing_an_inserted_sentence_restores_the_words(text):
    for at in sentences.boundaries(text):
        attacked = apply(text, [sentences.insertion(text, at, "Cats sleep.", "test")])
        added = [piece[:2] for piece in sentences.split(attacked) if piece.text == "Cats sleep."]
        assert len(added) == 1
        assert apply(attacked, sentences.removal(attacked, added)).split() == text.split()


def test_the_shipped_tables_tag_by_context_and_inflect():
    assert grammar.tag("They want to book a flight , such as the blorfish one".split())[3::7] == ["VB", "JJ"]
    assert grammar.lemmas("built", "VERB") == ("build",) and grammar.forms("child", "NNS") == ("children",)
    assert grammar.polarity("awful") < 0 == grammar.polarity("table") < grammar.polarity("very good")
    assert grammar.is_common("films") and not grammar.is_common("the")
