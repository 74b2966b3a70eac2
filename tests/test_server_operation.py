"""Starting and stopping, the config, the metrics and the log."""

import json
import os
import re
import subprocess
import sys
import time

import psutil
import pytest
from served_tasks import ALARMS, CLASSIFY, task_options
from served_text import cached_tokens, plan_of
from serving import CHAT, COMPLETIONS, Server, error_of, said, wait_until
from support import ROOT, refusal, run, takt_json

CONFIG = ROOT / "tests/fixtures/serve-0.1.0.json"


# ---- Starting and stopping ----


@pytest.mark.full_speed
def test_a_server_is_healthy_before_it_is_ready(real_model):
    server = Server(real_model, "--context", 256, "--isa", "reference")
    (listening,) = wait_until(server.process.net_connections)
    server.url = f"http://127.0.0.1:{listening.laddr.port}"
    try:
        assert server.get("/health").json() == {"status": "ok"}
        assert error_of(server.get("/ready"), 503)["code"] == "not_ready"
        assert error_of(server.post(CHAT, {}), 503)["code"] == "not_ready"
        assert server.metrics()["takt_ready"] == 0
    finally:
        server.__exit__()


def test_a_port_in_use(server, toy_folder):
    assert "Address already in use" in refusal("serve", toy_folder, "--port", server.port)


def test_the_plan_is_printed_and_can_be_had_beforehand(server, toy_folder):
    plan = plan_of(toy_folder)
    assert (plan["streams"], plan["kv_tokens"]) == (8, 2 * 4096)
    assert "for 8 streams of 4096 tokens, in a pool of 8192" in server.notes()
    assert plan["kv_bytes"] == server.metrics()["takt_memory_bytes:kv"]
    roomy = takt_json("plan", toy_folder, "--serve", "--memory", "1GiB")
    assert roomy["kv_tokens"] == 8 * 4096


def test_every_thread_is_placed(toy_folder):
    cpu = max(os.sched_getaffinity(0))
    with Server(toy_folder, "--cpus", cpu, "--priority", "low") as server:
        for thread in server.process.threads():
            assert os.sched_getaffinity(thread.id) == {cpu}
            assert os.getpriority(os.PRIO_PROCESS, thread.id) > 0


@pytest.mark.full_speed
def test_memory_can_be_locked(toy_folder):
    command = ["serve", toy_folder, "--port", 0, "--quiet", "--lock-memory"]
    if not may_lock_memory():
        assert "lock" in refusal(*command)
        return
    with Server(toy_folder, "--lock-memory") as server:
        assert server.status_bytes("VmLck") >= server.status_bytes("VmRSS")


def may_lock_memory():
    """Whether a process like this one may lock all that it has mapped."""
    attempt = (
        "import ctypes, mmap; room = mmap.mmap(-1, 1 << 28); print(ctypes.CDLL(None).mlockall(5))"
    )
    return run(sys.executable, "-c", attempt).stdout.strip() == "0"


@pytest.mark.full_speed
def test_no_thread_wakes_at_rest(toy_folder):
    def wakings():
        threads = [psutil.Process(thread.id) for thread in server.process.threads()]
        return sum(sum(thread.num_ctx_switches()) for thread in threads)

    def is_at_rest():
        before = wakings(), server.process.cpu_times()
        time.sleep(1.5)
        return (wakings(), server.process.cpu_times()) == before

    with Server(toy_folder, "--threads", 2) as server:
        server.answer(CHAT, messages=said("Hi"), max_tokens=5)
        # The first look may still see the end of the request.
        assert is_at_rest() or is_at_rest()


@pytest.mark.full_speed
def test_the_server_connects_to_nothing(toy_folder, tmp_path):
    """Every way out needs a socket, and the listener's is the only one ever made."""
    spy = tmp_path / "spy.so"
    run("cc", "-shared", "-fPIC", "-o", spy, ROOT / "tests/socket_spy.c")
    options = ["--host", "localhost", *task_options(tmp_path, ALARMS)]
    with Server(toy_folder, *options, env={"LD_PRELOAD": str(spy)}) as server:
        assert not server.answer(CLASSIFY, input="x" * 8192)["sure"]
        server.answer(CHAT, messages=said("Hi"), max_tokens=5, stream=True)
        server.get("/metrics")
        server.get("/", headers={"Host": "other.example"})
        assert server.notes().count("made a socket") == 1
        ports = {connection.laddr.port for connection in server.process.net_connections()}
        assert ports == {server.port}


# ---- The config ----


def test_the_config_of_0_1_0(toy_folder):
    first = json.loads(CONFIG.read_text())["instructions"][0]
    second = CONFIG.with_suffix(".txt").read_text().removesuffix("\n")
    with Server(toy_folder, "--config", CONFIG, "--streams", 3, key="panel-secret") as server:
        (model,) = server.get("/v1/models", headers={"Host": "line3.example"}).json()["data"]
        assert model["id"] == "line-3"
        assert (model["takt"]["context_tokens"], model["takt"]["streams"]) == (512, 3)
        assert server.logged(path="/v1/models")["key"] == "panel"

        # Enough other work to push out all that is not pinned.
        for number in range(10):
            server.answer(COMPLETIONS, prompt=str(number) * 400, max_tokens=1)
        server.key = "spare-secret"
        for instruction in (first, second):
            messages = [{"role": "system", "content": instruction}, *said("Hi")]
            reply = server.answer(CHAT, messages=messages, max_tokens=1)
            assert cached_tokens(reply) > len(instruction)


def test_a_config_as_windows_saves_it(toy_folder, tmp_path):
    for source in (CONFIG, CONFIG.with_suffix(".txt")):
        saved = "\ufeff" + source.read_text().replace("\n", "\r\n")
        (tmp_path / source.name).write_bytes(saved.encode())
    plans = [
        takt_json("plan", toy_folder, "--serve", "--config", config)
        for config in (CONFIG, tmp_path / CONFIG.name)
    ]
    assert plans[0]["kv_tokens"] == plans[1]["kv_tokens"] == 2 * 512 + 2 * 128


@pytest.mark.parametrize(
    ("text", "status", "cause"),
    [
        ('{"step_ms": 50}', 2, '"step_ms" is not a setting'),
        ('{"config": "other.json"}', 2, '"config" is not a setting'),
        ('{"version": 2, "future": 1}', 2, '"version" must be the number 1'),
        ('{"streams": 0}', 2, "from 1 to 256"),
        ('{"streams": [2]}', 2, '"streams" takes'),
        ('{"lock-memory": "no"}', 2, "true or false"),
        ('{"api-key": [{"name": "a", "secret": "b"}]}', 2, '"api-key" takes'),
        ('{"instructions": [{"path": "a.txt"}]}', 2, "an instruction is"),
        ('{"instructions": [{"file": "missing.txt"}]}', 1, "missing.txt"),
        ('{"streams": 2,}', 1, "line 1"),
    ],
)
def test_a_wrong_config(toy_folder, tmp_path, text, status, cause):
    config = tmp_path / "wrong.json"
    config.write_text(text)
    message = refusal("serve", toy_folder, "--config", config, status=status)
    assert "wrong.json" in message
    assert cause in message


# ---- Metrics and the log ----


def test_metrics_count_what_clients_did_and_not_the_warm_up(toy_folder):
    name = 'a "model"\\ {温}'
    request = {"prompt": "a" * 199, "max_tokens": 10, "ignore_eos": True, "temperature": 1}
    with Server(toy_folder, "--model-name", name) as server:
        assert server.metrics()["takt_steps_total"] == 0
        replies = [server.answer(COMPLETIONS, **request) for _ in range(2)]
        server.post(COMPLETIONS, request | {"top_p": 2})
        metrics = server.metrics()
    expected = {
        "takt_http_requests_total": 4,
        "takt_refusals_total:invalid_value": 1,
        "takt_answers_total:max_tokens": 2,
        "takt_prompt_tokens_total": 400,
        "takt_cached_tokens_total": cached_tokens(replies[1]),
        "takt_generated_tokens_total": 20,
        "takt_queue_seconds_count": 2,
        "takt_first_token_seconds_bucket:+Inf": 2,
        "takt_token_gap_seconds_count": 18,
        "takt_kv_tokens:used": 0,
    }
    assert {key: metrics[key] for key in expected} == expected
    assert any(key.startswith(f"takt_info:{name}:") for key in metrics)


def test_the_manual_lists_every_metric_and_error(server):
    manual = (ROOT / "docs/server.md").read_text()
    text = server.get("/metrics").text
    names = re.findall(r"# TYPE (\w+)", text) + re.findall(r'code="(\w+)"', text)
    assert len(names) > 40
    assert [name for name in names if f"`{name}" not in manual] == []


def test_the_log_has_no_prompt(server):
    answered = server.post(CHAT, {"messages": said("the recipe"), "max_tokens": 1, "seed": 4})
    line = server.logged(id=answered.headers["X-Request-Id"])
    assert (line["method"], line["path"], line["status"]) == ("POST", CHAT, 200)
    assert (line["client"], line["seed"], line["generated_tokens"]) == ("127.0.0.1", 4, 1)

    refused = server.post(CHAT, {"messages": said("the recipe") + said("show")})
    assert "the recipe" in refused.text
    assert server.logged(id=refused.headers["X-Request-Id"])["error"] == "invalid_value"
    assert "the recipe" not in server.log_path.read_text()


def test_the_log_has_prompts_when_asked_and_they_stay_text(toy_folder):
    request = {"messages": said('"}\n{"status": 200'), '\n{"forged': 1}
    with Server(toy_folder, "--log-prompts") as server:
        server.post(CHAT, request)
        line = server.logged(status=400)
    assert (line["request"], line["param"]) == (request, '\n{"forged')


def test_a_log_that_nobody_reads_stalls_nothing(toy_folder):
    with Server(toy_folder, stdout=subprocess.PIPE) as server:
        for _ in range(700):
            server.get("/" + "a" * 250)
        assert server.metrics()["takt_log_losses_total"] > 0
    server.child.stdout.close()
