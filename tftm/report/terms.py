"""Each topic's words in both orders, with every word stored once."""

from typing import Any

import numpy as np

from tftm.settings import LabeledSettings

_TERMS, _FEWEST_TERMS, _TERMS_IN_ALL = 40, 15, 100_000


def tfitf_form(model: Any) -> str:
    own = model.settings_["term_weighting"]
    return LabeledSettings.term_weighting if own == "none" else own


def term_lists(model: Any, min_documents: int) -> dict[str, Any]:
    top_k = int(np.clip(_TERMS_IN_ALL // len(model.topic_names_), _FEWEST_TERMS, _TERMS))
    tables = {
        key: model.top_term_table(top_k, term_weighting=form, min_documents=min_documents)
        for key, form in (("phi", "none"), ("tfitf", tfitf_form(model)))
    }
    used = np.unique(np.concatenate([table.terms[table.terms >= 0] for table in tables.values()]))
    topics: list[dict[str, Any]] = [{"name": name} for name in model.topic_names_]
    for key, table in tables.items():
        numbers, lengths = np.searchsorted(used, table.terms), (table.terms >= 0).sum(1)
        for topic, words, weights, length in zip(
            topics, numbers.tolist(), table.weights.tolist(), lengths.tolist(), strict=True
        ):
            topic[key] = [words[:length], [float(f"{weight:.3g}") for weight in weights[:length]]]
    return {
        "words": list(map(str, model.terms_[used])),
        "topics": topics,
        # The page opens in the order that `top_terms` gives.
        "weighting": "phi" if model.settings_["term_weighting"] == "none" else "tfitf",
    }
