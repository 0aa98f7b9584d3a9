"""The report's numbers: counts of texts, and how good the suggestions are."""

import logging
from collections import Counter
from typing import Any

import numpy as np

from tftm.errors import UserError
from tftm.evaluation.assess import Answers, honest_answers, trained_on
from tftm.evaluation.summarize import summarize
from tftm.models.scorers import ranked_figures
from tftm.models.targets import read_targets
from tftm.text.documents import Texts, select

logger = logging.getLogger("tftm")

Given = list[list[Any] | None]  # each text's labels, or None if it is not labelled yet


def read_given(model: Any, labels: Any, size: int) -> Given:
    if labels is None:
        return [None] * size
    known = model.classes_.tolist()
    return read_targets(labels, size, [known[at] for at in model.column_order_] or known).lists


def count_texts(model: Any, texts: Texts, given: Given, by: Any, groups: Any) -> dict[str, Any]:
    """All texts, then each value of `by`. Counts of nothing are left out, to keep the page small.

    They go by item number, and then by place among the `unseen` labels, which the model lacks.
    """
    try:
        rows = summarize(model, texts, given, by, groups=groups)
    except UserError as error:
        logger.warning("The report has no counts: %s", error)
        return {"groups": [], "unseen": [], "counts_missing": str(error)}
    subjects = list(dict.fromkeys(row.get("label", row.get("topic")) for row in rows))
    found = []
    for start in range(0, len(rows), len(subjects)):
        first, counts = rows[start], {}
        for number, row in enumerate(rows[start : start + len(subjects)]):
            if "topic" in row:
                cells = [row["main_topic_of"]] * 4
            else:
                cells = [row[key] for key in ("counted", "estimate", "low", "high")]
            # The overall group lists weak labels too, which is how the page knows them.
            if cells[0] or (cells[3] and not (start and row["weak"])):
                counts[number] = cells
        size, unlabelled = first["texts"], first["texts"] - first.get("labelled", first["texts"])
        found.append(
            {"name": first["group"], "size": size, "unlabelled": unlabelled, "counts": counts}
        )
    return {"groups": found, "unseen": list(map(str, subjects[len(model.classes_) :]))}


def judge(
    model: Any, texts: Texts, given: Given, groups: Any, need_answers: bool
) -> tuple[dict[str, Any], list[dict[str, Any]], Answers | None]:
    """The overall figures, each label's, and the answers behind them if these texts gave any."""
    answers, figures, reason = None, getattr(model, "figures_", None), "no text here has a label"
    # The figures stored at training spare a refit, if these are the same texts and labels.
    stored = figures and not need_answers and groups is None and _is_training(model, texts, given)
    if not stored and any(labels is not None for labels in given):
        try:
            answers = honest_answers(model, texts, given, groups)
        except UserError as error:
            logger.warning("The report has no figures for these texts: %s", error)
            reason = str(error)
        else:
            figures = ranked_figures(
                answers.ranked, answers.truth, answers.names, model.label_counts_
            )
    if not figures:
        return {"quality": None, "quality_missing": reason}, [], None

    overall = ("texts", "micro_precision", "micro_recall", "precision_at_1")
    quality = {key: figures[key] for key in overall}
    quality["kind"] = answers.kind if answers else "stored"
    quality["unseen"] = len(figures["unseen_labels"])
    rows = figures["by_label"][: len(model.classes_)]
    numbers = {row["label"]: number for number, row in enumerate(rows)}
    by_label = [
        {key: round(row[key], 6) for key in ("support", "suggested", "precision", "recall", "f1")}
        | {"confused": [[numbers[each["label"]], each["count"]] for each in row["confused_with"]]}
        for row in rows
    ]
    return {"quality": quality}, by_label, answers


def _is_training(model: Any, texts: Texts, given: Given) -> bool:
    rows = np.flatnonzero([labels is not None for labels in given])
    uses = Counter(label for labels in given for label in labels or ())
    learned = Counter(dict(zip(model.classes_.tolist(), model.label_counts_.tolist(), strict=True)))
    if len(rows) != model.n_documents_ or uses != learned:
        return False
    documents = model.encode(select(texts, rows))
    return bool(trained_on(model, documents)[documents.fingerprints() != 0].all())
