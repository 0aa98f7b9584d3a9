"""Reading JSON and JSON Lines, including Annif's."""

import json
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

from msgspec import DecodeError
from msgspec.json import decode

from tftm.errors import UserError
from tftm.io import limits
from tftm.io.table import HEAD_ROWS, Row, Table, peek

type NumberedRecord = tuple[
    int, dict[str, object]
]  # A record's number in the file, and its fields.


def parse_json(text: str, name: str, first_line: int = 1) -> object:
    """Parse JSON as Python writes it: NaN is allowed, and half of an emoji becomes "?"."""
    try:
        try:
            return decode(text)
        except DecodeError:
            value = json.loads(text.rstrip(), strict=False)
            return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    except json.JSONDecodeError as error:
        near = error.doc[max(error.pos - 10, 0) : error.pos + 10]
        line = first_line + error.lineno - 1
        problem = f"{error.msg.removesuffix(' at')} at column {error.colno}, near {near!r}"
    except RecursionError, ValueError:
        line, problem = first_line, "nested too deeply, or a number is too long"
    raise UserError(f"{name}, line {line}: not valid JSON ({problem})")


def as_record(value: object, place: str) -> dict[str, object]:
    """Return a JSON value as a record. A string is its text, and "metadata" is flattened."""
    if isinstance(value, str):
        return {"text": value}
    if not isinstance(value, dict):
        raise UserError(f'{place}: expected a JSON object such as {{"text": "..."}}')
    if isinstance(value.get("metadata"), dict):
        value.update({f"metadata.{key}": cell for key, cell in value.pop("metadata").items()})
    return value


def read_records(lines: Iterator[str], name: str) -> tuple[str, Iterator[NumberedRecord]]:
    """Return what numbers the records ("line" or "record"), and the records themselves.

    The content tells whether the file is JSON Lines or one JSON value.
    """
    head, lines = peek(lines, HEAD_ROWS)
    filled = [line for line in head if line.strip()]
    if len(filled) > 1:
        first, second = filled[0].strip(), filled[1].strip()
        if first[0] in '{"' and (
            first[0] == second[0] or (first[-1] == "}" and second[0] not in ",}")
        ):
            return "line", _line_records(lines, name)
    return "record", _document_records(lines, name)


def _line_records(lines: Iterable[str], name: str) -> Iterator[NumberedRecord]:
    for number, line in enumerate(lines, 1):
        try:
            record = decode(line)
        except DecodeError, RecursionError:
            if line.isspace():
                continue
            record = parse_json(line, name, number)
        if type(record) is not dict or "metadata" in record:
            record = as_record(record, f"{name}, line {number}")
        yield number, record


def _document_records(lines: Iterable[str], name: str) -> Iterator[NumberedRecord]:
    parts, size = [], 0
    for line in lines:
        parts.append(line)
        size += len(line)
        if size > limits.JSON_FILE_CHARACTERS:
            raise UserError(
                f"{name} is over the limit of {limits.JSON_FILE_CHARACTERS:,} characters for "
                "one JSON value; save it as JSON Lines"
            )
    values = _unwrap(parse_json("".join(parts), name))
    parts.clear()
    for number, value in enumerate(values, 1):
        yield number, as_record(value, f"{name}, record {number}")


def _unwrap(value: object) -> list[object]:
    """Return the records of a list, of an object round a list, or of a pandas table."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    cells = list(value.values())
    if isinstance(value.get("text"), str):
        return [value]
    if cells and all(isinstance(cell, dict) and all(map(str.isdigit, cell)) for cell in cells):
        return [{key: column.get(row) for key, column in value.items()} for row in cells[0]]
    if cells and all(isinstance(cell, dict) and "text" in cell for cell in cells):
        return [{"id": key} | record for key, record in value.items()]
    lists = [cell for cell in cells if isinstance(cell, list)]
    tables = [cell for cell in lists if cell and isinstance(cell[0], dict)]
    if len(tables) == 1 and "subjects" not in value:
        return tables[0]
    if len(lists) == len(cells) and len(set(map(len, lists))) == 1:
        return [dict(zip(value, row, strict=True)) for row in zip(*lists, strict=True)]
    return [value]


def as_table(
    description: str,
    unit: str,
    records: Iterator[NumberedRecord],
    has_needed_keys: Callable[[Iterable[str]], bool],
) -> Table:
    """Make a table whose columns are the keys of the first records.

    Records are read ahead until their keys satisfy `has_needed_keys`. Keys that first occur later
    are added to the columns as the rows are read.
    """
    head: list[NumberedRecord] = []
    keys: dict[str, object] = {}
    complete = False
    for numbered in records:
        head.append(numbered)
        if not numbered[1].keys() <= keys.keys():
            keys |= numbered[1]
            complete = has_needed_keys(keys)
        if complete and len(head) >= HEAD_ROWS:
            break
    columns = list(keys) or ["text"]

    def rows() -> Iterator[Row]:
        known = set(columns)
        for number, record in chain(head, records):
            if not known.issuperset(record):
                known.update(record)
                columns.extend([key for key in record if key not in columns])
            yield number, [*map(record.get, columns)]

    return Table(description, columns, rows(), unit)
