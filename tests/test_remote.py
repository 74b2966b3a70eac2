"""The remote rung of tasks, against an endpoint on loopback."""

import contextlib
import json
import math
import random
import ssl
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import pytest
from mock_remote import MockRemote, completion, token
from served_tasks import ALARMS, CLASSIFY, EXTRACT, NO_PROXY, ORDERS, gist, task_options
from serving import Server, make_certificate, wait_until
from support import refusal, takt_json

KEY = "sk-remote-secret"
SECRETS = ALARMS | {"name": "secrets", "private": True}
BY_THE_RULE = ("Leak", "rules", False)
NO_BREAKER = ["--remote-failures", 1000]


@pytest.fixture(scope="module")
def tasks(tmp_path_factory):
    return task_options(tmp_path_factory.mktemp("tasks"), ALARMS, ORDERS, SECRETS)


@contextlib.contextmanager
def serving(mock, *options):
    env = {"TAKT_REMOTE_KEY": KEY} | NO_PROXY
    with mock, Server(None, *mock.options(), *options, env=env) as server:
        yield server
        assert KEY not in server.notes() + server.log_path.read_text()


@pytest.fixture(scope="module")
def endpoint():
    return MockRemote()


@pytest.fixture(scope="module")
def served(endpoint, tasks):
    with serving(endpoint, *tasks, *NO_BREAKER, "--api-key", "local") as server:
        server.key = "local"
        yield server


@pytest.fixture
def mock(endpoint, served):
    return endpoint.afresh('{"label": "Overheating"}')


def classify(server, text="drip", **body):
    return server.answer(CLASSIFY, **{"task": "alarms", "input": text} | body)


# ---- What is sent, and when ----


def test_an_unsure_text_goes_to_the_endpoint(served, mock):
    answer = classify(served, 'a "drip"\0泵')
    assert (*gist(answer), answer["confidence"]) == ("Overheating", "remote", False, None)

    (request,) = mock.requests
    body = request["body"]
    assert request["path"] == "/v1/chat/completions"
    assert request["headers"].get_all("Authorization") == [f"Bearer {KEY}"]
    assert (body["model"], body["temperature"], body["logprobs"]) == ("big", 0, True)
    assert ALARMS["instruction"] in body["messages"][0]["content"]
    assert body["messages"][1] == {"role": "user", "content": "95 C"}
    assert body["messages"][-1] == {"role": "user", "content": 'a "drip"\0泵'}
    held = jsonschema.Draft202012Validator(body["response_format"]["json_schema"]["schema"])
    assert all(held.is_valid({"label": label}) for label in ALARMS["labels"])
    assert not held.is_valid({"label": "Fire"})


def test_requests_meet_openais_schema(served, mock, validate):
    classify(served)
    served.answer(EXTRACT, input="?")
    validate("CreateChatCompletionRequest", *(request["body"] for request in mock.requests))


def test_sure_private_and_late_texts_stay(served, mock):
    assert classify(served, "leak")["rung"] == "rules"
    assert classify(served, private=True)["why"].endswith("remote: not asked, the text is private")
    assert gist(classify(served, task="secrets", private=False)) == BY_THE_RULE
    assert classify(served, deadline_ms=0)["why"].endswith("remote: no time was left")
    classify(served, "the only one")
    assert [request["body"]["messages"][-1]["content"] for request in mock.requests] == [
        "the only one"
    ]


def test_a_list_waits_its_turn_for_calls(served, mock):
    results = classify(served, ["drip"] * 30)["results"]
    assert [result["rung"] for result in results] == ["remote"] * 30


def test_another_takt_can_be_the_endpoint(server, tasks):
    options = ["--remote", f"{server.url}/v1/", "--remote-model", "toy"]
    with Server(None, *tasks, *options, env=NO_PROXY) as front:
        answer = classify(front, "?")
    assert answer["rung"] == "remote"
    assert 0 < answer["confidence"] < 1


# ---- Confidence ----


def test_a_labels_confidence_is_that_of_its_own_tokens(served, mock):
    """However the answer is cut into tokens, and whatever comes around it."""
    chance = random.Random(1)
    opening, label = b'{ "label" : "', '过热"'.encode()
    content = opening + label + b" }"
    for _ in range(20):
        cuts = sorted(chance.sample(range(1, len(content)), chance.randrange(10)))
        spans = list(zip([0, *cuts], [*cuts, len(content)], strict=True))
        shares = [chance.uniform(0.8, 1) for _ in spans]
        tokens = [token(content[a:b], share) for (a, b), share in zip(spans, shares, strict=True)]
        mock.reply = completion(content.decode(), [token("hm", 0.1), *tokens, token("<end>", 0.1)])
        own = [a < len(opening + label) and b > len(opening) for a, b in spans]
        expected = math.prod(share for share, counts in zip(shares, own, strict=True) if counts)

        answer = classify(served, "?")
        assert answer["label"] == "过热"
        assert answer["confidence"] == pytest.approx(expected, rel=1e-5)
        assert answer["sure"] == (expected >= 0.7)


def test_the_confidence_of_fields_is_that_of_the_least_likely_token(served, mock):
    tokens = [token('{"pump":', 0.9), token("4", 0.8) | {"bytes": None}, token("}", 1)]
    mock.reply = completion('{"pump":4}', tokens)
    answer = served.answer(EXTRACT, input="?")
    assert (answer["fields"], answer["confidence"]) == ({"pump": 4}, pytest.approx(0.8))
    assert mock.requests[0]["body"]["response_format"]["json_schema"]["schema"] == ORDERS["schema"]


# ---- An endpoint that fails ----


@pytest.mark.parametrize(
    ("reply", "note"),
    [
        (completion('{"label": "Fire"}'), "its answer is not one of the labels"),
        (completion("Leak, I think"), "a reply with no answer in the format"),
        (completion(None), "a reply with no answer in the format"),
        ({"error": {"message": "no"}}, "an error in place of an answer"),
        ({"choices": [[]] * 60_000}, "a reply over the size limit"),
    ],
)
def test_a_useless_reply_changes_no_answer(served, mock, reply, note):
    mock.reply = reply
    answer = classify(served)
    assert gist(answer) == BY_THE_RULE
    assert answer["why"].endswith(f"remote: {note}")


@pytest.mark.parametrize(
    ("behaviour", "outcome", "note"),
    [
        ("hang", "timed_out", "timed out after"),
        ("trickle", "timed_out", "timed out after"),
        ("fail", "http_error", "HTTP 500"),
        ("redirect", "http_error", "HTTP 307"),
        ("reject", "rejected", "HTTP 400"),
        ("garble", "bad_reply", "a reply that is not JSON"),
        ("flood", "bad_reply", "a reply over the size limit"),
        ("hang_up", "unreachable", "Server returned nothing"),
    ],
)
def test_a_failing_endpoint_leaves_the_lower_rung_to_answer(served, mock, behaviour, outcome, note):
    mock.behaviour = behaviour
    metric = f"takt_remote_calls_total:{outcome}"
    before = served.metrics()[metric]
    answer = classify(served, deadline_ms=300 if outcome == "timed_out" else None)
    assert gist(answer) == BY_THE_RULE
    assert f"remote: {note}" in answer["why"]
    assert served.metrics()[metric] == before + 1
    assert {request["path"] for request in mock.requests} <= {"/v1/chat/completions"}


def test_a_client_that_leaves_ends_its_call(served, mock):
    mock.behaviour = "hang"
    before = mock.hang_ups
    with served.send(CLASSIFY, task="alarms", input="drip"):
        wait_until(lambda: mock.requests)
    wait_until(lambda: mock.hang_ups > before)


def test_the_timeout_holds_under_a_longer_deadline(tasks):
    with serving(MockRemote("hang"), *tasks, "--remote-timeout-ms", 50) as server:
        answer = classify(server)
    assert "remote: timed out after" in answer["why"]
    assert answer["ms"] < 20_000


@pytest.mark.full_speed
def test_a_stuck_resolver_holds_up_no_answer_and_no_exit(tasks, stall):
    options = ["--remote", "http://stuck.invalid/v1", "--remote-model", "big"]
    with Server(None, *tasks, *options, env=stall.env) as server:
        for _ in range(2):
            assert "remote: timed out after" in classify(server, deadline_ms=400)["why"]


# ---- The circuit breaker ----


def breaker_of(server):
    metrics = server.metrics()
    return [s for s in ("closed", "open", "trying") if metrics[f"takt_remote_breaker:{s}"]]


def test_the_breaker_opens_after_failures_in_a_row(tasks):
    options = ["--remote-failures", 3, "--remote-pause-ms", 1_000_000]
    mock = MockRemote()
    with serving(mock, *tasks, *options) as server:
        for mock.behaviour in ["fail", "fail", "answer", "garble", "reject", "fail"]:
            classify(server)
            assert breaker_of(server) == ["closed"]
        classify(server)
        assert breaker_of(server) == ["open"]
        assert classify(server)["why"].endswith("not asked, the circuit breaker is open")
        assert len(mock.requests) == 7


def test_one_trial_decides_whether_the_breaker_closes(tasks):
    mock = MockRemote("fail")
    options = ["--remote-failures", 1, "--remote-pause-ms", 20]
    with serving(mock, *tasks, *options) as server, ThreadPoolExecutor() as pool:
        wait_until(lambda: classify(server) and len(mock.requests) == 2)
        assert breaker_of(server) == ["open"]

        mock.behaviour = "answer"
        mock.may_answer.clear()
        trial = pool.submit(wait_until, lambda: classify(server)["rung"] == "remote")
        wait_until(lambda: len(mock.requests) == 3)
        assert breaker_of(server) == ["trying"]
        assert "the circuit breaker is open" in classify(server)["why"]
        mock.may_answer.set()
        trial.result()
        assert breaker_of(server) == ["closed"]


def test_a_refused_connection_is_a_failure(tasks):
    with serving(MockRemote("refuse"), *tasks, "--remote-failures", 1) as server:
        assert gist(classify(server)) == BY_THE_RULE
        assert server.metrics()["takt_remote_calls_total:unreachable"] == 1
        assert breaker_of(server) == ["open"]


# ---- Options ----


def test_only_a_trusted_endpoint_is_sent_anything(tasks, tmp_path):
    certificate = make_certificate(tmp_path)
    untrusted = MockRemote(certificate=certificate)
    with serving(untrusted, *tasks) as server:
        assert "certificate" in classify(server)["why"]
    assert untrusted.requests == []

    config = tmp_path / "line.json"
    settings = {"remote-ca": "certificate.pem", "remote-key": "own", "remote-plain": True}
    config.write_text(json.dumps(settings))
    trusted = MockRemote(certificate=certificate)
    with serving(trusted, *tasks, "--config", config) as server:
        assert classify(server)["rung"] == "remote"
    (request,) = trusted.requests
    assert request["headers"]["Authorization"] == "Bearer own"
    assert request["body"].keys() == {"model", "messages", "response_format"}


def test_wrong_options_are_refused(tasks, mock):
    def refused(*options, status=2):
        return refusal("serve", "--port", 0, *tasks, *options, status=status)

    assert "--remote-model" in refused("--remote", mock.url)
    assert "--remote" in refused("--remote-calls", 2)
    address = mock.url.removeprefix("http://")
    assert "http or https URL" in refused("--remote", address, "--remote-model", "big")
    assert "must be one word" in refused(*mock.options(), "--remote-key", "a\r\nb: c")
    assert "absent.pem" in refused(*mock.options(), "--remote-ca", "absent.pem", status=1)
    assert "--remote-chat takes" in refused(*mock.options(), "--remote-chat", "always")


@pytest.mark.full_speed
def test_the_plan_covers_the_client(tasks, tmp_path):
    """With the largest replies, under TLS, and as many certificates as a system has."""
    certificate, key = make_certificate(tmp_path)
    bundle = tmp_path / "bundle.pem"
    with open(ssl.get_default_verify_paths().openssl_cafile) as system:
        bundle.write_text(system.read() + certificate.read_text())
    mock = MockRemote(certificate=(certificate, key))
    mock.reply = completion('{"label": "Leak"}', [token("x", 0.5)] * 2400)

    def planned(*options):
        return takt_json("plan", "--serve", *tasks, *options)["total_bytes"]

    def peak(server):
        assert all(
            result["label"] == "Leak" for result in classify(server, ["drip"] * 32)["results"]
        )
        return server.status_bytes("VmHWM")

    with Server(None, *tasks) as server:
        peak_without = peak(server)
    with serving(mock, *tasks, "--remote-ca", bundle) as server:
        growth = peak(server) - peak_without
        assert server.metrics()["takt_remote_calls_total:answered"] == 32
    assert growth <= planned(*mock.options()) - planned()
