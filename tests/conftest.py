"""Tiny data and tiny models, all made here, so that the tests need no network."""

import gc
import itertools
import json
import multiprocessing
import os
import random
import shutil
import socket
import subprocess
import sys
from functools import partial
from importlib.resources import files
from pathlib import Path

import pytest
from huggingface_hub import cached_assets_path
from hypothesis import settings

import feint

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")
# Tiny models only lose time to threads. Libraries read these as they load, and other processes inherit them.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false")
# Looking through the million objects of torch and transformers for garbage, again and again, is a sixth of the time.
gc.set_threshold(50_000, 10, 100)
os.fsync = lambda descriptor: None  # It guards against a power cut, and a kill loses nothing without it.

GOOD = ["good", "great", "wonderful", "funny", "beautiful", "clever"]
BAD = ["bad", "awful", "boring", "dull", "ugly", "stupid"]
THINGS = ["film", "movie", "story", "tale", "picture", "show"]
# count_model, for other processes.
MODEL_FILE = f"""
def predict(texts):
    words = [text.lower().replace(".", " ").split() for text in texts]
    return [[0.25 + 2 * sum(w in {BAD} for w in row), 2.0 * sum(w in {GOOD} for w in row)] for row in words]
"""
ROOT = Path(__file__).parents[1]
DEMO = files("feint") / "resources/demo"


def review_rows():
    rows = [
        (f"{opener} {thing} is {word} .", "pos" if word in GOOD else "neg")
        for opener, thing, word in itertools.product(["the", "this"], THINGS, GOOD + BAD)
    ]
    random.Random(0).shuffle(rows)
    return rows


def count_model(texts):
    """Logits for neg and pos that count the words it knows."""
    words = [text.lower().replace(".", " ").split() for text in texts]
    return [[0.25 + 2 * sum(w in BAD for w in row), 2.0 * sum(w in GOOD for w in row)] for row in words]


def fitted_pipeline():
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    return make_pipeline(TfidfVectorizer(), LogisticRegression(C=100)).fit(*zip(*review_rows(), strict=True))


def sorted_records(report):
    return sorted(report.results(), key=lambda record: (len(record["id"]), record["id"]))


def run_python(*arguments, **options):
    environment = {**os.environ, "COLUMNS": "120"}
    return subprocess.Popen([sys.executable, *map(str, arguments)], env=environment, text=True, **options)


def run_cli(*arguments, **options):
    return run_python("-m", "feint", *arguments, **options)


def fork_cli(*arguments, prepare=None):
    """Start a command in a copy of this process, which a test may kill. It is spared the seconds of importing torch."""
    import torch

    can_fork = sys.platform == "linux" and not torch.accelerator.is_available()
    process = multiprocessing.get_context("fork" if can_fork else "spawn").Process(
        target=_main, args=(arguments, prepare)
    )
    process.start()
    return process


def _main(arguments, prepare):
    from feint.cli import main

    sys.argv = ["feint", *map(str, arguments)]
    sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
    if prepare:
        prepare()
    main()


def status_of(process):
    process.join()
    return process.exitcode


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    """Run a command in this process, in an empty folder. Returns its status, output and errors."""
    from feint.cli import main

    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["feint", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def shared(tmp_path_factory):
    return tmp_path_factory.mktemp("shared")


@pytest.fixture(scope="session")
def reviews(shared):
    path = shared / "reviews.csv"
    path.write_text("text,label\n" + "".join(f"{text},{label}\n" for text, label in review_rows()))
    return path


@pytest.fixture(scope="session")
def questions():
    return str(DEMO / "questions.json")


def tiny_bert(folder, architecture, window=64, **config):
    import torch
    import transformers

    text = (DEMO / "questions.json").read_text() + " ".join(GOOD + BAD + THINGS) + " this is"
    letters = [prefix + c for c in "abcdefghijklmnopqrstuvwxyz0123456789" for prefix in ("", "##")]
    words = sorted({word for word in text.lower().split() if word.isalpha()} | {*letters, *".,?![]"})
    vocabulary = {word: index for index, word in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words])}
    transformers.BertTokenizer(vocab=vocabulary, do_lower_case=True, model_max_length=window).save_pretrained(folder)
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 64}
    torch.manual_seed(0)
    design = transformers.BertConfig(vocab_size=len(vocabulary), max_position_embeddings=window, **sizes, **config)
    getattr(transformers, architecture)(design).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def tiny_language_models(shared):
    verdicts = dict(enumerate(["contradiction", "entailment", "neutral"]))
    masked = tiny_bert(shared / "masked", "BertForMaskedLM")
    return str(masked), str(tiny_bert(shared / "entailment", "BertForSequenceClassification", id2label=verdicts))


@pytest.fixture(autouse=True)
def no_downloads(monkeypatch, tiny_language_models, shared):
    """Tiny models stand in for those of `natural`, and exports go to a cache of the tests' own."""
    monkeypatch.setattr("feint.attacks.swaps.MASKED_MODEL", tiny_language_models[0])
    monkeypatch.setattr("feint.attacks.swaps.ENTAILMENT_MODEL", tiny_language_models[1])
    exports = partial(cached_assets_path, assets_dir=shared)
    monkeypatch.setattr("feint.models.huggingface.fast_copies.cached_assets_path", exports)


@pytest.fixture(scope="session")
def encoder(shared):
    return tiny_bert(shared / "encoder", "BertModel")


@pytest.fixture(scope="session")
def tiny_reader(shared):
    return tiny_bert(shared / "reader", "BertForQuestionAnswering")


@pytest.fixture(scope="session")
def trained(shared, reviews, encoder):
    """The folder of a model that has learnt the reviews, by kind."""

    def folder(kind):
        model, epochs = (encoder, 15) if kind == "transformer" else (kind, 6)
        feint.train(model, reviews, out=shared / kind, epochs=epochs, batch_size=16, learning_rate=3e-3)
        return shared / kind

    return folder


@pytest.fixture(scope="session")
def hardened(shared, reviews, trained):
    options = {"method": "lexicalat", "epochs": 1, "warm_up_epochs": 4, "batch_size": 16}
    feint.harden(trained("cnn"), reviews, out=shared / "hardened", **options)
    return shared / "hardened"


@pytest.fixture(scope="session")
def exported(shared, trained):
    """The tiny transformer as an ONNX file, beside its configuration and tokenizer."""
    from feint.models.huggingface.fast_copies import export

    ignored = shutil.ignore_patterns("*.safetensors", "feint.json")
    folder = shutil.copytree(trained("transformer"), shared / "exported", ignore=ignored)
    export(feint.load(trained("transformer")), folder / "model.onnx")
    return folder


@pytest.fixture(scope="session")
def tiny_selector(shared, questions, encoder):
    feint.train("selector", questions, out=shared / "selector", base=str(encoder))
    return shared / "selector"


def missing_hub_model(what):
    """CI can download models, so there a missing one is a fault. Elsewhere the test is skipped."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} cannot be downloaded")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]
