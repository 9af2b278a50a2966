"""Real worker processes, on this machine and on a Ray cluster.

Starting a Ray cluster asks the cloud providers' metadata addresses where it is. So the tests start one only in a
network namespace that has nothing but loopback.
"""

import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import loky
import numpy as np
import pytest
from conftest import MODEL_FILE, ROOT, count_model, fitted_pipeline, free_port, read_lines, review_rows, sorted_records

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


ISOLATED = ["unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


if os.environ.get("FEINT_TEST_ISOLATED"):

    @pytest.fixture
    def no_downloads():
        """The cluster's test needs no language model, and so its process imports no torch."""


def run_isolated(*command):
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"]).returncode:
        pytest.skip("no network namespace can be made here; it takes Linux, with unshare and ip")
    return subprocess.run([*ISOLATED, *map(str, command)], capture_output=True, text=True)


def test_an_address_at_which_nothing_answers_is_named():
    with pytest.raises(feint.FeintError, match="no Ray cluster answers there"):
        feint.attack(count_model, ["good"], attack="typo", ray_address=f"127.0.0.1:{free_port()}")


def test_local_workers_give_the_records_of_one_process(trained):
    job = {"model": trained("transformer"), "data": review_rows()[:40], "attack": "standard"}
    alone, spread = (sorted_records(feint.attack(**job, workers=workers)) for workers in (None, 2))
    assert np.allclose(*([r["details"]["margin"] for r in records] for records in (alone, spread)), atol=1e-4)
    assert [{**r, "details": None} for r in alone] == [{**r, "details": None} for r in spread]


@pytest.mark.parametrize("has_users_code", [False, True])
def test_a_large_job_gets_a_second_process_only_if_it_is_safe_to_copy(monkeypatch, has_users_code):
    """Here the second process is waited for, so that it does all that it is offered."""
    offered, submit = [], loky.ProcessPoolExecutor.submit

    def submit_and_wait(pool, *task):
        offered.append((future := submit(pool, *task)).result())
        return future

    monkeypatch.setattr(loky.ProcessPoolExecutor, "submit", submit_and_wait)
    monkeypatch.setattr(loky, "cpu_count", lambda: 2)
    monkeypatch.setattr("feint.runs.workers.SHARD_SIZE", 8)
    monkeypatch.setattr("feint.runs.workers.LARGE_JOB", 100)
    pipeline = fitted_pipeline().set_params(
        tfidfvectorizer__preprocessor=(lambda text: text) if has_users_code else None
    )
    alone, helped = (feint.attack(pipeline, review_rows()[:24], attack="typo", workers=count) for count in (1, None))
    assert [*map(len, offered)] == ([] if has_users_code else [8, 8])
    assert sorted_records(helped) == sorted_records(alone)


def test_local_workers_contact_no_host(reviews, tmp_path):
    if not shutil.which("strace"):
        pytest.skip("strace is not installed")
    (tmp_path / "model.py").write_text(MODEL_FILE)
    tracing = ["strace", "--follow-forks", "--seccomp-bpf", "--trace=connect,sendto,sendmsg,listen,execve"]
    command = ["attack", f"{tmp_path}/model.py:predict", reviews, "--labels", "neg,pos", "--attack", "typo"]
    options = ["--workers", 2, "--out", tmp_path / "run"]
    ended = run_isolated(*tracing, "-o", tmp_path / "calls", sys.executable, "-m", "feint", *command, *options)
    assert ended.returncode == 0, ended.stderr
    calls = (tmp_path / "calls").read_text()
    assert calls.count("execve(") > 2
    assert "AF_INET" not in calls
    assert "listen(" not in calls


@pytest.fixture
def lose_workers(cli, reviews, tmp_path, monkeypatch):
    """A check that a dead worker's rows are redone, or else that the run stops and keeps the rest."""
    monkeypatch.setattr("feint.runs.workers.RETRIES", 1)
    fuse, curse = tmp_path / "fuse", tmp_path / "curse"
    Path("model.py").write_text(MODEL_FILE + DYING.format(text=review_rows()[-1][0], fuse=str(fuse), curse=str(curse)))
    command = ["attack", "model.py:predict", reviews, "--labels", "neg,pos", "--attack", "typo", "--out"]

    def check(*spreading):
        cli(*command, "alone")
        curse.touch()
        status, _, errors = cli(*command, "spread", *spreading)
        assert (status, "a worker failed" in errors) == (2, True)
        assert 0 < len(read_lines(Path("spread/results.jsonl"))) < len(review_rows())
        curse.rename(fuse)
        assert cli(*command, "spread", *spreading)[0] == 0
        assert not fuse.exists()
        assert sorted_records(feint.Report("spread")) == sorted_records(feint.Report("alone"))

    return check


def test_a_run_outlives_a_local_worker(lose_workers):
    lose_workers("--workers", 2)


def test_a_run_outlives_a_worker_of_a_cluster(request, monkeypatch):
    if not os.environ.get("FEINT_TEST_ISOLATED"):
        monkeypatch.setenv("FEINT_TEST_ISOLATED", "1")
        ended = run_isolated(sys.executable, "-m", "pytest", f"{ROOT}/{request.node.nodeid}")
        assert "1 passed" in ended.stdout, ended.stdout + ended.stderr
        return
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # This keeps Ray's addresses on loopback.
    from ray.cluster_utils import Cluster

    # The head has no cores, so all the work has to cross to the second node.
    memory = {"object_store_memory": 100 * 2**20}
    nodes = Cluster(True, head_node_args={"num_cpus": 0, "include_dashboard": False, **memory})
    request.addfinalizer(nodes.shutdown)
    nodes.add_node(num_cpus=1, **memory)
    request.getfixturevalue("lose_workers")("--ray-address", nodes.address)
