"""Quoted texts, each stored once, and the passage of each that holds the evidence for a label."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tftm.data.rankings import WordEvidence
from tftm.inference.fitted_model import FittedModel

PASSAGE = 320  # characters that are shown at first
LONGEST = 20_000  # and that a reader can ask for
_WORDS, _LEAST_WEIGHT = 8, 0.15  # the latter as a share of the heaviest word's


class Pick(NamedTuple):
    row: int
    label: int  # whose evidence is highlighted


class Passage(NamedTuple):
    """Places count code points."""

    text: str  # all of it, unless that is over `LONGEST`
    window: tuple[int, int]
    marks: list[tuple[int, int]]  # in order, and apart


def quote(
    model: FittedModel, texts: Any, picks: list[Pick]
) -> tuple[list[dict[str, Any]], list[str]]:
    """A quotation for each pick, and the texts to which they refer by number."""
    numbers: dict[str, int] = {}
    quotations = []
    for pick, words in zip(picks, _evidence(model, texts, picks), strict=True):
        text, window, marks = passage(texts[pick.row], words)
        number = numbers.setdefault(text, len(numbers))
        quotations.append({"text": number, "window": window, "marks": marks})
    return quotations, list(numbers)


def passage(text: str | Sequence[str], words: list[WordEvidence]) -> Passage:
    weighed = sorted(
        (*span, word.weight / len(word.spans))
        for word in words
        if word.weight >= _LEAST_WEIGHT * words[0].weight
        for span in word.spans
    )
    if not isinstance(text, str):
        starts = np.cumsum([0, *(len(token) + 1 for token in text)]).tolist()
        weighed = [(starts[first], starts[last] - 1, weight) for first, last, weight in weighed]
        text = " ".join(text)
    start, stop = _stretch(text, weighed)

    kept_from = max(0, min(start - LONGEST // 2, len(text) - LONGEST))
    kept_to = kept_from + LONGEST
    before, after = "… " * (kept_from > 0), " …" * (kept_to < len(text))
    shift = len(before) - kept_from
    marks: list[tuple[int, int]] = []
    for first, last, _ in weighed:
        if first < kept_from or last > kept_to:
            continue
        first, last = first + shift, last + shift
        if marks and first <= marks[-1][1]:  # Pairs of Chinese or Japanese characters overlap.
            first, last = marks[-1][0], max(last, marks.pop()[1])
        marks.append((first, last))
    return Passage(before + text[kept_from:kept_to] + after, (start + shift, stop + shift), marks)


def _stretch(text: str, marks: list[tuple[int, int, float]]) -> tuple[int, int]:
    margin, start = PASSAGE // 8, 0
    if len(text) <= PASSAGE + margin:
        return 0, len(text)
    if marks:
        firsts, _, weights = np.array(marks).T
        running = np.append(0, weights.cumsum())
        within = running[np.searchsorted(firsts, firsts + PASSAGE - 2 * margin)] - running[:-1]
        start = min(int(firsts[within.argmax()]) - margin, len(text) - PASSAGE)
    start = start if start > margin else 0
    stop = min(start + PASSAGE + (0 if start else margin), len(text))
    # Whole words, where the script has spaces.
    if start:
        start = text.find(" ", start, start + margin) + 1 or start
    if stop < len(text) and (space := text.rfind(" ", stop - margin, stop)) > 0:
        stop = space
    return start, stop


def _evidence(model: FittedModel, texts: Any, picks: list[Pick]) -> list[list[WordEvidence]]:
    wanted = defaultdict(list)
    for pick in picks:
        wanted[pick.row].append(pick.label)
    found = model.explain([texts[row] for row in wanted], list(wanted.values()), _WORDS)
    by_row = dict(zip(wanted, map(iter, found), strict=True))
    return [next(by_row[pick.row]) for pick in picks]
