"""Working out what each column of a vocabulary's table holds, by its heading or else its cells."""

import re
from collections.abc import Sequence
from enum import Enum, auto
from statistics import median
from typing import NamedTuple

from tftm.data.spelling import URI
from tftm.data.vocabulary import LANGUAGE_CODES, UNTAGGED, language_tag
from tftm.io.column_names import name_key

type Rows = Sequence[Sequence[str]]


class Role(Enum):
    """What a column of a vocabulary holds."""

    LABEL = auto()
    URI = auto()
    NAME = auto()
    NOTATION = auto()
    OTHER_NAMES = auto()
    KEYWORDS = auto()
    DESCRIPTION = auto()
    UNUSED = auto()


class Column(NamedTuple):
    role: Role
    tag: str = UNTAGGED  # The column's language, such as "fi" for "label_fi".


# Headings are singular, and as `name_key` returns them. Those for labels are best first.
_SPACED_HEADINGS = {
    Role.LABEL: """label preflabel preferredlabel preferredterm subtheme subcategory subtopic theme
        topic subject category class tag intent aspect concept heading descriptor name title term
        etiqueta tema thema thème categoría categoria catégorie kategorie aihe teema luokka
        asiasana 标签""",
    Role.URI: "uri iri concepturi subjecturi",
    Role.NOTATION: "notation code id identifier number no nr ref",
    Role.OTHER_NAMES: "altlabel hiddenlabel alternativelabel alternativename othername",
    Role.KEYWORDS: """keyword synonym word phrase seed alias searchterm keyterm relatedterm
        avainsanat stichwörter schlagwörter motsclé palabrasclave 关键词""",
    Role.DESCRIPTION: """description definition meaning explanation scope scopenote note example
        kuvaus beschreibung descripción 描述""",
}
HEADINGS = {role: headings.split() for role, headings in _SPACED_HEADINGS.items()}
_ROLES = {heading: role for role, headings in HEADINGS.items() for heading in headings}
_TAGGED = re.compile(r"(.+?)(?:[_@]| ?\()([A-Za-z]+(?:[-_][A-Za-z0-9]{2,4})?)\)?")
_ANNIF_NAMES = re.compile(r"label_([a-z]{2,3})", re.I)
_LIST = re.compile(r".*[;,|\n].*", re.S)
_CODE = re.compile(r"\S*\d\S*")
_MAX_TITLE_ROWS = 40  # The header is looked for among this many rows.
_MAX_TITLE_ROWS_OF_LIST = 3  # A one-column list may have this many rows above its header.
_MAX_WORDS_IN_HEADING = 5  # A longer cell is not a heading.
_MAX_WORDS_IN_NAME = 5  # A longer phrase is a description, and not a name or a keyword.


def _parse_heading(heading: str) -> Column:
    """Return the role and language of a heading such as "Themes", "label_fi" or "Theme name"."""
    heading = heading.strip()
    if role := _role(heading):
        return Column(role)
    tagged = _TAGGED.fullmatch(heading)
    if tagged and (role := _role(tagged[1])) and _is_language(tagged[2]):
        return Column(role, language_tag(tagged[2]))
    words = re.findall(r"[^\W\d_]+", heading)
    if len(words) > _MAX_WORDS_IN_HEADING or re.search(r"[;|]", heading) or URI.fullmatch(heading):
        return Column(Role.UNUSED)
    roles = list(map(_role, words))
    for role in (Role.KEYWORDS, Role.DESCRIPTION):
        if role in roles:
            return Column(role)
    # If every word is a heading, as in "Theme code", the last one tells the role.
    last_role = roles[-1] if roles and all(roles) else None
    return Column(last_role or Role.UNUSED)


def count_headings(row: Sequence[str]) -> int:
    return sum(_parse_heading(cell).role != Role.UNUSED for cell in row)


def find_heading_row(rows: Rows) -> int | None:
    """Return the index of the header, below any titles, or None if there is no header.

    A label such as "Topic" further down is not taken for one.
    """
    candidates, widest = [], 0
    for index, row in enumerate(rows[:_MAX_TITLE_ROWS]):
        cells = list(filter(None, row))
        below_title = widest == 1 and index <= _MAX_TITLE_ROWS_OF_LIST and not rows[index - 1]
        starts_table = len(cells) > widest or below_title
        has_labels = any(_parse_heading(cell).role in (Role.LABEL, Role.URI) for cell in cells)
        has_hints = any(_role(cell) in (Role.KEYWORDS, Role.DESCRIPTION) for cell in cells[1:])
        is_clear = has_labels and len(list(filter(_role, cells))) > 1
        is_likely = is_clear or (starts_table and (has_labels or has_hints))
        if is_likely and not any(map(URI.fullmatch, cells)):
            candidates.append(index)
        widest = max(widest, len(cells))
    return max(candidates, key=lambda index: count_headings(rows[index]), default=None)


def columns_by_heading(header: Sequence[str], rows: Rows) -> list[Column]:
    """Give each column a role from its heading. Exactly one is the LABEL, unless none can be."""
    columns = [_parse_heading(heading) for heading in header]
    if Column(Role.URI) in columns:  # Then label_id is in Indonesian, and label_no in Norwegian.
        for index, heading in enumerate(header):
            if tagged_name := _ANNIF_NAMES.fullmatch(heading):
                columns[index] = Column(Role.LABEL, language_tag(tagged_name[1]))

    def with_role(role: Role) -> list[int]:
        return [index for index, column in enumerate(columns) if column.role == role]

    def preference(index: int) -> tuple[int, int]:
        """Sort first the column with the most values: subthemes are the labels, not themes."""
        headings = HEADINGS[Role.LABEL]
        word = _singular(header[index])
        return -len(set(_cells(rows, index))), headings.index(word) if word in headings else len(
            headings
        )

    names, codes = with_role(Role.LABEL), with_role(Role.NOTATION)
    uris = with_role(Role.URI) + [
        index for index in codes + names if _most_match(URI, _cells(rows, index))
    ]
    # In a codebook, the "codes" are the labels' names.
    worded = [index for index in codes if not _most_match(_CODE, _cells(rows, index))]
    tagged = [index for index in names if columns[index].tag]
    others = [index for index in with_role(Role.UNUSED) if _cells(rows, index)]
    candidates = uris or tagged or sorted(names + worded, key=preference) or codes or others
    if not candidates:
        return columns
    label = candidates[0]
    for index in names:
        is_name = index in tagged or bool(uris) or _singular(header[index]) in ("name", "title")
        columns[index] = Column(Role.NAME if is_name else Role.UNUSED, columns[index].tag)
    columns[label] = Column(Role.LABEL, columns[label].tag)
    return columns


def columns_by_content(rows: Rows, tabbed: bool) -> list[Column]:
    """Give each column of a table without a header a role from its cells.

    The columns are an id, a name and a notation, as in Annif, or else a label and its keywords.
    """
    width = max(map(len, rows), default=0)
    filled = [index for index in range(width) if _cells(rows, index)]
    columns = [Column(Role.UNUSED)] * width
    if not filled:
        return columns
    uris = [index for index in filled[:2] if _most_match(URI, _cells(rows, index))]
    label = (uris or filled)[0]
    columns[label] = Column(Role.LABEL)
    others = [index for index in filled if index != label]
    is_id = bool(uris) or _most_match(_CODE, _cells(rows, label))
    if others and (is_id or (tabbed and _are_names(_cells(rows, others[0])))):
        columns[others.pop(0)] = Column(Role.NAME)
        if others and (uris or _most_match(_CODE, _cells(rows, others[0]))):
            columns[others.pop(0)] = Column(Role.NOTATION)
    for index in others:
        columns[index] = Column(
            Role.DESCRIPTION if _is_prose(_cells(rows, index)) else Role.KEYWORDS
        )
    return columns


def _singular(heading: str) -> str:
    word = name_key(heading)
    forms = (word, word.removesuffix("s"), word.removesuffix("es"), re.sub("ies$", "y", word))
    return next((form for form in forms if form in _ROLES), word)


def _role(heading: str) -> Role | None:
    return _ROLES.get(_singular(heading))


def _is_language(text: str) -> bool:
    is_code = len(re.split("[-_]", text)[0]) == 2 and not _role(text)
    return is_code or text.lower() in LANGUAGE_CODES


def _cells(rows: Rows, index: int) -> list[str]:
    return [row[index] for row in rows if index < len(row) and row[index]]


def _most_match(pattern: re.Pattern[str], cells: Sequence[str]) -> bool:
    return 2 * sum(bool(pattern.fullmatch(cell)) for cell in cells) > len(cells)


def _is_prose(cells: Sequence[str]) -> bool:
    longest_parts = (
        max(len(part.split()) for part in re.split(r"[;,|\n]", cell)) for cell in cells
    )
    return median(longest_parts) > _MAX_WORDS_IN_NAME


def _are_names(cells: Sequence[str]) -> bool:
    """Return whether the cells are names, not lists. A name may hold a comma, but most do not."""
    return not _is_prose(cells) and not _most_match(_LIST, cells)
