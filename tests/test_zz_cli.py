"""Models that a config names, and the command that a benchmark stores."""

import json
import shlex
import shutil

import pytest
from mock_hub import REPOSITORY, MockHub
from mock_runs import Mock
from support import refusal, takt_json


@pytest.fixture
def hub(tmp_path, monkeypatch):
    mock = MockHub()
    for name in ("HF_HUB_CACHE", "HF_TOKEN", "HF_TOKEN_PATH", "HF_HUB_OFFLINE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HF_ENDPOINT", mock.front.url)
    monkeypatch.setenv("HF_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield mock
    mock.close()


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


@pytest.mark.parametrize("label", ["Ann's `run` (2)", "it's", ""])
def test_a_stored_command_reads_back_in_a_shell(tmp_path, label):
    with Mock() as mock:
        command = mock.command(tmp_path / "bench.db", "--requests", 1, "--label", label)
        [run] = takt_json(*command)["runs"]
    words = shlex.split(run["command"])
    assert words[words.index("--label") + 1] == label
