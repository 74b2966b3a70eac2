"""What Linux binaries need, and making them find it beside themselves."""

import re
import shutil
from pathlib import Path

from builds import Build
from tools import PackagingError, run

# These belong with the system's loader, so a package never carries them.
GLIBC = re.compile(r"(lib(c|m|dl|rt|pthread|resolv)|ld-linux[\w-]*)\.so\.\d+")


def needed_names(binary: Path) -> set[str]:
    """The libraries that it names itself, other than glibc's."""
    names = run("patchelf", "--print-needed", binary).split()
    return {name for name in names if not GLIBC.fullmatch(name)}


def find_library(build: Build, name: str) -> Path:
    for folder in ["usr/lib", "lib"]:
        path = build.root / folder / build.triplet / name
        if path.exists():
            return path
    raise PackagingError(f"{name} is not among the libraries of {build.root}")


def carry_libraries(build: Build, binaries: list[Path], folder: Path) -> list[Path]:
    """Copies into the folder all that the binaries need, directly or not, and lists the copies."""
    folder.mkdir(parents=True, exist_ok=True)
    carried: list[Path] = []
    unread = list(binaries)
    while unread:
        for name in needed_names(unread.pop()):
            copy = folder / name
            if not copy.exists():
                shutil.copyfile(find_library(build, name), copy)
                carried.append(copy)
                unread.append(copy)
    return sorted(carried)


def look_in(folder: str, binary: Path) -> None:
    """An RPATH, unlike a RUNPATH, also serves the libraries' own needs, so they stay unchanged."""
    run("patchelf", "--force-rpath", "--set-rpath", folder, binary)


def oldest_glibc(binaries: list[Path]) -> str:
    """The first release that has every symbol that the binaries use."""
    listing = run("readelf", "--version-info", "--wide", *binaries)
    releases: list[str] = re.findall(r"Name: GLIBC_([\d.]+)", listing)
    return max(releases, key=lambda release: [int(part) for part in release.split(".")])
