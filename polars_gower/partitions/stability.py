"""How well clusters survive the loss of a tenth of the rows."""

from collections.abc import Callable

import numpy as np

from polars_gower.metric.distinct import GroupedTable
from polars_gower.partitions.partition import Partition
from polars_gower.runtime.arrays import Floats, Ints, Offsets, offsets_of, owners_of
from polars_gower.runtime.tasks import Runner

_SAMPLED_SHARE = 0.9


def stabilities(
    whole_table: GroupedTable,
    partitions: list[Partition],
    cluster_again: Callable[[GroupedTable], list[Partition]],
    samples: int,
    seed: int,
    runner: Runner,
) -> Floats:
    """For each group and partition, the mean adjusted Rand index to its like in the samples."""
    table, groups, by_value = whole_table.table, whole_table.groups, whole_table.distinct().order
    totals = np.zeros((len(groups) - 1, len(partitions)))
    for sample in runner.progress.over(range(samples), "stability"):
        positions, sampled_groups = drawn_positions(groups, seed, sample)
        rows = by_value[positions]
        again = cluster_again(GroupedTable(table.take(rows), sampled_groups))
        for at, (whole, part) in enumerate(zip(partitions, again, strict=True)):
            totals[:, at] += adjusted_rand(whole.owners[rows], part.owners, sampled_groups)
    return totals / samples


def drawn_positions(groups: Offsets, seed: int, sample: int) -> tuple[Ints, Offsets]:
    """Nine tenths of each group, rounded up, as it would be drawn alone; and their offsets."""
    sizes, owners = np.diff(groups), owners_of(groups)
    places = np.arange(groups[-1]) - groups[owners]
    keys = np.random.default_rng([seed, sample]).random(sizes.max())
    wanted = np.ceil(_SAMPLED_SHARE * sizes).astype(np.int64)
    shuffled = np.lexsort([keys[places], owners])
    return np.sort(shuffled[places < wanted[owners]]), offsets_of(wanted)


def adjusted_rand(ours: Ints, theirs: Ints, groups: Offsets) -> Floats:
    """For each group (Hubert and Arabie, 1985). Its noise counts as one more cluster."""
    owners, count = owners_of(groups), len(groups) - 1
    ours, theirs = (np.where(side < 0, owners, side + count) for side in (ours, theirs))

    def pairs_sharing(keys: Ints) -> Floats:
        _, rows, sizes = np.unique(keys, return_index=True, return_counts=True)
        return np.asarray(np.bincount(owners[rows], sizes * (sizes - 1.0), count), np.float64)

    in_ours, in_theirs = pairs_sharing(ours), pairs_sharing(theirs)
    in_both = pairs_sharing(ours * (theirs.max() + 1) + theirs)
    by_chance = in_ours * in_theirs / np.maximum(np.diff(groups) * (np.diff(groups) - 1.0), 1)
    most = (in_ours + in_theirs) / 2
    return np.divide(
        in_both - by_chance, most - by_chance, out=np.ones(count), where=in_both < most
    )
