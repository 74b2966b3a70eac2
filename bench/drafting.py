#!/usr/bin/env python3
"""Sends the same requests to several servers in turn, and prints each one's end-to-end rate.

A rate is all the generated tokens over all the time spent waiting, prompts included. Each server
is fresh, and sees each prompt once. The first server is the one that the others are compared with.
"""

import argparse
import shlex
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from programs import TAKT
from servers import Json, Server, running
from tables import print_header, print_row, summary
from workloads import WORKLOADS, Case, Workload

WARM_UP_CASES = 2


@dataclass
class Contender:
    name: str
    server: Server
    replies: list[Json] = field(default_factory=list)
    batch_seconds: list[float] = field(default_factory=list)
    batch_tokens: list[int] = field(default_factory=list)

    def ask(self, case: Case) -> Json:
        return self.server.post("/v1/chat/completions", {**case.body, "temperature": 0})

    def time_batch(self, cases: list[Case]) -> None:
        start = time.perf_counter()
        with ThreadPoolExecutor(len(cases)) as clients:
            replies = list(clients.map(self.ask, cases))
        self.batch_seconds.append(time.perf_counter() - start)
        self.batch_tokens.append(sum(reply["usage"]["completion_tokens"] for reply in replies))
        self.replies += replies

    def rate(self) -> float:
        return sum(self.batch_tokens) / sum(self.batch_seconds)

    def batch_rates(self) -> list[float]:
        return [a / b for a, b in zip(self.batch_tokens, self.batch_seconds, strict=True)]

    def texts(self) -> list[str]:
        return [reply["choices"][0]["message"]["content"] for reply in self.replies]


def drafted_and_accepted(reply: Json) -> tuple[int, int]:
    if "takt" in reply:
        return reply["takt"]["drafted_tokens"], reply["takt"]["accepted_tokens"]
    timings = reply.get("timings", {})
    return timings.get("draft_n", 0), timings.get("draft_n_accepted", 0)


def row_of(own: Contender, first: Contender, workload: Workload, cases: list[Case]) -> Json:
    drafted, accepted = map(sum, zip(*map(drafted_and_accepted, own.replies), strict=True))
    ratios = [a / b for a, b in zip(own.batch_rates(), first.batch_rates(), strict=True)]
    cut_off = sum(reply["choices"][0]["finish_reason"] == "length" for reply in own.replies)
    same = sum(a == b for a, b in zip(own.texts(), first.texts(), strict=True))
    row = {
        "Server": own.name,
        "Tokens/s": f"{own.rate():.1f}",
        "Ratio": f"{own.rate() / first.rate():.2f}",
        "By batch": summary(ratios),
        "Replies/s": f"{len(cases) / sum(own.batch_seconds):.2f}",
        "Accepted": f"{accepted} of {drafted}",
        "Cut off": f"{cut_off} of {len(cases)}",
        "Same text": f"{same}",
    }
    quality = workload.quality(cases, own.texts())
    return row if quality is None else {**row, workload.quality_name: f"{quality:.3f}"}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=WORKLOADS)
    parser.add_argument("model", type=Path)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public data")
    parser.add_argument("--requests", type=int, default=40)
    parser.add_argument("--streams", type=int, default=1, help="requests sent at once")
    parser.add_argument("--takt", action="append", metavar="OPTIONS", help="may be repeated")
    parser.add_argument("--peer", action="append", default=[], metavar="COMMAND")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    workload = WORKLOADS[arguments.workload](arguments.data)
    cases = workload.cases[WARM_UP_CASES:][: arguments.requests]
    sizes = ["--context", "1024", "--kv-tokens", "4096"]
    commands: dict[str, list[str | Path]] = {
        f"takt {options}": [TAKT, "serve", arguments.model, *sizes, *shlex.split(options)]
        for options in arguments.takt or ["--draft off", "--draft auto"]
    }
    for command in arguments.peer:
        program, *options = shlex.split(command)
        name = shlex.join([Path(program).name, *options])
        commands[name] = [program, *options, "-m", arguments.model]

    with ExitStack() as servers:
        contenders = [
            Contender(name, servers.enter_context(running(command)))
            for name, command in commands.items()
        ]
        for contender in contenders:
            for case in workload.cases[:WARM_UP_CASES]:
                contender.ask(case)
        for turn, start in enumerate(range(0, len(cases), arguments.streams)):
            for contender in contenders if turn % 2 else reversed(contenders):
                contender.time_batch(cases[start : start + arguments.streams])

    rows = [row_of(contender, contenders[0], workload, cases) for contender in contenders]
    print_header(*rows[0])
    for row in rows:
        print_row(*row.values())


if __name__ == "__main__":
    main()
