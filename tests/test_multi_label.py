"""Figures for each label of a multi-label model, and rows that have no label set."""

from pathlib import Path

import pytest

import feint

DATA = """text,toxic,insult
you awful fool,1,1
what an awful day,1,1
a fool indeed,0,1
a kind remark,0,0
a fool's errand,0,0
another kind word,0,0
"""


def moderator(texts):
    return [[0.9 if "awful" in text else 0.1, 0.8 if "fool" in text else 0.1] for text in texts]


def rewrite(text):
    return text.replace("awful", "awfu1").replace("remark", "fool")


@pytest.fixture
def report(cli):
    Path("data.csv").write_text(DATA)
    options = {"labels": "toxic,insult", "label_column": "toxic,insult", "threshold": 0.5}
    return feint.attack(moderator, "data.csv", attack=rewrite, **options)


def test_a_row_of_zeros_is_scored_and_fooled_by_a_false_alarm(report):
    statuses = {record["original"]: record["status"] for record in report.results()}
    assert (report.examples, report.skipped) == (6, 0)
    assert [statuses[text] for text in ("a kind remark", "a fool's errand", "another kind word")] == [
        "fooled",
        "wrong",
        "held",
    ]
    assert feint.replay(report, moderator, labels="toxic,insult").fooled == report.fooled == 2


def test_each_label_counts_by_whether_it_was_itself_on(report):
    toxic, insult = report.per_class["toxic"], report.per_class["insult"]
    assert (toxic["examples"], toxic["clean_accuracy"], toxic["robust_accuracy"]) == (2, 1, 0.5)
    assert (insult["examples"], insult["clean_accuracy"], insult["robust_accuracy"]) == (3, 2 / 3, 2 / 3)


ROWS = [
    {"text": f"you {words} number {number} here", "labels": labels}
    for number in range(20)
    for words, labels in (("idiot", ["toxic"]), ("idiot die", ["toxic", "threat"]), ("friend", []))
]
MODEL = {"labels": "toxic,threat", "output": "logits"}


def logits(toxic=lambda text: "idiot" in text, threat=lambda text: "die" in text):
    return lambda texts: [[3.0 if is_on(text) else -3.0 for is_on in (toxic, threat)] for text in texts]


def shout(text):
    return f"{text} !!"


def test_a_label_that_is_lost_beside_another_fails_the_class_gate():
    job = {"data": ROWS, "attack": shout, "threshold": 0.5, "max_class_drop": 0.1, **MODEL}
    assert feint.compare(logits(), logits(), **job)["gate"]["passed"]
    both = feint.compare(logits(), logits(threat=lambda text: False), **job)
    assert both["gate"]["failures"][0] == "clean accuracy of threat fell by 100.0 points, more than 10.0"
    assert both["warnings"] == ["B has lost 1 class(es), and has no row of them right: threat"]


@pytest.mark.parametrize(
    ("run", "gate"),
    [(feint.attack, {"attack": shout, "min_recall": "toxic=0.9"}), (feint.scan, {"kinds": shout, "max_rate": 0.1})],
)
def test_a_label_that_is_always_on_passes_no_gate_though_the_others_vary(run, gate):
    job = {"only_label": "toxic", "threshold": 0.5, **gate, **MODEL}
    assert run(logits(), ROWS, **job).gate["passed"]
    assert "said 'toxic' to every" in run(logits(toxic=lambda text: True), ROWS, **job).gate["failures"][0]


def test_a_label_too_many_that_a_scan_found_is_a_failure_in_its_replay():
    jumpy = logits(threat=lambda text: "die" in text or "!!" in text)
    scan = feint.scan(jumpy, ROWS, kinds=shout, threshold=0.5, **MODEL)
    assert feint.replay(scan, jumpy, **MODEL).fooled == scan.broken == 40
    assert feint.replay(scan, logits(), min_robust_accuracy=1, **MODEL).gate["passed"]


def test_failures_with_one_label_each_replay_on_a_multi_label_function():
    def model(texts):
        return [[-1.0 if "!!" in text and "die" not in text else 1.0, -3.0] for text in texts]

    report = feint.attack(model, ROWS, attack=shout, only_label="toxic", threshold=0.5, **MODEL)
    assert feint.replay(report, model, **MODEL).fooled == report.fooled == 20
