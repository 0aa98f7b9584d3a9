"""Whatever a file holds, reading it gives records or a `UserError` of one line.

test_properties.py tries this briefly. For a long run, with atheris:

    python -m tests.io.fuzz READER -max_total_time=600
"""

import datetime
import io
import json
import logging
import re
import sys
import tempfile
import zipfile
from contextlib import contextmanager, redirect_stdout
from functools import cache
from pathlib import Path

from tests.io import books
from tftm.corpus import ReadOptions, Schema, Source, read_corpus, read_vocabulary
from tftm.errors import UserError
from tftm.io.writers.suggestions import write_suggestions

ROWS = [
    ["id", "text", "labels"],
    ["1", "The food was cold", "food; staff"],
    ["2", "Café", "['food']"],
    ["3", "Not read", ""],
]
RECORDS = [
    {"id": 1, "text": "cold food", "labels": ["food", "staff"], "metadata": {"title": "Lunch"}},
    {"id": 2, "text": "late", "labels": {"choices": ["waiting"]}, "subjects": [{"uri": "urn:a"}]},
]
TABLES = [
    "\n".join(map(",".join, ROWS)),
    'Survey\t\n\nTitle\tDetails\tTags\nLunch\t"It was\ncold"\tfood#staff\nBed\tIt is hard\t[a, b]',
    "sep=;\nWhy?;food;staff\nit was cold;WAHR;FALSCH\nthey were rude;FALSCH;NA\n",
    "text,food,staff\na,x,\nb,1.0,0\nc,,x?\n",
    'ResponseId,Q1,Label 1,Label 2\nResponse ID,Why,,\n"{""ImportId"":""a""}",,,\nR,so bad,2.0,2\n',
    "text,labels,suggested_labels,final_labels,final_labels_by,final_labels_check\n"
    'a,,food,"Meals <food>, staff",model,m0\nb,food,food,[],people,\n',
]
LINES = [
    "__label__a __label__b some text\nmore __label__a\n",
    "d1\ta b\tsome long text\nd2\ta\tmore of the text\n",
    "d1 a some\ttext\n",
    "text\t<urn:a> <ddc:004>\nmore\t\n",
    "one text\n\nanother\n",
]
FOLDER = ("a/1.txt", "a/1.tsv", "a/2.key", "a/2.txt", "b/3.json")  # NULs separate their contents.
SUBJECTS = ["<urn:a>\tCats\t59.1\n<urn:b>\tDogs\n", "uri,label_en,label_fi\nurn:a,cats,kissat\n"]
SUFFIXES = {
    "delimited": ["csv", "tsv", "txt"],
    "json": ["json", "jsonl", "txt"],
    "lines": ["txt", "tsv"],
    "workbook": ["xlsx"],
    "parquet": ["parquet"],
    "folder": [""],
    "subjects": ["tsv"],
}
FORMATS = {"delimited": ["csv", "tsv"], "lines": ["mallet", "annif", "fasttext", "lines"]}


@cache
def members():
    """Return pairs of a zipped workbook's members and the name of one that is worth changing."""
    merged, error = 'table:number-rows-spanned="2"', 'calcext:value-type="error"'
    book = books.xlsx(Data=[*ROWS, [4, datetime.date(2024, 1, 31), "#N/A"]])
    pairs = []
    for content in (book, books.ods([*ROWS, [("4", merged), ("#N/A", error), "x"]])):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            parts = {name: archive.read(name) for name in archive.namelist()}
        pairs += [
            (parts, name) for name in parts if re.search("sheet1|book.xml$|content|Str", name)
        ]
    return pairs


def seeds(reader):
    """Return valid inputs to start from. The first byte of each chooses the options."""
    if reader == "workbook":
        inside = [bytes([index]) + parts[name] for index, (parts, name) in enumerate(members())]
        return inside + [b"\xff" + book for book in (books.xls(ROWS), books.ods(ROWS))]
    if reader == "parquet":
        day = datetime.datetime(2024, 1, 31)
        return [b"\0" + books.parquet([{"text": "cold food", "labels": ["a", "b"], "day": day}])]
    texts = {
        "delimited": TABLES,
        "json": [
            json.dumps({"data": RECORDS}, indent=1),
            "\n".join(map(json.dumps, RECORDS)),
            json.dumps({"text": {"0": "a"}, "label": {"0": 2.0}}),
        ],
        "lines": LINES + SUBJECTS,
        "folder": ["one\0<urn:a>\tCats\n\0Cats\n\0two\0" + json.dumps(RECORDS[1])],
        "subjects": SUBJECTS,
    }
    return [b"\0" + text.encode() for text in texts[reader]]


@contextmanager
def only_user_errors():
    try:
        yield
    except UserError as error:
        assert not re.search(r"[\x00-\x1f]", str(error))


def attempt(reader, data, folder):
    """Read the bytes as training does, and as prediction does."""
    choice, content = data[0] if data else 0, data[1:]
    path = folder / f"data.{SUFFIXES[reader][choice % len(SUFFIXES[reader])]}"
    if reader == "folder":
        for name, part in zip(FOLDER, content.split(b"\0") + [None] * len(FOLDER), strict=False):
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            (path / name).unlink(missing_ok=True)
            if part is not None:
                (path / name).write_bytes(part)
    elif reader == "workbook" and choice < len(members()):
        parts, name = members()[choice]
        path.write_bytes(books.zipped(parts | {name: content}))
    else:
        path.write_bytes(content)

    if reader in ("subjects", "lines"):  # Their files are much alike.
        with only_user_errors():
            assert all(isinstance(name, str) for name in read_vocabulary(path).values())
    if reader == "subjects":
        return
    formats = [None, *FORMATS.get(reader, ())]
    options = ReadOptions(
        input_format=formats[choice // 4 % len(formats)], none_label="none" if choice & 64 else None
    )
    schema = Schema(["Q1"], ["food", "staff"], separators=["/"]) if choice & 128 else None
    with only_user_errors():
        corpus = read_corpus(path, options, schema=schema)
        assert len(corpus.ids) == len(corpus.texts) == len(corpus.labels)
        "".join([corpus.summary(), *corpus.texts]).encode()
    with only_user_errors(), Source(path, options, schema=schema) as source:
        source.choose_labels(["food", "staff", "a"], only_known=True)
        with redirect_stdout(io.StringIO()), write_suggestions(source) as writer:
            for record in source:
                record.text.encode()
                writer.write(record, ["food"], [0.5])


def main(reader, *flags):
    import atheris

    logging.disable()
    atheris.instrument_all()
    with tempfile.TemporaryDirectory() as scratch:
        inputs = Path(scratch, "inputs")
        inputs.mkdir()
        for number, seed in enumerate(seeds(reader)):
            (inputs / str(number)).write_bytes(seed)
        atheris.Setup(
            [sys.argv[0], str(inputs), "-timeout=60", *flags],
            lambda data: attempt(reader, data, Path(scratch)),
        )
        atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
