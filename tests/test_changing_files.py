"""Disks that are full or read-only, and models that change under a running server."""

import json
import os
import shutil
import subprocess

import pytest
from serving import COMPLETIONS, Server
from support import TAKT, run, takt_json
from toy_model import TOKENIZER, make_weights, write_model, write_toy_model

QUESTION = ("pump", "--max-tokens", 4, "--hash")


@pytest.fixture
def cache(tmp_path, monkeypatch):
    (tmp_path / "cache").mkdir()
    monkeypatch.setenv("TAKT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "model").mkdir()
    return write_toy_model(tmp_path / "model")


@pytest.fixture(scope="module")
def other(tmp_path_factory):
    """A model whose files have the same sizes as the toy's."""
    weights = {name: -values for name, values in make_weights(TOKENIZER).items()}
    weights["model.norm.weight"] *= 2
    return write_model(tmp_path_factory.mktemp("other"), TOKENIZER, weights)


def hash_of(model):
    return takt_json("run", model, *QUESTION, env={"TAKT_CACHE": ""})["logits_hash"]


# ---- Disks ----


def with_mount(options, place, *arguments, status=0):
    """Runs takt with a mount over `place` that only it sees. The last line of stdout lists what
    was then there."""
    mount = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mounting = f'mount {options} "$0"'
    if subprocess.run([*mount, mounting, place], capture_output=True).returncode != 0:
        pytest.skip("needs to mount in a namespace of its own")
    script = f'{mounting} && "$@"; status=$?; echo "left:" $(ls -A "$0"); exit $status'
    done = run(*mount, script, place, TAKT, *arguments, status=status)
    *answer, left = done.stdout.splitlines()
    return "".join(answer), done.stderr, left.split()[1:]


SMALL_DISK = "-t tmpfs -o size=16k tmpfs"
READ_ONLY = '-o bind,ro "$0"'


def test_on_a_full_disk_it_packs_to_memory_and_says_so(folder, cache):
    answer, notes, left = with_mount(SMALL_DISK, cache, "run", folder, *QUESTION, "--json")
    assert json.loads(answer)["logits_hash"] == hash_of(folder)
    assert "packed to memory" in notes
    assert "No space left on device" in notes
    assert left == []


def test_quantising_to_a_full_disk_leaves_nothing(folder, cache):
    command = ("quantize", folder, "--output", cache / "out.gguf")
    _, notes, left = with_mount(SMALL_DISK, cache, *command, status=1)
    assert "out.gguf: No space left on device" in notes
    assert left == []


def test_a_read_only_cache_is_used_unless_it_is_stale(folder, other, cache):
    command = ("run", folder, *QUESTION)
    expected = takt_json(*command)["logits_hash"]
    answer, notes, _ = with_mount(READ_ONLY, cache, *command, "--json")
    assert json.loads(answer)["logits_hash"] == expected
    assert "packed" not in notes

    shutil.copy(other / "model.safetensors", folder)
    answer, notes, _ = with_mount(READ_ONLY, cache, *command, "--json")
    assert json.loads(answer)["logits_hash"] == hash_of(other) != expected
    assert "packed to memory" in notes
    assert "Read-only file system" in notes


# ---- Models that change ----


def overwrite_with_zeros(path):
    with path.open("r+b") as file:
        file.write(bytes(path.stat().st_size))


@pytest.mark.parametrize("kind", ["folder", "gguf"])
def test_a_server_outlives_its_models_files(kind, folder, cache):
    model, weights = folder, folder / "model.safetensors"
    if kind == "gguf":
        model = weights = folder / "model.gguf"
        run(TAKT, "quantize", folder, "--output", model)
    changes = [
        lambda: overwrite_with_zeros(weights),
        lambda: os.truncate(weights, 0),
        lambda: shutil.rmtree(folder),
        lambda: shutil.rmtree(cache),
    ]
    with Server(model, "--context", 256, "--reply-cache", 0) as server:

        def choices():
            body = {"prompt": "pump", "max_tokens": 4, "temperature": 0, "logprobs": 5}
            return server.answer(COMPLETIONS, **body)["choices"]

        expected = choices()
        for change in changes:
            change()
            assert choices() == expected
