"""Which rows people should read next. See docs/choosing.md."""

from collections.abc import Hashable, Iterable
from itertools import pairwise
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from tftm.core.answers import Rankings
from tftm.core.metrics import ranking_figures
from tftm.core.settings import TextSettings
from tftm.core.targets import read_targets, read_truth
from tftm.errors import UserError
from tftm.evaluation.mistakes import find_mistakes
from tftm.evaluation.refits import honest_answers
from tftm.evaluation.variety import positions, varied
from tftm.models.base import TopicModel
from tftm.text.inputs import Texts, as_texts, n_texts, select
from tftm.text.terms import fit_lexicon

RANDOM_EVERY = 5  # one row in so many is drawn at random
_MOST_CONSIDERED = 5000  # which bounds the time that an encoder takes
_CANDIDATES_A_ROW = 25


class ChosenRow(NamedTuple):
    row: int
    at_random: bool


def next_to_label(
    model: TopicModel | None,
    texts: Any,
    labels: Any,
    n: int = 50,
    seed: int = 0,
    exclude: Iterable[int] = (),
) -> list[int]:
    """Row numbers of the unlabelled texts to read next: uncertain and varied ones, with every
    fifth drawn at random. `choose_rows` also says which those are.

    Args:
        model: A fitted model. With None, or one that has no labels, the texts are merely varied.
        texts: All the texts, labelled or not.
        labels: As for `fit`, with None for an unlabelled row and [] where no label applies.
            None, if no row is labelled.
        n: How many rows. There are fewer if the texts run out: blank texts are left out, equal
            texts come once, and none equals a labelled text.
        seed: The same arguments give the same rows.
        exclude: Rows to leave out with their copies, such as skipped ones.
    """
    return [chosen.row for chosen in choose_rows(model, texts, labels, n, seed, exclude)]


def choose_rows(
    model: TopicModel | None,
    texts: Any,
    labels: Any,
    n: int = 50,
    seed: int = 0,
    exclude: Iterable[int] = (),
) -> list[ChosenRow]:
    """`next_to_label`'s rows, each with whether it was drawn at random."""
    _check_whole(n=n, seed=seed)
    texts = as_texts(texts)
    waiting, n_read = _waiting_rows(model, texts, labels, exclude, seed)
    # Counting on from the texts that were read keeps the share, however small the batches are.
    turns = n_read + np.arange(min(n, len(waiting)))
    at_random = turns % RANDOM_EVERY == RANDOM_EVERY - 1
    # The random rows are drawn first, or they would lack the hard texts.
    drawn, others = np.split(waiting, [at_random.sum()])
    rows = np.empty(len(turns), int)
    rows[at_random] = drawn
    if n_picked := len(rows) - len(drawn):
        generator = np.random.default_rng([seed, n_read])
        considered = generator.permutation(others)[: max(_MOST_CONSIDERED, n_picked)]
        places = _informative(model, select(texts, considered), n_picked, generator)
        rows[~at_random] = considered[places]
    return list(map(ChosenRow, rows.tolist(), at_random.tolist()))


def fitting_no_label(
    model: TopicModel, texts: Any, labels: Any, n: int = 50, exclude: Iterable[int] = ()
) -> list[int]:
    """Unlabelled rows that the model's labels fit worst, where new themes show up. The worst
    comes first. The arguments are as for `next_to_label`."""
    _check_whole(n=n)
    texts, fitted = as_texts(texts), model.fitted_
    waiting, _ = _waiting_rows(model, texts, labels, exclude, seed=0)
    if not len(waiting):
        return []
    documents = fitted.read(select(texts, waiting))
    best = fitted.rank(documents).probabilities[:, 0]
    # A text with no words, such as "-", fits no label but holds no theme either.
    order = np.lexsort((best, documents.lengths == 0))
    return waiting[order[:n]].tolist()


def likely_mistakes(model: TopicModel, texts: Any, labels: Any, n: int = 50) -> list[int]:
    """Up to `n` labelled rows that a model which never saw them is sure are wrong, the surest
    first. It fits the model again. The arguments are as for `next_to_label`."""
    _check_whole(n=n)
    texts, fitted = as_texts(texts), model.fitted_
    if not (fitted.labels.supervised and fitted.measured):
        return []
    truth = read_truth(labels, n_texts(texts), fitted.labels, optional=True)
    keys = _text_keys(select(texts, truth.rows))
    if len(set(keys) - {None}) < 2:  # so none can be held out
        return []
    ranked = honest_answers(fitted, texts, truth, np.arange(n_texts(texts))).rankings
    figures = ranking_figures(truth.matrix, ranked, truth.labels, fitted.record.examples)
    missing, doubtful = find_mistakes(fitted, truth, ranked, figures["by_label"])
    sureness = missing.max(1).toarray() + doubtful.max(1).toarray()
    surest = np.argsort(-sureness, kind="stable")[: np.count_nonzero(sureness)]
    return truth.rows[_each_once(keys, surest)[:n]].tolist()


def _informative(
    model: TopicModel | None, texts: Texts, n: int, generator: np.random.Generator
) -> np.ndarray:
    """The places of `n` varied texts among those that the model is least sure of."""
    if model is None:
        try:
            lexicon, documents = fit_lexicon(texts, TextSettings())
        except UserError:  # they hold no word to tell them apart by
            return np.arange(n)
        return varied(positions(documents, lexicon.n_topical), n, generator)
    fitted = model.fitted_
    documents = fitted.read(texts)
    candidates = np.arange(len(documents))
    if fitted.labels.supervised:
        margins = _margins(fitted.rank(documents))
        candidates = np.argsort(margins, kind="stable")[: _CANDIDATES_A_ROW * n]
    vectors = positions(documents[candidates], fitted.lexicon.n_topical)
    return candidates[varied(vectors, n, generator)]


def _margins(ranked: Rankings) -> np.ndarray:
    """How far each text's best label leads the next."""
    chances = np.pad(ranked.probabilities, [(0, 0), (0, 1)])
    return chances[:, 0] - chances[:, 1]


def _waiting_rows(
    model: TopicModel | None, texts: Texts, labels: Any, exclude: Iterable[int], seed: int
) -> tuple[np.ndarray, int]:
    """The rows that may be asked, in random order, and how many different texts are done with."""
    keys, closed = _text_keys(texts), list(exclude)
    if not all(isinstance(row, Integral) and 0 <= row < len(keys) for row in closed):
        raise UserError(f"exclude must hold row numbers from 0 to {len(keys) - 1}")
    if labels is not None:
        supervised = model is not None and model.fitted_.labels.supervised
        space = model.fitted_.labels if model is not None and supervised else None
        closed += read_targets(labels, len(keys), space).labelled.tolist()
    done = {keys[row] for row in closed}
    shuffled = np.random.default_rng(seed).permutation(len(keys))
    return _each_once(keys, shuffled, done), len(done)


def _each_once(keys: list[Hashable], rows: np.ndarray, done: Iterable[Hashable] = ()) -> np.ndarray:
    """The first of `rows` with each text, unless that is blank or `done`."""
    firsts: dict[Hashable, int] = {}
    for row in rows.tolist():
        firsts.setdefault(keys[row], row)
    for key in (None, *done):
        firsts.pop(key, None)
    return np.array(list(firsts.values()), int)


def _text_keys(texts: Texts) -> list[Hashable]:
    """Equal for texts that differ in spacing at most, and None for a blank one."""
    if isinstance(texts, list):
        strings = (text if isinstance(text, str) else " ".join(map(str, text)) for text in texts)
        return [" ".join(text.split()) or None for text in strings]
    counts = texts.sorted_indices()
    counts.eliminate_zeros()
    entries = np.stack([counts.indices, counts.data], 1)
    return [entries[start:stop].tobytes() or None for start, stop in pairwise(counts.indptr)]


def _check_whole(**arguments: Any) -> None:
    for name, value in arguments.items():
        if not isinstance(value, Integral) or value < 0:
            raise UserError(f"{name} must be a whole number from 0 up, not {value!r}")
