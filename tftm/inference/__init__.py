"""The fitted model, and all that it does with new texts. A text scores the same in any batch."""
