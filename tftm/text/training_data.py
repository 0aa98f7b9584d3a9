"""What a fit reads: its texts, and in a supervised one, its labels' names."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tftm.data.documents import Documents
from tftm.data.label_space import LabelSpace
from tftm.data.texts import Texts, n_texts
from tftm.inference.scorer import Names
from tftm.runtime.workers import WorkerGroup
from tftm.settings.arguments import ModelSettings
from tftm.text.encoder import Encoder
from tftm.text.fit_lexicon import fit_lexicon
from tftm.text.label_names import label_phrases
from tftm.text.lexicon import Lexicon
from tftm.text.vectors import vectors_of


class Supervision(NamedTuple):
    """What a supervised fit knows of its labels."""

    labels: LabelSpace
    truth: sparse.csr_array  # 0/1 [texts, labels], for the first texts; the rest are unlabelled
    groups: np.ndarray  # [those texts] equal where texts must share a fold
    repeats: np.ndarray | None = None  # [those texts] as how many examples each counts, if not 1


def read_texts(
    texts: Texts,
    settings: ModelSettings,
    workers: WorkerGroup,
    columns: Sequence[str] | None,
    encoder: Encoder | None,
) -> tuple[Lexicon, Documents, Names]:
    """For a fit that uses no names."""
    lexicon, documents = fit_lexicon(texts, settings, workers, columns)
    documents = replace(documents, vectors=vectors_of(encoder, texts, settings.progress))
    return lexicon, documents, Names(documents[:0], np.zeros(0, np.int32), np.zeros(0, bool))


def read_with_names(
    texts: Texts,
    settings: ModelSettings,
    workers: WorkerGroup,
    columns: Sequence[str] | None,
    supervision: Supervision,
    encoder: Encoder | None,
) -> tuple[Lexicon, Documents, Names]:
    """For the ranker. The names share the texts' lexicon, and with an encoder all get vectors."""
    labels, size = supervision.labels, n_texts(texts)
    listed, by_label = labels.listed, list[list[str]]()

    used = workers.sum(np.asarray(supervision.truth.sum(0), np.int64)) > 0

    def phrases_in(languages: list[str]) -> list[str]:
        by_label.extend(label_phrases(labels, listed | used, languages))
        return list(chain.from_iterable(by_label))

    lexicon, documents = fit_lexicon(
        texts, settings, workers, columns, keep_keys=True, phrases_in=phrases_in,
        has_vocabulary=bool(listed.any()),
    )  # fmt: skip
    if encoder:
        parts = (texts, list(chain.from_iterable(by_label)))
        vectors = [vectors_of(encoder, part, settings.progress) for part in parts]
        documents = replace(documents, vectors=np.concatenate(vectors))  # type: ignore[arg-type]
    phrases = documents[size:]
    label = np.repeat(np.arange(len(labels), dtype=np.int32), list(map(len, by_label)))
    # A count matrix may have no column for any word of a name.
    readable = phrases.below(len(lexicon.terms)).lengths > 0
    return lexicon, documents[:size], Names(phrases[readable], label[readable], listed)
