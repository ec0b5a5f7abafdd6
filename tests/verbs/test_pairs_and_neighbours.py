"""Pairs and neighbours with ids and groups: `distance`, `nearest`, `join_nearest`, `assign`."""

import naive
import polars as pl
import pytest
from samples import (
    COMPARED,
    FUNCTIONS,
    KINDS,
    assert_close,
    assert_same,
    collected,
    customers,
    every_kind,
    through_parquet,
)

import polars_gower as pg

LEFT = customers(30)
RIGHT = customers(20, seed=1).with_columns(pl.col("shop").replace("b", "c").cast(pl.Categorical))
OPTIONS = {"on": COMPARED, "id": "id"}
each_other = pytest.mark.parametrize("other", [None, RIGHT], ids=["one table", "two tables"])


@each_other
@pytest.mark.parametrize("max_distance", [None, 0.3])
def test_by_keeps_the_pairs_of_a_group_and_their_distances(given, other, max_distance):
    right, options = LEFT if other is None else other, OPTIONS | {"max_distance": max_distance}
    shops = [dict(frame.select("id", "shop").rows()) for frame in (LEFT, right)]
    expected = [
        (shops[0][a], a, b, distance)
        for a, b, distance in LEFT.gower.distance(other, **options).rows()
        if shops[0][a] == shops[1][b]
    ]
    found = collected(given(LEFT).gower.distance(other, by="shop", **options))
    assert found.columns == ["shop", "id", "id_right", "distance"]
    assert found.rows() == expected


def test_by_several_columns(given):
    found = collected(given(LEFT).gower.distance(RIGHT, by=["plan", "shop"], id="id"))
    expected = LEFT.join(RIGHT.cast({"shop": pl.String}), ["plan", "shop"], nulls_equal=True)
    assert sorted(found.drop("distance").rows(), key=str) == sorted(
        expected.select("plan", "shop", "id", "id_right").rows(), key=str
    )


@each_other
@pytest.mark.parametrize("by", [None, "shop"])
@pytest.mark.parametrize(("k", "max_distance"), [(1, None), (3, 0.1), (99, None)])
def test_nearest_gives_ties_to_the_smaller_id(given, other, by, k, max_distance, prefer_complete):
    right = LEFT if other is None else other
    ids, order = right["id"].sort(), right["id"].arg_sort()
    distances = naive.matrix(LEFT, right[order], on=COMPARED)
    meets = naive.meetings(LEFT, other, by)[:, order]
    fills = [naive.filled(side, on=COMPARED) for side in (LEFT, right[order])] * prefer_complete
    expected = [
        (LEFT["id"][row], None if at is None else ids[at], rank)
        for row, at, rank in naive.neighbours(distances, k, meets, fills, max_distance or 1)
    ]
    options = OPTIONS | {"prefer_complete": prefer_complete}
    found = given(LEFT).gower.nearest(other, k=k, max_distance=max_distance, by=by, **options)
    found = collected(found)
    assert found.select("id", "id_right", "rank").rows() == expected
    for name in ("distance", "coverage"):
        assert found[name].is_null().equals(found["rank"].is_null())


def test_ranks_count_on_through_ties():
    found = pl.DataFrame({"x": [5]}).gower.nearest(pl.DataFrame({"x": [6, 9, 4, 6]}), ties="all")
    assert found.select("index_right", "rank").rows() == [(0, 1), (2, 2), (3, 3)]


def test_the_other_table_can_name_its_id_otherwise(given):
    other = RIGHT.with_columns(pl.col("id").cast(pl.String)).rename({"id": "key"})
    found = given(LEFT).gower.nearest(other, id_right="key", **OPTIONS)
    expected = LEFT.gower.nearest(RIGHT, **OPTIONS).cast({"id_right": pl.String})
    assert_same(found, expected)
    with pytest.raises(pg.GowerValueError, match=r"id_right=.*other table lacks"):
        given(LEFT).gower.nearest(other, **OPTIONS)


def test_listed_pairs_keep_their_order_repeats_and_nulls(given):
    ids, square = LEFT["id"], LEFT.gower.matrix(on=COMPARED)
    pairs = pl.DataFrame(
        {"id": ids.gather([5, 2, 5, 3, 1]), "id_right": ids.gather([1, 2, 1, None, 5])}
    )
    found = collected(given(LEFT).gower.distance(pairs=given(pairs), explain=True, **OPTIONS))
    assert_same(found[pairs.columns], pairs)
    assert found["distance"].to_list() == [square[5, 1], 0, square[5, 1], None, square[5, 1]]
    assert found["coverage"].is_null().to_list() == [False, False, False, True, False]
    assert collected(given(LEFT).gower.distance(pairs=pairs.clear(), **OPTIONS)).is_empty()


@each_other
def test_listed_pairs_meet_only_within_groups_and_bounds(given, other):
    pairs, options = LEFT.gower.distance(other, **OPTIONS), OPTIONS | {"by": "shop"}
    for extra in ({"explain": True}, {"max_distance": 0.3}):
        found = collected(given(LEFT).gower.distance(other, pairs=pairs, **options, **extra))
        assert "max_distance" in extra or found.height == pairs.height
        assert_same(found.drop_nulls("distance"), LEFT.gower.distance(other, **options, **extra))


def test_explain_within_groups_describes_the_same_pairs():
    found = LEFT.gower.distance(explain=True, by="shop", max_distance=0.5, **OPTIONS).drop("shop")
    assert_same(found, LEFT.gower.distance(explain=True, pairs=found, **OPTIONS))


def test_listed_pairs_that_do_not_fit():
    by_position = pl.DataFrame({"index": [0], "index_right": [30]})
    with pytest.raises(pg.GowerValueError, match=r"names 30 in column 'index_right'.*filter"):
        LEFT.gower.distance(pairs=by_position)
    with pytest.raises(pg.GowerValueError, match=r"row position.*pass id="):
        LEFT.lazy().gower.distance(pairs=by_position)
    with pytest.raises(pg.GowerValueError, match="'id', which pairs lacks"):
        LEFT.gower.distance(pairs=by_position, id="id")


@pytest.mark.parametrize("by", [None, "shop"])
def test_join_nearest_is_nearest_with_both_tables_columns(given, by):
    other = RIGHT.with_columns(notes=pl.concat_list("age", "id"))
    options = OPTIONS | {"k": 2, "max_distance": 0.2, "by": by}
    carried = other.drop(by or []).rename(lambda name: name + "_right" * (name in LEFT))
    nearest = LEFT.gower.nearest(other, **options).drop(by or [])
    expected = nearest.join(LEFT, "id", maintain_order="left").join(
        carried, "id_right", "left", maintain_order="left"
    )
    names = [*LEFT.columns, *carried.columns, "distance", "rank", "coverage"]
    assert_same(given(LEFT).gower.join_nearest(given(other), **options), expected[names])


@pytest.mark.parametrize("by", [None, "shop"])
def test_assign_takes_the_smaller_label_of_the_nearest_rows(given, by, prefer_complete):
    labels = [None if row % 5 == 0 else "zyx"[row % 3] for row in range(RIGHT.height)]
    known = RIGHT.with_columns(cluster=pl.Series(labels))
    usable = known.sort("cluster", nulls_last=True)
    distances = naive.matrix(LEFT, usable, on=COMPARED, fitted_on=[usable])
    fills = [naive.filled(side, on=COMPARED) for side in (LEFT, usable)] * prefer_complete
    meets = naive.meetings(LEFT, usable, by)
    nearest = [at for _, at, _ in naive.neighbours(distances, 1, meets, fills, 0.15)]
    options = {"on": COMPARED, "by": by, "prefer_complete": prefer_complete}
    found = collected(given(LEFT).gower.assign(known, max_distance=0.15, **options))
    assert_same(found[LEFT.columns], LEFT)
    assert found["cluster"].to_list() == usable["cluster"].gather(nearest).to_list()
    assert_close(
        found["distance"],
        [None if at is None else row[at] for row, at in zip(distances, nearest, strict=True)],
    )


def test_a_label_does_not_depend_on_the_batch_or_on_parquet(tmp_path):
    old, new = every_kind(40), every_kind(25, seed=3).with_columns(pl.col("x", "dose") * 5)
    spec = old.gower.fit(kinds=KINDS)
    known = old.gower.with_clusters(k=4, spec=spec, kinds=FUNCTIONS)
    expected = new.gower.assign(known, on=old.columns, kinds=KINDS)
    assert expected["cluster"].n_unique() > 1
    known, spec = (through_parquet(frame, tmp_path) for frame in (known.reverse(), spec))
    for size in (1, 7, 25):
        batches = (
            batch.lazy().gower.assign(known, spec=spec, kinds=FUNCTIONS)
            for batch in new.iter_slices(size)
        )
        assert_same(pl.concat(batches), expected)
