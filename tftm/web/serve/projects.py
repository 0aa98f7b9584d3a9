"""The models that are served. Annif's API calls each of them a project."""

import gc
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from fastapi import HTTPException, Request

from tftm.data.label_space import Label
from tftm.data.vocabulary import language_tag, without_region
from tftm.errors import UserError, logger
from tftm.estimators.base import TopicModel
from tftm.estimators.classes import load
from tftm.runtime.files import PathLike

type FileStamp = tuple[int, ...] | None

_UNDETERMINED = "und"  # ISO 639's code for an unknown language
_POLL_SECONDS = 1.0  # between two checks of the model files


class Project:
    """One loaded model, with the facts about it that Annif's API reports.

    A project never changes. A new file makes a new one, while requests finish with the old one.
    """

    def __init__(self, project_id: str, model: TopicModel, modified: datetime) -> None:
        self.id = project_id
        self.model = model
        self.modified = modified
        self.labels = model.fitted_.labels

    @classmethod
    def open(cls, path: Path) -> Project:
        """Load a model file and warm the model up, so that the first request is not slow."""
        model = load(path)
        if model.fitted_.lexicon.form == "counts":
            raise UserError(f"{path} was fitted on a count matrix, so it cannot read texts")
        project = cls(path.stem, model, datetime.fromtimestamp(path.stat().st_mtime, UTC))
        project._warm_up()
        return project

    @cached_property
    def language(self) -> str:
        """The main language of the training texts."""
        tags = map(language_tag, self.model.fitted_.lexicon.languages)
        return next(tags, self.labels.language or _UNDETERMINED)

    @cached_property
    def label_language(self) -> str:
        """The language of the labels' names. Untagged names count as in the texts' language."""
        return self.labels.language or self.language

    @cached_property
    def label_languages(self) -> list[str]:
        return sorted({self.label_language, *self.labels.vocabulary.languages})

    @property
    def scores_are_probabilities(self) -> bool:
        fitted = self.model.fitted_
        return fitted.abilities.is_calibrated and not fitted.is_zero_shot

    def has_names_in(self, tag: str) -> bool:
        return without_region(tag) in map(without_region, self.label_languages)

    def name_of(self, label: Label, tag: str) -> str:
        """Return the label's name in the language `tag`.

        In the model's own language, a name that the user chose goes before the vocabulary's.
        """
        if tag != self.label_language:
            subject = self.labels.vocabulary.subjects.get(label)
            if subject and (name_tag := subject.name_tag(tag)) is not None:
                return subject.names[name_tag]
        return self.labels.given_names.get(label, str(label))

    def _warm_up(self) -> None:
        """Open any encoder, and build every graph and table that a request could wait for."""
        fitted = self.model.fitted_
        text = " ".join(fitted.lexicon.words[:20])
        self.model.suggest([text])
        fitted.explain([text], [[0]], n_words=1)
        self.labels.aliases.find(text)
        _ = self.labels.notations, self.label_languages


class ProjectRegistry(Mapping[str, Project]):
    """The served projects by id, each of which is reloaded when its file changes.

    A project's id is the name of its file without the suffix.
    """

    def __init__(self, paths: Iterable[PathLike]) -> None:
        self._paths = _paths_by_id(paths)
        # Stamps are taken before reading, so a file that changes meanwhile is read again.
        self._stamps = {project_id: _file_stamp(path) for project_id, path in self._paths.items()}
        self._projects = {
            project_id: Project.open(path) for project_id, path in self._paths.items()
        }
        self.stale: frozenset[str] = frozenset()  # the ids whose present file cannot be served

    def __getitem__(self, project_id: str) -> Project:
        return self._projects[project_id]

    def __iter__(self) -> Iterator[str]:
        return iter(self._projects)

    def __len__(self) -> int:
        return len(self._projects)

    def refresh(self) -> None:
        """Read the files that have changed since they were last read."""
        for project_id, path in self._paths.items():
            stamp = _file_stamp(path)
            if stamp != self._stamps[project_id]:
                self._stamps[project_id] = stamp
                self._reload(project_id)

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Call `refresh` regularly on a background thread, until the block ends."""
        stopped = threading.Event()

        def watch() -> None:
            while not stopped.wait(_POLL_SECONDS):
                self.refresh()

        watcher = threading.Thread(target=watch, name="tftm-watcher")
        watcher.start()
        try:
            yield
        finally:
            stopped.set()
            watcher.join()

    def _reload(self, project_id: str) -> None:
        path = self._paths[project_id]
        try:
            self._projects[project_id] = Project.open(path)
        except Exception as error:  # Whatever the new file holds, the old model must stay.
            cause = error if isinstance(error, UserError) else f"{path}: {type(error).__name__}"
            logger.error("Still serving the earlier %s. %s", project_id, cause)
            self.stale |= {project_id}
            return
        self.stale -= {project_id}
        logger.info("Serving the new %s", project_id)
        gc.collect()  # Graphs hold cycles, and a steady server seldom collects by itself.


def registry_of(request: Request) -> ProjectRegistry:
    return request.app.state.registry


def project_of(request: Request, project_id: str) -> Project:
    project = registry_of(request).get(project_id)
    if project is None:
        raise HTTPException(404, f"Project {project_id!r} not found")
    return project


def _paths_by_id(paths: Iterable[PathLike]) -> dict[str, Path]:
    path_by_id: dict[str, Path] = {}
    for path in map(Path, paths):
        if path.stem in path_by_id:
            raise UserError(
                f"{path_by_id[path.stem]} and {path} would both be the project {path.stem!r}; "
                "rename one of them"
            )
        path_by_id[path.stem] = path
    return path_by_id


def _file_stamp(path: Path) -> FileStamp:
    """Return values that change whenever the file does, or None if it is missing."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
