import numpy as np
import pytest

from tftm.arrays import batches_by_cost


@pytest.mark.parametrize(("size", "expected"), [(0, 1), (10, 1), (20, 2), (30, 4), (50, 6)])
def test_even_batches_come_in_pairs_and_hold_everything(size, expected):
    batches = batches_by_cost(np.ones(size), 10, even=True)
    assert len(batches) == expected
    assert [item for rows in batches for item in range(size)[rows]] == list(range(size))
