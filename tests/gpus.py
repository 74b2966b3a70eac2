"""Mesa's software drivers, which stand in for a GPU, each under its validation layer.

The system's is Debian 12's, which splits multiply-adds and has no cooperative matrices. The newer
one, from scripts/make-vulkan, fuses them as GPUs do, has the matrices, and runs ten times as fast.
"""

import collections
import json
import re
from pathlib import Path

import pytest
from support import BUILD, ROOT, run

GPU = ("--device", "gpu:llvmpipe")
NEWER = ROOT / ".vulkan"
VALIDATION = "VK_LAYER_KHRONOS_validation"


class Driver:
    """`env` makes a program use it."""

    def __init__(self, share, folder):
        manifests = sorted(share.glob("vulkan/icd.d/lvp_icd*.json"))
        if not manifests or not (BUILD / "tests/check_shaders").exists():
            pytest.skip(f"needs a build with Vulkan, and Mesa's software driver in {share}")
        self.env = {
            "VK_ICD_FILENAMES": ":".join(map(str, manifests)),
            "VK_INSTANCE_LAYERS": VALIDATION,
            "VK_LAYER_PATH": str(folder),
            "MESA_SHADER_CACHE_DIR": str(BUILD / "shader-cache"),
            "XDG_RUNTIME_DIR": str(folder),
            # The drivers keep some memory until the process ends.
            "LSAN_OPTIONS": "detect_leaks=0",
        }
        layer = json.loads(
            (share / "vulkan/explicit_layer.d/VkLayer_khronos_validation.json").read_text()
        )
        if share.is_relative_to(NEWER):
            layer["layer"]["library_path"] = str(NEWER / "lib" / layer["layer"]["library_path"])
        (folder / "validation.json").write_text(json.dumps(layer))


def expect_no_complaint(output):
    """The layer prints on stdout, where it also spoils any JSON."""
    assert not re.search("VUID|Validation|UNASSIGNED", output), output


@pytest.fixture(scope="session")
def system_driver(tmp_path_factory):
    return Driver(Path("/usr/share"), tmp_path_factory.mktemp("vulkan"))


@pytest.fixture(scope="session")
def newer_driver(tmp_path_factory):
    return Driver(NEWER / "share", tmp_path_factory.mktemp("vulkan"))


@pytest.fixture(scope="session")
def driver(request):
    """The faster of those that are here."""
    return request.getfixturevalue("newer_driver" if NEWER.exists() else "system_driver")


class Shim:
    """tests/gpu/loader_shim.c, between takt and a driver."""

    def __init__(self, driver, folder):
        self.log = folder / "calls"
        self.lost = folder / "lost"
        self.env = driver.env | {
            "LD_LIBRARY_PATH": str(BUILD / "tests/shim"),
            "SHIM_LOADER": run("cc", "-print-file-name=libvulkan.so.1").stdout.strip(),
            "SHIM_LOG": str(self.log),
            "SHIM_LOST": str(self.lost),
        }

    @property
    def unvalidated_env(self):
        """For a child whose stdout must carry nothing else."""
        return self.env | {"VK_INSTANCE_LAYERS": ""}

    def take_calls(self):
        """The amounts of each kind of call since the last time, with mapped memory apart."""
        text = re.sub(r"allocate (\d+)\nmap 1", r"map \1", self.log.read_text())
        self.log.write_text("")
        calls = collections.defaultdict(list)
        for kind, amount in map(str.split, text.splitlines()):
            calls[kind].append(int(amount))
        return calls


@pytest.fixture
def shim(driver, tmp_path):
    return Shim(driver, tmp_path)
