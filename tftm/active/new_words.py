"""Finding the words of a file that point to a theme that no label covers. See docs/counts.md.

A word is "new" if it is significantly commoner in the file than in training. It is "shared" if it
is significantly commoner in the texts that got no label than in the rest of the file. The file gets
a lexicon of its own, since the words of a new theme are mostly unknown to the model.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse, special, stats

from tftm.data.documents import Documents
from tftm.data.privacy import Support
from tftm.data.texts import Texts
from tftm.inference.fitted_model import FittedModel
from tftm.settings.arguments import TextSettings
from tftm.text.fit_lexicon import fit_lexicon
from tftm.text.lexicon import Lexicon

_NEW_WORD_FDR = 0.05  # the false discovery rate among new words
_SHARED_WORD_FDR = 0.01  # lower, because a few long texts share many words
_MIN_RATIO = 2  # of observed to expected texts; in a large file even a slight excess is significant
# These two say how much worse than others a word's texts fit their labels, in standard errors.
_WELL_FITTING = -1.64
_POORLY_FITTING = 2.0
_SHARE_SMOOTHING = 0.003  # added to a label's share of texts, to steady the ratio of two shares


class ScoredTexts(NamedTuple):
    """Tokenised texts with the model's predictions for them."""

    documents: Documents
    chosen: sparse.csr_array  # 0/1 [texts, labels]
    best_probability: np.ndarray  # [texts] the probability of the best label


class FileWords:
    """The words of a file's texts, without stop words, and tests of which are unusually common.

    A word is reported only if at least `min_documents` distinct texts hold it.
    """

    def __init__(self, model: FittedModel, texts: Texts, min_documents: int) -> None:
        self._model, self._min_documents = model, min_documents
        columns = None if isinstance(texts, list) else model.lexicon.words
        self._lexicon, self._documents = fit_lexicon(texts, _text_settings(model), columns=columns)
        self.words = self._lexicon.terms[: self._lexicon.n_topical]
        self.presence = self._documents.counts(len(self.words)).astype(bool).astype(np.int64)

    def count_distinct_texts(self, sets: np.ndarray) -> np.ndarray:
        """Count the texts that hold each word in each of 0/1 [sets, texts], as [sets, words].

        Near duplicates count once, and a count of 1 is given as 0.
        """
        members = sparse.csr_array(sets.T.astype(np.int64))
        support = Support.of(self._documents, self._lexicon.terms, members)
        return support.by_label[:, : len(self.words)].toarray()

    def shared_words(self, mask: np.ndarray, n_distinct: np.ndarray) -> np.ndarray:
        """Return the words that are commoner in the texts of `mask` than in the rest.

        `n_distinct` counts each word's texts within the mask.
        """
        outside, share = ~mask @ self.presence, self._share_of_words(mask)
        if share in (0, 1):
            return np.zeros(0, int)
        expected = outside * share / (1 - share)
        weights = np.ones(len(outside))
        return self._significant_words(
            n_distinct, outside, share, expected, weights, _SHARED_WORD_FDR
        )

    def new_words(
        self, mask: np.ndarray, n_distinct: np.ndarray, scored: ScoredTexts
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the words that are commoner in the texts of `mask` than in training.

        Also return every word's expected number of texts. A word needs less evidence if its texts
        fit their labels poorly.
        """
        model, presence = self._model, self.presence[mask]
        documents = scored.documents[mask]
        distinct = documents[documents.distinct_rows()]
        seen = _counted_in_training(model, distinct)
        counts = _counts_without(model, distinct[seen])
        training_size = counts[: model.lexicon.n_topical].sum()
        if training_size <= 0 or not presence.nnz:
            return np.zeros(0, int), np.zeros(len(self.words))
        growth = _growth_by_labels(model, scored.chosen[mask])
        training_counts, word_growth = self._in_training(
            counts, growth, n_distinct >= self._min_documents
        )
        ratio = presence.nnz / training_size * word_growth
        misfit = _misfit(scored.best_probability[mask], presence) * np.sqrt(n_distinct)
        # A file's labelled texts may have been picked as hard, and lack the easy ones' words.
        min_misfit = _POORLY_FITTING if 2 * seen.sum() > len(seen) else _WELL_FITTING
        weights = np.exp(np.minimum(misfit, _POORLY_FITTING)) * (misfit > min_misfit)
        expected = ratio * training_counts
        null_probability = ratio / (1 + ratio)
        significant = self._significant_words(
            n_distinct, training_counts, null_probability, expected, weights, _NEW_WORD_FDR
        )
        return significant, expected

    def _share_of_words(self, mask: np.ndarray) -> float:
        """Return the masked texts' share of all words, which allows for long texts holding more."""
        return self.presence[mask].nnz / max(self.presence.nnz, 1)

    def _significant_words(
        self,
        here: np.ndarray,
        elsewhere: np.ndarray,
        null_probability: np.ndarray | float,
        expected: np.ndarray,
        weights: np.ndarray,
        false_discovery_rate: float,
    ) -> np.ndarray:
        """Return the words with too many of their texts `here`, the most significant first.

        Under the null hypothesis, each text with a word falls here and not `elsewhere` with
        `null_probability`. The binomial tests are corrected by the weighted Benjamini-Hochberg
        procedure.
        """
        null_probability = np.broadcast_to(null_probability, here.shape)
        tested = np.flatnonzero(here >= self._min_documents)
        if not weights[tested].any():
            return np.zeros(0, int)
        tails = special.bdtrc(
            here[tested] - 1, (here + elsewhere)[tested], null_probability[tested]
        )
        weights = weights[tested] / weights[tested].mean()
        wanted = (weights > 0) & (here >= _MIN_RATIO * expected)[tested]
        p_values = np.ones(len(tested))
        p_values[wanted] = np.minimum(tails[wanted] / weights[wanted], 1)
        significant = stats.false_discovery_control(p_values) <= false_discovery_rate
        return tested[significant][np.lexsort((-here[tested][significant], p_values[significant]))]

    def _in_training(
        self, counts: np.ndarray, growth: np.ndarray, wanted: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Translate `counts` and `growth` from the model's terms to the file's `wanted` words.

        A word gets the highest value among its forms.
        """
        lexicon = self._lexicon
        forms = np.flatnonzero(np.isin(lexicon.word_terms, np.flatnonzero(wanted)))
        spelled = [lexicon.words[form] for form in forms]
        training_counts, word_growth = np.zeros(len(wanted), np.int64), np.ones(len(wanted))
        if spelled:
            terms = _rarest_part(self._model.lexicon, spelled, counts)
            np.maximum.at(training_counts, lexicon.word_terms[forms], counts[terms])
            np.maximum.at(word_growth, lexicon.word_terms[forms], growth[terms])
        return training_counts, word_growth


def _text_settings(model: FittedModel) -> TextSettings:
    """Return the model's text settings, without pruning or anything that needs NLTK's data."""
    settings = model.settings
    return TextSettings(
        language=settings["language"],
        word_forms="none" if settings["word_forms"] == "none" else "auto",
        stop_words="builtin" if settings["stop_words"] == "nltk" else settings["stop_words"],
        extra_stop_words=settings["extra_stop_words"],
    )


def _counted_in_training(model: FittedModel, documents: Documents) -> np.ndarray:
    """Return which documents duplicate a training text, whether that was labelled or not."""
    seen = model.record.fingerprints.same(documents)
    if model.record.unlabelled_fingerprints:
        seen |= model.record.unlabelled_fingerprints.same(documents)
    return seen


def _counts_without(model: FittedModel, documents: Documents) -> np.ndarray:
    """Count the training texts that hold each term, leaving out `documents`.

    The last count is the most that an unknown word may have had before it was pruned.
    """
    lexicon, n_terms = model.lexicon, len(model.lexicon.terms)
    excluded = np.bincount(documents.counts(n_terms).indices, minlength=n_terms)
    pruned = model.settings["min_documents"] - 1
    if model.settings["max_terms"] == lexicon.n_topical:
        pruned = lexicon.document_counts[: lexicon.n_topical].min()
    return np.append(np.maximum(lexicon.document_counts - excluded, 0), pruned)


def _growth_by_labels(model: FittedModel, chosen: sparse.csr_array) -> np.ndarray:
    """Return how much commoner each term should be, given the file's mix of labels.

    A file with three times the complaints about food has three times the "cold", and no new theme.
    The last value is for unknown words.
    """
    record = model.record
    by_label = record.support.by_label
    if model.is_zero_shot or not by_label.shape[0]:
        return np.ones(len(model.lexicon.terms) + 1)
    now, before = chosen.mean(0), record.examples / record.n_texts
    growth = (now + _SHARE_SMOOTHING) / (before + _SHARE_SMOOTHING)
    return np.append((growth @ by_label + 1) / (by_label.sum(0) + 1), 1)


def _rarest_part(lexicon: Lexicon, words: list[str], counts: np.ndarray) -> np.ndarray:
    """Return the model's term for each word, or its rarest if it reads "top-up" as several."""
    if lexicon.form == "counts":
        term_of = dict(zip(lexicon.words, lexicon.word_terms.tolist(), strict=True))
        return np.array([term_of[word] for word in words])
    parts = lexicon.encode(words if lexicon.form == "strings" else [[word] for word in words])
    order = np.lexsort((counts[parts.terms], parts.rows))
    firsts = np.append(parts.terms[order], -1)[parts.offsets[:-1]]
    return np.where(parts.lengths > 0, firsts, -1)


def _misfit(best_probability: np.ndarray, presence: sparse.csr_array) -> np.ndarray:
    """Return the mean rank of each word's texts, from best fit to worst, in standard deviations."""
    ranks = stats.rankdata(-best_probability)
    scores = (ranks - ranks.mean()) / max(ranks.std(), 1e-9)
    return scores @ presence / np.maximum(presence.sum(0), 1)
