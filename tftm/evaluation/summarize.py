"""How many texts are about each label, in all and in each group, as plain rows."""

import re
from collections.abc import Iterable
from functools import reduce
from typing import Any

import numpy as np
from scipy import sparse

from tftm.core.documents import Documents, is_missing
from tftm.core.folds import number_groups
from tftm.core.residuals import Residuals
from tftm.core.targets import Truth, read_truth
from tftm.corpus.table import cell_text
from tftm.errors import UserError
from tftm.evaluation.counts import Estimate, Unlabelled
from tftm.evaluation.overlap import trained_on
from tftm.evaluation.refits import cross_fit
from tftm.evaluation.repeats import AGREEMENT, settled_copies
from tftm.models.base import TopicModel
from tftm.models.reading import Supervision
from tftm.scoring.model import FittedModel
from tftm.text.inputs import Texts, as_texts, n_texts, select

OVERALL, BLANK = "(all)", "(blank)"
MOST_ROWS = 2_000_000
_TEXTS_A_BATCH = 10_000

Row = dict[str, Any]


def summarize(
    model: TopicModel,
    texts: Any,
    labels: Any = None,
    by: Iterable[Any] | None = None,
    *,
    groups: Iterable[Any] | None = None,
) -> list[Row]:
    """A row for each label in the group `OVERALL`, and then in each value of `by`.

    A supervised model's rows hold group, label, texts, labelled (texts that people labelled),
    counted (those to which they gave this label), estimate (counted, plus an estimate for the
    rest), low and high (its 90% interval), and weak (the label has no example anywhere, so the
    estimate is None). If neither training nor `texts` had a labelled text, they also hold
    suggested, the texts that the model gives the label, which is no estimate. An unsupervised
    model's hold group, topic, texts, main_topic_of (a number of texts) and mean_share. `groups`
    keeps texts in one fold, if the model is fitted again.
    """
    texts, fitted = as_texts(texts), model.fitted_
    names, members = _members(by, n_texts(texts))
    if len(names) * len(fitted.labels) > MOST_ROWS:
        raise UserError(
            f"{len(names) - 1:,} groups make over the limit of {MOST_ROWS:,} rows; "
            "summarize by a column with fewer values"
        )
    documents = fitted.read(texts)
    if fitted.labels.supervised:
        truth = read_truth(labels, len(documents), fitted.labels, optional=True)
        key, subjects = "label", truth.labels
        columns = _label_counts(fitted, texts, documents, truth, members, groups)
    else:
        key = "topic"
        subjects = fitted.labels.labels
        columns = _topic_shares(fitted, documents, members)
    columns = {"texts": members.sum(1)[:, None], **columns}
    shape = (len(names), len(subjects))
    cells = zip(
        *(np.broadcast_to(each, shape).ravel().tolist() for each in columns.values()), strict=True
    )
    return [
        {"group": group, key: subject, **dict(zip(columns, next(cells), strict=True))}
        for group in names
        for subject in subjects
    ]


def _members(by: Iterable[Any] | None, size: int) -> tuple[list[str], sparse.csr_array]:
    """The groups' names, and 0/1 [groups, texts]. The first group holds every text."""
    if not size:
        raise UserError("there are no texts to summarize")
    overall = sparse.csr_array(np.ones((1, size), np.int64))
    if by is None:
        return [OVERALL], overall
    values = [BLANK if is_missing(value) else cell_text(value).strip() or BLANK for value in by]
    if len(values) != size:
        raise UserError(f"there are {size:,} texts, but `by` has {len(values):,} values")
    # Digits are padded so that "ward 2" comes before "ward 10".
    names = sorted(
        set(values),
        key=lambda name: (name == BLANK, re.sub(r"\d+", lambda run: run[0].zfill(20), name), name),
    )
    numbers = {name: number for number, name in enumerate(names)}
    own = sparse.csr_array((overall.data, ([numbers[value] for value in values], np.arange(size))))
    return [OVERALL, *names], sparse.vstack([overall, own], format="csr")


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
        numbers = number_groups(groups, len(documents))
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

    model.lexicon.notice_unknown_words(rest)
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
        estimates.append(unlabelled.by_training(padded))
    if not estimates:
        raise UserError(
            f"a model with the {model.scorer_name} scorer does not know how often it errs; "
            "include some labelled texts, or train with the default scorer, ranker"
        )
    return reduce(Estimate.joined, estimates)


def _topic_shares(
    model: FittedModel, documents: Documents, members: sparse.csr_array
) -> dict[str, np.ndarray]:
    """Texts with no known word have no topics, and are left out of both figures."""
    shape = (members.shape[0], len(model.labels))
    main, shares = np.zeros(shape, np.int64), np.zeros(shape)
    for start in range(0, len(documents), _TEXTS_A_BATCH):
        rows = slice(start, start + _TEXTS_A_BATCH)
        ranked = model.rank(documents[rows], top_k=1)
        main += (members[:, rows] @ ranked.chosen(shape[1])).toarray()
        shares += members[:, rows] @ (
            model.topics.proportions(documents[rows]) * ranked.n_chosen[:, None]
        )
    return {
        "main_topic_of": main,
        "mean_share": (shares / np.maximum(main.sum(1, keepdims=True), 1)).round(4),
    }
