"""Endpoints, against a server on loopback."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from conftest import count_model, review_rows, sorted_records

import feint

KEY = "sk-test-0123456789"
ROWS = review_rows()[:12]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.lock:
            server.bodies.append(body)
            server.keys.add(self.headers["Authorization"])
            server.busy += 1
            server.busiest = max(server.busiest, server.busy)
        status, reply, *headers = server.respond(body)
        with server.lock:
            server.busy -= 1
        self.send_response(status)
        for header in headers:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(tmp_path):
    served = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    served.lock, served.bodies, served.keys, served.busy, served.busiest = threading.Lock(), [], set(), 0, 0
    served.respond = lambda body: (200, {"scores": count_model(body["inputs"])})

    def described(**settings):
        settings = {"url": f"http://127.0.0.1:{served.server_port}/", **settings}
        (tmp_path / "model.toml").write_text(
            "".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
        )
        return tmp_path / "model.toml"

    served.described = described
    served.handle_error = lambda *_: None  # a client that timed out has hung up
    threading.Thread(target=served.serve_forever, args=[0.01], daemon=True).start()
    yield served
    served.shutdown()
    served.server_close()


def chat(content):
    return 200, {"choices": [{"message": {"content": content}}]}


def test_an_endpoint_gives_the_records_of_the_function_behind_it(server, capsys):
    report = feint.attack(server.described(batch_size=5, concurrency=2), ROWS, labels="neg,pos", attack="synonym")
    assert sorted_records(report) == sorted_records(feint.attack(count_model, ROWS, labels="neg,pos", attack="synonym"))
    assert max(len(body["inputs"]) for body in server.bodies) == 5
    assert server.busiest <= 2
    estimate = int(capsys.readouterr().err.split("about ")[1].split()[0])
    assert estimate >= report.mean_queries * len(ROWS) - len(ROWS)


def test_a_busy_server_is_asked_again_when_it_says(server, monkeypatch):
    waits, replies = [], iter([(429, {}, ("Retry-After", "7"))])
    monkeypatch.setattr(time, "sleep", waits.append)
    server.respond = lambda body: next(replies, (200, count_model(body["inputs"])))
    assert feint.evaluate(server.described(), ROWS, labels="neg,pos")["accuracy"] == 1
    assert waits == [7]


def test_one_refused_text_is_an_error_and_the_key_stays_out_of_the_run(server, tmp_path, monkeypatch):
    monkeypatch.setenv("TEST_KEY", KEY)
    server.respond = lambda body: (
        (400, f"no, {KEY}") if "cursed" in body["inputs"] else (200, count_model(body["inputs"]))
    )
    rows = [("bad", "neg"), ("cursed", "neg"), ("ugly", "neg")]
    report = feint.attack(
        server.described(key_variable="TEST_KEY"), rows, labels="neg,pos", attack="synonym", out=tmp_path / "run"
    )
    assert [record["status"] for record in sorted_records(report)] == ["held", "error", "held"]
    assert server.keys == {f"Bearer {KEY}"}
    assert not any(KEY in path.read_text() for path in report.folder.iterdir())


def test_the_cap_stops_the_run_and_a_higher_one_resumes_it(server, tmp_path):
    job = {"data": review_rows()[:60], "labels": "neg,pos", "attack": "synonym", "out": tmp_path / "run"}
    with pytest.raises(feint.FeintError, match="max_total_queries"):
        feint.attack(server.described(max_total_queries=100), **job)
    assert sum(len(body["inputs"]) for body in server.bodies) <= 100
    assert 0 < feint.Report(tmp_path / "run").examples < 60
    assert feint.attack(server.described(), **job).examples == 60


@pytest.mark.parametrize(
    ("status", "delay", "cause"), [(401, 0, "HTTP 401"), (302, 0, "HTTP 302"), (200, 0.5, "Timeout")]
)
def test_a_server_that_cannot_be_used_stops_the_run_at_once(server, status, delay, cause):
    server.respond = lambda body: threading.Event().wait(delay) or (status, {}, ("Location", "/elsewhere"))
    with pytest.raises(feint.FeintError, match=cause):
        feint.attack(
            server.described(timeout=0.1 if delay else 30, retries=0), ROWS, labels="neg,pos", attack="synonym"
        )
    assert len(server.bodies) == 1


def test_a_chat_model_classifies_and_an_unclear_reply_is_an_error(server):
    def respond(body):
        text = body["messages"][0]["content"].removeprefix("One of not spam, spam: ")
        return chat({"win {labels}": "Spam.", "odd": "spam or not spam"}.get(text, "That is NOT spam"))

    server.respond = respond
    model = server.described(prompt="One of {labels}: {text}", model="small")
    said = feint.predict(model, ["win {labels}", "hello", "odd"], labels="not spam,spam")
    assert [row["label"] for row in said] == ["spam", "not spam", None]
    assert {(body["model"], body["temperature"]) for body in server.bodies} == {("small", 0)}


def test_a_denied_label_is_not_taken_for_that_label(server):
    server.respond = lambda body: chat("This isn't spam." if "odd" in body["messages"][0]["content"] else "ham")
    said = feint.predict(server.described(prompt="{text}"), ["odd", "hello"], labels="ham,spam")
    assert [row["label"] for row in said] == [None, "ham"]


def test_an_outage_is_not_recorded_as_results(server, tmp_path):
    server.respond = lambda body: (200, count_model(body["inputs"])) if len(server.bodies) < 10 else (500, "down")
    with pytest.raises(feint.FeintError, match="HTTP 500"):
        feint.attack(server.described(retries=0), ROWS, labels="neg,pos", attack="synonym", out=tmp_path / "run")
    assert feint.Report(tmp_path / "run").errors == 0


def test_a_malformed_key_is_refused_without_being_shown(server, monkeypatch):
    monkeypatch.setenv("TEST_KEY", f"{KEY}\n{KEY}")
    with pytest.raises(feint.FeintError, match="line break") as raised:
        feint.load(server.described(key_variable="TEST_KEY"))
    assert KEY not in str(raised.value)


def test_both_kinds_of_endpoint_can_be_readers(server):
    rows = [{"question": q, "context": "Ada did.", "answer": a} for q, a in (("Who?", "Ada"), ("Why?", ""))]
    server.respond = lambda body: chat("Ada" if "Who?" in body["messages"][0]["content"] else "Unanswerable.")
    assert feint.evaluate(feint.load(server.described(prompt="{context} {question}")), rows)["f1"] == 100
    server.respond = lambda body: (200, [{"answer": "Ada" * (item["question"] == "Who?")} for item in body["inputs"]])
    assert feint.evaluate(server.described(), rows)["f1"] == 100


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"key": "x"}, "unknown setting 'key'"),
        ({"timeout": "long"}, "timeout must be a number"),
        ({"url": "file:///x"}, "needs a url"),
        ({"prompt": "Classify."}, "the prompt needs"),
        ({"key_variable": "UNSET_FOR_THIS_TEST"}, "is not set"),
    ],
)
def test_a_broken_endpoint_file_is_named_before_any_request(server, settings, cause):
    with pytest.raises(feint.FeintError, match=f"model.toml: .*{cause}"):
        feint.evaluate(server.described(**settings), ROWS)
    assert not server.bodies
