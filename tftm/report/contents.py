"""Everything that the page shows, as plain values that JSON accepts.

An item is what the page lists: a label, with its one or more topics, or a topic of no label.
"""

from collections.abc import Iterable, Iterator
from numbers import Integral
from typing import Any

import numpy as np

from tftm.active.mistakes import find_mistakes, list_mistakes
from tftm.data.targets import read_truth
from tftm.data.texts import as_texts, n_texts
from tftm.errors import UserError
from tftm.estimators.base import TopicModel
from tftm.inference.fitted_model import FittedModel
from tftm.report import about, label_map
from tftm.report import word_lists as terms
from tftm.report.examples import list_examples
from tftm.report.measures import judge
from tftm.report.tallies import Split, Tally, count_texts, count_unmatched


def gather(
    estimator: TopicModel,
    texts: Any,
    labels: Any,
    ids: Iterable[Any] | None,
    groups: Iterable[Any] | None,
    split: Split,
    examples: int,
    mistakes: bool,
    min_documents: int,
) -> dict[str, Any]:
    if not isinstance(estimator, TopicModel):
        raise UserError(f"a report needs a fitted tftm model, not {type(estimator).__name__}")
    for name, value, least in ("examples", examples, 0), ("min_documents", min_documents, 1):
        if not isinstance(value, Integral) or value < least:
            raise UserError(f"{name} must be a whole number from {least} up, not {value!r}")
    model, texts = estimator.fitted_, as_texts(texts)
    if not (size := n_texts(texts)):
        raise UserError("there are no texts to report on")
    if examples and not isinstance(texts, list):
        raise UserError("a count matrix has no texts to quote; leave out examples")
    ids, groups = _one_each(ids, size, "ids"), _one_each(groups, size, "groups")
    items, supervised = _items(model), model.labels.supervised
    labels = list(labels) if isinstance(labels, Iterator) else labels
    given = read_truth(labels if supervised else None, size, model.labels, optional=True)

    counts = count_texts(estimator, texts, labels, groups, split)
    quality, figures, answers = judge(model, texts, given, groups, bool(examples or mistakes))
    for item, own in zip(items, figures, strict=False):
        if own["support"] or own["suggested"]:
            item["figures"] = own
    ranked = answers.rankings if answers else None
    found = []
    if mistakes and ranked:
        found = list_mistakes(find_mistakes(model, given, ranked, figures), given)

    return {
        "supervised": supervised,
        "trained_on": model.record.n_texts,
        "texts": size,
        "labelled": len(given.rows),
        "has_examples": bool(examples),
        "sought_mistakes": bool(mistakes and ranked),
        "min_documents": int(min_documents),
        "items": items,
        "unmatched": supervised and count_unmatched(estimator, texts, labels, min_documents),
        # Their numbers follow those of the labels that the model has.
        "unseen": list(map(str, given.labels[len(model.labels) :])),
        **_neighbours(model, items, counts["groups"], min_documents),
        **list_examples(model, texts, given, ranked, found, ids, int(examples)),
        **terms.term_lists(model, min_documents),
        **counts,
        **quality,
        **about.describe(model),
    }


def _neighbours(
    model: FittedModel, items: list[dict[str, Any]], tallies: list[Tally], min_documents: int
) -> dict[str, Any]:
    """The map, and each item's similar ones. Both favour what is common in the report's texts."""
    counts = tallies[0]["counts"] if tallies else {}

    def commonness(number: int) -> tuple[float, ...]:
        counted, estimate, *_ = counts.get(number, (0, 0))
        return estimate or counted, items[number]["size"], items[number]["share"]

    commonest = np.array(sorted(range(len(items)), key=commonness, reverse=True))
    vectors = label_map.item_vectors(model, [item["topics"] for item in items], min_documents)
    similar = label_map.similar(vectors, commonest)
    return {
        "map": label_map.places(vectors, commonest),
        "similar": {number: others for number, others in enumerate(similar) if others},
    }


def _one_each(values: Iterable[Any] | None, size: int, name: str) -> list[Any] | None:
    listed = None if values is None else list(values)
    if isinstance(values, str):
        raise UserError(f"`{name}` must hold a value for each text, not be a column's name")
    if listed is not None and len(listed) != size:
        raise UserError(f"there are {size:,} texts, but `{name}` has {len(listed):,} values")
    return listed


def _items(model: FittedModel) -> list[dict[str, Any]]:
    labels, examples = model.labels, model.record.examples
    items: list[dict[str, Any]] = []
    if labels.supervised:
        for number, (label, name) in enumerate(zip(labels.labels, labels.names, strict=True)):
            own = {
                "name": name,
                "topics": list(labels.topics_of(number)),
                "size": int(examples[number]),
            }
            items.append(own | ({"key": str(label)} if str(label) != name else {}))
    owned = sum(len(item["topics"]) for item in items)
    items += [
        {"name": name, "topics": [topic], "size": 0, "background": labels.supervised}
        for topic, name in enumerate(labels.topic_names[owned:], owned)
    ]
    tokens = model.topics.counts.topic_total.numpy().astype(np.float64)
    shares = tokens / max(tokens.sum(), 1e-9)
    for item in items:
        item["share"] = round(float(shares[item["topics"]].sum()), 6)
    return items
