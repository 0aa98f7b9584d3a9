"""Measures of accuracy and of topic coherence, as functions of plain arrays."""
