"""Each option's help stands apart from its spelling, however long that is."""

import re

from support import takt

OPTION = r"  (-\w, )?--[\w-]+( [A-Z=-]+)?(\n)?  +\S"


def test_an_option_does_not_run_into_its_help():
    text = takt("serve", "--help").stdout
    starts = [line.start() for line in re.finditer(r"^  -", text, re.MULTILINE)]
    assert "--prefix-cache-writes" in text
    assert [text[at : at + 40] for at in starts if not re.match(OPTION, text[at:])] == []
