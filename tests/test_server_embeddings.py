"""/v1/embeddings, on a language model and on an ONNX encoder."""

import numpy as np
import pytest
import torch
from onnx_models import probe
from served_tasks import EMBEDDINGS, LOADING_BYTES
from served_text import plan_of
from serving import CHAT, Server, error_of, said, wait_until
from support import refusal
from toy_model import TOKENIZER, WIDTH
from transformers import AutoModel

TEXTS = ["the pump leaks", "温度", "a bearing is hot " * 8]


@pytest.fixture(scope="module")
def both(toy_folder, tiny_encoder):
    options = ["--model-name", "toy", "--weights", "f16", "--context", 512, "--streams", 2]
    with Server(toy_folder, *options, "--queue", 0, "--encoder", tiny_encoder) as running:
        yield running


def embed(server, **body):
    reply = server.answer(EMBEDDINGS, **body)
    assert [item["index"] for item in reply["data"]] == list(range(len(reply["data"])))
    return np.array([item["embedding"] for item in reply["data"]], np.float32)


# ---- The language model ----


def test_each_pooling_matches_transformers(both, toy_folder):
    reference = AutoModel.from_pretrained(toy_folder, dtype=torch.float32)
    with torch.no_grad():
        inputs = [torch.tensor([TOKENIZER.encode(text).ids]) for text in TEXTS]
        states = [reference(ids).last_hidden_state[0].numpy() for ids in inputs]
    pools = {
        None: lambda rows: rows[-1],
        "last": lambda rows: rows[-1],
        "mean": lambda rows: rows.mean(0),
    }
    for pooling, pool in pools.items():
        vectors = embed(both, model="toy", input=TEXTS, pooling=pooling)
        for vector, expected in zip(vectors, map(pool, states), strict=True):
            assert vector @ expected / np.linalg.norm(expected) == pytest.approx(1, abs=1e-3)


def test_openais_client_gets_the_same_bits_in_base64(both):
    reply = both.client().embeddings.create(model="toy", input=TEXTS)
    vectors = np.array([item.embedding for item in reply.data], np.float32)
    assert np.array_equal(vectors, embed(both, model="toy", input=TEXTS))
    tokens = sum(len(TOKENIZER.encode(text).ids) for text in TEXTS)
    assert reply.model == "toy"
    assert reply.usage.prompt_tokens == reply.usage.total_tokens == tokens


def test_a_reply_meets_openais_schema(both, validate):
    replies = [both.answer(EMBEDDINGS, model=model, input=TEXTS) for model in ("toy", "other")]
    validate("CreateEmbeddingResponse", *replies)


def test_tokens_and_lists_longer_than_the_queue_give_the_same_bits(both):
    texts = [f"pump {i}" for i in range(20)]
    vectors = embed(both, model="toy", input=texts)
    tokens = [TOKENIZER.encode(text).ids for text in texts]
    assert np.array_equal(embed(both, model="toy", input=tokens), vectors)
    assert np.array_equal(embed(both, model="toy", input=tokens[7])[0], vectors[7])
    assert np.array_equal(embed(both, model="toy", input=texts[19])[0], vectors[19])


def test_fewer_dimensions_have_length_one_again(both):
    start = embed(both, model="toy", input="pump")[0, :10]
    reply = both.client().embeddings.create(model="toy", input="pump", dimensions=10)
    assert reply.data[0].embedding == pytest.approx(start / np.linalg.norm(start), abs=1e-6)


@pytest.mark.parametrize(
    ("body", "status", "param"),
    [
        ({"input": ""}, 400, "input"),
        ({"input": []}, 400, "input"),
        ({"input": ["a", []]}, 400, "input[1]"),
        ({"input": [1, 10**6]}, 400, "input[1]"),
        ({"input": ["a"] * 2049}, 400, "input"),
        ({"input": ["a", "x" * 600]}, 400, "input[1]"),
        ({"input": "a", "dimensions": WIDTH + 1}, 400, "dimensions"),
        ({"input": "a", "encoding_format": "hex"}, 400, "encoding_format"),
        ({"input": ["x" * 100] * 2000, "deadline_ms": 1}, 503, "deadline_ms"),
        ({"model": "encoder", "input": [1, 2]}, 400, "input"),
        ({"model": "encoder", "input": "a", "pooling": "last"}, 400, "pooling"),
        ({"model": "encoder", "input": ["a", "pump " * 2000]}, 400, "input[1]"),
    ],
)
def test_wrong_requests_are_refused_by_name(both, body, status, param):
    assert error_of(both.post(EMBEDDINGS, {"model": "toy"} | body), status)["param"] == param
    wait_until(lambda: both.open_requests() == 0)


def test_a_long_list_takes_turns_and_ends_with_its_client(slow_toy):
    with Server(*slow_toy, "--buffers", "2MiB") as server:
        error = error_of(server.post(EMBEDDINGS, {"input": ["a"] * 2000}), 413)
        assert "--buffers" in error["message"]
        with server.send(EMBEDDINGS, input=[f"{i:<240}" for i in range(1000)]):
            wait_until(server.open_requests)
            assert embed(server, input="pump").shape == (1, WIDTH)
        server.logged(status=499)
        wait_until(lambda: server.open_requests() == 0)
        assert server.metrics()["takt_prompt_tokens_total"] < 240 * 1000


# ---- An encoder ----


def test_the_encoder_answers_unless_the_language_model_is_named(both, tiny_encoder):
    _, *expected = probe(tiny_encoder, TEXTS[:2])
    reply = both.answer(EMBEDDINGS, model="text-embedding-3-small", input=TEXTS[:2])
    assert reply["model"] == tiny_encoder.name
    assert reply["usage"]["prompt_tokens"] == sum(each["tokens"] for each in expected)
    for item, each in zip(reply["data"], expected, strict=True):
        assert item["embedding"] == pytest.approx(each["values"], abs=1e-6)

    client = both.client()
    assert [model.id for model in client.models.list()] == ["toy", tiny_encoder.name]
    assert client.models.retrieve(tiny_encoder.name).id == tiny_encoder.name


def test_the_main_model_cannot_have_the_encoders_name(toy_folder, tiny_encoder):
    options = ["--port", 0, "--model-name", tiny_encoder.name, "--encoder", tiny_encoder]
    assert "two models are named" in refusal("serve", toy_folder, *options, "--quiet", status=2)


def test_the_model_may_be_an_encoder(both, tiny_encoder, tiny_classifier):
    with Server(tiny_encoder) as server:
        assert np.array_equal(embed(server, input=TEXTS[0]), embed(both, input=TEXTS[0]))
        error_of(server.post(CHAT, {"messages": said("Hi")}), 404)
    assert "gives labels" in refusal("serve", tiny_classifier, "--port", 0, "--quiet", status=2)


@pytest.mark.full_speed
def test_the_plan_covers_the_encoder(tiny_encoder):
    plan = plan_of(tiny_encoder)
    assert plan["encoder_bytes"] > 0
    with Server(tiny_encoder, "--memory", plan["total_bytes"] + LOADING_BYTES) as server:
        embed(server, input=[TEXTS[0]] * 2048)
        assert server.status_bytes("VmHWM") <= plan["total_bytes"]
