"""Downloads, against a hub that the tests run themselves."""

import json
import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pexpect
import pytest
from filelock import FileLock
from huggingface_hub import scan_cache_dir, snapshot_download
from mock_hub import REPOSITORY, MockHub, checksum
from serving import wait_until
from support import TAKT, refusal, run, takt, takt_json

WEIGHTS = random.Random(1).randbytes(300_000)
WEIGHTS_SUM = checksum("model.safetensors", WEIGHTS)
SETTINGS = {
    "config.json": b'{"model_type": "llama"}',
    "generation_config.json": b'{"temperature": 0.5}',
    "tokenizer.json": b'{"model": {}}',
    "tokenizer_config.json": b'{"chat_template": "{{ messages }}"}',
}
MODEL = {**SETTINGS, "model.safetensors": WEIGHTS}
CLUTTER = {"README.md": b"Hello", "pytorch_model.bin": b"pickle", "onnx/config.json": b"{}"}
GGUF_FILES = {
    "tiny-q4_0.gguf": b"four",
    "tiny-Q4_0_4_4.gguf": b"four by four",
    "tiny.BF16.gguf": b"brain",
    "mmproj-tiny-F16.gguf": b"eyes",
    "half precision/tiny-F16-00001-of-00002.gguf": b"first",
    "half precision/tiny-F16-00002-of-00002.gguf": b"second",
}
SPLIT_FILES = [name for name in GGUF_FILES if name.startswith("half")]
OFFLINE = {"HF_HUB_OFFLINE": "Yes"}


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "home" / "hub"


@pytest.fixture
def blobs(cache):
    return cache / "models--acme--tiny" / "blobs"


@pytest.fixture(autouse=True)
def hub(cache, tmp_path, monkeypatch):
    mock = MockHub()
    mock.publish({**MODEL, **CLUTTER})
    for name in ("HF_HUB_CACHE", "HF_TOKEN", "HF_TOKEN_PATH", "HF_HUB_OFFLINE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HF_ENDPOINT", mock.front.url)
    monkeypatch.setenv("HF_HOME", str(cache.parent))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.chdir(tmp_path)
    yield mock
    mock.close()


def pull(name=REPOSITORY, **options):
    done = takt("pull", name, **options)
    assert done.stderr == ""
    return Path(done.stdout.removesuffix("\n"))


def contents(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def assert_not_whole(name=REPOSITORY):
    assert "not whole in the cache" in refusal("pull", name, env=OFFLINE)


def leave_partial(blobs, content):
    blobs.mkdir(parents=True)
    (blobs / f"{WEIGHTS_SUM}.incomplete").write_bytes(content)


def start(*arguments):
    return subprocess.Popen(
        [TAKT, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )


# ---- What is fetched ----


def test_fetches_only_what_takt_reads(hub, cache):
    path = pull()
    assert path == cache / "models--acme--tiny" / "snapshots" / hub.refs["main"]
    assert contents(path) == MODEL
    assert takt_json("pull", REPOSITORY) == {"path": str(path)}
    assert len(hub.downloads()) == 1


ENCODER = {
    "config.json": b'{"model_type": "distilbert"}',
    "tokenizer.json": b"{}",
    "1_Pooling/config.json": b'{"pooling_mode": "cls"}',
}
ONNX_FILES = {"onnx/model.onnx": b"graph", "onnx/model.onnx_data": b"weights"}


@pytest.mark.parametrize("others", [{}, {"model.safetensors": WEIGHTS}])
def test_an_encoder_is_its_onnx_file(hub, others):
    hub.publish({**ENCODER, **ONNX_FILES, **CLUTTER, **others, "onnx/model_int8.onnx": b"small"})
    path = pull()
    assert path.read_bytes() == b"graph"
    assert contents(path.parent.parent) == ENCODER | ONNX_FILES
    assert pull(env=OFFLINE) == path
    assert pull(f"{REPOSITORY}/onnx/model_int8.onnx").read_bytes() == b"small"


def test_a_language_models_onnx_file_is_left(hub):
    hub.publish(MODEL | ONNX_FILES)
    assert contents(pull()) == MODEL


def test_follows_pages_of_the_listing(hub):
    hub.page_size = 2
    assert contents(pull()) == MODEL


def test_follows_a_renamed_repository():
    assert contents(pull("acme/old-name")) == MODEL


def test_unpacks_files_that_arrive_compressed(hub):
    hub.compresses = True
    assert contents(pull()) == MODEL


def test_fetches_the_shards_that_the_index_names(hub):
    index = {"weight_map": {"a": "one.safetensors", "b": "two.safetensors", "c": "one.safetensors"}}
    sharded = {
        **SETTINGS,
        "model.safetensors.index.json": json.dumps(index).encode(),
        "one.safetensors": b"one",
        "two.safetensors": b"two",
    }
    hub.publish({**sharded, "consolidated.safetensors": b"both"})
    path = pull()
    assert contents(path) == sharded

    (path / "two.safetensors").resolve().unlink()
    assert_not_whole()


def test_revisions(hub, cache):
    newer = {**MODEL, "config.json": b"{}"}
    commit = hub.publish(newer, "refs/pr/7")
    assert contents(pull(f"{REPOSITORY}@refs/pr/7")) == newer
    assert (cache / "models--acme--tiny/refs/refs/pr/7").read_text() == commit
    assert pull(f"{REPOSITORY}@{commit}", env=OFFLINE).name == commit
    assert contents(pull()) == MODEL
    assert len(hub.downloads()) == 1


@pytest.mark.parametrize(
    ("ending", "fetched"),
    [
        (":Q4_0", ["tiny-q4_0.gguf"]),
        ("@main:bf16", ["tiny.BF16.gguf"]),
        (":F16@main", SPLIT_FILES),
        ("/tiny-Q4_0_4_4.gguf", ["tiny-Q4_0_4_4.gguf"]),
        (f"/{SPLIT_FILES[0]}@main", SPLIT_FILES),
    ],
)
def test_gguf_by_type_or_file(hub, cache, ending, fetched):
    commit = hub.publish(GGUF_FILES)
    snapshot = cache / "models--acme--tiny" / "snapshots" / commit
    assert pull(REPOSITORY + ending) == snapshot / fetched[0]
    assert contents(snapshot) == {name: GGUF_FILES[name] for name in fetched}
    assert pull(REPOSITORY + ending, env=OFFLINE) == snapshot / fetched[0]


def test_a_lone_gguf_needs_no_type(hub):
    hub.publish({"config.json": b"{}", "tiny.gguf": b"only"})
    assert pull().read_bytes() == b"only"


@pytest.mark.parametrize("ending", ["", ":Q8_0"])
def test_lists_the_gguf_models_to_choose_from(hub, ending):
    hub.publish(GGUF_FILES)
    message = refusal("pull", REPOSITORY + ending)
    assert "tiny-q4_0.gguf" in message
    assert "tiny.BF16.gguf" in message
    assert hub.downloads() == []


def test_progress_bar_on_a_terminal():
    output = pexpect.run(f"{TAKT} pull {REPOSITORY}", encoding="utf-8")
    assert "model.safetensors [" in output


# ---- Broken downloads ----


def test_resumes(hub, blobs):
    leave_partial(blobs, WEIGHTS[:100_000])
    assert contents(pull()) == MODEL
    assert [request.range for request in hub.downloads()] == ["bytes=100000-"]
    assert list(blobs.glob("*.incomplete")) == []


def test_restarts_when_the_range_is_ignored(hub, blobs):
    hub.honours_ranges = False
    leave_partial(blobs, WEIGHTS[:100_000])
    assert contents(pull()) == MODEL
    assert [request.range for request in hub.downloads()] == ["bytes=100000-"]


@pytest.mark.parametrize("size", [1000, len(WEIGHTS), len(WEIGHTS) + 1])
def test_restarts_when_the_partial_file_is_wrong(blobs, size):
    leave_partial(blobs, bytes(size))
    assert contents(pull()) == MODEL


def test_reconnects_while_it_gets_further(hub):
    hub.cut_after = 120_000
    assert contents(pull()) == MODEL
    ranges = [request.range for request in hub.downloads()]
    assert ranges == [None, "bytes=120000-", "bytes=240000-"]


def test_gives_up_when_it_gets_no_further(hub):
    hub.cut_after = 120_000
    hub.honours_ranges = False
    assert "model.safetensors" in refusal("pull", REPOSITORY)
    assert_not_whole()


def test_gives_up_on_a_silent_server(hub):
    hub.cut_after = 0
    hub.stalls = True
    assert "Timeout" in refusal("pull", REPOSITORY, env={"HF_HUB_DOWNLOAD_TIMEOUT": "1"})


def test_wrong_sha256(hub, blobs):
    hub.corrupts = True
    assert "model.safetensors does not match" in refusal("pull", REPOSITORY)
    assert list(blobs.glob(f"{WEIGHTS_SUM}*")) == []
    assert_not_whole()


def test_wrong_git_sha1(hub):
    hub.forged_headers = {"ETag": '"' + "0" * 40 + '"'}
    assert "config.json does not match" in refusal("pull", REPOSITORY)


def test_repairs_a_damaged_blob(blobs):
    pull()
    (blobs / WEIGHTS_SUM).write_bytes(bytes(len(WEIGHTS)))
    assert contents(pull()) == MODEL


def test_a_failed_update_keeps_the_old_model(hub):
    old = pull()
    hub.publish({**MODEL, "model.safetensors": b"retrained"})
    hub.corrupts = True
    refusal("pull", REPOSITORY)
    assert pull(env=OFFLINE) == old


@pytest.mark.parametrize("command", ["pull", "plan"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_pull_leaves_nothing_that_looks_whole(hub, blobs, command, number):
    hub.cut_after = 100_000
    hub.stalls = True
    partial = blobs / f"{WEIGHTS_SUM}.incomplete"
    with start(command, REPOSITORY) as process:
        wait_until(lambda: partial.exists() and partial.stat().st_size == 100_000)
        process.send_signal(number)
        output = process.communicate(timeout=20)
    if number == signal.SIGINT:
        assert (process.returncode, *output) == (1, "", "takt: interrupted\n")
    assert not (blobs / WEIGHTS_SUM).exists()
    assert_not_whole()
    assert_not_whole(f"{REPOSITORY}@{hub.refs['main']}")

    hub.cut_after = None
    hub.stalls = False
    assert contents(pull()) == MODEL
    assert hub.downloads()[-1].range == "bytes=100000-"


# ---- Refusals ----


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("acme/absent", "no such model"),
        (f"{REPOSITORY}@v9", "no such revision"),
        (f"{REPOSITORY}/absent.gguf", "has no file absent.gguf"),
        (f"{REPOSITORY}:Q4_0", "has no GGUF file"),
    ],
)
def test_missing(cache, name, cause):
    assert cause in refusal("pull", name)
    assert not cache.exists()


def test_a_repository_with_no_usable_weights(hub):
    hub.publish({**SETTINGS, **CLUTTER})
    assert "no GGUF file and no model.safetensors" in refusal("pull", REPOSITORY)


@pytest.mark.parametrize("name", ["tiny", "../tiny", "a/b/../../c.gguf", "a/b@../c", "a--b/c"])
def test_not_a_hub_name(hub, name):
    assert "is not a hub name" in refusal("pull", name, status=2)
    assert hub.front.requests == []


@pytest.mark.parametrize("header", ["ETag", "X-Repo-Commit"])
def test_a_header_cannot_name_a_path(hub, tmp_path, header):
    hub.forged_headers = {header: "../../../../escaped"}
    refusal("pull", REPOSITORY)
    assert list(tmp_path.iterdir()) == []


def test_a_listing_cannot_name_a_path_outside_the_snapshot(hub, tmp_path):
    hub.publish({"../../../../../escaped.gguf": b"out"})
    assert "unsafe path" in refusal("pull", REPOSITORY)
    assert list(tmp_path.iterdir()) == []


def test_a_redirect_cannot_name_a_local_file(hub, tmp_path):
    local = tmp_path / "local"
    local.write_bytes(WEIGHTS)
    hub.forged_headers = {"Location": local.as_uri()}
    assert "not http or https" in refusal("pull", REPOSITORY)


@pytest.mark.parametrize("path", ["models/x.gguf", "./acme/tiny", "x.gguf", "here/sub/x.gguf"])
def test_a_mistyped_path_is_not_sent_to_the_hub(hub, tmp_path, path):
    (tmp_path / "here").mkdir()
    assert f"{path} does not exist" in refusal("plan", path)
    assert hub.front.requests == []


# ---- Tokens and other variables ----


def test_gated(hub):
    hub.gate_token = "hf_example"
    message = refusal("pull", REPOSITORY)
    assert "gated" in message
    assert "HF_TOKEN" in message


def test_the_token_goes_only_to_the_hub(hub):
    hub.gate_token = "hf_example"
    assert contents(pull(env={"HF_TOKEN": "hf_example"})) == MODEL
    assert {request.token for request in hub.front.requests} == {"Bearer hf_example"}
    assert {request.token for request in hub.storage.requests} == {None}


def test_the_token_file(hub, cache):
    hub.gate_token = "hf_example"
    cache.parent.mkdir()
    (cache.parent / "token").write_bytes(b"hf_example\r\n")
    assert contents(pull()) == MODEL


@pytest.mark.parametrize("variable", ["HF_HUB_CACHE", "HF_HOME", "XDG_CACHE_HOME", "HOME"])
def test_the_cache_is_where_huggingface_hub_looks(tmp_path, monkeypatch, variable):
    monkeypatch.delenv("HF_HOME")
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv(variable, str(tmp_path / "chosen"))
    script = "from huggingface_hub import constants; print(constants.HF_HUB_CACHE)"
    assert pull().parents[2] == Path(run(sys.executable, "-c", script).stdout.strip())


def test_offline(hub):
    assert_not_whole()
    assert hub.front.requests == []
    path = pull()
    hub.front.requests.clear()
    assert pull(env=OFFLINE) == path
    assert hub.front.requests == []


# ---- Sharing the cache with huggingface_hub ----


def load_by_name():
    """The mock's files are no real model, so this gets as far as reading them."""
    assert "does not exist" not in refusal("plan", REPOSITORY)


def test_huggingface_hub_uses_what_takt_fetched(hub, cache):
    path = pull()
    assert Path(snapshot_download(REPOSITORY, cache_dir=cache, local_files_only=True)) == path
    report = scan_cache_dir(cache)
    assert report.warnings == []
    assert report.size_on_disk == sum(map(len, MODEL.values()))

    snapshot_download(REPOSITORY, cache_dir=cache, endpoint=hub.front.url, token=False)
    assert len(hub.downloads()) == 1


def test_takt_uses_what_huggingface_hub_fetched(hub, cache):
    path = snapshot_download(REPOSITORY, cache_dir=cache, endpoint=hub.front.url, token=False)
    hub.front.requests.clear()
    load_by_name()
    assert hub.front.requests == []
    assert pull() == Path(path)
    assert len(hub.downloads()) == 1


def test_completes_a_snapshot_that_lacks_its_settings(hub, cache):
    path = snapshot_download(
        REPOSITORY,
        cache_dir=cache,
        endpoint=hub.front.url,
        token=False,
        allow_patterns=["config.json", "tokenizer.json", "model.safetensors"],
    )
    load_by_name()
    assert contents(Path(path)) == MODEL


@pytest.mark.parametrize("config", [b'{"vision_config": {}}', b'{"num_mel_bins": 80}'])
def test_completes_a_snapshot_that_lacks_its_processor(hub, cache, config):
    names = ["preprocessor_config.json", "processor_config.json", "chat_template.json"]
    files = {**MODEL, "config.json": config, **dict.fromkeys(names, b"{}")}
    hub.publish(files)
    path = snapshot_download(
        REPOSITORY, cache_dir=cache, endpoint=hub.front.url, token=False, ignore_patterns=names
    )
    load_by_name()
    assert contents(Path(path)) == files


def test_a_cached_gguf_does_not_change_what_the_bare_name_means(hub, blobs):
    hub.publish({**MODEL, **GGUF_FILES})
    pull(f"{REPOSITORY}:Q4_0")
    load_by_name()
    assert (blobs / WEIGHTS_SUM).exists()


@pytest.mark.parametrize(
    "names", [["config.json", "tokenizer.json", "model.safetensors"], ["tiny.gguf"]]
)
def test_remembers_which_files_a_model_lacks(hub, names):
    hub.publish(dict.fromkeys(names, b"{}"))
    load_by_name()
    hub.front.requests.clear()
    load_by_name()
    assert hub.front.requests == []


def test_tokenize_fetches_no_weights(hub, blobs):
    refusal("tokenize", REPOSITORY)
    assert (blobs / checksum("tokenizer.json", MODEL["tokenizer.json"])).exists()
    assert hub.downloads() == []
    assert_not_whole()


def test_waits_for_the_lock_that_huggingface_hub_takes(hub, cache):
    locks = cache / ".locks" / "models--acme--tiny"
    locks.mkdir(parents=True)
    with FileLock(locks / f"{WEIGHTS_SUM}.lock"):
        process = start("pull", REPOSITORY)
        wait_until(lambda: any("safetensors" in request.path for request in hub.front.requests))
        time.sleep(0.2)
        downloads_while_locked = hub.downloads()
    process.communicate(timeout=20)
    assert downloads_while_locked == []
    assert process.returncode == 0


# ---- Models that a config names ----


def config_in(folder, settings):
    path = folder / "config.json"
    path.write_text(json.dumps(settings))
    return ["--serve", "--config", path]


def test_a_config_may_give_a_draft_model_by_its_hub_name(toy_folder, hub, tmp_path):
    hub.publish({path.name: path.read_bytes() for path in toy_folder.iterdir()})
    options = config_in(tmp_path, {"draft-model": REPOSITORY})
    assert takt_json("plan", toy_folder, *options)["draft_bytes"] > 0


def test_a_path_in_a_config_may_have_an_equals_sign(toy_folder, tmp_path):
    shutil.copytree(toy_folder, tmp_path / "lr=3")
    options = config_in(tmp_path, {"speech": "lr=3"})
    assert f"{tmp_path}/lr=3 is none" in refusal("plan", *options, status=2)


@pytest.mark.parametrize("settings", [{"model": "b=models/typo"}, {"encoder": "models/typo"}])
def test_a_mistyped_path_in_a_config_is_not_sent_to_the_hub(toy_folder, hub, tmp_path, settings):
    (tmp_path / "models").mkdir()
    message = refusal("plan", toy_folder, *config_in(tmp_path, settings))
    assert hub.front.requests == []
    assert f"{tmp_path}/models/typo does not exist" in message
