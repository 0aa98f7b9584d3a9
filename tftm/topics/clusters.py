"""Choosing a main topic for each training text, by hard clustering.

Texts move to the cluster that fits them best, as in k-means, and split-and-merge steps escape local
optima. `main_topic.py` says why LDA wants a main topic.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from tftm.arrays import batches_by_cost, rows_of
from tftm.data.documents import Documents
from tftm.runtime.workers import WorkerGroup
from tftm.sampling.fit_context import FitContext
from tftm.sampling.problem import Problem
from tftm.settings.arguments import PUBLIC_TERM_DOCUMENTS
from tftm.text.training_data import TokenizedCorpus
from tftm.topics.main_topic import MainTopicPrior, main_topic_log_odds, main_topic_strength

_SCORES_PER_BATCH = 2_000_000
_SMOOTHING = 2.0  # A term's prior in a cluster is on average this many times β.
_SPLIT_MERGE_STEPS = 5
_ROUNDS = 3  # Texts are reassigned this often before each split-and-merge step, and at the end.
_SPLITTING_ROUNDS = 6  # Texts move this often between the two halves of a split topic.


class Clusters(NamedTuple):
    """Each cluster's term counts and size. With an encoder, `guide` holds the centres."""

    by_term: np.ndarray  # [terms, clusters] counts plus the prior
    guide: MainTopicPrior
    sizes: np.ndarray  # [clusters] texts

    @property
    def totals(self) -> np.ndarray:
        return self.by_term.sum(0, np.float64)


class ClusterChoices(NamedTuple):
    best: np.ndarray  # [texts] the most probable cluster
    runner_up: np.ndarray  # [texts] the second most probable
    margin: np.ndarray  # [texts] the difference between their log odds


class ClusteredTexts:
    """The texts to cluster. A text's own cluster is always scored with that text left out."""

    def __init__(
        self, documents: Documents, problem: Problem, rows: np.ndarray, workers: WorkerGroup
    ) -> None:
        self._counts, self._workers = problem.counts[rows].astype(np.float32), workers
        self._lengths = self._counts.sum(1)
        self._vectors = None if documents.vectors is None else documents.vectors[rows]
        self._reserved = problem.reserved
        self._has_seed = None if problem.prior_tokens is None else problem.prior_tokens[rows]
        # With an even prior, texts of rare words would gather in the smallest clusters.
        roots = np.sqrt(workers.sum(self._counts.sum(0)).clip(1))[:, None]
        self._prior = (_SMOOTHING * problem.beta * roots / roots.mean()).astype(np.float32)

    def of_counts(self, by_term: np.ndarray) -> Clusters:
        """Make clusters from a chain's [terms, topics] counts, before any text is assigned."""
        return Clusters(by_term.astype(np.float32) + self._prior, MainTopicPrior(), np.zeros(0))

    def clusters(self, member_of: np.ndarray, n_clusters: int) -> Clusters:
        """Compute the clusters' statistics, given each text's cluster in `member_of`."""
        size = len(member_of)
        entries = (np.ones(size, np.float32), (member_of, np.arange(size)))
        members = sparse.csr_array(entries, shape=(n_clusters, size))
        by_term = self._workers.sum((members @ self._counts).toarray().T) + self._prior
        sizes = np.bincount(member_of, minlength=n_clusters)
        if self._vectors is None:
            return Clusters(by_term, MainTopicPrior(), sizes)
        mean = self._vectors.mean(0, np.float64)
        centres = members @ self._vectors / np.maximum(sizes, 1)[:, None]
        # Centres are saved, and that of a tiny cluster would reveal its texts.
        centres[sizes < PUBLIC_TERM_DOCUMENTS] = mean
        squares = np.einsum("ij,ij->i", self._vectors, self._vectors).mean(dtype=np.float64)
        spread = max(float(squares - mean @ mean), 1e-6)
        return Clusters(by_term, MainTopicPrior(centres.astype(np.float32), spread), sizes)

    def log_odds_of(self, clusters: Clusters, cluster: np.ndarray, is_member: bool) -> np.ndarray:
        """Return each text's log odds for its entry in `cluster`, leaving it out if `is_member`."""
        counts, text = self._counts, rows_of(self._counts)
        term_counts = clusters.by_term[counts.indices, cluster[text]] - is_member * counts.data
        totals = clusters.totals[cluster] - is_member * self._lengths
        shares = np.maximum(term_counts, self._prior[counts.indices, 0]) / totals[text]
        word_log_likelihood, vector_log_odds = (
            np.bincount(text, counts.data * np.log(shares), len(cluster)),
            None,
        )
        if self._vectors is not None and clusters.guide.centres is not None:
            sizes = clusters.sizes[cluster]
            is_in_centre = is_member & (sizes >= PUBLIC_TERM_DOCUMENTS)
            gaps = self._vectors - clusters.guide.centres[cluster]
            distances = (
                np.einsum("ij,ij->i", gaps, gaps)
                * (sizes.clip(1) / (sizes - is_in_centre).clip(1)) ** 2
            )
            squares = np.einsum("ij,ij->i", self._vectors, self._vectors)
            vector_log_odds = (clusters.guide.precision * (squares - distances) / 2)[:, None]
        return main_topic_log_odds(
            word_log_likelihood[:, None], vector_log_odds, self._lengths, np
        )[:, 0]

    def choose(self, clusters: Clusters, member_of: np.ndarray | None = None) -> ClusterChoices:
        """Find each text's two best clusters. `member_of` holds its present one, if any."""
        log_phi = np.log(clusters.by_term / clusters.totals).astype(np.float32)
        member_log_odds = None if member_of is None else self.log_odds_of(clusters, member_of, True)
        parts = []
        for rows in batches_by_cost(
            np.full(len(self._lengths), log_phi.shape[1]), _SCORES_PER_BATCH
        ):
            vector_log_odds, texts = None, np.arange(rows.stop - rows.start)
            if self._vectors is not None and clusters.guide.centres is not None:
                vector_log_odds = clusters.guide.vector_log_odds(
                    self._vectors[rows].astype(np.float64)
                )
            odds = main_topic_log_odds(
                self._counts[rows] @ log_phi, vector_log_odds, self._lengths[rows], np
            )
            if member_log_odds is not None and member_of is not None:
                odds[texts, member_of[rows]] = member_log_odds[rows]
            if self._reserved is not None and self._has_seed is not None:
                odds[self._reserved & (self._has_seed[rows].toarray() == 0)] = -np.inf
            best = odds.argmax(1)
            highest, odds[texts, best] = odds[texts, best], -np.inf
            parts.append((best, odds.argmax(1), highest - odds.max(1)))
        return ClusterChoices(*map(np.concatenate, zip(*parts, strict=True)))


def assign_main_topics(
    corpus: TokenizedCorpus, problem: Problem, first_counts: np.ndarray, context: FitContext
) -> tuple[sparse.csr_array, MainTopicPrior]:
    """Cluster the texts, starting from a first chain's [terms, topics] counts.

    Return the [documents, topics] tokens that each text's prior gains for its main topic, and the
    prior that chooses a main topic for new texts.
    """
    documents, n_topics, lengths = corpus.documents, problem.n_topics, problem.counts.sum(1)
    rows = np.flatnonzero(lengths if documents.vectors is None else documents.lengths)
    # A text that is repeated 500 times would otherwise be given a topic of its own.
    _, distinct, distinct_of_row = np.unique(
        documents.fingerprints()[rows], return_index=True, return_inverse=True
    )
    texts = ClusteredTexts(documents, problem, rows[distinct], context.workers)
    main_topic = texts.choose(texts.of_counts(first_counts)).best
    for step in range(_SPLIT_MERGE_STEPS + 1):
        for _ in range(_ROUNDS):
            choices = texts.choose(texts.clusters(main_topic, n_topics), main_topic)
            main_topic = choices.best
        if step < _SPLIT_MERGE_STEPS:
            main_topic = _split_and_merge(context, problem, texts, choices, step)

    tokens = (
        main_topic_strength(lengths[rows]).astype(np.int64),
        (rows, main_topic[distinct_of_row]),
    )
    guide = texts.clusters(main_topic, n_topics).guide
    return sparse.csr_array(tokens, shape=(len(documents), n_topics)), guide


def _split_and_merge(
    context: FitContext,
    problem: Problem,
    texts: ClusteredTexts,
    choices: ClusterChoices,
    number: int,
) -> np.ndarray:
    """Dissolve the least useful topics, and use their places to split others that gain more.

    Moving one text at a time never separates two themes that share a topic. Return each text's new
    main topic.
    """
    main_topic, n_topics = choices.best, problem.n_topics
    halves, gains = _split(
        texts, main_topic, n_topics, np.random.default_rng([context.seed, 5, number])
    )
    gains, losses = (
        context.workers.sum(np.bincount(main_topic, values, n_topics))
        for values in (gains, choices.margin)
    )
    if problem.reserved is not None:
        gains[problem.reserved], losses[problem.reserved] = 0, np.inf

    updated, is_touched = main_topic.copy(), np.zeros(n_topics, bool)
    splits = (topic for topic in np.argsort(-gains, kind="stable") if not is_touched[topic])
    for dissolved in np.argsort(losses, kind="stable"):
        if is_touched[dissolved] or np.isinf(losses[dissolved]):
            continue
        is_member = main_topic == dissolved
        receiver = context.workers.sum(
            np.bincount(choices.runner_up[is_member], minlength=n_topics)
        ).argmax()
        is_touched[[dissolved, receiver if losses[dissolved] else dissolved]] = True
        split = next(splits, None)
        if split is None or gains[split] <= losses[dissolved]:
            break
        is_touched[split] = True
        updated[is_member] = choices.runner_up[is_member]
        updated[(main_topic == split) & (halves == 1)] = dissolved
    return updated


def _split(
    texts: ClusteredTexts, main_topic: np.ndarray, n_topics: int, generator: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Split every topic in two. Return each text's half, and the log odds that it gains there."""
    whole = texts.log_odds_of(texts.clusters(main_topic, n_topics), main_topic, is_member=True)
    parts = 2 * main_topic + generator.integers(2, size=len(main_topic))
    for _ in range(_SPLITTING_ROUNDS):
        clusters = texts.clusters(parts, 2 * n_topics)
        staying = texts.log_odds_of(clusters, parts, is_member=True)
        moving = texts.log_odds_of(clusters, parts ^ 1, is_member=False)
        parts = parts ^ (moving > staying)
    return parts % 2, np.maximum(staying, moving) - whole
