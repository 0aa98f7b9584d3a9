"""Results for terminals and spreadsheets, in which users' text stays text."""

from tftm.output.safe_text import spreadsheet_safe, terminal_safe
from tftm.output.suggestions import SuggestionWriter, write_suggestions

__all__ = ["SuggestionWriter", "spreadsheet_safe", "terminal_safe", "write_suggestions"]
