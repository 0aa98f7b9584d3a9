"""How a model was trained, without the user's own word lists."""

from dataclasses import fields
from typing import Any

from tftm.core.settings import kind_of_setting
from tftm.core.version import __version__
from tftm.models.kinds import kind_named
from tftm.scoring.model import FittedModel

_PUBLIC_KINDS = ("int", "ints", "float", "bool", "str")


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
