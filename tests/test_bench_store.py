"""The benchmark database. The fixture is what 0.1.0 wrote: a sweep and a soak of the mock server,
and a consistency run of the toy model."""

import shlex
import shutil
import sqlite3
import subprocess
from contextlib import closing

import numpy as np
import pytest
from mock_runs import Mock, rows_of
from serving import wait_until
from support import ROOT, TAKT, refusal, takt, takt_json


@pytest.fixture
def database(tmp_path):
    return shutil.copy(ROOT / "tests/fixtures/bench-0.1.0.db", tmp_path / "runs.db")


def change(database, statement):
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript(statement)


def test_the_database_of_0_1_0_opens_whole(database):
    runs = takt_json("bench", "report", "1,2,3", "--db", database)["runs"]
    headings = [(run["label"], run["kind"], run["verdict"]["outcome"]) for run in runs]
    assert headings == [
        ("电机", "sweep", "warn"),
        ("", "soak", "warn"),
        ("", "consistency", "pass"),
    ]
    assert runs[0]["verdict"]["checks"][0]["limit"] == "ttft.p50<1s"
    assert runs[0]["figures"]["control"]["count"] > 0
    assert runs[1]["cases"][0]["figures"]["drift"]["slope"] == pytest.approx(7200, rel=0.1)

    for case in (case for run in runs for case in run["cases"]):
        stored = f"""SELECT iif(outcome = 'failed', 1e999, requests.end_ms - intended_ms)
            FROM requests JOIN spans ON spans.id = span WHERE case_id = {case["id"]}"""
        totals = [total for (total,) in rows_of(database, stored)]
        assert case["figures"]["total"]["count"] == len(totals)
        median = np.percentile(totals, 50, method="inverted_cdf")
        assert case["figures"]["total"]["p50"] == pytest.approx(median)


def test_a_new_run_joins_the_old_ones(database, toy_folder):
    before = takt_json("bench", "report", "电机", "--db", database)
    takt("bench", toy_folder, "--requests", 1, "--control", 0, "--loads", 0, "--db", database)
    listed = takt_json("bench", "list", "--db", database)["runs"]
    assert [run["id"] for run in listed] == [1, 2, 3, 4]
    assert takt_json("bench", "report", "电机", "--db", database) == before


def test_stored_runs_can_be_held_to_other_limits(database):
    takt("bench", "report", 1, "--db", database, "--require", "total.p50<1h")
    done = takt("bench", "report", 1, "--db", database, "--require", "total.p50<1us", status=1)
    assert "against total.p50<1us" in done.stderr


def test_runs_that_are_not_there_or_not_alike(database, tmp_path):
    assert "no run '9'" in refusal("bench", "report", 9, "--db", database)
    assert "no case in common" in refusal("bench", "compare", 1, 3, "--db", database)
    assert "no benchmark database" in refusal("bench", "list", "--db", tmp_path / "none.db")
    assert not (tmp_path / "none.db").exists()


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("PRAGMA user_version = 2", "format 2"),
        ("PRAGMA application_id = 0", "not a database of takt's"),
        (None, "not a database"),
    ],
)
def test_another_file_is_refused_and_left_alone(database, toy_folder, statement, cause):
    if statement:
        change(database, statement)
    else:
        database.write_text("pump,state\n7,leaking\n" * 100)
    before = database.read_bytes()
    assert cause in refusal("bench", toy_folder, "--db", database)
    assert cause in refusal("bench", "report", "--db", database)
    assert database.read_bytes() == before


def test_a_database_that_fails_midway_stops_the_run(database, toy_folder):
    refuse = "CREATE TRIGGER full AFTER INSERT ON readings BEGIN SELECT raise(FAIL, 'no room'); END"
    change(database, refuse)
    options = ("--duration", "1h", "--control", 0, "--loads", 0, "--quiet", "--db", database)
    assert "no room" in takt("bench", toy_folder, *options, status=1).stderr


def test_a_reader_does_not_hold_up_a_run(database, toy_folder):
    options = ("--duration", "2s", "--control", 0, "--loads", 0, "--threads", 1, "--db", database)
    with subprocess.Popen([TAKT, "bench", toy_folder, *map(str, options)]) as child:
        wait_until(lambda: rows_of(database, "SELECT id FROM runs WHERE id = 4"))
        with closing(sqlite3.connect(database)) as reader:
            reader.execute("BEGIN")
            reader.execute("SELECT count(*) FROM requests").fetchall()
            assert child.wait(20) == 0


@pytest.mark.parametrize("label", ["Ann's `run` (2)", "it's", ""])
def test_a_stored_command_reads_back_in_a_shell(tmp_path, label):
    with Mock() as mock:
        command = mock.command(tmp_path / "bench.db", "--requests", 1, "--label", label)
        [run] = takt_json(*command)["runs"]
    words = shlex.split(run["command"])
    assert words[words.index("--label") + 1] == label
