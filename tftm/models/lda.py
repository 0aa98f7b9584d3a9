"""Fitting LDA: the case in which every topic is open to every document."""

from itertools import count
from typing import Any

import numpy as np

from tftm.core.label_space import LabelSpace
from tftm.core.settings import LDASettings
from tftm.errors import UserError, logger
from tftm.models.chains import Sampled, sample_topics
from tftm.models.run import Extras, Fit, Run
from tftm.models.seeds import Seeds
from tftm.runtime.threads import on_cpu
from tftm.sampling.problem import Problem
from tftm.scoring.topics import Topics
from tftm.text.inputs import as_texts

_USUAL_TOPICS, _USUAL_ALPHA = 10, 0.1
_SPARE_TOPICS = 5  # for what no seed is about, where the seeded ones would be all there are
_LEAST_SHARE_WITH_SEED = 1 / 3  # of a topic's texts, for it to be about its seeds


@on_cpu()
def fit_lda(settings: LDASettings, texts: Any, extras: Extras) -> Fit:
    settings.check(extras.team.size)
    run = Run(settings, as_texts(texts), extras)
    open_topics = OpenTopics(run, settings)
    labels, (topics, record, _) = open_topics.sample(settings.n_topics or open_topics.usual_count())
    return Fit(run.finish(labels, topics, record, "proportions", {}), None, record.sweep_seconds)


class OpenTopics:
    """Topics with no labels, some of which the user may have named or seeded."""

    def __init__(self, run: Run, settings: LDASettings) -> None:
        self._run, self._settings = run, settings
        listed = [] if settings.topic_names is None else list(settings.topic_names)
        # A numbered seed list takes that topic, and named ones the first topics left.
        seed_words = {str(key): words for key, words in (settings.seed_words or {}).items()}
        placed = {name: topic for topic, name in enumerate(listed)}
        placed |= {key: int(key) for key in seed_words if key.isdecimal()}
        free = (topic for topic in count() if topic not in placed.values())
        self._seeded = {key: placed[key] if key in placed else next(free) for key in seed_words}
        named = {topic: key for key, topic in self._seeded.items() if not key.isdecimal()}
        self.given_names = dict(enumerate(listed)) | named
        self.least = max([len(listed) - 1, *self._seeded.values()]) + 1
        self.n_seeded = len(set(self._seeded.values()))
        self._seeds = Seeds(run, seed_words, self._seeded)

    def usual_count(self) -> int:
        n_topics = max(_USUAL_TOPICS, self.least)
        return n_topics + _SPARE_TOPICS if n_topics == self.n_seeded else n_topics

    def sample(self, n_topics: int) -> tuple[LabelSpace, Sampled]:
        """A topic that turns out not to be about its seeds leaves `given_names`."""
        if n_topics < self.least:
            raise UserError(f"seed_words and topic_names need at least {self.least} topics")
        sampled = sample_topics(
            self._run,
            self._labels(n_topics),
            lambda rows: self.problem(rows, n_topics),
            learn_priors=self._settings.learn_priors,
        )
        if self._seeded:
            self._unname_drifted(sampled.topics)
        return self._labels(n_topics), sampled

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
        problem = Problem(counts, n_topics, None, alpha, float(settings.beta))
        if not self._seeded:
            return problem
        reserved = self._seeds.reserved(n_topics)
        holders = self._seeds.holders(n_topics)[rows]
        if reserved.all():  # Then a text with no seed has no topic to use.
            has_seed = np.flatnonzero(holders.sum(1))
            counts, holders = counts[has_seed], holders[has_seed]
        return problem._replace(
            counts=counts,
            seeds=self._seeds.fixed_tokens(rows, n_topics),
            prior_tokens=holders,
            reserved=reserved,
        )

    def _labels(self, n_topics: int) -> LabelSpace:
        names = [self.given_names.get(topic, f"topic {topic}") for topic in range(n_topics)]
        return LabelSpace.of_topics(names)

    def _unname_drifted(self, topics: Topics) -> None:
        shares = self._seeds.shares_with_seed(topics)
        for topic in sorted(set(self._seeded.values())):
            if shares[topic] >= _LEAST_SHARE_WITH_SEED:
                continue
            name = self.given_names.pop(topic, None)
            logger.warning(
                "Topic %d is not about its seed words, which only %.0f%% of its texts hold%s. "
                "Give it more seeds, or ask for more topics",
                topic, 100 * shares[topic], f", so it is not named {name!r}" if name else "",
            )  # fmt: skip
