import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tftm.io.writers.safe_text import spreadsheet_safe, terminal_safe


@pytest.mark.parametrize("text", ["=1+1", " =A1", "+A1", "-1+A1", "@SUM(A1)", "\tx"])
def test_formulas_get_an_apostrophe(text):
    assert spreadsheet_safe(text) == "'" + text


@pytest.mark.parametrize("text", ["-5", "+1.5e3", "-", "00123", "a=b", "two\nlines", "'=1", ""])
def test_other_cells_are_unchanged(text):
    assert spreadsheet_safe(text) == text


def test_escapes_are_spelled_out_and_scripts_are_kept():
    assert terminal_safe("\x1b[2Jभारत\r\n👩‍🔬\u202e") == "\\x1b[2Jभारत 👩‍🔬\\u202e"
    assert spreadsheet_safe("\x1b[2J") == "\\x1b[2J"


@settings(derandomize=True, database=None)
@given(st.text())
def test_no_control_character_reaches_a_terminal(text):
    assert "Cc" not in map(unicodedata.category, terminal_safe(text))
