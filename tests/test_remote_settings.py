"""The endpoint file: what is refused, and what identifies an endpoint to a stored run."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from remote_mocks import KEY, chat, serving

import feint
from feint.models.endpoint_settings import Endpoint, read_endpoint
from feint.models.endpoints import open_endpoint

URL = 'url = "http://127.0.0.1/"\n'
CHAT = URL + 'prompt = "{text}"\n'


@pytest.fixture
def server(tmp_path, monkeypatch):
    with serving(tmp_path, monkeypatch) as running:
        yield running


def identity(folder, text):
    (folder / "model.toml").write_text(text)
    return read_endpoint(folder / "model.toml").identity


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (URL + f'key = "{KEY}"', "unknown setting 'key'"),
        (CHAT + "temperature = 1", r"goes under \[body\]"),
        (URL + 'timeout = "long"', "timeout has a wrong value.*float"),
        (URL + "retries = true", "retries has a wrong value.*int"),
        (URL + "retries = -1", "retries .* >= 0"),
        *((URL + f"timeout = {number}", "timeout has a wrong") for number in ("inf", "-inf", "nan", "1e999")),
        (URL + f"max_tokens = 0x{'f' * 4000}", "max_tokens has a wrong"),
        (URL + f"max_tokens = {'9' * 5000}", "broken TOML"),
        (URL + f"omit = {'[' * 5000}", "broken TOML"),
        ('url = "file:///x"', "needs a url"),
        ('url = "http://"', "no valid host"),
        ('url = "http://127.0.0.1:port/"', "no valid host"),
        ('url = "http://127.0.0.1:99999/"', "no valid host"),
        (URL + 'prompt = "Classify."', "the prompt needs"),
        (URL + 'system = "Classify {text}"', "needs a prompt"),
        (URL + 'batch_shape = "deep"', "batch_shape must be"),
        (CHAT + 'batch_shape = "nested"', "batch_shape is for a JSON endpoint"),
        (URL + "request = '{text: {text}}'", "request must be JSON"),
        (URL + "request = '[NaN, {text}]'", "request must be JSON"),
        (URL + "request = '{}'", "request needs"),
        (URL + "request = '[{text}, {texts}]'", "request needs either"),
        (URL + "request = '[{text}]'\n[body]\na = 1", "must be a JSON object"),
        (URL + "request = '[{text}]'\nrequest_key = 'a'", "keep one"),
        (CHAT + "request = '[{text}]'", "keep one"),
        (URL + 'allow_http = "no"', "allow_http .*bool"),
        (CHAT + 'omit = "temperature"', "omit .*array"),
        (CHAT + 'omit = ["temprature"]', "omit may list only"),
        (CHAT + 'omit = ["temperature"]\n[body]\ntemperature = 1', "both in omit"),
        (CHAT + "[body]\ntemperature = nan", "'temperature' under .* finite"),
        (CHAT + "[body]\nlogit_bias = { 1 = [-inf] }", "'logit_bias' under .* finite"),
        (CHAT + "[body]\nversion = 2024-10-21", "dates only in quotes"),
        (CHAT + "[body]\nmessages = []", "puts the inputs there"),
        (URL + "[body]\ninputs = []", "puts the inputs there"),
        (CHAT + "[body]\nstream = true", "whole replies"),
        (CHAT + '[body]\nseed = 1\nreply_key = "label"', r"reply_key stands under \[body\]"),
        (URL + '[headers]\nprompt = "{text}"', r"prompt stands under \[headers\]"),
        (URL + f'key_variable = "{KEY}"', "is not set"),
        (URL + f'headers = "api-key: {KEY}"', "headers has a wrong value"),
        (URL + f'[headers]\n"api-key: {KEY}" = ""', "name 1 under"),
        (URL + f'[headers]\napi-key = "${{{KEY}}}"', "the header api-key must be"),
        (URL + f'[headers]\napi-key = "{KEY}\\nHost: x"', "line break"),
        (URL + "[headers]\nversion = 2", "the header version must be a text"),
        (URL + '[headers]\napi-key = "${UNSET_FOR_THIS_TEST}"', "the header api-key names is not set"),
        (URL + '[headers]\nA = "1"\na = "2"', "set twice"),
        (URL + 'key_variable = "PATH"\n[headers]\nAuthorization = "x"', "keep one"),
    ],
    ids=lambda value: value[-40:],
)
def test_a_broken_endpoint_file_is_named_without_its_secrets(tmp_path, text, cause):
    path = tmp_path / "model.toml"
    path.write_text(text)
    with pytest.raises(feint.FeintError, match=f"model.toml: .*{cause}") as raised:
        open_endpoint(path)
    assert KEY not in str(raised.value)


def test_a_very_long_timeout_works(server):
    assert server.function(timeout=1e300)(["good"]) == [[0.25, 2.0]]


def test_the_default_requests(server):
    server.function()(["café", "b"])
    server.respond = lambda body: chat("ham")
    server.function(prompt="{labels}: {text}")(["café"])
    assert [raw.decode() for raw in server.raw_bodies] == [
        '{"inputs":["café","b"]}',
        '{"model":"","messages":[{"role":"user","content":"ham, spam: café"}],"temperature":0,"max_tokens":32}',
    ]


def test_each_setting_that_decides_replies_changes_the_identity(tmp_path):
    extras = ["", 'system = "x"', 'reply_key = "x"', 'omit = ["model"]', "[body]\nseed = 0", '[headers]\nx-model = "b"']
    files = [URL, URL + 'batch_shape = "nested"', *(CHAT + extra for extra in extras)]
    assert len({repr(identity(tmp_path, text)) for text in files}) == len(files)


@pytest.mark.parametrize(
    "extra",
    [
        'key_variable = "A"\nretries = 9\ntimeout = 1',
        'system = ""\nomit = []\nbatch_shape = "flat"\n[body]\n[headers]',
        f'[headers]\napi-key = "{KEY}"\nAuthorization = "Bearer {KEY}"\nX-Custom = "${{PATH}}"',
    ],
)
def test_limits_secrets_and_defaults_leave_the_identity_alone(tmp_path, extra):
    assert identity(tmp_path, CHAT + extra) == identity(tmp_path, CHAT)


NAMES = st.sampled_from([*vars(Endpoint()), "stream", "messages", "api-key", '""', "a.b"])
SCALARS = st.sampled_from(["0", "-1", "7", "0.5", "nan", "inf", "true", "2024-01-01", '"{text}"', '"$"', '"model"'])
VALUES = st.recursive(SCALARS, lambda inner: st.one_of(inner.map("[{}]".format), inner.map("{{ a = {} }}".format)))
LINES = st.one_of(st.builds("{} = {}".format, NAMES, VALUES), st.sampled_from(["[body]", "[headers]", "[[body]]"]))


@given(lines=st.lists(LINES, max_size=4))
def test_any_file_gives_an_endpoint_or_a_message(shared, lines):
    path = shared / "any.toml"
    path.write_text(URL + "\n".join(lines))
    try:
        assert read_endpoint(path).url == "http://127.0.0.1/"
    except feint.FeintError as error:
        assert str(error).startswith(f"{path}: ")
