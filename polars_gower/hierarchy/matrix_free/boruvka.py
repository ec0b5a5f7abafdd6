"""Single linkage as a minimum spanning tree, by Boruvka's rounds on the neighbour search.

In each round every component takes its shortest edge to another. A row is searched again only
if it could still beat the best edge that its component knows.
"""

import numpy as np

from polars_gower.hierarchy.dendrogram import merge_offsets, root_of
from polars_gower.hierarchy.methods import MERGE
from polars_gower.metric.comparison import Comparison
from polars_gower.metric.tolerance import precedes
from polars_gower.runtime.arrays import NOT_FOUND, Array, Floats, Ints, Offsets, first_in_each
from polars_gower.runtime.jit import compiled
from polars_gower.runtime.tasks import Runner
from polars_gower.search.collectors import NO_FLOORS
from polars_gower.search.index import SearchIndex
from polars_gower.search.queries import Queries
from polars_gower.search.top_k import Neighbours, steps_onward

# A few rows are searched first, since what they find limits the search of the others.
_WAVE_STRIDES = (64, 8, 1)
BYTES_PER_ROW = 500  # As measured.


def single_linkage_merges(index: SearchIndex, runner: Runner) -> Array:
    comparison = Comparison.of(index.targets, index.targets, runner.tuning)
    length = min(runner.tuning.boruvka_neighbours, len(index.targets) - 1)
    known = index.nearest_to_each(comparison, length, runner)
    return spanning_tree(index, comparison, known, known.distances[:, -1].copy(), NO_FLOORS, runner)


def spanning_tree(
    index: SearchIndex,
    comparison: Comparison,
    known: Neighbours,
    floors: Floats,
    cores: Floats,
    runner: Runner,
) -> Array:
    """The edges of each group's tree, shortest first. `known` and `floors` are used up.

    No edge that `known` lacks is shorter than its row's floor. With `cores`, no edge is shorter
    than the core of either end. A component is named by its least row, and so is its best edge.
    """
    count, everyone = len(index.targets), Queries.of_each_in(index.groups)
    rows, components = np.arange(count), np.arange(count)
    merges, merged = np.empty(merge_offsets(index.groups)[-1], MERGE), 0

    runner.progress.begin("merging", np.log(len(merges) + 1))
    while merged < len(merges):
        best = np.zeros(count, MERGE)
        best["height"] = np.inf
        _note_best_edges(known, rows, components, best)
        # A group's largest component may sit a round out, since the others' edges reach it.
        best["height"][_largest_components(components, index.groups)] = -np.inf
        by_component = index.tagged(components)
        for stride in _WAVE_STRIDES:
            wave = rows[::stride]
            wave = wave[floors[wave] < best["height"][components[wave]]]
            to_beat = best["height"][components[wave]]
            limits = np.nextafter(to_beat, -np.inf)
            queries = everyone.take(wave)._replace(limits=limits, tags=components[wave])
            found = by_component.nearest(comparison, queries, 1, runner, target_floors=cores)
            is_found = found.targets[:, 0] != NOT_FOUND
            lengths = np.maximum(found.distances[:, 0], floors[wave])
            floors[wave] = np.where(is_found, lengths, to_beat)
            wave = wave[is_found]
            known.distances[wave, 0] = floors[wave]
            known.targets[wave, 0] = found.targets[is_found, 0]
            _note_best_edges(known, wave, components, best)
        before = len(merges) + 1 - merged
        merged += _join(best[np.isfinite(best["height"])], components, merges[merged:])
        runner.progress.advance(np.log(before / (len(merges) + 1 - merged)))
    return merges[np.argsort(merges["height"], stable=True)]


def _largest_components(components: Ints, groups: Offsets) -> Ints:
    """Of each group; in a tie, the first."""
    sizes = np.bincount(components, minlength=len(components))
    greatest = np.repeat(np.maximum.reduceat(sizes, groups[:-1]), np.diff(groups))
    return first_in_each(sizes == greatest, groups)


@compiled
def _note_best_edges(known: Neighbours, rows: Ints, components: Ints, best: Array) -> None:
    """A tie goes to the earlier row, and then to the next target onward from it."""
    for row in rows:
        edge, fewest_steps = best[components[row]], 0
        for at in range(known.targets.shape[1]):
            distance, other = known.distances[row, at], known.targets[row, at]
            steps = steps_onward(row, other, len(components))
            is_better = precedes(distance, steps, edge["height"], fewest_steps, 0.0)
            if is_better and components[other] != components[row]:
                edge["a"], edge["b"], edge["height"], fewest_steps = row, other, distance, steps


@compiled
def _join(edges: Array, components: Ints, out: Array) -> int:
    """Edges can close a cycle only if they tie, and then any of them may be left out."""
    joined = 0
    for edge in edges:
        a, b = root_of(components, edge["a"]), root_of(components, edge["b"])
        if a != b:
            components[max(a, b)] = min(a, b)
            out[joined] = edge
            joined += 1
    for row in range(len(components)):
        components[row] = components[components[row]]
    return joined
