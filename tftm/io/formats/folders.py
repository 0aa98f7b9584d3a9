"""Corpora with a file for each document: a folder, and NLTK's Reuters."""

import os
from collections.abc import Iterator
from pathlib import Path

from tftm.errors import UserError, logger
from tftm.io import limits
from tftm.io.formats.json_records import NumberedRecord, as_record, parse_json
from tftm.io.formats.streams import read_blocks, read_lines
from tftm.io.table import Table, quote_names
from tftm.runtime import nltk_data

_DOCUMENT_SUFFIXES = ("", ".txt", ".text", ".md", ".json")


def _files(folder: Path, ancestors: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Yield the files under a folder in order, except hidden ones."""
    if folder.resolve() in ancestors:  # A link back to a parent.
        return
    try:
        names = sorted(os.listdir(folder))
    except OSError as error:
        raise UserError(f"cannot read {folder}: {error.strerror}") from None
    for path in (folder / name for name in names if not name.startswith((".", "__MACOSX"))):
        yield from _files(path, ancestors | {folder.resolve()}) if path.is_dir() else [path]


def folder_records(name: str, encoding: str | None) -> Iterator[NumberedRecord]:
    """Yield a record for each document in a folder.

    A document's labels are in a .tsv or .key file beside it. If no document has such a file, the
    names of the subfolders are the labels.
    """
    files = list(_files(Path(name)))
    documents = [
        path
        for path in files
        if (path.suffix.lower() in _DOCUMENT_SUFFIXES or path.suffix[1:].isdigit())
        and path.is_file()
    ]
    if not documents:
        raise UserError(f"the folder {name} has no .txt files; to read a table, name its file")
    unread = set(files).difference(documents)

    def read(path: Path) -> str:
        lines, size = [], 0
        for line in read_lines(read_blocks(str(path)), str(path), encoding):
            lines.append(line)
            size += len(line)
            if size > limits.RECORD_CHARACTERS:
                raise UserError(
                    f"{path}: over the limit of {limits.RECORD_CHARACTERS:,} characters"
                )
        return "".join(lines)

    subject_files = {
        path: [sibling for sibling in map(path.with_suffix, (".tsv", ".key")) if sibling in unread]
        for path in documents
    }
    by_subfolder = not any(subject_files.values())
    for number, path in enumerate(documents, 1):
        relative = Path(os.fsencode(path.relative_to(name)).decode(errors="replace"))
        text = read(path)
        record: dict[str, object] = {"id": relative.as_posix(), "text": text}
        if path.suffix.lower() == ".json":
            record |= {"text": ""} | as_record(parse_json(text, str(path)), str(path))
            record["id"] = record.pop("document_id", record["id"])
        if label_files := subject_files[path]:
            unread.difference_update(label_files)
            subjects = [line.split("\t")[0].strip() for line in read(label_files[0]).splitlines()]
            record["labels"] = list(filter(None, subjects)) or None
        elif "subjects" in record:
            record["labels"] = record.pop("subjects") or None
        else:
            in_subfolder = by_subfolder and relative.parent.name
            record.setdefault("labels", [relative.parent.as_posix()] if in_subfolder else None)
        yield number, record

    if unread:
        names = quote_names(sorted(str(path.relative_to(name)) for path in unread), limit=3)
        logger.warning("Left out of %s, not being text files: %s", name, names)


def read_reuters(name: str) -> Table:
    """Read "reuters:train" or "reuters:test" from NLTK's data."""
    prefix = {"reuters:train": "training/", "reuters:test": "test/"}.get(name)
    if not prefix:
        raise UserError(f"{name} is unknown; use reuters:train or reuters:test")
    nltk_data.require("corpora/reuters", "reuters")
    from nltk.corpus import reuters

    ids = [file_id for file_id in reuters.fileids() if file_id.startswith(prefix)]
    rows = ([file_id, reuters.raw(file_id), reuters.categories(file_id)] for file_id in ids)
    columns = ["id", "text", "labels"]
    return Table("NLTK", columns, enumerate(rows, 1), "document", has_header=False)
