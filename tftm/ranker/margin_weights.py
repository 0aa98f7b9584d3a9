"""The margin signal's tables: scaled features, and the linear SVM's weights on them."""

import numpy as np
from scipy import sparse

from tftm.arrays import batches_by_cost, used_columns, with_values
from tftm.inference.scorer import State
from tftm.ranker.associations import Examples
from tftm.ranker.plan import MANY_TEXTS
from tftm.ranker.solvers import svm as linear

_FAINT = 0.045  # of a text's length
_WEIGHTS_IN_ALL, _WEIGHTS_A_LABEL, _WEIGHTS_AN_EXAMPLE = 3_000_000, 100, 8
_LEAST_SIZE = 0.05
_ENTRIES_AT_ONCE = 250_000  # so that scratch arrays stay in the cache


def fit(examples: Examples) -> State:
    features, texts = examples.features, examples.feature_texts
    # A feature weighs by its rarity, and by its association with the label that it suits best.
    best = examples.best_association
    rarity = 1 + np.log((1 + len(examples.rows)) / (1 + texts))
    weight = examples.usable * features.weight * rarity**0.7 * (best + 0.01) ** 0.65
    weight = weight.astype(np.float32)
    of_units = with_values(features.of_units, weight[features.of_units.indices])
    scale = np.sqrt(of_units.power(2).sum(1))
    squares = np.pad(scale**2, (0, len(texts) - len(scale)))
    sizes = np.diff(features.values.indptr)[examples.rows]
    some_rows = (examples.rows[some] for some in batches_by_cost(sizes, _ENTRIES_AT_ONCE))
    values = sparse.vstack(
        [_scaled(features.values[rows], weight, squares) for rows in some_rows], "csr"
    )
    weights, intercepts = _solve(examples, values, of_units)
    intercepts = np.where(examples.label_rows > 0, intercepts, -1)
    return {"scale": scale, "weights": weights, "intercepts": intercepts}


def _scaled(values: sparse.csr_array, weight: np.ndarray, squares: np.ndarray) -> sparse.csr_array:
    """In place. A text's length comes from its units' `squares` alone, as in prediction."""
    squared = sparse.csr_array((values.data**2, values.indices, values.indptr), values.shape)
    lengths, sizes = np.maximum(np.sqrt(squared @ squares), 1e-9), np.diff(values.indptr)
    values.data *= weight.take(values.indices)
    values.data /= np.repeat(lengths, sizes)
    # Faint features are half of the solver's work, and add nothing. Long texts get a lower bar.
    faint = np.minimum(_FAINT, 0.6 / np.sqrt(np.maximum(sizes, 1))).astype(np.float32)
    values.data *= values.data > np.repeat(faint, sizes)
    values.eliminate_zeros()
    return values


def _solve(
    examples: Examples, values: sparse.csr_array, of_units: sparse.csr_array
) -> tuple[sparse.csr_array, np.ndarray]:
    """Cluster by cluster. A weight is kept if it is large, or its unit is in many texts."""
    truth, keywords, generator = examples.truth, examples.keywords, examples.generator
    reach = np.maximum(examples.feature_texts[: of_units.shape[0]], 1).astype(np.float32) ** 0.25
    n_labels, to_units = truth.shape[1], of_units.T.tocsr()
    n_used = int(np.count_nonzero(examples.label_rows)) or 1
    a_label = max(_WEIGHTS_IN_ALL // n_used, _WEIGHTS_A_LABEL)
    many_texts = len(examples.material.texts) >= MANY_TEXTS and not len(examples.material.pool)
    in_haste = many_texts and n_used > linear.ALL_AT_ONCE
    intercepts = np.zeros(n_labels, np.float32)
    entries = [(np.zeros(0, np.float32), np.zeros(0, np.int32), np.zeros(0, np.int32))]
    for labels, rows in linear.clusters(values, truth, keywords, generator):
        examples.material.check_wanted()
        used, own_values = used_columns(values[rows])
        own_truth = truth[rows][:, labels].astype(bool).toarray()
        weights, intercepts[labels] = linear.solve(own_values, own_truth, generator, in_haste)
        units, folding = used_columns(to_units[used])
        most = a_label * len(labels) + _WEIGHTS_AN_EXAMPLE * np.count_nonzero(own_truth)
        if in_haste and len(units) > most:
            # A prefix reaches many units, most of which can have no weight that would be kept.
            bounds = (np.abs(weights).max(1) @ folding) * reach[units]
            likely = np.sort(np.argpartition(-bounds, most)[:most])
            units, folding = units[likely], folding[:, likely]
        weights = folding.T @ weights
        sizes = np.abs(weights)
        sizes *= reach[units, None]
        kept = np.flatnonzero(sizes > _LEAST_SIZE)
        if len(kept) > most:
            kept = kept[np.argpartition(-sizes.ravel()[kept], most)[:most]]
        unit, label = np.divmod(kept, len(labels))
        places = (units[unit].astype(np.int32), labels[label].astype(np.int32))
        entries.append((weights.ravel()[kept], *places))
    weight, unit, label = map(np.concatenate, zip(*entries, strict=True))
    # Each label's units are in order already, so this way round nothing has to be sorted.
    by_label = sparse.csc_array((weight, (unit, label)), shape=(len(reach), n_labels))
    return by_label.tocsr(), intercepts
