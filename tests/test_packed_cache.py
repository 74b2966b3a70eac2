"""The packed cache is disposable: whatever happens to it, the answer is the same."""

import json
import os
import resource
import shutil
import signal
import subprocess
import time

import pytest
from oracle import make_model, save_model
from support import TAKT, takt

COMMAND = ("pump", "--max-tokens", "4", "--json", "--hash")


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TAKT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def folder(tmp_path):
    return save_model(make_model("llama"), tmp_path / "model")


def answer(model, **options):
    done = takt("run", model, *COMMAND, **options)
    return json.loads(done.stdout)["logits_hash"], done.stderr


def test_a_later_load_maps_the_first_ones_file(folder, cache):
    expected, _ = answer(folder)
    (packed,) = cache.iterdir()
    written = packed.stat()
    assert answer(folder)[0] == expected
    assert (packed.stat().st_ino, packed.stat().st_mtime_ns) == (
        written.st_ino,
        written.st_mtime_ns,
    )


def flip(data, at):
    changed = bytearray(data)
    changed[at] ^= 1
    return bytes(changed)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data + b"more",
        lambda data: flip(data, 100),
        lambda data: flip(data, len(data) // 2),
        lambda data: flip(data, -16),
    ],
    ids=["empty", "cut", "longer", "tables", "weights", "trailer"],
)
def test_a_damaged_file_is_rebuilt(folder, cache, damage):
    expected, _ = answer(folder)
    (packed,) = cache.iterdir()
    whole = packed.read_bytes()
    packed.write_bytes(damage(whole))
    actual, notes = answer(folder)
    assert actual == expected
    assert "rebuilt" in notes
    assert packed.read_bytes() == whole


def test_a_replaced_source_is_noticed_though_its_size_and_date_are_the_same(
    folder, cache, tmp_path
):
    before, _ = answer(folder)
    model = make_model("llama")
    model.lm_head.weight.data *= -1
    other = save_model(model, tmp_path / "other")
    weights = folder / "model.safetensors"
    dated = weights.stat()
    shutil.copyfile(other / "model.safetensors", weights)
    os.utime(weights, ns=(dated.st_atime_ns, dated.st_mtime_ns))

    after, _ = answer(folder)
    assert len(list(cache.iterdir())) == 1
    assert before != after == answer(other)[0]


def test_with_no_writable_folder_it_packs_to_memory_and_says_so(folder, cache):
    actual, notes = answer(folder, env={"TAKT_CACHE": "/dev/null/cache"})
    assert actual == answer(folder)[0]
    assert "packed to memory" in notes
    assert "/dev/null/cache" in notes


def test_a_write_that_fails_half_way_leaves_nothing(folder, cache):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    command = [TAKT, "run", folder, *COMMAND]
    done = subprocess.run(command, capture_output=True, check=True, preexec_fn=limit_file_size)
    assert b"packed to memory" in done.stderr
    assert not list(cache.iterdir())
    assert json.loads(done.stdout)["logits_hash"] == answer(folder)[0]


def test_processes_may_pack_one_model_at_once(folder, cache):
    command = [TAKT, "run", folder, *COMMAND, "--quiet"]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(4)]
    hashes = {json.loads(process.communicate()[0])["logits_hash"] for process in processes}
    assert hashes == {answer(folder)[0]}
    assert len(list(cache.iterdir())) == 1


@pytest.mark.full_speed
@pytest.mark.parametrize("interruption", [signal.SIGKILL, signal.SIGINT])
def test_an_interrupted_pack_leaves_nothing_that_looks_whole(real_model, cache, interruption):
    process = subprocess.Popen([TAKT, "run", real_model, *COMMAND], stderr=subprocess.DEVNULL)
    while process.poll() is None and not any(p.stat().st_size for p in cache.glob("*.partial")):
        time.sleep(0.005)
    process.send_signal(interruption)
    assert process.wait() != 0
    left = [path.suffix for path in cache.iterdir()]
    assert left == ([".partial"] if interruption == signal.SIGKILL else [])

    answer(real_model)
    assert [path.suffix for path in cache.iterdir()] == [".takt"]
