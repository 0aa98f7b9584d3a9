"""Honest figures for a model: a text is never judged by a model that learned from it."""

import logging
from collections.abc import Iterable, Sequence
from copy import deepcopy
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from tftm.errors import UserError
from tftm.evaluation import coherence
from tftm.models.labeled import LabeledLDA
from tftm.models.scorers import number_groups, ranked_figures
from tftm.models.targets import read_targets, sorted_labels
from tftm.ranking.folds import deal_folds
from tftm.scoring.scorer import Ranked
from tftm.text.documents import Documents, Texts, as_texts, n_texts, select
from tftm.text.fitting import fit_vocabulary

logger = logging.getLogger("tftm")

FOLDS = 5
FEW_DUPLICATES = 0.1  # up to this share of texts may repeat training texts by chance
_ENOUGH_NEW_TEXTS = 30
_COHERENCE_TERMS = 10


class Answers(NamedTuple):
    rows: np.ndarray  # the labelled texts' places among all texts
    truth: sparse.csr_array  # 0/1 [rows, names]
    names: list[Any]  # the model's labels, then true ones that it never saw
    ranked: Ranked  # a ranking for each of `rows`
    kind: str  # "new", "out-of-fold", or "mixed" where only some rows were trained on


def trained_on(model: Any, documents: Documents) -> np.ndarray:
    """Which documents have just the known words of a training text. One with none is new."""
    prints = documents.fingerprints()
    return np.isin(prints.astype(np.uint32), model.fingerprints_) & (prints != 0)


def honest_answers(
    model: Any, texts: Any, labels: Any, groups: Iterable[Any] | None = None
) -> Answers:
    """Each labelled text's ranking. Training texts get theirs out of fold, which takes a refit."""
    texts = as_texts(texts)
    targets, truth, names = model.read_truth(labels, n_texts(texts))
    rows = targets.labelled
    documents = model.encode(select(texts, rows))
    seen = trained_on(model, documents)
    if _are_few(seen):
        return Answers(rows, truth, names, model.rank_for(documents, truth), "new")
    # Without new texts to speak of, the refit takes every row, and so repeats the training run.
    seen |= ~_has_known_words(documents)
    old, new = np.flatnonzero(seen), np.flatnonzero(~seen)
    own_groups = number_groups(groups, n_texts(texts))[rows[old]]
    own_texts, own_truth = select(texts, rows[old]), truth[old][:, : len(model.classes_)]
    if model.settings_["scorer"] == "ranker":
        answers = _refit(model, own_texts, own_truth, groups=own_groups).out_of_fold_
    else:
        folds = _fold_numbers(documents[old], own_groups, FOLDS)
        answers = _across_folds(model, own_texts, own_truth, own_groups, folds)
    parts = [(old, answers)]
    if len(new):
        parts.append((new, model.rank_for(documents[new], truth[new])))
    return Answers(rows, truth, names, _merged(parts), "mixed" if len(new) else "out-of-fold")


def evaluate(
    model: Any,
    texts: Any,
    labels: Any = None,
    *,
    groups: Iterable[Any] | None = None,
    topic_quality: bool = False,
) -> dict[str, Any]:
    """Label figures for a supervised model, and topic quality if asked or if there are no labels.

    "basis" says what was measured: "new texts", or for training texts "stored out-of-fold",
    "cross-validation" or "refit". "trained_on" counts the given texts that were in training.
    """
    texts = as_texts(texts)
    if labels is None or not isinstance(model, LabeledLDA):
        return _topic_figures(model, texts)
    figures = _label_figures(model, texts, labels, groups)
    return _topic_figures(model, texts) | figures if topic_quality else figures


def cross_validate(
    model: Any, texts: Any, labels: Any, folds: int = FOLDS, groups: Iterable[Any] | None = None
) -> dict[str, Any]:
    """Label figures pooled over folds, each answered by a copy of `model` fitted on the others.

    `model` need not be fitted. Duplicate texts, and texts that share a group, stay in one fold.
    """
    if not isinstance(model, LabeledLDA):
        raise UserError("cross-validation needs a supervised model")
    if not isinstance(folds, Integral) or folds < 2:
        raise UserError(f"folds must be a whole number from 2 up, not {folds!r}")
    texts = as_texts(texts)
    targets = read_targets(labels, n_texts(texts), getattr(model, "classes_", ()))
    if not len(rows := targets.labelled):
        raise UserError("no text has a label to compare with")
    names = sorted_labels(targets.used().union(targets.columns))
    own_groups = number_groups(groups, n_texts(texts))[rows]
    texts, truth, fresh = select(texts, rows), targets.matrix(names), _unfitted(model)
    fresh.check()
    _, documents = fit_vocabulary(texts, fresh)
    numbers = _fold_numbers(documents, own_groups, folds)
    answers = _across_folds(model, texts, truth, own_groups, numbers)
    figures = ranked_figures(answers, truth, names, truth.sum(0))
    return {"basis": "cross-validation", "folds": int(numbers.max()) + 1, **figures}


def _label_figures(model: Any, texts: Texts, labels: Any, groups: Any) -> dict[str, Any]:
    targets, truth, names = model.read_truth(labels, n_texts(texts))
    documents = model.encode(select(texts, targets.labelled))
    seen = trained_on(model, documents)
    rows = _rows_to_measure(seen, documents)
    counted = {"trained_on": int(seen.sum())}
    if rows is not None:
        model._suggester.notice_unknown_words(documents)
        answers = model.rank_for(documents[rows], truth[rows])
        figures = ranked_figures(answers, truth[rows], names, model.label_counts_)
        return {"basis": "new texts", **counted, **figures}
    if model.figures_:
        _explain_why(f"its out-of-fold figures from training on {model.n_documents_:,} texts")
        return {"basis": "stored out-of-fold", **counted, **deepcopy(model.figures_)}
    _explain_why("figures from cross-validation with the model's settings")
    return cross_validate(model, texts, targets.lists, FOLDS, groups) | counted


def _topic_figures(model: Any, texts: Texts) -> dict[str, Any]:
    documents = model.encode(texts)
    seen = trained_on(model, documents)
    rows, judge, basis = _rows_to_measure(seen, documents), model, "new texts"
    if rows is None and isinstance(model, LabeledLDA):
        logger.warning("No held-out perplexity: the model was trained on these texts")
    elif rows is None:
        _explain_why(f"the perplexity of one text in {FOLDS} under a refit on the others")
        folds = _fold_numbers(documents, np.arange(len(documents)), FOLDS)
        judge = _unfitted(model).set_params(n_topics=len(model.topic_names_))
        judge.fit(select(texts, np.flatnonzero(folds)))
        rows, basis = np.flatnonzero(folds == 0), "refit"
    topics = model.top_term_table(_COHERENCE_TERMS).terms
    words = documents.keeping(documents.terms < model.vocabulary_.n_topical)
    umass = coherence.umass(words.terms, words.offsets, topics)
    # A count matrix has no word order, so its one window is the whole document.
    window = {} if words.ordered else {"window": max(len(words.terms), 1)}
    npmi = coherence.npmi(words.terms, words.offsets, topics, **window)
    return {
        "basis": basis,
        "texts": len(documents),
        "trained_on": int(seen.sum()),
        "perplexity": None if rows is None else judge.perplexity(select(texts, rows)),
        "npmi": float(npmi.mean()),
        "umass": float(umass.mean()),
        "diversity": coherence.diversity(topics),
        "by_topic": [
            {"topic": name, "npmi": float(npmi[topic]), "umass": float(umass[topic])}
            for topic, name in enumerate(model.topic_names_)
        ],
    }


def _are_few(seen: np.ndarray) -> bool:
    few = bool(seen.sum() <= FEW_DUPLICATES * len(seen))
    if few and seen.any():
        logger.warning(
            "%d of the %d texts repeat a training text; they are measured with the others",
            seen.sum(), len(seen),
        )  # fmt: skip
    return few


def _has_known_words(documents: Documents) -> np.ndarray:
    return documents.fingerprints() != 0


def _rows_to_measure(seen: np.ndarray, documents: Documents) -> np.ndarray | None:
    """The rows that the model itself may answer, or None if too few of them are new."""
    if _are_few(seen):
        return np.arange(len(seen))
    if (~seen & _has_known_words(documents)).sum() < min(_ENOUGH_NEW_TEXTS, seen.sum()):
        return None
    logger.warning(
        "The model was trained on %d of the %d texts, so it is measured on the other %d",
        seen.sum(), len(seen), (~seen).sum(),
    )  # fmt: skip
    return np.flatnonzero(~seen)


def _explain_why(instead: str) -> None:
    logger.warning(
        "The model was trained on these texts, and would score far better on them than on new "
        "ones. Showing %s",
        instead,
    )


def _unfitted(model: Any) -> Any:
    """A copy with the same settings, less those for watching and resuming a fit."""
    return type(model)(**(getattr(model, "settings_", None) or model._plain_settings()))


def _refit(model: Any, texts: Texts, truth: sparse.csr_array, groups: np.ndarray) -> Any:
    """Labels go in as a matrix, so that the copy numbers them as `truth` does."""
    try:
        return _unfitted(model).fit(texts, truth, groups=groups)
    except UserError as error:
        raise UserError(f"cannot get out-of-fold figures from these texts: {error}") from error


def _fold_numbers(documents: Documents, groups: np.ndarray, folds: int) -> np.ndarray:
    no_labels, generator = sparse.csr_array((len(documents), 1)), np.random.default_rng(0)
    numbers = deal_folds(documents.fingerprints(), groups, no_labels, generator, folds)
    if not numbers.any():
        raise UserError("cross-validation needs at least 2 different texts, in 2 groups")
    return numbers


def _across_folds(
    model: Any, texts: Texts, truth: sparse.csr_array, groups: np.ndarray, folds: np.ndarray
) -> Ranked:
    parts = []
    for fold in np.unique(folds):
        kept, held = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        judge = _refit(model, select(texts, kept), truth[kept], groups[kept])
        parts.append((held, judge.rank_for(judge.encode(select(texts, held)), truth[held])))
    return _merged(parts)


def _merged(parts: Sequence[tuple[np.ndarray, Ranked]]) -> Ranked:
    """Rankings of any depths for different rows, as one in the rows' order."""
    order = np.argsort(np.concatenate([rows for rows, _ in parts]))
    depth = max(ranked.labels.shape[1] for _, ranked in parts)

    def joined(name: str) -> np.ndarray:
        tables = [getattr(ranked, name) for _, ranked in parts]
        if tables[0].ndim == 2:
            filler = -1 if name == "labels" else 0
            tables = [
                np.pad(table, [(0, 0), (0, depth - table.shape[1])], constant_values=filler)
                for table in tables
            ]
        return np.concatenate(tables)[order]

    return Ranked(*map(joined, Ranked._fields))
