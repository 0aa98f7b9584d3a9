"""Reading and writing files. Only a model's own files need TensorFlow."""
