"""A server on a GPU: what its requests cost there, what it keeps, and how it fails."""

import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from gpus import GPU, expect_no_complaint
from oracle import make_model, save_model
from serving import CHAT, COMPLETIONS, Server, error_of, events_of, said, wait_until
from support import takt_json
from toy_model import token_of

ROUNDING_BYTES = 4 << 16  # What the plan allows a driver for rounding up four buffers.
SMALL = ("--chunk", 16, "--streams", 4, "--context", 512)
ASK = {"max_tokens": 6, "ignore_eos": True, "seed": 3}
# The first four are picked from the GPU's shortlist, and the rest need every logit.
WAYS_TO_PICK = [
    {"temperature": 0},
    {"temperature": 1.5, "top_k": 64},
    {"temperature": 1.5, "top_k": 20, "top_p": 0.8},
    {"temperature": 1.5, "top_k": 40, "min_p": 0.3},
    {"temperature": 3, "top_k": 200},
    {"temperature": 1.5},
    {"temperature": 0, "presence_penalty": 2},
    {"temperature": 0, "logit_bias": {str(token_of("q")): 4}},
    {"temperature": 0, "logprobs": 3},
]


@pytest.fixture(scope="module")
def hybrid(tmp_path_factory):
    return save_model(make_model("qwen35"), tmp_path_factory.mktemp("qwen35"))


def everything_from(server):
    def complete(number):
        way = WAYS_TO_PICK[number]
        return server.answer(COMPLETIONS, prompt="Pump 7 leaks. " * (1 + number), **ASK, **way)[
            "choices"
        ]

    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(complete, range(len(WAYS_TO_PICK))))
    schema = {
        "type": "json_schema",
        "json_schema": {"name": "a", "schema": {"enum": ["leak", "noise"]}},
    }
    answers.append(
        server.answer(CHAT, messages=said("Hi"), seed=3, response_format=schema)["choices"]
    )
    return [*answers, server.answer("/v1/embeddings", input="a hum")["data"]]


@pytest.mark.full_speed
def test_requests_only_replay_what_the_load_has_run(shim, hybrid):
    with Server(hybrid, *SMALL) as server:
        expected = everything_from(server)
    plan = takt_json("plan", hybrid, "--serve", *SMALL, *GPU, env=shim.env)
    with Server(hybrid, *SMALL, *GPU, env=shim.env) as server:
        at_load = shim.take_calls()
        assert everything_from(server) == expected
        serving = shim.take_calls()
        assert server.metrics()["takt_gpu_memory_bytes"] == plan["gpu_bytes"]
        expect_no_complaint(server.log_path.read_text())

    assert plan["gpu_bytes"] - ROUNDING_BYTES <= sum(at_load["allocate"]) <= plan["gpu_bytes"]
    assert len(set(at_load["submit"])) == len(at_load["record"])
    assert serving.keys() == {"submit"}
    assert set(serving["submit"]) <= set(at_load["submit"])


@pytest.mark.full_speed
def test_a_shortlist_saves_the_trip_for_the_logits(shim, toy_folder):
    def submissions(**way):
        shim.take_calls()
        server.answer(COMPLETIONS, prompt="ab", cache_prompt=False, **ASK, **way)
        return len(shim.take_calls()["submit"])

    with Server(toy_folder, *SMALL, "--draft", "off", *GPU, env=shim.env) as server:
        assert submissions(temperature=1, top_k=20) == 2 * ASK["max_tokens"]
        assert submissions(temperature=1) == 3 * ASK["max_tokens"]


@pytest.mark.full_speed
def test_a_long_step_is_submitted_a_layer_at_a_time(shim, hybrid):
    def submissions(token_count):
        shim.take_calls()
        prompt = [token_of("a")] * token_count
        server.answer(COMPLETIONS, prompt=prompt, cache_prompt=False, max_tokens=1, temperature=0)
        return len(shim.take_calls()["submit"])

    layers = json.loads((hybrid / "config.json").read_text())["num_hidden_layers"]
    with Server(hybrid, *SMALL, "--draft", "off", *GPU, env=shim.env) as server:
        assert submissions(16) == submissions(8) + layers


def test_prefixes_and_states_are_saved_from_a_gpu_and_restored_to_one(driver, hybrid, tmp_path):
    tokens = random.Random(1).choices([token_of(letter) for letter in "abcdefg "], k=150)
    options = [*SMALL, "--prefix-cache", tmp_path, *GPU]
    with Server(hybrid, *options, env=driver.env) as server:
        server.answer(COMPLETIONS, prompt=tokens[:140], **ASK)
    with Server(hybrid, *options, env=driver.env) as server:
        warm = server.answer(COMPLETIONS, prompt=tokens, logprobs=3, **ASK)
    with Server(hybrid, *SMALL) as server:
        cold = server.answer(COMPLETIONS, prompt=tokens, logprobs=3, **ASK)
    assert warm["usage"]["prompt_tokens_details"]["cached_tokens"] >= 139
    assert warm["choices"] == cold["choices"]


def test_a_lost_device_fails_every_request_and_the_health_check(shim, toy_folder):
    endless = {"prompt": "ab", "max_tokens": 4000, "ignore_eos": True}
    options = ("--chunk", 16, "--streams", 2, *GPU)
    with Server(toy_folder, *options, env=shim.env) as server, ThreadPoolExecutor(3) as pool:
        stream = server.post(COMPLETIONS, endless | {"stream": True}, stream=True)
        lines = (line for line in stream.iter_lines(decode_unicode=True) if line)
        assert "error" not in events_of(next(lines))[0]
        others = [pool.submit(server.post, COMPLETIONS, endless) for _ in range(2)]
        wait_until(lambda: server.metrics()["takt_requests:waiting"] == 1)
        shim.lost.touch()

        assert events_of("\n".join(lines))[-1]["error"]["code"] == "device_lost"
        later = [server.post(COMPLETIONS, endless), server.get("/health"), server.get("/ready")]
        for reply in [other.result() for other in others] + later:
            assert error_of(reply, 503)["code"] == "device_lost", json.dumps(reply.json())
        assert server.open_requests() == 0
        assert server.metrics()["takt_kv_tokens:used"] == 0
