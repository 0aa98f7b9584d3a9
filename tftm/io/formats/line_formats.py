"""Formats with a document a line and no header: plain text, fastText, MALLET and Annif."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from tftm.data.spelling import URI
from tftm.errors import UserError
from tftm.io.table import HEAD_ROWS, Cells, Row, Table, peek, without_final_blanks

# fastText and MALLET split only at ASCII's spaces, so a no-break space is part of a label.
_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)", re.ASCII)
_SPACES = re.compile(r"\s+", re.ASCII)


def _parse_fasttext(line: str) -> Cells:
    """Split a line into its text and labels. A label is any word that starts with __label__."""
    parts = _FASTTEXT_LABEL.split(line)
    return [" ".join(filter(None, map(str.strip, parts[::2]))), parts[1::2] or None]


def _parse_mallet(line: str, spaces_in_ids: bool = False) -> Cells:
    """Split a line into id, text and labels. After an id and a space, tabs are text."""
    first, tab, _ = line.partition("\t")
    if tab and (spaces_in_ids or " " not in first.strip()):
        fields = line.split("\t", 2)
    else:
        fields = [*_SPACES.split(line.lstrip(), 2), ""][:3]
    if len(fields) < 3:
        raise ValueError("expected an id, labels and a text, with tabs between them")
    return [fields[0], fields[2], list(filter(None, _SPACES.split(fields[1]))) or None]


def _parse_annif(line: str) -> Cells:
    text, _, subjects = line.partition("\t")
    uris = subjects.split()
    if not all(URI.fullmatch(uri) or (uri[0], uri[-1]) == ("<", ">") for uri in uris):
        raise ValueError("expected a text, one tab, and subjects such as <http://example.org/1>")
    return [text, [uri.strip("<>") for uri in uris] or None]


# Each format has a description, column names, and a function that splits a line into those columns.
_FORMATS: dict[str, tuple[str, list[str], Callable[[str], Cells]]] = {
    "lines": ("one text a line", ["text"], lambda line: [line]),
    "fasttext": ("fastText", ["text", "labels"], _parse_fasttext),
    "mallet": ("MALLET", ["id", "text", "labels"], _parse_mallet),
    "annif": ("Annif", ["text", "labels"], _parse_annif),
}


def read_line_format(lines: Iterator[str], name: str, input_format: str) -> Table:
    description, columns, parse = _FORMATS[input_format]
    if input_format == "mallet":
        head, lines = peek(lines, HEAD_ROWS)
        parse = partial(_parse_mallet, spaces_in_ids=recognise(head) == "mallet")

    def rows() -> Iterator[Row]:
        for number, line in enumerate(lines, 1):
            try:
                yield number, () if line.isspace() else parse(line.rstrip("\r\n"))
            except ValueError as error:
                raise UserError(f"{name}, line {number}: {error}") from None

    table_rows = without_final_blanks(rows()) if input_format == "lines" else rows()
    return Table(description, list(columns), table_rows, has_header=False)


def recognise(head: Sequence[str]) -> str | None:
    """Return "fasttext", "annif" or "mallet" if the first lines are in that format."""
    if any(map(_FASTTEXT_LABEL.search, head)):
        return "fasttext"
    rows = [line.rstrip("\r\n").split("\t", 2) for line in head if line.strip()]
    subjects = next(filter(None, (" ".join(row[1:]).split() for row in rows)), None)
    if subjects and all(map(URI.fullmatch, subjects)):
        return "annif"
    rows = [row for row in rows if len(row) == 3]
    if not rows or 2 * len(rows) <= sum(map(bool, map(str.strip, head))):
        return None
    ids, labels, texts = zip(*rows, strict=True)
    later_labels = {label for cell in labels[1:] for label in cell.split()}
    # A header of unusual names has no digit in its id, and its "label" never comes again.
    first_is_data = re.search(r"\d", ids[0]) or later_labels.intersection(labels[0].split())
    lengths = [sum(map(len, column)) for column in (ids, labels, texts)]
    three_fields = 2 * sum("\t" in text for text in texts) < len(texts)
    return "mallet" if first_is_data and three_fields and lengths[2] > max(lengths[:2]) else None
