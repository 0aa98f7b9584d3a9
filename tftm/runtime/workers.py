"""The interface through which the workers of a distributed fit share their results."""

import numpy as np


class WorkerGroup:
    """The workers that share a fit. Every worker must make the same calls in the same order.

    This base class is a group of one. `tftm.cluster.join` returns a group on several machines.
    """

    size = 1
    index = 0

    def sum(self, values: np.ndarray) -> np.ndarray:
        """Return the element-wise sum of every worker's array."""
        return values

    def gather[Value](self, value: Value) -> list[Value]:
        """Return every worker's array or JSON value, in the order of the workers."""
        return [value]


SINGLE_WORKER = WorkerGroup()
