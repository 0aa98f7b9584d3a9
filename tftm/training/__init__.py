"""The pipelines behind `fit`. Start reading at `supervised.py`."""
