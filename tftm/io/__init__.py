"""A fitted model on disk: the model file, its migrations, and the SavedModel."""
