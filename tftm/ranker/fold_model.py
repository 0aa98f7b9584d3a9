"""The ranker's signals, fitted without one fold, and their answers for that fold's texts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tftm.data.documents import Documents
from tftm.inference.scorer import Learned
from tftm.ranker.base_model import Signals
from tftm.ranker.linear_stacker import Blend
from tftm.ranker.out_of_distribution import clues
from tftm.ranker.training_set import Material
from tftm.tensors.bags import Tokens
from tftm.tensors.graphs import eagerly, in_batches

# The blend is fitted on this many pairs of a text and a candidate, in all folds.
_BLEND_PAIRS, _LEAST_CANDIDATES = 100_000, 40
_TOKENS_AT_ONCE = 8_000_000


class Shortlists(NamedTuple):
    """For texts that the signals never saw."""

    labels: np.ndarray  # [texts, depth]
    inputs: np.ndarray  # [texts, depth, inputs]
    known: np.ndarray  # [texts, depth] whether the label had a name, or an example in other folds
    clues: np.ndarray  # [texts, clues] to familiarity
    has_words: np.ndarray  # [texts] whether there was anything that the signals could read


class Judge:
    """Signals that were fitted on some rows, ready for other texts."""

    def __init__(self, material: Material, learned: Learned, rows: np.ndarray) -> None:
        self._material, self._rows, self._known = material, rows, material.known(rows)
        self.signals = Signals(learned, material.units, self._known)

    def as_new(self, parts: Sequence[Documents]) -> Documents:
        """As they would be read if the lexicon, too, had been fitted on those rows."""
        material = self._material
        trained = np.repeat(
            material.marks(self._rows)[: len(material.texts)] > 0, material.texts.lengths
        )
        others = (_words(each) for each in (material.pool, material.names.documents))
        seen = Documents.join([_words(material.texts, trained), *others])
        return Documents.join([material.lexicon.as_new(part, seen) for part in parts])

    def votes(self, documents: Documents, voters: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """The best [texts, candidates] by the usual blend, or -1, and their [..., voters] votes."""
        usual, signals = Blend.usual(voters), self.signals
        depth = max(_BLEND_PAIRS // len(self._material.texts or documents), _LEAST_CANDIDATES)
        depth = min(depth, len(self._known))

        def read(tokens: Tokens) -> tuple[tf.Tensor, tf.Tensor]:
            batch = signals.read(tokens, usual, depth)
            totals = [batch.votes[voter].total_at(batch.shortlist) for voter in voters]
            return batch.shortlist, tf.cast(tf.stack(totals, 2), tf.float64)

        labels, votes = in_batches(eagerly(read), documents, 4 * len(self._known), 8)
        return np.where(self._known[labels], labels, -1), votes

    def shortlists(self, documents: Documents, blend: Blend, depth: int) -> Shortlists:
        signals = self.signals

        def read(tokens: Tokens) -> tuple[tf.Tensor, ...]:
            self._material.check_wanted()
            batch = signals.read(tokens, blend, depth)
            inputs = tf.cast(signals.inputs(batch, blend, batch.shortlist), tf.float32)
            return batch.shortlist, inputs, clues(batch)

        labels, inputs, found = in_batches(eagerly(read), documents, 2 * len(self._known), 8)
        has_words = found[:, 0] > 0 if documents.vectors is None else documents.lengths > 0
        return Shortlists(labels, inputs, self._known[labels], found, has_words)


def _words(documents: Documents, wanted: np.ndarray | None = None) -> Documents:
    """One document that has each word of the `wanted` tokens, and few of them twice."""
    terms, keys = documents.terms, documents.keys
    wanted = np.ones(len(terms), bool) if wanted is None else wanted
    found = [np.zeros(0, np.intp)]
    for start in range(0, len(terms), _TOKENS_AT_ONCE):
        places = start + np.flatnonzero(wanted[start : start + _TOKENS_AT_ONCE])
        words, word = tf.unique((terms if keys is None else keys)[places])
        found.append(np.empty(len(words), np.intp))
        found[-1][word.numpy()] = places
    kept = np.concatenate(found)
    return Documents(
        terms[kept], np.array([0, len(kept)]), keys=None if keys is None else keys[kept]
    )
