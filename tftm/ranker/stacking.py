"""The ranker's last steps, fitted on held-out shortlists: the network, familiarity and the cut."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from tftm.data.rankings import Choice, Rankings
from tftm.inference.scorer import State
from tftm.ranker.decision import fit_choice
from tftm.ranker.fold_model import Shortlists
from tftm.ranker.network import Regimen, fit_networks
from tftm.ranker.out_of_distribution import FAMILIAR, familiarity, fit_usual, measures

_TEXTS_AT_ONCE = 1000


class Answered(NamedTuple):
    """The held-out texts."""

    truth: sparse.csr_array
    speaks: np.ndarray  # whether it stands for its copies
    fitting: np.ndarray  # whether it has a label that was known without its fold
    parts: np.ndarray  # [those texts, and then any questions]


def weigh(
    lists: Shortlists,
    answered: Answered,
    all_truth: sparse.csr_array,
    has_encoder: bool,
    generator: np.random.Generator,
    regimen: Regimen,
) -> tuple[State, Rankings]:
    """A text's ranking is by a network and a cut that left out its part."""
    truth, speaks, fitting, parts = answered
    n_texts, depth, numbers = len(speaks), lists.labels.shape[1], range(parts.max() + 1)
    own, own_parts = Shortlists(*(each[:n_texts] for each in lists)), parts[:n_texts]
    right, fitting = are_true(truth, own.labels), fitting & speaks
    # Where no held-out text could be answered, wrong answers say nothing of the signals.
    telling = own.known & speaks[:, None] & fitting.any()
    usable = [telling & (own_parts != part)[:, None] for part in numbers]
    *networks, network = fit_networks(own.inputs, right, [*usable, telling], generator, regimen)

    chances = (lists.known & lists.has_words[:, None]).astype(np.float32)
    for part, part_network in enumerate(networks):
        held = np.flatnonzero(parts == part)
        for rows in np.array_split(held, 1 + len(held) // _TEXTS_AT_ONCE):
            chances[rows] *= part_network.probabilities(lists.inputs[rows]).numpy()
    offered = measures(lists.clues, chances, has_encoder).numpy()
    usual = fit_usual(offered[:n_texts][own.has_words & fitting], has_encoder)
    factor = familiarity(offered, usual).numpy()
    chances *= factor[:, None]
    order = np.argsort(-chances, 1, kind="stable")
    labels, chances = (np.take_along_axis(each, order, 1) for each in (lists.labels, chances))
    right = np.take_along_axis(right, order[:n_texts], 1)

    def choice_from(rows: np.ndarray, sizes: np.ndarray) -> Choice:
        own = np.flatnonzero(rows & speaks)
        return fit_choice(labels[own], chances[own], right[own], truth[own], fitting[own], sizes)

    n_chosen, places = np.zeros(len(parts), np.int32), np.arange(depth)
    for part in numbers:
        others, held = own_parts != part, parts == part
        choice = choice_from(others, np.diff(truth.indptr)[others])
        choice = choice._replace(least=choice.least * (factor[held, None] >= FAMILIAR))
        n_chosen[held] = choice.chosen(chances[held], chances[held], places).sum(1)
    n_unlisted = n_texts * (truth.shape[1] - depth)
    state = {
        "network": network._asdict(),
        "choice": choice_from(speaks, np.diff(all_truth.indptr)),
        "unlisted": float((truth.nnz - right.sum() + 1) / (n_unlisted + 100)),
        "usual": usual,
    }
    listed = np.where(chances > 0, labels, -1)
    return state, Rankings(listed, chances, chances, n_chosen, lists.has_words)


def are_true(truth: sparse.csr_array, labels: np.ndarray) -> np.ndarray:
    """For each text's own [texts, k] labels."""
    return truth[np.arange(len(labels))[:, None], labels].toarray() > 0
