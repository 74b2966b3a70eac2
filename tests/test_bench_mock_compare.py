"""`takt bench compare` on mock servers that are alike, slower, or failing."""

import mock_figures as truth
import numpy as np
import pytest
from mock_figures import check
from mock_runs import Trial, perform_together
from support import takt_json

pytestmark = [pytest.mark.alone, pytest.mark.full_speed]


@pytest.fixture(scope="module")
def trials(tmp_path_factory):
    options = "--streams 2 --rounds 6 --requests 6 --max-tokens 6"
    usual = {"prefill_ms": 50, "step_ms": 20, "scatter": 0.05}
    planned = {
        "usual": Trial(options, usual),
        "twin": Trial(options, usual),
        "slower": Trial(options, usual | {"prefill_ms": 65, "step_ms": 26}),
        "failing": Trial(options, usual | {"faults": [(n, 500) for n in range(0, 36, 3)]}),
        "outage": Trial(options, usual | {"faults": [(n, 503) for n in range(12, 18)]}),
        "frozen": Trial(options, usual | {"stalled_request": 20, "stall_ms": 1200}),
        "crawling": Trial("--streams 2 --duration 1s --max-tokens 6", {"prefill_ms": 1500}),
    }
    return perform_together(tmp_path_factory.mktemp("trials"), planned)


def compare(baseline, candidate, *options, status=0):
    """Each figure's row."""
    databases = ("--baseline-db", baseline.database, "--db", candidate.database)
    report = takt_json("bench", "compare", 1, 1, *databases, *options, status=status)
    assert report["comparison"]["outcome"] == ("fail" if status else "pass")
    return {row["figure"]: row for row in report["comparison"]["rows"]}


def test_a_slower_server_is_a_regression_of_the_right_size(trials):
    before, after = trials["usual"], trials["slower"]
    rows = compare(before, after, status=1)
    true_figures = {
        "ttft.p50": lambda log: np.median(truth.ttfts(log)),
        "token.p50": lambda log: np.median(truth.token_times(log)),
        "throughput.end_to_end": truth.end_to_end,
    }
    for name, figure_of in true_figures.items():
        row = rows[name]
        assert row["finding"] == "regression"
        check("slowdown", row["change"], figure_of(after.log) / figure_of(before.log) - 1)
        assert row["low"] <= row["change"] <= row["high"]


def test_a_twin_is_not_flagged(trials):
    rows = compare(trials["usual"], trials["twin"])
    assert rows["token.p50"]["finding"] == "same"
    assert {row["finding"] for row in rows.values()} <= {"same", "unclear"}


def test_a_faster_server_is_an_improvement(trials):
    assert compare(trials["slower"], trials["usual"])["token.p50"]["finding"] == "improvement"


def test_a_change_below_the_threshold_passes(trials):
    rows = compare(trials["usual"], trials["slower"], "--threshold", "60%")
    assert rows["token.p50"]["finding"] == "same"


def test_new_failures_are_a_regression(trials):
    row = compare(trials["usual"], trials["failing"], status=1)["requests.error_rate"]
    assert row["finding"] == "regression"
    check("exact", row["change"], 1 / 3)


@pytest.mark.parametrize(
    ("name", "figure"),
    [("outage", "requests.error_rate"), ("frozen", "gap.max"), ("crawling", "requests.per_second")],
)
def test_one_bad_spell_is_a_regression(trials, name, figure):
    assert compare(trials["usual"], trials[name], status=1)[figure]["finding"] == "regression"


def test_a_good_percentile_does_not_hide_a_freeze(trials):
    options = ("--db", trials["frozen"].database, "--require", "gap.p50<1s")
    [run] = takt_json("bench", "report", *options)["runs"]
    assert run["verdict"]["outcome"] == "warn"
    assert "gap.max" in run["verdict"]["text"]
