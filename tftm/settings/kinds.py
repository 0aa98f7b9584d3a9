"""The one list of the kinds of model. Needs only the standard library."""

from typing import Any, NamedTuple

from tftm.settings import arguments as settings


class Kind(NamedTuple):
    estimator: str  # its class in `estimators.py`, and its name in a model file
    title: str
    settings: type[settings.ModelSettings]
    fixed: dict[str, Any]  # the settings that the method's name settles


METHODS = {
    "llda": Kind("LabeledLDA", "Labeled LDA", settings.LabeledSettings, {}),
    "dependency": Kind("DependencyLDA", "Dependency-LDA", settings.DependencySettings, {}),
    "prior": Kind("DependencyLDA", "Prior-LDA", settings.DependencySettings, {"n_label_topics": 1}),
    "lda": Kind("LDA", "LDA", settings.LDASettings, {}),
    "cfs": Kind("CFSLDA", "CFS-LDA", settings.CFSSettings, {}),
}


def kind_named(estimator: str) -> Kind:
    return next(kind for kind in METHODS.values() if kind.estimator == estimator)


def kind_of(given: settings.ModelSettings) -> Kind:
    """The most specific one, also for a user's subclass."""
    lineage = type(given).__mro__
    return next(kind for cls in lineage for kind in METHODS.values() if kind.settings is cls)
