"""The vector type against NumPy, for several element types and widths."""

import numba
import numpy as np
import pytest

from polars_gower.runtime.simd import (
    bits,
    converter,
    greater,
    largest,
    lesser,
    loader,
    smallest,
    store,
    total,
    where,
)

SHAPES = [(np.float64, 32), (np.float32, 16), (np.int32, 8), (np.int16, 64), (np.uint8, 64)]


@pytest.mark.parametrize(("dtype", "width"), SHAPES)
def test_operations_equal_numpy_s(dtype, width):
    load, as_wide = loader(width), converter(np.float64, width)

    @numba.njit
    def apply(values, out):
        a, b = load(values, 0), load(values, 1)
        store(out, 0, a + b)
        store(out, 1, greater(a, b) - lesser(a, b))
        store(out, 2, where(a < b, a * 2, 7))
        return bits(a > b), smallest(a), largest(a), total(as_wide(a))

    low = 0 if dtype is np.uint8 else -200
    a, b = values = np.random.default_rng(0).integers(low, 256, (2, width)).astype(dtype)
    out = np.zeros((3, width), dtype)
    mask, *reductions = apply(values, out)
    expected = [a + b, np.maximum(a, b) - np.minimum(a, b), np.where(a < b, a * 2, 7)]
    np.testing.assert_array_equal(out, expected)
    assert mask % 2**64 == sum(1 << int(lane) for lane in np.flatnonzero(a > b))
    assert reductions == [a.min(), a.max(), a.sum(dtype=np.float64)]
