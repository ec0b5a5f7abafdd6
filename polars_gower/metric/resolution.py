"""How coarsely a table's quantities were rounded, as a distance."""

import numpy as np

from polars_gower.metric.formula import Shape
from polars_gower.metric.table import Table
from polars_gower.runtime.arrays import Floats

_FEWEST_VALUES = 10  # A column with fewer is more like a category, whose piles may be the clusters.
_SAME_GAP = 1e-3  # Single precision makes equal steps differ by less than this share.


def coarsest_step(table: Table) -> float:
    """The greatest distance that one step of one column puts between two complete rows."""
    formula, coarsest = table.metric.formula, 0.0
    for field in table.metric.numbers:
        if field.shape in (Shape.LINEAR, Shape.POWER, Shape.ARC):
            step = min(_step_of(table.column(field)), field.cap)
            term = (step / field.unit) ** field.power if field.shape == Shape.POWER else step
            # If there is only one part, it may have either number.
            weight = formula.parts[min(field.part, len(formula.parts) - 1)]["weight"]
            coarsest = max(coarsest, term * field.scale / weight * formula.multiplier)
    return float(coarsest)


def _step_of(values: Floats) -> float:
    """The gap that most neighbouring values have, or else the least.

    A few values off the grid, such as a filled-in mean, thus leave the step as it is.
    """
    distinct = np.unique(values[~np.isnan(values)])
    if len(distinct) < _FEWEST_VALUES:
        return 0.0
    with np.errstate(over="ignore"):
        gaps = np.diff(distinct)
    middle = len(gaps) // 2
    is_usual = np.isclose(gaps, np.partition(gaps, middle)[middle], _SAME_GAP, 0)
    return float(gaps[is_usual].min() if is_usual.mean() > 0.5 else gaps.min())
