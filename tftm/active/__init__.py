"""Active learning: which texts people should label or check next, and signs of new themes."""
