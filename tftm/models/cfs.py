"""CFS-LDA: LDA over nouns, with each topic cut down to the terms that go with its anchor."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import logsumexp

from tftm.errors import UserError
from tftm.models.lda import LDA
from tftm.models.run import Run
from tftm.models.suggestions import Suggester
from tftm.models.term_lists import anchor_correlations, find_anchors
from tftm.models.top_terms import TopTerms
from tftm.sampling.chain import lay_out
from tftm.sampling.problem import TopicTerms
from tftm.sampling.watcher import write_curve
from tftm.scoring.context import NO_TOPIC, ContextScorer
from tftm.scoring.scorer import Ranked, graph_of, in_batches
from tftm.settings import PUBLIC_TERM_DOCUMENTS, CFSSettings
from tftm.text.documents import UNKNOWN, Documents, as_texts

logger = logging.getLogger("tftm")

_USUAL_TOPIC_COUNTS = (2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 100)
_LEAST_TEXTS_A_TOPIC = 5
# One fold of a small corpus gives a curve that is mostly noise, so more are used until enough.
_FOLDS, _MOST_TEXTS_A_FOLD, _ENOUGH_TOKENS = 5, 500, 5000
# The usual search ends after two counts in a row with no gain, but not among the noisy small ones.
_PATIENCE, _ALWAYS_UP_TO = 2, 16


class AssignedTerm(NamedTuple):
    word: str  # as the text spells it
    topic: str | None  # None if no topic lists the term
    score: float  # Φ of the term and its two neighbours under that topic
    span: tuple[int, int]  # [start, stop) characters, or for a token list, tokens


@dataclass(kw_only=True, eq=False, repr=False)
class CFSLDA(CFSSettings, LDA):  # in this order, or LDA's defaults would win
    """Contextual feature selection LDA. The arguments are described in `tftm.settings`."""

    _SAVED: ClassVar[tuple[str, ...]] = (*LDA._SAVED, "search_curve_", "anchors_", "correlations_")
    # search_curve_: (topics, the criterion's value) for each count tried; empty if none was
    # anchors_: each topic's most probable term as a place in terms_; -1 for an empty topic
    # correlations_: sparse [topics, terms]; its entries are the lists, as Pearson's r

    def assign_terms(self, texts: Any) -> list[list[AssignedTerm]]:
        """For each text, its known terms in order, each with a topic.

        A term on several lists goes to the topic that it and the terms on either side score
        highest. Words that are not terms, such as stop words, are stepped over.
        """
        texts, vocabulary = as_texts(texts), self._fitted.vocabulary_
        if not isinstance(texts, list):
            raise UserError("assigning terms needs their order; give strings or token lists")
        words, spans = vocabulary.locate(texts)
        topical = (words.terms != UNKNOWN) & (words.terms < vocabulary.n_topical)
        documents = words.keeping(topical)
        topics, scores = in_batches(
            lambda batch, _: self._assign(batch), documents, 1, 6 * len(self.classes_)
        )
        rows = np.repeat(np.arange(len(texts)), documents.lengths)
        places = np.flatnonzero(topical) - words.offsets[rows]
        bounds = np.stack([places, places + 1], 1) if spans is None else spans[topical]
        assigned: list[list[AssignedTerm]] = [[] for _ in texts]
        columns = (column.tolist() for column in (rows, topics, scores, bounds))
        for row, topic, score, (start, stop) in zip(*columns, strict=True):
            word = texts[row][start] if spans is None else texts[row][start:stop]
            name = None if topic == NO_TOPIC else self.topic_names_[topic]
            assigned[row].append(AssignedTerm(str(word), name, score, (start, stop)))
        return assigned

    def _learn(self, run: Run, documents: Documents, held_out: Any) -> None:
        if run.team.size > 1:
            raise UserError("CFS-LDA trains on one worker; for several, use LDA")
        self.search_curve_: list[list[float]] = []
        counts = documents.counts(self.vocabulary_.n_topical)
        n_topics = self.n_topics or self._search(run, documents, counts)
        self._learn_topics(run, documents, held_out, n_topics)
        self.anchors_ = find_anchors(self.topic_term_counts_)
        self.correlations_ = anchor_correlations(counts, self.anchors_)
        self._name_after_anchors()

    def _search(self, run: Run, documents: Documents, counts: sparse.csr_array) -> int:
        candidates = self._candidate_counts(len(documents))
        if len(candidates) == 1:
            return candidates[0]
        by_perplexity = self.criterion == "perplexity"
        measure = (self._perplexity_of if by_perplexity else self._harmonic_mean_of)(
            run, documents, counts
        )
        losses: list[float] = []
        for n_topics in candidates:
            value = measure(n_topics)
            if np.isnan(value):
                logger.warning(
                    "The texts are too few or short to compare numbers of topics; using %d",
                    n_topics,
                )
                return n_topics
            self.search_curve_.append([n_topics, value])
            losses.append(value if by_perplexity else -value)
            stalled = len(losses) - np.argmin(losses) > _PATIENCE and n_topics >= _ALWAYS_UP_TO
            if stalled and self.topic_counts is None:
                break
        if run.logdir:
            points = ((int(n_topics), value) for n_topics, value in self.search_curve_)
            write_curve(run.logdir / "search", f"topics/{self.criterion}", points)
        best = candidates[np.argmin(losses)]
        logger.info("Chose %d topics by %s", best, self.criterion)
        return best

    def _candidate_counts(self, n_documents: int) -> list[int]:
        """Ascending, and each with room for the named and seeded topics."""
        least = self._least_topics()
        if self.topic_counts is not None:
            given = sorted(set(map(int, self.topic_counts)))
            # If none has room, the fit itself says so.
            return [count for count in given if count >= least] or given[-1:]
        least, most = max(least, _USUAL_TOPIC_COUNTS[0]), n_documents // _LEAST_TEXTS_A_TOPIC
        return [least, *(count for count in _USUAL_TOPIC_COUNTS if least < count <= most)]

    def _perplexity_of(
        self, run: Run, documents: Documents, counts: sparse.csr_array
    ) -> Callable[[int], float]:
        # Document completion needs two terms, so shorter texts all stay in training.
        lengths = counts.sum(1)
        order = np.random.default_rng([run.seed, 1]).permutation(np.flatnonzero(lengths >= 2))
        folds = np.array_split(order[: _FOLDS * _MOST_TEXTS_A_FOLD], _FOLDS)
        tokens_before = np.cumsum([0, *(lengths[fold].sum() for fold in folds)])
        folds = [
            fold for fold in folds[: np.searchsorted(tokens_before, _ENOUGH_TOKENS)] if len(fold)
        ]

        def on_fold(fold: np.ndarray, number: int, n_topics: int) -> float:
            training = counts[np.setdiff1d(np.arange(len(documents)), fold)]
            if not training.nnz:
                return np.nan
            found, record = self._trial(run, training, n_topics, number)
            return self._held_out_scorer(documents[fold])(found, record.alpha, record.beta)

        def measure(n_topics: int) -> float:
            logs = np.log([on_fold(fold, number, n_topics) for number, fold in enumerate(folds)])
            logs = logs[~np.isnan(logs)]
            return float(np.exp(logs.mean())) if len(logs) else np.nan

        return measure

    def _harmonic_mean_of(
        self, run: Run, documents: Documents, counts: sparse.csr_array
    ) -> Callable[[int], float]:
        def measure(n_topics: int) -> float:
            """The logarithm of the kept samples' harmonic mean of p(w | z)."""
            logs = self._trial(run, counts, n_topics, likelihoods=True)[1].word_log_likelihoods
            return float(np.log(len(logs)) - logsumexp(np.negative(logs)))

        return measure

    def _trial(
        self, run: Run, counts: sparse.csr_array, n_topics: int, fold: int = 0, **options: Any
    ) -> Any:
        layout = lay_out(self._problem(run, counts, n_topics))
        return run.chain(
            f"search-{n_topics}-{fold}",
            layout,
            self.schedule(),
            learn_priors=self.learn_priors,
            **options,
        )

    def _name_after_anchors(self) -> None:
        """Where topics share an anchor, those with less of it add their next listed term."""
        words, spread = self.vocabulary_.terms, self.vocabulary_.document_counts
        names, given = list(self.topic_names_), self._given_names()
        counts = TopicTerms.of_matrix(self.topic_term_counts_.T, self.topic_frequency_)
        table = TopTerms.of(self._term_weights(counts, "none"), spread >= PUBLIC_TERM_DOCUMENTS, 10)
        for topic in np.argsort(-self.topic_term_counts_.max(1).toarray().ravel(), kind="stable"):
            anchor = self.anchors_[topic]
            if topic in given or anchor == UNKNOWN or spread[anchor] < PUBLIC_TERM_DOCUMENTS:
                continue
            word = words[anchor]
            others = (other for other, _ in table.of_topic(topic, words, 10) if other != word)
            choices = [word, *(f"{word}/{other}" for other in others), f"{word} {topic}"]
            free = (name for name in choices if name.strip() and name not in names)
            names[topic] = next(free, names[topic])
        self._set_names(names)

    def _term_weights(self, counts: TopicTerms, term_weighting: str | None) -> Any:
        """Sparse [terms, topics], with an entry for each listed term and no other."""
        matrix, listed = self._phi_prime(counts, term_weighting), self.correlations_.T > 0
        held = counts.matrix(matrix.above_base(counts)).multiply(listed)
        return sparse.csr_array(held + listed.multiply(matrix.base.numpy()))

    def _build_scorer(self) -> ContextScorer:
        return ContextScorer(self._term_weights(self._counts, "none"))

    @cached_property
    def _suggester(self) -> Suggester:
        usable = self._fitted.anchors_ != UNKNOWN
        return _ListedSuggester(self._build_scorer(), self.vocabulary_, usable)

    @cached_property
    def _assign(self) -> Any:
        return graph_of(self._build_scorer().assign)


class _ListedSuggester(Suggester):
    def rank(self, *arguments: Any, **options: Any) -> Ranked:
        """A topic that lists none of a text's terms is never chosen, even to fill `top_k`."""
        ranked = super().rank(*arguments, **options)
        return ranked._replace(n_chosen=np.minimum(ranked.n_chosen, (ranked.scores > 0).sum(1)))
