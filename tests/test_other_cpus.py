"""The Arm64 build and older x86 CPUs, under emulation. `make test-ports` runs these."""

import json

import pytest
from known_answers import KNOWN_HASHES, KNOWN_MODEL, KNOWN_RUN, assert_kernels_match
from labelled_texts import alarms, write_rows
from support import BUILD, TAKT, needs_ports, run, takt, takt_json

ARM_BUILD = BUILD / "arm64"
pytestmark = needs_ports
CORES = [("cortex-a53", "neon"), ("cortex-a76", "dotprod"), ("max", "i8mm")]


def emulate(core, program, *arguments, **options):
    libraries = ("-L", ARM_BUILD / "root")
    return run("qemu-aarch64", *libraries, "-cpu", core, ARM_BUILD / program, *arguments, **options)


def outcome_on(core, *command, **options):
    answer = json.loads(emulate(core, "takt", *command, "--json", **options).stdout)
    return answer["isa"], answer["logits_hash"]


@pytest.mark.parametrize(("core", "isa"), CORES)
def test_the_kernels_match_the_reference(core, isa):
    assert_kernels_match(emulate(core, "tests/check_kernels", "--no-timing", isa).stdout, isa)


@pytest.fixture(scope="module")
def real_command(real_model, tmp_path_factory):
    """Its prompt is long enough for the kernels of batches."""
    model = tmp_path_factory.mktemp("real") / "model.gguf"
    takt("quantize", real_model, "-o", model, "--weights", "q4_0")
    prompt = "Pump 7 has run at 84 °C since noon, and its bearing is"
    options = ("--raw", "--max-tokens", 2, "--temperature", 0.8, "--seed", 1, "--hash")
    return ("run", model, prompt, *options)


@pytest.mark.parametrize(("core", "isa"), CORES)
def test_a_real_model_gives_the_bits_of_x86(core, isa, real_command):
    expected = takt_json(*real_command)["logits_hash"]
    assert outcome_on(core, *real_command) == (isa, expected)


@pytest.mark.parametrize("isa", ["neon", *KNOWN_HASHES])
def test_a_file_that_is_packed_on_arm_has_its_known_answer(isa, tmp_path):
    outcome = outcome_on("cortex-a72", *KNOWN_RUN, "--isa", isa, env={"TAKT_CACHE": str(tmp_path)})
    assert outcome == (isa, KNOWN_HASHES.get(isa, KNOWN_HASHES["reference"]))


def test_the_self_check_on_arm_gives_the_hashes_of_x86(tmp_path):
    command = ("doctor", KNOWN_MODEL)
    done = emulate("max", "takt", *command, "--json", env={"TAKT_CACHE": str(tmp_path)})
    report = json.loads(done.stdout)
    assert {isa for _, isa in CORES} <= report["kernels"].keys()
    expected = takt_json(*command, "--isa", "reference")["model"]
    for name in ("weights_hash", "logits_hash", "token"):
        assert report["model"][name] == expected[name]


@pytest.mark.parametrize(("core", "isa"), [("cortex-a53", "dotprod"), ("cortex-a76", "i8mm")])
def test_kernels_that_a_core_lacks_are_refused(core, isa):
    done = emulate(core, "takt", "run", KNOWN_MODEL, "Hi", "--isa", isa, status=1)
    assert f"this CPU cannot run the {isa} kernels" in done.stderr


def test_training_gives_the_figures_of_x86(tmp_path):
    command = ("train", write_rows(tmp_path / "rows.csv", alarms(60)), "-o", tmp_path / "out")
    report = json.loads(emulate("cortex-a53", "takt", *command, "--json").stdout)
    assert report["labels"] == takt_json(*command)["labels"]


@pytest.mark.parametrize(("cpu", "isa"), [("Denverton", "sse4"), ("Haswell", "avx2")])
def test_an_older_x86_gives_the_bits_of_its_class(cpu, isa, real_command):
    emulator = ("qemu-x86_64", "-cpu", cpu)
    checked = run(*emulator, BUILD / "tests/check_kernels", "--no-timing", isa)
    assert_kernels_match(checked.stdout, isa)
    answer = json.loads(run(*emulator, TAKT, *real_command, "--json").stdout)
    expected = takt_json(*real_command, "--isa", isa)
    assert (answer["isa"], answer["logits_hash"]) == (isa, expected["logits_hash"])
