"""Scoring each held-out text with the base model that left out its fold.

The linear stacker is fitted here too, because it chooses the shortlists that are scored.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from scipy import sparse

from tftm.data.documents import Documents
from tftm.ranker.base_model import BaseModel
from tftm.ranker.design_matrix import DesignMatrix
from tftm.ranker.linear_stacker import (
    LinearStacker,
    OutOfFoldScores,
    fit_linear_stacker,
    prior_linear_stacker,
)
from tftm.ranker.out_of_distribution import text_statistics
from tftm.ranker.plan import Fold, RandomStream
from tftm.ranker.self_training import BaseFit
from tftm.runtime.concurrency import map_cancellable
from tftm.tensors.bags import Tokens
from tftm.tensors.graphs import eagerly, in_batches

_TOKENS_PER_BATCH = 8_000_000


class CandidateScores(NamedTuple):
    """Some texts' shortlists, with all that the stacker and the decision need to know of them."""

    labels: np.ndarray  # [texts, shortlist size]
    features: dict[str, np.ndarray]  # Each is [texts, shortlist size].
    is_known: np.ndarray  # [texts, shortlist size] Whether the base model knew the label at all.
    statistics: np.ndarray  # [texts, statistics] They tell out-of-distribution texts.
    has_words: np.ndarray  # [texts] Whether the base model could read anything in the text.
    has_content_words: np.ndarray  # [texts] Whether that was more than stop words.


class HeldOutTexts(NamedTuple):
    """The held-out labelled texts in the corpus's order, followed by any queries.

    A query is an unlabelled text that a caller wants scored as if it were held out. Queries go to
    the folds in turn, and nothing is fitted on them.
    """

    candidates: CandidateScores
    part: np.ndarray  # [texts and queries] The part that each is in; see `Folds`.
    # The rest are of the labelled texts alone.
    truth: sparse.csr_array
    is_representative: np.ndarray  # Marks one of each set of duplicates.
    is_answerable: np.ndarray  # Marks the texts with a true label that their base model knew.

    @property
    def n_labelled(self) -> int:
        return self.truth.shape[0]

    @property
    def n_parts(self) -> int:
        return int(self.part.max()) + 1


class _FoldModel(NamedTuple):
    model: BaseModel
    documents: Documents  # The fold's texts and then its queries, with unseen words made unknown.
    sample: OutOfFoldScores  # The base scores of some of those texts.
    sample_parts: np.ndarray


def score_held_out(
    design: DesignMatrix, fits: Sequence[BaseFit], queries: Documents | None
) -> tuple[LinearStacker, HeldOutTexts]:
    """Fit the linear stacker, and score the held-out texts. `fits` has an entry for each fold.

    A text's shortlist comes from a linear stacker that left out its part.
    """
    plan, rows = design.plan, design.plan.folds.held_out_rows
    query_folds = np.arange(len(queries or ())) % len(fits)
    fold_of = np.append(plan.folds.fold_of_text[rows], query_folds)
    part_of = np.append(plan.folds.part_of_text[rows], query_folds)

    def build(fold: int) -> _FoldModel:
        own_queries = None if queries is None else queries[query_folds == fold]
        return _fold_model(design, fits[fold], fold, own_queries)

    folds = map_cancellable(build, range(len(fits)))
    *linear_by_part, linear = _fit_linear_stackers(design, folds, int(part_of.max()) + 1)

    def score(fold_and_part: tuple[int, int]) -> CandidateScores:
        fold, part = fold_and_part
        documents = folds[fold].documents[part_of[fold_of == fold] == part]
        return score_candidates(design, folds[fold].model, linear_by_part[part], documents)

    pieces = map_cancellable(
        score, sorted(set(zip(fold_of.tolist(), part_of.tolist(), strict=True)))
    )
    # The pieces are in order of fold and part, and this restores the texts' order.
    order = np.argsort(np.lexsort((part_of, fold_of)))
    candidates = tf.nest.map_structure(lambda *arrays: np.concatenate(arrays)[order], *pieces)

    truth, is_answerable = design.truth[rows], np.zeros(len(rows), bool)
    for fold, fold_model in enumerate(folds):
        in_fold = fold_of[: len(rows)] == fold
        is_answerable[in_fold] = truth[in_fold] @ fold_model.model.known_labels > 0
    is_representative = plan.is_representative[rows]
    return linear, HeldOutTexts(candidates, part_of, truth, is_representative, is_answerable)


def build_base_model(design: DesignMatrix, fit: BaseFit, fold: Fold) -> BaseModel:
    known_labels = design.known_labels(design.plan.folds.training_rows(fold))
    return BaseModel(fit.signals, fit.topics, design.corpus.labels, design.ngrams, known_labels)


def sample_base_scores(
    design: DesignMatrix, model: BaseModel, documents: Documents, truth: sparse.csr_array
) -> OutOfFoldScores:
    """Gather the base scores of the labels that are likeliest under the prior weights."""
    config, n_labels = design.plan.config, len(model.known_labels)
    prior = prior_linear_stacker(model.score_names, config)
    n_candidates = config.linear_stacker_pairs // len(design.corpus.documents or documents)
    n_candidates = min(max(n_candidates, config.linear_stacker_min_candidates), n_labels)

    def base_scores(tokens: Tokens) -> tuple[tf.Tensor, tf.Tensor]:
        batch = model.shortlist(tokens, prior, n_candidates)
        totals = [batch.base_scores[name].total(batch.shortlist) for name in model.score_names]
        return batch.shortlist, tf.cast(tf.stack(totals, 2), tf.float64)

    labels, scores = in_batches(
        eagerly(base_scores), documents, floats_per_text=4 * n_labels, floats_per_token=8
    )
    is_known = model.known_labels[labels]
    return OutOfFoldScores(scores, is_known, are_true(truth, labels) & is_known)


def score_candidates(
    design: DesignMatrix, model: BaseModel, linear: LinearStacker, documents: Documents
) -> CandidateScores:
    """Find each text's shortlist, and compute the stacker's features for it."""

    def score(tokens: Tokens) -> tuple[tf.Tensor, dict[str, tf.Tensor], tf.Tensor]:
        batch = model.shortlist(tokens, linear, design.plan.shortlist_size)
        features = model.features(batch, linear, batch.shortlist)
        narrow = {name: tf.cast(value, tf.float32) for name, value in features.items()}
        return batch.shortlist, narrow, text_statistics(batch)

    labels, features, statistics = in_batches(
        eagerly(score), documents, floats_per_text=2 * len(model.known_labels), floats_per_token=8
    )
    if documents.vectors is None:
        lexicon = design.corpus.lexicon
        has_words = documents.below(len(lexicon.terms)).lengths > 0
        has_content_words = documents.below(lexicon.n_topical).lengths > 0
    else:  # An encoder reads any word.
        has_words = has_content_words = documents.lengths > 0
    is_known = model.known_labels[labels]
    return CandidateScores(labels, features, is_known, statistics, has_words, has_content_words)


def are_true(truth: sparse.csr_array, labels: np.ndarray) -> np.ndarray:
    """Mark which of each text's own [texts, k] labels are true."""
    return truth[np.arange(len(labels))[:, None], labels].toarray() > 0


def _fold_model(
    design: DesignMatrix, fit: BaseFit, fold: int, queries: Documents | None
) -> _FoldModel:
    corpus, plan = design.corpus, design.plan
    model = build_base_model(design, fit, fold)
    rows = np.flatnonzero(plan.folds.fold_of_text == fold)
    texts = corpus.documents[rows]

    # The lexicon was fitted on all texts. A word that only this fold holds must be read as it
    # would be in a new text, or held-out texts would look more familiar than new ones do.
    is_training_token = np.repeat(plan.folds.fold_of_text != fold, corpus.documents.lengths)
    seen_words = Documents.join(
        [
            _distinct_words(corpus.documents, is_training_token),
            _distinct_words(corpus.unlabelled),
            _distinct_words(corpus.names.documents),
        ]
    )
    parts = [texts] if queries is None else [texts, queries]
    documents = Documents.join([corpus.lexicon.as_new(part, seen_words) for part in parts])

    shuffled = plan.rng(RandomStream.STACKER_SAMPLE + fold).permutation(texts.distinct_rows())
    sampled = shuffled[: plan.config.linear_stacker_texts // plan.folds.n_held_out]
    sample = sample_base_scores(design, model, documents[sampled], design.truth[rows[sampled]])
    return _FoldModel(model, documents, sample, plan.folds.part_of_text[rows[sampled]])


def _fit_linear_stackers(
    design: DesignMatrix, folds: Sequence[_FoldModel], n_parts: int
) -> list[LinearStacker]:
    """Fit one linear stacker without each part, and a last one on all parts."""
    samples = (fold.sample for fold in folds)
    arrays = [np.concatenate(pieces) for pieces in zip(*samples, strict=True)]
    part_of = np.concatenate([fold.sample_parts for fold in folds])

    def fit_without(part: int | None) -> LinearStacker:
        kept = OutOfFoldScores(*(array[part_of != part] for array in arrays))
        return fit_linear_stacker(folds[0].model.score_names, kept, design.plan.config)

    return map_cancellable(fit_without, [*range(n_parts), None])


def _distinct_words(documents: Documents, is_wanted: np.ndarray | None = None) -> Documents:
    """Return one document that holds each word of the wanted tokens, and few of them twice."""
    terms, keys = documents.terms, documents.keys
    is_wanted = np.ones(len(terms), bool) if is_wanted is None else is_wanted
    kept = [np.zeros(0, np.intp)]
    for start in range(0, len(terms), _TOKENS_PER_BATCH):
        tokens = start + np.flatnonzero(is_wanted[start : start + _TOKENS_PER_BATCH])
        words, word_of_token = tf.unique((terms if keys is None else keys)[tokens])
        token_of_word = np.empty(len(words), np.intp)
        token_of_word[word_of_token.numpy()] = tokens
        kept.append(token_of_word)
    tokens = np.concatenate(kept)
    offsets = np.array([0, len(tokens)])
    return Documents(terms[tokens], offsets, keys=None if keys is None else keys[tokens])
