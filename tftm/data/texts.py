"""The three forms in which users give texts: strings, token lists, or a count matrix."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from tftm.data.documents import is_missing
from tftm.errors import UserError
from tftm.runtime.memory import check_memory

MAX_MATRIX_TOKENS = 2_000_000_000  # counts are int32
_BYTES_PER_TOKEN = 16  # while a count matrix is expanded into tokens

type Texts = list[str] | list[Sequence[str]] | sparse.csr_array


def as_texts(given: Any) -> Texts:
    """Check texts in any container, and return strings, token lists or a count matrix.

    A missing text becomes an empty one.
    """
    if getattr(given, "ndim", 1) == 2:
        table = given if sparse.issparse(given) else np.asarray(given)
        if table.dtype.kind in "biuf":
            return _as_counts(table)
        if table.shape[1] != 1:
            raise UserError("texts must be one column; join a table's text columns first")
        given = table[:, 0]
    if isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable):
        raise UserError("texts must be a list of strings or token lists, or a count matrix")
    texts = list(given)
    if all(isinstance(text, str) for text in texts):
        return texts
    present = [text for text in texts if not is_missing(text)]
    if all(isinstance(text, str) for text in present):
        return ["" if is_missing(text) else text for text in texts]
    if all(isinstance(text, list | tuple | np.ndarray) for text in present):
        return [() if is_missing(text) else text for text in texts]
    kinds = ", ".join(sorted({type(text).__name__ for text in present}))
    raise UserError(f"texts must be all strings or all token lists, but they hold {kinds}")


def n_texts(texts: Texts) -> int:
    return len(texts) if isinstance(texts, list) else texts.shape[0]


def select(texts: Texts, rows: np.ndarray) -> Texts:
    return [texts[row] for row in rows.tolist()] if isinstance(texts, list) else texts[rows]  # type: ignore[return-value]


def as_string(text: str | Sequence[str]) -> str:
    return text if isinstance(text, str) else " ".join(map(str, text))


def joined(first: Texts, second: Texts) -> Texts:
    """Concatenate two sets of texts, which must have the same form."""
    return first + second if isinstance(first, list) else sparse.vstack([first, second], "csr")  # type: ignore[operator]


def _as_counts(table: np.ndarray | sparse.sparray) -> sparse.csr_array:
    counts = sparse.csr_array(table)
    values = counts.data.astype(np.float64)
    if not np.all((values >= 0) & (values == np.floor(values))):
        raise UserError(
            "a matrix must hold whole, non-negative counts, not tf-idf or other weights"
        )
    if values.sum() > MAX_MATRIX_TOKENS:
        raise UserError(f"the matrix counts more than the limit of {MAX_MATRIX_TOKENS:,} tokens")
    check_memory(_BYTES_PER_TOKEN * values.sum(), "the count matrix", "use a part of it")
    return counts.astype(np.int32)
