"""The supervised fit, from top to bottom.

Each stage is a function of the stages before it, and lives in `topics` or `ranker`. Threads,
checkpoints and workers are wrapped round the stages here, in `fit_base_models` above all.
"""

from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np
from scipy import sparse

from tftm.arrays import largest_in_rows
from tftm.data.documents import Documents
from tftm.data.duplicates import Fingerprints, labelled_digest
from tftm.data.rankings import OutOfFold
from tftm.data.texts import Texts
from tftm.errors import UserError
from tftm.inference.fitted_model import SCORERS
from tftm.inference.ranker_scorer import RankerParams
from tftm.inference.topic_scorers import RatioScorer
from tftm.inference.training_record import TrainingRecord, groups_digest
from tftm.metrics.label_metrics import Residuals, out_of_fold_metrics
from tftm.ranker.base_model import SignalParams, fit_signals, signal_params_of_state
from tftm.ranker.design_matrix import DesignMatrix, build_design_matrix
from tftm.ranker.out_of_fold import score_held_out
from tftm.ranker.plan import FitPlan, Fold, plan_fit, stage_name
from tftm.ranker.self_training import BaseFit, self_train
from tftm.ranker.signals import choose_signals
from tftm.ranker.stacker import fit_stacker
from tftm.ranker.thresholds import choose_thresholds
from tftm.ranker.zero_shot import fit_zero_shot
from tftm.runtime.concurrency import map_cancellable, run_together, single_threaded_blas
from tftm.runtime.threads import on_cpu
from tftm.sampling.chain import ChainRecord
from tftm.sampling.fit_context import FitContext
from tftm.settings.arguments import LabeledSettings
from tftm.text.training_data import LabelledCorpus, Supervision, tokenize_labelled
from tftm.text.vectors import vectors_of
from tftm.topics.labeled_lda import resample_topics, sample_labeled_topics
from tftm.topics.topic_model import Topics
from tftm.training.distributed import check_ranker_fits, gather_corpus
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

# Beyond this, the sampler and the signals run in turn, or their memory would add up.
_MAX_TOKENS_IN_PARALLEL = 3_000_000


class ScorerFit(NamedTuple):
    """A fitted scorer, with the topics that it scores by."""

    params: object
    topics: Topics
    chain: ChainRecord
    pseudo_labels: sparse.csr_array | None = None  # 0/1 [unlabelled texts, labels]
    out_of_fold: OutOfFold | None = None


@on_cpu()
def fit_supervised(
    settings: LabeledSettings, texts: Texts, supervision: Supervision, options: FitOptions
) -> FitResult:
    """Fit Labeled LDA or a variant, and its scorer. The labelled texts come first in `texts`."""
    workers = options.workers
    if settings.abilities.is_stacked and workers.size == 1:
        check_ranker_fits(texts)
    encoder = open_encoder(settings)
    check_enough_texts(texts, workers)

    corpus = tokenize_labelled(texts, supervision, settings, workers, options.terms, encoder)
    release_texts(texts, corpus)
    _check_names(corpus)
    context = make_context(settings, corpus, encoder, options)

    if settings.abilities.is_stacked:
        queries = None
        if options.queries is not None:
            vectors = vectors_of(encoder, options.queries)
            queries = replace(corpus.lexicon.encode(options.queries), vectors=vectors)
        with single_threaded_blas():
            scorer = fit_ranker(corpus, queries, settings, options, context)
    else:
        scorer = fit_topic_scorer(corpus, settings, context)

    model = finish_model(
        settings, context, corpus, encoder, labels=corpus.labels, topics=scorer.topics,
        scorer_name=settings.scorer, scorer_params=scorer.params,
        record=_record(corpus, scorer, context),
    )  # fmt: skip
    model.warn_if_zero_shot()
    return FitResult(model, scorer.chain.sweep_seconds, scorer.out_of_fold)


def fit_topic_scorer(
    corpus: LabelledCorpus, settings: LabeledSettings, context: FitContext
) -> ScorerFit:
    """Fit the cosine or the posterior scorer, which need only the topics and a calibration."""
    sampled = sample_labeled_topics(corpus, settings, context)
    scorer = cast(type[RatioScorer], SCORERS[settings.scorer])
    return ScorerFit(
        scorer.calibrate(sampled.topics, corpus, context), sampled.topics, sampled.record
    )


def fit_ranker(
    own_corpus: LabelledCorpus,
    queries: Documents | None,
    settings: LabeledSettings,
    options: FitOptions,
    context: FitContext,
) -> ScorerFit:
    """Fit the ranker. `own_corpus` is this worker's texts, which is all of them for one worker."""
    # 1. Plan the fit. A query may repeat a labelled text. If held-out texts are to err as queries
    # do, they must be able to repeat training texts too.
    corpus = gather_corpus(own_corpus, context)
    plan = plan_fit(
        corpus, options.config, context.seed, options.hold_out_all,
        keep_duplicates_together=queries is None,
    )  # fmt: skip

    # 2. Sample the topics and fit the signals, on all texts and without each held-out fold.
    design, (final, *by_fold), chain = fit_base_models(own_corpus, corpus, plan, settings, context)

    if by_fold:
        # 3. Score the held-out texts. 4. Fit the stacker on them. 5. Choose the thresholds.
        linear, held_out = score_held_out(design, by_fold, queries)
        stacker, probabilities = fit_stacker(held_out, plan)
        thresholds, rankings = choose_thresholds(design, held_out, probabilities)
        out_of_fold = OutOfFold(
            rankings=rankings,
            truth=held_out.truth,
            counted=np.flatnonzero(held_out.is_representative),
            n_folds=plan.folds.n_folds,
        )
    else:
        # With no labelled text, the last three stages keep their priors.
        linear, stacker, thresholds = fit_zero_shot(design, final)
        out_of_fold = None

    params = RankerParams(
        ngrams=design.ngrams.params,
        signals=final.signals,
        known_labels=design.known_labels(plan.folds.training_rows(None)),
        shortlist_size=plan.shortlist_size,
        linear=linear,
        stacker=stacker,
        thresholds=thresholds,
    )
    pseudo_labels = largest_in_rows(final.pseudo_labels, 1).sign()
    return ScorerFit(params, final.topics, chain, pseudo_labels, out_of_fold)


def fit_base_models(
    own_corpus: LabelledCorpus,
    corpus: LabelledCorpus,
    plan: FitPlan,
    settings: LabeledSettings,
    context: FitContext,
) -> tuple[DesignMatrix, list[BaseFit], ChainRecord]:
    """Fit a base model for each of `plan.base_model_folds`, and return the main chain's record too.

    Several workers sample the final topics together, each from its `own_corpus`. Every worker
    then does all the rest by itself, on the gathered `corpus`.
    """
    folds, local = plan.base_model_folds, context.on_this_worker()
    signal_names = choose_signals(corpus, settings.to_json_dict()["omit_signals"] or ())

    def sample_all_topics() -> tuple[list[Topics], ChainRecord]:
        whole = sample_labeled_topics(own_corpus, settings, context)

        def topics_without(fold: Fold) -> Topics:
            if fold is None:
                return whole.topics
            rows = plan.folds.training_rows(fold)
            return resample_topics(whole, corpus, rows, stage_name(fold), settings, local)

        return map_cancellable(topics_without, folds), whole.record

    def fit_all_signals() -> tuple[DesignMatrix, list[SignalParams]]:
        design = build_design_matrix(corpus, plan)

        def signals_without(fold: Fold) -> SignalParams:
            checkpoints = local.checkpoints(f"{stage_name(fold)}-signals")
            if checkpoints is None:
                return fit_signals(design, signal_names, fold)
            saved = checkpoints.remember(lambda: fit_signals(design, signal_names, fold))
            return signal_params_of_state(saved)

        return design, map_cancellable(signals_without, folds)

    # The sampler leaves Python's lock free, so the signals are fitted beside it.
    in_parallel = (
        len(corpus.documents.terms) < _MAX_TOKENS_IN_PARALLEL and context.workers.size == 1
    )
    (topics, chain), (design, signals) = run_together(
        sample_all_topics, fit_all_signals, in_parallel
    )

    def self_trained(index: int) -> BaseFit:
        return self_train(design, folds[index], signals[index], topics[index], local)

    return design, map_cancellable(self_trained, range(len(folds))), chain


def _check_names(corpus: LabelledCorpus) -> None:
    """Refuse a fit with no labelled text, unless the labels' names give it something to go by."""
    names = corpus.names.documents.below(corpus.lexicon.n_topical)
    are_usable = len(names.terms) > 0 if names.vectors is None else len(names) > 0
    if not len(corpus.documents) and not are_usable:
        raise UserError(
            "no text has a label, and no word of the labels' names occurs in the texts; label some "
            "texts, give the vocabulary keywords in the texts' language, or use an encoder"
        )


def _record(corpus: LabelledCorpus, scorer: ScorerFit, context: FitContext) -> TrainingRecord:
    labels, support = corpus.labels, corpus.term_support(scorer.pseudo_labels)
    record = replace(
        record_training(corpus, support, scorer.chain, context.workers),
        examples=context.workers.sum(np.asarray(corpus.truth.sum(0), np.int64)),
        has_name=np.isin(np.arange(len(labels)), corpus.names.label),
    )
    if len(corpus.unlabelled):
        fingerprints = Fingerprints.of(corpus.unlabelled, corpus.lexicon.document_counts)
        record = replace(
            record, n_unlabelled=len(corpus.unlabelled), unlabelled_fingerprints=fingerprints
        )
    if scorer.out_of_fold is None:
        return record

    rankings, truth, counted, n_folds = scorer.out_of_fold
    metrics = out_of_fold_metrics(truth, rankings, counted, labels.labels, record.examples)
    # The digest is a sum over texts, so the workers' digests add up to that of all their texts.
    digest = sum(context.workers.gather(labelled_digest(corpus.documents, corpus.truth))) % 2**64
    is_one_worker = context.workers.size == 1
    return replace(
        record,
        metrics=metrics | {"folds": n_folds},
        residuals=Residuals.of(truth[counted], rankings.at(counted).given(len(labels))),
        digest=digest,
        groups_digest=groups_digest(corpus.documents, corpus.groups) if is_one_worker else None,
    )
