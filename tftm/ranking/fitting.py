"""Fitting the ranker: tables fold by fold, then the shared model and the cut on their signals."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
from scipy import sparse
from threadpoolctl import threadpool_limits

from tftm.errors import UserError
from tftm.parallel import map_in_threads
from tftm.ranking.cut import fit_choice, n_chosen
from tftm.ranking.features import Features, Units, common_pairs, has_leads
from tftm.ranking.folds import deal_folds
from tftm.ranking.network import Network, fit_networks
from tftm.ranking.scorer import Ranker, probabilities_of
from tftm.ranking.signals import N_INPUTS, Signals, Topics
from tftm.ranking.tables import Tables, fit_tables
from tftm.scoring.bags import Tokens
from tftm.scoring.scorer import Ranked, in_batches
from tftm.text.documents import UNKNOWN, Documents
from tftm.text.vocabulary import Vocabulary

_LEAST_DEPTH, _DEPTH_A_LABEL = 16, 5
# The limit on BLAS's threads is the whole process's, so fits take turns to set and restore it.
_BLAS_LIMIT = threading.Lock()


class Job(NamedTuple):
    documents: Documents
    vocabulary: Vocabulary
    truth: sparse.csr_array  # 0/1 [texts, labels]
    groups: np.ndarray  # [texts] equal where texts must share a fold
    seed: int
    topics_of: Callable[[np.ndarray, str], Topics]  # fits a topic model on some rows, under a name
    remember: Callable[[str, Callable[[], Any]], Any]  # a step's result, perhaps from a checkpoint


class _Shortlists(NamedTuple):
    """For texts that the tables never saw."""

    labels: np.ndarray  # [texts, depth]
    inputs: np.ndarray  # [texts, depth, inputs]
    trained: np.ndarray  # [texts, depth] whether the other folds held the label


def fit(job: Job) -> tuple[Ranker, Ranked, int]:
    """The ranker; each training text's ranking by tables, a shared model and a cut that were all
    fitted without its fold; and the number of folds."""
    # On one thread BLAS adds in one order, on any number of cores. Folds fill the cores instead.
    with _BLAS_LIMIT, threadpool_limits(1, "blas"):
        return _fit(job._replace(truth=job.truth.astype(np.float32)))


def _fit(job: Job) -> tuple[Ranker, Ranked, int]:
    documents, vocabulary, truth = job[:3]
    fingerprints, n_terms = documents.fingerprints(), len(vocabulary.terms)
    folds = deal_folds(fingerprints, job.groups, truth, _generator(job, 0))
    distinct = np.unique(fingerprints, return_index=True)[1]
    if len(distinct) > 1 and not folds.any():
        raise UserError(
            "every text is in one group, or tied to it by a copy, so none can be held out; "
            "give finer groups, or none"
        )
    pairs = common_pairs(documents[distinct], n_terms)
    leads = has_leads(documents)
    units = Units(n_terms, pairs, leads)
    words = vocabulary.terms[: vocabulary.n_topical] if vocabulary.match_prefixes else []
    features = Features.read(documents, units, words)
    depth = _depth(truth)

    def whole() -> dict[str, Any]:
        return fit_tables(features, truth, np.arange(len(folds)), _generator(job, 1))._asdict()

    held_out = [folds == fold for fold in range(folds.max() + 1)]
    steps = [("ranker", whole)] + [
        (f"ranker-fold-{fold + 1}", partial(_shortlist, job, features, units, depth, mask, fold))
        for fold, mask in enumerate(held_out)
    ]
    tables, *parts = map_in_threads(lambda step: job.remember(*step), steps)
    text_order = np.argsort(np.argsort(folds, kind="stable"))
    lists = _Shortlists(*(np.concatenate(each)[text_order] for each in zip(*parts, strict=True)))

    right = truth[np.arange(len(folds))[:, None], lists.labels].toarray() > 0
    usable = [lists.trained & ~mask[:, None] for mask in held_out]
    *networks, network = fit_networks(
        lists.inputs, right, [*usable, lists.trained], _generator(job, 2)
    )
    labels, chances, right = _rank_out_of_fold(lists, right, networks, held_out)
    choice = fit_choice(labels, chances, right, truth)
    unlisted = (truth.nnz - right.sum() + 1) / (len(folds) * (truth.shape[1] - depth) + 100)
    ranker = Ranker(
        n_terms, pairs, leads, depth, Tables(**tables), network, float(unlisted), choice
    )

    has_words = (
        documents.keeping((documents.terms >= 0) & (documents.terms < vocabulary.n_topical)).lengths
        > 0
    )
    counts = np.zeros(len(folds), np.int32)
    for mask in held_out:
        own = fit_choice(labels[~mask], chances[~mask], right[~mask], truth[~mask])
        counts[mask] = np.minimum(n_chosen(chances[mask], own), (chances[mask] > 0).sum(1))
    labels = np.where((chances > 0) & has_words[:, None], labels, -1)
    return ranker, Ranked(labels, chances, chances, counts * has_words, has_words), len(held_out)


def _depth(truth: sparse.csr_array) -> int:
    """How many labels a shortlist holds. It holds all, if that is not many more."""
    depth = max(_LEAST_DEPTH, _DEPTH_A_LABEL * truth.nnz // truth.shape[0])
    return depth if truth.shape[1] > 2 * depth else truth.shape[1]


def _shortlist(
    job: Job, features: Features, units: Units, depth: int, held_out: np.ndarray, fold: int
) -> list[np.ndarray]:
    """One fold's `_Shortlists`, from tables and topics fitted on the other folds."""
    rows, documents = np.flatnonzero(~held_out), job.documents[held_out]
    others = job.documents[rows[np.diff(job.truth.indptr)[rows] > 0]].terms
    if not np.any((others >= 0) & (others < job.vocabulary.n_topical)):  # nothing to learn from
        labels = np.tile(np.arange(depth, dtype=np.int32), (len(documents), 1))
        return [labels, np.zeros((*labels.shape, N_INPUTS), np.float32), labels < 0]
    tables = fit_tables(features, job.truth, rows, _generator(job, 3 + fold))
    signals = Signals(units, tables, job.topics_of(rows, f"fold-{fold + 1}"), depth)

    def read(batch: Documents, _: slice) -> tuple[tf.Tensor, tf.Tensor]:
        reading = signals.read(Tokens.of_offsets(batch.terms, batch.offsets))
        return reading.shortlist, tf.cast(signals.shortlist_inputs(reading), tf.float32)

    # A word that only this fold holds is unknown, as a new text's would be.
    known = np.where(tables.scale[: units.n_terms] > 0, np.arange(units.n_terms), UNKNOWN)
    labels, inputs = in_batches(read, documents.renumbered(known), job.truth.shape[1], 8)
    return [labels, inputs, tables.examples[labels] > 0]


def _rank_out_of_fold(
    lists: _Shortlists, right: np.ndarray, networks: list[Network], held_out: list[np.ndarray]
) -> tuple[np.ndarray, ...]:
    """Labels, their probabilities and whether they are right, most probable first."""
    chances = np.zeros(right.shape, np.float32)
    for network, mask in zip(networks, held_out, strict=True):
        chances[mask] = probabilities_of(network, tf.constant(lists.inputs[mask], tf.float64))
    chances *= lists.trained
    order = np.argsort(-chances, 1, kind="stable")
    return tuple(np.take_along_axis(part, order, 1) for part in (lists.labels, chances, right))


def _generator(job: Job, stage: int) -> np.random.Generator:
    return np.random.default_rng([job.seed, 3, stage])
