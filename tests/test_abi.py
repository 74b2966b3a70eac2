"""A program built against a release keeps working: lines are only ever added to the list."""

import abi


def test_the_interface_is_the_committed_one(tmp_path):
    assert abi.describe(tmp_path) == abi.COMMITTED.read_text().splitlines()
