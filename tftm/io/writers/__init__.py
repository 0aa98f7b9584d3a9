"""Results for terminals and spreadsheets, in which users' text stays text."""
