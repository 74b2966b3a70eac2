"""Every shader against the reference kernels, on each driver. See tests/gpu/check_shaders.c."""

import re

import pytest
from gpus import VALIDATION, expect_no_complaint
from support import BUILD, ROOT, run, takt_json

pytestmark = pytest.mark.full_speed
SHADERS = {path.stem for path in (ROOT / "src/backend/vulkan/shaders").glob("*.comp")}

# SPIR-V's numbers.
HEADER_WORDS = 5
EXTENDED, FMA = 12, 50
EXECUTION_MODE, KEEPS_SPECIAL_VALUES, ROUNDS_TO_NEAREST = 16, 4461, 4462
DECORATE, NO_CONTRACTION = 71, 42
FLOAT_OPERATORS = {129, 131, 133, 136, *range(140, 149)}


def shaders_that_agree(driver, reference, tests="*", trust="trust"):
    check = BUILD / "tests/check_shaders"
    output = run(check, "llvmpipe", reference, trust, tests, env=driver.env).stdout
    expect_no_complaint(output)
    assert "[       OK ]" in output
    return {line.split()[1] for line in output.splitlines() if line.startswith("ran ")}


@pytest.mark.parametrize("name", ["system_driver", "newer_driver"])
def test_the_validation_layer_is_at_work(request, name):
    env = request.getfixturevalue(name).env | {"VK_LOADER_DEBUG": "layer"}
    done = run(BUILD / "tests/check_shaders", "llvmpipe", "reference", "trust", "none", env=env)
    assert f'Inserted device layer "{VALIDATION}"' in done.stderr


def instructions_of(shader):
    """Each one's opcode and operands, as the library has them."""
    path = BUILD / f"shaders/{shader}.inc"
    if not path.exists():
        pytest.skip(f"needs a build that has the shader {shader}")
    words = [int(word, 16) for word in re.findall("0x[0-9a-f]+", path.read_text())]
    at = HEADER_WORDS
    while at < len(words):
        length, opcode = divmod(words[at], 1 << 16)
        yield opcode, words[at + 1 : at + length]
        at += length


@pytest.mark.parametrize("shader", sorted(SHADERS))
def test_a_shader_leaves_drivers_no_liberty_with_floats(shader):
    """The software drivers take none, but AMD's would join two of exp()'s multiply-adds."""
    modes, marked, arithmetic = set(), set(), set()
    for opcode, operands in instructions_of(shader):
        if opcode == EXECUTION_MODE:
            modes.add(operands[1])
        if opcode == DECORATE and operands[1] == NO_CONTRACTION:
            marked.add(operands[0])
        if opcode in FLOAT_OPERATORS or (opcode == EXTENDED and operands[3] == FMA):
            arithmetic.add(operands[1])
    assert marked == arithmetic
    assert modes >= {KEEPS_SPECIAL_VALUES, ROUNDS_TO_NEAREST}


def test_every_shader_gives_the_references_bits(system_driver):
    assert shaders_that_agree(system_driver, "reference") >= SHADERS - {"matrix_product"}


@pytest.mark.parametrize("tests", ["gated*", "attention_is*", "a_delta_net*"])
def test_they_give_the_bits_of_cpus_without_fma_too(driver, tests):
    assert shaders_that_agree(driver, "reference-nofma", tests)


def test_a_device_need_not_keep_small_halves(system_driver):
    assert "dense_product" in shaders_that_agree(system_driver, "reference", "* f16", "distrust")


# One form for each way of scaling. How codes are unpacked is shared with the dot products.
@pytest.mark.parametrize("form", ["q4", "q6_k", "q4_k", "ternary"])
def test_cooperative_matrices_give_the_references_bits(newer_driver, form):
    assert takt_json("doctor", env=newer_driver.env)["gpu:0"]["products"] == "cooperative matrices"
    assert "matrix_product" in shaders_that_agree(newer_driver, "reference", f"product of {form}")
