"""Windows programs under Wine, in a prefix of the build's own."""

import os
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from support import BUILD, run

WINDOWS_BUILD = BUILD / "windows"
PREFIX = WINDOWS_BUILD / "wine"
DRIVE_C = PREFIX / "drive_c"
# In this locale Windows' code pages are 1252 and 437, which have no Chinese.
ENVIRONMENT = {
    "WINEPREFIX": str(PREFIX),
    "WINEDEBUG": "-all",
    "WINEDLLOVERRIDES": "mscoree=b;mshtml=;winemenubuilder.exe=",
    "LC_ALL": "C.UTF-8",
}
IDLE_SECONDS = 20


def start_wine():
    """Wine's own processes would otherwise inherit a test's pipes, and hold them open."""
    PREFIX.mkdir(parents=True, exist_ok=True)
    apart = {
        "env": {**os.environ, **ENVIRONMENT},
        "stdin": subprocess.DEVNULL,
        "stdout": subprocess.DEVNULL,
        "stderr": subprocess.DEVNULL,
    }
    is_new = subprocess.run(["wineserver", f"-p{IDLE_SECONDS}"], **apart).returncode == 0
    if is_new:
        subprocess.run(["wine", "cmd", "/c", "exit"], check=True, **apart)


def run_wine(program, *arguments, env=None, **options):
    start_wine()
    return run("wine", program, *arguments, env={**ENVIRONMENT, **(env or {})}, **options)


@contextmanager
def awkward_folder():
    """A temporary one under C:\\模型 测试\\é."""
    start_wine()
    parent = DRIVE_C / "模型 测试" / "é"
    parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=parent) as name:
        yield Path(name)


def windows_path(path):
    if path.is_relative_to(DRIVE_C):
        return "C:\\" + "\\".join(path.relative_to(DRIVE_C).parts)
    return "Z:" + str(path).replace("/", "\\")
