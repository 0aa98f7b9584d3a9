"""Reading a vocabulary from a file of any format, or from a Python list or mapping."""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import closing
from numbers import Real
from pathlib import Path
from typing import Any

from tftm.data.aliases import Label
from tftm.data.spelling import URI
from tftm.data.vocabulary import Vocabulary, VocabularyBuilder
from tftm.errors import UserError
from tftm.io.formats import parquet, workbook
from tftm.io.formats.opening import JSON_START, NOT_TEXT, locate
from tftm.io.formats.streams import read_blocks, read_lines, read_whole
from tftm.io.vocabularies.tabular import read_table, sheet_rows, text_rows
from tftm.runtime.files import PathLike

_FORMS = "a spreadsheet, a CSV, a list of labels, or SKOS in Turtle, RDF/XML or N-Triples"
_XML_START = re.compile(r"\s*<(\?xml|!DOCTYPE|!--|[\w:]+\s+xmlns|rdf:RDF)")
_TURTLE_START = re.compile(
    r"@prefix\s|@base\s|(?i:prefix\s+\S*:|base)\s*<|(<[^\s>]*>|_:\S+)\s+(a\s+<|<[^\s>]*>\s+[\"<_])"
)
_TURTLE_SUFFIXES = (".ttl", ".nt", ".n3")


def read_vocabulary(path: PathLike, language: str | None = None) -> Vocabulary:
    """Read a spreadsheet, CSV, plain list, Annif subject list or SKOS file, which may be gzipped.

    `language`, such as "fi" or "Finnish", is that of the names to show.
    """
    name = os.fspath(path)
    with closing(read_blocks(locate(name))) as blocks:
        content = read_whole(blocks, name)
    return _read(content, name).in_language(language)


def as_vocabulary(given: object) -> Vocabulary:
    """Convert an estimator's `vocabulary` argument to a `Vocabulary`.

    It may be None, a path, a list of labels, or {label: [names, keywords or descriptions]}.
    """
    if given is None or isinstance(given, Vocabulary):
        return Vocabulary() if given is None else given
    if isinstance(given, str | os.PathLike):
        return read_vocabulary(given)
    if isinstance(given, bytes) or not isinstance(given, Iterable) or getattr(given, "ndim", 1) > 1:
        raise UserError(
            "vocabulary must be a file's path, a list of labels, or a mapping from each label to "
            f"its names, keywords or descriptions, not a {type(given).__name__}"
        )
    builder = VocabularyBuilder("the vocabulary")
    entries = given.items() if isinstance(given, Mapping) else ((label, None) for label in given)
    for written, value in entries:
        label = builder.add(_checked_label(written))
        wordings = _checked_wordings(label, value)
        if wordings and URI.fullmatch(str(label)):
            builder.add_name(label, wordings.pop(0))
        for wording in wordings:
            builder.add_hint(label, wording)
    return builder.finish()


def _read(content: bytes, name: str) -> Vocabulary:
    if content.startswith(workbook.SIGNATURES):
        return read_table(sheet_rows(content, name), name)
    if NOT_TEXT.match(content) or (content.startswith(parquet.SIGNATURE) and b"\0" in content):
        raise UserError(f"{name} is neither text nor a workbook; a vocabulary is {_FORMS}")
    # XML names its own encoding, so it is detected before the bytes are decoded.
    start = content[:1000].replace(b"\0", b"").decode("ascii", "ignore")
    if _XML_START.match(start):
        return _read_skos(content, name, "xml")

    lines = list(read_lines(iter([content]), name))
    statements = (line.strip() for line in lines if line.strip() and line.lstrip()[0] != "#")
    first = next(statements, "")
    suffix = Path(name.lower().removesuffix(".gz")).suffix
    if suffix in _TURTLE_SUFFIXES or _TURTLE_START.match(first):
        return _read_skos("".join(lines).encode(), name, "turtle")
    if JSON_START.match(first):
        raise UserError(f"{name} is JSON; a vocabulary is {_FORMS}")
    return read_table(text_rows(lines, name), name)


def _read_skos(content: bytes, name: str, syntax: str) -> Vocabulary:
    from tftm.io.vocabularies.skos import read_skos  # rdflib is slow to import.

    return read_skos(content, name, syntax)


def _checked_label(label: Any) -> Label:
    label = label.item() if hasattr(label, "item") else label
    is_number = isinstance(label, Real) and label == label
    if not is_number and not (isinstance(label, str) and label.strip()):
        raise UserError(f"a vocabulary's label must be a name or a number, not {label!r:.60}")
    return label


def _checked_wordings(label: Label, value: object) -> list[str]:
    if value is None or isinstance(value, str):
        return [value] if value else []
    if isinstance(value, Iterable) and not isinstance(value, Mapping):
        wordings = list(value)
        if all(isinstance(wording, str) for wording in wordings):
            return sorted(wordings) if isinstance(value, set | frozenset) else wordings
    raise UserError(
        f"the vocabulary must give {label!r} a string or a list of strings, not {value!r:.60}"
    )
