"""The single texts that the page names: each label's typical ones, and likely mistakes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from tftm.active.mistakes import Mistake
from tftm.arrays import best_first
from tftm.data.rankings import Rankings
from tftm.data.targets import Truth
from tftm.inference.fitted_model import FittedModel
from tftm.report.quotations import Pick, quote

_MOST_QUOTED_MISTAKES = 1000
_CANDIDATES = 30  # for each text wanted
_ALIKE = 0.6  # of two texts' different words

type Entry = dict[str, Any]


def list_examples(
    model: FittedModel,
    texts: Any,
    truth: Truth,
    ranked: Rankings | None,
    mistakes: list[Mistake],
    ids: list[Any] | None,
    most: int,
) -> dict[str, Any]:
    """`ranked` are the answers for the labelled texts. With `most` at 0, no text is quoted."""
    places = {row: place for place, row in enumerate(truth.rows.tolist())}

    def entry(rows: list[int]) -> Entry:
        found: Entry = {"ids": [str(row + 1 if ids is None else ids[row]) for row in rows]}
        if (place := places.get(rows[0])) is not None:
            start, stop = truth.matrix.indptr[place : place + 2]
            found["given"] = truth.matrix.indices[start:stop].tolist()
        return found

    listed, to_quote = [], []
    for copies in _with_copies(mistakes, texts):
        first = copies[0]
        own = entry([mistake.row for mistake in copies])
        own |= {"missing": first.missing, "doubtful": first.doubtful}
        own["chance"] = round(first.chance, 3)
        listed.append(own)
        to_quote.append((own, Pick(first.row, first.missing[0])))
    if not most:
        return {"mistakes": listed, "typical": {}, "quoted": []}

    del to_quote[_MOST_QUOTED_MISTAKES:]
    typical: dict[int, list[Entry]] = {}
    doubted = {mistake.row for mistake in mistakes}
    for pick in _typical(model, texts, _candidates(model, texts, truth, ranked), doubted, most):
        own = entry([pick.row])
        typical.setdefault(pick.label, []).append(own)
        to_quote.append((own, pick))
    quotations, quoted = quote(model, texts, [pick for _, pick in to_quote])
    for (own, _), quotation in zip(to_quote, quotations, strict=True):
        own["quotation"] = quotation
    return {"mistakes": listed, "typical": typical, "quoted": quoted}


def _with_copies(mistakes: list[Mistake], texts: Any) -> list[list[Mistake]]:
    """The same mistake in copies of one text is listed once."""
    found: dict[Any, list[Mistake]] = {}
    for mistake in mistakes:
        text = str(texts[mistake.row]) if isinstance(texts, list) else str(mistake.row)
        labels = map(frozenset, (mistake.given, mistake.missing, mistake.doubtful))
        found.setdefault((" ".join(text.casefold().split()), *labels), []).append(mistake)
    return list(found.values())


def _candidates(
    model: FittedModel, texts: Any, truth: Truth, ranked: Rankings | None
) -> list[np.ndarray]:
    """For each label, the rows that have it, the surest first."""
    n_labels = len(model.labels)
    if ranked is None:
        ranked, rows = model.rank(model.read(texts)), np.arange(len(texts))
        scores = ranked.chosen(n_labels).multiply(ranked.likely(n_labels))
    else:
        given, rows = truth.matrix[:, :n_labels], truth.rows
        # Among texts that are equally sure, those with fewer other labels show this one best.
        plainness = 1 / np.maximum(np.diff(truth.matrix.indptr), 1)[:, None]
        scores = given.multiply(ranked.likely(n_labels)) + 0.1 * given.multiply(plainness)
    table = best_first(sparse.csr_array(scores.T).sorted_indices())
    table.eliminate_zeros()
    return np.split(rows[table.indices], table.indptr[1:-1])


def _typical(
    model: FittedModel, texts: Any, candidates: list[np.ndarray], doubted: set[int], most: int
) -> Iterator[Pick]:
    """No label gets near copies. It shares a text with another only if it would have none."""
    documents = model.lexicon.encode(texts)
    lengths = documents.lengths

    def words_of(row: int) -> frozenset[int]:
        return frozenset(documents.terms[slice(*documents.offsets[row : row + 2])].tolist())

    quoted: set[frozenset[int]] = set()
    # Rare labels have the least choice, so they go first.
    for label in sorted(range(len(candidates)), key=lambda label: len(candidates[label])):
        best = candidates[label][: _CANDIDATES * most].tolist()
        usable = [row for row in best if row not in doubted and lengths[row]]
        taken: list[frozenset[int]] = []
        for row in usable:
            words = words_of(row)
            if words not in quoted and not any(_alike(words, other) for other in taken):
                taken.append(words)
                yield Pick(row, label)
            if len(taken) == most:
                break
        if usable and not taken:
            yield Pick(usable[0], label)
        quoted.update(taken)


def _alike(words: frozenset[int], others: frozenset[int]) -> bool:
    return len(words & others) >= _ALIKE * len(words | others)
