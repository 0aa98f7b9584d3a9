"""Bringing a team's texts together for the ranker, which is fitted in one machine's memory."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse

from tftm.data.documents import Documents, is_missing
from tftm.data.splits import group_numbers
from tftm.data.texts import Texts, n_texts
from tftm.errors import logger
from tftm.runtime.memory import check_memory, usable_bytes
from tftm.runtime.workers import WorkerGroup
from tftm.text.training_data import Supervision

_MOST_BYTES = 16e9  # of the ranker's; more texts would make too large a message


def number_shared_groups(
    workers: WorkerGroup, groups: Iterable[Any] | None, size: int
) -> np.ndarray:
    """For this worker's texts. A group has one number on every worker."""
    if workers.size == 1:
        return group_numbers(groups, size)
    given = [None] * size if groups is None else list(groups)
    group_numbers(given, size)  # which checks them
    names = workers.gather([None if is_missing(group) else str(group) for group in given])
    start, everyone = sum(map(len, names[: workers.index])), list(chain.from_iterable(names))
    return group_numbers(everyone, len(everyone))[start : start + size]


def gather_texts(
    workers: WorkerGroup, documents: Documents, supervision: Supervision, seed: int
) -> tuple[Documents, Supervision]:
    """The same on every worker: all their texts, or as large a random sample as any can hold."""
    needed = sum(workers.gather(ranker_bytes(len(documents.terms), len(documents))))
    # Half is left for the worker's own share.
    share = min(*workers.gather(usable_bytes() / 2), _MOST_BYTES) / needed
    rows = np.flatnonzero(
        np.random.default_rng([seed, workers.index]).random(len(documents)) < share
    )
    own, truth = documents[rows], supervision.truth[rows]

    def joined(values: Any) -> Any:
        return None if values is None else np.concatenate(workers.gather(values))

    def starts(own_starts: np.ndarray) -> np.ndarray:
        return np.append(0, np.cumsum(joined(np.diff(own_starts))))

    gathered = Documents(
        joined(own.terms), starts(own.offsets), own.ordered, joined(own.keys),
        vectors=joined(own.vectors),
    )  # fmt: skip
    stored = (joined(truth.data), joined(truth.indices), starts(truth.indptr).astype(np.int32))
    truth = sparse.csr_array(stored, (len(gathered), truth.shape[1]))
    if share < 1 and workers.index == 0:
        logger.info("The ranker learns from a sample of %s texts", f"{len(gathered):,}")
    return gathered, Supervision(supervision.labels, truth, joined(supervision.groups[rows]))


_BYTES_A_TOKEN, _BYTES_A_TEXT = (
    95,
    1000,
)  # at the peak of a fit, from experiments/speed.py's corpora
_TEXTS_SAMPLED = 2000
_LONGEST_MEAN_WORD = 8  # characters; it counts the words of scripts that have no spaces


def ranker_bytes(n_tokens: float, size: int) -> float:
    return _BYTES_A_TOKEN * n_tokens + _BYTES_A_TEXT * size


def check_ranker_fits(texts: Texts) -> None:
    """Before they are tokenised, which takes minutes for a corpus that is too large."""
    check_memory(
        ranker_bytes(_estimate_tokens(texts), n_texts(texts)),
        f"the ranker's fit on {n_texts(texts):,} texts",
        "train on fewer texts, on several workers, or with the scorer cosine",
    )


def _estimate_tokens(texts: Texts) -> float:
    if not isinstance(texts, list):
        return float(texts.sum())
    total = sum(map(len, texts))
    if not total or not isinstance(texts[0], str):
        return total
    sample = " ".join(text[:10_000] for text in texts[:: len(texts) // _TEXTS_SAMPLED + 1])  # type: ignore[misc]
    return total * float(
        np.maximum(len(sample.split()) / max(len(sample), 1), 1 / _LONGEST_MEAN_WORD)
    )
