"""The table of how many texts have each label, overall and in each group and period."""

from collections.abc import Iterable
from functools import reduce
from typing import Any

import numpy as np
from scipy import sparse, special

from tftm.counting.breakdown import Breakdown, break_down
from tftm.counting.prevalence import AGREEMENT, Estimate, UnlabelledCounter, labelled_by_duplicates
from tftm.data.documents import Documents
from tftm.data.splits import group_numbers
from tftm.data.targets import Truth, read_truth
from tftm.data.texts import Texts, as_texts, n_texts, select
from tftm.errors import UserError
from tftm.estimators.base import TopicModel
from tftm.evaluation.cross_validation import cross_fit
from tftm.evaluation.leakage import trained_on
from tftm.inference.fitted_model import FittedModel
from tftm.metrics.label_metrics import Residuals
from tftm.text.training_data import Supervision

# Keys that only some rows have, and by which programs tell what kind of rows they are.
_RESERVED_KEYS = ("group", "period", "label", "topic", "weak", "suggested", "mean_share")

_TEXTS_PER_BATCH = 10_000
_Z = special.ndtri(0.95)  # a 90% interval reaches so many standard errors to each side

# A row's keys depend on the model and on the columns of `by`; see `summarize`.
type Row = dict[str, Any]


def summarize(
    model: TopicModel,
    texts: object,
    labels: object = None,
    by: object = None,
    *,
    groups: Iterable[object] | None = None,
    dates: Iterable[object] | None = None,
    period: str = "month",
    day_first: bool | None = None,
) -> list[Row]:
    """Count the texts of each label, in the group "(all)" and then in each value of `by`.

    A supervised model's rows hold group, label, texts, labelled (texts that people labelled),
    counted (those to which they gave this label), estimate (counted, plus an estimate for the
    rest), low and high (its 90% interval), and weak (the label has no example anywhere, so the
    estimate is None). If neither training nor `texts` had a labelled text, they also hold
    suggested, the texts that the model gives the label, which is no estimate.

    An unsupervised model's hold group, topic, texts, main_topic_of (a number of texts),
    mean_share, and low and high: a 90% interval for the number that is usual among so many texts
    from the same source.

    All rows then hold share, share_low and share_high: the count and its interval as fractions of
    the row's texts, or None if there is no estimate or no text.

    Args:
        model: A fitted model.
        texts: The texts to count.
        labels: As for `fit`, with None for an unlabelled text. None, if no text is labelled.
        by: A value for each text. Or several columns of them, as a mapping or a DataFrame: a
            group is then named like "North / urgent", and its rows end with each column's value.
        groups: Keeps texts in one fold, if the model is fitted again.
        dates: A date for each text: a string, a date, a timestamp, or a missing value. Rows then
            hold period after group: "(all)", each period with no gaps, and "(blank)" if a date
            is missing.
        period: "week" (2022-W21), "month" (2022-05), "quarter" (2022-Q2) or "year" (2022).
        day_first: Whether 03/05/2022 is in May. It is needed only if `dates` cannot tell.
    """
    texts, fitted = as_texts(texts), model.fitted_
    sets = break_down(n_texts(texts), len(fitted.labels), by, dates, period, day_first)
    truth = truth_if_supervised(fitted, labels, n_texts(texts))
    return count_rows(fitted, texts, fitted.read(texts), truth, sets, groups)


def truth_if_supervised(model: FittedModel, labels: object, size: int) -> Truth | None:
    """Read the labels that people gave, or return None for an unsupervised model."""
    if not model.labels.supervised:
        return None
    return read_truth(labels, size, model.labels, optional=True)


def count_rows(
    model: FittedModel,
    texts: Texts,
    documents: Documents,
    truth: Truth | None,
    sets: Breakdown,
    groups: Iterable[object] | None,
    with_names: bool = False,
) -> list[Row]:
    """Do the work of `summarize`, on texts and labels that have been read already."""
    sizes = sets.members.sum(1)[:, None]
    if truth is None:
        key, subjects = "topic", model.labels.labels
        columns = _topic_counts(model, documents, sets.members)
        count = columns["main_topic_of"]
    else:
        key, subjects = "label", truth.labels
        columns = _label_counts(model, texts, documents, truth, sets.members, groups)
        count = columns["estimate"]
    columns = {"texts": sizes, **columns}
    if with_names and (names := model.labels.given_names):
        columns["name"] = np.array([names.get(label, label) for label in subjects], object)
    if with_names and (notations := model.labels.notations):
        columns["notation"] = np.array([notations.get(label, "") for label in subjects], object)
    columns |= _shares(count, columns["low"], columns["high"], sizes)
    shape = (len(sets.headings), len(subjects))
    flat_columns = [np.broadcast_to(column, shape).ravel().tolist() for column in columns.values()]
    cells = zip(*flat_columns, strict=True)
    group_keys = _free_keys(sets.columns[0], {*columns, *_RESERVED_KEYS})
    return [
        {
            **heading,
            key: subject,
            **dict(zip(columns, next(cells), strict=True)),
            **dict(zip(group_keys, values.values(), strict=True)),
        }
        for heading, values in zip(sets.headings, sets.columns, strict=True)
        for subject in subjects
    ]


def _shares(
    count: np.ndarray, low: np.ndarray, high: np.ndarray, sizes: np.ndarray
) -> dict[str, np.ndarray]:
    """Divide the counts and intervals by the sets' sizes, giving None where that is undefined."""
    count = count.astype(np.float64)  # None becomes NaN
    known = ~np.isnan(count) & (sizes > 0)
    parts = {"share": count, "share_low": low, "share_high": high}
    shares = {
        name: (column / np.maximum(sizes, 1)).astype(object) for name, column in parts.items()
    }
    for column in shares.values():
        column[~known] = None
    return shares


def _free_keys(names: Iterable[str], taken: set[str]) -> list[str]:
    """Return a key for each column of `by` that is not `taken`: "label" becomes "by_label"."""
    keys = []
    for name in names:
        while name in taken or name in keys:
            name = f"by_{name}"
        keys.append(name)
    return keys


def _label_counts(
    model: FittedModel,
    texts: Texts,
    documents: Documents,
    truth: Truth,
    members: sparse.csr_array,
    groups: Iterable[object] | None,
) -> dict[str, np.ndarray]:
    """Return a supervised model's columns, each of which broadcasts to [sets, labels].

    A count has three parts: the texts that people labelled, unlabelled duplicates that take their
    labels, and an estimate for the rest.
    """
    counted = (members[:, truth.rows] @ truth.matrix).toarray()
    # A blank answer is about nothing, and says nothing of how the model errs.
    not_blank = documents.lengths > 0
    unlabelled_rows = np.setdiff1d(np.flatnonzero(not_blank), truth.rows)
    is_usable = not_blank[truth.rows]
    sample = Truth(truth.rows[is_usable], truth.matrix[is_usable], truth.labels)
    sizes = members[:, unlabelled_rows].sum(1)[:, None]
    duplicates, probabilities = labelled_by_duplicates(documents, sample, unlabelled_rows)
    repeated = (members[:, duplicates] @ probabilities).toarray()
    unlabelled_rows = np.setdiff1d(unlabelled_rows, duplicates)
    estimate = high = np.round(repeated).astype(np.int64)
    low = np.round(AGREEMENT * repeated).astype(np.int64)
    # With no labelled text anywhere, nothing says how far the model errs.
    zero_shot = model.is_zero_shot and not len(sample.rows)
    if len(unlabelled_rows) and not zero_shot:
        group_ids = group_numbers(groups, len(documents))
        rest = _estimate_unlabelled(
            model, texts, documents, sample, unlabelled_rows, members[:, unlabelled_rows], group_ids
        )
        rest_counts = rest.whole(members[:, unlabelled_rows].sum(1)[:, None])
        estimate, low, high = np.add((estimate, low, high), rest_counts)
    n_unseen_labels = len(truth.labels) - len(model.labels)
    examples = counted[0] + np.pad(model.record.examples, (0, n_unseen_labels))
    weak = ((examples == 0) | zero_shot) & (sizes > 0)
    columns = {
        "labelled": members[:, truth.rows].sum(1)[:, None],
        "counted": counted,
        "estimate": np.where(weak, None, counted + estimate),
        "low": counted + np.where(weak, 0, low),
        "high": counted + np.where(weak, sizes, high),
        "weak": weak,
    }
    if zero_shot:
        chosen = model.rank(documents[unlabelled_rows]).chosen(len(truth.labels))
        columns["suggested"] = (members[:, unlabelled_rows] @ chosen).toarray()
    return columns


def _estimate_unlabelled(
    model: FittedModel,
    texts: Texts,
    documents: Documents,
    sample: Truth,
    unlabelled_rows: np.ndarray,
    members: sparse.csr_array,
    groups: np.ndarray,
) -> Estimate:
    """Estimate how many of the unlabelled rows have each label.

    The model's probabilities are corrected by its residuals on held-out texts. Those come from a
    refit if the labelled `sample` is largely the training data. Otherwise they come from the
    sample's new texts and from the residuals stored at training, and the estimates are combined.
    """
    n_labels = len(sample.labels)
    stored = model.record.residuals
    rest = documents[unlabelled_rows]
    fingerprints = rest.fingerprints()
    _, text_of_row, uses = np.unique(fingerprints, return_inverse=True, return_counts=True)
    # The model errs on all duplicates of a text at once, unless people have labelled that text.
    in_training = model.record.fingerprints.same(rest)
    in_sample = np.isin(fingerprints, documents[sample.rows].fingerprints())
    has_no_known_term = rest.below(len(model.lexicon.terms)).lengths == 0
    n_duplicates = np.where(in_training | in_sample | has_no_known_term, 1, uses[text_of_row])
    seen = trained_on(model, documents[sample.rows])
    n_unseen_labels = n_labels - len(model.labels)
    # A few of the training texts would teach a refit less than the model knows.
    if seen.any() and (2 * seen.sum() >= model.record.n_texts or not stored):
        supervision = Supervision(
            model.labels.extended(sample.labels), sample.matrix, groups[sample.rows]
        )
        on_sample, on_rest = cross_fit(
            model, select(texts, sample.rows), supervision, select(texts, unlabelled_rows)
        )
        return UnlabelledCounter(on_rest, members, n_duplicates).by_sample(
            Residuals.of(sample.matrix, on_sample)
        )

    model.lexicon.warn_of_unknown_words(rest)
    counter = UnlabelledCounter(model.rank(rest).given(n_labels), members, n_duplicates)
    estimates = []
    if not seen.all():
        probabilities = model.rank(documents[sample.rows[~seen]]).given(n_labels)
        estimates.append(counter.by_sample(Residuals.of(sample.matrix[~seen], probabilities)))
    elif n_unseen_labels and len(sample.rows):
        # Nothing but the labelled rows says how common the labels are that the model lacks.
        nothing = sparse.csr_array((len(unlabelled_rows), n_labels))
        scaled_up = Residuals.of(sample.matrix, 0 * sample.matrix)
        estimates.append(UnlabelledCounter(nothing, members, n_duplicates).by_sample(scaled_up))
    if stored:
        padded = Residuals(
            stored.n_texts, *(np.pad(sums, (0, n_unseen_labels)) for sums in stored[1:])
        )
        examples = np.pad(model.record.examples, (0, n_unseen_labels))
        estimates.append(counter.by_training(padded, examples))
    if not estimates:
        raise UserError(
            f"a model with the {model.scorer_name} scorer does not know how often it errs; "
            "include some labelled texts, or train with the default scorer, ranker"
        )
    return reduce(Estimate.joined, estimates)


def _topic_counts(
    model: FittedModel, documents: Documents, members: sparse.csr_array
) -> dict[str, np.ndarray]:
    """Return an unsupervised model's [sets, topics] columns.

    A text with no known word has no topics, and adds to no mean.
    """
    shape = (members.shape[0], len(model.labels))
    main, shares = np.zeros(shape, np.int64), np.zeros(shape)
    for start in range(0, len(documents), _TEXTS_PER_BATCH):
        rows = slice(start, start + _TEXTS_PER_BATCH)
        ranked = model.rank(documents[rows], top_k=1)
        main += (members[:, rows] @ ranked.chosen(shape[1])).toarray()
        shares += members[:, rows] @ (
            model.topics.proportions(documents[rows]) * ranked.n_chosen[:, None]
        )
    sizes = members.sum(1)[:, None]
    # Wilson's interval, in texts, and rounded outward.
    middle = main + _Z**2 / 2
    reach = _Z * np.sqrt(main * (sizes - main) / np.maximum(sizes, 1) + _Z**2 / 4)
    low, high = (sizes * end / (sizes + _Z**2) for end in (middle - reach, middle + reach))
    return {
        "main_topic_of": main,
        "mean_share": (shares / np.maximum(main.sum(1, keepdims=True), 1)).round(4),
        "low": np.floor(low.round(6)).astype(np.int64),
        "high": np.ceil(high.round(6)).astype(np.int64),
    }
