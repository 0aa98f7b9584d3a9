"""Supervised topic models on TensorFlow. Importing this is instant: the rest loads on first use."""

from importlib import import_module
from typing import Any

from tftm.errors import UserError

__version__ = "0.1.0"

_HOMES = {
    "LabeledLDA": "tftm.models.labeled",
    "DependencyLDA": "tftm.models.dependency",
    "LDA": "tftm.models.lda",
    "CFSLDA": "tftm.models.cfs",
    "load": "tftm.models.loading",
    "evaluate": "tftm.evaluation.assess",
    "cross_validate": "tftm.evaluation.assess",
    "summarize": "tftm.evaluation.summarize",
    "Report": "tftm.report",
    "write_report": "tftm.report",
    "read_corpus": "tftm.corpus",
    "ReadOptions": "tftm.corpus",
}
__all__ = ["UserError", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tftm' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted(__all__)
