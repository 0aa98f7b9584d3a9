"""The fits of LDA and CFS-LDA, in which every topic is open to every text."""

from dataclasses import replace

from tftm.data.label_space import LabelSpace
from tftm.data.texts import as_texts
from tftm.inference.naming import name_topics_by_terms
from tftm.ranker.signals.signal import NoParams
from tftm.runtime.threads import on_cpu
from tftm.sampling.fit_context import FitContext
from tftm.settings.arguments import CFSSettings, LDASettings
from tftm.text.encoder import Encoder
from tftm.text.training_data import TokenizedCorpus, tokenize
from tftm.topics.cfs_lda import anchor_correlations, anchor_names, find_anchors
from tftm.topics.emphasis import with_emphasis
from tftm.topics.lda import LDASampler
from tftm.topics.model_selection import TopicCountSearch
from tftm.training.shared_steps import (
    FitOptions,
    FitResult,
    check_enough_texts,
    finish_model,
    make_context,
    open_encoder,
    record_training,
    release_texts,
)


@on_cpu()
def fit_lda(settings: LDASettings, texts: object, options: FitOptions) -> FitResult:
    """Choose the number of topics if asked, sample them, and name each after its words."""
    corpus, encoder, context = _start(settings, texts, options)
    lda = LDASampler(corpus, settings, context)
    search, n_topics = TopicCountSearch(corpus, settings, context, lda), settings.n_topics
    if isinstance(n_topics, str):
        n_topics = search.choose_by_penalised_perplexity()
    labels, (topics, chain, _) = lda.sample(n_topics or lda.default_n_topics())
    topics = with_emphasis(topics, corpus, context.workers)

    record = record_training(corpus, corpus.term_support(), chain, context.workers)
    model = finish_model(
        settings, context, corpus, encoder, labels=labels, topics=topics, scorer_name="proportions",
        scorer_params=NoParams(), record=replace(record, search_curve=search.curve),
    )  # fmt: skip
    # A topic that drifted from its seed words still lists them first, so it keeps its number.
    labels = name_topics_by_terms(model, {*lda.given_names, *lda.drifted})
    return FitResult(replace(model, labels=labels), chain.sweep_seconds)


@on_cpu()
def fit_cfs(settings: CFSSettings, texts: object, options: FitOptions) -> FitResult:
    """Fit LDA, and cut each topic down to the terms that correlate with its most probable one."""
    corpus, encoder, context = _start(settings, texts, options)
    lda = LDASampler(corpus, settings, context)
    search, n_topics = TopicCountSearch(corpus, settings, context, lda), settings.n_topics
    if isinstance(n_topics, str):
        n_topics = search.choose_by_penalised_perplexity()
    n_topics = n_topics or search.choose_by_criterion(settings.criterion, settings.topic_counts)
    labels, (topics, chain, _) = lda.sample(n_topics)
    anchors = find_anchors(topics.counts.matrix().T)
    term_lists = anchor_correlations(corpus.documents.counts(corpus.lexicon.n_topical), anchors)
    topics = replace(topics, term_lists=term_lists)

    record = record_training(corpus, corpus.term_support(), chain, context.workers)
    names = anchor_names(
        topics, anchors, labels, lda.given_names, corpus.lexicon.terms, record.support
    )
    model = finish_model(
        settings, context, corpus, encoder, labels=LabelSpace.of_topics(names), topics=topics,
        scorer_name="context", scorer_params=NoParams(),
        record=replace(record, search_curve=search.curve),
    )  # fmt: skip
    return FitResult(model, chain.sweep_seconds)


def _start(
    settings: LDASettings, given_texts: object, options: FitOptions
) -> tuple[TokenizedCorpus, Encoder | None, FitContext]:
    settings.check(options.workers.size)
    encoder, texts = open_encoder(settings), as_texts(given_texts)
    check_enough_texts(texts, options.workers)
    corpus = tokenize(texts, settings, options.workers, options.terms, encoder)
    release_texts(texts, corpus)
    return corpus, encoder, make_context(settings, corpus, encoder, options)
