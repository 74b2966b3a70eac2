"""Reading and writing tables, through takt classify, against Python's csv and json."""

import json
import random
import re
import signal
import subprocess

import pytest
from records import ALARMS, classified, csv_rows, csv_text, objects, saved
from support import TAKT, measure_peak, refusal, shared_file, takt

HEADER = ["id", "text", "label"]
ROWS = [
    ["1", "pump leak", "Leak"],
    ["2", 'fan noise, "loud"; at night', "Noise"],
    ["3", "泵泄漏 café 😀\nsecond line", "Leak"],
    ["4", "no fault", "Noise"],
]
LABELS = ["Leak", "Noise", "Leak", "Other"]
CLEAN = csv_text([HEADER, *ROWS], lineterminator="\n")
SEMICOLONS = csv_text([HEADER, *ROWS], delimiter=";")
TABS = csv_text([HEADER, *ROWS], delimiter="\t")
KIB = 1024


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    return saved(tmp_path_factory.mktemp("tables"), "alarms.json", ALARMS)


def cells_of(answers):
    return [list(answer.values())[:-5] for answer in answers]


def faults_of(done):
    return {int(line): words for line, words in re.findall(r": line (\d+) (.*)", done.stderr)}


# ---- Files as people save them ----

SAVED_FORMS = {
    "clean": (CLEAN, []),
    "byte order mark": ("\ufeff" + CLEAN, []),
    "CRLF": (CLEAN.replace("\n", "\r\n"), []),
    "CR": (CLEAN.replace("\n", "\r"), []),
    "no last ending": (CLEAN[:-1], []),
    "semicolons": (SEMICOLONS, []),
    "tabs": (TABS, []),
    "all quoted": (csv_text([HEADER, *ROWS], quoting=1), []),
    "sep line": ("sep=|\r\n" + csv_text([HEADER, *ROWS], delimiter="|"), []),
    "given delimiter": (csv_text([HEADER, *ROWS], delimiter="|"), ["--delimiter", "|"]),
    "blank rows": (csv_text([[], HEADER, ["", "", ""], *ROWS[:2], [" "], *ROWS[2:], []]), []),
    "title": ("Alarms, week 7;;\r\n;;\r\n" + SEMICOLONS, []),
    "title and numbers": ("Alarms,,\n" + CLEAN, ["--text-column", 2, "--label-column", 3]),
    "header case": (CLEAN.replace("id,text,label", "ID,Text,LABEL"), []),
    "other names": (CLEAN.replace("text", "描述", 1), ["--text-column", "描述"]),
    "padded": (csv_text([[f" {cell}" for cell in row] for row in [HEADER, *ROWS]]), []),
    "trailing delimiters": (csv_text([[*row, ""] for row in [HEADER, *ROWS]]), []),
    "joined files": (csv_text([HEADER, *ROWS[:2]]) + "\ufeff" + csv_text([HEADER, *ROWS[2:]]), []),
    "no header": (csv_text(ROWS), ["--no-header", "--text-column", 2]),
    "gb18030": (CLEAN.encode("gb18030"), ["--encoding", "gb18030"]),
    "utf-16": (TABS.encode("utf-16"), ["--encoding", "UTF-16"]),
    "utf-16, big-endian": (("\ufeff" + TABS).encode("utf-16-be"), ["--encoding", "utf-16"]),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_a_file_as_people_save_it_gives_the_clean_files_result(form, task, tmp_path):
    content, options = SAVED_FORMS[form]
    answers = classified(task, saved(tmp_path, "rows.csv", content), *options)
    assert cells_of(answers) == ROWS
    assert [answer["label"] for answer in answers] == LABELS


@pytest.mark.parametrize(
    ("content", "options", "cells"),
    [
        ('text,n\n6" pipe,1\n', [], ['6" pipe', "1"]),
        ('text,n\n"Leak" was shown,1\n', [], ['"Leak" was shown', "1"]),
        ('text,n\n"Leak" and "drip",1\n', [], ['"Leak" and "drip"', "1"]),
        ("n,text\n1,a,\n", ["--text-column", 2], ["1", "a"]),
        ('n,text\n1, "a, b"\n', [], ["1", "a, b"]),
        ("text\none; column, only\n", [], ["one; column, only"]),
        ('"wrapped\nname",text\n1,a\n', [], ["1", "a"]),
        ("text\nhot, 90 °C\n".encode("cp1252"), ["--encoding", "windows-1252"], ["hot, 90 °C"]),
        ("text\n\u0a0d\u0d0a\n".encode("utf-16"), ["--encoding", "utf-16"], ["\u0a0d\u0d0a"]),
    ],
)
def test_odd_rows(content, options, cells, task, tmp_path):
    assert cells_of(classified(task, saved(tmp_path, "rows.csv", content), *options)) == [cells]


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (CLEAN.encode("utf-16"), [], "give --encoding utf-16"),
        (b"PK\x03\x04\x14\x00\x06\x00", [], "save a workbook as CSV"),
        ("\ufeff" + CLEAN, ["--encoding", "gb18030"], "starts with UTF-8's byte order mark"),
        ("描述\n泵\n".encode("gb18030"), [], "line 1 is not valid utf-8; see --encoding"),
        ("Alarms\nid,note\n1,a\n", [], "no column 'text' among 'id', 'note'; see --text-column"),
        ("id,note\n1,a\n2,text\n3,b\n", [], "no column 'text' among 'id', 'note'"),
        (CLEAN, ["--label-column", "truth"], "no column 'truth'"),
        (CLEAN, ["--no-header", "--text-column", 4], "no column '4' among '1', '2', '3'"),
        ("text,text\na,b\n", [], "columns 1 and 2"),
        ("a,b;c\nd,e;f\n", ["--no-header"], "give --delimiter"),
        ('[\n{"text": "a"}\n]\n', ["--format", "jsonl"], "is one JSON document"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(
    content, options, cause, task, tmp_path
):
    assert cause in refusal("classify", task, saved(tmp_path, "rows.csv", content), *options)


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ("a, b\n\nc\n", ["a, b", "c"]),
        ("n;text\n1;a\n", ["a"]),
        ('\n{"Text": "a"}\n', ["a"]),
        ("a\ntext\nb\n", ["a", "text", "b"]),
        ("", []),
    ],
)
def test_with_no_name_to_go_by_the_form_is_told_by_the_start(content, texts, task, tmp_path):
    from_file = classified(task, saved(tmp_path, "rows.txt", content))
    assert [answer.get("text", answer.get("Text")) for answer in from_file] == texts
    assert classified(task, stdin=content) == from_file


def test_a_plain_line_that_looks_like_a_header_loses_none_above_it(task, tmp_path):
    lines = ["pump leak", "no label, text, or tag", "fan noise"]
    path = saved(tmp_path, "rows.txt", "\n".join(lines))
    assert "line 2" in refusal("classify", task, path)
    assert [answer["text"] for answer in classified(task, path, "--format", "lines")] == lines


def test_a_title_on_a_pipe_needs_the_format(task):
    titled = "Alarms\n" + CLEAN
    assert "give --format csv" in faults_of(takt("classify", task, stdin=titled, status=1))[2]
    assert cells_of(classified(task, "--format", "csv", stdin=titled)) == ROWS


@pytest.mark.parametrize(
    ("name", "delimiter", "column"),
    [("failure-modes/dev.txt", ",", 1), ("csl-zh/dev.tsv", "\t", 2)],
)
def test_public_files_with_no_header(name, delimiter, column, task):
    path = shared_file(name)
    answers = classified(task, path, "--no-header", "--text-column", column)
    assert cells_of(answers) == [line.split(delimiter) for line in path.read_text().splitlines()]


# ---- Bad rows ----

BAD_CSV = {
    b"5,too few": "has 2 cells, and the table has 3 columns",
    b"5,too,many,cells": "has 4 cells",
    b"5,caf\xe9,Leak": "is not valid utf-8",
    b"5,a\0b,Leak": "has a NUL character",
    b'5,"never closed,Leak': "has a quote that is not closed",
    b"5," + b"x" * 256 * KIB + b",Leak": "is longer than 262144 bytes",
    b"," * 2000 + b"x": "has more than 1024 cells",
}
BAD_JSON = {
    b'{"text": "cut': "is not valid JSON",
    b'["text"]': "is not a JSON object",
    b'{"text": "a", "text": "b"}': "duplicate",
    b'{"note": "a"}': "has no member 'text'",
    b'{"text": ["a"]}': "has a 'text' that is not a text",
    b'{"text": "caf\xe9"}': "is not valid utf-8",
    b'{"text": "a", "n": [' + b"{}," * 50_000 + b"{}]}": "too many values",
}


@pytest.mark.parametrize(
    ("name", "head", "good", "bad"),
    [
        ("rows.csv", b"id,text,label", b'1,"a, leak",Leak', BAD_CSV),
        ("rows.jsonl", b"", b'{"text": "a, leak"}', BAD_JSON),
    ],
    ids=["csv", "jsonl"],
)
def test_a_bad_row_is_reported_by_line_and_loses_no_other(name, head, good, bad, task, tmp_path):
    lines = [head, good]
    for line in bad:
        lines += [line, good]
    path, output = saved(tmp_path, name, b"\r\n".join(lines)), tmp_path / "out.jsonl"
    done = takt("classify", task, path, "-o", output, "--quiet", status=1)

    faults = faults_of(done)
    assert list(faults) == list(range(3, len(lines), 2))
    assert all(cause in fault for cause, fault in zip(bad.values(), faults.values(), strict=True))
    assert f"{len(bad)} rows were bad" in done.stderr
    assert [row["text"] for row in objects(output.read_text())] == ["a, leak"] * (len(bad) + 1)


def test_a_stray_quote_swallows_no_row_however_many_follow(task, tmp_path):
    rows = [[str(n), "x" * 2000] for n in range(400)]
    path = saved(tmp_path, "rows.csv", 'n,text\n0,"stray\n' + csv_text(rows))
    done = takt("classify", task, path, "--json", status=1)
    assert list(faults_of(done)) == [2]
    assert cells_of(objects(done.stdout)) == rows


def test_bad_bytes_in_another_encoding_cost_one_row(task, tmp_path):
    path = saved(tmp_path, "rows.txt", "泄漏\n".encode("gb18030") + b"\x81\nnoise\n")
    done = takt("classify", task, path, "--encoding", "gb18030", "--json", status=1)
    assert faults_of(done) == {2: "is not valid gb18030; see --encoding"}
    assert [answer["label"] for answer in objects(done.stdout)] == ["Leak", "Noise"]


def test_a_text_that_is_empty_or_too_long_keeps_its_row(task, tmp_path):
    path = saved(tmp_path, "rows.csv", f"n,text\n1,\n2,leak {'x' * 9000}\n3,leak\n")
    done = takt("classify", task, path, "--json", status=1)
    assert [answer["label"] for answer in objects(done.stdout)] == [None, None, "Leak"]
    assert "see --max-text" in faults_of(done)[3]
    assert "no text in 1 of its 3 rows" in done.stderr
    assert classified(task, path, "--max-text", "16KiB")[1]["label"] == "Leak"


# ---- Any table ----


def random_rows(chance, count):
    pieces = ["a", "泵", "😀", " ", ",", ";", "\t", '"', '""', "\n", "\\", "leak", "\x1b", "'"]
    return [
        [str(n), *("".join(chance.choices(pieces, k=chance.randrange(6))) for _ in range(2))]
        for n in range(count)
    ]


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_any_cells_come_back_as_they_were(delimiter, task, tmp_path):
    rows = random_rows(random.Random(delimiter), 500)
    path = saved(tmp_path, "rows.csv", csv_text([HEADER, *rows], delimiter=delimiter))
    written = csv_rows(takt("classify", task, path).stdout, delimiter=delimiter)
    assert [row[:3] for row in written] == [HEADER, *rows]
    assert cells_of(classified(task, path)) == rows


def test_in_any_bytes_every_line_is_written_or_reported_once(task, tmp_path):
    chance = random.Random(7)
    pieces = [b"a", b",", b'"', b" ", b"\xff", b"\xe6\xb3\xb5", b"\0"]
    lines = [b"%d," % n + b"".join(chance.choices(pieces, k=4)) for n in range(2, 3000)]
    path = saved(tmp_path, "rows.csv", b"\n".join([b"line,text", *lines]))
    done = takt("classify", task, path, "--json", status=1)

    seen = []
    for first, fault in faults_of(done).items():
        ending = re.search(r"a row that ends on line (\d+)", fault)
        seen += range(first, int(ending[1] if ending else first) + 1)
    for answer in objects(done.stdout):
        first = int(answer["line"])
        seen += range(first, first + answer["text"].count("\n") + 1)
    assert sorted(seen) == list(range(2, 3000))


def test_json_values_keep_their_spelling(task, tmp_path):
    members = '"id": 123456789012345678901234567890, "price": 1.10, "tags": {"a}": ["\\",", 2]}'
    path = saved(tmp_path, "rows.jsonl", f'{{{members}, "text": "le\\u0061k"}}')
    output = takt("classify", task, path).stdout
    assert output.startswith("{" + members)
    assert json.loads(output)["label"] == "Leak"


# ---- Writing ----


def test_no_column_is_written_over(task, tmp_path):
    names = ["text", "Label", "takt_label", "why", "input_why", "n", "n"]
    path = saved(tmp_path, "rows.csv", csv_text([names, ["leak", *"abcdef"]]))
    added = ["takt_takt_label", "confidence", "sure", "rung", "takt_why"]
    assert csv_rows(takt("classify", task, path).stdout)[0] == names + added

    (answer,) = classified(task, path)
    kept = ["input_Label", "takt_label", "input_input_why", "input_why", "n", "n (7)"]
    assert [answer[name] for name in kept] == list("abcdef")
    assert answer["label"] == "Leak"


def test_cells_cannot_become_formulas_and_numbers_stay_numbers(tmp_path):
    formulas = [
        "=1+1",
        "+A1",
        "-2+3",
        "@SUM(A1)",
        " =1",
        "\t=1",
        "\n=1",
        "＝1",
        "-1e1+cmd|' /C'!A0",
    ]
    plain = ["-12.5", "-1,5", "+3", "-1e-3", "-5%", "-", "a=b"]
    task = saved(
        tmp_path, "task.json", ALARMS | {"labels": ["Leak", "Noise", "=2"], "default": "=2"}
    )
    path = saved(
        tmp_path,
        "rows.csv",
        csv_text([["text", "=name"]] + [["a", cell] for cell in formulas + plain]),
    )
    header, *rows = csv_rows(takt("classify", task, path).stdout)
    assert header[1] == "'=name"
    assert [row[1] for row in rows] == ["'" + cell for cell in formulas] + plain
    assert {row[2] for row in rows} == {"'=2"}


def test_a_file_for_excel_stays_one(task, tmp_path):
    path = saved(tmp_path, "rows.csv", ("sep=;\r\n" + SEMICOLONS).encode("gb18030"))
    takt("classify", task, path, "--encoding", "gb18030", "-o", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().startswith("\ufeffsep=;\nid;text;label;takt_label;")


def test_no_output_replaces_a_file_in_use(task, tmp_path):
    path = saved(tmp_path, "rows.partial", CLEAN)
    (tmp_path / "link").symlink_to(path)
    both = ["-o", tmp_path / "out", "--summary", f"{tmp_path}/./out"]
    for options in (["-o", path], ["-o", tmp_path / "link"], ["-o", tmp_path / "rows"], both):
        assert "would replace" in refusal("classify", task, path, *options, status=2)
    assert "would replace" in refusal("classify", task, path, "--summary", task, status=2)
    with path.open() as rows:
        done = subprocess.run([TAKT, "classify", task, "-o", path], stdin=rows, capture_output=True)
    assert done.returncode == 2
    assert path.read_text() == CLEAN
    assert sorted(each.name for each in tmp_path.iterdir()) == ["link", "rows.partial"]


def started(*arguments):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen([TAKT, "classify", *arguments], text=True, bufsize=1, **pipes)


def test_an_interrupt_leaves_the_old_output(task, tmp_path):
    output = saved(tmp_path, "out.csv", "old")
    with started(task, "-o", output) as process:
        process.stdin.write("n,text\n1,leak\nragged\n")
        assert "line 3" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert "interrupted" in process.communicate()[1]
    assert output.read_text() == "old"
    assert list(tmp_path.iterdir()) == [output]


def test_on_a_pipe_each_row_is_answered_before_the_next_comes(task):
    with started(task, "--json") as process:
        for text, label in [("leak", "Leak"), ("noise", "Noise")]:
            process.stdin.write(text + "\n")
            assert json.loads(process.stdout.readline())["label"] == label


@pytest.mark.full_speed
@pytest.mark.parametrize(
    ("name", "head", "row"),
    [("rows.csv", "n,text\n", '1,"pump\nleak"\n'), ("rows.jsonl", "", '{"text": "pump leak"}\n')],
    ids=["csv", "jsonl"],
)
def test_memory_does_not_grow_with_the_rows(name, head, row, task, tmp_path):
    def peak(count):
        path = saved(tmp_path, name, head + row * count)
        command = ("classify", task, path, "-o", tmp_path / "out", "--memory", "24MiB")
        done, peak_bytes = measure_peak(TAKT, *command)
        assert re.search(rf"^all +{count} ", done.stderr, re.MULTILINE)
        return peak_bytes

    assert peak(100_000) < min(peak(1000) + 512 * KIB, 24 * KIB * KIB)
