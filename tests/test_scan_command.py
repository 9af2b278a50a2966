"""The scan as a command: its output, gate and folder, and the user's own evidence."""

import json
import math
import shlex
import signal
from pathlib import Path

import pytest
from conftest import read_lines, run_cli
from remote_mocks import ROWS, serving
from scanning import TEXTS, only, scan_of

import feint
from feint.runs.folder import REPLIES, Replies, RunFolder, key_of

MODEL = """
import os, signal

def predict(texts):
    if os.path.exists("fuse") and os.path.exists("seen.txt") and len(open("seen.txt").readlines()) > 300:
        os.kill(os.getpid(), signal.SIGKILL)
    with open("seen.txt", "a") as seen:
        seen.writelines(repr(text) + "\\n" for text in texts)
    return [[0, 3] if "my phone" in text and "card" in text else [3, 0] for text in texts]
"""
SKIP = ",".join(only("signature", "link"))


@pytest.fixture
def command(cli):
    Path("model.py").write_text(MODEL)
    channels = ("chat" if "card" in text else "mail" for text in TEXTS)
    Path("rows.csv").write_text("text,label,channel\n" + "".join(map("{},fine,{}\n".format, TEXTS, channels)))
    return ["scan", "model.py:predict", "rows.csv", "--labels", "fine,broken", "--skip", SKIP, "--budget", 2000]


def test_the_terminal_says_what_breaks_and_why_and_ends_with_a_command_that_runs(cli, command):
    Path("train.csv").write_text(Path("rows.csv").read_text() + "My phone ate my card,broken,chat\n")
    status, out, errors = cli(*command, "--train", "train.csv", "--by", "channel")
    assert status == 0
    assert 'The worst failure: adding "Sent from my phone." turns' in out
    assert 'Cause: "my phone"' in out
    assert "(switched off with --skip)" in out
    assert "so far, after" in errors
    status, _, errors = cli(*shlex.split(out.splitlines()[-1])[1:])
    assert status == 0, errors


def test_json_groups_the_gate_and_marks(cli, command):
    status, out, _ = cli(*command, "--out", "run", "--json", "--by", "channel", "--max-rate", 0.1)
    result = json.loads(out)
    (finding,) = result["findings"]
    assert status == 1
    assert finding.keys() >= {"kind", "rate", "worst_rate", "cause", "examples"}
    assert {name: group["rate"] for name, group in finding["by"].items()} == {"chat": 1, "mail": 0}
    assert {name: group["examples"] for name, group in result["by"].items()} == {"chat": 36, "mail": 72}
    failures = read_lines(Path("run/results.jsonl"))
    assert finding["examples"][0] in failures
    assert sum(record["details"]["typical"] for record in failures) == finding["failures"]

    Path("marks.json").write_text(json.dumps({"format": 1, "invalid": failures}))
    status, out, _ = cli(*command, "--out", "run", "--json", "--max-rate", 0.1, "--marks", "marks.json")
    assert (status, json.loads(out)["findings"], json.loads(out)["marked_invalid"]) == (0, [], len(failures))
    assert json.loads(cli(*command, "--out", "run", "--json")[1])["marked_invalid"] == len(failures)
    Path("marks.json").write_text(json.dumps({"format": 1, "invalid": []}))
    again = json.loads(cli(*command, "--out", "run", "--json", "--marks", "marks.json")[1])
    assert again["findings"][0]["rate"] == finding["rate"]


def test_a_scan_killed_mid_line_resumes_without_repeating_queries(cli, command):
    Path("fuse").touch()
    assert run_cli(*command, "--out", "run").wait() == -signal.SIGKILL
    before = Path("seen.txt").read_text().splitlines()
    with Path("run/scores.jsonl").open("a") as scores:
        scores.write('["abc", {"mar')
    Path("fuse").unlink()
    Path("seen.txt").unlink()
    assert cli(*command, "--out", "run")[0] == 0
    repeated = set(before) & set(Path("seen.txt").read_text().splitlines())
    # Four are the sample texts. A failure or two may be asked again, to see whether the model says the same.
    assert 4 <= len(repeated) <= 6
    cli(*command, "--out", "unbroken")
    assert Path("run/results.jsonl").read_text() == Path("unbroken/results.jsonl").read_text() != ""


def test_a_folder_refuses_another_job_or_model_and_is_no_attacks_run(tmp_path):
    answers = {"is_broken": str.isupper}

    def scanned(**options):
        return scan_of(lambda text: answers["is_broken"](text), only("capitals"), TEXTS[:20], out=tmp_path, **options)

    scanned()
    with pytest.raises(feint.FeintError, match="seed: was 0, now 1"):
        scanned(seed=1)
    with pytest.raises(feint.FeintError, match="holds a scan"):
        feint.compare(tmp_path, feint.attack(lambda texts: [0.5] * len(texts), TEXTS[:2], attack="emoji"))
    answers["is_broken"] = lambda text: False
    with pytest.raises(feint.FeintError, match="made with another model"):
        scanned()
    assert scanned(max_rate=0).findings == []


def test_an_endpoints_cap_bounds_the_default_budget(tmp_path, monkeypatch):
    with serving(tmp_path, monkeypatch) as server:
        report = feint.scan(server.described(max_total_queries=80), ROWS, labels="neg,pos", skip=only("filler"))
        assert report.budget == 80
        assert report.queries <= sum(len(body["inputs"]) for body in server.bodies) <= 80


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("pairs.csv", "before,after,test\nWin now,W1n now,digits\nWin big,Win big!,digits\nHello,Hello!,marks\n"),
        (
            "checklist.jsonl",
            '{"test": "digits", "texts": ["Win now", "W1n now"]}\n'
            '{"test": "digits", "texts": ["Win big", "Win big!"]}\n'
            '{"test": "marks", "texts": ["Hello", "Hello!", "Hello?"]}\n',
        ),
        ("test.json", '[{"name": "digits", "data": [["Win now", "W1n now"], ["Win big", "Win big!"]]}]'),
    ],
)
def test_the_users_pairs_are_a_kind_with_a_finding_for_each_test(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    (finding,) = scan_of(lambda text: "W1n" in text, only(), pairs=tmp_path / name).findings
    assert (finding["kind"], finding["variant"], finding["rate"], finding["rows"]) == ("pairs", "digits", 0.5, 2)
    assert finding["examples"][0]["attacked"] == "W1n now"


def test_a_pair_that_fails_goes_with_the_other_kinds():
    report = scan_of(lambda text: "W1n" in text, only("typo"), pairs=[("Win now", "W1n now")])
    assert [finding["kind"] for finding in report.findings] == ["pairs"]


def test_a_scan_that_measured_too_little_does_not_call_the_model_sound():
    report = scan_of(lambda text: False, None, budget=12)
    assert "warnings" in report.next_reason
    assert "not reached within the budget" in (report.folder / "summary.md").read_text()


def test_a_pair_that_the_model_has_wrong_to_begin_with_is_no_failure():
    pairs = [{"before": "a", "after": "A", "label": "broken"}, {"before": "b", "after": "B", "label": "fine"}]
    assert [record["original"] for record in scan_of(str.isupper, only(), pairs=pairs).results()] == ["b"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"skip": "emojis"}, "--skip emojis: choose from .*emoji"),
        ({"skip": only()}, "leaves no kind"),
        ({"budget": 3}, "--budget 3: is too small"),
        ({"max_rate": 5}, "--max-rate is a share"),
        ({"by": "language"}, "no column 'language'; choose --by from text"),
        ({"pairs": [("a", "b"), ("c", "")]}, "item 2: expected a text and at least one rewrite"),
        ({"pairs": [{"left": "a"}]}, "needs the columns before and after"),
        ({"pairs": [{"before": "a", "after": "b", "label": "odd"}]}, "item 1: label 'odd' is none of"),
        ({"train": TEXTS}, "--train needs labels"),
        ({"tries": 3}, "--tries does not apply to a scan"),
    ],
)
def test_bad_options_are_refused_by_name(options, message):
    with pytest.raises(feint.FeintError, match=message):
        scan_of(str.isupper, **{"skip": None, **options})


def test_by_splits_the_figures_of_attack_and_evaluate(cli, command):
    def signed(text):
        return f"{text} From my phone."

    report = feint.attack("model.py:predict", "rows.csv", labels="fine,broken", attack=signed, by="channel", out="run")
    assert {name: group["robust_accuracy"] for name, group in report.by.items()} == {"chat": 0, "mail": 1}
    assert feint.Report("run").by == report.by
    with pytest.raises(feint.FeintError, match="was not split by 'label'"):
        feint.compare("run", "run", by="label")
    Path("rows.csv").write_text("text,label,channel\na,fine,chat\nb,broken,chat\nc,fine,\n")
    _, out, _ = cli("evaluate", *command[1:5], "--by", "channel")
    assert "chat" in out
    figures = feint.evaluate("model.py:predict", "rows.csv", labels="fine,broken", by="channel")["by"]
    assert {name: group["accuracy"] for name, group in figures.items()} == {"(blank)": 1, "chat": 0.5}


def test_kinds_tries_just_those_and_the_users_own(cli, command):
    Path("mine.py").write_text("def sign(text):\n    return text + ' From my phone.'\n")
    result = json.loads(cli(*command[:5], "--kinds", "typo,mine.py:sign", "--budget", 1500, "--json")[1])
    assert [kind["kind"] for kind in result["kinds"]] == ["typo", "sign"]
    assert [(finding["kind"], finding["cause"]) for finding in result["findings"]] == [("sign", "my phone")]


def test_the_users_kind_may_not_take_the_name_of_another():
    def pairs(text):
        return text.upper()

    with pytest.raises(feint.FeintError, match="two kinds are named pairs"):
        scan_of(str.isupper, None, kinds=pairs, pairs=[("a", "b")])


@pytest.mark.parametrize("key", ["findings", "kinds", "model"])
def test_a_damaged_summary_is_named(tmp_path, key):
    summary = scan_of(str.isupper, only("capitals"), budget=50, out=tmp_path).summary
    (tmp_path / "summary.json").write_text(json.dumps({name: summary[name] for name in summary.keys() - {key}}))
    with pytest.raises(feint.FeintError, match=f"summary.json: damaged.*{key}"):
        feint.report(tmp_path)


@pytest.mark.parametrize(
    ("damage", "named"),
    [
        (lambda summary: summary["findings"][0].update(rate="high"), r"findings\[0\]\.rate"),
        (lambda summary: summary["findings"][0]["examples"][0].pop("edits"), "edits"),
        (lambda summary: summary["observed"].pop("kinds"), "kinds"),
        (lambda summary: summary.update(faults=""), "faults"),
        (lambda summary: summary.update(gate="passed"), "gate"),
        (lambda summary: summary.update(seconds=None), "seconds"),
    ],
)
def test_a_summary_with_a_wrong_type_is_named_and_its_scan_makes_it_anew(tmp_path, damage, named):
    summary = scan_of(str.isupper, only("capitals"), budget=200, out=tmp_path).summary
    damage(summary)
    (tmp_path / "summary.json").write_text(json.dumps(summary))
    for command in (lambda: feint.report(tmp_path), lambda: feint.compare(tmp_path, tmp_path)):
        with pytest.raises(feint.FeintError, match=f"summary.json: damaged.*{named}"):
            command()
    assert scan_of(str.isupper, only("capitals"), budget=200, out=tmp_path).findings


def test_damage_to_what_marks_are_counted_from_is_named_by_its_own_file(tmp_path):
    scan_of(str.isupper, only("capitals"), budget=200, out=tmp_path / "scan")
    (tmp_path / "scan/uncounted.json").write_text("[]")
    (tmp_path / "marks.json").write_text('{"format": 1, "invalid": []}')
    with pytest.raises(feint.FeintError, match=r"uncounted\.json: damaged"):
        feint.report(tmp_path / "scan", marks=tmp_path / "marks.json")


def test_a_limit_on_rates_does_not_pass_where_no_rate_was_measured():
    gate = scan_of(lambda text: "card" in text, None, kinds="phrase", max_rate=0.5).gate
    assert gate["failures"] == ["no kind that --max-rate judges was tried; check --kinds and --skip"]


def test_workers_find_what_one_process_finds(cli, command):
    cli(*command, "--out", "alone")
    assert cli(*command, "--out", "spread", "--workers", 2)[0] == 0
    assert Path("spread/results.jsonl").read_text() == Path("alone/results.jsonl").read_text() != ""


def test_stored_replies_come_back_as_they_were_and_a_damaged_line_loses_only_its_own(tmp_path):
    run = RunFolder(tmp_path)
    first = {key_of("a", "\ud83d"): {"margin": -math.inf, "answer": "\ud83d"}, key_of("a\ud83d"): {"margin": 0.1}}
    last = {key_of("b"): {"output": [1e-300, 2.0]}}
    with run.appending(REPLIES) as append:
        replies = Replies(run, append)
        replies.add(first)
        append(b'{"abc": {"mar\n{"abc": 1}\n[]\n')
        replies.add(last)
    assert run.replies() == replies.known == first | last
    assert len(replies.known) == 3
