"""JSON and JSON Lines, Annif's among them."""

import json
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any

from msgspec import DecodeError
from msgspec.json import decode

from tftm.errors import UserError
from tftm.io import limits
from tftm.io.table import HEAD_ROWS, Row, Table, peek

type Numbered = tuple[int, dict[str, Any]]


def parse(text: str, name: str, first_line: int = 1) -> Any:
    """JSON as Python writes it: NaN is allowed, and half of an emoji becomes a question mark."""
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


def as_record(value: Any, place: str) -> dict[str, Any]:
    if isinstance(value, str):
        return {"text": value}
    if not isinstance(value, dict):
        raise UserError(f'{place}: expected a JSON object such as {{"text": "..."}}')
    if isinstance(value.get("metadata"), dict):
        value.update({f"metadata.{key}": cell for key, cell in value.pop("metadata").items()})
    return value


def read_records(lines: Iterator[str], name: str) -> tuple[str, Iterator[Numbered]]:
    """The unit that numbers the records, and the records. The content tells which JSON it is."""
    head, lines = peek(lines, HEAD_ROWS)
    filled = [line for line in head if line.strip()]
    if len(filled) > 1:
        first, second = filled[0].strip(), filled[1].strip()
        if first[0] in '{"' and (
            first[0] == second[0] or (first[-1] == "}" and second[0] not in ",}")
        ):
            return "line", _line_records(lines, name)
    return "record", _document_records(lines, name)


def _line_records(lines: Iterable[str], name: str) -> Iterator[Numbered]:
    for number, line in enumerate(lines, 1):
        try:
            record = decode(line)
        except DecodeError, RecursionError:
            if line.isspace():
                continue
            record = parse(line, name, number)
        if type(record) is not dict or "metadata" in record:
            record = as_record(record, f"{name}, line {number}")
        yield number, record


def _document_records(lines: Iterable[str], name: str) -> Iterator[Numbered]:
    parts, size = [], 0
    for line in lines:
        parts.append(line)
        size += len(line)
        if size > limits.JSON_FILE_CHARACTERS:
            raise UserError(
                f"{name} is over the limit of {limits.JSON_FILE_CHARACTERS:,} characters for "
                "one JSON value; save it as JSON Lines"
            )
    values = _unwrap(parse("".join(parts), name))
    parts.clear()
    for number, value in enumerate(values, 1):
        yield number, as_record(value, f"{name}, record {number}")


def _unwrap(value: Any) -> list[Any]:
    """The records of a list, of an object round a list, or of a table as pandas writes it."""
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
    records: Iterator[Numbered],
    enough: Callable[[Iterable[str]], bool],
) -> Table:
    """The columns are the first records' keys; more are read until they are `enough`."""
    head: list[Numbered] = []
    keys: dict[str, Any] = {}
    complete = False
    for numbered in records:
        head.append(numbered)
        if not numbered[1].keys() <= keys.keys():
            keys |= numbered[1]
            complete = enough(keys)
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
