"""How many texts are about each label, in all and in each group and period, as plain rows."""

from collections.abc import Iterable
from functools import reduce
from typing import Any

import numpy as np
from scipy import sparse, special

from tftm.counting.breakdown import Breakdown, break_down
from tftm.counting.prevalence import AGREEMENT, Estimate, Unlabelled, settled_copies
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
_RESERVED = ("group", "period", "label", "topic", "weak", "suggested", "mean_share")

type Row = dict[str, Any]


def summarize(
    model: TopicModel,
    texts: Any,
    labels: Any = None,
    by: Any = None,
    *,
    groups: Iterable[Any] | None = None,
    dates: Iterable[Any] | None = None,
    period: str = "month",
    day_first: bool | None = None,
) -> list[Row]:
    """A row for each label in the group "(all)", and then in each value of `by`.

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
    truth = truth_for(fitted, labels, n_texts(texts))
    return count_rows(fitted, texts, fitted.read(texts), truth, sets, groups)


def truth_for(model: FittedModel, labels: Any, size: int) -> Truth | None:
    """None for a model without labels."""
    if not model.labels.supervised:
        return None
    return read_truth(labels, size, model.labels, optional=True)


def count_rows(
    model: FittedModel,
    texts: Texts,
    documents: Documents,
    truth: Truth | None,
    sets: Breakdown,
    groups: Any,
    with_names: bool = False,
) -> list[Row]:
    """`summarize`, for texts and labels that have been read."""
    sizes = sets.members.sum(1)[:, None]
    if truth is None:
        key, subjects = "topic", model.labels.labels
        columns = topic_counts(model, documents, sets.members)
        count = columns["main_topic_of"]
    else:
        key, subjects = "label", truth.labels
        columns = _label_counts(model, texts, documents, truth, sets.members, groups)
        count = columns["estimate"]
    columns = {"texts": sizes, **columns}
    if with_names and (names := model.labels.given_names):
        columns["name"] = np.array([names.get(each, each) for each in subjects], object)
    if with_names and (notations := model.labels.notations):
        columns["notation"] = np.array([notations.get(each, "") for each in subjects], object)
    columns |= _shares(count, columns["low"], columns["high"], sizes)
    shape = (len(sets.headings), len(subjects))
    cells = zip(
        *(np.broadcast_to(each, shape).ravel().tolist() for each in columns.values()), strict=True
    )
    own = _free_keys(sets.columns[0], {*columns, *_RESERVED})
    return [
        {
            **heading,
            key: subject,
            **dict(zip(columns, next(cells), strict=True)),
            **dict(zip(own, values.values(), strict=True)),
        }
        for heading, values in zip(sets.headings, sets.columns, strict=True)
        for subject in subjects
    ]


def _shares(
    count: np.ndarray, low: np.ndarray, high: np.ndarray, sizes: np.ndarray
) -> dict[str, np.ndarray]:
    count = count.astype(np.float64)  # None becomes NaN
    known = ~np.isnan(count) & (sizes > 0)
    parts = {"share": count, "share_low": low, "share_high": high}
    shares = {name: (each / np.maximum(sizes, 1)).astype(object) for name, each in parts.items()}
    for each in shares.values():
        each[~known] = None
    return shares


def _free_keys(names: Iterable[str], taken: set[str]) -> list[str]:
    """A column of `by` that is called "label" becomes "by_label"."""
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
    groups: Any,
) -> dict[str, np.ndarray]:
    counted = (members[:, truth.rows] @ truth.matrix).toarray()
    # A blank answer is about nothing, and says nothing of how the model errs.
    written = documents.lengths > 0
    unread = np.setdiff1d(np.flatnonzero(written), truth.rows)
    sample = Truth(truth.rows[written[truth.rows]], truth.matrix[written[truth.rows]], truth.labels)
    sizes = members[:, unread].sum(1)[:, None]
    copies, chances = settled_copies(documents, sample, unread)
    repeated, unread = (members[:, copies] @ chances).toarray(), np.setdiff1d(unread, copies)
    estimate, low, high = (
        np.round(share * repeated).astype(np.int64) for share in (1, AGREEMENT, 1)
    )
    # With no labelled text anywhere, nothing says how far the model errs.
    blind = not model.measured and not len(sample.rows)
    if len(unread) and not blind:
        numbers = group_numbers(groups, len(documents))
        found = _estimate(model, texts, documents, sample, unread, members[:, unread], numbers)
        more = found.whole(members[:, unread].sum(1)[:, None])
        estimate, low, high = np.add((estimate, low, high), more)
    examples = counted[0] + np.pad(
        model.record.examples, (0, len(truth.labels) - len(model.labels))
    )
    weak = ((examples == 0) | blind) & (sizes > 0)
    columns = {
        "labelled": members[:, truth.rows].sum(1)[:, None],
        "counted": counted,
        "estimate": np.where(weak, None, counted + estimate),
        "low": counted + np.where(weak, 0, low),
        "high": counted + np.where(weak, sizes, high),
        "weak": weak,
    }
    if blind:
        chosen = model.rank(documents[unread]).chosen(len(truth.labels))
        columns["suggested"] = (members[:, unread] @ chosen).toarray()
    return columns


def _estimate(
    model: FittedModel,
    texts: Texts,
    documents: Documents,
    sample: Truth,
    unread: np.ndarray,
    members: sparse.csr_array,
    groups: np.ndarray,
) -> Estimate:
    n_labels, stored, rest = len(sample.labels), model.record.residuals, documents[unread]
    prints = rest.fingerprints()
    _, kind, uses = np.unique(prints, return_inverse=True, return_counts=True)
    # What is said again and again is a shared risk, unless people have labelled it.
    known = model.record.fingerprints.same(rest) | (
        rest.below(len(model.lexicon.terms)).lengths == 0
    )
    copies = np.where(known | np.isin(prints, documents[sample.rows].fingerprints()), 1, uses[kind])
    seen, unknown = trained_on(model, documents[sample.rows]), n_labels - len(model.labels)
    # A few of the training texts would teach a refit less than the model knows.
    if seen.any() and (2 * seen.sum() >= model.record.n_texts or not stored):
        supervision = Supervision(
            model.labels.extended(sample.labels), sample.matrix, groups[sample.rows]
        )
        on_sample, on_rest = cross_fit(
            model, select(texts, sample.rows), supervision, select(texts, unread)
        )
        return Unlabelled(on_rest, members, copies).by_sample(
            Residuals.of(sample.matrix, on_sample)
        )

    model.lexicon.warn_of_unknown_words(rest)
    unlabelled, estimates = Unlabelled(model.rank(rest).given(n_labels), members, copies), []
    if not seen.all():
        chances = model.rank(documents[sample.rows[~seen]]).given(n_labels)
        estimates.append(unlabelled.by_sample(Residuals.of(sample.matrix[~seen], chances)))
    elif unknown and len(sample.rows):  # the labelled rows are all there is on those labels
        nothing = sparse.csr_array((len(unread), n_labels))
        scaled_up = Residuals.of(sample.matrix, 0 * sample.matrix)
        estimates.append(Unlabelled(nothing, members, copies).by_sample(scaled_up))
    if stored:
        padded = Residuals(stored.n_texts, *(np.pad(sums, (0, unknown)) for sums in stored[1:]))
        examples = np.pad(model.record.examples, (0, unknown))
        estimates.append(unlabelled.by_training(padded, examples))
    if not estimates:
        raise UserError(
            f"a model with the {model.scorer_name} scorer does not know how often it errs; "
            "include some labelled texts, or train with the default scorer, ranker"
        )
    return reduce(Estimate.joined, estimates)


_TEXTS_A_BATCH = 10_000
_Z = special.ndtri(0.95)


def topic_counts(
    model: FittedModel, documents: Documents, members: sparse.csr_array
) -> dict[str, np.ndarray]:
    """[sets, topics] columns. A text with no known word has no topics, and adds to no mean."""
    shape = (members.shape[0], len(model.labels))
    main, shares = np.zeros(shape, np.int64), np.zeros(shape)
    for start in range(0, len(documents), _TEXTS_A_BATCH):
        rows = slice(start, start + _TEXTS_A_BATCH)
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
