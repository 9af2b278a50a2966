"""Real Ray nodes on loopback, and real training processes under Accelerate's launcher."""

import json
import socket
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import MODEL_FILE, count_model, read_lines, review_rows, run_python, sorted_records, tiny_bert
from safetensors.torch import load_file

import feint

# A worker dies on meeting one text: once if there is a fuse, and every time if there is a curse.
DYING = """
import os, signal
sound = predict

def predict(texts):
    if {text!r} in texts and (os.path.exists({fuse!r}) or os.path.exists({curse!r})):
        if os.path.exists({fuse!r}):
            os.remove({fuse!r})
        os.kill(os.getpid(), signal.SIGKILL)
    return sound(texts)
"""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture(scope="module")
def cluster():
    """A head without cores, so that all the work has to cross to the second node."""
    from ray.cluster_utils import Cluster

    memory = {"object_store_memory": 100 * 2**20}
    nodes = Cluster(True, head_node_args={"num_cpus": 0, "include_dashboard": False, **memory})
    nodes.add_node(num_cpus=1, **memory)
    yield nodes.address
    nodes.shutdown()


def test_an_address_at_which_nothing_answers_is_named():
    with pytest.raises(feint.FeintError, match="no Ray cluster answers there"):
        feint.attack(count_model, ["good"], attack="typo", ray_address=f"127.0.0.1:{free_port()}")


def test_local_workers_give_the_records_of_one_process(trained):
    job = {"model": trained("transformer"), "data": review_rows()[:40], "attack": "standard"}
    alone, spread = (sorted_records(feint.attack(**job, workers=workers)) for workers in (None, 2))
    assert np.allclose(*([r["details"]["margin"] for r in records] for records in (alone, spread)), atol=1e-4)
    assert [{**r, "details": None} for r in alone] == [{**r, "details": None} for r in spread]


def test_a_dead_worker_s_rows_are_redone_or_the_run_stops_and_keeps_the_rest(
    cli, cluster, reviews, tmp_path, monkeypatch
):
    monkeypatch.setattr("feint.runs.workers.RETRIES", 1)
    fuse, curse = tmp_path / "fuse", tmp_path / "curse"
    Path("model.py").write_text(MODEL_FILE + DYING.format(text=review_rows()[-1][0], fuse=str(fuse), curse=str(curse)))
    command = ["attack", "model.py:predict", reviews, "--labels", "neg,pos", "--attack", "typo", "--out"]
    cli(*command, "alone")
    curse.touch()
    status, _, errors = cli(*command, "spread", "--ray-address", cluster)
    assert (status, "a worker failed" in errors) == (2, True)
    assert 0 < len(read_lines(Path("spread/results.jsonl"))) < len(review_rows())
    curse.rename(fuse)
    assert cli(*command, "spread", "--ray-address", cluster)[0] == 0
    assert not fuse.exists()
    assert sorted_records(feint.Report("spread")) == sorted_records(feint.Report("alone"))


def launch(*arguments):
    options = ["--multi_gpu", "--num_processes", 2, "--main_process_port", free_port()]
    process = run_python(
        "-m", "accelerate.commands.launch", *options, "-m", "feint", *arguments, "--json", stdout=subprocess.PIPE
    )
    out = process.communicate(timeout=300)[0]
    assert process.returncode == 0
    return json.loads(out)


def test_two_processes_train_the_model_that_one_does(tmp_path, reviews):
    """Without dropout, the pooled gradients of two halves are those of the whole batch."""

    start = tiny_bert(tmp_path / "start", "BertModel", hidden_dropout_prob=0, attention_probs_dropout_prob=0)
    options = {"epochs": 1, "batch_size": 7, "learning_rate": 3e-3}
    flags = [part for key, value in options.items() for part in (f"--{key.replace('_', '-')}", value)]
    launch("train", start, reviews, "--out", tmp_path / "two", *flags)
    feint.train(start, reviews, out=tmp_path / "one", **options)
    one, two = (feint.load(tmp_path / name).embedding.weight.detach() for name in ("one", "two"))
    untrained = load_file(start / "model.safetensors")["embeddings.word_embeddings.weight"]
    assert (one - two).norm() < 0.01 * (one - untrained).norm()


def test_two_processes_harden_under_a_time_limit_and_one_writes(tmp_path, reviews):
    result = launch(
        "harden", "cnn", reviews, "--out", tmp_path / "m", "--epochs", 2, "--check-rows", 4, "--max-minutes", 5
    )
    assert [row["phase"] for row in result["history"]] == ["train", "train", "search", "search"]
    assert result["check"]["rows"] == 4
    assert [path.name for path in tmp_path.iterdir()] == ["m"]
