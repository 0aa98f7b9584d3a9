"""Texts in clusters of one topic each, and how well a text fits a cluster."""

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
from tftm.topics.main_topic import Guide, log_odds, prior_tokens

_SCORES_AT_ONCE = 2_000_000
_SMOOTHING = 2.0  # times β, on average


class Clusters(NamedTuple):
    by_term: np.ndarray  # [terms, clusters] with the prior
    guide: Guide
    sizes: np.ndarray  # [clusters] texts

    @property
    def totals(self) -> np.ndarray:
        return self.by_term.sum(0, np.float64)


class Choices(NamedTuple):
    best: np.ndarray  # [texts]
    runner_up: np.ndarray
    lead: np.ndarray  # in log odds


class ClusteredTexts:
    """A text's own cluster is always judged as it would be without that text."""

    def __init__(
        self, documents: Documents, problem: Problem, rows: np.ndarray, workers: WorkerGroup
    ) -> None:
        self._counts, self._team = problem.counts[rows].astype(np.float32), workers
        self._lengths = self._counts.sum(1)
        self._vectors = None if documents.vectors is None else documents.vectors[rows]
        self._reserved = problem.reserved
        self._holders = None if problem.prior_tokens is None else problem.prior_tokens[rows]
        # With an even prior, texts of rare words would gather in the smallest clusters.
        roots = np.sqrt(workers.sum(self._counts.sum(0)).clip(1))[:, None]
        self._prior = (_SMOOTHING * problem.beta * roots / roots.mean()).astype(np.float32)

    def of_counts(self, by_term: np.ndarray) -> Clusters:
        return Clusters(by_term.astype(np.float32) + self._prior, Guide(), np.zeros(0))

    def clusters(self, member_of: np.ndarray, n_clusters: int) -> Clusters:
        size = len(member_of)
        entries = (np.ones(size, np.float32), (member_of, np.arange(size)))
        members = sparse.csr_array(entries, shape=(n_clusters, size))
        by_term = self._team.sum((members @ self._counts).toarray().T) + self._prior
        sizes = np.bincount(member_of, minlength=n_clusters)
        if self._vectors is None:
            return Clusters(by_term, Guide(), sizes)
        mean = self._vectors.mean(0, np.float64)
        centres = members @ self._vectors / np.maximum(sizes, 1)[:, None]
        centres[sizes < PUBLIC_TERM_DOCUMENTS] = mean  # or they would give their texts away
        squares = np.einsum("ij,ij->i", self._vectors, self._vectors).mean(dtype=np.float64)
        spread = max(float(squares - mean @ mean), 1e-6)
        return Clusters(by_term, Guide(centres.astype(np.float32), spread), sizes)

    def fit_to(self, clusters: Clusters, cluster: np.ndarray, is_own: bool) -> np.ndarray:
        """Each text's log odds for one cluster."""
        counts, text = self._counts, rows_of(self._counts)
        uses = clusters.by_term[counts.indices, cluster[text]] - is_own * counts.data
        totals = clusters.totals[cluster] - is_own * self._lengths
        shares = np.maximum(uses, self._prior[counts.indices, 0]) / totals[text]
        by_words, by_vector = np.bincount(text, counts.data * np.log(shares), len(cluster)), None
        if self._vectors is not None and clusters.guide.centres is not None:
            sizes = clusters.sizes[cluster]
            pulls = is_own & (sizes >= PUBLIC_TERM_DOCUMENTS)
            gaps = self._vectors - clusters.guide.centres[cluster]
            distances = (
                np.einsum("ij,ij->i", gaps, gaps) * (sizes.clip(1) / (sizes - pulls).clip(1)) ** 2
            )
            squares = np.einsum("ij,ij->i", self._vectors, self._vectors)
            by_vector = (clusters.guide.precision * (squares - distances) / 2)[:, None]
        return log_odds(by_words[:, None], by_vector, self._lengths, np)[:, 0]

    def choose(self, clusters: Clusters, member_of: np.ndarray | None = None) -> Choices:
        log_phi = np.log(clusters.by_term / clusters.totals).astype(np.float32)
        own = None if member_of is None else self.fit_to(clusters, member_of, True)
        parts = []
        for rows in batches_by_cost(np.full(len(self._lengths), log_phi.shape[1]), _SCORES_AT_ONCE):
            by_vector, texts = None, np.arange(rows.stop - rows.start)
            if self._vectors is not None and clusters.guide.centres is not None:
                by_vector = clusters.guide.by_vector(self._vectors[rows].astype(np.float64))
            odds = log_odds(self._counts[rows] @ log_phi, by_vector, self._lengths[rows], np)
            if own is not None and member_of is not None:
                odds[texts, member_of[rows]] = own[rows]
            if self._reserved is not None and self._holders is not None:
                odds[self._reserved & (self._holders[rows].toarray() == 0)] = -np.inf
            best = odds.argmax(1)
            highest, odds[texts, best] = odds[texts, best], -np.inf
            parts.append((best, odds.argmax(1), highest - odds.max(1)))
        return Choices(*map(np.concatenate, zip(*parts, strict=True)))


_REPAIRS, _ROUNDS, _SPLITTING_ROUNDS = 5, 3, 6


def settle(
    corpus: TokenizedCorpus, problem: Problem, start: np.ndarray, context: FitContext
) -> tuple[sparse.csr_array, Guide]:
    """Each document's [documents, topics] prior tokens, from a first chain's [terms, topics]."""
    documents, n_topics, lengths = corpus.documents, problem.n_topics, problem.counts.sum(1)
    rows = np.flatnonzero(lengths if documents.vectors is None else documents.lengths)
    # A text that is repeated 500 times would otherwise be given a topic of its own.
    _, distinct, copy_of = np.unique(
        documents.fingerprints()[rows], return_index=True, return_inverse=True
    )
    texts = ClusteredTexts(documents, problem, rows[distinct], context.workers)
    main = texts.choose(texts.of_counts(start)).best
    for repair in range(_REPAIRS + 1):
        for _ in range(_ROUNDS):
            choices = texts.choose(texts.clusters(main, n_topics), main)
            main = choices.best
        if repair < _REPAIRS:
            main = _repaired(context, problem, texts, choices, repair)

    tokens = (prior_tokens(lengths[rows]).astype(np.int64), (rows, main[copy_of]))
    guide = texts.clusters(main, n_topics).guide
    return sparse.csr_array(tokens, shape=(len(documents), n_topics)), guide


def _repaired(
    context: FitContext, problem: Problem, texts: ClusteredTexts, choices: Choices, number: int
) -> np.ndarray:
    """Give up topics that are little missed, to split those that gain more by it.

    Moving one text at a time never parts two themes that share a topic.
    """
    main, n_topics = choices.best, problem.n_topics
    halves, gains = _split(texts, main, n_topics, np.random.default_rng([context.seed, 5, number]))
    gains, losses = (
        context.workers.sum(np.bincount(main, own, n_topics)) for own in (gains, choices.lead)
    )
    if problem.reserved is not None:
        gains[problem.reserved], losses[problem.reserved] = 0, np.inf

    repaired, is_touched = main.copy(), np.zeros(n_topics, bool)
    splits = (topic for topic in np.argsort(-gains, kind="stable") if not is_touched[topic])
    for spare in np.argsort(losses, kind="stable"):
        if is_touched[spare] or np.isinf(losses[spare]):
            continue
        own = main == spare
        heir = context.workers.sum(np.bincount(choices.runner_up[own], minlength=n_topics)).argmax()
        is_touched[[spare, heir if losses[spare] else spare]] = True
        split = next(splits, None)
        if split is None or gains[split] <= losses[spare]:
            break
        is_touched[split] = True
        repaired[own] = choices.runner_up[own]
        repaired[(main == split) & (halves == 1)] = spare
    return repaired


def _split(
    texts: ClusteredTexts, main: np.ndarray, n_topics: int, generator: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Every topic in two: each text's half, and the log odds that it gains there."""
    whole = texts.fit_to(texts.clusters(main, n_topics), main, is_own=True)
    parts = 2 * main + generator.integers(2, size=len(main))
    for _ in range(_SPLITTING_ROUNDS):
        clusters = texts.clusters(parts, 2 * n_topics)
        staying = texts.fit_to(clusters, parts, is_own=True)
        moving = texts.fit_to(clusters, parts ^ 1, is_own=False)
        parts = parts ^ (moving > staying)
    return parts % 2, np.maximum(staying, moving) - whole
