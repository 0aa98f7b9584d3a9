"""Prints the metrics of a model's labels, for `train` and `evaluate`."""

from collections.abc import Mapping
from typing import Any

from tftm.cli.printing import print_table
from tftm.data.label_space import Label
from tftm.errors import logger
from tftm.io.formats.opening import locate

_TITLES = {
    "r_precision": "R-precision",
    **{f"precision_at_{k}": f"Precision at {k}" for k in (1, 3, 5)},
    **{f"ndcg_at_{k}": f"nDCG at {k}" for k in (3, 5)},
    "micro_precision": "Micro precision",
    "micro_recall": "Micro recall",
    "micro_f1": "Micro F1",
    "macro_f1": "Macro F1",
    "expected_calibration_error": "Calibration error",
    "brier_score": "Brier score",
}


def describe_folds(metrics: Mapping[str, Any], n_texts: int) -> str:
    """Return a heading that says which texts the out-of-fold metrics of a fit rest on."""
    texts, folds = metrics["texts"], metrics["folds"]
    if texts < n_texts:
        scored = f"Out of fold: {texts:,} of the {n_texts:,} texts, each scored without its fold"
        return scored + describe_duplicates(metrics)
    return f"Out of fold: {texts:,} texts, each scored without its fold, of {folds}"


def describe_duplicates(metrics: Mapping[str, object]) -> str:
    return "; equal texts count once" if metrics.get("copies") else ""


def print_overall(metrics: Mapping[str, object], *keys: str) -> None:
    """Print the metrics that `keys` names, or all of them."""
    print_table([(_TITLES[key], metrics[key]) for key in keys or _TITLES])


def print_by_frequency(metrics: Mapping[str, Any]) -> None:
    """Print F1 for the rare labels and for the frequent ones."""
    bound = metrics["rare"]["training_examples_below"]
    parts = {f"under {bound}": metrics["rare"], f"{bound} or more": metrics["frequent"]}
    keys = ("labels", "support", "micro_f1", "macro_f1")
    rows = [(title, *map(part.get, keys)) for title, part in parts.items() if part["labels"]]
    print_table([("training examples", "labels", "true", "micro F1", "macro F1"), *rows])


def print_by_label(metrics: Mapping[str, Any], names: Mapping[Label, str], max_rows: int) -> None:
    """Print precision, recall and F1 for each label, the commonest first."""
    rows = [row for row in metrics["by_label"] if row["support"] or row["suggested"]]
    rows.sort(key=lambda row: -row["support"])

    keys = ("support", "suggested", "precision", "recall", "f1")
    lines = []
    for row in rows[:max_rows]:
        confused_with = [other["label"] for other in row["confused_with"][:1]]
        confusion = ", ".join(names.get(label, label) for label in confused_with)
        lines.append((names.get(row["label"], row["label"]), *map(row.get, keys), confusion))
    header = ("label", "true", "suggested", "precision", "recall", "F1", "confused with")
    print_table([header, *lines])
    if len(rows) > max_rows:
        print(
            f"... and {len(rows) - max_rows:,} rarer labels; tftm evaluate --format=json lists all"
        )


def warn_of_sample(data: list[str]) -> None:
    """Warn if DATA is the bundled sample, and not a file of that name."""
    if "sample" in data and locate("sample") != "sample":
        logger.warning(
            "The sample is model-written and model-labelled: "
            "its figures mean nothing about accuracy on real texts"
        )
