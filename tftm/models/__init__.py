"""The estimators: thin compositions of text, sampling and scoring."""
