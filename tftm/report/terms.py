"""Each topic's words in both orders, with every word stored once."""

from typing import Any

import numpy as np

from tftm.core.settings import LabeledSettings
from tftm.scoring.model import FittedModel

_TERMS, _FEWEST_TERMS, _TERMS_IN_ALL = 40, 15, 100_000


def tfitf_form(model: FittedModel) -> str:
    own = model.settings["term_weighting"]
    return LabeledSettings.term_weighting if own == "none" else own


def term_lists(model: FittedModel, min_documents: int) -> dict[str, Any]:
    top_k = int(np.clip(_TERMS_IN_ALL // model.topics.counts.n_topics, _FEWEST_TERMS, _TERMS))
    tables = {
        key: model.top_terms(top_k, form, min_documents)
        for key, form in (("phi", "none"), ("tfitf", tfitf_form(model)))
    }
    used = np.unique(np.concatenate([table.terms[table.terms >= 0] for table in tables.values()]))
    topics: list[dict[str, Any]] = [{"name": name} for name in model.labels.topic_names]
    for key, table in tables.items():
        numbers, lengths = np.searchsorted(used, table.terms), (table.terms >= 0).sum(1)
        for topic, words, weights, length in zip(
            topics, numbers.tolist(), table.weights.tolist(), lengths.tolist(), strict=True
        ):
            topic[key] = [words[:length], [float(f"{weight:.3g}") for weight in weights[:length]]]
    return {
        "words": list(map(str, model.lexicon.topical_terms[used])),
        "topics": topics,
        # The page opens in the order that `top_terms` gives.
        "weighting": "phi" if model.settings["term_weighting"] == "none" else "tfitf",
    }
