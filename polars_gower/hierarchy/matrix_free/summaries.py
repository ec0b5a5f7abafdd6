"""One summary row for each cluster, from which `cluster_bounds` bounds their distances.

A cluster's *spread* in a column is half the mean term between two of its own rows. For numbers,
the summary holds an interval that reaches so far either side of the mean. For categories, it holds
the mode, the mode's share, and the Euclidean norm of the other categories' shares.
"""

from typing import NamedTuple

import numpy as np

from polars_gower.hierarchy.matrix_free.clusters import Clusters
from polars_gower.hierarchy.member_lists import members_of
from polars_gower.hierarchy.methods import Method
from polars_gower.metric.formula import Formula, Shape
from polars_gower.metric.layout import Rows
from polars_gower.metric.table import Table
from polars_gower.metric.terms import MISSING
from polars_gower.runtime.arrays import NOT_FOUND, Array, Floats, Ints, Record, split_by_cost
from polars_gower.runtime.jit import compiled, inline, unsigned
from polars_gower.runtime.tasks import Runner

_ROWS_PER_TASK = 1 << 14
_MOST_BINS = 64

# Where a summary's numbers describe one column.
COLUMN = np.dtype(
    [
        # The interval's lower end lies where a row has its value; or `NOT_FOUND`.
        ("number", "i8"),
        ("code", "i8"),  # A summary's code is the mode, or just whether any row has a number.
        ("scale", "f8"),
        ("weight", "f8"),
        ("lowest", "f8"),  # Intervals are measured from here, to keep their digits.
        ("more", "i8"),  # The interval's upper end; or the mode's share, and then the norm.
        # If the column has nulls: the share of the rows with a value, then that times the scaled
        # spread, and then that again over the cluster's weight of columns. Else `NOT_FOUND`.
        ("presence", "i8"),
    ]
)
# The last numbers of a summary.
SIZE = -4
INNER = -3  # What Ward subtracts for the cluster: half the mean distance between its own rows.
SURE_SPREAD = -2  # The scaled spreads of the columns without nulls, summed.
OFFSET = -1  # The least that the spreads add to any mean distance, less `INNER` if it may be.


class Layout(NamedTuple):
    columns: Array
    width: int
    multiplier: float  # The formula's, since compiled code cannot read a property.
    subtracts_inner: bool  # From `OFFSET`.

    @staticmethod
    def of(table: Table, formula: Formula, method: int) -> "Layout":
        columns, width = [], len(formula.gaps)
        for field in table.metric.fields:
            scale, lowest = field.weight, 0.0
            if not field.is_category:
                lowest = table.low[field.number]
                scale = field.scale if field.shape == Shape.LINEAR else 0.0  # Or it is constant.
            more, width = width, width + (2 if field.is_category else 1)
            presence = NOT_FOUND
            if table.nullable[field.code]:
                presence, width = width, width + 3
            columns.append((field.number, field.code, scale, field.weight, lowest, more, presence))
        return Layout(
            np.array(columns, COLUMN),
            width - SIZE,
            formula.multiplier,
            method == Method.WARD and not formula.is_squared,
        )


class _Scratch(NamedTuple):
    members: Ints
    shares: Floats  # Of each member that has a value in the column.
    values: Floats
    bins: Floats  # bin: its share, and that times its mean
    code_shares: Floats  # 0 between two uses.


def summarise(
    clusters: Clusters, wanted: Ints, table: Table, layout: Layout, runner: Runner
) -> Table:
    """The summaries are a table, so that the searches that find near rows find near clusters."""
    count, lengths = len(wanted), clusters.lengths[wanted]
    codes = np.empty((count, table.rows.codes.shape[1]), np.int32)
    summaries = Rows(np.zeros((count, layout.width)), codes, np.empty(count, np.bool_))
    greatest_code = int(table.rows.codes.max())

    def summarise_part(part: slice) -> None:
        most = lengths[part].max()
        bins, code_shares = np.empty((_MOST_BINS, 2)), np.zeros(greatest_code + 1)
        shares, values = np.empty((2, most))
        scratch = _Scratch(np.empty(most, np.int64), shares, values, bins, code_shares)
        _summarise(clusters, wanted[part], table.rows, layout, summaries.take(part), scratch)

    parts = split_by_cost(lengths, max(_ROWS_PER_TASK, greatest_code))
    runner.run(summarise_part, (), parts, f"summarising {count:,} clusters")
    spans = np.nan_to_num(table.high - table.low, neginf=0.0)
    return Table(table.metric, summaries, {}, table.nullable, np.zeros_like(spans), spans)


@compiled
def _summarise(
    clusters: Clusters, wanted: Ints, rows: Rows, layout: Layout, out: Rows, scratch: _Scratch
) -> None:
    for at, cluster in enumerate(wanted):
        summary, size = out.numbers[at], clusters.sizes[cluster]
        members = members_of(clusters.members, clusters.firsts[cluster], scratch.members)
        # The rows' weights sum to 1 under weighted linkage, and to the size otherwise.
        per_weight = 1.0 if clusters.method == Method.WEIGHTED else 1 / size
        out.complete[at], spreads, covered = True, 0.0, 0.0
        for column in layout.columns:
            count, presence = 0, 0.0
            for row in members:
                value = float(rows.codes[row, column["code"]])
                is_present = value != MISSING
                if column["number"] != NOT_FOUND:
                    value = rows.numbers[row, column["number"]] - column["lowest"]
                share = clusters.weights[row] * per_weight * is_present
                scratch.values[count], scratch.shares[count] = value, share
                presence += share
                count += share > 0

            if column["number"] != NOT_FOUND:
                code, spread = 1, _describe_numbers(scratch, count, presence, column, summary)
            else:
                code, spread = _describe_codes(scratch, count, presence, column, summary)
            has_value = count > 0 or column["presence"] == NOT_FOUND
            out.codes[at, column["code"]] = code if has_value else MISSING
            out.complete[at] &= has_value
            spread *= column["scale"] * presence
            spreads += spread
            covered += column["weight"] * has_value
            if column["presence"] == NOT_FOUND:
                summary[SURE_SPREAD] += spread
            else:
                summary[column["presence"]], summary[column["presence"] + 1] = presence, spread

        per_term = layout.multiplier / covered
        for column in layout.columns:
            if column["presence"] != NOT_FOUND:
                summary[column["presence"] + 2] = summary[column["presence"] + 1] * per_term
        summary[SIZE], summary[INNER] = size, clusters.inner[cluster] / (2 * size)
        summary[OFFSET] = spreads * per_term - layout.subtracts_inner * summary[INNER]


@inline
def _describe_numbers(
    scratch: _Scratch, count: int, presence: float, column: Record, summary: Floats
) -> float:
    """Returns the spread. It spares a sort by pooling close values, which can only shrink it."""
    values, shares, bins = scratch.values[:count], scratch.shares, scratch.bins
    low, high = np.inf, -np.inf
    for value in values:
        low, high = min(low, value), max(high, value)
    mean, spread = (low if count else np.nan), 0.0
    if low < high:
        bin_count = min(2 * count, _MOST_BINS)
        for at in range(bin_count):
            bins[at, 0] = bins[at, 1] = 0
        for at in range(count):
            place = unsigned((values[at] - low) / (high - low) * (bin_count - 1))
            bins[place, 0] += shares[at]
            bins[place, 1] += shares[at] * (values[at] - low)
        below = total_below = 0.0
        for at in range(bin_count):
            spread += bins[at, 1] * below - bins[at, 0] * total_below
            below += bins[at, 0]
            total_below += bins[at, 1]
        mean, spread = low + total_below / presence, max(spread, 0.0) / presence / presence
    summary[column["number"]], summary[column["more"]] = mean - spread, mean + spread
    return spread


@inline
def _describe_codes(
    scratch: _Scratch, count: int, presence: float, column: Record, summary: Floats
) -> tuple[int, float]:
    """Returns the mode and the spread."""
    shares, mode = scratch.code_shares, MISSING
    for at in range(count):
        code = int(scratch.values[at])
        shares[code] += scratch.shares[at] / presence
        mode = code if shares[code] > shares[mode] else mode
    mode_share, rest = shares[mode], 0.0
    shares[mode] = 0
    for at in range(count):
        code = int(scratch.values[at])
        rest += shares[code] * shares[code]
        shares[code] = 0
    summary[column["more"]], summary[column["more"] + 1] = mode_share, np.sqrt(rest)
    return mode, max(1 - mode_share * mode_share - rest, 0.0) / 2
