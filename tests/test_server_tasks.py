"""/v1/classify, /v1/extract and /v1/tasks, and their answers when the model gives none."""

import json
import random
import re

import jsonschema
import pytest
from served_tasks import (
    ALARMS,
    CLASSIFY,
    EXTRACT,
    LOADING_BYTES,
    LONG_MS,
    ORDERS,
    gist,
    task_options,
)
from serving import CHAT, COMPLETIONS, Server, error_of, said, wait_until
from support import refusal, takt, takt_json

PLAIN = {"version": 1, "name": "plain", "labels": ["Leak", "Other"], "rules": ALARMS["rules"]}


@pytest.fixture(scope="module")
def tasks(tmp_path_factory):
    return task_options(tmp_path_factory.mktemp("tasks"), ALARMS, ORDERS)


@pytest.fixture(scope="module")
def full(toy_folder, tasks):
    with Server(toy_folder, *tasks, "--api-key", "secret", key="secret") as running:
        yield running


@pytest.fixture(scope="module")
def modelless(tasks, tmp_path_factory):
    plain = task_options(tmp_path_factory.mktemp("plain"), PLAIN)
    with Server(None, *tasks, *plain, "--task-jobs", 4, "--task-text", 100) as running:
        yield running


# ---- Answers ----


def test_a_rule_answers(full):
    answer = full.answer(CLASSIFY, input="a LEAK at pump 7")
    assert 0 < answer.pop("ms") < LONG_MS
    assert answer.pop("why").startswith('rules: "Leak" at 1.00')
    expected = {"task": "alarms", "label": "Leak", "rung": "rules", "confidence": 1, "sure": True}
    assert answer == expected


def test_a_list_is_answered_in_order_and_logged_without_its_texts(full):
    response = full.post(CLASSIFY, {"input": ["smoke", "leak", ""], "priority": 3})
    results = response.json()["results"]
    assert [result["rung"] for result in results] == ["model", "rules", "model"]
    assert gist(results[0]) == gist(full.answer(CLASSIFY, task="alarms", input="smoke"))

    line = full.logged(id=response.headers["X-Request-Id"])
    assert (line["task"], line["rungs"], line["unsure"]) == ("alarms", {"rules": 1, "model": 2}, 0)
    assert "smoke" not in full.log_path.read_text()


def test_fields_come_from_a_rule_or_the_model(full):
    by_rule, by_model = full.answer(EXTRACT, input=["fix P-12", "fix it"])["results"]
    assert (by_rule["fields"], by_rule["rung"]) == ({"pump": 12}, "rules")
    assert by_model["rung"] == "model"
    jsonschema.validate(by_model["fields"], ORDERS["schema"])


def test_tasks_are_listed_with_the_rungs_that_they_have_here(full, modelless):
    alarms, orders = full.get("/v1/tasks").json()["data"]
    assert (alarms["labels"], alarms["rungs"]) == (ALARMS["labels"], ["rules", "model"])
    assert (orders["schema"], orders["deadline_ms"]) == (ORDERS["schema"], LONG_MS)
    assert modelless.get("/v1/tasks").json()["data"][0]["rungs"] == ["rules"]


def test_tasks_need_the_key(full):
    wrong = {"Authorization": "Bearer other"}
    for method, path in [("POST", CLASSIFY), ("POST", EXTRACT), ("GET", "/v1/tasks")]:
        error_of(full.request(method, path, wrong, json={"input": "leak"}), 401)


def test_one_key_finds_nothing_of_another_in_the_cache(toy_folder, tmp_path):
    options = [*task_options(tmp_path, ALARMS, PLAIN), "--api-key", "a", "--api-key", "b"]
    with Server(toy_folder, *options, key="a") as server:

        def computed_tokens(key):
            before = server.metrics()
            headers = {"Authorization": f"Bearer {key}"}
            server.answer(CLASSIFY, headers, task="alarms", input="smoke " * 100)
            grown = {name: value - before[name] for name, value in server.metrics().items()}
            return grown["takt_prompt_tokens_total"] - grown["takt_cached_tokens_total"]

        first, again, other = map(computed_tokens, "aab")
    assert again < 300 < 600 < min(first, other)


@pytest.mark.parametrize(
    ("path", "body", "status", "param"),
    [
        (CLASSIFY, {"input": "x"}, 400, "task"),
        (CLASSIFY, {"task": "absent", "input": "x"}, 404, "task"),
        (CLASSIFY, {"task": "orders", "input": "x"}, 400, "task"),
        (EXTRACT, {}, 400, "input"),
        (EXTRACT, {"input": 7}, 400, "input"),
        (EXTRACT, {"input": []}, 400, "input"),
        (EXTRACT, {"input": ["x"] * 5}, 400, "input"),
        (EXTRACT, {"input": ["x", None]}, 400, "input[1]"),
        (EXTRACT, {"input": ["x", "x" * 101]}, 400, "input[1]"),
        (EXTRACT, {"input": "x", "deadline_ms": -1}, 400, "deadline_ms"),
        (EXTRACT, {"input": "x", "private": "yes"}, 400, "private"),
        (EXTRACT, {"input": "x", "stream": True}, 400, "stream"),
    ],
)
def test_wrong_requests_are_refused_by_name(modelless, path, body, status, param):
    assert error_of(modelless.post(path, body), status)["param"] == param


def test_any_text_gives_valid_json(modelless):
    chance = random.Random(1)
    pieces = ["leak", "drip", " ", '"', "\\", "\0", "\n", "泵", "😀", "%s"]
    for _ in range(25):
        texts = ["".join(chance.choices(pieces, k=chance.randrange(12))) for _ in range(4)]
        results = modelless.answer(CLASSIFY, task="plain", input=texts)["results"]
        hints = [re.search(r"(?<![a-z])(leak|drip)(?![a-z])", text) for text in texts]
        assert [result["label"] for result in results] == [hint and "Leak" for hint in hints]


# ---- A model that is missing, loading, stalled or overloaded ----


def test_a_server_with_no_model_says_so(modelless):
    hinted, unknown = modelless.answer(CLASSIFY, task="alarms", input=["drip", "?"])["results"]
    assert (gist(hinted), gist(unknown)) == (("Leak", "rules", False), ("Other", "none", False))
    assert hinted["why"].endswith("model: none is loaded")
    assert modelless.answer(EXTRACT, input="?")["fields"] is None

    assert "alarms goes without its model rung" in modelless.notes()
    assert modelless.get("/ready").status_code == 200
    assert modelless.get("/v1/models").json()["data"] == []
    error = error_of(modelless.post(CHAT, {"messages": said("Hi")}), 404)
    assert error["message"] == "this server has no language model"


class LoadingServer(Server):
    announcement = r"answering tasks at (\S+) while"


@pytest.mark.full_speed
def test_tasks_are_answered_while_the_model_loads(toy_folder, tasks, stall):
    stall.path.touch()
    with LoadingServer(toy_folder, *tasks, env=stall.env) as server:
        with stall:
            answer = server.answer(CLASSIFY, input="drip")
            error_of(server.get("/ready"), 503)
        assert gist(answer) == ("Leak", "rules", False)
        wait_until(lambda: server.get("/ready").status_code == 200)
        assert server.answer(CLASSIFY, input="drip")["rung"] == "model"


@pytest.mark.full_speed
def test_a_stalled_model_leaves_the_lower_rung_to_answer(toy_folder, tasks, stall):
    with Server(toy_folder, *tasks, env=stall.env) as server:
        with stall:
            answer = server.answer(CLASSIFY, input="drip", deadline_ms=300)
        assert gist(answer) == ("Leak", "rules", False)
        assert "deadline" in answer["why"]
        assert server.answer(CLASSIFY, input="drip")["rung"] == "model"
        metrics = server.metrics()
    assert metrics["takt_task_answers_total:alarms:rules"] == 1
    assert metrics["takt_task_answers_total:alarms:model"] == 1
    assert metrics["takt_task_unsure_answers_total:alarms"] == 1


def test_an_overloaded_model_or_task_still_answers(slow_toy, tasks):
    options = ["--streams", 1, "--queue", 1, "--task-jobs", 1]
    with (
        Server(*slow_toy, *tasks, *options) as server,
        server.send(COMPLETIONS, prompt="x" * 4000, max_tokens=4000, ignore_eos=True),
    ):
        wait_until(server.open_requests)
        with server.send(CLASSIFY, input="drip", deadline_ms=2**31 - 1):
            wait_until(lambda: server.open_requests() == 2)
            answer = server.answer(CLASSIFY, input="drip")
        assert gist(answer) == ("Leak", "rules", False)
        assert answer["why"].endswith("overloaded: all of the task's jobs were in use")

        # The client that left has given its job back.
        wait_until(lambda: server.open_requests() == 1)
        answer = server.answer(CLASSIFY, input="drip", deadline_ms=500)
        assert gist(answer) == ("Leak", "rules", False)
        assert "deadline" in answer["why"]
        assert "overloaded" not in answer["why"]


# ---- Drift ----


def test_drift_is_a_metric(tmp_path):
    rows = [f"pump {i} {'leaks,Leak' if i % 2 else 'is hot,Overheating'}" for i in range(100)]
    (tmp_path / "rows.csv").write_text("\n".join(["text,label", *rows]))
    takt("train", tmp_path / "rows.csv", "-o", tmp_path / "pumps.classifier")
    with Server(None, "--task", tmp_path / "pumps.classifier") as server:
        assert "takt_task_drift_distance:pumps:length" not in server.metrics()
        server.answer(CLASSIFY, input=["a text that is longer than any it was trained on"] * 40)
        metrics = server.metrics()
    assert metrics["takt_task_answers_total:pumps:classifier"] == 40
    assert metrics["takt_task_drift_distance:pumps:length"] == 1
    assert metrics["takt_task_drift_p_value:pumps:length"] < 1e-6
    assert 0 < metrics["takt_task_drift_distance:pumps:confidence"] <= 1


# ---- Options and the plan ----


def test_tasks_come_from_a_config(tmp_path):
    task_options(tmp_path, ALARMS, ORDERS)
    config = tmp_path / "line.json"
    config.write_text(json.dumps({"version": 1, "task": ["alarms.json", "orders.json"]}))
    with Server(None, "--config", config) as server:
        assert server.answer(EXTRACT, input="P-3")["fields"] == {"pump": 3}


def test_wrong_options_are_refused(tasks):
    assert "needs a MODEL or a --task" in refusal("serve", status=2)
    assert "two tasks are named alarms" in refusal("serve", *tasks, *tasks, status=2)
    assert "--task-text takes" in refusal("serve", *tasks, "--task-text", "2MiB", status=2)
    assert "absent.json" in refusal("serve", "--task", "absent.json")


@pytest.mark.full_speed
@pytest.mark.parametrize("has_model", [False, True])
def test_the_plan_covers_the_tasks(toy_folder, tasks, has_model):
    model = toy_folder if has_model else None
    options = [*tasks, "--threads", 1, "--context", 512, "--kv-tokens", 1024]
    planning = ["plan", *filter(None, [model]), "--serve", *options]
    plan = takt_json(*planning)
    total = plan.pop("total_bytes")
    assert plan["task_bytes"] > 0
    assert total == sum(size for name, size in plan.items() if name.endswith("_bytes"))
    assert "budget" in refusal(*planning, "--memory", total - LOADING_BYTES)

    with Server(model, *options, "--memory", total + LOADING_BYTES) as server:
        assert server.metrics()["takt_memory_planned_bytes"] == pytest.approx(total, rel=0.01)
        for path in CLASSIFY, EXTRACT:
            server.answer(path, input=["x" * 4000] * 64, deadline_ms=100)
        assert server.status_bytes("VmHWM") <= total
