"""Apple's GPUs have no float64, so whatever needs it moves to the CPU first."""

import pytest
import torch
from conftest import review_rows

import feint
from feint.data.examples import read_examples
from feint.models.nets import Vocabulary
from feint.papers.baselines import VAT
from feint.shields.selector_models import LSTMSelector
from feint.training.job import Schedule


class OnAppleGPU(torch.Tensor):
    """A stand-in for a tensor on such a device. Whatever is computed from it stays there, until `cpu()` is called."""

    @classmethod
    def __torch_function__(cls, function, types, args=(), kwargs=None):
        result = super().__torch_function__(function, types, args, kwargs)
        if function is torch.Tensor.cpu:
            return result.as_subclass(torch.Tensor)
        with torch._C.DisableTorchFunctionSubclass():
            if isinstance(result, cls) and result.dtype == torch.float64:
                raise TypeError("this device has no float64")
        return result


def move_to_apple_gpu(embedding):
    embedding.register_forward_hook(lambda layer, words, vectors: vectors.as_subclass(OnAppleGPU))


def test_the_stand_in_refuses_float64_until_a_tensor_is_on_the_cpu():
    tensor = torch.ones(2).as_subclass(OnAppleGPU) * 2
    assert tensor.cpu().double().tolist() == [2, 2]
    with pytest.raises(TypeError, match="no float64"):
        tensor.double().cpu()


def test_a_learned_selector_scores_as_on_a_cpu():
    choices = [("Who won?", ["Ann won.", "It rained."])]
    selector = LSTMSelector(Vocabulary.from_texts(choices[0][1]), True, torch.device("cpu"))
    (on_cpu,) = selector.score(choices)
    move_to_apple_gpu(selector.embedding)
    assert selector.score(choices)[0].answer.tolist() == on_cpu.answer.tolist()


def test_vat_finds_the_same_shift_as_on_a_cpu(trained):
    model = feint.load(trained("cnn"), device="cpu")
    data = read_examples(review_rows())
    vat = VAT(model, data, data, Schedule(1, 1, 8, 1e-3))
    batch = model.encode(data.texts[:8])
    torch.manual_seed(0)
    on_cpu = vat.worst_shift(batch)
    move_to_apple_gpu(model.embedding)
    torch.manual_seed(0)
    shift = vat.worst_shift(batch)
    assert isinstance(shift, OnAppleGPU)
    assert shift.any() and torch.equal(shift.cpu(), on_cpu)
