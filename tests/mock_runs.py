"""Runs `takt bench` against mock servers, and keeps both sides' accounts of what happened."""

import json
import sqlite3
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path

import mock_server
from host_pauses import attempts
from support import TAKT

PATIENCE_SECONDS = 120
NO_CONTROLS = ("--control", "0s", "--no-neighbour")


class Mock:
    """A mock in a process of its own. Takes the members of mock_server.Behaviour."""

    def __init__(self, **behaviour):
        self.behaviour = behaviour

    def __enter__(self):
        self.folder = tempfile.TemporaryDirectory()
        self.log_path = Path(self.folder.name, "log")
        self.spawned_ms = mock_server.now_ms()
        command = [sys.executable, mock_server.__file__, self.log_path, json.dumps(self.behaviour)]
        self.child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        greeting = json.loads(self.child.stdout.readline())
        self.url = f"http://127.0.0.1:{greeting['port']}"
        self.ready_ms = greeting["ready_ms"]
        return self

    def __exit__(self, *failure):
        try:
            self.child.communicate(timeout=PATIENCE_SECONDS)
            self.log = self.read_log()
        finally:
            self.child.kill()
            self.folder.cleanup()

    def read_log(self):
        """The requests that have ended, without the probes, in the order of their arrival."""
        whole_lines = self.log_path.read_text().split("\n")[:-1]
        entries = [entry for entry in map(json.loads, whole_lines) if entry["number"] is not None]
        return sorted(entries, key=lambda entry: entry["number"])

    def command(self, database, *options, kind=()):
        """A run with no warm-up, unless the options ask for one."""
        warm_up = () if "--warm-up" in options else ("--warm-up", 0)
        controls = () if "--control" in options else NO_CONTROLS
        target = ("--url", self.url, "--pid", self.child.pid)
        return ["bench", *kind, *target, "--db", database, *warm_up, *controls, *options]

    def start_long_run(self, database):
        words = self.command(database, "--duration", "10m", "--max-tokens", 4, "--json")
        pipe = subprocess.PIPE
        return subprocess.Popen([TAKT, *map(str, words)], stdout=pipe, stderr=pipe, text=True)


def rows_of(database, query):
    with closing(sqlite3.connect(database)) as connection:
        return connection.execute(query).fetchall()


def write_workload(path, *lines):
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


@dataclass
class Trial:
    """One run against one mock. `options` is split at spaces."""

    options: str
    behaviour: dict = field(default_factory=dict)
    workload: list | None = None
    is_soak: bool = False
    status: int = 0

    def perform(self, mock, folder):
        folder.mkdir()
        self.database = folder / "bench.db"
        options = self.options.split()
        if self.workload:
            options += ["--workload", write_workload(folder / "own.jsonl", *self.workload)]
        words = mock.command(self.database, *options, kind=["soak"] if self.is_soak else [])
        self.mock = mock
        self.done = subprocess.run(
            [TAKT, *map(str, words), "--json"],
            capture_output=True,
            text=True,
            timeout=PATIENCE_SECONDS,
        )

    @property
    def log(self):
        return self.mock.log

    @property
    def run(self):
        assert self.done.returncode == self.status, self.done.stderr
        [run] = json.loads(self.done.stdout)["runs"]
        return run

    @property
    def case(self):
        [case] = self.run["cases"]
        return case

    @property
    def figures(self):
        return self.case["figures"]

    def cases_with_logs(self):
        """For runs of one round, in which the cases follow each other."""
        left = self.log
        for case in self.run["cases"]:
            count = case["figures"]["requests"]["count"]
            yield case, left[:count]
            left = left[count:]
        assert not left


def perform_together(folder, trials):
    """For trials whose times are checked. Mocks mostly sleep. They all start first, since starting
    Python would disturb the others."""
    for attempt in attempts(folder):
        with ExitStack() as stack, ThreadPoolExecutor(len(trials)) as pool:
            mocks = [stack.enter_context(Mock(**trial.behaviour)) for trial in trials.values()]
            folders = [attempt.folder / name for name in trials]
            with attempt.watched():
                list(pool.map(Trial.perform, trials.values(), mocks, folders))
    return trials


def perform(folder, trial):
    with Mock(**trial.behaviour) as mock:
        trial.perform(mock, folder / "trial")
    return trial
