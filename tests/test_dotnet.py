"""The .NET package, installed from a folder feed, on .NET 8, on Mono and under Wine.
`make test-ports` runs these. The checks of its behaviour are C#, in tests/dotnet/Checks."""

import json
import os
import re
import shutil
import subprocess
import zipfile
from pathlib import Path

import abi
import numpy as np
import psutil
import pytest
import sounds
import toy_model
import wine
from labelled_texts import alarms, write_rows
from media_models import picture_bytes, write_picture_model
from onnx_models import TINY_LABELS, probe
from support import BUILD, ROOT, needs_ports, run, takt, takt_json

pytestmark = needs_ports

CHECKS = ROOT / "tests/dotnet/Checks"
PLATFORMS = ["net8.0", "mono"]
MODES = ["local", "isolated"]
NATIVE = Path("runtimes/linux-x64/native")
REAL_QUESTION = "Why is pump 7 at 84 °C?"
ALARMS = {
    "version": 1,
    "labels": ["Leak", "Noise", "过热"],
    "default": "Noise",
    "rules": [{"keywords": ["oil"], "label": "Leak"}],
    "instruction": "Which?",
    "examples": [{"text": "发烫", "label": "过热"}],
    "model": "toy",
    "deadline_ms": 60_000,
    "private": True,
}


class Sdk:
    """Runs dotnet with a home and a package cache of its own, and leaves no server running."""

    def __init__(self, folder):
        self.folder = folder
        self.program = Path(run(ROOT / "scripts/make-dotnet").stdout.strip())
        self.environment = {
            "DOTNET_ROOT": str(self.program.parent),
            "DOTNET_CLI_HOME": str(folder / "home"),
            "NUGET_PACKAGES": str(folder / "packages"),
            "DOTNET_CLI_TELEMETRY_OPTOUT": "1",
            "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE": "1",
            "DOTNET_GENERATE_ASPNET_CERTIFICATE": "0",
            "DOTNET_NOLOGO": "1",
            "MSBUILDDISABLENODEREUSE": "1",
            "UseSharedCompilation": "false",
        }
        self.feed = folder / "feed"
        self.feed.mkdir()
        (folder / "global.json").write_text(
            '{"sdk": {"version": "8.0.100", "rollForward": "latestFeature"}}'
        )
        (folder / "nuget.config").write_text(
            '<configuration><packageSources><clear /><add key="folder" value="feed" />'
            "</packageSources></configuration>"
        )

    def __call__(self, *arguments, stdin=None):
        done = subprocess.run(
            [self.program, *map(str, arguments)],
            cwd=self.folder,
            env=os.environ | self.environment,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def build_copy(self, project):
        """Builds a project away from the repository, where only the feed can give it takt."""
        ignored = shutil.ignore_patterns("bin", "obj")
        copy = shutil.copytree(project, self.folder / project.name, ignore=ignored)
        self("build", copy, "-c", "Release", "-warnaserror")
        return copy / "bin/Release"


@pytest.fixture(scope="module")
def sdk(tmp_path_factory):
    """With the package in its feed: TAKT_NUPKG, or else one of this build's files."""
    sdk = Sdk(tmp_path_factory.mktemp("dotnet"))
    if "TAKT_NUPKG" in os.environ:
        shutil.copy(os.environ["TAKT_NUPKG"], sdk.feed)
        return sdk

    staged = sdk.folder / "native"
    (staged / "linux-x64").mkdir(parents=True)
    for name in ("libtakt.so", "takt-worker"):
        shutil.copy(BUILD / name, staged / "linux-x64")
    (staged / "licenses/takt").mkdir(parents=True)
    shutil.copy(ROOT / "LICENSE", staged / "licenses/takt")
    places = ("--artifacts-path", sdk.folder / "artifacts", "--output", sdk.feed)
    sdk("pack", ROOT / "bindings/dotnet/Takt", f"-p:TaktNative={staged}", *places)
    return sdk


@pytest.fixture(scope="module")
def models(
    tmp_path_factory, toy_folder, slow_toy, real_model, whisper, tiny_encoder, tiny_classifier
):
    """The files and folders that Checks/Setup.cs names."""
    folder = tmp_path_factory.mktemp("models")
    for name, target in {"toy": toy_folder, "slow": slow_toy[0], "real": real_model}.items():
        (folder / name).symlink_to(target)
    (folder / "encoder").symlink_to(tiny_encoder)
    (folder / "onnx-classifier").symlink_to(tiny_classifier)
    run("cc", "-shared", "-fPIC", "-o", folder / "hang.so", ROOT / "tests/dotnet/hang_shim.c")

    (folder / "alarms.json").write_text(json.dumps(ALARMS))
    (folder / "texts.txt").write_text("oil on the floor\n电机 P-7 温度过高\nq\n")
    takt("train", write_rows(folder / "rows.csv", alarms(90)), "-o", folder / "alarms.classifier")

    write_picture_model(folder / "seeing")
    for colour in ("red", "blue"):
        (folder / f"{colour}.png").write_bytes(picture_bytes(colour))
    (folder / "hearing").symlink_to(whisper)
    sounds.write(folder / "quiet.wav", sounds.silence(2))
    sounds.write(folder / "buzz.wav", sounds.syllables(90))

    (folder / "thinker").mkdir()
    script = f"\n<think>ab</think>cd{toy_model.END}"
    toy_model.write_scripted_model(folder / "thinker", [script], ["<think>", "</think>"])

    (folder / "overflowing").mkdir()
    weights = toy_model.make_weights(toy_model.TOKENIZER)
    weights["model.layers.0.input_layernorm.weight"] *= 1e4
    weights["model.layers.0.self_attn.v_proj.weight"] *= 1e4
    toy_model.write_model(folder / "overflowing", toy_model.TOKENIZER, weights)
    return folder


@pytest.fixture(scope="module")
def built_checks(sdk):
    output = sdk.build_copy(CHECKS)
    return {"net8.0": output / "net8.0", "mono": output / "net472"}


@pytest.fixture
def command(sdk, built_checks, models, tmp_path):
    def command_for(platform, mode, name, folder=None):
        folder = folder or built_checks[platform]
        starts = {
            "net8.0": [sdk.program, folder / "Checks.dll"],
            "mono": ["mono", "--debug", folder / "Checks.exe"],
        }
        return [*starts[platform], mode, name, models, tmp_path]

    return command_for


def check_names(group):
    source = (CHECKS / f"{group}.cs").read_text()
    return re.findall(r"^    public static (?:async Task|void) (\w+)\(\)", source, re.MULTILINE)


def snake_case(name):
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()


IN_BOTH_MODES = [
    "Answers",
    "Embeddings",
    "Failures",
    "Packing",
    "Pictures",
    "Scheduling",
    "Speech",
    "Lifetimes",
    "Tasks",
    "Upkeep",
]
GROUPS = [
    *((group, mode) for group in IN_BOTH_MODES for mode in MODES),
    ("Crashes", "isolated"),
    ("Signals", "isolated"),
]


@pytest.mark.parametrize("platform", PLATFORMS)
@pytest.mark.parametrize(("group", "mode"), GROUPS)
def test_behaviour(command, platform, mode, group):
    done = run("timeout", 120, *command(platform, mode, group))
    assert done.stderr.splitlines() == [f"passed {name}" for name in check_names(group)]


@pytest.mark.parametrize("platform", PLATFORMS)
@pytest.mark.parametrize("mode", MODES)
def test_gpus(command, platform, mode, shim):
    environment = shim.unvalidated_env
    done = run("timeout", 120, *command(platform, mode, "Gpus"), env=environment)
    assert re.findall(r"^passed (\w+)", done.stderr, re.MULTILINE) == check_names("Gpus")


@pytest.fixture(scope="module")
def real_answer(real_model):
    options = ("--max-tokens", 16, "--temperature", 0.8, "--seed", 1, "--hash")
    answer = takt_json("run", real_model, REAL_QUESTION, *options)
    return f"{answer['text']}\n{answer['logits_hash']}"


def test_a_fresh_project_streams_the_programs_answer(sdk, real_model, real_answer):
    sdk("new", "console", "--output", "Fresh", "--no-restore", "--no-update-check")
    sdk("add", "Fresh", "package", "Takt", "--source", sdk.feed)
    shutil.copy(ROOT / "tests/dotnet/Fresh/Program.cs", sdk.folder / "Fresh")
    # For one platform, the native files lie beside the program and not under runtimes/.
    sdk("publish", "Fresh", "--runtime", "linux-x64", "--no-self-contained", "--output", "app")
    assert (sdk.folder / "app/libtakt.so").exists()
    done = run(sdk.folder / "app/Fresh", real_model, REAL_QUESTION, env=sdk.environment)
    assert done.stdout == real_answer


@pytest.mark.parametrize(("platform", "mode"), [("net8.0", "isolated"), ("mono", "local")])
def test_the_real_model_gives_the_programs_answer(command, platform, mode, real_answer):
    assert run(*command(platform, mode, "Reports.RealAnswer")).stdout == real_answer


def test_the_example_answers_each_alarm(sdk, real_model):
    example = ROOT / "examples/dotnet"
    first, second = (example / "alarms.txt").read_text().splitlines()
    too_long = "alarm " * 5000
    program = sdk.build_copy(example) / "net8.0/Alarms.dll"
    output = sdk(program, real_model, stdin=f"{first}\n{too_long}\n{second}\n")
    answered = re.findall(r"^\[(?:leak|overheating|wear|electrical)\] (.*)\n\w", output, re.M)
    assert answered == [first, second]


@pytest.mark.parametrize("mode", MODES)
def test_sampling_options_mean_what_the_programs_do(command, mode, toy_folder):
    options = (
        "--kv q8 --weights q4_0 --max-tokens 60 --ignore-eos --temperature 0.8 --seed 5 --hash "
        "--top-k 30 --top-p 0.9 --min-p 0.05 "
        "--repetition-penalty 1.3 --presence-penalty 0.7 --frequency-penalty 0.2"
    )
    answer = takt_json("run", toy_folder, "Is the guard closed? 温度", *options.split())
    expected = " ".join(map(str, [answer["logits_hash"], *answer["tokens"]]))
    done = run(*command("net8.0", mode, "Reports.SampledAnswer"))
    assert done.stdout.splitlines() == [expected, expected]


@pytest.mark.parametrize("mode", MODES)
def test_a_plan_is_the_programs(command, mode, toy_folder):
    theirs = takt_json("plan", toy_folder, "--context", 1024, "--streams", 3, "--threads", 1)
    lines = run(*command("net8.0", mode, "Reports.Plan")).stdout.splitlines()
    ours = {snake_case(name): int(value) for name, value in map(str.split, lines)}
    for part in ("weight_bytes", "kv_bytes", "tokenizer_bytes", "runtime_bytes"):
        assert ours[part] == theirs[part]
    total = ours.pop("total_bytes")
    assert total == sum(value for name, value in ours.items() if name.endswith("_bytes"))


@pytest.mark.parametrize("mode", MODES)
def test_a_quantised_file_is_the_programs(command, mode, toy_folder, tmp_path):
    takt("quantize", toy_folder, "-o", tmp_path / "theirs.gguf", "--weights", "q4_0")
    run(*command("net8.0", mode, "Reports.Quantize"))
    ours = tmp_path / "Quantize/toy.gguf"
    assert ours.read_bytes() == (tmp_path / "theirs.gguf").read_bytes()


@pytest.mark.parametrize("mode", MODES)
def test_verdicts_are_the_programs(command, mode, models):
    options = ("--classifier", models / "alarms.classifier", "--model", models / "toy", "--json")
    done = takt("classify", models / "alarms.json", models / "texts.txt", *options)
    theirs = [json.loads(line) for line in done.stdout.splitlines()]
    assert [row["rung"] for row in theirs] == ["rules", "classifier", "model"]
    form = "{label}\t{confidence:.4f}\t{sure}\t{rung}\t{why}"
    ours = run(*command("net8.0", mode, "Reports.Verdicts")).stdout.splitlines()
    assert ours == [form.format(**row) for row in theirs]


@pytest.mark.parametrize("mode", MODES)
def test_vectors_are_the_programs(command, mode, models):
    def embedding(name, *options):
        return takt_json("embed", models / name, "--text", "泵 leak", *options)["embedding"]

    theirs = [
        embedding("toy"),
        embedding("toy", "--pooling", "mean"),
        embedding("encoder"),
        embedding("encoder", "--pooling", "first"),
        probe(models / "onnx-classifier", ["泵 leak"])[1]["values"],
    ]
    *ours, labels = run(*command("net8.0", mode, "Reports.Vectors")).stdout.splitlines()
    assert labels.split() == TINY_LABELS
    for line, vector in zip(ours, theirs, strict=True):
        np.testing.assert_array_equal(np.float32(line.split()), np.float32(vector))


@pytest.mark.parametrize("mode", MODES)
def test_answers_about_pictures_are_the_programs(command, mode, models):
    options = ("--max-tokens", 8, "--ignore-eos", "--temperature", 0.8, "--seed", 5, "--hash")
    options += ("--image", models / "red.png", "--image", models / "blue.png")
    theirs = [
        takt_json("run", models / "seeing", "Which?", *options, "--detail", detail)["logits_hash"]
        for detail in ("high", "low")
    ]
    assert run(*command("net8.0", mode, "Reports.PictureAnswers")).stdout.split() == theirs


def test_a_large_recording_crosses_to_the_worker_whole(command, models, tmp_path):
    """Its words are in the last of its 36 MB."""
    channels = [np.tile(part[:, None], 8) for part in (sounds.silence(60), sounds.speech())]
    recording = sounds.write(tmp_path / "speech.wav", *channels, subtype="FLOAT")
    theirs = takt_json("transcribe", models / "hearing", recording)
    assert "what your country can do for you" in theirs["text"]
    assert run(*command("net8.0", "isolated", "Reports.Transcripts")).stdout.splitlines() == [
        *("{start:.2f} {end:.2f}{text}".format(**each) for each in theirs["segments"]),
        "{language} {seconds:.2f} {text}".format(**theirs),
    ]


@pytest.mark.parametrize("mode", MODES)
def test_findings_are_the_doctors(command, mode, toy_folder):
    report = takt_json("doctor", toy_folder)
    assert run(*command("net8.0", mode, "Reports.Findings")).stdout.splitlines() == [
        " ".join(report["kernels"]),
        report["machine"]["cache_folder"],
        report["onnxruntime"]["version"],
        report["model"]["weights_hash"],
        "{weights_hash} {logits_hash} {token}".format(**report["model"]),
    ]


@pytest.fixture(scope="module")
def windows_dotnet():
    if not shutil.which("micromamba"):
        pytest.skip("Windows' .NET runtime is installed with micromamba, which is missing")
    return run(ROOT / "scripts/make-windows-dotnet", wine.WINDOWS_BUILD / "dotnet").stdout.strip()


@pytest.fixture
def windows_folder(built_checks, models):
    """With the checks, the Windows build, the toy model and a task in it."""
    with wine.awkward_folder() as folder:
        shutil.copytree(models / "toy", folder / "toy")
        shutil.copy(models / "alarms.json", folder)
        native = shutil.copytree(built_checks["net8.0"], folder / "app") / "runtimes/win-x64/native"
        native.mkdir(parents=True, exist_ok=True)
        for file in ("takt.dll", "takt-worker.exe"):
            shutil.copy(wine.WINDOWS_BUILD / file, native)
        yield folder


@pytest.mark.parametrize("mode", MODES)
def test_windows_gives_the_bits_of_linux(windows_dotnet, windows_folder, models, mode):
    options = ("--max-tokens", 8, "--ignore-eos", "--temperature", 0.8, "--seed", 5, "--hash")
    answer = takt_json("run", models / "toy", "Is the guard closed? 温度", *options)
    verdict = takt_json("classify", models / "alarms.json", "--text", "风扇 hums")

    folder = wine.windows_path(windows_folder)
    checks = (rf"{folder}\app\Checks.dll", mode, "Reports.AnswerOnWindows", folder, folder)
    done = run("timeout", 120, "wine", windows_dotnet, *checks, env=wine.ENVIRONMENT)
    logits_hash, why, cache_file, host = done.stdout.splitlines()
    assert (logits_hash, why) == (answer["logits_hash"], verdict["why"])
    assert host == f"Win32NT {mode == 'isolated'}"
    (packed,) = (windows_folder / "AnswerOnWindows").iterdir()
    assert cache_file.replace("/", "\\") == wine.windows_path(packed)


ENUM_PREFIXES = {
    "TaktStatus": "TAKT_ERR_",
    "CpuPriority": "TAKT_CPU_",
    "GpuKind": "TAKT_GPU_",
    "KvType": "TAKT_KV_",
    "CacheUse": "TAKT_CACHE_",
    "TokenizeFlags": "TAKT_TOKENIZE_",
    "ChatFlags": "TAKT_CHAT_",
    "FormatKind": "TAKT_FORMAT_",
    "FinishReason": "TAKT_FINISH_",
    "EventKind": "TAKT_EVENT_",
    "Pooling": "TAKT_POOLING_",
    "Rung": "TAKT_RUNG_",
    "PictureDetail": "TAKT_DETAIL_",
}
IMPORT_TYPES = {
    "void": "Void",
    "bool": "Byte",
    "size_t": "UIntPtr",
    "uint32_t": "UInt32",
    "uint64_t": "UInt64",
    "takt_status": "UInt32",
    "takt_format": "UInt32",
    "takt_rung": "UInt32",
    "takt_detail": "UInt32",
    "float": "Single",
    "takt_token": "Int32",
    "takt_text": "takt_text",
}


def with_import_types(line):
    """A line of abi.describe(), with a function's C types turned into those that import it."""

    def imported(c_type):
        return "IntPtr" if "*" in c_type else IMPORT_TYPES[c_type.strip()]

    function = re.fullmatch(r"(.*?)(takt_\w+)\((.*)\)", line)
    if not function:
        return line
    result, name, parameters = function.groups()
    types = [imported(each) for each in parameters.split(", ") if each != "void"]
    return f"{imported(result)} {name}({', '.join(types)})"


def with_c_constants(line):
    constant = re.fullmatch(r"(\w+)\.(\w+) = (\d+)", line)
    if not constant:
        return line
    enum, name, value = constant.groups()
    return f"{ENUM_PREFIXES[enum]}{snake_case(name).upper()} = {value}".replace("ERR_OK", "OK")


@pytest.mark.parametrize("platform", PLATFORMS)
def test_the_binding_is_level_with_the_header(command, platform, tmp_path):
    lines = run(*command(platform, "local", "Reports.Interface")).stdout.splitlines()
    lines.remove("TokenizeFlags.None = 0")
    theirs = map(with_import_types, abi.describe(tmp_path))
    assert sorted(map(with_c_constants, lines)) == sorted(theirs)


def make_32_bit(path):
    code = bytearray(path.read_bytes())
    code[4], code[18] = 1, 3  # The ELF header's class and machine.
    path.write_bytes(code)


def lose_a_dependency(path):
    path.write_bytes(path.read_bytes().replace(b"libm.so.6\0", b"libQ.so.6\0"))


@pytest.mark.parametrize("platform", PLATFORMS)
@pytest.mark.parametrize(
    ("mode", "name", "damage", "cause"),
    [
        ("local", "libtakt.so", Path.unlink, "libtakt.so is missing"),
        ("local", "libtakt.so", make_32_bit, "is 32-bit x86 code, but this process is x64"),
        ("local", "libtakt.so", lose_a_dependency, "libQ.so.6"),
        ("isolated", "takt-worker", Path.unlink, "takt-worker is missing"),
        ("isolated", "libtakt.so", lose_a_dependency, "libQ.so.6"),
    ],
)
def test_a_broken_installation_is_explained(
    command, built_checks, tmp_path, platform, mode, name, damage, cause
):
    folder = shutil.copytree(built_checks[platform], tmp_path / "app")
    damage(folder / NATIVE / name)
    assert cause in run(*command(platform, mode, "Reports.Installation", folder)).stdout


@pytest.mark.parametrize("platform", PLATFORMS)
@pytest.mark.parametrize("mode", MODES)
def test_it_runs_from_any_folder_with_no_executable_bit(
    command, built_checks, tmp_path, platform, mode
):
    folder = shutil.copytree(built_checks[platform], tmp_path / "模型 测试" / "é")
    (folder / NATIVE / "takt-worker").chmod(0o644)
    assert "ContextTokens 1024" in run(*command(platform, mode, "Reports.Plan", folder)).stdout


@pytest.mark.parametrize("platform", PLATFORMS)
def test_the_current_folder_is_not_searched(command, platform):
    run(*command(platform, "local", "Reports.TheRootFolderIsNotTakenForTheCurrentOne"))


@pytest.mark.parametrize("platform", PLATFORMS)
def test_a_worker_does_not_outlive_a_killed_host(command, platform):
    waiting = command(platform, "isolated", "Reports.WorkerOfAHostThatWaits")
    with subprocess.Popen(waiting, stdout=subprocess.PIPE) as host:
        worker = psutil.Process(int(host.stdout.readline()))
        assert worker.ppid() == host.pid
        host.kill()
    _, alive = psutil.wait_procs([worker], timeout=5)
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in alive)


def test_the_package_holds_what_each_kind_of_project_needs(sdk):
    (package,) = sdk.feed.glob("*.nupkg")
    assert package.name == f"Takt.{takt('--version').stdout.split()[-1]}.nupkg"
    with zipfile.ZipFile(package) as archive:
        names = set(archive.namelist())
        assert b"<dependency " not in archive.read("Takt.nuspec")
    for framework in ("net8.0", "netstandard2.0"):
        assert {f"lib/{framework}/Takt.Managed.{kind}" for kind in ("dll", "xml")} <= names
    assert {f"{NATIVE}/libtakt.so", f"{NATIVE}/takt-worker", "build/Takt.targets"} <= names
    assert any(name.startswith("licenses/") for name in names)


def test_the_benchmark_runs(sdk, toy_folder):
    places = ("--artifacts-path", sdk.folder / "artifacts", f"-p:TaktBuild={BUILD}")
    sdk("build", ROOT / "bindings/dotnet/Bench", "-c", "Release", *places)
    output = sdk(sdk.folder / "artifacts/bin/Bench/release/Bench.dll", toy_folder, 1, 16)
    assert len(re.findall(r"tokens/s +[\d.]+ of C", output)) == 5
