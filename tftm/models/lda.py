"""Fitting LDA: the case in which every topic is open to every document."""

from itertools import count
from typing import Any

import numpy as np
from scipy import sparse

from tftm.core.documents import UNKNOWN
from tftm.core.label_space import LabelSpace
from tftm.core.settings import LDASettings
from tftm.errors import UserError, logger
from tftm.models.chains import Sampled, sample_topics
from tftm.models.run import Extras, Fit, Run
from tftm.runtime.threads import on_cpu
from tftm.sampling.problem import Problem
from tftm.text.inputs import as_texts

_USUAL_TOPICS, _USUAL_ALPHA = 10, 0.1


@on_cpu()
def fit_lda(settings: LDASettings, texts: Any, extras: Extras) -> Fit:
    settings.check(extras.team.size)
    run = Run(settings, as_texts(texts), extras)
    open_topics = OpenTopics(run, settings)
    n_topics = settings.n_topics or max(_USUAL_TOPICS, open_topics.least)
    labels, (topics, record, _) = open_topics.sample(n_topics)
    return Fit(run.finish(labels, topics, record, "proportions", {}), None, record.sweep_seconds)


class OpenTopics:
    """Topics with no labels, some of which the user may have named or seeded."""

    def __init__(self, run: Run, settings: LDASettings) -> None:
        self._run, self._settings = run, settings
        listed = [] if settings.topic_names is None else list(settings.topic_names)
        # A numbered seed list takes that topic, and named ones the first topics left.
        self._seed_words = {str(key): words for key, words in (settings.seed_words or {}).items()}
        placed = {name: topic for topic, name in enumerate(listed)}
        placed |= {key: int(key) for key in self._seed_words if key.isdecimal()}
        free = (topic for topic in count() if topic not in placed.values())
        self._seeded = {
            key: placed[key] if key in placed else next(free) for key in self._seed_words
        }
        named = {topic: key for key, topic in self._seeded.items() if not key.isdecimal()}
        self.given_names = dict(enumerate(listed)) | named
        self.least = max([len(listed) - 1, *self._seeded.values()]) + 1

    def sample(self, n_topics: int) -> tuple[LabelSpace, Sampled]:
        if n_topics < self.least:
            raise UserError(f"seed_words and topic_names need at least {self.least} topics")
        names = [self.given_names.get(topic, f"topic {topic}") for topic in range(n_topics)]
        labels, learn = LabelSpace.of_topics(names), self._settings.learn_priors
        return labels, sample_topics(
            self._run, labels, lambda rows: self.problem(rows, n_topics), None, learn
        )

    def problem(self, rows: Any, n_topics: int) -> Problem:
        settings = self._settings
        counts = self._run.documents[rows].counts(self._run.lexicon.n_topical)
        each = (
            settings.alpha_total / n_topics
            if settings.alpha_total
            else settings.alpha or _USUAL_ALPHA
        )
        # Learning makes α a vector; starting as one spares a second compilation.
        alpha = np.full(n_topics, each, np.float64) if settings.learn_priors else float(each)
        seeds = self._seeds(counts, n_topics) if self._seeded else None
        return Problem(counts, n_topics, None, alpha, float(settings.beta), seeds=seeds)

    def _seeds(self, counts: sparse.csr_array, n_topics: int) -> sparse.csr_array:
        """Each seed word starts with as many fixed tokens in its topic as the corpus has of it."""
        uses = self._run.team.sum(np.asarray(counts.sum(0)))
        seeds = sparse.dok_array((counts.shape[1], n_topics), dtype=np.int32)
        for key, topic in self._seeded.items():
            terms = {word: self._run.lexicon.term_of(word) for word in self._seed_words[key]}
            missing = [word for word, term in terms.items() if term == UNKNOWN]
            if len(missing) == len(terms):
                raise UserError(f"none of the seed words of {key!r} is among the texts' terms")
            if missing:
                logger.warning("Seed words that are not among the terms: %s", ", ".join(missing))
            for term in set(terms.values()) - {UNKNOWN}:
                seeds[term, topic] = uses[term]
        return seeds.tocsr()
