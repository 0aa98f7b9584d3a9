"""Fitting the signals on some labelled texts, and then on their own guesses for the pool."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from scipy import sparse
from scipy.special import softmax

from tftm.inference.scorer import Learned, State, Training
from tftm.ranker.associations import Examples
from tftm.ranker.base_model import Signals
from tftm.ranker.linear_stacker import SHARPNESS, Blend
from tftm.ranker.signals import SIGNALS
from tftm.ranker.signals.label_frequency import label_prior
from tftm.tensors.bags import Tokens
from tftm.tensors.graphs import eagerly, in_batches
from tftm.topics.topic_model import Topics

_ROUNDS, _ROUNDS_WITH_NO_EXAMPLE, _CANDIDATES = 3, 5, 8
_SHARPENING = 1.5
# How far the guesses' totals are pulled towards the labels' expected shares, from 0 to 1.
_BALANCE, _BALANCE_STEPS = 0.3, 8


class Taught(NamedTuple):
    states: State  # by signal
    topics: Topics
    chances: sparse.csr_array  # [the pool's texts, labels]


def teach(
    training: Training,
    examples: Examples,
    signals: list[str],
    own_topics: Callable[[], Topics],
    name: str,
) -> Taught:
    """`own_topics` gives those of the examples alone, and `name` tells this fit from the others."""
    states = {each: SIGNALS[each].fit(examples) for each in signals}
    topics = own_topics()  # last, as they may still be being sampled
    pool, material = training.pool, examples.material
    chances = sparse.csr_array((len(pool.documents), len(training.labels)), dtype=np.float32)
    if not len(pool.documents):
        return Taught(states, topics, chances)
    topics = seeded = pool.seeded(topics)
    n_rounds = _ROUNDS if len(material.texts) else _ROUNDS_WITH_NO_EXAMPLE
    for number in range(1, n_rounds + 1):
        material.check_wanted()
        voting = {each: state for each, state in states.items() if SIGNALS[each].voters}
        learned = Learned(voting, topics, training.labels)
        teacher = Signals(learned, material.units, material.known(examples.text_rows))
        chances = _guess(teacher, examples)
        topics = pool.sample(seeded, chances, f"{name}-pool-{number}")
        states = {
            each: SIGNALS[each].refine(own, examples, chances) for each, own in states.items()
        }
    return Taught(states, topics, chances)


def _guess(teacher: Signals, examples: Examples) -> sparse.csr_array:
    pool, n_labels = examples.material.pool, len(examples.label_texts)
    blend = Blend.usual([voter for signal in teacher.all for voter in signal.voters])

    def read(tokens: Tokens) -> tuple[tf.Tensor, tf.Tensor]:
        batch = teacher.read(tokens, blend, min(_CANDIDATES, n_labels))
        return batch.shortlist, batch.standings

    labels, standings = in_batches(eagerly(read), pool, 4 * n_labels, 8)
    log_odds = _SHARPENING * SHARPNESS * standings
    expected, shifts = len(pool) * label_prior(examples.label_texts), np.zeros(n_labels)
    # Left alone, a label that starts ahead would take ever more texts.
    for _ in range(_BALANCE_STEPS):
        chances = softmax(log_odds + shifts[labels], 1)
        taken = np.bincount(labels.ravel(), chances.ravel(), n_labels)
        wanted = _BALANCE * np.log((expected + 1) / (taken + 1))
        shifts += 0.7 * (wanted - (1 - _BALANCE) * shifts)
    stored = (chances.ravel(), labels.ravel(), labels.shape[1] * np.arange(len(pool) + 1))
    return sparse.csr_array(stored, (len(pool), n_labels), np.float32)
