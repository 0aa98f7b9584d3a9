"""The fitted model, and its scorers in tf ops. A text scores the same in any batch."""
