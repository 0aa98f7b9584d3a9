"""Prints results as aligned text, CSV or JSON, with control characters and formulas escaped."""

import json
import sys
from collections.abc import Mapping, Sequence

import wcwidth

from tftm.io.writers.safe_text import terminal_safe
from tftm.io.writers.sheets import printed_rows

_MAX_COLUMN_WIDTH = 60  # A longer cell shifts the rest of its own line, and no other.


def table_lines(rows: Sequence[Sequence[object]]) -> list[str]:
    """Return the rows as aligned lines. Numbers go to the right, and floats get 3 decimals."""
    columns = []
    for cells in zip(*rows, strict=True):
        texts = list(map(_format_cell, cells))
        widths = list(map(wcwidth.width, texts))
        widest = min(max(widths), _MAX_COLUMN_WIDTH)
        numeric = any(type(cell) in (int, float) for cell in cells)
        gaps = (" " * (widest - width) for width in widths)
        pairs = zip(texts, gaps, strict=True)
        columns.append([gap + text if numeric else text + gap for text, gap in pairs])
    return ["  ".join(line).rstrip() for line in zip(*columns, strict=True)]


def print_table(rows: Sequence[Sequence[object]]) -> None:
    print(*table_lines(rows), sep="\n")


def json_text(value: object, indent: int | None = None) -> str:
    """Return JSON that is readable in any script, or all ASCII if a terminal might act on it."""
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    encoding = (sys.stdout.encoding or "").lower()
    readable = encoding == "utf-8" and text.replace("\n", "").isprintable()
    return text if readable else json.dumps(value, indent=indent)


def print_rows(rows: Sequence[Mapping[str, object]], output_format: str) -> None:
    """Print rows that have the same keys, in the format "table", "csv" or "json"."""
    if output_format == "json":
        print("[", ",\n".join(map(json_text, rows)), "]", sep="\n")
        return
    lines: list[Sequence[object]] = [list(rows[0])]
    lines += [list(row.values()) for row in rows]
    if output_format == "table":
        print_table(lines)
        return
    write = printed_rows(sys.stdout)
    for line in lines:
        write(line)


def shortened(text: str, max_characters: int) -> str:
    return text if len(text) <= max_characters else f"{text[:max_characters]}..."


def _format_cell(cell: object) -> str:
    if isinstance(cell, bool):
        return "yes" if cell else ""
    if isinstance(cell, int | float):
        return f"{cell:,}" if isinstance(cell, int) else f"{cell:,.3f}"
    return "" if cell is None else terminal_safe(cell)
