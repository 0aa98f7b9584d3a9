"""The stacker: from a shortlisted label's named features to its probability.

Its log odds are a fixed prior plus a learned correction. With no labelled text there is nothing to
learn from, and the prior is the whole model.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from tftm.ranker.network import Network, fit_networks
from tftm.ranker.out_of_fold import HeldOutTexts, are_true
from tftm.ranker.plan import FitPlan

_TEXTS_PER_BATCH = 1000


@dataclass(frozen=True)
class StackerPrior:
    """The linear stacker's opinion, raised where the text holds one of the label's keywords.

    Only a zero-shot fit sets the keyword terms. With labelled texts, the network learns them.
    """

    keyword_log_odds: float = 0.0  # A whole keyword adds this much.
    keyword_min_coverage: float = 0.0  # A match adds nothing up to this coverage.
    own_name_discount: float = 0.0  # It is taken off the coverage of the label's own name.

    def log_odds(self, features: Mapping[str, tf.Tensor]) -> tf.Tensor:
        log_odds = features["linear"] + features["linear.log_softmax"] + 1
        if not self.keyword_log_odds:
            return log_odds
        coverage = (
            features["names.coverage"] - self.own_name_discount * features["names.is_own_name"]
        )
        slope = self.keyword_log_odds / (1 - self.keyword_min_coverage)
        return log_odds + slope * tf.nn.relu(coverage - self.keyword_min_coverage)


@dataclass(frozen=True)
class Stacker:
    prior: StackerPrior
    network: Network | None = None

    def log_odds(self, features: Mapping[str, tf.Tensor]) -> tf.Tensor:
        """Return float64 [texts, k] log odds, from features of that type and shape."""
        prior = self.prior.log_odds(features)
        return prior if self.network is None else prior + self.network.correction(features)

    def probabilities(self, features: Mapping[str, tf.Tensor]) -> tf.Tensor:
        wide = {name: tf.cast(value, tf.float64) for name, value in features.items()}
        return tf.cast(tf.sigmoid(self.log_odds(wide)), tf.float32)


def stacker_prior(features: Mapping[str, np.ndarray], plan: FitPlan) -> StackerPrior:
    """Choose the prior for a ranker that has these features."""
    config, is_zero_shot = plan.config, not plan.folds.n_held_out
    if "names.coverage" not in features or not (is_zero_shot or config.keyword_prior_with_labels):
        return StackerPrior()
    return StackerPrior(
        keyword_log_odds=config.keyword_log_odds,
        keyword_min_coverage=config.keyword_min_coverage,
        own_name_discount=1.0 if "name_vector" in features else config.own_name_discount,
    )


def fit_stacker(held_out: HeldOutTexts, plan: FitPlan) -> tuple[Stacker, np.ndarray]:
    """Return the stacker, and probabilities for the held-out texts' shortlists.

    A text's probabilities come from a stacker that left out its part, so that the threshold and
    the metrics are not flattered.
    """
    candidates, labelled = held_out.candidates, slice(held_out.n_labelled)
    features = {name: values[labelled] for name, values in candidates.features.items()}
    is_true = are_true(held_out.truth, candidates.labels[labelled])
    is_example = candidates.is_known[labelled] & held_out.is_representative[:, None]
    # If no fold knew any of its texts' labels, the wrong answers say nothing about the signals.
    is_example &= (held_out.is_answerable & held_out.is_representative).any()
    parts = range(held_out.n_parts)
    masks = [is_example & (held_out.part[labelled] != part)[:, None] for part in parts]

    prior = stacker_prior(features, plan)
    prior_log_odds = np.asarray(prior.log_odds(features))
    *by_part, final = fit_networks(features, prior_log_odds, is_true, [*masks, is_example], plan)

    probabilities = (candidates.is_known & candidates.has_words[:, None]).astype(np.float32)
    for part, network in enumerate(by_part):
        in_part = np.flatnonzero(held_out.part == part)
        for rows in np.array_split(in_part, 1 + len(in_part) // _TEXTS_PER_BATCH):
            batch = {name: values[rows] for name, values in candidates.features.items()}
            probabilities[rows] *= Stacker(prior, network).probabilities(batch).numpy()
    return Stacker(prior, final), probabilities
