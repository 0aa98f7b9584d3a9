"""Gathering everything that the report page shows, as plain values that JSON accepts.

An item is what the page lists: a label, with its one or more topics, or a topic of no label.
"""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from datetime import date
from numbers import Integral
from pathlib import PureWindowsPath
from typing import NotRequired, TypedDict

import numpy as np

from tftm.data.targets import read_truth
from tftm.data.texts import as_texts, n_texts
from tftm.errors import UserError
from tftm.estimators.base import TopicModel
from tftm.inference.fitted_model import FittedModel
from tftm.report import label_map
from tftm.report.examples import list_examples
from tftm.report.measures import measure_accuracy
from tftm.report.tallies import CountOptions, Tally, count_texts, count_unmatched
from tftm.report.word_lists import term_lists
from tftm.runtime.files import PathLike
from tftm.settings.arguments import kind_of_setting
from tftm.settings.kinds import kind_by_estimator_name
from tftm.version import __version__

# Settings of other kinds may hold paths or the user's word lists, so their values are not shown.
_PUBLIC_SETTING_KINDS = ("int", "ints", "float", "bool", "str")


class ReportItem(TypedDict):
    """A label, or a topic that belongs to no label."""

    name: str
    topics: list[int]
    size: int  # the number of training examples
    share: NotRequired[float]  # its topics' share of the training tokens
    key: NotRequired[str]  # the label itself, if that differs from its name
    background: NotRequired[bool]
    figures: NotRequired[Mapping[str, object]]  # its precision, recall and so on


def gather_contents(
    estimator: TopicModel,
    texts: object,
    labels: object,
    ids: Iterable[object] | None,
    groups: Iterable[object] | None,
    count_options: CountOptions,
    examples: int,
    mistakes: bool,
    min_documents: int,
) -> dict[str, object]:
    """Return the page's data. The arguments are as for `Report`."""
    if not isinstance(estimator, TopicModel):
        raise UserError(f"a report needs a fitted tftm model, not {type(estimator).__name__}")
    for name, value, minimum in ("examples", examples, 0), ("min_documents", min_documents, 1):
        if not isinstance(value, Integral) or value < minimum:
            raise UserError(f"{name} must be a whole number from {minimum} up, not {value!r}")
    model, texts = estimator.fitted_, as_texts(texts)
    if not (size := n_texts(texts)):
        raise UserError("there are no texts to report on")
    if examples and not isinstance(texts, list):
        raise UserError("a count matrix has no texts to quote; leave out examples")
    ids, groups = _one_per_text(ids, size, "ids"), _one_per_text(groups, size, "groups")
    items, supervised = _items(model), model.labels.supervised
    labels = list(labels) if isinstance(labels, Iterator) else labels
    given = read_truth(labels if supervised else None, size, model.labels, optional=True)

    counts = count_texts(estimator, texts, labels, groups, count_options)
    accuracy = measure_accuracy(model, texts, given, groups, bool(examples), mistakes)
    for number, metrics in accuracy.by_label.items():
        items[number]["figures"] = metrics
    ranked = accuracy.rankings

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
        **list_examples(model, texts, given, ranked, accuracy.mistakes, ids, int(examples)),
        **term_lists(model, min_documents),
        **counts,
        **accuracy.overall,
        **_describe_model(model),
    }


def _neighbours(
    model: FittedModel, items: list[ReportItem], tallies: list[Tally], min_documents: int
) -> dict[str, object]:
    """Return the map, and each item's similar items. Both favour those common in these texts."""
    counts = tallies[0]["counts"] if tallies else {}

    def commonness(number: int) -> tuple[float, ...]:
        counted, estimate, *_ = counts.get(number, (0, 0))
        return estimate or counted or 0, items[number]["size"], items[number]["share"]

    commonest = np.array(sorted(range(len(items)), key=commonness, reverse=True))
    vectors = label_map.item_vectors(model, [item["topics"] for item in items], min_documents)
    similar = label_map.similar_items(vectors, commonest)
    return {
        "map": label_map.map_points(vectors, commonest),
        "similar": {number: others for number, others in enumerate(similar) if others},
    }


def _one_per_text(values: Iterable[object] | None, size: int, name: str) -> list[object] | None:
    listed = None if values is None else list(values)
    if isinstance(values, str):
        raise UserError(f"`{name}` must hold a value for each text, not be a column's name")
    if listed is not None and len(listed) != size:
        raise UserError(f"there are {size:,} texts, but `{name}` has {len(listed):,} values")
    return listed


def _items(model: FittedModel) -> list[ReportItem]:
    labels, examples = model.labels, model.record.examples
    items: list[ReportItem] = []
    if labels.supervised:
        for number, (label, name) in enumerate(zip(labels.labels, labels.names, strict=True)):
            topics = list(labels.topics_of(number))
            item: ReportItem = {"name": name, "topics": topics, "size": int(examples[number])}
            if str(label) != name:
                item["key"] = str(label)
            items.append(item)
    n_label_topics = sum(len(item["topics"]) for item in items)
    items += [
        {"name": name, "topics": [topic], "size": 0, "background": labels.supervised}
        for topic, name in enumerate(labels.topic_names[n_label_topics:], n_label_topics)
    ]
    tokens = model.topics.counts.topic_total.numpy().astype(np.float64)
    shares = tokens / max(tokens.sum(), 1e-9)
    for item in items:
        item["share"] = round(float(shares[item["topics"]].sum()), 6)
    return items


def describe_sources(
    data_name: PathLike | Sequence[PathLike] | None, model_name: PathLike | None
) -> dict[str, object]:
    """Return the names of the data and model files, and today's date."""
    return {
        "data_name": _file_names(data_name),
        "model_name": _file_names(model_name),
        "date": date.today().isoformat(),
    }


def _file_names(paths: PathLike | Sequence[PathLike] | None) -> str:
    """Join the files' names without their folders, which may name people.

    Either kind of slash ends a folder.
    """
    listed = [paths] if isinstance(paths, str | os.PathLike) else paths or []
    return ", ".join(PureWindowsPath(path).name for path in listed)


def _describe_model(model: FittedModel) -> dict[str, object]:
    """Return how the model was trained, without paths or the user's word lists."""
    kind, lexicon, record = kind_by_estimator_name(model.kind), model.lexicon, model.record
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
            [field.name, _shown_setting(model.settings[field.name], kind_of_setting(field))]
            for field in fields(kind.settings)
            if field.name in model.settings
        ],
        "curve": [[int(sweep), round(float(value), 2)] for sweep, value in record.perplexity_curve],
    }


def _shown_setting(value: object, kind: str) -> str:
    if value is None:
        return "default"
    return str(value) if kind in _PUBLIC_SETTING_KINDS else "given, not shown"
