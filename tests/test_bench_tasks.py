"""`takt bench --task`, on a real server whose rules make every answer known."""

import json

import pytest
from mock_runs import NO_CONTROLS, Mock, rows_of
from served_tasks import ALARMS, ORDERS, task_options
from serving import Server
from support import refusal, takt, takt_json

# The rules get the first two right, and the default the third. The last has no label.
TABLE = 'text,label\na leak,Leak\n"a ""drip"", 泵",leak\nsmoke,Other\nfire,过热\nleak again,\n'
ANSWERS = [(2, "Leak"), (3, "Leak"), (4, "Other"), (5, "Other"), (6, "Leak")]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    tasks = task_options(tmp_path_factory.mktemp("tasks"), ALARMS, ORDERS)
    with Server(None, *tasks, "--api-key", "secret", key="secret") as running:
        yield running


def command(server, folder, content=TABLE, task="alarms", encoding="utf-8"):
    table = folder / "rows.csv"
    table.write_text(content, encoding=encoding)
    target = ["--url", server.url, "--api-key", "secret", "--task", task]
    return ["bench", *target, "--workload", table, "--db", folder / "runs.db", *NO_CONTROLS]


def answers_in(folder):
    return rows_of(folder / "runs.db", "SELECT line, answer FROM requests ORDER BY line")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_each_row_is_asked_and_scored_by_its_label(server, tmp_path, encoding):
    words = command(server, tmp_path, encoding=encoding)
    [run] = takt_json(*words, "--encoding", encoding.removesuffix("-sig"), "--warm-up", 0)["runs"]
    figures = run["cases"][0]["figures"]
    assert answers_in(tmp_path) == ANSWERS
    assert (figures["requests"]["count"], figures["requests"]["failed"]) == (5, 0)
    assert figures["quality"] == {"count": 4, "score": 0.75}
    assert figures["total"]["p50"] > 0
    assert figures["throughput"] is None
    assert (run["target"]["task"], run["target"]["rungs"]) == ("alarms", "rules")


def test_the_tables_options_hold_and_a_labels_signs_count(server, tmp_path):
    words = command(server, tmp_path, "Leak|a leak\nLeak-|a leak\n")
    columns = ["--no-header", "--delimiter", "|", "--text-column", 2, "--label-column", 1]
    [run] = takt_json(*words, *columns, "--requests", 2)["runs"]
    assert run["cases"][0]["figures"]["quality"] == {"count": 2, "score": 0.5}


def test_a_task_with_a_schema_gives_its_fields(server, tmp_path):
    words = command(server, tmp_path, "text,label\nP-17 hums,Leak\nno pump,Other\n", task="orders")
    [run] = takt_json(*words, "--warm-up", 0, "--requests", 2)["runs"]
    assert not run["cases"][0]["figures"].get("quality")
    [(_, fields), (_, nothing)] = answers_in(tmp_path)
    assert json.loads(fields) == {"pump": 17}
    assert not nothing


def test_a_refused_request_fails_with_the_servers_reason(server, tmp_path):
    words = command(server, tmp_path)
    [run] = takt_json(*words, "--extra", '{"deadline_ms": "soon"}', status=1)["runs"]
    assert run["cases"][0]["figures"]["requests"]["failed"] == 5
    assert "deadline_ms" in json.dumps(run["cases"][0]["errors"])


def test_an_unknown_task_is_refused_with_those_that_there_are(server, tmp_path):
    message = refusal(*command(server, tmp_path, task="alarm"))
    assert "no task named 'alarm'; it lists alarms, orders" in message


def test_another_engine_has_no_tasks(tmp_path):
    with Mock() as mock:
        assert "it lists none" in refusal(*command(mock, tmp_path))
    assert mock.log == []


@pytest.mark.parametrize(
    ("content", "cause"),
    [("text,label\n", "has no texts"), ("text,label\na,b,c\nd,e\n", "rows that cannot be read")],
)
def test_a_table_that_is_not_whole_measures_nothing(server, tmp_path, content, cause):
    assert cause in takt(*command(server, tmp_path, content), status=1).stderr
    assert not (tmp_path / "runs.db").exists()


@pytest.mark.parametrize(
    "more", [["--max-tokens", 4], ["--draft", "off"], ["--cache", "on"], ["--raw"], ["model"]]
)
def test_options_for_a_chat_are_refused(server, tmp_path, more):
    assert "--task" in refusal(*command(server, tmp_path), *more, status=2)


@pytest.mark.parametrize(
    ("words", "missing"),
    [
        (["model.gguf", "--task", "alarms", "--workload", "rows.csv"], "--url"),
        (["--url", "URL", "--task", "alarms"], "--workload"),
        (["model.gguf", "--text-column", "text"], "--task"),
    ],
)
def test_options_that_go_together(server, words, missing):
    words = [server.url if word == "URL" else word for word in words]
    assert missing in refusal("bench", *words, status=2)
