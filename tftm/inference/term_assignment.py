"""CFS-LDA's `assign_terms`: giving each term of a text to the topic that its neighbours suggest."""

from typing import NamedTuple, cast

from tftm.data.documents import UNKNOWN
from tftm.data.texts import Texts
from tftm.errors import UserError
from tftm.inference.explanations import text_of_span
from tftm.inference.fitted_model import FittedModel
from tftm.inference.topic_scorers import NO_TOPIC, ContextScorer
from tftm.tensors.graphs import eagerly, in_batches


class AssignedTerm(NamedTuple):
    """One word of a text, with the topic that CFS-LDA gives it."""

    word: str  # as the text spells it
    topic: str | None  # None if no topic lists the term
    score: float  # Φ of the term and its two neighbours under that topic
    span: tuple[int, int]  # [start, stop) characters, or for a token list, tokens


def assign_terms(model: FittedModel, texts: Texts) -> list[list[AssignedTerm]]:
    """Return each text's topical words in order, each with its topic."""
    if not isinstance(texts, list):
        raise UserError("assigning terms needs their order; give strings or token lists")
    words, spans = model.lexicon.locate(texts)
    topical = (words.terms != UNKNOWN) & (words.terms < model.lexicon.n_topical)
    documents, assign = words.keeping(topical), eagerly(cast(ContextScorer, model.scorer).assign)
    topics, scores = in_batches(assign, documents, 1, 6 * len(model.labels))
    assigned: list[list[AssignedTerm]] = [[] for _ in texts]
    columns = (column.tolist() for column in (documents.rows, topics, scores, spans[topical]))
    for row, topic, score, (start, stop) in zip(*columns, strict=True):
        name = None if topic == NO_TOPIC else model.labels.names[topic]
        assigned[row].append(
            AssignedTerm(text_of_span(texts[row], start, stop), name, score, (start, stop))
        )
    return assigned
