import csv
import gzip
import io

import openpyxl
import pytest

from tftm.errors import UserError
from tftm.io import limits


def test_windows_1252_whose_first_accent_comes_late(read, caplog):
    content = "text,labels\n" + "plain words,a\n" * 30_000 + "café,a\n"
    assert read(content.encode("cp1252")).texts[-1] == "café"
    assert "Windows-1252" in caplog.text


def test_another_encoding_needs_its_name(read):
    content = "text,labels\nПривет как дела у вас сегодня,a\n".encode("cp1251")
    with pytest.raises(UserError, match=r"line 2.*--encoding"):
        read(content)
    assert read(content, encoding="cp1251").texts == ["Привет как дела у вас сегодня"]


@pytest.mark.parametrize("name", ["Walesa", "Wałęsa"])
@pytest.mark.parametrize("claim", ["charset=windows-1252", "coding: utf-16", "encoding=cp1251"])
def test_a_text_that_names_an_encoding_is_only_text(read, caplog, name, claim):
    assert read(f"text,labels\n{name} {claim},a\n").texts == [f"{name} {claim}"]
    assert not caplog.text


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("header", ["text,labels", '"text","labels"'])
def test_joined_files_each_bring_a_byte_order_mark(read, encoding, header):
    corpus = read(b"".join(f"{header}\n{row}\n".encode(encoding) for row in ("a,x", "b,y")))
    assert (corpus.texts, corpus.labels) == (["a", "b"], [["x"], ["y"]])


@pytest.mark.parametrize(
    ("limit", "value", "name", "content"),
    [
        ("RECORD_CHARACTERS", 400_000, "a.txt", b"a" * 10**6),
        ("RECORD_CHARACTERS", 1000, "a.csv", b'text,labels\n"' + b"a\n" * 1000 + b'",x\n'),
        ("JSON_FILE_CHARACTERS", 100, "a.json", b"[\n" + b'"a",\n' * 100 + b'"a"]'),
        ("GZIP_UNCHECKED_BYTES", 1000, "a.gz", gzip.compress(b"a" * 10**7)),
        ("UNPACKED_BYTES", 10, "a.xlsx", b"PK\x03\x04" * 10),
        ("corpus_bytes", lambda: 1000, "a.csv", b"text,labels\n" + b"a,x\n" * 100),
    ],
    ids=["line", "cell", "json", "gzip", "workbook", "memory"],
)
def test_limits(read, monkeypatch, limit, value, name, content):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(UserError, match="the limit"):
        read(content, name)


def test_a_far_off_cell_is_refused_before_it_takes_the_memory(read):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"] = book.active["ZZ150000"] = "text"
    book.save(content)
    with pytest.raises(UserError, match="stray cells"):
        read(content.getvalue(), "a.xlsx")


def test_reading_leaves_the_csv_modules_limit_alone(read):
    before = csv.field_size_limit()
    assert len(read("text,labels\n" + "a" * (before + 1) + ",x\n").texts[0]) == before + 1
    assert csv.field_size_limit() == before
