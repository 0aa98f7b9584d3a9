"""Detecting a file's format from its content and its name, and opening it with the right reader."""

import difflib
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from tftm.errors import UserError
from tftm.io import limits
from tftm.io.column_names import ExpectedColumns
from tftm.io.formats import json_records, line_formats, parquet, workbook
from tftm.io.formats.delimited import find_dialect, read_delimited
from tftm.io.formats.folders import folder_records, read_reuters
from tftm.io.formats.header import with_subheaders
from tftm.io.formats.streams import read_lines, read_whole
from tftm.io.options import ReadOptions
from tftm.io.table import HEAD_ROWS, Table, peek

JSON_START = re.compile(r'\s*(\{\s*("|\}|$)|\[\s*(\{|"|\]|$))')
# The first bytes of PDF, PNG, JPEG, SQLite, bzip2, xz and Zstandard files.
NOT_TEXT = re.compile(rb"%PDF-|\x89PNG|\xff\xd8\xff|SQLite format|BZh\d1AY|\xfd7zXZ|\x28\xb5/\xfd")


def locate(data: str) -> str:
    """Return the path that a data argument stands for, or raise an error that suggests a name.

    A file called "sample" goes before the bundled sample.
    """
    if data == "-" or os.path.exists(data):
        return data
    if data == "sample":
        return str(Path(__file__).with_name("sample.csv"))
    if data.startswith("reuters:"):
        return data
    folder, name = os.path.split(data)
    try:
        similar = difflib.get_close_matches(name, os.listdir(folder or "."), n=1, cutoff=0.8)
    except OSError, ValueError:
        similar = []
    hint = f"; did you mean {os.path.join(folder, similar[0])!r}?" if similar else ""
    raise UserError(f"there is no file or folder {data!r}{hint}")


def open_table(
    path: str,
    name: str,
    options: ReadOptions,
    expected: ExpectedColumns,
    need_labels: bool,
    open_blocks: Callable[[], Iterator[bytes]],
) -> Table:
    """Open the data at `path` as a table. `name` is what messages call it.

    `open_blocks` returns the file's bytes from the start. It is called again if a JSON file has to
    be scanned for all its keys.
    """

    def has_needed_keys(keys: Iterable[str]) -> bool:
        return not need_labels or expected.has_labels(keys)

    if path.startswith("reuters:") and not os.path.exists(path):
        return read_reuters(path)
    if path != "-" and os.path.isdir(path):
        return json_records.as_table(
            "folder", "file", folder_records(path, options.encoding), has_needed_keys
        )

    first, blocks = peek(open_blocks(), 1)
    start = b"".join(first)
    if start.startswith(workbook.SIGNATURES):
        content = read_whole(blocks, name)
        return with_subheaders(workbook.read_workbook(content, name, options.sheet, expected))
    if start.startswith(parquet.SIGNATURE) and b"\0" in start:
        return parquet.read_parquet(read_whole(blocks, name), name)
    if NOT_TEXT.match(start):
        raise UserError(
            f"{name} is neither text nor a workbook; save it as CSV, xlsx or JSON Lines"
        )

    suffix = Path(path.lower().removesuffix(".gz")).suffix[1:]
    max_length = limits.JSON_FILE_CHARACTERS if (options.input_format or suffix) == "json" else None
    head, lines = peek(read_lines(blocks, name, options.encoding, max_length), HEAD_ROWS)
    if not any(map(str.strip, head)) and len(head) < HEAD_ROWS:
        if need_labels:
            raise UserError(f"{name} is empty")
        return line_formats.read_line_format(iter([]), name, "lines")

    input_format = options.input_format or _detect_text_format(head, suffix, options, expected)
    if input_format == "xlsx":
        raise UserError(f"{name} is text, not a workbook; leave out --input_format")
    if input_format in ("csv", "tsv"):
        dialect = find_dialect(head, expected, only_tabs=input_format == "tsv")
        return with_subheaders(read_delimited(lines, name, dialect))
    if input_format not in ("json", "jsonl"):
        return line_formats.read_line_format(lines, name, input_format)

    def scan_columns() -> Iterable[str]:
        again = read_lines(open_blocks(), name, options.encoding, max_length)
        return {key: 0 for _, record in json_records.read_records(again, name)[1] for key in record}

    unit, records = json_records.read_records(lines, name)
    table = json_records.as_table(
        "JSON Lines" if unit == "line" else "JSON", unit, records, has_needed_keys
    )
    if path != "-" and os.path.isfile(path):
        table.scan_columns = scan_columns
    return table


def _detect_text_format(
    head: Sequence[str], suffix: str, options: ReadOptions, expected: ExpectedColumns
) -> str:
    """Return the format of a text file, judged from its first lines and its suffix."""
    filled = [line for line in head if line.strip()]
    if suffix in ("json", "jsonl", "ndjson") or (filled and JSON_START.match(filled[0])):
        return "json"
    dialect = find_dialect(head, expected)
    is_table = suffix in ("csv", "tsv", "tab", "xlsx", "xls")
    is_even = dialect.share_fitting > 0.9 and (dialect.has_columns or suffix != "txt")
    at_top = not dialect.header_index
    has_header = (
        (at_top or dialect.share_fitting >= 0.5) if dialect.n_roles > 1 else at_top and is_even
    )
    if dialect.n_roles and (is_table or has_header):
        return "csv"
    if line_format := line_formats.recognise(head):
        return line_format
    has_tabs = 2 * sum("\t" in line.strip() for line in filled) > len(filled)
    return "csv" if is_table or has_tabs or options.text_column or options.label_column else "lines"
