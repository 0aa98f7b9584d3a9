"""Measuring a model, always on texts that it was not trained on."""
