"""Interrupted work goes on where it stopped, and no folder is ever overwritten."""

import json
import signal
import time

import pytest
from conftest import MODEL_FILE, count_model, fork_cli, read_lines, review_rows, run_cli, status_of

import feint
from feint.storage import locked
from feint.training import loop

MODEL = f"""{MODEL_FILE}
import os, signal
count_model = predict

def predict(texts):
    results = "run/results.jsonl"
    if os.path.exists("fuse") and os.path.exists(results) and len(open(results).readlines()) > 3:
        os.kill(os.getpid(), signal.SIGKILL)
    open("seen.txt", "a").writelines(text + "\\n" for text in texts)
    return count_model(texts)
"""


@pytest.mark.parametrize("name", ["synonym", "aside"])
def test_an_attack_killed_mid_line_resumes_without_repeating_queries(tmp_path, cli, reviews, name):
    (tmp_path / "model.py").write_text(MODEL)
    (tmp_path / "fuse").touch()
    command = ["attack", "model.py:predict", reviews, "--labels", "neg,pos", "--attack", name, "--json"]
    assert run_cli(*command, "--out", "run").wait() == -signal.SIGKILL
    results = tmp_path / "run/results.jsonl"
    finished = read_lines(results)
    assert 3 < len(finished) < len(review_rows())
    results.write_text(results.read_text() + '{"id": "1", "sta')
    (tmp_path / "fuse").unlink()
    (tmp_path / "seen.txt").unlink()

    assert cli(*command, "--out", "run")[0] == 0
    if name == "aside":  # one review can be a synonym attack's rewrite of another
        assert not {record["original"] for record in finished} & set((tmp_path / "seen.txt").read_text().splitlines())
    cli(*command, "--out", "unbroken")
    resumed, unbroken = (sorted(map(json.dumps, read_lines(tmp_path / n / results.name))) for n in ("run", "unbroken"))
    assert resumed == unbroken


@pytest.mark.parametrize(
    ("change", "named"),
    [({"seed": 1}, "seed: was 0, now 1"), ({"max_change": 0.5}, "max_change"), ({"data": review_rows()[:4]}, "data")],
)
def test_a_run_folder_refuses_another_job(tmp_path, change, named):
    job = {"model": count_model, "data": review_rows()[:5], "labels": "neg,pos", "out": tmp_path}
    feint.attack(**job)
    before = (tmp_path / "results.jsonl").read_bytes()
    with pytest.raises(feint.FeintError, match=named):
        feint.attack(**{**job, **change})
    assert (tmp_path / "results.jsonl").read_bytes() == before


def test_a_folder_in_use_or_with_other_files_is_left_alone(tmp_path):
    with locked(tmp_path), pytest.raises(feint.FeintError, match="another Feint process"):
        feint.attack(count_model, ["good"], out=tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(feint.FeintError, match="already holds other files"):
        feint.attack(count_model, ["good"], out=tmp_path)
    with pytest.raises(feint.FeintError, match="already holds other files"):
        feint.train("cnn", review_rows(), out=tmp_path)


def test_training_killed_ends_with_the_weights_of_an_unbroken_run(tmp_path, cli, reviews):
    command = ["train", "lstm", reviews, "--epochs", "12", "--batch-size", "16", "--out"]
    process = fork_cli(*command, "broken")
    while not (tmp_path / "broken.partial/checkpoint.safetensors").exists():
        assert process.is_alive()
        time.sleep(0.005)
    process.kill()
    assert status_of(process) == -signal.SIGKILL
    assert "has not finished" in cli("evaluate", "broken", reviews)[2]
    assert "resuming" in cli(*command, "broken")[2]
    cli(*command, "unbroken")
    assert feint.load("broken").fingerprint == feint.load("unbroken").fingerprint
    assert not (tmp_path / "broken.partial").exists()


def test_hardening_stopped_with_ctrl_c_in_any_phase_ends_the_same(tmp_path, monkeypatch):
    options = {"method": "lexicalat", "epochs": 2, "warm_up_epochs": 1, "batch_size": 32}
    feint.harden("lstm", review_rows(), out=tmp_path / "unbroken", **options)
    updates, update = [], loop.Loop._update

    def interrupted(self, name, loss):
        updates.append(name)
        if len(updates) % 8 == 0:
            raise KeyboardInterrupt
        update(self, name, loss)

    monkeypatch.setattr(loop, "SAVE_SECONDS", 0)
    monkeypatch.setattr(loop.Loop, "_update", interrupted)
    stops = 0
    while not (tmp_path / "broken").exists():
        try:
            feint.harden("lstm", review_rows(), out=tmp_path / "broken", **options)
        except KeyboardInterrupt:
            stops += 1
    assert stops > 4
    for name in ("net.safetensors", "generator.safetensors"):
        assert (tmp_path / "broken" / name).read_bytes() == (tmp_path / "unbroken" / name).read_bytes()


def test_early_stopping_keeps_the_best_epoch_and_a_finished_model_is_not_retrained(tmp_path):
    job = {"model": "cnn", "data": review_rows(), "out": tmp_path / "m", "patience": 2, "learning_rate": 1e-2}
    result = feint.train(**job)
    assert len(result["history"]) == result["epoch"] + 2
    assert result["dev_accuracy"] == max(row["dev_accuracy"] for row in result["history"])
    assert feint.train(**job) == result
    with pytest.raises(feint.FeintError, match="patience: was 2, now 3"):
        feint.train(**{**job, "patience": 3})


def test_a_finished_run_is_reused_only_when_its_folder_is_named(tmp_path):
    first, second = (feint.attack(count_model, ["good"], out=tmp_path / "{id}") for _ in range(2))
    assert second.folder.name == first.folder.name + "-2"
    assert feint.attack(count_model, ["good"], out=first.folder).seconds >= first.seconds > 0


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("summary.json", lambda stored: []),
        ("summary.json", lambda stored: {**stored, "gate": {"passed": "perhaps"}}),
        ("summary.json", lambda stored: {**stored, "usage": "much"}),
        ("call.json", lambda stored: [1]),
    ],
)
def test_a_damaged_file_of_a_run_is_named_and_its_command_makes_it_anew(tmp_path, name, damage):
    job = {"labels": "neg,pos", "attack": "typo", "limit": 8, "out": tmp_path}
    first = feint.attack(count_model, review_rows(), **job)
    (tmp_path / name).write_text(json.dumps(damage(json.loads((tmp_path / name).read_text()))))
    with pytest.raises(feint.FeintError, match=f"{name}: damaged"):
        feint.report(tmp_path)
    assert feint.attack(count_model, review_rows(), **job).fooled == first.fooled


def test_a_manifest_that_lacks_a_classifiers_fields_is_named(tmp_path):
    feint.attack(count_model, review_rows(), labels="neg,pos", attack="synonym", limit=8, out=tmp_path)
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    del manifest["job"]["fields"]
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(feint.FeintError, match=r"manifest\.json: damaged.*fields"):
        feint.replay(tmp_path, count_model)
