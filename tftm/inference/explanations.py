"""Explaining a suggestion: summing the tokens' contributions to a label into a list of words."""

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
    """Return the `n_words` heaviest words for each column of one text's [tokens, labels] weights.

    `text` is None for a row of a count matrix.
    """
    # Tokens with one id are reported together. An out-of-vocabulary match gets an odd id, to keep
    # it apart from the known forms of its term.
    word_ids = 2 * tokens.terms + (0 if tokens.is_form_match is None else tokens.is_form_match)
    if tokens.vectors is not None and text is not None:
        # An encoder reads words that training never saw. Each gets an id of its own.
        new = np.flatnonzero(tokens.terms < 0)
        words = [text_of_span(text, *span).lower() for span in spans[new].tolist()]
        word_ids[new] = 2 * (len(term_names) + np.unique(words, return_inverse=True)[1])
    distinct, word_of_token = np.unique(word_ids, return_inverse=True)

    def describe(word_id: int, weight: float) -> WordEvidence:
        term, is_form_match = divmod(word_id, 2)
        if text is None:
            return WordEvidence(term_names[term], weight, [])
        word_spans = [(start, stop) for start, stop in spans[word_ids == word_id].tolist()]
        return WordEvidence(
            text_of_span(text, *word_spans[0]),
            weight,
            word_spans,
            term_names[term] if is_form_match else None,
        )

    by_label = []
    for column in weights.T:
        totals = np.bincount(word_of_token, column) * (distinct >= 0)
        best = np.argsort(-totals, kind="stable")[:n_words]
        best = best[totals[best] > 0]
        by_label.append(list(map(describe, distinct[best].tolist(), totals[best].tolist())))
    return by_label


def text_of_span(text: str | Sequence[str], start: int, stop: int) -> str:
    """Return the characters in a span of a string, or the token at `start` of a token list."""
    return str(text[start:stop] if isinstance(text, str) else text[start])
