import inspect
import json
from pathlib import Path

import pytest
from conftest import count_model, read_lines, review_rows

import feint
from feint.cli import COMMANDS, build_command

RECORD = {"id", "status", "gold", "before", "after", "attack", "field", "original", "inputs", "attacked", "edits"}


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_has_the_options_of_its_function_and_each_is_documented(name, cli):
    flags = {parameter.name for parameter in build_command(name).params}
    function = getattr(feint, COMMANDS[name].function)
    parameters = set(inspect.signature(function).parameters)
    assert flags >= parameters - {"others", "options"}
    assert flags - {"json"} <= parameters | set(inspect.signature(feint.attack).parameters)
    assert all(f"\n    {parameter}: " in function.__doc__ for parameter in parameters)
    assert "Returns:" in function.__doc__
    assert cli(name, "--help")[0] == 0


def test_json_output_is_one_object_even_if_the_model_prints(cli, reviews):
    Path("model.py").write_text("print('hi')\ndef f(texts):\n    print('hi')\n    return [0.9] * len(texts)\n")
    status, out, _ = cli("attack", "model.py:f", reviews, "--labels", "neg,pos", "--limit", 5, "--json")
    summary = json.loads(out)
    assert (status, summary["examples"]) == (0, 5)
    assert summary.keys() >= {"clean_accuracy", "robust_accuracy", "success_rate", "mean_queries", "seconds"}
    assert read_lines(Path(summary["out"]) / "results.jsonl")[0].keys() >= RECORD | {"queries", "stopped"}


def test_the_loop_from_attack_to_comparison(cli, reviews, trained, hardened):
    plain = trained("cnn")
    assert "robust accuracy" in cli("attack", plain, reviews, "--limit", 20, "--out", "before")[1]
    cli("attack", hardened, reviews, "--limit", 20, "--out", "after")
    of_runs = json.loads(cli("compare", "before", "after", "--json")[1])
    status, out, _ = cli("compare", plain, hardened, "--data", reviews, "--limit", 20, "--out", "both")
    assert status == 0
    assert "robust B" in out
    assert json.loads(Path("both/comparison.json").read_text())["robust"] == of_runs["robust"]
    assert "McNemar" in Path("both/report.html").read_text()
    cli("attack", hardened, reviews, "--limit", 10, "--out", "fewer")
    assert "not the same attack on the same examples" in cli("compare", "before", "fewer")[2]


def test_evaluate_and_predict_agree(cli, reviews, trained):
    assert "100.0%" in cli("evaluate", trained("cnn"), reviews, "--predictions", "said.json")[1]
    cli("predict", trained("cnn"), reviews, "--out", "said.jsonl")
    assert {r["id"]: r["label"] for r in read_lines(Path("said.jsonl"))} == json.loads(Path("said.json").read_text())
    out = cli("predict", trained("cnn"), "--text", "the film is awful [bold] \x1b[2J")[1]
    assert out.startswith("neg\t")
    assert out.endswith("[bold] \\x1b[2J\n")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["attack", "MODEL", "missing.csv"], "missing.csv: cannot be read"),
        (["attack", "./missing", "DATA"], "./missing: no such folder"),
        (["attack", "missing.py:f", "DATA"], "missing.py: no such file"),
        (["attack", "MODEL", "DATA", "--attack", "magic"], "choose from natural"),
        (["attack", "MODEL", "DATA", "--attack", "policy:."], "holds no generator"),
        (["attack", "MODEL", "DATA", "--limit", "0"], "--limit must be above 0"),
        (["attack", "MODEL", "DATA", "--max-change", "20"], "share from 0 to 1"),
        (["attack", "MODEL", "DATA", "--device", "abacus"], "--device abacus"),
        (["attack", "MODEL", "DATA", "--vote"], "--vote does not apply to classifiers"),
        (
            ["harden", "MODEL", "DATA", "--out", "m", "--method", "lexicalat", "--actions", "antonym"],
            "choose from keep",
        ),
        (["augment", "DATA", "--out", "DATA"], "is also the input"),
        (["compare", "MODEL", "MODEL"], "--data"),
    ],
)
def test_bad_input_exits_with_2_and_says_why(cli, reviews, trained, arguments, message):
    status, out, errors = cli(*({"MODEL": trained("cnn"), "DATA": reviews}.get(a, a) for a in arguments))
    assert (status, out) == (2, "")
    assert message in errors
    assert not list(Path().iterdir())


def test_a_saved_report_opens_again_and_hostile_text_stays_text(tmp_path):
    hostile = "good </script><script>alert(1)</script> <img src=x>"
    report = feint.attack(
        count_model, [(hostile, "<b>"), *[(t, "neg") for t, _ in review_rows()[:2]]], labels="neg,<b>"
    )
    page = (report.save(tmp_path / "run") / "report.html").read_text()
    assert feint.Report(tmp_path / "run").robust_accuracy == report.robust_accuracy
    assert "alert(1)" in page
    assert not any(part in page for part in ("<script>alert", "<img", "<td><b>", "http://", "https://"))
