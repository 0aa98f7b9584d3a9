"""Fitting the ranker: signals fold by fold, then the network and the cut on their answers."""

import threading
from functools import partial
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from threadpoolctl import threadpool_limits

from tftm.core.answers import Rankings
from tftm.core.documents import Documents
from tftm.core.folds import deal_folds
from tftm.errors import UserError
from tftm.runtime.threads import map_in_threads
from tftm.scoring.bags import Tokens
from tftm.scoring.graphs import eagerly, in_batches
from tftm.scoring.ranker.associations import Examples
from tftm.scoring.ranker.cut import fit_choice
from tftm.scoring.ranker.familiarity import FAMILIAR, N_MEASURES, familiarity, fit_usual, measures
from tftm.scoring.ranker.features import Features, Units, common_pairs, has_word_order
from tftm.scoring.ranker.inputs import Signals
from tftm.scoring.ranker.network import fit_networks
from tftm.scoring.ranker.signals import SIGNALS
from tftm.scoring.scorer import Learned, OutOfFold, State, Training

_LEAST_DEPTH, _DEPTH_A_LABEL = 16, 5
# The limit on BLAS's threads is the whole process's, so fits take turns to set and restore it.
_BLAS_LIMIT = threading.Lock()


class Shortlists(NamedTuple):
    """For texts that the signals never saw."""

    labels: np.ndarray  # [texts, depth]
    inputs: np.ndarray  # [texts, depth, inputs]
    trained: np.ndarray  # [texts, depth] whether the other folds held the label
    measures: np.ndarray  # [texts, measures] of familiarity


def fit_ranker(training: Training) -> tuple[State, OutOfFold]:
    # On one thread BLAS adds in one order, on any number of cores. Folds fill the cores instead.
    with _BLAS_LIMIT, threadpool_limits(1, "blas"):
        return _Folds(training).fit()


class _Folds:
    def __init__(self, training: Training) -> None:
        optional = list(SIGNALS)[1:]
        if not set(training.omit_signals) <= set(optional):
            raise UserError(f"omit_signals may name only {', '.join(optional)}")
        self.signals = [name for name in SIGNALS if name not in training.omit_signals]
        self.training, self.truth = training, training.truth.astype(np.float32)
        documents, lexicon = training.documents, training.lexicon
        fingerprints, generator = documents.fingerprints(), np.random.default_rng(self._seed(0))
        # Unlabelled texts may repeat labelled ones. To stand in for them, so must held-out texts.
        ties = fingerprints if training.unlabelled is None else np.arange(len(documents))
        self.folds = deal_folds(ties, generator, groups=training.groups, truth=self.truth)
        self.n_folds = int(self.folds.max()) + 1
        self.unlabelled_folds = np.arange(len(training.unlabelled or ())) % self.n_folds
        distinct = np.unique(fingerprints, return_index=True)[1]
        if len(distinct) > 1 and not self.folds.any():
            raise UserError(
                "every text is in one group, or tied to it by a copy, so none can be held out; "
                "give finer groups, or none"
            )
        self.unit_state: State = {
            "n_terms": len(lexicon.terms),
            "pairs": common_pairs(documents[distinct], len(lexicon.terms)),
            "early_words": has_word_order(documents),
        }
        self.units = Units(**self.unit_state)
        words = lexicon.terms[: lexicon.n_topical] if lexicon.inflections.base_lengths.any() else []
        self.features = Features.read(documents, self.units, words)
        # A shortlist holds every label, if that is not many more.
        n_texts, n_labels = self.truth.shape
        depth = max(_LEAST_DEPTH, _DEPTH_A_LABEL * self.truth.nnz // n_texts)
        self.depth = depth if n_labels > 2 * depth else n_labels

    def fit(self) -> tuple[State, OutOfFold]:
        """A text's out-of-fold ranking is by signals, a network and a cut that all left it out."""
        truth, n_texts = self.truth, len(self.folds)
        signals, lists, folds = self._shortlists()
        own = Shortlists(*(part[:n_texts] for part in lists))
        right = truth[np.arange(n_texts)[:, None], own.labels].toarray() > 0
        usable = [own.trained & (self.folds != fold)[:, None] for fold in range(self.n_folds)]
        generator = np.random.default_rng(self._seed(2))
        *networks, network = fit_networks(own.inputs, right, [*usable, own.trained], generator)

        has_words = lists.measures[:, 0] > 0
        usual = fit_usual(own.measures[has_words[:n_texts] & (np.diff(truth.indptr) > 0)])
        factor = familiarity(lists.measures, usual).numpy()
        chances = lists.trained * (factor * has_words)[:, None]
        for fold, fold_network in enumerate(networks):
            for rows in np.array_split(np.flatnonzero(folds == fold), 1 + len(folds) // 100_000):
                chances[rows] *= fold_network.probabilities(lists.inputs[rows]).numpy()
        order = np.argsort(-chances, 1, kind="stable")
        labels, chances = (np.take_along_axis(part, order, 1) for part in (lists.labels, chances))
        right = np.take_along_axis(right, order[:n_texts], 1)

        n_chosen = np.zeros(len(folds), np.int32)
        for fold in range(self.n_folds):
            others, held = np.flatnonzero(self.folds != fold), folds == fold
            choice = fit_choice(labels[others], chances[others], right[others], truth[others])
            choice = choice._replace(least=choice.least * (factor[held, None] >= FAMILIAR))
            n_chosen[held] = choice.chosen(chances[held], chances[held], np.arange(self.depth)).sum(
                1
            )
        n_unlisted = n_texts * (truth.shape[1] - self.depth)
        state = {
            "units": self.unit_state,
            "depth": self.depth,
            "signals": signals,
            "network": network._asdict(),
            "choice": fit_choice(labels[:n_texts], chances[:n_texts], right, truth),
            "unlisted": float((truth.nnz - right.sum() + 1) / (n_unlisted + 100)),
            "usual": usual,
            "trained": truth.sum(0) > 0,
        }
        rankings = Rankings(
            np.where(chances > 0, labels, -1), chances, chances, n_chosen, has_words
        )
        return state, OutOfFold(rankings, self.n_folds)

    def _shortlists(self) -> tuple[State, Shortlists, np.ndarray]:
        """The final signals, and each text's shortlist and fold. Unlabelled texts come last."""
        steps: list[tuple] = [("ranker", partial(self._fit_signals, np.arange(len(self.folds)), 1))]
        steps += [
            (f"ranker-fold-{n + 1}", partial(self._shortlist, n)) for n in range(self.n_folds)
        ]
        signals, *parts = map_in_threads(lambda step: self.training.remember(*step), steps)
        folds = np.append(self.folds, self.unlabelled_folds)
        order = np.argsort(np.argsort(folds, kind="stable"))
        lists = Shortlists(*(np.concatenate(each)[order] for each in zip(*parts, strict=True)))
        return signals, lists, folds

    def _fit_signals(self, rows: np.ndarray, stage: int) -> State:
        examples = Examples(self.features, self.truth, rows, self._seed(stage))
        return {name: SIGNALS[name].fit(examples) for name in self.signals}

    def _shortlist(self, fold: int) -> Shortlists:
        """From signals and topics fitted on the other folds."""
        training, rows = self.training, np.flatnonzero(self.folds != fold)
        known = training.documents[rows]
        truth = self.truth[rows]
        held = [training.documents[self.folds == fold]]
        if training.unlabelled is not None:
            held.append(training.unlabelled[self.unlabelled_folds == fold])
        documents = Documents.join([training.lexicon.as_new(part, known) for part in held])
        if not known[np.diff(truth.indptr) > 0].below(training.lexicon.n_topical).terms.size:
            return self._nothing_learned(len(documents))
        states = self._fit_signals(rows, 3 + fold)
        topics = training.refit_topics(rows, f"fold-{fold + 1}")
        signals = Signals(Learned(states, topics, training.labels), self.units, self.depth)

        def read(tokens: Tokens) -> tuple[tf.Tensor, ...]:
            batch = signals.read(tokens)
            inputs = tf.cast(signals.inputs(batch, batch.shortlist), tf.float32)
            return batch.shortlist, inputs, measures(batch)

        labels, inputs, measured = in_batches(eagerly(read), documents, truth.shape[1], 8)
        return Shortlists(labels, inputs, truth.sum(0)[labels] > 0, measured)

    def _nothing_learned(self, n_texts: int) -> Shortlists:
        labels = np.tile(np.arange(self.depth, dtype=np.int32), (n_texts, 1))
        n_inputs = sum(SIGNALS[name].n_inputs for name in self.signals)
        inputs = np.zeros((*labels.shape, n_inputs), np.float32)
        return Shortlists(labels, inputs, labels < 0, np.zeros((n_texts, N_MEASURES), np.float32))

    def _seed(self, stage: int) -> list[int]:
        return [self.training.seed, 3, stage]
