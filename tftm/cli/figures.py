"""Label figures as text, for `train` and `evaluate`."""

from collections.abc import Mapping
from typing import Any

from tftm.cli.printing import print_table
from tftm.errors import logger
from tftm.io.formats.opening import locate

_OVERALL = {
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


def describe_folds(figures: Mapping[str, Any], n_texts: int) -> str:
    """What the figures from training rest on."""
    texts, folds = figures["texts"], figures["folds"]
    if texts < n_texts:
        scored = f"Out of fold: {texts:,} of the {n_texts:,} texts, each scored without its fold"
        return scored + describe_copies(figures)
    return f"Out of fold: {texts:,} texts, each scored without its fold, of {folds}"


def describe_copies(figures: Mapping[str, Any]) -> str:
    return "; equal texts count once" if figures.get("copies") else ""


def print_overall(figures: Mapping[str, Any], *keys: str) -> None:
    print_table([(_OVERALL[key], figures[key]) for key in keys or _OVERALL])


def print_by_frequency(figures: Mapping[str, Any]) -> None:
    bound = figures["rare"]["training_examples_below"]
    parts = {f"under {bound}": figures["rare"], f"{bound} or more": figures["frequent"]}
    keys = ("labels", "support", "micro_f1", "macro_f1")
    rows = [(title, *map(part.get, keys)) for title, part in parts.items() if part["labels"]]
    print_table([("training examples", "labels", "true", "micro F1", "macro F1"), *rows])


def print_by_label(figures: Mapping[str, Any], names: Mapping[Any, str], most: int) -> None:
    """The commonest labels first."""
    rows = [row for row in figures["by_label"] if row["support"] or row["suggested"]]
    rows.sort(key=lambda row: -row["support"])

    def name(entry: Mapping[str, Any]) -> str:
        return names.get(entry["label"], entry["label"])

    keys = ("support", "suggested", "precision", "recall", "f1")
    lines = [
        (name(row), *map(row.get, keys), ", ".join(map(name, row["confused_with"][:1])))
        for row in rows[:most]
    ]
    print_table([("label", "true", *keys[1:4], "F1", "confused with"), *lines])
    if len(rows) > most:
        print(f"... and {len(rows) - most:,} rarer labels; tftm evaluate --format=json lists all")


def warn_of_sample(data: list[str]) -> None:
    if "sample" in data and locate("sample") != "sample":
        logger.warning(
            "The sample is model-written and model-labelled: "
            "its figures mean nothing about accuracy on real texts"
        )
