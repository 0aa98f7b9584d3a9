"""Reading labels that have a column each, as in a binary indicator matrix.

A mark is a cell that says whether its column's label applies to the row: 1 or 0, "x", "yes" or
"no", or any other pair of words.
"""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from tftm.io.table import cell_text, is_missing, quote_names

_STANDARD_MARKS = dict.fromkeys(("1", "true", "yes", "y", "x", "✓", "✔"), True)
_STANDARD_MARKS |= dict.fromkeys(("0", "false", "no", "n", "-"), False)
# Of two words, it is enough to know which means no. If neither matches, the user is asked.
_WORD_FOR_NO = re.compile(r"n(o|on|ein?|ee|ej|ie|ão)|ei|нет|fa(lse|lsch|lso|ux)")


def mark_key(cell: object) -> str:
    """Return one form for 1, 1.00 and 1e0. A missing value, R's NA among them, gives ""."""
    text = cell_text(cell).strip()
    if text.upper() in ("NA", "N/A") or is_missing(text):
        return ""
    try:
        return cell_text(float(text.replace(",", ".")))
    except ValueError:
        return text.casefold()


def as_mark(cell: object) -> bool | None:
    """Return whether a standard mark means yes, or None if the cell is no such mark."""
    return _STANDARD_MARKS.get(mark_key(cell))


def _count_marks(cells: Mapping[str, int]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for cell, count in cells.items():
        counts[mark_key(cell)] += count
    del counts[""]
    return counts


def _are_mostly_marks(counts: Counter[str], is_mark: Callable[[str], bool]) -> bool:
    """Return whether enough of a column's cells are marks.

    Typos such as "x?" count as marks, as they are reported later. A column with other numbers may
    hold counts, so it needs a larger share of marks.
    """
    marks = sum(n for key, n in counts.items() if is_mark(key) or is_mark(key.strip("?!.*() ")))
    has_numbers = any(key[0].isdigit() and not is_mark(key.rstrip("?!.*")) for key in counts)
    return marks > 0 and marks >= (0.9 if has_numbers else 0.5) * counts.total()


def are_standard_marks(cells: Mapping[str, int]) -> bool:
    """Return whether the counted cells are mostly marks such as 0 and 1, x, or yes and no."""
    return _are_mostly_marks(_count_marks(cells), _STANDARD_MARKS.__contains__)


def find_marked(columns: Mapping[int, Counter[str]]) -> list[int]:
    """Return the largest set of columns that hold standard marks, or the same one or two words."""
    filled = {index: _count_marks(cells) for index, cells in columns.items()}
    pairs = {
        tuple(sorted(counts))
        for index, counts in filled.items()
        if len(counts) <= 2 <= len(columns[index]) and not any(key[0].isdigit() for key in counts)
    }
    groups = (
        [index for index, counts in filled.items() if _are_mostly_marks(counts, marks.__contains__)]
        for marks in [tuple(_STANDARD_MARKS), *sorted(pairs)]
    )
    return max(groups, key=len)


def two_values(cells: Mapping[str, int]) -> list[str]:
    """Return the one or two values that nearly all cells hold, or [] if they hold more."""
    counts = _count_marks(cells)
    commonest = dict(counts.most_common(2))
    return list(commonest) if sum(commonest.values()) >= 0.9 * counts.total() else []


def find_meanings(cells: Mapping[str, int], none_label: str | None) -> dict[str, bool] | None:
    """Map each mark to whether it means that a label applies, or return None if that is unclear."""
    values = two_values(cells)
    has_standard_yes = any(map(as_mark, cells))
    for no, yes in zip(values, reversed(values), strict=True):
        negates = no != yes and no.endswith(yes)  # As "unchecked" does.
        in_words = yes[0].isalpha() and not has_standard_yes
        if no == mark_key(none_label) or (in_words and (negates or _WORD_FOR_NO.fullmatch(no))):
            return _STANDARD_MARKS | {yes: True, no: False}
        if _WORD_FOR_NO.fullmatch(no):
            return _STANDARD_MARKS | {no: False}
    if are_standard_marks(cells):
        return _STANDARD_MARKS
    return {values[0]: True} if len(values) == 1 and "" in cells else None


def parse_marks(
    cells: Sequence[object], names: Sequence[str], meanings: Mapping[str, bool]
) -> list[str] | None:
    """Return the names of the columns that are marked yes, or None if all cells are blank."""
    filled = [(name, cell) for name, cell in zip(names, cells, strict=True) if mark_key(cell)]
    for name, cell in filled:
        if mark_key(cell) not in meanings:
            raise ValueError(
                f"the column {name!r} holds {quote_names([cell_text(cell)])}, which is neither "
                "yes nor no; correct it, or name the columns of labels with --label_column"
            )
    return sorted(name for name, cell in filled if meanings[mark_key(cell)]) if filled else None
