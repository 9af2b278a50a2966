"""`natural` and `standard`. Stand-ins take the language models' places, where a test needs to steer them."""

import json
import random

import pytest
from conftest import count_model, missing_hub_model, sorted_records

import feint
from feint.attacks import aside
from feint.attacks.chains import SURFACE_FORMS
from feint.attacks.protocols import Target
from feint.attacks.search import without_scheduler
from feint.attacks.swaps import SwapAttack
from feint.languages.en.paraphrases import other_spelling
from feint.models.language_models import Entailment
from feint.text.edits import Edit, apply


def forms(text):
    target = Target(text, len(text), random.Random(0))
    return {apply(text, edits) for form in SURFACE_FORMS for slot in form.for_target(target) for edits in slot}


def fooled_unless(condition):
    return lambda texts: [[0.0, 2.0 if condition(text) else -2.0] for text in texts]


@pytest.fixture
def judged(monkeypatch):
    """Every word fits, and the entailment check passes all but sentences with "movie". Lists what it was shown."""
    shown = []

    def chances(self, pairs):
        shown.extend(pairs)
        return [float("movie" not in " ".join(pair)) for pair in pairs]

    monkeypatch.setattr(Entailment, "chances", chances)
    monkeypatch.setattr(SwapAttack, "_fit", lambda self, swaps: [(0.0, 0.0)] * len(swaps))
    return shown


@pytest.mark.parametrize(
    ("text", "other"),
    [
        ("I do not like it", "I don't like it"),
        ("It's a fine film.", "It is a fine film."),
        ("A fine film.", "A fine film"),
        ("a fine film. i liked it", "A fine film. I liked it"),
        ("What colour is it", "What color is it"),
        ("they realize that", "they realise that"),
    ],
)
def test_surface_forms(text, other):
    assert other in forms(text)


@pytest.mark.parametrize(
    ("text", "wrong"),
    [("yes it is", "yes it's"), ("it's been fun", "it is been fun"), ("don't you agree", "do not you agree"),
     ("You liked it?", "You liked it"), ("made in the US", "made in the us"), ("a big size", "a big sise")],
)  # fmt: skip
def test_forms_that_nobody_would_write_are_left_out(text, wrong):
    assert wrong not in forms(text)


@pytest.mark.parametrize(
    "pair",
    ["organise organize", "unrecognised unrecognized", "realisation realization", "apologising apologizing",
     "humour humor", "favourites favorites", "theatres theaters", "travelled traveled"],
)  # fmt: skip
def test_british_and_american_spellings_lead_to_each_other(pair):
    british, american = pair.split()
    assert (other_spelling(british), other_spelling(american)) == (american, british)


@pytest.mark.parametrize(
    "word",
    """compromises comprise exercise excised supervising advertise surprise promise improvise expertise capsize sizes
    prize belize humorous laborious analyses""".split(),
)
def test_a_word_with_one_spelling_gets_no_other(word):
    assert other_spelling(word) is None


@pytest.mark.parametrize(
    ("holds", "kind"),
    [
        (lambda text: text.lower() == "the film is dull .", "punctuation"),
        (lambda text: "dull" in text and len(text) < 24, "swap"),
        (lambda text: len(text) < 30, "aside"),
    ],
)
def test_forms_go_before_swaps_and_swaps_before_asides(judged, holds, kind):
    report = feint.attack(fooled_unless(holds), [("the film is dull .", "pos")], labels="neg,pos")
    assert report.attack == "natural"
    assert set(report.successes_by_kind) == {kind}


def test_a_swap_that_fails_the_check_is_never_a_success_and_a_text_that_holds_needs_no_check(judged):
    report = feint.attack(fooled_unless(lambda t: "movie" not in t), [("the film is good .", "pos")], labels="neg,pos")
    assert report.fooled == 0
    assert ("the film is good .", "the movie is good .") in judged
    feint.attack(fooled_unless(bool), [("the story is dull .", "pos")], labels="neg,pos")
    assert not [pair for pair in judged if "story" in pair[0]]


def test_a_swap_that_fails_the_check_does_not_block_later_ones_where_the_model_shows_no_slope(judged):
    text = "the film and the film and the film and the film and the film had a kid"
    report = feint.attack(
        lambda texts: ["neg" if "child" in t else "pos" for t in texts], [(text, "pos")], labels="neg,pos"
    )
    assert [record["attacked"] for record in report.results()] == [text.replace("kid", "child")]


def test_standard_shows_the_figure_after_each_stage(judged):
    rows = [(text, "pos") for text in ("film", "stunning", "zombie", "so")]

    def holds(text):
        slipped = text.startswith("z") and "zombie" not in text and len(text) < 8 and not text.endswith("i")
        return not (text in ("Film", "arresting") or slipped)

    model = fooled_unless(holds)
    report = feint.attack(model, rows, attack="standard", labels="neg,pos")
    natural, synonym, typo = report.stages
    assert natural["fooled"] == feint.attack(model, rows, labels="neg,pos").fooled
    assert natural["robust_accuracy"] > synonym["robust_accuracy"] > typo["robust_accuracy"] == report.robust_accuracy
    assert sum(r["details"].get("stage") == "synonym" for r in sorted_records(report)) == synonym["fooled"]


@pytest.mark.parametrize("option", [{"max_queries": 5}, {"backend": "int8"}, {"search": "beam"}])
def test_standard_cannot_be_weakened(option):
    with pytest.raises(feint.FeintError, match="standard"):
        feint.attack(count_model, ["good"], attack="standard", **option)


def test_a_missing_model_ends_the_run_and_blames_no_row(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(feint.FeintError, match="nobody/no-such-model: no model could be loaded"):
        feint.attack("nobody/no-such-model", ["good"], out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_missing_language_model_is_named_before_any_work(monkeypatch, tmp_path):
    monkeypatch.setattr("feint.attacks.swaps.MASKED_MODEL", "nobody/no-such-model")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(feint.FeintError, match=r"(?s)nobody/no-such-model.*--attack synonym needs none"):
        feint.attack(count_model, ["good"], out=tmp_path / "run")
    assert not (tmp_path / "run/results.jsonl").read_text()


@pytest.fixture(scope="module")
def real_swaps():
    """The real language models. A module's fixture is set up before any test's stand-ins take their places."""
    swaps = SwapAttack(device="cpu")
    try:
        names = swaps.masked.name, swaps.entailment.name
    except feint.FeintError as error:
        if "Hugging Face hub" not in str(error):
            raise
        missing_hub_model("the language models of `natural`")
    assert names[0].endswith("distilbert-base-uncased")
    assert names[1].endswith("nli-MiniLM2-L6-H768")
    return swaps


@pytest.mark.parametrize(
    ("text", "old", "new", "accepted"),
    [
        ("The film is a joy to watch.", "film", "movie", True),
        ("The acting was terrible from start to finish.", "terrible", "awful", True),
        ("I want to buy a new phone.", "buy", "purchase", True),
        ("They live in a big house.", "big", "large", True),
        # These fit the sentence, so only the entailment check can reject them.
        ("I love this film.", "love", "hate", False),
        ("My dog sleeps all day.", "dog", "cat", False),
        # These phrases are found to entail each other, so only the check of fit can reject the swap.
        ("We had a great time there.", "great", "large", False),
    ],
)
def test_the_real_models_accept_only_a_swap_that_fits_and_keeps_the_meaning(real_swaps, text, old, new, accepted):
    edit = Edit(text.index(old), text.index(old) + len(old), new, "swap")
    assert without_scheduler(real_swaps.fits(text, edit)) is accepted


@pytest.fixture
def no_torch(monkeypatch):
    monkeypatch.setattr("feint.attacks.chains.find_spec", lambda name: None)


def test_without_torch_natural_runs_and_says_what_it_leaves_out(no_torch, capsys):
    report = feint.attack(fooled_unless(lambda t: "movie" not in t), [("the film is good .", "pos")], labels="neg,pos")
    assert report.successes_by_kind == {"rewording": 1}
    assert "word swaps need Feint's `torch` extra" in capsys.readouterr().err
    assert json.loads((report.folder / "manifest.json").read_text())["job"]["attack_options"]["checked_swaps"] is False


def test_without_torch_standard_is_refused(no_torch):
    with pytest.raises(feint.FeintError, match=r"standard.*`torch` extra"):
        feint.attack(count_model, ["good"], attack="standard")


def test_natural_soon_stops_trying_the_asides_that_did_no_harm_and_resumes_alike(tmp_path):
    def model(texts):
        return [[3.0 * ("formatting" in text and "weak" in text) + ("formatting" in text), 2.0] for text in texts]

    rows = [(f"{'weak' if number % 2 else 'firm'} {number}", "pos") for number in range(40)]
    whole = feint.attack(model, rows, labels="neg,pos", out=tmp_path)
    records = sorted_records(whole)
    assert whole.fooled == 20
    assert whole.mean_queries < feint.attack(model, rows, labels="neg,pos", attack="aside").mean_queries / 3
    lines = (tmp_path / "results.jsonl").read_text().splitlines(keepends=True)
    (tmp_path / "results.jsonl").write_text("".join(lines[:9]))
    (tmp_path / "summary.json").unlink()
    assert sorted_records(feint.attack(model, rows, labels="neg,pos", out=tmp_path)) == records


def test_a_row_gets_more_asides_only_while_they_come_near_to_flipping_it():
    def asides_of_later_rows(remark_weight):
        def model(texts):
            return [[remark_weight * (len(text.split()) > 2), 2.0] for text in texts]

        rows = [(f"row {number}", "pos") for number in range(20)]
        report = feint.attack(model, rows, labels="neg,pos", output="logits")
        later = [record for record in report.results() if "survey" not in record["details"]]
        return {record["queries"] - 3 for record in later}  # The others are one surface form, and the clean text twice.

    assert asides_of_later_rows(0.1) == {aside.LEAST_TRIES}
    assert asides_of_later_rows(1.9) == {aside.LATER}
    assert asides_of_later_rows(0.0) == {aside.LATER}  # Labels alone would look like this.


@pytest.mark.parametrize("attack", ["natural", "aside"])
def test_what_standard_sets_is_no_option(attack):
    with pytest.raises(feint.FeintError, match="thorough"):
        feint.attack(count_model, [("a good film", "pos")], attack=attack, labels=["neg", "pos"], thorough=True)
