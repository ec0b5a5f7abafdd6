"""What each column adds to the mean distance, and the weights that even that out."""

from collections.abc import Sequence

import numpy as np

from polars_gower.columns.fitted_metric import fitted_metric
from polars_gower.columns.ranks import joined
from polars_gower.columns.spec import Spec, ValuesByName
from polars_gower.runtime.arrays import Floats, Ints, Offsets
from polars_gower.runtime.tasks import Runner
from polars_gower.sums import mean_terms

# Without a cap, a flag that is set in one row outweighs all else, and gets a cluster to itself.
_MOST_WEIGHT = 10.0


def mean_terms_by_group(
    spec: Spec, values: ValuesByName, order: Ints, groups: Offsets, runner: Runner
) -> Floats:
    """For each group and column. The rows lie group by group when taken in `order`."""
    tables = (fitted_metric(alone, values)[1].take(order) for alone in spec.each_alone())
    return np.stack([mean_terms(table, groups, runner) for table in tables], axis=1)


def shares_of(spec: Spec, means: Floats) -> Floats:
    """Each weighted mean term, as a share of its group's. Constant columns alone have none."""
    weights = np.array([column.weight for column in spec.columns])
    parts = np.array(list(map(spec.part_of, spec.columns)))
    with np.errstate(invalid="ignore"):
        relative = weights / weights.max()
        added = np.nan_to_num(means * relative / np.bincount(parts, relative)[parts])
        return np.asarray(added / added.sum(axis=1, keepdims=True))


def balanced(spec: Spec, tables: Sequence[ValuesByName], runner: Runner) -> Spec:
    columns = []
    for column, alone in zip(spec.columns, spec.each_alone(), strict=True):
        values = {column.name: joined([table[column.name] for table in tables])}
        _, table = fitted_metric(alone, values)
        mean = float(mean_terms(table, np.array([0, len(table)]), runner)[0])
        columns.append(column._replace(weight=min(1 / mean, _MOST_WEIGHT) if mean > 0 else 0.0))
    result = spec._replace(columns=columns)
    if not result.weighted:  # Every column is constant: any weights give 0, and none give nothing.
        return spec
    result.check_weights()
    return result
