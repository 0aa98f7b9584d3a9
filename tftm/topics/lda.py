"""Unsupervised LDA: its priors, and any names or seed words that the user gave its topics."""

from itertools import count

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
from tftm.topics.chains import Rows, SampledTopics, sample_topics
from tftm.topics.clusters import assign_main_topics
from tftm.topics.main_topic import MainTopicPrior
from tftm.topics.seeds import Seeds
from tftm.topics.topic_model import Topics

_DEFAULT_TOPICS = 10
_DEFAULT_ALPHA = 0.1
_DEFAULT_BETA = 0.01
_SPARE_TOPICS = 5  # These are added if every topic would otherwise be seeded.
_MIN_SHARE_WITH_SEED = 1 / 3  # A topic has drifted if fewer of its texts hold one of its seeds.
_SHORT_TEXT_TOKENS = 20  # Texts are short if they average fewer topical tokens.
_SHORT_ALPHA = 0.02
# Short texts need a larger β, but topics die out once Vβ passes the tokens that each one has.
_MAX_SHORT_BETA = 0.1
# The clustering into main topics starts from this chain's counts.
_FIRST_CHAIN = Schedule(first_sample=140, n_samples=5, interval=2)


class LDASampler:
    """Samples LDA on one corpus, for any number of topics from `min_topics` up."""

    def __init__(self, corpus: TokenizedCorpus, settings: LDASettings, context: FitContext) -> None:
        self._corpus, self._settings, self._context = corpus, settings, context
        listed = [] if settings.topic_names is None else list(settings.topic_names)
        # Seeds under a number take that topic. Seeds under a new name take the first free one.
        seed_words = {str(key): words for key, words in (settings.seed_words or {}).items()}
        placed = {name: topic for topic, name in enumerate(listed)}
        placed |= {key: int(key) for key in seed_words if key.isdecimal()}
        free = (topic for topic in count() if topic not in placed.values())
        self._seeded = {key: placed[key] if key in placed else next(free) for key in seed_words}
        named = {topic: key for key, topic in self._seeded.items() if not key.isdecimal()}
        self.given_names = dict(enumerate(listed)) | named
        self.drifted: set[int] = set()  # the seeded topics that are not about their seeds
        self.min_topics = max([len(listed) - 1, *self._seeded.values()]) + 1
        self.n_seeded = len(set(self._seeded.values()))
        self._seeds = Seeds(corpus, context, seed_words, self._seeded)

        lengths = corpus.documents.below(corpus.lexicon.n_topical).lengths
        self._n_tokens, n_texts = context.workers.sum(
            np.array([lengths.sum(), np.count_nonzero(lengths)])
        )
        self._uses_short_text_priors = (
            self._n_tokens < _SHORT_TEXT_TOKENS * n_texts and not settings.has_custom_priors()
        )

    def default_n_topics(self) -> int:
        n_topics = max(_DEFAULT_TOPICS, self.min_topics)
        return n_topics + _SPARE_TOPICS if n_topics == self.n_seeded else n_topics

    def sample(self, n_topics: int) -> tuple[LabelSpace, SampledTopics]:
        """Sample the topics. One that drifts from its seed words is removed from `given_names`."""
        if n_topics < self.min_topics:
            raise UserError(f"seed_words and topic_names need at least {self.min_topics} topics")
        main_topic_tokens, guide = None, None
        wants_main_topics = (
            self._uses_short_text_priors or self._corpus.documents.vectors is not None
        )
        # If every topic is seeded, a text without a seed could have no main topic.
        if wants_main_topics and n_topics > self.n_seeded:
            main_topic_tokens, guide = self._main_topics(n_topics)
        sampled = sample_topics(
            self._corpus,
            self._labels(n_topics),
            lambda rows: self.problem(rows, n_topics, main_topic_tokens),
            self._settings,
            self._context,
            learn_priors=self._settings.learn_priors,
            guide=guide,
        )
        if self._seeded:
            self._unname_drifted(sampled.topics)
        return self._labels(n_topics), sampled

    def problem(
        self, rows: Rows, n_topics: int, main_topic_tokens: sparse.csr_array | None = None
    ) -> Problem:
        """State the sampler's problem for some rows of the corpus.

        `main_topic_tokens` is what the prior of each text in the corpus gains for its main topic.
        """
        counts = self._corpus.documents[rows].counts(self._corpus.lexicon.n_topical)
        problem = Problem(counts, n_topics, None, *self._priors(n_topics))
        if main_topic_tokens is not None:
            problem = problem._replace(prior_tokens=main_topic_tokens[rows])
        if not self._seeded:
            return problem
        reserved, texts_with_seed = (
            self._seeds.reserved(n_topics),
            self._seeds.texts_with_seed(n_topics)[rows],
        )
        tokens = (
            texts_with_seed
            if main_topic_tokens is None
            else texts_with_seed + main_topic_tokens[rows]
        )
        if reserved.all():  # Then a text with no seed has no topic to use.
            has_seed = np.flatnonzero(texts_with_seed.sum(1))
            counts, tokens = counts[has_seed], tokens[has_seed]
        fixed = self._seeds.fixed_tokens(rows, n_topics)
        return problem._replace(counts=counts, seeds=fixed, prior_tokens=tokens, reserved=reserved)

    def _priors(self, n_topics: int) -> tuple[float | np.ndarray, float]:
        """Return α and β."""
        settings = self._settings
        if self._uses_short_text_priors:
            beta = self._n_tokens / (n_topics * self._corpus.lexicon.n_topical)
            return _SHORT_ALPHA, float(np.clip(beta, _DEFAULT_BETA, _MAX_SHORT_BETA))
        alpha = float(settings.alpha or _DEFAULT_ALPHA)
        if settings.alpha_total:
            alpha = settings.alpha_total / n_topics
        # Learning makes α a vector; starting as one spares a second compilation.
        beta = float(settings.beta or _DEFAULT_BETA)
        if settings.learn_priors:
            return np.full(n_topics, alpha, np.float64), beta
        return alpha, beta

    def _main_topics(self, n_topics: int) -> tuple[sparse.csr_array, MainTopicPrior]:
        """Run a short chain, and from its topics choose a main one for each text."""
        context, problem = self._context, self.problem(slice(None), n_topics)
        first = context.run_chain(
            "main-topics", lay_out(problem, context.workers), _FIRST_CHAIN, readings=False
        )
        return assign_main_topics(self._corpus, problem, first.counts.matrix().toarray(), context)

    def _labels(self, n_topics: int) -> LabelSpace:
        names = [self.given_names.get(topic, numbered_topic(topic)) for topic in range(n_topics)]
        return LabelSpace.of_topics(names)

    def _unname_drifted(self, topics: Topics) -> None:
        shares = self._seeds.shares_with_seed(topics)
        for topic in sorted(set(self._seeded.values())):
            if shares[topic] >= _MIN_SHARE_WITH_SEED:
                continue
            name = self.given_names.pop(topic, None)
            self.drifted.add(topic)
            logger.warning(
                "Topic %d is not about its seed words, which only %.0f%% of its texts hold%s. "
                "Give it more seeds, or ask for more topics",
                topic, 100 * shares[topic], f", so it is not named {name!r}" if name else "",
            )  # fmt: skip
