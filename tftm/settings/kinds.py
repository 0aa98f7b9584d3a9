"""The kinds of model, by the names that the command line uses. Needs only the standard library."""

from typing import Any, NamedTuple

from tftm.settings.arguments import (
    CFSSettings,
    DependencySettings,
    LabeledSettings,
    LDASettings,
    ModelSettings,
)


class ModelKind(NamedTuple):
    estimator: str  # its class in `estimators/classes.py`, and its name in a model file
    title: str
    settings: type[ModelSettings]
    fixed: dict[str, Any]  # the settings that the method's name implies


METHODS = {
    "llda": ModelKind("LabeledLDA", "Labeled LDA", LabeledSettings, {}),
    "dependency": ModelKind("DependencyLDA", "Dependency-LDA", DependencySettings, {}),
    "prior": ModelKind("DependencyLDA", "Prior-LDA", DependencySettings, {"n_label_topics": 1}),
    "lda": ModelKind("LDA", "LDA", LDASettings, {}),
    "cfs": ModelKind("CFSLDA", "CFS-LDA", CFSSettings, {}),
}


def kind_by_estimator_name(estimator: str) -> ModelKind:
    return next(kind for kind in METHODS.values() if kind.estimator == estimator)


def kind_of(settings: ModelSettings) -> ModelKind:
    """Return the most specific kind for these settings, which may be of a user's subclass."""
    lineage = type(settings).__mro__
    return next(kind for cls in lineage for kind in METHODS.values() if kind.settings is cls)
