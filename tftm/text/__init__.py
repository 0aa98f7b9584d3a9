"""Strings to words to term ids."""
