"""Suggestions over HTTP: Annif's REST API, and `predict`'s own answers."""
