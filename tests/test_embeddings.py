"""A language model's embeddings, through the Python package."""

import json

import numpy as np
import pytest
import torch
import transformers
from oracle import make_model, save_model
from support import BUILD, run
from toy_model import TOKENIZER

# A sanitized library cannot be loaded into an ordinary Python.
pytestmark = pytest.mark.full_speed


@pytest.fixture(scope="module")
def runtime(takt):
    return takt.Runtime(threads=1)


def unit(vector):
    return np.asarray(vector) / np.linalg.norm(vector)


@pytest.mark.parametrize(("kind", "mode"), [("qwen3", "lasttoken"), ("llama", "mean_tokens")])
def test_an_embedding_model_matches_transformers(takt, runtime, tmp_path, kind, mode):
    bare = make_model(kind).model
    folder = save_model(bare, tmp_path / "bare")
    (folder / "1_Pooling").mkdir()
    flags = {"pooling_mode_cls_token": False, f"pooling_mode_{mode}": True}
    (folder / "1_Pooling/config.json").write_text(json.dumps(flags))
    run(BUILD / "takt", "quantize", folder, tmp_path / "bare.gguf", "--weights", "f16")

    text = "Pump 7 leaks. 轴承过热. " * 12
    with torch.no_grad():
        states = bare(torch.tensor([TOKENIZER.encode(text).ids])).last_hidden_state[0].numpy()
    expected = unit(states[-1] if mode == "lasttoken" else states.mean(0))
    models = [
        runtime.load(folder, weights="f16", context_tokens=len(states)),
        runtime.load(
            tmp_path / "bare.gguf", weights="f16", chunk_tokens=7, streams=2, context_tokens=512
        ),
    ]
    vectors = [model.embed(text) for model in models for _ in range(2)]
    assert np.dot(vectors[0], expected) > 0.9999
    assert len(set(vectors)) == 1
    if kind == "llama":
        for model in models:
            with pytest.raises(takt.Error, match="can only embed"):
                model.generate("hi")


def test_an_embedding_is_the_same_when_it_is_paused_or_batched(runtime, toy_folder):
    model = runtime.load(
        toy_folder, streams=2, queue_requests=8, kv_tokens=1024, context_tokens=1024
    )
    texts = [f"{number} leaks. " * 90 for number in range(4)]
    alone = [model.embed(text, pooling="mean") for text in texts]
    requests = [model.submit(text, pooling="mean", priority=n) for n, text in enumerate(texts)]
    talk = model.submit("hi", max_tokens=30, ignore_eos=True, priority=9, hash_logits=True).read()
    assert [request.read().result.embedding for request in requests] == alone
    again = model.generate("hi", max_tokens=30, ignore_eos=True, hash_logits=True)
    assert talk.result.logits_hash == again.result.logits_hash


def test_real_weights_embed_as_in_transformers(runtime, real_model):
    text = "The bearing of pump 7 runs hot. 轴承过热。"
    tokens = transformers.AutoTokenizer.from_pretrained(real_model)(text, return_tensors="pt")
    with torch.no_grad():
        bare = transformers.AutoModel.from_pretrained(real_model, dtype=torch.float32)
        states = bare(**tokens).last_hidden_state[0].numpy()
    model = runtime.load(real_model, weights="f16", context_tokens=64)
    assert np.dot(model.embed(text), unit(states[-1])) > 0.999
    assert np.dot(model.embed(text, pooling="mean"), unit(states.mean(0))) > 0.999
