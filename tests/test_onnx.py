"""ONNX encoders and classifiers through the C API, against transformers."""

import json
import os
import random
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import psutil
import pytest
import torch
from onnx_models import (
    PROBE,
    TINY_LABELS,
    TINY_TOKENS,
    WIDTH,
    probe,
    probe_input,
    tiny_tokenizer,
    write_tiny_bert,
)
from serving import wait_until
from support import BUILD, measure_peak, run
from transformers import AutoModel, AutoTokenizer, BertConfig, BertForSequenceClassification

pytestmark = pytest.mark.usefixtures("onnx_library")

TEXTS = ["The pump is leaking oil", "3号泵漏油，轴承过热。", "Café naïve: 95 °C!", ""]
LAST, MEAN, FIRST = 2, 3, 4
MIB = 2**20


def values_of(path, texts=TEXTS, **options):
    loaded, *results = probe(path, texts, **options)
    assert "error" not in loaded, loaded["error"]
    return np.array([result["values"] for result in results])


def refusal_of(path, **options):
    (loaded,) = probe(path, **options)
    return loaded["error"]


def unit(vector):
    return torch.nn.functional.normalize(vector, dim=0).numpy()


def compile_library(path, source):
    run("cc", "-shared", "-fPIC", "-xc", "-o", path, "-", stdin=source)
    return str(path)


def write_pooling(folder, config):
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling" / "config.json").write_text(json.dumps(config))


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    """What transformers makes of each text with the tiny model's weights."""
    folder = tmp_path_factory.mktemp("reference")
    weights = write_tiny_bert(folder)
    model = BertForSequenceClassification(BertConfig.from_pretrained(folder)).eval()
    model.load_state_dict({name: torch.tensor(values) for name, values in weights.items()})
    rows = [torch.tensor([tiny_tokenizer().encode(text).ids]) for text in TEXTS]
    with torch.no_grad():
        states = [model.bert(row).last_hidden_state[0] for row in rows]
        return {
            "logits": torch.cat([model(row).logits for row in rows]),
            "ready": [unit(model.bert(row).pooler_output[0]) for row in rows],
            FIRST: [unit(state[0]) for state in states],
            LAST: [unit(state[-1]) for state in states],
            MEAN: [unit(state.mean(0)) for state in states],
        }


def assert_close(found, expected):
    np.testing.assert_allclose(found, np.array(expected), atol=2e-5)


# ---- Results ----


@pytest.mark.full_speed
def test_minilm_matches_the_original(minilm):
    original = "sentence-transformers/all-MiniLM-L6-v2"
    tokenizer = AutoTokenizer.from_pretrained(original)
    model = AutoModel.from_pretrained(original).eval()
    texts = [*TEXTS, "The bearing of conveyor 7 runs hot after the night shift. " * 10]
    for text, found in zip(texts, values_of(minilm, texts, max_tokens=256), strict=True):
        with torch.no_grad():
            states = model(**tokenizer(text, return_tensors="pt")).last_hidden_state[0]
        assert found @ unit(states.mean(0)) > 0.99999


def test_a_classifier_gives_probabilities(tiny_classifier, reference):
    (info,) = probe(tiny_classifier)
    assert (info["labels"], info["dimensions"]) == (TINY_LABELS, len(TINY_LABELS))
    assert_close(values_of(tiny_classifier), reference["logits"].softmax(1).numpy())


def test_independent_labels_and_those_with_no_names(tmp_path, reference):
    write_tiny_bert(tmp_path, ["logits"], problem_type="multi_label_classification")
    config = json.loads((tmp_path / "config.json").read_text())
    del config["id2label"]
    (tmp_path / "config.json").write_text(json.dumps(config))
    assert probe(tmp_path)[0]["labels"] == ["LABEL_0", "LABEL_1", "LABEL_2"]
    assert_close(values_of(tmp_path), reference["logits"].sigmoid().numpy())


@pytest.mark.parametrize(
    ("config", "options", "expected"),
    [
        (None, {}, MEAN),
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, {}, FIRST),
        ({"pooling_mode": "lasttoken"}, {}, LAST),
        ({"pooling_mode_max_tokens": True}, {"pooling": MEAN}, MEAN),
    ],
)
def test_pooling(config, options, expected, tmp_path, reference):
    write_tiny_bert(tmp_path)
    if config:
        write_pooling(tmp_path, config)
    assert_close(values_of(tmp_path, **options), reference[expected])


def test_a_ready_embedding_is_used_unless_a_pooling_is_asked_for(tmp_path, reference):
    write_tiny_bert(tmp_path, ["last_hidden_state", "sentence_embedding"])
    assert_close(values_of(tmp_path), reference["ready"])
    assert_close(values_of(tmp_path, pooling=LAST), reference[LAST])


def test_a_fixed_length_is_padded(tmp_path, reference):
    write_tiny_bert(tmp_path, length=40, input_type=onnx.TensorProto.INT32)
    assert probe(tmp_path)[0]["max_tokens"] == 40
    assert_close(values_of(tmp_path), reference[MEAN])
    assert "always reads 40 tokens" in refusal_of(tmp_path, max_tokens=39)


def test_a_file_one_folder_down_with_its_weights_beside_it(tmp_path, reference):
    write_tiny_bert(tmp_path)
    planned = probe(tmp_path)[0]["memory_bytes"]
    path = tmp_path / "变体" / "other.onnx"
    path.parent.mkdir()
    onnx.save_model(onnx.load(tmp_path / "model.onnx"), path, save_as_external_data=True)
    assert_close(values_of(path), reference[MEAN])
    assert probe(path)[0]["memory_bytes"] == pytest.approx(planned, abs=8192)


@pytest.mark.full_speed
def test_threads_load_and_share_encoders(takt, tiny_encoder, tiny_classifier, reference):
    runtime = takt.Runtime(threads=1)
    with ThreadPoolExecutor(4) as pool:
        encoder, classifier = pool.map(runtime.load_encoder, [tiny_encoder, tiny_classifier])
        vectors = pool.map(encoder.run, TEXTS * 50)
        scores = pool.map(classifier.run, TEXTS)
        assert_close(list(vectors), reference[MEAN] * 50)
        assert_close(list(scores), reference["logits"].softmax(1).numpy())
    classifier.close()
    assert_close(encoder.run(TEXTS[0]), reference[MEAN][0])


# ---- Refusals ----


def test_a_bad_text_is_refused_and_the_next_is_not(tiny_encoder):
    fits = "oil " * (TINY_TOKENS - 2)
    _, long, huge, broken, good = probe(tiny_encoder, [fits + "oil", " " * 20000, b"a\xff", fits])
    assert long["error"] == "the text has 65 tokens, and the model takes 64"
    assert (huge["status"], "20000 bytes" in huge["error"]) == (long["status"], True)
    assert "0xFF at offset 1" in broken["error"]
    assert good["tokens"] == TINY_TOKENS


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"provider": "dmlexecutionprovider"}, 'no execution provider "DirectML", only Azure, CPU'),
        # This one is there, but runs none of the model.
        ({"provider": "azure"}, "the work to the CPU; its providers are Azure, CPU"),
        ({"provider": "cpu", "provider_options": '{"device_id": "1"}'}, "takes no options"),
        ({"provider": "azure", "provider_options": '{"device_id": 1}'}, "is not a string"),
        ({"provider_options": json.dumps(dict.fromkeys(range(65), "1"))}, "the limit is 64"),
        ({"provider_options": "device_id=1"}, "provider options is not valid JSON"),
        ({"library": "/missing/libonnxruntime.so"}, "cannot load /missing/libonnxruntime.so"),
        ({"library": "libm.so.6"}, "libm.so.6 has no function OrtGetApiBase"),
        ({"max_tokens": 65}, "must be from 1 to 64"),
        ({"threads": 0}, "threads is 0"),
        ({"pooling": 0}, "pooling is 0"),
    ],
)
def test_bad_options(options, message, tiny_encoder):
    assert message in refusal_of(tiny_encoder, **options)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"outputs": ["value1"]}, "gives value1, but takt needs logits"),
        ({"input_type": onnx.TensorProto.FLOAT}, "cannot load model.onnx for CPU"),
        ({"hidden_size": None}, "has no hidden_size"),
        ({"max_position_embeddings": None}, "max_tokens is needed"),
        ({"max_position_embeddings": 65}, "cannot run the model"),
        ({"outputs": ["logits"], "id2label": {0: "One"}}, "1 labels in id2label"),
        ({"outputs": ["logits"], "labels": ["One", "\0"]}, "has no label 1 in id2label"),
        ({"outputs": ["logits"], "problem_type": "regression"}, "is a regression"),
    ],
)
def test_bad_models(model, message, tmp_path):
    write_tiny_bert(tmp_path, **model)
    assert message in refusal_of(tmp_path)


def test_pooling_that_takt_lacks(tmp_path, tiny_classifier):
    assert "a choice of pooling needs" in refusal_of(tiny_classifier, pooling=MEAN)
    write_tiny_bert(tmp_path)
    write_pooling(tmp_path, {"pooling_mode_mean_tokens": True, "pooling_mode_max_tokens": True})
    assert '"pooling_mode_mean_tokens, pooling_mode_max_tokens"' in refusal_of(tmp_path)
    (tmp_path / "modules.json").write_text('[{"type": "sentence_transformers.models.Dense"}]')
    assert "a Dense module" in refusal_of(tmp_path)


def test_damaged_files(tmp_path):
    assert "has no model.onnx" in refusal_of(tmp_path)
    write_tiny_bert(tmp_path)
    whole = (tmp_path / "model.onnx").read_bytes()
    rng = random.Random(1)
    for content in [b"", b"version https://git-lfs", whole[: len(whole) // 2], rng.randbytes(999)]:
        (tmp_path / "model.onnx").write_bytes(content)
        assert "is not an ONNX model, or is cut short" in refusal_of(tmp_path)


def test_an_old_library_is_named(tiny_encoder, tmp_path):
    source = """
        static const char *version(void) { return "1.10.0"; }
        void *OrtGetApiBase(void) { static void *entry[] = {0, version}; return entry; }
    """
    message = refusal_of(tiny_encoder, library=compile_library(tmp_path / "old.so", source))
    assert "old.so is ONNX Runtime 1.10.0, but takt needs 1.17 or later" in message


# ---- Memory, threads and the network ----


def test_work_past_the_plan_is_stopped(tmp_path):
    """The graph asks for 64 MiB, of which config.json gives no sign."""
    write_tiny_bert(tmp_path)
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 17]>
        greedy (int64[1, N] input_ids) => (float[1, 1] logits) {
            shape = Constant<value_ints = [262144, 1]>()
            row = Cast<to = 1>(input_ids)
            rows = Expand(row, shape)
            logits = ReduceMax(rows)
        }
    """)
    onnx.save_model(model, tmp_path / "model.onnx")
    assert "more memory than was planned" in refusal_of(tmp_path)


@pytest.mark.full_speed
def test_the_peak_is_within_the_least_budget_and_nothing_creeps(minilm):
    (refused,) = probe(minilm, memory_bytes=64 * MIB)
    assert refused["status"] == "over the memory budget"
    needed, left = map(
        int, re.search(r"needs (\d+) MiB.* has (\d+) left", refused["error"]).groups()
    )
    budget = (64 + needed - left) * MIB
    assert "error" in probe(minilm, memory_bytes=budget - 3 * MIB)[0]

    lengths = [510, *random.Random(1).sample(range(100), 40), 509]
    options = json.dumps({"memory_bytes": budget})
    texts = probe_input("oil " * length for length in lengths)
    done, peak = measure_peak(PROBE, minilm, options, stdin=texts)
    info, *results = map(json.loads, done.stdout.splitlines())
    resident = [result["resident_bytes"] for result in results]
    assert done.stderr == ""
    assert peak <= budget
    assert max(resident) <= info["memory_bytes"]
    assert max(resident) - resident[0] < MIB


@pytest.mark.full_speed
def test_threads_keep_to_the_runtimes_cpus_and_rest(tiny_encoder):
    cpu = max(os.sched_getaffinity(0))
    options = {"threads": 3, "cpus": str(cpu), "cpu_priority": 2}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([PROBE, tiny_encoder, json.dumps(options)], **pipes) as child:
        assert json.loads(child.stdout.readline())["dimensions"] == WIDTH
        process = psutil.Process(child.pid)
        # The main one, the engine's and two of ONNX Runtime's, once those that were joined go.
        wait_until(lambda: process.num_threads() == 4)
        others = [psutil.Process(each.id) for each in process.threads() if each.id != child.pid]
        assert all(thread.cpu_affinity() == [cpu] and thread.nice() >= 10 for thread in others)
        before = process.cpu_times().user
        time.sleep(0.2)
        assert process.cpu_times().user - before < 0.02


@pytest.mark.full_speed
def test_no_telemetry_is_sent_or_stored(tiny_encoder, tmp_path):
    source = """
        #include <stdio.h>
        int socket(void) { return fputs("tried a socket", stderr), -1; }
        int getaddrinfo(void) { return fputs("tried a name", stderr), -1; }
    """
    spy = compile_library(tmp_path / "spy.so", source)
    home = tmp_path / "home"
    home.mkdir()
    env = {"LD_PRELOAD": spy, "HOME": str(home), "XDG_CACHE_HOME": str(home)}
    _, result = probe(tiny_encoder, ["oil"], env=env | {"ORT_DISABLE_TELEMETRY": "0"})
    assert result["tokens"] == 3
    assert list(home.iterdir()) == []


def test_the_library_is_not_linked():
    assert "onnx" not in run("readelf", "--dynamic", BUILD / "libtakt.so").stdout
