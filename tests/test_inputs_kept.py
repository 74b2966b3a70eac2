"""A command that writes a file never destroys the one that it reads."""

import subprocess

import pytest
from mock_runs import Mock, write_workload
from records import ALARMS, saved
from support import TAKT, refusal, takt
from toy_model import write_toy_model

ROWS = "text,label\n" + "".join(f"seal {n} drips,leak\nfan {n} hums,noise\n" for n in range(5))


def test_train_keeps_the_file_on_its_stdin(tmp_path):
    rows = tmp_path / "alarms.csv"
    rows.write_text(ROWS)
    with rows.open() as stdin:
        done = subprocess.run([TAKT, "train", "-", "-o", rows], stdin=stdin, capture_output=True)
    assert done.returncode == 2
    assert rows.read_text() == ROWS


def test_train_keeps_an_input_with_its_outputs_partial_name(tmp_path):
    rows = tmp_path / "alarms.partial"
    rows.write_text(ROWS)
    assert "another output" in refusal("train", rows, "-o", tmp_path / "alarms", status=2)
    assert rows.read_text() == ROWS


def test_quantize_keeps_a_model_with_its_outputs_partial_name(tmp_path):
    model = tmp_path / "toy.gguf.partial"
    takt("quantize", write_toy_model(tmp_path), model)
    before = model.read_bytes()
    assert "another output" in refusal("quantize", model, tmp_path / "toy.gguf", status=2)
    assert model.read_bytes() == before


@pytest.mark.parametrize("name", ["model.safetensors", "config.json", "tokenizer_config.json"])
def test_quantize_keeps_the_files_of_a_folder(tmp_path, name):
    file = write_toy_model(tmp_path) / name
    before = file.read_bytes()
    assert "another output" in refusal("quantize", file.parent, file, status=2)
    assert file.read_bytes() == before


def test_classify_keeps_every_part_of_a_split_model(tmp_path):
    parts = [saved(tmp_path, f"toy-0000{n}-of-00002.gguf", "GGUF") for n in (1, 2)]
    options = ("--labels", "a,b", "--text", "a", "-o", parts[1])
    assert "would replace" in refusal("classify", parts[0], *options, status=2)


def test_quantize_replaces_its_own_output_in_the_folder(tmp_path):
    folder = write_toy_model(tmp_path)
    for _ in range(2):
        takt("quantize", folder, folder / "toy.gguf")


@pytest.mark.parametrize("option", ["--output", "--summary"])
def test_classify_keeps_the_files_that_its_task_names(tmp_path, option):
    takt("train", saved(tmp_path, "rows.csv", ROWS), "-o", tmp_path / "alarms.classifier")
    weights = write_toy_model(tmp_path) / "model.safetensors"
    for file, members in [
        (tmp_path / "alarms.classifier", {"classifier": "alarms.classifier"}),
        (saved(tmp_path, "small.onnx", "ONNX"), {"onnx": {"path": "small.onnx"}}),
        (weights, {"model": str(weights.parent), "instruction": "Label it."}),
    ]:
        task = saved(tmp_path, "task.json", {"version": 1, "labels": ["leak", "noise"]} | members)
        before = file.read_bytes()
        assert "would replace" in refusal("classify", task, "--text", "a", option, file, status=2)
        assert file.read_bytes() == before


def test_classify_replaces_its_own_output_in_the_models_folder(tmp_path):
    folder = write_toy_model(tmp_path)
    task = saved(tmp_path, "task.json", ALARMS | {"model": str(folder), "instruction": "Label it."})
    for _ in range(2):
        takt("classify", task, "--text", "leak", "--summary", folder / "summary.json")


@pytest.mark.parametrize("option", ["--csv", "--html"])
def test_bench_keeps_each_workload_of_a_list(tmp_path, option):
    own = write_workload(tmp_path / "own.jsonl", {"prompt": "Hi"})
    before = own.read_bytes()
    with Mock() as mock:
        options = ("--workload", f"chat-en,{own}", "--requests", 1, option, own)
        assert "would overwrite" in refusal(*mock.command(tmp_path / "db", *options), status=2)
    assert own.read_bytes() == before
