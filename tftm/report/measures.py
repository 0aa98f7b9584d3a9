"""The report's numbers: counts of texts, and how good the suggestions are."""

from typing import Any

from tftm.core.folds import number_groups
from tftm.core.metrics import ranking_figures
from tftm.core.targets import Truth
from tftm.errors import UserError, logger
from tftm.evaluation.assess import stored_figures
from tftm.evaluation.refits import Answers, honest_answers
from tftm.evaluation.summarize import summarize
from tftm.models.base import TopicModel
from tftm.scoring.model import FittedModel
from tftm.text.inputs import Texts, n_texts, select


def count_texts(
    model: TopicModel, texts: Texts, given: Any, by: Any, groups: Any
) -> dict[str, Any]:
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
    model: FittedModel, texts: Texts, truth: Truth, groups: Any, need_answers: bool
) -> tuple[dict[str, Any], list[dict[str, Any]], Answers | None]:
    """The overall figures, each label's, and the answers behind them if these texts gave any."""
    answers, figures, reason = None, model.record.figures, "no text here has a label"
    # The figures stored at training spare a refit, if these are the same texts and labels.
    documents = model.lexicon.encode(select(texts, truth.rows))
    stored = not need_answers and groups is None and stored_figures(model, documents, truth)
    if not stored and len(truth.rows):
        try:
            answers = honest_answers(model, texts, truth, number_groups(groups, n_texts(texts)))
        except UserError as error:
            logger.warning("The report has no figures for these texts: %s", error)
            reason = str(error)
        else:
            figures = ranking_figures(
                truth.matrix, answers.rankings, truth.labels, model.record.examples
            )
    if not figures:
        return {"quality": None, "quality_missing": reason}, [], None

    overall = ("texts", "micro_precision", "micro_recall", "precision_at_1")
    quality = {key: figures[key] for key in overall}
    quality["kind"] = answers.kind if answers else "stored"
    quality["unseen"] = len(figures["unseen_labels"])
    rows = figures["by_label"][: len(model.labels)]
    numbers = {row["label"]: number for number, row in enumerate(rows)}
    by_label = [
        {key: round(row[key], 6) for key in ("support", "suggested", "precision", "recall", "f1")}
        | {"confused": [[numbers[each["label"]], each["count"]] for each in row["confused_with"]]}
        for row in rows
    ]
    return {"quality": quality}, by_label, answers
