"""The method itself: reward, gradient, candidates, and the order of updates."""

import itertools
import math

import pytest
import torch
from conftest import count_model, review_rows

import feint
from feint.data.examples import read_examples
from feint.models.nets import Vocabulary
from feint.papers import lexicalat
from feint.papers.lexicalat import ACTIONS, KEEP, Generator, replacement_table
from feint.training.job import Schedule

TEXTS = ["sandwich hamburger", "film film movie picture", "fox wolf wolf dog dog dog", "fish salmon"]


def replacement(word, action, actions=ACTIONS, knows=lambda word: True):
    vocabulary = Vocabulary.from_texts(TEXTS)
    table = replacement_table(vocabulary, actions, knows)
    return vocabulary.words[table[vocabulary.index(word), ACTIONS.index(action)]]


def test_the_reward_is_positive_when_the_rewrite_hurts():
    sure, unsure = torch.tensor([[0.1, 0.9]]).log(), torch.tensor([[0.7, 0.3]]).log()
    gold = torch.tensor([1])
    assert lexicalat.reward(sure, unsure, gold).item() == pytest.approx(math.log(0.9) - math.log(0.3))
    assert lexicalat.reward(unsure, sure, gold).item() < 0
    assert lexicalat.reward(sure, sure, gold).item() == 0


def test_the_reinforce_gradient_equals_the_exact_one_in_expectation():
    """Two words, three actions, two samples: few enough to enumerate every pair of action sequences."""
    torch.manual_seed(0)
    logits = torch.randn(1, 2, 3, dtype=torch.float64, requires_grad=True)
    sequences = list(itertools.product(range(3), repeat=2))
    rewards = dict(zip(sequences, torch.randn(9, dtype=torch.float64) + 5, strict=True))
    log_probs = logits.log_softmax(-1)
    chance = {(a, b): (log_probs[0, 0, a] + log_probs[0, 1, b]).exp() for a, b in sequences}
    (exact,) = torch.autograd.grad(sum(chance[s] * rewards[s] for s in sequences), logits, retain_graph=True)

    expected_loss = sum(
        (chance[first] * chance[second]).detach()
        * lexicalat.reinforce_loss(
            log_probs, torch.tensor([[first], [second]]), torch.stack([rewards[first], rewards[second]])[:, None]
        )
        for first, second in itertools.product(sequences, repeat=2)
    )
    (estimated,) = torch.autograd.grad(expected_loss, logits)
    assert exact.abs().max() > 0.01
    assert torch.allclose(-estimated, exact)


def test_equal_rewards_teach_nothing():
    log_probs = torch.randn(2, 3, 5).log_softmax(-1)
    assert lexicalat.reinforce_loss(log_probs, torch.randint(5, (2, 2, 3)), torch.full((2, 2), 7.0)) == 0


def test_each_action_takes_the_commonest_related_word_that_the_classifier_knows():
    assert replacement("hamburger", "hypernym") == "sandwich"
    assert replacement("fish", "hyponym") == "salmon"
    assert replacement("movie", "synonym") == "film"
    assert replacement("movie", "synonym", knows=lambda word: word != "film") == "picture"
    assert replacement("fox", "neighbour") == "dog"
    assert replacement("fox", "keep") == "fox"
    assert replacement("fox", "neighbour", actions=["keep", "synonym"]) == "fox"


@pytest.mark.parametrize("left_out", ACTIONS)
def test_an_action_that_is_switched_off_is_never_taken(left_out):
    vocabulary, actions = Vocabulary.from_texts(TEXTS), [action for action in ACTIONS if action != left_out]
    generator = Generator(vocabulary, replacement_table(vocabulary, actions, lambda word: True), "keep" in actions, 8)
    torch.manual_seed(0)
    taken = lexicalat.draw(generator(generator.prepare(["hamburger fish movie fox"]) * 200))
    if left_out == "keep":
        assert (taken != KEEP).all()
    else:
        assert {ACTIONS[action] for action in taken.unique()} == set(actions)


def method_for(folder):
    data = read_examples(review_rows())
    return lexicalat.LexicalAT(feint.load(folder), data, data, Schedule(1, 1, 8, 1e-3), lexicalat.LexicalATMethod())


def test_a_text_without_words_is_left_as_it_is(trained):
    generator = method_for(trained("cnn")).generator
    assert generator.sample(generator.prepare(["", " "])) == [(), ()]


def test_a_step_updates_in_the_order_of_algorithm_1(trained):
    method = method_for(trained("lstm"))

    def updates(phase):
        names = []
        method.step(phase, [0, 1, 2], lambda name, loss: names.append(name))
        return names

    assert updates("warm-up") == ["generator"]
    assert updates("adversarial") == ["generator", "classifier", "classifier"]


def test_the_generator_learns_to_hurt_while_the_classifier_stands_still(tmp_path):
    """Here "good" and "bad" have synonyms that the classifier has seen with the other label."""
    rows = [(f"the {thing} is {word}", label) for thing in ("film", "movie") for word, label in (
        ("awful", "neg"), ("amazing", "pos"), ("terrible", "neg"), ("tremendous", "pos"), ("dreadful", "neg"),
    )] * 16  # fmt: skip
    options = {"method": "lexicalat", "dev": rows, "epochs": 3, "batch_size": 16, "learning_rate": 1e-3}
    history = feint.harden("cnn", rows, out=tmp_path / "m", warm_up_epochs=4, **options)["history"]
    assert [row["phase"] for row in history] == ["train"] * 3 + ["warm-up"] * 4 + ["adversarial"] * 3
    warm_up = history[3:7]
    assert warm_up[-1]["reward"] > warm_up[0]["reward"] > 0
    assert {row["dev_accuracy"] for row in warm_up} == {1.0}
    assert sum(warm_up[0][f"action_{action}"] for action in ACTIONS) == pytest.approx(1)


def test_a_hardened_transformer_is_a_plain_hugging_face_folder(tmp_path, trained, reviews):
    import transformers

    feint.harden(trained("transformer"), reviews, out=tmp_path / "m", method="lexicalat", epochs=1, warm_up_epochs=1)
    assert transformers.pipeline("text-classification", str(tmp_path / "m"))("the film is good .")[0]["label"] == "pos"
    assert feint.load(tmp_path / "m").fingerprint != feint.load(trained("transformer")).fingerprint
    assert "mix of actions" in (tmp_path / "m/training.html").read_text()


def test_the_saved_generator_attacks_any_classifier_with_the_rewrite_that_augment_makes(hardened, reviews):
    policy = f"policy:{hardened}"
    rewrites = {row["id"]: row["text"] for row in feint.augment(reviews, attack=policy)}
    records = list(feint.attack(count_model, reviews, attack=policy, labels="neg,pos").results())
    assert all((record["attacked"] or record["original"]) == rewrites[record["id"]] for record in records)
    assert max(len(record["edits"]) for record in records) > 1
    assert {edit["kind"] for record in records for edit in record["edits"]} <= set(ACTIONS)
    assert rewrites != {row["id"]: row["text"] for row in feint.augment(reviews, attack=policy, seed=1)}
