"""The faster copies of a transformer give its scores, and `auto` believes none that does not."""

import pickle

import numpy as np
import pytest
import torch
from conftest import review_rows, sorted_records
from tiny_transformers import make_model, save_family

import feint
from feint.attacks.goals import Goal
from feint.attacks.referee import Case, Referee
from feint.attacks.scheduler import drive
from feint.models.huggingface import fast_copies
from feint.models.huggingface.fast_copies import FastCopy, Int8Linear, SharedPrefixes
from feint.models.nets import NETS
from feint.models.torch_modules import bucket, lower_precision
from feint.text.edits import Edit

TEXTS = ["good", "the film is dull", "the film is good", "the film is good and the story is bad .", "a clever show"]
ROWS = review_rows()[:20]
pytestmark = pytest.mark.skipif(torch.accelerator.is_available(), reason="the faster copies are for CPUs")


@pytest.mark.parametrize(
    "name",
    ["bert", "distilbert", "roberta", "electra", "gpt2, no pad token", "llama, ends with its pad token", "mistral"],
)
def test_a_packed_copy_gives_the_model_s_scores(name, tmp_path):
    model = feint.load(save_family(name, tmp_path, num_hidden_layers=2))
    long_texts = [f"{word} this is a long text . the film is dull" for word in ("good", "bad", "the", "a")]
    for inputs in (TEXTS, long_texts, [("a good film", "the show is dull"), ("bad", "good")]):
        assert np.ptp(model.logits(inputs), axis=0).max() > 1e-3
        assert FastCopy(model, "packed").logits(inputs) == pytest.approx(model.logits(inputs), abs=1e-4)


@pytest.mark.parametrize("name", ["bert", "distilbert", "roberta"])
def test_training_packs_its_batches_and_gets_the_model_s_own_gradients(name, tmp_path):
    model, rows_read = feint.load(save_family(name, tmp_path, num_hidden_layers=2)), []
    batch = model.encode(TEXTS)

    def gradients(logits):
        return torch.cat(
            [part.flatten() for part in torch.autograd.grad(logits[:, 0].sum(), model.module.parameters())]
        )

    own = gradients(model.module(**batch).logits)
    first_norm = [layer for layer in model.module.modules() if isinstance(layer, torch.nn.LayerNorm)][1]
    first_norm.register_forward_hook(lambda _, inputs, states: rows_read.append(len(states)))
    assert torch.allclose(gradients(model.forward(batch)), own, atol=1e-4 * own.abs().max())
    assert rows_read == [batch["attention_mask"].sum()]
    model.module.train()
    assert not torch.allclose(model.forward(batch), model.forward(batch))


def test_in_bf16_a_packed_batch_is_filled_to_one_of_a_few_sizes_and_scores_alike(tmp_path):
    model, rows_read = feint.load(save_family("bert", tmp_path, num_hidden_layers=2)), []
    batches = [model.encode(TEXTS[:count]) for count in range(1, len(TEXTS) + 1)]
    exact = model.forward(batches[-1])
    first_norm = [layer for layer in model.module.modules() if isinstance(layer, torch.nn.LayerNorm)][1]
    first_norm.register_forward_hook(lambda _, inputs, states: rows_read.append(len(states)))
    with lower_precision(model.module, True):
        *_, logits = map(model.forward, batches)
    assert rows_read == [bucket(int(batch["attention_mask"].sum())) for batch in batches]
    assert torch.allclose(logits.float(), exact, atol=0.05 * exact.abs().max().item())


@pytest.mark.parametrize(("name", "changes"), [("t5", {}), ("mistral", {"sliding_window": 4})])
def test_a_model_that_cannot_be_packed_is_refused_by_name(name, changes, tmp_path):
    with pytest.raises(feint.FeintError, match="--backend packed: is for BERT"):
        FastCopy(feint.load(save_family(name, tmp_path, **changes)), "packed")


def test_a_run_that_began_on_the_model_itself_resumes_under_auto(trained, tmp_path, monkeypatch):
    job = {"model": trained("transformer"), "data": ROWS, "attack": "typo", "out": tmp_path}
    feint.attack(**job)
    monkeypatch.setattr("feint.models.huggingface.classifier.AUTO_WEIGHTS", 0)
    assert feint.attack(**job).backend == "torch"


def test_a_decoder_reads_a_shared_beginning_once():
    module, widths = make_model("mistral"), []
    module.get_input_embeddings().register_forward_hook(lambda _, ids, vectors: widths.append(vectors.shape[1]))
    with torch.no_grad():
        SharedPrefixes(module)({"input_ids": np.array([[5, 6, 7, 8], [5, 6, 7, 9], [5, 6, 1, 1]])})
    assert widths == [5]


@pytest.mark.parametrize("least_packed", [0, 10**9])
def test_a_wide_model_is_confirmed_on_faster_kernels_with_its_own_scores(tmp_path, monkeypatch, least_packed):
    monkeypatch.setattr("feint.models.huggingface.classifier.AUTO_WEIGHTS", least_packed)
    model = feint.load(save_family("bert", tmp_path, hidden_size=256, initializer_range=0.05))
    own = model.module(**model.encode(TEXTS)).logits.detach().numpy()
    assert model.logits(TEXTS) == pytest.approx(own, abs=1e-4)


@pytest.mark.parametrize("name", ["bert", "electra", "deberta-v2", "modernbert", "gpt2, no pad token", "t5"])
def test_an_int8_score_is_near_the_model_s_and_does_not_depend_on_its_neighbours(name, tmp_path):
    model = feint.load(save_family(name, tmp_path, num_hidden_layers=2))
    exact = model.logits(TEXTS)
    fast = pickle.loads(pickle.dumps(FastCopy(model, "int8")))
    together = fast.logits(TEXTS)
    assert np.array_equal(model.logits(TEXTS), exact)
    assert 0 < fast_copies.drift(exact, together) < 0.2
    assert np.vstack([FastCopy(model, "int8").logits([text]) for text in TEXTS[:3]]) == pytest.approx(
        together[:3], abs=0.02
    )


def test_texts_with_the_same_tokens_cost_a_copy_one_pass(tmp_path):
    fast, batches = FastCopy(feint.load(save_family("bert", tmp_path)), "packed"), []
    run = fast.run
    fast.run = lambda features: batches.append(len(features["input_ids"])) or run(features)
    first = fast.logits(["the film is dull", "the  film is dull ", "the film is good"])
    assert np.array_equal(fast.logits(["the film\nis good", "the film is dull"]), first[[2, 1]])
    assert batches == [2]


def test_a_layer_that_does_not_bear_integers_stays_in_fp32():
    torch.manual_seed(0)
    weight, states = torch.randn(8, 64), torch.randn(20, 64)
    spiked_weight, spiked_states = weight.clone(), states.clone()
    spiked_weight[:, 0], spiked_states[:, 0] = 0, 5000  # The spike takes every step, and counts for nothing.
    for weights, inputs, is_exact in ((weight, states, False), (spiked_weight, spiked_states, True)):
        layer = Int8Linear(weights, torch.zeros(8))
        exact = layer(inputs)
        assert torch.equal(layer(inputs), exact) == is_exact


def give_the_processor(monkeypatch, capability, bf16):
    monkeypatch.setattr("torch.backends.cpu.get_cpu_capability", lambda: capability)
    monkeypatch.setattr(fast_copies, "has_fast_bf16", lambda device: bf16)


@pytest.mark.parametrize(
    ("capability", "bf16", "backend"), [("AVX2", False, "int8"), ("SVE256", True, "bf16"), ("DEFAULT", False, "packed")]
)
def test_auto_goes_by_the_processor_s_features(trained, monkeypatch, capability, bf16, backend):
    give_the_processor(monkeypatch, capability, bf16)
    monkeypatch.setattr("feint.models.huggingface.classifier.AUTO_WEIGHTS", 0)
    assert feint.load(trained("transformer")).on_backend("auto", TEXTS * 4)[0] == backend


def test_a_copy_that_disagrees_is_neither_chosen_nor_believed(trained, monkeypatch):
    give_the_processor(monkeypatch, "AVX2", False)
    model = feint.load(trained("transformer"))
    runner = fast_copies._runner

    def broken(batch):
        return [[9, -9]] * np.ones((len(batch["input_ids"]), 1))

    monkeypatch.setattr(fast_copies, "_runner", lambda model, name: broken if name == "int8" else runner(model, name))
    assert fast_copies.fastest_copy(model, [text for text, _ in ROWS]).backend == "packed"
    with pytest.raises(feint.FeintError, match="choose another"):
        feint.attack(model, ROWS, attack="synonym", backend="int8")
    monkeypatch.setattr(fast_copies, "MAX_DRIFT", 1e9)
    # The broken copy calls every text negative, so it sees a success in a harmless edit of a positive one.
    report = feint.attack(model, ROWS, attack=lambda text: f"{text} .", backend="int8", only_label="pos")
    assert {(record["status"], record["queries"]) for record in report.results()} == {("held", 3)}


def test_a_scan_on_a_copy_counts_only_the_model_s_own_failures(trained, monkeypatch):
    model = feint.load(trained("transformer"))
    on_the_model = feint.scan(model, ROWS, budget=300)
    monkeypatch.setattr("feint.models.huggingface.classifier.AUTO_WEIGHTS", 0)
    copies = []
    monkeypatch.setattr(
        fast_copies, "fastest_copy", lambda model, texts, **_: copies.append(1) or FastCopy(model, "int8")
    )
    on_a_copy = feint.scan(model, ROWS, budget=300)
    failures = sorted_records(on_a_copy)
    assert copies
    assert len(failures) > len(sorted_records(on_the_model)) / 2 > 0
    said = feint.predict(model, [record["attacked"] for record in failures])
    assert [row["label"] for row in said] == [record["after"] for record in failures]


class IsMargin(Goal):
    gold = "pos"

    def margin(self, output):
        return output

    def read(self, output):
        return "pos" if output >= 0 else "neg"


@pytest.mark.parametrize(("on_the_copy", "status"), [(0.1, "fooled"), (0.5, "held")])
def test_the_model_itself_is_asked_near_the_boundary(on_the_copy, status):
    def search(target):
        edits = (Edit(0, 1, "b"),)
        margins = yield [edits]
        return edits if margins[0] < 0 else ()

    def exact(texts):
        return [1.0 if text == "a" else -0.05 for text in texts]

    case = Case("1", "a", lambda _: IsMargin(), exact=exact, doubt=0.2)
    ((_, outcome),) = drive([Referee(case, 10, 0).run(search)], lambda texts: [on_the_copy] * len(texts))
    assert outcome.status == status


def test_a_search_goes_on_past_a_clear_success_that_the_model_does_not_confirm():
    def search(target):
        for edits in [(Edit(0, 1, letter),) for letter in "bc"]:
            if (yield [edits])[0] < 0:
                return edits

    def exact(texts):
        return [-1.0 if text == "c" else 1.0 for text in texts]

    case = Case("1", "a", lambda _: IsMargin(), exact=exact, doubt=0.2)
    ((_, outcome),) = drive([Referee(case, 10, 0).run(search)], lambda texts: [-5.0] * len(texts))
    assert (outcome.status, outcome.edits[0].replacement, outcome.queries, outcome.details) == ("fooled", "c", 5, {})


@pytest.mark.parametrize("kind", NETS)
def test_bf16_training_meets_few_shapes_and_the_padding_changes_no_score(kind):
    assert len({bucket(size) for size in range(1, 1001)}) == 24
    assert all(size <= bucket(size) <= max(size + 8, 1.25 * size) for size in range(1, 1001))
    torch.manual_seed(0)
    net, words = NETS[kind](9, 2, 8, 8).eval(), torch.tensor([[3, 4, 5], [6, 0, 0]])
    with lower_precision(net, True):
        bucketed = net(words).float()
    assert torch.allclose(bucketed, net(words), atol=0.01)
