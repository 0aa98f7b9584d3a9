"""How many texts are about each label, in all and in each group, as plain rows."""

import logging
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import sparse

from tftm.corpus.table import cell_text
from tftm.errors import UserError
from tftm.evaluation.assess import FEW_DUPLICATES, FOLDS, honest_answers, trained_on
from tftm.evaluation.prevalence import error_aggregates, estimate_counts, group_sums
from tftm.models.labeled import LabeledLDA
from tftm.models.scorers import likely_labels
from tftm.models.targets import read_targets
from tftm.text.documents import Texts, as_texts, is_missing, n_texts, select

logger = logging.getLogger("tftm")

OVERALL, BLANK = "(all)", "(blank)"
MOST_ROWS = 2_000_000
_TEXTS_A_BATCH = 10_000

Row = dict[str, Any]


def summarize(
    model: Any,
    texts: Any,
    labels: Any = None,
    by: Iterable[Any] | None = None,
    *,
    groups: Iterable[Any] | None = None,
) -> list[Row]:
    """A row for each label in the group `OVERALL`, and then in each value of `by`.

    A supervised model's rows hold group, label, texts, labelled (texts that people labelled),
    counted (those to which they gave this label), estimate (counted, plus an estimate for the
    rest), low and high (its 90% interval), and weak (then the estimate is None). An unsupervised
    model's hold group, topic, texts, main_topic_of (a number of texts) and mean_share.
    `groups` keeps texts in one fold, if out-of-fold errors have to be measured.
    """
    texts = as_texts(texts)
    names, members = _members(by, n_texts(texts))
    if len(names) * len(model._fitted.classes_) > MOST_ROWS:
        raise UserError(
            f"{len(names) - 1:,} groups make over the limit of {MOST_ROWS:,} rows; "
            "summarize by a column with fewer values"
        )
    if isinstance(model, LabeledLDA):
        key, (subjects, columns) = "label", _label_counts(model, texts, labels, members, groups)
    else:
        key, subjects, columns = "topic", model.topic_names_, _topic_shares(model, texts, members)
    columns = {"texts": np.bincount(members.ravel(), minlength=1)[:, None], **columns}
    shape = (len(names), len(subjects))
    cells = zip(
        *(np.broadcast_to(each, shape).ravel().tolist() for each in columns.values()), strict=True
    )
    return [
        {"group": group, key: subject, **dict(zip(columns, next(cells), strict=True))}
        for group in names
        for subject in subjects
    ]


def _members(by: Iterable[Any] | None, size: int) -> tuple[list[str], np.ndarray]:
    """The groups' names, and each text's group [1 or 2, texts]: the overall one, then its own."""
    if not size:
        raise UserError("there are no texts to summarize")
    overall = np.zeros(size, np.int64)
    if by is None:
        return [OVERALL], overall[None]
    values = [BLANK if is_missing(value) else cell_text(value).strip() or BLANK for value in by]
    if len(values) != size:
        raise UserError(f"there are {size:,} texts, but `by` has {len(values):,} values")
    # Digits are padded so that "ward 2" comes before "ward 10".
    names = sorted(
        set(values),
        key=lambda name: (name == BLANK, re.sub(r"\d+", lambda run: run[0].zfill(20), name), name),
    )
    numbers = {name: number for number, name in enumerate(names, 1)}
    return [OVERALL, *names], np.array([overall, [numbers[value] for value in values]])


def _repeated(table: sparse.csr_array, members: np.ndarray) -> tuple[sparse.csr_array, np.ndarray]:
    """Each row once for each group that it is in, and those groups."""
    return sparse.vstack([table] * len(members), format="csr"), members.ravel()


def _label_counts(
    model: Any, texts: Texts, labels: Any, members: np.ndarray, groups: Any
) -> tuple[list[Any], dict[str, np.ndarray]]:
    size, n_groups, names = n_texts(texts), members.max() + 1, model.classes_.tolist()
    read, truth = np.zeros(size, bool), sparse.csr_array((0, len(names)))
    if labels is not None:
        labels = labels if hasattr(labels, "__len__") else list(labels)
        if len(read_targets(labels, size, names).labelled):
            targets, truth, names = model.read_truth(labels, size)
            read[targets.labelled] = True
    counted = group_sums(*_repeated(truth, members[:, read]), n_groups).astype(np.int64)
    labelled, unread = (
        np.bincount(members[:, rows].ravel(), minlength=n_groups)[:, None] for rows in (read, ~read)
    )
    # Until the model says more, any of the unlabelled texts may have the label.
    estimate = np.where(unread, np.nan, np.zeros(counted.shape))
    low, high = np.zeros_like(counted), np.zeros_like(counted) + unread
    if not read.all():
        errors = model.errors_ or _measure_errors(model, texts, labels, groups, read)
        likely = _probabilities(model, select(texts, np.flatnonzero(~read)))
        found = estimate_counts(errors, *_repeated(likely, members[:, ~read]))
        part = tuple(map(slice, found.estimate.shape))
        estimate[part], low[part], high[part] = found.estimate, found.low, found.high
    weak = np.isnan(estimate)
    whole = np.nan_to_num(counted + estimate).round().astype(int).astype(object)
    whole[weak] = None
    return names, {
        "labelled": labelled,
        "counted": counted,
        "estimate": whole,
        "low": counted + low,
        "high": counted + high,
        "weak": weak,
    }


def _measure_errors(
    model: Any, texts: Texts, labels: Any, groups: Any, read: np.ndarray
) -> dict[str, np.ndarray]:
    if not read.any():
        raise UserError(
            f"a model with the {model.settings_['scorer']} scorer does not know how often it errs; "
            "include some labelled texts, or train with the default scorer, ranker"
        )
    answers, n_labels = honest_answers(model, texts, labels, groups), len(model.classes_)
    likely = likely_labels(answers.ranked, n_labels)
    folds = None if answers.kind == "new" else FOLDS
    return error_aggregates(answers.truth[:, :n_labels], likely, folds)


def _probabilities(model: Any, texts: Texts) -> sparse.csr_array:
    documents = model.encode(texts)
    # The correction assumes the errors made on new texts, so it would overcount training texts.
    seen = trained_on(model, documents)
    if seen.mean() > 0.5:
        raise UserError(
            f"the model was trained on {seen.sum():,} of the {len(seen):,} unlabelled texts, so "
            "an estimate would be too high; give them with their labels, which are then counted"
        )
    if seen.mean() > FEW_DUPLICATES:
        logger.warning(
            "%d of the %d unlabelled texts repeat a training text, so estimates may be too high",
            seen.sum(), len(seen),
        )  # fmt: skip
    model._suggester.notice_unknown_words(documents)
    return likely_labels(model._suggester.rank(documents), len(model.classes_))


def _topic_shares(model: Any, texts: Texts, members: np.ndarray) -> dict[str, np.ndarray]:
    """Texts with no known word have no topics, and are left out of both figures."""
    shape = (members.max() + 1, len(model.topic_names_))
    main, shares = np.zeros(shape, np.int64), np.zeros(shape)
    for start in range(0, n_texts(texts), _TEXTS_A_BATCH):
        batch = texts[start : start + _TEXTS_A_BATCH]
        ranked = model._suggester.rank(model.encode(batch), top_k=1)
        rows = np.flatnonzero(ranked.has_words)
        own = members[:, start + rows]
        np.add.at(main, (own, ranked.labels[rows, 0]), 1)
        np.add.at(shares, own, model.transform(batch)[rows])
    return {
        "main_topic_of": main,
        "mean_share": (shares / np.maximum(main.sum(1, keepdims=True), 1)).round(4),
    }
