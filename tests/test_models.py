"""One contract for every trainable classifier, and the forms that a function's output may take."""

import json
import shutil

import numpy as np
import pytest
import torch
from conftest import count_model, review_rows
from scipy.special import softmax

import feint
from feint.models.nets import WordClassifier

KINDS = ["cnn", "lstm", "transformer"]
TEXTS = ["the film is good .", "", "bad", "this story is a dull , dull and very boring tale .", "😀"]


@pytest.mark.parametrize("kind", KINDS)
def test_it_learns_and_its_saved_copy_scores_the_same(trained, reviews, kind, tmp_path):
    model = feint.load(trained(kind))
    assert model.labels == ["neg", "pos"]
    assert feint.evaluate(model, reviews)["accuracy"] > 0.9
    model.save(tmp_path)
    copy = feint.load(tmp_path)
    assert np.array_equal(copy.logits(TEXTS), model.logits(TEXTS))


@pytest.mark.parametrize("kind", KINDS)
def test_batched_equals_single(trained, kind):
    model = feint.load(trained(kind))
    assert np.allclose(model.logits(TEXTS), np.vstack([model.logits([text]) for text in TEXTS]), atol=1e-4)


@pytest.mark.parametrize("kind", KINDS)
def test_it_scores_as_it_trains(trained, kind):
    model = feint.load(trained(kind))
    assert np.allclose(model.logits(TEXTS), model.forward(model.encode(TEXTS)).detach().cpu(), atol=1e-4)


@pytest.mark.parametrize("kind", KINDS)
def test_every_weight_gets_a_gradient(trained, kind):
    model = feint.load(trained(kind))
    model.module.train()  # cuDNN has no backward pass for an LSTM that is being evaluated.
    model.forward(model.encode(TEXTS)).square().sum().backward()
    assert [name for name, weight in model.module.named_parameters() if not weight.grad.any()] in ([], [
        "bert.encoder.layer.0.attention.self.key.bias"  # softmax cancels it
    ])  # fmt: skip


def test_a_typed_special_token_stays_text(trained):
    model = feint.load(trained("transformer"))
    assert model.encode(["a [SEP] b"])["input_ids"][0].tolist().count(model.tokenizer.sep_token_id) == 1


def test_a_damaged_file_is_named_and_not_loaded(trained, tmp_path):
    folder = shutil.copytree(trained("cnn"), tmp_path / "m")
    with (folder / "net.safetensors").open("r+b") as file:
        file.seek(5000)
        file.write(b"\1\2\3\4")
    with pytest.raises(feint.FeintError, match=r"net\.safetensors: is missing, damaged"):
        feint.load(folder)


def test_pickled_weights_are_never_loaded(trained, tmp_path):
    for name in ("config.json", "tokenizer.json", "tokenizer_config.json"):
        shutil.copy(trained("transformer") / name, tmp_path)
    torch.save(feint.load(trained("transformer")).module.state_dict(), tmp_path / "pytorch_model.bin")
    with pytest.raises(feint.FeintError, match="safetensors"):
        feint.load(tmp_path)


def test_an_encoder_without_a_head_is_refused(encoder):
    with pytest.raises(feint.FeintError, match="no trained classification head"):
        feint.load(encoder)


def test_labels_in_another_order_than_the_model_s_own_are_refused(trained):
    with pytest.raises(feint.FeintError, match="its own order, which is neg, pos"):
        feint.load(trained("cnn"), labels="pos,neg")


def chances(texts):
    return softmax(count_model(texts), axis=1)


FORMS = {
    "logits": count_model,
    "tensor": lambda texts: torch.tensor(count_model(texts)),
    "scaled logits": lambda texts: 100 * np.array(count_model(texts)),
    "rounded probabilities": lambda texts: chances(texts).round(2),
    "one probability": lambda texts: chances(texts)[:, 1],
    "dicts": lambda texts: [{"POS": p, "NEG": n} for n, p in chances(texts)],
    "pipeline": lambda texts: [{"label": ["neg", "pos"][r.argmax()], "score": r.max()} for r in chances(texts)],
    "indices": lambda texts: chances(texts).argmax(1),
    "bare labels": lambda texts: [["neg", "pos"][row.argmax()] for row in chances(texts)],
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_output_gives_the_same_figures(form):
    report = feint.attack(FORMS[form], review_rows()[:30], labels=["neg", "pos"], attack="synonym")
    reference = feint.attack(count_model, review_rows()[:30], labels=["neg", "pos"], attack="synonym")
    assert report.clean_accuracy == 1
    assert 0 < report.robust_accuracy == reference.robust_accuracy < 1


@pytest.mark.parametrize("form", ["dicts", "pipeline", "bare labels"])
def test_outputs_that_name_their_labels_need_no_labels_option(form):
    assert feint.evaluate(FORMS[form], review_rows())["accuracy"] == 1


def test_a_single_logit_is_not_mistaken_for_a_probability():
    with pytest.raises(feint.FeintError, match=r"\[0, z\]"):
        feint.load(lambda texts: [pos - neg for neg, pos in count_model(texts)])


def test_names_in_an_output_are_never_matched_to_indices_by_guess():
    numbered = [(text, int(label == "pos")) for text, label in review_rows()]
    with pytest.raises(feint.FeintError, match="the model's: NEG, POS"):
        feint.evaluate(FORMS["dicts"], numbered)
    assert feint.evaluate(FORMS["dicts"], numbered, labels="0,1")["accuracy"] == 1
    many = feint.load(lambda texts: [{f"LABEL_{n}": 1 / 12 for n in range(12)}] * len(texts))
    assert many.labels[2] == "LABEL_2"


def test_predicted_stars_are_not_shifted():
    rows = [(f"gave it {stars}", stars) for stars in range(1, 6)]
    assert feint.evaluate(lambda texts: [int(t[-1]) if t[-1].isdigit() else 3 for t in texts], rows)["accuracy"] == 1


def test_a_net_reads_unspaced_text_by_character_unless_its_folder_has_whole_words(tmp_path):
    text = "很好 电影 fine"
    WordClassifier.new("cnn", [text], ["neg", "pos"], None, "cpu").save(tmp_path)
    net = feint.load(tmp_path)
    assert [text[start:end] for start, end in net.spans(text)] == ["很", "好", "电", "影", "fine"]
    assert len(net.pieces(text)) == 5 and net.knows("好")
    stored = json.loads((tmp_path / "net.json").read_text("utf-8"))
    del stored["by_character"]
    (tmp_path / "net.json").write_text(json.dumps(stored))
    assert feint.load(tmp_path).spans(text) == [(0, 2), (3, 5), (6, 10)]
