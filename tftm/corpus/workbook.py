"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from itertools import islice
from typing import Any

from tftm.corpus import limits
from tftm.corpus.columns import find_header
from tftm.corpus.options import ReadOptions
from tftm.corpus.table import Row, Table, cell_text, is_blank, listed, without_final_blanks
from tftm.errors import UserError

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_workbook(blocks: Iterator[bytes], name: str, options: ReadOptions) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook, PasswordError

    content = io.BytesIO()
    for block in blocks:
        content.write(block)
        _check_size(content.tell(), name)
    try:
        if zipfile.is_zipfile(content):
            _check_archive(zipfile.ZipFile(content), name)
        content.seek(0)
        sheet = _choose_sheet(CalamineWorkbook.from_filelike(content), name, options)
    except PasswordError:
        raise UserError(f"{name} has a password; save a copy without one") from None
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise UserError(f"{name} is damaged or is not a workbook ({error})") from None

    head = _head(sheet)
    if not head:
        raise UserError(f"the sheet {sheet.name!r} of {name} is empty")
    index, _ = find_header(head, options)
    body = _rows_below(sheet, index)
    rows: Iterator[Row] = ((number, () if is_blank(cells) else cells) for number, cells in body)
    return Table(
        f"sheet {sheet.name!r}",
        [cell_text(cell) for cell in head[index]],
        rows if len(head[index]) > 1 else without_final_blanks(rows),
        unit="row",
        title_rows=head[:index],
    )


def _rows_below(sheet: Any, header_index: int) -> Iterator[Row]:
    """A cell that is merged down several rows belongs to each of them."""
    merged = {top_left: bottom for top_left, (bottom, _) in sheet.merged_cell_ranges or ()}
    spanning: dict[int, tuple[int, Any]] = {}
    for row, cells in islice(enumerate(sheet.iter_rows()), header_index + 1, None):
        for at in range(len(cells)) if merged else ():
            if bottom := merged.get((row, at + sheet.start[1])):
                spanning[at] = bottom, cells[at]
            elif at in spanning and row <= spanning[at][0]:
                cells[at] = spanning[at][1]
        yield row + 1, cells


def _head(sheet: Any) -> list[list[Any]]:
    return list(islice(sheet.iter_rows(), 100)) if sheet.height else []


def _choose_sheet(workbook: Any, name: str, options: ReadOptions) -> Any:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    names = workbook.sheet_names
    if options.sheet:
        by_key = {str(number): sheet for number, sheet in enumerate(names, 1)}
        by_key |= {sheet.strip().casefold(): sheet for sheet in names}
        if chosen := by_key.get(options.sheet.strip().casefold()):
            return workbook.get_sheet_by_name(chosen, load_merged_cells=True)
        raise UserError(f"{name} has no sheet {options.sheet!r}; --sheet can be {listed(names)}")

    sheets = [
        workbook.get_sheet_by_name(sheet.name, load_merged_cells=True)
        for sheet in workbook.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    # A sheet of notes may be headed "Notes"; a sheet of data names more, or is wider.
    ranked = [
        (roles := find_header(_head(sheet), options)[1], bool(roles) and sheet.width > 1, sheet)
        for sheet in sheets
        if sheet.height
    ]
    if not ranked:
        raise UserError(f"{name} is empty")
    best = max((min(roles, 2), wide) for roles, wide, _ in ranked)
    likely = [sheet for roles, wide, sheet in ranked if (min(roles, 2), wide) == best]
    if len(likely) > 1:
        raise UserError(f"{name} has several sheets: {listed(names)}; choose one with --sheet")
    return likely[0]


def _check_size(size: int, name: str) -> None:
    if size > limits.WORKBOOK_BYTES:
        raise UserError(
            f"{name} unpacks to over the limit of {limits.WORKBOOK_BYTES:,} bytes; save it as CSV"
        )


def _check_archive(archive: zipfile.ZipFile, name: str) -> None:
    """A sheet takes memory for its whole rectangle, so one far-off cell can exhaust it."""
    _check_size(sum(member.file_size for member in archive.infolist()), name)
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
