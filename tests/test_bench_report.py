"""The forms of a benchmark's report: each agrees with the JSON, and keeps text as text."""

import csv
import json
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

import pytest
from browsers import open_browser
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select
from support import takt, takt_json

pytestmark = pytest.mark.full_speed
QUICK = ("--requests", 4, "--control", "0s", "--loads", 0, "--max-tokens", 8, "--quiet")
LABEL = '=1+1 "</script><img src=x>\x1b[2J\u202e电机'
SHOWN_LABEL = r'=1+1 "</script><img src=x>\x1b[2J\u202e电机'
FILE_NAME = "@<b>电机\x1b[2J.jsonl"
PROMPT = "<!--<script></script><img src=x onerror=alert(1)>"
STATISTICS = ("count", "p50", "p95", "p99", "max", "spread")
THROUGHPUTS = ("window_peak", "end_to_end", "sustained", "single_stream", "aggregate")
# The case of a figure's cell is the heading above its row, or else the row's own.
FIGURE_CELLS = """
    const cells = [];
    for (const table of document.querySelectorAll("#all-figures table")) {
        let heading = null;
        for (const row of table.tBodies[0].rows) {
            if (row.cells.length === 1) heading = row.textContent;
            for (const cell of row.querySelectorAll("[data-figure]")) {
                const star = cell.querySelector(".thin") ? "*" : "";
                const name = heading ?? row.cells[0].textContent;
                cells.push([name, cell.dataset.figure, cell.textContent + star]);
            }
        }
    }
    return cells;
"""


@dataclass
class Forms:
    report: dict
    table: str
    rows: list[dict]
    page: Path

    @property
    def run(self):
        return self.report["runs"][0]


def read_forms(folder, database, *command):
    command = ("bench", *command, "--db", database)
    sheet, page = folder / "report.csv", folder / "report.html"
    table = takt(*command, "--csv", sheet, "--html", page).stdout
    assert sheet.read_bytes().startswith(b"\xef\xbb\xbf")
    with sheet.open(encoding="utf-8-sig", newline="") as lines:
        rows = list(csv.DictReader(lines, strict=True))
    return Forms(takt_json(*command), table, rows, page)


@pytest.fixture(scope="module")
def database(toy_folder, tmp_path_factory):
    """Run 1 has two cases, run 2 has four, and run 3 has awkward text wherever text can be."""
    folder = tmp_path_factory.mktemp("runs")
    workload = folder / FILE_NAME
    item = {"messages": [{"role": "user", "content": PROMPT}], "expected": "<b>no</b>"}
    workload.write_text(json.dumps(item) + "\n")
    bench = ("bench", toy_folder, *QUICK, "--db", folder / "runs.db")
    takt(*bench, "--input-tokens", 16, "--streams", "1,2", "--require", "ttft.p99<100s")
    takt(*bench, "--input-tokens", "16,32", "--streams", "1,2", "--label", "wide")
    takt(*bench, "--workload", workload, "--label", LABEL)
    return folder / "runs.db"


@pytest.fixture
def forms_of(database, tmp_path):
    return lambda *command: read_forms(tmp_path, database, *command)


@pytest.fixture(scope="module")
def browser():
    with open_browser() as browser:
        yield browser


def open_page(browser, forms):
    browser.get(forms.page.as_uri())
    assert browser.get_log("browser") == []
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []


def texts(browser, selector):
    found = browser.find_elements(By.CSS_SELECTOR, selector)
    return [element.get_attribute("textContent") for element in found]


def assert_shows(text, owner, name):
    """`text` is the figure, rounded, with a star if it has too few samples."""
    group_name, member = name.split(".")
    group = owner["figures"].get(group_name) or {}
    value = group.get(member)
    if value is None or value == "failed":
        assert text == (value or "n/a"), name
        return
    assert text.endswith("*") == (member in group.get("too_few", [])), name
    digits = text.rstrip("*%")
    last_place = 10 ** -len(digits.partition(".")[2])
    scale = 100 if "%" in text else 1
    assert float(digits) == pytest.approx(scale * value, abs=0.51 * last_place), name


def cells_after(table, *names):
    """The cells of the row with the last of the names, each found below the one before."""
    rest = table
    for name in names:
        rest = rest[rest.index(name) + len(name) :]
    return rest.splitlines()[0].split()


def display_width(line):
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in line)


def assert_fit_for_a_terminal(text):
    obeyed = {letter for letter in text if unicodedata.category(letter) in ("Cc", "Cf")}
    assert obeyed == {"\n"}


def test_a_short_runs_table_has_every_part_of_each_case(forms_of):
    forms = forms_of("report", 1)
    parts = {"queue": "queue", "prefill": "prefill", "ttft": "(ttft)", "total": "(total)"}
    for case in forms.run["cases"]:
        for group, name in parts.items():
            cells = cells_after(forms.table, "Latency, ms", case["name"], name)
            for cell, member in zip(cells, STATISTICS, strict=True):
                assert_shows(cell, case, f"{group}.{member}")
        cells = cells_after(forms.table, "Throughput", case["name"])
        for cell, member in zip(cells[:5], THROUGHPUTS, strict=True):
            assert_shows(cell, case, f"throughput.{member}")
    assert forms.table.count("* Too few samples") == 1
    assert re.search(r"^Verdict +(PASS|WARN)", forms.table, re.MULTILINE)
    assert re.search(r"^  met +ttft\.p99<100s", forms.table, re.MULTILINE)


def test_a_sweeps_table_has_a_row_for_each_case(forms_of):
    forms = forms_of("report", "wide")
    figures = [f"ttft.{member}" for member in STATISTICS] + ["queue.p50", "prefill.p50"]
    for case in forms.run["cases"]:
        cells = cells_after(forms.table, "First token (ttft), ms", case["name"])
        for cell, name in zip(cells, figures, strict=True):
            assert_shows(cell, case, name)
    assert max(map(display_width, forms.table.splitlines())) <= 100


def test_the_csv_has_every_figure_once(forms_of):
    forms = forms_of("report", 1)
    expected = {}
    for owner in [forms.run, forms.run["warm_up"], *forms.run["cases"]]:
        case = "" if owner is forms.run else owner["name"]
        for group_name, group in owner["figures"].items():
            for member in set(group or {}) - {"too_few"}:
                thin = member in group.get("too_few", [])
                expected[case, f"{group_name}.{member}"] = (group[member], thin)

    assert len(forms.rows) == len(expected)
    for row in forms.rows:
        value, thin = expected.pop((row["case"], row["figure"]))
        assert (float(row["value"]) if row["value"] else None) == pytest.approx(value)
        assert row["too_few"] == str(int(thin))
    last = [row for row in forms.rows if row["figure"] == "ttft.p50"][-1]
    keys = ("run", "streams", "input_tokens", "unit", "samples")
    assert [last[key] for key in keys] == ["1", "2", "16", "ms", "4"]


def test_the_page_shows_the_same_figures(forms_of, browser):
    forms = forms_of("report", "wide")
    open_page(browser, forms)
    cases = {case["name"]: case for case in forms.run["cases"]}
    cells = [cell for cell in browser.execute_script(FIGURE_CELLS) if cell[0] in cases]
    assert {name for name, _, _ in cells} == set(cases)
    for name, figure, text in cells:
        assert_shows(text, cases[name], figure)
    assert forms.run["verdict"]["text"] in texts(browser, ".verdict p")

    # The page has a list of units of its own, which must not fall behind the program's.
    units = {row["figure"]: row["unit"].replace("share", "%") for row in forms.rows}
    assert browser.execute_script("return arguments[0].map(unitOf)", [*units]) == [*units.values()]


def test_the_page_charts_the_chosen_case_and_what_was_swept(forms_of, browser):
    forms = forms_of("report", "1,2")
    open_page(browser, forms)
    assert len(texts(browser, ".verdict")) == 2
    assert "Side by side" in forms.table

    chooser = Select(browser.find_element(By.CSS_SELECTOR, "#latency select"))
    first_chart = "#latency .chart:first-child"
    assert len(texts(browser, f"{first_chart} .line")) == 2
    chooser.select_by_visible_text(forms.report["runs"][1]["cases"][-1]["name"])
    assert len(texts(browser, f"{first_chart} .line")) == 1

    axes = texts(browser, "#under-load svg text")
    assert {"streams", "input tokens"} <= set(axes)
    assert "draft depth" not in axes
    assert not re.search("NaN|undefined|Infinity", texts(browser, "main")[0])
    assert browser.get_log("browser") == []


def test_a_comparison_has_the_same_rows_in_every_form(forms_of, browser):
    forms = forms_of("compare", 1, 1)
    compared = forms.report["comparison"]["rows"]
    assert compared
    for row, expected in zip(forms.rows, compared, strict=True):
        for key in ("case", "figure", "finding"):
            assert row[key] == expected[key]
        for key in ("baseline", "candidate", "change", "low", "high"):
            assert (float(row[key]) if row[key] else None) == pytest.approx(expected[key])

    findings = [row["finding"] for row in compared]
    assert f"{findings.count('same')} of {len(findings)} figures" in forms.table
    open_page(browser, forms)
    assert sorted(texts(browser, "#comparison td:last-child")) == sorted(findings)


def test_a_terminal_is_shown_control_characters(forms_of, database):
    table = forms_of("report", 3).table
    assert_fit_for_a_terminal(table)
    assert r"@<b>电机\x1b[2J" in table
    throughput = table[table.index("Throughput") :].splitlines()
    assert display_width(throughput[0]) == display_width(throughput[1])

    listing = takt("bench", "list", "--db", database).stdout
    assert_fit_for_a_terminal(listing)
    assert sorted(line.split()[0] for line in listing.splitlines()[1:]) == ["1", "2", "3"]


def test_a_spreadsheet_is_given_no_formula(forms_of):
    rows = forms_of("report", 3).rows
    assert {row["label"] for row in rows} == {"'" + SHOWN_LABEL}
    assert rows[-1]["workload"].startswith(r"'@<b>电机\x1b[2J")
    assert rows[-1]["case"].startswith("'@")


def test_markup_stays_text_on_the_page(forms_of, browser):
    forms = forms_of("report", 3)
    open_page(browser, forms)
    assert json.loads(texts(browser, "#report")[0])["runs"][0]["label"] == LABEL
    assert SHOWN_LABEL in texts(browser, ".verdict h3")[0]
    assert {PROMPT, "<b>no</b>"} <= set(texts(browser, ".example dd"))
    assert texts(browser, "img, b, main script") == []
    policy = browser.find_element(By.CSS_SELECTOR, "meta[http-equiv]").get_attribute("content")
    assert policy.startswith("default-src 'none'")
