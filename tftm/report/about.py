"""How a model was trained, without the user's own word lists."""

from dataclasses import fields
from typing import Any

from tftm import __version__

_METHODS = {
    "LabeledLDA": "Labeled LDA",
    "DependencyLDA": "Dependency-LDA",
    "CFSLDA": "CFS-LDA",
}
_PUBLIC_KINDS = ("int", "ints", "float", "bool", "str")


def describe(model: Any) -> dict[str, Any]:
    kind, vocabulary = type(model).__name__, model.vocabulary_
    facts = {
        "Method": _METHODS.get(kind, kind),
        "Scorer": model.settings_.get("scorer"),
        "Training texts": f"{model.n_documents_:,}",
        "Language": ", ".join(vocabulary.languages).title(),
        "Different words": f"{vocabulary.n_topical:,}",
        "Topics": f"{len(model.topic_names_):,}",
        "Passes over the texts": f"{model.n_sweeps_:,}",
        "Report made by": f"tftm {__version__}",
    }
    return {
        "facts": [pair for pair in facts.items() if pair[1]],
        "settings": [
            [field.name, _shown(model.settings_[field.name], field.metadata["kind"])]
            for field in fields(model)
            if field.name in model.settings_
        ],
        "curve": [[int(sweep), round(float(value), 2)] for sweep, value in model.perplexity_curve_],
    }


def _shown(value: Any, kind: str) -> str:
    if value is None:
        return "default"
    return str(value) if kind in _PUBLIC_KINDS else "given, not shown"
