"""Workbooks and Parquet files for the tests, as bytes."""

import io
import zipfile
from xml.sax.saxutils import escape

import openpyxl

_ODS = "application/vnd.oasis.opendocument.spreadsheet"
_NAMESPACES = " ".join(
    [
        *(
            f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
            for name in ("office", "table", "text")
        ),
        'xmlns:calcext="urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0"',
    ]
)


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, member in members.items():
            archive.writestr(zipfile.ZipInfo(name), member)
    return content.getvalue()


def xlsx(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


def xls(rows):
    import xlwt

    book = xlwt.Workbook()
    sheet = book.add_sheet("Data")
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell)
    book.save(content := io.BytesIO())
    return content.getvalue()


def ods(rows, manifest=""):
    """Return an .ods file. A cell is a text, or a text and the attributes of its element."""

    def element(cell):
        text, attributes = cell if isinstance(cell, tuple) else (cell, "")
        lines = "".join(f"<text:p>{escape(line)}</text:p>" for line in text.splitlines())
        kind = 'office:value-type="string"' if text else ""
        return f"<table:table-cell {kind} {attributes}>{lines}</table:table-cell>"

    body = "".join(f"<table:table-row>{''.join(map(element, r))}</table:table-row>" for r in rows)
    content = (
        f"<office:document-content {_NAMESPACES}><office:body><office:spreadsheet>"
        f'<table:table table:name="Data">{body}</table:table>'
        "</office:spreadsheet></office:body></office:document-content>"
    )
    manifest = f"<manifest:manifest>{manifest}</manifest:manifest>"
    return zipped({"mimetype": _ODS, "META-INF/manifest.xml": manifest, "content.xml": content})


def parquet(records):
    import pyarrow.parquet

    table = pyarrow.Table.from_pylist(records)
    pyarrow.parquet.write_table(table, content := io.BytesIO(), compression="none")
    return content.getvalue()
