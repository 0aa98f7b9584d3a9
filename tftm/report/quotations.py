"""Typical texts and likely labelling mistakes, cut down to the passage with the evidence."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from tftm.core.answers import Rankings, WordEvidence
from tftm.core.matrices import best_first
from tftm.core.targets import Truth
from tftm.evaluation.mistakes import find_mistakes
from tftm.evaluation.refits import Answers
from tftm.scoring.model import FittedModel

PASSAGE = 320  # characters
_WORDS, _LEAST_WEIGHT = 8, 0.15  # the latter as a share of the heaviest word's
_NAMES = 8  # under a quotation


class Pick(NamedTuple):
    label: int
    kind: str  # "typical", "missing" or "doubtful"
    row: int
    suggested: list[int] | None = None


def quote(
    model: FittedModel,
    texts: Any,
    truth: Truth,
    answers: Answers | None,
    figures: list[dict[str, Any]],
    ids: list[Any] | None,
    most: int,
) -> dict[tuple[int, str], list[dict[str, Any]]]:
    """Up to `most` different texts for each label and kind."""
    candidates = (
        _judged(model, truth, answers.rankings, figures) if answers else _unjudged(model, texts)
    )
    picks: list[Pick] = []
    doubted = set()
    for kind, scores, rows, chosen in candidates:
        for label, places in _by_label(scores):
            taken = set()
            for place in places:
                row = int(rows[place])
                key = texts[row] if isinstance(texts[row], str) else " ".join(texts[row])
                if key.strip() and key not in taken and (label, row) not in doubted:
                    taken.add(key)
                    suggested = None if chosen is None else _labels_of(chosen, place)
                    picks.append(Pick(label, kind, row, suggested))
                    if kind == "doubtful":
                        doubted.add((label, row))
                if len(taken) == most:
                    break

    names = [*model.labels.names, *map(str, truth.labels[len(model.labels) :])]
    labelled = {row: place for place, row in enumerate(truth.rows.tolist())}
    quoted = defaultdict(list)
    for pick, words in zip(picks, _evidence(model, texts, picks), strict=True):
        entry: dict[str, Any] = {
            "id": str(pick.row + 1 if ids is None else ids[pick.row]),
            "pieces": passage(texts[pick.row], [] if pick.kind == "doubtful" else words),
        }
        if pick.row in labelled:
            entry["given"] = _first(
                [names[own] for own in _labels_of(truth.matrix, labelled[pick.row])]
            )
        if pick.suggested is not None:
            entry["suggested"] = _first([names[label] for label in pick.suggested])
        quoted[pick.label, pick.kind].append(entry)
    return quoted


def passage(text: str | Sequence[str], words: list[WordEvidence]) -> list[str]:
    """The stretch with the most evidence, as plain and highlighted pieces in turn.

    Cutting here spares the page from spans, which count code points where it counts UTF-16 units.
    """
    marks = sorted(
        (*span, word.weight / len(word.spans))
        for word in words
        if word.weight >= _LEAST_WEIGHT * words[0].weight
        for span in word.spans
    )
    if not isinstance(text, str):
        starts = np.cumsum([0, *(len(token) + 1 for token in text)]).tolist()
        marks = [(starts[first], starts[last] - 1, weight) for first, last, weight in marks]
        text = " ".join(text)
    start, stop = _stretch(text, marks)
    pieces: list[str] = []
    at = start
    for first, last, _ in marks:
        first = max(first, at)  # Pairs of Chinese or Japanese characters overlap.
        if first < last <= stop:
            if pieces and first == at:
                pieces[-1] += text[first:last]
            else:
                pieces += [text[at:first], text[first:last]]
            at = last
    pieces.append(text[at:stop] + ("\u00a0…" if stop < len(text) else ""))
    pieces[0] = ("… " if start else "") + pieces[0]
    return pieces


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


# A kind, positive [texts, labels] scores, those texts' rows, and what was suggested for them.
_Candidates = Iterator[tuple[str, sparse.csr_array, np.ndarray, sparse.csr_array | None]]


def _judged(
    model: FittedModel, given: Truth, ranked: Rankings, figures: list[dict[str, Any]]
) -> _Candidates:
    n_labels = len(figures)
    truth, chances = given.matrix[:, :n_labels], ranked.likely(n_labels)
    mistakes, suggested = find_mistakes(model, given, ranked, figures), ranked.chosen(n_labels)
    yield "missing", mistakes.missing, given.rows, suggested
    yield "doubtful", mistakes.doubtful, given.rows, suggested
    # Among texts that are equally sure, those with fewer other labels show this one best.
    plainness = 1 / np.maximum(np.diff(given.matrix.indptr), 1)[:, None]
    yield "typical", truth.multiply(chances) + 0.1 * truth.multiply(plainness), given.rows, None


def _unjudged(model: FittedModel, texts: Any) -> _Candidates:
    ranked, n_labels = model.rank(model.read(texts)), len(model.labels)
    scores = ranked.chosen(n_labels).multiply(ranked.likely(n_labels))
    yield "typical", scores, np.arange(len(texts)), None


def _by_label(scores: Any) -> Iterator[tuple[int, np.ndarray]]:
    table = best_first(sparse.csr_array(scores.T).sorted_indices())
    table.eliminate_zeros()
    return enumerate(np.split(table.indices, table.indptr[1:-1]))


def _labels_of(chosen: sparse.csr_array, place: int) -> list[int]:
    return chosen.indices[slice(*chosen.indptr[place : place + 2])].tolist()


def _first(names: list[str]) -> list[str]:
    return names if len(names) <= _NAMES else [*names[:_NAMES], "…"]


def _evidence(model: FittedModel, texts: Any, picks: list[Pick]) -> list[list[WordEvidence]]:
    wanted = defaultdict(list)
    for pick in picks:
        wanted[pick.row].append(pick.label)
    found = model.explain([texts[row] for row in wanted], list(wanted.values()), _WORDS)
    by_row = dict(zip(wanted, map(iter, found), strict=True))
    return [next(by_row[pick.row]) for pick in picks]
