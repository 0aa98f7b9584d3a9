"""Choosing the rows that people should label or check next. See docs/choosing.md.

Rows to label are weighted by the model's uncertainty, and then picked to be varied and unlike those
already labelled. Some are drawn at random instead, so that accuracy can be estimated.
"""

from collections.abc import Iterable
from numbers import Integral
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import safe_sparse_dot

from tftm.active.mistakes import find_mistakes
from tftm.active.worklist import Worklist
from tftm.data.documents import Documents
from tftm.data.targets import read_targets, read_truth
from tftm.data.texts import Texts, as_texts, n_texts, select
from tftm.errors import UserError
from tftm.estimators.base import TopicModel
from tftm.evaluation.cross_validation import predict_unbiased
from tftm.settings.arguments import TextSettings
from tftm.text.fit_lexicon import fit_lexicon

RANDOM_EVERY = 5  # one row in so many is drawn at random
_MAX_SCORED = 5000  # texts that the model scores, which bounds the time that an encoder takes
_MAX_COMPARED = 2000  # candidates, and labelled texts, of which every pair is compared
_ENOUGH_WORDS = 2  # a text with fewer content words gets less weight
_MARGIN_WEIGHT = 0.95  # the part of uncertainty that comes from the margin between the best labels
_MARGIN_DEPTH = 5  # the margin is relative to the summed probabilities of so many labels
_LABEL_WEIGHT = 0.4  # the part of two texts' similarity that comes from their predicted labels

type Vectors = np.ndarray | sparse.csr_array


class ChosenRow(NamedTuple):
    row: int
    at_random: bool


def next_to_label(
    model: TopicModel | None,
    texts: object,
    labels: object,
    n: int = 50,
    seed: int = 0,
    exclude: Iterable[int] = (),
) -> list[int]:
    """Return the row numbers of the unlabelled texts to label next.

    They are uncertain and varied texts, and every fifth is drawn at random. `choose_rows` also says
    which those are.

    Args:
        model: A fitted model. With None, or one that has no labels, the texts are merely varied.
        texts: All the texts, labelled or not.
        labels: As for `fit`, with None for an unlabelled row and [] where no label applies.
            None, if no row is labelled.
        n: How many rows. There are fewer if the texts run out: blank texts are left out, equal
            texts come once, and none equals a labelled text.
        seed: The same arguments give the same rows.
        exclude: Rows to leave out with their duplicates, such as skipped ones.
    """
    return [chosen.row for chosen in choose_rows(model, texts, labels, n, seed, exclude)]


def choose_rows(
    model: TopicModel | None,
    texts: object,
    labels: object,
    n: int = 50,
    seed: int = 0,
    exclude: Iterable[int] = (),
) -> list[ChosenRow]:
    """Return the rows of `next_to_label`, each with whether it was drawn at random."""
    _check_whole_numbers(n=n, seed=seed)
    texts = as_texts(texts)
    worklist, labelled = Worklist(texts), _labelled_rows(model, texts, labels)
    done = np.append(labelled, worklist.checked(exclude, "exclude"))
    waiting = worklist.waiting(done, seed)
    already_read = worklist.distinct(done)
    # Count on from the texts already read, so that even tiny batches get their random rows.
    turns = len(already_read) + np.arange(min(n, len(waiting)))
    at_random = turns % RANDOM_EVERY == RANDOM_EVERY - 1
    # The random rows are drawn first, or they would lack the hard texts.
    drawn, others = np.split(waiting, [at_random.sum()])
    rows = np.empty(len(turns), int)
    rows[at_random] = drawn
    if n_picked := len(rows) - len(drawn):
        generator = np.random.default_rng([seed, len(already_read)])
        scored = generator.permutation(others)[: max(_MAX_SCORED, n_picked)]
        compared = generator.permutation(already_read)[:_MAX_COMPARED]
        subset = select(texts, np.append(scored, compared))
        picks = _pick_informative(model, subset, worklist.n_duplicates[scored], n_picked)
        rows[~at_random] = scored[picks]
    return list(map(ChosenRow, rows.tolist(), at_random.tolist()))


def fitting_no_label(
    model: TopicModel, texts: object, labels: object, n: int = 50, exclude: Iterable[int] = ()
) -> list[int]:
    """Return the unlabelled rows that the model's labels fit worst, the worst first.

    New themes show up among these. The arguments are as for `next_to_label`.
    """
    _check_whole_numbers(n=n)
    texts, fitted = as_texts(texts), model.fitted_
    worklist, labelled = Worklist(texts), _labelled_rows(model, texts, labels)
    waiting = worklist.waiting(np.append(labelled, worklist.checked(exclude, "exclude")))
    if not len(waiting):
        return []
    documents = fitted.read(select(texts, waiting))
    best = fitted.rank(documents).probabilities[:, 0]
    return waiting[worst_fitting_first(documents, best, fitted.lexicon.n_topical)[:n]].tolist()


def worst_fitting_first(documents: Documents, best: np.ndarray, n_topical: int) -> np.ndarray:
    """Return the documents' indices, by ascending probability of their `best` label."""
    # A text such as "n/a" fits no label, but holds no theme either.
    return np.lexsort((best, -_content_weight(documents, n_topical)))


def likely_mistakes(model: TopicModel, texts: object, labels: object, n: int = 50) -> list[int]:
    """Return up to `n` labelled rows whose labels are probably wrong, the likeliest first.

    The rows are judged by models that never saw them, so this fits the model again. The arguments
    are as for `next_to_label`.
    """
    _check_whole_numbers(n=n)
    texts, fitted = as_texts(texts), model.fitted_
    if not fitted.labels.supervised or fitted.is_zero_shot:
        return []
    truth = read_truth(labels, n_texts(texts), fitted.labels, optional=True)
    worklist = Worklist(texts)
    if len(worklist.distinct(truth.rows)) < 2:  # so none can be held out
        return []
    predictions = predict_unbiased(fitted, texts, truth, np.arange(n_texts(texts)))
    missing, doubtful = find_mistakes(fitted, truth, predictions)
    confidence = missing.max(1).toarray() + doubtful.max(1).toarray()
    most_confident = np.argsort(-confidence, kind="stable")[: np.count_nonzero(confidence)]
    return worklist.distinct(truth.rows[most_confident])[:n].tolist()


def _pick_informative(
    model: TopicModel | None, texts: Texts, n_duplicates: np.ndarray, n: int
) -> np.ndarray:
    """Return the indices of the `n` candidates that are most worth labelling.

    `texts` begins with the candidates, and `n_duplicates` says how many rows each of them stands
    for. The remaining texts have been read already.
    """
    n_candidates = len(n_duplicates)
    weights = n_duplicates.astype(np.float64)
    label_probabilities = None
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
            weights *= _uncertainty(ranked.probabilities[:n_candidates])
            label_probabilities = ranked.likely(len(fitted.labels))
    weights *= _content_weight(documents[:n_candidates], lexicon.n_topical)
    candidates, spare = np.split(np.argsort(-weights, kind="stable"), [_MAX_COMPARED])
    vectors = _text_vectors(documents, lexicon.n_topical, label_probabilities)
    picks = _greedy_cover(vectors[candidates], weights[candidates], vectors[n_candidates:], n)
    return np.append(candidates[picks], spare)[:n]


def _uncertainty(probabilities: np.ndarray) -> np.ndarray:
    """Return each text's uncertainty, from the [texts, depth] probabilities of its ranking.

    It rests mostly on the margin, since a close contest teaches more than a text of unknown words.
    """
    best, second = np.pad(probabilities, [(0, 0), (0, 1)])[:, :2].T
    margin = (best - second) / probabilities[:, :_MARGIN_DEPTH].sum(1).clip(1e-9)
    return 1 - _MARGIN_WEIGHT * margin - (1 - _MARGIN_WEIGHT) * best


def _content_weight(documents: Documents, n_topical: int) -> np.ndarray:
    """Return 1 for a text with enough words that are not stop words, and less for others."""
    words = documents.keeping(documents.terms < n_topical).lengths
    return np.minimum(words + 0.2, _ENOUGH_WORDS) / _ENOUGH_WORDS


def _labelled_rows(model: TopicModel | None, texts: Texts, labels: object) -> np.ndarray:
    if labels is None:
        return np.zeros(0, int)
    has_labels = model is not None and model.fitted_.labels.supervised
    space = model.fitted_.labels if model is not None and has_labels else None
    return read_targets(labels, n_texts(texts), space).labelled


def _check_whole_numbers(**arguments: object) -> None:
    for name, value in arguments.items():
        if not isinstance(value, Integral) or int(value) < 0:
            raise UserError(f"{name} must be a whole number from 0 up, not {value!r}")


def _text_vectors(
    documents: Documents, n_terms: int, probabilities: sparse.csr_array | None
) -> Vectors:
    """Return a vector for each text, by which texts are compared.

    It is the encoder's embedding if there is one. Otherwise it joins tf-idf with the labels'
    `probabilities`, since short texts on one subject seldom share their words.
    """
    if documents.vectors is not None:
        return documents.vectors
    counts = documents.counts(max(n_terms, 1)).astype(np.float32)
    words = sparse.csr_array(TfidfTransformer(sublinear_tf=True).fit_transform(counts))
    if probabilities is None:
        return words
    parts = [words * (1 - _LABEL_WEIGHT) ** 0.5, normalize(probabilities) * _LABEL_WEIGHT**0.5]
    return sparse.csr_array(sparse.hstack(parts))


def _greedy_cover(candidates: Vectors, weights: np.ndarray, read: Vectors, n: int) -> np.ndarray:
    """Return the indices of up to `n` varied candidates, best first (greedy facility location).

    A candidate is covered as far as it is similar to some text that was `read` or picked. Each pick
    is the one that adds the most cover, summed over the candidates by their `weights`.
    """
    similarity = _similarity(candidates, candidates)
    np.fill_diagonal(similarity, 1)  # also for a text with no known word
    cover = _similarity(candidates, read).max(1, initial=0)

    def gains_from(indices: np.ndarray) -> np.ndarray:
        """Return what each candidate would add to the cover of those at `indices`."""
        added = np.maximum(similarity[indices] - cover[indices, None], 0)
        return np.einsum("i,ij->j", weights[indices], added)

    gains, picks = gains_from(np.arange(len(weights))), []
    for _ in range(min(n, len(weights))):
        pick = int(gains.argmax())
        nearer = np.flatnonzero(similarity[pick] > cover)
        gains -= gains_from(nearer)
        cover[nearer] = similarity[pick, nearer]
        gains += gains_from(nearer)
        gains[pick] = -np.inf
        picks.append(pick)
    return np.array(picks, int)


def _similarity(first: Vectors, second: Vectors) -> np.ndarray:
    """Return squared cosines, so that one close text counts for more than several distant ones."""
    return np.maximum(safe_sparse_dot(first, second.T, dense_output=True), 0) ** 2
