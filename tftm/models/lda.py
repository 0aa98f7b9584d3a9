"""Fitting LDA: the case in which every topic is open to every document."""

from dataclasses import replace
from typing import Any

from tftm.core.settings import LDASettings
from tftm.models.emphasis import emphasised
from tftm.models.naming import named_by_terms
from tftm.models.open_topics import OpenTopics
from tftm.models.run import Extras, Fit, Run
from tftm.models.topic_count import Search
from tftm.runtime.threads import on_cpu
from tftm.text.encoder import Encoder
from tftm.text.inputs import as_texts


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
    settings.check(extras.team.size)
    encoder = None if settings.encoder is None else Encoder.open(settings.encoder)
    return Run(settings, as_texts(texts), extras, encoder=encoder)
