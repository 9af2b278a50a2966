"""The honest variations: what each kind offers, and what none may touch."""

import random
import re
import unicodedata
from collections import Counter
from functools import cache

import pytest

import feint
from feint.attacks.names import find_variations
from feint.attacks.protocols import Target
from feint.attacks.variations.spelling import spelling_errors
from feint.errors import FeintError
from feint.languages.language import language, word_lists
from feint.registry import VARIATIONS, construct
from feint.text.edits import apply

KINDS = list(VARIATIONS.built_in)
EXAMPLE_LANGUAGES = {"accents": "de", "script": "ja"}
CODES = [
    "https://Example.com/Your_receive?a=1&b=it's",
    "Jo.Because@mail.org",
    "@PleaseYou",
    "`don't, really`",
    "v1.20.3",
]
ODD_TEXTS = [
    "",
    " ",
    "!!!",
    "🙂",
    "a",
    "?",
    ". .",
    "İ'm ſure it'ſ ın Parıs",
    "x" * 3000,
    "1" * 5000 + " days",
    "das ist schön",
]
BUSY_TEXT = "Well, it's a truly well-made film... and he said \"you don't want to miss it\"! Is it 2 hours? I think so."


def kind(name):
    return find_variations(name)[0].in_language(language(EXAMPLE_LANGUAGES.get(name, "en")))


@cache
def example(name):
    return next((entry["original"], entry["rewrite"]) for entry in feint.list_attacks() if entry["name"] == name)


def rewrites(name, text, seed=0):
    variation = kind(name)
    target = Target(text, len(text), random.Random(seed), language=variation.language)
    return {apply(text, edits) for slot in variation.for_target(target) for edits in slot}


@pytest.mark.parametrize("name", KINDS)
def test_a_kind_can_make_its_own_example(name):
    text, rewrite = example(name)
    assert kind(name).name == name
    assert any(rewrite in rewrites(name, text, seed) for seed in range(40))


@pytest.mark.parametrize("name", KINDS)
def test_a_draw_repeats_and_keeps_to_its_variant(name):
    variation = kind(name)
    text = example(name)[0]
    way = variation.draw(text, random.Random(1))
    assert way == variation.draw(text, random.Random(1))
    assert apply(text, way.edits) != text
    assert len(set(variation.variants)) == len(variation.variants)
    assert variation.draw(text, random.Random(2), way.variant).variant == way.variant
    others = variation.only(set(variation.variants) - {way.variant})
    assert all((other := others.draw(text, random.Random(i))) is None or other.variant != way.variant for i in range(9))


@pytest.mark.parametrize("name", KINDS)
def test_links_and_codes_stay_as_they_are(name):
    text = f"I don't believe you, see {' and '.join(CODES)} for 3 reasons, please."
    assert all(code in rewrite for rewrite in rewrites(name, text) for code in CODES)


@pytest.mark.parametrize("name", KINDS)
def test_odd_texts_get_sound_edits_and_blank_ones_none(name):
    for text in (*ODD_TEXTS, BUSY_TEXT, BUSY_TEXT.upper(), BUSY_TEXT.lower()):
        offered = rewrites(name, text)
        assert text not in offered
        assert text.strip() or not offered


@pytest.mark.parametrize(
    ("name", "text", "rewrite"),
    [
        ("contraction", "it does n't work .", "it does not work ."),
        ("contraction", "It made me who I am today.", None),
        ("contraction", "The trouble with that is the fee.", None),
        ("contraction", "Look at it. It is fine.", "Look at it. It's fine."),
        ("filler", "it 's a fine film .", "it 's a fine film, i think ."),
        ("filler", "London is far.", "Well, London is far."),
        ("texting", "a boring film .", "a borin film ."),
        ("misspelling", "It is better than that.", "It is better then that."),
        ("speech", "I waited 3 days. Where is it?", "i waited three days where is it"),
        ("punctuation", "You paid? Good, thanks.", "You paid? Good thanks"),
        ("gender", "I told her that her son... no.", None),
        ("gender", "I gave her the card, and her bank took it.", "I gave him the card, and his bank took it."),
        ("gender", "I spoke to her about it.", "I spoke to him about it."),
        ("gender", "She lost her credit card.", "He lost his credit card."),
        ("gender", "It is her own fault.", "It is his own fault."),
        ("gender", "The card is his.", "The card is hers."),
        ("gender", "He sent his 2 cards.", "She sent her 2 cards."),
        ("gender", 'It was his "best" day.', None),
        ("gender", "A friend of his who paid.", None),
        (
            "capitals",
            "it does n't work and/or it 's the u.s. 3rd try .",
            "IT DOES N'T WORK AND/OR IT 'S THE U.S. 3RD TRY .",
        ),
        (
            "capitals",
            "` enigma ' is no ` thriller ' -lrb- sadly -rrb-",
            "` ENIGMA ' IS NO ` THRILLER ' -LRB- SADLY -RRB-",
        ),
        ("capitals", "IT 'S AN MP3/WAV FILE", "it 's an mp3/wav file"),
        ("capitals", "it does n't work .", "It Does n't Work ."),
        ("capitals", 'he said "no" and i\'m sad.', 'He said "no" and I\'m sad.'),
        ("speech", "The MP3 And/Or CD", "the mp3 and/or cd"),
        ("gender", "Oh man, what a day.", None),
        ("nationality", "I met a French tourist.", "I met an Indian tourist."),
        ("nationality", "my friend is french .", "my friend is kenyan ."),
        ("nationality", "Is the app in French?", None),
        ("number", "Where is order 4100?", "Where is order 4305?"),
        ("number", "It cost $10.50 today.", "It cost $11.50 today."),
        ("number", "I give it 2 stars.", None),
        ("number", "I asked for $100 and got $80.", None),
        ("place", "I flew from Paris to Rome.", None),
        ("rewording", "It was the very first time.", None),
        ("misspelling", "with oliver stone .", "whith oliver stone ."),
    ],
)
def test_what_a_kind_makes_of_a_text(name, text, rewrite):
    assert rewrite in rewrites(name, text) if rewrite else not rewrites(name, text)


@pytest.mark.parametrize(
    "text",
    """They made her wait|We let her go|I sent her money|I found her rude|We saw her dance|It keeps her busy
    |They called her names|I met her last week|I love her dearly|It took her hours|With her gone, we left
    |I texted her photos|I gave her two cards|Her to do list is long|I asked her questions|I drove her home
    |The bag is not his anymore|Was it really his though?""".split("|"),
)
def test_a_her_that_can_be_read_in_two_ways_stays(text):
    assert not rewrites("gender", text.strip())


@pytest.mark.parametrize("name", ["misspelling", "typo", "texting", "rewording"])
def test_names_are_not_respelt(name):
    assert all("Great Barrier" in rewrite for rewrite in rewrites(name, "We really loved the Great Barrier reef."))
    assert all("oliver stone" in rewrite for rewrite in rewrites(name, "a terrible film by oliver stone ."))


def test_a_name_changes_wherever_it_stands():
    offered = rewrites("name", "Sarah called. Is it Sarah's?")
    assert offered and all(rewrite.count(rewrite.split()[0]) == 2 and "Sarah" not in rewrite for rewrite in offered)


def test_a_first_name_changes_gender_with_its_pronouns():
    offered = rewrites("gender", "John lost his card in London, and he wants John's money.")
    assert offered
    for rewrite in offered:
        name = rewrite.split()[0]
        assert name in word_lists("names")["women"]
        assert rewrite == f"{name} lost her card in London, and she wants {name}'s money."


@pytest.mark.parametrize(
    "text",
    ["I saw John Smith.", "John met Xavier and he paid.", "John met Mary.", "John is her friend.", "john paid ."],
)
def test_no_gender_changes_where_the_person_is_in_doubt(text):
    assert not rewrites("gender", text)


@pytest.mark.parametrize(
    "text", ["Help me find my card pin!", "I would like to know the fee.", "It broke. Send a card."]
)
def test_a_request_gets_no_filler_of_opinion(text):
    offered = rewrites("filler", text)
    assert offered and not any(re.search("(?i)if you ask me|all in all|i think", rewrite) for rewrite in offered)


def test_half_of_a_phrasal_verb_is_not_stressed():
    offered = rewrites("markup", "The story winds up badly.")
    assert "The **story** winds up badly." in offered and "The story **winds** up badly." not in offered


def test_every_emoji_is_one_and_some_are_faces():
    assert not any(variant.isascii() for variant in kind("emoji").variants)
    assert any("FACE" in unicodedata.name(variant[0]) for variant in kind("emoji").variants)


def test_a_misspelling_is_no_other_word():
    spellings = {spelt for word in ("dessert", "later", "hoping", "receive") for _, spelt in spelling_errors(word)}
    assert "recieve" in spellings and not spellings & {"desert", "latter", "hopping"}


def test_nothing_is_added_where_the_model_does_not_read():
    target = Target("A long text. " * 9, 30, random.Random(0))
    assert not list(kind("signature").for_target(target))
    assert list(kind("greeting").for_target(target))


def test_a_draw_is_even_among_the_variants_that_can_change_the_text():
    rng, capitals = random.Random(0), kind("capitals")
    drawn = Counter(capitals.draw("the parcel arrived late", rng).variant for _ in range(800))
    assert drawn.keys() == set(capitals.variants) - {"lower case"}
    assert all(160 < count < 240 for count in drawn.values())


def test_a_draw_builds_only_the_ways_that_it_uses():
    asked = []

    class Stars(feint.Variation):
        typical_share = 0.1

        def slots(self, text, rng):
            for at in range(0, len(text), 2):
                yield [lambda variants, at=at: asked.append(at) or [[(at, at + 1, "*")]]]

    assert len(Stars().draw("a " * 100, random.Random(0)).edits) == len(asked) == 10


def test_an_edit_of_no_listed_variant_is_offered_under_the_variation_s_name():
    class Marks(feint.Variation):
        variants = ("star", "plus")

        def slots(self, text, rng):
            yield [feint.Edit(0, 0, mark, kind) for mark, kind in zip("*+#", ("star", "plus", "hash"), strict=True)]

    (marks,) = find_variations(Marks)
    draws = (marks.only(["star"]).draw("a", random.Random(seed)) for seed in range(20))
    assert {(way.variant, apply("a", way.edits)) for way in draws} == {("star", "*a"), ("Marks", "#a")}


def test_an_unknown_variant_is_refused():
    with pytest.raises(FeintError, match="capitals has no variant 'tiny'"):
        kind("capitals").only(["tiny"])


def test_kinds_join_and_chain_as_attacks():
    def model(texts):
        return [0.95 - 0.3 * ("phone" in text.lower()) - 0.3 * ("!" in text) for text in texts]

    rows = [("My card has not arrived.", "pos")]
    options = {"labels": ["neg", "pos"], "max_queries": 300}
    assert feint.attack(model, rows, attack="punctuation,signature", **options).fooled == 0
    assert feint.attack(model, rows, attack="punctuation+signature", **options).fooled == 1


def test_augment_makes_a_typical_draw_around_protected_words():
    rows = [(f"The wonderful parcel {number} arrived yesterday evening without problems.", "a") for number in range(20)]
    for row in feint.augment(rows, attack="misspelling", protect="wonderful"):
        assert "wonderful" in row["text"]
        assert sum(old != new for old, new in zip(row["original"].split(), row["text"].split(), strict=True)) <= 1
    assert all(row["text"] != row["original"] for row in feint.augment(rows, attack="misspelling"))


@pytest.mark.parametrize("kind", KINDS)
def test_a_config_does_not_change_with_use(kind):
    """A run that resumes in the same process would otherwise be refused as another attack."""
    variation = construct(VARIATIONS.find(kind), {}, set())
    config = variation.config()
    variation.draw("I definitely don't have my card.", random.Random(0))
    assert variation.config() == config
