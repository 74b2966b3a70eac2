"""Models with recurrent layers or sliding windows, whose cached prefixes need a kept state."""

import json
import random

import pytest
from administration import AdministeredServer
from oracle import edit_json, make_model, save_model
from served_tasks import ALARMS, CLASSIFY, task_options
from served_text import cached_tokens, plan_of
from serving import CHAT, COMPLETIONS, Server, said
from toy_model import TEMPLATE, token_of

ASK = {"max_tokens": 8, "temperature": 0, "ignore_eos": True}


@pytest.fixture(scope="module", params=["qwen35", "lfm2", "gemma3"])
def hybrid(request, tmp_path_factory):
    """As Qwen3.5's does, its template refuses a conversation with nothing from the user."""
    folder = save_model(make_model(request.param), tmp_path_factory.mktemp(request.param))
    demand = (
        "{{ raise_exception('no user') if 'user' not in messages | map(attribute='role') | list }}"
    )
    edit_json(folder / "tokenizer_config.json", chat_template=demand + TEMPLATE)
    return folder


def test_a_saved_prefix_is_extended_after_a_restart(hybrid, tmp_path):
    tokens = random.Random(1).choices([token_of(letter) for letter in "abcdefg "], k=1040)
    options = ["--prefix-cache", tmp_path, "--memory", "256MiB"]
    with Server(hybrid, *options) as server:
        server.answer(COMPLETIONS, prompt=tokens[:1000], **ASK)
    with Server(hybrid, *options) as server:
        warm = server.answer(COMPLETIONS, prompt=tokens, logprobs=3, **ASK)
        warm_steps = server.metrics()["takt_steps_total"]
        cold = server.answer(COMPLETIONS, prompt=tokens, logprobs=3, cache_prompt=False, **ASK)
        cold_steps = server.metrics()["takt_steps_total"] - warm_steps
    assert cached_tokens(warm) >= 999
    assert cached_tokens(cold) == 0
    assert cold_steps - warm_steps >= 1000 // 64 - 1
    assert warm["choices"] == cold["choices"]


@pytest.mark.full_speed
def test_instructions_and_tasks_keep_their_states(hybrid, tmp_path):
    instructions = [f"Answer the operators of line {line}. " * 4 for line in range(3)]
    config = tmp_path / "serve.json"
    config.write_text(json.dumps({"instructions": instructions, "prefix-cache": "prefixes"}))
    task = ALARMS | {"instruction": "Sort the alarm. " * 40}
    options = ["--config", config, "--streams", 1, *task_options(tmp_path, task)]
    for _ in "the first start", "a restart":
        with Server(hybrid, *options) as server:
            for number in range(12):
                server.answer(CHAT, messages=said(f"{number} " * 40), **ASK)
            before = server.metrics()
            assert server.answer(CLASSIFY, input="a hum")["rung"] == "model"
            after = server.metrics()
            prompt, cached = (
                after[name] - before[name]
                for name in ("takt_prompt_tokens_total", "takt_cached_tokens_total")
            )
            assert cached > 0.8 * prompt > 400

            for text in instructions:
                chat = ASK | {"messages": [{"role": "system", "content": text}, *said("Hi")]}
                warm = server.answer(CHAT, logprobs=True, **chat)
                assert cached_tokens(warm) >= len(text)
                cold = server.answer(CHAT, logprobs=True, cache_prompt=False, **chat)
                assert warm["choices"] == cold["choices"]
    assert after["takt_memory_bytes:states"] > 0


@pytest.mark.full_speed
def test_states_come_before_the_pool_and_the_context_before_streams(hybrid, tmp_path):
    config = tmp_path / "serve.json"
    config.write_text(json.dumps({"instructions": ["One.", "Two."], "context": 512}))
    ample = plan_of(hybrid, "--config", config)
    assert (ample["streams"], ample["states"]) == (8, 8 + 2 + 10)

    filled = plan_of(hybrid, "--config", config, "--memory", ample["total_bytes"])
    assert (filled["states"], filled["kv_tokens"]) == (ample["states"], ample["kv_tokens"])

    least = ["--streams", 2, "--kept-states", 1, "--kv-tokens", 512, "--max-connections", 128]
    budget = plan_of(hybrid, "--config", config, *least)["total_bytes"]
    tight = plan_of(hybrid, "--config", config, "--memory", budget)
    assert (tight["streams"], tight["states"], tight["context_tokens"]) == (2, 2 + 2 + 1, 512)


def test_a_swap_and_its_rollback_keep_the_states(hybrid):
    with AdministeredServer(hybrid, "--context", 512) as server:
        before = server.metrics()["takt_memory_bytes:states"], server.says()
        for action, body in ("swap", {"path": hybrid}), ("rollback", {}):
            server.change(action, **body)
            assert (server.metrics()["takt_memory_bytes:states"], server.says()) == before
