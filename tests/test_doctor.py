"""`takt doctor`, and through it the self-check on files as users have them."""

import hashlib
import importlib.metadata
import json
from pathlib import Path

import gguf
import pytest
from bitnet_model import make_master, save_ternary
from gguf_files import write_gguf
from known_answers import KNOWN_MODEL
from onnx_models import find_library
from oracle import edit_json, make_model, save_model
from safetensors.numpy import save_file
from support import TAKT, isas_here, measure_peak, refusal, run, takt, takt_json
from toy_model import TOKENIZER, make_weights, write_model, write_toy_model

ORDINARY_TOKENS = 256


def examine(*arguments, status=0, **options):
    report = takt_json("doctor", *arguments, status=status, **options)
    assert report["ok"] == (status == 0)
    return report


def findings(model, *arguments, **options):
    return examine(model, *arguments, **options)["model"]


def fault_of(model, *arguments):
    return findings(model, *arguments, status=1)["self_check"]


def blank_tail(path, size):
    """What a copy leaves if it stops so many bytes short of the end of a preallocated file."""
    path.write_bytes(path.read_bytes()[:-size] + bytes(size))


def test_the_machine(tmp_path):
    report = examine(env={"TAKT_CACHE": str(tmp_path), "TAKT_ONNXRUNTIME": str(find_library())})
    isas = [isa for reference, others in isas_here().items() for isa in (reference, *others)]
    assert report["kernels"] == dict.fromkeys(isas, "ok")
    assert report["onnxruntime"] == {"version": importlib.metadata.version("onnxruntime")}
    assert report["machine"]["cache_folder"] == str(tmp_path)
    assert report["machine"]["cache_writable"] == "ok"
    assert not list(tmp_path.iterdir())

    versions = report["versions"]
    assert f"takt {versions['takt']}\n" == takt("--version").stdout
    for name, module in [("jansson", "jansson"), ("xxhash", "libxxhash"), ("sqlite", "sqlite3")]:
        assert versions[name] == run("pkg-config", "--modversion", module).stdout.strip()


def test_a_missing_onnx_runtime_or_no_cache_is_no_fault():
    done = takt("doctor", KNOWN_MODEL, env={"TAKT_ONNXRUNTIME": "/none.so", "TAKT_CACHE": ""})
    assert "cannot load /none.so" in done.stdout
    assert done.stdout.endswith("Every check passed.\n")


def test_faults_are_counted_after_everything_is_printed():
    done = takt(
        "doctor", KNOWN_MODEL, "--sha256", "0" * 64, env={"TAKT_CACHE": "/dev/null/x"}, status=1
    )
    rows = dict(line.split(maxsplit=1) for line in done.stdout.splitlines() if line[0] == " ")
    assert "/dev/null" in rows["cache_writable"]
    assert rows["sha256"] in rows["sha256_matches"]
    assert rows["self_check"] == "ok"
    assert done.stderr == f"takt: 2 checks failed: {rows['cache_writable']}\n"


def test_a_model_that_is_missing_or_does_not_load(tmp_path):
    assert "none.gguf" in findings(tmp_path / "none.gguf", status=1)["found"]
    cut = tmp_path / "cut.gguf"
    cut.write_bytes(KNOWN_MODEL.read_bytes()[:-100])
    found = findings(cut, "--known-answer", "0" * 16, status=1)
    assert found["sha256"] == hashlib.sha256(cut.read_bytes()).hexdigest()
    assert "truncated" in found["load"]
    assert found["answer_matches"] != "ok"


def test_the_hashes_that_an_operator_expects():
    sha256 = hashlib.sha256(KNOWN_MODEL.read_bytes()).hexdigest()
    answer = findings(KNOWN_MODEL)["logits_hash"]
    found = findings(KNOWN_MODEL, "--sha256", sha256.upper(), "--known-answer", answer)
    assert found["sha256"] == sha256
    assert found["sha256_matches"] == found["answer_matches"] == "ok"
    other = findings(KNOWN_MODEL, "--known-answer", answer, "--kv", "q8", status=1)
    assert answer in other["answer_matches"]

    assert "64 hexadecimal digits" in refusal(
        "doctor", KNOWN_MODEL, "--sha256", sha256[1:], status=2
    )
    assert "16 hexadecimal digits" in refusal(
        "doctor", KNOWN_MODEL, "--known-answer", "g" * 16, status=2
    )
    assert "needs a MODEL" in refusal("doctor", "--sha256", sha256, status=2)


def test_a_class_of_arithmetic_has_one_answer(tmp_path):
    answers = set()
    for reference, others in isas_here().items():
        isas = [reference, *others]
        found = [
            findings(KNOWN_MODEL, "--isa", isa, env={"TAKT_CACHE": str(tmp_path)}) for isa in isas
        ]
        assert [one["reference"] for one in found] == ["computed"] + ["remembered"] * len(others)
        answers |= {(one["weights_hash"], one["logits_hash"]) for one in found}
    assert len(answers) == 2
    assert len({weights for weights, _ in answers}) == 1


def test_the_weights_hash_follows_what_bears_on_the_logits(tmp_path):
    def hash_after(name, *arguments, **changes):
        (tmp_path / name).mkdir()
        folder = write_toy_model(tmp_path / name)
        edit_json(folder / "config.json", **changes)
        return findings(folder, *arguments)["weights_hash"]

    usual = hash_after("usual")
    assert hash_after("elsewhere", "--kv", "q8", max_position_embeddings=512) == usual
    hashes = {
        usual,
        hash_after("recipe", "--weights", "q4_0"),
        hash_after("base", rope_theta=20000.0),
        hash_after("scaled", rope_scaling={"rope_type": "linear", "factor": 2.0}),
        hash_after("epsilon", rms_norm_eps=1e-6),
        hash_after("heads", num_attention_heads=2, num_key_value_heads=2),
    }
    assert len(hashes) == 6


@pytest.mark.parametrize("kind", ["llama-biases", "odd-sizes", "qwen3", "wide"])
def test_the_token_is_that_of_transformers(kind, tmp_path):
    model = make_model(kind)
    tokens = [model.config.vocab_size * part // 16 for part in (1, 2, 3, 4)]
    expected = model(model.lm_head.weight.new_tensor([tokens]).long()).logits[0, -1].argmax()
    assert findings(save_model(model, tmp_path), "--weights", "f16")["token"] == expected


# ---- Blanks ----


def test_a_half_copied_safetensors_file(tmp_path):
    folder = write_toy_model(tmp_path, layers=2)
    weights = folder / "model.safetensors"
    blank_tail(weights, 128)
    assert "the end of tensor model.norm.weight is blank" in fault_of(folder)
    blank_tail(weights, weights.stat().st_size // 4)
    assert f"is blank; was {weights} copied to its end?" in fault_of(folder)
    assert str(weights) in fault_of(KNOWN_MODEL, "--draft-model", folder)


def test_a_half_copied_shard_that_is_not_the_last(tmp_path):
    folder = save_model(make_model("llama"), tmp_path, max_shard_size="200KB")
    findings(folder)
    for shard in sorted(folder.glob("*.safetensors"))[:-1]:
        whole = shard.read_bytes()
        blank_tail(shard, 4096)
        assert str(shard) in fault_of(folder)
        shard.write_bytes(whole)


def q4_0(_, values):
    return gguf.quantize(values, gguf.GGMLQuantizationType.Q4_0), gguf.GGMLQuantizationType.Q4_0


@pytest.mark.parametrize("encode", [None, q4_0])
def test_a_half_copied_gguf_file(encode, tmp_path):
    path = write_gguf(make_model("llama"), tmp_path / "model.gguf", encode)
    findings(path)
    blank_tail(path, 4096)
    assert "the end of tensor output.weight is blank" in fault_of(path)
    blank_tail(path, path.stat().st_size // 2)
    assert "all of tensor blk." in fault_of(path)


def test_half_copied_ternary_weights_whose_zero_bytes_are_minus_one(tmp_path):
    save_ternary(make_master(), "multiplied", tmp_path)
    findings(tmp_path)
    blank_tail(tmp_path / "model.safetensors", 512)
    assert "the end of tensor model.layers.1.self_attn.v_proj.weight" in fault_of(tmp_path)


def test_a_hole_in_the_middle(tmp_path):
    weights = make_weights(TOKENIZER)
    weights["model.layers.0.input_layernorm.weight"][:] = 0
    fault = fault_of(write_model(tmp_path, TOKENIZER, weights))
    assert "all of tensor model.layers.0.input_layernorm.weight is blank" in fault


def test_the_zeros_of_sound_models_pass(tmp_path):
    model = make_model("llama-biases")
    model.resize_token_embeddings(320, mean_resizing=False)
    model.model.embed_tokens.weight.data[0] = 0
    for matrix in (model.model.embed_tokens, model.lm_head):
        matrix.weight.data[ORDINARY_TOKENS:] = 0
    for name, parameter in model.named_parameters():
        if name.endswith("bias"):
            parameter.data[:] = 0
    model.model.norm.weight.data[-3:] = 0
    model.model.layers[0].self_attn.o_proj.weight.data[:] = 0
    folder = save_model(model, tmp_path / "folder")
    findings(folder)
    # This file ends with the embedding, and so with zeros.
    takt("quantize", folder, "-o", tmp_path / "model.gguf", "--weights", "f16")
    assert (tmp_path / "model.gguf").read_bytes().endswith(bytes(4096))
    findings(tmp_path / "model.gguf")


def test_a_padded_feed_forward_layer_may_end_a_shard(tmp_path):
    weights = make_weights(TOKENIZER)
    gate, up = (f"model.layers.0.mlp.{name}_proj.weight" for name in ("gate", "up"))

    def write_shards():
        write_model(tmp_path, TOKENIZER, weights)
        (tmp_path / "model.safetensors").unlink()
        shards = {name: f"{int(name in (gate, up))}.safetensors" for name in weights}
        for shard in set(shards.values()):
            save_file({k: v for k, v in weights.items() if shards[k] == shard}, tmp_path / shard)
        (tmp_path / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
        return tmp_path

    weights[up][-8:] = 0
    assert f"the end of tensor {up}" in fault_of(write_shards())
    weights[gate][-8:] = 0
    findings(write_shards())


def test_a_model_that_can_only_embed_is_checked_too(tmp_path):
    folder = write_toy_model(tmp_path)
    weights = {name.removeprefix("model."): w for name, w in make_weights(TOKENIZER).items()}
    save_file(weights, folder / "model.safetensors")
    edit_json(folder / "config.json", tie_word_embeddings=False)
    assert "can only embed" in refusal("run", folder, "hi", "--quiet")
    assert findings(folder)["self_check"] == "ok"


@pytest.mark.full_speed
def test_a_real_model_passes_within_its_plan(real_model, tmp_path):
    total = takt_json("plan", real_model, "--context", 64)["total_bytes"]
    command = ("doctor", real_model, "--context", 64, "--memory", total, "--json")
    environment = {"TAKT_CACHE": str(tmp_path), "TAKT_ONNXRUNTIME": "/none.so"}
    found = []
    for _ in range(2):
        done, peak = measure_peak(TAKT, *command, env=environment)
        assert peak <= total
        found.append(json.loads(done.stdout)["model"])
    assert [one["reference"] for one in found] == ["computed", "remembered"]
    # The hub names a file by its SHA-256.
    assert found[0]["sha256"] == Path(real_model, "model.safetensors").resolve().name
