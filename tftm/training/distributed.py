"""The ranker is fitted in one machine's memory: how much it needs, and gathering workers' texts."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain

import numpy as np
from scipy import sparse

from tftm.data.documents import Documents, is_missing
from tftm.data.splits import group_numbers
from tftm.data.texts import Texts, as_string, n_texts
from tftm.errors import logger
from tftm.runtime.memory import check_memory, usable_bytes
from tftm.runtime.workers import WorkerGroup
from tftm.sampling.fit_context import FitContext
from tftm.text.training_data import LabelledCorpus

# These were measured at the peak of a fit, on the corpora of experiments/speed.py.
_BYTES_PER_TOKEN = 95
_BYTES_PER_TEXT = 1000
_MAX_GATHERED_BYTES = 16e9  # More texts would make too large a message between workers.
_TEXTS_SAMPLED = 2000
_MAX_CHARACTERS_PER_WORD = 8  # It bounds the estimate for scripts that have no spaces.


def ranker_bytes(n_tokens: float, size: int) -> float:
    """Estimate the memory that the ranker's fit takes for `size` texts."""
    return _BYTES_PER_TOKEN * n_tokens + _BYTES_PER_TEXT * size


def check_ranker_fits(texts: Texts) -> None:
    """Refuse too large a corpus before it is tokenised, which would take minutes."""
    check_memory(
        ranker_bytes(_estimate_tokens(texts), n_texts(texts)),
        f"the ranker's fit on {n_texts(texts):,} texts",
        "train on fewer texts, on several workers, or with the scorer cosine",
    )


def shared_group_numbers(
    workers: WorkerGroup, groups: Iterable[object] | None, size: int
) -> np.ndarray:
    """Number the groups of this worker's texts, so that a group has one number on every worker."""
    if workers.size == 1:
        return group_numbers(groups, size)
    given = [None] * size if groups is None else list(groups)
    group_numbers(given, size)  # This checks that there is one for each text.
    by_worker = workers.gather([None if is_missing(group) else str(group) for group in given])
    start, all_groups = sum(map(len, by_worker[: workers.index])), list(chain(*by_worker))
    return group_numbers(all_groups, len(all_groups))[start : start + size]


def gather_corpus(corpus: LabelledCorpus, context: FitContext) -> LabelledCorpus:
    """Give every worker all workers' texts, or as large a random sample as each can hold."""
    workers, documents = context.workers, corpus.documents
    if workers.size == 1:
        return corpus
    needed = sum(workers.gather(ranker_bytes(len(documents.terms), len(documents))))
    # Half of a worker's memory is left for its own texts.
    share = min(*workers.gather(usable_bytes() / 2), _MAX_GATHERED_BYTES) / needed
    rng = np.random.default_rng([context.seed, workers.index])
    rows = np.flatnonzero(rng.random(len(documents)) < share)
    documents, truth = documents[rows], corpus.truth[rows]

    def gather(values: np.ndarray) -> np.ndarray:
        return np.concatenate(workers.gather(values))

    def gather_offsets(offsets: np.ndarray) -> np.ndarray:
        return np.append(0, np.cumsum(gather(np.diff(offsets))))

    gathered = Documents(
        gather(documents.terms),
        gather_offsets(documents.offsets),
        documents.ordered,
        keys=None if documents.keys is None else gather(documents.keys),
        vectors=None if documents.vectors is None else gather(documents.vectors),
    )
    stored = (
        gather(truth.data),
        gather(truth.indices),
        gather_offsets(truth.indptr).astype(np.int32),
    )
    truth = sparse.csr_array(stored, (len(gathered), truth.shape[1]))
    if share < 1 and workers.index == 0:
        logger.info("The ranker learns from a sample of %s texts", f"{len(gathered):,}")
    return replace(
        corpus, documents=gathered, truth=truth, groups=gather(corpus.groups[rows]), repeats=None
    )


def _estimate_tokens(texts: Texts) -> float:
    if not isinstance(texts, list):
        return float(texts.sum())
    total_length = sum(map(len, texts))
    if not total_length or not isinstance(texts[0], str):
        return total_length
    some_texts = texts[:: len(texts) // _TEXTS_SAMPLED + 1]
    sample = " ".join(as_string(text[:10_000]) for text in some_texts)
    words_per_character = len(sample.split()) / max(len(sample), 1)
    return total_length * max(words_per_character, 1 / _MAX_CHARACTERS_PER_WORD)
