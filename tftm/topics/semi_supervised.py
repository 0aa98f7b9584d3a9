"""Unlabelled texts in the sampler: each may use the labels that are guessed for it."""

from collections import Counter
from dataclasses import replace

import numpy as np
from scipy import sparse

from tftm.arrays import largest_in_rows, rows_of, with_values
from tftm.data.duplicates import asked_once
from tftm.data.label_space import LabelSpace
from tftm.data.texts import Texts, as_string, select
from tftm.errors import logger
from tftm.inference.scorer import Names
from tftm.sampling.chain import lay_out
from tftm.sampling.fit_context import Run
from tftm.sampling.problem import Problem, TopicTerms
from tftm.settings.schedule import Schedule
from tftm.topics.topic_model import Topics

MOST_TEXTS, MOST_CHARACTERS = 20_000, 10_000_000
_MOST_SCORES = 50_000_000  # texts × labels
_MOST_REPEATS = 30
_SEED_TOKENS = 5  # that one word of a name counts as
_TOKEN_WEIGHT = 0.5  # of an unlabelled text's token
_CANDIDATES, _ALPHA_TOTAL = 3, 0.3
# The least certain texts are left out. Forced on some label, they would make its topic drift.
_SHARE_USED = 0.6
SCHEDULE = Schedule(first_sample=6, n_samples=5, interval=1)


def choose_pool(texts: Texts, rows: np.ndarray, n_labels: int) -> Texts:
    """The texts of some unlabelled rows: each once, none blank, and a sample if they are many."""
    # A fixed order, so that the choice does not rest on the fit's seed.
    rows = rows[np.random.default_rng(0).permutation(len(rows))]
    most = min(MOST_TEXTS, _MOST_SCORES // n_labels)
    if not isinstance(texts, list):
        return select(texts, np.sort(rows[:most]))
    by_text = {as_string(texts[row]).strip(): row for row in rows.tolist()}
    by_text.pop("", None)
    fitting = 1 + int(np.searchsorted(np.cumsum(list(map(len, by_text))), MOST_CHARACTERS))
    chosen = np.array(list(by_text.values())[: min(most, fitting)], int)
    if len(chosen) < len(by_text):
        logger.info("Learning from a sample of %s of the unlabelled texts", f"{len(chosen):,}")
    return select(texts, np.sort(chosen))


def standing_for(texts: Texts, labelled: np.ndarray, others: np.ndarray) -> np.ndarray | None:
    """As how many examples each labelled text counts.

    One that fills the file, but was read only once, counts as it would in a random sample. As a
    single example, it could lose to commoner labels, and all its copies with it.
    """
    if not isinstance(texts, list) or not len(labelled):
        return None
    keys = [[as_string(texts[row]).strip() for row in rows.tolist()] for rows in (labelled, others)]
    read, waiting = (np.array(list(map(Counter(own).__getitem__, keys[0]))) for own in keys)
    by_chance = (read + waiting) * len(labelled) / (len(labelled) + len(others))
    is_short = asked_once(read, by_chance) & np.array(list(map(bool, keys[0])))
    repeats = np.where(is_short, np.minimum(by_chance, _MOST_REPEATS) // read, 1)
    return np.maximum(repeats, 1).astype(np.int64)


class Pool:
    def __init__(self, run: Run, labels: LabelSpace, names: Names) -> None:
        self._run, self._names, self.documents = run, names, run.pool
        self._counts = run.pool.counts(run.lexicon.n_topical)
        self._topics_of = labels.membership().T.tocsr() / np.float32(labels.topics_per_label)

    def seeded(self, labelled: Topics) -> Topics:
        """The labelled texts' topics, with the labels' own words added."""
        words = self._names.documents.counts(self._counts.shape[1])
        by_label = (self._names.by_label(self._topics_of.shape[0]) @ words).sqrt()
        seeds = _SEED_TOKENS * by_label.T @ self._topics_of
        return replace(labelled, counts=TopicTerms.of_matrix(labelled.counts.matrix() + seeds))

    def sample(self, seeded: Topics, chances: sparse.csr_array, name: str) -> Topics:
        """With the unlabelled texts' words added, given their [texts, labels] chances."""
        certainty = chances.max(1).toarray()
        used = np.sort(np.argsort(-certainty, kind="stable")[: int(_SHARE_USED * len(certainty))])
        if not len(self._run.documents) and self.documents.vectors is None:
            # Names are all there is to go by, and they may cover few of the texts.
            name_terms = np.unique(self._names.documents.below(self._counts.shape[1]).terms)
            used = used[self._counts[used][:, name_terms].sum(1) > 0]
        if not self._counts[used].nnz:
            return seeded
        priors = largest_in_rows(chances[used], _CANDIDATES) @ self._topics_of
        shares = priors.data / priors.sum(1)[rows_of(priors)]
        priors = with_values(priors, _ALPHA_TOTAL * shares + 1e-4).sorted_indices()

        # What is known goes in as a document for each topic, with that topic as its one candidate.
        known, n_topics = seeded.counts.matrix(), seeded.counts.n_topics
        fixed = (known.T / _TOKEN_WEIGHT).rint().astype(np.int32)
        counts = sparse.vstack([self._counts[used], fixed], "csr")
        candidates = sparse.vstack([priors, sparse.eye_array(n_topics)], "csr")
        layout = lay_out(Problem(counts, n_topics, candidates, candidates.data, seeded.beta))
        sampled = self._run.chain(name, layout, SCHEDULE, readings=False).counts.matrix()
        added = _TOKEN_WEIGHT * (sampled - fixed.T)
        added = with_values(added, added.data * (added.data > 1e-3))
        return replace(seeded, counts=TopicTerms.of_matrix(known + added))
