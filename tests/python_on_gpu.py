"""test_python.py runs this in a child, so that no driver is loaded into pytest's own process."""

import os
import sys
from pathlib import Path

import pytest
import takt


def status_of(call, *arguments, **options):
    with pytest.raises(takt.Error) as caught:
        call(*arguments, **options)
    return caught.value.status


def check_listing_and_refusals():
    (gpu,) = takt.gpus()
    assert (gpu.kind, gpu.lacks) == (takt.GpuKind.SOFTWARE, None)
    assert "llvmpipe" in gpu.name
    assert gpu.driver
    assert 0 < gpu.free_bytes <= gpu.memory_bytes
    assert takt.Runtime(threads=1).info.gpu is None
    for device in ("gpu", "gpu:1", "gpu:no such"):
        assert status_of(takt.Runtime, device=device) is takt.Status.DEVICE
    for options in ({"device": "tpu"}, {"gpu_memory_bytes": 1 << 20}):
        assert status_of(takt.Runtime, **options) is takt.Status.ARGUMENT


def check_tokens_and_loss(path):
    runtime = takt.Runtime(threads=1, device="gpu:llvmpipe", gpu_memory_bytes=256 << 20)
    assert (runtime.info.gpu, runtime.info.gpu_memory_bytes) == (takt.gpus()[0].name, 256 << 20)
    on_gpu = runtime.load(path, context_tokens=64, chunk_tokens=1)
    on_cpu = runtime.load(path, context_tokens=64, device="cpu")
    plan = on_gpu.info.plan
    assert plan.gpu_bytes == plan.gpu_weight_bytes + plan.gpu_kv_bytes + plan.gpu_scratch_bytes
    assert (plan.gpu_weight_bytes, on_cpu.info.plan.gpu_bytes) == (on_cpu.info.plan.weight_bytes, 0)

    options = {"max_tokens": 4, "ignore_eos": True, "temperature": 0.8, "seed": 5, "draft_depth": 0}
    expected = on_cpu.generate("Pump", **options).tokens
    assert on_gpu.generate("Pump", **options).tokens == expected
    runtime.check_device()

    Path(os.environ["SHIM_LOST"]).touch()
    assert status_of(on_gpu.generate, "Fan", **options) is takt.Status.DEVICE
    assert status_of(runtime.check_device) is takt.Status.DEVICE
    assert on_cpu.generate("Pump", **options).tokens == expected


def check_that_a_failing_driver_is_not_an_absent_one():
    os.environ["SHIM_BROKEN"] = "1"
    assert status_of(takt.gpus) is takt.Status.SYSTEM
    del os.environ["SHIM_BROKEN"]
    os.environ["VK_ICD_FILENAMES"] = os.devnull
    assert takt.gpus() == ()


check_listing_and_refusals()
check_tokens_and_loss(sys.argv[1])
check_that_a_failing_driver_is_not_an_absent_one()
