"""Fitting the ranker: signals fold by fold, then the blend, the network and the cut on their
answers."""

import threading
from collections.abc import Sequence

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from tftm.core.answers import Choice, Rankings
from tftm.core.documents import Documents
from tftm.core.folds import deal_folds
from tftm.core.matrices import largest_in_rows
from tftm.errors import UserError
from tftm.runtime.threads import map_in_threads
from tftm.scoring.ranker.associations import Examples
from tftm.scoring.ranker.blend import Ballots, Blend, fit_blend
from tftm.scoring.ranker.cut import fit_choice
from tftm.scoring.ranker.familiarity import FAMILIAR, familiarity, fit_usual, measures
from tftm.scoring.ranker.folds import Judge, Shortlists
from tftm.scoring.ranker.material import Material
from tftm.scoring.ranker.network import USUAL_STEPS, fit_networks
from tftm.scoring.ranker.self_training import Taught, teach
from tftm.scoring.ranker.signals import SIGNALS
from tftm.scoring.ranker.unmeasured import unmeasured_state
from tftm.scoring.scorer import Learned, Lessons, OutOfFold, State, Training
from tftm.scoring.topics import Topics

_LEAST_DEPTH, _DEPTH_A_LABEL = 16, 5
# Among a thesaurus's subjects, a text matches many names by chance, and they take longer to sort.
_THESAURUS_LABELS, _THESAURUS_DEPTH, _THESAURUS_STEPS = 5000, 60, 2000
_BLEND_TEXTS_A_FOLD = 500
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
        self.folds = deal_folds(ties, generator, groups=training.groups, truth=self.truth)
        self.n_folds = int(self.folds.max(initial=-1)) + 1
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
        self.depth, self.n_steps = depth if n_labels > 2 * depth else n_labels, USUAL_STEPS
        if training.names.listed.sum() > _THESAURUS_LABELS:
            self.depth, self.n_steps = max(self.depth, _THESAURUS_DEPTH), _THESAURUS_STEPS

    def fit(self) -> Lessons:
        final, *by_fold = map_in_threads(self._teach, [None, *range(self.n_folds)])
        rows = np.arange(len(self.folds))
        state: State = {
            "units": self.material.unit_state,
            "depth": self.depth,
            "signals": final.states,
            "trained": self.material.known(rows),
        }
        guessed = largest_in_rows(final.chances, 1).sign()
        if not self.n_folds:
            judge = self._judge(final, rows)
            state |= unmeasured_state(judge, self.material.pool, self.signals, self.depth)
            return Lessons(state, final.topics, None, guessed)
        blend, lists, folds = self._answer(by_fold)
        weighed, rankings = self._weigh(lists, folds)
        state |= weighed | {"blend": blend}
        return Lessons(state, final.topics, OutOfFold(rankings, self.n_folds), guessed)

    def _teach(self, fold: int | None) -> Taught:
        """Without one fold, or with all."""
        training, rows = self.training, np.flatnonzero(self.folds != fold)
        name = "ranker" if fold is None else f"fold-{fold + 1}"

        def compute() -> list:
            topics = training.topics if fold is None else training.refit_topics(rows, name)
            examples = Examples(self.material, rows, self._seed(1 if fold is None else 3 + fold))
            states, topics, chances = teach(training, examples, self.signals, topics, name)
            return [states, topics.to_state(), chances]

        states, topics, chances = training.remember(f"{name}-signals", compute)
        return Taught(states, Topics.of_state(topics), chances)

    def _judge(self, taught: Taught, rows: np.ndarray) -> Judge:
        learned = Learned(taught.states, taught.topics, self.training.labels)
        return Judge(self.material, learned, rows)

    def _answer(self, by_fold: Sequence[Taught]) -> tuple[Blend, Shortlists, np.ndarray]:
        """The final blend, and each text's shortlist and fold. Questions come last."""
        training, numbers = self.training, range(self.n_folds)

        def vote(fold: int) -> tuple[Judge, Documents, Ballots]:
            judge = self._judge(by_fold[fold], np.flatnonzero(self.folds != fold))
            rows = np.flatnonzero(self.folds == fold)
            held = [training.documents[rows]]
            if training.questions is not None:
                held.append(training.questions[self.question_folds == fold])
            documents = judge.as_new(held)
            # A text has one say, however often it is repeated.
            distinct = np.unique(held[0].fingerprints(), return_index=True)[1]
            some = self._generator(10 + fold).permutation(distinct)[:_BLEND_TEXTS_A_FOLD]
            labels, votes = judge.votes(documents[some], self.voters)
            right = _are_true(self.truth[rows[some]], labels) & (labels >= 0)
            return judge, documents, Ballots(votes, labels >= 0, right)

        judges, held, ballots = zip(*map_in_threads(vote, numbers), strict=True)
        every = Ballots(*map(np.concatenate, zip(*ballots, strict=True)))
        cast_in = np.repeat(numbers, [len(each.votes) for each in ballots])

        def shortlist(fold: int) -> Shortlists:
            blend = fit_blend(self.voters, Ballots(*(part[cast_in != fold] for part in every)))
            return judges[fold].shortlists(held[fold], blend, self.depth)

        parts = map_in_threads(shortlist, numbers)
        folds = np.append(self.folds, self.question_folds)
        order = np.argsort(np.argsort(folds, kind="stable"))
        lists = Shortlists(*(np.concatenate(each)[order] for each in zip(*parts, strict=True)))
        return fit_blend(self.voters, every), lists, folds

    def _weigh(self, lists: Shortlists, folds: np.ndarray) -> tuple[State, Rankings]:
        """A text's out-of-fold ranking is by a network and a cut that left it out, too."""
        truth, n_texts = self.truth, len(self.folds)
        own = Shortlists(*(part[:n_texts] for part in lists))
        right = _are_true(truth, own.labels)
        fitting = self._fitting() & self.speaks
        # Where no held-out text could be answered, wrong answers say nothing of the signals.
        telling = own.known & self.speaks[:, None] & fitting.any()
        usable = [telling & (self.folds != fold)[:, None] for fold in range(self.n_folds)]
        *networks, network = fit_networks(
            own.inputs, right, [*usable, telling], self._generator(2), self.n_steps
        )

        has_words = lists.has_words
        chances = (lists.known & has_words[:, None]).astype(np.float32)
        for fold, fold_network in enumerate(networks):
            for rows in np.array_split(np.flatnonzero(folds == fold), 1 + len(folds) // 100_000):
                chances[rows] *= fold_network.probabilities(lists.inputs[rows]).numpy()
        has_encoder = "encoder" in self.signals
        offered = measures(lists.clues, chances, has_encoder).numpy()
        usual = fit_usual(offered[:n_texts][own.has_words & fitting], has_encoder)
        factor = familiarity(offered, usual).numpy()
        chances *= factor[:, None]
        order = np.argsort(-chances, 1, kind="stable")
        labels, chances = (np.take_along_axis(part, order, 1) for part in (lists.labels, chances))
        right = np.take_along_axis(right, order[:n_texts], 1)

        def choice_from(rows: np.ndarray) -> Choice:
            own = np.flatnonzero(rows & self.speaks)
            return fit_choice(labels[own], chances[own], right[own], truth[own], fitting[own])

        n_chosen, places = np.zeros(len(folds), np.int32), np.arange(self.depth)
        for fold in range(self.n_folds):
            choice, held = choice_from(self.folds != fold), folds == fold
            choice = choice._replace(least=choice.least * (factor[held, None] >= FAMILIAR))
            n_chosen[held] = choice.chosen(chances[held], chances[held], places).sum(1)
        n_unlisted = n_texts * (truth.shape[1] - self.depth)
        state = {
            "network": network._asdict(),
            "choice": choice_from(self.speaks),
            "unlisted": float((truth.nnz - right.sum() + 1) / (n_unlisted + 100)),
            "usual": usual,
        }
        listed = np.where(chances > 0, labels, -1)
        return state, Rankings(listed, chances, chances, n_chosen, has_words)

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


def _are_true(truth: sparse.csr_array, labels: np.ndarray) -> np.ndarray:
    """For each text's own [texts, k] labels."""
    return truth[np.arange(len(labels))[:, None], labels].toarray() > 0
