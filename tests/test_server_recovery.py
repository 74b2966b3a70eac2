"""A server that nobody watches: the watchdog, the drain, and a warm restart."""

import json
import re
import signal
import stat
import time

import pytest
from administration import ASK
from served_tasks import ALARMS, CLASSIFY, task_options
from served_text import cached_tokens
from service_manager import SIGN_OF_LIFE, WATCHED, Manager
from serving import CHAT, COMPLETIONS, Server, error_of, events_of, reply_on, said, wait_until

LONG = ASK | {"prompt": "Pump 7 is hot. " * 40}


@pytest.fixture
def manager():
    with Manager() as bound:
        yield bound


# ---- The watchdog ----


@pytest.mark.full_speed
def test_a_hung_engine_fails_health_and_metrics_still_answer(toy_folder, tmp_path, stall, manager):
    options = ["--watchdog-ms", 300, *task_options(tmp_path, ALARMS)]
    with Server(toy_folder, *options, env=stall.env | manager.env | WATCHED) as server:
        wait_until(lambda: SIGN_OF_LIFE in manager.unread_messages())
        with stall:
            waiting = server.send(COMPLETIONS, **ASK)
            wait_until(lambda: not server.get("/health").ok)
            manager.unread_messages()
            for response in server.get("/health"), server.get("/ready"), server.post(CHAT, {}):
                assert error_of(response, 503)["code"] == "engine_stalled"
            assert server.answer(CLASSIFY, input="drip", deadline_ms=50)["rung"] == "rules"
            assert server.metrics()["takt_healthy"] == 0
            manager.unread_messages()
            wait_until(lambda: server.metrics()["takt_stalled_seconds"] > 0.7)
            assert manager.unread_messages() == []
        with waiting:
            assert reply_on(waiting).status == 200
        wait_until(lambda: server.get("/health").ok and SIGN_OF_LIFE in manager.unread_messages())


@pytest.mark.full_speed
def test_a_hung_server_still_ends_at_sigterm(toy_folder, stall):
    with Server(toy_folder, "--watchdog-ms", 1000, "--drain-ms", 0, env=stall.env) as server:
        server.exit_status = 1
        with stall, server.send(COMPLETIONS, **ASK):
            wait_until(lambda: server.open_requests() == 1)
            server.child.terminate()
            server.child.wait(60)
        assert "has hung" in server.notes()


# ---- Stopping ----


def test_sigterm_lets_open_requests_finish(toy_folder, manager):
    request = ASK | {"max_tokens": 480, "logprobs": 20, "stream": True}
    with (
        Server(toy_folder, env=manager.env | WATCHED) as server,
        server.send(COMPLETIONS, **request) as stream,
    ):
        wait_until(lambda: server.open_requests() == 1)
        manager.unread_messages()
        server.child.terminate()
        wait_until(lambda: not server.get("/ready").ok)
        wait_until(lambda: any(each.get("STOPPING") == "1" for each in manager.unread_messages()))
        refused = server.post(COMPLETIONS, ASK)
        assert error_of(refused, 503)["message"] == "the server is stopping"
        assert refused.headers["Connection"] == "close"
        assert server.get("/health").ok

        events = events_of(reply_on(stream).read().decode())
        assert (len(events), events[-1]["takt"]["finish"]) == (481, "max_tokens")
        assert server.child.wait(60) == 0


@pytest.mark.parametrize(("number", "drain_ms"), [(signal.SIGINT, 600_000), (signal.SIGTERM, 50)])
def test_ctrl_c_or_the_end_of_the_drain_ends_open_requests(slow_toy, number, drain_ms):
    request = {"prompt": "a" * 8000}
    with (
        Server(*slow_toy, "--drain-ms", drain_ms) as server,
        server.send(COMPLETIONS, **request) as whole,
        server.send(COMPLETIONS, **request, stream=True) as streamed,
    ):
        wait_until(lambda: server.open_requests() == 2)
        server.child.send_signal(number)
        assert reply_on(whole).status == 503
        (last,) = events_of(reply_on(streamed).read().decode())
        assert last["error"]["message"] == "the server is stopping"
        assert server.child.wait() == 0


# ---- A warm restart ----


def cached_and_text(server, path=COMPLETIONS, **request):
    reply = server.answer(path, **request or LONG)
    return cached_tokens(reply), reply["choices"][0]


def test_after_a_kill_each_key_finds_its_own_prefixes(toy_folder, tmp_path):
    keep = ["--prefix-cache", tmp_path / "prefixes"]
    file = tmp_path / "prefixes/model-1.prefixes"
    with Server(toy_folder, *keep, "--api-key", "one", "--api-key", "two", key="one") as server:
        cached, answer = cached_and_text(server)
        assert cached == 0
        # Pages are nearly all of the file. The request has ten, and the warm-up a few before them.
        page_bytes = server.metrics()["takt_memory_bytes:kv"] / (2 * 4096 / 64)
        wait_until(lambda: file.exists() and file.stat().st_size > 10 * page_bytes)
        server.kill()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600

    with Server(toy_folder, *keep, "--api-key", "two", "--api-key", "one", key="two") as server:
        assert cached_and_text(server) == (0, answer)
        server.key = "one"
        cached, again = cached_and_text(server)
        assert (cached >= 192, again) == (True, answer)


def test_instructions_are_restored_and_another_models_file_is_discarded(toys, tmp_path):
    instruction = "Answer the operators of line 3. " * 10
    config = tmp_path / "serve.json"
    config.write_text(json.dumps({"prefix-cache": "prefixes", "instructions": [instruction]}))
    chat = {"messages": [{"role": "system", "content": instruction}, *said("Hi")], "max_tokens": 1}
    restored = []
    for toy in toys[0], toys[0], toys[1], toys[1]:
        with Server(toy.path, "--config", config) as server:
            assert cached_and_text(server, CHAT, **chat)[0] >= len(instruction)
            count = re.search(r"restored (\d+) tokens", server.notes())
            restored.append(int(count[1]) >= len(instruction) if count else None)
            assert ("another model" in server.notes()) == (len(restored) == 3)
    assert restored == [None, True, None, True]


def test_a_prefix_cache_that_cannot_be_saved_is_told_of_once(toy_folder, tmp_path):
    (tmp_path / "file").touch()
    with Server(toy_folder, "--prefix-cache", tmp_path / "file/prefixes") as server:
        wait_until(lambda: server.metrics()["takt_prefix_save_failures_total"] >= 2)
        assert server.notes().count("is not being saved") == 1
        assert server.get("/ready").ok


def test_saving_rests_once_the_days_writes_are_spent_but_not_at_the_end(toy_folder, tmp_path):
    options = ["--prefix-cache", tmp_path, "--prefix-cache-writes", "1KiB"]
    with Server(toy_folder, *options) as server:
        server.answer(COMPLETIONS, **ASK)
        wait_until(lambda: server.metrics()["takt_prefix_saved_bytes_total"] > 0)
        time.sleep(0.5)  # For that save to end. The next is due a second after it.
        saved = server.metrics()["takt_prefix_saved_bytes_total"]
        server.answer(COMPLETIONS, **LONG)
        time.sleep(1.2)
        assert server.metrics()["takt_prefix_saved_bytes_total"] == saved
    with Server(toy_folder, *options) as server:
        assert cached_and_text(server)[0] >= 192
