"""One-against-the-rest linear SVMs with squared hinge loss, solved for many labels at once.

The solver is dual coordinate descent by blocks of texts: every label shares a block's Gram
matrix, so the work is matrix products. Margins start at -1, so a text needs no weights to be a
negative, and a rare label's weights stay sparse.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tftm.core.matrices import largest_in_rows, used_columns

_RIDGE = 1 / (2 * 0.6)  # 1 / 2C
_CONSTANT_SQUARED = 0.01  # of the feature that carries the intercept
_BLOCK, _EPOCHS, _STEPS_A_BLOCK = 128, 4, 8
_ALL_AT_ONCE, _CLUSTER = 192, 32  # labels
_HARD_NEGATIVES, _HARD_A_POSITIVE, _RANDOM_NEGATIVES = 12, 4, 256


class _Block(NamedTuple):
    features: np.ndarray  # those that its texts hold
    values: sparse.csr_array  # [texts, those features]
    gram: np.ndarray
    truth: np.ndarray  # [texts, labels] bool
    dual: np.ndarray  # [texts, labels] positive for a true label, else negative or 0


def clusters(
    values: sparse.csr_array,
    truth: sparse.csr_array,
    keywords: sparse.csr_array,
    generator: np.random.Generator,
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Labels to be solved together, and their texts.

    Few labels train on every text. Many are taken by frequency, each cluster on its positives,
    the texts richest in its [labels, features] `keywords`, and a random few.
    """
    n_texts, counts = truth.shape[0], np.bincount(truth.indices)
    used = np.flatnonzero(counts)
    if 0 < len(used) <= _ALL_AT_ONCE:
        yield used, np.arange(n_texts)
        return
    by_feature, by_label = values.T.tocsr(), truth.T.tocsr()
    order = used[np.argsort(-counts[used], kind="stable")]
    for start in range(0, len(order), _CLUSTER):
        labels = order[start : start + _CLUSTER]
        wanted = _HARD_NEGATIVES + _HARD_A_POSITIVE * counts[labels]
        hard = largest_in_rows(keywords[labels] @ by_feature, wanted).indices
        others = generator.integers(n_texts, size=_RANDOM_NEGATIVES + counts[labels[0]])
        yield labels, np.unique(np.concatenate([by_label[labels].indices, hard, others]))


def solve(
    values: sparse.csr_array, truth: np.ndarray, generator: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Weights [features, labels] and intercepts, for non-negative values and a boolean truth."""
    order = generator.permutation(len(truth))
    parts = np.array_split(order, -(-len(order) // _BLOCK))
    blocks = [_block(values[rows], truth[rows]) for rows in parts]
    weights = np.zeros((values.shape[1], truth.shape[1]), np.float32)
    intercepts = np.full(truth.shape[1], -1, np.float32)
    for _ in range(_EPOCHS):
        for number in generator.permutation(len(blocks)):
            block = blocks[number]
            own = weights.take(block.features, 0)
            change = _improve(block, block.values @ own + intercepts)
            own += block.values.T @ change
            weights[block.features] = own
            intercepts += _CONSTANT_SQUARED * change.sum(0)
    return weights, intercepts


def _block(values: sparse.csr_array, truth: np.ndarray) -> _Block:
    features, values = used_columns(values)
    gram = (values @ values.T).toarray() + _CONSTANT_SQUARED
    return _Block(features, values, gram, truth, np.zeros(truth.shape, np.float32))


def _improve(block: _Block, margins: np.ndarray) -> np.ndarray:
    """Nearly solve for one block's dual, by accelerated projected gradient. Gives the change."""
    gram, start = block.gram, block.dual
    identity = np.eye(len(gram), dtype=np.float32)
    step = 1 / (gram.sum(1, keepdims=True) + _RIDGE)  # safe, since no entry is negative
    signs = 2 * block.truth.astype(np.float32) - 1
    pull = step * (signs - margins + gram @ start)
    carry = identity - step * (gram + _RIDGE * identity)
    dual = ahead = start
    for number in range(_STEPS_A_BLOCK):
        moved = carry @ ahead + pull
        moved *= moved * signs > 0
        dual, ahead = moved, moved + number / (number + 3) * (moved - dual)
    change = dual - start
    start[:] = dual
    return change
