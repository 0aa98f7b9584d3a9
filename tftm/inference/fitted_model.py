"""What a fit returns. Prediction, evaluation, the report and the model file use this alone."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, partial
from numbers import Integral, Real
from typing import Any, Self

import msgspec
import numpy as np
import tensorflow as tf
from scipy import sparse

from tftm.arrays import batches_by_cost
from tftm.data.documents import Documents
from tftm.data.label_space import Label, LabelSpace, TopTerms
from tftm.data.privacy import Support
from tftm.data.rankings import SCORED_DEPTH, Explanation, Rankings, Suggestion, WordEvidence
from tftm.data.texts import Texts
from tftm.errors import UserError, logger
from tftm.inference.explanations import heaviest_words, text_of_span
from tftm.inference.ranker_scorer import Ranker
from tftm.inference.scorer import Scorer
from tftm.inference.topic_scorers import (
    ContextScorer,
    CosineScorer,
    PosteriorScorer,
    ProportionScorer,
)
from tftm.inference.training_record import TrainingRecord
from tftm.ranker.decision import DecisionRule
from tftm.runtime.archive import State
from tftm.runtime.threads import on_cpu
from tftm.settings.scorer_abilities import SCORER_ABILITIES, ScorerAbilities
from tftm.tensors.bags import Tokens
from tftm.tensors.graphs import in_batches, trace_for_documents
from tftm.text.encoder import Encoder, EncoderIdentity
from tftm.text.encoder.encoder import EncoderArgument
from tftm.text.lexicon import Lexicon
from tftm.text.vectors import CachingEncoder, vectors_of
from tftm.topics.topic_model import Topics

SCORERS: dict[str, type[Scorer]] = {
    "ranker": Ranker,
    "cosine": CosineScorer,
    "posterior": PosteriorScorer,
    "proportions": ProportionScorer,
    "context": ContextScorer,
}
_WORD_VECTORS_PER_BATCH = 20_000


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class FittedModel:
    """A fitted model never changes. Its TensorFlow graphs are built when they are first used."""

    kind: str  # The name of the estimator's class.
    settings: dict[
        str, Any
    ]  # The estimator's arguments as they were at `fit`, with the seed fixed.
    lexicon: Lexicon
    labels: LabelSpace
    topics: Topics
    scorer_name: str
    scorer_params: object  # A dataclass of the scorer's `params_type`.
    record: TrainingRecord
    schema: dict[str, Any] = field(
        default_factory=dict
    )  # How the training file's columns were read.
    encoder_identity: EncoderIdentity | None = None
    # It is opened in place of the encoder that `encoder_identity` names, and is never saved.
    given_encoder: EncoderArgument | None = None

    @on_cpu()
    def to_state(self) -> State:
        """Return the model as dataclasses, arrays and plain values, which an archive can store."""
        saved = (name for name in self.__dataclass_fields__ if name != "given_encoder")
        return {name: getattr(self, name) for name in saved} | {
            # `replace` makes a copy without cached tables, which a pickle could not hold.
            "lexicon": replace(self.lexicon),
            "labels": asdict(self.labels),
            "topics": self.topics.to_state(),
        }

    @classmethod
    @on_cpu()
    def of_state(cls, state: State) -> Self:
        """Rebuild a model from `to_state`'s result, or from what an archive gives back of it."""
        scorer = SCORERS[state["scorer_name"]]
        typed: State = {
            "lexicon": msgspec.convert(state["lexicon"], Lexicon),
            "labels": LabelSpace(**state["labels"]),
            "topics": Topics.of_state(state["topics"]),
            "scorer_params": scorer.params_of_state(state["scorer_params"]),
            "record": msgspec.convert(state["record"], TrainingRecord),
        }
        return cls(**state | typed)

    def __reduce__(self) -> tuple[Callable, tuple[State]]:
        return self.of_state, (self.to_state() | {"given_encoder": self.given_encoder},)

    @cached_property
    def encoder(self) -> Encoder | None:
        identity = self.encoder_identity
        return Encoder.reopen(identity, self.given_encoder) if identity else None

    @cached_property
    @on_cpu()
    def scorer(self) -> Scorer:
        return SCORERS[self.scorer_name](self.scorer_params, self.topics, self.labels)

    @property
    def abilities(self) -> ScorerAbilities:
        return SCORER_ABILITIES[self.scorer_name]

    @property
    def is_zero_shot(self) -> bool:
        """Whether it was fitted with no labelled text, so that its scores are not probabilities."""
        return self.record.n_texts == 0

    def warn_if_zero_shot(self) -> None:
        if self.is_zero_shot:
            logger.warning(
                "The model has seen no labelled text, so its accuracy is unknown. Its scores "
                "only put labels in order, and are not probabilities"
            )

    def suggestible_labels(self) -> np.ndarray:
        """Mark the labels that the model has learned anything about."""
        if self.labels.supervised:
            return (self.record.examples > 0) | self.record.learned_names
        return np.ones(len(self.labels), bool)

    def read(self, texts: Texts) -> Documents:
        """Turn texts into term ids, with their vectors if the model has an encoder."""
        return self._with_vectors(self.lexicon.encode(texts), texts)

    def scores(self, documents: Documents, probabilities: bool = False) -> np.ndarray:
        """Return the scores of all labels, [texts, labels], or their probabilities."""
        output = 1 if probabilities else 0
        return in_batches(lambda batch: self._scores_graph(batch)[output], documents, *self._floats)

    def rank(
        self,
        documents: Documents,
        depth: int = 1,
        top_k: int | None = None,
        threshold: float | None = None,
        exclude_labels: Iterable[Label] = (),
    ) -> Rankings:
        """Rank at least `depth` labels for each text, and enough to hold all its chosen ones."""
        if top_k is not None and not (isinstance(top_k, Integral) and top_k >= 1):
            raise UserError(f"top_k must be a whole number from 1 up, not {top_k!r}")
        if threshold is not None and not (isinstance(threshold, Real) and 0 <= threshold <= 1):
            raise UserError(f"threshold must be a number from 0 to 1, not {threshold!r}")
        rule, is_allowed, n_labels = self.scorer.rule, self.suggestible_labels(), len(self.labels)
        if top_k is not None or threshold is not None:
            rule = DecisionRule(0, 0, max_labels=top_k or n_labels, min_score=threshold or 0)
        is_allowed[self.labels.numbers_of(exclude_labels)] = False
        depth = min(max(depth, top_k or SCORED_DEPTH), n_labels)
        while True:  # If some text gets every label that was ranked, the ranking goes deeper.
            ranked = in_batches(
                lambda batch, depth=depth: self._rank_graph(batch, depth, is_allowed, rule),
                documents,
                *self._floats,
            )
            if depth >= min(rule.max_labels, n_labels) or ranked.n_chosen.max(initial=0) < depth:
                return ranked
            depth = min(4 * depth, n_labels)

    def rank_for(self, documents: Documents, truth: sparse.csr_array) -> Rankings:
        """Rank deeply enough to be measured against these true labels."""
        return self.rank(documents, int(np.diff(truth.indptr).max(initial=1)))

    def perplexity(self, documents: Documents) -> float:
        if np.isnan(value := self.topics.perplexity(documents)):
            raise UserError("perplexity needs a text with at least two words that the model knows")
        return value

    def suggest(
        self,
        texts: Texts,
        depth: int,
        n_words: int | None,
        top_k: int | None = None,
        threshold: float | None = None,
        exclude_labels: Iterable[Label] = (),
    ) -> list[Suggestion]:
        """Answer each text. With `n_words`, explain each chosen label by at most so many words."""
        documents, spans = self.lexicon.locate(texts, spans=n_words is not None)
        documents = self._with_vectors(documents, texts)
        self.lexicon.warn_of_unknown_words(documents)
        ranked = self.rank(documents, depth, top_k, threshold, exclude_labels)
        n_chosen = ranked.n_chosen.tolist()
        n_shown = np.minimum(np.maximum(n_chosen, depth), (ranked.labels >= 0).sum(1)).tolist()
        width = max(n_shown, default=0)
        numbers, scores = ranked.labels[:, :width].tolist(), ranked.scores[:, :width].tolist()
        words = None
        if n_words is not None:
            chosen = [best[:size] for best, size in zip(numbers, n_chosen, strict=True)]
            words = self.explain(texts, chosen, n_words, (documents, spans))

        suggestions = []
        for row, size in enumerate(n_shown):
            labels = [self.labels.labels[number] for number in numbers[row][:size]]
            ranking = list(zip(labels, scores[row], strict=False))
            reason = None if n_chosen[row] else _reason_for_blank(texts, row, ranked)
            explanations = None
            if words is not None:
                pairs = zip(ranking, words[row], strict=False)
                explanations = [Explanation(*scored, evidence) for scored, evidence in pairs]
            suggestions.append(Suggestion(labels[: n_chosen[row]], ranking, reason, explanations))
        return suggestions

    def explain(
        self,
        texts: Texts,
        labels: Sequence[Sequence[int]],
        n_words: int,
        located: tuple[Documents, np.ndarray] | None = None,
    ) -> list[list[list[WordEvidence]]]:
        """Return the words behind any label numbers of each text, as [text][label][word].

        `located` holds the texts' documents and their tokens' spans, if the caller has them.
        """
        documents, spans = located or self.lexicon.locate(texts)
        documents = documents if located else self._with_vectors(documents, texts)
        n_labels = np.array([len(numbers) for numbers in labels], int)
        encoder = self.encoder and CachingEncoder(self.encoder)
        n_word_vectors = documents.lengths if encoder else np.zeros_like(n_labels)

        def spans_of(row: int) -> np.ndarray:
            return spans[documents.offsets[row] : documents.offsets[row + 1]]

        evidence: list[list[list[WordEvidence]]] = [[] for _ in labels]
        for rows in _explanation_batches(n_labels, n_word_vectors):
            batch = documents[np.array(rows)]
            if encoder:
                words = [
                    text_of_span(texts[row], *span).lower()
                    for row in rows
                    for span in spans_of(row).tolist()
                ]
                batch = replace(batch, word_vectors=encoder.encode(words))
            wanted = np.array([labels[row] for row in rows], np.int32)
            floats = (8 * len(self.labels), self.scorer.floats_per_token + 16 * wanted.shape[1])
            weights = in_batches(self._evidence_graph, batch, *floats, wanted)
            for row, of_text in zip(rows, np.split(weights, batch.offsets[1:-1]), strict=True):
                text = texts[row] if isinstance(texts, list) else None
                evidence[row] = heaviest_words(
                    text,
                    documents[row : row + 1],
                    spans_of(row),
                    of_text,
                    self.lexicon.terms,
                    n_words,
                )
        return evidence

    @on_cpu()
    def top_terms(
        self,
        top_k: int,
        term_weighting: str | None,
        min_documents: int,
        label: Label | None = None,
        phrases: bool = False,
    ) -> TopTerms:
        """Return the heaviest terms of every topic, or of the one label or topic that is named.

        The terms are indices into the lexicon's `terms_and_phrases`. Plain Φ has no phrases.
        """
        topics, label_of_topic, wanted = self.topics, self.labels.label_of_topic, None
        if label in self.labels.topic_names and label not in self.labels.names:
            wanted = self.labels.topics_called(label)
        elif label is not None:
            topics, label_of_topic = topics.by_label(self.labels), np.arange(len(self.labels))
            wanted = [self.labels.number_of(label)]

        def privacy_rule(support: Support) -> Callable[[sparse.csr_array], np.ndarray]:
            return partial(
                support.public, label_of_topic=label_of_topic, min_documents=min_documents
            )

        is_phi = (term_weighting or topics.weighting[0]) == "none"
        phrase_support, shown_phrases = self.record.phrase_support, None
        if phrases and phrase_support and not is_phi and topics.term_lists is None:
            shown_phrases = (self.lexicon.phrases, privacy_rule(phrase_support))
        is_public = privacy_rule(self.record.support)
        return topics.top_terms(top_k, is_public, term_weighting, wanted, shown_phrases)

    def _with_vectors(self, documents: Documents, texts: Texts) -> Documents:
        return replace(documents, vectors=vectors_of(self.encoder, texts))

    @property
    def _floats(self) -> tuple[int, int]:
        """The scratch memory that scoring takes for each text, and for each token."""
        return 8 * len(self.labels) + self.scorer.floats_per_text, self.scorer.floats_per_token

    @cached_property
    def _scores_graph(self) -> Callable:
        scorer = self.scorer  # Its tables must be built before tracing begins.

        def scores_and_probabilities(tokens: Tokens) -> tuple[tf.Tensor, tf.Tensor]:
            scores = scorer.scores(tokens)
            return scores, scorer.probabilities(scores)

        return trace_for_documents(scores_and_probabilities)

    @cached_property
    def _rank_graph(self) -> Callable:
        depth, is_allowed = tf.TensorSpec([], tf.int32), tf.TensorSpec([None], tf.bool)
        rank = partial(self.scorer.rank, self.lexicon.n_topical)
        return trace_for_documents(rank, depth, is_allowed, tf.TensorSpec([None], tf.float32))

    @cached_property
    def _evidence_graph(self) -> Callable:
        return trace_for_documents(
            self.scorer.token_evidence, tf.TensorSpec([None, None], tf.int32)
        )


def _reason_for_blank(texts: Texts, row: int, ranked: Rankings) -> str:
    if isinstance(texts, list) and not "".join(texts[row]).strip():
        return "empty text"
    return "no label scores high enough" if ranked.has_words[row] else "no known words"


def _explanation_batches(n_labels: np.ndarray, n_word_vectors: np.ndarray) -> Iterator[list[int]]:
    """Group the rows that have equally many labels, so that a text with 200 widens no other."""
    for width in np.unique(n_labels[n_labels > 0]).tolist():
        rows = np.flatnonzero(n_labels == width)
        for batch in batches_by_cost(n_word_vectors[rows], _WORD_VECTORS_PER_BATCH):
            yield rows[batch].tolist()
