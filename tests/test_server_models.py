"""Several models in one server: names, swaps, canaries and shadows."""

import hashlib
import json
import os
import shutil
from collections import Counter

import pytest
from administration import ADMIN, ASK, AdministeredServer, Load
from served_tasks import ALARMS, CLASSIFY, EMBEDDINGS, task_options
from served_text import budget_of
from serving import COMPLETIONS, Server, error_of, events_of, only, reply_on, wait_until
from support import refusal, takt_json
from toy_model import END

SMALL = ["--context", 512]


@pytest.fixture(scope="module")
def pair(toys):
    """The second toy is named "next". Tests leave the server as they found it."""
    with AdministeredServer(toys[0].path, "--model", f"next={toys[1].path}", *SMALL) as server:
        yield server


def tight_server(model, *options, serving=()):
    """With room for one toy and its instructions' tokenizer, and not for two."""
    budget = budget_of(model, *SMALL, *options) + (1 << 20)
    return AdministeredServer(model, *SMALL, *options, *serving, "--memory", budget)


def half_copies(toy, folder):
    whole = toy.path.read_bytes()
    kept = len(whole) * 6 // 10
    cut, blank = folder / "cut.gguf", folder / "blank.gguf"
    cut.write_bytes(whole[:kept])
    blank.write_bytes(whole[:kept].ljust(len(whole), b"\0"))
    return {cut: "truncated", blank: "blank"}


# ---- Names ----


def test_a_request_gets_the_model_that_it_names(pair, toys):
    assert pair.says(model="next") == ("next", toys[1].text)
    assert pair.says(model="main") == pair.says(model="any") == ("main", toys[0].text)
    assert [model.id for model in pair.client().models.list()] == ["main", "next"]
    assert pair.client().models.retrieve("next").id == "next"
    assert pair.answer(EMBEDDINGS, model="next", input="a")["model"] == "next"


@pytest.mark.full_speed
def test_models_share_one_budget(toys, tmp_path):
    config = toys[1].path.parent / "serve.json"
    config.write_text(json.dumps({"model": [f"next={toys[1].path.name}"], "context": 512}))
    budget = budget_of(toys[0].path, "--config", config)
    assert budget > budget_of(toys[0].path, *SMALL) + 2 * toys[1].path.stat().st_size
    with AdministeredServer(toys[0].path, "--config", config, "--memory", budget) as server:
        assert server.says(model="next") == ("next", toys[1].text)
        assert server.metrics()["takt_memory_planned_bytes"] == budget
        error = error_of(server.ask_for("load", model="third", path=toys[0].path), 422)
        assert "budget" in error["message"]
        assert server.status_bytes("VmHWM") <= budget


@pytest.mark.parametrize(
    ("value", "cause"),
    [("next", "takes NAME=MODEL"), ("={}", "takes NAME=MODEL"), ("main={}", "two models")],
)
def test_a_wrong_name(toys, value, cause):
    options = ["--port", 0, "--model-name", "main", "--model", value.format(toys[1].path)]
    assert cause in refusal("serve", toys[0].path, *options, status=2)


def test_a_model_is_loaded_and_unloaded(pair, toys):
    before = pair.roster()
    listed = pair.change("load", model="третья", path=toys[1].path, context=256)["models"][2]
    assert (listed["model"], listed["context"]) == ("третья", 256)
    assert pair.says(model="третья") == ("третья", toys[1].text)
    assert error_of(pair.ask_for("load", model="next", path=toys[1].path), 409)
    assert error_of(pair.ask_for("load", model="a\x85b", path=toys[1].path), 400)
    assert error_of(pair.ask_for("unload", model="main"), 409)
    assert error_of(pair.ask_for("unload", model="fourth"), 404)
    assert pair.change("unload", model="третья") == before


def test_a_server_with_only_tasks_can_be_given_a_model(toys, tmp_path):
    with AdministeredServer(None, *task_options(tmp_path, ALARMS), *SMALL) as server:
        assert server.answer(CLASSIFY, input="drip")["rung"] == "rules"
        assert error_of(server.ask_for("swap", path=toys[0].path), 404)
        server.change("load", model="late", path=toys[0].path)
        assert server.answer(CLASSIFY, input="hot")["rung"] == "model"
        assert server.says() == ("late", toys[0].text)


# ---- Swaps ----


@pytest.mark.parametrize("fits_both", [True, pytest.param(False, marks=pytest.mark.full_speed)])
def test_swaps_under_load_fail_no_request(toys, tmp_path, fits_both):
    tasks = task_options(tmp_path, ALARMS)
    old, new = toys
    server = AdministeredServer(old.path, *tasks) if fits_both else tight_server(old.path, *tasks)
    with server, Load(server) as load:
        confidences = []
        for action, body, toy in [("swap", {"path": new.path}, new), ("rollback", {}, old)] * 2:
            count = len(load.replies)
            wait_until(lambda count=count: len(load.replies) > count + 8)
            assert (server.change(action, **body)["pause_ms"] == 0) == fits_both
            assert server.says() == ("main", toy.text)
            confidences.append(server.answer(CLASSIFY, input="hot")["confidence"])
        load.__exit__()
        wait_until(lambda: server.roster()["retiring"] == 0)
        metrics = server.metrics()
        assert fits_both or server.status_bytes("VmHWM") <= metrics["takt_memory_budget_bytes"]
    assert set(load.replies) == {(200, old.text), (200, new.text)}
    assert confidences[0] == confidences[2] != confidences[1] == confidences[3]
    assert metrics["takt_generated_tokens_total"] >= 12 * len(load.replies)


def unread_stream(server):
    """So long that it cannot end before it is read."""
    body = ASK | {"max_tokens": 480, "logprobs": 20, "stream": True}
    connection = server.send(COMPLETIONS, **body)
    wait_until(server.open_requests)
    return connection


def text_of(connection):
    return "".join(
        event["choices"][0]["text"] for event in events_of(reply_on(connection).read().decode())
    )


def start_swap(server, toy):
    server.key = "root"
    swap = server.send("/admin/models/swap", path=str(toy.path))
    wait_until(lambda: server.roster()["models"][0]["state"] == "changing")
    return swap


def test_a_running_request_finishes_on_the_old_model(toys):
    old, new = toys
    with AdministeredServer(old.path, *SMALL) as server:
        _, expected = server.says(max_tokens=480)
        with unread_stream(server) as stream:
            assert server.change("swap", path=new.path)["retiring"] == 1
            assert server.says() == ("main", new.text)
            assert text_of(stream) == expected
        wait_until(lambda: server.roster()["retiring"] == 0)


@pytest.mark.full_speed
def test_requests_queue_while_models_take_turns(toys):
    old, new = toys
    with tight_server(old.path) as server:
        _, expected = server.says(max_tokens=480)
        with unread_stream(server) as stream, start_swap(server, new) as swap:
            assert server.get("/ready").ok
            assert error_of(server.ask_for("rollback"), 409)
            for deadline in 30, 30.0:
                error = error_of(server.post(COMPLETIONS, ASK | {"deadline_ms": deadline}), 503)
                assert error["code"] == "deadline_unreachable"
                assert "swapped" in error["message"]
            with server.send(COMPLETIONS, **ASK):
                wait_until(lambda: server.open_requests() == 2)
            wait_until(lambda: server.open_requests() == 1)

            with server.send(COMPLETIONS, **ASK, stream=True) as queued:
                wait_until(lambda: server.open_requests() == 2)
                assert text_of(stream) == expected
                assert text_of(queued) == new.text
            assert reply_on(swap).status == 200


@pytest.mark.full_speed
def test_a_swap_gives_up_on_requests_that_do_not_end(toys):
    with tight_server(toys[0].path, serving=["--drain-ms", 100]) as server, unread_stream(server):
        assert "--drain-ms" in error_of(server.ask_for("swap", path=toys[1].path), 409)["message"]
        assert server.says() == ("main", toys[0].text)


@pytest.mark.full_speed
def test_a_swaps_queue_is_bounded_and_outlasts_sigterm(toys):
    with (
        tight_server(toys[0].path, "--streams", 1, "--queue", 0) as server,
        unread_stream(server) as stream,
        start_swap(server, toys[1]) as swap,
        server.send(COMPLETIONS, **ASK, stream=True) as queued,
    ):
        wait_until(lambda: server.open_requests() == 2)
        assert error_of(server.post(COMPLETIONS, ASK), 429)
        server.child.terminate()
        wait_until(lambda: not server.get("/ready").ok)
        text_of(stream)
        assert text_of(queued) == toys[1].text
        assert reply_on(swap).status == 200
        assert server.child.wait(60) == 0


@pytest.mark.parametrize("fits_both", [True, pytest.param(False, marks=pytest.mark.full_speed)])
def test_a_bad_file_changes_nothing(toys, tmp_path, fits_both):
    old, new = toys
    (tmp_path / "notes.gguf").write_text("Not a model")
    bad = half_copies(new, tmp_path) | {tmp_path / "notes.gguf": "GGUF", tmp_path / "no": "/no"}
    wrong = [{"sha256": "0" * 64}, {"known_answer": "1" * 16}, {"weights": "q3"}]
    server = AdministeredServer(old.path, *SMALL) if fits_both else tight_server(old.path)
    with server, Load(server, clients=2) as load:
        for path, cause in bad.items():
            assert cause in error_of(server.ask_for("swap", path=path), 422)["message"]
        for body in wrong:
            assert error_of(server.ask_for("swap", path=new.path, **body), 422)
        assert error_of(server.ask_for("rollback"), 409)
        assert server.says() == ("main", old.text)
        assert server.metrics()["takt_model_changes_total:refused"] == len(bad) + len(wrong) + 1
    assert set(load.replies) == {(200, old.text)}


def test_a_swap_can_be_held_to_what_the_doctor_found(pair, toys):
    path = toys[1].path
    sha256 = hashlib.sha256(path.read_bytes()).hexdigest()
    known_answer = takt_json("doctor", path)["model"]["logits_hash"]
    roster = pair.change(
        "swap", model="next", path=path, sha256=sha256.upper(), known_answer=known_answer
    )
    assert roster["models"][1]["known_answer"] == known_answer


@pytest.mark.full_speed
def test_a_file_that_was_written_over_is_no_way_back(toys, tmp_path):
    old, new = toys
    path = shutil.copy(old.path, tmp_path / "model.gguf")
    with tight_server(path) as server:
        shutil.copy(new.path, path)
        assert "could not come back" in error_of(server.ask_for("swap", path=path), 422)["message"]
        assert server.says() == ("main", old.text)
        server.change("swap", path=path, force=True)
        assert "no longer the model" in error_of(server.ask_for("rollback"), 422)["message"]
        assert server.says() == ("main", new.text)


# ---- The self-check at the start ----


def test_a_model_that_fails_its_check_leaves_the_lower_rungs(toys, tmp_path):
    class UnreadyServer(AdministeredServer):
        announcement = r"listening at (\S+) but not ready"

    _, blank = half_copies(toys[0], tmp_path)
    with UnreadyServer(blank, *task_options(tmp_path, ALARMS), *SMALL) as server:
        assert server.get("/health").ok
        assert "blank" in error_of(server.get("/ready"), 503)["message"]
        assert error_of(server.post(COMPLETIONS, ASK), 503)["code"] == "not_ready"
        assert server.answer(CLASSIFY, input="drip")["rung"] == "rules"
        assert server.metrics()["takt_ready"] == 0
        assert server.roster()["models"][0]["state"] == "failed"

        server.change("swap", path=toys[0].path)
        assert server.get("/ready").ok
        assert server.answer(CLASSIFY, input="hot")["rung"] == "model"


# ---- Canaries and shadows ----


def test_a_canary_gets_its_share_and_keeps_its_conversations(pair, toys):
    sides = {("main", toys[0].text), ("next", toys[1].text)}
    pair.change("canary", to="next", percent=25)
    counts = Counter(pair.says() for _ in range(40))
    assert (counts.keys(), counts["next", toys[1].text]) == (sides, 10)

    def side_of(conversation):
        (side,) = {pair.says({"X-Conversation-Id": str(conversation)}) for _ in range(3)}
        return side

    assert {side_of(conversation) for conversation in range(20)} == sides
    assert {pair.answer(EMBEDDINGS, input="a")["model"] for _ in range(4)} == {"main"}
    assert error_of(pair.ask_for("unload", model="next"), 409)
    assert error_of(pair.ask_for("canary", to="main", percent=5), 400)["param"] == "to"
    assert error_of(pair.ask_for("canary", to="next", percent=101), 400)["param"] == "percent"
    pair.change("canary", percent=0)
    assert {pair.says()[0] for _ in range(8)} == {"main"}


def test_a_shadow_is_compared_and_never_seen(pair, toys):
    def compared():
        metrics = pair.metrics()
        outcomes = ("same", "different", "skipped")
        return [metrics[f"takt_shadow_answers_total:next:{outcome}"] for outcome in outcomes]

    pair.change("shadow", to="next", percent=100)
    assert pair.says() == ("main", toys[0].text)
    wait_until(lambda: compared() == [0, 1, 0])
    assert pair.says(logit_bias=only("x"), max_tokens=200) == ("main", "x" * 200)
    wait_until(lambda: compared() == [1, 1, 0])
    with unread_stream(pair):
        pass
    wait_until(lambda: compared() == [1, 1, 1] and pair.open_requests() == 0)

    texts = [toy.text.encode() for toy in toys]
    agreement = len(os.path.commonprefix(texts)) / max(map(len, texts))
    assert pair.metrics()["takt_shadow_agreement_total:next"] == pytest.approx(1 + agreement)
    pair.change("shadow", percent=0)


def test_a_shadow_gets_the_very_tokens_that_were_sent(toys):
    path = toys[0].path
    with AdministeredServer(path, "--model", f"twin={path}", *SMALL) as server:
        server.change("shadow", to="twin", percent=100)
        # Their text would be tokenized otherwise, and an echo spells it out.
        tokens = server.answer("/tokenize", content=f"a{END}", parse_special=True)["tokens"]
        server.says(prompt=tokens, echo=True)

        def compared():
            metrics = server.metrics()
            outcomes = ("same", "different", "skipped")
            return [each for each in outcomes if metrics[f"takt_shadow_answers_total:twin:{each}"]]

        assert wait_until(compared) == ["same"]


# ---- Who may, and the audit log ----


def test_with_no_admin_key_there_are_no_admin_routes(server):
    assert "--admin-key" in error_of(server.get("/admin/models", headers=ADMIN), 404)["message"]


def test_an_admin_key_is_no_clients_key(toys):
    options = ["--port", 0, "--api-key", "same", "--admin-key", "same"]
    assert "must differ" in refusal("serve", toys[0].path, *options, status=2)
    env = {"TAKT_ADMIN_KEY": "root"}
    with Server(toys[0].path, "--api-key", "panel", *SMALL, key="panel", env=env) as server:
        assert error_of(server.get("/admin/models"), 401)
        assert error_of(server.post(COMPLETIONS, ASK, headers=ADMIN), 401)
        assert server.get("/admin/models", headers=ADMIN).ok


def test_the_audit_log_has_every_change_and_a_bounded_count_of_refused_keys(toys, tmp_path):
    path = tmp_path / "audit.jsonl"
    path.write_text('{"event": "earlier"}\n')
    with AdministeredServer(toys[0].path, "--audit-log", path, *SMALL) as server:
        server.change("swap", path=toys[1].path)
        server.ask_for("swap", path='no\\"such')
        server.ask_for("swap", file="x")
        for _ in range(150):
            server.get("/admin/models?key=guess", headers={"Authorization": "Bearer guess"})
        server.roster()
    assert "guess" not in path.read_text()
    earlier, *lines = map(json.loads, path.read_text().splitlines())
    changes, refusals, last = lines[:5], lines[5:-1], lines[-1]

    assert earlier == {"event": "earlier"}
    assert [(line["outcome"], line.get("source")) for line in changes] == [
        ("asked", str(toys[1].path)),
        ("done", str(toys[1].path)),
        ("asked", 'no\\"such'),
        ("refused", 'no\\"such'),
        ("refused", None),
    ]
    assert {(line["key"], line["client"]) for line in changes} == {("admin-1", "127.0.0.1")}
    events = Counter(line["event"] for line in refusals)
    counted = sum(line.get("count", 0) for line in [*refusals, last])
    assert 100 <= events["refused_key"] < 150 == events["refused_key"] + counted
