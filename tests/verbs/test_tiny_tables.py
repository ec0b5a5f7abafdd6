"""Tables of no rows and of one row, on either side of every verb."""

import itertools

import polars as pl
import pytest
from samples import FUNCTIONS, KINDS, ONE_TABLE, TWO_TABLES, collected, every_kind, labelled

TABLE = labelled(every_kind(4), "label").with_columns(id=pl.Series(list("abcd")), group=1)
ON = every_kind(1).columns
OPTIONS = {
    "plain": {"on": ON, "kinds": KINDS},
    "ids and groups": {"on": ON, "kinds": KINDS, "id": "id", "by": "group", "weights": "balanced"},
    "spec": {"spec": TABLE.gower.fit(on=ON, kinds=KINDS), "kinds": FUNCTIONS, "by": "group"},
}
each_option = pytest.mark.parametrize("options", OPTIONS.values(), ids=OPTIONS)
ROWS_FROM_ONE = {
    **dict.fromkeys(["k-medoids", "refine", "embed", "scores of labels"], 1),
    **dict.fromkeys(["nearest", "random ties", "impute", "with_clusters", "clustroids"], 1),
    **dict.fromkeys(["fit", "contributions", "profile"], len(ON)),
}


@pytest.mark.parametrize("name", ONE_TABLE)
@each_option
def test_one_table(given, name, options):
    verb = ONE_TABLE[name]
    none, one, some = (collected(verb(given(TABLE[:rows]), None, **options)) for rows in (0, 1, 4))
    assert none.schema == one.schema == some.schema
    assert none.height == (len(ON) if name == "fit" else 0)
    assert one.height == ROWS_FROM_ONE.get(name, 0)


@pytest.mark.parametrize("name", TWO_TABLES)
@each_option
@pytest.mark.filterwarnings("ignore:.* of the rows are in the other table")
def test_two_tables(given, name, options):
    verb = TWO_TABLES[name]
    schema = verb(TABLE, TABLE, **options).schema
    for left, right in [*itertools.product((0, 1), repeat=2), (0, 4), (4, 0)]:
        found = collected(verb(given(TABLE[:left]), given(TABLE[:right]), **options))
        assert found.schema == schema
        assert found.height == (left * right if name.endswith("to other") else left)
        if name != "impute from other":
            assert found["distance"].to_list() == [0 if right else None] * found.height


@pytest.mark.parametrize(("left", "right"), list(itertools.product((0, 1, 4), repeat=2)))
def test_matrix(given, left, right):
    table, options = given(TABLE[:left]), OPTIONS["plain"]
    assert table.gower.matrix(TABLE[:right], **options).shape == (left, right)
    assert table.gower.matrix(**options).shape == (left, left)
    assert table.gower.matrix(condensed=True, **options).shape == (left * (left - 1) // 2,)


@pytest.mark.parametrize("rows", [0, 1])
def test_an_empty_history_can_be_cut(given, rows):
    table = given(TABLE[:rows])
    history = table.gower.cluster(on="x", id="id")
    found = collected(table.gower.with_clusters(k=1, history=history, id="id"))
    assert found["cluster"].to_list() == [0] * rows


def test_a_spec_of_no_rows_tells_only_equal_from_unequal():
    spec = TABLE.clear().gower.fit(on=["x", "stars"], kinds=KINDS)
    table = pl.DataFrame({"x": [1, 1, 2], "stars": [3, 4, 5]})
    assert table.gower.distance(spec=spec)["distance"].to_list() == [0.5, 1, 1]
