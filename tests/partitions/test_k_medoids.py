"""k-medoids against every single swap, and against FasterPAM."""

import generators
import kmedoids
import naive
import numpy as np
import polars as pl
import pytest
from cases import cases
from naive_partitions import as_sets, best_swap
from samples import COMPARED, assert_close, assert_same, customers

from polars_gower.runtime.tuning import Tuning

CASES = {name: (frame, options) for name, frame, options in cases(120, seed=5)}
PATHS = {
    "matrix": Tuning(),
    "passes": Tuning(most_rows_for_all_swaps=3, most_resident_terms=0),
    "passes and a sample": Tuning(most_rows_for_all_swaps=50),
}


@pytest.fixture(params=PATHS)
def path(request):
    return {"_tuning": PATHS[request.param]}


def labels_and_medoids(frame, k, **options):
    found = frame.gower.with_clusters(k, method="pam", details=True, **options)
    return found["cluster"].to_numpy(), np.flatnonzero(found["is_clustroid"]).tolist()


def check_no_swap_helps(distances, labels, medoids, candidates):
    assert sorted(labels[medoids]) == list(range(len(medoids)))
    to_own = distances[np.array(medoids)[np.argsort(labels[medoids])][labels], range(len(labels))]
    assert_close(to_own, distances[medoids].min(axis=0))
    assert best_swap(distances, medoids, candidates) >= to_own.sum() * (1 - 1e-10) - 1e-10


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("k", [1, 3, 11])
def test_no_swap_lowers_the_total(case, k, path):
    frame, options = CASES[case]
    labels, medoids = labels_and_medoids(frame, k, prefer_complete=False, **options, **path)
    assert len(medoids) == k
    check_no_swap_helps(frame.gower.matrix(**options), labels, medoids, range(frame.height))


@pytest.mark.parametrize("k", [2, 7, 25])
def test_medoids_are_three_quarters_as_complete_as_the_median_row(k, path):
    frame = CASES["many_nulls"][0]
    labels, medoids = labels_and_medoids(frame, k, **path)
    candidates = np.flatnonzero(naive.standings(frame) == 1)
    assert set(medoids) <= set(candidates)
    check_no_swap_helps(frame.gower.matrix(), labels, medoids, candidates)


def test_with_too_few_complete_rows_the_next_most_complete_serve():
    frame = pl.DataFrame({"x": [0] * 5 + [4, 8, 9], "y": [1] * 5 + [3, None, None]})
    frame = frame.with_columns(z=pl.Series([1] * 5 + [None] * 3))
    assert labels_and_medoids(frame, 2)[1] == [0, 5]


def test_one_null_does_not_bar_a_row():
    frame = generators.numbers(np.tile(np.arange(5.0)[:, None], 30))
    frame = frame.with_columns(last=pl.Series([0, 1, None, 3, 4]))
    assert labels_and_medoids(frame, 1)[1] == [2]


@pytest.mark.parametrize("seed", range(25))
def test_the_medoids_are_the_clustroids(seed, path):
    rng = np.random.default_rng(seed)
    frame = generators.numbers(rng.integers(0, 12, (rng.integers(12, 70), rng.integers(1, 4))))
    frame = generators.with_nulls(frame, rng.choice([0, 0.5]), rng)
    found = frame.gower.with_clusters(rng.integers(1, 7), method="pam", details=True, **path)
    assert found.gower.clustroids(on=frame.columns)["is_clustroid"].all()
    medoids = np.flatnonzero(found["is_clustroid"]).tolist()
    candidates = np.flatnonzero(naive.standings(frame) == 1)
    check_no_swap_helps(frame.gower.matrix(), found["cluster"].to_numpy(), medoids, candidates)


def test_a_tie_between_medoids_goes_to_the_lesser_value():
    assert labels_and_medoids(pl.DataFrame({"x": [2, 13, 14, 18, 23, 24]}), 2)[1] == [1, 4]


@pytest.mark.filterwarnings("ignore:k is .* parts rows")
@pytest.mark.parametrize("k", [2, 3, 5, 6])
def test_copies_are_parted_only_if_k_asks_for_it(k):
    labels, medoids = labels_and_medoids(pl.DataFrame({"x": [0, 0, 0, 5, 5, 9]}), k)
    assert sorted(labels[medoids]) == list(range(k))
    assert k > 3 or len(set(labels[:3])) == len(set(labels[3:5])) == 1


def test_filled_distances_count(path):
    frame = generators.undefined_pairs(100, np.random.default_rng(0)).vstack(
        generators.undefined_pairs(100, np.random.default_rng(0)).clear(3)
    )
    labels, medoids = labels_and_medoids(frame, 9, fill_distance=0.7, prefer_complete=False, **path)
    distances = np.nan_to_num(frame.gower.matrix(), nan=0.7)
    check_no_swap_helps(distances, labels, medoids, range(frame.height))


def test_a_large_table_is_as_good_as_fasterpam_makes_it():
    frame = generators.few_nulls(2500, np.random.default_rng(1))
    distances, (_, medoids) = (
        frame.gower.matrix(),
        labels_and_medoids(frame, 6, prefer_complete=False),
    )
    assert kmedoids.fasterpam(distances, np.array(medoids), n_cpu=1).n_swap == 0
    theirs = np.mean(
        [kmedoids.fasterpam(distances, 6, random_state=s, n_cpu=1).loss for s in range(3)]
    )
    assert distances[medoids].min(axis=0).sum() <= 1.01 * theirs


@pytest.mark.parametrize("k", [3, 30])
def test_groups_are_as_they_would_be_alone_in_any_order(k, path):
    table = customers(200).vstack(customers(1, seed=1).with_columns(shop=pl.lit("alone")))
    options = {"method": "pam", "id": "id", "details": True, "spec": table.gower.fit(on=COMPARED)}
    found = table.gower.with_clusters(k, by="shop", **options, **path)
    assert_same(
        table.reverse().gower.with_clusters(k, by="shop", **options, **path), found.reverse()
    )
    for part in found.partition_by("shop"):
        alone = part[table.columns].gower.with_clusters(min(k, part.height), **options, **path)
        assert as_sets(alone["cluster"]) == as_sets(part["cluster"])
        assert_same(alone[["is_clustroid"]], part[["is_clustroid"]])


def test_the_result_is_the_same_on_any_number_of_threads():
    frame = generators.copies(3000, np.random.default_rng(2))
    one, three = (Tuning(threads=threads, most_rows_for_all_swaps=100) for threads in (1, 3))
    assert_same(
        *(frame.gower.with_clusters(5, method="pam", _tuning=each) for each in (one, three))
    )
