"""Mesa's software driver as a child's only GPU, which a test can make it lose."""

from pathlib import Path

from support import ROOT, run


def environment(folder):
    """Creating the file that LOSE_GPU names loses the GPU at its next use."""
    drivers = sorted(Path("/usr/share/vulkan/icd.d").glob("lvp_icd.*json"))
    assert drivers, "needs Mesa's Vulkan drivers, which `make test` installs"
    run("cc", "-shared", "-fPIC", "-o", folder / "libvulkan.so.1", ROOT / "tests/lost_gpu_shim.c")
    return {
        "VK_ICD_FILENAMES": ":".join(map(str, drivers)),
        "XDG_RUNTIME_DIR": str(folder),
        # A run's tests share compiled shaders, and leave the user's own cache alone.
        "MESA_SHADER_CACHE_DIR": str(folder.parent),
        "LD_LIBRARY_PATH": str(folder),
        "REAL_VULKAN": run("cc", "-print-file-name=libvulkan.so.1").stdout.strip(),
        "LOSE_GPU": str(folder / "lose"),
    }
