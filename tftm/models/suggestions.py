"""A fitted model's answers for new texts: rankings, suggestions and the words behind them."""

import logging
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
from scipy import sparse

from tftm.errors import UserError
from tftm.scoring.scorer import Ranked, Scorer, graph_of, in_batches, rank
from tftm.text.documents import UNKNOWN, Documents, Texts
from tftm.text.vocabulary import Vocabulary

logger = logging.getLogger("tftm")

USUAL_DEPTH = 5
_TOKENS_TO_JUDGE = 50


class WordEvidence(NamedTuple):
    word: str  # as the text first spells it
    weight: float  # what all its forms in the text add to the score
    spans: list[tuple[int, int]]  # [start, stop) characters, or for a token list, tokens


class Explanation(NamedTuple):
    label: Any
    score: float
    words: list[WordEvidence]  # heaviest first


class Suggestion(NamedTuple):
    labels: list[Any]  # the chosen ones
    ranking: list[tuple[Any, float]]  # (label, score), best first
    reason: str | None  # why there are no labels
    explanations: list[Explanation] | None = None  # one for each chosen label, if asked for


def chosen_matrix(ranked: Ranked, n_labels: int) -> sparse.csr_array:
    """0/1 [texts, labels]. Each row stores its best label first."""
    labels = ranked.labels[np.arange(ranked.labels.shape[1]) < ranked.n_chosen[:, None]]
    starts = np.concatenate([[0], np.cumsum(ranked.n_chosen)])
    shape = (len(ranked.labels), n_labels)
    return sparse.csr_array((np.ones(len(labels), np.int64), labels, starts), shape)


class Suggester:
    """Runs one scorer's graph over batches. `usable` marks the labels that may be suggested."""

    def __init__(self, scorer: Scorer, vocabulary: Vocabulary, usable: np.ndarray) -> None:
        self.scorer, self.vocabulary, self.usable = scorer, vocabulary, usable
        self.rank_tokens = partial(rank, scorer, vocabulary.n_topical)

    def scores(self, documents: Documents, probabilities: bool = False) -> np.ndarray:
        return self._batched(lambda batch, _: self._scores(batch)[probabilities], documents)

    def rank(
        self,
        documents: Documents,
        depth: int = USUAL_DEPTH,
        top_k: int | None = None,
        threshold: float | None = None,
        excluded: Sequence[int] = (),
    ) -> Ranked:
        """At least `depth` labels a text, and as many more as it takes to hold all chosen ones."""
        if top_k is not None and not (isinstance(top_k, Integral) and top_k >= 1):
            raise UserError(f"top_k must be a whole number from 1 up, not {top_k!r}")
        if threshold is not None and not (isinstance(threshold, Real) and 0 <= threshold <= 1):
            raise UserError(f"threshold must be a number from 0 to 1, not {threshold!r}")
        allowed = self.usable.copy()
        allowed[list(excluded)] = False
        most = min(top_k or len(allowed), len(allowed))
        depth = min(max(depth, top_k or 4 * USUAL_DEPTH), len(allowed))
        while True:
            ranked = self._batched(
                lambda batch, _, k=depth: self._rank(batch, k, allowed), documents
            )
            if top_k is not None or threshold is not None:
                passing = (ranked.labels >= 0) & (ranked.scores >= (threshold or 0))
                ranked = ranked._replace(
                    n_chosen=np.minimum(passing.sum(1), most) * ranked.has_words
                )
            if depth >= most or ranked.n_chosen.max(initial=0) < depth:
                return ranked
            depth = min(4 * depth, most)

    def suggest(
        self, texts: Texts, names: Sequence[Any], depth: int, n_words: int | None, **choice: Any
    ) -> list[Suggestion]:
        """With `n_words`, explain each chosen label by at most that many words."""
        documents, spans = self.vocabulary.locate(texts, spans=n_words is not None)
        self.notice_unknown_words(documents)
        ranked = self.rank(documents, depth, **choice)
        shown = np.minimum(np.maximum(ranked.n_chosen, depth), (ranked.labels >= 0).sum(1))
        shown *= ranked.has_words
        labels, scores = (part[:, : shown.max(initial=0)].tolist() for part in ranked[:2])
        answers = []
        for row, (n_chosen, n_shown) in enumerate(
            zip(ranked.n_chosen.tolist(), shown.tolist(), strict=True)
        ):
            best = [names[label] for label in labels[row][:n_shown]]
            reason = None
            if not n_chosen:
                empty = isinstance(texts, list) and not "".join(texts[row]).strip()
                known = "no label scores high enough" if ranked.has_words[row] else "no known words"
                reason = "empty text" if empty else known
            answers.append(
                Suggestion(best[:n_chosen], list(zip(best, scores[row], strict=False)), reason)
            )
        if n_words is None:
            return answers
        found = self._word_evidence(texts, documents, spans, ranked, n_words)
        return [
            answer._replace(
                explanations=[
                    Explanation(*pair, each)
                    for pair, each in zip(answer.ranking, words, strict=False)
                ]
            )
            for answer, words in zip(answers, found, strict=True)
        ]

    def notice_unknown_words(self, documents: Documents) -> None:
        if len(documents.terms) < _TOKENS_TO_JUDGE:
            return
        share = np.count_nonzero(documents.terms == UNKNOWN) / len(documents.terms)
        expected = self.vocabulary.expected_unknown_share
        if share > expected + max(0.15, 3 * (expected / len(documents.terms)) ** 0.5):
            logger.warning(
                "%.0f%% of these texts' words are unknown to the model, which expected %.0f%%. "
                "They may differ from the training texts in language or subject",
                100 * share, 100 * expected,
            )  # fmt: skip

    def _word_evidence(
        self,
        texts: Texts,
        documents: Documents,
        spans: np.ndarray | None,
        ranked: Ranked,
        n_words: int,
    ) -> Iterator[list[list[WordEvidence]]]:
        """For each text and each of its chosen labels."""
        widths = np.maximum(ranked.n_chosen, 1)
        # Texts with equally many labels go together, so that one with 200 widens no other.
        weights: list[Any] = [None] * len(documents)
        for width in np.unique(widths).tolist():
            rows = np.flatnonzero(widths == width)
            alike, labels = documents[rows], np.maximum(ranked.labels[rows, :width], 0)
            joined = in_batches(
                lambda batch, part, labels=labels: self._evidence(batch, labels[part]),
                alike, 8 * self.scorer.n_labels, self.scorer.floats_a_token + 16 * width,
            )  # fmt: skip
            for row, own in zip(rows.tolist(), np.split(joined, alike.offsets[1:-1]), strict=True):
                weights[row] = own

        for row, n_chosen in enumerate(ranked.n_chosen.tolist()):
            tokens = slice(*documents.offsets[row : row + 2])
            terms, term_of_token = np.unique(documents.terms[tokens], return_inverse=True)

            def describe(
                term: int, weight: float, row: int = row, tokens: slice = tokens
            ) -> WordEvidence:
                places = np.flatnonzero(documents.terms[tokens] == term).tolist()
                if not isinstance(texts, list):
                    return WordEvidence(self.vocabulary.terms[term], weight, [])
                if spans is None:
                    return WordEvidence(
                        texts[row][places[0]], weight, [(at, at + 1) for at in places]
                    )
                own = list(map(tuple, spans[tokens][places].tolist()))
                return WordEvidence(str(texts[row][slice(*own[0])]), weight, own)

            by_label = []
            for column in range(n_chosen):
                totals = np.bincount(term_of_token, weights[row][:, column]) * (terms != UNKNOWN)
                best = np.argsort(-totals, kind="stable")[:n_words]
                best = best[totals[best] > 0]
                by_label.append(list(map(describe, terms[best].tolist(), totals[best].tolist())))
            yield by_label

    def _batched(self, function: Any, documents: Documents) -> Any:
        return in_batches(function, documents, 8 * self.scorer.n_labels, self.scorer.floats_a_token)

    @cached_property
    def _scores(self) -> Any:
        def both(tokens: Any) -> tuple[tf.Tensor, tf.Tensor]:
            scores = self.scorer.scores(tokens)
            return scores, self.scorer.probabilities(scores)

        return graph_of(both)

    @cached_property
    def _rank(self) -> Any:
        return graph_of(
            self.rank_tokens, tf.TensorSpec([], tf.int32), tf.TensorSpec([None], tf.bool)
        )

    @cached_property
    def _evidence(self) -> Any:
        return graph_of(self.scorer.evidence, tf.TensorSpec([None, None], tf.int32))
