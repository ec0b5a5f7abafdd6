"""Clustroids, and stopping by diameter or radius, against their definitions."""

import naive
import naive_trees
import numpy as np
import polars as pl
import pytest
from cases import cases

from polars_gower.runtime.tuning import Tuning

CASES = {
    name: (frame.sort(frame.columns, nulls_last=True), options)
    for name, frame, options in cases(130, seed=2)
    if name in ("tie_free", "copies", "grid", "many_nulls", "growing_gaps", "all_equal", "sum")
}
RULES = ["sum", "max", "sum_squares"]


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("method", ["ward", "single", "centroid"])
@pytest.mark.parametrize("unprobed", [4, 1000])
def test_stopping_rules_keep_the_largest_subtrees(case, method, unprobed, prefer_complete):
    frame, options = CASES[case]
    distances, history = (
        frame.gower.matrix(**options),
        frame.gower.cluster(method=method, **options),
    )
    standings = naive.standings(frame, **options) if prefer_complete else None
    options = options | {
        "prefer_complete": prefer_complete,
        "_tuning": Tuning(most_rows_unprobed=unprobed),
    }
    for bound in np.quantile(distances, [0, 0.05, 0.5, 1], method="lower"):
        for rule in (None, *RULES):

            def is_within(rows, rule=rule, bound=bound):
                if rule is None:
                    return naive_trees.diameter(distances, rows) <= bound + 1e-12
                return naive_trees.radius(distances, rows, rule, standings) <= bound + 1e-12

            stop = {"max_radius": bound, "rule": rule} if rule else {"max_diameter": bound}
            labels = frame.gower.with_clusters(history=history, **stop, **options)["cluster"]
            assert naive_trees.partition_of(labels) == naive_trees.largest_subtrees(
                history, is_within
            )


def test_stopping_rules_apply_within_each_group():
    frame = CASES["copies"][0].with_columns(group=pl.int_range(pl.len()) ** 2 // 4000)
    spec = frame.gower.fit(by="group")
    labelled = frame.gower.with_clusters(max_diameter=0.3, by="group")
    for _, rows in labelled.group_by("group"):
        alone = rows.drop("cluster").gower.with_clusters(max_diameter=0.3, spec=spec)
        assert naive_trees.partition_of(rows["cluster"]) == naive_trees.partition_of(
            alone["cluster"]
        )


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("rule", RULES)
def test_clustroids_follow_their_definition(case, rule, prefer_complete):
    frame, options = CASES[case]
    distances, spec = frame.gower.matrix(**options), frame.gower.fit(**options)
    standings = naive.standings(frame, **options) if prefer_complete else None
    picking = {"spec": spec, "rule": rule, "prefer_complete": prefer_complete}
    labelled = frame.gower.with_clusters(k=3, details=True, **picking).with_row_index()
    found = labelled.gower.clustroids(**picking)
    assert found["is_clustroid"].all()
    assert labelled["is_clustroid"].sum() == 3
    for label, row in enumerate(found.iter_rows(named=True)):
        rows = labelled.filter(cluster=label)["index"].to_list()
        assert row["index"] == naive_trees.clustroid(distances, rows, rule, standings)
        assert row["size"] == len(rows)
        assert row["radius"] == naive_trees.radius(distances, rows, rule, standings)
        assert row["diameter"] == naive_trees.diameter(distances, rows)
