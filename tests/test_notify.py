"""What the server tells systemd, read from a socket of the tests' own."""

import os
import socket
from contextlib import suppress

import pytest
from service_manager import SIGN_OF_LIFE, WATCHED, Manager
from serving import CHAT, Server, said, wait_until


@pytest.fixture
def manager():
    with Manager() as bound:
        yield bound


def test_it_tells_of_its_start_and_its_stop(toy_folder, tmp_path):
    with Manager(tmp_path / "notify") as manager:
        with Server(toy_folder, "--drain-ms", 7000, env=manager.env) as server:
            started = manager.next_message()
            assert started.keys() == {"READY", "STATUS"}
            assert started["READY"] == "1"
            assert server.get("/ready").status_code == 200
        [stopping] = manager.unread_messages()
    assert stopping["STOPPING"] == "1"
    assert 7_000_000 <= int(stopping["EXTEND_TIMEOUT_USEC"]) < 70_000_000


def test_signs_of_life_go_to_an_abstract_socket(toy_folder, manager):
    class OwnPid(Server):
        program = ("sh", "-c", 'WATCHDOG_PID=$$ exec "$@"', "sh", *Server.program)

    with OwnPid(toy_folder, env=manager.env | WATCHED):
        wait_until(lambda: "READY" in manager.next_message())
        assert [manager.next_message() for _ in range(3)] == [SIGN_OF_LIFE] * 3


@pytest.mark.parametrize(
    "variables", [WATCHED | {"WATCHDOG_PID": str(os.getpid())}, {"WATCHDOG_USEC": "100000s"}]
)
def test_a_watchdog_that_is_anothers_or_malformed_gets_none(toy_folder, manager, variables):
    with (
        Server(toy_folder, env=manager.env | variables),
        Manager() as clock,
        Server(toy_folder, env=clock.env | WATCHED),
    ):
        # A second server, which is watched, tells when several signs would have been due.
        for _ in range(5):
            clock.next_message()
        assert ["READY" in each for each in manager.unread_messages()] == [True]


def test_a_manager_that_reads_nothing_holds_nothing_up(toy_folder, manager):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as filler, suppress(BlockingIOError):
        filler.setblocking(False)
        filler.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1 << 20)
        while True:
            filler.sendto(b"X=1", manager.getsockname())
    with Server(toy_folder, env=manager.env | WATCHED) as server:
        wait_until(lambda: "cannot notify the service manager" in server.notes())
        assert server.answer(CHAT, messages=said("hi"), max_tokens=1)["choices"]
        assert server.notes().count("cannot notify") == 1


def test_a_name_that_fits_no_address_is_noted(toy_folder, tmp_path):
    with Server(toy_folder, env={"NOTIFY_SOCKET": str(tmp_path / ("x" * 108))}) as server:
        wait_until(lambda: "File name too long" in server.notes())
