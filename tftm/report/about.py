"""What a report is of, and how its model was trained, without paths or the user's word lists."""

import os
from collections.abc import Sequence
from dataclasses import fields
from datetime import date
from pathlib import PureWindowsPath
from typing import Any

from tftm.inference.fitted_model import FittedModel
from tftm.runtime.files import PathLike
from tftm.settings.arguments import kind_of_setting
from tftm.settings.kinds import kind_named
from tftm.version import __version__

_PUBLIC_KINDS = ("int", "ints", "float", "bool", "str")


def sources(
    data_name: PathLike | Sequence[PathLike] | None, model_name: PathLike | None
) -> dict[str, Any]:
    return {
        "data_name": _file_names(data_name),
        "model_name": _file_names(model_name),
        "date": date.today().isoformat(),
    }


def _file_names(paths: PathLike | Sequence[PathLike] | None) -> str:
    """Folders are left out, since they may name people. Either kind of slash ends one."""
    listed = [paths] if isinstance(paths, str | os.PathLike) else paths or []
    return ", ".join(PureWindowsPath(path).name for path in listed)


def describe(model: FittedModel) -> dict[str, Any]:
    kind, lexicon, record = kind_named(model.kind), model.lexicon, model.record
    facts = {
        "Method": kind.title,
        "Scorer": model.settings.get("scorer"),
        "Training texts": f"{record.n_texts:,}",
        "Unlabelled texts learned from": record.n_unlabelled and f"{record.n_unlabelled:,}",
        "Encoder": model.encoder_identity and model.encoder_identity.get("name", "A local one"),
        "Language": ", ".join(lexicon.languages).title(),
        "Different words": f"{lexicon.n_topical:,}",
        "Topics": f"{model.topics.counts.n_topics:,}",
        "Passes over the texts": f"{record.n_sweeps:,}",
        "Report made by": f"tftm {__version__}",
    }
    return {
        "facts": [pair for pair in facts.items() if pair[1]],
        "settings": [
            [field.name, _shown(model.settings[field.name], kind_of_setting(field))]
            for field in fields(kind.settings)
            if field.name in model.settings
        ],
        "curve": [[int(sweep), round(float(value), 2)] for sweep, value in record.perplexity_curve],
    }


def _shown(value: Any, kind: str) -> str:
    if value is None:
        return "default"
    return str(value) if kind in _PUBLIC_KINDS else "given, not shown"
