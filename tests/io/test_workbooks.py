import datetime
import io
import sys

import openpyxl
import pytest

from tests.io import books
from tftm.corpus import Source
from tftm.errors import UserError

ROWS = [["Survey"], ["id", "text", "labels"], ["007", "Cold\ncafé", "food; staff"], ["8", "b", ""]]


@pytest.mark.parametrize("kind", ["xlsx", "xls", "ods"])
def test_every_kind_of_workbook_is_read(read, kind):
    if kind == "xls":
        pytest.importorskip("xlwt")
    content = books.xlsx(A=ROWS) if kind == "xlsx" else getattr(books, kind)(ROWS)
    corpus = read(content, f"a.{kind}")
    assert (corpus.ids, corpus.texts) == (["007", "8"], ["Cold\ncafé", "b"])
    assert corpus.labels == [["food", "staff"], None]


@pytest.mark.parametrize("kind", ["xlsx", "ods"])
def test_a_label_merged_down_rows_belongs_to_each(read, kind):
    rows = [[""], ["", "text", "label"], ["", "a", "x"], ["", "b"], ["", "c"]]
    book = openpyxl.load_workbook(io.BytesIO(books.xlsx(A=rows)))
    book.active.merge_cells("C3:C4")
    book.save(content := io.BytesIO())
    rows[2][2] = ("x", 'table:number-rows-spanned="2"')
    corpus = read(books.ods(rows) if kind == "ods" else content.getvalue(), f"a.{kind}")
    assert corpus.labels == [["x"], ["x"], None]


@pytest.mark.parametrize("kind", ["xlsx", "ods"])
def test_an_error_is_kept_as_a_cell_but_is_no_label(write, kind):
    error = ("#DIV/0!", 'office:string-value="" calcext:value-type="error"')
    header = ["text", "label", "ratio"]
    if kind == "ods":
        content = books.ods([header, ["a", error, error]])
    else:
        content = books.xlsx(A=[header, ["a", error[0], error[0]]])
    [record] = Source(write(f"a.{kind}", content))
    assert (record.labels, record.cells[2]) == (None, "#DIV/0!")


@pytest.mark.parametrize("kind", ["xlsx", "xls", "ods"])
def test_a_password_is_named(read, kind):
    if kind == "ods":
        content = books.ods([], manifest="<manifest:encryption-data/>")
    else:
        pytest.importorskip("xlwt")
        content = books.xls(ROWS)
    if kind == "xlsx":  # Encrypted, it is a stream in the container that .xls files use.
        name, encrypted = ("Workbook".encode("utf-16-le"), "EncryptedPackage".encode("utf-16-le"))
        content = content.replace(name.ljust(len(encrypted), b"\0"), encrypted)
    elif kind == "xls":  # The second record becomes FilePass.
        content = content.replace(b"\xe1\x00\x02\x00\xb0\x04", b"\x2f\x00\x02\x00\x01\x00", 1)
    with pytest.raises(UserError, match="has a password"):
        read(content, f"a.{kind}")


def test_a_sheet_wider_than_any_spreadsheets_is_damaged(read):
    pytest.importorskip("xlwt")
    content = bytearray(books.xls(ROWS))
    last_cell = content.rfind(b"\xfd\x00\x0a\x00")
    content[last_cell + 6 : last_cell + 8] = b"\xff\xfa"  # Its column.
    with pytest.raises(UserError, match="64,256 columns"):
        read(bytes(content), "a.xls")


def test_parquet(read):
    pytest.importorskip("pyarrow")
    day = datetime.date(2024, 1, 31)
    records = [
        {"id": 7, "text": "a", "labels": ["x", "y"], "days": [day]},
        {"id": 8, "text": None, "labels": None, "days": []},
    ]
    content = books.parquet(records)
    corpus = read(content, "a.parquet")
    assert (corpus.ids, corpus.texts, corpus.labels) == ([7, 8], ["a", ""], [["x", "y"], None])
    with pytest.raises(UserError, match="damaged Parquet"):
        read(content[:-20], "a.parquet")


def test_parquet_without_pyarrow_names_the_package(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(UserError, match="pip install pyarrow"):
        read(b"PAR1\0", "a.parquet")
