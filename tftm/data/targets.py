"""Converting labels from the forms in which users give them, and predictions back to those."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from tftm.data.aliases import Aliases
from tftm.data.documents import is_missing
from tftm.data.label_space import Label, LabelForm, LabelSpace
from tftm.data.spelling import merge_spellings
from tftm.errors import UserError

_COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)


class Targets(NamedTuple):
    """The labels that were given for some texts."""

    form: LabelForm
    lists: list[list[Label] | None]  # None for a text that is not labelled yet
    columns: list[Label]  # a matrix's labels, used or not

    @property
    def labelled(self) -> np.ndarray:
        """The rows of the texts that are labelled."""
        return np.flatnonzero([labels is not None for labels in self.lists])

    def used(self) -> set[Label]:
        return set(chain.from_iterable(filter(None, self.lists)))

    def matrix(self, labels: Sequence[Label]) -> sparse.csr_array:
        """Return 0/1 [labelled texts, labels], with the columns in the order of `labels`."""
        column = {label: number for number, label in enumerate(labels)}
        rows = [row for row in self.lists if row is not None]
        indices = np.fromiter(map(column.__getitem__, chain.from_iterable(rows)), np.int32)
        starts = np.cumsum([0, *map(len, rows)], dtype=np.int32)
        ones = np.ones(len(indices), np.int32)
        return sparse.csr_array((ones, indices, starts), (len(rows), len(labels))).sorted_indices()


class Truth(NamedTuple):
    """The true labels of some texts, as a matrix whose columns match a fitted model's labels."""

    rows: np.ndarray  # the labelled texts
    matrix: sparse.csr_array  # 0/1 [those texts, labels]
    labels: list[Label]  # the model's, and then any that it never saw


def read_truth(given: object, n_texts: int, space: LabelSpace, optional: bool = False) -> Truth:
    """Read labels to compare with a model's. Unless `optional`, some text must be labelled."""
    targets = read_targets([None] * n_texts if given is None else given, n_texts, space)
    if not optional and not len(targets.labelled):
        raise UserError("no text has a label to compare with")
    labels = [*space.labels, *sorted(targets.used().difference(space.labels), key=str)]
    return Truth(targets.labelled, targets.matrix(labels), labels)


def read_targets(
    given: Any, n_texts: int, space: LabelSpace | None = None, aliases: Aliases | None = None
) -> Targets:
    """Read a list of labels for each text, one name for each, or a 0/1 matrix.

    A fitted model's `space` decides the spellings, a matrix's columns, and whether [[0, 1]] is a
    matrix or a list of labels. Before there is a model, a vocabulary's `aliases` say which label
    each name stands for.
    """
    if isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable):
        raise UserError("labels must be given: a list for each text, a name each, or a 0/1 matrix")
    known = space.labels if space else []
    if not hasattr(given, "ndim"):
        given = list(given)
        takes_lists = space and space.form in ("lists", "names") and {0, 1} & set(known)
        given = np.array(given) if not takes_lists and _looks_like_matrix(given) else given
    if getattr(given, "ndim", 1) == 2 and (sparse.issparse(given) or _is_numeric_table(given)):
        targets = _read_matrix(given, known)
    else:
        if getattr(given, "ndim", 1) == 2:
            table = np.asarray(given, object)
            given = table[:, 0] if table.shape[1] == 1 else table
        entries = list(given)
        has_lists = any(isinstance(entry, _COLLECTIONS) for entry in entries)
        form: LabelForm = "lists" if has_lists else "names"
        aliases = space.aliases if space else aliases or Aliases(())
        # A file's labels are strings, also where the model's are numbers.
        known_labels = {str(label): label for label in known}
        targets = Targets(form, _respelled(entries, known_labels, aliases), [])
    if len(targets.lists) != n_texts:
        raise UserError(f"there are {n_texts:,} texts, but labels for {len(targets.lists):,}")
    return targets


def sorted_labels(labels: Iterable[Label]) -> list[Label]:
    try:
        return sorted(labels)
    except TypeError as error:
        raise UserError("labels must be all strings or all numbers") from error


def in_form(form: str, chosen: sparse.csr_array, classes: np.ndarray) -> Any:
    """Convert 0/1 [texts, labels] suggestions to the form in which `fit` was given labels.

    Each row of `chosen` must store its best label first.
    """
    if form in ("matrix", "sparse"):
        return chosen.toarray() if form == "matrix" else chosen.sorted_indices()
    names = classes[chosen.indices]
    if form == "lists":
        listed = names.tolist()
        return [listed[start:stop] for start, stop in pairwise(chosen.indptr.tolist())]
    answered = np.diff(chosen.indptr) > 0
    if answered.all():
        return names[chosen.indptr[:-1]]
    # The blank has the labels' type, so that scikit-learn's metrics still accept the array.
    blank = "" if isinstance(classes[0], str) else min(-1, classes.astype(np.int64).min() - 1)
    return np.append(names, np.array(blank))[np.where(answered, chosen.indptr[:-1], -1)]


def _respelled(
    entries: list[object], known_labels: dict[str, Label], aliases: Aliases
) -> list[list[Label] | None]:
    """Return each text's list of labels, with one spelling for each label.

    Equal entries are read once and share a list. Making a list for each text would set off full
    garbage collections, which are slow once TensorFlow is loaded.
    """
    index_of_entry: dict[tuple[object, ...], int] = {}
    lists: list[list[Label] | None] = []
    list_indices = []
    for entry in entries:
        parts = tuple(entry) if isinstance(entry, _COLLECTIONS) else (entry,)
        try:
            index = index_of_entry.setdefault((*parts, *map(type, parts)), len(lists))
        except TypeError:
            index = len(lists)  # No label is unhashable, so `_as_list` will say what is wrong.
        if index == len(lists):
            lists.append(_as_list(entry))
        list_indices.append(index)

    def as_known(label: Label) -> Label:
        return known_labels.get(label, label) if isinstance(label, str) else label

    lists = merge_spellings(lists, known_labels, aliases.choose_labels, list_indices)
    lists = [row and list(dict.fromkeys(map(as_known, row))) for row in lists]
    return list(map(lists.__getitem__, list_indices))


def _as_list(entry: object) -> list[Label] | None:
    """Return one text's labels, or None if it has nothing but missing values."""
    given = list(entry) if isinstance(entry, _COLLECTIONS) else [entry]
    values = [value.item() if isinstance(value, np.generic) else value for value in given]
    present = [value for value in values if not is_missing(value)]
    labels = [value for value in present if isinstance(value, str | int | float)]
    if len(labels) < len(present):
        raise UserError(f"a label must be a string or a number, not {present!r:.60}")
    return labels if labels or not given else None


def _looks_like_matrix(rows: list[Any]) -> bool:
    if not all(isinstance(row, list | tuple | np.ndarray) for row in rows):
        return False
    widths = set(map(len, rows))
    return len(widths) == 1 and widths.pop() > 1 and all(v in (0, 1) for row in rows for v in row)


def _is_numeric_table(table: object) -> bool:
    cells = np.asarray(table)
    if cells.dtype.hasobject:
        return cells.shape[1] > 1 and not any(isinstance(cell, str) for cell in cells.flat)
    return cells.shape[1] > 1 and cells.dtype.kind in "biuf"


def _read_matrix(given: Any, known: Sequence[Label]) -> Targets:
    """Read a 0/1 [texts, labels] matrix. A row of missing values is a text not labelled yet."""
    columns = list(getattr(given, "columns", known if len(known) else range(given.shape[1])))
    if len(columns) != given.shape[1] or len(set(columns)) != len(columns):
        raise UserError(f"the label matrix needs one column for each of {len(set(columns))} labels")
    form: LabelForm = "sparse"
    blank = np.zeros(given.shape[0], bool)
    if not sparse.issparse(given):
        form, cells = "matrix", np.asarray(given)
        missing = np.vectorize(is_missing)(cells) if cells.dtype.hasobject else np.isnan(cells)
        blank, given = missing.all(1), np.where(missing, 0, cells).astype(np.float32)
    rows = sparse.csr_array(given, copy=True)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    if (rows.data != 1).any():
        raise UserError("a label matrix must hold only 0 and 1")
    names = [columns[column] for column in rows.indices.tolist()]
    spans = zip(blank, pairwise(rows.indptr.tolist()), strict=True)
    lists = [None if is_blank else names[start:stop] for is_blank, (start, stop) in spans]
    return Targets(form, lists, columns)
