"""The program and the library for Windows, which need nothing installed."""

import shutil
from pathlib import Path

import notices
from builds import VERSION, Build
from tools import write

README = f"""\
takt {VERSION} for Windows x64

bin\\takt.exe runs from this folder, wherever you put it. Neither it nor bin\\takt.dll needs
anything but Windows.

share\\doc\\takt holds the manual (start at docs\\install.md), a C example, takt's licence and, in
third-party, the licences of the libraries that are linked in.
"""


def make(build: Build, work: Path, package: Path) -> None:
    tree = work / package.stem
    build.install("portable", tree)
    build.strip(tree / "bin/takt.exe", tree / "bin/takt.dll")

    carried = notices.of_windows(build, with_program=True)
    notices.write_all(carried, tree / "share/doc/takt/third-party")
    write(tree / "README.txt", README)
    shutil.make_archive(str(package.with_suffix("")), "zip", work, tree.name)
