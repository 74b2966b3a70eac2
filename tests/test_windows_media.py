"""Other platforms read files as x86 Linux does. `make test-ports` runs these."""

import json

import media_files as files
import numpy as np
import pytest
from support import BUILD, needs_ports, run
from wine import WINDOWS_BUILD, run_wine

pytestmark = needs_ports

ARM_BUILD = BUILD / "arm64"
BUDGET = 1 << 26


def on_linux(*arguments):
    return run(BUILD / "tests/media_probe", *arguments)


def on_windows(*arguments):
    return run_wine(WINDOWS_BUILD / "tests/media_probe.exe", *arguments)


def on_arm(*arguments):
    emulator = ("qemu-aarch64", "-L", ARM_BUILD / "root", "-cpu", "cortex-a53")
    return run(*emulator, ARM_BUILD / "tests/media_probe", *arguments)


def output(platform, folder, kind, content, *arguments):
    (folder / "in").write_bytes(content)
    done = platform(kind, folder / "in", folder / "out", BUDGET, *arguments)
    assert json.loads(done.stdout)["message"] == ""
    return (folder / "out").read_bytes()


@pytest.mark.parametrize("platform", [on_windows, on_arm])
@pytest.mark.parametrize("kind", ["PNG", "JPEG"])
def test_a_picture_has_the_same_bits(tmp_path, platform, kind):
    content = files.saved(files.scene(451, 300), kind, exif=files.exif(6))
    job = (tmp_path, "picture", content, 512, 200)
    assert output(platform, *job) == output(on_linux, *job)


@pytest.mark.parametrize("platform", [on_windows, on_arm])
@pytest.mark.parametrize("kind", files.CODINGS)
def test_a_recording_has_the_same_samples(tmp_path, platform, kind):
    content = files.recording(kind, 48000 if kind == "opus" else 44100, 1, 2)
    job = (tmp_path, "path", content, 0, 4000)
    found = np.frombuffer(output(platform, *job), np.float32)
    expected = np.frombuffer(output(on_linux, *job), np.float32)
    # Each build of a lossy decoder rounds in its own way.
    assert np.abs(found - expected).max() <= (0 if kind in ("wav", "flac") else 1e-5)
