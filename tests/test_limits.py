"""Input just past a limit is refused under a small memory cap, in words that give the limit.

Those of grammars are in test_grammar_limits.py, under the same cap."""

import json
import os
import socket
import struct

import gguf
import pytest
from oracle import edit_json
from serving import CHAT, COMPLETIONS, Server, error_of, said
from support import TAKT, memory_cap, run
from toy_model import write_toy_model

KIB, MIB = 1 << 10, 1 << 20
CAP_MIB = 64


def complaint(*arguments, status=1, cap_mib=CAP_MIB, **options):
    return run(*memory_cap(cap_mib), TAKT, *arguments, status=status, **options).stderr


@pytest.fixture
def folder(tmp_path):
    return write_toy_model(tmp_path)


def case_name(value):
    return value[:30] if isinstance(value, str) else ""


# ---- Models ----


@pytest.mark.parametrize(
    ("key", "limit"),
    [
        ("num_hidden_layers", 512),
        ("hidden_size", 131072),
        ("intermediate_size", 131072),
        ("num_attention_heads", 256),
        ("head_dim", 256),
        ("vocab_size", 1048576),
    ],
)
def test_a_shape(folder, key, limit):
    edit_json(folder / "config.json", **{"head_dim": 64, key: limit + 1})
    line = complaint("plan", folder)
    assert str(limit + 1) in line
    assert str(limit) in line


def gguf_start(tensors=0, keys=0):
    return b"GGUF" + struct.pack("<IQQ", 3, tensors, keys)


def safetensors_start(names):
    entry = {"dtype": "F32", "shape": [1], "data_offsets": [0, 4]}
    header = json.dumps(dict.fromkeys(names, entry)).encode()
    return struct.pack("<Q", len(header)) + header


@pytest.mark.parametrize(
    ("name", "start", "words"),
    [
        ("model.gguf", lambda: gguf_start(tensors=16385), "the limits are 16384 and 4096"),
        ("model.gguf", lambda: gguf_start(keys=4097), "the limits are 16384 and 4096"),
        ("model.gguf", lambda: gguf_start(keys=1) + struct.pack("<Q", 257), "the limit is 256"),
        ("model.safetensors", lambda: safetensors_start(range(16385)), "more than 16384 tensors"),
        ("model.safetensors", lambda: safetensors_start(["x" * 257]), "the limit is 256"),
        ("model.safetensors", lambda: struct.pack("<Q", 64 * MIB + 1), "the limit is 67108864"),
        ("config.json", lambda: b"{", "the limit is 67108864"),
        ("tokenizer.json", lambda: b"{", "the limit is 67108864"),
        ("chat_template.jinja", lambda: b"{", "the limit is 67108864"),
    ],
    ids=case_name,
)
def test_a_file(folder, name, start, words):
    (folder / name).write_bytes(start())
    os.truncate(folder / name, 64 * MIB + 1)
    model = folder / name if name.endswith(".gguf") else folder
    assert words in complaint("run", model, "Hi", "--threads", 1)


def test_shards(folder):
    (folder / "model.safetensors").unlink()
    shards = {f"tensor{i}": f"{i}.safetensors" for i in range(257)}
    for tensor, name in shards.items():
        (folder / name).write_bytes(safetensors_start([tensor]) + bytes(4))
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    assert "more than 256 files" in complaint("plan", folder)


def test_a_path(folder):
    cache = {"TAKT_CACHE": "x" * 4096}
    assert "longer than 4095 bytes" in complaint("plan", folder, env=cache)


# ---- Tokenizers and templates ----


def write_gguf_tokenizer(path, key, count, item_bytes):
    """Its last value is a list of strings of zeros, which take no room on the disk."""

    def string(text):
        return struct.pack("<Q", len(text)) + text.encode()

    kinds = gguf.GGUFValueType
    head = gguf_start(keys=3 + (key != "tokens"))
    head += string("tokenizer.ggml.model") + struct.pack("<I", kinds.STRING) + string("gpt2")
    head += string("tokenizer.ggml.pre") + struct.pack("<I", kinds.STRING) + string("gpt-2")
    for name in ("tokens", "merges")[: 1 + (key != "tokens")]:
        head += string(f"tokenizer.ggml.{name}") + struct.pack("<II", kinds.ARRAY, kinds.STRING)
        head += struct.pack("<Q", 1) + string("a") if name != key else b""
    path.write_bytes(head + struct.pack("<QQ", count, item_bytes))
    os.truncate(path, len(head) + 8 + count * (8 + item_bytes))
    return path


@pytest.mark.parametrize(
    ("key", "count", "item_bytes", "words"),
    [
        ("tokens", 1048577, 0, "the limit is 1048576"),
        ("merges", 4194305, 0, "the limit is 4194304"),
        ("tokens", 1, 64 * MIB - 7, "the limit is 67108864"),
    ],
)
def test_a_vocabulary(tmp_path, key, count, item_bytes, words):
    model = write_gguf_tokenizer(tmp_path / "model.gguf", key, count, item_bytes)
    assert words in complaint("tokenize", model, "--memory", "48MiB")


@pytest.mark.parametrize(
    ("size", "is_added", "limit"), [(257, True, 256), (513, False, 512), (4097, False, 4096)]
)
def test_a_token(folder, size, is_added, limit):
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    if is_added:
        tokenizer["added_tokens"][1]["content"] = "x" * size
    else:
        vocabulary = tokenizer["model"]["vocab"]
        vocabulary["x" * size] = vocabulary.pop("ÿ")
    edit_json(folder / "tokenizer.json", **tokenizer)
    assert f"the limit is {limit}" in complaint("run", folder, "Hi", "--threads", 1)


@pytest.mark.parametrize(
    ("limit", "template"),
    [
        (1048576, "x" * (MIB + 1)),
        (160, "{{ " + "[" * 161 + " }}"),
        (20000000, "{% for a in range(4473) %}" * 2 + "{% endfor %}" * 2),
        (1024, "".join(f"{{% set a{i} = 1 %}}" for i in range(1025))),
        (100000, "{{ range(100001) }}"),
        (67108864, "{{ 'x' * 67108865 }}"),
    ],
    ids=case_name,
)
def test_a_template(folder, limit, template):
    (folder / "chat_template.jinja").write_text(template)
    command = ("tokenize", folder, "--chat", "--memory", "48MiB")
    assert str(limit) in complaint(*command, stdin=json.dumps(said("Hi")))


# ---- Options ----


@pytest.mark.parametrize(
    ("command", "option", "limit"),
    [
        ("run", "--threads", 256),
        ("run", "--context", 1048576),
        ("run", "--chunk", 1024),
        ("run", "--draft", 15),
        ("run", "--logprobs", 20),
        ("bench", "--input-tokens", 524288),
        ("train", "--folds", 20),
        ("serve", "--streams", 256),
        ("serve", "--queue", 4096),
        ("serve", "--reply-cache", 4194304),
        ("serve", "--max-connections", 8192),
        ("serve", "--task-jobs", 1024),
        ("serve", "--encoder-tokens", 32768),
        ("serve", "--remote-calls", 256),
    ],
)
def test_a_number(toy_folder, command, option, limit):
    assert f" {limit}" in complaint(command, toy_folder, option, limit + 1, status=2)


@pytest.mark.parametrize(
    ("limit", "options"),
    [
        (16, ["--stop", "a"] * 17),
        (256, ["--stop", "a" * 257]),
        (100, ["--temperature", 101]),
        (100, ["--presence-penalty", 101]),
        (1024, ["--logit-bias", "1=1"] * 1025),
        (1000000, ["--logit-bias", "1=1000001"]),
        ("below 1024", ["--cpus", 1024]),
    ],
    ids=case_name,
)
def test_an_option_of_a_request(toy_folder, limit, options):
    line = complaint("run", toy_folder, "Hi", "--threads", 1, *options, status=2)
    assert str(limit) in line


@pytest.mark.parametrize("size", [256 * KIB + 1, MIB + 1])
def test_the_file_of_a_schema(toy_folder, tmp_path, size):
    (tmp_path / "schema.json").write_text("{}".rjust(size))
    assert " 262144 bytes" in complaint(
        "run", toy_folder, "Hi", "--schema", tmp_path / "schema.json"
    )


@pytest.mark.parametrize("option", ["--api-key", "--allow-host", "--allow-origin"])
def test_the_names_that_a_server_knows(toy_folder, option):
    names = [word for i in range(257) for word in (option, f"http://n{i}")]
    assert "256" in complaint("serve", toy_folder, "--port", 0, *names, status=2)


def test_the_instructions_and_the_remote_key_of_a_server(toy_folder, tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"instructions": ["Hi"] * 257}))
    serve = ("serve", toy_folder, "--port", 0, "--context", 256, "--threads", 1)
    assert "at most 256" in complaint(*serve, "--config", tmp_path / "config.json", status=2)

    # Held but not listened on, so that the address is nobody else's.
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        remote = ("--remote", f"http://127.0.0.1:{unused.getsockname()[1]}/v1")
        remote += ("--remote-model", "m", "--remote-key", "k" * 4097, "--remote-chat", "overload")
        assert "4096" in complaint(*serve, *remote, status=2)


# ---- Tasks, tables and workloads ----

TASK = {"version": 1, "labels": ["a", "b"], "rules": [{"keywords": ["oil"], "label": "a"}]}
FIELDS = {"version": 1, "schema": {"type": "object"}}


@pytest.mark.parametrize(
    ("limit", "task"),
    [
        (1048576, TASK | {"instruction": "x" * MIB}),
        (1000, TASK | {"labels": list(map(str, range(1001)))}),
        (200, TASK | {"labels": ["a", "b" * 201]}),
        (64, TASK | {"name": "x" * 65}),
        (1000, TASK | {"examples": [{"text": "oil", "label": "a"}] * 1001}),
        (1000, TASK | {"rules": TASK["rules"] * 1001}),
        (5000, TASK | {"rules": [{"keywords": ["oil"] * 1667, "label": "a"}] * 3}),
        (32, TASK | {"rules": [{"pattern": "(a)" * 33, "label": "a"}]}),
        (8192, FIELDS | {"default": {"a": "x" * (8193 - len('{"a": ""}'))}}),
    ],
    ids=case_name,
)
def test_a_task(tmp_path, limit, task):
    (tmp_path / "task.json").write_text(json.dumps(task))
    command = "extract" if "schema" in task else "classify"
    assert f" {limit}" in complaint(command, tmp_path / "task.json", "--text", "oil")


def test_the_tasks_of_a_server_and_their_texts(tmp_path):
    options = []
    for number in range(65):
        (tmp_path / f"{number}.json").write_text(json.dumps(TASK))
        options += ["--task", tmp_path / f"{number}.json"]
    serve = ("serve", "--port", 0, "--task-jobs", 1, "--threads", 1)
    assert "at most 64 times" in complaint(*serve, *options, status=2)
    assert "1048576" in complaint(*serve, *options[:2], "--task-text", MIB + 1, status=2)


@pytest.mark.parametrize(
    ("words", "name", "content"),
    [
        ("8192", "a.csv", "text\n" + "x" * (8 * KIB + 1)),
        ("262144", "a.csv", "text\n" + "x" * (256 * KIB + 1)),
        ("1024 cells", "a.csv", "text,more\n" + "," * 1024),
        ("1024 members", "a.jsonl", json.dumps({"text": "a"} | dict.fromkeys(range(1024), 0))),
        ("2 MiB", "a.jsonl", json.dumps({"text": "a", "more": [{}] * 6000})),
    ],
    ids=case_name,
)
def test_a_row(tmp_path, words, name, content):
    (tmp_path / "task.json").write_text(json.dumps(TASK))
    (tmp_path / name).write_text(content + "\n")
    assert words in complaint("classify", tmp_path / "task.json", tmp_path / name)


def test_the_title_above_a_header(tmp_path):
    (tmp_path / "task.json").write_text(json.dumps(TASK))

    def titled(lines):
        (tmp_path / "a.csv").write_text("Alarms,\n" * lines + "text,line\noil,3\n")
        return "classify", tmp_path / "task.json", tmp_path / "a.csv"

    run(TAKT, *titled(32))
    assert "at most 32 lines" in complaint(*titled(33))


@pytest.mark.parametrize(
    ("limit", "line", "count"),
    [
        (65536, {"prompt": "a", "max_tokens": 65537}, 1),
        (4194304, {"prompt": "ab", "repeat": 2097153}, 1),
        (100000, {"prompt": "a"}, 100001),
    ],
    ids=case_name,
)
def test_a_workload(toy_folder, tmp_path, limit, line, count):
    (tmp_path / "work.jsonl").write_text(f"{json.dumps(line)}\n" * count)
    options = ("--workload", tmp_path / "work.jsonl", "--db", tmp_path / "runs.db")
    # The room for a whole file is set aside first, though it is not touched.
    assert str(limit) in complaint("bench", toy_folder, *options, cap_mib=256 + CAP_MIB)


# ---- The server ----


class CappedServer(Server):
    program = (*memory_cap(CAP_MIB), TAKT)


@pytest.fixture(scope="module")
def capped(toy_folder):
    with CappedServer(toy_folder, "--context", 256) as server:
        yield server


def tool(name):
    return {"type": "function", "function": {"name": name}}


@pytest.mark.parametrize(
    ("limit", "path", "fields"),
    [
        (1000000, COMPLETIONS, {"prompt": "Hi", "priority": 1000001}),
        (32, COMPLETIONS, {"prompt": "Hi", "n": 33}),
        (256, COMPLETIONS, {"prompt": [1] * 257}),
        (128, COMPLETIONS, {"metadata": json.loads("[" * 128 + "]" * 128)}),
        (128, CHAT, {"messages": said("Hi"), "tools": [tool(f"t{i}") for i in range(129)]}),
        (64, CHAT, {"messages": said("Hi"), "tools": [tool("t" * 65)]}),
        (2048, "/v1/embeddings", {"input": ["a"] * 2049}),
    ],
    ids=case_name,
)
def test_a_request(capped, limit, path, fields):
    assert f" {limit}" in error_of(capped.post(path, fields), 400)["message"]


def test_a_body(capped):
    response = capped.request("POST", CHAT, data=b" " * (256 * KIB + 1))
    assert "262144 bytes" in error_of(response, 413)["message"]
