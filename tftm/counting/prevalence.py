"""Estimating how many unlabelled texts have each label, with a 90% interval. See docs/counts.md.

The estimate is the texts' summed probabilities, corrected by the model's residuals on labelled
texts (a difference estimator). The correction falls on each text in proportion to its doubt,
p (1 - p), so labelled rows that were picked for being hard do not overcorrect the easy rest.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from tftm.arrays import rows_of
from tftm.data.documents import UNKNOWN, Documents
from tftm.data.duplicates import duplicates_undersampled
from tftm.data.targets import Truth
from tftm.metrics.label_metrics import Residuals

_Z = special.ndtri(0.95)
# The constants were set on samples of five corpora's training files.
_MIN_DOUBT = 0.003  # of any text, since the model may miss a label altogether
_PRIOR_DOUBT = 3.0  # as if so much doubt had been seen with no residual
_PRIOR_MISTAKES = 0.5  # keeps a short, flawless record from looking certain
_SKEW = 0.5  # how far an interval leans to the side on which mistakes are large
_CHANCE_SHIFT = 2.0  # a shift is believed as far as its square passes this many variances
_CHANCE_UNLIKENESS = 6.0  # the same, for the labelled rows against the rest over all labels
_PICKED_VARIANCE = 0.8  # added where they plainly are unlike, as errors then carry over less well
_DRIFT = 0.1  # between the folds' models and the final one, as a share of summed probabilities
_SHIFT_DOUBT = 0.5  # the standard error of a shift's effect, as a share of it
_USUAL_SHIFT = 1.0  # how much a label's share differs between files or groups, relatively
_SHIFT_ROUNDS = 8


class Estimate(NamedTuple):
    """An estimated number of texts and its uncertainty. Each array is [groups, labels]."""

    texts: np.ndarray
    variance: np.ndarray
    lean: np.ndarray  # how far the interval's middle lies above `texts`

    def joined(self, other: Estimate) -> Estimate:
        """Combine with an independent estimate of the same counts, weighting by precision."""
        weight = other.variance / np.maximum(self.variance + other.variance, 1e-12)
        count, _, lean = (
            weight * own + (1 - weight) * its for own, its in zip(self, other, strict=True)
        )
        return Estimate(count, weight * self.variance, lean)

    def whole(self, sizes: np.ndarray) -> list[np.ndarray]:
        """Return the count and the two ends of its interval, in whole texts."""
        middle, reach = self.texts + self.lean, _Z * np.sqrt(self.variance)
        ends = np.minimum(middle - reach, self.texts), np.maximum(middle + reach, self.texts)
        return [
            np.clip(np.round(value), 0, sizes).astype(np.int64) for value in (self.texts, *ends)
        ]


class UnlabelledCounter:
    """Estimates label counts in groups of unlabelled texts. Group 0 holds all the texts."""

    def __init__(
        self, probabilities: sparse.csr_array, members: sparse.csr_array, copies: np.ndarray
    ) -> None:
        """`members` is 0/1 [groups, texts], and `copies` how often each text occurs among them."""
        self._probabilities, self._members = probabilities.astype(np.float64), members
        self.sizes = members.sum(1)[:, None].astype(np.float64)
        doubts = self._probabilities - self._probabilities.power(2)
        self._sums, self._doubt = (
            (members @ self._probabilities).toarray(),
            (members @ doubts).toarray(),
        )
        # The model is right or wrong about all duplicates of a text at once.
        by_copies = members.multiply(copies).tocsr()
        self._joint_doubt = (by_copies @ doubts).toarray()
        self._joint_sizes = by_copies.sum(1)[:, None]

    def by_sample(self, sample: Residuals) -> Estimate:
        """Estimate the counts, correcting by the residuals of labelled rows of the same file."""
        estimate, size = self._corrected(sample), self.sizes[0]
        overall = estimate.texts[0]
        shrinkage = _shrunk(overall, estimate.variance[0], sample.true > 0) - overall
        count = estimate.texts + shrinkage * self.sizes / size
        mean, sample_mean = self._sums[0] / size, sample.predicted / sample.n_texts
        spread = np.maximum(mean - self._doubt[0] / size - mean**2, 1e-6)
        gaps = np.average((sample_mean - mean) ** 2 / spread, weights=mean + 1e-12)
        by_chance = _CHANCE_UNLIKENESS * (1 / sample.n_texts + 1 / size[0])
        unlikeness = gaps - by_chance
        noise = spread * self.sizes * (1 - self.sizes / size)
        estimate = self._shifted(estimate._replace(texts=count), mean, spread, noise)
        if unlikeness <= 0:
            return estimate
        # The labelled rows are no random sample. They may have been picked for being hard, or have
        # another mix of labels, and nothing tells which. The interval reaches to both.
        reach = self._at_own_odds(sample_mean, np.ones_like(count)) - self._at_own_odds(
            mean, np.ones_like(count)
        )
        variance = estimate.variance + unlikeness * self._doubt**2 + (reach / 2 / _Z) ** 2
        variance *= 1 + _PICKED_VARIANCE * min(unlikeness / by_chance, 1)
        return Estimate(estimate.texts, variance, estimate.lean + reach / 2)

    def by_training(self, training: Residuals, examples: np.ndarray) -> Estimate:
        """Estimate the counts from the training residuals, whose mix of labels may differ.

        `examples` counts each label among them all, since only some may have been held out.
        """
        # A fold's model lacks the very example that it is judged on, and the final one does not.
        missed = np.clip(training.true - training.predicted, 0, 1)
        training = training._replace(predicted=training.predicted + missed)
        mean = training.predicted / training.n_texts
        spread = np.maximum(training.predicted_squares / training.n_texts - mean**2, 0)
        drift = (_DRIFT * mean * self.sizes) ** 2
        noise = spread * self.sizes * (1 + self.sizes / training.n_texts) + drift
        estimate = self._corrected(training)
        variance = estimate.variance + (_DRIFT * self._doubt) ** 2
        variance += (examples == 0) * self.sizes**2  # it says nothing of a label that it lacks
        return self._shifted(estimate._replace(variance=variance), mean, spread, noise)

    def _corrected(self, seen: Residuals) -> Estimate:
        residual = seen.true - seen.predicted
        least = _MIN_DOUBT + np.maximum(residual, 0) / seen.n_texts
        seen_doubt = seen.predicted - seen.predicted_squares + least * seen.n_texts
        doubt = self._doubt + least * self.sizes
        scale = doubt / (seen_doubt + _PRIOR_DOUBT)
        # Chance moves both the labelled texts' residuals, and those of the texts being counted.
        exposure = scale * doubt + self._joint_doubt + least * self._joint_sizes
        variance = exposure * (seen.squares + _PRIOR_MISTAKES) / seen_doubt
        lean = _SKEW * scale * seen.cubes / (seen.squares + 0.5)
        return Estimate(np.clip(self._sums + scale * residual, 0, self.sizes), variance, lean)

    def _shifted(
        self, estimate: Estimate, usual: np.ndarray, spread: np.ndarray, noise: np.ndarray
    ) -> Estimate:
        """Probabilities lean toward the `usual` share, and have a variance of `spread`.
        A group's own share is believed as far as its sum is further off than `noise` explains."""
        gap = self._sums - usual * self.sizes
        belief = np.clip(1 - _CHANCE_SHIFT * noise / np.maximum(gap**2, 1e-12), 0, 1) * (noise > 0)
        effect = self._at_own_odds(usual, belief)
        # Where the model separates a label poorly, a shift can hide in the noise.
        separation = np.clip(spread / np.maximum(usual * (1 - usual), 1e-12), 0, 1)
        prior = (_USUAL_SHIFT * usual * (1 - usual) * self.sizes) ** 2
        gain = (1 - separation) * prior / np.maximum(noise + separation**2 * prior, 1e-12)
        hinted = gain * separation * gap * (1 - belief) * (noise > 0)
        hidden = (1 - separation) * gain * noise
        variance = estimate.variance + (_SHIFT_DOUBT * effect) ** 2 + hidden
        texts = np.clip(estimate.texts + effect, 0, self.sizes)
        return Estimate(texts, variance, estimate.lean + hinted)

    def _at_own_odds(self, usual: np.ndarray, belief: np.ndarray) -> np.ndarray:
        """Return how the sums move if priors follow each group's share (Saerens et al. 2002)."""
        entries = self._probabilities[self._members.indices].tocoo()
        cell = rows_of(self._members)[entries.row].astype(np.int64) * len(usual) + entries.col
        moving = belief.ravel()[cell] > 0
        cell, probabilities, effect = cell[moving], entries.data[moving], np.zeros_like(belief)
        for _ in range(_SHIFT_ROUNDS):
            share = (self._sums + effect + usual) / (self.sizes + 1)
            odds = np.exp(belief * (_logit(share) - _logit(usual))).ravel()[cell]
            moved = probabilities * odds / (1 + probabilities * (odds - 1)) - probabilities
            effect = np.bincount(cell, moved, belief.size).reshape(belief.shape)
        return effect


def _shrunk(counts: np.ndarray, variances: np.ndarray, given: np.ndarray) -> np.ndarray:
    """Noisy counts move toward the other labels', on a log scale (empirical Bayes)."""
    if given.sum() < 8:  # too few to tell how labels' counts are spread
        return counts
    logs, noise = np.log1p(counts), np.minimum(variances / (counts + 1) ** 2, 0.5)
    between = max(logs[given].var() - np.median(noise[given]), 0.1)
    return np.where(
        given, np.expm1(logs + (logs[given].mean() - logs) * noise / (noise + between)), counts
    )


def _logit(shares: np.ndarray) -> np.ndarray:
    return special.logit(np.clip(shares, 1e-6, 1 - 1e-6))


AGREEMENT = 0.85  # the least share of a text's duplicates that people would label alike


def labelled_by_duplicates(
    documents: Documents, sample: Truth, unlabelled: np.ndarray
) -> tuple[np.ndarray, sparse.csr_array]:
    """Return the unlabelled rows that take the labels of their labelled duplicates.

    Also return their [rows, labels] probabilities, which are the means of those labels. There are
    no such rows if the labelled ones are a random sample, since the fold models then learn the
    duplicates.
    """
    kind = np.unique(documents.fingerprints(), return_inverse=True)[1]
    read, waiting = (
        np.bincount(kind[rows], minlength=len(kind)) for rows in (sample.rows, unlabelled)
    )
    by_chance = (read + waiting) * len(sample.rows) / (len(sample.rows) + len(unlabelled) or 1)
    is_settled = (read > 0) & duplicates_undersampled(read, by_chance).any()
    # Fingerprints overlook unknown words.
    is_plain = documents.keeping(documents.terms == UNKNOWN).lengths == 0
    rows = unlabelled[is_settled[kind[unlabelled]] & is_plain[unlabelled]]
    own = kind[sample.rows]
    means = sparse.csr_array((1 / read[own], (own, np.arange(len(own)))), (len(kind), len(own)))
    return rows, (means @ sample.matrix)[kind[rows]]
