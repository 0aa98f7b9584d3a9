"""Annif's subject lists, which give each URI a name."""

import os

from tftm.core.spelling import URI, tidy
from tftm.corpus.delimited import find_layout, read_delimited
from tftm.corpus.formats import locate
from tftm.corpus.names import Roles
from tftm.corpus.options import ReadOptions, Schema
from tftm.corpus.streams import read_blocks, read_lines
from tftm.corpus.table import HEAD_ROWS
from tftm.errors import UserError
from tftm.runtime.files import PathLike


def read_vocabulary(path: PathLike, language: str | None = None) -> dict[str, str]:
    """Names by URI, from lines of `<uri> TAB name`, or a CSV with `uri` and `label_xx` columns.

    A CSV's name is the one in `language` (such as "fi"), or else its first that is not blank.
    """
    name = os.fspath(path)
    lines = list(read_lines(read_blocks(locate(name)), name))
    layout = find_layout(lines[:HEAD_ROWS], Roles(ReadOptions(id_column="uri"), Schema()))
    header = [cell.strip().lower() for cell in layout.rows[layout.header_index]] if lines else []
    columns = [at for at, column in enumerate(header) if column.startswith("label")]
    if "uri" in header and columns:
        columns.sort(key=lambda at: header[at] != f"label_{language}")
        pairs = [
            (cells[header.index("uri")], next((cells[at] for at in columns if cells[at]), ""))
            for _, cells in read_delimited(iter(lines), name, layout).rows
            if cells
        ]
    else:
        pairs = []
        for number, line in enumerate(lines, 1):
            uri, _, rest = line.strip().partition("\t")
            if not rest and len(uri.split()) > 1:
                raise UserError(f"{name}, line {number}: expected a URI, a tab and a name")
            label = rest.partition("\t")[0]
            if uri.startswith('"'):  # Saved with every cell quoted.
                uri, label = uri.strip('"'), label[1:-1].replace('""', '"')
            pairs.append((label, uri) if URI.fullmatch(label) else (uri, label))
    names = {uri.strip().strip("<>"): tidy(label) for uri, label in pairs if label.strip()}
    if not names:
        raise UserError(f"{name} has no subjects; expected lines of a URI, a tab and a name")
    return names
