"""One-against-rest linear SVMs with squared hinge loss, solved for many labels at once.

The method is dual coordinate descent (Hsieh et al. 2008), by blocks of texts. All labels share a
block's Gram matrix, so the work is matrix products. Margins start at -1, so a text needs no weights
to be a negative, and a rare label's weights stay sparse.
"""

from collections.abc import Iterator
from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tftm.arrays import largest_in_rows, rows_of, sorted_unique, with_values
from tftm.ranker.config import RankerConfig
from tftm.runtime.unpublished import add_product, add_transposed_product

type Cluster = tuple[np.ndarray, np.ndarray]  # Some labels, and their texts in a random order.

_BLOCK_SIZE = 128
_INTERCEPT_SCALING_SQUARED = 0.01  # The intercept is the weight of a constant feature of 0.1.
_UNBOUNDED = 1e9
# A keyword that is in more texts than both of these says little about which negatives are hard.
_MAX_KEYWORD_TEXTS = 2000
_MAX_KEYWORD_TEXTS_PER_POSITIVE = 50


class _Block(NamedTuple):
    rows: slice
    transition: np.ndarray  # [texts, texts] A gradient step multiplies the variables by this.
    step_size: np.ndarray  # [texts, 1]
    dual: np.ndarray  # [texts, labels] It is at least 0 for a true label, and else at most 0.


def one_cluster(truth: sparse.csr_array, rng: np.random.Generator) -> Iterator[Cluster]:
    """Put together all labels that have a positive, to be trained on every text."""
    if truth.nnz:
        yield sorted_unique(truth.indices), rng.permutation(truth.shape[0])


def label_clusters(
    values: sparse.csr_array,
    truth: sparse.csr_array,
    keywords: sparse.csr_array,
    rng: np.random.Generator,
    config: RankerConfig,
) -> Iterator[Cluster]:
    """Group labels by frequency, and sample the texts that each group is trained on.

    Those are its positives, some random texts, and hard negatives: the texts that are richest in
    its labels' `keywords`, a [labels, features] table.
    """
    n_texts, n_positives = truth.shape[0], np.bincount(truth.indices, minlength=truth.shape[1])
    by_feature, by_label = values.T.tocsr(), truth.T.tocsr()
    max_texts = _MAX_KEYWORD_TEXTS_PER_POSITIVE * n_positives[rows_of(keywords)]
    is_specific = np.diff(by_feature.indptr)[keywords.indices] <= max_texts.clip(_MAX_KEYWORD_TEXTS)
    keywords = with_values(keywords, keywords.data * is_specific)
    # Rare labels of one text go together, and so share their positive and its hard negatives.
    trained = np.flatnonzero(n_positives)
    first_text = by_label.indices[by_label.indptr[trained]]
    order = trained[np.lexsort((first_text, -n_positives[trained]))]
    for start in range(0, len(order), config.svm_cluster_size):
        labels = order[start : start + config.svm_cluster_size]
        n_hard = (
            config.svm_hard_negatives + config.svm_hard_negatives_per_positive * n_positives[labels]
        )
        hard = largest_in_rows(keywords[labels] @ by_feature, n_hard).indices
        random = rng.integers(n_texts, size=config.svm_random_negatives + n_positives[labels[0]])
        rows = sorted_unique(np.concatenate([by_label[labels].indices, hard, random]))
        yield labels, rng.permutation(rows)


def solve(
    values: sparse.csr_array,
    truth: np.ndarray,
    rng: np.random.Generator,
    config: RankerConfig,
    steps_per_block: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the weights, [features, labels], and the intercepts.

    `values` must not be negative, `truth` is boolean, and the texts must be in a random order.
    """
    diagonal = 1 / (2 * config.svm_c)  # The squared hinge loss adds this to the Gram matrix.
    n_blocks = -(-len(truth) // _BLOCK_SIZE)
    bounds = np.linspace(0, len(truth), n_blocks + 1).astype(int).tolist()
    scratch, blocks = np.empty(values.shape[1], np.intp), []
    for rows in starmap(slice, pairwise(bounds)):
        gram = _gram(values, rows, scratch) + _INTERCEPT_SCALING_SQUARED
        # No entry is negative, so the row sums bound the curvature and this step cannot overshoot.
        step_size = 1 / (gram.sum(1, keepdims=True) + diagonal)
        transition = np.multiply(gram, -step_size, out=gram)
        transition.ravel()[:: len(transition) + 1] += 1 - diagonal * step_size[:, 0]
        blocks.append(_Block(rows, transition, step_size, np.zeros(truth[rows].shape, np.float32)))

    weights = np.zeros((values.shape[1], truth.shape[1]), np.float32)
    intercepts = np.full(truth.shape[1], -1, np.float32)
    for _ in range(config.svm_epochs):
        for number in rng.permutation(len(blocks)):
            block = blocks[number]
            margins = np.empty_like(block.dual)
            margins[:] = intercepts
            add_product(margins, values, block.rows, weights)
            change = _update_dual(block, truth[block.rows], margins, diagonal, steps_per_block)
            add_transposed_product(weights, values, block.rows, change)
            intercepts += np.full(len(change), _INTERCEPT_SCALING_SQUARED, np.float32) @ change
    return weights, intercepts


def _gram(values: sparse.csr_array, rows: slice, scratch: np.ndarray) -> np.ndarray:
    """Return values[rows] @ values[rows].T, in a time that does not grow with the other rows."""
    starts = values.indptr[rows.start : rows.stop + 1]
    feature, value = values.indices[starts[0] : starts[-1]], values.data[starts[0] : starts[-1]]
    size = len(starts) - 1
    text = np.repeat(np.arange(size), np.diff(starts))
    # The features that several of these texts share are numbered from 1, without sorting: the
    # last entry of each feature stands for it. Features of a single text go to column 0.
    scratch[feature] = np.arange(len(feature))
    last_entry = scratch.take(feature)
    is_shared = np.bincount(last_entry, minlength=1) > 1
    column = (np.cumsum(is_shared, dtype=starts.dtype) * is_shared).take(last_entry)
    transposed = np.zeros((np.count_nonzero(is_shared) + 1, size), np.float32)
    transposed[column, text] = value
    transposed[0] = 0
    block = sparse.csr_array((value, column, starts - starts[0]), (size, len(transposed)))
    gram = block @ transposed
    np.fill_diagonal(gram, np.bincount(text, value * value, size))
    return gram


def _update_dual(
    block: _Block, truth: np.ndarray, margins: np.ndarray, diagonal: float, n_steps: int
) -> np.ndarray:
    """Improve a block's dual variables by accelerated projected gradient, and return the change.

    This is the hottest loop of a fit, so its arrays are updated in place.
    """
    dual, is_true = block.dual, truth.astype(np.float32)
    upper = _UNBOUNDED * is_true
    lower = upper - _UNBOUNDED
    # The margins already hold the block's own part, so the steps work on the change alone.
    first_step = block.step_size * (2 * is_true - 1 - margins - diagonal * dual)
    lower -= dual
    upper -= dual
    change = ahead = np.minimum(np.maximum(first_step, lower), upper)
    for step in range(1, n_steps):
        moved = block.transition @ ahead
        moved += first_step
        np.minimum(np.maximum(moved, lower, out=moved), upper, out=moved)
        # These three lines compute moved + momentum × (moved - change) in `change`'s memory.
        change -= moved
        change *= -step / (step + 3)
        change += moved
        change, ahead = moved, change
    dual += change
    return change
