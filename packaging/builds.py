"""The three builds that packages are made from."""

import re
from dataclasses import dataclass
from pathlib import Path

from tools import REPOSITORY, PackagingError, run


def read_version() -> str:
    header = (REPOSITORY / "include/takt.h").read_text()
    (version,) = re.findall(r'#define TAKT_VERSION "(.*)"', header)
    return str(version)


VERSION = read_version()


@dataclass(frozen=True)
class Build:
    folder: Path
    root: Path  # Holds the libraries that it was linked against.
    triplet: str  # Starts the names of its compiler and binutils.

    def file(self, name: str) -> Path:
        path = self.folder / name
        if not path.exists():
            raise PackagingError(f"{path} has not been built")
        return path

    def install(self, layout: str, prefix: Path) -> None:
        """The layouts are those of cmake/package.cmake."""
        run("cmake", "--install", self.folder, "--component", layout, "--prefix", prefix)
        # CMake succeeds when it is asked for a component that it does not have.
        if not any(prefix.glob("bin/takt*")):
            raise PackagingError(f"{self.folder} installs no program in the {layout} layout")

    def strip(self, *binaries: Path) -> None:
        run(f"{self.triplet}-strip", "--strip-unneeded", "--remove-section=.comment", *binaries)


@dataclass(frozen=True)
class Builds:
    x86: Build
    arm: Build
    windows: Build

    @classmethod
    def under(cls, folder: Path) -> "Builds":
        return cls(
            x86=Build(folder, Path("/"), "x86_64-linux-gnu"),
            arm=Build(folder / "arm64", folder / "arm64/root", "aarch64-linux-gnu"),
            windows=Build(folder / "windows", folder / "windows/root", "x86_64-w64-mingw32"),
        )

    def manual(self) -> str:
        """The man page of them all, from the only one that runs here."""
        return run(self.x86.file("takt"), "--manual")
