"""The texts of a fit once they are tokenised, with all that is known of their labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tftm.data.documents import Documents
from tftm.data.label_space import LabelSpace
from tftm.data.privacy import Support
from tftm.data.texts import Texts, n_texts
from tftm.runtime.workers import WorkerGroup
from tftm.settings.arguments import LabeledSettings, ModelSettings
from tftm.text.encoder import Encoder
from tftm.text.fit_lexicon import fit_lexicon
from tftm.text.label_names import label_phrases
from tftm.text.lexicon import Lexicon
from tftm.text.vectors import vectors_of


class Supervision(NamedTuple):
    """The labels of a fit's first texts. Any texts after those are unlabelled."""

    labels: LabelSpace
    truth: sparse.csr_array  # 0/1 [labelled texts, labels]. An empty row means that none applies.
    groups: np.ndarray  # [labelled texts] Texts with equal numbers must share a fold.
    repeats: np.ndarray | None = None  # [labelled texts] As how many examples each counts.


class LabelNames(NamedTuple):
    """The labels' names, keywords and descriptions, each tokenised as a short text, or phrase.

    A label's phrases are next to each other, and its own name is the first of them.
    """

    documents: Documents
    label: np.ndarray  # [phrases] The label that each phrase belongs to.

    def by_label(self, n_labels: int) -> sparse.csr_array:
        """Return the 0/1 [labels, phrases] matrix of which phrases are whose."""
        size = len(self.label)
        entries = (np.ones(size, np.float32), (self.label, np.arange(size)))
        return sparse.csr_array(entries, shape=(n_labels, size))


@dataclass(frozen=True)
class TokenizedCorpus:
    """What every model is fitted on. With several workers, each has its own share of the texts."""

    lexicon: Lexicon
    documents: Documents

    def term_support(self) -> Support:
        """Count the texts that hold each term and phrase, which decides what may be shown."""
        return _support(self.lexicon, self.documents, sparse.csr_array((len(self.documents), 0)))


@dataclass(frozen=True)
class LabelledCorpus(TokenizedCorpus):
    """What a supervised model is fitted on. `documents` holds the labelled texts alone."""

    labels: LabelSpace
    truth: sparse.csr_array  # This and the next two are as in `Supervision`.
    groups: np.ndarray
    repeats: np.ndarray | None
    unlabelled: Documents
    names: LabelNames

    def term_support(self, pseudo_labels: sparse.csr_array | None = None) -> Support:
        """Count by label too. Unlabelled texts count under their 0/1 `pseudo_labels`, if any."""
        if not len(self.unlabelled):
            return _support(self.lexicon, self.documents, self.truth.astype(np.int32))
        if pseudo_labels is None:
            pseudo_labels = sparse.csr_array((len(self.unlabelled), len(self.labels)))
        documents = Documents.join([self.documents, self.unlabelled])
        truth = sparse.vstack([self.truth, pseudo_labels], "csr", np.int32)
        return _support(self.lexicon, documents, truth)


def tokenize(
    texts: Texts,
    settings: ModelSettings,
    workers: WorkerGroup,
    columns: Sequence[str] | None,
    encoder: Encoder | None,
) -> TokenizedCorpus:
    """Fit the lexicon and turn the texts into term ids. `columns` names a count matrix's terms."""
    lexicon, documents = fit_lexicon(texts, settings, workers, columns)
    vectors = vectors_of(encoder, texts, settings.progress)
    return TokenizedCorpus(lexicon, replace(documents, vectors=vectors))


def tokenize_labelled(
    texts: Texts,
    supervision: Supervision,
    settings: LabeledSettings,
    workers: WorkerGroup,
    columns: Sequence[str] | None,
    encoder: Encoder | None,
) -> LabelledCorpus:
    """Like `tokenize`. If the scorer uses the labels' names, they share the texts' lexicon."""
    if settings.abilities.uses_label_names:
        corpus, names = _with_names(texts, supervision, settings, workers, columns, encoder)
    else:
        corpus = tokenize(texts, settings, workers, columns, encoder)
        names = LabelNames(corpus.documents[:0], np.zeros(0, np.int32))
    labels, n_labelled = supervision.labels, supervision.truth.shape[0]
    return LabelledCorpus(
        lexicon=corpus.lexicon,
        documents=corpus.documents[:n_labelled],
        labels=labels.described_by(labels.vocabulary.for_texts(corpus.lexicon.languages)),
        truth=supervision.truth,
        groups=supervision.groups,
        repeats=supervision.repeats,
        unlabelled=corpus.documents[n_labelled:],
        names=names,
    )


def _with_names(
    texts: Texts,
    supervision: Supervision,
    settings: ModelSettings,
    workers: WorkerGroup,
    columns: Sequence[str] | None,
    encoder: Encoder | None,
) -> tuple[TokenizedCorpus, LabelNames]:
    labels, size = supervision.labels, n_texts(texts)
    in_vocabulary = labels.listed
    has_example = workers.sum(np.asarray(supervision.truth.sum(0), np.int64)) > 0
    phrases_by_label: list[list[str]] = []

    def label_phrases_for(languages: list[str]) -> list[str]:
        """The lexicon calls this once it knows the texts' languages, which choose the names."""
        phrases_by_label.extend(label_phrases(labels, in_vocabulary | has_example, languages))
        return list(chain.from_iterable(phrases_by_label))

    # The phrases come back as further documents, after the texts.
    lexicon, documents = fit_lexicon(
        texts, settings, workers, columns, keep_keys=True, label_phrases_for=label_phrases_for,
        has_vocabulary=bool(in_vocabulary.any()),
    )  # fmt: skip
    text_vectors = vectors_of(encoder, texts, settings.progress)
    if encoder and text_vectors is not None:
        phrase_vectors = encoder.encode(list(chain.from_iterable(phrases_by_label)))
        documents = replace(documents, vectors=np.concatenate([text_vectors, phrase_vectors]))
    phrases = documents[size:]
    label = np.repeat(np.arange(len(labels), dtype=np.int32), list(map(len, phrases_by_label)))
    # A count matrix may have no column for any word of a name.
    is_readable = phrases.below(len(lexicon.terms)).lengths > 0
    names = LabelNames(phrases[is_readable], label[is_readable])
    return TokenizedCorpus(lexicon, documents[:size]), names


def _support(lexicon: Lexicon, documents: Documents, truth: sparse.csr_array) -> Support:
    return Support.of(documents, lexicon.terms, truth, lexicon.phrases.holders(documents))
