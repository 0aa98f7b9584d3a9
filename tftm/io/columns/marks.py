"""Labels as a column each, with a mark in the rows to which the label applies."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from tftm.io.table import cell_text, is_missing, listed

_MARKS = dict.fromkeys(("1", "true", "yes", "y", "x", "✓", "✔"), True)
_MARKS |= dict.fromkeys(("0", "false", "no", "n", "-"), False)
# Of any two words, it is enough to know which denies. Where this cannot tell, the user is asked.
_DENIAL = re.compile(r"n(o|on|ein?|ee|ej|ie|ão)|ei|нет|fa(lse|lsch|lso|ux)")


def mark_key(cell: object) -> str:
    """One form for 1, 1.00 and 1e0. A missing value, R's NA among them, is blank."""
    text = cell_text(cell).strip()
    if text.upper() in ("NA", "N/A") or is_missing(text):
        return ""
    try:
        return cell_text(float(text.replace(",", ".")))
    except ValueError:
        return text.casefold()


def as_mark(cell: object) -> bool | None:
    return _MARKS.get(mark_key(cell))


def _filled(cells: Mapping[str, int]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for cell, count in cells.items():
        counts[mark_key(cell)] += count
    del counts[""]
    return counts


def _mostly(counts: Counter[str], is_mark: Callable[[str], bool]) -> bool:
    """Slips such as "x?" do not hide a column, as they are reported later. Other numbers do."""
    marks = sum(n for key, n in counts.items() if is_mark(key) or is_mark(key.strip("?!.*() ")))
    has_numbers = any(key[0].isdigit() and not is_mark(key.rstrip("?!.*")) for key in counts)
    return marks > 0 and marks >= (0.9 if has_numbers else 0.5) * counts.total()


def are_usual_marks(cells: Mapping[str, int]) -> bool:
    """Whether cells, given with their counts, are such as 0 and 1, x, or yes and no."""
    return _mostly(_filled(cells), _MARKS.__contains__)


def find_marked(columns: Mapping[int, Counter[str]]) -> list[int]:
    """The most columns that hold the usual marks, or else share the same one or two words."""
    filled = {at: _filled(cells) for at, cells in columns.items()}
    pairs = {
        tuple(sorted(counts))
        for at, counts in filled.items()
        if len(counts) <= 2 <= len(columns[at]) and not any(key[0].isdigit() for key in counts)
    }
    groups = (
        [at for at, counts in filled.items() if _mostly(counts, marks.__contains__)]
        for marks in [tuple(_MARKS), *sorted(pairs)]
    )
    return max(groups, key=len)


def two_values(cells: Mapping[str, int]) -> list[str]:
    """The one or two values that nearly all cells hold; none if they hold more."""
    counts = _filled(cells)
    commonest = dict(counts.most_common(2))
    return list(commonest) if sum(commonest.values()) >= 0.9 * counts.total() else []


def find_meanings(cells: Mapping[str, int], none_label: str | None) -> dict[str, bool] | None:
    """Whether each mark means that a label applies; None if that cannot be told."""
    values = two_values(cells)
    has_usual_yes = any(map(as_mark, cells))
    for no, yes in zip(values, reversed(values), strict=True):
        negates = no != yes and no.endswith(yes)  # As "unchecked" does.
        in_words = yes[0].isalpha() and not has_usual_yes
        if no == mark_key(none_label) or (in_words and (negates or _DENIAL.fullmatch(no))):
            return _MARKS | {yes: True, no: False}
        if _DENIAL.fullmatch(no):
            return _MARKS | {no: False}
    if are_usual_marks(cells):
        return _MARKS
    return {values[0]: True} if len(values) == 1 and "" in cells else None


def parse_marks(
    cells: Sequence[object], names: Sequence[str], meanings: Mapping[str, bool]
) -> list[str] | None:
    """The names of the marked columns; None if all are blank."""
    filled = [(name, cell) for name, cell in zip(names, cells, strict=True) if mark_key(cell)]
    for name, cell in filled:
        if mark_key(cell) not in meanings:
            raise ValueError(
                f"the column {name!r} holds {listed([cell_text(cell)])}, which is neither yes nor "
                "no; correct it, or name the columns of labels with --label_column"
            )
    return sorted(name for name, cell in filled if meanings[mark_key(cell)]) if filled else None
