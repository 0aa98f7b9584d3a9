"""What calamine does not tell of an OpenDocument sheet: its merged cells, errors and password."""

import zipfile
from xml.etree.ElementTree import Element, iterparse

type Place = tuple[int, int]  # A row and a column, from 0.

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"


def is_encrypted(archive: zipfile.ZipFile) -> bool:
    manifest = "META-INF/manifest.xml"
    return manifest in archive.namelist() and b":encryption-data" in archive.read(manifest)


def merges_and_errors(
    archive: zipfile.ZipFile, sheet_name: str
) -> tuple[dict[Place, int], dict[Place, str]]:
    """The last row of each cell that is merged downward, and the text of each that is an error."""
    merged, errors = {}, {}
    row, in_sheet = 0, False
    with archive.open("content.xml") as content:
        for event, element in iterparse(content, ("start", "end")):
            if event == "start" and element.tag == f"{_TABLE}table":
                row, in_sheet = 0, element.get(f"{_TABLE}name") == sheet_name
            elif event == "end" and element.tag == f"{_TABLE}table-row":
                column = 0
                for cell in element if in_sheet else ():
                    if (spanned := _count(cell, "rows-spanned")) > 1:
                        merged[row, column] = row + spanned - 1
                    if cell.get(_VALUE_TYPE) == "error":
                        errors[row, column] = "".join(cell.itertext()).strip()
                    column += _count(cell, "columns-repeated")
                row += _count(element, "rows-repeated")
                element.clear()
    return merged, errors


def _count(element: Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))
