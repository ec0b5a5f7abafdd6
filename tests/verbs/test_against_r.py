"""Against `daisy`, `hclust`, `diana`, `pam`, `cmdscale` and `kNN`, from r/reference.R."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from samples import assert_close, assert_same

import polars_gower as pg

TABLE, DAISY, MERGES, PAM, CMDSCALE, DONORS, KNN = (
    pl.read_csv(Path(__file__).parents[1] / "oracles" / "r" / f"{name}.csv")
    for name in ("table", "daisy", "merges", "pam", "cmdscale", "donors", "knn")
)
KINDS = {"grade": pg.Ordinal(list("abcdef")), "stars": pg.Ordinal, "rare": pg.Asymmetric}
WEIGHTS = dict(zip(TABLE.columns, [3, 2, 1, 0.5, 1.5, 1, 0.7, 2.5, 1], strict=True))
METHODS = {
    **{name: {"method": name} for name in ("single", "complete", "average", "centroid", "median")},
    "mcquitty": {"method": "weighted"},
    "ward.D": {"method": "ward"},
    "ward.D2": {"method": "ward", "square": True},
    "diana": {"method": "divisive"},
}


@pytest.mark.parametrize(("column", "weights"), [("plain", None), ("weighted", WEIGHTS)])
def test_daisy(column, weights):
    assert_close(TABLE.gower.distance(kinds=KINDS, weights=weights)["distance"], DAISY[column])


@pytest.mark.parametrize("method", METHODS)
def test_trees(method):
    expected, options = MERGES.filter(method=method), METHODS[method]
    # R numbers rows from -1 down, and merges from 1 up.
    nodes = [
        sorted(-side - 1 if side < 0 else TABLE.height + side - 1 for side in sides)
        for sides in expected.select("left", "right").rows()
    ]
    for history in (
        TABLE.gower.cluster(kinds=KINDS, weights=WEIGHTS, **options),
        pg.cluster_matrix(DAISY["weighted"], **options),
    ):
        assert_close(history["height"], expected["height"])
        assert list(map(sorted, history.select("left", "right").rows())) == nodes


@pytest.mark.parametrize(("k", "total"), PAM.rows())
def test_pam(k, total):
    options = {"kinds": KINDS, "weights": WEIGHTS}
    found = TABLE.gower.with_clusters(
        k, method="pam", details=True, prefer_complete=False, **options
    )
    to_medoids = TABLE.gower.matrix(**options)[found["is_clustroid"].to_numpy()]
    assert to_medoids.min(axis=0).sum() <= total + 1e-12


def test_cmdscale():
    found = TABLE.gower.embed(3, square=True, kinds=KINDS, weights=WEIGHTS)[:, -3:].to_numpy()
    expected = CMDSCALE.to_numpy()
    assert_close(found * np.sign(found[0] * expected[0]), expected)


def test_vim_knn():
    assert DONORS["income"].has_nulls()
    assert_same(DONORS.gower.impute(on=["x", "y", "shop"]), KNN)
