"""The individual texts that the report lists: each label's typical ones, and likely mistakes."""

from collections.abc import Iterator
from typing import TypedDict

import numpy as np
from scipy import sparse

from tftm.active.mistakes import Mistake
from tftm.arrays import best_first
from tftm.data.duplicates import text_key
from tftm.data.rankings import Rankings
from tftm.data.targets import Truth
from tftm.data.texts import Texts, as_string, n_texts
from tftm.inference.fitted_model import FittedModel
from tftm.report.quotations import Quotation, QuoteRequest, quote

_MAX_QUOTED_MISTAKES = 1000
_CANDIDATES_PER_EXAMPLE = 30
_MAX_JACCARD = 0.6  # two examples of one label must overlap in less than this share of their words


class ExampleEntry(TypedDict, total=False):
    """One text as the page lists it. Labels are given by their numbers."""

    ids: list[str]  # of the text and its duplicates
    given: list[int]  # the labels that people gave it, if they did
    missing: list[int]  # this key and the next two are only for a likely mistake
    doubtful: list[int]
    chance: float  # the probability of the first missing label
    quotation: Quotation


def list_examples(
    model: FittedModel,
    texts: Texts,
    truth: Truth,
    ranked: Rankings | None,
    mistakes: list[Mistake],
    ids: list[object] | None,
    per_label: int,
) -> dict[str, object]:
    """Return the likely mistakes, up to `per_label` typical texts a label, and the quoted texts.

    `ranked` holds the predictions for the labelled texts. If `per_label` is 0, no text is quoted.
    """
    index_of_row = {row: index for index, row in enumerate(truth.rows.tolist())}

    def new_entry(rows: list[int]) -> ExampleEntry:
        result: ExampleEntry = {"ids": [str(row + 1 if ids is None else ids[row]) for row in rows]}
        if (index := index_of_row.get(rows[0])) is not None:
            start, stop = truth.matrix.indptr[index : index + 2]
            result["given"] = truth.matrix.indices[start:stop].tolist()
        return result

    listed, to_quote = [], []
    for duplicates in _group_duplicates(mistakes, texts):
        first = duplicates[0]
        entry = new_entry([mistake.row for mistake in duplicates])
        entry |= {"missing": first.missing, "doubtful": first.doubtful}
        entry["chance"] = round(first.probability, 3)
        listed.append(entry)
        to_quote.append((entry, QuoteRequest(first.row, first.missing[0])))
    if not per_label:
        return {"mistakes": listed, "typical": {}, "quoted": []}

    del to_quote[_MAX_QUOTED_MISTAKES:]
    typical: dict[int, list[ExampleEntry]] = {}
    mistaken_rows = {mistake.row for mistake in mistakes}
    candidates = _candidates(model, texts, truth, ranked)
    for request in _typical(model, texts, candidates, mistaken_rows, per_label):
        entry = new_entry([request.row])
        typical.setdefault(request.label, []).append(entry)
        to_quote.append((entry, request))
    quotations, quoted = quote(model, texts, [request for _, request in to_quote])
    for (entry, _), quotation in zip(to_quote, quotations, strict=True):
        entry["quotation"] = quotation
    return {"mistakes": listed, "typical": typical, "quoted": quoted}


def _group_duplicates(mistakes: list[Mistake], texts: Texts) -> list[list[Mistake]]:
    """Group the mistakes that have the same text and labels, so that each is listed once."""
    groups: dict[tuple[object, ...], list[Mistake]] = {}
    for mistake in mistakes:
        text = as_string(texts[mistake.row]) if isinstance(texts, list) else str(mistake.row)
        labels = map(frozenset, (mistake.given, mistake.missing, mistake.doubtful))
        groups.setdefault((text_key(text), *labels), []).append(mistake)
    return list(groups.values())


def _candidates(
    model: FittedModel, texts: Texts, truth: Truth, ranked: Rankings | None
) -> list[np.ndarray]:
    """For each label, list the rows that have it, the most probable first."""
    n_labels = len(model.labels)
    if ranked is None:
        ranked, rows = model.rank(model.read(texts)), np.arange(n_texts(texts))
        scores = ranked.chosen(n_labels).multiply(ranked.likely(n_labels))
    else:
        given, rows = truth.matrix[:, :n_labels], truth.rows
        # Among texts that are equally probable, those with fewer other labels show this one best.
        purity = 1 / np.maximum(np.diff(truth.matrix.indptr), 1)[:, None]
        scores = given.multiply(ranked.likely(n_labels)) + 0.1 * given.multiply(purity)
    table = best_first(sparse.csr_array(scores.T).sorted_indices())
    table.eliminate_zeros()
    return np.split(rows[table.indices], table.indptr[1:-1])


def _typical(
    model: FittedModel,
    texts: Texts,
    candidates: list[np.ndarray],
    mistaken_rows: set[int],
    per_label: int,
) -> Iterator[QuoteRequest]:
    """Yield each label's typical texts, none of which are near duplicates of each other.

    A label shares a text with another label only if it would otherwise have none.
    """
    documents = model.lexicon.encode(texts)
    lengths = documents.lengths

    def words_of(row: int) -> frozenset[int]:
        return frozenset(documents.terms[slice(*documents.offsets[row : row + 2])].tolist())

    quoted: set[frozenset[int]] = set()
    # Rare labels have the least choice, so they go first.
    for label in sorted(range(len(candidates)), key=lambda label: len(candidates[label])):
        best = candidates[label][: _CANDIDATES_PER_EXAMPLE * per_label].tolist()
        usable = [row for row in best if row not in mistaken_rows and lengths[row]]
        taken: list[frozenset[int]] = []
        for row in usable:
            words = words_of(row)
            if words not in quoted and not any(_are_similar(words, other) for other in taken):
                taken.append(words)
                yield QuoteRequest(row, label)
            if len(taken) == per_label:
                break
        if usable and not taken:
            yield QuoteRequest(usable[0], label)
        quoted.update(taken)


def _are_similar(words: frozenset[int], others: frozenset[int]) -> bool:
    return len(words & others) >= _MAX_JACCARD * len(words | others)
