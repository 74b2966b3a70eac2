"""Regression tests that belong in test_tasks.py."""

import pytest

pytestmark = pytest.mark.full_speed


@pytest.fixture(scope="module")
def runtime(takt):
    return takt.Runtime(threads=1)


def test_a_schema_keeps_a_number_that_is_longer_when_rounded(runtime):
    # With 15 digits it is 9.00719925474099e15, a byte more than with all of them.
    schema = {
        "type": "object",
        "properties": {"size": {"type": "number", "default": 9007199254740991.0}},
    }
    assert runtime.load_task({"version": 1, "schema": schema}).info.schema == schema


def test_a_rules_fields_must_be_an_object(takt, runtime):
    schema = {"type": "object", "properties": {"tag": {"type": "string"}}}
    rule = {"pattern": "(?<tag>a)", "fields": [{"tag": "b"}]}
    with pytest.raises(takt.Error, match='rule 1: "fields" must be an object'):
        runtime.load_task({"version": 1, "schema": schema, "rules": [rule]})
