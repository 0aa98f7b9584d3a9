"""Supervised topic models on TensorFlow. Importing this is instant: the rest loads on first use."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)  # see __init__.pyi
