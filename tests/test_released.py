"""What the first release offers, frozen: its signatures, flags, JSON keys, results and unfinished work."""

import json
import shutil
from contextlib import suppress
from functools import reduce
from pathlib import Path

import pytest
import released_jobs as jobs
import typer.main
from conftest import read_lines, sorted_records
from released_jobs import FROZEN
from safetensors import safe_open

import feint
from feint.cli.app import make_app
from feint.shields.selectors import rules
from feint.training import checkpoint


def frozen(name):
    return json.loads((FROZEN / f"{name}.json").read_text())


def assert_holds(now, released, place=""):
    """Everything that was released is still there, unchanged. Keys may have been added."""
    if isinstance(released, dict):
        for key, value in released.items():
            assert key in now, f"{place}.{key} is gone"
            assert_holds(now[key], value, f"{place}.{key}")
    elif isinstance(released, list):
        assert len(now) == len(released), place
        for index, value in enumerate(released):
            assert_holds(now[index], value, f"{place}[{index}]")
    else:
        assert now == (pytest.approx(released) if isinstance(released, float) else released), place


@pytest.mark.parametrize(("name", "released"), frozen("signatures").items(), ids=list(frozen("signatures")))
def test_a_public_signature_takes_every_call_that_it_took(name, released):
    now = jobs.parameters_of(reduce(getattr, name.split("."), feint))
    # A parameter that was required may have gained a default.
    assert_holds(now, {key: [kind, default or now[key][1]] for key, (kind, default) in released.items()})
    assert list(now)[: len(positional(released))] == positional(released)
    added = [described for parameter, described in now.items() if parameter not in released]
    assert all(default is not None or kind == "VAR_KEYWORD" for kind, default in added)


def positional(parameters):
    return [name for name, (kind, _) in parameters.items() if kind == "POSITIONAL_OR_KEYWORD"]


@pytest.mark.parametrize("name", frozen("flags"))
def test_a_command_keeps_its_flags(name):
    assert_holds(jobs.flags_of(typer.main.get_command(make_app()).commands[name]), frozen("flags")[name])


def test_json_output_keeps_its_keys(cli, reviews):
    shutil.copy(reviews, "reviews.csv")
    for name, arguments in jobs.COMMANDS.items():
        _, out, errors = cli(*arguments, "--json")
        assert out, errors
        assert set(frozen("json-keys")[name]) - jobs.key_paths(json.loads(out)) == set(), name


@pytest.mark.parametrize("name", jobs.ATTACKS)
def test_an_attack_gives_the_same_manifest_records_and_figures(name, tmp_path):
    manifest, summary, *records = jobs.frozen_run(name, tmp_path)
    released_manifest, released_summary, *released_records = read_lines(FROZEN / f"runs/{name}.jsonl")
    assert records == released_records
    assert manifest["job"] == released_manifest["job"]
    assert_holds(manifest, released_manifest)
    # The release wrongly counted a German text as untried by the user's own asides.
    corrected = {"coverage": 1.0} if name == "own-asides" else {}
    assert_holds(summary, {**released_summary, "warnings": summary["warnings"], **corrected})


@pytest.mark.parametrize("name", jobs.ATTACKS)
def test_an_unfinished_run_resumes(name, tmp_path):
    manifest, _, *records = read_lines(FROZEN / f"runs/{name}.jsonl")
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    finished = "".join(json.dumps(record) + "\n" for record in records[:2])
    (tmp_path / "results.jsonl").write_text(finished)
    with jobs.stub_language_models():
        # Under a gate, a function's rows would all be attacked again.
        report = feint.attack(**{**jobs.ATTACKS[name], "min_robust_accuracy": None}, out=tmp_path)
    assert (tmp_path / "results.jsonl").read_text().startswith(finished)
    assert sorted_records(report) == records


@pytest.mark.parametrize("name", jobs.AUGMENTATIONS)
def test_augment_writes_the_same_rewrites(name):
    with jobs.stub_language_models():
        assert jobs.as_json(feint.augment(**jobs.AUGMENTATIONS[name])) == frozen("augmentations")[name]


@pytest.mark.parametrize("name", frozen("rules"))
def test_a_shield_s_rule_keeps_its_fingerprint(name):
    assert getattr(rules, name)().config() == frozen("rules")[name]


@pytest.mark.parametrize("name", [name for name in jobs.TRAININGS if name != "pipeline"])
def test_a_training_job_keeps_its_recipe_and_the_names_in_its_checkpoint(name, tmp_path, monkeypatch):
    """These two decide whether a job resumes. Some checkpoints are too large to keep as fixtures."""
    save = checkpoint.save

    def save_and_stop(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(checkpoint, "save", save_and_stop)
    command, job = jobs.TRAININGS[name]
    with suppress(KeyboardInterrupt):
        getattr(feint, command)(**job, out=tmp_path / "model")
    partial, released = tmp_path / "model.partial", frozen("trainings")[name]
    assert json.loads((partial / "recipe.json").read_text())["recipe"] == released["recipe"]
    names = {path.name: safe_open(path, "pt").keys() for path in partial.glob("*.safetensors")}
    weights = {file: sorted(key for key in keys if key.startswith("now/")) for file, keys in names.items()}
    assert weights == released["checkpoints"]


@pytest.mark.parametrize("partial", sorted((FROZEN / "unfinished").iterdir()), ids=lambda path: path.stem)
def test_an_unfinished_training_job_resumes_and_ends_as_an_unbroken_one(partial, cli, capsys):
    shutil.copytree(partial, partial.name)
    command, job = jobs.TRAININGS[partial.stem]
    resumed = getattr(feint, command)(**job, out=partial.stem)
    assert "resuming" in capsys.readouterr().err or partial.stem == "pipeline"
    assert not Path(partial.name).exists()
    unbroken = getattr(feint, command)(**job, out="unbroken")
    # The stored epoch of `retrain` learnt from the distractors of an earlier revision.
    tolerance = 0.05 if partial.stem == "retrain" else 1e-3
    for row, expected in zip(resumed["history"], unbroken["history"], strict=True):
        assert {**row, "seconds": 0} == pytest.approx({**expected, "seconds": 0}, abs=tolerance)
