"""Fitting LDA: the case in which every topic is open to every document."""

from dataclasses import replace
from typing import Any

import numpy as np

from tftm.data.documents import UNKNOWN
from tftm.data.label_space import LabelSpace
from tftm.data.texts import as_texts
from tftm.inference.naming import named_by_terms
from tftm.runtime.threads import on_cpu
from tftm.sampling.fit_context import Extras, Fit, Run
from tftm.settings.arguments import PUBLIC_TERM_DOCUMENTS, CFSSettings, LDASettings
from tftm.text.encoder import Encoder
from tftm.topics.cfs_lda import anchor_correlations, find_anchors
from tftm.topics.emphasis import emphasised
from tftm.topics.lda import OpenTopics
from tftm.topics.model_selection import Search
from tftm.topics.topic_model import Topics


@on_cpu()
def fit_lda(settings: LDASettings, texts: Any, extras: Extras) -> Fit:
    run = start_run(settings, texts, extras)
    open_topics = OpenTopics(run, settings)
    search, n_topics = Search(run, settings, open_topics), settings.n_topics
    if isinstance(n_topics, str):
        n_topics = search.worthwhile_count()
    labels, (topics, record, _) = open_topics.sample(n_topics or open_topics.usual_count())
    topics = emphasised(run, topics)
    model = run.finish(labels, topics, record, "proportions", {}, search_curve=search.curve)
    # A drifted topic's first words are still its seeds, so it goes by its number.
    labels = named_by_terms(model, {*open_topics.given_names, *open_topics.drifted})
    return Fit(replace(model, labels=labels), None, record.sweep_seconds)


def start_run(settings: LDASettings, texts: Any, extras: Extras) -> Run:
    settings.check(extras.workers.size)
    encoder = None if settings.encoder is None else Encoder.open(settings.encoder)
    return Run(settings, as_texts(texts), extras, encoder=encoder)


@on_cpu()
def fit_cfs(settings: CFSSettings, texts: Any, extras: Extras) -> Fit:
    run = start_run(settings, texts, extras)
    open_topics = OpenTopics(run, settings)
    search, n_topics = Search(run, settings, open_topics), settings.n_topics
    if isinstance(n_topics, str):
        n_topics = search.worthwhile_count()
    n_topics = n_topics or search.best_count(settings.criterion, settings.topic_counts)
    labels, (topics, record, _) = open_topics.sample(n_topics)
    anchors = find_anchors(topics.counts.matrix().T)
    lists = anchor_correlations(run.documents.counts(run.lexicon.n_topical), anchors)
    topics = replace(topics, term_lists=lists)
    names = _anchor_names(run, topics, anchors, labels, open_topics.given_names)
    model = run.finish(
        LabelSpace.of_topics(names), topics, record, "context", {}, search_curve=search.curve
    )
    return Fit(model, None, record.sweep_seconds)


def _anchor_names(
    run: Run, topics: Topics, anchors: np.ndarray, labels: LabelSpace, given: dict[int, str]
) -> list[str]:
    """Where topics share an anchor, those with less of it add their next listed term."""
    words, public = run.lexicon.terms, run.support.by_term >= PUBLIC_TERM_DOCUMENTS
    table, names = topics.top_terms(10, run.public(labels), "none"), list(labels.names)
    for topic in np.argsort(-topics.counts.matrix().max(0).toarray().ravel(), kind="stable"):
        if topic in given or anchors[topic] == UNKNOWN or not public[anchors[topic]]:
            continue
        word = words[anchors[topic]]
        others = (other for other, _ in table.of_topic(topic, words, 10) if other != word)
        choices = [word, *(f"{word}/{other}" for other in others), f"{word} {topic}"]
        free = (name for name in choices if name.strip() and name not in names)
        names[topic] = next(free, names[topic])
    return names
