"""Which texts the ranker holds out: each in turn, or of a large corpus only as many as it needs."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from tftm.arrays import sorted_unique
from tftm.data.splits import N_FOLDS, assign_folds

MANY_TEXTS, _MANY_GROUPS = 2000, 100  # different ones; with fewer, every fold is held out
_ENOUGH_EXAMPLES = 5000  # of all labels together, for the blend, the network and the cut
_ENOUGH_WITH_THESAURUS = 15_000  # whose network has far more to learn
_TEXTS_A_FOLD = 8000  # a corpus of over five times as many has more folds


class HeldOut(NamedTuple):
    """The signals leave out a fold at a time. The blend, the network and the cut, which are fitted
    on the signals' answers, leave out a part at a time."""

    n_dealt: int  # folds
    n_folds: int  # the first so many are held out
    folds: np.ndarray  # [texts]
    parts: np.ndarray  # [texts]

    @property
    def is_partial(self) -> bool:
        return self.n_folds < self.n_dealt

    @property
    def rows(self) -> np.ndarray:
        return np.flatnonzero(self.folds < self.n_folds)


def hold_out(
    ties: np.ndarray,
    groups: np.ndarray,
    truth: sparse.csr_array,
    generator: np.random.Generator,
    every_fold: bool,
    has_thesaurus: bool = False,
) -> HeldOut:
    """Texts with equal `ties`, or in one group, stay together. `every_fold` asks for all five."""
    distinct = np.unique(ties, return_index=True)[1]
    if every_fold or len(distinct) < MANY_TEXTS or len(sorted_unique(groups)) < _MANY_GROUPS:
        folds = assign_folds(ties, generator, N_FOLDS, groups, truth)
        n_folds = int(folds.max(initial=-1)) + 1
        return HeldOut(n_folds, n_folds, folds, folds)
    most = max(N_FOLDS, len(distinct) // _TEXTS_A_FOLD)
    halves, folds = np.divmod(assign_folds(ties, generator, 2 * most, groups, truth), most)
    examples = np.cumsum(np.bincount(folds[distinct], np.diff(truth.indptr)[distinct]))
    enough = _ENOUGH_WITH_THESAURUS if has_thesaurus else _ENOUGH_EXAMPLES
    # A text's many labels tell less than as many texts would.
    too_few = (examples < enough) | (np.cumsum(np.bincount(folds[distinct])) < MANY_TEXTS)
    # Where labels are very rare, more than five folds would take too long.
    n_folds = min(1 + int(too_few.sum()), len(examples), N_FOLDS)
    return HeldOut(len(examples), n_folds, folds, halves if n_folds == 1 else folds)
