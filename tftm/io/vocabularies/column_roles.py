"""What each column of a vocabulary's table holds, by its heading or else by its cells."""

import re
from collections.abc import Sequence
from enum import Enum, auto
from statistics import median
from typing import NamedTuple

from tftm.data.spelling import URI
from tftm.data.vocabulary import LANGUAGE_CODES, UNTAGGED, language_tag
from tftm.io.column_names import plain

type Rows = Sequence[Sequence[str]]


class Role(Enum):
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
    tag: str = UNTAGGED


# In the singular and in their `plain` form. The labels' are in order of preference.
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
_MOST_TITLE_ROWS, _MOST_TITLE_ROWS_OF_LIST = 40, 3
_MOST_WORDS_IN_HEADING = _MOST_WORDS_IN_NAME = 5


def column_headed(heading: str) -> Column:
    """Such as "Themes", "label_fi", "Theme name" or "Example keywords"."""
    heading = heading.strip()
    if role := _role(heading):
        return Column(role)
    tagged = _TAGGED.fullmatch(heading)
    if tagged and (role := _role(tagged[1])) and _is_language(tagged[2]):
        return Column(role, language_tag(tagged[2]))
    words = re.findall(r"[^\W\d_]+", heading)
    if len(words) > _MOST_WORDS_IN_HEADING or re.search(r"[;|]", heading) or URI.fullmatch(heading):
        return Column(Role.UNUSED)
    roles = list(map(_role, words))
    for role in (Role.KEYWORDS, Role.DESCRIPTION):
        if role in roles:
            return Column(role)
    return Column(roles[-1] if roles and all(roles) and roles[-1] else Role.UNUSED)


def count_headings(row: Sequence[str]) -> int:
    return sum(column_headed(cell).role != Role.UNUSED for cell in row)


def find_heading_row(rows: Rows) -> int | None:
    """The header's index, below any titles. A label such as "Topic" further down is none."""
    found, widest = [], 0
    for index, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        cells = list(filter(None, row))
        below_title = widest == 1 and index <= _MOST_TITLE_ROWS_OF_LIST and not rows[index - 1]
        starts_table = len(cells) > widest or below_title
        has_labels = any(column_headed(cell).role in (Role.LABEL, Role.URI) for cell in cells)
        has_hints = any(_role(cell) in (Role.KEYWORDS, Role.DESCRIPTION) for cell in cells[1:])
        is_clear = has_labels and len(list(filter(_role, cells))) > 1
        is_likely = is_clear or (starts_table and (has_labels or has_hints))
        if is_likely and not any(map(URI.fullmatch, cells)):
            found.append(index)
        widest = max(widest, len(cells))
    return max(found, key=lambda index: count_headings(rows[index]), default=None)


def columns_by_heading(header: Sequence[str], rows: Rows) -> list[Column]:
    """Exactly one is the LABEL, unless no column can be."""
    columns = [column_headed(heading) for heading in header]
    if Column(Role.URI) in columns:  # Then label_id is in Indonesian, and label_no in Norwegian.
        for at, heading in enumerate(header):
            if tagged_name := _ANNIF_NAMES.fullmatch(heading):
                columns[at] = Column(Role.LABEL, language_tag(tagged_name[1]))

    def having(role: Role) -> list[int]:
        return [at for at, column in enumerate(columns) if column.role == role]

    def preference(at: int) -> tuple[int, int]:
        """Of a theme and its subthemes, the finer ones are the labels."""
        usual = HEADINGS[Role.LABEL]
        word = _singular(header[at])
        return -len(set(_cells(rows, at))), usual.index(word) if word in usual else len(usual)

    names, codes = having(Role.LABEL), having(Role.NOTATION)
    uris = having(Role.URI) + [at for at in codes + names if _mostly(URI, _cells(rows, at))]
    # In a codebook, the "codes" are the labels' names.
    worded = [at for at in codes if not _mostly(_CODE, _cells(rows, at))]
    tagged = [at for at in names if columns[at].tag]
    others = [at for at in having(Role.UNUSED) if _cells(rows, at)]
    candidates = uris or tagged or sorted(names + worded, key=preference) or codes or others
    if not candidates:
        return columns
    label = candidates[0]
    for at in names:
        is_name = at in tagged or bool(uris) or _singular(header[at]) in ("name", "title")
        columns[at] = Column(Role.NAME if is_name else Role.UNUSED, columns[at].tag)
    columns[label] = Column(Role.LABEL, columns[label].tag)
    return columns


def columns_by_content(rows: Rows, tabbed: bool) -> list[Column]:
    """With no header: an id, a name and a notation, as in Annif, or else a label and keywords."""
    width = max(map(len, rows), default=0)
    filled = [at for at in range(width) if _cells(rows, at)]
    columns = [Column(Role.UNUSED)] * width
    if not filled:
        return columns
    uris = [at for at in filled[:2] if _mostly(URI, _cells(rows, at))]
    label = (uris or filled)[0]
    columns[label] = Column(Role.LABEL)
    others = [at for at in filled if at != label]
    is_id = bool(uris) or _mostly(_CODE, _cells(rows, label))
    if others and (is_id or (tabbed and _are_names(_cells(rows, others[0])))):
        columns[others.pop(0)] = Column(Role.NAME)
        if others and (uris or _mostly(_CODE, _cells(rows, others[0]))):
            columns[others.pop(0)] = Column(Role.NOTATION)
    for at in others:
        columns[at] = Column(Role.DESCRIPTION if _is_prose(_cells(rows, at)) else Role.KEYWORDS)
    return columns


def _singular(heading: str) -> str:
    word = plain(heading)
    forms = (word, word.removesuffix("s"), word.removesuffix("es"), re.sub("ies$", "y", word))
    return next((form for form in forms if form in _ROLES), word)


def _role(heading: str) -> Role | None:
    return _ROLES.get(_singular(heading))


def _is_language(text: str) -> bool:
    is_code = len(re.split("[-_]", text)[0]) == 2 and not _role(text)
    return is_code or text.lower() in LANGUAGE_CODES


def _cells(rows: Rows, at: int) -> list[str]:
    return [row[at] for row in rows if at < len(row) and row[at]]


def _mostly(pattern: re.Pattern[str], cells: Sequence[str]) -> bool:
    return 2 * sum(bool(pattern.fullmatch(cell)) for cell in cells) > len(cells)


def _is_prose(cells: Sequence[str]) -> bool:
    longest_parts = (
        max(len(part.split()) for part in re.split(r"[;,|\n]", cell)) for cell in cells
    )
    return median(longest_parts) > _MOST_WORDS_IN_NAME


def _are_names(cells: Sequence[str]) -> bool:
    """A name may hold a comma, but most do not."""
    return not _is_prose(cells) and not _mostly(_LIST, cells)
