"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING
from xml.etree.ElementTree import ParseError

from tftm.errors import UserError
from tftm.io import limits
from tftm.io.column_names import Roles
from tftm.io.formats import opendocument
from tftm.io.formats.header import find_header
from tftm.io.formats.opendocument import Place
from tftm.io.table import Cells, Row, Table, cell_text, is_blank, listed, without_final_blanks

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# calamine only says that it knows no such format. These are an encrypted .xlsx file's stream, and
# the FilePass record that follows an encrypted .xls file's first.
_ENCRYPTED = re.compile(
    "EncryptedPackage".encode("utf-16-le") + rb"|\x09\x08\x10\x00.{16}(\x86\0\0\0)?\x2f\0", re.S
)
_DAMAGE = (zipfile.BadZipFile, zlib.error, ParseError, EOFError, KeyError, RuntimeError, ValueError)


def read_workbook(
    content: bytes,
    name: str,
    sheet_option: str | None,
    roles: Roles,
    advice: str = "choose one with --sheet",
) -> Table:
    """`advice` says what to do if several sheets are equally likely."""
    from python_calamine import CalamineError, CalamineWorkbook

    locked = UserError(f"{name} has a password; save a copy without one")
    try:
        archive = zipfile.ZipFile(io.BytesIO(content)) if content.startswith(b"PK") else None
        if archive:
            _check_archive(archive, name)
            if opendocument.is_encrypted(archive):
                raise locked
        ods = archive if archive and "content.xml" in archive.namelist() else None
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheet = _choose_sheet(
            workbook, name, sheet_option, roles, advice, load_merged_cells=not ods
        )
        head = _head(sheet)
        if ods:
            merged, errors = opendocument.merges_and_errors(ods, sheet.name)
        else:
            merged = {top_left: bottom for top_left, (bottom, _) in sheet.merged_cell_ranges}
            errors = {}
    except UserError:
        raise
    except (CalamineError, *_DAMAGE) as error:
        damaged = UserError(f"{name} is damaged or is not a workbook ({str(error)[:200]!r})")
        raise (locked if _ENCRYPTED.search(content) else damaged) from None

    if not head:
        raise UserError(f"the sheet {sheet.name!r} of {name} is empty")
    index, _ = find_header(head, roles)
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
    sheet: CalamineSheet, header_index: int, merged: dict[Place, int], errors: dict[Place, str]
) -> Iterator[Row]:
    """A cell that is merged down several rows belongs to each. An error is text, as in CSV."""
    from python_calamine import CellError

    margin = sheet.start[1] if sheet.start else 0
    spanning: dict[int, tuple[int, object]] = {}
    rows: Iterator[Cells] = sheet.iter_rows(preserve_errors=True)
    for row, values in islice(enumerate(rows), header_index + 1, None):
        if not (merged or errors) and values.count("") == len(values):
            yield row + 1, ()  # Quickly, as a stray cell makes very many of these.
            continue
        cells: list[object] = [each.value if type(each) is CellError else each for each in values]
        for at in range(len(cells)) if merged or errors else ():
            cells[at] = errors.get((row, at + margin), cells[at])
            if bottom := merged.get((row, at + margin)):
                spanning[at] = bottom, cells[at]
            elif at in spanning and row <= spanning[at][0]:
                cells[at] = spanning[at][1]
        yield row + 1, cells


def _head(sheet: CalamineSheet) -> list[Cells]:
    if sheet.width > limits.SHEET_COLUMNS:
        raise ValueError(f"a sheet has {sheet.width:,} columns")
    return list(islice(sheet.iter_rows(), 100)) if sheet.height else []


def _choose_sheet(
    workbook: CalamineWorkbook,
    name: str,
    option: str | None,
    roles: Roles,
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
        raise UserError(f"{name} has no sheet {option!r}; --sheet can be {listed(names)}")

    sheets = [
        workbook.get_sheet_by_name(sheet.name, load_merged_cells=load_merged_cells)
        for sheet in workbook.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    # A sheet of notes may be headed "Notes"; a sheet of data names more, or is wider.
    counts = ((find_header(_head(sheet), roles)[1], sheet) for sheet in sheets if sheet.height)
    ranked = [((min(named, 2), named > 0 and sheet.width > 1), sheet) for named, sheet in counts]
    if not ranked:
        raise UserError(f"{name} is empty")
    best = max(rank for rank, _ in ranked)
    likely = [sheet for rank, sheet in ranked if rank == best]
    if len(likely) > 1:
        raise UserError(f"{name} has several sheets: {listed(names)}; {advice}")
    return likely[0]


def _check_archive(archive: zipfile.ZipFile, name: str) -> None:
    """A sheet takes memory for its whole rectangle, so one far-off cell can exhaust it."""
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
    columns = (
        sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
        for letters in {letters for letters, _ in references}
    )
    return max(columns, default=0) * max((int(row) for _, row in references), default=0)
