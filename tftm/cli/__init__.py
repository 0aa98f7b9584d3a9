"""The `tftm` command. Each command checks all that it can before TensorFlow is imported."""
