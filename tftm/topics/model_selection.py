"""Choosing the number of topics, by fitting several numbers."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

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
from tftm.topics.chains import make_topics
from tftm.topics.lda import OpenTopics
from tftm.topics.topic_model import Topics

_AUTO_COUNTS = (2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 20, 24, 28, 32, 40, 48, 56, 64, 80, 96, 112,
                128, 160, 200)  # fmt: skip
_CFS_COUNTS = (2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 100)
_PRICE, _GROWTH_PRICE = 0.004, 0.015  # in log perplexity, of a topic and of the log of their number
_LEAST_KEPT = 0.65  # of the best trial's topics, when some are merged
_LEAST_TEXTS_A_TOPIC = 5
# One fold of a small corpus gives a curve that is mostly noise, so more are used until enough.
_MOST_TEXTS_A_FOLD, _ENOUGH_TOKENS = 500, 5000
_AUTO_FOLD_GROWTH, _AUTO_SMOOTHING = 4, 0.5
_MOST_TOKENS = 1_000_000  # that a trial of `worthwhile_count` is fitted on


class Search:
    def __init__(
        self,
        corpus: TokenizedCorpus,
        settings: LDASettings,
        context: FitContext,
        open_topics: OpenTopics,
    ) -> None:
        self._corpus, self._settings, self._context = corpus, settings, context
        self._open_topics = open_topics
        self._rows, self._is_auto = np.arange(len(corpus.documents)), settings.n_topics == "auto"
        self.curve: list[list[float]] = []  # (topics, the measure's value)
        # Topics, and texts that they were not fitted on.
        self._last_trial: tuple[Topics, Documents] | None = None
        self._best_trial: tuple[Topics, Documents] | None = None

    def worthwhile_count(self) -> int:
        """Perplexity alone always asks for more topics, so each one has a price."""
        documents = self._corpus.documents.below(self._corpus.lexicon.n_topical)
        # One text that is held out 500 times would decide the matter.
        distinct = documents.distinct_rows()
        shuffled = np.random.default_rng([self._context.seed, 4]).permutation(distinct)
        enough = np.searchsorted(np.cumsum(documents.lengths[shuffled]), _MOST_TOKENS)
        self._rows = np.sort(shuffled[: max(enough, 2 * _MOST_TEXTS_A_FOLD)])
        n_topics = self._best(
            "perplexity",
            self._within_reach(_AUTO_COUNTS),
            lambda n_topics, perplexity: np.log(perplexity) + _price(n_topics),
            patience=3,
        )
        if self._best_trial:
            # A chain needs spare topics to find every theme, and leaves some themes in pieces.
            least = max(self._least, round(_LEAST_KEPT * n_topics), 2)
            n_topics = _after_merging(*self._best_trial, least)
        logger.info("Chose %d topics", n_topics)
        return n_topics

    def best_count(self, criterion: str, given: Sequence[int] | None) -> int:
        """CFS-LDA's search, by the measure alone."""
        sign = 1 if criterion == "perplexity" else -1
        counts, patience = self._within_reach(_CFS_COUNTS), 2
        if given is not None:
            counts = sorted(set(map(int, given)))
            # If none has room, the fit itself says so.
            counts = [count for count in counts if count >= self._least] or counts[-1:]
            patience = len(counts)
        n_topics = self._best(criterion, counts, lambda _, value: sign * value, patience, up_to=16)
        logger.info("Chose %d topics by %s", n_topics, criterion)
        return n_topics

    def _best(
        self,
        criterion: str,
        counts: list[int],
        cost: Callable[[float, float], float],
        patience: int,
        up_to: int = 8,
    ) -> int:
        """Past the noisy counts `up_to` some size, it ends after so many with no gain."""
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
            if len(self.curve) - best > patience and n_topics >= up_to:
                break
        if self._context.logdir:
            write_curve(self._context.logdir / "search", f"topics/{criterion}", self.curve)
        return counts[best]

    @property
    def _least(self) -> int:
        """There must be room for the named and seeded topics, and for other texts."""
        return max(self._open_topics.least, self._open_topics.n_seeded + 1)

    def _within_reach(self, counts: Sequence[int]) -> list[int]:
        least, most = max(self._least, counts[0]), len(self._rows) // _LEAST_TEXTS_A_TOPIC
        return [least, *(count for count in counts if least < count <= most)]

    def _perplexity(self, n_topics: int) -> float:
        corpus, context = self._corpus, self._context
        documents = corpus.documents[self._rows].below(corpus.lexicon.n_topical)
        a_fold = _MOST_TEXTS_A_FOLD * (_AUTO_FOLD_GROWTH if self._is_auto else 1)
        n_folds = max(N_FOLDS, len(documents) // a_fold)
        folds = assign_folds(
            documents.fingerprints(), np.random.default_rng([context.seed, 1]), n_folds
        )
        folds[documents.lengths < 2] = -1  # completion needs two terms, so these stay in training
        logs = []
        for fold in range(N_FOLDS):
            held = folds == fold
            enough = documents.lengths[(folds >= 0) & (folds < fold)].sum() >= _ENOUGH_TOKENS
            if held.any() and documents.lengths[~held].any() and not enough:
                counts, record = self._trial(self._rows[~held], n_topics, fold)
                counts = _smoothed(counts) if self._is_auto else counts
                topics = make_topics(self._settings, counts, record.alpha, record.beta)
                logs.append(np.log(topics.perplexity(documents[held])))
                self._last_trial = (topics, documents[held])
        logs = [value for value in logs if not np.isnan(value)]
        return float(np.exp(np.mean(logs))) if logs else np.nan

    def _harmonic_mean(self, n_topics: int) -> float:
        """The logarithm of the kept samples' harmonic mean of p(w | z)."""
        logs = self._trial(slice(None), n_topics, likelihoods=True).record.word_log_likelihoods
        return float(np.log(len(logs)) - logsumexp(np.negative(logs)))

    def _trial(self, rows: Any, n_topics: int, fold: int = 0, **options: bool) -> ChainResult:
        layout, settings = lay_out(self._open_topics.problem(rows, n_topics)), self._settings
        options["learn_priors"] = settings.learn_priors
        return self._context.run_chain(
            f"search-{n_topics}-{fold}", layout, settings.schedule(), None, **options
        )


def _price(n_topics: float) -> float:
    return _PRICE * n_topics + _GROWTH_PRICE * np.log(n_topics)


def _smoothed(counts: TopicTerms) -> TopicTerms:
    """With some of the whole corpus in each topic. Or small topics would lose by the words that
    they happen to lack, and short texts would get very few."""
    by_term = counts.matrix().toarray()
    shared = _AUTO_SMOOTHING * by_term.mean(1, keepdims=True)
    return TopicTerms.of_matrix(sparse.csr_array(by_term + shared))


def _after_merging(topics: Topics, held_out: Documents, least: int) -> int:
    """How many topics are left, once those that do not earn their price have joined others."""
    held_out = replace(held_out, vectors=None)
    topics = replace(topics, alpha=float(np.mean(topics.alpha)))

    def cost(each: Topics) -> float:
        return np.log(each.perplexity(held_out)) + _price(each.counts.n_topics)

    lowest = cost(topics)
    while topics.counts.n_topics > least:
        trials = [_merged(topics, *pair) for pair in _closest_pairs(topics, held_out)]
        costs = np.array(list(map(cost, trials)))
        if not costs.min() < lowest:
            break
        topics, lowest = trials[costs.argmin()], costs.min()
    return topics.counts.n_topics


def _closest_pairs(topics: Topics, documents: Documents) -> set[tuple[int, int]]:
    """The topics most alike by their words, and by their texts; and the smallest with its like."""
    smallest, pairs = int(np.argmin(topics.counts.topic_total)), set()
    for shares in (topics.counts.matrix(), sparse.csr_array(topics.proportions(documents))):
        roots = normalize(shares.T.sqrt())
        alike = (roots @ roots.T).toarray() - 2 * np.eye(topics.counts.n_topics)
        first, second = np.unravel_index(alike.argmax(), alike.shape)
        pairs |= {(int(first), int(second)), (int(alike[smallest].argmax()), smallest)}
    return pairs


def _merged(topics: Topics, kept: int, lost: int) -> Topics:
    target = np.eye(topics.counts.n_topics, dtype=np.float32)
    target[lost, kept] = 1
    joining = sparse.csr_array(np.delete(target, lost, 1))
    return replace(topics, counts=TopicTerms.of_matrix(topics.counts.matrix() @ joining))
