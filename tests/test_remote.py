"""Endpoints, against a server on loopback: whole runs, limits, retries and outages."""

import threading
import time
from email.utils import formatdate

import pytest
from conftest import count_model, review_rows, sorted_records
from remote_mocks import KEY, ROWS, chat, scores, serving, user_text

import feint
from feint.errors import InputRefused, ModelUnavailable

ERROR_PAGE = b"<html><body>Back in a minute</body></html>"


@pytest.fixture
def server(tmp_path, monkeypatch):
    with serving(tmp_path, monkeypatch) as running:
        yield running


def test_an_endpoint_gives_the_records_of_the_function_behind_it(server, capsys):
    report = feint.attack(server.described(batch_size=5, concurrency=2), ROWS, labels="neg,pos", attack="synonym")
    assert sorted_records(report) == sorted_records(feint.attack(count_model, ROWS, labels="neg,pos", attack="synonym"))
    assert max(len(body["inputs"]) for body in server.bodies) == 5
    assert server.busiest <= 2
    estimate = int(capsys.readouterr().err.split("about ")[1].split()[0])
    assert estimate >= report.mean_queries * len(ROWS) - len(ROWS)


@pytest.mark.parametrize(
    ("status", "headers", "wait"),
    [
        (429, {"Retry-After": "7"}, 7),
        (429, {"Retry-After": "0.25"}, 0.25),
        (429, {"retry-after-ms": "1500"}, 1.5),
        (429, {"retry-after-ms": "20.5", "Retry-After": "1"}, 0.0205),
        (503, {"retry-after-ms": "soon", "Retry-After": "2.5"}, 2.5),
        (529, {"Retry-After": "3"}, 3),
        (529, {}, 0.5),
        (524, {}, 0.5),
        *((429, {"Retry-After": text}, 0.5) for text in ("soon", "-1", "nan", "inf", "", formatdate(0, usegmt=True))),
        (429, {"Retry-After": "Mon, 01 Jan 99999999999 00:00:00 GMT"}, 0.5),
    ],
)
def test_a_busy_server_is_asked_again_when_it_says(server, status, headers, wait):
    replies = iter([(status, {}, *headers.items())])
    server.respond = lambda body: next(replies, scores(body))
    assert server.function()(["good"]) == count_model(["good"])
    assert server.waits == pytest.approx([wait], abs=0.4 * wait + 0.02)


def test_a_date_in_retry_after_is_waited_for(server, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 1_000_000_000)
    replies = iter([(503, {}, ("Retry-After", formatdate(1_000_000_042, usegmt=True)))])
    server.respond = lambda body: next(replies, scores(body))
    assert server.function()(["good"]) == count_model(["good"])
    assert server.waits == pytest.approx([42], abs=1)


def test_retries_back_off_and_then_the_run_stops(server):
    server.respond = lambda body: (529, {"type": "error", "error": {"type": "overloaded_error"}})
    with pytest.raises(ModelUnavailable, match=r"HTTP 529.*overloaded"):
        server.function(retries=3)(["good"])
    assert server.waits == [0.5, 1, 2]


@pytest.mark.parametrize("wrap", [lambda error: error, lambda error: [error]])
def test_google_s_retry_delay_is_waited_for(server, wrap):
    details = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "41.5s"}]
    replies = iter([(429, wrap({"error": {"code": 429, "details": details}}))])
    server.respond = lambda body: next(replies, scores(body))
    assert server.function()(["good"]) == count_model(["good"])
    assert server.waits == pytest.approx([41.5], abs=1)


def test_short_waits_that_the_server_names_use_up_no_retries(server):
    server.respond = lambda body: (429, {}, ("retry-after-ms", "20")) if len(server.bodies) < 30 else scores(body)
    texts = [f"good {number}" for number in range(8)]
    assert server.function(batch_size=1)(texts) == count_model(texts)


def test_a_limit_that_never_ends_stops_the_run_within_the_budget(server):
    server.respond = lambda body: (429, {}, ("retry-after-ms", "1"))
    with pytest.raises(ModelUnavailable, match="max_wait"):
        server.function(max_wait=60)(["good"])
    assert len(server.bodies) < 60
    assert 40 < sum(server.waits) < 80


def test_all_threads_pause_together(server, monkeypatch):
    sleepers, sent_before_the_pause = threading.Semaphore(0), []
    one_sleeps, is_over = threading.Event(), threading.Event()

    def sleep(seconds):
        one_sleeps.set()
        sleepers.release()
        is_over.wait(60)

    def respond(body):
        if body["inputs"] == ["0"] and not is_over.is_set():
            return 429, {}, ("Retry-After", "5")
        one_sleeps.wait(60)
        return scores(body)

    def end_the_pause():
        if all(sleepers.acquire(timeout=10) for _ in range(4)):
            sent_before_the_pause.append(len(server.bodies))
        is_over.set()

    monkeypatch.setattr(time, "sleep", sleep)
    server.respond = respond
    threading.Thread(target=end_the_pause).start()
    texts = [str(number) for number in range(20)]
    assert server.function(batch_size=1, concurrency=4)(texts) == count_model(texts)
    assert sent_before_the_pause[0] <= 4


def test_a_wait_of_hours_stops_the_run(server):
    server.respond = lambda body: (429, {}, ("Retry-After", "86400"))
    with pytest.raises(ModelUnavailable, match="again in 86400 seconds"):
        server.function()(["good"])
    assert server.waits == []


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
    assert {headers["Authorization"] for headers in server.headers} == {f"Bearer {KEY}"}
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


OUTAGES = {
    "page": (200, ERROR_PAGE),
    "nothing": (200, b""),
    "half a reply": (200, b'{"scores": [[0.1, '),
    "error object": (200, {"error": {"message": "upstream is down"}}),
    "list of errors": (200, {"errors": ["upstream is down"]}),
    "error in a list": (200, [{"error": "loading"}]),
    "status": (200, {"status": "maintenance"}),
    "status in a list": (200, [{"status": "maintenance"}]),
    "null": (200, None),
    "null in a list": (200, [None]),
    "no choices": (200, {"choices": []}),
    "empty message": (200, {"choices": [{"message": {}}]}),
    "broken off": (200, {"choices": [{"message": {"content": "po"}, "finish_reason": "error"}]}),
    "crash": (500, "down"),
    "spending limit": (400, {"error": {"message": "You have reached your usage limit"}}),
    "revoked key": (403, {"error": "forbidden"}),
}


def review_chat(body):
    negative, positive = count_model([user_text(body)])[0]
    return chat("pos" if positive > negative else "neg")


@pytest.mark.parametrize("outage", OUTAGES)
@pytest.mark.parametrize("is_chat", [False, True])
def test_an_outage_stops_the_run_which_then_resumes_without_errors(server, tmp_path, outage, is_chat):
    working = review_chat if is_chat else scores
    model = server.described(retries=1, batch_size=1, **({"prompt": "{text}"} if is_chat else {}))
    job = {"data": ROWS[:4], "labels": "neg,pos", "attack": "synonym", "out": tmp_path / "run"}
    server.respond = lambda body: working(body) if len(server.bodies) < 14 else OUTAGES[outage]
    with pytest.raises(ModelUnavailable, match="try again later"):
        feint.attack(model, **job)
    server.respond = working
    report = feint.attack(model, **job)
    assert (report.examples, report.errors) == (4, 0)


@pytest.mark.parametrize("outage", [name for name, (status, _) in OUTAGES.items() if status != 400])
def test_an_outage_from_the_first_request_stops_the_run(server, outage):
    server.respond = lambda body: OUTAGES[outage]
    with pytest.raises(ModelUnavailable, match="harmless input"):
        server.function()(["good", "bad"])


@pytest.mark.parametrize("failures", range(1, 9))
def test_an_outage_of_any_length_blames_no_input(server, failures):
    function = server.function(retries=1)
    function(["dull"])
    replies = iter([(200, ERROR_PAGE)] * failures)
    server.respond = lambda body: next(replies, scores(body))
    if failures < 4:
        assert function(["good"]) == count_model(["good"])
    else:
        with pytest.raises(ModelUnavailable, match="Back in a minute"):
            function(["good"])


def test_an_outage_is_not_tried_with_every_waiting_input(server):
    server.respond = lambda body: (200, ERROR_PAGE)
    with pytest.raises(ModelUnavailable):
        server.function(batch_size=1, retries=0)([f"text {number}" for number in range(1000)])
    assert len(server.bodies) < 100


@pytest.mark.parametrize(
    ("failure", "expected"),
    [
        *(((status, "no"), InputRefused) for status in (400, 403, 406, 413, 422, 451)),
        ((200, {"error": {"code": "content_filter"}}), InputRefused),
        ((500, "crash"), feint.FeintError),
        ((200, ERROR_PAGE), feint.FeintError),
    ],
)
@pytest.mark.parametrize("is_chat", [False, True])
def test_a_failure_on_one_input_stands_in_its_slot_alone(server, failure, expected, is_chat):
    working = review_chat if is_chat else scores
    server.respond = lambda body: failure if "cursed" in str(body) else working(body)
    function = server.function(labels=("neg", "pos"), **({"prompt": "{text}"} if is_chat else {}))
    cursed, *others = function(["cursed", "good", "bad"])
    assert type(cursed) is expected
    assert others == (["pos", "neg"] if is_chat else count_model(["good", "bad"]))


@pytest.mark.parametrize("texts", [["cursed"], ["cursed", "good"]])
def test_an_error_entry_in_a_batch_is_a_refusal_of_that_input(server, texts):
    def respond(body):
        return 200, {"results": [{"error": "blocked"} if text == "cursed" else "pos" for text in body["inputs"]]}

    server.respond = respond
    cursed, *others = server.function()(texts)
    assert type(cursed) is InputRefused
    assert others == ["pos"] * (len(texts) - 1)


def test_a_class_named_error_is_no_error(server):
    server.respond = lambda body: (200, [{"error": 0.9, "info": 0.1}])
    assert server.function()(["disk full"]) == [{"error": 0.9, "info": 0.1}]


def test_a_json_endpoint_that_refuses_everything_stops_the_run(server):
    server.respond = lambda body: (422, {"detail": [{"loc": ["body", "texts"], "msg": "Field required"}]})
    with pytest.raises(ModelUnavailable, match=r"Field required.*request_key"):
        server.function()([f"text {number}" for number in range(30)])


def test_a_json_endpoint_may_refuse_the_sample_texts(server):
    server.respond = lambda body: scores(body) if set(body["inputs"]) <= dict(ROWS).keys() else (422, "not a review")
    assert feint.evaluate(server.described(), ROWS, labels="neg,pos")["accuracy"] == 1


def test_control_requests_count_towards_the_cap(server):
    server.respond = lambda body: (400, "no") if "cursed" in user_text(body) else chat("ham")
    with pytest.raises(ModelUnavailable, match="max_total_queries"):
        server.function(prompt="{text}", max_total_queries=4)(["cursed 1", "cursed 2", "cursed 3"])
    assert len(server.bodies) <= 4


def test_a_text_that_cannot_be_encoded_fails_alone(server):
    broken, good = server.function()(["\ud83d", "good"])
    assert "surrogate" in str(broken)
    assert good == count_model(["good"])[0]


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


def text_embeddings_inference(body):
    """`/predict` as that server reads it: a flat list is one text or one pair, and a list of lists is a batch."""

    def predictions(texts):
        negative, positive = count_model([" ".join(texts)])[0]
        labels = ["pos", "neg"] if positive > negative else ["neg", "pos"]
        return [{"score": score, "label": label} for score, label in zip((0.9, 0.1), labels, strict=True)]

    inputs = body["inputs"]
    if isinstance(inputs[0], list):
        return 200, [predictions(texts) for texts in inputs]
    return (200, predictions(inputs)) if len(inputs) <= 2 else (422, b"invalid length 3")


def test_nested_batches_suit_text_embeddings_inference(server):
    server.respond = text_embeddings_inference
    model = server.described("[body]\ntruncate = true", batch_shape="nested")
    assert [row["label"] for row in feint.predict(model, ["bad", "good"], labels="neg,pos")] == ["neg", "pos"]
    server.function(batch_shape="nested", fields=("premise", "hypothesis"))([("a", "b"), ("c", "d")])
    assert server.bodies[-1] == {"inputs": [["a", "b"], ["c", "d"]]}
    assert server.bodies[0]["truncate"] is True


def test_flat_batches_are_not_misread_as_a_pair(server):
    server.respond = text_embeddings_inference
    with pytest.raises(ModelUnavailable, match="batch_shape"):
        feint.predict(server.described(), ["bad", "good"], labels="neg,pos")


def test_keys_reach_into_a_json_endpoints_reply(server):
    server.respond = lambda body: (200, {"data": {"rows": [{"id": 7, "verdict": {"name": "spam"}}]}, "warnings": []})
    assert server.function(response_key="data.rows", reply_key="verdict.name")(["win"]) == ["spam"]
    with pytest.raises(ModelUnavailable, match="reply_key"):
        server.function(response_key="data.rows")(["win"])
    assert server.waits == []


AWKWARD = 'say "hi", {text} {labels}\\ \n é'


@pytest.mark.parametrize(
    ("template", "body"),
    [
        ('{"text": {text}}', {"text": AWKWARD}),
        ('{"text": "{text}"}', {"text": AWKWARD}),
        ('{"a": {"b": ["Sort: {text}"]}, "c": {labels}}', {"a": {"b": [f"Sort: {AWKWARD}"]}, "c": ["ham", "spam"]}),
        ("[{text}]", [AWKWARD]),
        ('{"data": {"rows": {texts}}}', {"data": {"rows": [AWKWARD]}}),
    ],
)
def test_a_template_s_slots_are_filled_as_json(server, template, body):
    server.respond = lambda body: (200, [{"label": "spam"}])
    assert feint.predict(server.described(request=template), [AWKWARD], labels="ham,spam")[0]["label"] == "spam"
    assert server.bodies[-1] == body


@pytest.mark.parametrize("key", ["response_key", "reply_key"])
@pytest.mark.parametrize("path", ["results.1.scores", "results[1].scores", "results[-1].scores"])
def test_one_text_a_request_with_a_path_through_a_list(server, key, path):
    server.respond = lambda body: (200, {"results": [None, {"scores": count_model([body["text"]])[0]}]})
    texts = [text for text, _ in ROWS]
    assert server.function(request='{"text": {text}}', **{key: path})(texts) == count_model(texts)
    assert len(server.bodies) == len(texts)


def test_a_template_that_does_not_fit_the_data_sends_nothing(server):
    for template, cause in (('{"a": {txt}}', r"needs \{text\}"), ("[{text}, {more}]", r"nothing for \{more\}")):
        with pytest.raises(feint.FeintError, match=cause):
            server.function(request=template)(["good"])
    assert not server.bodies


def hugging_face(body):
    """Its inference format: an answer stands bare, and a flat list of labels is wrapped in another."""
    inputs = body["inputs"]
    batch = inputs if isinstance(inputs, list) else [inputs]
    if isinstance(batch[0], dict):
        answers = [{"answer": "Ada", "score": 0.9, "start": 0, "end": 3} for _ in batch]
        return 200, answers[0] if len(batch) == 1 else answers
    _, ranked = text_embeddings_inference({"inputs": [[text] for text in batch]})
    return 200, ranked if len(batch) == 1 or "parameters" in body else [[labels[0] for labels in ranked]]


@pytest.mark.parametrize(
    ("settings", "requests"),
    [
        ({}, 1),
        ({"response_key": "0"}, 1),
        ({"request": '{"inputs": {texts}, "parameters": {"top_k": 9}}'}, 1),
        ({"request": '{"inputs": {text}}'}, 32),
    ],
)
def test_hugging_face_s_classifiers(server, settings, requests):
    server.respond = hugging_face
    model = feint.load(server.described(**settings), labels="neg,pos")
    server.bodies.clear()
    texts = [f"{word} {number}" for number in range(16) for word in ("bad", "good")]
    assert [row["label"] for row in feint.predict(model, texts)] == ["neg", "pos"] * 16
    assert len(server.bodies) == requests


@pytest.mark.parametrize("settings", [{}, {"request": '{"inputs": {"question": {question}, "context": {context}}}'}])
@pytest.mark.parametrize("count", [1, 3])
def test_hugging_face_s_readers(server, settings, count):
    server.respond = hugging_face
    rows = [{"question": f"Who, {number}?", "context": "Ada did.", "answer": "Ada"} for number in range(count)]
    assert feint.evaluate(server.described(**settings), rows)["f1"] == 100


def test_all_the_labels_of_one_text_are_not_taken_for_a_batch(server):
    server.respond = lambda body: hugging_face({"inputs": body["inputs"][0]})
    assert [labels[0]["label"] for labels in server.function()(["good", "wonderful"])] == ["pos", "pos"]
    assert (len(server.bodies), server.waits) == (3, [])


def test_raw_scores_arrive_as_each_label_s_own_logit(server):
    def respond(body):
        assert body["raw_scores"]
        return 200, [[{"label": "toxic", "score": -3.0}, {"label": "insult", "score": -6.0}] for _ in body["inputs"]]

    server.respond = respond
    model = server.described("[body]\nraw_scores = true", batch_shape="nested")
    classifier = feint.load(model, labels="toxic,insult", output="logits")
    assert classifier.logits(["hello"]).tolist() == [[-3.0, -6.0]]


def test_an_endpoint_that_flags_everything_fails_a_gate_on_a_run_made_without_one(server):
    server.respond = lambda body: (200, [[0.0, 1.0 + len(text) / 100] for text in body["inputs"]])
    run = feint.attack(server.described(), review_rows()[:20], labels="neg,pos", attack="typo", only_label="pos")
    assert "B: the model said 'pos' to every text" in feint.compare(run, run, max_drop=0.02)["gate"]["failures"]
