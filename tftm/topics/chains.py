"""Running a model's Gibbs chains, with their TensorBoard curves, and making topics of them."""

import html
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from tftm.data.documents import Documents
from tftm.data.label_space import LabelSpace
from tftm.data.privacy import Support
from tftm.data.splits import assign_folds
from tftm.sampling.chain import ChainRecord, ChainResult, lay_out
from tftm.sampling.fit_context import FitContext
from tftm.sampling.problem import Problem, TopicTerms
from tftm.settings.arguments import PUBLIC_TERM_DOCUMENTS, ModelSettings
from tftm.settings.schedule import Schedule
from tftm.text.training_data import TokenizedCorpus
from tftm.topics.main_topic import MainTopicPrior
from tftm.topics.topic_model import Topics

type Rows = np.ndarray | slice
type Alpha = float | np.ndarray

_MAX_TOPICS_IN_TENSORBOARD = 200
# TensorBoard's held-out curve is measured on one fold: a tenth of the texts, and at most about 500.
_MIN_FOLDS = 10
_TEXTS_PER_FOLD = 500


class SampledTopics(NamedTuple):
    topics: Topics
    record: ChainRecord  # The best chain's record, with the seconds that all chains took.
    # A later chain that is padded to the same sizes reuses this one's compiled sweep.
    layout_sizes: dict[str, int] | None


def make_topics(
    settings: ModelSettings,
    counts: TopicTerms,
    alpha: Alpha,
    beta: float,
    guide: MainTopicPrior | None = None,
) -> Topics:
    weighting = (settings.term_weighting, float(settings.eta), float(settings.gamma))
    return Topics(counts, alpha, beta, weighting, guide=guide)


def sample_topics(
    corpus: TokenizedCorpus,
    labels: LabelSpace,
    problem_for: Callable[[Rows], Problem],
    settings: ModelSettings,
    context: FitContext,
    new_text_prior: float | None = None,
    learn_priors: bool = False,
    guide: MainTopicPrior | None = None,
) -> SampledTopics:
    """Run `settings.n_chains` chains on the whole corpus, and combine them.

    `problem_for` states the sampler's problem for some rows of the corpus. `new_text_prior` is a
    new text's prior for one topic; by default it is the chain's own α.
    """

    def topics_from(counts: TopicTerms, alpha: Alpha, beta: float) -> Topics:
        return make_topics(settings, counts, new_text_prior or alpha, beta, guide)

    def perplexity_on(texts: Documents) -> Callable[[TopicTerms, Alpha, float], float]:
        return lambda counts, alpha, beta: topics_from(counts, alpha, beta).perplexity(texts)

    layout = lay_out(problem_for(slice(None)), context.workers)
    beta, sizes, support = layout.problem.beta, layout.sizes, cache(corpus.term_support)

    def top_terms_page(counts: TopicTerms) -> str:
        return _top_terms_page(topics_from(counts, 0, beta), labels, corpus, support())

    held_out_curve = None if context.held_out is None else perplexity_on(context.held_out)
    chains = []
    for number in range(settings.n_chains):
        name = f"chain-{number + 1}"
        watcher = replace(
            context.watcher(name), held_out_perplexity=held_out_curve, top_terms=top_terms_page
        )
        chains.append(
            context.run_chain(name, layout, settings.schedule(), watcher, learn_priors=learn_priors)
        )
    del layout  # It is as large as the corpus.
    counts, record = _combine(chains, labels)

    if context.logdir and context.held_out is None and context.workers.size == 1:
        # The held-out curve gets a chain of its own, so asking for it does not change the model.
        n_folds = max(_MIN_FOLDS, len(corpus.documents) // _TEXTS_PER_FOLD)
        rng = np.random.default_rng([context.seed, 1])
        folds = assign_folds(corpus.documents.fingerprints(), rng, n_folds)
        if folds.any():
            curve = perplexity_on(corpus.documents[folds == 0])
            watcher = replace(
                context.watcher("held-out"), held_out_perplexity=curve, training=False
            )
            smaller = lay_out(problem_for(np.flatnonzero(folds)), like=sizes)
            schedule = Schedule(record.sweep, 1, 1)
            context.run_chain("held-out", smaller, schedule, watcher, learn_priors=learn_priors)
    topics = topics_from(counts, record.alpha, record.beta)
    return SampledTopics(topics, record, sizes if context.workers.size == 1 else None)


def _combine(chains: list[ChainResult], labels: LabelSpace) -> tuple[TopicTerms, ChainRecord]:
    """Average the chains if topic k is label k in each of them. Otherwise keep the best."""
    best = min(chains, key=lambda chain: chain.record.curve[-1][1])
    are_aligned = (
        labels.supervised and labels.topics_per_label == 1 and labels.background_topics <= 1
    )
    kept = [chain.counts for chain in (chains if are_aligned else [best])]
    mean = sum(counts.matrix() for counts in kept) / len(kept)
    topic_frequency = np.mean([counts.topic_frequency for counts in kept], 0)
    seconds = sum(chain.record.sweep_seconds for chain in chains)
    return TopicTerms.of_matrix(mean, topic_frequency), replace(best.record, sweep_seconds=seconds)


def _top_terms_page(
    topics: Topics, labels: LabelSpace, corpus: TokenizedCorpus, support: Support
) -> str:
    """List the largest topics' words. TensorBoard reads Markdown, except in a `pre` block."""
    is_public = partial(
        support.public, label_of_topic=labels.label_of_topic, min_documents=PUBLIC_TERM_DOCUMENTS
    )
    table = topics.top_terms(10, is_public)
    largest = np.argsort(-topics.counts.topic_total.numpy())[:_MAX_TOPICS_IN_TENSORBOARD]
    names, words = labels.topic_names, corpus.lexicon.terms
    lines = (
        f"{names[topic]}: " + ", ".join(word for word, _ in table.of_topic(topic, words, 10))
        for topic in np.sort(largest)
    )
    return "<pre>" + html.escape("\n".join(lines)) + "</pre>"
