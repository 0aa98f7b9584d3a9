"""The first and last steps that all fits share: fixing how the fit runs, and recording it."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import count
from numbers import Integral
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tftm.arrays import sorted_unique
from tftm.data.documents import Documents
from tftm.data.duplicates import Fingerprints
from tftm.data.label_space import LabelSpace
from tftm.data.privacy import Support
from tftm.data.rankings import OutOfFold
from tftm.data.texts import Texts, as_texts, n_texts
from tftm.errors import UserError
from tftm.inference.fitted_model import FittedModel
from tftm.inference.training_record import TrainingRecord
from tftm.ranker.config import DEFAULT_CONFIG, RankerConfig
from tftm.runtime.checkpoints import CheckpointFolder, digest, remove_checkpoints
from tftm.runtime.memory import release_freed_memory
from tftm.runtime.workers import SINGLE_WORKER, WorkerGroup
from tftm.sampling.chain import ChainRecord
from tftm.sampling.fit_context import FitContext
from tftm.settings.arguments import ModelSettings
from tftm.settings.kinds import kind_of
from tftm.text.encoder import Encoder
from tftm.text.training_data import LabelledCorpus, TokenizedCorpus
from tftm.topics.topic_model import Topics


@dataclass(frozen=True, kw_only=True)
class FitOptions:
    """What a caller can ask of a fit, beyond the estimator's settings."""

    held_out: object = None  # Texts for TensorBoard's held-out curve.
    terms: Sequence[str] | None = None  # The names of a count matrix's columns.
    workers: WorkerGroup = SINGLE_WORKER
    # The rest concern the ranker alone.
    config: RankerConfig = DEFAULT_CONFIG
    hold_out_all: bool = False  # Otherwise a large corpus holds out only some of its folds.
    queries: Texts | None = None  # Unlabelled texts to score as if they were held out.


class FitResult(NamedTuple):
    """A fitted model, and the by-products that its file leaves out."""

    model: FittedModel
    sweep_seconds: float = 0.0
    out_of_fold: OutOfFold | None = None


def open_encoder(settings: ModelSettings) -> Encoder | None:
    return None if settings.encoder is None else Encoder.open(settings.encoder)


def check_enough_texts(texts: Texts, workers: WorkerGroup) -> None:
    if min(workers.gather(n_texts(texts))) < 2:
        raise UserError(f"training needs at least 2 texts, but there are {n_texts(texts)}")


def release_texts(texts: Texts, corpus: TokenizedCorpus) -> None:
    """Free the strings once they are tokenised. A fit is always given a list of its own."""
    if isinstance(texts, list):
        texts.clear()
    release_freed_memory(len(corpus.documents.terms))


def make_context(
    settings: ModelSettings, corpus: TokenizedCorpus, encoder: Encoder | None, options: FitOptions
) -> FitContext:
    """Fix the seed, and find the fit's checkpoints and a TensorBoard folder of its own."""
    workers = options.workers
    seed = workers.gather(_fixed_seed(settings))[0]
    checkpoints = logdir = held_out = None
    if settings.checkpoint_dir is not None:
        inputs = (_contents(corpus), encoder and encoder.identity)
        identity = digest(settings.to_json_dict() | {"random_state": seed}, inputs)
        checkpoints = CheckpointFolder(
            settings.checkpoint_dir, identity, settings.checkpoint_seconds, workers
        )
    if settings.logdir is not None:
        # TensorBoard would draw two fits in one folder as one tangled curve.
        folders = (Path(settings.logdir, f"fit-{number}") for number in count(1))
        logdir = next(folder for folder in folders if not folder.exists())
    if options.held_out is not None:
        held_out = corpus.lexicon.encode(as_texts(options.held_out))
    return FitContext(seed, workers, settings.progress, checkpoints, logdir, held_out)


def record_training(
    corpus: TokenizedCorpus, support: Support, chain: ChainRecord, workers: WorkerGroup
) -> TrainingRecord:
    """Record the chain, and all workers' texts. `support` is this worker's `term_support`."""
    support, n_terms = _highest_support(support, workers), len(corpus.lexicon.terms)
    fingerprints = Fingerprints.of(corpus.documents, corpus.lexicon.document_counts)
    shared = (sorted_unique(np.concatenate(workers.gather(part))) for part in fingerprints)
    has_phrases = bool(corpus.lexicon.phrases.spellings)
    return TrainingRecord(
        n_texts=sum(workers.gather(len(corpus.documents))),
        fingerprints=Fingerprints(*shared),
        support=support.part(slice(n_terms)),
        phrase_support=support.part(slice(n_terms, None)) if has_phrases else None,
        perplexity_curve=chain.curve,
        n_sweeps=chain.sweep,
        log_likelihood=chain.log_likelihood,
    )


def finish_model(
    settings: ModelSettings,
    context: FitContext,
    corpus: TokenizedCorpus,
    encoder: Encoder | None,
    *,
    labels: LabelSpace,
    topics: Topics,
    scorer_name: str,
    scorer_params: object,
    record: TrainingRecord,
) -> FittedModel:
    """Put the model together, and remove the checkpoints, which are no longer needed."""
    if context.checkpoint_folder:
        remove_checkpoints(context.checkpoint_folder.folder, context.checkpoint_folder.prefix)
    return FittedModel(
        kind=kind_of(settings).estimator,
        settings=settings.to_json_dict() | {"random_state": context.seed},
        lexicon=corpus.lexicon,
        labels=labels,
        topics=topics,
        scorer_name=scorer_name,
        scorer_params=scorer_params,
        record=record,
        encoder_identity=encoder.identity if encoder else None,
        given_encoder=encoder,
    )


def _fixed_seed(settings: ModelSettings) -> int:
    state = settings.random_state
    if state is None:
        return secrets.randbits(31)
    return int(state if isinstance(state, int | Integral) else state.randint(2**31))


def _contents(corpus: TokenizedCorpus) -> list[object]:
    """List all that a fit learns from, so that a checkpoint of other data is never resumed."""

    def tokens(documents: Documents) -> list[np.ndarray]:
        return [documents.terms, documents.offsets]

    contents: list[object] = [corpus.lexicon.terms, tokens(corpus.documents)]
    if isinstance(corpus, LabelledCorpus):
        contents += [corpus.labels.labels, corpus.truth, corpus.groups, corpus.repeats]
        contents += [tokens(corpus.unlabelled), tokens(corpus.names.documents), corpus.names.label]
    return contents


def _highest_support(support: Support, workers: WorkerGroup) -> Support:
    """Take the workers' maximum and not their sum, since one's texts may duplicate another's."""
    table = support.by_label
    parts = (workers.gather(part) for part in (table.data, table.indices, table.indptr))
    tables = (sparse.csr_array(stored, table.shape) for stored in zip(*parts, strict=True))
    return Support(
        np.max(workers.gather(support.by_term), 0), reduce(sparse.csr_array.maximum, tables)
    )
