"""Real training processes under Accelerate's launcher."""

import json
import subprocess
from datetime import timedelta

import pytest
import torch
from conftest import free_port, run_python, tiny_bert
from safetensors.torch import load_file

import feint
from feint.training.job import Processes

IN_TURN = """
import json, sys
from feint.cli import main

for sys.argv[1:] in json.loads(sys.argv[1]):
    try:
        main()
    except SystemExit as ended:
        assert not ended.code
"""
TRAINING = {"epochs": 1, "batch_size": 7, "learning_rate": 3e-3}


@pytest.fixture(scope="module")
def in_two_processes(tmp_path_factory, reviews, trained):
    """The folder and the result of each job. One launch serves all, since starting takes longer than they do."""
    root = tmp_path_factory.mktemp("launched")
    start = tiny_bert(root / "start", "BertModel", hidden_dropout_prob=0, attention_probs_dropout_prob=0)
    jobs = {
        "plain": ["train", start, *(f"--{key.replace('_', '-')}={value}" for key, value in TRAINING.items())],
        "net": ["harden", "cnn", "--epochs=2", "--against=link", "--check-rows=4", "--max-minutes=5"],
        "adapter": ["harden", trained("transformer"), "--against=signature", "--epochs=1", "--check-rows=2"],
    }
    jobs["adapter"].append("--device=cpu")
    commands = [[*map(str, job), str(reviews), f"--out={root / name}/m", "--json"] for name, job in jobs.items()]
    (root / "in_turn.py").write_text(IN_TURN)
    launcher = [
        "-m",
        "accelerate.commands.launch",
        "--multi_gpu",
        "--num_processes",
        2,
        "--main_process_port",
        free_port(),
    ]
    process = run_python(*launcher, root / "in_turn.py", json.dumps(commands), stdout=subprocess.PIPE)
    printed = process.communicate(timeout=300)[0].splitlines()
    assert process.returncode == 0
    return {name: (root / name / "m", json.loads(line)) for name, line in zip(jobs, printed, strict=True)}


def test_two_processes_train_the_model_that_one_does(tmp_path, reviews, in_two_processes):
    """Without dropout, the pooled gradients of two halves are those of the whole batch."""
    folder, _ = in_two_processes["plain"]
    feint.train(start := folder.parents[1] / "start", reviews, out=tmp_path / "one", **TRAINING)
    one, two = (feint.load(path).embedding.weight.detach() for path in (tmp_path / "one", folder))
    untrained = load_file(start / "model.safetensors")["embeddings.word_embeddings.weight"]
    assert (one - two).norm() < 0.01 * (one - untrained).norm()


def test_two_processes_harden_under_a_time_limit_and_one_writes(in_two_processes):
    folder, result = in_two_processes["net"]
    assert [row["phase"] for row in result["history"]] == ["train", "train", "search", "search"]
    assert result["check"]["rows"] == 4
    assert [*folder.parent.iterdir()] == [folder]


def test_two_processes_train_an_adapter(in_two_processes, trained):
    folder, result = in_two_processes["adapter"]
    assert result["method"] == "consistency"
    assert feint.load(folder).fingerprint != feint.load(trained("transformer")).fingerprint


@pytest.fixture
def launched(monkeypatch):
    """This process as the first of two. Returns what an Accelerator would be made with."""
    made = {}
    for name, value in {"WORLD_SIZE": "2", "RANK": "0", "LOCAL_RANK": "0"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("accelerate.Accelerator", made.update)
    monkeypatch.setattr(Processes, "accelerator", None)
    return made


@pytest.mark.parametrize("name", ["DeepSpeed", "FSDP", "Megatron-LM"])
def test_a_config_that_shards_the_model_is_refused_by_name(tmp_path, reviews, launched, monkeypatch, name):
    monkeypatch.setenv(f"ACCELERATE_USE_{name.upper().replace('-', '_')}", "true")
    with pytest.raises(feint.FeintError, match=f"a {name} config is not supported"):
        feint.train("cnn", reviews, out=tmp_path / "m")


def test_on_a_gpu_machine_the_device_decides_how_processes_meet_and_they_wait_long(launched, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("cuda"))
    for device, on_cpu in (("cpu", True), ("auto", False)):
        Processes().join(device)
        assert launched["cpu"] == on_cpu
    assert launched["kwargs_handlers"][1].timeout > timedelta(days=1)
    with pytest.raises(feint.FeintError, match="several processes cannot share"):
        Processes().join("cuda:1")
