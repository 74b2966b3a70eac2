"""The installed library, as another project sees it."""

import os
import re
import shlex

import pytest
from support import BUILD, ROOT, run, takt

pytestmark = pytest.mark.full_speed

QUESTION = "What is the capital of France?"
FORBIDDEN_IMPORTS = re.compile(
    r"_*(exit|Exit|quick_exit|abort|assert_fail|v?[fd]?printf(_chk)?|f?puts|f?putc|putchar|perror"
    r"|stdout|stderr|socket|connect|getaddrinfo)"
)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """A tree that was staged as a packager would, and so is not where it was meant to go."""
    stage = tmp_path_factory.mktemp("stage")
    run("cmake", "--install", BUILD, "--prefix", "/opt/takt", env={"DESTDIR": str(stage)})
    return stage / "opt/takt"


@pytest.fixture(scope="module")
def library(prefix):
    (path,) = prefix.rglob("libtakt.so")
    return path


def symbols(library, which):
    lines = run("nm", "--dynamic", which, library).stdout.splitlines()
    return {line.split()[-1].split("@")[0] for line in lines}


def test_the_program_is_installed(prefix):
    assert run(prefix / "bin/takt", "--version").stdout == takt("--version").stdout


def test_the_library_exports_exactly_its_header(prefix, library):
    header = (prefix / "include/takt.h").read_text()
    declared = set(re.findall(r"^TAKT_API .*?(takt_\w+)\(", header, re.MULTILINE))
    assert symbols(library, "--defined-only") == declared


def test_the_library_cannot_exit_print_or_connect(library):
    imports = symbols(library, "--undefined-only")
    assert "pthread_create" in imports
    assert list(filter(FORBIDDEN_IMPORTS.fullmatch, imports)) == []
    assert "curl" not in run("readelf", "--dynamic", library).stdout


def test_the_example_builds_with_pkg_config(library, real_model, tmp_path):
    found = {"PKG_CONFIG_PATH": str(library.parent / "pkgconfig")}
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", "takt", env=found).stdout)
    program = tmp_path / "answer"
    strict = ["-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
    run(os.environ.get("CC", "cc"), *strict, ROOT / "examples/answer.c", *flags, "-o", program)
    done = run(program, real_model, QUESTION, env={"LD_LIBRARY_PATH": str(library.parent)})
    assert "Paris" in done.stdout


def test_the_example_builds_with_find_package(prefix, tmp_path):
    run("cmake", "-S", ROOT / "examples", "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path)
    done = run(tmp_path / "answer", tmp_path / "absent.gguf", QUESTION, status=1)
    assert "absent.gguf" in done.stderr
