"""Fitting the ranker: signals fold by fold, then the blend, the network and the cut on their
answers."""

import threading
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from tftm.arrays import largest_in_rows
from tftm.data.documents import Documents
from tftm.errors import UserError
from tftm.inference.scorer import Learned, Lessons, OutOfFold, State, Training
from tftm.ranker.associations import Examples
from tftm.ranker.fold_model import Judge, Shortlists
from tftm.ranker.linear_stacker import Ballots, Blend, fit_blend
from tftm.ranker.network import FOR_SOME_FOLDS, USUAL
from tftm.ranker.plan import hold_out
from tftm.ranker.self_training import Taught, teach
from tftm.ranker.signals import SIGNALS
from tftm.ranker.stacking import Answered, are_true, weigh
from tftm.ranker.training_set import Material
from tftm.ranker.unmeasured import unmeasured_state
from tftm.runtime.threads import map_in_threads
from tftm.topics.topic_model import Topics

_LEAST_DEPTH, _DEPTH_A_LABEL = 16, 5
# Among a thesaurus's subjects, a text matches many names by chance, and they take longer to sort.
_THESAURUS_LABELS, _THESAURUS_DEPTH, _THESAURUS_STEPS = 5000, 60, 2000
_BLEND_TEXTS = 2500
# The limit on BLAS's threads is the whole process's, so fits take turns to set and restore it.
_BLAS_LIMIT = threading.Lock()


def fit_ranker(training: Training) -> Lessons:
    # On one thread BLAS adds in one order, on any number of cores. Folds fill the cores instead.
    with _BLAS_LIMIT, threadpool_limits(1, "blas"):
        return _Folds(training).fit()


class _Folds:
    def __init__(self, training: Training) -> None:
        optional = list(SIGNALS)[1:]
        if not set(training.omit_signals) <= set(optional):
            raise UserError(f"omit_signals may name only {', '.join(optional)}")
        self.training, self.truth = training, training.truth.astype(np.float32)
        n_texts, n_labels = self.truth.shape
        fingerprints, generator = training.documents.fingerprints(), self._generator(0)
        # Questions may repeat labelled texts. To stand in for them, so must held-out texts.
        ties = fingerprints if training.questions is None else np.arange(n_texts)
        # Beside learning from a pool or encoding the texts, more folds cost little.
        has_extras = len(training.pool.documents) > 0 or training.documents.vectors is not None
        every_fold = training.every_fold or has_extras
        has_thesaurus = training.names.listed.sum() > _THESAURUS_LABELS
        self.held = hold_out(
            ties, training.groups, self.truth, generator, every_fold, has_thesaurus
        )
        self.folds, self.n_folds = self.held.folds, self.held.n_folds
        self.question_folds = np.arange(len(training.questions or ())) % max(self.n_folds, 1)
        distinct = np.unique(fingerprints, return_index=True)[1]
        if len(distinct) > 1 and not self.folds.any():
            raise UserError(
                "every text is in one group, or tied to it by a copy, so none can be held out; "
                "give finer groups, or none"
            )
        # Copies that share a fold are all new to it, as they never are to the final model. So one
        # of them speaks for all.
        self.speaks = np.isin(np.arange(n_texts), np.unique(ties, return_index=True)[1])
        self.material = Material(training, distinct)
        wanted = (name for name in SIGNALS if name not in training.omit_signals)
        self.signals = [name for name in wanted if SIGNALS[name].applies(self.material)]
        self.voters = [voter for name in self.signals for voter in SIGNALS[name].voters]
        # A shortlist holds every label, if that is not many more.
        depth = max(_LEAST_DEPTH, _DEPTH_A_LABEL * self.truth.nnz // max(n_texts, 1))
        self.depth = depth if n_labels > 2 * depth else n_labels
        self.regimen = FOR_SOME_FOLDS if self.held.is_partial else USUAL
        if has_thesaurus:
            self.depth = max(self.depth, _THESAURUS_DEPTH)
            self.regimen = self.regimen._replace(n_steps=_THESAURUS_STEPS)

    def fit(self) -> Lessons:
        final, measured = self.training.overlap.both(lambda: self._teach(None), self._measure)
        rows = np.arange(len(self.folds))
        state: State = {
            "units": self.material.unit_state,
            "depth": self.depth,
            "signals": final.states,
            "trained": self.material.known(rows),
        }
        guessed = largest_in_rows(final.chances, 1).sign()
        if measured is None:
            judge = self._judge(final, rows)
            state |= unmeasured_state(judge, self.material.pool, self.signals, self.depth)
            return Lessons(state, final.topics, None, guessed)
        return Lessons(state | measured[0], final.topics, measured[1], guessed)

    def _measure(self) -> tuple[State, OutOfFold] | None:
        if not self.n_folds:
            return None
        rows = self.held.rows
        parts = np.append(self.held.parts[rows], self.question_folds)
        blend, lists = self._answer(parts)
        answered = Answered(self.truth[rows], self.speaks[rows], self._fitting()[rows], parts)
        state, rankings = weigh(
            lists, answered, self.truth, "encoder" in self.signals, self._generator(2), self.regimen
        )
        counted = np.flatnonzero(answered.speaks)
        return state | {"blend": blend}, OutOfFold(rankings, self.held.n_dealt, rows, counted)

    def _teach(self, fold: int | None) -> Taught:
        """Without one fold, or with all."""
        training, rows = self.training, np.flatnonzero(self.folds != fold)
        name = "ranker" if fold is None else f"fold-{fold + 1}"

        def compute() -> list:
            own = training.topics if fold is None else partial(training.refit_topics, rows, name)
            taught = rows if training.repeats is None else np.repeat(rows, training.repeats[rows])
            examples = Examples(self.material, taught, self._seed(1 if fold is None else 3 + fold))
            states, topics, chances = teach(training, examples, self.signals, own, name)
            return [states, topics.to_state(), chances]

        states, topics, chances = training.remember(f"{name}-signals", compute)
        return Taught(states, Topics.of_state(topics), chances)

    def _judge(self, taught: Taught, rows: np.ndarray) -> Judge:
        learned = Learned(taught.states, taught.topics, self.training.labels)
        return Judge(self.material, learned, rows)

    def _answer(self, parts: np.ndarray) -> tuple[Blend, Shortlists]:
        """The final blend, and the shortlist of each held-out text and then of each question."""
        training, n_parts = self.training, int(parts.max()) + 1
        folds = np.append(self.folds[self.held.rows], self.question_folds)

        def vote(fold: int) -> tuple[Judge, Documents, Ballots, np.ndarray]:
            judge = self._judge(self._teach(fold), np.flatnonzero(self.folds != fold))
            rows = np.flatnonzero(self.folds == fold)
            held = [training.documents[rows]]
            if training.questions is not None:
                held.append(training.questions[self.question_folds == fold])
            documents = judge.as_new(held)
            # A text has one say, however often it is repeated.
            distinct = held[0].distinct_rows()
            some = self._generator(10 + fold).permutation(distinct)[: _BLEND_TEXTS // self.n_folds]
            labels, votes = judge.votes(documents[some], self.voters)
            right = are_true(self.truth[rows[some]], labels) & (labels >= 0)
            return judge, documents, Ballots(votes, labels >= 0, right), self.held.parts[rows[some]]

        judges, held, ballots, casts = zip(*map_in_threads(vote, range(self.n_folds)), strict=True)
        every = Ballots(*map(np.concatenate, zip(*ballots, strict=True)))
        cast_in = np.concatenate(casts)

        def blend_without(part: int | None) -> Blend:
            return fit_blend(self.voters, Ballots(*(each[cast_in != part] for each in every)))

        *blends, final = map_in_threads(blend_without, [*range(n_parts), None])

        def shortlist(cell: int) -> Shortlists:
            fold, part = divmod(cell, n_parts)
            documents = held[fold][parts[folds == fold] == part]
            return judges[fold].shortlists(documents, blends[part], self.depth)

        cells = folds * n_parts + parts
        found = map_in_threads(shortlist, np.unique(cells).tolist())
        order = np.argsort(np.argsort(cells, kind="stable"))
        lists = Shortlists(*(np.concatenate(each)[order] for each in zip(*found, strict=True)))
        return final, lists

    def _fitting(self) -> np.ndarray:
        """Which texts have a label that was known without their fold."""
        fitting = np.zeros(len(self.folds), bool)
        for fold in range(self.n_folds):
            held = self.folds == fold
            fitting[held] = self.truth[held] @ self.material.known(np.flatnonzero(~held)) > 0
        return fitting

    def _seed(self, stage: int) -> list[int]:
        return [self.training.seed, 3, stage]

    def _generator(self, stage: int) -> np.random.Generator:
        return np.random.default_rng(self._seed(stage))
