"""One model, warm and ready to answer, with what Annif's API says of it."""

from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from tftm.data.label_space import Label
from tftm.data.vocabulary import language_tag, without_region
from tftm.errors import UserError
from tftm.estimators.base import TopicModel
from tftm.estimators.classes import load

_UNDETERMINED = "und"  # ISO 639's code


class Project:
    """Never changed: a new file makes a new project, while requests finish with the old one."""

    def __init__(self, project_id: str, model: TopicModel, modified: datetime) -> None:
        self.id = project_id
        self.model = model
        self.modified = modified
        self.labels = model.fitted_.labels

    @classmethod
    def open(cls, path: Path) -> Project:
        model = load(path)
        if model.fitted_.lexicon.form == "counts":
            raise UserError(f"{path} was fitted on a count matrix, so it cannot read texts")
        project = cls(path.stem, model, datetime.fromtimestamp(path.stat().st_mtime, UTC))
        project._warm_up()
        return project

    @cached_property
    def language(self) -> str:
        """The texts' main language."""
        tags = map(language_tag, self.model.fitted_.lexicon.languages)
        return next(tags, self.labels.language or _UNDETERMINED)

    @cached_property
    def label_language(self) -> str:
        """Names with no language tag are taken to be in the texts' language."""
        return self.labels.language or self.language

    @cached_property
    def label_languages(self) -> list[str]:
        return sorted({self.label_language, *self.labels.vocabulary.languages})

    @property
    def scores_are_probabilities(self) -> bool:
        fitted = self.model.fitted_
        return fitted.measured and fitted.scorer_name == "ranker"

    def has_names_in(self, tag: str) -> bool:
        return without_region(tag) in map(without_region, self.label_languages)

    def name_of(self, label: Label, tag: str) -> str:
        """In the model's own language, a name that people chose goes before the vocabulary's."""
        if tag != self.label_language:
            subject = self.labels.vocabulary.subjects.get(label)
            if subject and (found := subject.name_tag(tag)) is not None:
                return subject.names[found]
        return self.labels.given_names.get(label, str(label))

    def _warm_up(self) -> None:
        """Open any encoder, and build every graph and table that a request could wait for."""
        fitted = self.model.fitted_
        text = " ".join(fitted.lexicon.words[:20])
        self.model.suggest([text])
        fitted.explain([text], [[0]], n_words=1)
        self.labels.aliases.find(text)
        _ = self.labels.notations, self.label_languages
