"""Which words of a file point to a theme that no label covers. See docs/counts.md.

The file gets a lexicon of its own, since such a theme's words are mostly unknown to the model.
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

# The shares of words that may be shown by chance. A few long texts share many, so those need more.
_FALSE_NEW, _FALSE_SHARED = 0.05, 0.01
_LEAST_RATIO = 2  # to what is expected; in a large file, chance explains not even a slight excess
# In standard errors, by how much worse than the others a word's texts fit their labels.
_WELL_FITTING, _POORLY_FITTING = -1.64, 2.0
_RARE_LABEL = 0.003  # a share of texts, which steadies the ratio of two such shares


class Scored(NamedTuple):
    """Texts, as the model reads and labels them."""

    documents: Documents
    chosen: sparse.csr_array  # 0/1 [texts, labels]
    fit: np.ndarray  # the probability of each one's best label


class FileWords:
    """The words of some texts, less stop words, and less those that too few texts hold."""

    def __init__(self, model: FittedModel, texts: Texts, min_documents: int) -> None:
        self._model, self._least = model, min_documents
        columns = None if isinstance(texts, list) else model.lexicon.words
        self._lexicon, self._documents = fit_lexicon(texts, _settings(model), columns=columns)
        self.words = self._lexicon.terms[: self._lexicon.n_topical]
        self.holds = self._documents.counts(len(self.words)).astype(bool).astype(np.int64)

    def different_texts(self, sets: np.ndarray) -> np.ndarray:
        """[sets, words] really different texts, for 0/1 [sets, texts]; 0 if they are under 2."""
        members = sparse.csr_array(sets.T.astype(np.int64))
        support = Support.of(self._documents, self._lexicon.terms, members)
        return support.by_label[:, : len(self.words)].toarray()

    def shared(self, among: np.ndarray, different: np.ndarray) -> np.ndarray:
        """The words that are commoner in the texts that a mask marks than in the rest."""
        outside, share = ~among @ self.holds, self._share_of_words(among)
        if share in (0, 1):
            return np.zeros(0, int)
        expected = outside * share / (1 - share)
        alike = np.ones(len(outside))
        return self._beyond_chance(different, outside, share, expected, alike, _FALSE_SHARED)

    def new(
        self, among: np.ndarray, different: np.ndarray, scored: Scored
    ) -> tuple[np.ndarray, np.ndarray]:
        """The words that are commoner in the marked texts than in training, and each word's
        expected number of texts. Those in texts that fit poorly are believed sooner."""
        model, holds = self._model, self.holds[among]
        documents = scored.documents[among]
        distinct = documents[documents.distinct_rows()]
        seen = _counted_in_training(model, distinct)
        counts = _counts_without(model, distinct[seen])
        size = counts[: model.lexicon.n_topical].sum()
        if size <= 0 or not holds.nnz:
            return np.zeros(0, int), np.zeros(len(self.words))
        growth = _growth_by_labels(model, scored.chosen[among])
        trained, grown = self._in_training(counts, growth, different >= self._least)
        ratio = holds.nnz / size * grown
        misfit = _misfit(scored.fit[among], holds) * np.sqrt(different)
        # A file's labelled texts may have been picked as hard, and lack the easy ones' words.
        least = _POORLY_FITTING if 2 * seen.sum() > len(seen) else _WELL_FITTING
        weights = np.exp(np.minimum(misfit, _POORLY_FITTING)) * (misfit > least)
        expected = ratio * trained
        chance = ratio / (1 + ratio)
        found = self._beyond_chance(different, trained, chance, expected, weights, _FALSE_NEW)
        return found, expected

    def _share_of_words(self, among: np.ndarray) -> float:
        """Long texts hold more words, so sets of texts are compared by their words."""
        return self.holds[among].nnz / max(self.holds.nnz, 1)

    def _beyond_chance(
        self,
        here: np.ndarray,
        elsewhere: np.ndarray,
        chance: np.ndarray | float,
        expected: np.ndarray,
        weights: np.ndarray,
        false_share: float,
    ) -> np.ndarray:
        """The words with too many of their texts `here`, where each falls by `chance`, the surest
        first. This is Benjamini and Hochberg's procedure, with weights."""
        chance = np.broadcast_to(chance, here.shape)
        tested = np.flatnonzero(here >= self._least)
        if not weights[tested].any():
            return np.zeros(0, int)
        tails = special.bdtrc(here[tested] - 1, (here + elsewhere)[tested], chance[tested])
        weights = weights[tested] / weights[tested].mean()
        wanted = (weights > 0) & (here >= _LEAST_RATIO * expected)[tested]
        p_values = np.ones(len(tested))
        p_values[wanted] = np.minimum(tails[wanted] / weights[wanted], 1)
        found = stats.false_discovery_control(p_values) <= false_share
        return tested[found][np.lexsort((-here[tested][found], p_values[found]))]

    def _in_training(
        self, counts: np.ndarray, growth: np.ndarray, wanted: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The model's two values for each `wanted` word: the highest among the word's forms."""
        own = self._lexicon
        forms = np.flatnonzero(np.isin(own.word_terms, np.flatnonzero(wanted)))
        spelled = [own.words[form] for form in forms]
        trained, grown = np.zeros(len(wanted), np.int64), np.ones(len(wanted))
        if spelled:
            terms = _rarest_part(self._model.lexicon, spelled, counts)
            np.maximum.at(trained, own.word_terms[forms], counts[terms])
            np.maximum.at(grown, own.word_terms[forms], growth[terms])
        return trained, grown


def _settings(model: FittedModel) -> TextSettings:
    """The model's way of reading, less its pruning, and less what needs NLTK's data."""
    own = model.settings
    return TextSettings(
        language=own["language"],
        word_forms="none" if own["word_forms"] == "none" else "auto",
        stop_words="builtin" if own["stop_words"] == "nltk" else own["stop_words"],
        extra_stop_words=own["extra_stop_words"],
    )


def _counted_in_training(model: FittedModel, documents: Documents) -> np.ndarray:
    """Which have just the known terms of a training text, whether it was labelled or not."""
    seen = model.record.fingerprints.same(documents)
    if model.record.unlabelled_fingerprints:
        seen |= model.record.unlabelled_fingerprints.same(documents)
    return seen


def _counts_without(model: FittedModel, documents: Documents) -> np.ndarray:
    """How many training texts hold each term, apart from these ones.

    The last count is the most that an unknown word may have had before it was pruned.
    """
    lexicon, n_terms = model.lexicon, len(model.lexicon.terms)
    own = np.bincount(documents.counts(n_terms).indices, minlength=n_terms)
    pruned = model.settings["min_documents"] - 1
    if model.settings["max_terms"] == lexicon.n_topical:
        pruned = lexicon.document_counts[: lexicon.n_topical].min()
    return np.append(np.maximum(lexicon.document_counts - own, 0), pruned)


def _growth_by_labels(model: FittedModel, chosen: sparse.csr_array) -> np.ndarray:
    """How much commoner each term should be for the file's mix of labels; last, an unknown word.

    A file with thrice the complaints about food has thrice the "cold", and no new theme.
    """
    record = model.record
    by_label = record.support.by_label
    if not (model.measured and by_label.shape[0]):
        return np.ones(len(model.lexicon.terms) + 1)
    now, before = chosen.mean(0), record.examples / record.n_texts
    growth = (now + _RARE_LABEL) / (before + _RARE_LABEL)
    return np.append((growth @ by_label + 1) / (by_label.sum(0) + 1), 1)


def _rarest_part(lexicon: Lexicon, words: list[str], counts: np.ndarray) -> np.ndarray:
    """The model's term for each word. It may read one, such as "top-up", as several."""
    if lexicon.form == "counts":
        term_of = dict(zip(lexicon.words, lexicon.word_terms.tolist(), strict=True))
        return np.array([term_of[word] for word in words])
    parts = lexicon.encode(words if lexicon.form == "strings" else [[word] for word in words])
    order = np.lexsort((counts[parts.terms], parts.rows))
    firsts = np.append(parts.terms[order], -1)[parts.offsets[:-1]]
    return np.where(parts.lengths > 0, firsts, -1)


def _misfit(fit: np.ndarray, holds: sparse.csr_array) -> np.ndarray:
    """For each word, its texts' mean rank from best fit to worst, in standard deviations."""
    ranks = stats.rankdata(-fit)
    scores = (ranks - ranks.mean()) / max(ranks.std(), 1e-9)
    return scores @ holds / np.maximum(holds.sum(0), 1)
