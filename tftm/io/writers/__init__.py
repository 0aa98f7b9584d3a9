"""Writing results to terminals and spreadsheets, without letting users' text act as commands."""
