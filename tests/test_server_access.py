"""Keys, TLS, and the headers that give away another site's page."""

import openai
import pytest
import requests
from served_text import cached_tokens
from serving import CHAT, COMPLETIONS, Server, error_of, make_certificate, said, wait_until
from support import refusal

HMI = "https://hmi.example:8443"


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


@pytest.fixture(scope="module")
def guarded(toy_folder):
    keys = ["--api-key", "first-secret", "--api-key", "second-secret"]
    names = ["--allow-host", "line3.example", "--allow-origin", HMI]
    with Server(toy_folder, *keys, *names, env={"TAKT_API_KEY": "third-secret"}) as running:
        yield running


# ---- Keys ----


@pytest.mark.parametrize("path", [CHAT, "/tokenize", "/v1/models", "/metrics"])
@pytest.mark.parametrize(
    "headers",
    [{}, bearer("first"), bearer("first-secret2"), {"Authorization": "Basic first-secret"}],
)
def test_a_wrong_key(guarded, path, headers):
    response = guarded.get(path, headers=headers)
    assert error_of(response, 401)["code"] == "invalid_api_key"
    assert response.headers["WWW-Authenticate"] == "Bearer"


@pytest.mark.parametrize("path", ["/health", "/ready", "/"])
def test_what_needs_no_key(guarded, path):
    assert guarded.get(path).status_code == 200


@pytest.mark.parametrize(
    ("key", "name"), [("second-secret", "key-2"), ("third-secret", "TAKT_API_KEY")]
)
def test_the_log_names_a_key_and_never_shows_it(guarded, key, name):
    response = guarded.get(f"/v1/models?key={key}", headers=bearer(key))
    assert guarded.logged(id=response.headers["X-Request-Id"], status=200)["key"] == name
    assert "secret" not in guarded.log_path.read_text() + guarded.notes()


def test_the_client_sends_its_key(guarded):
    with guarded.client() as client:
        with pytest.raises(openai.AuthenticationError):
            client.models.list()
        assert client.with_options(api_key="first-secret").models.list().data


def test_keys_share_no_cache(guarded):
    def reuse(key):
        reply = guarded.answer(COMPLETIONS, bearer(key), prompt="a" * 200, max_tokens=2)
        return cached_tokens(reply) > 0, reply["takt"]["reused_reply"]

    assert reuse("first-secret") == (False, False)
    assert reuse("second-secret") == (False, False)
    assert reuse("first-secret") == (True, True)


# ---- Host and Origin ----


@pytest.mark.parametrize("host", ["localhost:8080", "127.0.0.1", "[::1]:80", "LINE3.example:80"])
def test_a_known_host(guarded, host):
    assert guarded.get("/health", headers={"Host": host}).status_code == 200


@pytest.mark.parametrize("host", ["other.example", "localhost.example", "192.0.2.1", "[", ""])
def test_a_foreign_host(guarded, host):
    assert error_of(guarded.get("/", headers={"Host": host}), 403)["code"] == "host_not_allowed"


@pytest.mark.parametrize("origin", ["null", "https://hmi.example", "http://127.0.0.1:1"])
def test_a_foreign_origin(guarded, origin):
    response = guarded.post(CHAT, {}, headers={"Origin": origin} | bearer("first-secret"))
    assert error_of(response, 403)["code"] == "origin_not_allowed"
    assert "Access-Control-Allow-Origin" not in response.headers


def test_an_allowed_origin_may_ask_and_read(guarded):
    asking = {"Origin": HMI, "Access-Control-Request-Method": "POST"}
    preflight = guarded.request("OPTIONS", CHAT, headers=asking)
    assert preflight.status_code == 204
    assert "Authorization" in preflight.headers["Access-Control-Allow-Headers"]
    refused = guarded.post(CHAT, {}, headers={"Origin": HMI})
    for response in (preflight, refused):
        assert response.headers["Access-Control-Allow-Origin"] == HMI
    assert guarded.get("/health", headers={"Origin": guarded.url}).status_code == 200


# ---- TLS ----


def test_tls(toy_folder, tmp_path):
    certificate, key = make_certificate(tmp_path)
    options = ["--tls-cert", certificate, "--tls-key", key]
    request = {"messages": said("Hi"), "max_tokens": 2000, "ignore_eos": True, "top_logprobs": 5}
    with Server(toy_folder, *options, verify=str(certificate)) as server:
        assert server.url.startswith("https://")
        # Often, since the end of a stream races with the write before it.
        for tokens in [2000, *range(1, 200)]:
            chunks = server.answer(CHAT, **request | {"max_tokens": tokens}, stream=True)
            assert sum(len(each["choices"][0]["logprobs"]["content"]) for each in chunks) == tokens
        error_of(server.request("POST", CHAT, data=b" " * 1_000_000), 413)

        server.post(CHAT, request | {"top_logprobs": 20, "stream": True}, stream=True).close()
        server.logged(status=499)
        with pytest.raises(requests.ConnectionError):
            server.session.get(server.url.replace("https", "http"))
        wait_until(lambda: server.metrics()["takt_connections"] == 1)


def test_wrong_tls_files(toy_folder, tmp_path_factory):
    certificate, key = make_certificate(tmp_path_factory.mktemp("ours"))
    _, other_key = make_certificate(tmp_path_factory.mktemp("theirs"))
    for files, cause in [
        (("missing.pem", key), "missing.pem as a PEM certificate: No such file"),
        ((key, key), "as a PEM certificate"),
        ((certificate, other_key), "key values mismatch"),
    ]:
        options = ["--port", 0, "--tls-cert", files[0], "--tls-key", files[1]]
        assert cause in refusal("serve", toy_folder, *options)
