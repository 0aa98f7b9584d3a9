"""From the arguments of `fit` to the labels of a fit, and to the texts that it learns from."""

from collections import Counter
from collections.abc import Collection, Iterable

import numpy as np

from tftm.data.duplicates import duplicates_undersampled, text_key
from tftm.data.label_space import Label, LabelSpace
from tftm.data.targets import Targets, read_targets, sorted_labels
from tftm.data.texts import Texts, as_string, joined, n_texts, select
from tftm.data.vocabulary import Vocabulary
from tftm.errors import UserError, logger
from tftm.io.vocabularies.loading import as_vocabulary
from tftm.runtime.workers import SINGLE_WORKER, WorkerGroup
from tftm.settings.arguments import LabeledSettings
from tftm.text.training_data import Supervision
from tftm.training.distributed import shared_group_numbers

# Past any of these, self-training uses a sample of the unlabelled texts.
MAX_UNLABELLED_TEXTS = 20_000
MAX_UNLABELLED_CHARACTERS = 10_000_000
_MAX_UNLABELLED_SCORES = 50_000_000  # Texts times labels.
_MAX_REPEATS = 30


def read_training_inputs(
    settings: LabeledSettings,
    texts: Texts,
    labels: object,
    vocabulary: object = None,
    groups: Iterable[object] | None = None,
    workers: WorkerGroup = SINGLE_WORKER,
    spelled_like: LabelSpace | None = None,
) -> tuple[Texts, Supervision]:
    """Check `fit`'s arguments, and return what `fit_supervised` takes.

    `spelled_like` is an earlier model's label space, whose spellings the labels then keep.
    """
    size = n_texts(texts)
    targets, space = _read_labels(settings, labels, size, vocabulary, workers, spelled_like)
    rows = targets.labelled
    if workers.size > 1 and len(rows) < min(size, 2):
        raise UserError("several workers learn from labelled texts alone, and each needs 2 or more")
    group_of_text = shared_group_numbers(workers, groups, size)
    supervision = Supervision(space, targets.matrix(space.labels), group_of_text[rows])
    unlabelled_rows = np.setdiff1d(np.arange(size), rows)
    if workers.size > 1 or not settings.abilities.uses_unlabelled_texts:
        unlabelled_rows = unlabelled_rows[:0]
    return select_training_texts(texts, rows, unlabelled_rows, supervision)


def select_training_texts(
    texts: Texts, labelled_rows: np.ndarray, unlabelled_rows: np.ndarray, supervision: Supervision
) -> tuple[Texts, Supervision]:
    """Put the labelled texts first, and after them the unlabelled ones that are learned from."""
    if len(labelled_rows) == n_texts(texts) and not len(unlabelled_rows):
        return texts, supervision
    sampled = sample_unlabelled(texts, unlabelled_rows, len(supervision.labels))
    repeats = _repeats(texts, labelled_rows, unlabelled_rows)
    return joined(select(texts, labelled_rows), sampled), supervision._replace(repeats=repeats)


def sample_unlabelled(texts: Texts, rows: np.ndarray, n_labels: int) -> Texts:
    """Return the texts of these rows without duplicates or blanks, or a sample if they are many."""
    # The order is fixed, so that the sample does not depend on the fit's seed.
    rows = rows[np.random.default_rng(0).permutation(len(rows))]
    max_texts = min(MAX_UNLABELLED_TEXTS, _MAX_UNLABELLED_SCORES // n_labels)
    if not isinstance(texts, list):
        return select(texts, np.sort(rows[:max_texts]))
    row_of_text = {text_key(as_string(texts[row])): row for row in rows.tolist()}
    row_of_text.pop("", None)
    characters = np.cumsum(list(map(len, row_of_text)))
    max_texts = min(max_texts, 1 + int(np.searchsorted(characters, MAX_UNLABELLED_CHARACTERS)))
    chosen = np.array(list(row_of_text.values())[:max_texts], int)
    if len(chosen) < len(row_of_text):
        logger.info("Learning from a sample of %s of the unlabelled texts", f"{len(chosen):,}")
    return select(texts, np.sort(chosen))


def _repeats(
    texts: Texts, labelled_rows: np.ndarray, unlabelled_rows: np.ndarray
) -> np.ndarray | None:
    """Say as how many examples each labelled text counts.

    A stock answer may fill the file, and yet have been labelled only once. As a single example it
    could lose to commoner labels, so it counts as often as it would occur in a random sample.
    """
    if not isinstance(texts, list) or not len(labelled_rows) or not len(unlabelled_rows):
        return None
    keys = [text_key(as_string(texts[row])) for row in labelled_rows.tolist()]
    among_labelled = Counter(keys)
    among_unlabelled = Counter(text_key(as_string(texts[row])) for row in unlabelled_rows.tolist())
    n_labelled = np.array([among_labelled[key] for key in keys])
    n_in_all = n_labelled + np.array([among_unlabelled[key] for key in keys])
    n_expected = n_in_all * len(labelled_rows) / (len(labelled_rows) + len(unlabelled_rows))
    is_undersampled = duplicates_undersampled(n_labelled, n_expected) & np.array(
        list(map(bool, keys))
    )
    repeats = np.where(is_undersampled, np.minimum(n_expected, _MAX_REPEATS) // n_labelled, 1)
    return np.maximum(repeats, 1).astype(np.int64)


def _read_labels(
    settings: LabeledSettings,
    given: object,
    size: int,
    given_vocabulary: object,
    workers: WorkerGroup,
    spelled_like: LabelSpace | None,
) -> tuple[Targets, LabelSpace]:
    """Return each text's labels, and the space of all labels: the texts' and the vocabulary's.

    If the labels are a matrix, its columns are all the labels, and keep their order.
    """
    vocabulary = as_vocabulary(given_vocabulary).in_language(settings.vocabulary_language)
    if given is None:
        given = [None] * size
    targets = read_targets(given, size, spelled_like, aliases=vocabulary.aliases)
    if not len(targets.labelled) and not (vocabulary or targets.columns):
        raise UserError(
            "no text has a label; give a vocabulary of labels, or for topics use LDA (--method=lda)"
        )
    if not len(targets.labelled) and not settings.abilities.uses_label_names:
        raise UserError(f"the {settings.scorer} scorer needs labelled texts; use the ranker")

    used = {label for of_worker in workers.gather(list(targets.used())) for label in of_worker}
    # It maps each label, as the texts spell it, to its entry in the vocabulary or to None.
    entries = {label: vocabulary.aliases.find(label) for label in targets.columns or used}
    if vocabulary and entries and all(entry is None for entry in entries.values()):
        logger.warning("None of the texts' labels is in the vocabulary")
    if not targets.columns:
        found = set(entries.values())
        entries |= {_typed_like(used, entry): entry for entry in vocabulary if entry not in found}

    n_labels = len(used if targets.columns else entries)
    has_negatives = any(workers.gather([] in targets.lists))
    if n_labels + has_negatives < 2 and len(targets.labelled) != 1:
        raise UserError(f"training needs at least 2 different labels, but there are {n_labels}")
    labels = targets.columns or sorted_labels(entries)
    space = LabelSpace(
        labels,
        names=list(map(str, labels)),
        form=targets.form if len(targets.labelled) or targets.columns else "lists",
        topics_per_label=int(settings.topics_per_label),
        background_topics=int(settings.background_topics),
    )
    subjects = {
        label: vocabulary.subjects[entry] for label, entry in entries.items() if entry is not None
    }
    return targets, space.described_by(Vocabulary(subjects, vocabulary.language))


def _typed_like(used: Collection[Label], entry: Label) -> Label:
    """Convert a vocabulary's label, which a file gives as a string, to the type of the texts'."""
    if not used:
        return entry
    if isinstance(next(iter(used)), str):
        return str(entry)
    if isinstance(entry, str) and not entry.removeprefix("-").isdecimal():
        raise UserError(f"the texts' labels are numbers, but the vocabulary has {entry!r}")
    return int(entry) if isinstance(entry, str) else entry
