"""Fitting Labeled LDA and its variants: the topics, the scorer, and the figures out of fold."""

from collections.abc import Iterable
from concurrent.futures import Future
from dataclasses import replace
from typing import Any

import numpy as np

from tftm.data.duplicates import labelled_digest
from tftm.data.label_space import LabelSpace
from tftm.data.targets import Targets
from tftm.data.texts import Texts, as_texts, joined, n_texts, select
from tftm.errors import UserError
from tftm.inference.fitted_model import SCORERS
from tftm.inference.scorer import OutOfFold, Training
from tftm.metrics.label_metrics import Residuals, out_of_fold_metrics
from tftm.runtime.overlap import Overlap, fulfil
from tftm.runtime.threads import on_cpu
from tftm.runtime.workers import SINGLE_WORKER, WorkerGroup
from tftm.sampling.chain import ChainRecord
from tftm.sampling.fit_context import Extras, Fit, Run
from tftm.settings.arguments import LabeledSettings
from tftm.text.encoder import Encoder
from tftm.text.training_data import Supervision
from tftm.text.vectors import vectors_of
from tftm.topics.labeled_lda import LabelledTopics, labelled_topics
from tftm.topics.semi_supervised import Pool, choose_pool, standing_for
from tftm.training.distributed import check_ranker_fits, gather_texts, number_shared_groups
from tftm.training.label_inputs import known_labels

_TOKENS_AT_ONCE = 3_000_000


@on_cpu()
def fit_labeled(
    settings: LabeledSettings, texts: Any, given: Any, groups: Iterable[Any] | None, extras: Extras
) -> Fit:
    settings.check(extras.workers.size)
    texts = as_texts(texts)
    targets, labels = known_labels(settings, given, n_texts(texts), extras)
    texts, supervision = arrange(settings, texts, targets, labels, groups, extras.workers)
    return fit_arranged(settings, texts, supervision, extras, every_fold=False)


def arrange(
    settings: LabeledSettings,
    texts: Texts,
    targets: Targets,
    labels: LabelSpace,
    groups: Any,
    workers: WorkerGroup = SINGLE_WORKER,
) -> tuple[Texts, Supervision]:
    """The labelled texts, and after them those of the others that are learned from."""
    rows, size = targets.labelled, n_texts(texts)
    supervision = Supervision(
        labels, targets.matrix(labels.labels), number_shared_groups(workers, groups, size)[rows]
    )
    if len(rows) == size:
        return texts, supervision
    if workers.size > 1 and len(rows) < 2:
        raise UserError("several workers learn from labelled texts alone, and each needs 2 or more")
    has_pool = settings.scorer == "ranker" and workers.size == 1
    others = np.setdiff1d(np.arange(size), rows) if has_pool else rows[:0]
    supervision = supervision._replace(repeats=standing_for(texts, rows, others))
    return joined(select(texts, rows), choose_pool(texts, others, len(labels))), supervision


@on_cpu()
def fit_arranged(
    settings: LabeledSettings,
    texts: Texts,
    supervision: Supervision,
    extras: Extras,
    every_fold: bool = True,
) -> Fit:
    """Without `every_fold`, the ranker holds out fewer folds of a large corpus."""
    workers, has_ranker = extras.workers, settings.scorer == "ranker"
    if has_ranker and workers.size == 1:
        check_ranker_fits(texts)
    encoder = None if settings.encoder is None else Encoder.open(settings.encoder)
    whole = run = Run(settings, texts, extras, supervision, encoder)
    labels = supervision.labels
    labels = labels.described_by(labels.vocabulary.for_texts(run.lexicon.languages))
    if not supervision.truth.shape[0]:
        _check_names(run, encoder)
    examples = workers.sum(np.asarray(supervision.truth.sum(0), np.int64))
    shared, sampled = None, Future[LabelledTopics]()
    if has_ranker and workers.size > 1:
        # The topics learn from every worker's texts. Then each fits the same ranker on its own.
        shared = labelled_topics(run, settings, labels, supervision.truth)
        documents, supervision = gather_texts(workers, run.documents, supervision, run.seed)
        run = run.alone(documents)

    questions = None
    if extras.questions is not None:
        vectors = vectors_of(encoder, extras.questions)
        questions = replace(run.lexicon.encode(extras.questions), vectors=vectors)
    _, truth, groups, repeats = supervision
    training = Training(
        run.lexicon, run.documents, labels, truth, groups, lambda: sampled.result().topics,
        lambda rows, name: sampled.result().refit(rows, name), run.remember,
        run.names, Pool(run, labels, run.names), questions, settings.plain()["omit_signals"] or [],
        run.seed, run.workers, Overlap(), every_fold, repeats,
    )  # fmt: skip

    def sample() -> ChainRecord:
        record = fulfil(
            sampled, lambda: labelled_topics(run, settings, labels, truth, shared)
        ).record
        whole.prepare_finish()
        return record

    # Sampling leaves Python free, so the scorer starts beside it. Not for a large corpus, where
    # their memory would add up and Ctrl-C would wait long, nor a team's calls come out of order.
    at_once = len(run.documents.terms) < _TOKENS_AT_ONCE and workers.size == 1
    record, lessons = training.overlap.both(
        sample, lambda: SCORERS[settings.scorer].fit(training), at_once
    )
    state, topics, out_of_fold, guessed = lessons
    learned = _measurements(training, out_of_fold, examples) if out_of_fold else {}
    named = np.isin(np.arange(len(labels)), run.names.label)
    model = whole.finish(
        labels, topics, record, settings.scorer, state, guessed,
        examples=examples, named=named, **learned,
    )  # fmt: skip
    model.warn_if_zero_shot()
    return Fit(model, out_of_fold, record.sweep_seconds)


def _check_names(run: Run, encoder: Encoder | None) -> None:
    """With no example of any label, names are all that there is to learn from."""
    in_texts = run.names.documents.below(run.lexicon.n_topical)
    if not (len(in_texts) if encoder else len(in_texts.terms)):
        raise UserError(
            "no text has a label, and no word of the labels' names occurs in the texts; label some "
            "texts, give the vocabulary keywords in the texts' language, or use an encoder"
        )


def _measurements(
    training: Training, out_of_fold: OutOfFold, examples: np.ndarray
) -> dict[str, Any]:
    rankings, n_folds, rows, counted = out_of_fold
    labels, truth = training.labels, training.truth[rows]
    figures = out_of_fold_metrics(truth, rankings, counted, labels.labels, examples)
    return {
        "figures": figures | {"folds": n_folds},
        "digest": labelled_digest(training.documents, training.truth),
        "residuals": Residuals.of(truth[counted], rankings.at(counted).given(len(labels))),
    }
