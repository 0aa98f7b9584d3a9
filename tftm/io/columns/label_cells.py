"""Parsing and writing the labels in one cell: a list, or names with a separator between them."""

import ast
import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

from tftm.data.spelling import URI
from tftm.io.columns.marks import as_mark
from tftm.io.table import cell_text, is_missing

# A label cell in a form that can be counted. In a tuple, None stands for a nested list or object.
type LabelCell = str | tuple[str | None, ...]

_ITEM = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+"|-?\d++(?:\.\d+)?"""
_QUOTED_LIST = re.compile(rf"[\[{{(]\s*+(?:(?:{_ITEM})[,\s]*+)*[\]}})]")
_BARE_LIST = re.compile(r"\[[^\[\]]*\]|\{[^{}:]*\}")


def as_label_cell(cell: object) -> LabelCell:
    """Return a cell as a string, or as a tuple of labels if it is a list or an object."""
    if isinstance(cell, dict):
        values = list(cell.values())
        if len(values) == 1 and isinstance(values[0], list):  # Label Studio's {"choices": [...]}.
            return as_label_cell(values[0])
        if all(as_mark(mark) is not None for mark in values):
            return tuple(name for name, mark in cell.items() if as_mark(mark))
        return (_item_name(cell),)
    if isinstance(cell, list):
        return tuple([item if type(item) is str else _item_name(item) for item in cell])
    return cell_text(cell)


def _item_name(item: object) -> str | None:
    if isinstance(item, dict):
        item = item.get("uri") or item.get("label") or item.get("name") or item
    return None if isinstance(item, list | dict) else cell_text(item)


def as_list(cell: LabelCell) -> Sequence[str | None] | None:
    """Return the labels of a cell that needs no separator, or None for any other cell.

    Such a cell is a list as programs print it, like "['food', 'staff']", or a series of URIs.
    """
    if isinstance(cell, tuple):
        return cell
    cell = cell.strip()
    if cell.startswith(("{", "[{", '["')):
        with suppress(ValueError, RecursionError):
            return as_label_cell(json.loads(cell.encode()))
    if _QUOTED_LIST.fullmatch(cell):
        with suppress(SyntaxError, ValueError):
            items = re.findall(_ITEM, cell)
            return [ast.literal_eval(item) if item[0] in "'\"" else item for item in items]
    if _BARE_LIST.fullmatch(cell):
        return [item.strip("'\"‘’“”") for item in split(cell[1:-1], ";" if ";" in cell else ",")]
    uris = cell.split()
    if uris and all(
        URI.fullmatch(uri) and not re.search(r"[;,|](<?https?:|$)", uri) for uri in uris
    ):
        return uris
    return None


def split(cell: str, separators: Iterable[str]) -> list[str]:
    pieces = [cell]
    for separator in separators:
        pieces = [part for piece in pieces for part in piece.split(separator)]
    return [piece.strip() for piece in pieces if piece.strip()]


def parse_cell(cell: LabelCell, separators: Iterable[str]) -> list[str] | None:
    """Return the labels of a cell, or None if it is blank. A ValueError says what is wrong."""
    if isinstance(cell, str):
        # The apostrophe is what keeps "=x" from being a formula in a spreadsheet.
        cell = re.sub(r"^'(?=[=+@-])", "", cell.strip())
        if is_missing(cell):
            return None
    items = as_list(cell)
    if items is None and not (items := split(str(cell), separators)):
        return None
    # An escape in a written list may stand for half of an emoji.
    labels = [label.encode(errors="replace").decode() for label in items if label is not None]
    if len(labels) < len(items):
        raise ValueError("labels must be names, not nested lists or objects")
    if len(labels) > 2 and {"0", "1"}.issuperset(labels):
        raise ValueError("a list of 0s and 1s has no label names; give names, or a column for each")
    return [label.strip("<>") if URI.fullmatch(label) else label for label in labels]


def join_labels(labels: Sequence[str]) -> str:
    """Return a cell that `parse_cell` reads as these labels: with semicolons, or else as JSON."""
    joined = "; ".join(labels)
    if labels and as_list(joined) is None and split(joined, ";|\n") == list(labels):
        return joined
    return joined if labels and as_list(joined) == list(labels) else cell_text(list(labels))
