"""Adapters, SetFit folders, hub revisions and skops files: each is loaded as meant, or refused by name."""

import json
import shutil

import joblib
import numpy as np
import peft
import pytest
import torch
import transformers
from conftest import MODEL_FILE, count_model, fitted_pipeline, review_rows
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import (
    AdaBoostClassifier,
    GradientBoostingClassifier,
    RandomForestClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, TunedThresholdClassifierCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC, LinearSVC
from skops import io as skops
from tiny_transformers import FAMILIES, make_model, make_tokenizer, save_family

import feint
from feint.models.scikit_learn import is_safe_type
from feint.storage import checksum

TEXTS = ["a good film", "the story is dull and the show is bad ."]
FIRST, SECOND = "a" * 40, "b" * 40


def save_adapter(folder, family="bert", base_class=transformers.AutoModel, design=None, **changes):
    """Saves a base model and an adapter for it. Returns the adapted model."""
    make_model(family, base_class, num_labels=2).save_pretrained(folder / "base")
    make_tokenizer(FAMILIES[family].template).save_pretrained(folder / "base")
    # peft 0.18 and 0.19 count a layer of DistilBERT's head among "all-linear", and then fail on it.
    layers = ["q_lin", "v_lin"] if family == "distilbert" else "all-linear"
    design = design or peft.LoraConfig(task_type="SEQ_CLS", r=2, target_modules=layers, init_lora_weights=False)
    reads = design.task_type == "QUESTION_ANS"
    auto_class = (
        transformers.AutoModelForQuestionAnswering if reads else transformers.AutoModelForSequenceClassification
    )
    base = auto_class.from_pretrained(folder / "base", use_kernels=False, **changes)
    adapted = peft.get_peft_model(base, design).eval()
    adapted.save_pretrained(folder / "adapter")
    return adapted


@pytest.mark.parametrize(("family", "classes"), [("bert", 2), ("distilbert", 3), ("roberta", 4), ("mistral", 3)])
def test_an_adapter_scores_as_peft_does_and_saves_as_a_plain_model(family, classes, tmp_path):
    adapted = save_adapter(tmp_path, family, num_labels=classes)
    model = feint.load(tmp_path / "adapter")
    expected = adapted(**model.encode(TEXTS)).logits.detach().numpy()
    assert model.logits(TEXTS) == pytest.approx(expected, abs=1e-4)
    assert all(weight.requires_grad for weight in model.module.parameters())
    model.save(tmp_path / "plain")
    assert feint.load(tmp_path / "plain").fingerprint == model.fingerprint


def test_an_adapter_can_be_trained_on_other_classes(tmp_path):
    save_adapter(tmp_path, num_labels=3)
    feint.train(tmp_path / "adapter", review_rows()[:40], out=tmp_path / "new", epochs=1)
    assert feint.load(tmp_path / "new").labels == ["neg", "pos"]


def test_an_adapter_for_questions_is_a_reader(tmp_path):
    save_adapter(tmp_path, design=peft.LoraConfig(task_type="QUESTION_ANS", r=2))
    (answer,) = feint.load(tmp_path / "adapter").abstaining(False)([("the film", TEXTS[1])])
    assert answer.text == TEXTS[1][answer.start : answer.end] != ""


@pytest.mark.parametrize(("task", "added_tokens"), [("CAUSAL_LM", 0), ("CAUSAL_LM", 3), (None, 0)])
def test_an_adapter_over_a_chat_model_is_a_reader_and_can_be_given_a_head(task, added_tokens, tmp_path):
    chat = make_model("mistral", transformers.AutoModelForCausalLM, max_position_embeddings=1024)
    chat.save_pretrained(tmp_path / "base")
    make_tokenizer(chat_template="<s> {{ messages[0].content }} </s>").save_pretrained(tmp_path / "base")
    base = transformers.AutoModelForCausalLM.from_pretrained(tmp_path / "base", use_kernels=False)
    base.resize_token_embeddings(base.config.vocab_size + added_tokens, mean_resizing=False)
    design = peft.LoraConfig(task_type=task, r=2, target_modules="all-linear", init_lora_weights=False)
    adapted = peft.get_peft_model(base, design).eval()
    adapted.save_pretrained(tmp_path / "adapter", save_embedding_layers=bool(added_tokens))
    reader, tokens = feint.load(tmp_path / "adapter", device="cpu"), torch.tensor([[4, 5, 6]])
    assert torch.allclose(reader.module(tokens).logits, adapted(input_ids=tokens).logits, atol=1e-4)
    assert feint.evaluate(reader, [{"question": "the film", "context": TEXTS[1], "answer": "bad"}])["examples"] == 1
    with pytest.raises(feint.FeintError, match="no trained classification head"):
        feint.evaluate(tmp_path / "adapter", review_rows())
    feint.train(tmp_path / "adapter", review_rows()[:20], out=tmp_path / "new", epochs=1)
    assert feint.load(tmp_path / "new").labels == ["neg", "pos"]


def test_an_adapter_without_a_head_never_gets_a_random_one(tmp_path):
    save_adapter(tmp_path, design=peft.LoraConfig(r=2))
    with pytest.raises(feint.FeintError, match="no trained classification head"):
        feint.load(tmp_path / "adapter")


def test_an_adapter_that_cannot_be_loaded_is_refused_by_cause(tmp_path):
    save_adapter(tmp_path, design=peft.PromptTuningConfig(task_type="SEQ_CLS", num_virtual_tokens=2))
    with pytest.raises(feint.FeintError, match="PROMPT_TUNING adapter"):
        feint.load(tmp_path / "adapter")
    shutil.rmtree(tmp_path / "base")
    with pytest.raises(feint.FeintError, match=r"base model, .*base, was not found"):
        feint.load(tmp_path / "adapter")
    (tmp_path / "adapter/adapter_model.safetensors").rename(tmp_path / "adapter/adapter_model.bin")
    with pytest.raises(feint.FeintError, match="only safetensors"):
        feint.load(tmp_path / "adapter")


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """An offline cache in which `main` of `team/model` is the second commit, and the tag `v1` is the first."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    repository = tmp_path / "models--team--model"
    (repository / "refs").mkdir(parents=True)
    (repository / "refs/v1").write_text(FIRST)
    (repository / "refs/main").write_text(SECOND)
    return {commit: repository / "snapshots" / commit for commit in (FIRST, SECOND)}


@pytest.mark.parametrize(("revision", "commit"), [(None, SECOND), ("v1", FIRST), (FIRST, FIRST)])
def test_a_revision_chooses_the_commit(hub, revision, commit):
    save_family("bert", hub[FIRST])
    save_family("roberta", hub[SECOND])
    model = feint.load("team/model", revision=revision)
    from_folder = feint.load(hub[commit])
    assert (model.commit, model.fingerprint, from_folder.commit) == (commit, from_folder.fingerprint, None)


def test_a_reader_takes_a_revision_too(hub, tiny_reader):
    for folder in hub.values():
        shutil.copytree(tiny_reader, folder)
    reader = feint.load("team/model", revision="v1")
    assert (reader.commit, reader.weights_are_hidden) == (FIRST, False)
    with pytest.raises(feint.FeintError, match=r"team/model: .* at v9"):
        feint.answer("team/model", question="Who?", context="Ann.", revision="v9")


def test_options_that_do_not_apply_to_a_model_are_refused(tmp_path, tiny_reader, questions):
    folder = save_family("bert", tmp_path)
    for model in (folder, count_model, fitted_pipeline()):
        with pytest.raises(feint.FeintError, match="--revision does not apply"):
            feint.evaluate(model, review_rows(), revision="v1")
    for model, data in ((folder, review_rows()), (fitted_pipeline(), review_rows()), (tiny_reader, questions)):
        with pytest.raises(feint.FeintError, match="--output does not apply"):
            feint.evaluate(model, data, output="logits")


def test_the_hub_is_never_asked_to_convert_pickled_weights(hub, monkeypatch):
    folder = save_family("bert", hub[SECOND])
    (folder / "model.safetensors").unlink()
    torch.save(make_model("bert").state_dict(), folder / "pytorch_model.bin")
    asked = []
    monkeypatch.delenv("DISABLE_SAFETENSORS_CONVERSION", raising=False)
    # Only the code that would ask for a conversion believes that it is online.
    monkeypatch.setattr("transformers.modeling_utils.is_offline_mode", lambda: False)
    monkeypatch.setattr("transformers.modeling_utils.auto_conversion", lambda *names, **_: asked.append(names))
    with pytest.raises(feint.FeintError, match="safetensors"):
        feint.load("team/model")
    assert asked == []


@pytest.mark.parametrize("attention", [None, "flash_attention_2", "kernels-community/flash-attn2"])
@pytest.mark.parametrize("key", ["attn_implementation", "_attn_implementation"])
def test_no_kernel_is_fetched_even_if_the_configuration_names_one(hub, key, attention):
    path = save_family("mistral", hub[SECOND]) / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {key: attention}))
    module = feint.load("team/model").module
    assert (module.use_kernels, module.config._attn_implementation) == (False, "sdpa")


def fitted(*steps):
    return make_pipeline(TfidfVectorizer(), *steps).fit(*zip(*review_rows(), strict=True))


ESTIMATORS = {
    "svc": [SVC()],
    "forest": [RandomForestClassifier(3)],
    "boosting": [GradientBoostingClassifier(n_estimators=3)],
    "adaboost": [AdaBoostClassifier(n_estimators=3)],
    "neighbours": [KNeighborsClassifier()],
    "calibrated": [SelectKBest(chi2), CalibratedClassifierCV(LinearSVC())],
    "tuned": [GridSearchCV(LinearSVC(), {"C": [1, 2]}, scoring="f1_macro")],
    "voting": [VotingClassifier([("a", LinearSVC()), ("b", RandomForestClassifier(2))])],
    "stacking": [StackingClassifier([("a", LinearSVC()), ("b", RandomForestClassifier(2))])],
    "tuned threshold": [TunedThresholdClassifierCV(LogisticRegression())],
}


def at_threshold(value=0.85):
    return FixedThresholdClassifier(LogisticRegression(), threshold=value)


def searched(estimator):
    return GridSearchCV(estimator, {}, cv=2)


def positives(labels, said):
    return float(np.mean(said == "pos"))


WITH_A_THRESHOLD = {
    "search": lambda: make_pipeline(TfidfVectorizer(), searched(at_threshold())),
    "search of a pipeline": lambda: searched(make_pipeline(TfidfVectorizer(), at_threshold())),
    "deep": lambda: searched(make_pipeline(TfidfVectorizer(), make_pipeline(searched(at_threshold())))),
    "frozen": lambda: FrozenEstimator(fitted(searched(at_threshold()))),
    "stack": lambda: make_pipeline(TfidfVectorizer(), StackingClassifier([("a", LinearSVC())], at_threshold(0.999))),
    "tuned": lambda: make_pipeline(
        TfidfVectorizer(), searched(TunedThresholdClassifierCV(LogisticRegression(), scoring=make_scorer(positives)))
    ),
}


@pytest.mark.parametrize("name", WITH_A_THRESHOLD)
def test_a_threshold_at_any_depth_gives_the_estimator_s_own_labels(name):
    texts, labels = zip(*review_rows(), strict=True)
    estimator = WITH_A_THRESHOLD[name]().fit(texts, labels)
    own = list(estimator.predict(texts))
    assert own != list(estimator.classes_[estimator.predict_proba(texts).argmax(1)])
    assert [row["label"] for row in feint.predict(estimator, texts)] == own


def test_an_estimator_s_own_threshold_is_in_its_fingerprint():
    assert feint.load(fitted(at_threshold(0.98))).fingerprint != feint.load(fitted(at_threshold(0.99))).fingerprint


@pytest.mark.parametrize("name", ESTIMATORS)
def test_scikit_learn_s_own_types_load_from_skops_without_a_flag(name, tmp_path):
    estimator = fitted(*ESTIMATORS[name])
    skops.dump(estimator, tmp_path / "a.skops")
    assert np.array_equal(feint.load(tmp_path / "a.skops").logits(TEXTS), feint.load(estimator).logits(TEXTS))


@pytest.mark.parametrize(("field", "value"), [("left_child", 10**6), ("right_child", 0), ("feature", 10**6)])
def test_a_tree_that_points_outside_itself_is_refused(field, value, tmp_path):
    estimator = fitted(RandomForestClassifier(2))
    estimator[-1].estimators_[1].tree_.__getstate__()["nodes"][field][0] = value
    skops.dump(estimator, tmp_path / "a.skops")
    with pytest.raises(feint.FeintError, match=r"a\.skops: .* a tree points at"):
        feint.load(tmp_path / "a.skops")


def test_a_sparse_matrix_that_points_outside_itself_is_refused(tmp_path):
    estimator = fitted(SVC())
    estimator[-1].support_vectors_.indices[0] = 10**6
    skops.dump(estimator, tmp_path / "a.skops")
    with pytest.raises(feint.FeintError, match=r"a\.skops: cannot be loaded"):
        feint.load(tmp_path / "a.skops")


def test_other_code_in_a_skops_file_still_needs_the_flag(tmp_path):
    skops.dump(make_pipeline(FunctionTransformer(count_model), fitted_pipeline()), tmp_path / "a.skops")
    with pytest.raises(feint.FeintError, match=r"would run conftest\.count_model;"):
        feint.load(tmp_path / "a.skops")
    assert not is_safe_type("sklearn.calibration.Parallel")  # That module only imports it.


def test_a_model_says_what_identifies_its_weights(tmp_path, trained):
    skops.dump(fitted_pipeline(), tmp_path / "a.skops")
    joblib.dump(fitted_pipeline(), tmp_path / "a.joblib")
    (tmp_path / "a.py").write_text(MODEL_FILE + "\ndef read(question, context):\n    return context[:8]\n")

    def identity(source):
        model = feint.load(source, allow_pickle=True)
        return model.checksum, model.weights_are_hidden

    for name in ("a.skops", "a.joblib"):
        assert identity(tmp_path / name) == (checksum(tmp_path / name), False)
        assert feint.load(tmp_path / name, allow_pickle=True).fingerprint == feint.load(fitted_pipeline()).fingerprint
    for function in ("predict", "read"):
        assert identity(f"{tmp_path}/a.py:{function}") == (checksum(tmp_path / "a.py"), True)
    assert identity(count_model) == identity(fitted_pipeline()) == (None, True)
    assert identity(trained("cnn")) == identity(save_family("bert", tmp_path / "bert")) == (None, False)
