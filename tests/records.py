"""What the tests of classify, extract and embed share."""

import csv
import io
import json

from support import takt

ALARMS = {
    "version": 1,
    "labels": ["Leak", "Noise", "Other"],
    "default": "Other",
    "rules": [
        {"keywords": ["leak", "泄漏"], "label": "Leak"},
        {"keywords": ["noise"], "label": "Noise"},
    ],
}


def saved(folder, name, content):
    """A file of bytes, of a text, or of anything else as JSON."""
    if not isinstance(content, str | bytes):
        content = json.dumps(content)
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def csv_text(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def csv_rows(text, **dialect):
    return list(csv.reader(io.StringIO(text, newline=""), **dialect))


def objects(text):
    return [json.loads(line) for line in text.split("\n")[:-1]]


def classified(*arguments, **options):
    return objects(takt("classify", *arguments, "--json", **options).stdout)
