"""Every choice that depends on the size of the corpus, made once at the start of a fit."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tftm.arrays import sorted_unique
from tftm.data.splits import assign_folds
from tftm.errors import UserError
from tftm.ranker.config import RankerConfig
from tftm.text.training_data import LabelledCorpus

type Fold = int | None  # The fold that a base model leaves out, or None for the final model.


class RandomStream(IntEnum):
    """Each stage draws from its own stream, so the order in which threads run changes nothing."""

    FOLDS = 0
    FINAL_SIGNALS = 1
    NETWORK = 2
    FOLD_SIGNALS = 3  # The fold's number is added to this and to the next.
    STACKER_SAMPLE = 10


class Folds(NamedTuple):
    """Which texts are held out together.

    The base models leave out one *fold* at a time. The stacker and the threshold are fitted on the
    held-out texts, and are themselves cross-validated by leaving out one *part* of those at a time.
    The parts are the folds, unless only one fold is held out; then they are its two halves.
    """

    n_folds: int
    n_held_out: int  # The first so many folds are held out in turn.
    fold_of_text: np.ndarray
    part_of_text: np.ndarray

    @property
    def held_out_rows(self) -> np.ndarray:
        return np.flatnonzero(self.fold_of_text < self.n_held_out)

    def training_rows(self, fold: Fold) -> np.ndarray:
        return np.flatnonzero(self.fold_of_text != fold)


@dataclass(frozen=True, kw_only=True)
class FitPlan:
    config: RankerConfig
    seed: int
    folds: Folds
    # [labelled texts] Marks one of each set of duplicates. They are held out together, so a
    # frequent one would lower out-of-fold metrics far more than it lowers real accuracy.
    is_representative: np.ndarray
    shortlist_size: int
    train_on_names_alone: bool  # Whether labels with a name but no example get an SVM.
    cluster_labels: bool  # Whether the SVMs are solved in clusters, on samples of the negatives.
    coarse_svm: bool  # Whether those are solved and pruned roughly, to save time.
    ridge_hinge_steps: int
    self_training_rounds: int
    network_steps: int
    network_penalty: float

    def rng(self, stream: int) -> np.random.Generator:
        return _rng(self.seed, stream)

    @property
    def base_model_folds(self) -> list[Fold]:
        """The final model, which takes longest, and then one for each held-out fold."""
        return [None, *range(self.folds.n_held_out)]


def plan_fit(
    corpus: LabelledCorpus,
    config: RankerConfig,
    seed: int,
    hold_out_all: bool = False,
    keep_duplicates_together: bool = True,
) -> FitPlan:
    """Choose the folds and each stage's variant. `hold_out_all` holds out every labelled text."""
    truth, in_vocabulary = corpus.truth, corpus.labels.listed
    n_texts, n_labels = truth.shape
    fingerprints = corpus.documents.fingerprints()
    text_keys = fingerprints if keep_duplicates_together else np.arange(n_texts)
    is_thesaurus = in_vocabulary.sum() > config.thesaurus_labels
    has_unlabelled = len(corpus.unlabelled) > 0

    # Next to self-training or encoding the texts, more folds cost little.
    hold_out_all = hold_out_all or has_unlabelled or corpus.documents.vectors is not None
    rng = _rng(seed, RandomStream.FOLDS)
    folds = plan_folds(text_keys, corpus.groups, truth, rng, config, hold_out_all, is_thesaurus)
    if len(sorted_unique(fingerprints)) > 1 and not folds.fold_of_text.any():
        raise UserError(
            "every text is in one group, or tied to it by a copy, so none can be held out; "
            "give finer groups, or none"
        )

    mean_based = config.shortlist_per_true_label * truth.nnz // max(n_texts, 1)
    shortlist_size = max(config.min_shortlist, mean_based)
    if n_labels <= 2 * shortlist_size:
        shortlist_size = n_labels
    network_steps, network_penalty = config.network_steps, config.network_penalty
    if folds.n_held_out < folds.n_folds:
        network_steps, network_penalty = (
            config.partial_network_steps,
            config.partial_network_penalty,
        )
    if is_thesaurus:
        shortlist_size = max(shortlist_size, config.thesaurus_shortlist)
        network_steps = config.thesaurus_network_steps

    train_on_names_alone = (
        n_labels <= config.thesaurus_labels
        and len(corpus.names.label) <= config.max_names_to_train_on
    )
    is_trained = truth.sum(0) > 0
    if train_on_names_alone:
        is_trained[corpus.names.label] |= in_vocabulary[corpus.names.label]
    cluster_labels = bool(is_trained.sum() > config.svm_max_joint_labels)
    has_hinge_steps = is_trained.sum() <= config.ridge_max_hinge_labels
    rounds = config.self_training_rounds if n_texts else config.zero_shot_rounds

    return FitPlan(
        config=config,
        seed=seed,
        folds=folds,
        is_representative=np.isin(np.arange(n_texts), np.unique(text_keys, return_index=True)[1]),
        shortlist_size=shortlist_size,
        train_on_names_alone=train_on_names_alone,
        cluster_labels=cluster_labels,
        coarse_svm=cluster_labels and n_texts >= config.min_held_out_texts and not has_unlabelled,
        ridge_hinge_steps=config.ridge_hinge_steps if has_hinge_steps else 0,
        self_training_rounds=rounds if has_unlabelled else 0,
        network_steps=network_steps,
        network_penalty=network_penalty,
    )


def plan_folds(
    text_keys: np.ndarray,
    groups: np.ndarray,
    truth: sparse.csr_array,
    rng: np.random.Generator,
    config: RankerConfig,
    hold_out_all: bool = False,
    is_thesaurus: bool = False,
) -> Folds:
    """Assign texts to folds. Texts with equal `text_keys`, or in one group, stay together."""
    distinct = np.unique(text_keys, return_index=True)[1]
    is_small = len(distinct) < config.min_held_out_texts
    if hold_out_all or is_small or len(sorted_unique(groups)) < config.min_groups:
        fold_of_text = assign_folds(text_keys, rng, config.n_folds, groups, truth)
        n_folds = int(fold_of_text.max(initial=-1)) + 1
        return Folds(n_folds, n_folds, fold_of_text, fold_of_text)

    n_folds = max(config.n_folds, len(distinct) // config.texts_per_fold)
    half_folds = assign_folds(text_keys, rng, 2 * n_folds, groups, truth)
    half_of_text, fold_of_text = np.divmod(half_folds, n_folds)
    # These say how much the first one, two, three... folds hold together.
    n_texts = np.cumsum(np.bincount(fold_of_text[distinct]))
    n_examples = np.cumsum(np.bincount(fold_of_text[distinct], np.diff(truth.indptr)[distinct]))
    needed = config.thesaurus_held_out_examples if is_thesaurus else config.min_held_out_examples
    are_too_few = (n_examples < needed) | (n_texts < config.min_held_out_texts)
    # Where labels are very rare, holding out enough of them would take too long.
    n_held_out = min(1 + int(are_too_few.sum()), len(n_texts), config.n_folds)
    part_of_text = half_of_text if n_held_out == 1 else fold_of_text
    return Folds(len(n_texts), n_held_out, fold_of_text, part_of_text)


def stage_name(fold: Fold) -> str:
    """Name a base model's chains and checkpoints."""
    return "ranker" if fold is None else f"fold-{fold + 1}"


def _rng(seed: int, stream: int) -> np.random.Generator:
    # The 3 sets the ranker's streams apart from those that the topic models take from this seed.
    return np.random.default_rng([seed, 3, int(stream)])
