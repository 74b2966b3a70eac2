"""What `make install` leaves, as another project, man and the shells see it."""

import os
import re
import shlex

import pytest
from support import BUILD, ROOT, run, takt

pytestmark = pytest.mark.full_speed

QUESTION = "What is the capital of France?"
FORBIDDEN_IMPORTS = re.compile(
    r"_*(exit|Exit|quick_exit|abort|assert_fail|v?[fd]?printf(_chk)?|f?puts|f?putc|putchar|perror"
    r"|stdout|stderr|socket|connect|getaddrinfo|(event|evhttp|SSL)_\w+)"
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
    declared = set(re.findall(r"^TAKT_API .*?(takt_\w+)\(", header, re.MULTILINE | re.DOTALL))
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


# ---- The man page and completion, which must say all that --help does ----


@pytest.fixture(scope="module")
def options():
    """Every command and subcommand, with its options."""
    found = {}
    unread = re.findall(r"^  (\w+)  ", takt("--help").stdout, re.MULTILINE)
    while unread:
        command = unread.pop()
        text = takt(*command.split(), "--help").stdout
        found[command] = re.findall(r"^  (?:-\w, )?(--[\w-]+)", text, re.MULTILINE)
        subcommands = text.partition("Subcommands")[2].partition("Options:")[0]
        unread += [f"{command} {word}" for word in re.findall(r"^  (\w+)", subcommands, re.M)]
    assert "--seed" in found["run"]
    assert "--rounds" in found["bench speed"]
    return found


def test_the_man_page_has_every_command_option_and_example(prefix, options):
    page = prefix / "share/man/man1/takt.1"
    done = run("groff", "-man", "-ww", "-Tutf8", "-P-cbou", "-rLL=120n", page)
    assert done.stderr == ""

    sections = re.split(r"^   takt ([a-z ]*[a-z]).*\n", done.stdout, flags=re.MULTILINE)
    texts = dict(zip(sections[1::2], sections[2::2], strict=True))
    assert texts.keys() == options.keys()
    for command, text in texts.items():
        listed = re.findall(r"(?<=\n\n) {7}(?:-\w, )?(--[\w-]+)", text)
        assert [*listed, "--help"] == options[command]
        examples = takt(*command.split(), "--help").stdout.partition("Examples:\n")[2]
        for example in examples.splitlines():
            assert example in text


def offered_by_bash(prefix, line):
    """Calls the function as bash does, which cuts words at = and :."""
    words = re.findall(r"[=:]|[^ =:]+|(?<= )$", line)
    partial = "" if words[-1] in "=:" else words[-1]
    script = f"""
        source {shlex.quote(str(prefix / "share/bash-completion/completions/takt"))}
        COMP_WORDS=({shlex.join(words)})
        COMP_CWORD={len(words) - 1}
        _takt takt {shlex.quote(partial)}
        echo "${{COMPREPLY[@]}}"
    """
    return run("bash", "-c", script).stdout.split()


def offered_by_fish(prefix, line):
    script = "source $argv[1]; complete --do-complete $argv[2]"
    completion = prefix / "share/fish/vendor_completions.d/takt.fish"
    lines = run("fish", "--no-config", "-c", script, completion, line).stdout.splitlines()
    return [re.sub(r"^--\w+=|\t.*", "", each) for each in lines]


@pytest.fixture
def terminal(prefix, tmp_path, monkeypatch):
    """takt is on the path, and the folder has one file."""
    (tmp_path / "pump.gguf").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(prefix / "bin"), prepend=os.pathsep)


@pytest.mark.usefixtures("terminal")
@pytest.mark.parametrize("offered", [offered_by_bash, offered_by_fish])
@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("takt pl", ["plan"]),
        ("takt --v", ["--version"]),
        ("takt help qu", ["quantize"]),
        ("takt help bench so", ["soak"]),
        ("takt run ", ["pump.gguf"]),
        ("takt run --seed 7 ", ["pump.gguf"]),
        ("takt run --seed=7 ", ["pump.gguf"]),
        ("takt run --seed ", []),
        ("takt run --seed=", []),
        ("takt run pump.gguf ", []),
        ("takt run pump.gguf --temp", ["--temperature"]),
        ("takt run pump.gguf -- --temp", []),
        ("takt run pump.gguf --schema ", ["pump.gguf"]),
        ("takt run pump.gguf --schema=pu", ["pump.gguf"]),
        ("takt quantize pump.gguf -o ", ["pump.gguf"]),
        ("takt perplexity owner/name:Q4_0 ", ["pump.gguf"]),
        ("takt pull ", []),
        ("takt bench co", ["compare", "consistency"]),
        ("takt bench --db runs.db li", ["list"]),
        ("takt bench speed --rou", ["--rounds"]),
        ("takt nonsense --", []),
    ],
)
def test_completion(prefix, offered, line, expected):
    assert sorted(offered(prefix, line)) == expected


@pytest.mark.usefixtures("terminal")
def test_completion_offers_every_command_and_option(prefix, options):
    assert set(offered_by_bash(prefix, "takt ")) == {each.split()[0] for each in options}
    for command, expected in options.items():
        assert offered_by_bash(prefix, f"takt {command} --") == expected


@pytest.mark.usefixtures("terminal")
@pytest.mark.parametrize(
    ("typed", "completed"),
    [
        ("bench spe\t--rou\t", "bench speed --rounds"),
        ("run pu\t--schema=pu\t", "run pump.gguf --schema=pump.gguf"),
    ],
)
def test_completion_in_zsh(prefix, typed, completed):
    """zsh completes only on a terminal. The line is then turned into an echo of itself."""
    setup = f"fpath+=({prefix}/share/zsh/site-functions); autoload compinit; compinit -uD"
    script = """
        zmodload zsh/zpty
        zpty shell zsh -f
        zpty -w shell "bindkey -e; $1; echo READY\\ NOW"
        zpty -r shell screen '*READY NOW*'
        zpty -w shell "takt $2"$'\\C-aecho GOT\\\\: \\C-e; exit'
        zpty -r shell
    """
    screen = run("zsh", "-fc", script, "zsh", setup, typed, env={"TERM": "dumb"}).stdout
    assert f"GOT: takt {completed}" in map(str.strip, screen.splitlines())
