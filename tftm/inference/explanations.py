"""From what each token adds to a label, to the words that a person reads."""

from collections.abc import Sequence

import numpy as np

from tftm.data.documents import Documents
from tftm.data.rankings import WordEvidence


def heaviest_words(
    text: str | Sequence[str] | None,
    tokens: Documents,
    spans: np.ndarray,
    weights: np.ndarray,
    term_names: Sequence[str],
    n_words: int,
) -> list[list[WordEvidence]]:
    """For each column of one text's [tokens, labels] weights. A count matrix has no `text`."""
    # A guess stands apart from the known forms of its term.
    kinds = 2 * tokens.terms + (0 if tokens.is_form_match is None else tokens.is_form_match)
    if tokens.vectors is not None and text is not None:
        # An encoder reads words that training never saw. Each is a kind of its own.
        new = np.flatnonzero(tokens.terms < 0)
        words = [spelled(text, *span).lower() for span in spans[new].tolist()]
        kinds[new] = 2 * (len(term_names) + np.unique(words, return_inverse=True)[1])
    distinct, kind_of_token = np.unique(kinds, return_inverse=True)

    def describe(kind: int, weight: float) -> WordEvidence:
        term, is_form_match = divmod(kind, 2)
        if text is None:
            return WordEvidence(term_names[term], weight, [])
        own = [(start, stop) for start, stop in spans[kinds == kind].tolist()]
        return WordEvidence(
            spelled(text, *own[0]), weight, own, term_names[term] if is_form_match else None
        )

    by_label = []
    for column in weights.T:
        totals = np.bincount(kind_of_token, column) * (distinct >= 0)
        best = np.argsort(-totals, kind="stable")[:n_words]
        best = best[totals[best] > 0]
        by_label.append(list(map(describe, distinct[best].tolist(), totals[best].tolist())))
    return by_label


def spelled(text: str | Sequence[str], start: int, stop: int) -> str:
    return str(text[start:stop] if isinstance(text, str) else text[start])
