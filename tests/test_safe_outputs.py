"""Nothing of the user's is overwritten or spoiled, and what is printed is what it seems."""

import json
import shutil
import subprocess
from pathlib import Path

import openpyxl
import pytest
import torch
from conftest import MODEL_FILE, count_model, review_rows, run_cli, sorted_records
from safetensors import safe_open

import feint
from feint.training.classifiers import PlainTraining

ROWS = review_rows()[:30]


def everything():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "command",
    [
        "evaluate model.py:predict data.csv --predictions model.py",
        "evaluate model.py:predict data.csv --predictions helper.py",
        "evaluate model.py:predict data.csv --predictions link.json",
        "evaluate model.py:predict book.xlsx:Sheet --predictions book.xlsx",
        "evaluate net data.csv --predictions net/../net/net.json",
        "evaluate a.toml+b.toml data.csv --predictions b.toml",
        "evaluate net data.csv --selector helper.py:f --predictions helper.py",
        "predict net data.csv --out net/feint.json",
        "augment data.csv --lexicon words.json --out words.json",
        "augment data.csv --attack aside --asides remarks.csv --out remarks.csv",
        "augment data.csv --attack typo,policy:net --out net/net.json",
        "compare run run --out run",
        "compare net net --data both/summary.md --out both",
        "compare net net --data data.csv --out notes",
    ],
)
def test_an_output_that_is_an_input_is_refused_before_any_work(cli, reviews, trained, command):
    shutil.copy(reviews, "data.csv")
    shutil.copytree(trained("cnn"), "net")
    feint.attack("net", ROWS[:2], attack="typo", out="run")
    Path("run/a").mkdir()
    feint.compare("run", "run", out="both")
    Path("notes/a").mkdir(parents=True)
    for name in ("helper.py", "a.toml", "b.toml", "words.json", "remarks.csv", "notes/summary.md"):
        Path(name).write_text("mine")
    Path("model.py").write_text("open('imported', 'w')\n" + MODEL_FILE)
    Path("link.json").hardlink_to("data.csv")
    openpyxl.Workbook().save("book.xlsx")
    before = everything()
    status, _, errors = cli(*command.split())
    assert (status, "is also the input" in errors or "already holds other files" in errors) == (2, True), errors
    assert everything() == before


def test_an_earlier_output_beside_a_model_may_be_written_again(cli, reviews, trained):
    shutil.copytree(trained("cnn"), "net")
    assert [cli("evaluate", "net", reviews, "--predictions", "net/said.json")[0] for _ in range(2)] == [0, 0]


def test_retry_errors_redoes_the_error_rows_alone(tmp_path):
    state, seen = {"down": True}, []

    def flaky(texts):
        return count_model(texts) if not (state["down"] and any("tale" in text for text in texts)) else 1 / 0

    def shorten(text):
        return seen.append(text) or text.replace("great", "gr8")

    job = {"model": flaky, "data": ROWS, "labels": "neg,pos", "attack": shorten}
    errors = feint.attack(**job, out=tmp_path).errors
    state["down"] = False
    assert feint.attack(**job, out=tmp_path).errors == errors > 0
    seen.clear()
    retried = feint.attack(**job, out=tmp_path, retry_errors=True)
    assert len(seen) == errors
    assert sorted_records(retried) == sorted_records(feint.attack(**job))


@pytest.mark.parametrize("learning_rate", [1e6, 1e18])
def test_a_last_step_that_diverges_saves_no_model(tmp_path, learning_rate):
    with pytest.raises(feint.FeintError, match="training diverged"):
        feint.train("cnn", ROWS, out=tmp_path / "m", epochs=1, learning_rate=learning_rate)
    assert not (tmp_path / "m").exists()


def test_a_gradient_that_is_not_finite_leaves_the_last_good_checkpoint(tmp_path, monkeypatch):
    steps, learn = [], PlainTraining.learn

    def spoilt(self, batch, rows, update):
        steps.append(rows)
        weight = self.model.embedding.weight
        return learn(self, batch, rows, update) if len(steps) == 1 else update("classifier", (0 * weight).sum().sqrt())

    monkeypatch.setattr(PlainTraining, "learn", spoilt)
    with pytest.raises(feint.FeintError, match="gradient is not finite"):
        feint.train("cnn", ROWS, out=tmp_path / "m", epochs=2)
    with safe_open(tmp_path / "m.partial/checkpoint.safetensors", "pt") as stored:
        assert json.loads(stored.metadata()["position"])["epoch"] == 1
        assert torch.isfinite(stored.get_tensor("now/classifier.embedding.weight")).all()


def test_training_leaves_a_program_s_own_accelerator_alone(tmp_path, monkeypatch):
    from accelerate import Accelerator, PartialState
    from accelerate.state import AcceleratorState

    feint.train("cnn", ROWS, out=tmp_path / "before", epochs=1)
    assert PartialState._shared_state == {}
    try:
        accelerator = Accelerator(mixed_precision="bf16", gradient_accumulation_steps=4)
        feint.train("cnn", ROWS, out=tmp_path / "inside", epochs=1)
        assert (accelerator.mixed_precision, accelerator.gradient_accumulation_steps) == ("bf16", 4)
        assert feint.load(tmp_path / "before").fingerprint == feint.load(tmp_path / "inside").fingerprint
        monkeypatch.setenv("WORLD_SIZE", "2")
        monkeypatch.setenv("LOCAL_RANK", "0")
        with pytest.raises(feint.FeintError, match="an Accelerator of its own"):
            feint.train("cnn", ROWS, out=tmp_path / "several", epochs=1)
    finally:
        AcceleratorState._reset_state(True)


def test_escape_codes_are_shown_as_text_everywhere(cli):
    codes = "\x1b[2J\x9b\x07\u202e"
    rows = [{"id": f"{codes}{n}", "text": f"a good {word}{codes}", "label": f"p{codes}"} for n, word in enumerate("xy")]
    Path("data.json").write_text(json.dumps([*rows, {"id": "z", "text": "bad", "label": "neg"}]))
    Path("model.py").write_text(
        f"{MODEL_FILE}def f(t):\n  if any('y\\x1b' in x for x in t): raise OSError({codes!r})\n  return predict(t)"
    )
    shown = []
    for command in (["attack", "--attack", "typo", "--out", "run"], ["evaluate"], ["predict"]):
        for labels in (f"neg,p{codes}", "neg,pos"):
            shown += cli(*command, "model.py:f", "data.json", "--labels", labels)[1:]
    shown += cli("attack", "model.py:f", f"missing{codes}.csv")[1:]
    shown.append(Path("run/summary.md").read_text())
    assert not set("\x1b\x9b\x07\u202e") & set("".join(shown))
    assert "\\x1b[2J" in shown[-1] and "\\x1b[2J" in shown[-2]


def test_standard_output_is_the_json_alone_whatever_the_model_writes(tmp_path, reviews):
    noise = "import atexit, ctypes, os\natexit.register(print, 'bye')\nos.system('echo child')\n"
    talking = (
        "def f(texts):\n    os.write(1, b'raw')\n    ctypes.CDLL(None).printf(b'from C')\n    return predict(texts)\n"
    )
    (tmp_path / "model.py").write_text(noise + MODEL_FILE + talking)
    command = ["evaluate", "model.py:f", reviews, "--labels", "neg,pos", "--json"]
    out, errors = run_cli(*command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE).communicate()
    assert json.loads(out)["accuracy"] == 1
    assert all(word in errors for word in ("bye", "child", "raw", "from C"))


@pytest.mark.parametrize(
    "command",
    [
        "attack --seed 18446744073709551616",
        "attack --seed -99999999999999999999",
        "attack --limit 99999999999999999999",
        "attack --max-change nan",
        "attack --min-robust-accuracy nan",
        "attack --device meta",
        "attack --threshold inf",
        "attack --attack typo --min-recall pos=nan",
        "attack --text-column ²",
        "train --out m --learning-rate inf",
        "train --out m --max-minutes inf",
        "harden --out m --strength 1e999",
    ],
)
def test_a_value_out_of_bounds_names_its_option(cli, reviews, command):
    name, *options = command.split()
    Path("model.py").write_text(MODEL_FILE)
    status, _, errors = cli(name, "model.py:predict", reviews, "--labels", "neg,pos", *options)
    assert (status, options[-2] in errors) == (2, True), errors


@pytest.mark.parametrize("options", [{"limit": "5"}, {"limit": 2.5}, {"seed": None, "max_queries": [1]}])
def test_a_value_of_the_wrong_type_names_its_option(options):
    with pytest.raises(feint.FeintError, match=f"--{list(options)[-1].replace('_', '-')} must be a"):
        feint.attack(count_model, ROWS, **options)


def test_two_finished_runs_take_no_option_but_those_they_were_made_with(capsys):
    report = feint.attack(count_model, ROWS, labels="neg,pos", attack="typo")
    assert feint.compare(report, report, data=ROWS, attack="typo", max_drop=0.5)["gate"]["passed"]
    assert "--data is not read" in capsys.readouterr().err
    for options in ({"max_dorp": 0.1}, {"limit": 3}, {"attack": "aside"}, {"data": "other.csv"}, {"epochs": 2}):
        with pytest.raises(feint.FeintError, match="does not apply to two finished runs"):
            feint.compare(report, report, **options)


def test_predict_takes_a_text_in_python_too():
    assert [row["label"] for row in feint.predict(count_model, text=["good", "bad"], labels="neg,pos")] == [
        "pos",
        "neg",
    ]
    assert feint.predict(count_model, text="a good film", labels="neg,pos")[0]["text"] == "a good film"
    with pytest.raises(feint.FeintError, match="either a file of texts or --text"):
        feint.predict(count_model)


@pytest.mark.parametrize("name", ["aside", "natural"])
def test_the_user_s_asides_count_as_tried_in_any_language(name):
    rows, options = [("Näyttelijä ei vakuuta", "neg")], {"labels": "neg,pos", "language": "fi"}
    assert "aside" in feint.attack(count_model, rows, attack=name, **options).not_tried["fi"]
    report = feint.attack(count_model, rows, attack=name, asides=["Terveisin"], **options)
    assert report.coverage == 1 and "aside" not in report.not_tried.get("fi", ())


def test_a_row_with_a_lone_surrogate_is_an_error_in_every_command(cli):
    Path("model.py").write_text(MODEL_FILE + "def read(question, context):\n    return context\n")
    Path("texts.jsonl").write_text('{"text": "good \\ud83d", "label": 1}\n{"text": "bad", "label": 0}\n')
    rows = ({"question": "Who?", "context": context, "answer": "Al"} for context in ("Al \ud83d", "Al"))
    Path("questions.jsonl").write_text("\n".join(map(json.dumps, rows)))
    for model, data in (("model.py:predict", "texts.jsonl"), ("model.py:read", "questions.jsonl")):
        for command in ("attack", "evaluate"):
            assert json.loads(cli(command, model, data, "--json")[1])["errors"] == 1
        assert ["error" in row for row in feint.augment(data)] == [True, False]
    assert [row["label"] for row in feint.predict("model.py:predict", "texts.jsonl")] == [None, "0"]
