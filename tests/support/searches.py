"""The tables and the routes on which searches are tested, and the answers by brute force."""

from dataclasses import replace

import generators
import naive
import numpy as np
import pytest
from cases import cases

from polars_gower.runtime.tuning import Tuning

CASES = {name: (frame, options) for name, frame, options in cases(400, seed=1)}
CASES["undefined"] = (
    generators.undefined_pairs(400, np.random.default_rng(0)),
    {"min_coverage": 0.4},
)
CASES["tied nulls"] = (
    generators.tied_nulls(400, np.random.default_rng(0)),
    {"weights": {"x1": 2.5}},
)
CASES["mostly null"] = (generators.mostly_null(400, np.random.default_rng(0)), {})


TREE = Tuning(
    pairs_per_target_for_a_tree=0,
    most_tree_cost=np.inf,
    most_hits_per_task=5000,
    fewest_rows_per_chunk=64,
)
SCREEN = replace(
    TREE, pairs_per_target_for_a_tree=np.inf, pairs_per_row_for_a_screen=0, most_screen_cost=np.inf
)
PATHS = {
    "screen": SCREEN,
    "screen with letters": replace(SCREEN, most_resident_terms=0),
    "tree": TREE,
    "brute force": replace(TREE, pairs_per_target_for_a_tree=np.inf, most_resident_terms=0),
    "tree with text outside": replace(TREE, most_resident_terms=0),
}
each_path = pytest.mark.parametrize("tuning", PATHS.values(), ids=PATHS)


def brute_force(distances, k, limit, keeps_ties, meets, fills):
    found = naive.neighbours(distances, k, meets, fills, limit, keeps_ties)
    return [(row, at, None if at is None else distances[row, at], rank) for row, at, rank in found]


def scenes(case, tuning):
    """One table, two, and each in groups: the tables, the options, the distances that count."""
    frame, options = CASES[case]
    frame = frame.with_columns(
        group=np.random.default_rng(2).choice(5, 400, p=[0.7, 0.2, 0.09, 0.005, 0.005])
    )
    options = options | {"on": CASES[case][0].columns, "_tuning": tuning}
    for left, right in ((frame, None), (frame.head(90), frame.tail(330))):
        distances = left.gower.matrix(right, **options)
        if right is None:
            np.fill_diagonal(distances, np.nan)
        yield left, right, options, distances
        is_same = (
            left["group"].to_numpy()[:, None]
            == (left if right is None else right)["group"].to_numpy()
        )
        yield left, right, options | {"by": "group"}, np.where(is_same, distances, np.nan)
