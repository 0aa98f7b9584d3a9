"""Quoting texts in the report, with the words that speak for a label highlighted."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple, TypedDict

import numpy as np

from tftm.data.rankings import WordEvidence
from tftm.data.texts import Texts
from tftm.inference.fitted_model import FittedModel

PASSAGE_LENGTH = 320  # characters that are shown at first
MAX_TEXT_LENGTH = 20_000  # characters that are shown when the reader unfolds the text
_MAX_MARKED_WORDS = 8
_MIN_RELATIVE_WEIGHT = 0.15  # a word is highlighted from this share of the heaviest word's weight


class QuoteRequest(NamedTuple):
    """A text to quote, and the label whose evidence is to be highlighted in it."""

    row: int
    label: int


class Passage(NamedTuple):
    """A text with the ranges to show and to highlight. Positions count code points."""

    text: str  # all of it, unless that is over `MAX_TEXT_LENGTH`
    window: tuple[int, int]  # the range that is shown at first
    marks: list[tuple[int, int]]  # the highlighted ranges, in order and not overlapping


class Quotation(TypedDict):
    """A `Passage` whose text is given by its index, so that the page stores each text once."""

    text: int
    window: tuple[int, int]
    marks: list[tuple[int, int]]


def quote(
    model: FittedModel, texts: Texts, requests: list[QuoteRequest]
) -> tuple[list[Quotation], list[str]]:
    """Return a quotation for each request, and the list of texts to which they refer."""
    numbers: dict[str, int] = {}
    quotations: list[Quotation] = []
    for request, words in zip(requests, _evidence(model, texts, requests), strict=True):
        text, window, marks = passage(texts[request.row], words)
        number = numbers.setdefault(text, len(numbers))
        quotations.append({"text": number, "window": window, "marks": marks})
    return quotations, list(numbers)


def passage(text: str | Sequence[str], words: list[WordEvidence]) -> Passage:
    """Highlight the evidence `words` in a text, and choose the part to show first."""
    weighted_spans = sorted(
        (*span, word.weight / len(word.spans))
        for word in words
        if word.weight >= _MIN_RELATIVE_WEIGHT * words[0].weight
        for span in word.spans
    )
    if not isinstance(text, str):
        starts = np.cumsum([0, *(len(token) + 1 for token in text)]).tolist()
        weighted_spans = [
            (starts[first], starts[last] - 1, weight) for first, last, weight in weighted_spans
        ]
        text = " ".join(text)
    start, stop = _best_window(text, weighted_spans)

    kept_from = max(0, min(start - MAX_TEXT_LENGTH // 2, len(text) - MAX_TEXT_LENGTH))
    kept_to = kept_from + MAX_TEXT_LENGTH
    before = "… " if kept_from > 0 else ""
    after = " …" if kept_to < len(text) else ""
    shift = len(before) - kept_from
    marks: list[tuple[int, int]] = []
    for first, last, _ in weighted_spans:
        if first < kept_from or last > kept_to:
            continue
        first, last = first + shift, last + shift
        if marks and first <= marks[-1][1]:  # Pairs of Chinese or Japanese characters overlap.
            first, last = marks[-1][0], max(last, marks.pop()[1])
        marks.append((first, last))
    return Passage(before + text[kept_from:kept_to] + after, (start + shift, stop + shift), marks)


def _best_window(text: str, marks: list[tuple[int, int, float]]) -> tuple[int, int]:
    """Return the range of about PASSAGE_LENGTH characters whose marks weigh the most."""
    margin, start = PASSAGE_LENGTH // 8, 0
    if len(text) <= PASSAGE_LENGTH + margin:
        return 0, len(text)
    if marks:
        firsts, _, weights = np.array(marks).T
        running = np.append(0, weights.cumsum())
        within = (
            running[np.searchsorted(firsts, firsts + PASSAGE_LENGTH - 2 * margin)] - running[:-1]
        )
        start = min(int(firsts[within.argmax()]) - margin, len(text) - PASSAGE_LENGTH)
    start = start if start > margin else 0
    stop = min(start + PASSAGE_LENGTH + (0 if start else margin), len(text))
    # Cut between words, where the script has spaces.
    if start:
        start = text.find(" ", start, start + margin) + 1 or start
    if stop < len(text) and (space := text.rfind(" ", stop - margin, stop)) > 0:
        stop = space
    return start, stop


def _evidence(
    model: FittedModel, texts: Texts, requests: list[QuoteRequest]
) -> list[list[WordEvidence]]:
    labels_by_row = defaultdict(list)
    for request in requests:
        labels_by_row[request.row].append(request.label)
    explanations = model.explain(
        [texts[row] for row in labels_by_row], list(labels_by_row.values()), _MAX_MARKED_WORDS
    )
    by_row = dict(zip(labels_by_row, map(iter, explanations), strict=True))
    return [next(by_row[request.row]) for request in requests]
