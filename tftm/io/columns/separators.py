"""Working out what separates the labels in a column's cells."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from tftm.data.spelling import spelling_key
from tftm.errors import UserError, logger
from tftm.io.columns.label_cells import LabelCell, as_list, split
from tftm.io.table import quote_names

DEFAULT_SEPARATORS = (";", "|", "\n", "；")
_SEPARATOR_NAMES = {"space": " ", "tab": "\t", "\\t": "\t", "newline": "\n", "\\n": "\n"}


def given_separators(option: str) -> list[str]:
    """Return the separators that --label_separator stands for."""
    return [] if option.lower() == "none" else [_SEPARATOR_NAMES.get(option.lower(), option)]


def find_separators(
    counts: Mapping[LabelCell, int], known: Collection[str], remembered: Sequence[str], name: str
) -> list[str]:
    """Infer what separates the labels in a column, or raise a UserError if that is ambiguous.

    `counts` gives how often each cell occurs, `known` are labels that are sure to exist,
    `remembered` are the training file's separators, and `name` is the file's, for messages.

    A default separator is taken wherever it occurs. "#" and commas also occur inside labels, so
    they are taken only if the parts look like labels. A space is never taken, only suggested.
    """
    cells: Counter[str] = Counter()
    known_keys = set(map(spelling_key, known))
    for cell, count in counts.items():
        if (labels := as_list(cell)) is not None:
            known_keys.update(spelling_key(label) for label in labels if label)
        else:
            cells[str(cell).strip()] += count
    if set(counts) == {""}:  # A stream's first rows may all be blank.
        return list(remembered) or [";"]
    unknown = [cell for cell in cells if not known_keys or spelling_key(cell) not in known_keys]
    separators = [
        separator for separator in DEFAULT_SEPARATORS if any(separator in cell for cell in unknown)
    ]
    if not separators and any(separator in cell for separator in remembered for cell in unknown):
        return list(remembered)

    def ambiguous(example: str, separator: str) -> UserError:
        whole = repr(separators[0]) if separators else "none"
        return UserError(
            f"{name}: {quote_names([example])} could be one label or several; use "
            f"--label_separator={separator} to split it, or "
            f"--label_separator={whole} to keep it whole"
        )

    if {";", "|"} <= set(separators):
        raise ambiguous(next(cell for cell in unknown if "|" in cell), "'|'")
    pieces: Counter[str] = Counter()
    for cell, count in cells.items():
        for piece in split(cell, separators):
            pieces[piece] += count
    # These are known labels, or occur on their own in some cell.
    standalone = known_keys.union(map(spelling_key, pieces))

    def parts_at(separator: str) -> dict[str, list[str]]:
        keys = {piece: spelling_key(piece) for piece in pieces if separator in piece}
        return {
            piece: split(key, separator) for piece, key in keys.items() if key not in known_keys
        }

    comma_lists = parts_at(",")
    # doccano joins labels with #, which also stands in "C#" and in "FOOD#QUALITY".
    hash_lists = {
        piece: parts for piece, parts in parts_at("#").items() if re.search(r"\w#\w", piece)
    }
    if separators:
        for piece, parts in comma_lists.items():
            if len(parts) > 1 and standalone.issuperset(parts):
                raise UserError(
                    f"{name}: labels are separated by {separators[0]!r}, but "
                    f"{quote_names([piece])} has a comma; correct it, or keep it whole with "
                    f"--label_separator={separators[0]!r}"
                )
    elif hash_lists:
        parts = [part for cell_parts in hash_lists.values() for part in cell_parts]
        has_label = standalone.intersection(parts) and not any(map(str.isdigit, parts))
        if has_label or (example_cell := _ambiguous_cell(hash_lists, pieces, standalone)) is None:
            return ["#"]
        if not all("#" in piece for piece in pieces):
            raise ambiguous(example_cell, "'#'")
    elif comma_lists:
        like_prose = any(re.search(r", |\d,\d{3}\b", cell) for cell in comma_lists)
        example_cell = _ambiguous_cell(comma_lists, pieces, standalone) if like_prose else None
        if example_cell is None:
            return [","]
        if any(standalone.intersection(parts) for parts in comma_lists.values()):
            raise ambiguous(example_cell, "','")
        logger.warning(
            "Kept %s as one label; --label_separator=, splits it", quote_names([example_cell])
        )
    else:
        phrases = parts_at(" ")
        of_labels = [piece for piece, words in phrases.items() if standalone.issuperset(words)]
        if len(of_labels) > max(1, len(pieces) / 4):
            raise ambiguous(of_labels[0], "space")
        # Phrases that hardly ever come twice look more like lists than like names.
        once = [piece for piece in phrases if pieces[piece] == 1]
        if suspects := of_labels or (once if len(once) > max(5, len(pieces) / 2) else []):
            example = quote_names(suspects[:1])
            logger.warning("Kept %s as one label; --label_separator=space splits it", example)
    return separators


def _ambiguous_cell(
    lists: Mapping[str, list[str]], counts: Mapping[str, int], standalone: set[str]
) -> str | None:
    """Return a cell that may be one heading, like "Health, public", or None if all are lists.

    `lists` maps each cell to its parts, and `standalone` are the labels that occur on their own.
    """
    cells_with = Counter(part for parts in set(map(frozenset, lists.values())) for part in parts)
    recurring = standalone.union(part for part, count in cells_with.items() if count > 1)
    for cell, parts in lists.items():
        like_heading = cell[0].isupper() and cell.rpartition(",")[2].islower()
        if len(parts) == 2 and recurring.isdisjoint(parts) and (counts[cell] > 2 or like_heading):
            return cell
    # Labels in a list come in any position; the second half of a heading only comes second.
    leading = standalone.union(parts[0] for parts in lists.values() if parts)
    clear = {
        cell
        for cell, parts in lists.items()
        if len(parts) > 3
        or (len(parts) == 3 and recurring.intersection(parts[1:]))
        or leading.issuperset(parts)
    }
    return None if 4 * len(clear) >= len(lists) else min(lists.keys() - clear)
