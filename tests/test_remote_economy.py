"""An endpoint's connections are kept busy, and no reply is paid for twice."""

import contextvars
import threading
from collections import Counter

import pytest
from conftest import count_model, sorted_records
from remote_mocks import chat, scores, serving, user_text

import feint
from feint.attacks.scheduler import drive
from feint.errors import ModelUnavailable
from feint.models.endpoint_settings import Usage, metered
from feint.models.protocols import Query
from feint.progress import run_has_ended

JOB = {"data": [("the film is wonderful .", "pos")], "labels": "neg,pos", "attack": "typo", "search": "greedy"}


@pytest.fixture
def server(tmp_path, monkeypatch):
    with serving(tmp_path, monkeypatch) as running:
        yield running


def sent(server):
    return Counter(text for body in server.bodies for text in body["inputs"])


def test_one_slow_reply_holds_up_no_other_search():
    others_are_done = threading.Event()

    def model(texts):
        assert "slow" not in texts or others_are_done.wait(60)
        return texts

    def job(text, steps):
        for _ in range(steps):
            (reply,) = yield [text]
        return reply

    results = drive([job("slow", 1), job("quick", 5)], model, 64, 2, remote=[model])
    assert next(results) == "quick"
    others_are_done.set()
    assert list(results) == ["slow"]


@pytest.mark.parametrize("defence", [{"vote": True}, {"selector": lambda _, sentences: [1] * len(sentences)}])
def test_a_slow_reply_holds_up_no_other_question_behind_a_shield_or_a_vote(server, defence):
    other_was_attacked = threading.Event()

    def respond(body):
        if "ended" in (prompt := user_text(body)) and "Who ended the long race?" not in prompt:
            other_was_attacked.set()
        assert "Who started" not in prompt or other_was_attacked.wait(10)
        return chat("Ada")

    server.respond = respond
    rows = [
        {"question": f"Who {verb} the long race?", "context": "It was Ada.", "answers": ["Ada"]}
        for verb in ("started", "ended")
    ]
    endpoint = server.described(prompt="{question} {context}", retries=0)
    assert feint.attack(endpoint, rows, attack="typo", max_queries=12, **defence).held == 2


def interrupted(server, folder, **options):
    """The run is stopped at its last request, which is the confirmation. Returns all that it had sent."""
    feint.attack(server.described(), **JOB)
    last, server.bodies = len(server.bodies), []
    server.respond = lambda body: (401, {}) if len(server.bodies) >= last else scores(body)
    with pytest.raises(feint.FeintError, match="401"):
        feint.attack(server.described(), **JOB, out=folder, **options)
    before, server.bodies, server.respond = sent(server), [], scores
    return before


def test_a_resumed_row_asks_only_about_its_clean_text_and_its_success(server, tmp_path):
    before = interrupted(server, tmp_path / "run")
    (record,) = sorted_records(feint.attack(server.described(), **JOB, out=tmp_path / "run"))
    assert [record] == sorted_records(feint.attack(count_model, **JOB))
    row_texts = {text for text in before if text.endswith(" .")}
    assert len(row_texts) > 5
    assert row_texts & sent(server).keys() == {record["original"], record["attacked"]}
    assert not (tmp_path / "run/replies.jsonl").exists()


def test_a_gate_uses_no_stored_reply(server, tmp_path):
    before = interrupted(server, tmp_path / "run")
    feint.attack(server.described(), **JOB, out=tmp_path / "run", min_robust_accuracy=0.5)
    assert before.keys() <= sent(server).keys()


def test_a_run_that_has_ended_sends_nothing_more(server):
    function, has_ended = server.function(), threading.Event()
    has_ended.set()
    context = contextvars.copy_context()
    context.run(run_has_ended.set, has_ended)
    with pytest.raises(feint.FeintError, match="the run has ended"):
        context.run(function, ["good"])
    assert server.bodies == []


def test_an_error_tells_the_calls_under_way_that_the_run_has_ended():
    started, told = threading.Event(), []

    def model(texts):
        if texts == ["fails"]:
            started.wait(60)
            raise ModelUnavailable("down")
        started.set()
        told.append(run_has_ended.get().wait(60))
        return texts

    def job(text):
        yield [text]

    with pytest.raises(ModelUnavailable):
        list(drive([job("slow"), job("fails")], model, 64, 2, remote=[model]))
    assert told == [True]


def test_a_dry_run_loads_an_endpoint_and_estimates_without_sending(server):
    with metered(dry_run=True) as used:
        model = feint.load(server.described(batch_size=2), labels="neg,pos", fallback="other=0.6")
        assert model.estimate(["eight by", "four", "x"]) == Usage(2, 3, 4, 0, estimated=True)
        with pytest.raises(feint.FeintError, match="--dry-run asks it nothing"):
            model.logits(["good"])
        reader = feint.load(server.described(prompt="{context} {question}", model="m"))
        assert reader.estimate([Query("Who?", ("a" * 400,))]).input_tokens in range(100, 120)
        voting = feint.Shield().wrap(reader, vote=True)
        assert voting.estimate([Query("Who?", ("a" * 400, "b" * 400))]).requests == 2
        assert feint.load(server.bodies.append, labels="neg,pos").labels == ["neg", "pos"]
    assert (server.bodies, used) == ([], Usage())


@pytest.mark.parametrize("counts", [True, False])
def test_what_a_run_took_is_counted_as_the_service_counts_it(server, counts):
    usage = {"usage": {"prompt_tokens": 21, "completion_tokens": 2}} if counts else {}
    server.respond = lambda body: (200, chat("pos")[1] | usage) if server.bodies[1:] else (503, {})
    with metered() as used:
        feint.attack(server.described(prompt="{text}", model="m"), **JOB)
    answered = len(server.bodies) - 1
    assert (used.requests, used.queries, used.estimated) == (answered + 1, answered, not counts)
    assert (used.input_tokens, used.output_tokens) == (21 * answered, 2 * answered) if counts else used.input_tokens
