"""Everything that the page shows, as plain values that JSON accepts.

An item is what the page lists: a label, with its one or more topics, or a topic of no label.
"""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np

from tftm.errors import UserError
from tftm.models.base import TopicModel
from tftm.models.labeled import LabeledLDA
from tftm.report import about, label_map, measures, quotations, terms
from tftm.text.documents import as_texts, n_texts


def gather(
    model: Any,
    texts: Any,
    labels: Any,
    ids: Iterable[Any] | None,
    groups: Iterable[Any] | None,
    by: Iterable[Any] | None,
    by_name: str | None,
    examples: int,
    min_documents: int,
) -> dict[str, Any]:
    if not isinstance(model, TopicModel):
        raise UserError(f"a report needs a fitted tftm model, not {type(model).__name__}")
    for name, value, least in ("examples", examples, 0), ("min_documents", min_documents, 1):
        if not isinstance(value, Integral) or value < least:
            raise UserError(f"{name} must be a whole number from {least} up, not {value!r}")
    items, texts = _items(model._fitted), as_texts(texts)
    if not (size := n_texts(texts)):
        raise UserError("there are no texts to report on")
    if examples and not isinstance(texts, list):
        raise UserError("a count matrix has no texts to quote; leave out examples")
    ids, groups, by = (
        _one_each(values, size, name)
        for name, values in (("ids", ids), ("groups", groups), ("by", by))
    )
    supervised = isinstance(model, LabeledLDA)
    given = measures.read_given(model, labels if supervised else None, size)

    counts = measures.count_texts(model, texts, given, by, groups)
    quality, figures, answers = measures.judge(model, texts, given, groups, bool(examples))
    for item, own in zip(items, figures, strict=False):
        item["figures"] = own
    if examples:
        quoted = quotations.quote(model, texts, given, answers, figures, ids, int(examples))
        for (number, kind), found in quoted.items():
            items[number][kind] = found

    vectors = label_map.item_vectors(model, [item["topics"] for item in items], min_documents)
    commonest = np.lexsort([[-item[key] for item in items] for key in ("share", "size")])
    for item, similar in zip(items, label_map.similar(vectors, commonest), strict=True):
        item["similar"] = similar
    return {
        "supervised": supervised,
        "trained_on": int(model.n_documents_),
        "texts": size,
        "labelled": sum(each is not None for each in given),
        "by": str(by_name or "group"),
        "has_examples": bool(examples),
        "min_documents": int(min_documents),
        "items": items,
        "map": label_map.places(vectors, commonest),
        **terms.term_lists(model, min_documents),
        **counts,
        **quality,
        **about.describe(model),
    }


def _one_each(values: Iterable[Any] | None, size: int, name: str) -> list[Any] | None:
    listed = None if values is None else list(values)
    if isinstance(values, str):
        raise UserError(f"`{name}` must hold a value for each text, not be a column's name")
    if listed is not None and len(listed) != size:
        raise UserError(f"there are {size:,} texts, but `{name}` has {len(listed):,} values")
    return listed


def _items(model: Any) -> list[dict[str, Any]]:
    items: list[dict[str, Any]] = []
    each = model.settings_.get("topics_per_label", 1)
    if supervised := isinstance(model, LabeledLDA):
        for number, key in enumerate(map(str, model.classes_.tolist())):
            name, size = model.label_names_[number], int(model.label_counts_[number])
            topics = list(range(number * each, (number + 1) * each))
            items.append({"name": name, "topics": topics, "size": size})
            if key != name:
                items[-1]["key"] = key
    items += [
        {"name": model.topic_names_[topic], "topics": [topic], "size": 0, "background": supervised}
        for topic in range(len(items) * each, len(model.topic_names_))
    ]
    tokens = model.topic_term_counts_.sum(1, dtype=np.float64)
    shares = tokens / max(tokens.sum(), 1e-9)
    for item in items:
        item["share"] = round(float(shares[item["topics"]].sum()), 6)
    return items
