"""How good the suggestions are, overall and for each label."""

from typing import Any

from tftm.data.splits import group_numbers
from tftm.data.targets import Truth
from tftm.data.texts import Texts, n_texts, select
from tftm.errors import UserError, logger
from tftm.evaluation.assessment import stored_figures
from tftm.evaluation.cross_validation import Answers, honest_answers
from tftm.inference.fitted_model import FittedModel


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
            answers = honest_answers(model, texts, truth, group_numbers(groups, n_texts(texts)))
        except UserError as error:
            logger.warning("The report has no figures for these texts: %s", error)
            reason = str(error)
        else:
            figures = answers.figures(model, truth)
    if not figures:
        return {"quality": None, "quality_missing": reason}, [], None

    overall = ("texts", "micro_precision", "micro_recall", "precision_at_1")
    quality = {key: figures[key] for key in overall}
    quality["kind"] = answers.kind if answers else "stored"
    quality["copies"] = figures.get("copies", 0)
    quality["unseen"] = len(figures["unseen_labels"])
    rows = figures["by_label"][: len(model.labels)]
    numbers = {row["label"]: number for number, row in enumerate(rows)}
    by_label = [
        {key: round(row[key], 6) for key in ("support", "suggested", "precision", "recall", "f1")}
        | {"confused": [[numbers[each["label"]], each["count"]] for each in row["confused_with"]]}
        for row in rows
    ]
    return {"quality": quality}, by_label, answers
