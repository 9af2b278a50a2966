"""A scan counts what real rows hold and which answers hang on it, and a gate passes only on evidence of that."""

import csv
import gzip
import json
import random
import tracemalloc

import pytest
from scanning import TEXTS

import feint
from feint.data import splits
from feint.options.catalogue import DataOptions
from feint.runs.scan.traffic import read_traffic

FOOTER = "Submitted through the web portal, case {}"
WORDS = "river garden window table letter winter market bridge engine doctor forest silver island castle ticket".split()
PLAIN = [f"Please check the {first} and the {second} today" for first in WORDS for second in WORDS if first != second]


def untidy(texts=PLAIN[:200]):
    """A tenth is misspelt, a fifth has a footer, and a twentieth is shouted."""
    rows = [
        text.replace("Please check", "Please definately check") if n % 10 == 0 else text for n, text in enumerate(texts)
    ]
    rows = [text.upper() if n % 20 == 2 else text for n, text in enumerate(rows)]
    return [f"{text}\n{FOOTER.format(n)}" if n % 5 == 1 else text for n, text in enumerate(rows)]


def reading(*cues):
    return lambda texts: [
        [0.0, 3.0] if "river" in t.lower() or any(c in t for c in cues) else [3.0, 0.0] for t in texts
    ]


def scan(model, rows=None, **options):
    return feint.scan(model, untidy() if rows is None else rows, **{"labels": "a,b", "budget": 1500, **options})


def by_kind(report):
    return {kind["kind"]: kind for kind in report.observed["kinds"]}


def true_share(model, rows):
    tidied = [message.text for message in read_traffic(rows).messages]
    return sum(old != new for old, new in zip(model(rows), model(tidied), strict=True)) / len(rows)


def test_each_kind_is_counted_and_only_those_that_the_model_reads_change_answers(tmp_path):
    model = reading("definately", "portal")
    report = scan(model, out=tmp_path, max_affected=0.1)
    kinds = by_kind(report)
    assert {name: kind["seen"] for name, kind in kinds.items()} == {
        "template": 0.2,
        "misspelling": 0.1,
        "capitals": 0.05,
    }
    assert kinds["capitals"]["changed"] == 0 < kinds["misspelling"]["changed"] < kinds["template"]["changed"]
    assert report.observed["affected"] == pytest.approx(true_share(model, untidy()))
    assert kinds["template"]["lines"][0]["text"].startswith("Submitted through")
    assert not report.gate["passed"]
    assert "most of them from template lines" in (tmp_path / "report.html").read_text()
    # The footer also turns the rows that lack it, which is the likeliest harm.
    assert (report.findings[0]["kind"], report.findings[0]["seen"]) == ("template", 0.2)
    with (tmp_path / "to-label.csv").open(newline="") as file:
        exported = list(csv.DictReader(file))
    assert len(exported) == round(200 * report.observed["affected"])
    assert all(row["text"] in untidy() and not row["label"] for row in exported)


def test_labels_that_the_user_has_added_to_the_export_are_kept(tmp_path):
    scan(reading("portal"), out=tmp_path, kinds="template")
    labelled = (tmp_path / "to-label.csv").read_text().replace(",,", ",a,")
    (tmp_path / "to-label.csv").write_text(labelled)
    scan(reading("portal"), out=tmp_path, kinds="template", max_affected=1)
    assert (tmp_path / "to-label.csv").read_text() == labelled


def test_traffic_is_observed_beside_the_data_whatever_its_labels():
    labels = ["out of scope" if n % 20 == 0 else "b" if "river" in text else "a" for n, text in enumerate(PLAIN[:200])]
    traffic = [{"message": text, "label": label} for text, label in zip(untidy(), labels, strict=True)]
    data = [{"body": text, "label": "b" if "river" in text else "a"} for text in PLAIN[:60]]
    report = scan(reading("definately"), data, traffic=traffic, text_column="body", kinds="misspelling")
    kind = by_kind(report)["misspelling"]
    assert (report.observed["rows"], report.examples, kind["broken"]) == (200, 60, 0)
    assert 0 < kind["mended"] < kind["changed_rows"]


def test_a_missing_message_in_a_column_of_logs_stops_nothing():
    report = scan(reading("portal"), PLAIN[:20], traffic=[*untidy(), None, float("nan")], budget=600)
    assert report.observed == scan(reading("portal"), PLAIN[:20], traffic=[*untidy(), "", ""], budget=600).observed


def test_logs_whose_messages_cannot_be_found_say_how_to_head_them():
    with pytest.raises(feint.FeintError, match="head the messages alike in both files"):
        scan(reading(), PLAIN[:20], traffic=[{"asked": text, "said": text} for text in PLAIN])


def test_a_small_budget_gives_a_fair_share_with_an_interval_that_holds_the_truth():
    model, rows = reading("portal"), sorted(untidy(), key=len)
    found = [scan(model, rows, budget=250, kinds="template,misspelling", seed=seed).observed for seed in range(12)]
    truth = true_share(model, rows)
    assert all(one["asked"] < one["untidy"] for one in found)
    assert sum(one["affected"] for one in found) / len(found) == pytest.approx(truth, abs=0.02)
    assert sum(one["affected_interval"][0] <= truth <= one["affected_interval"][1] for one in found) >= 11


@pytest.mark.parametrize("noise", [0.03, 0.5])
def test_random_answers_change_no_kind_and_pass_no_gate(noise):
    rng, steady = random.Random(0), reading()
    report = scan(
        lambda texts: [row[:: -1 if rng.random() < noise else 1] for row in steady(texts)],
        max_affected=0.01,
        budget=4000,
    )
    assert report.observed["affected"] == 0
    assert not any(kind["changed"] for kind in report.observed["kinds"])
    assert not report.gate["passed"]


def test_a_true_share_is_found_above_the_noise():
    rng, steady = random.Random(0), reading("portal")
    report = scan(lambda texts: [row[:: -1 if rng.random() < 0.04 else 1] for row in steady(texts)], budget=4000)
    assert report.observed["affected"] == pytest.approx(true_share(steady, untidy()), abs=0.04)
    assert [kind["kind"] for kind in report.observed["kinds"] if kind["changed"]] == ["template"]


@pytest.mark.parametrize(
    ("model", "options", "cause"),
    [
        (lambda texts: [[1.0, 0.0]] * len(texts), {}, "to every row"),
        (reading(), {"traffic": PLAIN[:3]}, "only 3 row"),
        (reading(), {"kinds": "emoji"}, "nothing to observe"),
        (reading(), {"budget": 60}, "--budget"),
    ],
)
def test_a_gate_needs_evidence(model, options, cause):
    assert cause in " ".join(scan(model, max_affected=0.5, **options).gate["failures"])


def test_tidy_rows_pass_and_the_page_says_that_they_are_tidy(tmp_path):
    report = scan(reading("👋"), PLAIN, max_affected=0, out=tmp_path)
    assert report.gate["passed"]
    assert (report.observed["affected"], report.observed["kinds"], report.findings[0]["seen"]) == (0, [], None)
    assert "These rows are tidy" in (tmp_path / "summary.md").read_text()


@pytest.mark.parametrize(
    "form",
    [
        "{}\nÜber das Kontaktformular gesendet",
        "{} 此消息通过在线客服表单发送。",
        "[EXTERN] {}",
        "REF-48{n:03} {}",
        "## Beschreibung\n{}",
    ],
)
def test_templates_are_found_in_any_language(form):
    texts = [f"{text}." for text in PLAIN]
    rows = [form.format(text, n=n) if n % 4 == 0 else text for n, text in enumerate(texts)]
    assert [message.text for message in read_traffic(rows).messages] == texts


@pytest.mark.parametrize("request_", ["Cancel my order", "Bestellung sofort stornieren"])
def test_a_recurring_request_is_the_message_and_counts_only_when_named(request_):
    rows = [f"{request_}\n{text}" if n % 4 == 0 else text for n, text in enumerate(PLAIN)] + [request_] * 4
    model = reading(request_)
    report = scan(model, rows, max_affected=0.01)
    assert (report.observed["affected"], report.gate["passed"]) == (0, True)
    assert request_ in [phrase["text"] for phrase in report.observed["doubtful"]]
    assert not scan(model, rows, max_affected=0.01, kinds="emoji,phrase").gate["passed"]


def test_the_logs_own_remarks_and_spellings_are_tried_on_other_rows():
    logs = [f"{text}\n\nKind regards,\nMaria Zebulon" for text in TEXTS[:5]] + ["Where is my acount?"]
    report = scan(reading("ebulon", "acount"), TEXTS, traffic=logs, kinds="sign-off,misspelling", budget=3000)
    attacked = " ".join(record["attacked"] for record in report.results())
    assert "Zebulon" in attacked
    assert "acount" in attacked


def test_a_readers_questions_are_observed():
    passage = "The mill was built by Ada. The tower was built by Bo."
    rows = [
        {"question": f"Who {'definately ' * (n < 5)}built the {word}?", "context": passage}
        for n, word in enumerate(WORDS)
    ]
    report = feint.scan(lambda question, context: "Bo" if "definately" in question else "Ada", rows, budget=400)
    assert report.observed["affected"] == pytest.approx(1 / 3)


def test_two_scans_show_what_is_new_and_fail_when_a_finding_grew(cli, tmp_path):
    model, job = reading("portal"), {"kinds": "template,emoji"}
    for name, traffic in (("old", PLAIN), ("new", untidy())):
        scan(model, PLAIN, traffic=traffic, out=tmp_path / name, **job)
    both = feint.compare(tmp_path / "old", tmp_path / "new", out=tmp_path / "both")
    assert (both["new_kinds"], both["gate"]["passed"]) == (["template"], False)
    assert both["new_lines"][0]["text"].startswith("Submitted through")
    assert "New template lines" in (tmp_path / "both/report.html").read_text()
    assert feint.compare(tmp_path / "old", tmp_path / "new", max_drop=0.5)["gate"]["passed"]
    assert feint.compare(tmp_path / "new", tmp_path / "new")["gate"]["passed"]
    status, out, _ = cli("compare", tmp_path / "old", tmp_path / "new")
    assert (status, "surely got worse" in out) == (1, True)


def test_two_models_under_a_scans_findings_fail_when_one_finding_grew(tmp_path):
    rows = [(text, "b" if "river" in text else "a") for text in PLAIN[:60]]
    found = scan(reading("http", "@"), rows, kinds="link,handle", out=tmp_path)
    assert len({finding["kind"] for finding in found.findings}) == 2
    job = {"data": rows, "attack": tmp_path, "labels": "a,b"}
    assert "link grew" in feint.compare(reading("@"), reading("http"), **job)["gate"]["failures"][0]
    assert feint.compare(reading("http", "@"), reading("@"), **job)["gate"]["passed"]


def test_a_scans_template_finding_is_tried_again_from_its_folder(tmp_path):
    scan(reading("portal", "👋"), kinds="template,emoji", out=tmp_path)
    again = scan(reading("portal", "👋"), kinds=tmp_path)
    assert sorted(kind["kind"] for kind in again.kinds) == ["emoji", "template"]


def test_a_dry_run_asks_and_writes_nothing(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("socket.socket.connect", lambda *_: pytest.fail("the endpoint was asked"))
    (tmp_path / "chat.toml").write_text(
        'url = "http://127.0.0.1:1/v1"\nmodel = "m"\nprompt = "Which of {labels}? {text}"'
    )
    rows, job = [(text, "ab"[n % 2]) for n, text in enumerate(PLAIN[:20])], {"dry_run": True, "out": "run"}
    scanned = feint.scan("chat.toml", rows, budget=500, **job)
    attacked = feint.attack("chat.toml", rows, attack="typo", only_label="a", **job)
    both = feint.compare("chat.toml", "chat.toml", data=rows, attack="typo", only_label="a", **job)
    assert scanned.queries == 500 < scanned.input_tokens
    assert both["model"] == "chat.toml"
    assert both["queries"] == 2 * attacked.queries < both["input_tokens"]
    assert [path.name for path in tmp_path.iterdir()] == ["chat.toml"]
    (tmp_path / "rows.txt").write_text("\n".join(PLAIN))
    assert "tokens in" in cli("scan", "chat.toml", "rows.txt", "--labels", "a,b", "--dry-run")[1]


def written(path, texts):
    """A file of these texts, in the format that its name says."""
    with (gzip.open if path.suffix == ".gz" else open)(
        path, "wt", encoding="utf-16" if "16" in path.name else "utf-8", newline=""
    ) as file:
        if ".jsonl" in path.name:
            file.writelines(json.dumps({"text": text}) + "\n" for text in texts)
        elif ".txt" in path.name:
            file.writelines(f"{text}\n" for text in texts)
        else:
            csv.writer(file, delimiter="\t" if ".tsv" in path.name else ",").writerows(
                [["text", "day"], *([text, 1] for text in texts)]
            )
    return path


@pytest.mark.parametrize("name", ["logs.csv", "logs.tsv", "logs16.csv", "logs.csv.gz", "logs.jsonl.gz", "logs.txt"])
def test_a_long_file_is_sampled_evenly_with_its_own_row_numbers(tmp_path, monkeypatch, name):
    monkeypatch.setattr(splits, "SAMPLED_ROWS", 300)
    gap = " " if ".txt" in name else "\n"
    texts = [f'the café, "no. {n}"{gap}is shut' if n % 3 else f"the row {n}" for n in range(3000)]
    table = splits.read_sample(written(tmp_path / name, texts), DataOptions())
    assert table.rows_in_file == 3000
    assert table.cells("text") == [texts[int(number) - 1] for number in table.ids]
    assert sum(map(int, table.ids)) / len(table.ids) == pytest.approx(1500, abs=150)
    assert table.ids != splits.read_sample(tmp_path / name, DataOptions(seed=1)).ids


def test_sampling_takes_no_more_memory_for_a_longer_file_and_names_true_lines(tmp_path, monkeypatch):
    monkeypatch.setattr(splits, "SAMPLED_ROWS", 100)
    peaks = []
    for count in (10_000, 40_000):
        path = written(tmp_path / "logs.jsonl", [f"the row {n}" for n in range(count)])
        tracemalloc.start()
        splits.read_sample(path, DataOptions())
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]
    assert scan(reading(), path, budget=100).observed["rows_in_data"] == 40_000
    path.write_text('{"text": "a row"}\n' * 2000 + '{"text": \n' * 2000)
    with pytest.raises(feint.FeintError, match=r"line 2\d\d\d, .*broken JSON"):
        splits.read_sample(path, DataOptions())
