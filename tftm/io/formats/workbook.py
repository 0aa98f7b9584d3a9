"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING
from xml.etree.ElementTree import Element, ParseError, iterparse

from tftm.errors import UserError
from tftm.io import limits
from tftm.io.column_names import ExpectedColumns
from tftm.io.formats.header import find_header
from tftm.io.table import Cells, Row, Table, cell_text, is_blank, quote_names, without_final_blanks

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# calamine only says that it knows no such format. These are an encrypted .xlsx file's stream, and
# the FilePass record that follows an encrypted .xls file's first.
_ENCRYPTED = re.compile(
    "EncryptedPackage".encode("utf-16-le") + rb"|\x09\x08\x10\x00.{16}(\x86\0\0\0)?\x2f\0", re.S
)
_DAMAGE_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    ParseError,
    EOFError,
    KeyError,
    RuntimeError,
    ValueError,
)

type CellPosition = tuple[int, int]  # A row and a column, from 0.

_ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_ODS_VALUE_TYPE = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"


def read_workbook(
    content: bytes,
    name: str,
    sheet_option: str | None,
    expected: ExpectedColumns,
    advice: str = "choose one with --sheet",
) -> Table:
    """Read the sheet that `sheet_option` names, or else the one that looks most like data.

    `advice` tells the user what to do if several sheets are equally likely.
    """
    from python_calamine import CalamineError, CalamineWorkbook

    locked = UserError(f"{name} has a password; save a copy without one")
    try:
        archive = zipfile.ZipFile(io.BytesIO(content)) if content.startswith(b"PK") else None
        if archive:
            _check_archive(archive, name)
            if _is_encrypted_ods(archive):
                raise locked
        ods = archive if archive and "content.xml" in archive.namelist() else None
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheet = _choose_sheet(
            workbook, name, sheet_option, expected, advice, load_merged_cells=not ods
        )
        head = _head(sheet)
        if ods:
            merged, errors = _ods_merges_and_errors(ods, sheet.name)
        else:
            merged = {top_left: bottom for top_left, (bottom, _) in sheet.merged_cell_ranges}
            errors = {}
    except UserError:
        raise
    except (CalamineError, *_DAMAGE_ERRORS) as error:
        damaged = UserError(f"{name} is damaged or is not a workbook ({str(error)[:200]!r})")
        raise (locked if _ENCRYPTED.search(content) else damaged) from None

    if not head:
        raise UserError(f"the sheet {sheet.name!r} of {name} is empty")
    index, _ = find_header(head, expected)
    repeated = head[index] if len(head[index]) > 1 else None  # Pasted tables repeat the header.
    rows: Iterator[Row] = (
        (number, () if is_blank(cells) or cells == repeated else cells)
        for number, cells in _rows_below(sheet, index, merged, errors)
    )
    return Table(
        f"sheet {sheet.name!r}",
        [cell_text(cell) for cell in head[index]],
        rows if len(head[index]) > 1 else without_final_blanks(rows),
        unit="row",
        title_rows=head[:index],
    )


def _rows_below(
    sheet: CalamineSheet,
    header_index: int,
    merged: dict[CellPosition, int],
    errors: dict[CellPosition, str],
) -> Iterator[Row]:
    """Yield the rows below the header.

    A cell that is merged down several rows belongs to each of them. An error such as #N/A is given
    as text, as in CSV.
    """
    from python_calamine import CellError

    margin = sheet.start[1] if sheet.start else 0
    spanning: dict[int, tuple[int, object]] = {}  # A merged cell's last row and value, by column.
    rows: Iterator[Cells] = sheet.iter_rows(preserve_errors=True)
    for row, values in islice(enumerate(rows), header_index + 1, None):
        if not (merged or errors) and values.count("") == len(values):
            yield row + 1, ()  # Be quick, as one stray cell makes very many blank rows.
            continue
        cells: list[object] = [
            value.value if type(value) is CellError else value for value in values
        ]
        for index in range(len(cells)) if merged or errors else ():
            cells[index] = errors.get((row, index + margin), cells[index])
            if bottom := merged.get((row, index + margin)):
                spanning[index] = bottom, cells[index]
            elif index in spanning and row <= spanning[index][0]:
                cells[index] = spanning[index][1]
        yield row + 1, cells


def _head(sheet: CalamineSheet) -> list[Cells]:
    if sheet.width > limits.SHEET_COLUMNS:
        raise ValueError(f"a sheet has {sheet.width:,} columns")
    return list(islice(sheet.iter_rows(), 100)) if sheet.height else []


def _choose_sheet(
    workbook: CalamineWorkbook,
    name: str,
    option: str | None,
    expected: ExpectedColumns,
    advice: str,
    load_merged_cells: bool,
) -> CalamineSheet:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    names = workbook.sheet_names
    if option:
        by_key = {str(number): sheet for number, sheet in enumerate(names, 1)}
        by_key |= {sheet.strip().casefold(): sheet for sheet in names}
        if chosen := by_key.get(option.strip().casefold()):
            return workbook.get_sheet_by_name(chosen, load_merged_cells=load_merged_cells)
        raise UserError(f"{name} has no sheet {option!r}; --sheet can be {quote_names(names)}")

    sheets = [
        workbook.get_sheet_by_name(sheet.name, load_merged_cells=load_merged_cells)
        for sheet in workbook.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    # A sheet of notes may be headed "Notes"; a sheet of data names more, or is wider.
    ranked = []
    for sheet in sheets:
        if sheet.height:
            _, n_roles = find_header(_head(sheet), expected)
            rank = (min(n_roles, 2), n_roles > 0 and sheet.width > 1)
            ranked.append((rank, sheet))
    if not ranked:
        raise UserError(f"{name} is empty")
    best = max(rank for rank, _ in ranked)
    likely = [sheet for rank, sheet in ranked if rank == best]
    if len(likely) > 1:
        raise UserError(f"{name} has several sheets: {quote_names(names)}; {advice}")
    return likely[0]


def _check_archive(archive: zipfile.ZipFile, name: str) -> None:
    """Refuse a workbook that would take too much memory.

    A sheet takes memory for its whole rectangle, so one far-off cell can exhaust it.
    """
    limits.check_unpacked(sum(member.file_size for member in archive.infolist()), name)
    for member in archive.namelist():
        if not re.fullmatch(r"xl/worksheets/[^/]+\.xml", member):
            continue
        with archive.open(member) as sheet:
            declared = re.findall(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', sheet.read(4096))
        if _area(declared) <= limits.SHEET_CELLS:
            continue
        # Formatting alone stretches the declared size, and costs nothing.
        filled = re.findall(rb'<c r="([A-Z]+)(\d+)"[^>]*(?<!/)>', archive.read(member))
        if _area(filled) > limits.SHEET_CELLS:
            raise UserError(
                f"{name} has a sheet that spans over the limit of {limits.SHEET_CELLS:,} cells; "
                "delete stray cells far from the table, or save it as CSV"
            )


def _area(references: list[tuple[bytes, bytes]]) -> int:
    """Return the size of the rectangle from A1 that holds cells such as (b"AB", b"12")."""
    columns = (
        sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
        for letters in {letters for letters, _ in references}
    )
    return max(columns, default=0) * max((int(row) for _, row in references), default=0)


def _is_encrypted_ods(archive: zipfile.ZipFile) -> bool:
    manifest = "META-INF/manifest.xml"
    return manifest in archive.namelist() and b":encryption-data" in archive.read(manifest)


def _ods_merges_and_errors(
    archive: zipfile.ZipFile, sheet_name: str
) -> tuple[dict[CellPosition, int], dict[CellPosition, str]]:
    """Read from an OpenDocument sheet what calamine leaves out.

    Return the last row of each cell that is merged downward, and the text of each error cell.
    """
    merged, errors = {}, {}
    row, in_sheet = 0, False
    with archive.open("content.xml") as content:
        for event, element in iterparse(content, ("start", "end")):
            if event == "start" and element.tag == f"{_ODS_TABLE}table":
                row, in_sheet = 0, element.get(f"{_ODS_TABLE}name") == sheet_name
            elif event == "end" and element.tag == f"{_ODS_TABLE}table-row":
                column = 0
                for cell in element if in_sheet else ():
                    if (spanned := _ods_count(cell, "rows-spanned")) > 1:
                        merged[row, column] = row + spanned - 1
                    if cell.get(_ODS_VALUE_TYPE) == "error":
                        errors[row, column] = "".join(cell.itertext()).strip()
                    column += _ods_count(cell, "columns-repeated")
                row += _ods_count(element, "rows-repeated")
                element.clear()
    return merged, errors


def _ods_count(element: Element, what: str) -> int:
    return int(element.get(f"{_ODS_TABLE}number-{what}", 1))
