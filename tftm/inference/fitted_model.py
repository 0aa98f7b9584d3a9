"""What a fit returns. Prediction, evaluation, the report and the model file use this alone."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, partial
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import tensorflow as tf
from scipy import sparse

from tftm.arrays import batches_by_cost
from tftm.data.documents import Documents
from tftm.data.duplicates import Fingerprints
from tftm.data.label_space import Label, LabelSpace, TopTerms
from tftm.data.privacy import Support
from tftm.data.rankings import LIKELY_DEPTH, Choice, Explanation, Rankings, Suggestion, WordEvidence
from tftm.data.texts import Texts
from tftm.errors import UserError, logger
from tftm.inference.explanations import heaviest_words, spelled
from tftm.inference.ranker_scorer import Ranker
from tftm.inference.scorer import Learned, Scorer, State
from tftm.inference.topic_scorers import ContextScorer, PosteriorScorer, ProportionScorer
from tftm.metrics.label_metrics import Residuals
from tftm.runtime.threads import on_cpu
from tftm.tensors.graphs import graph_of, in_batches
from tftm.text.encoder import Encoder
from tftm.text.lexicon import Lexicon
from tftm.text.vectors import CachingEncoder, vectors_of
from tftm.topics.cosine import CosineScorer
from tftm.topics.topic_model import Topics

SCORERS: dict[str, type[Scorer]] = {
    "ranker": Ranker,
    "cosine": CosineScorer,
    "posterior": PosteriorScorer,
    "proportions": ProportionScorer,
    "context": ContextScorer,
}
_WORD_VECTORS_AT_ONCE = 20_000


@dataclass(frozen=True)
class TrainingRecord:
    n_texts: int
    fingerprints: Fingerprints  # which tell training texts from new ones
    support: Support  # which says what terms may be shown
    perplexity_curve: list[list[float]]  # (sweep, training perplexity)
    n_sweeps: int
    log_likelihood: float  # log p(w, z) a token, at the last sweep
    examples: np.ndarray = field(default_factory=lambda: np.zeros(0))  # [labels]; none for topics
    figures: dict[str, Any] | None = None  # the ranker's, out of fold
    residuals: Residuals | None = None  # of the same answers
    digest: int | None = None  # of the texts and labels that those are of
    search_curve: list[list[float]] = field(default_factory=list)  # (topics, criterion)
    named: Any = np.False_  # [labels] which were learned from a name or keywords, too
    n_unlabelled: int = 0  # texts that a supervised model learned from, beyond its `n_texts`
    unlabelled_fingerprints: Fingerprints | None = None
    phrase_support: Support | None = None  # if the lexicon has phrases

    @classmethod
    def of_state(cls, state: State) -> Self:
        kinds: State = {"fingerprints": Fingerprints, "support": Support, "residuals": Residuals}
        kinds |= {"unlabelled_fingerprints": Fingerprints, "phrase_support": Support}
        parts = {name: kind(*state[name]) for name, kind in kinds.items() if state.get(name)}
        return cls(**state | parts)


@dataclass(frozen=True, repr=False, eq=False)
class FittedModel:
    """Never changed once made. Graphs are built on first use."""

    kind: str
    settings: dict[str, Any]  # as they were at `fit`, with the seed settled
    lexicon: Lexicon
    labels: LabelSpace
    topics: Topics
    scorer_name: str
    scorer_state: State
    record: TrainingRecord
    reading: dict[str, Any] = field(default_factory=dict)  # how its training file was read
    encoder_identity: dict[str, Any] | None = None
    given_encoder: Any = None  # what to open in place of the one that it names; never saved

    @on_cpu()
    def to_state(self) -> State:
        saved = (name for name in self.__dataclass_fields__ if name != "given_encoder")
        return {name: getattr(self, name) for name in saved} | {
            "lexicon": self.lexicon.to_state(),
            "labels": asdict(self.labels),
            "topics": self.topics.to_state(),
            "record": vars(self.record),
        }

    @classmethod
    @on_cpu()
    def of_state(cls, state: State) -> Self:
        parts: State = {
            "lexicon": Lexicon.of_state(state["lexicon"]),
            "labels": LabelSpace(**state["labels"]),
            "topics": Topics.of_state(state["topics"]),
            "record": TrainingRecord.of_state(state["record"]),
        }
        return cls(**state | parts)

    def __reduce__(self) -> tuple[Callable, tuple[State]]:
        return self.of_state, (self.to_state() | {"given_encoder": self.given_encoder},)

    @cached_property
    def encoder(self) -> Encoder | None:
        identity = self.encoder_identity
        return Encoder.reopen(identity, self.given_encoder) if identity else None

    @property
    def measured(self) -> bool:
        """False if it had no labelled text, so that its scores are no probabilities."""
        return self.record.n_texts > 0

    @cached_property
    @on_cpu()
    def scorer(self) -> Scorer:
        return SCORERS[self.scorer_name](Learned(self.scorer_state, self.topics, self.labels))

    def warn_if_zero_shot(self) -> None:
        if not self.measured:
            logger.warning(
                "The model has seen no labelled text, so its accuracy is unknown. Its scores "
                "only put labels in order, and are not probabilities"
            )

    @property
    def usable(self) -> np.ndarray:
        """Which labels may be suggested."""
        if self.labels.supervised:
            return (self.record.examples > 0) | self.record.named
        return np.ones(len(self.labels), bool)

    def read(self, texts: Texts) -> Documents:
        """As the scorer needs them."""
        return self._with_vectors(self.lexicon.encode(texts), texts)

    def scores(self, documents: Documents, probabilities: bool = False) -> np.ndarray:
        """[texts, labels]"""
        return self._batched(lambda batch: self._scores(batch)[probabilities], documents)

    def rank(
        self,
        documents: Documents,
        depth: int = 1,
        top_k: int | None = None,
        threshold: float | None = None,
        exclude_labels: Iterable[Label] = (),
    ) -> Rankings:
        """At least `depth` labels a text, and as many more as it takes to hold all chosen ones."""
        if top_k is not None and not (isinstance(top_k, Integral) and top_k >= 1):
            raise UserError(f"top_k must be a whole number from 1 up, not {top_k!r}")
        if threshold is not None and not (isinstance(threshold, Real) and 0 <= threshold <= 1):
            raise UserError(f"threshold must be a number from 0 to 1, not {threshold!r}")
        choice, allowed = self.scorer.choice, self.usable
        if top_k is not None or threshold is not None:
            choice = Choice(0, 0, top_k or len(allowed), threshold or 0)
        allowed[self.labels.numbers_of(exclude_labels)] = False
        depth = min(max(depth, top_k or LIKELY_DEPTH), len(allowed))
        while True:
            ranked = self._batched(
                lambda batch, k=depth: self._rank(batch, k, allowed, choice), documents
            )
            if depth >= min(choice.most, len(allowed)) or ranked.n_chosen.max(initial=0) < depth:
                return ranked
            depth = min(4 * depth, len(allowed))

    def rank_for(self, documents: Documents, truth: sparse.csr_array) -> Rankings:
        """Deep enough to be measured against the true labels."""
        return self.rank(documents, int(np.diff(truth.indptr).max(initial=1)))

    def perplexity(self, documents: Documents) -> float:
        if np.isnan(value := self.topics.perplexity(documents)):
            raise UserError("perplexity needs a text with at least two words that the model knows")
        return value

    def suggest(
        self, texts: Texts, depth: int, n_words: int | None, **choice: Any
    ) -> list[Suggestion]:
        """With `n_words`, explain each chosen label by at most that many words."""
        documents, spans = self.lexicon.locate(texts, spans=n_words is not None)
        documents = self._with_vectors(documents, texts)
        self.lexicon.warn_of_unknown_words(documents)
        ranked = self.rank(documents, depth, **choice)
        n_chosen = ranked.n_chosen.tolist()
        shown = np.minimum(np.maximum(n_chosen, depth), (ranked.labels >= 0).sum(1))
        labels, scores = (part[:, : int(shown.max(initial=0))].tolist() for part in ranked[:2])
        if n_words is not None:
            chosen = [own[:size] for own, size in zip(labels, n_chosen, strict=True)]
            words = self.explain(texts, chosen, n_words, (documents, spans))
        answers = []
        for row, n_shown in enumerate(shown.tolist()):
            best = [self.labels.labels[label] for label in labels[row][:n_shown]]
            ranking, reason, why = list(zip(best, scores[row], strict=False)), None, None
            if not n_chosen[row]:
                empty = isinstance(texts, list) and not "".join(texts[row]).strip()
                known = "no label scores high enough" if ranked.has_words[row] else "no known words"
                reason = "empty text" if empty else known
            if n_words is not None:
                why = [
                    Explanation(*pair, own) for pair, own in zip(ranking, words[row], strict=False)
                ]
            answers.append(Suggestion(best[: n_chosen[row]], ranking, reason, why))
        return answers

    def explain(
        self,
        texts: Texts,
        labels: Sequence[Sequence[int]],
        n_words: int,
        located: tuple[Documents, np.ndarray] | None = None,
    ) -> list[list[list[WordEvidence]]]:
        """The words behind any labels of each text, whether or not the model would choose them."""
        documents, spans = located or self.lexicon.locate(texts)
        documents = documents if located else self._with_vectors(documents, texts)
        widths = np.array([len(own) for own in labels], int)
        found: list[list[list[WordEvidence]]] = [[] for _ in labels]
        encoder = self.encoder and CachingEncoder(self.encoder)
        for width, rows in _alike(widths, documents.lengths if encoder else 0 * widths):
            alike = documents[rows]
            if encoder:
                words = [
                    spelled(texts[row], *span).lower()
                    for row in rows.tolist()
                    for span in spans[slice(*documents.offsets[row : row + 2])].tolist()
                ]
                alike = replace(alike, word_vectors=encoder.encode(words))
            wanted = np.array([labels[row] for row in rows.tolist()], np.int32)
            floats = (8 * len(self.labels), self.scorer.floats_a_token + 16 * width)
            weights = in_batches(self._evidence, alike, *floats, wanted)
            for row, own in zip(rows.tolist(), np.split(weights, alike.offsets[1:-1]), strict=True):
                tokens = slice(*documents.offsets[row : row + 2])
                text = texts[row] if isinstance(texts, list) else None
                found[row] = heaviest_words(
                    text, documents[row : row + 1], spans[tokens], own, self.lexicon.terms, n_words
                )
        return found

    @on_cpu()
    def top_terms(
        self,
        top_k: int,
        term_weighting: str | None,
        min_documents: int,
        label: Label | None = None,
        phrases: bool = False,
    ) -> TopTerms:
        """For every topic, or the one label or topic that is named, as places in the lexicon's
        `terms_and_phrases`. Φ has no phrases."""
        topics, owners, wanted = self.topics, self.labels.label_of_topic, None
        if label in self.labels.topic_names and label not in self.labels.names:
            wanted = self.labels.topics_called(label)
        elif label is not None:
            topics, owners = topics.by_label(self.labels), np.arange(len(self.labels))
            wanted = [self.labels.number_of(label)]
        public = partial(Support.public, label_of_topic=owners, least=min_documents)
        is_phi = (term_weighting or topics.weighting[0]) == "none"
        record, shown = self.record, None
        if phrases and record.phrase_support and not is_phi and topics.term_lists is None:
            shown = (self.lexicon.phrases, partial(public, record.phrase_support))
        return topics.top_terms(
            top_k, partial(public, record.support), term_weighting, wanted, shown
        )

    def _with_vectors(self, documents: Documents, texts: Texts) -> Documents:
        return replace(documents, vectors=vectors_of(self.encoder, texts))

    def _batched(self, function: Callable, documents: Documents) -> Any:
        a_text = 8 * len(self.labels) + self.scorer.floats_a_text
        return in_batches(function, documents, a_text, self.scorer.floats_a_token)

    @cached_property
    def _scores(self) -> Callable:
        scorer = self.scorer
        return graph_of(
            lambda tokens: (scores := scorer.scores(tokens), scorer.probabilities(scores))
        )

    @cached_property
    def _rank(self) -> Callable:
        depth, allowed = tf.TensorSpec([], tf.int32), tf.TensorSpec([None], tf.bool)
        rank = partial(self.scorer.rank, self.lexicon.n_topical)
        return graph_of(rank, depth, allowed, tf.TensorSpec([None], tf.float32))

    @cached_property
    def _evidence(self) -> Callable:
        return graph_of(self.scorer.evidence, tf.TensorSpec([None, None], tf.int32))


def _alike(widths: np.ndarray, word_vectors: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Rows with equally many labels go together, so that one with 200 widens no other."""
    for width in np.unique(widths[widths > 0]).tolist():
        rows = np.flatnonzero(widths == width)
        for some in batches_by_cost(word_vectors[rows], _WORD_VECTORS_AT_ONCE):
            yield width, rows[some]
