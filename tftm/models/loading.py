"""Opening a saved model."""

from typing import Any

import tftm
from tftm.errors import UserError
from tftm.files import PathLike
from tftm.storage import read_model

_MODELS = ("LabeledLDA", "DependencyLDA", "LDA", "CFSLDA")


def load(path: PathLike) -> Any:
    """The model that `save` wrote. The file is checked before TensorFlow is imported."""
    summary, state = read_model(path, "summary", "state")
    try:
        if summary["model"] in _MODELS:
            return getattr(tftm, summary["model"])._of_state(state)
    except (KeyError, TypeError, IndexError):
        pass
    raise UserError(f"{path} is damaged or is not a tftm model file")
