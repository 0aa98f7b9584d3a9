"""Finding the texts and the labels among a table's columns."""
