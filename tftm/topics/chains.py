"""A model states its `Problem`; here its chains are run and watched, and become its topics."""

import html
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from tftm.data.documents import Documents
from tftm.data.label_space import LabelSpace
from tftm.data.splits import assign_folds
from tftm.sampling.chain import ChainRecord, lay_out
from tftm.sampling.fit_context import Run
from tftm.sampling.problem import Problem, TopicTerms
from tftm.settings.schedule import Schedule
from tftm.topics.main_topic import Guide
from tftm.topics.topic_model import Topics

_TOPICS_IN_TENSORBOARD = 200
_LEAST_FOLDS, _TEXTS_A_FOLD = 10, 500  # one fold is held out for TensorBoard's curve


class Sampled(NamedTuple):
    topics: Topics
    record: ChainRecord  # the best chain's, with the seconds of all
    sizes: dict[str, int]  # the layout's, which a later chain may borrow


def topics_of(
    run: Run, counts: TopicTerms, alpha: Any, beta: float, guide: Guide | None = None
) -> Topics:
    settings = run.settings
    weighting = (settings.term_weighting, float(settings.eta), float(settings.gamma))
    return Topics(counts, alpha, beta, weighting, guide=guide)


def sample_topics(
    run: Run,
    labels: LabelSpace,
    problem_of: Callable[[Any], Problem],
    new_text_prior: float | None = None,
    learn_priors: bool = False,
    guide: Guide | None = None,
) -> Sampled:
    """`problem_of` takes rows, or `slice(None)` for all. A new text's prior is by default α."""

    def perplexity_of(texts: Documents) -> Callable[[TopicTerms, Any, float], float]:
        return lambda counts, alpha, beta: topics_of(
            run, counts, new_text_prior or alpha, beta, guide
        ).perplexity(texts)

    def page(counts: TopicTerms) -> str:
        return _top_terms_page(run, labels, topics_of(run, counts, 0, beta))

    layout, schedule = lay_out(problem_of(slice(None)), run.workers), run.settings.schedule()
    beta = layout.problem.beta
    watching = None if run.held_out is None else perplexity_of(run.held_out)
    estimates = []
    for name in (f"chain-{number + 1}" for number in range(run.settings.n_chains)):
        watcher = run.watcher(name, held_out_perplexity=watching, top_terms=page)
        estimates.append(run.chain(name, layout, schedule, watcher, learn_priors=learn_priors))
    sizes = layout.sizes
    del layout
    best = min(estimates, key=lambda estimate: estimate.record.curve[-1][1])
    # Chains can be averaged only where a topic is the same in each, since it is its label.
    same = labels.supervised and labels.topics_per_label == 1 and labels.background_topics <= 1
    kept = [estimate.counts for estimate in (estimates if same else [best])]
    mean = sum(counts.matrix() for counts in kept) / len(kept)
    counts = TopicTerms.of_matrix(mean, np.mean([each.topic_frequency for each in kept], 0))
    record = replace(
        best.record, sweep_seconds=sum(each.record.sweep_seconds for each in estimates)
    )

    if run.logdir and watching is None and run.workers.size == 1:
        # A chain of its own, so that asking for curves does not change the model.
        n_folds = max(_LEAST_FOLDS, len(run.documents) // _TEXTS_A_FOLD)
        folds = assign_folds(
            run.documents.fingerprints(), np.random.default_rng([run.seed, 1]), n_folds
        )
        watching = perplexity_of(run.documents[folds == 0])
        watcher = run.watcher("held-out", held_out_perplexity=watching, training=False)
        if folds.any():
            smaller = lay_out(problem_of(np.flatnonzero(folds)), like=sizes)
            run.chain(
                "held-out",
                smaller,
                Schedule(record.sweep, 1, 1),
                watcher,
                learn_priors=learn_priors,
            )
    return Sampled(
        topics_of(run, counts, new_text_prior or record.alpha, record.beta, guide), record, sizes
    )


def _top_terms_page(run: Run, labels: LabelSpace, topics: Topics) -> str:
    """For TensorBoard, which reads Markdown but leaves a `pre` block's text alone."""
    table = topics.top_terms(10, run.public(labels))
    largest = np.argsort(-topics.counts.topic_total.numpy())[:_TOPICS_IN_TENSORBOARD]
    names, words = labels.topic_names, run.lexicon.terms
    lines = (
        f"{names[topic]}: " + ", ".join(word for word, _ in table.of_topic(topic, words, 10))
        for topic in np.sort(largest)
    )
    return "<pre>" + html.escape("\n".join(lines)) + "</pre>"
