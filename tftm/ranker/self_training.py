"""Learning from unlabelled texts, in rounds of pseudo-labelling them and sampling their words."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from scipy import sparse
from scipy.special import softmax

from tftm.arrays import largest_in_rows, rows_of, with_values
from tftm.ranker.base_model import BaseModel, SignalParams
from tftm.ranker.config import RankerConfig
from tftm.ranker.design_matrix import DesignMatrix, TrainingSplit
from tftm.ranker.linear_stacker import LOGIT_SCALE, prior_linear_stacker
from tftm.ranker.plan import Fold, stage_name
from tftm.ranker.signals import SIGNALS
from tftm.ranker.signals.label_statistics import label_prior
from tftm.runtime.concurrency import stop_if_cancelled
from tftm.sampling.chain import lay_out
from tftm.sampling.fit_context import FitContext
from tftm.sampling.problem import Problem, TopicTerms
from tftm.tensors.bags import Tokens
from tftm.tensors.graphs import eagerly, in_batches
from tftm.text.training_data import LabelledCorpus
from tftm.topics.labeled_lda import UNLABELLED_SCHEDULE
from tftm.topics.topic_model import Topics

# The labels' shares are balanced by this many damped fixed-point steps.
_BALANCE_STEPS = 8
_BALANCE_DAMPING = 0.7


class BaseFit(NamedTuple):
    """All that one base model has learned."""

    signals: SignalParams
    topics: Topics
    pseudo_labels: sparse.csr_array  # [unlabelled texts, labels] The last round's probabilities.


def self_train(
    design: DesignMatrix, fold: Fold, signals: SignalParams, topics: Topics, context: FitContext
) -> BaseFit:
    """Update one base model's topics, and the encoder's signal if it has one. The SVM never
    trains on pseudo-labels. With no unlabelled texts, nothing changes.

    Each fold does this for itself, or its held-out labels would leak in through the pseudo-labels.
    """
    corpus, plan = design.corpus, design.plan
    pseudo_labels = sparse.csr_array((len(corpus.unlabelled), len(corpus.labels)), dtype=np.float32)
    if not len(corpus.unlabelled):
        return BaseFit(signals, topics, pseudo_labels)

    split = TrainingSplit(design, fold)
    known_labels = design.known_labels(split.text_rows)
    counts = corpus.unlabelled.counts(corpus.lexicon.n_topical)
    topics = anchored = _with_name_tokens(topics, corpus, plan.config)
    for number in range(1, plan.self_training_rounds + 1):
        stop_if_cancelled()
        scoring = {name: params for name, params in signals.items() if SIGNALS[name].score_names}
        teacher = BaseModel(scoring, topics, corpus.labels, design.ngrams, known_labels)
        pseudo_labels = _pseudo_label(teacher, split)
        rows = _confident_rows(pseudo_labels, counts, corpus, plan.config)
        name = f"{stage_name(fold)}-pool-{number}"
        topics = _with_texts(anchored, counts[rows], pseudo_labels[rows], split, name, context)
        signals = {
            name: SIGNALS[name].self_train(params, split, pseudo_labels)
            for name, params in signals.items()
        }
    return BaseFit(signals, topics, pseudo_labels)


def _pseudo_label(teacher: BaseModel, split: TrainingSplit) -> sparse.csr_array:
    """Return [unlabelled texts, labels] probabilities, which sum to 1 over a few candidates."""
    texts, n_labels, config = split.corpus.unlabelled, len(split.corpus.labels), split.config
    linear = prior_linear_stacker(teacher.score_names, config)

    def candidates(tokens: Tokens) -> tuple[tf.Tensor, tf.Tensor]:
        batch = teacher.shortlist(tokens, linear, min(config.pseudo_label_candidates, n_labels))
        return batch.shortlist, batch.shortlist_scores

    labels, scores = in_batches(
        eagerly(candidates), texts, floats_per_text=4 * n_labels, floats_per_token=8
    )
    logits = config.pseudo_label_sharpening * LOGIT_SCALE * scores
    # Left alone, a label that starts ahead would take ever more texts. So each label's logits get
    # a bias, which pulls its total part of the way towards its expected share.
    expected, biases = len(texts) * label_prior(split.texts_per_label), np.zeros(n_labels)
    balance = config.pseudo_label_balance
    for _ in range(_BALANCE_STEPS):
        probabilities = softmax(logits + biases[labels], 1)
        totals = np.bincount(labels.ravel(), probabilities.ravel(), n_labels)
        pull = balance * np.log((expected + 1) / (totals + 1))
        biases += _BALANCE_DAMPING * (pull - (1 - balance) * biases)
    row_starts = labels.shape[1] * np.arange(len(texts) + 1)
    stored = (probabilities.ravel(), labels.ravel(), row_starts)
    return sparse.csr_array(stored, (len(texts), n_labels), np.float32)


def _confident_rows(
    pseudo_labels: sparse.csr_array,
    counts: sparse.csr_array,
    corpus: LabelledCorpus,
    config: RankerConfig,
) -> np.ndarray:
    """Choose the unlabelled texts whose pseudo-labels are sure enough to sample their words."""
    confidence = pseudo_labels.max(1).toarray()
    n_rows = int(config.confident_share * len(confidence))
    rows = np.sort(np.argsort(-confidence, kind="stable")[:n_rows])
    if len(corpus.documents) or corpus.unlabelled.vectors is not None:
        return rows
    # Names are all that there is to go by, so a text without a word of any name is a mere guess.
    name_terms = np.unique(corpus.names.documents.below(counts.shape[1]).terms)
    return rows[counts[rows][:, name_terms].sum(1) > 0]


def _with_name_tokens(topics: Topics, corpus: LabelledCorpus, config: RankerConfig) -> Topics:
    """Add some tokens of each label's names to its topics."""
    words = corpus.names.documents.counts(corpus.lexicon.n_topical)
    by_label = (corpus.names.by_label(len(corpus.labels)) @ words).sqrt()
    tokens = config.tokens_per_name_word * by_label.T @ _label_topics(corpus)
    return replace(topics, counts=TopicTerms.of_matrix(topics.counts.matrix() + tokens))


def _with_texts(
    topics: Topics,
    counts: sparse.csr_array,
    pseudo_labels: sparse.csr_array,
    split: TrainingSplit,
    name: str,
    context: FitContext,
) -> Topics:
    """Sample unlabelled texts' words among their likeliest labels' topics, and add the counts."""
    if not counts.nnz:
        return topics
    config, token_weight = split.config, split.config.unlabelled_token_weight
    priors = largest_in_rows(pseudo_labels, config.topic_candidates) @ _label_topics(split.corpus)
    shares = priors.data / priors.sum(1)[rows_of(priors)]
    priors = with_values(priors, config.unlabelled_alpha_total * shares + 1e-4).sorted_indices()

    # The present counts must stay fixed. They go in as one document for each topic, which has that
    # topic as its only candidate, and are scaled up because the new tokens weigh less.
    present, n_topics = topics.counts.matrix(), topics.counts.n_topics
    fixed = (present.T / token_weight).rint().astype(np.int32)
    documents = sparse.vstack([counts, fixed], "csr")
    candidates = sparse.vstack([priors, sparse.eye_array(n_topics)], "csr")
    layout = lay_out(Problem(documents, n_topics, candidates, candidates.data, topics.beta))
    chain = context.run_chain(name, layout, UNLABELLED_SCHEDULE, readings=False)
    added = token_weight * (chain.counts.matrix() - fixed.T)
    added = with_values(added, added.data * (added.data > 1e-3))  # Drop rounding errors.
    return replace(topics, counts=TopicTerms.of_matrix(present + added))


def _label_topics(corpus: LabelledCorpus) -> sparse.csr_array:
    """Return the [labels, topics] matrix that shares each label evenly among its topics."""
    return corpus.labels.membership().T.tocsr() / np.float32(corpus.labels.topics_per_label)
