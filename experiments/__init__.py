"""Scripts that measure tftm through its public API. Run one as `python -m experiments.NAME`."""
