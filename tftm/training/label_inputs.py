"""The labels of a fit: those that its texts were given, and those of its vocabulary."""

from collections.abc import Collection
from typing import Any

from tftm.data.label_space import Label, LabelSpace
from tftm.data.targets import Targets, read_targets, sorted_labels
from tftm.data.vocabulary import Subject, Vocabulary
from tftm.errors import UserError, logger
from tftm.io.vocabularies.loading import as_vocabulary
from tftm.sampling.fit_context import Extras
from tftm.settings.arguments import LabeledSettings


def known_labels(
    settings: LabeledSettings,
    given: Any,
    n_texts: int,
    extras: Extras,
    like: LabelSpace | None = None,
) -> tuple[Targets, LabelSpace]:
    """Each text's labels, and the space of all labels. A matrix's columns stay as they are.

    Labels are spelled as in the space that they are `like`.
    """
    vocabulary = as_vocabulary(extras.vocabulary).in_language(settings.vocabulary_language)
    if given is None and vocabulary:
        given = [None] * n_texts
    targets = read_targets(given, n_texts, like, aliases=vocabulary.aliases)
    if not len(targets.labelled) and not (vocabulary or targets.columns):
        raise UserError(
            "no text has a label; give a vocabulary of labels, or for topics use LDA (--method=lda)"
        )
    if not len(targets.labelled) and settings.scorer != "ranker":
        raise UserError(f"the {settings.scorer} scorer needs labelled texts; use the ranker")

    used = {label for theirs in extras.workers.gather(list(targets.used())) for label in theirs}
    entries = {label: vocabulary.aliases.find(label) for label in targets.columns or used}
    if vocabulary and entries and all(entry is None for entry in entries.values()):
        logger.warning("None of the texts' labels is in the vocabulary")
    if not targets.columns:
        taken = set(entries.values())
        entries |= {_like(used, entry): entry for entry in vocabulary if entry not in taken}

    n_labels = len(used if targets.columns else entries)
    has_negatives = any(extras.workers.gather([] in targets.lists))
    if n_labels + has_negatives < 2 and len(targets.labelled) != 1:
        raise UserError(f"training needs at least 2 different labels, but there are {n_labels}")
    labels = targets.columns or sorted_labels(entries)
    form = targets.form if len(targets.labelled) or targets.columns else "lists"
    sizes = int(settings.topics_per_label), int(settings.background_topics)
    space = LabelSpace(labels, list(map(str, labels)), form, *sizes)
    return targets, space.described_by(_under_labels(vocabulary, entries))


def _like(used: Collection[Label], entry: Label) -> Label:
    """A file's labels are strings, also where the texts' are numbers."""
    if not used:
        return entry
    if isinstance(next(iter(used)), str):
        return str(entry)
    if isinstance(entry, str) and not entry.removeprefix("-").isdecimal():
        raise UserError(f"the texts' labels are numbers, but the vocabulary has {entry!r}")
    return int(entry) if isinstance(entry, str) else entry


def _under_labels(vocabulary: Vocabulary, entries: dict[Label, Label | None]) -> Vocabulary:
    """The vocabulary with each label spelled as the texts have it."""
    subjects: dict[Label, Subject] = {
        label: vocabulary.subjects[entry] for label, entry in entries.items() if entry is not None
    }
    return Vocabulary(subjects, vocabulary.language)
