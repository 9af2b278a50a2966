"""A kill in the middle of a save, a full disk, and a second process on the same folder."""

import json
import os
import resource
import signal
import subprocess
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path

import pytest
from conftest import count_model, fork_cli, read_lines, review_rows, run_cli, sorted_records, status_of

import feint
from feint.models import torch_modules
from feint.storage import locked
from feint.training import loop

ATTACK = {"model": count_model, "data": review_rows(), "attack": "synonym", "labels": "neg,pos"}


@contextmanager
def full_disk(room):
    """The system itself refuses to let a file grow past `room` bytes."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def die_in_a_save(saving):
    """Make the second checkpoint, or the model's file, stop at its half, and then kill the process."""
    owner, number = {"checkpoint": (loop, 2), "model": (torch_modules, 1)}[saving]
    save, calls = owner.save_file, count(1)

    def half_written(tensors, path, **options):
        save(tensors, path, **options)
        if next(calls) == number:
            os.truncate(path, Path(path).stat().st_size // 2)
            os.kill(os.getpid(), signal.SIGKILL)

    owner.save_file = half_written


@pytest.mark.parametrize("saving", ["checkpoint", "model"])
def test_hardening_killed_in_the_middle_of_a_save_ends_the_same(cli, reviews, trained, saving):
    command = ["harden", trained("cnn"), reviews, "--limit", 40, "--epochs", 3, "--check-rows", 2, "--out"]
    assert status_of(fork_cli(*command, "broken", prepare=partial(die_in_a_save, saving))) == -signal.SIGKILL
    assert not Path("broken").exists()
    assert "resuming" in cli(*command, "broken")[2]
    cli(*command, "unbroken")
    assert feint.load("broken").fingerprint == feint.load("unbroken").fingerprint


def test_a_full_disk_stops_an_attack_and_loses_no_finished_row(tmp_path, capsys):
    with pytest.raises(feint.FeintError, match=r"results\.jsonl: cannot be written"), full_disk(10_000):
        feint.attack(**ATTACK, out=tmp_path / "run")
    assert 10 < feint.Report(tmp_path / "run").examples < 100
    assert sorted_records(feint.attack(**ATTACK, out=tmp_path / "run")) == sorted_records(feint.attack(**ATTACK))


def test_a_full_disk_stops_training_and_the_same_command_finishes_it(tmp_path, capsys):
    job = {"model": "cnn", "data": review_rows(), "epochs": 2}
    with pytest.raises(feint.FeintError, match=r"checkpoint\.safetensors: cannot be written"), full_disk(100_000):
        feint.train(**job, out=tmp_path / "a")
    assert not (tmp_path / "a").exists()
    for name in "ab":
        feint.train(**job, out=tmp_path / name)
    assert feint.load(tmp_path / "a").fingerprint == feint.load(tmp_path / "b").fingerprint


def test_a_second_process_is_turned_away_and_changes_nothing(tmp_path, reviews):
    with locked(tmp_path / "m.partial"):
        second = run_cli("train", "cnn", reviews, "--out", tmp_path / "m", stderr=subprocess.PIPE)
        assert "another Feint process" in second.communicate()[1]
    assert second.returncode == 2
    assert [path.name for path in tmp_path.rglob("*") if path.name != ".lock"] == ["m.partial"]


def test_every_saved_success_still_fools_the_model_in_a_new_process(tmp_path, trained):
    feint.attack(trained("lstm"), review_rows()[:30], attack="synonym", out=tmp_path / "run")
    fooled = [record for record in read_lines(tmp_path / "run/results.jsonl") if record["status"] == "fooled"]
    (tmp_path / "again.json").write_text(json.dumps([{"text": r["attacked"], "label": r["after"]} for r in fooled]))
    out = run_cli("evaluate", trained("lstm"), tmp_path / "again.json", "--json", stdout=subprocess.PIPE).communicate()[
        0
    ]
    assert (json.loads(out)["examples"], json.loads(out)["accuracy"]) == (len(fooled), 1)
