"""Settling each training text on a main topic, as k-means settles points on centres."""

import numpy as np
from scipy import sparse

from tftm.models.clusters import Choices, ClusteredTexts
from tftm.models.run import Run
from tftm.sampling.problem import Problem
from tftm.scoring.main_topic import Guide, prior_tokens

_REPAIRS, _ROUNDS, _SPLITTING_ROUNDS = 5, 3, 6


def settle(run: Run, problem: Problem, start: np.ndarray) -> tuple[sparse.csr_array, Guide]:
    """Each document's [documents, topics] prior tokens, from a first chain's [terms, topics]."""
    documents, n_topics, lengths = run.documents, problem.n_topics, problem.counts.sum(1)
    rows = np.flatnonzero(lengths if documents.vectors is None else documents.lengths)
    # A text that is repeated 500 times would otherwise be given a topic of its own.
    _, distinct, copy_of = np.unique(
        documents.fingerprints()[rows], return_index=True, return_inverse=True
    )
    texts = ClusteredTexts(documents, problem, rows[distinct], run.team)
    main = texts.choose(texts.of_counts(start)).best
    for repair in range(_REPAIRS + 1):
        for _ in range(_ROUNDS):
            choices = texts.choose(texts.clusters(main, n_topics), main)
            main = choices.best
        if repair < _REPAIRS:
            main = _repaired(run, problem, texts, choices, repair)

    tokens = (prior_tokens(lengths[rows]).astype(np.int64), (rows, main[copy_of]))
    guide = texts.clusters(main, n_topics).guide
    return sparse.csr_array(tokens, shape=(len(documents), n_topics)), guide


def _repaired(
    run: Run, problem: Problem, texts: ClusteredTexts, choices: Choices, number: int
) -> np.ndarray:
    """Give up topics that are little missed, to split those that gain more by it.

    Moving one text at a time never parts two themes that share a topic.
    """
    main, n_topics = choices.best, problem.n_topics
    halves, gains = _split(texts, main, n_topics, np.random.default_rng([run.seed, 5, number]))
    gains, losses = (
        run.team.sum(np.bincount(main, own, n_topics)) for own in (gains, choices.lead)
    )
    if problem.reserved is not None:
        gains[problem.reserved], losses[problem.reserved] = 0, np.inf

    repaired, is_touched = main.copy(), np.zeros(n_topics, bool)
    splits = (topic for topic in np.argsort(-gains, kind="stable") if not is_touched[topic])
    for spare in np.argsort(losses, kind="stable"):
        if is_touched[spare] or np.isinf(losses[spare]):
            continue
        own = main == spare
        heir = run.team.sum(np.bincount(choices.runner_up[own], minlength=n_topics)).argmax()
        is_touched[[spare, heir if losses[spare] else spare]] = True
        split = next(splits, None)
        if split is None or gains[split] <= losses[spare]:
            break
        is_touched[split] = True
        repaired[own] = choices.runner_up[own]
        repaired[(main == split) & (halves == 1)] = spare
    return repaired


def _split(
    texts: ClusteredTexts, main: np.ndarray, n_topics: int, generator: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Every topic in two: each text's half, and the log odds that it gains there."""
    whole = texts.fit_to(texts.clusters(main, n_topics), main, is_own=True)
    parts = 2 * main + generator.integers(2, size=len(main))
    for _ in range(_SPLITTING_ROUNDS):
        clusters = texts.clusters(parts, 2 * n_topics)
        staying = texts.fit_to(clusters, parts, is_own=True)
        moving = texts.fit_to(clusters, parts ^ 1, is_own=False)
        parts = parts ^ (moving > staying)
    return parts % 2, np.maximum(staying, moving) - whole
