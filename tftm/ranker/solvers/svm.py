"""One-against-the-rest linear SVMs with squared hinge loss, solved for many labels at once.

The solver is dual coordinate descent by blocks of texts: every label shares a block's Gram
matrix, so the work is matrix products. Margins start at -1, so a text needs no weights to be a
negative, and a rare label's weights stay sparse.
"""

from collections.abc import Iterator
from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tftm.arrays import largest_in_rows, rows_of, sorted_unique, with_values
from tftm.runtime.unpublished import add_product, add_transposed_product

_RIDGE = 1 / (2 * 0.6)  # 1 / 2C
_CONSTANT_SQUARED = 0.01  # of the feature that carries the intercept
_UNBOUNDED = 1e9
_BLOCK, _EPOCHS = 128, 4
# Clusters leave out most negatives, so solving their blocks more exactly gains nothing.
_STEPS_A_BLOCK, _STEPS_IN_HASTE = 8, 5
ALL_AT_ONCE, _CLUSTER = 192, 32  # labels
_HARD_NEGATIVES, _HARD_A_POSITIVE, _RANDOM_NEGATIVES = 12, 4, 256
# A keyword in more texts than either tells little of which are hard, and is slow to follow.
_WIDESPREAD, _WIDESPREAD_A_POSITIVE = 2000, 50


class _Block(NamedTuple):
    rows: slice
    carry: np.ndarray  # [texts, texts] what a step of gradient descent keeps of the one before
    step: np.ndarray  # [texts, 1]
    dual: np.ndarray  # [texts, labels] positive for a true label, else negative or 0


def clusters(
    values: sparse.csr_array,
    truth: sparse.csr_array,
    keywords: sparse.csr_array,
    generator: np.random.Generator,
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Labels to be solved together, and their texts in a random order.

    Few labels train on every text. Many are taken by frequency, each cluster on its positives,
    the texts richest in its [labels, features] `keywords`, and a random few.
    """
    n_texts, counts = truth.shape[0], np.bincount(truth.indices, minlength=truth.shape[1])
    used = np.flatnonzero(counts)
    if 0 < len(used) <= ALL_AT_ONCE:
        yield used, generator.permutation(n_texts)
        return
    by_feature, by_label = values.T.tocsr(), truth.T.tocsr()
    widest = np.maximum(_WIDESPREAD, _WIDESPREAD_A_POSITIVE * counts[rows_of(keywords)])
    is_narrow = np.diff(by_feature.indptr)[keywords.indices] <= widest
    keywords = with_values(keywords, keywords.data * is_narrow)
    # Rare labels of one text go together, and so share their positive and its hard negatives.
    first_text = by_label.indices[by_label.indptr[used]]
    order = used[np.lexsort((first_text, -counts[used]))]
    for start in range(0, len(order), _CLUSTER):
        labels = order[start : start + _CLUSTER]
        wanted = _HARD_NEGATIVES + _HARD_A_POSITIVE * counts[labels]
        hard = largest_in_rows(keywords[labels] @ by_feature, wanted).indices
        others = generator.integers(n_texts, size=_RANDOM_NEGATIVES + counts[labels[0]])
        rows = sorted_unique(np.concatenate([by_label[labels].indices, hard, others]))
        yield labels, generator.permutation(rows)


def solve(
    values: sparse.csr_array,
    truth: np.ndarray,
    generator: np.random.Generator,
    in_haste: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """Weights [features, labels] and intercepts, for non-negative values and a boolean truth.

    The texts must be in a random order.
    """
    bounds = np.linspace(0, len(truth), -(-len(truth) // _BLOCK) + 1).astype(int).tolist()
    scratch, blocks = np.empty(values.shape[1], np.intp), []
    for rows in starmap(slice, pairwise(bounds)):
        gram = _gram(values, rows, scratch) + _CONSTANT_SQUARED
        step = 1 / (gram.sum(1, keepdims=True) + _RIDGE)  # safe, since no entry is negative
        carry = np.multiply(gram, -step, out=gram)
        carry.ravel()[:: len(carry) + 1] += 1 - _RIDGE * step[:, 0]
        blocks.append(_Block(rows, carry, step, np.zeros(truth[rows].shape, np.float32)))
    weights = np.zeros((values.shape[1], truth.shape[1]), np.float32)
    intercepts = np.full(truth.shape[1], -1, np.float32)
    n_steps = _STEPS_IN_HASTE if in_haste else _STEPS_A_BLOCK
    for _ in range(_EPOCHS):
        for number in generator.permutation(len(blocks)):
            block = blocks[number]
            margins = np.empty_like(block.dual)
            margins[:] = intercepts
            add_product(margins, values, block.rows, weights)
            change = _improve(block, truth[block.rows], margins, n_steps)
            add_transposed_product(weights, values, block.rows, change)
            intercepts += np.full(len(change), _CONSTANT_SQUARED, np.float32) @ change
    return weights, intercepts


def _gram(values: sparse.csr_array, rows: slice, scratch: np.ndarray) -> np.ndarray:
    """The products of some rows with each other, in a time that the other rows do not affect."""
    starts = values.indptr[rows.start : rows.stop + 1]
    feature, value = (each[starts[0] : starts[-1]] for each in (values.indices, values.data))
    size = len(starts) - 1
    text = np.repeat(np.arange(size), np.diff(starts))
    # One entry stands for all of its feature's. Features of a single text share column 0.
    scratch[feature] = np.arange(len(feature))
    delegate = scratch.take(feature)
    is_shared = np.bincount(delegate, minlength=1) > 1
    column = (np.cumsum(is_shared, dtype=starts.dtype) * is_shared).take(delegate)
    by_column = np.zeros((np.count_nonzero(is_shared) + 1, size), np.float32)
    by_column[column, text] = value
    by_column[0] = 0
    gram = sparse.csr_array((value, column, starts - starts[0]), (size, len(by_column))) @ by_column
    np.fill_diagonal(gram, np.bincount(text, value * value, size))
    return gram


def _improve(block: _Block, truth: np.ndarray, margins: np.ndarray, n_steps: int) -> np.ndarray:
    """Nearly solve for one block's dual, by accelerated projected gradient. Gives the change."""
    _, carry, step, start = block
    is_true = truth.astype(np.float32)
    most = _UNBOUNDED * is_true
    least = most - _UNBOUNDED
    # The margins hold the block's own part already, so steps are of the change alone.
    pull = step * (2 * is_true - 1 - margins - _RIDGE * start)
    least -= start
    most -= start
    change = ahead = np.minimum(np.maximum(pull, least), most)
    for number in range(1, n_steps):
        moved = carry @ ahead
        moved += pull
        np.minimum(np.maximum(moved, least, out=moved), most, out=moved)
        change -= moved
        change *= -number / (number + 3)
        change += moved
        change, ahead = moved, change
    start += change
    return change
