import numpy as np
import pytest

from alarmbus.arrays import order_by


@pytest.mark.parametrize("rows", [0, 1, 2, 255, 256, 257, 5000])
def test_ordering_agrees_with_numpy_on_columns_of_any_kind_and_range(rows):
    random = np.random.default_rng(rows)
    kinds = [
        np.array([0, 1, 2]),
        np.array([-3, 0, 3]),
        np.array([0, 2**31 - 1], np.int32),
        np.array([-0.5, 0.25, 0.5]),
        np.array([0, 1, 2**63, 2**64 - 1], np.uint64),
        *(np.array([0, 2**bits - 1]) for bits in range(49, 64)),
    ]
    for _ in range(100):
        columns = [random.choice(kinds[kind], rows) for kind in random.integers(len(kinds), size=3)]
        assert order_by(*columns).tolist() == np.lexsort(columns[::-1]).tolist()
