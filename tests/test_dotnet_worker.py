"""takt-worker's side of the wire, and the .NET binding's sources. Neither needs the SDK."""

import re
import struct
import subprocess
from pathlib import Path

import abi
import pytest
from support import BUILD, ROOT

VERSION = re.search(r'TAKT_VERSION "(.*)"', abi.HEADER)[1]
FUNCTIONS = [re.search(r"(takt_\w+)\(", each)[1] for each in abi.declared_functions()]
OWN_FUNCTIONS = [
    "takt_progress_answer",
    "takt_parcel_create",
    "takt_parcel_add",
    "takt_parcel_free",
]
CALL, HELLO, REPLY, HEARTBEAT = 1, 2, 3, 5
FRAME = struct.Struct("<IIQ")
BLOCK_BYTES = 9 * 16


def start(version=f"{VERSION}/3", heartbeat_ms="60000"):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([BUILD / "takt-worker", version, heartbeat_ms], **pipes)


def read_frame(worker):
    size, kind, call_id = FRAME.unpack(worker.stdout.read(FRAME.size))
    return kind, call_id, worker.stdout.read(size)


def read_hello(worker):
    kind, _, payload = read_frame(worker)
    assert kind == HELLO
    return payload[8:].rstrip(b"\0").decode().split("\0")


def call(function=0, links=(), link_count=None, size=None, kind=CALL):
    body = struct.pack("<II", function, len(links) if link_count is None else link_count)
    body += b"".join(struct.pack("<II", *link) for link in links) + bytes(BLOCK_BYTES)
    return FRAME.pack(len(body) if size is None else size, kind, 7) + body


def test_the_worker_has_every_function_of_the_header():
    with start() as worker:
        assert read_hello(worker) == FUNCTIONS + OWN_FUNCTIONS


@pytest.mark.parametrize("preamble", [b"", "\ufeff".encode()])
def test_a_call_is_answered(preamble):
    with start() as worker:
        worker.stdin.write(preamble + call(read_hello(worker).index("takt_version")))
        worker.stdin.flush()
        kind, call_id, payload = read_frame(worker)
    assert (kind, call_id, worker.returncode) == (REPLY, 7, 0)
    assert payload[BLOCK_BYTES + 16 :].rstrip(b"\0").decode() == VERSION


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (call(kind=REPLY), "not a call"),
        (call(size=8), "impossible size"),
        (call(size=BLOCK_BYTES + 12), "impossible size"),
        (call(size=2**32 - 8), "impossible size"),
        (call(link_count=1), "more pointers"),
        (call(link_count=2**32 - 1), "more pointers"),
        (call(links=[(BLOCK_BYTES - 7, 0)]), "outside its call"),
        (call(links=[(16, BLOCK_BYTES)]), "outside its call"),
        (call(function=len(FUNCTIONS + OWN_FUNCTIONS)), "no function"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_frame_ends_the_worker_with_its_cause(frame, cause):
    with start() as worker:
        worker.stdin.write(frame)
        worker.stdin.flush()
        assert cause in worker.stderr.read().decode()
    assert worker.returncode == 1


def test_what_a_driver_prints_is_no_frame():
    with start() as worker:
        read_hello(worker)
        Path(f"/proc/{worker.pid}/fd/1").write_bytes(b"A warning")
        assert worker.communicate(timeout=30) == (b"", b"A warning")


def test_a_worker_without_a_runtime_reports_no_stall():
    with start(heartbeat_ms="1") as worker:
        read_hello(worker)
        assert read_frame(worker) == (HEARTBEAT, 0, bytes(8))


def test_the_worker_leaves_when_its_input_ends_in_mid_frame():
    with start() as worker:
        _, errors = worker.communicate(call()[:40], timeout=30)
    assert (worker.returncode, errors) == (0, b"")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [({"version": f"{VERSION}/2"}, f"{VERSION}/3"), ({"heartbeat_ms": "0"}, "heartbeat")],
)
def test_a_host_that_does_not_match_is_refused(arguments, cause):
    with start(**arguments) as worker:
        output, errors = worker.communicate(timeout=30)
    assert (worker.returncode, output) == (1, b"")
    assert cause in errors.decode()


def test_the_binding_uses_every_function_and_member():
    """test_dotnet.py checks their declarations. One that is only declared serves no caller."""
    sources = (ROOT / "bindings/dotnet/Takt").rglob("*.cs")
    code = "".join(path.read_text() for path in sources if "obj" not in path.parts)
    calls = [f"Functions.{name[5:].title().replace('_', '')}" for name in FUNCTIONS]
    assert [each for each in calls if not re.search(rf"{each}\b", code)] == []

    members = set(re.findall(r"^takt_\w+\.(\w+) at", abi.COMMITTED.read_text(), re.MULTILINE))
    used = set(re.findall(r"(?:\.|->)([a-z_]+)\b", code))
    # Init functions set the first, and each call returns the second as well.
    assert members - used == {"struct_size", "status"}
