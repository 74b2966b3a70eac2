"""The .NET package, with the library and the worker for each platform."""

import shutil
from pathlib import Path

import elf
import notices
from builds import Build, Builds
from tools import REPOSITORY, run


def copy_stripped(build: Build, names: list[str], folder: Path) -> list[Path]:
    folder.mkdir(parents=True)
    copies = [Path(shutil.copy(build.file(name), folder)) for name in names]
    build.strip(*copies)
    return copies


def stage_linux(build: Build, native: Path, runtime: str) -> None:
    library, worker = copy_stripped(build, ["libtakt.so", "takt-worker"], native / runtime)
    carried = elf.carry_libraries(build, [library, worker], native / runtime)
    elf.look_in("$ORIGIN", library)
    elf.look_in("$ORIGIN", worker)
    all_notices = notices.of_libraries(build, carried) + notices.of_linux_library(build)
    notices.write_all(all_notices, native / "licenses" / runtime)


def stage_windows(build: Build, native: Path, runtime: str) -> None:
    copy_stripped(build, ["takt.dll", "takt-worker.exe"], native / runtime)
    notices.write_all(notices.of_windows(build, with_program=False), native / "licenses" / runtime)


def make(builds: Builds, work: Path, package: Path) -> None:
    native = work / "native"
    stage_linux(builds.x86, native, "linux-x64")
    stage_linux(builds.arm, native, "linux-arm64")
    stage_windows(builds.windows, native, "win-x64")

    dotnet = run(REPOSITORY / "scripts/make-dotnet").strip()
    project = REPOSITORY / "bindings/dotnet/Takt"
    options = ["--configuration", "Release", "--disable-build-servers", f"-p:TaktNative={native}"]
    run(dotnet, "pack", project, *options, "--output", package.parent)
