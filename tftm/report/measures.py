"""The report's part on accuracy, overall and for each label. Its metrics are `evaluate`'s."""

from collections.abc import Iterable
from typing import NamedTuple

from tftm.active.mistakes import Mistake, find_mistakes, list_mistakes
from tftm.data.rankings import Rankings
from tftm.data.splits import group_numbers
from tftm.data.targets import Truth
from tftm.data.texts import Texts, n_texts
from tftm.errors import UserError, logger
from tftm.evaluation.assessment import CROSS_VALIDATION, NEW_TEXTS, measure_labels
from tftm.evaluation.cross_validation import predict_unbiased
from tftm.inference.fitted_model import FittedModel
from tftm.metrics.label_metrics import LabelMetrics

# The page has a caption for each kind. Any other basis is the stored metrics from training.
_KIND_OF_BASIS = {NEW_TEXTS: "new", CROSS_VALIDATION: "out-of-fold"}


class AccuracySection(NamedTuple):
    overall: dict[str, object]  # These are keys of the page's data.
    by_label: dict[int, dict[str, object]]  # It has the labels that are ever true or suggested.
    rankings: Rankings | None  # For each labelled text, by a model that never saw it.
    mistakes: list[Mistake]


def measure_accuracy(
    model: FittedModel,
    texts: Texts,
    truth: Truth,
    groups: Iterable[object] | None,
    needs_rankings: bool,
    needs_mistakes: bool,
) -> AccuracySection:
    """Measure the labelled texts. If they cannot be, show the metrics from training, if any."""
    metrics, predictions, reason = model.record.metrics, None, "no text here has a label"
    if len(truth.rows):
        try:
            group_of_text = group_numbers(groups, n_texts(texts))
            if needs_rankings or needs_mistakes:
                predictions = predict_unbiased(model, texts, truth, group_of_text)
            metrics = measure_labels(model, texts, truth, group_of_text, predictions)
        except UserError as error:
            logger.warning("The report has no figures for these texts: %s", error)
            reason = str(error)
    if not metrics:
        return AccuracySection({"quality": None, "quality_missing": reason}, {}, None, [])

    mistakes = []
    if needs_mistakes and predictions:
        mistakes = list_mistakes(find_mistakes(model, truth, predictions), truth)
    quality = {
        "texts": metrics["texts"],
        "micro_precision": metrics["micro_precision"],
        "micro_recall": metrics["micro_recall"],
        "precision_at_1": metrics["precision_at_1"],
        "kind": _KIND_OF_BASIS.get(metrics.get("basis", ""), "stored"),
        "copies": metrics.get("copies", 0),
        "unseen": len(metrics["unseen_labels"]),
    }
    rankings = predictions.rankings if predictions else None
    return AccuracySection(
        {"quality": quality}, _by_label(metrics, len(model.labels)), rankings, mistakes
    )


def _by_label(metrics: LabelMetrics, n_labels: int) -> dict[int, dict[str, object]]:
    rows = metrics["by_label"][:n_labels]
    number_of = {row["label"]: number for number, row in enumerate(rows)}
    return {
        number: {
            "support": row["support"],
            "suggested": row["suggested"],
            "precision": round(row["precision"], 6),
            "recall": round(row["recall"], 6),
            "f1": round(row["f1"], 6),
            "confused": [
                [number_of[other["label"]], other["count"]] for other in row["confused_with"]
            ],
        }
        for number, row in enumerate(rows)
        if row["support"] or row["suggested"]
    }
