"""The ranker's last stages when no text has a label, so that nothing can be fitted or measured.

The stackers keep their priors. A text then gets the labels whose keywords it holds, unless all
else speaks against them, and its best label if anything speaks for that.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.special import expit, logit

from tftm.data.documents import Documents
from tftm.ranker.decision import DecisionRule
from tftm.ranker.design_matrix import DesignMatrix
from tftm.ranker.linear_stacker import LinearStacker, fit_linear_stacker
from tftm.ranker.out_of_fold import build_base_model, sample_base_scores, score_candidates
from tftm.ranker.self_training import BaseFit
from tftm.ranker.stacker import Stacker, stacker_prior
from tftm.ranker.thresholds import Thresholds, abstention_level


def fit_zero_shot(design: DesignMatrix, fit: BaseFit) -> tuple[LinearStacker, Stacker, Thresholds]:
    """Set the offset and the thresholds by how a sample of the unlabelled texts scores."""
    config, unlabelled = design.plan.config, design.corpus.unlabelled
    model = build_base_model(design, fit, None)
    texts = unlabelled[
        np.arange(0, len(unlabelled), len(unlabelled) // config.zero_shot_sample + 1)
    ]
    no_labels = sparse.csr_array((len(texts), len(design.corpus.labels)))
    base_scores = sample_base_scores(design, model, texts, no_labels)
    linear = fit_linear_stacker(model.score_names, base_scores, config)

    candidates = score_candidates(design, model, linear, _after_an_empty_text(texts))
    stacker = Stacker(stacker_prior(candidates.features, design.plan))
    best = stacker.probabilities(candidates.features).numpy().max(1)
    above_empty_text = float(expit(logit(best[0]) + config.zero_shot_min_rise))
    abstain_below = max(above_empty_text, abstention_level(best[1:], config))
    rule = DecisionRule(
        threshold=max(config.zero_shot_threshold, abstain_below),
        min_labels=1,
        max_labels=config.zero_shot_max_labels,
        abstain_below=abstain_below,
    )
    no_minimum = np.zeros(1, np.float32)  # Nothing says which texts fit, so all count as typical.
    return linear, stacker, Thresholds(rule, no_minimum, config.zero_shot_unlisted_probability)


def _after_an_empty_text(documents: Documents) -> Documents:
    empty = documents[:1].keeping(np.zeros(documents.lengths[0], bool))
    if empty.vectors is not None:
        empty = replace(empty, vectors=0 * empty.vectors)
    return Documents.join([empty, documents])
