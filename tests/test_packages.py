"""The packages, as a user gets them. `make test-ports` makes them and runs these."""

import json
import os
import re
import shlex
import shutil
import zipfile
from pathlib import Path

import abi
import pytest
from known_answers import KNOWN_HASHES, KNOWN_MODEL, KNOWN_RUN
from support import BUILD, ROOT, needs_ports, run, takt, takt_json
from wine import run_wine

pytestmark = needs_ports

DIST = Path(os.environ.get("TAKT_DIST", ROOT / "dist")).resolve()
PACKAGES = {
    "deb-x64": "takt_{}_amd64.deb",
    "deb-arm64": "takt_{}_arm64.deb",
    "tar-x64": "takt-{}-linux-x64.tar.gz",
    "tar-arm64": "takt-{}-linux-arm64.tar.gz",
    "zip": "takt-{}-windows-x64.zip",
    "nupkg": "Takt.{}.nupkg",
}
GLIBC = {"libc.so.6", "libm.so.6", "libresolv.so.2", "ld-linux-x86-64.so.2"}
# This folder has Arm64's glibc and nothing else.
EMULATOR = ("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-cpu", "cortex-a53")

QUESTION = "What is the capital of France?"


def package(kind):
    return DIST / PACKAGES[kind].format(takt("--version").stdout.split()[1])


@pytest.fixture(scope="module")
def trees(tmp_path_factory):
    """Each package, unpacked far from the checkout. Its tree is the folder with bin/ in it."""
    place = tmp_path_factory.mktemp("Linie 3 – Prüfstand 温度", numbered=False)
    unpacked = {}
    for kind in PACKAGES:
        folder = place / kind
        folder.mkdir()
        if kind.startswith("deb"):
            run("dpkg-deb", "--extract", package(kind), folder)
        elif kind.startswith("tar"):
            run("tar", "--extract", "--file", package(kind), "--directory", folder)
        else:
            with zipfile.ZipFile(package(kind)) as archive:
                archive.extractall(folder)
        if kind != "nupkg":
            (folder,) = folder.iterdir()
        unpacked[kind] = folder
    return unpacked


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def model(real_model, tmp_path_factory):
    """What goes to an offline machine."""
    path = tmp_path_factory.mktemp("models") / "kleines Modell ü.gguf"
    takt("quantize", real_model, "-o", path)
    return path


def library_of(tree):
    (path,) = [*tree.rglob("libtakt.so"), *tree.rglob("takt.dll")]
    return path


def native_folder(trees, runtime):
    return trees["nupkg"] / "runtimes" / runtime / "native"


def test_the_sums_cover_every_package(monkeypatch):
    monkeypatch.chdir(DIST)
    verdicts = run("sha256sum", "--check", "SHA256SUMS", env={"LC_ALL": "C"}).stdout.splitlines()
    assert set(verdicts) == {f"{package(kind).name}: OK" for kind in PACKAGES}


# ---- The program ----


@pytest.mark.parametrize("kind", ["deb-x64", "tar-x64"])
def test_a_real_model_answers_as_it_does_in_the_build(trees, kind, model):
    command = ("run", model, QUESTION, "--temperature", 0, "--max-tokens", 12, "--hash")
    answer = json.loads(run(trees[kind] / "bin/takt", *command, "--json").stdout)
    assert "Paris" in answer["text"]
    assert answer["logits_hash"] == takt_json(*command)["logits_hash"]


def test_the_arm_tarball_runs_on_bare_glibc(trees):
    done = run(*EMULATOR, trees["tar-arm64"] / "bin/takt", *KNOWN_RUN, "--json")
    assert json.loads(done.stdout)["logits_hash"] == KNOWN_HASHES["reference"]


def test_the_arm_deb_runs_on_debians_libraries(trees):
    program = trees["deb-arm64"] / "bin/takt"
    done = run("qemu-aarch64", "-L", BUILD / "arm64/root", program, *KNOWN_RUN, "--json")
    assert json.loads(done.stdout)["logits_hash"] == KNOWN_HASHES["reference"]


def test_the_zip_runs_under_wine(trees):
    done = run_wine(trees["zip"] / "bin/takt.exe", *KNOWN_RUN, "--json")
    assert json.loads(done.stdout)["logits_hash"] == KNOWN_HASHES["reference"]


# ---- Libraries that travel with it ----


def loaded_by(binary):
    return {Path(path).resolve() for path in re.findall(r"(/.*) \(0x", run("ldd", binary).stdout)}


def test_the_tarball_takes_only_glibc_from_the_system(trees):
    tree = trees["tar-x64"]
    carried = set((tree / "lib/takt").iterdir())
    loaded = loaded_by(tree / "bin/takt")
    assert carried <= loaded
    for each in [loaded, loaded_by(library_of(tree))]:
        assert {path.name for path in each - carried} <= GLIBC


def test_the_nupkg_takes_only_glibc_from_the_system(trees):
    folder = native_folder(trees, "linux-x64")
    carried = set(folder.glob("*.so*"))
    loaded = loaded_by(folder / "takt-worker")
    assert carried <= loaded
    assert {path.name for path in loaded - carried} <= GLIBC


def test_nothing_searches_outside_its_package(trees):
    names = ["bin/takt", "libtakt.so", "takt-worker"]
    binaries = [path for tree in trees.values() for name in names for path in tree.rglob(name)]
    assert len(binaries) == 12
    for binary in binaries:
        search_path = run("patchelf", "--print-rpath", binary).stdout.strip()
        assert re.fullmatch(r"(\$ORIGIN[^:]*)?", search_path), binary


@pytest.mark.parametrize("kind", ["tar-x64", "tar-arm64"])
def test_the_tarball_says_which_glibc_it_needs(trees, kind):
    binaries = [trees[kind] / "bin/takt", *(trees[kind] / "lib/takt").iterdir()]
    symbols = run("readelf", "--dyn-syms", "--wide", *binaries).stdout
    newest = max(map(int, re.findall(r"@GLIBC_2\.(\d+)", symbols)))
    assert f"It needs glibc 2.{newest} or later" in (trees[kind] / "README.txt").read_text()


# ---- The .deb ----


def test_dpkg_installs_and_removes_the_deb(tmp_path):
    """In a private root, whose dpkg knows of this machine's packages and so checks Depends."""
    database = tmp_path / "var/lib/dpkg"
    database.mkdir(parents=True)
    (database / "status").write_bytes(Path("/var/lib/dpkg/status").read_bytes())
    dpkg = ("dpkg", f"--root={tmp_path}", f"--log={tmp_path}/log", "--force-not-root,bad-path")

    run(*dpkg, "--install", package("deb-x64"))
    assert run(tmp_path / "usr/bin/takt", "--version").stdout == takt("--version").stdout
    assert (tmp_path / "usr/lib/systemd/system/takt.service").exists()
    assert not (tmp_path / "etc").exists(), "the unit is not enabled"
    assert run(*dpkg, "--verify", "takt").stdout == ""
    run(*dpkg, "--purge", "takt")
    assert list(tmp_path.glob("usr/**/*takt*")) == []


@pytest.mark.parametrize(
    ("kind", "architecture", "triplet"),
    [("deb-x64", "amd64", "x86_64-linux-gnu"), ("deb-arm64", "arm64", "aarch64-linux-gnu")],
)
def test_the_deb_follows_debians_rules(trees, kind, architecture, triplet):
    assert run("dpkg-deb", "--field", package(kind), "Architecture").stdout.strip() == architecture
    assert "ldconfig" in run("dpkg-deb", "--info", package(kind), "triggers").stdout
    assert library_of(trees[kind]).parent == trees[kind] / "lib" / triplet

    depends = run("dpkg-deb", "--field", package(kind), "Depends").stdout
    needed = run("patchelf", "--print-needed", trees[kind] / "bin/takt").stdout.split()
    patterns = [f"*/x86_64-linux-gnu/{name}" for name in needed if not name.startswith("ld-")]
    owners = re.findall(r"^([^:]+):", run("dpkg-query", "--search", *patterns).stdout, re.MULTILINE)
    assert {each.split()[0] for each in depends.split(",")} == set(owners)


# ---- The library ----


def exports_of(library):
    if library.suffix == ".dll":
        headers = run("x86_64-w64-mingw32-objdump", "--private-headers", library).stdout
        table = headers.partition("[Ordinal/Name Pointer] Table\n")[2].partition("\n\n")[0]
    else:
        table = run("nm", "--dynamic", "--defined-only", library).stdout
    return {line.split()[-1] for line in table.splitlines()}


def committed_functions():
    return set(re.findall(r"(takt_\w+)\(", abi.COMMITTED.read_text()))


def test_every_library_exports_the_committed_list(trees):
    folders = [tree for kind, tree in trees.items() if kind != "nupkg"]
    folders += [native_folder(trees, each) for each in ["linux-x64", "linux-arm64", "win-x64"]]
    for folder in folders:
        assert exports_of(library_of(folder)) == committed_functions(), folder


def example_of(tree):
    return tree / "share/doc/takt/examples/answer.c"


@pytest.mark.parametrize("kind", ["deb-x64", "tar-x64"])
def test_the_example_builds_with_cmake(trees, kind, model, tmp_path):
    source = example_of(trees[kind]).parent
    run("cmake", "-S", source, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={trees[kind]}")
    run("cmake", "--build", tmp_path)
    assert library_of(trees[kind]).resolve() in loaded_by(tmp_path / "answer")
    assert "Paris" in run(tmp_path / "answer", model, QUESTION).stdout


@pytest.mark.parametrize("kind", ["deb-arm64", "tar-arm64"])
def test_the_example_builds_for_arm_with_pkg_config(trees, kind):
    # pkg-config cannot print a path that is not ASCII.
    Path("takt").symlink_to(trees[kind])
    folder = Path("takt").absolute() / library_of(trees[kind]).parent.relative_to(trees[kind])
    found = {"PKG_CONFIG_PATH": str(folder / "pkgconfig")}
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", "takt", env=found).stdout)

    root = BUILD / "arm64/root"
    needs = folder / "takt" if kind == "tar-arm64" else root / "usr/lib/aarch64-linux-gnu"
    flags += [f"-Wl,-rpath,{folder}", f"-Wl,-rpath-link,{needs}"]
    run("aarch64-linux-gnu-gcc", example_of(trees[kind]), *flags, "-o", "answer")
    emulator = EMULATOR if kind == "tar-arm64" else ("qemu-aarch64", "-L", root)
    assert run(*emulator, "answer", KNOWN_MODEL, QUESTION).stdout.strip()


@pytest.mark.parametrize("import_library", ["libtakt.dll.a", "takt.def"])
def test_the_example_builds_for_windows(trees, import_library):
    tree = trees["zip"]
    library = tree / "lib" / import_library
    if library.suffix == ".def":
        run("x86_64-w64-mingw32-dlltool", "--input-def", library, "--output-lib", "takt.lib")
        library = "takt.lib"
    run("x86_64-w64-mingw32-gcc", example_of(tree), "-I", tree / "include", library, "-o", "answer")
    shutil.copy(library_of(tree), ".")
    assert run_wine(Path("answer.exe").absolute(), KNOWN_MODEL, QUESTION).stdout.strip()


# ---- Documents and licences ----


@pytest.mark.parametrize("kind", ["deb-x64", "deb-arm64", "tar-x64", "tar-arm64"])
def test_man_and_the_shells_find_their_files(trees, kind):
    share = trees[kind] / "share"
    page = run("man", "--manpath", share / "man", "--where", "takt").stdout.strip()
    assert run("zcat", "--force", page).stdout == takt("--manual").stdout
    for script in ["bash-completion/completions/takt", "zsh/*/_takt", "fish/*/takt.fish"]:
        assert len(list(share.glob(script))) == 1


@pytest.mark.parametrize("kind", [kind for kind in PACKAGES if kind != "nupkg"])
def test_takts_licence_and_manual_are_there(trees, kind):
    for name in ["LICENSE", "docs/install.md"]:
        assert (trees[kind] / "share/doc/takt" / name).read_text() == (ROOT / name).read_text()


def read_notices(folder):
    """Checks that each row of the index has its terms in full, and returns the rows."""
    table = (folder / "README.txt").read_text().partition("FILE\n")[2]
    rows = [line.split(maxsplit=2) for line in table.splitlines()]
    assert {path.stem for path in folder.glob("*.txt")} == {"README", *(row[0] for row in rows)}
    for source, version, _ in rows:
        assert version[0].isdigit()
        terms = (folder / f"{source}.txt").read_text()
        assert "copyright" in terms.lower()
        pointers = " ".join(re.findall(r"common-licenses/(\S+)", terms))
        for name in re.findall(r"[A-Z][\w.-]*\w", pointers):
            assert (folder / "common" / f"{name}.txt").stat().st_size > 1000
    return rows


@pytest.mark.parametrize("kind", ["tar-x64", "tar-arm64"])
def test_the_tarball_has_the_licences_of_what_it_carries(trees, kind):
    rows = read_notices(trees[kind] / "share/doc/takt/third-party")
    sources = {carrier: source for source, _, carrier in rows}
    assert sources.pop("takt") == "liblinear"
    assert sources.pop("libtakt.so, takt") == "libstb"
    assert sources.keys() == {path.name for path in (trees[kind] / "lib/takt").iterdir()}
    assert sources["libcrypto.so.3"] == "openssl"


@pytest.mark.parametrize("kind", ["deb-x64", "deb-arm64"])
def test_the_deb_has_the_licence_of_what_is_linked_in(trees, kind):
    rows = read_notices(trees[kind] / "share/doc/takt/third-party")
    assert [row[0] for row in rows] == ["liblinear", "libstb"]


@pytest.mark.parametrize("runtime", ["linux-x64", "linux-arm64"])
def test_the_nupkg_has_the_licences_of_what_it_carries(trees, runtime):
    rows = read_notices(trees["nupkg"] / "licenses" / runtime)
    carried = {path.name for path in native_folder(trees, runtime).iterdir()}
    assert {carrier for _, _, carrier in rows} == carried - {"takt-worker"}


def test_the_windows_packages_have_the_licences_of_what_is_linked_in(trees):
    in_library = {"jansson", "pcre2", "utf8proc", "xxhash", "mingw-w64", "gcc-mingw-w64"}
    in_library |= {"libstb", "libsamplerate", "libsndfile", "mpg123"}
    in_library |= {"libogg", "libvorbis", "flac", "opus"}
    in_program = in_library | {
        "curl",
        "libcsv",
        "libevent",
        "liblinear",
        "openssl",
        "sqlite3",
        "zlib",
    }
    assert {row[0] for row in read_notices(trees["nupkg"] / "licenses/win-x64")} == in_library
    notices = trees["zip"] / "share/doc/takt/third-party"
    assert {row[0] for row in read_notices(notices)} == in_program
