"""The values that every other package passes around: texts, labels, vocabularies, rankings."""
