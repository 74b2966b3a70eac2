"""The licences of other people's code that a package carries."""

import gzip
import re
from dataclasses import dataclass
from pathlib import Path

from builds import Build
from tools import PackagingError, run, write

COMMON_LICENCES = Path("/usr/share/common-licenses")
WINDOWS_PROGRAM_ONLY = {"curl", "libcsv", "libevent", "liblinear", "openssl", "sqlite3", "zlib"}
WINDOWS_RUNTIMES = ["mingw-w64-common", "gcc-mingw-w64-base"]

INTRODUCTION = """\
This package carries the code below, which is not takt's. Each part comes from the Debian source
package named, which `apt-get source NAME=VERSION` fetches, with Debian's changes to it.
Its terms are in NAME.txt. Where those point into /usr/share/common-licenses, see common/ here.

A library under the LGPL may be replaced by your own build of it: exchange the file if it is a
shared library, and otherwise link takt again from its source, which is under the MIT licence.

"""


@dataclass(frozen=True)
class Notice:
    source: str  # Debian's source package.
    version: str
    copyright: str
    carrier: str  # The file that holds the code.


def of_package(root: Path, package: str, carrier: str) -> Notice:
    documents = root / "usr/share/doc" / package
    if root == Path("/"):
        fields = "--showformat=${source:Package} ${source:Version}\n"
        source, version = run("dpkg-query", "--show", fields, package).split()[:2]
    else:
        # An unpacked root has no database of packages, but each has its changelog.
        with gzip.open(documents / "changelog.Debian.gz", "rt", encoding="utf-8") as changelog:
            source, bracketed = changelog.readline().split()[:2]
        version = bracketed.strip("()")
    return Notice(source, version, (documents / "copyright").read_text("utf-8"), carrier)


def of_libraries(build: Build, libraries: list[Path]) -> list[Notice]:
    """Debian names a library's package alike on each architecture, so this machine's dpkg knows."""
    patterns = [f"*/lib/*-linux-gnu/{library.name}" for library in libraries]
    owners = {}
    for line in run("dpkg-query", "--search", *patterns).splitlines():
        owners[Path(line.split()[-1]).name] = line.split(":")[0]
    return [of_package(build.root, owners[each.name], each.name) for each in libraries]


def of_linux_library(build: Build, carrier: str = "libtakt.so") -> list[Notice]:
    """What is compiled into the library itself."""
    return [of_package(build.root, "libstb-dev", carrier)]


def of_linux_program(build: Build) -> list[Notice]:
    """What is linked into the program itself, and into the library beside it."""
    in_both = of_linux_library(build, "libtakt.so, takt")
    return [*in_both, of_package(build.root, "liblinear-dev", "takt")]


def of_windows(build: Build, with_program: bool) -> list[Notice]:
    """From the files that scripts/make-windows-root leaves, whose first line gives the version."""
    notices = [of_package(Path("/"), name, "every .exe and .dll") for name in WINDOWS_RUNTIMES]
    paths = sorted((build.root / "licenses").glob("*.txt"))
    if not paths:
        raise PackagingError(f"{build.root} has no licences")
    for path in paths:
        text = path.read_text("utf-8")
        version = text.splitlines()[0].split()[-1].removesuffix(".")
        if path.stem not in WINDOWS_PROGRAM_ONLY:
            carrier = "takt.dll, takt.exe" if with_program else "takt.dll"
            notices.append(Notice(path.stem, version, text, carrier))
        elif with_program:
            notices.append(Notice(path.stem, version, text, "takt.exe"))
    return notices


def common_licences(text: str) -> set[str]:
    """Those that the text points to, one at a time or as {GPL-2,GPL-3}."""
    names: set[str] = set()
    for pointer in re.findall(r"/usr/share/common-licenses/([\w.{,}-]*\w)", text):
        names.update(pointer.removeprefix("{").split(","))
    # The third LGPL is only a list of additions to the third GPL.
    if names & {"LGPL", "LGPL-3"}:
        names.add("GPL-3")
    return names


def write_all(notices: list[Notice], folder: Path) -> None:
    rows = [f"{'NAME':<16}{'VERSION':<36}FILE\n"]
    for notice in sorted(notices, key=lambda each: (each.source, each.carrier)):
        rows.append(f"{notice.source:<15} {notice.version:<35} {notice.carrier}\n")
        write(folder / f"{notice.source}.txt", notice.copyright)
        for name in common_licences(notice.copyright):
            write(folder / "common" / f"{name}.txt", (COMMON_LICENCES / name).read_bytes())
    write(folder / "README.txt", INTRODUCTION + "".join(rows))
