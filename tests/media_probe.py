"""Talks to media_probe, which decodes a recording or a picture."""

import json
import subprocess

import numpy as np
from support import BUILD

PROBE = BUILD / "tests" / "media_probe"
ARGUMENT, IO, FORMAT, UNSUPPORTED, BUDGET, LIMIT = 1, 2, 3, 4, 5, 8
MIB = 1 << 20


class Probe:
    def __init__(self, folder):
        self.file = folder / "überprüfung 音"
        self.out = folder / "out"

    def run(self, kind, content, *arguments):
        if content is not None:
            self.file.write_bytes(content)
        command = [PROBE, kind, self.file, self.out, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, check=False, timeout=120)
        assert (done.returncode, done.stderr) == (0, b"")
        self.report = json.loads(done.stdout)
        assert self.report["left_bytes"] == 0
        return self.report

    def listen(self, content, kind="path", budget=8 * MIB, seconds=0, capacity=4000, shape=()):
        return self.run(kind, content, budget, seconds, capacity, *shape)

    def look(self, content, *size, budget=1024 * MIB):
        return self.run("picture", content, budget, *size)

    def samples(self, content, **options):
        report = self.listen(content, **options)
        assert report["status"] == 0, report["message"]
        samples = np.fromfile(self.out, np.float32)
        assert len(samples) == report["count"] == round(report["seconds"] * 16000)
        return samples

    def pixels(self, content, *size, **options):
        report = self.look(content, *size, **options)
        assert report["status"] == 0, report["message"]
        assert report["held_bytes"] <= report["pixels_bytes"]
        width, height = size or (report["width"], report["height"])
        return np.fromfile(self.out, np.uint8).reshape(height, width, 3)


def assert_refused(report, stage, status, words):
    assert (report["stage"], report["status"]) == (stage, status), report["message"]
    assert words in report["message"]


def distance(found, expected):
    assert found.shape == expected.shape
    return np.abs(found.astype(float) - expected).max()


def flipped(content, offset):
    return content[:offset] + bytes([content[offset] ^ 0x55]) + content[offset + 1 :]
