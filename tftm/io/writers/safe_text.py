"""Keeping users' text from acting as terminal commands or spreadsheet formulas."""

import re

_CONTROLS = r"\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff"
_IN_CELLS = re.compile(f"[{_CONTROLS}]")
# Overrides of the writing direction would reorder the rest of the line.
_ON_TERMINALS = re.compile(rf"[{_CONTROLS}\u202a-\u202e\u2066-\u2069]")
_BREAKS = re.compile(r"[\t\r\n\u2028\u2029]+")
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_NUMBER = re.compile(r"\s*[+-]?(\d[\d.,]*([eE][+-]?\d+)?%?|\.\d+)?\s*")


def _spelled_out(match: re.Match[str]) -> str:
    return match[0].encode("unicode_escape").decode()


def terminal_safe(text: object) -> str:
    r"""Return the text on one line, with control characters spelled out, as in \x1b."""
    return _ON_TERMINALS.sub(_spelled_out, _BREAKS.sub(" ", str(text)))


def spreadsheet_safe(text: str) -> str:
    """Return a safe CSV cell: an apostrophe goes before a formula, but not before a number."""
    if not text.isprintable():
        text = _IN_CELLS.sub(_spelled_out, text)
    if not text or text[0].isalnum():  # Most cells need no slower check.
        return text
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text
