"""LDA for unlabelled texts: the case in which every topic is open to every document."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from tftm.errors import UserError
from tftm.models.base import label_array, number_of
from tftm.models.fitting import SampledModel
from tftm.models.run import Run
from tftm.models.suggestions import Suggester, chosen_matrix
from tftm.models.targets import in_form
from tftm.sampling.problem import Problem
from tftm.scoring.inference import ProportionScorer
from tftm.scoring.scorer import Choice, Scorer
from tftm.settings import LDASettings
from tftm.team import ALONE, Team
from tftm.text.documents import UNKNOWN, Documents, as_texts

logger = logging.getLogger("tftm")

_USUAL_TOPICS, _USUAL_ALPHA = 10, 0.1
_MAIN_TOPIC = Choice(cut=0.25, least=1, most=4)


@dataclass(kw_only=True, eq=False, repr=False)
class LDA(LDASettings, SampledModel):
    """Latent Dirichlet allocation. The arguments are described in `tftm.settings`."""

    def fit(
        self,
        texts: Any,
        labels: Any = None,
        *,
        held_out: Any = None,
        terms: Sequence[str] | None = None,
        team: Team = ALONE,
    ) -> Self:
        """`labels` is ignored. `held_out` texts give TensorBoard's held-out curve, and `terms`
        name a count matrix's columns."""
        self.check()
        with self._fitting(as_texts(texts), terms, team) as (run, documents):
            self._learn(run, documents, held_out)
        return self

    def predict(self, texts: Any) -> np.ndarray:
        """The name of each text's main topic, or "" if it has no known word."""
        ranked = self._suggester.rank(self.encode(texts), top_k=1)
        return in_form("names", chosen_matrix(ranked, len(self.classes_)), self.classes_)

    def score(self, texts: Any, labels: Any = None) -> float:
        """Held-out log-likelihood a token."""
        return -float(np.log(self.perplexity(texts)))

    def rename(self, names: Mapping[Any, str]) -> Self:
        """Give topics, each known by its name or number, new names."""
        renamed = list(self._fitted.topic_names_)
        for topic, name in names.items():
            renamed[number_of(topic, self.topic_names_, "topic", by_number=True)] = str(name)
        self._set_names(renamed)
        return self

    def _learn(self, run: Run, documents: Documents, held_out: Any) -> None:
        n_topics = self.n_topics or max(_USUAL_TOPICS, self._least_topics())
        self._learn_topics(run, documents, held_out, n_topics)

    def _learn_topics(self, run: Run, documents: Documents, held_out: Any, n_topics: int) -> None:
        if n_topics < self._least_topics():
            raise UserError(
                f"seed_words and topic_names need at least {self._least_topics()} topics"
            )
        given = self._given_names()
        self._set_names([given.get(topic, f"topic {topic}") for topic in range(n_topics)])

        def problem_of(rows: Any) -> Problem:
            return self._problem(run, documents[rows].counts(self.vocabulary_.n_topical), n_topics)

        _, record = self._sample(
            run, documents, problem_of, held_out,
            identifiable=False, learn_priors=self.learn_priors,
        )  # fmt: skip
        self.alpha_ = record.alpha

    def _problem(self, run: Run, counts: sparse.csr_array, n_topics: int) -> Problem:
        alpha: Any = self.alpha_total / n_topics if self.alpha_total else self.alpha or _USUAL_ALPHA
        # Learning makes α a vector; starting as one spares a second compilation.
        alpha = np.full(n_topics, alpha, np.float64) if self.learn_priors else float(alpha)
        return Problem(
            counts,
            n_topics,
            None,
            alpha,
            float(self.beta),
            seeds=self._seeds(run, counts, n_topics),
        )

    def _seeded_topics(self) -> dict[Any, int]:
        """A numbered seed list takes that topic, and named ones the first topics left."""
        keys = list(self.seed_words or ())
        names = {name: topic for topic, name in enumerate(self._listed_names())}
        placed = {key: int(key) if str(key).isdecimal() else names.get(key) for key in keys}
        free = (
            topic
            for topic in range(len(names), len(names) + 2 * len(keys))
            if topic not in placed.values()
        )
        return {key: next(free) if topic is None else topic for key, topic in placed.items()}

    def _listed_names(self) -> list[str]:
        return [] if self.topic_names is None else list(self.topic_names)

    def _given_names(self) -> dict[int, str]:
        seeded = self._seeded_topics().items()
        named = {topic: str(key) for key, topic in seeded if not str(key).isdecimal()}
        return dict(enumerate(self._listed_names())) | named

    def _least_topics(self) -> int:
        return max([len(self._listed_names()) - 1, *self._seeded_topics().values()]) + 1

    def _seeds(self, run: Run, counts: sparse.csr_array, n_topics: int) -> sparse.csr_array | None:
        """Each seed word starts with as many fixed tokens in its topic as the corpus has of it."""
        if not self.seed_words:
            return None
        uses = run.team.sum(np.asarray(counts.sum(0)))
        seeds = sparse.dok_array((counts.shape[1], n_topics), dtype=np.int32)
        for key, topic in self._seeded_topics().items():
            terms = {word: self.vocabulary_.term_of(word) for word in self.seed_words[key]}
            missing = [word for word, term in terms.items() if term == UNKNOWN]
            if len(missing) == len(terms):
                raise UserError(f"none of the seed words of {key!r} is among the texts' terms")
            if missing:
                logger.warning("Seed words that are not among the terms: %s", ", ".join(missing))
            for term in set(terms.values()) - {UNKNOWN}:
                seeds[term, topic] = uses[term]
        return seeds.tocsr()

    def _set_names(self, names: list[str]) -> None:
        if len(set(names)) < len(names) or not all(name.strip() for name in names):
            raise UserError("every topic needs a name of its own")
        self.topic_names_, self.classes_ = names, label_array(names)

    def _build_scorer(self) -> Scorer:
        scorer = ProportionScorer(self._inference, len(self.classes_))
        scorer.choice = _MAIN_TOPIC
        return scorer

    @cached_property
    def _suggester(self) -> Suggester:
        usable = np.ones(len(self._fitted.classes_), bool)
        return Suggester(self._build_scorer(), self.vocabulary_, usable)
