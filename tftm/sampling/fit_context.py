"""One call of `fit`: its seed, texts, team, checkpoints and TensorBoard runs."""

import secrets
from collections.abc import Callable, Sequence
from copy import copy
from functools import cached_property, partial, reduce
from itertools import count
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
from scipy import sparse

from tftm.arrays import sorted_unique
from tftm.data.documents import Documents
from tftm.data.duplicates import Fingerprints
from tftm.data.label_space import LabelSpace
from tftm.data.privacy import Support
from tftm.data.texts import Texts, as_texts, n_texts
from tftm.errors import UserError
from tftm.inference.fitted_model import FittedModel, TrainingRecord
from tftm.inference.scorer import OutOfFold, State
from tftm.runtime.checkpoints import CheckpointFolder, Checkpoints, digest, remove_checkpoints
from tftm.runtime.memory import release_freed_memory
from tftm.runtime.workers import SINGLE_WORKER, WorkerGroup
from tftm.sampling.chain import Chain, ChainRecord, ChainResult
from tftm.sampling.layout import Layout
from tftm.sampling.watcher import Watcher
from tftm.settings.arguments import PUBLIC_TERM_DOCUMENTS, ModelSettings
from tftm.settings.kinds import kind_of
from tftm.settings.schedule import Schedule
from tftm.text.encoder import Encoder
from tftm.text.training_data import Supervision, read_texts, read_with_names
from tftm.topics.topic_model import Topics


class Extras(NamedTuple):
    """The arguments of `fit` that every model takes, beside its texts."""

    held_out: Any = None
    terms: Sequence[str] | None = None
    workers: WorkerGroup = SINGLE_WORKER
    vocabulary: Any = None  # in any form that `as_vocabulary` takes
    questions: Texts | None = None  # for the ranker's folds to answer, when counting


class Fit(NamedTuple):
    """A model, and what its file leaves out."""

    model: FittedModel
    out_of_fold: OutOfFold | None = None
    sweep_seconds: float = 0.0


class Run:
    """Each stage has a name, which sets its random stream, its checkpoints and its curves."""

    def __init__(
        self,
        settings: ModelSettings,
        texts: Texts,
        extras: Extras,
        supervision: Supervision | None = None,
        encoder: Encoder | None = None,
    ) -> None:
        self.settings, self.workers = settings, extras.workers
        if min(self.workers.gather(n_texts(texts))) < 2:
            raise UserError(f"training needs at least 2 texts, but there are {n_texts(texts)}")
        self.seed = self.workers.gather(_fixed_seed(settings.random_state))[0]
        self._plain_settings = settings.plain() | {"random_state": self.seed}
        self._supervision, self._encoder = supervision, encoder
        if supervision and self._plain_settings["scorer"] == "ranker":
            read = read_with_names(
                texts, settings, self.workers, extras.terms, supervision, encoder
            )
        else:
            read = read_texts(texts, settings, self.workers, extras.terms, encoder)
        self.lexicon, self._texts, self.names = read
        n_labelled = supervision.truth.shape[0] if supervision else len(self._texts)
        self.documents, self.pool = self._texts[:n_labelled], self._texts[n_labelled:]
        if isinstance(texts, list):
            texts.clear()  # the list is ours, and may be all that still holds the strings
        release_freed_memory(len(self._texts.terms))
        if self.workers.size > 1:
            self.prepare_finish()  # while the workers are in step
        held_out = extras.held_out
        self.held_out = None if held_out is None else self.lexicon.encode(as_texts(held_out))

        self._checkpoints, self.logdir = None, None
        if settings.checkpoint_dir is not None:
            texts_read = [(each.terms, each.offsets) for each in (self.documents, self.pool)]
            labelling = supervision and (supervision.labels.labels, *supervision[1:])
            names = (self.names.documents.terms, self.names.label)
            data = (texts_read, self.lexicon.terms, labelling, names, encoder and encoder.identity)
            self._checkpoints = CheckpointFolder(
                settings.checkpoint_dir,
                digest(self._plain_settings, data),
                settings.checkpoint_seconds,
                self.workers,
            )
        if settings.logdir is not None:
            # TensorBoard would draw two fits in one folder as one tangled curve.
            folders = (Path(settings.logdir, f"fit-{number}") for number in count(1))
            self.logdir = next(folder for folder in folders if not folder.exists())

    def alone(self, documents: Documents) -> Run:
        """For work on other texts that involves no other worker, and so has no checkpoints."""
        run = copy(self)
        run.workers, run.documents, run._checkpoints = SINGLE_WORKER, documents, None  # noqa: SLF001
        return run

    def chain(
        self,
        name: str,
        layout: Layout,
        schedule: Schedule,
        watcher: Watcher | None = None,
        **options: bool,
    ) -> ChainResult:
        watcher = watcher or Watcher(name, self.settings.progress)
        seed = [self.seed, crc32(name.encode())]
        return Chain(layout, schedule, seed, watcher, self._stage(name), **options).run()

    def watcher(self, name: str, **options: Any) -> Watcher:
        chief = self.workers.index == 0
        folder = self.logdir / name if self.logdir and chief else None
        return Watcher(name, self.settings.progress and chief, folder, **options)

    def remember(self, name: str, compute: Callable[[], Any]) -> Any:
        """`compute()`, or its checkpointed result: dicts, lists, arrays and sparse matrices."""
        stage = self._stage(name)
        return stage.remember(compute) if stage else compute()

    @cached_property
    def support(self) -> Support:
        return self._pooled_support()

    @cached_property
    def _fingerprints(self) -> Fingerprints:
        return Fingerprints.of(self.documents, self.lexicon.document_counts)

    def prepare_finish(self) -> None:
        """The part of `finish` that needs no result, for a thread that would otherwise wait."""
        if not len(self.pool):
            _ = self.support, self._fingerprints

    def finish(
        self,
        labels: LabelSpace,
        topics: Topics,
        chain: ChainRecord,
        scorer: str,
        state: State,
        guessed: sparse.csr_array | None = None,
        **more: Any,
    ) -> FittedModel:
        """`guessed` labels the pool's texts. `more` goes into the model's `TrainingRecord`."""
        support = self._pooled_support(guessed) if len(self.pool) else self.support
        if len(self.pool):
            more["n_unlabelled"] = len(self.pool)
            more["unlabelled_fingerprints"] = Fingerprints.of(
                self.pool, self.lexicon.document_counts
            )
        n_terms = len(self.lexicon.terms)
        if self.lexicon.phrases.spellings:
            more["phrase_support"] = support.part(slice(n_terms, None))
        support = support.part(slice(n_terms))
        fingerprints = Fingerprints(
            *(
                sorted_unique(np.concatenate(self.workers.gather(part)))
                for part in self._fingerprints
            )
        )
        size = sum(self.workers.gather(len(self.documents)))
        record = TrainingRecord(
            size, fingerprints, support, chain.curve, chain.sweep, chain.log_likelihood, **more
        )
        if self._checkpoints:
            remove_checkpoints(self._checkpoints.folder, self._checkpoints.prefix)
        kind = kind_of(self.settings).estimator
        return FittedModel(
            kind, self._plain_settings, self.lexicon, labels, topics, scorer, state, record,
            encoder_identity=self._encoder.identity if self._encoder else None,
            given_encoder=self._encoder,
        )  # fmt: skip

    def public(self, labels: LabelSpace) -> Callable[[sparse.csr_array], np.ndarray]:
        return partial(
            self.support.public, label_of_topic=labels.label_of_topic, least=PUBLIC_TERM_DOCUMENTS
        )

    def _pooled_support(self, guessed: sparse.csr_array | None = None) -> Support:
        """The most that any one worker has: another's texts may be copies of its own."""
        truth = sparse.csr_array((len(self._texts), 0))
        if self._supervision:
            truth = self._supervision.truth
            unknown = sparse.csr_array((len(self.pool), truth.shape[1]), dtype=np.int32)
            truth = sparse.vstack([truth, unknown if guessed is None else guessed], "csr", np.int32)
        phrases = self.lexicon.phrases.holders(self._texts)
        by_term, by_label = Support.of(self._texts, self.lexicon.terms, truth, phrases)
        stored = (
            self.workers.gather(part) for part in (by_label.data, by_label.indices, by_label.indptr)
        )
        tables = (sparse.csr_array(own, by_label.shape) for own in zip(*stored, strict=True))
        return Support(
            np.max(self.workers.gather(by_term), 0), reduce(sparse.csr_array.maximum, tables)
        )

    def _stage(self, name: str) -> Checkpoints | None:
        return self._checkpoints.stage(name) if self._checkpoints else None


def _fixed_seed(random_state: Any) -> int:
    if isinstance(random_state, Integral):
        return int(random_state)
    return secrets.randbits(31) if random_state is None else int(random_state.randint(2**31))
