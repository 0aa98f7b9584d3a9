"""The data and settings of the TF-ITF paper's experiment, with our choices where it is silent."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

import tftm

# From the paper.
PRIORS: dict[str, Any] = {"alpha": 0.001, "beta": 0.001, "eta": 50.0, "gamma": 0.001}
# Ours.
PIPELINE: dict[str, Any] = {
    "language": "english", "word_forms": "wordnet", "stop_words": "nltk", "match_prefixes": False,
    "scorer": "cosine", "term_weighting": "none", "token_weighting": "none",
    "n_samples": 1, "n_chains": 1,
}  # fmt: skip


class Story(NamedTuple):
    text: Any  # a string, or a list of tokens
    labels: list[str]
    for_training: bool


def read_reuters() -> list[Story]:
    """All 10,788 stories, each on its side of the ApteMod split."""
    stories = []
    for side in ("train", "test"):
        corpus = tftm.read_corpus(f"reuters:{side}")
        pairs = zip(corpus.texts, corpus.labels, strict=True)
        stories += [Story(text, labels or [], side == "train") for text, labels in pairs]
    return stories


def draw(stories: Sequence[Story], size: int, seed: int) -> list[Story]:
    return [stories[row] for row in np.random.default_rng(seed).permutation(len(stories))[:size]]


def side(stories: Sequence[Story], for_training: bool) -> tuple[list[Any], list[list[str]]]:
    """The texts and labels of one side."""
    kept = [story for story in stories if story.for_training == for_training]
    return [story.text for story in kept], [story.labels for story in kept]


def fit(stories: Sequence[Story], **settings: Any) -> Any:
    """Labeled LDA on the training side, or Dependency-LDA if `training_prior` is given."""
    kind = tftm.DependencyLDA if "training_prior" in settings else tftm.LabeledLDA
    held_out = side(stories, False)[0] if settings.get("logdir") else None
    return kind(**PRIORS | PIPELINE | settings).fit(*side(stories, True), held_out=held_out)
