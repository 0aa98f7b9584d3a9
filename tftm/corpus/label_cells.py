"""Labels in a cell: a list, names with a separator between them, or 0/1 marks."""

import ast
import logging
import re
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from typing import Any

from tftm.corpus.labels import URI, spelling_key
from tftm.corpus.table import cell_text, listed
from tftm.errors import UserError

logger = logging.getLogger("tftm")

_MARKS = dict.fromkeys(("1", "true", "yes", "y", "x", "✓", "✔"), True)
_MARKS |= dict.fromkeys(("0", "false", "no", "n", "-"), False)
_SEPARATOR_NAMES = {"space": " ", "tab": "\t", "\\t": "\t", "newline": "\n", "\\n": "\n"}
_SPREADSHEET_ERRORS = ("#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!")
_ITEM = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+"|-?\d++(?:\.\d+)?"""
_WRITTEN_LIST = re.compile(rf"\[\s*+(?:(?:{_ITEM})[,\s]*+)*\]")


def as_mark(cell: Any) -> bool | None:
    text = cell_text(cell).strip().casefold()
    if text in _MARKS:
        return _MARKS[text]
    try:
        return {0.0: False, 1.0: True}.get(float(text.replace(",", ".")))
    except ValueError:
        return None


def are_marks(cells: Iterable[Any]) -> bool:
    """Whether a column is of 0/1 marks. A few slips do not hide it: they are reported later."""
    counts = Counter(text for cell in cells if (text := cell_text(cell).strip()))
    marks = sum(count for text, count in counts.items() if as_mark(text) is not None)
    return marks > 0 and marks >= 0.9 * counts.total()


def freeze(cell: Any) -> Hashable:
    """A cell as a string, or as a tuple of labels if it is a list, so that it can be counted."""
    if isinstance(cell, list):
        return tuple([item if type(item) is str else _item_name(item) for item in cell])
    if isinstance(cell, dict):
        if all(as_mark(mark) is not None for mark in cell.values()):
            return tuple(name for name, mark in cell.items() if as_mark(mark))
        return (_item_name(cell),)
    return cell_text(cell)


def _item_name(item: Any) -> str | None:
    if isinstance(item, dict):
        item = item.get("uri") or item.get("label") or item.get("name") or item
    return None if isinstance(item, list | dict) else cell_text(item)


def _as_list(cell: str) -> Sequence[str] | None:
    """The labels of a cell that needs no separator: a list as Python prints it, or URIs."""
    if _WRITTEN_LIST.fullmatch(cell):
        try:
            items = re.findall(_ITEM, cell)
            return [ast.literal_eval(item) if item[0] in "'\"" else item for item in items]
        except (SyntaxError, ValueError):
            return None
    uris = cell.split()
    if uris and all(
        URI.fullmatch(uri) and not re.search(r"[;,|](<?https?:|$)", uri) for uri in uris
    ):
        return uris
    return None


def _pieces(cell: str, separators: Iterable[str]) -> list[str]:
    pieces = [cell]
    for separator in separators:
        pieces = [part for piece in pieces for part in piece.split(separator)]
    return [piece.strip() for piece in pieces if piece.strip()]


def parse_cell(cell: Any, separators: Sequence[str]) -> list[str] | None:
    """The labels of a frozen cell; None if it is blank. A ValueError says what is wrong."""
    labels = cell
    if isinstance(cell, str):
        # The apostrophe is what keeps "=x" from being a formula in a spreadsheet.
        cell = re.sub(r"^'(?=[=+@-])", "", cell.strip())
        if (labels := _as_list(cell)) is None:
            labels = [] if cell in _SPREADSHEET_ERRORS else _pieces(cell, separators)
            if not labels:
                return None
    if None in labels:
        raise ValueError("labels must be names, not nested lists or objects")
    if len(labels) > 2 and {"0", "1"}.issuperset(labels):
        raise ValueError("a list of 0s and 1s has no label names; give names, or a column for each")
    return [label.strip("<>") if URI.fullmatch(label) else label for label in labels]


def parse_marks(cells: Sequence[Any], names: Sequence[str]) -> list[str] | None:
    """The names of the marked columns; None if all are blank."""
    filled = [(name, cell) for name, cell in zip(names, cells, strict=True) if str(cell).strip()]
    for name, cell in filled:
        if as_mark(cell) is None:
            raise ValueError(f"the column {name!r} holds {listed([str(cell)])}, not 0 or 1")
    return sorted(name for name, cell in filled if as_mark(cell)) if filled else None


def given_separators(option: str) -> list[str]:
    return [] if option.lower() == "none" else [_SEPARATOR_NAMES.get(option.lower(), option)]


def find_separators(counts: Mapping[Any, int], known: Collection[str], name: str) -> list[str]:
    """What separates labels, judged from the count of each frozen cell and from known labels."""
    cells: Counter[str] = Counter()
    for cell, count in counts.items():
        if isinstance(cell, str) and _as_list(cell.strip()) is None:
            cells[cell.strip()] += count
    known_keys = set(map(spelling_key, known))
    unknown = [cell for cell in cells if not known_keys or spelling_key(cell) not in known_keys]
    separators = [mark for mark in ";|\n；" if any(mark in cell for cell in unknown)]

    def ambiguous(example: str, mark: str) -> UserError:
        whole = repr(separators[0]) if separators else "none"
        return UserError(
            f"{name}: {listed([example])} could be one label or several; use "
            f"--label_separator={mark} to split it, or --label_separator={whole} to keep it whole"
        )

    if {";", "|"} <= set(separators):
        raise ambiguous(next(cell for cell in unknown if "|" in cell), "'|'")
    pieces: Counter[str] = Counter()
    for cell, count in cells.items():
        for piece in _pieces(cell, separators):
            pieces[piece] += count
    alone = known_keys.union(map(spelling_key, pieces))

    def parts_at(mark: str) -> dict[str, list[str]]:
        split = {piece: _pieces(spelling_key(piece), mark) for piece in pieces if mark in piece}
        return {
            piece: parts for piece, parts in split.items() if spelling_key(piece) not in known_keys
        }

    lists = parts_at(",")
    if separators:
        for piece, parts in lists.items():
            if len(parts) > 1 and alone.issuperset(parts):
                raise UserError(
                    f"{name}: labels are separated by {separators[0]!r}, but {listed([piece])} "
                    "has a comma; correct it, or keep it whole with "
                    f"--label_separator={separators[0]!r}"
                )
    elif lists:
        doubtful = _doubtful_comma(lists, pieces, alone)
        if doubtful is None:
            return [","]
        if any(alone.intersection(parts) for parts in lists.values()):
            raise ambiguous(doubtful, "','")
        logger.warning("Kept %s as one label; --label_separator=, splits it", listed([doubtful]))
    else:
        phrases = parts_at(" ")
        of_labels = [piece for piece, words in phrases.items() if alone.issuperset(words)]
        if len(of_labels) > max(1, len(pieces) / 4):
            raise ambiguous(of_labels[0], "space")
        # Phrases that hardly ever come twice look more like lists than like names.
        once = [piece for piece in phrases if pieces[piece] == 1]
        if suspects := of_labels or (once if len(once) > max(5, len(pieces) / 2) else []):
            example = listed(suspects[:1])
            logger.warning("Kept %s as one label; --label_separator=space splits it", example)
    return separators


def _doubtful_comma(
    lists: Mapping[str, list[str]], counts: Mapping[str, int], alone: set[str]
) -> str | None:
    """A cell that may be one heading, like "Health, public"; None if commas clearly separate."""
    if not any(re.search(r", |\d,\d{3}\b", cell) for cell in lists):
        return None
    cells_with = Counter(part for parts in set(map(frozenset, lists.values())) for part in parts)
    recurring = alone.union(part for part, count in cells_with.items() if count > 1)
    for cell, parts in lists.items():
        like_heading = cell[0].isupper() and cell.rpartition(",")[2].islower()
        if len(parts) == 2 and recurring.isdisjoint(parts) and (counts[cell] > 2 or like_heading):
            return cell
    # Labels in a list come in any position; the second half of a heading only comes second.
    leading = alone.union(parts[0] for parts in lists.values() if parts)
    clear = {
        cell
        for cell, parts in lists.items()
        if len(parts) > 3
        or (len(parts) == 3 and recurring.intersection(parts[1:]))
        or leading.issuperset(parts)
    }
    return None if 4 * len(clear) >= len(lists) else min(lists.keys() - clear)
