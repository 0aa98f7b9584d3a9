"""Which rows people should read next. See docs/choosing.md."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from tftm.active.diversity import covering, positions
from tftm.active.mistakes import find_mistakes
from tftm.active.worklist import Worklist
from tftm.data.documents import Documents
from tftm.data.targets import read_targets, read_truth
from tftm.data.texts import Texts, as_texts, n_texts, select
from tftm.errors import UserError
from tftm.estimators.base import TopicModel
from tftm.evaluation.cross_validation import honest_answers
from tftm.settings.arguments import TextSettings
from tftm.text.fit_lexicon import fit_lexicon

RANDOM_EVERY = 5  # one row in so many is drawn at random
_MOST_SCORED = 5000  # texts, which bounds the time that an encoder takes
_MOST_COMPARED = 2000  # candidates, and texts already read: each pair is compared
_ENOUGH_WORDS = 2
_BY_MARGIN, _CONTENDERS = 0.95, 5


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
    worklist, labelled = Worklist(texts), _labelled_rows(model, texts, labels)
    done = np.append(labelled, worklist.checked(exclude, "exclude"))
    waiting, read = worklist.waiting(done, seed), worklist.each_once(done)
    # Counting on from the texts that were read keeps the share, however small the batches are.
    turns = len(read) + np.arange(min(n, len(waiting)))
    at_random = turns % RANDOM_EVERY == RANDOM_EVERY - 1
    # The random rows are drawn first, or they would lack the hard texts.
    drawn, others = np.split(waiting, [at_random.sum()])
    rows = np.empty(len(turns), int)
    rows[at_random] = drawn
    if n_picked := len(rows) - len(drawn):
        generator = np.random.default_rng([seed, len(read)])
        scored = generator.permutation(others)[: max(_MOST_SCORED, n_picked)]
        compared = generator.permutation(read)[:_MOST_COMPARED]
        some = select(texts, np.append(scored, compared))
        rows[~at_random] = scored[_informative(model, some, worklist.copies[scored], n_picked)]
    return list(map(ChosenRow, rows.tolist(), at_random.tolist()))


def fitting_no_label(
    model: TopicModel, texts: Any, labels: Any, n: int = 50, exclude: Iterable[int] = ()
) -> list[int]:
    """Unlabelled rows that the model's labels fit worst, where new themes show up. The worst
    comes first. The arguments are as for `next_to_label`."""
    _check_whole(n=n)
    texts, fitted = as_texts(texts), model.fitted_
    worklist, labelled = Worklist(texts), _labelled_rows(model, texts, labels)
    waiting = worklist.waiting(np.append(labelled, worklist.checked(exclude, "exclude")))
    if not len(waiting):
        return []
    documents = fitted.read(select(texts, waiting))
    best = fitted.rank(documents).probabilities[:, 0]
    return waiting[worst_fitting_first(documents, best, fitted.lexicon.n_topical)[:n]].tolist()


def worst_fitting_first(documents: Documents, best: np.ndarray, n_topical: int) -> np.ndarray:
    """The documents' places, by the probability of each one's `best` label."""
    # A text such as "n/a" fits no label, but holds no theme either.
    return np.lexsort((best, -_substance(documents, n_topical)))


def likely_mistakes(model: TopicModel, texts: Any, labels: Any, n: int = 50) -> list[int]:
    """Up to `n` labelled rows that a model which never saw them is sure are wrong, the surest
    first. It fits the model again. The arguments are as for `next_to_label`."""
    _check_whole(n=n)
    texts, fitted = as_texts(texts), model.fitted_
    if not (fitted.labels.supervised and fitted.measured):
        return []
    truth = read_truth(labels, n_texts(texts), fitted.labels, optional=True)
    worklist = Worklist(texts)
    if len(worklist.each_once(truth.rows)) < 2:  # so none can be held out
        return []
    answers = honest_answers(fitted, texts, truth, np.arange(n_texts(texts)))
    by_label = answers.figures(fitted, truth)["by_label"]
    missing, doubtful = find_mistakes(fitted, truth, answers.rankings, by_label)
    sureness = missing.max(1).toarray() + doubtful.max(1).toarray()
    surest = np.argsort(-sureness, kind="stable")[: np.count_nonzero(sureness)]
    return worklist.each_once(truth.rows[surest])[:n].tolist()


def _informative(model: TopicModel | None, texts: Texts, copies: np.ndarray, n: int) -> np.ndarray:
    """The places of `n` texts to read, among the first ones, whose `copies` are given.
    The remaining texts have been read."""
    size, weights, themes = len(copies), copies.astype(np.float64), None
    if model is None:
        try:
            lexicon, documents = fit_lexicon(texts, TextSettings())
        except UserError:  # they hold no word to tell them apart by
            return np.arange(n)
    else:
        fitted = model.fitted_
        lexicon, documents = fitted.lexicon, fitted.read(texts)
        if fitted.labels.supervised:
            ranked = fitted.rank(documents)
            weights *= _uncertainty(ranked.probabilities[:size])
            themes = ranked.likely(len(fitted.labels))
    weights *= _substance(documents[:size], lexicon.n_topical)
    candidates, spare = np.split(np.argsort(-weights, kind="stable"), [_MOST_COMPARED])
    vectors = positions(documents, lexicon.n_topical, themes)
    picks = covering(vectors[candidates], weights[candidates], vectors[size:], n)
    return np.append(candidates[picks], spare)[:n]


def _uncertainty(chances: np.ndarray) -> np.ndarray:
    """From [texts, depth] rankings. A close contest teaches more than a text of unknown words."""
    best, second = np.pad(chances, [(0, 0), (0, 1)])[:, :2].T
    margin = (best - second) / chances[:, :_CONTENDERS].sum(1).clip(1e-9)
    return 1 - _BY_MARGIN * margin - (1 - _BY_MARGIN) * best


def _substance(documents: Documents, n_topical: int) -> np.ndarray:
    """1 for a text of a few words that are no stop words, and less for one with fewer."""
    words = documents.keeping(documents.terms < n_topical).lengths
    return np.minimum(words + 0.2, _ENOUGH_WORDS) / _ENOUGH_WORDS


def _labelled_rows(model: TopicModel | None, texts: Texts, labels: Any) -> np.ndarray:
    if labels is None:
        return np.zeros(0, int)
    has_labels = model is not None and model.fitted_.labels.supervised
    space = model.fitted_.labels if model is not None and has_labels else None
    return read_targets(labels, n_texts(texts), space).labelled


def _check_whole(**arguments: Any) -> None:
    for name, value in arguments.items():
        if not isinstance(value, Integral) or value < 0:
            raise UserError(f"{name} must be a whole number from 0 up, not {value!r}")
