"""Which texts the ranker holds out.

The blend, the network and the cut gain from every held-out answer up to several thousand, and
hardly mind how many texts the answering tables saw. So only a small corpus needs five folds.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from tftm.core.folds import N_FOLDS, deal_folds

MANY_TEXTS, _MANY_GROUPS = 2000, 100  # different ones; from these on, each half answers the other
_ENOUGH_ANSWERS = 5000  # where a fifth of the texts is more, one fold is held out
_TEXTS_A_FOLD = 8000  # about the most


class HeldOut(NamedTuple):
    """The signals leave out a fold at a time. The blend, the network and the cut, which are fitted
    on the signals' answers, leave out a part at a time."""

    n_dealt: int  # folds
    n_folds: int  # the first so many are held out
    folds: np.ndarray  # [texts]
    parts: np.ndarray  # [texts]
    halved: bool = False

    @property
    def rows(self) -> np.ndarray:
        return np.flatnonzero(self.folds < self.n_folds)


def hold_out(
    ties: np.ndarray,
    groups: np.ndarray,
    truth: sparse.csr_array,
    generator: np.random.Generator,
    every_fold: bool,
) -> HeldOut:
    """Texts with equal `ties`, or in one group, stay together. `every_fold` asks for all five."""
    distinct = np.unique(ties, return_index=True)[1]
    thorough = every_fold or len(distinct) < MANY_TEXTS or len(np.unique(groups)) < _MANY_GROUPS
    if thorough or len(distinct) < N_FOLDS * _ENOUGH_ANSWERS:
        folds = deal_folds(ties, generator, N_FOLDS if thorough else 2, groups, truth)
        n_folds = int(folds.max(initial=-1)) + 1
        return HeldOut(n_folds, n_folds, folds, folds, not thorough)
    most = max(N_FOLDS, len(distinct) // _TEXTS_A_FOLD)
    parts, folds = np.divmod(deal_folds(ties, generator, 2 * most, groups, truth), most)
    # Groups can leave a fold short.
    answers = np.cumsum(np.bincount(folds[distinct]))
    n_folds = 1 + int(np.searchsorted(answers, 0.9 * _ENOUGH_ANSWERS))
    return HeldOut(len(answers), n_folds, folds, parts)
