"""A folder that runs from anywhere, on a Linux that has nothing but glibc."""

from pathlib import Path

import elf
import notices
from builds import VERSION, Build, Builds
from tools import run, write

README = """\
takt {version} for {triplet}

bin/takt runs from this folder, wherever you put it. It needs glibc {program_glibc} or later, and no
other library. lib/libtakt.so alone needs glibc {library_glibc}. `ldd --version` shows yours.

share/doc/takt holds the manual (start at docs/install.md), a C example, takt's licence and, in
third-party, the licences of the libraries in lib/takt, and of LIBLINEAR and stb_image, which are
linked in.
"""


def make(builds: Builds, build: Build, work: Path, package: Path) -> None:
    tree = work / package.name.removesuffix(".tar.gz")
    build.install("portable", tree)
    write(tree / "share/man/man1/takt.1", builds.manual())

    program = tree / "bin/takt"
    library = tree / f"lib/libtakt.so.{VERSION}"
    build.strip(program, library)
    # In a folder of their own, so that a search path with lib/ in it does not hide the system's.
    private = tree / "lib/takt"
    for_library = elf.carry_libraries(build, [library], private)
    carried = for_library + elf.carry_libraries(build, [program], private)
    elf.look_in("$ORIGIN/../lib/takt", program)
    elf.look_in("$ORIGIN/takt", library)
    all_notices = notices.of_libraries(build, carried) + notices.of_linux_program(build)
    notices.write_all(all_notices, tree / "share/doc/takt/third-party")

    readme = README.format(
        version=VERSION,
        triplet=build.triplet,
        program_glibc=elf.oldest_glibc([program, *carried]),
        library_glibc=elf.oldest_glibc([library, *for_library]),
    )
    write(tree / "README.txt", readme)

    anonymous = ["--sort=name", "--owner=0", "--group=0", "--numeric-owner"]
    run("tar", "--create", "--gzip", *anonymous, "--file", package, tree.name, folder=work)
