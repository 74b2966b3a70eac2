#!/usr/bin/env python3
"""Prints the share of decoding time that `takt serve` spends on masks, for a few schemas."""

import argparse
from pathlib import Path

from programs import TAKT
from servers import Json, Server, running
from tables import print_header, print_row

REPLIES = 5


def record(**properties: Json) -> Json:
    return {"type": "object", "properties": properties, "required": list(properties)}


SCHEMAS = {
    "Any object": {"type": "object"},
    "Strings, an enum and numbers": record(
        machine={"type": "string", "maxLength": 40},
        severity={"enum": ["low", "medium", "high"]},
        line={"type": "integer", "minimum": 1, "maximum": 12},
        hours={"type": "number"},
        note={"type": "string", "maxLength": 200},
    ),
    "Patterns and formats": record(
        tag={"type": "string", "pattern": r"^[A-Z]{2}-\d{3}$"},
        due={"type": "string", "format": "date-time"},
        words={"type": "string", "pattern": r"^\w+( \w+){2,5}$", "maxLength": 60},
        contact={"type": "string", "format": "email", "maxLength": 40},
    ),
}


def measure(server: Server, schema: Json) -> tuple[str, str]:
    before = server.metric("takt_mask_seconds_total")
    shape = {"type": "json_schema", "json_schema": {"name": "record", "schema": schema}}
    body = {"prompt": "As JSON:", "max_tokens": 100, "temperature": 1, "response_format": shape}
    replies = [server.post("/v1/completions", {**body, "seed": seed}) for seed in range(REPLIES)]
    mask_ms = 1e3 * (server.metric("takt_mask_seconds_total") - before)
    decode_ms = sum(reply["takt"]["timings"]["decode_ms"] for reply in replies)
    tokens = sum(reply["usage"]["completion_tokens"] for reply in replies)
    return f"{1e3 * mask_ms / tokens:.0f}", f"{mask_ms / decode_ms:.1%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    with running([TAKT, "serve", parser.parse_args().model, "--context", "256"]) as server:
        print_header("Schema", "Microseconds a token", "Share of decoding")
        for name, schema in SCHEMAS.items():
            print_row(name, *measure(server, schema))


if __name__ == "__main__":
    main()
