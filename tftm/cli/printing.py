"""Results as aligned text, CSV or JSON, in which users' text stays text."""

import json
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import wcwidth

from tftm.io.writers.safe_text import terminal_safe
from tftm.io.writers.sheets import printed_rows

_WIDEST_COLUMN = 60  # a longer cell pushes its own line along, and no other


def table_lines(rows: Sequence[Sequence[Any]]) -> list[str]:
    """Columns that hold numbers go to the right. Floats get three decimals."""
    columns = []
    for cells in zip(*rows, strict=True):
        texts = list(map(_cell, cells))
        widths = list(map(wcwidth.width, texts))
        widest = min(max(widths), _WIDEST_COLUMN)
        numeric = any(type(cell) in (int, float) for cell in cells)
        gaps = (" " * (widest - width) for width in widths)
        pairs = zip(texts, gaps, strict=True)
        columns.append([gap + text if numeric else text + gap for text, gap in pairs])
    return ["  ".join(line).rstrip() for line in zip(*columns, strict=True)]


def print_table(rows: Sequence[Sequence[Any]]) -> None:
    print(*table_lines(rows), sep="\n")


def json_text(value: Any, indent: int | None = None) -> str:
    """Readable in any script, but all escaped if it holds what a terminal might act on."""
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    encoding = (sys.stdout.encoding or "").lower()
    readable = encoding == "utf-8" and text.replace("\n", "").isprintable()
    return text if readable else json.dumps(value, indent=indent)


def print_rows(rows: Sequence[Mapping[str, Any]], output_format: str) -> None:
    """Rows with the same keys, as a "table", "csv" or "json"."""
    if output_format == "json":
        print("[", ",\n".join(map(json_text, rows)), "]", sep="\n")
        return
    lines = [list(rows[0]), *(list(row.values()) for row in rows)]
    if output_format == "table":
        print_table(lines)
        return
    write = printed_rows(sys.stdout)
    for line in lines:
        write(line)


def _cell(cell: Any) -> str:
    if isinstance(cell, bool):
        return "yes" if cell else ""
    if isinstance(cell, int | float):
        return f"{cell:,}" if isinstance(cell, int) else f"{cell:,.3f}"
    return "" if cell is None else terminal_safe(cell)
