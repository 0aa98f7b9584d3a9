"""The estimators' arguments. They need only the standard library, so `--help` is instant."""
