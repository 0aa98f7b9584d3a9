"""Results as Markdown tables, ready for the docs."""

from collections.abc import Iterable, Sequence

import numpy as np


def spread(fractions: Sequence[float] | np.ndarray, sign: str = "") -> str:
    """The mean ± the sample standard deviation, in percent. `sign="+"` suits differences."""
    percent = 100 * np.asarray(fractions)
    deviation = f" ± {percent.std(ddof=1):.1f}" if len(percent) > 1 else ""
    return f"{percent.mean():{sign}.1f}{deviation}"


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Each row appears as soon as it is measured."""
    print(f"\n{title}\n\n| {' | '.join(header)} |\n{'|---' * len(header)}|", flush=True)
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
