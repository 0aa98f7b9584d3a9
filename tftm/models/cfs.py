"""Fitting CFS-LDA: LDA over nouns, each topic cut down to the terms that go with its anchor."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import logsumexp

from tftm.core.documents import UNKNOWN
from tftm.core.folds import N_FOLDS, deal_folds
from tftm.core.label_space import LabelSpace
from tftm.core.settings import PUBLIC_TERM_DOCUMENTS, CFSSettings
from tftm.errors import logger
from tftm.models.chains import topics_of
from tftm.models.lda import OpenTopics
from tftm.models.run import Extras, Fit, Run
from tftm.models.term_lists import anchor_correlations, find_anchors
from tftm.runtime.threads import on_cpu
from tftm.sampling.chain import Estimate, lay_out
from tftm.sampling.watcher import write_curve
from tftm.scoring.topics import Topics
from tftm.text.inputs import as_texts

_USUAL_TOPIC_COUNTS = (2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 100)
_LEAST_TEXTS_A_TOPIC = 5
# One fold of a small corpus gives a curve that is mostly noise, so more are used until enough.
_MOST_TEXTS_A_FOLD, _ENOUGH_TOKENS = 500, 5000
# The usual search ends after two counts in a row with no gain, but not among the noisy small ones.
_PATIENCE, _ALWAYS_UP_TO = 2, 16


@on_cpu()
def fit_cfs(settings: CFSSettings, texts: Any, extras: Extras) -> Fit:
    settings.check(extras.team.size)
    run = Run(settings, as_texts(texts), extras)
    open_topics = OpenTopics(run, settings)
    search = _Search(run, settings, open_topics)
    labels, (topics, record, _) = open_topics.sample(settings.n_topics or search.best_count())
    anchors = find_anchors(topics.counts.matrix().T)
    lists = anchor_correlations(run.documents.counts(run.lexicon.n_topical), anchors)
    topics = replace(topics, term_lists=lists)
    names = _anchor_names(run, topics, anchors, labels, open_topics.given_names)
    model = run.finish(
        LabelSpace.of_topics(names), topics, record, "context", {}, search_curve=search.curve
    )
    return Fit(model, None, record.sweep_seconds)


class _Search:
    """For the number of topics."""

    def __init__(self, run: Run, settings: CFSSettings, open_topics: OpenTopics) -> None:
        self._run, self._settings, self._open_topics = run, settings, open_topics
        self.curve: list[list[float]] = []

    def best_count(self) -> int:
        candidates, criterion = self._candidates(), self._settings.criterion
        if len(candidates) == 1:
            return candidates[0]
        measure, sign = (
            (self._perplexity, 1) if criterion == "perplexity" else (self._harmonic_mean, -1)
        )
        for n_topics in candidates:
            if np.isnan(value := measure(n_topics)):
                logger.warning(
                    "The texts are too few or short to compare; using %d topics", n_topics
                )
                return n_topics
            self.curve.append([n_topics, value])
            best = int(np.argmin([sign * each for _, each in self.curve]))
            stalled = len(self.curve) - best > _PATIENCE and n_topics >= _ALWAYS_UP_TO
            if stalled and self._settings.topic_counts is None:
                break
        if self._run.logdir:
            write_curve(self._run.logdir / "search", f"topics/{criterion}", self.curve)
        logger.info("Chose %d topics by %s", candidates[best], criterion)
        return candidates[best]

    def _candidates(self) -> list[int]:
        """Ascending, and each with room for the named and seeded topics, and for other texts."""
        least = max(self._open_topics.least, self._open_topics.n_seeded + 1)
        if self._settings.topic_counts is not None:
            given = sorted(set(map(int, self._settings.topic_counts)))
            # If none has room, the fit itself says so.
            return [count for count in given if count >= least] or given[-1:]
        least = max(least, _USUAL_TOPIC_COUNTS[0])
        most = len(self._run.documents) // _LEAST_TEXTS_A_TOPIC
        return [least, *(count for count in _USUAL_TOPIC_COUNTS if least < count <= most)]

    def _perplexity(self, n_topics: int) -> float:
        run = self._run
        documents = run.documents.below(run.lexicon.n_topical)
        n_folds = max(N_FOLDS, len(documents) // _MOST_TEXTS_A_FOLD)
        folds = deal_folds(documents.fingerprints(), np.random.default_rng([run.seed, 1]), n_folds)
        folds[documents.lengths < 2] = -1  # completion needs two terms, so these stay in training
        logs = []
        for fold in range(N_FOLDS):
            held = folds == fold
            enough = documents.lengths[(folds >= 0) & (folds < fold)].sum() >= _ENOUGH_TOKENS
            if held.any() and documents.lengths[~held].any() and not enough:
                counts, record = self._trial(np.flatnonzero(~held), n_topics, fold)
                topics = topics_of(run, counts, record.alpha, record.beta)
                logs.append(np.log(topics.perplexity(documents[held])))
        logs = [value for value in logs if not np.isnan(value)]
        return float(np.exp(np.mean(logs))) if logs else np.nan

    def _harmonic_mean(self, n_topics: int) -> float:
        """The logarithm of the kept samples' harmonic mean of p(w | z)."""
        logs = self._trial(slice(None), n_topics, likelihoods=True).record.word_log_likelihoods
        return float(np.log(len(logs)) - logsumexp(np.negative(logs)))

    def _trial(self, rows: Any, n_topics: int, fold: int = 0, **options: bool) -> Estimate:
        layout, settings = lay_out(self._open_topics.problem(rows, n_topics)), self._settings
        options["learn_priors"] = settings.learn_priors
        return self._run.chain(
            f"search-{n_topics}-{fold}", layout, settings.schedule(), None, **options
        )


def _anchor_names(
    run: Run, topics: Topics, anchors: np.ndarray, labels: LabelSpace, given: dict[int, str]
) -> list[str]:
    """Where topics share an anchor, those with less of it add their next listed term."""
    words, public = run.lexicon.terms, run.support.by_term >= PUBLIC_TERM_DOCUMENTS
    table, names = topics.top_terms(10, run.public(labels), "none"), list(labels.names)
    for topic in np.argsort(-topics.counts.matrix().max(0).toarray().ravel(), kind="stable"):
        if topic in given or anchors[topic] == UNKNOWN or not public[anchors[topic]]:
            continue
        word = words[anchors[topic]]
        others = (other for other, _ in table.of_topic(topic, words, 10) if other != word)
        choices = [word, *(f"{word}/{other}" for other in others), f"{word} {topic}"]
        free = (name for name in choices if name.strip() and name not in names)
        names[topic] = next(free, names[topic])
    return names
