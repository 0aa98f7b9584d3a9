"""Three signals that tell the stacker how far to trust a text's other scores.

They learn nothing, so they are the simplest examples to copy.
"""

import tensorflow as tf

from tftm.data.documents import UNKNOWN
from tftm.ranker.signals.signal import Features, NoParams, ShortlistedBatch, Signal
from tftm.tensors.bags import Bags


class TextLength(Signal[NoParams]):
    """The logarithm of how much the text says: about its number of words, less stop words."""

    def features(self, batch: ShortlistedBatch, labels: tf.Tensor, scale: tf.Tensor) -> Features:
        return {"text_length": tf.math.log(batch.content_weight) / 10}


class KnownShare(Signal[NoParams]):
    """The share of the text's words that the lexicon knows."""

    def features(self, batch: ShortlistedBatch, labels: tf.Tensor, scale: tf.Tensor) -> Features:
        return {"known_share": tf.cast(batch.tokens.known_share(), tf.float64)[:, None]}


class OutOfVocabularyMargin(Signal[NoParams]):
    """The part of the SVM's margin that comes from new words that were matched to known ones.

    Such a match, as of "hospitalised" to "hospital", may be wrong, so it gets a weight of its own.
    """

    def features(self, batch: ShortlistedBatch, labels: tf.Tensor, scale: tf.Tensor) -> Features:
        margins = batch.svm_weights.product_at(_matched_words(batch), labels) / batch.svm_norm
        return {"out_of_vocabulary_margin": tf.cast(margins, tf.float64) * scale}

    def token_evidence(self, batch: ShortlistedBatch, labels: tf.Tensor) -> tf.Tensor:
        bags = _matched_words(batch)
        return bags.to_tokens(batch.svm_weights.entries(bags, labels), batch.tokens)


def _matched_words(batch: ShortlistedBatch) -> Bags:
    terms = tf.where(batch.tokens.is_form_match, batch.tokens.term, UNKNOWN)
    return Bags.of_tokens(batch.tokens._replace(term=terms), batch.svm_weights.n_terms)
