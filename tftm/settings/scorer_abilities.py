"""What each scorer can do. Other code asks this table, and never compares a scorer's name."""

from typing import NamedTuple


class ScorerAbilities(NamedTuple):
    uses_label_names: bool = False  # It learns from names and keywords, so it needs no example.
    uses_unlabelled_texts: bool = False
    uses_encoder: bool = False
    is_calibrated: bool = False  # Its probabilities tell sure answers from guesses.
    is_stacked: bool = False  # Its fit holds texts out, and so gives out-of-fold predictions.


SCORER_ABILITIES = {
    "ranker": ScorerAbilities(
        uses_label_names=True,
        uses_unlabelled_texts=True,
        uses_encoder=True,
        is_calibrated=True,
        is_stacked=True,
    ),
    "cosine": ScorerAbilities(),
    "posterior": ScorerAbilities(),
    "proportions": ScorerAbilities(uses_encoder=True),  # LDA always has this one.
    "context": ScorerAbilities(),  # CFS-LDA always has this one.
}
