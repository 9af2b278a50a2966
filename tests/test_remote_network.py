"""Headers, proxies and certificates, with a proxy and a TLS server on loopback."""

import json
import socket
import ssl

import pytest
import trustme
from conftest import count_model
from remote_mocks import KEY, chat, serving

import feint
from feint.errors import ModelUnavailable
from feint.models.endpoints import open_endpoint

CERTIFICATE_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE")
GOOD = count_model(["good"])


@pytest.fixture
def server(tmp_path, monkeypatch):
    with serving(tmp_path, monkeypatch) as running:
        yield running


@pytest.fixture
def tls_server(tmp_path, monkeypatch):
    """A server whose certificate is signed by the authority in `company.pem`."""
    for variable in CERTIFICATE_VARIABLES:
        monkeypatch.delenv(variable, raising=False)
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "company.pem")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    with serving(tmp_path, monkeypatch, context) as running:
        yield running


@pytest.mark.parametrize("variable", CERTIFICATE_VARIABLES)
@pytest.mark.parametrize("both_are_set", [False, True])
def test_a_companys_authority_is_trusted(tls_server, tmp_path, monkeypatch, variable, both_are_set):
    trustme.CA().cert_pem.write_to_path(tmp_path / "other.pem")
    for name in CERTIFICATE_VARIABLES if both_are_set else ():
        monkeypatch.setenv(name, str(tmp_path / "other.pem"))
    monkeypatch.setenv(variable, str(tmp_path / "company.pem"))
    assert tls_server.function()(["good"]) == GOOD


def test_an_unknown_authority_stops_the_run_at_once(tls_server):
    with pytest.raises(ModelUnavailable, match=r"CERTIFICATE_VERIFY_FAILED.*SSL_CERT_FILE"):
        tls_server.function()(["good"])
    assert (tls_server.bodies, tls_server.waits) == ([], [])


@pytest.mark.parametrize("variable", CERTIFICATE_VARIABLES)
def test_a_missing_bundle_is_named_where_it_is_needed(tls_server, server, tmp_path, monkeypatch, variable):
    monkeypatch.setenv(variable, str(tmp_path / "gone.pem"))
    with pytest.raises(feint.FeintError, match=f"model.toml: .*{variable}"):
        tls_server.function()
    assert server.function()(["good"]) == GOOD


@pytest.mark.parametrize("variable", ["HTTPS_PROXY", "https_proxy", "ALL_PROXY"])
def test_https_goes_through_the_proxy_which_never_sees_the_key(tls_server, server, tmp_path, monkeypatch, variable):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "company.pem"))
    monkeypatch.setenv(variable, server.url.replace("//", "//user:word@"))
    monkeypatch.setenv("TEST_KEY", KEY)
    assert tls_server.function(key_variable="TEST_KEY")(["good"]) == GOOD
    assert server.targets == [f"127.0.0.1:{tls_server.server_port}"]
    assert server.headers[0]["Proxy-Authorization"] == "Basic dXNlcjp3b3Jk"
    assert KEY not in str(server.headers[0])


def test_no_proxy_exempts_a_host(tls_server, server, tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "company.pem"))
    monkeypatch.setenv("HTTPS_PROXY", server.url)
    monkeypatch.setenv("NO_PROXY", "localhost,127.0.0.1,::1,10.0.0.0/8,.corp.invalid")
    assert tls_server.function()(["good"]) == GOOD
    assert server.targets == []


def test_plain_http_goes_through_http_proxy(server, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", server.url)
    assert server.function()(["good"]) == GOOD
    # A request to a proxy names the whole URL, and a direct one only the path.
    assert server.targets == [server.url]


def test_an_unusable_proxy_is_named_without_its_password(server, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", f"gopher://user:{KEY}@127.0.0.1:{server.server_port}")
    with pytest.raises(feint.FeintError, match=r"model\.toml: .*HTTPS_PROXY") as raised:
        server.function()
    assert KEY not in str(raised.value)


def test_headers_are_sent_with_their_variables_filled_in(server, monkeypatch):
    monkeypatch.setenv("TEST_KEY", f"{KEY}\n")
    server.function('[headers]\napi-key = "${TEST_KEY}"\nAuthorization = "Token $TEST_KEY"\nX-Price = "$$5"')(["good"])
    sent = server.headers[0]
    assert (sent["api-key"], sent["Authorization"], sent["X-Price"]) == (KEY, f"Token {KEY}", "$5")
    assert sent["Content-Type"] == "application/json"


@pytest.mark.parametrize("secret", [KEY, "short-1", 'a/b+c"d=0123456789abcdef'])
@pytest.mark.parametrize("header", ['X-Custom = "${TEST_KEY}"', "Authorization = 'Bearer SECRET'"])
@pytest.mark.parametrize("echo", ["status", "page", "error", "refusal", "content"])
def test_a_secret_that_the_server_echoes_reaches_no_message(server, monkeypatch, secret, header, echo):
    monkeypatch.setenv("TEST_KEY", secret)
    # The padding puts the secret across the point where a message cuts the reply short.
    text = f"{'.' * 280} {secret}"
    reply = {
        "status": (400, json.dumps(text).replace("/", "\\/").encode()),
        "page": (200, text.encode()),
        "error": (200, {"error": text}),
        "refusal": chat(None, refusal=text),
        "content": chat(text),
    }[echo]
    server.respond = lambda body: reply if "cursed" in str(body) else chat("ham")
    (error,) = server.function(f"[headers]\n{header.replace('SECRET', secret)}", prompt="{text}")(["cursed"])
    assert "[key]" in str(error)
    assert secret[:5] not in str(error)


def test_a_key_reaches_no_answer_but_a_dummy_key_spoils_none(server, monkeypatch):
    server.respond = lambda body: chat(f"none of {KEY}")
    for key, expected in ((KEY, "none of [key]"), ("none", f"none of {KEY}")):
        monkeypatch.setenv("TEST_KEY", key)
        function = server.function(prompt="{context} {question}", key_variable="TEST_KEY")
        assert function([("Who?", "Ada.")]) == [expected]


def test_a_key_in_the_url_is_hidden_too(server):
    server.respond = lambda body: (404, f"no page at /?code={KEY}")
    with pytest.raises(ModelUnavailable, match=r"code=\[key\]"):
        server.function(url=f"{server.url}?code={KEY}")(["good"])


@pytest.mark.parametrize(
    "echo",
    [
        "c2VjcmV0+a2V5/b2Y=",
        r"c2VjcmV0+a2V5/b2Y\u003d",  # Gson.
        r"c2VjcmV0\u002Ba2V5/b2Y=",  # .NET.
        r"c2VjcmV0+a2V5\\\/b2Y=",  # A gateway that quotes the JSON of the server behind it.
        "c2VjcmV0%2ba2V5/b2Y%3d",
        "c2VjcmV0+a2V5&#x2F;b2Y&#61;",
    ],
)
@pytest.mark.parametrize("place", ["header", "url"])
def test_a_key_is_hidden_however_its_signs_are_escaped(server, monkeypatch, place, echo):
    monkeypatch.setenv("TEST_KEY", key := "c2VjcmV0+a2V5/b2Y=")
    server.respond = lambda body: (401, f"<{echo}>".encode())
    settings = {"key_variable": "TEST_KEY"} if place == "header" else {"url": f"{server.url}?code={key}"}
    with pytest.raises(ModelUnavailable, match=r"<\[key\]>"):
        server.function(**settings)(["good"])


@pytest.mark.parametrize("login", ["me:p%40ssword", "a-token"])
def test_a_login_in_the_url_is_hidden_in_the_header_that_it_becomes(server, login):
    server.respond = lambda body: (401, f"refused {server.headers[-1]['Authorization']}.")
    with pytest.raises(ModelUnavailable, match=r"refused Basic \[key\]\."):
        server.function(url=server.url.replace("//", f"//{login}@"))(["good"])


@pytest.fixture
def offline(tmp_path, monkeypatch):
    """Opens an endpoint's file, while any look-up or connection fails the test."""
    for name in ("getaddrinfo", "gethostbyname", "create_connection"):
        monkeypatch.setattr(socket, name, lambda *_, **__: pytest.fail("the network was used"))
    monkeypatch.setenv("TEST_KEY", KEY)

    def opened(url, lines):
        (tmp_path / "model.toml").write_text(f'url = "{url}"\n{lines}')
        return open_endpoint(tmp_path / "model.toml").endpoint

    return opened


ELSEWHERE = "http://model.invalid/"
BEARER = 'key_variable = "TEST_KEY"'


@pytest.mark.parametrize(
    ("url", "lines"),
    [
        (ELSEWHERE, BEARER),
        ("http://localhost.invalid/", BEARER),
        ("http://127.0.0.1.invalid/", BEARER),
        ("http://localhost@model.invalid/", BEARER),
        (ELSEWHERE, '[headers]\nX-Custom = "${TEST_KEY}"'),
        (ELSEWHERE, '[headers]\nCookie = "id=1"'),
        (ELSEWHERE, f'[headers]\nX-Custom = "Bearer {KEY}"'),
        (ELSEWHERE, f'[body]\napi_key = "{KEY}"'),
        (ELSEWHERE, """request = '{"auth": {"token": "abc"}, "text": {text}}'"""),
        (f"{ELSEWHERE}?key=abc", ""),
        (f"{ELSEWHERE}?code=abc", ""),
        (f"{ELSEWHERE}{KEY}/predict", ""),
        (f"http://me:{KEY}@model.invalid/", ""),
    ],
)
def test_a_key_is_not_sent_over_plain_http_unless_the_file_allows_it(offline, url, lines):
    with pytest.raises(feint.FeintError, match=r"unencrypted.*allow_http") as raised:
        offline(url, lines)
    assert KEY not in str(raised.value)
    assert offline(url, f"allow_http = true\n{lines}").allow_http
    assert offline(url.replace("http:", "https:"), lines).url.startswith("https:")


@pytest.mark.parametrize(
    ("url", "lines"),
    [
        *((f"http://{host}:8000/", BEARER) for host in ("localhost", "LOCALHOST", "127.0.0.1", "[::1]")),
        (f"{ELSEWHERE}?api-version=2024-10-21-preview", 'prompt = "{text}"\n[headers]\nX-Model = "b"'),
    ],
)
def test_plain_http_serves_this_machine_and_requests_without_a_key(offline, url, lines):
    assert offline(url, lines).url == url


def test_a_key_for_this_machine_goes_through_no_proxy(server, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", server.url)
    monkeypatch.setenv("TEST_KEY", KEY)
    assert server.function(key_variable="TEST_KEY")(["good"]) == GOOD
    assert server.targets == ["/"]


def test_a_key_follows_no_redirect(tls_server, server, tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "company.pem"))
    monkeypatch.setenv("TEST_KEY", KEY)
    tls_server.respond = lambda body: (307, {}, ("Location", server.url))
    with pytest.raises(ModelUnavailable, match="HTTP 307"):
        tls_server.function(key_variable="TEST_KEY")(["good"])
    assert server.bodies == []
