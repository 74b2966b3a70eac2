"""The server's memory, by the system's own count."""

import contextlib
import json
import random
import ssl
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from served_text import budget_of
from serving import (
    CHAT,
    COMPLETIONS,
    MIB,
    RESPONSES,
    Server,
    make_certificate,
    reply_on,
    request_bytes,
    said,
)

pytestmark = pytest.mark.full_speed
MAX_BODY = 256 * 1024


def at_its_plan(model, *options, **settings):
    """A server with not a byte more than `takt plan` asks for, and that budget."""
    plan_options = options[: options.index("--tls-key")] if "--tls-key" in options else options
    budget = budget_of(model, *plan_options)
    return Server(model, *options, "--memory", budget, **settings), budget


def distinct_request(chance):
    text = "".join(chance.choices("abcdefg 温", k=chance.randrange(1, 400)))
    common = {"temperature": chance.choice([0, 1]), "stream": chance.random() < 0.5}
    tokens = chance.randrange(1, 30)
    return chance.choice(
        [
            (CHAT, common | {"messages": said(text), "max_tokens": tokens, "n": 2}),
            (COMPLETIONS, common | {"prompt": text, "echo": True, "logprobs": 2}),
            (RESPONSES, common | {"input": text, "max_output_tokens": tokens}),
        ]
    )


def test_memory_is_flat_over_2000_distinct_requests(toy_folder):
    chance = random.Random(1)
    with Server(toy_folder) as server:
        resident = []
        for count in (50, 2000):
            for _ in range(count):
                assert server.post(*distinct_request(chance)).status_code == 200
            resident.append(server.status_bytes("VmRSS"))
    assert resident[1] - resident[0] < MIB


def test_the_budget_holds_under_ten_times_the_load(toy_folder):
    server, budget = at_its_plan(toy_folder, "--streams", 4, "--queue", 8, "--context", 1024)

    def keep_asking(number):
        request = {"messages": said(f"{number} " * 100), "ignore_eos": True, "top_logprobs": 20}
        statuses = []
        for _ in range(5):
            with server.send(CHAT, **request, stream=number % 2 == 0) as connection:
                reply = reply_on(connection)
                reply.read()
                statuses.append(reply.status)
        return statuses

    with server, ThreadPoolExecutor(120) as pool:
        statuses = Counter(sum(pool.map(keep_asking, range(120)), []))
        assert server.status_bytes("VmHWM") <= budget
    assert {200, 429} <= statuses.keys() <= {200, 429, 503}


def largest(body):
    return request_bytes("/tokenize", json.dumps(body).encode().ljust(MAX_BODY))


HEAVY_REQUESTS = [
    largest({"content": "a " * (MAX_BODY // 2 - 10)}),
    largest({"model": [0] * 35_000, "content": ""}),
    largest({"messages": said("a") * 3000}),
    b"GET /health HTTP/1.1\r\n" + b"a:\n" * 5000 + b"\r\n",
]


@pytest.mark.parametrize("has_tls", [False, True])
def test_the_budget_holds_when_every_connection_sends_its_most(toy_folder, tmp_path, has_tls):
    certificate, key = make_certificate(tmp_path)
    trust = ssl.create_default_context(cafile=certificate)
    options = ["--tls-cert", certificate, "--tls-key", key] if has_tls else []
    server, budget = at_its_plan(toy_folder, *options, verify=str(certificate))

    def connect():
        connection = server.connect()
        return trust.wrap_socket(connection, server_hostname="127.0.0.1") if has_tls else connection

    def status_after(connection, last_byte):
        # One that was refused long ago has been closed since.
        with contextlib.suppress(OSError):
            connection.sendall(last_byte)
            return reply_on(connection).status

    statuses = Counter()
    with server:
        for request in HEAVY_REQUESTS:
            with contextlib.ExitStack() as stack:
                connections = [stack.enter_context(connect()) for _ in range(128)]
                for connection in connections:
                    with contextlib.suppress(OSError):
                        connection.sendall(request[:-1])
                statuses.update(status_after(each, request[-1:]) for each in connections)
        assert server.status_bytes("VmHWM") <= budget
        assert server.metrics()["takt_refusals_total:buffers_full"] > 0
    assert statuses[200] > 0


def test_the_pools_add_up_to_the_systems_figure(real_model):
    server, budget = at_its_plan(real_model, "--context", 256)
    with server:
        for number in range(30):
            system = {"role": "system", "content": f"{number} is your number."}
            server.answer(CHAT, messages=[system, *said("Hi")], max_tokens=1)
        metrics = server.metrics()
        resident = server.status_bytes("VmRSS")
        assert server.status_bytes("VmHWM") <= budget
    pools = sum(size for name, size in metrics.items() if name.startswith("takt_memory_bytes:"))
    assert pools == pytest.approx(resident, rel=0.05)
    assert metrics["process_resident_memory_bytes"] == pytest.approx(resident, abs=MIB)
    assert metrics["takt_memory_budget_bytes"] == budget
