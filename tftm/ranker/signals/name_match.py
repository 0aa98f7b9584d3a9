"""Whether the text holds the words of one of the label's names or keywords.

Each phrase is trusted by how often its label was right when a training text held it. This signal
alone needs no examples and little memory a label, so it carries vocabularies of any size.
"""

from typing import NamedTuple

import numpy as np
import tensorflow as tf
from scipy import sparse

from tftm.arrays import rows_of, with_values
from tftm.inference.scorer import Learned, Names, State
from tftm.ranker.associations import Examples
from tftm.ranker.ngrams import share_among_tokens
from tftm.ranker.signals.signal import Batch, Signal, Vote, vote_and_gap
from tftm.ranker.training_set import Material
from tftm.tensors.bags import Bags
from tftm.tensors.sparse_rows import Entries, SparseRows
from tftm.tensors.term_table import TermTable, in_columns

_PARTLY, _WHOLLY = 0.55, 0.9  # shares of a phrase's weight that a text holds
_PARTIAL_POWER = 4
_FEW_EXAMPLES = 10
_MANY_LABELS = 1000  # above this, only the labels that a batch matches get a slot
_USUAL_TRUST, _TRUST_MATCHES, _OVERALL_MATCHES = 0.5, 2.0, 10.0  # with their weights, in matches


class Matches(NamedTuple):
    """Phrases found in texts, the weakest first."""

    text: tf.Tensor  # [matches]
    label: tf.Tensor  # [matches]
    strength: tf.Tensor  # [matches]
    facts: tf.Tensor  # [matches, facts]


class NameMatch(Signal):
    n_inputs, voters = 9, ("names", "names_alone")
    # Which inputs say that the phrase is the label's own name, and how much of it the text holds.
    own_name_input, wholeness_input = 6, 7

    def __init__(self, learned: Learned) -> None:
        state, self._n_labels = learned.state, len(learned.labels)
        self._n_terms, self._n_phrases = state["words"].shape
        self._words = SparseRows(
            Entries.of_matrix(state["words"]), self._n_terms + 1, self._n_phrases
        )
        self._label = tf.constant(state["label"], tf.int32)
        self._facts = tf.constant(state["facts"], tf.float32)
        self._handicap = tf.constant(state["handicap"], tf.float32)
        self.state = state

    @staticmethod
    def applies(material: Material) -> bool:
        return len(material.names.label) > 0

    @staticmethod
    def fit(examples: Examples) -> State:
        material, label = examples.material, examples.material.names.label
        words, rarity = _weighed_words(material)
        holds, by_feature = material.holds(with_names=False), words.astype(np.float32)
        by_feature.resize(holds.shape[1], len(label))
        held = (holds @ by_feature)[examples.text_rows]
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
        slot, column, handicap = None, matches.label, self._handicap
        if self._n_labels > _MANY_LABELS:
            matched, number = tf.unique(matches.label)
            slots = tf.range(tf.size(matched)) + 1
            slot, column = tf.scatter_nd(matched[:, None], slots, [self._n_labels]), number + 1
            handicap = tf.pad(tf.gather(handicap, matched), [[1, 0]])

        # Each text's best match of each label, counting from 1 for the weakest; 0 where none is.
        nothing = tf.zeros([batch.tokens.n_documents, tf.size(handicap)], tf.int32)
        places, numbers = tf.stack([matches.text, column], 1), tf.range(tf.size(column)) + 1
        best = tf.tensor_scatter_nd_max(nothing, places, numbers)
        strength = tf.tensor_scatter_nd_max(tf.cast(nothing, tf.float32), places, matches.strength)
        return [
            Vote(strength, slot=slot, notes=(best, matches.facts)),
            Vote(strength * handicap, slot=slot),
        ]

    def inputs(self, batch: Batch, labels: tf.Tensor, presence: tf.Tensor) -> list[tf.Tensor]:
        """The strength of the label's best match, and the facts about it."""
        vote = batch.votes["names"]
        best, facts = vote.notes
        facts = tf.cast(tf.pad(facts, [[1, 0], [0, 0]]), tf.float64)
        own_facts = tf.gather(facts, in_columns(best, vote.slot, labels))
        scaled = [fact * presence for fact in tf.unstack(own_facts, axis=2)]
        return vote_and_gap(batch, "names", labels, presence) + scaled

    def evidence(self, batch: Batch, labels: tf.Tensor) -> tf.Tensor:
        words = self.state["words"].tocoo()
        by_label = (words.data, (words.row, self.state["label"][words.col]))
        with tf.init_scope():
            table = TermTable.of_matrix(sparse.csr_array(by_label, (self._n_terms, self._n_labels)))
        return share_among_tokens(table.entries(batch.damped, labels), batch.counts, batch.tokens)

    def _matches(self, damped: Bags) -> Matches:
        words = self._words.blocks(damped._replace(term=tf.minimum(damped.term, self._n_terms)))
        phrase, weight = tf.reshape(words.column, [-1]), tf.reshape(words.value, [-1])
        keys = tf.cast(words.document, tf.int64) * self._n_phrases + tf.cast(phrase, tf.int64)
        keys, pair = tf.unique(keys)
        share = tf.math.unsorted_segment_sum(weight, pair, tf.size(keys))
        weighed = tf.math.unsorted_segment_sum(weight * words.factor, pair, tf.size(keys))

        found = tf.where(share > _PARTLY)
        keys, share, weighed = (tf.gather_nd(part, found) for part in (keys, share, weighed))
        text, phrase = tf.cast(keys // self._n_phrases, tf.int32), keys % self._n_phrases
        # Words count for more when they are repeated, or come early.
        prominence, wholeness = weighed / share / 2, share**_PARTIAL_POWER
        facts = tf.gather(self._facts, phrase)
        strength = facts[:, 0] * wholeness * tf.sqrt(prominence)
        facts = tf.concat([facts, tf.stack([wholeness, prominence], 1)], 1)
        matches = Matches(text, tf.gather(self._label, phrase), strength, facts)
        # By strength, whose bits sort as it does, and then by phrase.
        rank = tf.cast(tf.bitcast(strength, tf.int32), tf.int64) * self._n_phrases + phrase
        order = tf.math.top_k(-rank, tf.size(rank)).indices
        return Matches(*(tf.gather(part, order) for part in matches))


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
