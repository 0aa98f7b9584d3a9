"""The plain values that pass between the page's server and the learner's process."""

from typing import NamedTuple

type LabelsByText = list[list[str] | None]  # for each text; None where it is not labelled yet


class Candidate(NamedTuple):
    """A label that the model offers for a text."""

    label: str
    chosen: bool  # whether the model suggests it, and does not merely rank it
    probability: float | None  # None while the model is zero-shot
    spans: list[tuple[int, int]]  # where the words that support it are, in code points


class QueuedText(NamedTuple):
    """A text that is to be shown for labelling."""

    text: int  # its number in the sheet
    at_random: bool = False  # Only texts drawn at random are used to estimate accuracy.


class Theme(NamedTuple):
    """An LDA topic of the unlabelled texts, which the user may turn into a label."""

    words: list[str]
    keywords: list[str]  # the words that mostly occur in this theme alone
    share: float  # of the texts
    examples: list[str]
