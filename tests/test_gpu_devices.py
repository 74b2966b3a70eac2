"""Choosing a GPU, fitting in its memory, and refusing what it cannot do."""

import json
import re

import pytest
from gpus import GPU
from support import refusal, takt_json

MIB = 1 << 20
INTEGRATED = "1"


def test_doctor_lists_the_devices(system_driver):
    report = takt_json("doctor", env=system_driver.env)
    assert report["ok"]
    assert [name for name in report if name.startswith("gpu")] == ["gpu:0"]
    assert report["gpu:0"]["name"].startswith("llvmpipe")
    assert report["gpu:0"]["kind"] == "software"
    assert report["gpu:0"]["memory_mib"] > 0


def test_a_software_driver_is_used_only_when_named(driver, toy_folder):
    message = refusal("plan", toy_folder, "--device", "gpu", env=driver.env)
    assert "only the software driver llvmpipe" in message
    for name in "gpu:0", "gpu:LLVM":
        assert takt_json("plan", toy_folder, "--device", name, env=driver.env)["gpu_bytes"] > 0
    for name in "gpu:1", "gpu:4090":
        message = refusal("plan", toy_folder, "--device", name, env=driver.env)
        assert "this machine has llvmpipe" in message


def test_hardware_needs_no_name_but_may_lack_something(shim, toy_folder):
    env = shim.env | {"SHIM_KIND": INTEGRATED}
    assert takt_json("plan", toy_folder, "--device", "gpu", env=env)["gpu_bytes"] > 0
    env |= {"SHIM_OLD": "1"}
    assert "lacks Vulkan 1.3" in refusal("plan", toy_folder, "--device", "gpu", env=env)
    assert takt_json("doctor", env=env)["gpu:0"]["lacks"] == "Vulkan 1.3"


def test_a_gpu_that_cannot_round_as_the_cpu_does_is_refused(shim, toy_folder):
    env = shim.env | {"SHIM_INEXACT": "1"}
    assert "lacks IEEE 754's rounding" in refusal("plan", toy_folder, *GPU, env=env)


def test_doctor_tells_a_driver_that_fails_from_none(shim):
    report = takt_json("doctor", env=shim.env | {"SHIM_BROKEN": "1"})
    assert "cannot list the GPUs" in report["gpu"]["failed"]


def test_cooperative_matrices_are_not_used_without_bytes(shim):
    report = takt_json("doctor", env=shim.env | {"SHIM_NO_BYTES": "1"})
    assert report["gpu:0"]["products"] == "dot products"


@pytest.mark.parametrize(
    ("missing", "cause"),
    [("driver", "no Vulkan driver is installed"), ("loader", "Vulkan is not installed")],
)
def test_without_vulkan_the_cpu_works_and_a_gpu_says_why_not(
    driver, toy_folder, tmp_path, missing, cause
):
    (tmp_path / "libvulkan.so.1").touch()
    env = {"VK_ICD_FILENAMES": str(tmp_path / "none.json")}
    if missing == "loader":
        env = {"LD_LIBRARY_PATH": str(tmp_path)}
    assert takt_json("run", toy_folder, "Hi", "--max-tokens", 1, env=env)["tokens"]
    assert cause in refusal("run", toy_folder, "Hi", "--device", "gpu", env=driver.env | env)
    report = takt_json("doctor", env=driver.env | env)
    assert report["ok"]
    assert cause in report["gpu"]["absent"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--device", "cuda"), "cpu, gpu or gpu:NAME"),
        (("--device", "gpu:"), "cpu, gpu or gpu:NAME"),
        (("--gpu-memory", "1GiB"), "the device is the CPU"),
    ],
)
def test_wrong_usage(toy_folder, options, cause):
    assert cause in refusal("run", toy_folder, "Hi", *options, status=2)


def test_the_plan_keeps_to_the_gpus_budget(driver, real_model):
    def plan(*options):
        return takt_json("plan", real_model, *GPU, *options, env=driver.env)

    ample, on_cpu = plan(), takt_json("plan", real_model)
    assert (ample["gpu_weight_bytes"], ample["gpu_kv_bytes"]) == (
        on_cpu["weight_bytes"],
        on_cpu["kv_bytes"],
    )
    assert ample["gpu_bytes"] == sum(
        ample[f"gpu_{part}_bytes"] for part in ("weight", "kv", "scratch")
    )

    tight = plan("--gpu-memory", ample["gpu_bytes"] - 1)
    assert tight["context_tokens"] == ample["context_tokens"] - 64

    message = refusal("plan", real_model, *GPU, "--gpu-memory", "120MiB", env=driver.env)
    assert "the GPU's budget is 120 MiB" in message
    context = re.search(r"a context of (\d+) tokens would fit with q4_0 weights", message)[1]
    assert plan("--gpu-memory", "120MiB", "--weights", "q4_0")["context_tokens"] == int(context)


@pytest.mark.parametrize("allocation", [1, 2, 3, 5])
def test_memory_that_the_driver_refuses_fails_the_load(shim, toy_folder, allocation):
    env = shim.env | {"SHIM_FULL_AT": str(allocation)}
    assert "the GPU's memory is full" in refusal("run", toy_folder, "Hi", *GPU, env=env)


def test_a_device_that_is_lost_fails_the_load(shim, toy_folder):
    shim.lost.touch()
    assert "was lost" in refusal("run", toy_folder, "Hi", *GPU, env=shim.env)


def test_nothing_is_freed_under_a_pass_that_was_only_partly_submitted(shim, toy_folder):
    """The validation layer would complain on stdout."""
    env = shim.env | {"SHIM_CUT_OFF": "1"}
    assert "was lost" in refusal("run", toy_folder, "Hi", "--chunk", 16, *GPU, env=env)


@pytest.mark.full_speed
def test_with_no_cache_the_host_needs_room_for_the_weights(driver, real_model):
    budget = takt_json("plan", real_model, *GPU, env=driver.env)["total_bytes"] + 40 * MIB
    env = driver.env | {"TAKT_CACHE": "/dev/null/none"}
    message = refusal("run", real_model, "Hi", *GPU, "--memory", budget, env=env)
    assert "with no packed cache the host must keep the GPU's 137 MiB" in message


def test_speech_is_refused_but_a_server_keeps_it_on_the_cpu(driver, toy_folder, whisper):
    message = refusal("plan", whisper, *GPU, env=driver.env)
    assert "takes speech, and such models run only on the CPU" in message

    served = ("plan", toy_folder, "--serve", "--speech", whisper)
    on_gpu, on_cpu = takt_json(*served, *GPU, env=driver.env), takt_json(*served)
    assert on_gpu["further_model_bytes"] == on_cpu["further_model_bytes"]
    assert on_gpu["host_bytes"] == pytest.approx(on_cpu["host_bytes"], abs=MIB)


def test_a_gpu_that_nothing_would_run_on_is_wrong_usage(driver, tmp_path):
    task = tmp_path / "task.json"
    rules = [{"keywords": ["oil"], "label": "leak"}]
    task.write_text(json.dumps({"version": 1, "labels": ["leak", "wear"], "rules": rules}))
    for command in ("serve", "--task", task), ("classify", task, "-"):
        assert "only a language model runs on a GPU" in refusal(
            *command, *GPU, env=driver.env, status=2
        )
