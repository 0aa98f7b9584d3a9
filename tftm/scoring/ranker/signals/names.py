"""Whether the text holds the words of one of the label's names or keywords.

Each phrase is trusted by how often its label was right when a training text held it. This signal
alone needs no examples and little memory a label, so it carries vocabularies of any size.
"""

from typing import NamedTuple

import numpy as np
import tensorflow as tf
from scipy import sparse

from tftm.core.matrices import rows_of, with_values
from tftm.scoring.bags import Bags
from tftm.scoring.ranker.associations import Examples
from tftm.scoring.ranker.features import share_among_tokens
from tftm.scoring.ranker.material import Material
from tftm.scoring.ranker.signals.base import Batch, Signal, Vote, vote_and_gap
from tftm.scoring.scorer import Learned, Names, State
from tftm.scoring.tables import TermTable

_PARTLY, _WHOLLY = 0.55, 0.9  # shares of a phrase's weight that a text holds
_PARTIAL_POWER = 4
_FEW_EXAMPLES = 10
_USUAL_TRUST, _TRUST_MATCHES, _OVERALL_MATCHES = 0.5, 2.0, 10.0  # with their weights, in matches


class Matches(NamedTuple):
    """Phrases found in texts, the weakest first."""

    places: tf.Tensor  # [matches, 2] text and label
    strength: tf.Tensor  # [matches]
    facts: tf.Tensor  # [matches, facts]


class NameMatch(Signal):
    n_inputs, voters = 9, ("names", "names_alone")
    # Which inputs say that the phrase is the label's own name, and how much of it the text holds.
    own_name_input, wholeness_input = 6, 7

    def __init__(self, learned: Learned) -> None:
        state, self._n_labels = learned.state, len(learned.labels)
        self._words = TermTable.of_matrix(state["words"])
        self._label = tf.constant(state["label"], tf.int32)
        self._facts = tf.constant(state["facts"], tf.float32)
        self._handicap = tf.constant(state["handicap"], tf.float32)
        entries = state["words"].tocoo()
        by_label = (entries.data, (entries.row, state["label"][entries.col]))
        self._label_words = sparse.csr_array(by_label, (entries.shape[0], self._n_labels))

    @staticmethod
    def applies(material: Material) -> bool:
        return len(material.names.label) > 0

    @staticmethod
    def fit(examples: Examples) -> State:
        material, label = examples.material, examples.material.names.label
        words, rarity = _weighed_words(material)
        held = material.texts[examples.text_rows].counts(words.shape[0]).sign() @ words
        text, phrase = with_values(held, held.data >= _WHOLLY).tocoo().coords
        right = examples.text_truth[text, label[phrase]] if len(text) else None
        matches = np.bincount(phrase, minlength=len(label))
        hits = np.bincount(phrase, right, len(label))

        clarity = _clarity(material.names)
        precisions = (hits / np.maximum(matches, 1)).sum() + _OVERALL_MATCHES * _USUAL_TRUST
        overall = precisions / (clarity[matches > 0].sum() + _OVERALL_MATCHES)
        trust = (hits + _TRUST_MATCHES * min(overall, 1) * clarity) / (matches + _TRUST_MATCHES)
        is_first = np.diff(label, prepend=-1) > 0
        facts = [np.sqrt(trust), np.log1p(matches) / 4, np.log1p(rarity) / 3, clarity, is_first]
        return {
            "words": words,
            "label": label,
            "facts": np.stack(facts, 1).astype(np.float32),
            "handicap": _handicap(examples.label_texts),
        }

    def votes(self, batch: Batch) -> list[Vote]:
        matches = self._matches(batch.damped)
        strength = self._largest(batch, matches.places, matches.strength)
        return [Vote(strength), Vote(strength * self._handicap)]

    def inputs(self, batch: Batch, labels: tf.Tensor, presence: tf.Tensor) -> list[tf.Tensor]:
        """The strength of the label's best match, and the facts about it."""
        matches = self._matches(batch.damped)
        numbers = tf.range(tf.size(matches.strength)) + 1
        best = tf.gather(self._largest(batch, matches.places, numbers), labels, batch_dims=1)
        facts = tf.cast(tf.gather(tf.pad(matches.facts, [[1, 0], [0, 0]]), best), tf.float64)
        scaled = [fact * presence for fact in tf.unstack(facts, axis=2)]
        return vote_and_gap(batch, "names", labels, presence) + scaled

    def evidence(self, batch: Batch, labels: tf.Tensor) -> tf.Tensor:
        with tf.init_scope():
            table = TermTable.of_matrix(self._label_words)
        return share_among_tokens(table.entries(batch.damped, labels), batch.counts, batch.tokens)

    def _matches(self, damped: Bags) -> Matches:
        shares = self._words.product(damped._replace(value=tf.ones_like(damped.value)))
        found = tf.cast(tf.where(shares > _PARTLY), tf.int32)
        (text, phrase), share = tf.unstack(found, 2, axis=1), tf.gather_nd(shares, found)
        # Words count for more when they are repeated, or come early.
        prominence = tf.gather_nd(self._words.product(damped), found) / share / 2
        facts = tf.gather(self._facts, phrase)
        strength = facts[:, 0] * share**_PARTIAL_POWER * tf.sqrt(prominence)
        matches = Matches(
            tf.stack([text, tf.gather(self._label, phrase)], 1),
            strength,
            tf.concat([facts, tf.stack([share**_PARTIAL_POWER, prominence], 1)], 1),
        )
        order = tf.argsort(strength, stable=True)
        return Matches(*(tf.gather(part, order) for part in matches))

    def _largest(self, batch: Batch, places: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
        """[texts, labels], with 0 where there is no match."""
        nothing = tf.zeros([batch.tokens.n_documents, self._n_labels], values.dtype)
        return tf.tensor_scatter_nd_max(nothing, places, values)


def _clarity(names: Names) -> np.ndarray:
    """For each phrase, 1 / the number of labels that have one of the same words."""
    kind = np.unique(names.documents.fingerprints(), return_inverse=True)[1]
    owners = np.unique(np.stack([kind, names.label], 1), axis=0)
    return 1 / np.bincount(owners[:, 0])[kind]


def _handicap(label_texts: np.ndarray) -> np.ndarray:
    """From 0 to 1 for a label with no example: the more the others have, the more its names must
    count to match them."""
    usual = label_texts.sum() / max(np.count_nonzero(label_texts), 1)
    return (label_texts == 0) * usual / (usual + _FEW_EXAMPLES)


def _weighed_words(material: Material) -> tuple[sparse.csr_array, np.ndarray]:
    """[terms, phrases] each word's share of its phrase, by rarity; and each phrase's rarity."""
    lexicon, n_texts = material.lexicon, len(material.texts) + len(material.pool)
    weight = 1 + np.log((n_texts + 1) / (lexicon.document_counts + 1))
    words = material.names.documents.counts(len(weight))
    words = with_values(words, weight[words.indices])
    rarity = words.sum(1)
    return with_values(words, words.data / rarity[rows_of(words)]).T.tocsr(), rarity
