"""The compiled program on CPUs that this machine is not."""

import json
import os
import platform
import shlex
import shutil

import pytest
from oracle import make_model, save_model
from support import BUILD, ROOT, TAKT, isas_here, run, takt, takt_json

pytestmark = [
    pytest.mark.full_speed,
    pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 build"),
]
needs_qemu = pytest.mark.skipif(not shutil.which("qemu-x86_64"), reason="needs qemu-user")
needs_emulator = pytest.mark.skipif(
    "avx512" in isas_here()["reference"] or os.environ.get("TAKT_EMULATE") != "1",
    reason="for a CPU without AVX-512, and slow: set TAKT_EMULATE=1",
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


@needs_emulator
def test_avx512_under_emulation(command, tmp_path):
    # The emulator is slow to start and to round weights, so it gets one script and a ready file.
    model = tmp_path / "model.gguf"
    takt("quantize", command[1], "-o", model, "--weights", "q4_k_m")
    words = ("run", model, *command[2:])
    check_kernels = BUILD / "tests/check_kernels"
    runs = [
        (check_kernels, "--no-timing", "avx512"),
        (TAKT, *words, "--kv", "q8"),
        (TAKT, *words),
        (TAKT, *words, "--isa", "avx2"),
    ]
    script = "\n".join(shlex.join(map(str, line)) for line in runs)
    files = [word for file in (check_kernels, TAKT, model) for word in ("--with", file)]
    # Under run's own limit, so that the script stops the emulator and says why.
    limit = {"TAKT_EMULATE_SECONDS": "540"}
    done = run(ROOT / "scripts/emulate-avx512", *files, "sh", "-c", script, env=limit)
    *kernels, _, with_q8, with_f16, with_avx2 = done.stdout.splitlines()

    verdicts = {line.split()[1]: line.split()[2] for line in kernels}
    # Bochs 2.7 rounds ties to half precision away from zero, in every instruction set. So what
    # rounds to halves is held to the AVX2 kernels on the same emulator.
    del verdicts["round_to_f16"]
    assert "ternary" in verdicts
    assert set(verdicts.values()) == {"same"}

    def outcome(answer):
        return answer["isa"], answer["logits_hash"]

    expected = takt_json(*words, "--kv", "q8", "--isa", "reference")
    assert outcome(json.loads(with_q8)) == ("avx512", expected["logits_hash"])
    assert outcome(json.loads(with_f16)) == ("avx512", json.loads(with_avx2)["logits_hash"])
