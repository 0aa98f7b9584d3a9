"""What every scorer provides, and the one graph that turns its scores into suggestions."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
import tensorflow as tf
from scipy import sparse

from tftm.data.documents import UNKNOWN, Documents
from tftm.data.label_space import LabelSpace
from tftm.data.rankings import Choice, Rankings
from tftm.runtime.overlap import Overlap
from tftm.runtime.workers import WorkerGroup
from tftm.tensors.bags import Tokens
from tftm.text.lexicon import Lexicon
from tftm.topics.topic_model import Topics

type State = dict[str, Any]  # plain values, arrays and sparse matrices, as a file holds them


class Learned(NamedTuple):
    """What a scorer, or one of the ranker's signals, is built from."""

    state: State  # its own
    topics: Topics
    labels: LabelSpace


class Names(NamedTuple):
    """Labels' names, keywords and descriptions. Each label's come together, its own name first."""

    documents: Documents
    label: np.ndarray  # [phrases]
    # [labels] those of a vocabulary. Of any other, a fit without its examples would know nothing.
    listed: np.ndarray

    def by_label(self, n_labels: int) -> sparse.csr_array:
        """0/1 [labels, phrases]"""
        size = len(self.label)
        entries = (np.ones(size, np.float32), (self.label, np.arange(size)))
        return sparse.csr_array(entries, shape=(n_labels, size))


class Pool(Protocol):
    """Unlabelled texts to learn from."""

    documents: Documents

    def seeded(self, labelled: Topics) -> Topics:
        """The labelled texts' topics, with the labels' own words added."""

    def sample(self, seeded: Topics, chances: sparse.csr_array, name: str) -> Topics:
        """With the unlabelled texts' words added, given their [texts, labels] chances."""


class Training(NamedTuple):
    """What a supervised scorer learns from."""

    lexicon: Lexicon
    documents: Documents
    labels: LabelSpace
    truth: sparse.csr_array  # 0/1 [texts, labels]; an empty row means that no label applies
    groups: np.ndarray  # [texts] equal where texts must share a fold
    topics: Callable[[], Topics]  # which waits for the sampler
    refit_topics: Callable[[np.ndarray, str], Topics]  # on some rows alone, under a name
    remember: Callable[[str, Callable[[], Any]], Any]  # a step's result, perhaps from a checkpoint
    names: Names
    pool: Pool
    questions: Documents | None  # other texts for the folds' models to answer
    omit_signals: list[str]
    seed: int
    workers: WorkerGroup
    overlap: Overlap
    every_fold: bool  # whether all five folds are held out in turn, however many the texts are
    repeats: np.ndarray | None = None  # [texts] as how many examples each counts


class OutOfFold(NamedTuple):
    """Training texts' rankings, each by a model that never saw it, and then any questions'."""

    rankings: Rankings
    n_folds: int
    rows: np.ndarray  # those training texts, ascending
    counted: np.ndarray  # places among them of one of each set of copies


class Lessons(NamedTuple):
    """What fitting a scorer gives."""

    state: State
    topics: Topics  # which may have learned from the pool
    out_of_fold: OutOfFold | None = None
    guessed: sparse.csr_array | None = None  # 0/1 [the pool's texts, labels]


class Judgement(NamedTuple):
    """Scores for the labels that a ranking could hold."""

    scores: tf.Tensor  # [texts, k]
    labels: tf.Tensor | None = None  # [texts, k], or None for all in order
    familiar: tf.Tensor | bool = True  # [texts] enough like the training texts to need a label


class Scorer(ABC):
    """Plain tf ops with dynamic shapes."""

    choice: Choice
    reads_minor_terms = False  # whether stop words, numbers and signs alone can give a label
    reads_any_word = False  # whether words that it never saw can
    # Scratch memory beyond a few rows of scores, from which batches are sized.
    floats_a_text, floats_a_token = 0, 32
    lookup_tables: Sequence[tf.lookup.StaticHashTable] = ()  # that its ops use

    @abstractmethod
    def __init__(self, learned: Learned) -> None: ...

    @classmethod
    def fit(cls, training: Training) -> Lessons:
        return Lessons({}, training.topics())

    @abstractmethod
    def scores(self, tokens: Tokens) -> tf.Tensor:
        """[documents, labels], higher being better."""

    def judge(self, tokens: Tokens, depth: tf.Tensor, allowed: tf.Tensor) -> Judgement:
        """Of at least each text's best label, and its `depth` best `allowed` ones."""
        return Judgement(self.scores(tokens))

    def probabilities(self, scores: tf.Tensor) -> tf.Tensor:
        """For each text's best scores in any order, or all of them. Rises with the score."""
        return scores

    @abstractmethod
    def evidence(self, tokens: Tokens, labels: tf.Tensor) -> tf.Tensor:
        """[tokens, k]: what each token adds to its document's own [documents, k] labels."""

    def rank(
        self, n_topical: int, tokens: Tokens, depth: tf.Tensor, allowed: tf.Tensor, rule: tf.Tensor
    ) -> Rankings:
        """The `depth` best `allowed` labels. `rule` holds the `Choice` of how many are given."""
        topical = tokens.count((tokens.term >= 0) & (tokens.term < n_topical)) > 0
        has_words = tokens.count(tokens.term >= 0) > 0 if self.reads_minor_terms else topical
        if self.reads_any_word:
            topical = has_words = tokens.count(tokens.term >= UNKNOWN) > 0
        every_score, judged, familiar = self.judge(tokens, depth, allowed)
        wanted = allowed if judged is None else tf.gather(allowed, judged)
        scores, labels = tf.math.top_k(tf.where(wanted, every_score, -np.inf), depth)
        if judged is not None:
            labels = tf.gather(judged, labels, batch_dims=1)
        present = tf.gather(allowed, labels) & has_words[:, None]
        scores = tf.where(present, scores, 0.0)
        # Probabilities may be relative to the best score, which need not be an allowed label's.
        best = tf.reduce_max(every_score, 1, keepdims=True)
        chances = tf.where(present, self.probabilities(tf.concat([best, scores], 1))[:, 1:], 0.0)

        choice = Choice(*tf.unstack(rule, len(Choice._fields)))
        # Leaving out the best label must not force a poor one in, unless every text has just one.
        forced = ((scores >= best) | (choice.least == choice.most)) & (topical & familiar)[:, None]
        choice = choice._replace(least=tf.where(forced, choice.least, 0.0))
        chosen = choice.chosen(scores, chances, tf.range(depth, dtype=tf.float32))
        n_chosen = tf.reduce_sum(tf.cast(chosen, tf.int32), 1)
        return Rankings(tf.where(present, labels, -1), scores, chances, n_chosen, has_words)
