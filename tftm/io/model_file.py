"""Reading and writing the model file.

It is an archive of three parts: a header with the format's number, a summary, and the model's
state. Reading only the summary is quick, and needs no TensorFlow.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from msgspec import ValidationError

from tftm.data.label_space import LabelSpace, TopTerms
from tftm.errors import UserError
from tftm.io.migrations import MIGRATIONS
from tftm.io.options import Schema
from tftm.runtime.archive import DamagedArchive, State, read_archive, write_archive
from tftm.runtime.files import PathLike
from tftm.settings.arguments import PUBLIC_TERM_DOCUMENTS
from tftm.version import __version__

if TYPE_CHECKING:
    from tftm.inference.fitted_model import FittedModel

FORMAT = 3
# The summary shares a budget of top terms among the topics, within limits for each topic.
_STORED_TERMS_IN_ALL = 600_000
_MIN_STORED_TERMS = 20
_MAX_STORED_TERMS = 100


class ModelSummary(NamedTuple):
    """What commands can learn about a model without loading it."""

    labels: LabelSpace
    schema: Schema  # how its training file was read
    top_k: int = 0  # how many terms are stored for each topic; none, in an earlier format
    top_terms: TopTerms = TopTerms(np.zeros((0, 0)), np.zeros((0, 0)))
    words: Sequence[str] = ()  # what the table's ids stand for


def write_model(path: PathLike, model: FittedModel) -> None:
    terms_per_topic = _STORED_TERMS_IN_ALL // model.topics.counts.n_topics
    top_k = int(np.clip(terms_per_topic, _MIN_STORED_TERMS, _MAX_STORED_TERMS))
    table = model.top_terms(top_k, None, PUBLIC_TERM_DOCUMENTS, phrases=True)
    used = np.unique(table.terms[table.terms >= 0])
    terms = np.where(table.terms < 0, -1, np.searchsorted(used, table.terms)).astype(np.int32)
    words = [model.lexicon.terms_and_phrases[entry] for entry in used.tolist()]
    summary = {
        "labels": asdict(model.labels),
        "reading": model.schema,
        "top_k": top_k,
        "top_terms": [terms, table.weights],
        "words": words,
    }
    header = {"format": FORMAT, "written_by": __version__}
    write_archive(path, {"tftm": header, "summary": summary, "state": model.to_state()}, True)


def read_summary(path: PathLike) -> ModelSummary:
    """Read the summary alone. This is also the quick check that a file is a model."""
    with _opening(path) as version:
        if version == 1:  # It had no summary.
            return ModelSummary(LabelSpace(**_read_state(path, version)["labels"]), Schema())
        [summary] = read_archive(path, ["summary"])
        labels, schema = LabelSpace(**summary["labels"]), Schema(**summary["reading"])
        return ModelSummary(
            labels, schema, summary["top_k"], TopTerms(*summary["top_terms"]), summary["words"]
        )


def is_model(path: PathLike) -> bool:
    try:
        read_summary(path)
    except UserError:
        return False
    return True


def read_model(path: PathLike) -> FittedModel:
    from tftm.inference.fitted_model import FittedModel

    with _opening(path) as version:
        return FittedModel.of_state(_read_state(path, version))


def _read_state(path: PathLike, version: int) -> State:
    """Read the model's state, and migrate it to the current format."""
    [state] = read_archive(path, ["state"])
    for older in range(version, FORMAT):
        state = MIGRATIONS[older](state)
    return state


@contextmanager
def _opening(path: PathLike) -> Iterator[int]:
    """Yield the format's number, and turn any failure to read into a `UserError`."""
    try:
        version = read_archive(path, ["tftm"])[0]["format"]
        if version > FORMAT:
            raise UserError(
                f"{path} is in model format {version}, newer than {FORMAT}; upgrade tftm"
            )
        yield version
    except (DamagedArchive, ValidationError, KeyError, TypeError, IndexError) as error:
        raise UserError(f"{path} is damaged or is not a tftm model file") from error
    except OSError as error:
        raise UserError(f"cannot read the model {path}: {error.strerror}") from error
