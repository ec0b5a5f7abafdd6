import zlib
from collections import defaultdict

import polars as pl
import pytest

from polars_gower.runtime.tuning import Tuning

pytest.register_assert_rewrite("samples")

QUICK_CASES = 5


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark a few cases of every test that is not slow. A hash picks them, so always the same."""
    cases_of = defaultdict(list)
    for item in items:
        if not item.get_closest_marker("slow"):
            cases_of[item.nodeid.partition("[")[0]].append(item)
    for cases in cases_of.values():
        for item in sorted(cases, key=lambda item: zlib.crc32(item.name.encode()))[:QUICK_CASES]:
            item.add_marker("quick")


@pytest.fixture(params=["eager", "lazy"])
def given(request):
    """Makes a frame or a dict of columns into a DataFrame, and in a second run a LazyFrame."""

    def convert(table):
        frame = table if isinstance(table, pl.DataFrame) else pl.DataFrame(table)
        return frame.lazy() if request.param == "lazy" else frame

    return convert


@pytest.fixture(params=[True, False], ids=["prefer complete", "plain"])
def prefer_complete(request):
    return request.param


@pytest.fixture(params=[Tuning(), Tuning(most_resident_terms=0)], ids=["resident", "tiled"])
def lookups(request):
    """Options that take the terms of Text, Set and Custom from one table, and then from tiles."""
    return {"_tuning": request.param}
