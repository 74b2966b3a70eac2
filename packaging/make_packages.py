#!/usr/bin/env python3
"""Makes takt's packages, and their SHA256SUMS, from finished builds. It runs on Debian."""

import argparse
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import deb
import nuget
import tarball
import windows_zip
from builds import VERSION, Builds
from tools import REPOSITORY, PackagingError, run, write


@dataclass(frozen=True)
class Package:
    file_name: str
    write: Callable[[Path, Path], None]  # Takes an empty folder to work in, and the path to write.


def list_packages(builds: Builds) -> dict[str, Package]:
    """The slowest first, since they are made side by side."""
    x86, arm, windows = builds.x86, builds.arm, builds.windows
    stem = f"takt-{VERSION}"
    return {
        "nupkg": Package(f"Takt.{VERSION}.nupkg", partial(nuget.make, builds)),
        "tar-x64": Package(f"{stem}-linux-x64.tar.gz", partial(tarball.make, builds, x86)),
        "tar-arm64": Package(f"{stem}-linux-arm64.tar.gz", partial(tarball.make, builds, arm)),
        "deb-x64": Package(f"takt_{VERSION}_amd64.deb", partial(deb.make, builds, x86)),
        "deb-arm64": Package(f"takt_{VERSION}_arm64.deb", partial(deb.make, builds, arm)),
        "zip": Package(f"{stem}-windows-x64.zip", partial(windows_zip.make, windows)),
    }


def make(package: Package, output: Path) -> None:
    """The file appears in the output folder only once it is whole."""
    with tempfile.TemporaryDirectory(prefix="takt-package-") as scratch:
        work = Path(scratch, "work")
        work.mkdir()
        written = Path(scratch, package.file_name)
        package.write(work, written)
        # To another file system, a move is a copy, which may stop halfway.
        moved = Path(shutil.move(written, output / f"{package.file_name}.partial"))
    print(moved.replace(output / package.file_name), flush=True)


def make_all(packages: dict[str, Package], kinds: list[str], output: Path) -> None:
    wanted = [package for kind, package in packages.items() if kind in kinds]
    output.mkdir(parents=True, exist_ok=True)
    # After a failure, nothing old may pass for new.
    for name in ["SHA256SUMS", *(package.file_name for package in wanted)]:
        (output / name).unlink(missing_ok=True)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for job in [pool.submit(make, package, output) for package in wanted]:
            job.result()

    names = sorted(package.file_name for package in packages.values())
    present = [name for name in names if (output / name).exists()]
    write(output / "SHA256SUMS", run("sha256sum", *present, folder=output))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", metavar="KIND", help="only these (default: all)")
    parser.add_argument("--build", type=Path, default=REPOSITORY / "build", metavar="FOLDER")
    parser.add_argument("--output", type=Path, default=REPOSITORY / "dist", metavar="FOLDER")
    arguments = parser.parse_args()

    packages = list_packages(Builds.under(arguments.build.resolve()))
    for kind in arguments.kinds:
        if kind not in packages:
            parser.error(f"'{kind}' is not one of {', '.join(packages)}")

    os.umask(0o022)  # The modes of the packaged files must not depend on who made them.
    try:
        make_all(packages, arguments.kinds or list(packages), arguments.output)
    except (PackagingError, OSError) as error:
        sys.exit(f"make_packages: {error}")


if __name__ == "__main__":
    main()
