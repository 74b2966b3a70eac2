"""The Debian package, which depends on the system's libraries, LIBLINEAR and stb_image apart."""

import gzip
import re
import shutil
from email.utils import formatdate
from pathlib import Path

import elf
import notices
from builds import VERSION, Build, Builds
from tools import REPOSITORY, PackagingError, run, write

DEBIAN = REPOSITORY / "packaging/debian"
ARCHITECTURES = {"x86_64-linux-gnu": "amd64", "aarch64-linux-gnu": "arm64"}

CHANGELOG = """\
takt ({version}) unstable; urgency=medium

  * takt {version}.

 -- takt developers <takt@takt.invalid>  {date}
"""


def dependencies(builds: Builds, binaries: list[Path], work: Path) -> str:
    """dpkg-shlibdeps knows only this machine's libraries. Its answer holds for another build that
    names the same ones, except for glibc, whose symbols' versions differ by architecture."""
    native = [builds.x86.file("takt"), builds.x86.file("libtakt.so")]
    for binary, counterpart in zip(binaries, native, strict=True):
        if difference := elf.needed_names(binary) ^ elf.needed_names(counterpart):
            raise PackagingError(f"only some builds of {binary.name} need {sorted(difference)}")
    answer = run("dpkg-shlibdeps", "-O", *native, folder=work)
    depends = answer.strip().removeprefix("shlibs:Depends=")
    return re.sub(r"libc6 \(.*?\)", f"libc6 (>= {elf.oldest_glibc(binaries)})", depends)


def compressed(text: str) -> bytes:
    return gzip.compress(text.encode(), mtime=0)


def write_checksums(tree: Path) -> None:
    files = [path for path in (tree / "usr").rglob("*") if path.is_file() and not path.is_symlink()]
    names = sorted(path.relative_to(tree) for path in files)
    write(tree / "DEBIAN/md5sums", run("md5sum", *names, folder=tree))


def make(builds: Builds, build: Build, work: Path, package: Path) -> None:
    # dpkg's tools look for debian/control and debian/changelog in the folder that they run in.
    changelog = CHANGELOG.format(version=VERSION, date=formatdate())
    write(work / "debian/changelog", changelog)
    shutil.copy(DEBIAN / "control", work / "debian")

    tree = work / "tree"
    build.install("debian", tree / "usr")
    binaries = [tree / "usr/bin/takt", tree / f"usr/lib/{build.triplet}/libtakt.so.{VERSION}"]
    build.strip(*binaries)

    share = tree / "usr/share"
    write(share / "man/man1/takt.1.gz", compressed(builds.manual()))
    write(share / "doc/takt/changelog.gz", compressed(changelog))
    (share / "doc/takt/LICENSE").rename(share / "doc/takt/copyright")
    (share / "doc/takt/LICENSE").symlink_to("copyright")
    notices.write_all(notices.of_linux_program(build), share / "doc/takt/third-party")
    write(share / "lintian/overrides/takt", (DEBIAN / "lintian-overrides").read_text())

    write(tree / "DEBIAN/triggers", "activate-noawait ldconfig\n")
    write(tree / "DEBIAN/shlibs", f"libtakt 0 takt (>= {VERSION})\n")
    write_checksums(tree)
    fields = [
        f"-DArchitecture={ARCHITECTURES[build.triplet]}",
        f"-Vshlibs:Depends={dependencies(builds, binaries, work)}",
    ]
    run("dpkg-gencontrol", f"-P{tree}", *fields, folder=work)
    run("dpkg-deb", "--root-owner-group", "--build", tree, package)
