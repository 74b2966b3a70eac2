"""The Windows build, under Wine. `make test-ports` builds it and runs these."""

import json
import os
import re
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pexpect
import pytest
from huggingface_hub import snapshot_download
from known_answers import (
    KNOWN_HASHES,
    KNOWN_MODEL,
    KNOWN_OPTIONS,
    KNOWN_QUESTION,
    KNOWN_RUN,
    assert_kernels_match,
)
from labelled_texts import alarms, write_rows
from mock_hub import REPOSITORY, MockHub
from records import ALARMS, csv_text, saved
from serving import CHAT, MIB, Server, error_of, make_certificate, refusal_on, request_bytes, said
from support import isas_here, measure_peak, needs_ports, run, takt, takt_json
from toy_model import always
from wine import (
    DRIVE_C,
    ENVIRONMENT,
    WINDOWS_BUILD,
    awkward_folder,
    run_wine,
    start_wine,
    windows_path,
)

pytestmark = needs_ports
PROGRAM = WINDOWS_BUILD / "takt.exe"
AWKWARD_TEXT = '泵 7 "过热" é 😀 C:\\x\\'


def windows_takt(*arguments, **options):
    return run_wine(PROGRAM, *arguments, **options)


def windows_json(*arguments, **options):
    return json.loads(windows_takt(*arguments, "--json", **options).stdout)


class WindowsServer(Server):
    program = ("wine", PROGRAM)
    stop_signal = signal.SIGINT  # Wine makes a Ctrl-C of it.

    def __init__(self, *arguments, **options):
        start_wine()
        super().__init__(*arguments, env=ENVIRONMENT, **options)


@pytest.fixture
def folder():
    """With the toy model in it."""
    with awkward_folder() as path:
        shutil.copy(KNOWN_MODEL, path / "玩具.gguf")
        yield path


# ---- The same bits ----


def test_the_kernels_match_the_reference():
    checked = run_wine(WINDOWS_BUILD / "tests/check_kernels.exe", "--no-timing")
    for isa in sum(isas_here().values(), []):
        assert_kernels_match(checked.stdout, isa)


@pytest.mark.parametrize("reference", KNOWN_HASHES)
def test_the_toy_model_has_its_known_answers(reference):
    for isa in [reference, *isas_here()[reference]]:
        answer = windows_json(*KNOWN_RUN, "--isa", isa)
        assert answer["logits_hash"] == KNOWN_HASHES[reference]


def test_a_real_model_gives_the_bits_of_linux_within_its_plan(real_model, tmp_path):
    options = ("--context", 256, "--threads", 2, "--weights", "q4_0")
    # The plan counts what Wine itself has resident, which differs a little from run to run.
    total = windows_json("plan", real_model, *options)["total_bytes"] + 2 * MIB
    prompt = "Pump 7 has run at 84 °C since noon. 轴承过热. " * 6
    command = ("run", real_model, prompt, *options, "--temperature", 0.8, "--seed", 1, "--hash")
    command += ("--ignore-eos", "--json")
    expected = json.loads(takt(*command).stdout)

    start_wine()
    done, peak = measure_peak(
        shutil.which("wine"), PROGRAM, *command, "--memory", total, env=ENVIRONMENT
    )
    actual = json.loads(done.stdout)
    assert (actual["logits_hash"], actual["text"]) == (expected["logits_hash"], expected["text"])
    assert 0.9 * total <= peak <= total

    refused = windows_takt("plan", real_model, *options, "--memory", total - 8 * MIB, status=1)
    assert "would fit" in refused.stderr


def test_training_gives_the_figures_of_linux(folder):
    rows, out = write_rows(folder / "报警.csv", alarms(60)), folder / "报警.classifier"
    report = windows_json("train", windows_path(rows), "-o", windows_path(out))
    assert report["file_bytes"] == out.stat().st_size
    assert report["labels"] == takt_json("train", rows, "-o", out)["labels"]


def test_templates_and_formats_work_as_on_linux(toy_folder):
    schema = {"type": "integer", "minimum": 2**40, "maximum": 2**40 + 9}
    command = ("run", toy_folder, AWKWARD_TEXT, "--schema", "-", *KNOWN_OPTIONS[3:])
    expected = takt_json(*command, stdin=json.dumps(schema))
    actual = windows_json(*command, stdin=json.dumps(schema))
    assert (actual["logits_hash"], actual["text"]) == (expected["logits_hash"], expected["text"])
    # This template answers "show" by raising an error, which jumps out of the interpreter.
    errors = [
        command("run", toy_folder, "show", "-q", status=1) for command in (takt, windows_takt)
    ]
    assert errors[0].stderr == errors[1].stderr


# ---- Paths ----


@pytest.mark.parametrize("depth", [0, 8], ids=["short", "past MAX_PATH"])
def test_a_model_and_its_cache_can_be_anywhere(folder, depth):
    deep = folder.joinpath(*["长" * 40] * depth)
    deep.mkdir(parents=True, exist_ok=True)
    model, cache = deep / "副本.gguf", deep / "缓存" / "ü"
    windows_takt(
        "quantize", windows_path(folder / "玩具.gguf"), windows_path(model), "--weights=q4_0"
    )
    for _ in range(2):
        command = ("run", windows_path(model), KNOWN_QUESTION, *KNOWN_OPTIONS, "--isa", "reference")
        answer = windows_json(*command, env={"TAKT_CACHE": windows_path(cache)})
        assert answer["logits_hash"] == KNOWN_HASHES["reference"]
    assert [path.suffix for path in cache.iterdir()] == [".takt"]


def test_the_cache_is_in_local_app_data(folder, monkeypatch):
    monkeypatch.delenv("TAKT_CACHE")
    before = set(DRIVE_C.glob("users/*/AppData/Local/takt/*.takt"))
    windows_takt("run", windows_path(folder / "玩具.gguf"), KNOWN_QUESTION, "--max-tokens", 1)
    [written] = set(DRIVE_C.glob("users/*/AppData/Local/takt/*.takt")) - before
    written.unlink()


def test_processes_that_pack_at_once_share_one_file(folder):
    def load(_):
        command = ("run", windows_path(folder / "玩具.gguf"), KNOWN_QUESTION, *KNOWN_OPTIONS)
        return windows_takt(*command, "--json", env={"TAKT_CACHE": windows_path(folder / "cache")})

    with ThreadPoolExecutor(4) as threads:
        outcomes = list(threads.map(load, range(4)))
    assert len({json.loads(done.stdout)["logits_hash"] for done in outcomes}) == 1
    assert not any("memory" in done.stderr for done in outcomes)
    assert [path.suffix for path in (folder / "cache").iterdir()] == [".takt"]


def test_errors_name_the_file_and_the_cause(folder):
    model = windows_path(folder / "玩具.gguf")
    missing = windows_path(folder / "没有.gguf")
    assert f"{missing} does not exist" in windows_takt("run", missing, "hi", status=1).stderr
    in_place = windows_takt("quantize", model, model.upper(), status=2)
    assert "is the model itself" in in_place.stderr
    nowhere = windows_takt("quantize", model, missing + "\\out.gguf", status=1)
    assert re.search(r"cannot write .*out.gguf: \w.* \(error 3\)\n", nowhere.stderr)
    (folder / "玩具.gguf").write_bytes(KNOWN_MODEL.read_bytes()[:-100])
    assert "truncated" in windows_takt("run", model, "hi", status=1).stderr


def test_a_pull_is_found_by_the_hubs_own_client(folder):
    files = {"config.json": b"{}", "tokenizer.json": b"{}", "model.safetensors": b"\r\n\x1a" * 9999}
    hub = MockHub()
    hub.publish(files)
    hub.compresses = True
    settings = {
        "HF_ENDPOINT": hub.front.url,
        "HF_HUB_CACHE": windows_path(folder),
        "no_proxy": "127.0.0.1",
    }
    try:
        pulled = [windows_takt("pull", REPOSITORY, env=settings).stdout for _ in range(2)]
    finally:
        hub.close()
    offline = windows_takt("pull", REPOSITORY, env={**settings, "HF_HUB_OFFLINE": "1"}).stdout
    assert pulled == [offline, offline]
    snapshot = Path(snapshot_download(REPOSITORY, cache_dir=folder, local_files_only=True))
    assert {path.name: path.read_bytes() for path in snapshot.iterdir()} == files


# ---- Text in and out ----


def test_pipes_carry_bytes_as_they_are(toy_folder):
    text = AWKWARD_TEXT + "\r\n\x1a after Ctrl-Z\n"
    expected = takt("tokenize", toy_folder, "--json", stdin=text).stdout
    assert windows_takt("tokenize", toy_folder, "--json", stdin=text).stdout == expected


def test_a_console_shows_and_takes_any_character(toy_folder):
    start_wine()
    words = [PROGRAM, "chat", toy_folder, *always("z"), "--max-tokens", 3, "--system", "温度 é"]
    console = pexpect.spawn(
        "wine",
        list(map(str, words)),
        env={**os.environ, **ENVIRONMENT},
        encoding="utf-8",
        dimensions=(24, 500),
    )
    console.expect_exact(">")
    console.send("轴承 ü\r")
    console.expect(r"(?s)z.*>")
    console.send("show\r")
    shown = re.sub(r"\x1b\[[0-9;?]*[A-Za-z]|\s", "", console.read())
    messages = json.loads(re.search(r"\[\{.*\}\]", shown)[0])
    assert [message["content"] for message in messages] == ["温度é", "轴承ü", "zzz"]


# ---- The library ----


def test_the_dll_serves_a_c_host_and_leaves_it_as_it_was(folder):
    arguments = (windows_path(folder / "玩具.gguf"), windows_path(folder / "缓存"), KNOWN_QUESTION)
    libraries = {"WINEPATH": windows_path(WINDOWS_BUILD)}
    seen = json.loads(run_wine(WINDOWS_BUILD / "tests/host.exe", *arguments, env=libraries).stdout)
    assert seen.pop("grown_bytes") < MIB
    assert seen == {
        "hashes": [takt_json(*KNOWN_RUN)["logits_hash"]] * 2,
        "cache_uses": [1, 0],  # Written, then mapped.
        "placed_threads": 2,
        "host_is_placed": 0,
        "kept_rounding": 1,
    }


@pytest.mark.parametrize("name", ["takt.dll", "takt.exe"])
def test_nothing_is_needed_but_windows(name):
    headers = run("x86_64-w64-mingw32-objdump", "-p", WINDOWS_BUILD / name).stdout
    needed = {library.lower() for library in re.findall(r"DLL Name: (\w+)\.dll", headers)}
    assert (
        {"kernel32"}
        <= needed
        <= {
            *("advapi32", "bcrypt", "crypt32", "iphlpapi", "kernel32", "msvcrt"),
            *("shell32", "user32", "winmm", "ws2_32"),
        }
    )


def test_a_cpu_that_is_not_there_is_refused():
    done = windows_takt("run", KNOWN_MODEL, "hi", "--cpus", "0,99", status=2)
    assert "CPU 99 does not exist" in done.stderr


# ---- The server and the benchmark ----


def test_the_server_answers_as_on_linux(server, toy_folder, folder):
    (folder / "说明.txt").write_text("Be brief.")
    (folder / "配置.json").write_text('{"version": 1, "instructions": [{"file": "说明.txt"}]}')
    options = (
        "--config",
        windows_path(folder / "配置.json"),
        "--streams",
        4,
        "--max-body",
        "64KiB",
    )
    body = {"messages": said(AWKWARD_TEXT), "max_tokens": 20, "seed": 1, "temperature": 1}
    body |= {"logprobs": True, "ignore_eos": True}
    expected = server.answer(CHAT, **body)["choices"]

    with WindowsServer(toy_folder, *options) as windows:
        with ThreadPoolExecutor(4) as threads:
            replies = list(threads.map(lambda _: windows.answer(CHAT, **body), range(8)))
        assert [reply["choices"] for reply in replies] == [expected] * 8
        chunks = windows.answer(CHAT, **body, stream=True)
        streamed = "".join(chunk["choices"][0]["delta"].get("content") or "" for chunk in chunks)
        assert streamed == expected[0]["message"]["content"]

        assert error_of(windows.post(CHAT, {"messages": 1}), 400)["param"] == "messages"
        with windows.connect() as connection:
            connection.sendall(request_bytes(CHAT, b" " * 200_000))
            assert refusal_on(connection)[0] == 413
        metrics = windows.metrics()
        assert 0 < metrics["process_resident_memory_bytes"] <= metrics["takt_memory_budget_bytes"]
        times = [running.logged(status=200, path=CHAT)["time"] for running in (server, windows)]
        assert times[0] <= times[1] < "2100"

        taken = windows_takt("serve", toy_folder, "--port", windows.port, status=1)
        assert f"cannot listen on 127.0.0.1, port {windows.port}" in taken.stderr


def test_the_server_speaks_tls_and_its_log_can_be_anywhere(toy_folder, folder):
    certificate, key = make_certificate(folder)
    options = ("--tls-cert", windows_path(certificate), "--tls-key", windows_path(key))
    with (
        (folder / "日志.jsonl").open("w") as log,
        WindowsServer(toy_folder, *options, verify=str(certificate), stdout=log) as windows,
    ):
        assert windows.url.startswith("https:")
        assert windows.answer(CHAT, messages=said("hi"), max_tokens=2)["choices"]
    [line] = (folder / "日志.jsonl").read_bytes().splitlines(keepends=True)
    assert line.endswith(b"}\n")
    assert json.loads(line)["path"] == CHAT


def test_a_benchmark_made_on_windows_opens_on_linux(toy_folder, server, folder):
    database, page = folder / "结果.db", folder / "报告.html"
    options = ("--control", 0, "--warm-up", 0, "--requests", 2, "--max-tokens", 4, "--ignore-eos")
    options += ("--workload", "chat-zh", "--db", windows_path(database))
    for target in [(toy_folder, "--loads", 1), ("--url", server.url)]:
        report = windows_json("bench", *target, *options, "--html", windows_path(page))
        [measured] = report["runs"]
        assert measured["cases"][0]["figures"]["tokens"]["output"] == 4
        assert measured["machine"]["system"].startswith("Wine")
        [read] = takt_json("bench", "report", "--db", database)["runs"]
        assert read["cases"] == measured["cases"]
    assert page.read_text().startswith("<!DOCTYPE html>")


# Wine has no code page for GB18030, which takes the same calls as Windows-1252 does.
@pytest.mark.parametrize(
    ("encoding", "text"),
    [("utf-8", AWKWARD_TEXT), ("utf-16", AWKWARD_TEXT), ("windows-1252", "90 °C, 5 €")],
)
def test_tables_in_each_encoding_give_the_same_rows(encoding, text, folder):
    task = saved(folder, "task.json", ALARMS)
    rows = csv_text([["n", "Text"], [1, text], ["ragged"], [], [2, "a\nleak"]], delimiter=";")
    path = saved(folder, "表.csv", rows.encode(encoding))
    options = ("--encoding", encoding, "-o")
    takt("classify", task, path, *options, folder / "linux.csv", status=1)

    output = folder / "结果.csv"
    inputs = (windows_path(task), windows_path(path))
    done = windows_takt("classify", *inputs, *options, windows_path(output), status=1)
    assert "line 3 has 1 cell" in done.stderr
    assert output.read_bytes() == (folder / "linux.csv").read_bytes()
