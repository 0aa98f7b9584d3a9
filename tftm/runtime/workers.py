"""What a fit needs from the other workers that share it. By default there are none."""

from typing import Any

import numpy as np


class WorkerGroup:
    """A team of one. Every worker must make the same calls in the same order."""

    size = 1
    index = 0

    def sum(self, values: np.ndarray) -> np.ndarray:
        """The element-wise sum of every worker's array."""
        return values

    def gather(self, value: Any) -> list[Any]:
        """Every worker's array or JSON value, in the workers' order."""
        return [value]


SINGLE_WORKER = WorkerGroup()
