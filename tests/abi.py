"""The binary interface that takt.h declares, as a C compiler lays it out."""

import os
import re

from support import ROOT, run

HEADER = re.sub(r"/\*.*?\*/", "", (ROOT / "include/takt.h").read_text(), flags=re.DOTALL)
COMMITTED = ROOT / "tests/fixtures/abi.txt"


def declared_functions():
    declarations = re.findall(r"^TAKT_API (.*?);", HEADER, re.MULTILINE | re.DOTALL)
    without_names = (re.sub(r"(?<=[ *])\w+(?=[,)])", "", each) for each in declarations)
    return [" ".join(each.split()).replace(" ,", ",").replace(" )", ")") for each in without_names]


def printing_statements():
    for struct, body in re.findall(r"typedef struct (\w+) \{(.*?)\}", HEADER, re.DOTALL):
        for member in re.findall(r"(\w+)(?:\[\w+\])?;", body):
            place = f"offsetof({struct}, {member}), sizeof((({struct} *)0)->{member})"
            yield f'printf("{struct}.{member} at %zu, %zu bytes\\n", {place});'
    for constant in re.findall(r"\b(TAKT_\w+) = ", HEADER):
        yield f'printf("{constant} = %d\\n", {constant});'


def describe(folder):
    """A line for each function, struct member and constant."""
    statements = "\n".join(printing_statements())
    source = folder / "layouts.c"
    source.write_text(f'#include <stdio.h>\n#include "takt.h"\nint main(void) {{\n{statements}\n}}')
    run(os.environ.get("CC", "cc"), "-I", ROOT / "include", source, "-o", folder / "layouts")
    return declared_functions() + run(folder / "layouts").stdout.splitlines()
