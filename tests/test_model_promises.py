"""What holds for a loaded model whatever its kind: its fingerprint, its threshold, its privacy and its threads."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from conftest import MODEL_FILE, count_model, fitted_pipeline, review_rows, sorted_records
from scipy.special import softmax
from skops import io as skops
from tiny_transformers import save_family

import feint
from feint.attacks import swaps
from feint.models.huggingface import hub
from feint.models.loading import identify
from feint.models.nets import NETS, BiLSTM
from feint.models.torch_modules import pick_device

ROWS = review_rows()
TEXTS = [text for text, _ in ROWS]


def edit_json(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


def python(code, *arguments):
    """What the code prints, run where nobody has said anything about telemetry."""
    environment = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name and "USAGE" not in name}
    done = subprocess.run([sys.executable, "-c", code, *arguments], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_every_library_that_would_report_is_told_not_to():
    code = """
import os, huggingface_hub.constants as hub
import feint, feint.models.huggingface.hub
from ray._common.usage.usage_lib import usage_stats_enabled
print(os.environ["ORT_DISABLE_TELEMETRY"], hub.HF_HUB_DISABLE_TELEMETRY, usage_stats_enabled())
"""
    assert python(code) == ["1 True False"]


def test_an_onnxruntime_that_was_imported_first_is_silenced_before_it_sees_a_model(exported, monkeypatch):
    import onnxruntime

    events, session = [], onnxruntime.InferenceSession
    monkeypatch.setattr(onnxruntime, "disable_telemetry_events", lambda: events.append("silenced"))
    monkeypatch.setattr(onnxruntime, "InferenceSession", lambda *a, **k: events.append("opened") or session(*a, **k))
    feint.load(exported)
    assert events == ["silenced", "opened"]


def test_the_language_models_are_loaded_at_their_pinned_commits(monkeypatch):
    class Asked(Exception):
        pass

    def ask(name, revision=None):
        raise Asked(revision)

    monkeypatch.setattr(hub.Repository, "open", ask)
    attack = swaps.SwapAttack()
    attack.models = tuple(swaps.COMMITS)
    for model in ("masked", "entailment"):
        with pytest.raises(Asked, match=r"^[0-9a-f]{40}$"):
            getattr(attack, model)


def test_functions_scikit_learn_and_onnx_need_no_torch_and_the_rest_name_its_extra(tmp_path, trained):
    from skl2onnx import to_onnx
    from skl2onnx.common.data_types import StringTensorType

    types, locale = [("text", StringTensorType([None, 1]))], {"tfidfvectorizer": {"locale": "C"}}
    graph = to_onnx(fitted_pipeline(), initial_types=types, options=locale)
    (tmp_path / "a.onnx").write_bytes(graph.SerializeToString())
    skops.dump(fitted_pipeline(), tmp_path / "a.skops")
    (tmp_path / "a.py").write_text(MODEL_FILE)
    code = """
import sys
class Absent:
    def find_spec(self, name, *rest):
        if name in ("torch", "transformers", "huggingface_hub", "peft", "accelerate"):
            raise ModuleNotFoundError(name=name)
sys.meta_path.insert(0, Absent())
import feint
for name in sys.argv[1:]:
    try:
        print(*feint.load(name).predict(["a good film"]))
    except feint.FeintError as error:
        print(str(error).rpartition("Feint's ")[2])
"""
    light = [tmp_path / name for name in ("a.onnx", "a.skops", "a.py:predict")]
    assert python(code, *light, "team/model", trained("cnn")) == ["pos", "pos", "1", *["`torch` extra"] * 2]


def test_one_function_tells_the_kind_and_the_task(trained, tiny_reader, exported):
    expected = [
        (count_model, "function", None),
        ("app.py:read", "function", None),
        ("service.toml", "function", None),
        (fitted_pipeline(), "estimator", "classification"),
        (exported, "onnx", "classification"),
        (trained("cnn"), "net", "classification"),
        (feint.load(trained("cnn")), "loaded", "classification"),
        (trained("transformer"), "transformer", "classification"),
        (tiny_reader, "transformer", "reading"),
        (f"{tiny_reader}+app.py:read", "ensemble", "reading"),
        ("bidaf", "untrained", "reading"),
    ]
    assert [identify(model)[:2] for model, *_ in expected] == [(kind, task) for _, kind, task in expected]
    with pytest.raises(feint.FeintError, match="not a dict"):
        identify({})


@pytest.mark.parametrize("kind", ["cnn", "lstm", "transformer"])
def test_threads_that_call_a_model_from_a_cold_start_never_meet_dropout(trained, kind, monkeypatch):
    expected = feint.load(trained(kind)).logits(TEXTS[:4])
    model, switches = feint.load(trained(kind)), []
    monkeypatch.setattr(model.module, "train", lambda mode=True: switches.append(mode))
    with ThreadPoolExecutor(8) as threads:
        replies = list(threads.map(model.logits, [TEXTS[:4]] * 100))
    assert all(np.array_equal(reply, expected) for reply in replies)
    assert not switches
    assert not any(part.training for part in model.module.modules())


CHANGES = {
    "vocabulary": ("tokenizer.json", lambda file: file["model"]["vocab"].update(good=10, bad=4)),
    "normaliser": ("tokenizer.json", lambda file: file.update(normalizer={"type": "Lowercase"})),
    "window": ("tokenizer_config.json", lambda file: file.update(model_max_length=8)),
    "chat template": ("tokenizer_config.json", lambda file: file.update(chat_template="{{ messages }}")),
    "activation": ("config.json", lambda file: file.update(hidden_act="relu")),
    "labels": ("config.json", lambda file: file["id2label"].update({"0": "other"})),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_transformer_s_fingerprint_covers_more_than_its_weights(change, tmp_path):
    folder = save_family("bert", tmp_path / "first")
    model = feint.load(folder)
    before = model.fingerprint
    model.logits(TEXTS), model.pieces("good")
    assert model.fingerprint == before == feint.load(shutil.copytree(folder, tmp_path / "copy")).fingerprint
    edit_json(folder / CHANGES[change][0], CHANGES[change][1])
    assert feint.load(folder).fingerprint != before


def test_so_do_those_of_a_reader_an_onnx_file_and_a_pipeline(tiny_reader, exported, tmp_path):
    for source in (tiny_reader, exported):
        folder = shutil.copytree(source, tmp_path / source.name)
        edit_json(folder / "tokenizer_config.json", lambda file: file.update(do_lower_case=False))
        assert feint.load(folder).fingerprint != feint.load(source).fingerprint
    other = fitted_pipeline().set_params(tfidfvectorizer__strip_accents="ascii")
    assert feint.load(other).fingerprint != feint.load(fitted_pipeline()).fingerprint


def test_other_label_names_or_thresholds_give_another_fingerprint(trained):
    for source in (count_model, fitted_pipeline(), trained("cnn"), trained("transformer")):
        first, second, third = (feint.load(source, labels=names) for names in ("a,b", "c,d", "a,b"))
        third.thresholds = [-1.0, 1.0]
        assert len({first.fingerprint, second.fingerprint, third.fingerprint}) == 3


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    """A pipeline that was hardened to say `pos` from a probability of 0.7, and texts on both sides of that."""
    folder = tmp_path_factory.mktemp("strict") / "model"
    pipeline = fitted_pipeline().set_params(logisticregression__C=1).fit(*zip(*ROWS, strict=True))
    feint.harden(pipeline, ROWS, out=folder, against="typos", threshold=0.7, check_rows=4)
    texts = [f"{text} {'the story is ' * count}" for text in TEXTS[:12] for count in (0, 2, 8)]
    chances = softmax(feint.load(folder).logits(texts), axis=1)[:, 1]
    assert ((chances > 0.5) & (chances < 0.7)).any() and (chances > 0.7).any()
    return folder, texts, ["pos" if chance >= 0.7 else "neg" for chance in chances]


def test_a_hardened_model_keeps_its_threshold(strict):
    folder, texts, labels = strict
    assert feint.load(folder).predict(texts) == feint.load(folder / "model.skops").predict(texts) == labels
    rows = list(zip(texts, labels, strict=True))
    stored, named = (feint.attack(folder, rows, attack="typo", **given) for given in ({}, {"threshold": 0.7}))
    assert stored.clean_accuracy == 1
    assert [row["attacked"] for row in sorted_records(stored)] == [row["attacked"] for row in sorted_records(named)]
    assert feint.attack(folder, rows, attack="typo", threshold=0.5).clean_accuracy < 1
    assert feint.attack(folder, rows, attack="typo", target="pos").clean_accuracy == 1


@pytest.mark.parametrize("shield", [False, True])
def test_predict_and_evaluate_use_the_stored_threshold(strict, shield):
    folder, texts, labels = strict
    assert [row["label"] for row in feint.predict(folder, texts, shield=shield)] == labels
    assert feint.evaluate(folder, list(zip(texts, labels, strict=True)), shield=shield)["accuracy"] == 1


@pytest.mark.parametrize("kind", ["cnn", "transformer"])
def test_a_threshold_is_read_beside_any_weights_and_a_damaged_one_is_named(trained, kind, tmp_path):
    folder = shutil.copytree(trained(kind), tmp_path / "model")
    edit_json(folder / "feint.json", lambda card: card["recipe"].update(thresholds=[-30, 30]))
    assert set(feint.load(folder).predict(TEXTS)) == {"neg"}
    edit_json(folder / "feint.json", lambda card: card["recipe"].update(thresholds=[0.5]))
    with pytest.raises(feint.FeintError, match=r"feint\.json: its thresholds must be 2 numbers"):
        feint.load(folder)


def test_scores_that_end_in_a_softmax_are_refused_for_rows_with_several_labels():
    job = {"data": [{"text": "so bad", "labels": ["a", "b"]}], "attack": "typo", "labels": "a,b,c", "threshold": 0.3}
    with pytest.raises(feint.FeintError, match="as after a softmax"):
        feint.attack(lambda texts: [[0.5, 0.4, 0.1]] * len(texts), **job)
    assert feint.attack(lambda texts: [[0.5, 0.4, 0.2]] * len(texts), **job).clean_accuracy == 1


def test_gradients_work_after_torch_s_newer_tf32_settings():
    code = """
import torch
from feint.models.gradients import SwapEstimator
from feint.models.nets import WordClassifier
from feint.text.edits import Edit
torch.backends.cudnn.conv.fp32_precision = "ieee"
model = WordClassifier.new("lstm", ["good bad"], ["a", "b"], None, "cpu")
((slope,),) = SwapEstimator(model).slopes([("good", (1, -1), [Edit(0, 4, "bad")])])
print(slope != 0, torch.backends.cudnn.enabled, torch.backends.cudnn.conv.fp32_precision)
"""
    assert python(code) == ["True True ieee"]


def test_no_lstm_runs_under_cuda_s_autocast_which_would_give_it_fp16():
    net, both_ways, seen = NETS["lstm"](9, 2, 8, 8), BiLSTM(8, 8), []
    for lstm in (net.lstm, both_ways.ahead, both_ways.back):
        lstm.register_forward_pre_hook(lambda *_: seen.append(torch.is_autocast_enabled("cuda")))
    torch.set_autocast_enabled("cuda", True)
    try:
        net(torch.tensor([[3, 4]]))
        both_ways(torch.ones(1, 2, 8), torch.ones(1, 2, dtype=torch.bool))
    finally:
        torch.set_autocast_enabled("cuda", False)
    assert seen == [False] * 3


def test_a_mac_s_gpu_is_used_only_with_a_torch_that_has_its_kernels(monkeypatch):
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("mps"))
    for version, device in (("2.10.0", "mps"), ("2.9.1", "cpu")):
        monkeypatch.setattr(torch, "__version__", torch.torch_version.TorchVersion(version))
        assert pick_device("auto").type == device
    with pytest.raises(feint.FeintError, match=r"--device mps: needs torch 2\.10"):
        pick_device("mps")
