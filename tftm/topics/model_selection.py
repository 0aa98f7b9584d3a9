"""Choosing the number of topics, by fitting several numbers and comparing the results."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.special import logsumexp
from sklearn.preprocessing import normalize

from tftm.data.documents import Documents
from tftm.data.splits import N_FOLDS, assign_folds
from tftm.errors import logger
from tftm.sampling.chain import ChainResult, lay_out
from tftm.sampling.fit_context import FitContext
from tftm.sampling.problem import TopicTerms
from tftm.sampling.watcher import write_curve
from tftm.settings.arguments import LDASettings
from tftm.text.training_data import TokenizedCorpus
from tftm.topics.chains import Rows, make_topics
from tftm.topics.lda import LDASampler
from tftm.topics.topic_model import Topics

_AUTO_COUNTS = (2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 20, 24, 28, 32, 40, 48, 56, 64, 80, 96, 112,
                128, 160, 200)  # fmt: skip
_CFS_COUNTS = (2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 100)
# K topics add _PENALTY_PER_TOPIC * K + _PENALTY_PER_LOG_TOPICS * log(K) to the log perplexity.
_PENALTY_PER_TOPIC = 0.004
_PENALTY_PER_LOG_TOPICS = 0.015
_MIN_SHARE_KEPT = 0.65  # Merging keeps at least this share of the best trial's topics.
_MIN_TEXTS_PER_TOPIC = 5
_MAX_TEXTS_PER_FOLD = 500
# One fold of a small corpus gives a noisy curve, so folds are added up to this many tokens.
_ENOUGH_TOKENS = 5000
# The rest apply only to n_topics="auto".
_AUTO_FOLD_GROWTH = 4  # Its folds may be this many times larger.
_AUTO_SMOOTHING = 0.5  # Each topic gains this share of the average topic's counts.
_MAX_TRIAL_TOKENS = 1_000_000  # Trials use a sample of a larger corpus.


class TopicCountSearch:
    """Tries growing numbers of topics, and records each one's result in `curve`."""

    def __init__(
        self,
        corpus: TokenizedCorpus,
        settings: LDASettings,
        context: FitContext,
        sampler: LDASampler,
    ) -> None:
        self._corpus, self._settings, self._context = corpus, settings, context
        self._sampler = sampler
        self._rows, self._is_auto = np.arange(len(corpus.documents)), settings.n_topics == "auto"
        self.curve: list[list[float]] = []  # (topics, the measure's value)
        # A trial is its topics and the texts that were held out from them.
        self._last_trial: tuple[Topics, Documents] | None = None
        self._best_trial: tuple[Topics, Documents] | None = None

    def choose_by_penalised_perplexity(self) -> int:
        """Choose the number for `n_topics="auto"`.

        Held-out perplexity alone always favours more topics, so each topic adds a penalty.
        """
        documents = self._corpus.documents.below(self._corpus.lexicon.n_topical)
        # One text that is held out 500 times would decide the matter.
        distinct = documents.distinct_rows()
        shuffled = np.random.default_rng([self._context.seed, 4]).permutation(distinct)
        enough = np.searchsorted(np.cumsum(documents.lengths[shuffled]), _MAX_TRIAL_TOKENS)
        self._rows = np.sort(shuffled[: max(enough, 2 * _MAX_TEXTS_PER_FOLD)])
        n_topics = self._best(
            "perplexity",
            self._feasible_counts(_AUTO_COUNTS),
            lambda n_topics, perplexity: np.log(perplexity) + _penalty(n_topics),
            patience=3,
        )
        if self._best_trial:
            # A chain needs spare topics to find every theme, and leaves some themes in pieces.
            min_topics = max(self._min_topics, round(_MIN_SHARE_KEPT * n_topics), 2)
            n_topics = _count_after_merging(*self._best_trial, min_topics)
        logger.info("Chose %d topics", n_topics)
        return n_topics

    def choose_by_criterion(self, criterion: str, given: Sequence[int] | None) -> int:
        """Choose CFS-LDA's number, with no penalty, from the `given` numbers or the defaults."""
        sign = 1 if criterion == "perplexity" else -1
        counts, patience = self._feasible_counts(_CFS_COUNTS), 2
        if given is not None:
            counts = sorted(set(map(int, given)))
            # If none has room, the fit itself says so.
            counts = [count for count in counts if count >= self._min_topics] or counts[-1:]
            patience = len(counts)
        n_topics = self._best(
            criterion, counts, lambda _, value: sign * value, patience, try_at_least=16
        )
        logger.info("Chose %d topics by %s", n_topics, criterion)
        return n_topics

    def _best(
        self,
        criterion: str,
        counts: list[int],
        cost: Callable[[float, float], float],
        patience: int,
        try_at_least: int = 8,
    ) -> int:
        """Return the count with the lowest `cost(count, the criterion's value)`.

        Stop after `patience` counts with no gain. Small counts give noisy values, so never stop
        before reaching `try_at_least` topics.
        """
        if len(counts) == 1:
            return counts[0]
        measure = self._perplexity if criterion == "perplexity" else self._harmonic_mean
        for n_topics in counts:
            if np.isnan(value := measure(n_topics)):
                logger.warning(
                    "The texts are too few or short to compare; using %d topics", n_topics
                )
                return n_topics
            self.curve.append([n_topics, value])
            best = int(np.argmin([cost(*point) for point in self.curve]))
            if counts[best] == n_topics:
                self._best_trial = self._last_trial
            if len(self.curve) - best > patience and n_topics >= try_at_least:
                break
        if self._context.logdir:
            write_curve(self._context.logdir / "search", f"topics/{criterion}", self.curve)
        return counts[best]

    @property
    def _min_topics(self) -> int:
        """The fewest topics that leave room for the named and seeded ones, and for other texts."""
        return max(self._sampler.min_topics, self._sampler.n_seeded + 1)

    def _feasible_counts(self, counts: Sequence[int]) -> list[int]:
        min_topics, max_topics = (
            max(self._min_topics, counts[0]),
            len(self._rows) // _MIN_TEXTS_PER_TOPIC,
        )
        return [min_topics, *(count for count in counts if min_topics < count <= max_topics)]

    def _perplexity(self, n_topics: int) -> float:
        """Return the held-out perplexity, or NaN if the texts are too few or too short."""
        corpus, context = self._corpus, self._context
        documents = corpus.documents[self._rows].below(corpus.lexicon.n_topical)
        texts_per_fold = _MAX_TEXTS_PER_FOLD * (_AUTO_FOLD_GROWTH if self._is_auto else 1)
        n_folds = max(N_FOLDS, len(documents) // texts_per_fold)
        folds = assign_folds(
            documents.fingerprints(), np.random.default_rng([context.seed, 1]), n_folds
        )
        folds[documents.lengths < 2] = -1  # completion needs two terms, so these stay in training
        logs = []
        for fold in range(N_FOLDS):
            is_held_out = folds == fold
            enough = documents.lengths[(folds >= 0) & (folds < fold)].sum() >= _ENOUGH_TOKENS
            if is_held_out.any() and documents.lengths[~is_held_out].any() and not enough:
                counts, record = self._trial(self._rows[~is_held_out], n_topics, fold)
                counts = _smoothed(counts) if self._is_auto else counts
                topics = make_topics(self._settings, counts, record.alpha, record.beta)
                logs.append(np.log(topics.perplexity(documents[is_held_out])))
                self._last_trial = (topics, documents[is_held_out])
        logs = [value for value in logs if not np.isnan(value)]
        return float(np.exp(np.mean(logs))) if logs else np.nan

    def _harmonic_mean(self, n_topics: int) -> float:
        """Return the logarithm of the harmonic mean of p(w | z) over the kept samples."""
        logs = self._trial(slice(None), n_topics, likelihoods=True).record.word_log_likelihoods
        return float(np.log(len(logs)) - logsumexp(np.negative(logs)))

    def _trial(self, rows: Rows, n_topics: int, fold: int = 0, **options: bool) -> ChainResult:
        layout, settings = lay_out(self._sampler.problem(rows, n_topics)), self._settings
        options["learn_priors"] = settings.learn_priors
        return self._context.run_chain(
            f"search-{n_topics}-{fold}", layout, settings.schedule(), None, **options
        )


def _penalty(n_topics: float) -> float:
    return _PENALTY_PER_TOPIC * n_topics + _PENALTY_PER_LOG_TOPICS * np.log(n_topics)


def _smoothed(counts: TopicTerms) -> TopicTerms:
    """Mix some of the whole corpus into each topic.

    Otherwise small topics would be penalised for words that they lack by chance, and short texts
    would get very few topics.
    """
    by_term = counts.matrix().toarray()
    shared = _AUTO_SMOOTHING * by_term.mean(1, keepdims=True)
    return TopicTerms.of_matrix(sparse.csr_array(by_term + shared))


def _count_after_merging(topics: Topics, held_out: Documents, min_topics: int) -> int:
    """Merge pairs of topics while that lowers the penalised perplexity, and count those left."""
    held_out = replace(held_out, vectors=None)
    topics = replace(topics, alpha=float(np.mean(topics.alpha)))

    def cost(candidate: Topics) -> float:
        return np.log(candidate.perplexity(held_out)) + _penalty(candidate.counts.n_topics)

    lowest = cost(topics)
    while topics.counts.n_topics > min_topics:
        trials = [_merged(topics, *pair) for pair in _closest_pairs(topics, held_out)]
        costs = np.array(list(map(cost, trials)))
        if not costs.min() < lowest:
            break
        topics, lowest = trials[costs.argmin()], costs.min()
    return topics.counts.n_topics


def _closest_pairs(topics: Topics, documents: Documents) -> set[tuple[int, int]]:
    """Return pairs to try merging: the two most similar, and the smallest with its nearest.

    Similarity is measured once over the topics' words, and once over their texts.
    """
    smallest, pairs = int(np.argmin(topics.counts.topic_total)), set()
    for shares in (topics.counts.matrix(), sparse.csr_array(topics.proportions(documents))):
        roots = normalize(shares.T.sqrt())
        similarity = (roots @ roots.T).toarray() - 2 * np.eye(topics.counts.n_topics)
        first, second = np.unravel_index(similarity.argmax(), similarity.shape)
        pairs |= {(int(first), int(second)), (int(similarity[smallest].argmax()), smallest)}
    return pairs


def _merged(topics: Topics, kept: int, absorbed: int) -> Topics:
    target = np.eye(topics.counts.n_topics, dtype=np.float32)
    target[absorbed, kept] = 1
    joining = sparse.csr_array(np.delete(target, absorbed, 1))
    return replace(topics, counts=TopicTerms.of_matrix(topics.counts.matrix() @ joining))
