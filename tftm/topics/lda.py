"""Topics with no labels: their priors, and any names or seeds that the user gave them."""

from itertools import count
from typing import Any

import numpy as np
from scipy import sparse

from tftm.data.label_space import LabelSpace, numbered_topic
from tftm.errors import UserError, logger
from tftm.sampling.chain import lay_out
from tftm.sampling.fit_context import FitContext
from tftm.sampling.problem import Problem
from tftm.settings.arguments import LDASettings
from tftm.settings.schedule import Schedule
from tftm.text.training_data import TokenizedCorpus
from tftm.topics.chains import SampledTopics, sample_topics
from tftm.topics.clusters import settle
from tftm.topics.main_topic import Guide
from tftm.topics.seeds import Seeds
from tftm.topics.topic_model import Topics

_USUAL_TOPICS, _USUAL_ALPHA, _USUAL_BETA = 10, 0.1, 0.01
_SPARE_TOPICS = 5  # for what no seed is about, where the seeded ones would be all there are
_LEAST_SHARE_WITH_SEED = 1 / 3  # of a topic's texts, for it to be about its seeds
_SHORT_BELOW = 20  # topical tokens, on average
# Short texts want a larger β, but topics die out once Vβ passes the tokens that each one has.
_SHORT_ALPHA, _MOST_SHORT_BETA = 0.02, 0.1
_FIRST_CHAIN = Schedule(first_sample=140, n_samples=5, interval=2)


class OpenTopics:
    def __init__(self, corpus: TokenizedCorpus, settings: LDASettings, context: FitContext) -> None:
        self._corpus, self._settings, self._context = corpus, settings, context
        listed = [] if settings.topic_names is None else list(settings.topic_names)
        # A numbered seed list takes that topic, and named ones the first topics left.
        seed_words = {str(key): words for key, words in (settings.seed_words or {}).items()}
        placed = {name: topic for topic, name in enumerate(listed)}
        placed |= {key: int(key) for key in seed_words if key.isdecimal()}
        free = (topic for topic in count() if topic not in placed.values())
        self._seeded = {key: placed[key] if key in placed else next(free) for key in seed_words}
        named = {topic: key for key, topic in self._seeded.items() if not key.isdecimal()}
        self.given_names = dict(enumerate(listed)) | named
        self.drifted: set[int] = set()  # the seeded topics that are not about their seeds
        self.least = max([len(listed) - 1, *self._seeded.values()]) + 1
        self.n_seeded = len(set(self._seeded.values()))
        self._seeds = Seeds(corpus, context, seed_words, self._seeded)

        lengths = corpus.documents.below(corpus.lexicon.n_topical).lengths
        self._n_tokens, n_texts = context.workers.sum(
            np.array([lengths.sum(), np.count_nonzero(lengths)])
        )
        self._as_short = self._n_tokens < _SHORT_BELOW * n_texts and not settings.has_own_priors()

    def usual_count(self) -> int:
        n_topics = max(_USUAL_TOPICS, self.least)
        return n_topics + _SPARE_TOPICS if n_topics == self.n_seeded else n_topics

    def sample(self, n_topics: int) -> tuple[LabelSpace, SampledTopics]:
        """A topic that turns out not to be about its seeds leaves `given_names`."""
        if n_topics < self.least:
            raise UserError(f"seed_words and topic_names need at least {self.least} topics")
        leanings, guide = None, None
        is_guided = self._as_short or self._corpus.documents.vectors is not None
        if is_guided and n_topics > self.n_seeded:  # or some texts could have no main topic
            leanings, guide = self._main_topics(n_topics)
        sampled = sample_topics(
            self._corpus,
            self._labels(n_topics),
            lambda rows: self.problem(rows, n_topics, leanings),
            self._settings,
            self._context,
            learn_priors=self._settings.learn_priors,
            guide=guide,
        )
        if self._seeded:
            self._unname_drifted(sampled.topics)
        return self._labels(n_topics), sampled

    def problem(
        self, rows: Any, n_topics: int, leanings: sparse.csr_array | None = None
    ) -> Problem:
        """`leanings` holds every text's prior tokens for its main topic."""
        counts = self._corpus.documents[rows].counts(self._corpus.lexicon.n_topical)
        problem = Problem(counts, n_topics, None, *self._priors(n_topics))
        if leanings is not None:
            problem = problem._replace(prior_tokens=leanings[rows])
        if not self._seeded:
            return problem
        reserved, holders = self._seeds.reserved(n_topics), self._seeds.holders(n_topics)[rows]
        tokens = holders if leanings is None else holders + leanings[rows]
        if reserved.all():  # Then a text with no seed has no topic to use.
            has_seed = np.flatnonzero(holders.sum(1))
            counts, tokens = counts[has_seed], tokens[has_seed]
        fixed = self._seeds.fixed_tokens(rows, n_topics)
        return problem._replace(counts=counts, seeds=fixed, prior_tokens=tokens, reserved=reserved)

    def _priors(self, n_topics: int) -> tuple[float | np.ndarray, float]:
        settings = self._settings
        if self._as_short:
            beta = self._n_tokens / (n_topics * self._corpus.lexicon.n_topical)
            return _SHORT_ALPHA, float(np.clip(beta, _USUAL_BETA, _MOST_SHORT_BETA))
        alpha = float(settings.alpha or _USUAL_ALPHA)
        if settings.alpha_total:
            alpha = settings.alpha_total / n_topics
        # Learning makes α a vector; starting as one spares a second compilation.
        each = np.full(n_topics, alpha, np.float64) if settings.learn_priors else alpha
        return each, float(settings.beta or _USUAL_BETA)

    def _main_topics(self, n_topics: int) -> tuple[sparse.csr_array, Guide]:
        context, problem = self._context, self.problem(slice(None), n_topics)
        first = context.run_chain(
            "main-topics", lay_out(problem, context.workers), _FIRST_CHAIN, readings=False
        )
        return settle(self._corpus, problem, first.counts.matrix().toarray(), context)

    def _labels(self, n_topics: int) -> LabelSpace:
        names = [self.given_names.get(topic, numbered_topic(topic)) for topic in range(n_topics)]
        return LabelSpace.of_topics(names)

    def _unname_drifted(self, topics: Topics) -> None:
        shares = self._seeds.shares_with_seed(topics)
        for topic in sorted(set(self._seeded.values())):
            if shares[topic] >= _LEAST_SHARE_WITH_SEED:
                continue
            name = self.given_names.pop(topic, None)
            self.drifted.add(topic)
            logger.warning(
                "Topic %d is not about its seed words, which only %.0f%% of its texts hold%s. "
                "Give it more seeds, or ask for more topics",
                topic, 100 * shares[topic], f", so it is not named {name!r}" if name else "",
            )  # fmt: skip
