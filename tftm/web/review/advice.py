"""What passes between the server and the worker process, as plain values."""

from typing import NamedTuple

type Labels = list[list[str] | None]  # for each text; None where it is not labelled yet


class Candidate(NamedTuple):
    label: str
    chosen: bool
    probability: float | None  # None until the model has been measured on labelled texts
    spans: list[tuple[int, int]]  # of its evidence, in code points


class Pick(NamedTuple):
    text: int
    at_random: bool = False


class Theme(NamedTuple):
    words: list[str]
    keywords: list[str]  # the words that mostly occur in this theme alone
    share: float  # of the texts
    examples: list[str]
