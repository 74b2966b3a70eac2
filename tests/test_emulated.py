"""The compiled program on CPUs that this machine is not."""

import json
import os
import platform
import re
import shutil

import pytest
from oracle import make_model, save_model
from support import BUILD, ROOT, TAKT, isas_here, run, takt, takt_json

pytestmark = [
    pytest.mark.full_speed,
    pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 build"),
]
needs_qemu = pytest.mark.skipif(not shutil.which("qemu-x86_64"), reason="needs qemu-user")
needs_avx512 = pytest.mark.skipif(
    "avx512" not in isas_here()["reference"] and os.environ.get("TAKT_EMULATE") != "1",
    reason="this CPU lacks AVX-512; TAKT_EMULATE=1 emulates it, slowly",
)


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    folder = save_model(make_model("wide"), tmp_path_factory.mktemp("wide"))
    options = ("--max-tokens", 3, "--ignore-eos", "--weights", "q4_k_m", "--temperature", 0.8)
    return ("run", folder, "Is the guard closed?", *options, "--seed", 1, "--hash", "--json")


@needs_qemu
@pytest.mark.parametrize(
    ("cpu", "isa", "reference"),
    [
        ("Haswell", "avx2", "reference"),
        ("IvyBridge", "sse4", "reference-nofma"),
        ("Denverton", "sse4", "reference-nofma"),
        ("Conroe", "reference", "reference"),
    ],
)
def test_an_older_cpu_gets_kernels_that_it_has(cpu, isa, reference, command):
    actual = json.loads(run("qemu-x86_64", "-cpu", cpu, TAKT, *command).stdout)
    expected = takt_json(*command, "--isa", reference)
    assert (actual["isa"], actual["logits_hash"]) == (isa, expected["logits_hash"])


@needs_qemu
@pytest.mark.parametrize("isa", ["avx2", "avxvnni", "avx512"])
def test_kernels_that_a_cpu_lacks_are_refused(isa, command):
    done = run("qemu-x86_64", "-cpu", "Denverton", TAKT, *command, "--isa", isa, status=1)
    assert f"this CPU cannot run the {isa} kernels" in done.stderr


def run_with_avx512(program, *arguments, files=()):
    if "avx512" in isas_here()["reference"]:
        return run(program, *arguments)
    options = [word for file in files for word in ("--with", file)]
    # Under run's own limit, so that the script stops the emulator and says why.
    limit = {"TAKT_EMULATE_SECONDS": "540"}
    return run(ROOT / "scripts/emulate-avx512", *options, program, *arguments, env=limit)


@needs_avx512
def test_avx512_kernels_match_the_reference():
    done = run_with_avx512(BUILD / "tests" / "check_kernels", "--no-timing", "avx512")
    summary = done.stdout.splitlines()[-1]
    assert re.fullmatch(r"kernels: [1-9]\d* passed, 0 failed, 0 skipped", summary), done.stdout


@needs_avx512
def test_avx512_logits_match_the_reference(command, tmp_path):
    # The emulator is slow to round weights, so it gets a ready-made file.
    model = tmp_path / "model.gguf"
    takt("quantize", command[1], "-o", model, "--weights", "q4_k_m")
    words = ("run", model, *command[2:])
    actual = json.loads(run_with_avx512(TAKT, *words, files=[model]).stdout)
    expected = takt_json(*words, "--isa", "reference")
    assert (actual["isa"], actual["logits_hash"]) == ("avx512", expected["logits_hash"])
