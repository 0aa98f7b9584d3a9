"""Supervised topic models on TensorFlow."""
