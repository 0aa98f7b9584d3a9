"""Bringing a team's texts together for the ranker, which is fitted in one machine's memory."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse

from tftm.core.documents import Documents, is_missing
from tftm.core.folds import number_groups
from tftm.errors import logger
from tftm.models.capacity import ranker_bytes
from tftm.models.reading import Supervision
from tftm.runtime.memory import usable_bytes
from tftm.runtime.team import Team

_MOST_BYTES = 16e9  # of the ranker's; more texts would make too large a message


def number_shared_groups(team: Team, groups: Iterable[Any] | None, size: int) -> np.ndarray:
    """For this worker's texts. A group has one number on every worker."""
    if team.size == 1:
        return number_groups(groups, size)
    given = [None] * size if groups is None else list(groups)
    number_groups(given, size)  # which checks them
    names = team.gather([None if is_missing(group) else str(group) for group in given])
    start, everyone = sum(map(len, names[: team.index])), list(chain.from_iterable(names))
    return number_groups(everyone, len(everyone))[start : start + size]


def gather_texts(
    team: Team, documents: Documents, supervision: Supervision, seed: int
) -> tuple[Documents, Supervision]:
    """The same on every worker: all their texts, or as large a random sample as any can hold."""
    needed = sum(team.gather(ranker_bytes(len(documents.terms), len(documents))))
    # Half is left for the worker's own share.
    share = min(*team.gather(usable_bytes() / 2), _MOST_BYTES) / needed
    rows = np.flatnonzero(np.random.default_rng([seed, team.index]).random(len(documents)) < share)
    own, truth = documents[rows], supervision.truth[rows]

    def joined(values: Any) -> Any:
        return None if values is None else np.concatenate(team.gather(values))

    def starts(own_starts: np.ndarray) -> np.ndarray:
        return np.append(0, np.cumsum(joined(np.diff(own_starts))))

    gathered = Documents(
        joined(own.terms), starts(own.offsets), own.ordered, joined(own.keys),
        vectors=joined(own.vectors),
    )  # fmt: skip
    stored = (joined(truth.data), joined(truth.indices), starts(truth.indptr).astype(np.int32))
    truth = sparse.csr_array(stored, (len(gathered), truth.shape[1]))
    if share < 1 and team.index == 0:
        logger.info("The ranker learns from a sample of %s texts", f"{len(gathered):,}")
    return gathered, Supervision(supervision.labels, truth, joined(supervision.groups[rows]))
