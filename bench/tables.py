"""The Markdown tables that the benchmarks print."""

import statistics
from collections.abc import Sequence


def print_row(*cells: object) -> None:
    """At once, since the next may take minutes."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*names: str) -> None:
    print_row(*names)
    print("|---" * len(names) + "|")


def summary(values: Sequence[float], unit: str = "") -> str:
    """The median, and the range."""
    digits = 0 if statistics.median(values) >= 100 else 2
    median, least, most = (
        f"{value:.{digits}f}" for value in (statistics.median(values), min(values), max(values))
    )
    return f"{median}{unit} ({least}–{most})"


def ratio_summary(above: Sequence[float], below: Sequence[float]) -> str:
    """The same, of the ratios of pairs of runs."""
    ratios = [a / b for a, b in zip(above, below, strict=True)]
    return f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
