"""The tables behind the ranker's signals, learned from some training texts."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from tftm.ranking import linear
from tftm.ranking.features import Features
from tftm.ranking.matrices import largest_in_rows, rows_of, used_columns, with_values

# Keyword signals are sums of fourth powers, so that a text's best keyword outweighs its length.
KEYWORD_POWER = 4
_KEYWORDS_A_LABEL, _COMPANIONS_A_LABEL = 60, 100
_FAINT = 0.045  # of a text's length
_SMOOTHING, _DISCOUNT = 2.0, 0.3  # texts
_WEIGHTS_IN_ALL, _WEIGHTS_A_LABEL, _WEIGHTS_AN_EXAMPLE = 3_000_000, 100, 8
_LEAST_SIZE = 0.05


class Tables(NamedTuple):
    scale: np.ndarray  # [units] a unit's length in the linear model's space
    weights: sparse.csr_array  # [units, labels] the linear model, with `scale` multiplied in
    intercepts: np.ndarray  # [labels]
    keywords: sparse.csr_array  # [units, labels] shares of a label's keyword strength
    precisions: sparse.csr_array  # [units, labels] P(label | keyword) to the fourth
    strength: np.ndarray  # [labels] how well its best keywords predict it
    examples: np.ndarray  # [labels] training texts
    companions: sparse.csr_array  # [labels, labels] P(column's label | row's label)


def fit_tables(
    features: Features, truth: sparse.csr_array, rows: np.ndarray, generator: np.random.Generator
) -> Tables:
    values, truth = features.values[rows], truth[rows]
    examples = np.bincount(truth.indices, minlength=truth.shape[1])
    texts = np.bincount(values.indices, minlength=values.shape[1])
    usable = texts >= features.least_texts

    # How far a feature and a label go together: the cosine of their sets of texts, less chance.
    together = truth.T.tocsr() @ with_values(values, usable[values.indices])
    own_examples, own_texts = examples[rows_of(together)], texts[together.indices]
    excess = np.maximum(together.data - own_examples * own_texts / len(rows) - _DISCOUNT, 0)
    sizes = np.sqrt((own_examples + _SMOOTHING) * (own_texts + _SMOOTHING))
    association = with_values(together, excess / sizes)
    precision = with_values(together, (excess > 0) * together.data / (own_texts + _SMOOTHING))

    # A feature weighs by its rarity, and by its association with the label that it suits best.
    best = np.zeros(len(texts), np.float32)
    np.maximum.at(best, association.indices, association.data)
    rarity = 1 + np.log((1 + len(rows)) / (1 + texts))
    weight = (usable * features.weight * rarity**0.7 * (best + 0.01) ** 0.65).astype(np.float32)

    keywords, precisions = (
        largest_in_rows(table, _KEYWORDS_A_LABEL).power(KEYWORD_POWER)
        for table in (association, precision)
    )
    strength = keywords.sum(1)
    keywords = with_values(keywords, keywords.data / strength[rows_of(keywords)])
    of_units = with_values(features.of_units, weight[features.of_units.indices])
    scale = np.sqrt(of_units.power(2).sum(1))
    # A text's length comes from its units alone, as it must in prediction.
    lengths = np.sqrt(values.power(2) @ np.pad(scale**2, (0, len(texts) - len(scale))))
    scaled = values.data * weight[values.indices] / np.maximum(lengths, 1e-9)[rows_of(values)]
    # Faint features are half of the solver's work, and add nothing. Long texts get a lower bar.
    scaled *= scaled > np.minimum(_FAINT, 0.6 / np.sqrt(np.diff(values.indptr)[rows_of(values)]))
    reach = np.maximum(texts[: len(scale)], 1).astype(np.float32) ** 0.25
    weights, intercepts = _fit_linear(
        with_values(values, scaled), truth, keywords, of_units, reach, generator
    )
    return Tables(
        scale=scale,
        weights=weights,
        intercepts=np.where(examples > 0, intercepts, -3),
        keywords=features.of_units @ keywords.T,
        precisions=features.of_units @ precisions.T,
        strength=strength ** (1 / KEYWORD_POWER),
        examples=examples,
        companions=_companions(truth, examples),
    )


def _fit_linear(
    values: sparse.csr_array,
    truth: sparse.csr_array,
    keywords: sparse.csr_array,
    of_units: sparse.csr_array,
    reach: np.ndarray,
    generator: np.random.Generator,
) -> tuple[sparse.csr_array, np.ndarray]:
    """Solve cluster by cluster, keeping the weights whose size × their unit's `reach` is large."""
    n_labels, to_units = truth.shape[1], of_units.T.tocsr()
    a_label = max(_WEIGHTS_IN_ALL // n_labels, _WEIGHTS_A_LABEL)
    intercepts, entries = np.zeros(n_labels, np.float32), []
    for labels, rows in linear.clusters(values, truth, keywords, generator):
        used, own_values = used_columns(values[rows])
        own_truth = truth[rows][:, labels].toarray() > 0
        weights, intercepts[labels] = linear.solve(own_values, own_truth, generator)
        units, folding = used_columns(to_units[used])
        weights = folding.T @ weights
        sizes = np.abs(weights) * reach[units, None]
        kept = np.flatnonzero(sizes > _LEAST_SIZE)
        if len(kept) > (most := a_label * len(labels) + _WEIGHTS_AN_EXAMPLE * own_truth.sum()):
            kept = kept[np.argpartition(-sizes.ravel()[kept], most)[:most]]
        unit, label = np.divmod(kept, len(labels))
        places = (units[unit].astype(np.int32), labels[label].astype(np.int32))
        entries.append((weights.ravel()[kept], *places))
    weight, unit, label = map(np.concatenate, zip(*entries, strict=True))
    return sparse.csr_array((weight, (unit, label)), shape=(len(reach), n_labels)), intercepts


def _companions(truth: sparse.csr_array, examples: np.ndarray) -> sparse.csr_array:
    together = truth.T.tocsr() @ truth
    label = rows_of(together)
    chances = (together.indices != label) * together.data / (examples[label] + _SMOOTHING)
    return largest_in_rows(with_values(together, chances), _COMPANIONS_A_LABEL)
