"""Texts and sparse tables as TensorFlow tensors, and running ops over batches of texts."""
