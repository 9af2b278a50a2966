"""The methods of `harden`, its options, and its closing table."""

import itertools
import json

import pytest
import torch
from conftest import fitted_pipeline, review_rows, run_python

import feint
from feint.attacks.variations.remarks import read_remarks
from feint.data.examples import read_examples
from feint.models.gradients import forward_with_vectors, intercepting
from feint.papers import lexicalat
from feint.papers.baselines import DISTANCE, VAT
from feint.training import classifiers, loop
from feint.training.classifiers import PlainTraining, divergence
from feint.training.curriculum import Curriculum
from feint.training.job import Schedule
from feint.training.search import SearchTraining
from feint.training.splits import sound_logits

ROWS = review_rows()
DATA, TRAINING = read_examples(ROWS), Schedule(1, 1, 8, 1e-3)
WITHOUT_TORCH = """
import sys

class Missing:
    def find_spec(self, name, *_):
        if name in ("torch", "transformers", "accelerate", "peft"):
            raise ModuleNotFoundError(name, name=name)

sys.meta_path.insert(0, Missing())
from feint.cli import main
main()
"""
QUICK = {"epochs": 1, "check_rows": 4, "limit": 60}


@pytest.mark.parametrize("kind", ["cnn", "lstm", "transformer"])
@pytest.mark.parametrize("method", ["search", "refit", "synda", "conda", "vat"])
def test_each_method_trains_each_kind_of_model_and_keeps_its_labels(tmp_path, trained, kind, method):
    options = {"search": {"against": "synonyms"}, "refit": {"against": "synonyms", "rounds": 1}}.get(method, {})
    dev = [next(row for row in ROWS if word in row[0]) for word in ("good", "funny", "dull", "awful")]
    result = feint.harden(trained(kind), ROWS, dev=dev, out=tmp_path / "m", method=method, **QUICK, **options)
    hardened = feint.load(tmp_path / "m")
    assert hardened.labels == ["neg", "pos"]
    assert hardened.fingerprint != feint.load(trained(kind)).fingerprint
    assert result["dev_accuracy"] > 0.8
    # The dev figure is what a fresh search finds on the model that was saved.
    fresh = feint.attack(hardened, dev, attack="synonym", max_queries=12 if kind == "transformer" else 100)
    assert result["dev_robust_accuracy"] == fresh.robust_accuracy


def test_the_default_method_holds_under_a_fresh_attack_and_says_so(cli, reviews, trained):
    command = ["harden", trained("cnn"), reviews, "--dev", reviews, "--against", "synonyms,asides"]
    command += ["--batch-size", 16, "--check-rows", 40, "--out", "m"]
    assert "Hardening helped against synonyms" in cli(*command)[1]
    result = json.loads(cli(*command, "--json")[1])
    assert (result["method"], result["check"]["rows"]) == ("search", 40)
    assert list(result["check"]["accuracy"]) == ["clean", "synonyms", "unseen asides", "unseen kinds of variation"]
    both = feint.compare(trained("cnn"), "m", data=reviews, attack="synonym", search="beam", limit=40)
    assert both["robust"]["change"] > 0.2


def test_search_picks_edits_that_hurt_more_than_random_ones(trained, monkeypatch):
    monkeypatch.setattr("feint.training.search.OPEN_SHARE", 1)
    model = feint.load(trained("cnn"))
    method = SearchTraining(model, DATA, DATA, TRAINING, Curriculum("typos"))
    model.module.eval()
    encode, seen = model.encode, []
    model.encode = lambda texts: seen.append(texts) or encode(texts)
    method.step("search", list(range(30)), lambda *_: None)
    hit = [clean.split()[3] not in edited.split() for clean, edited in zip(seen[0], seen[-1], strict=True)]
    assert sum(hit) > 22  # the word that carries the label, of the two or so that could be edited


def test_a_net_also_trains_on_long_documents_whatever_it_trains_against(trained):
    model = feint.load(trained("cnn"))
    encode, seen = model.encode, []
    model.encode = lambda texts: seen.extend(texts) or encode(texts)
    SearchTraining(model, DATA, DATA, TRAINING, Curriculum("synonyms")).step("search", [0, 1], lambda *_: None)
    assert sum(len(text.split()) > 50 for text in seen) == 4


def test_held_out_asides_are_never_trained_on(tmp_path, trained, monkeypatch):
    seen, forward = [], SearchTraining._forward
    monkeypatch.setattr(SearchTraining, "_forward", lambda *given: seen.extend(given[2]) or forward(*given))
    feint.harden(trained("cnn"), ROWS, out=tmp_path / "m", against="asides", epochs=2, check_rows=4)
    held = {remark.text.lower() for remark in read_remarks(tmp_path / "m/held-out-asides.txt")}
    assert 20 < len(held) < 45
    assert len(seen) > 100
    assert not [text for text in seen for remark in held if " " in remark and f" {remark} " in f" {text} "]


def test_vat_finds_a_shift_of_the_set_length_that_matters_more_than_a_random_one(trained):
    model = feint.load(trained("cnn"))
    model.module.eval()
    batch = model.encode(DATA.texts[:16])
    torch.manual_seed(0)
    shift, (logits, vectors) = VAT(model, DATA, DATA, TRAINING).worst_shift(batch), forward_with_vectors(model, batch)
    assert torch.allclose(shift.flatten(1).norm(dim=1), DISTANCE * vectors.flatten(1).norm(dim=1), rtol=1e-3)

    def effect(moved):
        with intercepting(model, lambda own: own + moved):
            return divergence(logits.double(), model.forward(batch).double())

    assert effect(shift) > 5 * effect(shift[..., torch.randperm(shift.shape[2])])


def test_refit_hardens_a_pipeline_into_a_file_without_code(tmp_path):
    pipeline = fitted_pipeline()
    result = feint.harden(pipeline, ROWS, dev=ROWS, out=tmp_path / "m", against="synonyms", rounds=3)
    assert [row["epoch"] for row in result["history"]] == [1, 2, 3]
    assert result["check"]["accuracy"]["synonyms"]["after"] > result["check"]["accuracy"]["synonyms"]["before"]
    assert feint.evaluate(tmp_path / "m", ROWS)["accuracy"] == 1
    assert len(pipeline[0].vocabulary_) == len(fitted_pipeline()[0].vocabulary_)
    with pytest.raises(feint.FeintError, match="choose from refit"):
        feint.harden(pipeline, ROWS, out=tmp_path / "n", method="search")


def test_fitted_replacements_take_the_inflection_and_are_saved_with_the_generator(tmp_path, monkeypatch):
    from feint.models.language_models import MaskedModel

    def log_probs(self, gaps):
        self.words = ["movie", "movies", "film"]
        return [torch.tensor([3.0, 2.0, 1.0]).expand(len(gap.spans), -1) for gap in gaps]

    monkeypatch.setattr(MaskedModel, "log_probs", log_probs)
    rows = [("the films are good", "pos"), ("the movie is bad", "neg"), ("the movies are bad", "neg")] * 8
    options = {"method": "lexicalat", "actions": "synonym,hyponym", "warm_up_epochs": 0, **QUICK}
    for fit, expected in ((False, "the movie "), (True, "the movies ")):
        feint.harden("cnn", rows, dev=rows, out=tmp_path / str(fit), fit_context=fit, **options)
        assert feint.augment(rows[:1], attack=f"policy:{tmp_path / str(fit)}")[0]["text"].startswith(expected)


def test_easy_rewrites_can_be_skipped(tmp_path, trained):
    options = {"method": "lexicalat", "warm_up_epochs": 0, **QUICK}
    usual, skipping = (
        feint.harden(trained("cnn"), ROWS, out=tmp_path / str(s), skip_easy=s, **options) for s in (False, True)
    )
    assert usual["history"][0]["skipped"] == 0 < skipping["history"][0]["skipped"]


def test_a_net_starts_from_pretrained_vectors_and_knows_their_words(tmp_path, encoder):
    (tmp_path / "v.txt").write_text("3 2\ngood 1 0\nsuperb 1 0\nbad -1 0.5\n")
    feint.train("lstm", ROWS, out=tmp_path / "a", vectors=tmp_path / "v.txt", epochs=1, learning_rate=1e-12)
    model = feint.load(tmp_path / "a")
    good, superb, bad = model.logits(["good", "superb", "bad"]).tolist()
    assert good == pytest.approx(superb) != bad
    vectors = {"good": [1, 0], "superb": [1, 0], "bad": [-1, 0.5]}
    feint.train("lstm", ROWS, out=tmp_path / "same", vectors=vectors, epochs=1, learning_rate=1e-12)
    assert feint.load(tmp_path / "same").fingerprint == model.fingerprint
    feint.train("cnn", ROWS, out=tmp_path / "b", vectors=encoder, epochs=1)
    assert feint.load(tmp_path / "b").embedding.embedding_dim == 32
    (tmp_path / "v.txt").write_text("good 1 0\nbad -1\n")
    with pytest.raises(feint.FeintError, match=r"v\.txt, line 2"):
        feint.train("cnn", ROWS, out=tmp_path / "c", vectors=tmp_path / "v.txt")


def test_a_time_limit_counts_dev_scoring_and_still_runs_the_learning_rate_down(tmp_path, trained, monkeypatch):
    """On a clock of its own: a step takes one second, and a dev scoring ten."""
    clock, rates = itertools.count(), []
    model, settings = feint.load(trained("cnn")), Schedule(100, 100, 8, 1.0, max_minutes=1.25)
    method, now = PlainTraining(model, DATA, DATA, settings), [0]
    method.phases = [loop.Phase("train", 100, 100, decay=True)]

    def passing(seconds, result):
        now[0] += seconds
        return result

    method.step = lambda *_: passing(1, rates.append(method.optimizers["classifier"].param_groups[0]["lr"]) or {})
    monkeypatch.setattr(loop, "time", type("Clock", (), {"monotonic": staticmethod(lambda: now[0])}))
    history = loop.Loop(method, lambda _: passing(10, {"dev": next(clock)}), settings, 0, tmp_path / "c").run()
    assert 65 <= now[0] <= 75
    assert len(history) == 2
    assert rates[-1] < 0.2 * max(rates)


def test_lexicalat_scores_no_more_dev_texts_in_all_than_a_time_limit_affords(tmp_path, trained, monkeypatch):
    start, afforded, scored = trained("cnn"), 64, []
    monkeypatch.setattr("feint.training.hardening.affordable_texts", lambda *_: afforded)
    for module in (classifiers, lexicalat):
        monkeypatch.setattr(module, "sound_logits", lambda *given: scored.extend(given[1]) or sound_logits(*given))
    options = {"method": "lexicalat", "warm_up_epochs": 1, "max_minutes": 5, **QUICK}
    feint.harden(start, ROWS, dev=ROWS, out=tmp_path / "m", **options)
    assert 0 < len(scored) <= afforded < len(ROWS)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"against": "antonyms"}, "--against antonyms: choose from"),
        ({"method": "vat", "strength": 2}, "--strength does not apply to --method vat"),
        ({"method": "consistency"}, "is for a transformer, not for this cnn"),
        ({"against": "asides", "asides": ["Hello."]}, "has too few remarks"),
        ({"strength": 0}, "--strength must be above 0"),
        ({"vectors": "glove.txt"}, "--vectors is for a new net"),
    ],
)
def test_options_that_cannot_work_are_refused(tmp_path, trained, options, message):
    with pytest.raises(feint.FeintError, match=message):
        feint.harden(trained("cnn"), ROWS, out=tmp_path / "m", **options)


def test_a_class_with_one_row_stays_in_the_training_split(tmp_path):
    feint.train("cnn", [*ROWS, ("zebra crossing", "odd")], out=tmp_path / "m", epochs=1)
    model = feint.load(tmp_path / "m")
    assert "odd" in model.labels
    assert model.knows("zebra")


def test_a_pipeline_is_hardened_without_torch(tmp_path, reviews):
    from skops.io import dump

    dump(fitted_pipeline(), tmp_path / "m.skops")
    command = ["harden", tmp_path / "m.skops", reviews, "--rounds", 1, "--limit", 40, "--out", tmp_path / "m"]
    assert run_python("-c", WITHOUT_TORCH, *command).wait() == 0
    assert feint.evaluate(tmp_path / "m", ROWS)["accuracy"] > 0.9


def test_work_that_another_version_began_starts_again(tmp_path, monkeypatch, capsys):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patches, pytest.raises(KeyboardInterrupt):
        patches.setattr("feint.training.job.own_code", lambda: "older")
        patches.setattr(PlainTraining, "save", interrupt)
        feint.train("cnn", ROWS, out=tmp_path / "m", epochs=1)
    feint.train("cnn", ROWS, out=tmp_path / "m", epochs=1)
    said = capsys.readouterr().err
    assert "starting again" in said
    assert "resuming" not in said


@pytest.mark.parametrize(("patience", "kept"), [(None, 2), (2, 1)])
def test_search_keeps_its_last_epoch_unless_patience_is_given(tmp_path, trained, monkeypatch, patience, kept):
    falling = itertools.count(0, -1)
    monkeypatch.setattr(loop, "worth", lambda dev: next(falling))
    options = {**QUICK, "epochs": 2, "patience": patience, "against": "synonyms"}
    assert feint.harden(trained("cnn"), ROWS, out=tmp_path / "m", **options)["epoch"] == kept
